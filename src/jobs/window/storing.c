/* Stores a window's result in a table, as one import of two files: the result's rows with their
 * timestamp, and rows of nulls for the keys that have left.
 *
 * The table may already have a later window. A key that this one has, and the next of those lacks,
 * gets nulls at that one's time too, or it would show among the newest values. */
#include "base/hash.h"
#include "engine/reduction.h"
#include "jobs/import.h"
#include "jobs/view.h"
#include "jobs/window/run.h"

#define TIME_FIELD "_window_end"

/* Where a key has values. */
enum { IN_TABLE = 1, IN_RESULT = 2, IN_NEXT = 4 };

typedef struct storing {
    rm_window_run *run;
    rm_table *table;
    rm_snapshot *snapshot; /* NULL if there is no table yet */
    rm_result_reader result;
    uint32_t key_count, width;
    int64_t time;
    _Atomic int64_t next_time; /* INT64_MAX if there is none */
    rm_arena *scratch;         /* for each worker */
    const char *paths[2];
    rm_texts folder; /* of the result */
    rm_texts loaded; /* the key's fields and then the files, or nothing */

    rm_key_format format; /* of keys as text */
    rm_reduction *keys;
    rm_batch *cleared;
    size_t cleared_count;

    /* Of the stage in hand. */
    rm_source *source;
    rm_batch_fn fn;
    int64_t place;
    rm_output *output;
} storing;

static rowmill_status read_task(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    storing *self = context;

    return rm_source_run(self->source, task, worker, self->fn, self, err);
}

static rowmill_status repeat(int64_t number, uint32_t rows, rm_arena *arena, rm_vector *out,
                             rowmill_error *err)
{
    return rm_vector_repeat(&(rm_value){.type = RM_TYPE_LONG, .integer = number}, rows, arena, out,
                            err);
}

/* The rows start with the key. One of a table counts only if it has some value. */
static rowmill_status note_keys(void *context, unsigned worker, const rm_batch *rows,
                                rowmill_error *err)
{
    storing *self = context;
    rm_arena *arena = &self->scratch[worker];
    rm_vector *parts, places;

    rm_arena_reset(arena);
    RM_NEW(parts, arena, self->key_count);
    for (uint32_t p = 0; p < self->key_count; p++)
        RM_TRY(
            rm_vector_cast(&rows->columns[p], self->format.parts[p].type, arena, &parts[p], err));
    RM_TRY(repeat(self->place == IN_RESULT ? IN_RESULT : 0, rows->count, arena, &places, err));
    for (uint32_t c = self->key_count; c < rows->width; c++)
        for (uint32_t row = 0; row < rows->count; row++)
            if (rm_vector_state(&rows->columns[c], row) == RM_PRESENT)
                places.integers[row] = self->place;
    return rm_reduction_add(self->keys, worker, rows->count, parts, &places, err);
}

/* The table may have other columns, whose writes are no window's. */
static bool is_of_window(const storing *self, const rm_batch *writes, uint32_t row)
{
    bool any = false;

    for (uint32_t c = self->key_count; c + 1 < writes->width; c++)
        any |= rm_vector_state(&writes->columns[c], row) != RM_ABSENT;
    return any;
}

static rowmill_status note_times(void *context, unsigned worker, const rm_batch *rows,
                                 rowmill_error *err)
{
    storing *self = context;
    const rm_vector *times = &rows->columns[rows->width - 1];

    (void)worker;
    (void)err;
    for (uint32_t row = 0; row < rows->count; row++)
        for (int64_t seen = self->next_time;
             rm_vector_state(times, row) == RM_PRESENT && times->integers[row] < seen &&
             is_of_window(self, rows, row) &&
             !atomic_compare_exchange_weak(&self->next_time, &seen, times->integers[row]);)
            continue;
    return ROWMILL_OK;
}

/* Reads the key and those of the result's columns that the table has: the newest values up to
 * `end_time` for note_keys, or every write from `min_time` on for note_times. */
static rowmill_status read_table(storing *self, int64_t min_time, int64_t end_time, int64_t place,
                                 rowmill_error *err)
{
    rm_runtime *runtime = self->run->runtime;
    rm_arena *arena = self->run->arena;
    rm_table_read read = {.table = self->table,
                          .snapshot = self->snapshot,
                          .min_time = min_time,
                          .end_time = end_time,
                          .now = rm_snapshot_now(self->table, self->snapshot),
                          .every_write = !place,
                          .rows = RM_ROWS_THAT_EXIST};
    rm_source_request request = {0};
    rm_source_column *columns;
    rm_selection found;

    RM_NEW_ZERO(columns, arena, self->width + 1);
    request.columns = columns;
    for (uint32_t f = 0; f < self->width; f++) {
        const char *name = self->result.source->fields[f].name;
        if (f < self->key_count ||
            rm_find_column(self->snapshot->layout, name, &found, err) == ROWMILL_OK)
            columns[request.count++].name = name;
    }
    if (!place)
        columns[request.count++].name = RM_TIMESTAMP_COLUMN;
    RM_TRY(rm_table_read_divide(&read, rm_text(""), rm_text(""), 4 * (size_t)runtime->threads,
                                arena, err));
    self->fn = place ? note_keys : note_times;
    self->place = place;
    rowmill_status status = rm_table_source_open(&read, &request, &self->source, err);
    if (status == ROWMILL_OK)
        status = rm_run_stage(runtime, "finding keys", self->source->tasks, read_task, self, err);
    rm_source_close(self->source);
    return status;
}

static rowmill_status write_stamped(void *context, unsigned worker, const rm_batch *rows,
                                    rowmill_error *err)
{
    storing *self = context;
    rm_batch stamped;

    RM_TRY(note_keys(self, worker, rows, err));
    RM_TRY(rm_batch_new(rows->count, rows->width + 1, &self->scratch[worker], &stamped, err));
    memcpy(stamped.columns, rows->columns, rows->width * sizeof *rows->columns);
    RM_TRY(repeat(self->time, rows->count, &self->scratch[worker], &stamped.columns[rows->width],
                  err));
    return rm_output_add(self->output, worker, &stamped, err);
}

/* Holds the keys to be cleared, each followed by its time. */
static rowmill_status hold_cleared(void *context, unsigned worker, const rm_batch *groups,
                                   double share, rm_arena *scratch, rowmill_error *err)
{
    storing *self = context;
    rm_window_run *run = self->run;
    uint32_t *picks, count = 0;
    rm_batch picked;

    (void)worker;
    (void)share;
    RM_NEW(picks, scratch, groups->count);
    for (uint32_t row = 0; row < groups->count; row++) {
        int64_t *places = &groups->columns[1].integers[row];
        const bool has_left = (*places & (IN_TABLE | IN_RESULT)) == IN_TABLE;
        picks[count] = row;
        count += has_left ||
                 (self->next_time != INT64_MAX && (*places & (IN_RESULT | IN_NEXT)) == IN_RESULT);
        *places = has_left ? self->time : self->next_time;
    }
    if (count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_batch_take(groups, picks, count, scratch, &picked, err));
    pthread_mutex_lock(&run->mutex);
    rm_batch *cleared =
        rm_arena_extend(run->arena, self->cleared, self->cleared_count, sizeof *cleared);
    const rowmill_status status =
        cleared ? rm_batch_concat(&picked, 1, run->arena, &cleared[self->cleared_count++], err)
                : rm_no_memory(err);
    self->cleared = cleared ? cleared : self->cleared;
    pthread_mutex_unlock(&run->mutex);
    rm_count(run->runtime, "KEYS_CLEARED", count);
    return status;
}

static rowmill_status write_cleared(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    storing *self = context;
    const rm_batch *cleared = &self->cleared[task];
    rm_arena *arena = &self->scratch[worker];
    rm_batch rows;

    rm_arena_reset(arena);
    RM_TRY(rm_batch_new(cleared->count, self->width + 1, arena, &rows, err));
    RM_TRY(rm_keys_decode(&self->format, cleared->columns, arena, rows.columns, err));
    for (uint32_t c = self->key_count; c < self->width; c++)
        RM_TRY(rm_vector_blank(RM_TYPE_NULL, rows.count, RM_NULL, arena, &rows.columns[c], err));
    rows.columns[self->width] = cleared->columns[1];
    return rm_output_add(self->output, worker, &rows, err);
}

static rowmill_status write_file(storing *self, bool of_cleared, rowmill_error *err)
{
    rm_window_run *run = self->run;
    rm_field *fields;

    RM_NEW(fields, run->arena, self->width + 1);
    memcpy(fields, self->result.source->fields, self->width * sizeof *fields);
    fields[self->width] = (rm_field){TIME_FIELD, RM_TYPE_LONG};
    for (uint32_t f = 0; of_cleared && f < self->width; f++)
        fields[f].type = f < self->key_count ? self->format.parts[f].type : RM_TYPE_NULL;
    RM_NEED(self->paths[of_cleared] = rm_arena_printf(
                run->arena, "%s/%s%s.avro", rm_state_folder(run->settings->output).text,
                rm_day_name(run->span.end).text, of_cleared ? "-cleared" : ""));
    self->source = self->result.source;
    self->fn = write_stamped;
    self->place = IN_RESULT;
    rowmill_status status = rm_output_open(
        run->runtime,
        &(rm_output_options){.format = RM_OUTPUT_AVRO, .path = self->paths[of_cleared]}, fields,
        self->width + 1, self->width + 1, &self->output, err);
    if (status == ROWMILL_OK)
        status = rm_output_run(self->output, "storing",
                               of_cleared ? self->cleared_count : self->source->tasks,
                               of_cleared ? write_cleared : read_task, self, err);
    rm_output_close(self->output);
    return status;
}

static rowmill_status write_files(storing *self, rowmill_error *err)
{
    static const rm_slot places = {RM_ADD_COUNTS, RM_TYPE_LONG};
    rm_runtime *runtime = self->run->runtime;

    RM_NEW(self->format.parts, self->run->arena, self->format.count = self->key_count);
    for (uint32_t p = 0; p < self->key_count; p++) {
        const rm_field *field = &self->result.source->fields[p];
        self->format.parts[p] = (rm_key_part){
            field->name, field->type == RM_TYPE_BYTES ? RM_TYPE_BYTES : RM_TYPE_STRING, true};
    }
    RM_TRY(rm_reduction_open(runtime, &self->format, &places, 1,
                             16 * self->result.source->expected_rows,
                             rm_runtime_holding(runtime) / 2, 0, &self->keys, err));
    if (self->snapshot) {
        RM_TRY(read_table(self, 0, self->time + 1, IN_TABLE, err));
        RM_TRY(read_table(self, self->time + 1, 0, 0, err));
        if (self->next_time != INT64_MAX)
            RM_TRY(read_table(self, self->next_time, self->next_time + 1, IN_NEXT, err));
    }
    RM_TRY(write_file(self, false, err));
    RM_TRY(rm_reduction_finish(self->keys, hold_cleared, self, err));
    rm_reduction_close(self->keys);
    self->keys = NULL;
    return write_file(self, true, err);
}

static rowmill_status prepare_files(storing *self, rowmill_error *err)
{
    rm_window_run *run = self->run;

    RM_NEW_ZERO(self->scratch, run->arena, run->runtime->threads);
    RM_TRY(rm_result_open(run->runtime, self->folder, run->arena, &self->result, err));
    self->width = self->result.source->width;
    if (!self->snapshot && self->result.source->tasks == 0)
        return ROWMILL_OK;
    RM_TRY(write_files(self, err));
    for (uint32_t p = 0; p < self->key_count; p++)
        RM_PUSH(self->loaded.items, self->loaded.count, run->arena, self->format.parts[p].name);
    for (size_t f = 0; f <= (self->cleared_count > 0); f++)
        RM_PUSH(self->loaded.items, self->loaded.count, run->arena, self->paths[f]);
    return ROWMILL_OK;
}

/* Its stages stay on the executor. */
static rowmill_status prepare_there(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    storing *self = context;

    (void)task, (void)worker;
    self->run->runtime->cluster = NULL;
    const rowmill_status status = prepare_files(self, err);
    self->run->runtime->cluster = self->run->cluster;
    return status;
}

static rowmill_status pool_loaded(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    storing *self = context;
    rm_texts *loaded = &self->loaded;

    (void)share;
    RM_WIRE_LIST(wire, loaded->items, loaded->count, self->run->arena);
    for (size_t t = 0; t < loaded->count; t++)
        RM_NEED(loaded->items[t] = rm_arena_copy(
                    self->run->arena,
                    rm_wire_bytes(wire, rm_text(wire->sends ? loaded->items[t] : ""))));
    return ROWMILL_OK;
}

static storing storing_of(rm_window_run *run)
{
    return (storing){.run = run,
                     .table = run->job->table,
                     .key_count = run->logic->key_count,
                     .time = run->span.end * RM_DAY_MS,
                     .next_time = INT64_MAX};
}

rowmill_status rm_clearing_errand(rm_window_run *run, rm_texts folder, void *context,
                                  rowmill_error *err)
{
    storing own = storing_of(run), *self = context ? context : &own;
    rm_stage stage = rm_stage_of("finding keys", 1, prepare_there, self);

    self->folder = folder;
    if (!run->cluster)
        return prepare_files(self, err);
    RM_TRY(rm_agree_on_snapshot(self->table, "cleared", &self->snapshot, err));
    rm_stage_join(&stage, (rm_party){self, .pool = pool_loaded});
    return rm_spread(run->runtime, &stage, err);
}

/* The import's counts of records would be taken for those of the days. */
rowmill_status rm_storing_errand(rm_window_run *run, rm_texts loaded, void *context,
                                 rowmill_error *err)
{
    const size_t keys = run->logic->key_count;
    const rm_figures counters = run->runtime->counters;
    const rm_import_job job = {.input = {.paths = loaded.items + keys,
                                         .path_count = loaded.count - keys,
                                         .time_style.unit = RM_TIME_MILLISECONDS},
                               .key = {loaded.items, keys},
                               .timestamp = TIME_FIELD,
                               .force = true,
                               .operation = "window",
                               .subject = run->settings->output};
    uint64_t commit;

    const rowmill_status status = rm_import(run->job->table, &job, &commit, err);
    run->runtime->counters = counters;
    if (status != ROWMILL_OK && context)
        rm_error_prefix(err, "the result is in %s, but cannot go into table \"%s\": ",
                        run->report->results.items[0], run->job->table->name);
    return status;
}

/* Of the result, and of the table as it is now. */
static rowmill_status take_fingerprint(storing *self, uint64_t *out, rowmill_error *err)
{
    rm_snapshot_release(self->snapshot);
    self->snapshot = NULL;
    RM_TRY(rm_table_find(self->table, &self->snapshot, err));
    const rm_position none = {0}, *at = self->snapshot ? &self->snapshot->position : &none;
    const uint64_t facts[] = {self->run->state.result, at->table_id, at->commit};
    *out = rm_checksum(rm_bytes((const char *)facts, sizeof facts));
    return ROWMILL_OK;
}

static rowmill_status store(storing *self, rowmill_error *err)
{
    rm_window_run *run = self->run;
    rm_window_state next = run->state;

    RM_TRY(take_fingerprint(self, &next.table, err));
    if (next.table == run->state.table)
        return ROWMILL_OK;
    RM_TRY(rm_run_errand(run, rm_clearing_errand, (rm_texts){run->report->results.items, 1}, self,
                         err));
    if (self->loaded.count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_turn_check(&run->turn, err));
    RM_TRY(rm_run_errand(run, rm_storing_errand, self->loaded, self, err));
    RM_TRY(take_fingerprint(self, &next.table, err));
    return next.job ? rm_save_state(run, &next, err) : ROWMILL_OK;
}

rowmill_status rm_store_result(rm_window_run *run, rowmill_error *err)
{
    storing self = storing_of(run);
    const rowmill_status status = store(&self, err);

    for (unsigned w = 0; self.scratch && w < run->runtime->threads; w++)
        rm_arena_free(&self.scratch[w]);
    rm_reduction_close(self.keys);
    rm_result_close(&self.result);
    rm_snapshot_release(self.snapshot);
    return status;
}
