/* Finds out whether a changed file still holds records that were loaded from its path. Those are in
 * the table, under their stamps, so both sides are hashed write by write and joined. */
#ifndef RM_JOBS_OVERLAP_H
#define RM_JOBS_OVERLAP_H

#include "jobs/import_plan.h"
#include "jobs/repeats.h"

typedef struct rm_overlap rm_overlap;

/* *out is NULL if no file has a forerunner; the functions below accept that. Close it even after a
 * failure. It takes `memory` bytes between stages. */
rowmill_status rm_overlap_open(const rm_import_planner *planner, rm_repeats *repeats, size_t memory,
                               rm_overlap **out, rowmill_error *err);
/* Notes new writes of a file. `times` may be NULL; `cells` has a vector for each of the plan's
 * ids. */
rowmill_status rm_overlap_add(rm_overlap *self, unsigned worker, size_t file, const rm_vector *keys,
                              const rm_vector *times, const rm_vector *cells, rowmill_error *err);
/* For the stage that does so. */
void rm_overlap_join(rm_overlap *self, rm_stage *stage);
/* Fails if there is any overlap, or for a job that replaces, retracts the forerunners that have
 * one. */
rowmill_status rm_overlap_finish(rm_overlap *self, rowmill_error *err);
void rm_overlap_close(rm_overlap *self);

#endif
