/* Takes pairs from the tasks that emit them to those that reduce them: it folds or combines them
 * where the parts allow, and shuffles them by ranges of keys. */
#ifndef RM_HOST_EXCHANGE_H
#define RM_HOST_EXCHANGE_H

#include "cluster/stage.h"
#include "engine/measure.h"
#include "host/key_feed.h"

/* Whether the host can do the part's fold for such values, and as which measure. If not, the part
 * does the work itself. */
rowmill_status rm_find_fold(const rm_part *part, const rm_pair_type *value, bool *folds,
                            rm_measure *out, rowmill_error *err);

typedef struct rm_exchange rm_exchange;

/* All that it points to must outlive the exchange. */
typedef struct rm_exchange_plan {
    rm_hosting *hosting;
    const rm_pair_types *types;
    const rm_part *combiner, *reducer; /* the first may be NULL */
    size_t tasks;                      /* that emit; they should run as rm_scattered says */
    uint64_t expected_rows;
    size_t fewest_partitions;
    size_t memory;
} rm_exchange_plan;

/* Close *out even after a failure. */
rowmill_status rm_exchange_open(const rm_exchange_plan *plan, rm_exchange **out,
                                rowmill_error *err);
/* As rm_spread, for the stage whose tasks emit. */
rowmill_status rm_exchange_fill(rm_exchange *self, const rm_stage *stage, rowmill_error *err);
/* An rm_pairs_fn, whose context is the exchange. */
rowmill_status rm_exchange_add(void *exchange, const rm_task *task, const rm_batch *pairs,
                               rowmill_error *err);
void rm_exchange_end_task(rm_exchange *self);
/* Gives the partitions for rm_key_feed_partition, in key order. The exchange still owns them. */
rowmill_status rm_exchange_finish(rm_exchange *self, rm_shuffle **out, rowmill_error *err);
/* Accepts NULL. */
void rm_exchange_close(rm_exchange *self);

#endif
