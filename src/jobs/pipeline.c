#include "jobs/pipeline.h"

#include "engine/sorter.h"
#include "host/cell_writes.h"
#include "host/exchange.h"
#include "host/triples.h"
#include "jobs/job_input.h"
#include "jobs/staging.h"

#include <stdio.h>

typedef struct worker_state {
    rm_pair_sink mapped, reduced;
    rm_key_feed keys;
} worker_state;

typedef struct attempt {
    rm_pipeline *all;
    rm_runtime *runtime;
    rm_arena arena;
    rm_job_input input;
    rm_pair_types mapped, reduced;
    worker_state *workers;
    rm_exchange *exchange;
    rm_shuffle *shuffle;
    size_t reduce_tasks;
    atomic_size_t tasks_done;

    /* The output is the first, or the rest. */
    rm_pair_output *pairs;
    rm_snapshot *base;
    rm_cell_writes *cells;
    rm_change change;
} attempt;

static rowmill_status write_pairs(void *context, const rm_task *task, const rm_batch *pairs,
                                  rowmill_error *err)
{
    return rm_pair_output_add(((attempt *)context)->pairs, task->worker, pairs, err);
}

/* The last task ends the output, and must not if the input turns out to be wrong. */
static rowmill_status count_done(attempt *self, size_t tasks, rowmill_error *err)
{
    const size_t done = atomic_fetch_add(&self->tasks_done, tasks) + tasks;

    return done == self->input.tasks ? rm_job_input_finish(&self->input, err) : ROWMILL_OK;
}

static rowmill_status run_map_task(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    attempt *self = context;
    const bool is_sorted = self->exchange || self->cells;
    rm_task task = rm_job_input_task(
        &self->input, is_sorted ? rm_scattered(self->runtime, index, self->input.tasks) : index,
        worker);

    if (self->cells && !self->exchange)
        rm_cell_writes_attach(self->cells, &task);
    else
        rm_pair_sink_attach(&self->workers[worker].mapped, &task);
    RM_TRY(rm_job_input_run(&self->input, &task, err));
    if (self->exchange)
        rm_exchange_end_task(self->exchange);
    else if (self->cells)
        rm_cell_writes_end_task(self->cells);
    return is_sorted || rm_is_executor(self->runtime) ? ROWMILL_OK : count_done(self, 1, err);
}

static rowmill_status pool_pairs(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    worker_state *worker = ((attempt *)context)->workers;

    (void)share, (void)err;
    worker->mapped.pairs += rm_wire_gain(wire, worker->mapped.pairs);
    worker->reduced.pairs += rm_wire_gain(wire, worker->reduced.pairs);
    return ROWMILL_OK;
}

static rowmill_status pool_done(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    return wire->receives ? count_done(context, share.end - share.first, err) : ROWMILL_OK;
}

static rm_stage with_counts(attempt *self, rm_stage stage)
{
    rm_stage_join(&stage, (rm_party){self, .pool = pool_pairs});
    rm_stage_join(&stage, rm_triples_as_party(self->all->hosting));
    return stage;
}

static rowmill_status run_reduce_task(void *context, size_t index, unsigned worker,
                                      rowmill_error *err)
{
    attempt *self = context;
    const size_t partitions = rm_shuffle_partitions(self->shuffle), tasks = self->reduce_tasks;
    rm_task task = {.hosting = self->all->hosting,
                    .part = self->all->reducer,
                    .worker = worker,
                    .number = self->cells ? rm_scattered(self->runtime, index, tasks) : index};

    rm_key_feed_attach(&self->workers[worker].keys, &task);
    if (self->cells)
        rm_cell_writes_attach(self->cells, &task);
    else
        rm_pair_sink_attach(&self->workers[worker].reduced, &task);
    rowmill_status status = rm_task_start(&task, err);
    for (size_t p = task.number * partitions / tasks;
         status == ROWMILL_OK && p < (task.number + 1) * partitions / tasks; p++)
        status = rm_key_feed_partition(&task, self->shuffle, p, err);
    RM_TRY(rm_task_end(&task, status, err));
    if (self->cells)
        rm_cell_writes_end_task(self->cells);
    return ROWMILL_OK;
}

static rowmill_status open_cells(attempt *self, size_t tasks, size_t memory, rowmill_error *err)
{
    return rm_cell_writes_open(
        &(rm_cell_writes_plan){self->all->job->target, self->base, &self->all->learned, false,
                               tasks, memory, self->all->files ? NULL : &self->input.table_request},
        &self->cells, err);
}

static rowmill_status commit_cells(attempt *self, rowmill_error *err)
{
    rm_pipeline *all = self->all;
    const rm_user_job *job = all->job;
    char operation[256];

    snprintf(operation, sizeof operation, "%s", (all->reducer ? all->reducer : all->first)->label);
    self->change.operation = operation;
    RM_TRY(rm_cell_writes_finish(self->cells, (all->stage ? all->stage : job->target)->folder.text,
                                 &self->change, err));
    RM_TRY(rm_commit_triples(all->hosting, operation, err));
    if (all->stage)
        return rm_stage_change(all->stage, &self->change, &self->arena, err);
    const rowmill_status status = rm_commit(job->target, &self->change, err);
    all->has_output = status != ROWMILL_CONFLICT;
    all->commit = status == ROWMILL_OK ? self->change.commit : 0;
    return status;
}

static rowmill_status map_only(attempt *self, rowmill_error *err)
{
    const rm_user_job *job = self->all->job;

    RM_TRY(rm_job_input_open(&self->input, !job->target, err));
    rm_stage stage = with_counts(self, rm_job_input_stage(&self->input, run_map_task, self));
    if (job->target) {
        RM_TRY(open_cells(self, self->input.tasks, rm_hosting_holding(self->all->hosting), err));
        RM_TRY(rm_cell_writes_fill(self->cells, &stage, err));
        RM_TRY(rm_job_input_finish(&self->input, err));
        return commit_cells(self, err);
    }
    /* What executors write is printed only once all of them have succeeded. */
    if (!job->pairs.file.path && !job->pairs.discards &&
        (!self->runtime->cluster || job->pairs.file.max_rows)) {
        RM_TRY(rm_job_input_rehearse(&self->input, err));
        self->all->has_output = true;
    }
    for (unsigned w = 0; w < self->runtime->threads; w++)
        self->workers[w].mapped =
            (rm_pair_sink){.types = &self->mapped, .fn = write_pairs, .context = self};
    rm_stage_join(&stage, (rm_party){self, .pool = pool_done});
    return rm_pair_output_run(self->pairs, &stage, err);
}

static bool has_state(const rowmill_part *part)
{
    return part->setup || part->cleanup || part->state_size;
}

static rowmill_status map_and_reduce(attempt *self, rowmill_error *err)
{
    const rm_pipeline *all = self->all;
    const rm_user_job *job = all->job;
    const rowmill_part *reducer = &all->reducer->declared;
    const size_t memory = rm_hosting_holding(self->all->hosting) / (job->target ? 2 : 1);

    RM_TRY(rm_job_input_open(&self->input, false, err));
    RM_TRY(rm_exchange_open(&(rm_exchange_plan){all->hosting, &self->mapped, all->combiner,
                                                all->reducer, self->input.tasks,
                                                self->input.expected_rows,
                                                RM_MAX(job->reducers, job->pairs.parts), memory},
                            &self->exchange, err));
    for (unsigned w = 0; w < self->runtime->threads; w++)
        self->workers[w] = (worker_state){
            {.types = &self->mapped, .fn = rm_exchange_add, .context = self->exchange},
            {.types = &self->reduced, .fn = write_pairs, .context = self},
            {.types = &self->mapped}};
    rm_stage stage = with_counts(self, rm_job_input_stage(&self->input, run_map_task, self));
    RM_TRY(rm_exchange_fill(self->exchange, &stage, err));
    RM_TRY(rm_job_input_finish(&self->input, err));
    RM_TRY(rm_exchange_finish(self->exchange, &self->shuffle, err));

    self->reduce_tasks = rm_shuffle_partitions(self->shuffle);
    if (job->reducers && has_state(reducer))
        self->reduce_tasks = job->reducers;
    else if (reducer->slow_setup)
        self->reduce_tasks = RM_MIN(self->reduce_tasks, 2 * (size_t)rm_job_width(self->runtime));
    stage = with_counts(self, rm_stage_of("reducing", self->reduce_tasks, run_reduce_task, self));
    rm_stage_reads(&stage, self->shuffle);
    if (!job->target) {
        self->all->has_output = true;
        return rm_pair_output_run(self->pairs, &stage, err);
    }
    RM_TRY(open_cells(self, self->reduce_tasks, memory, err));
    RM_TRY(rm_cell_writes_fill(self->cells, &stage, err));
    rm_exchange_close(self->exchange);
    self->exchange = NULL;
    return commit_cells(self, err);
}

static rowmill_status run(attempt *self, rowmill_error *err)
{
    const rm_pipeline *all = self->all;
    const rm_pair_types *written = all->reducer ? &self->reduced : &self->mapped;
    uint64_t mapped = 0, reduced = 0;

    RM_NEW_ZERO(self->workers, &self->arena, self->runtime->threads);
    RM_TRY(rm_pair_types_of(all->first, NULL, &self->arena, &self->mapped, err));
    if (all->reducer)
        RM_TRY(rm_pair_types_of(all->reducer, &self->mapped, &self->arena, &self->reduced, err));
    RM_TRY(all->job->target ? rm_job_snapshot(all->job->target, "base", true, &self->base, err)
                            : rm_pair_output_open(self->runtime, &all->job->pairs, &written->key,
                                                  &written->value, &self->pairs, err));
    RM_TRY(all->reducer ? map_and_reduce(self, err) : map_only(self, err));
    for (unsigned w = 0; w < self->runtime->threads; w++) {
        mapped += self->workers[w].mapped.pairs;
        reduced += self->workers[w].reduced.pairs;
    }
    if (all->reducer)
        rm_count(self->runtime, "PAIRS_MAPPED", (int64_t)mapped);
    if (self->pairs)
        rm_count(self->runtime, "PAIRS_WRITTEN", (int64_t)(all->reducer ? reduced : mapped));
    return rm_commit_triples(all->hosting, all->first->label, err);
}

rowmill_status rm_run_pipeline(void *pipeline, rowmill_error *err)
{
    rm_pipeline *all = pipeline;
    attempt self = {.all = all,
                    .runtime = all->hosting->runtime,
                    .input = {all->job, all->hosting, all->first, .files = all->files}};
    const rowmill_status status = run(&self, err);

    for (unsigned w = 0; self.workers && w < self.runtime->threads; w++) {
        rm_pair_sink_free(&self.workers[w].mapped);
        rm_pair_sink_free(&self.workers[w].reduced);
        rm_key_feed_free(&self.workers[w].keys);
    }
    rm_discard_triples(all->hosting);
    rm_run_writer_close(self.change.writer, RM_NOT_COMMITTED);
    rm_cell_writes_close(self.cells);
    rm_pair_output_close(self.pairs);
    rm_exchange_close(self.exchange);
    rm_job_input_close(&self.input);
    rm_snapshot_release(self.base);
    rm_arena_free(&self.arena);
    return status;
}
