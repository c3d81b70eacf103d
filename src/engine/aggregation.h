/* Groups rows, computes measures, and writes the groups in key order. */
#ifndef RM_ENGINE_AGGREGATION_H
#define RM_ENGINE_AGGREGATION_H

#include "engine/measure.h"
#include "formats/output.h"

typedef struct rm_aggregation rm_aggregation;

/* Rows will have the columns `inputs`, and are grouped by the first `key_count`. With none, there
 * is one group, even of no rows. The arrays must outlive it. Close *out even after a failure. */
rowmill_status rm_aggregation_open(rm_runtime *runtime, const rm_field *inputs, uint32_t key_count,
                                   rm_measure *measures, uint32_t measure_count,
                                   uint64_t expected_rows, rm_aggregation **out,
                                   rowmill_error *err);
rowmill_status rm_aggregation_add(rm_aggregation *self, unsigned worker, const rm_batch *rows,
                                  rowmill_error *err);
/* For the stage that adds to it. */
rm_party rm_aggregation_as_sink(rm_aggregation *self);
/* Writes the key's parts and then the measures. Nothing is written if a measure fails. */
rowmill_status rm_aggregation_finish(rm_aggregation *self, rm_output *output, rowmill_error *err);
/* Accepts NULL. */
void rm_aggregation_close(rm_aggregation *self);

#endif
