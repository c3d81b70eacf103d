#include "engine/partial_merge.h"

#define MOST_RUNS 64
/* A range this large stays in the processor's cache. */
#define RANGE_COST (4 * RM_MIB)
/* The blocks at either end of a range are read twice, so it should span a few of each run. */
#define BLOCKS_PER_RUN 3
#define BLOCKS_PER_PORTION 8
#define RANKING_PER_ROW 40

typedef struct worker_state {
    rm_arena arena;
    rm_dictionary texts;
    rm_unpacker unpackers[MOST_RUNS];
} worker_state;

typedef struct bound {
    rowmill_bytes key;
    bool is_large; /* the range that starts here has just that key */
} bound;

struct rm_merger {
    rm_arena arena;
    rm_runtime *runtime;
    const rm_partial_table *table;
    rm_fold_fn fold;
    void *context;
    worker_state *workers;
    rm_partial_writer spill;

    rm_partial_runs runs;
    bound *bounds; /* one more than the ranges */
    size_t bound_count;
    rm_partial_writer *writer;
    uint32_t run;
    bool takes_portions;
};

rowmill_status rm_rank_parts(rm_ranked *ranked, uint32_t key_count, bool are_sorted,
                             rm_dictionary *texts, rm_arena *arena, rowmill_error *err)
{
    uint32_t *lengths, rows = 0;
    rm_vector *pieces;
    rm_ranks ranks;
    rm_batch keys;

    RM_NEW(lengths, arena, ranked->count);
    RM_NEW(pieces, arena, ranked->count);
    for (size_t p = 0; p < ranked->count; p++)
        rows += lengths[p] = ranked->parts[p].count;
    RM_TRY(rm_batch_new(rows, key_count, arena, &keys, err));
    for (uint32_t c = 0; c < key_count; c++) {
        for (size_t p = 0; p < ranked->count; p++)
            pieces[p] = ranked->parts[p].columns[c];
        keys.columns[c] = *pieces;
        if (ranked->count > 1)
            RM_TRY(rm_vector_concat(pieces, ranked->count, arena, &keys.columns[c], err));
    }
    RM_TRY(
        rm_rank_rows(&keys, are_sorted ? lengths : NULL, ranked->count, texts, arena, &ranks, err));
    ranked->ranks = ranks.of_rows;
    return rm_batch_take(&keys, ranks.examples, ranks.count, arena, &ranked->keys, err);
}

/* The memory that a block's rows take while they are merged. */
static size_t cost_of(const rm_partial_block *block, uint32_t columns)
{
    return 3 * (size_t)block->size + block->rows * (RANKING_PER_ROW + 16 * (size_t)columns);
}

typedef struct extent {
    size_t cost;
    size_t edge_cost; /* of each run's largest block */
    uint32_t columns; /* the most that any block has */
} extent;

static extent extent_of(rm_partial_runs runs)
{
    extent all = {0};

    for (size_t r = 0; r < runs.count; r++)
        for (size_t b = 0; b < runs.items[r].block_count; b++)
            all.columns = RM_MAX(all.columns, runs.items[r].blocks[b].columns);
    for (size_t r = 0; r < runs.count; r++) {
        size_t largest = 0;
        for (size_t b = 0; b < runs.items[r].block_count; b++) {
            const size_t cost = cost_of(&runs.items[r].blocks[b], all.columns);
            largest = RM_MAX(largest, cost);
            all.cost += cost;
        }
        all.edge_cost += largest;
    }
    return all;
}

static rowmill_status plan_ranges(rm_merger *self, rm_partial_runs runs, size_t fewest,
                                  rowmill_error *err)
{
    const extent all = extent_of(runs);
    const size_t each =
        RM_MIN(RM_MAX(RANGE_COST, BLOCKS_PER_RUN * all.edge_cost), all.cost / RM_MAX(fewest, 1));
    const rm_partial_block **blocks;
    size_t count = 0, cost = 0;

    self->runs = runs;
    RM_TRY(rm_partial_sorted_blocks(runs, &self->arena, &blocks, &count, err));
    self->bound_count = 0;
    RM_PUSH(self->bounds, self->bound_count, &self->arena, (bound){.key = runs.start});
    for (size_t first = 0, end = 0; first < count; first = end) {
        const rowmill_bytes key = blocks[first]->first;
        size_t own = 0;

        for (; end < count && rm_equal(blocks[end]->first, key); end++)
            own += cost_of(blocks[end], all.columns);
        if (runs.start.data && rm_compare(key, runs.start) < 0)
            continue;
        const bool is_large = own > all.edge_cost + rm_runtime_working(self->runtime) / 4;
        if (is_large || (first && cost >= each)) {
            RM_PUSH(self->bounds, self->bound_count, &self->arena, ((bound){key, is_large}));
            cost = 0;
        }
        cost += is_large ? 0 : own;
        if (!is_large)
            continue;
        /* With a zero byte, it sorts straight after the key. */
        const rowmill_bytes after = {rm_arena_copy(&self->arena, key), key.size + 1};
        RM_NEED(after.data);
        RM_PUSH(self->bounds, self->bound_count, &self->arena, ((bound){after, false}));
    }
    RM_PUSH(self->bounds, self->bound_count, &self->arena, (bound){.key = runs.limit});
    return ROWMILL_OK;
}

/* How many of the first runs can be read at once: at least two, if there are that many. */
static size_t runs_at_once(const rm_merger *self, const rm_partial_run *runs, size_t count)
{
    const size_t budget = rm_runtime_working(self->runtime) / (BLOCKS_PER_RUN + 2);

    for (count = RM_MIN(count, (size_t)MOST_RUNS); count > 2; count -= count / 8 + 1)
        if (extent_of((rm_partial_runs){.items = (rm_partial_run *)runs, .count = count})
                .edge_cost <= budget)
            break;
    return count;
}

static rowmill_status fold_runs(rm_merger *self, rm_partial_runs some, rm_partial_runs *out,
                                rowmill_error *err)
{
    const bool subtracts = some.items->subtracts;
    const size_t before = out->count;

    for (size_t r = 0; r < some.count; r++)
        some.items[r].subtracts = false;
    RM_TRY(plan_ranges(self, some, self->runtime->threads, err));
    rm_partial_forget(&self->spill);
    RM_TRY(rm_merger_write(self, &self->spill, true, err));
    RM_TRY(rm_partial_adopt(&self->spill, self->table->number, &self->arena, out, err));
    if (out->count > before)
        out->items[before].subtracts = subtracts;
    return ROWMILL_OK;
}

/* One round, which keeps the order of the runs. */
static rowmill_status thin_out(rm_merger *self, rm_partial_runs *runs, rowmill_error *err)
{
    rm_partial_runs fewer = {.start = runs->start, .limit = runs->limit};

    if (!self->spill.file.env)
        RM_TRY(rm_partial_create(self->runtime->env, self->runtime->temp_folder, RM_OPEN_SCRATCH,
                                 &self->spill, err));
    for (size_t first = 0, count; first < runs->count; first += count) {
        rm_partial_run *some = runs->items + first;
        for (count = 1; first + count < runs->count && some[count].subtracts == some->subtracts &&
                        !some->stands_alone;)
            count++;
        if ((count = runs_at_once(self, some, count)) > 1)
            RM_TRY(fold_runs(self, (rm_partial_runs){some, count, runs->start, runs->limit}, &fewer,
                             err));
        else
            RM_PUSH(fewer.items, fewer.count, &self->arena, *some);
    }
    *runs = fewer;
    return ROWMILL_OK;
}

rowmill_status rm_merger_open(rm_runtime *runtime, const rm_partial_table *table,
                              rm_partial_runs runs, size_t fewest, rm_fold_fn fold, void *context,
                              rm_merger **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_merger *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_merger){
        .arena = arena, .runtime = runtime, .table = table, .fold = fold, .context = context};
    *out = self;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    for (size_t before = SIZE_MAX;
         runs.count < before && runs_at_once(self, runs.items, runs.count) < runs.count;) {
        before = runs.count;
        RM_TRY(thin_out(self, &runs, err));
    }
    return plan_ranges(self, runs, RM_MAX(fewest, runtime->threads), err);
}

size_t rm_merger_ranges(const rm_merger *merger)
{
    return merger->bound_count - 1;
}

static rowmill_status read_run(rm_merger *self, const rm_merge_cursor *at,
                               const rm_partial_run *run, size_t slot, rm_batch *out,
                               rowmill_error *err)
{
    worker_state *own = &self->workers[at->worker];

    return rm_partial_read(self->runtime->env, self->table, run, self->bounds[at->range].key,
                           self->bounds[at->range + 1].key, &own->unpackers[slot], &own->arena, out,
                           err);
}

static rowmill_status read_portion(rm_merger *self, rm_merge_cursor *at, rm_batch *out,
                                   bool *subtracts, rowmill_error *err)
{
    const rowmill_bytes key = self->bounds[at->range].key;

    for (*out = (rm_batch){0}; out->count == 0 && at->run < self->runs.count;) {
        rm_partial_run some = self->runs.items[at->run];

        while (at->block + 1 < some.block_count &&
               rm_compare(some.blocks[at->block + 1].first, key) < 0)
            at->block++;
        some.blocks += at->block;
        some.block_count = RM_MIN(some.block_count - at->block, (size_t)BLOCKS_PER_PORTION);
        at->block += some.block_count;
        if (some.block_count && rm_compare(some.blocks->first, key) <= 0) {
            *subtracts = some.subtracts;
            RM_TRY(read_run(self, at, &some, 0, out, err));
        } else {
            at->run++;
            at->block = 0;
        }
    }
    at->goes_on = out->count > 0;
    return ROWMILL_OK;
}

rowmill_status rm_merger_read(rm_merger *merger, rm_merge_cursor *at, rm_ranked *out,
                              rm_arena **arena, rowmill_error *err)
{
    worker_state *own = &merger->workers[at->worker];
    const bool is_portion = at->takes_portions && merger->bounds[at->range].is_large;
    size_t count = 0;
    bool *subtracts;
    rm_batch *parts;

    rm_arena_reset(*arena = &own->arena);
    RM_NEW(parts, *arena, merger->runs.count);
    RM_NEW(subtracts, *arena, merger->runs.count);
    if (is_portion) {
        RM_TRY(read_portion(merger, at, parts, subtracts, err));
        count = at->goes_on;
    }
    for (size_t r = 0; !is_portion && r < merger->runs.count; r++) {
        RM_TRY(read_run(merger, at, &merger->runs.items[r], r, &parts[count], err));
        subtracts[count] = merger->runs.items[r].subtracts;
        count += parts[count].count > 0;
    }
    *out = (rm_ranked){.parts = parts, .subtracts = subtracts, .count = count};
    return count ? rm_rank_parts(out, merger->table->key.count, true, &own->texts, *arena, err)
                 : ROWMILL_OK;
}

static rowmill_status write_range(void *context, size_t range, unsigned worker, rowmill_error *err)
{
    rm_merger *self = context;
    rm_merge_cursor at = {.range = range, .worker = worker, .takes_portions = self->takes_portions};
    rm_ranked ranked;
    rm_arena *arena;
    rm_batch rows;

    do {
        RM_TRY(rm_merger_read(self, &at, &ranked, &arena, err));
        if (ranked.count == 0)
            break;
        RM_TRY(self->fold(self->context, self->table, worker, &ranked, arena, &rows, err));
        RM_TRY(rm_partial_add(self->writer, self->table, self->run, range, &rows, arena, err));
    } while (at.goes_on);
    return ROWMILL_OK;
}

rowmill_status rm_merger_write(rm_merger *merger, rm_partial_writer *writer, bool takes_portions,
                               rowmill_error *err)
{
    merger->takes_portions = takes_portions;
    merger->writer = writer;
    merger->run = rm_partial_new_run(writer);
    return rm_run_stage(merger->runtime, "merging", rm_merger_ranges(merger), write_range, merger,
                        err);
}

void rm_merger_close(rm_merger *merger)
{
    if (!merger)
        return;
    for (unsigned w = 0; merger->workers && w < merger->runtime->threads; w++) {
        worker_state *worker = &merger->workers[w];
        rm_arena_free(&worker->arena);
        rm_dictionary_free(&worker->texts);
        for (size_t r = 0; r < MOST_RUNS; r++)
            rm_unpacker_free(&worker->unpackers[r]);
    }
    rm_partial_close(&merger->spill);
    rm_arena_free(&merger->arena);
}
