/* Takes the writes of certain sources out of a table that is being rewritten. */
#ifndef RM_STORE_RETRACTION_H
#define RM_STORE_RETRACTION_H

#include "store/layout.h"

typedef struct rm_retraction {
    int64_t *stamps; /* rising */
    size_t count;
} rm_retraction;

void rm_retraction_sort(rm_retraction *retraction);
/* The stamp's index, or -1. */
ptrdiff_t rm_retraction_find(const rm_retraction *retraction, int64_t stamp);

/* Drops those writes from a batch, and what producers derived for entities that are left with
 * nothing else. The first and last entity may be open: they go on in other batches. */
rowmill_status rm_retract(const rm_retraction *retraction, const rm_layout *layout, bool open_start,
                          bool open_end, rm_batch *writes, rm_arena *arena, rowmill_error *err);

#endif
