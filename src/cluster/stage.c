/* The coordinator's side of a stage. */
#include "base/hash.h"
#include "cluster/executor.h"
#include "cluster/parcel.h"
#include "cluster/report.h"
#include "cluster/runner.h"

#include <unistd.h>

/* More shares than cores even out the load, and less is lost with one. But each starts a process,
 * and adds a parcel that every later reader has to ask for its part. */
#define SHARE_SIZE (512 * RM_MIB)
#define MOST_WAVES 4

typedef struct spreading {
    rm_runtime *runtime;
    const rm_stage *stage;
    size_t shares;
    rm_wire brief, assignment;
    rm_arena arena;
} spreading;

rowmill_status rm_stage_stay(const rm_runtime *runtime, const rm_stage *stage, rowmill_error *err)
{
    return runtime->cluster && stage->tasks
               ? rm_wire_brief(&(rm_wire){0}, stage, (rm_share){0, stage->tasks, stage->tasks}, err)
               : ROWMILL_OK;
}

static rowmill_status take_report(void *context, size_t share, rowmill_bytes report,
                                  rowmill_error *err)
{
    spreading *self = context;
    const rm_stage *stage = self->stage;
    rm_wire wire = rm_wire_from(report);
    const uint64_t parcel = rm_wire_number(&wire, 0);
    rowmill_error outcome = {0};

    rm_arena_reset(&self->arena);
    if (parcel) {
        const rm_path path = rm_parcel_path(self->runtime, parcel);
        RM_TRY(rm_fs_load(rm_local_env(), path.text, &self->arena, &report, err));
        if (rm_checksum(report) != rm_wire_number(&wire, 0))
            return rm_fail(err, ROWMILL_CORRUPT, "%s is damaged", path.text);
        wire = rm_wire_from(report);
    }
    RM_TRY(rm_wire_report(&wire, self->runtime, stage,
                          rm_share_of(stage->tasks, stage->trials, share, self->shares), &outcome,
                          err));
    RM_TRY(rm_wire_check(&wire, err));
    if (outcome.status == ROWMILL_NOT_FOUND && strstr(outcome.message, "No such file"))
        rm_error_append(&outcome, "; executors need the input, the output and --home on storage "
                                  "that they share with this machine");
    if (outcome.status != ROWMILL_OK)
        *err = outcome;
    return outcome.status;
}

static rowmill_status assign(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    spreading *self = context;
    const rm_stage *stage = self->stage;
    rm_cluster *cluster = self->runtime->cluster;
    rm_path folder;

    (void)task, (void)worker;
    RM_TRY(rm_prepare_parcels(cluster, err));
    /* This may take stages of its own. */
    RM_TRY(rm_wire_brief(&self->brief, stage, (rm_share){0, stage->tasks, stage->tasks}, err));
    RM_TRY(rm_wire_check(&self->brief, err));
    cluster->stage = stage->name;
    cluster->stage_number = stage->number;
    cluster->tasks = stage->tasks;
    RM_TRY(rm_wire_assignment(&self->assignment, cluster,
                              &(rm_setting_out){getcwd(folder.text, sizeof folder.text),
                                                self->runtime->home, stage->trials},
                              err));
    rm_wire_bytes(&self->assignment, rm_buffer_bytes(&self->brief.out));
    RM_TRY(rm_wire_check(&self->assignment, err));
    cluster->shares += self->shares;
    cluster->largest_plan = RM_MAX(cluster->largest_plan, self->assignment.out.size);
    return cluster->runner->run(
        cluster->runner,
        &(rm_assignment){stage->name, self->shares, rm_buffer_bytes(&self->assignment.out),
                         cluster->cargo, cluster->cargo_count, take_report, self},
        err);
}

rowmill_status rm_spread(rm_runtime *runtime, const rm_stage *stage, rowmill_error *err)
{
    if (rm_is_executor(runtime)) {
        if (rm_is_assigned(runtime, stage->name) && runtime->cluster->stage_number == stage->number)
            rm_execute(runtime, stage);
        return ROWMILL_OK;
    }
    if (!rm_stage_leaves(runtime, stage)) {
        RM_TRY(rm_stage_stay(runtime, stage, err));
        return rm_run_stage(runtime, stage->name, stage->tasks, stage->fn, stage->context, err);
    }
    const size_t cores = rm_job_width(runtime),
                 waves = rm_clamp(stage->size / cores / SHARE_SIZE, 1, MOST_WAVES);
    spreading self = {.runtime = runtime,
                      .stage = stage,
                      .shares = RM_MIN(stage->tasks, stage->trials ? stage->trials : cores * waves),
                      .brief.sends = true,
                      .assignment.sends = true};
    if (runtime->cluster->failure.status != ROWMILL_OK)
        return (*err = runtime->cluster->failure).status;
    const rowmill_status status = rm_run_stage(runtime, stage->name, 1, assign, &self, err);
    rm_buffer_free(&self.brief.out);
    rm_buffer_free(&self.assignment.out);
    rm_arena_free(&self.arena);
    return status;
}
