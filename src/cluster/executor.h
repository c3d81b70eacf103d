/* The life of an executor, which is a process for one share of one stage. */
#ifndef RM_CLUSTER_EXECUTOR_H
#define RM_CLUSTER_EXECUTOR_H

#include "cluster/stage.h"

/* Reads the assignment, for the arguments that follow RM_EXECUTOR_FLAG. `cluster->words` are then
 * the command, and *home the coordinator's. From here on, standard output is standard error. */
rowmill_status rm_executor_start(rm_cluster *cluster, int argc, char **argv, const char **home,
                                 rowmill_error *err);
/* Once the runtime has been started. */
void rm_executor_attach(rm_cluster *cluster, rm_runtime *runtime);
/* Runs the share and reports. The process then just ends, which leaves its files in place. */
_Noreturn void rm_execute(rm_runtime *runtime, const rm_stage *stage);
/* For an executor whose command has returned, so that it never came to its stage. */
_Noreturn void rm_executor_give_up(rm_runtime *runtime, rowmill_status status, rowmill_error *err);

#endif
