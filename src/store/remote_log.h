/* The log on S3 and HDFS, where nothing can be locked. Leases there end with time, but no commit
 * depends on a clock: docs/file-format.md gives the argument. */
#ifndef RM_STORE_REMOTE_LOG_H
#define RM_STORE_REMOTE_LOG_H

#include "store/commit.h"

/* How long clean-up spares things beyond the history period. */
rowmill_status rm_remote_lease_ms(int64_t *out, rowmill_error *err);

/* Makes `bytes`, which are those of `record`, appear. It fails as rm_publish does. A table's first
 * record may get a later number than its own. */
rowmill_status rm_claim_record(rm_table *table, const rm_snapshot *head, const rm_record *record,
                               rowmill_bytes bytes, rm_outcome *outcome, rowmill_error *err);

/* Ends the table after the file `last`, which had this identity, and fences its writers.
 * ROWMILL_EXISTS if the number is taken. *log is as it was afterwards. */
rowmill_status rm_claim_tombstone(const rm_table *table, uint64_t last, uint64_t identity,
                                  rm_arena *arena, rm_log_files *log, rowmill_error *err);

/* Adds a record that changes nothing. A writer that read the log before this call is then either
 * in the log, below *sequence, or must read it again. */
rowmill_status rm_fence_writers(rm_table *table, uint64_t *sequence, rowmill_error *err);

#endif
