/* The first half of a mutation: from a column's name and an offered value to a column and a
 * cell. */
#ifndef RM_STORE_MUTATION_TARGETS_H
#define RM_STORE_MUTATION_TARGETS_H

#include "store/mutation.h"
#include "store/request.h"

#define RM_WHOLE_ROW UINT32_MAX

typedef struct rm_target {
    /* An index into the layout's columns; for a delete, the first of `column_count`, or the row. */
    uint32_t column, column_count;
    rowmill_bytes qualifier; /* in a map family; `data` is NULL for any other, or for all of them */
    rm_value cell;           /* what a put stores, or a check expects */
} rm_target;

typedef struct rm_targets {
    rm_layout *layout; /* held: the snapshot's, or one that also records the puts' new schemas */
    rm_target *items;  /* for each mutation */
} rm_targets;

/* Release `out->layout` even after a failure. */
rowmill_status rm_find_targets(const rm_snapshot *snapshot, const rm_mutation *items, size_t count,
                               rm_arena *arena, rm_targets *out, rowmill_error *err);

/* The same for a stream of mutations. One thread uses a finder at a time. */
typedef struct rm_target_finder rm_target_finder;

rowmill_status rm_target_finder_open(rm_layout *layout, rm_target_finder **out, rowmill_error *err);
/* *out borrows from the item and the arena. If the layout has yet to record the value's schema,
 * *out is not set; *edited then borrows a layout that does, under which the finder goes on. */
rowmill_status rm_find_target(rm_target_finder *self, const rm_mutation *item, rm_arena *arena,
                              rm_target *out, rm_layout **edited, rowmill_error *err);
/* A short cut for a put without a schema, with a valid timestamp and a valid value of this type. It
 * sets all of *out but the cell if the name is known, and its column stores such values as they
 * are.
 */
bool rm_find_plain_target(rm_target_finder *self, const char *name, rm_type type, rm_target *out);
/* Accepts NULL. */
void rm_target_finder_close(rm_target_finder *self);

#endif
