/* A hash table of groups, into which partial results are merged.
 *
 * A batch of partial results has the keys in column 0 and then one column for each slot. A zeroed
 * vector counts as zeros, and rows without a value are passed over. */
#ifndef RM_ENGINE_COMBINER_H
#define RM_ENGINE_COMBINER_H

#include "data/dictionary.h"

typedef enum rm_merge {
    RM_COUNT_ROWS, /* holds the number of rows less one, so that a single row is a zero */
    RM_ADD_COUNTS,
    /* The next slot takes what does not fit: the multiples of 2^64, or the rounding errors. */
    RM_ADD_INTEGERS,
    RM_ADD_REALS,
    RM_ADD_ERRORS,
    RM_KEEP_LEAST,
    RM_KEEP_MOST
} rm_merge;

typedef struct rm_slot {
    rm_merge merge;
    rm_type type;
} rm_slot;

/* Start one with `slots` and `slot_count`, and the rest zero. */
typedef struct rm_combiner {
    const rm_slot *slots;
    uint32_t slot_count;
    rm_dictionary keys;
    rm_buffer *states; /* a word for each slot and group; for text, its place in `text` */
    rm_buffer text;
} rm_combiner;

/* Writes the group of each key, adding those that are new. `keys` has no codes. */
rowmill_status rm_combiner_find(rm_combiner *self, const rm_vector *keys, uint32_t *groups,
                                rowmill_error *err);
/* Merges the rows of one vector for each slot into their groups. */
rowmill_status rm_combiner_merge(rm_combiner *self, const uint32_t *groups, uint32_t rows,
                                 const rm_vector *partials, rowmill_error *err);
/* Both steps, for a batch of partial results. */
rowmill_status rm_combiner_add(rm_combiner *self, const rm_batch *partials, rm_arena *scratch,
                               rowmill_error *err);
/* All groups as partial results, valid until the combiner changes. */
rowmill_status rm_combiner_groups(const rm_combiner *self, rm_arena *arena, rm_batch *out,
                                  rowmill_error *err);

/* For a caller that numbers the groups itself: makes `count` of them that stand for no rows. */
rowmill_status rm_combiner_start(rm_combiner *self, uint32_t count, rowmill_error *err);
/* Adds such groups until there are `count`. */
rowmill_status rm_combiner_grow(rm_combiner *self, uint32_t count, rowmill_error *err);
/* Undoes a merge of rows that all have values. Slots that keep a least or most, or add reals, must
 * be given zeroed vectors. */
void rm_combiner_subtract(rm_combiner *self, const uint32_t *groups, uint32_t rows,
                          const rm_vector *partials);
/* A vector for each slot of the `count` groups, valid until the combiner changes. */
rowmill_status rm_combiner_states(const rm_combiner *self, uint32_t count, rm_arena *arena,
                                  rm_vector *out, rowmill_error *err);

size_t rm_combiner_size(const rm_combiner *self);
void rm_combiner_clear(rm_combiner *self);
/* Leaves it ready for use. */
void rm_combiner_free(rm_combiner *self);

#endif
