/* The partial results that a reduction's tables have no room for. They are shuffled by hash, short
 * keys as words, and merged a partition at a time. */
#ifndef RM_ENGINE_OVERFLOW_H
#define RM_ENGINE_OVERFLOW_H

#include "data/short_keys.h"
#include "engine/reduction.h"
#include "engine/shuffle.h"

typedef struct rm_overflow {
    rm_runtime *runtime;
    rm_shuffle *shuffle; /* of keys, slots and words */
    uint32_t width;
    struct rm_overflow_worker *workers;
    pthread_mutex_t mutex; /* for learning */
    bool has_learnt, uses_words;
    rm_short_form form;
    atomic_bool *has_texts; /* by partition, where it uses words */
} rm_overflow;

/* *self must not move, and starts zeroed. Close it even after a failure. */
rowmill_status rm_overflow_open(rm_overflow *self, rm_runtime *runtime, const rm_slot *slots,
                                uint32_t slot_count, uint64_t expected_rows, size_t memory,
                                rm_arena *arena, rowmill_error *err);
/* A worker shows it some distinct keys before it adds any. */
void rm_overflow_learn(rm_overflow *self, const rm_vector *keys);
rowmill_status rm_overflow_add(rm_overflow *self, unsigned worker, const rm_batch *partials,
                               rowmill_error *err);
/* Calls `fn` with the partition's groups. The table is empty, before and after. */
rowmill_status rm_overflow_reduce(rm_overflow *self, size_t partition, unsigned worker,
                                  rm_combiner *table, rm_groups_fn fn, void *context,
                                  rowmill_error *err);
void rm_overflow_close(rm_overflow *self);

#endif
