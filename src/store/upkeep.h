/* Compaction and clean-up. Neither changes any answer, and both are safe beside other processes. */
#ifndef RM_STORE_UPKEEP_H
#define RM_STORE_UPKEEP_H

#include "store/commit.h"
#include "store/retraction.h"

/* Merges the snapshot's runs from `first` on into one, which the caller releases; NULL if nothing
 * is left. Close *writer after publishing it. `retraction` may be NULL. */
rowmill_status rm_merge_runs(rm_table *table, const rm_snapshot *snapshot, size_t first,
                             const rm_retraction *retraction, rm_run_writer **writer, rm_run **out,
                             rowmill_error *err);
/* Merges all runs that gain by it, applying deletes, expiry and version limits. */
rowmill_status rm_compact(rm_table *table, rowmill_error *err);
/* Drops the records that are older than the history period, and the files that only they or dead
 * writers knew. It does nothing while another process is at it. */
rowmill_status rm_clean_up(rm_table *table, rowmill_error *err);
/* Ends a table on S3 or HDFS, and removes its files. Without one, it removes what an interrupted
 * drop has left. */
rowmill_status rm_drop_remote(rm_table *table, bool *was_there, rowmill_error *err);

/* As rm_publish, for a record that adds one run. Small runs that are due are merged in the same
 * record, which spares the syncs of another. */
rowmill_status rm_publish_merging(rm_table *table, const rm_snapshot *head, const rm_record *record,
                                  rm_outcome *outcome, rowmill_error *err);

/* Does whatever of both is due after a commit. The commit stands, so a failure is only noted.
 * `thorough` is for jobs, beside which a listing of the table's folder costs nothing. Without it,
 * small runs are left to rm_publish_merging. */
void rm_upkeep(rm_table *table, bool thorough);

/* For an executor of that stage, which needs nothing else of the job. */
#define RM_COMPACTING_STAGE "compacting"
rowmill_status rm_execute_compacting(rm_runtime *runtime, rowmill_error *err);

#endif
