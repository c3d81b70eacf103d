#include "cli/engine.h"

#include "cluster/executor.h"
#include "engine/shuffle.h"
#include "host/guard.h"
#include "spark/spark.h"
#include "store/upkeep.h"
#include "triples/index.h"

#include <signal.h>
#include <stdio.h>

/* Unless --memory says otherwise. A machine runs an executor for each of its cores. */
#define EXECUTOR_MEMORY (1024 * RM_MIB)

const rm_option rm_engine_options[] = {
    {"engine", "local|spark", "run on this machine (the default), or on a Spark cluster", false},
    {"master", "URL", "Spark's master, such as spark://HOST:7077, yarn or local[4]", false},
    {"conf", "KEY=VALUE", "a setting for Spark", true},
    {0},
};

static rowmill_status attach_spark(rm_call *call, rm_cluster *cluster, rowmill_error *err)
{
    const char *engine = rm_flag(call, "engine");
    rm_spark_options options = {.master = rm_flag(call, "master"),
                                .executor = call->handed.executor};
    rm_runner *runner;

    if (engine && strcmp(engine, "local") != 0 && strcmp(engine, "spark") != 0)
        return rm_fail(err, ROWMILL_INVALID, "--engine takes local or spark, not \"%s\"",
                       rm_excerpt_of(rm_text(engine)).text);
    if (!engine)
        return rm_refuse_options(call, rm_engine_options, "for --engine=spark", err);
    if (strcmp(engine, "local") == 0)
        return ROWMILL_OK;
    RM_TRY(rm_flag_list(call, "conf", false, &options.settings, err));
    RM_NEED(options.name = rm_arena_printf(&call->arena, "rowmill %s", call->command->name));
    RM_TRY(rm_spark_open(&call->runtime, &options, &runner, err));
    rm_cluster_open(cluster, &call->runtime, call->words, runner);
    cluster->has_sink = call->sink != NULL;
    cluster->is_on_terminal = call->is_on_terminal;
    return ROWMILL_OK;
}

static void count_cluster(rm_runtime *runtime, const rm_cluster *cluster)
{
    if (!cluster->shares)
        return;
    rm_count(runtime, "SPARK_TASKS", (int64_t)cluster->shares);
    rm_count(runtime, "SPARK_PLAN_BYTES", (int64_t)cluster->largest_plan);
    rm_count_traffic(runtime, cluster->traffic);
}

rowmill_status rm_run_call(rm_call *call, rowmill_error *err)
{
    rm_cluster cluster = {0};

    if (rm_has_option(call->command, "engine") && !call->runtime.cluster)
        RM_TRY(attach_spark(call, &cluster, err));
    const rowmill_status status =
        call->command->is_job ? rm_run_job_command(call, err) : call->command->run(call, err);
    count_cluster(&call->runtime, &cluster);
    if (cluster.detail.size &&
        (call->detail.data = rm_arena_copy(&call->arena, rm_buffer_bytes(&cluster.detail))))
        call->detail.size = cluster.detail.size;
    /* Its files were opened through the cluster. */
    if (cluster.runner)
        rm_table_close(&call->table);
    rm_cluster_close(&cluster);
    return status;
}

static rowmill_status prepare(rm_call *call, rm_cluster *cluster, const char *home,
                              rowmill_error *err)
{
    static rm_arrow_sink unused;
    rm_runtime *runtime = &call->runtime;

    RM_TRY(rm_call_parse(call, (int)cluster->words.count, (char **)cluster->words.items, err));
    RM_TRY(rm_read_runtime(call, err));
    call->sink = cluster->has_sink ? &unused : NULL;
    call->is_on_terminal = cluster->is_on_terminal;
    runtime->home = home;
    runtime->threads = 1;
    if (!rm_flag(call, "memory"))
        runtime->memory = RM_MIN(runtime->memory, EXECUTOR_MEMORY);
    rm_executor_attach(cluster, runtime);
    signal(SIGXFSZ, SIG_IGN);
    rm_guard_own_process();
    return ROWMILL_OK;
}

int rm_executor_main(rm_call *call, int argc, char **argv)
{
    static rm_cluster cluster;
    rm_runtime *runtime = &call->runtime;
    rowmill_error err;
    const char *home;

    if (rm_executor_start(&cluster, argc, argv, &home, &err) != ROWMILL_OK ||
        prepare(call, &cluster, home, &err) != ROWMILL_OK) {
        fprintf(stderr, "rowmill: %s\n", err.message);
        return 1;
    }
    rm_executor_give_up(
        runtime,
        rm_is_assigned(runtime, RM_JOINING_STAGE)      ? rm_execute_joining(runtime, &err)
        : rm_is_assigned(runtime, RM_COMPACTING_STAGE) ? rm_execute_compacting(runtime, &err)
        : strstr(cluster.stage, RM_TRIPLE_STAGES)      ? rm_execute_indexing(runtime, &err)
                                                       : rm_run_call(call, &err),
        &err);
}
