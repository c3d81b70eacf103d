/* Turns a spool into a run, an index at a time: sample, shuffle by ranges, then sort each range and
 * write the keys that the table lacks. */
#include "data/builder.h"
#include "data/sort.h"
#include "engine/shuffle.h"
#include "store/change.h"
#include "triples/index.h"

#define RANGE_ROWS 24000
#define RANGE_SIZE (3 * RM_MIB)
#define SAMPLES_PER_RANGE 32
/* Long terms are read one at a time, in no order. */
#define TEXT_BLOCK_SIZE (64 * RM_KIB)
#define PART_SIZE (32 * RM_MIB)

enum { KEY, TEXT, WIDEST };

static const rm_type row_types[WIDEST] = {RM_TYPE_BYTES, RM_TYPE_STRING};

typedef struct worker_state {
    struct indexing *all;
    unsigned number;
    rm_buffer chunk, last_key;
    rm_builder rows[WIDEST];
    rm_index_cursor known;
} worker_state;

typedef struct indexing {
    rm_table *table;
    const rm_spool *spool;
    const char *operation;
    rm_runtime *runtime;
    rm_arena arena;
    rm_snapshot *base;
    rm_change change;
    worker_state *workers;
    bool stays;   /* on the coordinator */
    size_t parts; /* for each index */
    atomic_uint_fast64_t added[RM_INDEX_COUNT];

    /* Of the index in hand. */
    rm_index index;
    unsigned kind;
    uint32_t width;
    uint64_t sample_step;
    rm_shuffle *shuffle;
} indexing;

static rowmill_status sample_chunk(void *context, size_t chunk, unsigned worker, rowmill_error *err)
{
    const indexing *self = context;
    worker_state *state = &self->workers[worker];
    rowmill_bytes parts[RM_TRIPLE_WIDTH];
    uint64_t random = chunk * 0x9e3779b97f4a7c15ULL;
    rm_parser records;

    RM_TRY(rm_spool_read(self->spool, chunk, self->kind, &state->chunk, &records, err));
    while (rm_next_record(&records, self->kind, parts)) {
        random = random * 6364136223846793005ULL + 1442695040888963407ULL;
        if ((random >> 32) * self->sample_step >> 32)
            continue;
        rm_put_index_key(&state->rows[KEY].text, self->index, parts);
        rm_builder_end_text(&state->rows[KEY], RM_PRESENT);
    }
    return ROWMILL_OK;
}

static rm_stage stage_of(indexing *self, const char *name, size_t tasks, rm_parallel_fn fn)
{
    rm_stage stage = rm_stage_of(name, tasks, fn, self);

    stage.number = self->index;
    stage.stays = self->stays;
    return stage;
}

static rowmill_status pool_sample(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_builder *keys = &((indexing *)context)->workers->rows[KEY];
    rm_vector drawn = {0};

    (void)share;
    if (wire->sends)
        RM_TRY(rm_builder_view(keys, &drawn, err));
    for (size_t k = 0, count = rm_wire_number(wire, drawn.count); k < count && !wire->in.failed;
         k++) {
        const rowmill_bytes key =
            rm_wire_bytes(wire, k < drawn.count ? rm_vector_text(&drawn, k) : rm_text(""));
        if (wire->receives)
            rm_builder_add(keys, &(rm_value){.type = RM_TYPE_BYTES, .text = key});
    }
    return ROWMILL_OK;
}

static rowmill_status cut_ranges(indexing *self, rm_spool_tally total, rm_partitioner *out,
                                 rowmill_error *err)
{
    const unsigned threads = self->runtime->threads;
    const size_t ranges = rm_clamp(RM_MAX(total.records / RANGE_ROWS, total.size / RANGE_SIZE) + 1,
                                   1, RM_PARTITIONS_LIMIT),
                 key_size = RM_MIN(total.size / total.records,
                                   (size_t)RM_TRIPLE_WIDTH * RM_LONGEST_IN_KEY),
                 samples = RM_MIN(ranges * SAMPLES_PER_RANGE,
                                  rm_runtime_working(self->runtime) / 8 / key_size);
    rm_vector *drawn, sample;

    *out = (rm_partitioner){.count = 1};
    if (ranges == 1)
        return ROWMILL_OK;
    self->sample_step = total.records / samples + 1;
    rm_stage stage = stage_of(self, "sampling triples", rm_spool_chunks(self->spool), sample_chunk);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_sample});
    RM_TRY(rm_spread(self->runtime, &stage, err));
    RM_NEW(drawn, &self->arena, threads);
    for (unsigned w = 0; w < threads; w++)
        RM_TRY(rm_builder_view(&self->workers[w].rows[KEY], &drawn[w], err));
    RM_TRY(rm_vector_concat(drawn, threads, &self->arena, &sample, err));
    for (unsigned w = 0; w < threads; w++)
        rm_builder_clear(&self->workers[w].rows[KEY]);
    return rm_partition_by_sample(&(rm_batch){sample.count, 1, &sample}, 0, ranges, &self->arena,
                                  out, err);
}

static rowmill_status hand_on(const indexing *self, worker_state *state, rowmill_error *err)
{
    rm_vector columns[WIDEST];

    for (size_t c = 0; c < WIDEST; c++)
        RM_TRY(rm_builder_view(&state->rows[c], &columns[c], err));
    RM_TRY(rm_shuffle_add(self->shuffle, state->number,
                          &(rm_batch){columns->count, self->width, columns}, err));
    for (size_t c = 0; c < WIDEST; c++)
        rm_builder_clear(&state->rows[c]);
    return ROWMILL_OK;
}

static rowmill_status shuffle_chunk(void *context, size_t chunk, unsigned worker,
                                    rowmill_error *err)
{
    const indexing *self = context;
    worker_state *state = &self->workers[worker];
    rm_builder *keys = &state->rows[KEY], *texts = &state->rows[TEXT];
    rowmill_bytes parts[RM_TRIPLE_WIDTH];
    rm_parser records;

    RM_TRY(rm_spool_read(self->spool, chunk, self->kind, &state->chunk, &records, err));
    while (rm_next_record(&records, self->kind, parts)) {
        rm_put_index_key(&keys->text, self->index, parts);
        rm_builder_end_text(keys, RM_PRESENT);
        if (self->index == RM_LONG_TERMS)
            rm_builder_add(texts, &(rm_value){.type = RM_TYPE_STRING, .text = parts[2]});
    }
    return keys->text.size + texts->text.size <
                   RM_MIN(RANGE_SIZE, rm_runtime_working(self->runtime) / 8)
               ? ROWMILL_OK
               : hand_on(self, state, err);
}

/* Keeps those of the sorted rows whose key is neither the one before nor in the table. */
static rowmill_status keep_new(worker_state *state, const rm_vector *keys, uint32_t *order,
                               uint32_t *kept, rowmill_error *err)
{
    rowmill_bytes last = rm_buffer_bytes(&state->last_key);

    *kept = 0;
    for (uint32_t i = 0; i < keys->count; i++) {
        const rowmill_bytes key = rm_vector_text(keys, order[i]);
        bool is_known = rm_equal(key, last);
        if (!is_known && state->known.snapshot)
            RM_TRY(rm_index_has(&state->known, key, &is_known, err));
        order[*kept] = order[i];
        *kept += !is_known;
        last = key;
    }
    state->last_key.size = 0;
    if (keys->count)
        rm_put_bytes(&state->last_key, last);
    return rm_buffer_check(&state->last_key, err);
}

static rowmill_status write_rows(const worker_state *state, const rm_batch *rows,
                                 const uint32_t *order, uint32_t count, rm_arena *scratch,
                                 rowmill_error *err)
{
    rm_vector columns[RM_FIRST_CELL + 1] = {0}, *texts = &columns[RM_FIRST_CELL];

    RM_TRY(rm_vector_take(&rows->columns[KEY], order, count, scratch, &columns[RM_KEYS], err));
    if (rows->width > TEXT) {
        RM_TRY(rm_vector_take(&rows->columns[TEXT], order, count, scratch, texts, err));
    } else {
        RM_TRY(rm_vector_blank(RM_TYPE_NULL, count, RM_PRESENT, scratch, &columns[RM_MARKER], err));
        RM_TRY(rm_vector_blank(RM_TYPE_STRING, count, RM_ABSENT, scratch, texts, err));
    }
    return rm_run_writer_add(state->all->change.writer, state->number,
                             &(rm_batch){count, RM_COUNT(columns), columns}, NULL, err);
}

static rowmill_status write_portion(void *context, const rm_batch *rows, bool key_goes_on,
                                    rm_arena *scratch, rowmill_error *err)
{
    worker_state *state = context;
    uint32_t *order, kept;

    (void)key_goes_on;
    RM_TRY(rm_sort_rows(rows->columns, 0, scratch, &order, err));
    RM_TRY(keep_new(state, rows->columns, order, &kept, err));
    state->all->added[state->all->index] += kept;
    for (uint32_t first = 0, end; first < kept; first = end) {
        end = rows->width > TEXT ? first : kept;
        for (size_t size = 0; end < kept && size < TEXT_BLOCK_SIZE; end++)
            size += rm_vector_text(&rows->columns[TEXT], order[end]).size;
        RM_TRY(write_rows(state, rows, order + first, end - first, scratch, err));
    }
    return ROWMILL_OK;
}

/* Workers take parts in rising order, so each sees rising keys. */
static rowmill_status write_part(void *context, size_t part, unsigned worker, rowmill_error *err)
{
    const indexing *self = context;

    RM_TRY(rm_shuffle_read_part(self->shuffle, part, self->parts, worker, write_portion,
                                &self->workers[worker], err));
    return rm_run_writer_end_part(self->change.writer, worker, self->index * self->parts + part,
                                  err);
}

static rowmill_status hand_on_all(void *context, rowmill_error *err)
{
    const indexing *self = context;

    for (unsigned w = 0; w < self->runtime->threads; w++)
        RM_TRY(hand_on(self, &self->workers[w], err));
    return ROWMILL_OK;
}

static rowmill_status pool_added(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    indexing *self = context;

    (void)share, (void)err;
    self->added[self->index] += rm_wire_gain(wire, self->added[self->index]);
    return ROWMILL_OK;
}

static rowmill_status write_index(indexing *self, rowmill_error *err)
{
    rm_runtime *runtime = self->runtime;
    rm_partitioner partitioner;

    self->kind = self->index == RM_LONG_TERMS ? RM_LONG_TERM_RECORD : RM_TRIPLE_RECORD;
    self->width = self->index == RM_LONG_TERMS ? WIDEST : 1;
    const rm_spool_tally total = rm_spool_total(self->spool, self->kind);
    if (total.records == 0)
        return ROWMILL_OK;
    RM_TRY(cut_ranges(self, total, &partitioner, err));
    RM_TRY(rm_agree_on_ranges(runtime, "triples", &partitioner, &self->arena, err));
    RM_TRY(rm_shuffle_open(runtime, row_types, self->width, &partitioner,
                           rm_runtime_holding(runtime), &self->shuffle, err));
    rm_stage stage =
        stage_of(self, "shuffling triples", rm_spool_chunks(self->spool), shuffle_chunk);
    stage.size = total.size;
    rm_stage_join(&stage, (rm_party){self, .flush = hand_on_all});
    rm_stage_join(&stage, rm_shuffle_as_sink(self->shuffle));
    RM_TRY(rm_spread(runtime, &stage, err));
    RM_TRY(hand_on_all(self, err));
    stage = stage_of(self, "indexing triples", self->parts, write_part);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_added});
    rm_stage_reads(&stage, self->shuffle);
    rm_stage_writes(&stage, runtime, self->change.writer);
    return rm_spread(runtime, &stage, err);
}

static rowmill_status start(indexing *self, rowmill_error *err)
{
    rm_runtime *runtime = self->runtime;
    rm_change *change = &self->change;

    RM_TRY(rm_job_snapshot(self->table, "indexed", false, &self->base, err));
    if (self->base)
        change->layout = rm_layout_hold(self->base->layout);
    RM_TRY(self->base ? rm_check_triple_table(self->table, self->base, err)
                      : rm_new_triple_layout(&change->layout, err));
    if (!self->base && !rm_is_executor(runtime))
        RM_TRY(rm_check_instance(runtime, self->table->id.instance, err));
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    for (unsigned w = 0; w < runtime->threads; w++)
        self->workers[w] =
            (worker_state){self, w, .rows = {{.type = row_types[KEY]}, {.type = row_types[TEXT]}},
                           .known = {self->table, .snapshot = self->base}};
    const uint64_t size = rm_spool_total(self->spool, RM_TRIPLE_RECORD).size +
                          rm_spool_total(self->spool, RM_LONG_TERM_RECORD).size;
    const size_t width = rm_job_width(runtime);
    self->parts =
        rm_clamp(RM_MAX(size / PART_SIZE, RM_MIN(size / RANGE_SIZE, width)), 1, 8 * width);
    self->stays = size < RM_FEW_RESULTS || self->spool->file.env;
    return rm_run_writer_open(runtime->env, self->table->folder.text, change->layout,
                              &change->layout->columns->label.id, 1, RM_INDEX_COUNT * self->parts,
                              runtime->threads, &change->writer, err);
}

static rowmill_status run(indexing *self, rowmill_error *err)
{
    rm_change *change = &self->change;

    RM_TRY(start(self, err));
    for (self->index =
             rm_is_executor(self->runtime) ? (rm_index)self->runtime->cluster->stage_number : 0;
         self->index < RM_INDEX_COUNT; self->index++) {
        const rm_arena_mark mark = rm_arena_save(&self->arena);
        RM_TRY(write_index(self, err));
        rm_shuffle_close(self->shuffle);
        self->shuffle = NULL;
        rm_arena_rewind(&self->arena, mark);
        change->writes += self->added[self->index];
        if (change->writes == 0)
            break;
    }
    rm_count(self->runtime, "TRIPLES_ADDED", (int64_t)self->added[RM_SPO]);
    change->base = self->base;
    change->operation = self->operation;
    /* What was left out as known would be lost to a rollback that lands first. */
    change->derived = self->base != NULL;
    return change->writes || !self->base ? rm_commit(self->table, change, err) : ROWMILL_OK;
}

static rowmill_status attempt(void *context, rowmill_error *err)
{
    indexing *given = context, self = {given->table, given->spool, given->operation,
                                       .runtime = given->table->runtime};
    const rowmill_status status = run(&self, err);

    for (unsigned w = 0; self.workers && w < self.runtime->threads; w++) {
        worker_state *state = &self.workers[w];
        rm_buffer_free(&state->chunk);
        rm_buffer_free(&state->last_key);
        for (size_t c = 0; c < WIDEST; c++)
            rm_builder_free(&state->rows[c]);
        rm_index_cursor_free(&state->known);
    }
    given->change.commit = self.change.commit;
    rm_shuffle_close(self.shuffle);
    rm_run_writer_close(self.change.writer, RM_NOT_COMMITTED);
    rm_layout_release(self.change.layout);
    rm_snapshot_release(self.base);
    rm_arena_free(&self.arena);
    return status;
}

rowmill_status rm_index_triples(rm_table *table, const rm_spool *spool, const char *operation,
                                uint64_t *commit, rowmill_error *err)
{
    indexing given = {table, spool, operation, .runtime = table->runtime};

    rm_agreement errand = rm_agree(table->runtime, "triples");

    rm_wire_text(&errand.wire, table->folder.text);
    rm_wire_bytes(&errand.wire, rm_buffer_bytes(&spool->chunks));
    RM_TRY(rm_agreed(&errand, ROWMILL_OK, err));
    RM_TRY(rm_retry_conflicts(table, attempt, &given, err));
    if ((*commit = given.change.commit))
        rm_upkeep(table, true);
    return ROWMILL_OK;
}

rowmill_status rm_execute_indexing(rm_runtime *runtime, rowmill_error *err)
{
    rm_agreement errand = rm_agree(runtime, "triples");
    const char *folder = rm_wire_text(&errand.wire, NULL);
    rm_spool spool = rm_spool_of(runtime, true);
    rm_table table;
    uint64_t commit;

    rm_put_bytes(&spool.chunks, rm_wire_bytes(&errand.wire, rm_text("")));
    rowmill_status status = rm_agreed(&errand, rm_buffer_check(&spool.chunks, err), err);
    if (status == ROWMILL_OK) {
        rm_table_open_at(runtime, folder, &table);
        status = rm_index_triples(&table, &spool, "", &commit, err);
    }
    rm_buffer_free(&spool.chunks);
    return status;
}
