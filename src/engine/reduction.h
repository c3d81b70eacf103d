/* Merges partial results by key, across threads and in bounded memory: combine, shuffle, reduce.
 *
 * Each worker combines in a table of its own. If no table overflows, nothing is shuffled. Otherwise
 * tables are emptied into a shuffle, and bypassed while they merge too little to be worth it. Where
 * keys are many but skewed, a small table keeps the frequent ones, and the others go round it. */
#ifndef RM_ENGINE_REDUCTION_H
#define RM_ENGINE_REDUCTION_H

#include "cluster/stage.h"
#include "data/key.h"
#include "engine/combiner.h"

typedef struct rm_reduction rm_reduction;

/* Rows are grouped by the parts of `format`. That and `slots` must outlive the reduction. It holds
 * at most `memory` bytes between stages, and shares each thread's working memory with `rivals`
 * other reductions. Close *out even after a failure. */
rowmill_status rm_reduction_open(rm_runtime *runtime, const rm_key_format *format,
                                 const rm_slot *slots, uint32_t slot_count, uint64_t expected_rows,
                                 size_t memory, size_t rivals, rm_reduction **out,
                                 rowmill_error *err);
/* `parts` has a vector for each part of the key, and `partials` one for each slot. */
rowmill_status rm_reduction_add(rm_reduction *self, unsigned worker, uint32_t rows,
                                const rm_vector *parts, const rm_vector *partials,
                                rowmill_error *err);

/* Gets finished groups, in no order, as partial results. `share` is roughly what share of all
 * groups they are, drawn at random; it is 1 only if they are all. */
typedef rowmill_status (*rm_groups_fn)(void *context, unsigned worker, const rm_batch *groups,
                                       double share, rm_arena *scratch, rowmill_error *err);

/* For the stages that add to it. */
rm_party rm_reduction_as_sink(rm_reduction *self);
/* After the last addition: gives the stage that finishes the groups. */
rowmill_status rm_reduction_stage(rm_reduction *self, rm_groups_fn fn, void *context, rm_stage *out,
                                  rowmill_error *err);
/* Runs that stage here. */
rowmill_status rm_reduction_finish(rm_reduction *self, rm_groups_fn fn, void *context,
                                   rowmill_error *err);
/* Accepts NULL. */
void rm_reduction_close(rm_reduction *self);

#endif
