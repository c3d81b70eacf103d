/* What passes between the coordinator and the executors of one stage: the assignment that all of
 * them get, and the report of each. */
#ifndef RM_CLUSTER_REPORT_H
#define RM_CLUSTER_REPORT_H

#include "cluster/stage.h"

/* What an executor needs before it can follow the command. */
typedef struct rm_setting_out {
    const char *folder, *home; /* the coordinator's */
    size_t trials;
} rm_setting_out;

rowmill_status rm_wire_assignment(rm_wire *wire, rm_cluster *cluster, rm_setting_out *setting,
                                  rowmill_error *err);
/* The tasks of one of the shares. */
rm_share rm_share_of(size_t tasks, size_t trials, size_t share, size_t shares);
rowmill_status rm_wire_brief(rm_wire *wire, const rm_stage *stage, rm_share share,
                             rowmill_error *err);

/* *outcome is how the executor's tasks ended. One that has not come as far as those has no
 * `stage`. */
rowmill_status rm_wire_report(rm_wire *wire, rm_runtime *runtime, const rm_stage *stage,
                              rm_share share, rowmill_error *outcome, rowmill_error *err);

#endif
