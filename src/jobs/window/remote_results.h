/* Results on S3 and HDFS. Neither can swap two folders, but both replace a file in one step, so a
 * result there is one file. A folder of several, which something else wrote, is marked as
 * unfinished while it changes. */
#ifndef RM_JOBS_WINDOW_REMOTE_RESULTS_H
#define RM_JOBS_WINDOW_REMOTE_RESULTS_H

#include "jobs/window/days.h"
#include "jobs/window/turn.h"

/* Only the paths and the fingerprint, which is 0 if there is no such folder. */
rowmill_status rm_remote_result_files(const char *folder, rm_arena *arena, rm_folder_files *out,
                                      rowmill_error *err);
/* Makes `folder` hold what `staged` does. The fingerprint is of that, whatever happens to it
 * next. */
rowmill_status rm_remote_result_publish(const rm_turn *turn, const char *staged, const char *folder,
                                        rm_arena *arena, uint64_t *fingerprint, rowmill_error *err);
/* For a store that cannot rename. */
rowmill_status rm_remote_result_remove(rm_env *env, const char *folder, rm_arena *arena,
                                       rowmill_error *err);

#endif
