/* Publishing changes to a table. */
#ifndef RM_STORE_COMMIT_H
#define RM_STORE_COMMIT_H

#include "store/run_writer.h"
#include "store/table.h"

/* The position of the commit that would follow `head`, which is NULL for a new table. */
rm_position rm_next_commit(const rm_table *table, const rm_snapshot *head);

/* One try at making `record`, whose sequence follows that of `head`, appear. With `whole` it lists
 * the whole table; otherwise what it adds, and it becomes a checkpoint when one is due.
 * ROWMILL_EXISTS: another writer was first. ROWMILL_CONFLICT: the table was dropped. */
rowmill_status rm_publish(rm_table *table, const rm_snapshot *head, const rm_record *record,
                          bool whole, rm_outcome *outcome, rowmill_error *err);

/* What a job wants to commit. */
typedef struct rm_change {
    const rm_snapshot *base; /* that it planned from; NULL if there was no table */
    rm_layout *layout;       /* that it wrote under: the base's, or an edited copy */
    rm_run_writer *writer;   /* with all parts ended, or NULL */
    const char *operation;
    uint64_t numbered_rows; /* keys that it took from the base's `next_row` */
    bool alone;             /* it holds only if nothing at all has landed since the base */
    bool derived;           /* it was computed from the base's cells */

    uint64_t commit; /* set on success */
} rm_change;

/* Commits on top of whatever has landed since the base, and closes the writer in any case.
 * ROWMILL_CONFLICT: what has landed spoils the job's plan, and it should start again. */
rowmill_status rm_commit(rm_table *table, rm_change *change, rowmill_error *err);

/* Runs `attempt` until it ends in anything but a conflict, with the counters as they were. */
typedef rowmill_status (*rm_attempt_fn)(void *context, rowmill_error *err);
rowmill_status rm_retry_conflicts(rm_table *table, rm_attempt_fn attempt, void *context,
                                  rowmill_error *err);

/* Sets a record's operation to valid text of a length that fits. */
void rm_record_describe(rm_record *record, const char *operation);

#endif
