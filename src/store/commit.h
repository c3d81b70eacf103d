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

/* Waits, for a second at most, until no other writer holds its turn, and takes it; close `turn`
 * afterwards. Nothing depends on turns: they only spare writers from working in vain. */
void rm_await_turn(const rm_table *table, rm_file *turn);

/* Runs `attempt` until it ends in anything but a conflict, with the counters as they were. */
typedef rowmill_status (*rm_attempt_fn)(void *context, rowmill_error *err);
rowmill_status rm_retry_conflicts(rm_table *table, rm_attempt_fn attempt, void *context,
                                  rowmill_error *err);

/* Sets a record's operation to valid text of a length that fits. */
void rm_record_describe(rm_record *record, const char *operation);

#endif
