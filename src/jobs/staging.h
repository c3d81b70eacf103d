/* Staged imports: a folder that is a table of one commit, to be loaded into the real table
 * later. */
#ifndef RM_JOBS_STAGING_H
#define RM_JOBS_STAGING_H

#include "store/change.h"

/* Makes the folder, which must not exist. */
rowmill_status rm_stage_open(rm_runtime *runtime, const char *folder, rm_table *stage,
                             rowmill_error *err);
/* Commits to the stage what was planned for the table. The notes have room for one more. */
rowmill_status rm_stage_change(rm_table *stage, rm_change *change, rm_arena *arena,
                               rowmill_error *err);
void rm_stage_close(rm_table *stage, bool discard);

#endif
