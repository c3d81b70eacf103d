/* A job on several machines. The coordinator, which is the command that the user ran, plans the job
 * and alone commits it. For a stage it has executors run the same command. Each follows the
 * coordinator's code up to that stage, runs its share of the tasks, reports, and ends.
 *
 * So that all take the same way, whatever the coordinator finds out or decides goes into the plan,
 * where executors look it up: a snapshot, the splits of the files, the ranges of a shuffle. */
#ifndef RM_CLUSTER_CLUSTER_H
#define RM_CLUSTER_CLUSTER_H

#include "base/runtime.h"
#include "cluster/wire.h"
#include "fs/file.h"
#include "fs/http.h"

typedef struct rm_runner rm_runner;

typedef struct rm_plan_entry {
    uint64_t key;
    rm_buffer value;
} rm_plan_entry;

/* A local file that executors get a copy of. */
typedef struct rm_cargo_item {
    const char *path; /* empty once its job is over */
    bool is_code;     /* so the libraries that it needs go along */
    const char *name; /* of the copy, if that does not stand in for the path; else NULL */
} rm_cargo_item;

typedef struct rm_cluster {
    rm_env env; /* which the runtime then has; see cluster/cargo.h */
    rm_runtime *runtime;
    bool is_executor;
    pthread_mutex_t mutex; /* for the plan and the cargo */
    rm_arena arena;
    rm_plan_entry *plan;
    size_t plan_count;
    rm_cargo_item *cargo;
    size_t cargo_count;
    unsigned cores;                /* 0 until the runner has said */
    rm_texts words;                /* of the command */
    bool has_sink, is_on_terminal; /* where its rows go, on which their form depends */
    rm_path work;                  /* the folder of the parcels; empty until there is one */
    uint32_t parcels;              /* that this process has made */
    const char *stage;             /* in hand */
    uint64_t stage_number;
    size_t tasks;
    rm_buffer detail; /* of a failure in a part that a program has handed over */

    /* Of the coordinator. */
    rm_runner *runner;
    rowmill_error failure; /* of the runner's start, or to list some cargo */
    rm_file work_lock;
    rm_traffic traffic; /* of the executors */
    size_t shares, largest_plan;

    /* Of an executor. */
    const char *cargo_folder;
    size_t first, end; /* its share of the stage's tasks */
    uint32_t attempt;  /* no other executor of the job has the same; the coordinator has 0 */
    int report;        /* the descriptor to which that goes */
    rm_buffer message, notes;
    rowmill_bytes brief; /* in the message */
} rm_cluster;

static inline bool rm_is_executor(const rm_runtime *runtime)
{
    return runtime->cluster && runtime->cluster->is_executor;
}

static inline bool rm_is_coordinator(const rm_runtime *runtime)
{
    return runtime->cluster && !runtime->cluster->is_executor;
}

/* Makes `runtime` the coordinator of its jobs, until rm_cluster_close. The words must last as long.
 * It takes over the runner. */
void rm_cluster_open(rm_cluster *cluster, rm_runtime *runtime, rm_texts words, rm_runner *runner);
/* Accepts a zeroed one. */
void rm_cluster_close(rm_cluster *cluster);

/* How many tasks of a job can run at once: on all executors, or else on the threads. */
unsigned rm_job_width(const rm_runtime *runtime);

/* An entry of the plan on its way in or out. Without a cluster its wire carries nothing. */
typedef struct rm_agreement {
    rm_wire wire;
    rm_cluster *cluster;
    uint64_t key;
} rm_agreement;

/* The coordinator's wire sends, and replaces any entry under the key; an executor's receives. */
rm_agreement rm_agree(const rm_runtime *runtime, const char *key, ...) RM_PRINTF(2);
/* For what either could work out: the wire receives if the plan has the entry, for as long as that
 * is not replaced. If not, it sends, or on an executor carries nothing. */
rm_agreement rm_agree_once(const rm_runtime *runtime, const char *key, ...) RM_PRINTF(2);
/* Ends either, after the values have passed with `status`. */
rowmill_status rm_agreed(rm_agreement *agreement, rowmill_status status, rowmill_error *err);
/* All three steps, for a value without pointers. */
rowmill_status rm_agree_on(const rm_runtime *runtime, const char *key, void *value, size_t size,
                           rowmill_error *err);

/* Empties the plan, for the coordinator's next job. */
void rm_plan_anew(const rm_runtime *runtime);
/* The plan, with all else that is the same for each executor of a stage. */
rowmill_status rm_wire_cluster(rm_wire *wire, rm_cluster *cluster, rowmill_error *err);

#endif
