/* Turns partial results into a result with the reducer, and with the mergers if there is a total.
 *
 * Mergers are trusted only while every key that has values has exactly one result. A part that
 * drops a key, as at a sum of zero, would lose it for good; the days are then merged instead. */
#include "jobs/window/module_logic.h"

#define NO_ROW UINT32_MAX
#define PAIRS_AT_ONCE 2048

typedef struct merging {
    rm_module_lane lane;
    rm_window_merge *merge;
    rm_merger *merger;
    size_t tasks;
    uint32_t total_run;
    bool has_total;
    atomic_bool is_irregular;
} merging;

/* One range of keys. */
typedef struct range {
    merging *all;
    size_t number;
    unsigned worker;
    rm_merge_cursor at;
    rm_arena *arena;
    rm_ranked ranked;
    rm_vector keys; /* ordered */

    /* With mergers, for each key: how many values it has, and its row among the results so far. */
    int64_t *counts;
    uint32_t *rows;
    rm_vector results;
} range;

static rowmill_status write_pairs(void *context, const rm_task *task, const rm_batch *pairs,
                                  rowmill_error *err)
{
    const range *self = context;
    const rm_module_lane *lane = &self->all->lane;

    (void)task;
    for (uint32_t first = 0; first < pairs->count; first += PAIRS_AT_ONCE) {
        const uint32_t count = RM_MIN(PAIRS_AT_ONCE, pairs->count - first);
        rm_vector halves[] = {rm_vector_slice(&pairs->columns[0], first, count),
                              rm_vector_slice(&pairs->columns[1], first, count)};
        rm_batch rows;
        RM_TRY(rm_pairs_to_rows(&lane->logic->form, &(rm_batch){count, 2, halves},
                                &rm_module_worker_of(lane, self->worker)->rows, &rows, err));
        RM_TRY(rm_output_add(self->all->merge->result->output, self->worker, &rows, err));
    }
    return ROWMILL_OK;
}

static rowmill_status keep_total(const range *self, const rm_batch *rows, rowmill_error *err)
{
    const merging *all = self->all;

    return all->merge->total ? rm_partial_add(all->merge->total, &all->lane.logic->table,
                                              all->total_run, self->number, rows, self->arena, err)
                             : ROWMILL_OK;
}

/* The reducer gets one value for each key. */
static rowmill_status reduce_folded(range *self, rm_task *task, rowmill_error *err)
{
    rm_module_lane *lane = &self->all->lane;
    rm_batch folded, pairs;
    uint32_t *ranks;

    RM_TRY(rm_tally_fold(&lane->tally, &lane->logic->table, self->worker, &self->ranked,
                         self->arena, &folded, err));
    RM_TRY(keep_total(self, &folded, err));
    RM_TRY(rm_tally_finish(&lane->tally, &folded, self->arena, &pairs, err));
    if (pairs.count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_module_order(lane->logic, pairs.columns, self->arena, &self->keys, err));
    RM_NEW(ranks, self->arena, pairs.count);
    for (uint32_t row = 0; row < pairs.count; row++)
        ranks[row] = row;
    return rm_key_feed_groups(task, &self->keys, ranks, &pairs.columns[1], err);
}

static rowmill_status read_on(void *context, rm_vector *values, rowmill_error *err)
{
    range *self = context;

    RM_TRY(rm_merger_read(self->all->merger, &self->at, &self->ranked, &self->arena, err));
    *values = self->ranked.count ? self->ranked.parts->columns[RM_PAIR_VALUE] : (rm_vector){0};
    return ROWMILL_OK;
}

static rowmill_status reduce_values(range *self, rm_task *task, rowmill_error *err)
{
    rm_keyed_values all;

    if (self->at.goes_on)
        return rm_key_feed_large_key(task, &self->keys, &self->ranked.parts->columns[RM_PAIR_VALUE],
                                     read_on, self, err);

    RM_TRY(rm_gather_values(&self->ranked, false, self->arena, &all, err));
    return rm_key_feed_groups(task, &self->keys, all.ranks, &all.values, err);
}

/* Calls a part, which must give each key that it gets one result. */
static rowmill_status call(range *self, rm_window_role role, const rm_keyed_values *in,
                           rm_keyed_values *out, rowmill_error *err)
{
    bool is_regular, *is_owed;

    RM_TRY(rm_call_part(&self->all->lane, role, self->worker, &self->keys, in, self->arena, out,
                        &is_regular, err));
    RM_NEW_ZERO(is_owed, self->arena, self->keys.count);
    for (uint32_t row = 0; row < in->values.count; row++)
        is_owed[in->ranks[row]] = true;
    for (uint32_t row = 0; row < out->values.count; row++) {
        is_regular &= is_owed[out->ranks[row]];
        is_owed[out->ranks[row]] = false;
    }
    return is_regular && !memchr(is_owed, true, self->keys.count)
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_CONFLICT, "%s did not give each key one result",
                         self->all->lane.logic->parts[role].label);
}

/* *first is the row that the first of the values gets. */
static rowmill_status add_results(range *self, const rm_vector *values, uint32_t *first,
                                  rowmill_error *err)
{
    const rm_vector both[] = {self->results, *values};

    *first = self->results.count;
    if (*first && values->count)
        return rm_vector_concat(both, 2, self->arena, &self->results, err);
    self->results = both[*first == 0];
    return ROWMILL_OK;
}

/* Brings the results up to date with the days that have gone, or come. */
static rowmill_status apply(range *self, bool subtracts, rowmill_error *err)
{
    rm_keyed_values days, totals, pairs, merged;
    uint32_t *rows, first, count = 0;

    RM_TRY(rm_gather_values(&self->ranked, subtracts, self->arena, &days, err));
    for (uint32_t row = 0; row < days.values.count; row++)
        self->counts[days.ranks[row]] += subtracts ? -1 : 1;
    RM_TRY(call(self, RM_ROLE_REDUCER, &days, &totals, err));
    RM_TRY(add_results(self, &totals.values, &first, err));
    RM_NEW(rows, self->arena, 2 * totals.values.count);
    RM_NEW(pairs.ranks, self->arena, 2 * totals.values.count);
    for (uint32_t row = 0; row < totals.values.count; row++) {
        const uint32_t rank = totals.ranks[row], earlier = self->rows[rank];

        self->rows[rank] = self->counts[rank] ? first + row : NO_ROW;
        if (earlier == NO_ROW || self->counts[rank] == 0)
            continue;
        pairs.ranks[count] = pairs.ranks[count + 1] = rank;
        rows[count++] = earlier;
        rows[count++] = first + row;
    }
    if (count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_vector_take(&self->results, rows, count, self->arena, &pairs.values, err));
    RM_TRY(call(self, subtracts ? RM_ROLE_OLD_MERGER : RM_ROLE_MERGER, &pairs, &merged, err));
    RM_TRY(add_results(self, &merged.values, &first, err));
    for (uint32_t row = 0; row < merged.values.count; row++)
        self->rows[merged.ranks[row]] = first + row;
    return ROWMILL_OK;
}

static rowmill_status start_from_total(range *self, rowmill_error *err)
{
    const rm_vector *total = self->ranked.parts->columns;

    RM_NEW_ZERO(self->counts, self->arena, self->keys.count);
    RM_NEW(self->rows, self->arena, self->keys.count);
    memset(self->rows, 0xff, self->keys.count * sizeof *self->rows);
    self->results = total[RM_PAIR_RESULT];
    for (uint32_t row = 0; row < self->results.count; row++) {
        self->rows[self->ranked.ranks[row]] = row;
        self->counts[self->ranked.ranks[row]] = total[RM_PAIR_COUNT].integers[row];
    }
    return ROWMILL_OK;
}

static rowmill_status reduce_with_mergers(range *self, rowmill_error *err)
{
    rm_vector total[RM_PAIR_WIDTH] = {0}, halves[2];
    uint32_t *ranks, count = 0;

    if (self->at.goes_on)
        return rm_fail(err, ROWMILL_CONFLICT, "a key has too many values to be held at once");
    RM_TRY(start_from_total(self, err));
    RM_TRY(apply(self, true, err));
    RM_TRY(apply(self, false, err));
    RM_NEW(ranks, self->arena, self->keys.count);
    for (uint32_t rank = 0; rank < self->keys.count; rank++) {
        const uint32_t row = self->rows[rank];
        ranks[count] = rank;
        self->rows[count] = row;
        self->counts[count] = self->counts[rank];
        count += row != NO_ROW;
    }
    if (count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_vector_take(self->ranked.keys.columns, ranks, count, self->arena, total, err));
    RM_TRY(rm_vector_take(&self->results, self->rows, count, self->arena, &halves[1], err));
    total[RM_PAIR_RESULT] = halves[1];
    total[RM_PAIR_COUNT] =
        (rm_vector){.type = RM_TYPE_LONG, .count = count, .integers = self->counts};
    RM_TRY(keep_total(self, &(rm_batch){count, RM_PAIR_WIDTH, total}, err));
    RM_TRY(rm_vector_take(&self->keys, ranks, count, self->arena, &self->keys, err));
    RM_TRY(
        rm_unorder_keys(&self->all->lane.logic->mapped.key, &self->keys, self->arena, halves, err));
    return write_pairs(self, NULL, &(rm_batch){count, 2, halves}, err);
}

static rowmill_status read_range(range *self, rowmill_error *err)
{
    const rm_module_logic *logic = self->all->lane.logic;

    self->at = (rm_merge_cursor){
        .range = self->number, .worker = self->worker, .takes_portions = !logic->folds};
    RM_TRY(rm_merger_read(self->all->merger, &self->at, &self->ranked, &self->arena, err));
    return self->ranked.count && !logic->folds
               ? rm_module_order(logic, self->ranked.keys.columns, self->arena, &self->keys, err)
               : ROWMILL_OK;
}

/* One task of the reducer. Even without keys, its `setup` and `cleanup` run. */
static rowmill_status reduce_ranges(void *context, size_t number, unsigned worker,
                                    rowmill_error *err)
{
    merging *all = context;
    const size_t ranges = rm_merger_ranges(all->merger);
    range self = {.all = all, .worker = worker};
    rm_task task;

    rm_module_task(&all->lane, RM_ROLE_REDUCER, worker, write_pairs, &self, &task);
    task.number = number;
    rowmill_status status = rm_task_start(&task, err);
    for (self.number = number * ranges / all->tasks;
         status == ROWMILL_OK && self.number < (number + 1) * ranges / all->tasks; self.number++)
        if ((status = read_range(&self, err)) == ROWMILL_OK && self.ranked.count)
            status = (all->lane.logic->folds ? reduce_folded : reduce_values)(&self, &task, err);
    return rm_task_end(&task, status, err);
}

static rowmill_status merge_range(void *context, size_t number, unsigned worker, rowmill_error *err)
{
    merging *all = context;
    range self = {.all = all, .number = number, .worker = worker};

    if (!all->is_irregular) {
        RM_TRY(read_range(&self, err));
        const rowmill_status status =
            self.ranked.count ? reduce_with_mergers(&self, err) : ROWMILL_OK;
        if (status != ROWMILL_CONFLICT || all->has_total)
            return status;
        all->is_irregular = true;
    }
    return reduce_ranges(all, number, worker, err);
}

static rowmill_status write_result(merging *self, rowmill_error *err)
{
    const rm_module_logic *logic = self->lane.logic;
    const rowmill_part *reducer = &logic->parts[RM_ROLE_REDUCER].declared;
    rm_window_merge *merge = self->merge;
    const bool uses_mergers = !logic->folds && (self->has_total || merge->total);

    self->total_run = merge->total ? rm_partial_new_run(merge->total) : 0;
    self->tasks = rm_merger_ranges(self->merger);
    if (logic->base.ends_parts)
        self->tasks = merge->result->parts;
    else if (reducer->slow_setup && !uses_mergers)
        self->tasks =
            RM_MIN(self->tasks, RM_MAX(merge->result->parts, self->lane.lane->runtime->threads));
    RM_TRY(rm_result_write(merge->result, logic->form.fields, logic->form.width,
                           logic->form.avro_schema, self->tasks,
                           uses_mergers ? merge_range : reduce_ranges, self, err));
    merge->is_total_void = self->is_irregular;
    return ROWMILL_OK;
}

rowmill_status rm_module_merge(rm_window_logic *base, const rm_lane *lane, rm_window_merge *merge,
                               rowmill_error *err)
{
    const rm_module_logic *logic = (rm_module_logic *)base;
    merging self = {.lane = rm_module_lane_of(logic, lane),
                    .merge = merge,
                    .has_total = merge->count && merge->terms->is_total};
    rm_partial_runs runs;

    RM_TRY(rm_window_runs(lane->runtime->env, merge, 0, lane->arena, &runs, err));
    rowmill_status status =
        rm_merger_open(lane->runtime, &logic->table, runs, merge->result ? merge->result->parts : 1,
                       logic->folds ? rm_tally_fold : rm_fold_pairs,
                       logic->folds ? (void *)&self.lane.tally : &self.lane, &self.merger, err);
    /* Once a day is stored, the number of its values must not change. */
    self.lane.combines = !merge->result;
    if (status == ROWMILL_OK)
        status = merge->result
                     ? write_result(&self, err)
                     : rm_merger_write(self.merger, merge->total, !base->merges_each_day, err);
    rm_merger_close(self.merger);
    return status;
}
