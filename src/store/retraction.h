/* Takes the writes of certain sources out of a table that is being rewritten. */
#ifndef RM_STORE_RETRACTION_H
#define RM_STORE_RETRACTION_H

#include "store/reader.h"

typedef struct rm_retraction {
    int64_t *stamps; /* rising */
    size_t count;
} rm_retraction;

void rm_retraction_sort(rm_retraction *retraction);
/* The stamp's index, or -1. */
ptrdiff_t rm_retraction_find(const rm_retraction *retraction, int64_t stamp);

/* Goes with a read of writes. Start one with the first four fields, and the rest zero. */
typedef struct rm_retractor {
    const rm_retraction *retraction;
    const rm_table *table;
    const rm_snapshot *snapshot;
    const rm_request *request;

    /* For entities that span batches, and the latest of those. */
    rm_reader *ahead;
    rm_buffer entity;
    bool is_emptied;
} rm_retractor;

/* Drops those writes from a batch, and what producers derived for entities that are left with
 * nothing else. The first and last entity may be open: they go on in other batches. */
rowmill_status rm_retract(rm_retractor *self, bool open_start, bool open_end, rm_batch *writes,
                          rm_arena *arena, rowmill_error *err);
void rm_retractor_close(rm_retractor *self);

#endif
