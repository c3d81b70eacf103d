#include "jobs/import_sort.h"

#include "data/batch_wire.h"
#include "data/sort.h"
#include "engine/shuffle.h"
#include "store/entity.h"
#include "store/request.h"

/* A block, with room for the sample's error. */
#define ROWS_PER_RANGE 27000
#define SAMPLES_PER_RANGE 96
#define SAMPLED_SPLITS 2048
#define SAMPLING "sampling"

typedef struct worker_state {
    rm_arena arena;
    rm_arena sampled; /* holds its parts of the sample */
    uint64_t records, incomplete;
} worker_state;

typedef struct importer {
    const rm_import_planner *planner;
    const rm_import_plan *plan;
    rm_runtime *runtime;
    rm_input *input;
    rm_overlap *overlap;
    rm_arena arena;
    /* Shuffled rows hold the key, any timestamp, the record's position, and the columns. */
    uint32_t ties, width;
    rm_type *types;
    worker_state *workers;
    rm_batch *samples;
    double *sample_shares;
    size_t sample_count, sample_size;
    rm_shuffle *shuffle;
    uint64_t *first_rows; /* how many rows come before each range */
    size_t parts;
    rm_run_writer *writer;
} importer;

/* Fills in the key, the timestamp and the position. */
static rowmill_status start_rows(const importer *self, size_t split, const rm_batch *records,
                                 rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    const rm_import_plan *plan = self->plan;
    const rm_key_format *key = &plan->layout->key;
    rm_vector *parts;

    *out = (rm_batch){.count = records->count, .width = self->width};
    RM_NEW_ZERO(out->columns, arena, self->width);
    rm_vector *positions = &out->columns[self->ties];
    RM_TRY(rm_vector_new(RM_TYPE_LONG, records->count, arena, positions, err));
    uint64_t *words = positions->words;
    for (size_t row = 0, count = records->count; row < count; row++)
        words[row] = (uint64_t)split << 32 | row;
    if (plan->has_time)
        out->columns[1] = records->columns[plan->key_count];
    RM_NEW(parts, arena, key->count);
    /* Records without a key sort by position, and get their numbers afterwards. */
    for (uint32_t p = 0; p < key->count; p++) {
        parts[p] = p < plan->key_count ? records->columns[p] : *positions;
        if (p && p >= plan->key_count)
            RM_TRY(rm_vector_blank(key->parts[p].type, records->count, RM_NULL, arena, &parts[p],
                                   err));
    }
    return rm_entities_encode(plan->layout, parts, records->count, arena, out->columns, err);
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
    RM_TRY(start_rows(self, split, &records, &worker->arena, &rows, err));
    rows.width = 1 + self->ties;
    return rm_batch_concat(&rows, 1, &worker->sampled, &self->samples[task], err);
}

static rowmill_status pool_samples(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    importer *self = context;

    for (size_t s = share.first; s < share.end; s++) {
        rm_wire_plain(wire, &self->sample_shares[s], sizeof *self->sample_shares);
        RM_TRY(rm_wire_batch(wire, &self->samples[s], &self->workers->sampled, err));
    }
    return ROWMILL_OK;
}

static rowmill_status take_sample(importer *self, size_t splits, size_t size, double *rows,
                                  rowmill_error *err)
{
    RM_TRY(rm_agree_on(self->runtime, "sampled splits", &splits, sizeof splits, err));
    RM_TRY(rm_agree_on(self->runtime, "sample size", &size, sizeof size, err));
    self->sample_count = RM_MIN(splits, rm_input_splits(self->input));
    self->sample_size = size / self->sample_count + 1;
    RM_NEW_ZERO(self->samples, &self->arena, self->sample_count);
    RM_NEW(self->sample_shares, &self->arena, self->sample_count);
    rm_stage stage = rm_stage_of(SAMPLING, self->sample_count, sample_split, self);
    stage.size = rm_input_peek_cost(self->input, self->sample_count);
    rm_stage_samples_input(&stage, self->input);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_samples});
    RM_TRY(rm_spread(self->runtime, &stage, err));
    *rows = 0;
    for (size_t s = 0; s < self->sample_count; s++)
        *rows += self->samples[s].count / self->sample_shares[s];
    *rows *= (double)rm_input_splits(self->input) / (double)self->sample_count;
    return ROWMILL_OK;
}

static rowmill_status choose_ranges(importer *self, rm_partitioner *out, rowmill_error *err)
{
    const rm_runtime *runtime = self->runtime;
    const uint64_t size = rm_input_size(self->input);
    rm_batch sample;
    double rows;

    *out = (rm_partitioner){.count = 1, .ties = self->ties};
    if (rm_input_splits(self->input) < 3 ||
        (rm_is_executor(runtime) && !rm_is_assigned(runtime, SAMPLING)))
        return ROWMILL_OK;
    RM_TRY(take_sample(self, 16, 32 * RM_KIB, &rows, err));
    /* A range has to fit a thread's memory, decoded; and a small input should use all threads. */
    const double cost = (double)size + rows * (9.0 * self->width + 48),
                 room = (double)RM_MIN(rm_runtime_working(runtime) / 3, 24 * RM_MIB);
    const size_t shared = RM_MIN(size / (512 * RM_KIB), 2 * (size_t)rm_job_width(runtime));
    const size_t ranges =
        RM_MIN(RM_MAX((size_t)RM_MAX(rows / ROWS_PER_RANGE, cost / room) + 1, shared),
               (size_t)RM_PARTITIONS_LIMIT);
    if (ranges < 2)
        return ROWMILL_OK;
    const double record_size = (double)size / RM_MAX(rows, 1);
    RM_TRY(take_sample(self, SAMPLED_SPLITS,
                       (size_t)RM_MIN((double)ranges * SAMPLES_PER_RANGE * record_size, room),
                       &rows, err));
    RM_TRY(rm_batch_concat(self->samples, self->sample_count, &self->arena, &sample, err));
    return rm_partition_by_sample(&sample, self->ties, ranges, &self->arena, out, err);
}

/* As in Kiji, an empty field then writes no cell at all. */
static rowmill_status drop_empty_cells(const importer *self, worker_state *worker,
                                       rm_batch *records, rowmill_error *err)
{
    uint8_t *lacking;

    RM_NEW_ZERO(lacking, &worker->arena, records->count);
    for (rm_vector *cells = records->columns + self->plan->first_cell;
         cells < records->columns + records->width; cells++) {
        if (!cells->states)
            continue;
        RM_TRY(rm_vector_own_states(cells, &worker->arena, err));
        for (uint32_t row = 0; row < records->count; row++) {
            lacking[row] |= cells->states[row] != RM_PRESENT;
            cells->states[row] = cells->states[row] == RM_PRESENT ? RM_PRESENT : RM_ABSENT;
        }
    }
    for (uint32_t row = 0; row < records->count; row++)
        worker->incomplete += lacking[row];
    return ROWMILL_OK;
}

/* Hands on the rows that `wanted` marks, or all, with the columns that are not set as absent. */
static rowmill_status hand_on(const importer *self, size_t split, unsigned number, rm_batch rows,
                              const uint8_t *wanted, rowmill_error *err)
{
    rm_arena *arena = &self->workers[number].arena;
    uint32_t *kept, count = 0;

    for (uint32_t c = 1 + self->ties; c < rows.width; c++)
        if (rows.columns[c].count == 0)
            RM_TRY(rm_vector_blank(self->types[c], rows.count, RM_ABSENT, arena, &rows.columns[c],
                                   err));
    if (wanted) {
        RM_NEW(kept, arena, rows.count);
        for (uint32_t row = 0; row < rows.count; row++) {
            kept[count] = row;
            count += wanted[row] != RM_ABSENT;
        }
        RM_TRY(rm_batch_take(&rows, kept, count, arena, &rows, err));
    }
    RM_TRY(rm_overlap_add(self->overlap, number, rm_input_split_file(self->input, split),
                          rows.columns, self->plan->has_time ? &rows.columns[1] : NULL,
                          rows.columns + 1 + self->ties, err));
    return rm_shuffle_add(self->shuffle, number, &rows, err);
}

/* Each cell of a map family is a write of its own, under a longer key. The record's own write is
 * still needed if it has other cells, or no value at all; *needed then has a state that says so. */
static rowmill_status hand_on_map_cells(const importer *self, size_t split, unsigned number,
                                        const rm_batch *records, const rm_batch *rows,
                                        uint8_t **needed, rowmill_error *err)
{
    const rm_import_plan *plan = self->plan;
    rm_arena *arena = &self->workers[number].arena;

    RM_NEW_ZERO(*needed, arena, rows->count);
    for (uint32_t c = 0; c < plan->cell_count; c++) {
        const rm_vector *cells = &records->columns[plan->first_cell + c];
        const rm_arena_mark mark = rm_arena_save(arena);
        rm_batch own = *rows;

        if (!plan->cells[c].qualifier.data)
            continue;
        for (uint32_t row = 0; row < rows->count; row++)
            (*needed)[row] = rm_vector_state(cells, row) == RM_PRESENT ? RM_ABSENT : (*needed)[row];
        RM_NEW_ZERO(own.columns, arena, own.width);
        memcpy(own.columns, rows->columns, (1 + self->ties) * sizeof *own.columns);
        own.columns[1 + self->ties + plan->cells[c].place] = *cells;
        RM_TRY(rm_qualify_keys(own.columns, plan->cells[c].qualifier, arena, err));
        RM_TRY(hand_on(self, split, number, own, cells->states, err));
        rm_arena_rewind(arena, mark);
    }
    for (const rm_vector *cells = rows->columns + 1 + self->ties;
         cells < rows->columns + rows->width; cells++)
        for (uint32_t row = 0; row < cells->count; row++)
            (*needed)[row] = rm_vector_state(cells, row) != RM_ABSENT ? RM_PRESENT : (*needed)[row];
    return ROWMILL_OK;
}

static rowmill_status map_split(void *context, size_t split, unsigned number, rowmill_error *err)
{
    const importer *self = context;
    const rm_import_plan *plan = self->plan;
    worker_state *worker = &self->workers[number];
    uint8_t *needed = NULL;
    rm_batch records, rows;

    rm_arena_reset(&worker->arena);
    RM_TRY(rm_input_read(self->input, split, number, &records, err));
    if (records.count == 0)
        return ROWMILL_OK;
    worker->records += records.count;
    if (self->planner->job->input.as_kiji)
        RM_TRY(drop_empty_cells(self, worker, &records, err));
    RM_TRY(start_rows(self, split, &records, &worker->arena, &rows, err));
    for (uint32_t c = 0; c < plan->cell_count; c++)
        if (plan->cells[c].id != RM_NO_COLUMN && !plan->cells[c].qualifier.data)
            rows.columns[1 + self->ties + plan->cells[c].place] =
                records.columns[plan->first_cell + c];
    if (plan->has_maps)
        RM_TRY(hand_on_map_cells(self, split, number, &records, &rows, &needed, err));
    return hand_on(self, split, number, rows, needed, err);
}

/* Marks the records' own writes that have no value at all, so that their rows exist. */
static rowmill_status mark_empty_rows(const rm_import_plan *plan, rm_batch *writes, rm_arena *arena,
                                      rowmill_error *err)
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
    for (uint32_t row = 0; plan->has_maps && row < writes->count; row++) {
        const rowmill_bytes key = rm_vector_text(&writes->columns[RM_KEYS], row);
        if (markers[row] == RM_PRESENT && rm_entity_length(plan->layout, key) < key.size)
            markers[row] = RM_ABSENT;
    }
    return ROWMILL_OK;
}

/* A write's source is the index of its file. */
static rowmill_status make_stamps(const importer *self, const rm_vector *positions, rm_arena *arena,
                                  rm_vector *out, rowmill_error *err)
{
    RM_TRY(rm_vector_new(RM_TYPE_LONG, positions->count, arena, out, err));
    for (uint32_t row = 0; row < positions->count; row++)
        out->integers[row] = rm_stamp(
            0, (uint32_t)rm_input_split_file(self->input, positions->words[row] >> 32), RM_ADD);
    return ROWMILL_OK;
}

typedef struct reducer {
    const importer *importer;
    unsigned worker;
    uint64_t next_row;
} reducer;

static rowmill_status write_portion(void *context, const rm_batch *rows, bool key_goes_on,
                                    rm_arena *scratch, rowmill_error *err)
{
    reducer *task = context;
    const importer *self = task->importer;
    const rm_import_plan *plan = self->plan;
    rm_batch writes = {.count = rows->count, .width = RM_FIRST_CELL + plan->id_count};
    rm_vector numbers;
    uint32_t *order;

    (void)key_goes_on;
    RM_TRY(rm_sort_rows(rows->columns, self->ties, scratch, &order, err));
    RM_NEW_ZERO(writes.columns, scratch, writes.width);
    writes.columns[RM_KEYS] = rows->columns[0];
    if (plan->has_time)
        writes.columns[RM_TIMES] = rows->columns[1];
    if (rm_input_file_count(self->input) > 1)
        RM_TRY(make_stamps(self, &rows->columns[self->ties], scratch, &writes.columns[RM_STAMPS],
                           err));
    memcpy(writes.columns + RM_FIRST_CELL, rows->columns + 1 + self->ties,
           plan->id_count * sizeof *writes.columns);
    RM_TRY(mark_empty_rows(plan, &writes, scratch, err));
    if (plan->key_count == 0) {
        RM_TRY(rm_vector_new(RM_TYPE_LONG, rows->count, scratch, &numbers, err));
        for (uint32_t i = 0; i < rows->count; i++)
            numbers.words[order[i]] = task->next_row++;
        RM_TRY(rm_entities_encode(plan->layout, &numbers, rows->count, scratch,
                                  &writes.columns[RM_KEYS], err));
    }
    return rm_run_writer_add(self->writer, task->worker, &writes, order, err);
}

static rowmill_status write_part(void *context, size_t part, unsigned worker, rowmill_error *err)
{
    const importer *self = context;
    const rm_snapshot *base = self->planner->base;
    const size_t first = part * rm_shuffle_partitions(self->shuffle) / self->parts;
    reducer task = {self, worker, (base ? base->position.next_row : 1) + self->first_rows[first]};

    RM_TRY(
        rm_shuffle_read_part(self->shuffle, part, self->parts, worker, write_portion, &task, err));
    return rm_run_writer_end_part(self->writer, worker, part, err);
}

static rowmill_status pool_counts(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const importer *self = context;
    worker_state *worker = self->workers;

    (void)share, (void)err;
    for (uint32_t c = 0; c < self->width; c++)
        rm_wire_same(wire, self->types[c]);
    worker->records += rm_wire_gain(wire, worker->records);
    worker->incomplete += rm_wire_gain(wire, worker->incomplete);
    return ROWMILL_OK;
}

static rowmill_status shuffle_records(importer *self, size_t memory, rowmill_error *err)
{
    const rm_import_plan *plan = self->plan;
    rm_partitioner partitioner;

    if (plan->has_maps && plan->key_count == 0)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "only records with a key can fill a map family");
    self->ties = 1 + plan->has_time;
    self->width = 1 + self->ties + plan->id_count;
    RM_NEW_ZERO(self->workers, &self->arena, self->runtime->threads);
    RM_NEW(self->types, &self->arena, self->width);
    for (uint32_t c = 0; c < self->width; c++)
        self->types[c] = c == 0 ? RM_TYPE_BYTES
                         : c <= self->ties
                             ? RM_TYPE_LONG
                             : rm_layout_column(plan->layout, plan->ids[c - 1 - self->ties])->type;
    RM_TRY(choose_ranges(self, &partitioner, err));
    RM_TRY(rm_agree_on_ranges(self->runtime, "records", &partitioner, &self->arena, err));
    for (unsigned w = 0; w < self->runtime->threads; w++)
        rm_arena_free(&self->workers[w].sampled);
    RM_TRY(rm_shuffle_open(self->runtime, self->types, self->width, &partitioner, memory,
                           &self->shuffle, err));
    rm_stage stage = rm_stage_of("reading", rm_input_splits(self->input), map_split, self);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_counts});
    rm_stage_reads_input(&stage, self->input);
    rm_stage_join(&stage, rm_fingerprints_as_party(self->planner->files));
    rm_stage_join(&stage, rm_shuffle_as_sink(self->shuffle));
    rm_overlap_join(self->overlap, &stage);
    RM_TRY(rm_spread(self->runtime, &stage, err));
    RM_TRY(rm_input_finish(self->input, err));
    return rm_overlap_finish(self->overlap, err);
}

static rowmill_status write_ranges(importer *self, const char *folder, rowmill_error *err)
{
    const size_t ranges = rm_shuffle_partitions(self->shuffle);
    rm_runtime *runtime = self->runtime;

    RM_NEW_ZERO(self->first_rows, &self->arena, ranges + 1);
    for (size_t range = 0; range < ranges; range++)
        self->first_rows[range + 1] =
            self->first_rows[range] + rm_shuffle_rows(self->shuffle, range);
    RM_TRY(rm_agree_on(runtime, "first rows", self->first_rows,
                       (ranges + 1) * sizeof *self->first_rows, err));
    self->parts = RM_MIN(ranges, rm_run_parts(runtime, UINT64_MAX));
    RM_TRY(rm_run_writer_open(runtime->env, folder, self->plan->layout, self->plan->ids,
                              self->plan->id_count, self->parts, runtime->threads, &self->writer,
                              err));
    rm_stage stage = rm_stage_of("sorting and writing", self->parts, write_part, self);
    rm_stage_reads(&stage, self->shuffle);
    rm_stage_writes(&stage, runtime, self->writer);
    return rm_spread(runtime, &stage, err);
}

rowmill_status rm_sort_records(const rm_import_planner *planner, rm_overlap *overlap, size_t memory,
                               const char *folder, rm_run_writer **writer, uint64_t *records,
                               rowmill_error *err)
{
    importer self = {.planner = planner,
                     .plan = planner->plan,
                     .runtime = planner->table->runtime,
                     .input = planner->input,
                     .overlap = overlap};
    /* A new folder is synced, which later would have to wait for the spill to reach the disk. */
    rowmill_status status = !planner->base && !self.runtime->cluster && !rm_is_remote(folder) &&
                                    rm_input_size(self.input) > memory
                                ? rm_fs_make_folders(self.runtime->env, folder, err)
                                : ROWMILL_OK;

    if (status == ROWMILL_OK)
        status = shuffle_records(&self, memory, err);
    if (status == ROWMILL_OK)
        status = write_ranges(&self, folder, err);
    *writer = self.writer;
    *records = 0;
    rm_shuffle_close(self.shuffle);
    for (unsigned w = 0; self.workers && w < self.runtime->threads; w++) {
        *records += self.workers[w].records;
        if (planner->job->input.as_kiji)
            rm_count(self.runtime, "RECORDS_INCOMPLETE", (int64_t)self.workers[w].incomplete);
        rm_arena_free(&self.workers[w].arena);
        rm_arena_free(&self.workers[w].sampled);
    }
    rm_arena_free(&self.arena);
    return status;
}
