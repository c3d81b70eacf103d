/* Stages whose tasks executors can run. Without a cluster they are run as by rm_run_stage. */
#ifndef RM_CLUSTER_STAGE_H
#define RM_CLUSTER_STAGE_H

#include "cluster/cluster.h"

#define RM_PARTIES_LIMIT 10
/* An executor takes longer to start than a stage takes to read this much. */
#define RM_WORTH_SPREADING (32 * RM_MIB)
/* And than it takes to merge or write out this much of partial results. */
#define RM_FEW_RESULTS (4 * RM_MIB)
/* As the `tasks` of an executor's stage: they are as many as the coordinator says. */
#define RM_AS_BRIEFED SIZE_MAX

/* The tasks that one process runs, of `all`. */
typedef struct rm_share {
    size_t first, end, all;
} rm_share;

typedef rowmill_status (*rm_party_fn)(void *context, rm_wire *wire, rm_share share,
                                      rowmill_error *err);

/* Something that the tasks read or change. Any of its functions may be NULL, and none is called
 * without a cluster. An executor has one thread, so all its work is that of worker 0. */
typedef struct rm_party {
    void *context;
    /* Before the tasks, from the coordinator to each executor. Where the stage stays on the
     * coordinator, the wire carries nothing. */
    rm_party_fn brief;
    /* After an executor's tasks, and before any party's `pool`: hands on what it holds back. */
    rowmill_status (*flush)(void *context, rowmill_error *err);
    /* From each executor to the coordinator, in the order of the tasks. */
    rm_party_fn pool;
    /* In its place after a failure: what the next try at the job should know. */
    rm_party_fn learn;
} rm_party;

typedef struct rm_stage {
    const char *name;
    size_t tasks;
    rm_parallel_fn fn;
    void *context;
    uint64_t number; /* tells it from the job's other stages of that name */
    uint64_t size;   /* about how many bytes it reads */
    bool stays;      /* the coordinator runs it */
    /* If not 0, only about this many tasks are run, evenly spread, and nothing is counted. */
    size_t trials;
    /* If set, the parties are told of other tasks: the stage's stand for equal parts of these. */
    rm_share covers;
    rm_party parties[RM_PARTIES_LIMIT];
    size_t party_count;
} rm_stage;

static inline rm_stage rm_stage_of(const char *name, size_t tasks, rm_parallel_fn fn, void *context)
{
    return (rm_stage){.name = name, .tasks = tasks, .fn = fn, .context = context};
}

static inline void rm_stage_join(rm_stage *stage, rm_party party)
{
    stage->parties[stage->party_count++] = party;
}

/* Whether this process is an executor that is to run tasks of such a stage. */
static inline bool rm_is_assigned(const rm_runtime *runtime, const char *stage)
{
    return rm_is_executor(runtime) && strcmp(runtime->cluster->stage, stage) == 0;
}

/* Whether the coordinator would hand its tasks to executors. */
static inline bool rm_stage_leaves(const rm_runtime *runtime, const rm_stage *stage)
{
    return rm_is_coordinator(runtime) && !stage->stays && stage->tasks;
}

/* On an executor this does nothing, unless it is the stage that it was given; then it does not
 * return. */
rowmill_status rm_spread(rm_runtime *runtime, const rm_stage *stage, rowmill_error *err);
/* For a caller that runs the tasks itself: readies the parties of a stage that stays. */
rowmill_status rm_stage_stay(const rm_runtime *runtime, const rm_stage *stage, rowmill_error *err);

#endif
