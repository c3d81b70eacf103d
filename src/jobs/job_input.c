#include "jobs/job_input.h"

#include "jobs/view.h"

#define TASKS_PER_THREAD 24
#define SLOW_TASKS_PER_THREAD 2
#define TYPICAL_RECORD 64

static rowmill_status open_table(rm_job_input *self, size_t parts, rowmill_error *err)
{
    const rm_view *view = &self->job->view;
    const unsigned threads = self->hosting->runtime->threads;
    rm_table_request *request = &self->table_request;
    rowmill_bytes start, limit;

    *request = (rm_table_request){.table = self->job->table,
                                  .max_versions = view->max_versions,
                                  .min_time = view->min_time,
                                  .end_time = view->end_time};
    RM_TRY(rm_table_as_of(self->job->table, view->as_of, &self->snapshot, &request->now, err));
    request->snapshot = self->snapshot;
    RM_TRY(rm_resolve_request(request, self->part, NULL, &self->arena, err));
    RM_TRY(rm_view_bounds(view, self->snapshot->layout, &self->arena, &start, &limit, err));
    if (!view->limit_row || rm_compare(start, limit) < 0)
        RM_TRY(rm_plan_ranges(request->table, self->snapshot, start, limit, parts, &self->arena,
                              &self->ranges, err));
    self->pieces = self->ranges.count;
    self->expected_rows = rm_snapshot_writes(self->snapshot);
    RM_NEW(self->table_feeds, &self->arena, threads);
    for (unsigned w = 0; w < threads; w++)
        self->table_feeds[w] = (rm_table_feed){.request = request};
    return ROWMILL_OK;
}

static rowmill_status open_resource_table(rm_job_input *self, size_t parts, rowmill_error *err)
{
    const rm_view *view = &self->job->view;
    const unsigned threads = self->hosting->runtime->threads;

    if (view->max_versions && view->max_versions != RM_UNLIMITED)
        return rm_fail(err, ROWMILL_INVALID,
                       "%s visits every capture, so it takes no --max-versions; --timestamp "
                       "chooses among them",
                       self->part->label);
    RM_TRY(rm_view_open(self->job->table, view, &self->snapshot, &self->captures, err));
    RM_TRY(rm_view_divide(view, parts, &self->arena, &self->captures, err));
    RM_TRY(rm_resource_source_open(&self->captures, self->part, &self->arena, &self->capture_source,
                                   err));
    self->pieces = self->capture_source->tasks;
    self->expected_rows = self->capture_source->expected_rows;
    RM_NEW(self->resource_feeds, &self->arena, threads);
    for (unsigned w = 0; w < threads; w++)
        self->resource_feeds[w] =
            (rm_resource_feed){.read = &self->captures, .source = self->capture_source};
    return ROWMILL_OK;
}

static rowmill_status open_files(rm_job_input *self, rowmill_error *err)
{
    const unsigned threads = self->hosting->runtime->threads;

    RM_TRY(rm_resolve_fields(self->files, self->part, &self->arena, &self->file_request, err));
    self->pieces = rm_input_splits(self->files);
    self->expected_rows = rm_input_size(self->files) / TYPICAL_RECORD;
    RM_NEW(self->file_feeds, &self->arena, threads);
    for (unsigned w = 0; w < threads; w++)
        self->file_feeds[w] = (rm_file_feed){.request = &self->file_request};
    return ROWMILL_OK;
}

rowmill_status rm_job_input_open(rm_job_input *self, bool short_tasks, rowmill_error *err)
{
    const size_t threads = rm_job_width(self->hosting->runtime);
    const size_t most = self->part->declared.slow_setup ? SLOW_TASKS_PER_THREAD * threads
                        : short_tasks                   ? (size_t)1 << 20
                                                        : TASKS_PER_THREAD * threads;

    if (self->part->declared.kind == ROWMILL_LOCAL)
        self->pieces = 1;
    else
        RM_TRY(self->files                      ? open_files(self, err)
               : self->part->declared.resources ? open_resource_table(self, most, err)
                                                : open_table(self, most, err));
    /* Even without rows, `setup` and `cleanup` run. */
    self->tasks = rm_clamp(self->pieces, 1, most);
    return ROWMILL_OK;
}

static rowmill_status read_split(void *context, size_t split, unsigned worker, rowmill_error *err)
{
    rm_batch records;

    return rm_input_read(context, split, worker, &records, err);
}

rowmill_status rm_job_input_rehearse(rm_job_input *self, rowmill_error *err)
{
    if (!self->files)
        return ROWMILL_OK;
    RM_TRY(rm_run_stage(self->hosting->runtime, "checking", self->pieces, read_split, self->files,
                        err));
    RM_TRY(rm_resolve_fields(self->files, self->part, &self->arena, &self->file_request, err));
    self->pieces = rm_input_splits(self->files);
    return ROWMILL_OK;
}

rm_task rm_job_input_task(const rm_job_input *self, size_t number, unsigned worker)
{
    return (rm_task){
        .hosting = self->hosting, .part = self->part, .worker = worker, .number = number};
}

static rowmill_status feed_piece(rm_job_input *self, rm_task *task, size_t at, rowmill_error *err)
{
    const rowmill_bytes *bounds = self->ranges.bounds;

    return self->files            ? rm_file_feed_split(task, at, err)
           : self->resource_feeds ? rm_resource_feed_range(task, at, err)
           : self->table_feeds    ? rm_table_feed_range(task, bounds[at], bounds[at + 1], err)
                                  : rm_task_visit(task, NULL, 0, NULL, 1, err);
}

rowmill_status rm_job_input_run(rm_job_input *self, rm_task *task, rowmill_error *err)
{
    const size_t end = (task->number + 1) * self->pieces / self->tasks;

    if (self->files)
        rm_file_feed_attach(&self->file_feeds[task->worker], task);
    else if (self->resource_feeds)
        rm_resource_feed_attach(&self->resource_feeds[task->worker], task);
    else if (self->table_feeds)
        rm_table_feed_attach(&self->table_feeds[task->worker], task);
    rowmill_status status = rm_task_start(task, err);
    for (size_t at = task->number * self->pieces / self->tasks; status == ROWMILL_OK && at < end;
         at++)
        status = feed_piece(self, task, at, err);
    return rm_task_end(task, status, err);
}

static rowmill_status pool_visits(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_job_input *self = context;
    uint64_t none = 0, *visited = self->file_feeds       ? &self->file_feeds->visited
                                  : self->resource_feeds ? &self->resource_feeds->visited
                                  : self->table_feeds    ? &self->table_feeds->visited
                                                         : &none;

    (void)share, (void)err;
    *visited += rm_wire_gain(wire, *visited);
    return ROWMILL_OK;
}

rm_stage rm_job_input_stage(rm_job_input *self, rm_parallel_fn fn, void *context)
{
    rm_stage stage = rm_stage_of("mapping", self->tasks, fn, context);

    if (self->files)
        rm_stage_reads_input(&stage, self->files);
    else if (self->snapshot)
        stage.size = rm_snapshot_size(self->snapshot, 0);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_visits});
    return stage;
}

static uint64_t free_feeds(rm_job_input *self)
{
    uint64_t visited = 0;

    for (unsigned w = 0; self->table_feeds && w < self->hosting->runtime->threads; w++) {
        visited += self->table_feeds[w].visited;
        rm_table_feed_free(&self->table_feeds[w]);
    }
    for (unsigned w = 0; self->file_feeds && w < self->hosting->runtime->threads; w++) {
        visited += self->file_feeds[w].visited;
        rm_file_feed_free(&self->file_feeds[w]);
    }
    for (unsigned w = 0; self->resource_feeds && w < self->hosting->runtime->threads; w++) {
        visited += self->resource_feeds[w].visited;
        rm_resource_feed_free(&self->resource_feeds[w]);
    }
    rm_source_close(self->capture_source);
    self->capture_source = NULL;
    self->resource_feeds = NULL;
    self->table_feeds = NULL;
    self->file_feeds = NULL;
    return visited;
}

rowmill_status rm_job_input_finish(rm_job_input *self, rowmill_error *err)
{
    const rowmill_part_kind kind = self->job->kind;

    rm_count(self->hosting->runtime,
             kind == ROWMILL_GATHERER  ? "GATHERER_ROWS_PROCESSED"
             : kind == ROWMILL_PIVOTER ? "PIVOTER_ROWS_PROCESSED"
                                       : "MAPPER_ROWS_PROCESSED",
             (int64_t)free_feeds(self));
    return self->files ? rm_input_finish(self->files, err) : ROWMILL_OK;
}

void rm_job_input_close(rm_job_input *self)
{
    free_feeds(self);
    rm_snapshot_release(self->snapshot);
    rm_arena_free(&self->arena);
}
