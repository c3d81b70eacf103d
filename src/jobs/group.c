#include "engine/aggregation.h"
#include "jobs/aggregates.h"
#include "jobs/view.h"

#define TASKS_PER_THREAD 24

typedef struct grouping {
    rm_runtime *runtime;
    const rm_group_job *job;
    rm_arena arena;
    rm_aggregates plan;
    rm_snapshot *snapshot;
    rm_input *input;
    rm_source *source;
    rm_field *inputs, *results;
    rm_aggregation *aggregation;
    rm_output *output;
    atomic_int_fast64_t rows;
} grouping;

static const char *without_family(const grouping *self, const char *name)
{
    const char *colon = self->job->table ? strchr(name, ':') : NULL;

    return colon && rm_find_family(self->snapshot->layout, rm_bytes(name, (size_t)(colon - name)))
               ? colon + 1
               : name;
}

/* Results go by bare qualifiers, unless two of those are the same. */
static rowmill_status name_results(grouping *self, rowmill_error *err)
{
    const rm_field *fields = self->source->fields;

    RM_NEW(self->inputs, &self->arena, self->plan.column_count);
    for (uint32_t c = 0; c < self->plan.column_count; c++) {
        self->inputs[c] = (rm_field){without_family(self, fields[c].name), fields[c].type};
        for (uint32_t other = 0; other < self->plan.column_count; other++)
            if (strcmp(fields[other].name, fields[c].name) != 0 &&
                strcmp(without_family(self, fields[other].name), self->inputs[c].name) == 0)
                self->inputs[c].name = fields[c].name;
        RM_NEED(self->inputs[c].name = rm_arena_copy(&self->arena, rm_text(self->inputs[c].name)));
    }
    return rm_name_aggregates(&self->plan, self->inputs, &self->arena, &self->results, err);
}

static rowmill_status doubt_text(grouping *self, rm_measure *measure, rowmill_error *err)
{
    const char *name = self->plan.columns[measure->input].name;
    rowmill_error ignored;
    rm_selection found;
    uint32_t field, count;

    if (self->input) {
        RM_TRY(rm_input_find(self->input, name, false, &field, err));
        if (rm_input_fields(self->input, &count)[field].declared == RM_TYPE_NULL)
            RM_NEED(measure->remedy = rm_typing_remedy(name, &self->arena));
    } else if (rm_find_column(self->snapshot->layout, name, &found, &ignored) == ROWMILL_OK &&
               found.column->inferred) {
        measure->remedy = "import the field with --types, or for text declare the column with "
                          "ALTER TABLE ... ADD SCHEMA \"string\"";
    }
    return ROWMILL_OK;
}

static rowmill_status add_rows(void *context, unsigned worker, const rm_batch *rows,
                               rowmill_error *err)
{
    grouping *self = context;

    self->rows += rows->count;
    return rm_aggregation_add(self->aggregation, worker, rows, err);
}

static rowmill_status read_task(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    grouping *self = context;

    return rm_source_run(self->source, task, worker, add_rows, self, err);
}

static rowmill_status pool_rows(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    grouping *self = context;

    (void)share, (void)err;
    for (uint32_t c = 0; c < self->plan.column_count; c++)
        rm_wire_same(wire, self->inputs[c].type);
    self->rows += (int64_t)rm_wire_gain(wire, (uint64_t)self->rows);
    return ROWMILL_OK;
}

/* They are looked up for any output, since that refuses files whose times differ in their units. */
static rowmill_status find_arrow_types(grouping *self, rm_output_options *options,
                                       rowmill_error *err)
{
    rm_arrow_type *inputs;

    RM_NEW(inputs, &self->arena, self->plan.column_count);
    for (uint32_t c = 0; c < self->plan.column_count; c++)
        RM_TRY(self->source->arrow_type(self->source, c, &self->arena, &inputs[c], err));
    return rm_aggregate_arrow_types(&self->plan, inputs, &self->arena, &options->arrow_types, err);
}

static rowmill_status aggregate(grouping *self, rowmill_error *err)
{
    const uint32_t key_count = (uint32_t)self->job->by.count,
                   width = key_count + self->plan.measure_count;

    self->rows = 0;
    RM_TRY(name_results(self, err));
    for (rm_measure *measure = self->plan.measures;
         measure < self->plan.measures + self->plan.measure_count; measure++)
        if (measure->function == RM_FUNCTION_MIN || measure->function == RM_FUNCTION_MAX)
            RM_TRY(doubt_text(self, measure, err));
    RM_TRY(rm_aggregation_open(self->runtime, self->inputs, key_count, self->plan.measures,
                               self->plan.measure_count, self->source->expected_rows,
                               &self->aggregation, err));
    for (uint32_t m = 0; m < self->plan.measure_count; m++)
        self->results[key_count + m].type = self->plan.measures[m].type;
    rm_output_options options = self->job->output;
    options.key_width = key_count;
    RM_TRY(find_arrow_types(self, &options, err));
    RM_TRY(
        rm_output_open(self->runtime, &options, self->results, width, width, &self->output, err));
    rm_stage stage = rm_stage_of("reading", self->source->tasks, read_task, self);
    if (self->input)
        rm_stage_reads_input(&stage, self->input);
    else
        stage.size = rm_snapshot_size(self->snapshot, 0);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_rows});
    rm_stage_join(&stage, rm_aggregation_as_sink(self->aggregation));
    RM_TRY(rm_spread(self->runtime, &stage, err));
    rm_source_close(self->source);
    self->source = NULL;
    if (self->input)
        RM_TRY(rm_input_finish(self->input, err));
    RM_TRY(rm_aggregation_finish(self->aggregation, self->output, err));
    rm_count(self->runtime, "ROWS_GROUPED", self->rows);
    rm_count(self->runtime, "GROUPS_WRITTEN", (int64_t)rm_output_rows(self->output));
    return ROWMILL_OK;
}

static void end_attempt(grouping *self)
{
    rm_output_close(self->output);
    rm_aggregation_close(self->aggregation);
    rm_source_close(self->source);
    self->output = NULL;
    self->aggregation = NULL;
    self->source = NULL;
}

static rowmill_status group_table(grouping *self, const rm_source_request *request,
                                  rowmill_error *err)
{
    const rm_view *view = &self->job->view;
    rm_table_read read;

    if (view->max_versions > 1 && view->max_versions != RM_UNLIMITED)
        return rm_fail(err, ROWMILL_INVALID,
                       "group takes --max-versions=1, for each row's newest values, or "
                       "--max-versions=all, for every write");
    RM_TRY(rm_view_open(self->job->table, view, &self->snapshot, &read, err));
    if (self->snapshot->layout->timestamped && !view->max_versions)
        return rm_fail(err, ROWMILL_INVALID,
                       "table \"%s\" was imported with --timestamp, so it may hold events or "
                       "profiles: give --max-versions=all to group every write (events), or "
                       "--max-versions=1 to group each row's newest values (profiles)",
                       self->job->table->name);
    read.every_write = view->max_versions == RM_UNLIMITED;
    read.rows = RM_ROWS_THAT_EXIST;
    RM_TRY(rm_view_divide(view, (size_t)rm_job_width(self->runtime) * TASKS_PER_THREAD,
                          &self->arena, &read, err));
    RM_TRY(rm_table_source_open(&read, request, &self->source, err));
    return aggregate(self, err);
}

static rowmill_status group_files(grouping *self, const rm_source_request *request,
                                  rowmill_error *err)
{
    rowmill_status status = ROWMILL_CONFLICT;
    const char **names;

    RM_NEW(names, &self->arena, self->plan.column_count);
    for (uint32_t c = 0; c < self->plan.column_count; c++)
        names[c] = self->plan.columns[c].name;
    RM_TRY(rm_input_open(self->runtime, &self->job->input, names, self->plan.column_count,
                         &self->input, err));
    RM_TRY(rm_input_spare(self->input, self->job->output.path, err));
    for (int attempts = 0; attempts < 2 && status == ROWMILL_CONFLICT; attempts++) {
        end_attempt(self);
        if ((status = rm_file_source_open(self->runtime, self->input, request, &self->source,
                                          err)) == ROWMILL_OK)
            status = aggregate(self, err);
    }
    return status;
}

static rowmill_status group(rm_runtime *runtime, const rm_group_job *job, bool *outgrown,
                            rowmill_error *err)
{
    grouping self = {.runtime = runtime, .job = job};
    rowmill_status status = rm_plan_aggregates(job->by, job->aggregates,
                                               job->table && job->view.max_versions == RM_UNLIMITED,
                                               &self.arena, &self.plan, err);
    const rm_source_request request = {self.plan.columns, self.plan.column_count,
                                       job->view.conditions.items, job->view.conditions.count};

    if (status == ROWMILL_OK)
        status = (job->table ? group_table : group_files)(&self, &request, err);
    *outgrown = status != ROWMILL_OK && !(self.output && rm_output_rows(self.output)) &&
                rm_input_is_outgrown(self.input);
    end_attempt(&self);
    rm_input_close(self.input, status == ROWMILL_OK);
    rm_snapshot_release(self.snapshot);
    rm_arena_free(&self.arena);
    return status;
}

rowmill_status rm_group_rows(rm_runtime *runtime, const rm_group_job *job, rowmill_error *err)
{
    rm_group_job again = *job;
    bool outgrown;

    again.input.growing_since = runtime->env->now(runtime->env);
    const rowmill_status status = group(runtime, job, &outgrown, err);
    return outgrown ? group(runtime, &again, &outgrown, err) : status;
}
