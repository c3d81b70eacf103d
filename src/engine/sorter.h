/* A shuffle by ranges, for rows whose keys cannot be sampled beforehand. It keeps the rows of the
 * first few tasks aside, and cuts the ranges from those. Executors cannot wait for each other like
 * that, so on a cluster a few tasks are first run on trial. */
#ifndef RM_ENGINE_SORTER_H
#define RM_ENGINE_SORTER_H

#include "engine/shuffle.h"

typedef struct rm_sorter rm_sorter;

typedef struct rm_sorter_plan {
    const rm_type *types; /* they must outlive the sorter */
    uint32_t width, ties;
    size_t tasks;
    size_t range_rows;    /* to aim at */
    size_t fewest_ranges; /* if there are enough keys */
    size_t memory;
    const char *name; /* which no other sorter of the job has */
} rm_sorter_plan;

/* Which task to run as the `index`th of `count`, so that the first few are spread over the
 * input. */
size_t rm_scattered(const rm_runtime *runtime, size_t index, size_t count);

/* Close *out even after a failure. */
rowmill_status rm_sorter_open(rm_runtime *runtime, const rm_sorter_plan *plan, rm_sorter **out,
                              rowmill_error *err);
/* As rm_spread, for the one stage whose tasks add to the sorter. */
rowmill_status rm_sorter_fill(rm_sorter *self, const rm_stage *stage, rowmill_error *err);
/* Rows will come out in the order of their tasks. */
rowmill_status rm_sorter_add(rm_sorter *self, unsigned worker, size_t task, const rm_batch *rows,
                             rowmill_error *err);
/* After each task, so that the sorter can tell how much is still to come. */
void rm_sorter_end_task(rm_sorter *self);
/* For rows that are known to be a random `share` of all: cuts the ranges from them, unless that has
 * been done. */
rowmill_status rm_sorter_sample(rm_sorter *self, const rm_batch *rows, double share,
                                rowmill_error *err);
/* After the last addition. The sorter still owns the shuffle. */
rowmill_status rm_sorter_finish(rm_sorter *self, rm_shuffle **out, rowmill_error *err);
/* Accepts NULL. */
void rm_sorter_close(rm_sorter *self);

#endif
