/* The logic of --by and --agg. */
#include "base/hash.h"
#include "engine/tally.h"
#include "jobs/window/day_reader.h"

typedef struct aggregate_logic {
    rm_window_logic base;
    rm_arena arena;
    rm_aggregates plan;
    rm_day_request request;
    rm_tally_worker *workers;
    unsigned worker_count;
} aggregate_logic;

static rowmill_status plan_tally(const aggregate_logic *self, const rm_lane *lane,
                                 const rm_field_shape *shape, rm_tally *out, rowmill_error *err)
{
    const rm_aggregates *plan = &self->plan;
    rm_field *inputs;

    *out = (rm_tally){.runtime = lane->runtime,
                      .workers = self->workers + lane->first_worker,
                      .key_count = plan->key_count,
                      .measure_count = plan->measure_count};
    RM_NEW(out->measures, lane->arena, plan->measure_count);
    memcpy(out->measures, plan->measures, plan->measure_count * sizeof *plan->measures);
    RM_NEW(inputs, lane->arena, plan->column_count);
    for (uint32_t c = 0; c < plan->column_count; c++)
        inputs[c] = (rm_field){plan->columns[c].name, shape[c].type};
    return rm_tally_plan(out, inputs, lane->arena, err);
}

typedef struct reducing {
    const aggregate_logic *logic;
    rm_day_reader reader;
    rm_tally tally;
} reducing;

static rowmill_status read_split(void *context, size_t split, unsigned worker, rowmill_error *err)
{
    reducing *self = context;
    rm_batch rows;

    RM_TRY(rm_day_rows(&self->reader, split, worker, &rows, err));
    return rm_tally_add(&self->tally, worker, &rows, self->reader.out, err);
}

static rowmill_status tally_day(void *context, rm_day_reader *reader, rowmill_error *err)
{
    reducing *self = context;

    RM_TRY(plan_tally(self->logic, reader->lane, reader->shape, &self->tally, err));
    rm_tally_discard(&self->tally);
    RM_TRY(rm_run_stage(reader->lane->runtime, "reading", rm_input_splits(reader->input),
                        read_split, self, err));
    return rm_tally_flush(&self->tally, reader->out, err);
}

static rowmill_status reduce_day(rm_window_logic *base, const rm_lane *lane,
                                 const rm_folder_files *files, rowmill_bytes *shape,
                                 rm_partial_writer *out, rowmill_error *err)
{
    const aggregate_logic *logic = (aggregate_logic *)base;
    reducing self = {
        .logic = logic,
        .reader = {.request = &logic->request, .lane = lane, .files = files, .out = out}};

    return rm_read_day(&self.reader, shape, tally_day, &self, err);
}

typedef struct merging {
    const rm_window_merge *merge;
    rm_tally tally;
    rm_partial_writer counts; /* the distinct counts, on their way to table 0 */

    /* Of the table in hand. */
    const rm_partial_table *table;
    rm_merger *merger;
    uint32_t total_run, counts_run;
} merging;

static rowmill_status merge_range(void *context, size_t range, unsigned worker, rowmill_error *err)
{
    merging *self = context;
    const rm_window_merge *merge = self->merge;
    rm_batch folded = {0}, rows;
    rm_ranked ranked;
    rm_arena *arena;

    /* Without keys there is one row even for no records, and the last slice has it. */
    if (self->tally.key_count == 0 && merge->limit.data)
        return ROWMILL_OK;
    RM_TRY(rm_merger_read(self->merger, &(rm_merge_cursor){.range = range, .worker = worker},
                          &ranked, &arena, err));
    if (ranked.count)
        RM_TRY(rm_tally_fold(&self->tally, self->table, worker, &ranked, arena, &folded, err));
    if (merge->result && self->table->number == 0) {
        RM_TRY(rm_tally_finish(&self->tally, &folded, arena, &rows, err));
        RM_TRY(rm_output_add(merge->result->output, worker, &rows, err));
    } else if (merge->result && folded.count) {
        RM_TRY(rm_tally_count_distinct(&self->tally, self->table, &folded, arena, &rows, err));
        RM_TRY(rm_partial_add(&self->counts, self->tally.tables, self->counts_run, range, &rows,
                              arena, err));
    }
    return merge->total ? rm_partial_add(merge->total, self->table, self->total_run, range, &folded,
                                         arena, err)
                        : ROWMILL_OK;
}

static rowmill_status write_result(const aggregate_logic *logic, merging *self, rm_arena *arena,
                                   rowmill_error *err)
{
    const uint32_t keys = logic->plan.key_count, width = keys + logic->plan.measure_count;
    rm_field *fields;

    RM_NEW(fields, arena, width);
    for (uint32_t f = 0; f < width; f++)
        fields[f] =
            (rm_field){logic->base.field_names.items[f],
                       f < keys ? self->table->types[f] : self->tally.measures[f - keys].type};
    return rm_result_write(self->merge->result, fields, width, rm_text(""),
                           rm_merger_ranges(self->merger), merge_range, self, err);
}

static rowmill_status merge_table(const aggregate_logic *logic, merging *self, const rm_lane *lane,
                                  rowmill_error *err)
{
    const rm_window_merge *merge = self->merge;
    rm_runtime *runtime = lane->runtime;
    const bool is_last = self->table->number == 0;
    rm_partial_runs runs;

    RM_TRY(rm_window_runs(runtime->env, merge, self->table->number, lane->arena, &runs, err));
    if (is_last)
        RM_TRY(rm_partial_adopt(&self->counts, 0, lane->arena, &runs, err));
    else if (merge->result && !self->counts.file.env)
        RM_TRY(rm_partial_create(runtime->env, runtime->temp_folder, RM_OPEN_SCRATCH, &self->counts,
                                 err));
    self->counts_run = rm_partial_new_run(&self->counts);
    self->total_run = merge->total ? rm_partial_new_run(merge->total) : 0;
    RM_TRY(rm_merger_open(runtime, self->table, runs, merge->result ? merge->result->parts : 1,
                          rm_tally_fold, &self->tally, &self->merger, err));
    return is_last && merge->result
               ? write_result(logic, self, lane->arena, err)
               : rm_run_stage(runtime, "merging", rm_merger_ranges(self->merger), merge_range, self,
                              err);
}

static rowmill_status merge_tables(rm_window_logic *base, const rm_lane *lane,
                                   rm_window_merge *merge, rowmill_error *err)
{
    const aggregate_logic *logic = (aggregate_logic *)base;
    rowmill_status status = ROWMILL_OK;
    merging self = {.merge = merge};
    rm_field_shape *shape;

    RM_TRY(rm_shape_decode(merge->shape, logic->plan.column_count, lane->arena, &shape, err));
    RM_TRY(plan_tally(logic, lane, shape, &self.tally, err));
    for (uint32_t t = self.tally.table_count; status == ROWMILL_OK && t-- > 0;) {
        self.table = &self.tally.tables[t];
        status = merge_table(logic, &self, lane, err);
        rm_merger_close(self.merger);
        self.merger = NULL;
    }
    rm_partial_close(&self.counts);
    return status;
}

static rowmill_status unite(rm_window_logic *base, const rowmill_bytes *shapes, size_t count,
                            rm_arena *arena, rowmill_bytes *out, rowmill_error *err)
{
    return rm_shapes_unite(shapes, count, ((aggregate_logic *)base)->plan.column_count, arena, out,
                           err);
}

static rowmill_status arrow_types(rm_window_logic *base, const rowmill_bytes *shapes, size_t count,
                                  rm_arena *arena, const rm_arrow_type **out, rowmill_error *err)
{
    const rm_aggregates *plan = &((aggregate_logic *)base)->plan;
    rm_arrow_type *inputs;

    RM_NEW(inputs, arena, plan->column_count);
    for (uint32_t c = 0; c < plan->column_count; c++)
        RM_TRY(rm_shapes_arrow_type(shapes, count, plan->column_count, c, arena, &inputs[c], err));
    return rm_aggregate_arrow_types(plan, inputs, arena, out, err);
}

static void rest(rm_window_logic *base)
{
    aggregate_logic *self = (aggregate_logic *)base;

    for (unsigned w = 0; w < self->worker_count; w++)
        rm_tally_worker_free(&self->workers[w]);
}

static void close_logic(rm_window_logic *base)
{
    rest(base);
    rm_arena_free(&((aggregate_logic *)base)->arena);
}

static rowmill_status name_fields(aggregate_logic *self, rowmill_error *err)
{
    const rm_aggregates *plan = &self->plan;
    rm_texts *names = &self->base.field_names;
    rm_field *inputs, *results;

    RM_NEW(inputs, &self->arena, plan->column_count);
    for (uint32_t c = 0; c < plan->column_count; c++)
        inputs[c] = (rm_field){.name = plan->columns[c].name};
    RM_TRY(rm_name_aggregates(plan, inputs, &self->arena, &results, err));
    for (uint32_t f = 0; f < plan->key_count + plan->measure_count; f++)
        RM_PUSH(names->items, names->count, &self->arena, results[f].name);
    for (rm_measure *measure = plan->measures; measure < plan->measures + plan->measure_count;
         measure++) {
        if (measure->function != RM_FUNCTION_MIN && measure->function != RM_FUNCTION_MAX)
            continue;
        self->base.subtracts = false;
        if (self->request.declared[measure->input] == RM_TYPE_NULL)
            RM_NEED(measure->remedy = rm_typing_remedy(inputs[measure->input].name, &self->arena));
    }
    return ROWMILL_OK;
}

static rowmill_status plan_request(aggregate_logic *self, const rm_window_code *code,
                                   rm_texts inputs, rowmill_error *err)
{
    rm_buffer facts = {0};

    self->request =
        (rm_day_request){self->plan.columns, self->plan.column_count, code->input, inputs, NULL};
    rm_put_varint(&facts, code->by.count);
    for (size_t a = 0; a < code->aggregates.count; a++)
        rm_put_sized(&facts, rm_text(code->aggregates.items[a]));
    rowmill_status status = rm_day_request_prepare(&self->request, &self->arena, &facts, err);
    if (status == ROWMILL_OK)
        status = rm_buffer_check(&facts, err);
    self->base.fingerprint = rm_checksum(rm_buffer_bytes(&facts));
    rm_buffer_free(&facts);
    return status;
}

rowmill_status rm_aggregate_logic_open(rm_runtime *runtime, const rm_window_settings *settings,
                                       const rm_window_code *code, rm_window_logic **out,
                                       rowmill_error *err)
{
    rm_arena arena = {0};
    aggregate_logic *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (aggregate_logic){.base = {.adds = true,
                                       .subtracts = true,
                                       .key_count = (uint32_t)code->by.count,
                                       .reduce = reduce_day,
                                       .unite = unite,
                                       .merge = merge_tables,
                                       .arrow_types = arrow_types,
                                       .rest = rest,
                                       .close = close_logic},
                              .arena = arena};
    *out = &self->base;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    self->worker_count = runtime->threads;

    RM_TRY(rm_plan_aggregates(code->by, code->aggregates, false, &self->arena, &self->plan, err));
    RM_TRY(plan_request(self, code, settings->inputs, err));
    return name_fields(self, err);
}
