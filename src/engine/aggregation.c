/* A distinct count is a reduction of its own, by the key and the value, whose groups are then
 * counted into the main one. Finished groups are shuffled once more, by range, to sort them. */
#include "engine/aggregation.h"

#include "data/sort.h"
#include "engine/reduction.h"
#include "engine/sorter.h"

#define GROUPS_PER_RANGE 24000

typedef struct distinct {
    rm_aggregation *owner;
    const rm_measure *measure;
    rm_key_format format;
    rm_reduction *reduction;
} distinct;

struct rm_aggregation {
    rm_arena arena;
    rm_runtime *runtime;
    rm_key_format format;
    const rm_measure *measures;
    uint32_t measure_count;
    rm_slot_plan plan;
    rm_arena *scratch; /* for each worker */
    rm_reduction *main;
    distinct *distincts;
    uint32_t distinct_count;
    size_t memory; /* for each shuffle */

    rm_type *result_types;
    rm_sorter *sorter;
    rm_shuffle *sorting;
    rm_output *output;
};

static rowmill_status make_format(const rm_field *inputs, uint32_t count, const rm_field *extra,
                                  rm_arena *arena, rm_key_format *out, rowmill_error *err)
{
    out->count = count + (extra != NULL);
    out->is_transient = true;
    RM_NEW(out->parts, arena, out->count);
    for (uint32_t p = 0; p < count; p++)
        out->parts[p] = (rm_key_part){inputs[p].name, inputs[p].type, true};
    if (extra)
        out->parts[count] = (rm_key_part){extra->name, extra->type, true};
    return ROWMILL_OK;
}

rowmill_status rm_aggregation_open(rm_runtime *runtime, const rm_field *inputs, uint32_t key_count,
                                   rm_measure *measures, uint32_t measure_count,
                                   uint64_t expected_rows, rm_aggregation **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_aggregation *self;
    size_t rivals = 0;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_aggregation){
        .arena = arena, .runtime = runtime, .measures = measures, .measure_count = measure_count};

    *out = self;
    RM_NEW_ZERO(self->scratch, &self->arena, runtime->threads);
    RM_NEW_ZERO(self->distincts, &self->arena, measure_count);
    RM_NEW(self->result_types, &self->arena, 1 + measure_count);
    RM_TRY(make_format(inputs, key_count, NULL, &self->arena, &self->format, err));
    RM_TRY(rm_plan_slots(measures, measure_count, inputs, &self->arena, &self->plan, err));
    self->result_types[0] = RM_TYPE_BYTES;
    for (uint32_t m = 0; m < measure_count; m++) {
        self->result_types[1 + m] = measures[m].type;
        rivals += measures[m].function == RM_FUNCTION_DISTINCT;
    }
    self->memory = rm_runtime_holding(runtime) / (2 + rivals);
    for (uint32_t m = 0; m < measure_count; m++) {
        if (measures[m].function != RM_FUNCTION_DISTINCT)
            continue;
        distinct *values = &self->distincts[self->distinct_count++];
        *values = (distinct){.owner = self, .measure = &measures[m]};
        RM_TRY(make_format(inputs, key_count, &inputs[measures[m].input], &self->arena,
                           &values->format, err));
        RM_TRY(rm_reduction_open(runtime, &values->format, self->plan.slots, 1, expected_rows,
                                 self->memory, rivals, &values->reduction, err));
    }
    return rm_reduction_open(runtime, &self->format, self->plan.slots, self->plan.count,
                             expected_rows, self->memory, rivals, &self->main, err);
}

void rm_aggregation_close(rm_aggregation *self)
{
    if (!self)
        return;
    for (unsigned w = 0; self->scratch && w < self->runtime->threads; w++)
        rm_arena_free(&self->scratch[w]);
    for (uint32_t d = 0; d < self->distinct_count; d++)
        rm_reduction_close(self->distincts[d].reduction);
    rm_reduction_close(self->main);
    rm_sorter_close(self->sorter);
    rm_arena_free(&self->arena);
}

rowmill_status rm_aggregation_add(rm_aggregation *self, unsigned worker, const rm_batch *rows,
                                  rowmill_error *err)
{
    rm_arena *arena = &self->scratch[worker];
    const uint32_t key_count = self->format.count;
    rm_vector *partials, *parts;

    RM_TRY(rm_check_measured(self->measures, self->measure_count, rows, err));
    rm_arena_reset(arena);
    RM_NEW(partials, arena, self->plan.count);
    RM_NEW(parts, arena, key_count + 1);
    memcpy(parts, rows->columns, key_count * sizeof *parts);
    RM_TRY(rm_lift_rows(&self->plan, rows, arena, partials, err));
    for (uint32_t d = 0; d < self->distinct_count; d++) {
        parts[key_count] = rows->columns[self->distincts[d].measure->input];
        RM_TRY(rm_reduction_add(self->distincts[d].reduction, worker, rows->count, parts, partials,
                                err));
    }
    /* Each group of a distinct count reaches the main reduction by itself. */
    if (self->distinct_count && self->distinct_count == self->measure_count)
        return ROWMILL_OK;
    return rm_reduction_add(self->main, worker, rows->count, parts, partials, err);
}

static rowmill_status count_distinct(void *context, unsigned worker, const rm_batch *groups,
                                     double share, rm_arena *scratch, rowmill_error *err)
{
    const distinct *values = context;
    const rm_aggregation *self = values->owner;
    rm_vector *partials, *parts;

    (void)share;
    RM_NEW(partials, scratch, self->plan.count);
    RM_NEW(parts, scratch, values->format.count);
    RM_TRY(rm_keys_decode(&values->format, groups->columns, scratch, parts, err));
    RM_TRY(rm_empty_partials(&self->plan, groups->count, scratch, partials, err));
    rm_vector *ones = &partials[values->measure->slot];
    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_LONG, .integer = 1}, groups->count, scratch,
                            ones, err));
    ones->states = parts[self->format.count].states;
    return rm_reduction_add(self->main, worker, groups->count, parts, partials, err);
}

static void name_group(const rm_aggregation *self, const rm_vector *keys, uint32_t row,
                       rm_arena *arena, rowmill_error *err)
{
    const rm_vector key = rm_vector_slice(keys, row, 1);
    rm_vector *parts = rm_arena_alloc(arena, self->format.count * sizeof *parts);
    rowmill_error ignored;

    if (parts && rm_keys_decode(&self->format, &key, arena, parts, &ignored) == ROWMILL_OK)
        rm_name_group(parts, self->format.count, 0, err);
}

static rowmill_status finish_groups(void *context, unsigned worker, const rm_batch *groups,
                                    double share, rm_arena *scratch, rowmill_error *err)
{
    rm_aggregation *self = context;
    rm_batch results;

    RM_TRY(rm_batch_new(groups->count, 1 + self->measure_count, scratch, &results, err));
    results.columns[0] = groups->columns[0];
    for (uint32_t m = 0; m < self->measure_count; m++) {
        uint32_t culprit = 0;
        const rowmill_status status =
            rm_measure_finish(&self->measures[m], groups->columns + 1, scratch,
                              &results.columns[1 + m], &culprit, err);
        if (status == ROWMILL_BAD_DATA)
            name_group(self, groups->columns, culprit, scratch, err);
        RM_TRY(status);
    }
    RM_TRY(rm_sorter_sample(self->sorter, &results, share, err));
    return rm_sorter_add(self->sorter, worker, 0, &results, err);
}

typedef struct writer {
    rm_aggregation *aggregation;
    unsigned worker;
} writer;

static rowmill_status write_groups(const writer *task, const rm_batch *groups,
                                   const uint32_t *order, uint32_t count, rm_arena *scratch,
                                   rowmill_error *err)
{
    const rm_aggregation *self = task->aggregation;
    const uint32_t key_count = self->format.count;
    rm_batch sorted, rows;

    RM_TRY(rm_batch_take(groups, order, count, scratch, &sorted, err));
    /* The keys are read several times, which is quicker once they lie in order. */
    RM_TRY(rm_vector_concat(sorted.columns, 1, scratch, sorted.columns, err));
    RM_TRY(rm_batch_new(count, key_count + self->measure_count, scratch, &rows, err));
    RM_TRY(rm_keys_decode(&self->format, sorted.columns, scratch, rows.columns, err));
    memcpy(rows.columns + key_count, sorted.columns + 1,
           self->measure_count * sizeof *rows.columns);
    return rm_output_add(self->output, task->worker, &rows, err);
}

static rowmill_status write_portion(void *context, const rm_batch *groups, bool key_goes_on,
                                    rm_arena *scratch, rowmill_error *err)
{
    enum { STRIDE = 4096 };
    uint32_t *order;

    (void)key_goes_on;
    RM_TRY(rm_sort_rows(groups->columns, 0, scratch, &order, err));
    const rm_arena_mark mark = rm_arena_save(scratch);
    for (uint32_t first = 0; first < groups->count; first += STRIDE) {
        RM_TRY(write_groups(context, groups, order + first,
                            RM_MIN(groups->count - first, (uint32_t)STRIDE), scratch, err));
        rm_arena_rewind(scratch, mark);
    }
    return ROWMILL_OK;
}

static rowmill_status write_range(void *context, size_t range, unsigned worker, rowmill_error *err)
{
    rm_aggregation *self = context;

    return rm_shuffle_read(self->sorting, range, worker, write_portion, &(writer){self, worker},
                           err);
}

static rowmill_status flush_all(void *context, rowmill_error *err)
{
    const rm_aggregation *self = context;

    for (uint32_t r = 0; r <= self->distinct_count; r++) {
        const rm_party party =
            rm_reduction_as_sink(r ? self->distincts[r - 1].reduction : self->main);
        RM_TRY(party.flush(party.context, err));
    }
    return ROWMILL_OK;
}

static rowmill_status pool_all(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const rm_aggregation *self = context;

    for (uint32_t r = 0; r <= self->distinct_count; r++) {
        const rm_party party =
            rm_reduction_as_sink(r ? self->distincts[r - 1].reduction : self->main);
        RM_TRY(party.pool(party.context, wire, share, err));
    }
    return ROWMILL_OK;
}

rm_party rm_aggregation_as_sink(rm_aggregation *self)
{
    return (rm_party){self, .flush = flush_all, .pool = pool_all};
}

rowmill_status rm_aggregation_finish(rm_aggregation *self, rm_output *output, rowmill_error *err)
{
    rm_vector *partials;
    rm_stage stage;

    for (unsigned w = 0; w < self->runtime->threads; w++)
        rm_arena_free(&self->scratch[w]);
    if (self->format.count == 0) {
        RM_NEW(partials, &self->arena, self->plan.count);
        RM_TRY(rm_empty_partials(&self->plan, 1, &self->arena, partials, err));
        RM_TRY(rm_reduction_add(self->main, 0, 1, partials, partials, err));
    }
    for (distinct *values = self->distincts; values < self->distincts + self->distinct_count;
         values++) {
        RM_TRY(rm_reduction_stage(values->reduction, count_distinct, values, &stage, err));
        stage.number = 1 + (uint64_t)(values - self->distincts);
        rm_stage_join(&stage, rm_reduction_as_sink(self->main));
        RM_TRY(rm_spread(self->runtime, &stage, err));
        rm_reduction_close(values->reduction);
        values->reduction = NULL;
    }
    RM_TRY(rm_sorter_open(self->runtime,
                          &(rm_sorter_plan){self->result_types, 1 + self->measure_count,
                                            .range_rows = GROUPS_PER_RANGE, .memory = self->memory,
                                            .name = "groups"},
                          &self->sorter, err));
    RM_TRY(rm_reduction_stage(self->main, finish_groups, self, &stage, err));
    RM_TRY(rm_sorter_fill(self->sorter, &stage, err));
    rm_reduction_close(self->main);
    self->main = NULL;
    self->output = output;
    RM_TRY(rm_sorter_finish(self->sorter, &self->sorting, err));
    stage = rm_stage_of("writing", rm_shuffle_partitions(self->sorting), write_range, self);
    rm_stage_reads(&stage, self->sorting);
    stage.stays = stage.size < RM_FEW_RESULTS;
    return rm_output_spread(output, &stage, err);
}
