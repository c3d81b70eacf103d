/* A table's past: its commits, and its state after any of them. */
#ifndef RM_STORE_HISTORY_H
#define RM_STORE_HISTORY_H

#include "store/table.h"

/* A commit's number, or else a time. Zeroed, it means now. */
typedef struct rm_moment {
    uint64_t commit;
    int64_t time;
    bool is_time;
} rm_moment;

/* Reads a commit's number, or a time as ISO 8601 or in milliseconds. */
rowmill_status rm_moment_parse(const char *text, rm_moment *out, rowmill_error *err);

/* The table as it was, and the time by which a read of it judges expiry. ROWMILL_NOT_FOUND says
 * which commits can be read. */
rowmill_status rm_table_as_of(rm_table *table, rm_moment moment, rm_snapshot **out, int64_t *now,
                              rowmill_error *err);

/* Calls `fn` for the record of each commit that can still be read, oldest first. */
typedef rowmill_status (*rm_commit_fn)(void *context, const rm_record *record, rowmill_error *err);
rowmill_status rm_table_commits(rm_table *table, rm_commit_fn fn, void *context,
                                rowmill_error *err);

/* Returns the table to a moment, as a new commit, whose number it sets. */
rowmill_status rm_rollback(rm_table *table, rm_moment moment, uint64_t *commit, rowmill_error *err);

#endif
