/* Which runs to merge. They are always the newest, from some run on; `run_count` stands for
 * none. */
#ifndef RM_STORE_MERGE_POLICY_H
#define RM_STORE_MERGE_POLICY_H

#include "store/table.h"

/* After a commit. */
size_t rm_first_due(const rm_snapshot *snapshot);
/* When compaction is asked for. */
rowmill_status rm_first_worth_merging(const rm_table *table, const rm_snapshot *snapshot,
                                      size_t *first, rowmill_error *err);

#endif
