/* What schedules executors for a coordinator. A runner repeats a share whose executor is lost or
 * ends in a failure, and may run one twice at once; it hands back one report for each. */
#ifndef RM_CLUSTER_RUNNER_H
#define RM_CLUSTER_RUNNER_H

#include "cluster/cluster.h"

/* An executor is `rowmill` with this argument and four more: the share's number, the count of
 * shares, a number for the attempt, and the folder that has the cargo by name or index. It gets
 * `message` as its input, and its output is the report. */
#define RM_EXECUTOR_FLAG "--executor"

typedef struct rm_assignment {
    const char *stage;
    size_t shares;
    rowmill_bytes message;
    const rm_cargo_item *cargo; /* all so far */
    size_t cargo_count;
    /* Gets the reports in the order of the shares, until it fails. */
    rowmill_status (*take)(void *context, size_t share, rowmill_bytes report, rowmill_error *err);
    void *context;
} rm_assignment;

struct rm_runner {
    /* Called once, before the first `run`. *cores is how many executors can work at once. */
    rowmill_status (*start)(rm_runner *self, unsigned *cores, rowmill_error *err);
    rowmill_status (*run)(rm_runner *self, const rm_assignment *assignment, rowmill_error *err);
    void (*close)(rm_runner *self);
};

#endif
