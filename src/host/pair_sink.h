/* Takes the pairs that a part emits, checks them against its schemas, and hands them on in
 * batches. */
#ifndef RM_HOST_PAIR_SINK_H
#define RM_HOST_PAIR_SINK_H

#include "host/outlets.h"

typedef struct rm_pair_types {
    rm_pair_type key, value;
} rm_pair_types;

/* What a part emits. `incoming` is what a reducer gets, and NULL for any other part. */
rowmill_status rm_pair_types_of(const rm_part *part, const rm_pair_types *incoming, rm_arena *arena,
                                rm_pair_types *out, rowmill_error *err);

/* Gets a column of keys and one of values, which are valid until it returns. */
typedef rowmill_status (*rm_pairs_fn)(void *context, const rm_task *task, const rm_batch *pairs,
                                      rowmill_error *err);

/* Start one with `types`, `fn` and `context`, and the rest zero. */
typedef struct rm_pair_sink {
    rm_sink sink;
    const rm_pair_types *types;
    rm_pairs_fn fn;
    void *context;

    uint64_t pairs; /* so far */
    rm_outlet_store keys, values;
    rm_buffer origins, encoded[2];
} rm_pair_sink;

/* Makes it the sink of a task that has yet to start. */
void rm_pair_sink_attach(rm_pair_sink *self, rm_task *task);
void rm_pair_sink_free(rm_pair_sink *self);

#endif
