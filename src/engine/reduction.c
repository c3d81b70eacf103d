#include "engine/reduction.h"

#include "base/scatter.h"
#include "engine/key_cache.h"
#include "engine/overflow.h"

/* Beyond this a table no longer fits the processor's caches, and shuffling is as quick. */
#define LARGEST_TABLE (12 * RM_MIB)
/* And the frequent keys of this one stay in the nearest but one. */
#define HOT_TABLE (4 * RM_MIB)
#define ROWS_AT_ONCE 32768
/* After a table that merged little, this many times its rows go round it. */
#define BYPASS_FACTOR 32
/* A closed table admits a key that it has passed on this often. */
#define SIGHTINGS 2
#define MOST_SHORTFALL 131072
#define FEWEST_TELLING_ROWS 16384
#define FEWEST_TELLING_REPEATS 32

typedef struct worker_state {
    rm_combiner table;
    rm_key_cache cache; /* of the table's groups */
    rm_arena scratch;
    uint64_t combined, to_bypass;
    int64_t shortfall; /* of the rows that a closed table has lately merged, against the others */
    double early_rows, early_repeats; /* when the table first had telling rows */
    bool has_emptied;
    bool was_closed, is_closed;
    rm_buffer sightings; /* of keys, by their hashes, while a closed table has room */
} worker_state;

struct rm_reduction {
    rm_arena arena;
    rm_runtime *runtime;
    const rm_key_format *format;
    uint32_t slot_count;
    size_t table_limit;
    worker_state *workers;
    rm_overflow overflow;
    atomic_bool overflowed;
    rm_groups_fn fn;
    void *context;
};

rowmill_status rm_reduction_open(rm_runtime *runtime, const rm_key_format *format,
                                 const rm_slot *slots, uint32_t slot_count, uint64_t expected_rows,
                                 size_t memory, size_t rivals, rm_reduction **out,
                                 rowmill_error *err)
{
    rm_arena arena = {0};
    rm_reduction *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_reduction){
        .arena = arena,
        .runtime = runtime,
        .format = format,
        .slot_count = slot_count,
        .table_limit = RM_MIN(LARGEST_TABLE, rm_runtime_working(runtime) / 5 / (1 + rivals))};
    *out = self;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    for (unsigned w = 0; w < runtime->threads; w++)
        self->workers[w].table = (rm_combiner){.slots = slots, .slot_count = slot_count};
    return rm_overflow_open(&self->overflow, runtime, slots, slot_count, expected_rows, memory,
                            &self->arena, err);
}

void rm_reduction_close(rm_reduction *self)
{
    if (!self)
        return;
    for (unsigned w = 0; self->workers && w < self->runtime->threads; w++) {
        rm_combiner_free(&self->workers[w].table);
        rm_key_cache_free(&self->workers[w].cache);
        rm_buffer_free(&self->workers[w].sightings);
        rm_arena_free(&self->workers[w].scratch);
    }
    rm_overflow_close(&self->overflow);
    rm_arena_free(&self->arena);
}

static rowmill_status empty_table(rm_reduction *self, unsigned number, rowmill_error *err)
{
    worker_state *worker = &self->workers[number];
    rm_batch groups, slice;

    self->overflowed = true;
    rm_arena_reset(&worker->scratch);
    RM_TRY(rm_combiner_groups(&worker->table, &worker->scratch, &groups, err));
    rm_overflow_learn(&self->overflow, groups.columns);
    for (uint32_t first = 0; first < groups.count; first += ROWS_AT_ONCE) {
        RM_TRY(rm_batch_slice(&groups, first, RM_MIN(groups.count - first, (uint32_t)ROWS_AT_ONCE),
                              &worker->scratch, &slice, err));
        RM_TRY(rm_overflow_add(&self->overflow, number, &slice, err));
    }
    if (worker->combined < 2 * (uint64_t)groups.count)
        worker->to_bypass = worker->combined * BYPASS_FACTOR;
    /* Many keys that merge well may be skewed. */
    worker->is_closed = !worker->was_closed && !worker->to_bypass;
    worker->was_closed |= worker->is_closed;
    worker->combined = 0;
    worker->early_rows = 0;
    worker->has_emptied = true;
    rm_key_cache_free(&worker->cache);
    rm_buffer_free(&worker->sightings);
    if (worker->is_closed)
        rm_combiner_free(&worker->table);
    else
        rm_combiner_clear(&worker->table);
    return ROWMILL_OK;
}

/* n draws from d keys repeat about n * n / 2d times, which shows early that a table will overflow.
 * Keys that come round in turn belie that. So after a worker's first table, the repeats must also
 * be seen to grow quicker than the rows. */
static bool is_outgrown(const rm_reduction *self, worker_state *worker)
{
    const double size = (double)rm_combiner_size(&worker->table), rows = (double)worker->combined,
                 repeats = rows - worker->table.keys.count, limit = (double)self->table_limit;

    if (size > limit || rows < FEWEST_TELLING_ROWS || repeats > 0.1 * rows)
        return size > limit;
    if (worker->early_rows == 0) {
        worker->early_rows = rows;
        worker->early_repeats = RM_MAX(repeats, FEWEST_TELLING_REPEATS);
    }
    return size * rows / (2 * (repeats + 1)) > 1.5 * limit &&
           (!worker->has_emptied ||
            repeats / rows > 1.5 * worker->early_repeats / worker->early_rows);
}

/* Keeps the given rows of the vectors that are not zeroed. */
static rowmill_status take(const rm_vector *from, uint32_t width, const uint32_t *rows,
                           uint32_t count, rm_arena *arena, rm_vector *to, rowmill_error *err)
{
    for (uint32_t c = 0; c < width; c++) {
        to[c] = from[c];
        if (from[c].count)
            RM_TRY(rm_vector_take(&from[c], rows, count, arena, &to[c], err));
    }
    return ROWMILL_OK;
}

static size_t closed_limit(const rm_reduction *self)
{
    return RM_MIN(HOT_TABLE, self->table_limit / 2);
}

/* Gives the keys that keep coming groups, which stand for no rows yet. */
static rowmill_status admit(const rm_reduction *self, worker_state *worker, const rm_vector *keys,
                            rowmill_error *err)
{
    const size_t places = (size_t)1 << rm_bit_width(closed_limit(self) / 2);
    uint32_t *hashes, *rows, count = 0;
    rm_vector frequent;

    if (worker->sightings.size == 0)
        rm_put_repeated(&worker->sightings, 0, places);
    RM_TRY(rm_buffer_check(&worker->sightings, err));
    RM_NEW(hashes, &worker->scratch, keys->count);
    RM_NEW(rows, &worker->scratch, keys->count);
    rm_hash_texts(keys, hashes);
    char *seen = worker->sightings.data;
    RM_SCATTER(row, keys->count, place, hashes[row] & (places - 1),
               hashes[row] = (uint8_t)seen[place]++);
    RM_SCATTER(row, keys->count, is_due, hashes[row] == SIGHTINGS, rows[count] = (uint32_t)row;
               count += is_due);
    RM_TRY(rm_vector_take(keys, rows, count, &worker->scratch, &frequent, err));
    return rm_combiner_find(&worker->table, &frequent, hashes, err);
}

/* A closed table is small, and takes only frequent keys. It merges the rows of those that it has,
 * and passes on the rest. */
static rowmill_status add_to_closed(rm_reduction *self, unsigned number, rm_batch *all,
                                    const rm_vector *partials, rowmill_error *err)
{
    worker_state *worker = &self->workers[number];
    rm_arena *arena = &worker->scratch;
    const uint32_t rows = all->count;
    uint32_t *found, *groups, *others;
    uint8_t *misses;

    RM_NEW(found, arena, rows);
    RM_NEW(groups, arena, rows);
    RM_NEW(others, arena, rows);
    RM_NEW(misses, arena, rows);
    rm_dictionary_probe(&worker->table.keys, all->columns, groups, misses);
    const uint32_t count = rm_list_rows(misses, rows, 0, found);
    rm_list_rows(misses, rows, 1, others);
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        groups[i] = groups[found[i]];
    RM_TRY(take(partials, self->slot_count, found, count, arena, all->columns + 1, err));
    RM_TRY(rm_combiner_merge(&worker->table, groups, count, all->columns + 1, err));
    all->count = rows - count;
    RM_TRY(take(all->columns, 1, others, all->count, arena, all->columns, err));
    RM_TRY(take(partials, self->slot_count, others, all->count, arena, all->columns + 1, err));
    RM_TRY(rm_overflow_add(&self->overflow, number, all, err));
    worker->combined += count;
    if (rm_combiner_size(&worker->table) <= closed_limit(self))
        return admit(self, worker, all->columns, err);
    worker->shortfall = RM_MAX(worker->shortfall + all->count - count, 0);
    return worker->shortfall > MOST_SHORTFALL ||
                   rm_combiner_size(&worker->table) > self->table_limit
               ? empty_table(self, number, err)
               : ROWMILL_OK;
}

rowmill_status rm_reduction_add(rm_reduction *self, unsigned worker, uint32_t rows,
                                const rm_vector *parts, const rm_vector *partials,
                                rowmill_error *err)
{
    worker_state *state = &self->workers[worker];
    rm_arena *arena = &state->scratch;
    uint32_t *groups;
    bool is_found;
    rm_batch all;

    if (rows == 0)
        return ROWMILL_OK;
    rm_arena_reset(arena);
    RM_TRY(rm_batch_new(rows, 1 + self->slot_count, arena, &all, err));
    if (state->to_bypass) {
        state->to_bypass -= RM_MIN(state->to_bypass, rows);
        memcpy(all.columns + 1, partials, self->slot_count * sizeof *partials);
        RM_TRY(rm_keys_encode(self->format, parts, rows, arena, all.columns, err));
        return rm_overflow_add(&self->overflow, worker, &all, err);
    }
    RM_NEW(groups, arena, rows);
    RM_TRY(rm_key_cache_find(&state->cache,
                             &(rm_key_search){self->format, parts, rows, self->table_limit / 2},
                             &state->table, arena, groups, &is_found, err));
    if (!is_found) {
        RM_TRY(rm_keys_encode(self->format, parts, rows, arena, all.columns, err));
        if (state->is_closed && state->table.keys.count)
            return add_to_closed(self, worker, &all, partials, err);
        RM_TRY(rm_combiner_find(&state->table, all.columns, groups, err));
    }
    RM_TRY(rm_combiner_merge(&state->table, groups, rows, partials, err));
    state->combined += rows;
    return is_outgrown(self, state) ? empty_table(self, worker, err) : ROWMILL_OK;
}

static rowmill_status reduce_partition(void *context, size_t partition, unsigned worker,
                                       rowmill_error *err)
{
    rm_reduction *self = context;

    return rm_overflow_reduce(&self->overflow, partition, worker, &self->workers[worker].table,
                              self->fn, self->context, err);
}

static rowmill_status flush_worker(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    rm_reduction *self = context;
    const rowmill_status status = empty_table(self, (unsigned)index, err);

    (void)worker;
    rm_combiner_free(&self->workers[index].table);
    rm_arena_free(&self->workers[index].scratch);
    return status;
}

static rowmill_status flush(void *context, rowmill_error *err)
{
    const rm_reduction *self = context;

    return rm_parallel_for(self->runtime->threads, self->runtime->threads, flush_worker, context,
                           err);
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const rm_party shuffle = rm_shuffle_as_sink(((rm_reduction *)context)->overflow.shuffle);

    return shuffle.pool(shuffle.context, wire, share, err);
}

rm_party rm_reduction_as_sink(rm_reduction *self)
{
    return (rm_party){self, .flush = flush, .pool = pool};
}

static rowmill_status merge_tables(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    rm_reduction *self = context;
    worker_state *first = self->workers;
    rm_batch groups;

    (void)task;
    for (unsigned w = 1; w < self->runtime->threads; w++) {
        RM_TRY(rm_combiner_groups(&self->workers[w].table, &first->scratch, &groups, err));
        RM_TRY(rm_combiner_add(&first->table, &groups, &first->scratch, err));
    }
    RM_TRY(rm_combiner_groups(&first->table, &first->scratch, &groups, err));
    return groups.count ? self->fn(self->context, worker, &groups, 1, &first->scratch, err)
                        : ROWMILL_OK;
}

rowmill_status rm_reduction_stage(rm_reduction *self, rm_groups_fn fn, void *context, rm_stage *out,
                                  rowmill_error *err)
{
    size_t size = 0;

    self->fn = fn;
    self->context = context;
    for (unsigned w = 0; w < self->runtime->threads; w++)
        size += rm_combiner_size(&self->workers[w].table);
    /* One thread merges small tables sooner than all could shuffle them. */
    *out = rm_stage_of("reducing", 1, merge_tables, self);
    if (!self->overflowed && size <= self->table_limit / 4 && !self->runtime->cluster)
        return ROWMILL_OK;
    RM_TRY(flush(self, err));
    *out = rm_stage_of("reducing", rm_shuffle_partitions(self->overflow.shuffle), reduce_partition,
                       self);
    rm_stage_reads(out, self->overflow.shuffle);
    out->stays = out->size < RM_FEW_RESULTS;
    return ROWMILL_OK;
}

rowmill_status rm_reduction_finish(rm_reduction *self, rm_groups_fn fn, void *context,
                                   rowmill_error *err)
{
    rm_stage stage;

    RM_TRY(rm_reduction_stage(self, fn, context, &stage, err));
    stage.stays = true;
    return rm_spread(self->runtime, &stage, err);
}
