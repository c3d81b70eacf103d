/* Loads files into a table: parse, shuffle by ranges of keys, sort each range, write one run. */
#include "data/sort.h"
#include "engine/shuffle.h"
#include "jobs/import_plan.h"
#include "store/entity.h"
#include "store/upkeep.h"

#include <stdio.h>

/* Two blocks, with room for the sample's error. */
#define ROWS_PER_RANGE 56000
#define SAMPLES_PER_RANGE 64
#define SAMPLED_SPLITS 2048

typedef struct worker_state {
    rm_arena arena;
    rm_arena sampled; /* holds its parts of the sample */
} worker_state;

typedef struct importer {
    rm_table *table;
    const rm_import_job *job;
    rm_input *input;
    uint64_t commit;

    rm_arena arena;
    rm_snapshot *base;
    rm_import_plan plan;
    /* Shuffled rows hold the key, any timestamp, the record's position, and the cells. */
    uint32_t ties, width;
    worker_state *workers;
    rm_batch *samples;
    double *sample_shares;
    size_t sample_count, sample_size;
    rm_shuffle *shuffle;
    uint64_t *first_rows; /* how many rows come before each range */
    size_t parts;
    rm_run_writer *writer;
} importer;

static rowmill_status to_shuffled(const importer *self, size_t split, const rm_batch *records,
                                  rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    const rm_import_plan *plan = &self->plan;

    RM_TRY(rm_batch_new(records->count, self->width, arena, out, err));
    rm_vector *positions = &out->columns[self->ties];
    RM_TRY(rm_vector_new(RM_TYPE_LONG, records->count, arena, positions, err));
    uint64_t *words = positions->words;
    for (size_t row = 0, count = records->count; row < count; row++)
        words[row] = (uint64_t)split << 32 | row;
    if (plan->has_time)
        out->columns[1] = records->columns[plan->key_count];
    for (uint32_t c = 0; c < plan->cell_count; c++)
        out->columns[1 + self->ties + c] = records->columns[plan->places[c]];
    /* Records without a key sort by position, and get their numbers afterwards. */
    return rm_entities_encode(plan->layout, plan->key_count ? records->columns : positions,
                              records->count, arena, out->columns, err);
}

static rowmill_status sample_split(void *context, size_t task, unsigned number, rowmill_error *err)
{
    importer *self = context;
    worker_state *worker = &self->workers[number];
    const size_t split = task * rm_input_splits(self->input) / self->sample_count;
    rm_batch records, rows;

    rm_arena_reset(&worker->arena);
    RM_TRY(rm_input_peek(self->input, split, self->sample_size, number, &records,
                         &self->sample_shares[task], err));
    RM_TRY(to_shuffled(self, split, &records, &worker->arena, &rows, err));
    rows.width = 1 + self->ties;
    return rm_batch_concat(&rows, 1, &worker->sampled, &self->samples[task], err);
}

static rowmill_status take_sample(importer *self, size_t splits, size_t size, double *rows,
                                  rowmill_error *err)
{
    self->sample_count = RM_MIN(splits, rm_input_splits(self->input));
    self->sample_size = size / self->sample_count + 1;
    RM_NEW(self->samples, &self->arena, self->sample_count);
    RM_NEW(self->sample_shares, &self->arena, self->sample_count);
    RM_TRY(rm_run_stage(self->table->runtime, "sampling", self->sample_count, sample_split, self,
                        err));
    *rows = 0;
    for (size_t s = 0; s < self->sample_count; s++)
        *rows += self->samples[s].count / self->sample_shares[s];
    *rows *= (double)rm_input_splits(self->input) / (double)self->sample_count;
    return ROWMILL_OK;
}

static rowmill_status choose_ranges(importer *self, rm_partitioner *out, rowmill_error *err)
{
    const rm_runtime *runtime = self->table->runtime;
    const uint64_t size = rm_input_size(self->input);
    rm_batch sample;
    double rows;

    *out = (rm_partitioner){.count = 1, .ties = self->ties};
    if (rm_input_splits(self->input) < 3)
        return ROWMILL_OK;
    RM_TRY(take_sample(self, 16, 32 * RM_KIB, &rows, err));
    /* A range has to fit a thread's memory, decoded; and a small input should use all threads. */
    const double cost = (double)size + rows * (9.0 * self->width + 48),
                 room = (double)RM_MIN(rm_runtime_working(runtime) / 3, 24 * RM_MIB);
    const size_t shared = RM_MIN(size / (512 * RM_KIB), 2 * (size_t)runtime->threads);
    const size_t ranges = rm_clamp((size_t)RM_MAX(rows / ROWS_PER_RANGE, cost / room) + 1, shared,
                                   RM_PARTITIONS_LIMIT);
    if (ranges < 2)
        return ROWMILL_OK;
    const double record_size = (double)size / RM_MAX(rows, 1);
    RM_TRY(take_sample(self, SAMPLED_SPLITS,
                       (size_t)RM_MIN((double)ranges * SAMPLES_PER_RANGE * record_size, room),
                       &rows, err));
    RM_TRY(rm_batch_concat(self->samples, self->sample_count, &self->arena, &sample, err));
    return rm_partition_by_sample(&sample, self->ties, ranges, &self->arena, out, err);
}

static rowmill_status map_split(void *context, size_t split, unsigned number, rowmill_error *err)
{
    importer *self = context;
    rm_arena *arena = &self->workers[number].arena;
    rm_batch records, rows;

    rm_arena_reset(arena);
    RM_TRY(rm_input_read(self->input, split, number, &records, err));
    RM_TRY(to_shuffled(self, split, &records, arena, &rows, err));
    return rm_shuffle_add(self->shuffle, number, &rows, err);
}

/* Marks the rows that have no value at all, so that they exist. */
static rowmill_status mark_empty_rows(rm_batch *writes, rm_arena *arena, rowmill_error *err)
{
    for (uint32_t c = RM_FIRST_CELL; c < writes->width; c++)
        if (!writes->columns[c].states)
            return ROWMILL_OK;
    RM_TRY(rm_vector_blank(RM_TYPE_NULL, writes->count, RM_PRESENT, arena,
                           &writes->columns[RM_MARKER], err));
    uint8_t *markers = writes->columns[RM_MARKER].states;
    for (uint32_t c = RM_FIRST_CELL; c < writes->width; c++) {
        const uint8_t *states = writes->columns[c].states;
        for (size_t row = 0, count = writes->count; row < count; row++)
            markers[row] = states[row] == RM_PRESENT ? RM_ABSENT : markers[row];
    }
    return ROWMILL_OK;
}

typedef struct reducer {
    importer *importer;
    unsigned worker;
    uint64_t next_row;
} reducer;

static rowmill_status write_portion(void *context, const rm_batch *rows, bool key_goes_on,
                                    rm_arena *scratch, rowmill_error *err)
{
    reducer *task = context;
    const importer *self = task->importer;
    rm_batch writes = {.count = rows->count, .width = RM_FIRST_CELL + self->plan.cell_count};
    rm_vector numbers;
    uint32_t *order;

    (void)key_goes_on;
    RM_TRY(rm_sort_rows(rows->columns, self->ties, scratch, &order, err));
    RM_NEW_ZERO(writes.columns, scratch, writes.width);
    writes.columns[RM_KEYS] = rows->columns[0];
    if (self->plan.has_time)
        writes.columns[RM_TIMES] = rows->columns[1];
    memcpy(writes.columns + RM_FIRST_CELL, rows->columns + 1 + self->ties,
           self->plan.cell_count * sizeof *writes.columns);
    RM_TRY(mark_empty_rows(&writes, scratch, err));
    if (self->plan.key_count == 0) {
        RM_TRY(rm_vector_new(RM_TYPE_LONG, rows->count, scratch, &numbers, err));
        for (uint32_t i = 0; i < rows->count; i++)
            numbers.words[order[i]] = task->next_row++;
        RM_TRY(rm_entities_encode(self->plan.layout, &numbers, rows->count, scratch,
                                  &writes.columns[RM_KEYS], err));
    }
    return rm_run_writer_add(self->writer, task->worker, &writes, order, err);
}

static rowmill_status write_part(void *context, size_t part, unsigned worker, rowmill_error *err)
{
    importer *self = context;
    const size_t ranges = rm_shuffle_partitions(self->shuffle), first = part * ranges / self->parts,
                 end = (part + 1) * ranges / self->parts;
    reducer task = {self, worker,
                    (self->base ? self->base->position.next_row : 1) + self->first_rows[first]};

    for (size_t range = first; range < end; range++)
        RM_TRY(rm_shuffle_read(self->shuffle, range, worker, write_portion, &task, err));
    return rm_run_writer_end_part(self->writer, worker, part, err);
}

static rowmill_status shuffle_records(importer *self, rowmill_error *err)
{
    rm_runtime *runtime = self->table->runtime;
    const rm_import_plan *plan = &self->plan;
    rm_partitioner partitioner;
    rm_type *types;

    self->ties = 1 + plan->has_time;
    self->width = 1 + self->ties + plan->cell_count;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    RM_NEW(types, &self->arena, self->width);
    for (uint32_t c = 0; c < self->width; c++)
        types[c] = c == 0            ? RM_TYPE_BYTES
                   : c <= self->ties ? RM_TYPE_LONG
                                     : plan->wanted[plan->places[c - 1 - self->ties]].type;
    RM_TRY(choose_ranges(self, &partitioner, err));
    for (unsigned w = 0; w < runtime->threads; w++)
        rm_arena_free(&self->workers[w].sampled);
    RM_TRY(rm_shuffle_open(runtime, types, self->width, &partitioner, rm_runtime_holding(runtime),
                           &self->shuffle, err));
    RM_TRY(rm_run_stage(runtime, "reading", rm_input_splits(self->input), map_split, self, err));
    return rm_input_finish(self->input, err);
}

static rowmill_status load(importer *self, rowmill_error *err)
{
    rm_runtime *runtime = self->table->runtime;
    const rm_input_options *options = &self->job->input;
    char operation[256];

    RM_TRY(rm_table_find(self->table, &self->base, err));
    RM_TRY(rm_plan_import(self->table, self->base, self->job, self->input, &self->arena,
                          &self->plan, err));
    RM_TRY(shuffle_records(self, err));

    const size_t ranges = rm_shuffle_partitions(self->shuffle);
    RM_NEW_ZERO(self->first_rows, &self->arena, ranges + 1);
    for (size_t range = 0; range < ranges; range++)
        self->first_rows[range + 1] =
            self->first_rows[range] + rm_shuffle_rows(self->shuffle, range);
    const uint64_t rows = self->first_rows[ranges];
    self->parts = RM_MIN(ranges, rm_run_parts(runtime, UINT64_MAX));
    RM_TRY(rm_run_writer_open(runtime->env, self->table->folder.text, self->plan.layout,
                              self->plan.ids, self->plan.cell_count, self->parts, runtime->threads,
                              &self->writer, err));
    RM_TRY(rm_run_stage(runtime, "sorting and writing", self->parts, write_part, self, err));
    rm_count(runtime, "RECORDS_STORED", (int64_t)rows);

    snprintf(operation, sizeof operation, "import %.200s%s", options->paths[0],
             options->path_count > 1 ? " and more" : "");
    rm_change change = {.base = self->base,
                        .layout = self->plan.layout,
                        .writer = self->writer,
                        .operation = operation,
                        .numbered_rows = self->plan.key_count ? 0 : rows,
                        .alone = self->plan.checked_cells};
    self->writer = NULL;
    RM_TRY(rm_commit(self->table, &change, err));
    self->commit = change.commit;
    for (size_t n = 0; n < self->plan.note_count; n++)
        if (self->plan.notes[n])
            rm_note(runtime, "%s", self->plan.notes[n]);
    return ROWMILL_OK;
}

static rowmill_status attempt(void *context, rowmill_error *err)
{
    importer *shared = context;
    importer self = *shared;
    const rowmill_status status = load(&self, err);

    shared->commit = self.commit;
    rm_run_writer_close(self.writer, RM_NOT_COMMITTED);
    rm_shuffle_close(self.shuffle);
    for (unsigned w = 0; self.workers && w < self.table->runtime->threads; w++) {
        rm_arena_free(&self.workers[w].arena);
        rm_arena_free(&self.workers[w].sampled);
    }
    rm_layout_release(self.plan.layout);
    rm_snapshot_release(self.base);
    rm_arena_free(&self.arena);
    return status;
}

rowmill_status rm_import(rm_table *table, const rm_import_job *job, uint64_t *commit,
                         rowmill_error *err)
{
    const char *names[RM_KEY_PARTS_LIMIT + 1];
    size_t name_count = 0;
    importer self = {.table = table, .job = job};
    rowmill_error ignored;

    for (; name_count < RM_MIN(job->key.count, (size_t)RM_KEY_PARTS_LIMIT); name_count++)
        names[name_count] = job->key.items[name_count];
    if (job->timestamp)
        names[name_count++] = job->timestamp;
    RM_TRY(rm_check_instance(table->runtime, table->id.instance, err));
    rowmill_status status =
        rm_input_open(table->runtime, &job->input, names, name_count, &self.input, err);
    if (status == ROWMILL_OK)
        status = rm_retry_conflicts(table, attempt, &self, err);
    rm_input_close(self.input, status == ROWMILL_OK);
    *commit = self.commit;
    if (status == ROWMILL_OK)
        rm_upkeep(table, true);
    else /* This succeeds only on an empty folder. */
        rm_fs_remove(table->runtime->env, table->folder.text, &ignored);
    return status;
}
