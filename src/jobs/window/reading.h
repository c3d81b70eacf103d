/* What reading.c, which reads days on this machine, shares with spreading.c. */
#ifndef RM_JOBS_WINDOW_READING_H
#define RM_JOBS_WINDOW_READING_H

#include "jobs/window/run.h"

#define RM_DAY_TRIES 3

/* Writes a new file of partial results, in the shape that *out has, or else in their own. */
rowmill_status rm_reduce_files(rm_window_run *run, const rm_lane *lane,
                               const rm_folder_files *files, rm_stored_partial *out,
                               rowmill_error *err);
/* A change within the same tick of the clock as the one before would leave the fingerprint as it
 * is, so the files are not read until that tick has passed. */
void rm_outwait_tick(rm_env *env, const rm_folder_files *files);
rowmill_status rm_day_is_unsteady(const rm_window_day *day, rowmill_error *err);
/* Gives the day what it was reduced to, which is in its own shape if `is_own`. */
rowmill_status rm_settle_day(rm_window_run *run, rm_window_day *day, rm_stored_partial partial,
                             bool is_own, uint64_t fingerprint, double seconds, rowmill_error *err);

/* Has executors read the days: in `shape`, or if that has no data, each in its own. */
rowmill_status rm_spread_days(rm_window_run *run, rm_window_day **days, size_t count,
                              rowmill_bytes shape, rowmill_error *err);

#endif
