#include "engine/shuffle.h"

#include "engine/piece.h"
#include "fs/file.h"

#define EXTENT_SIZE (512 * RM_KIB)
/* Huge pages by the hundred are slow to come where memory has to be compacted first, or a virtual
 * machine has given its free ones back to the host. */
#define MOST_ON_HUGE_PAGES (96 * RM_MIB)
#define SAMPLES_PER_RANGE 32
#define SAMPLED_KEY_BYTES (4 * RM_MIB)
/* What sorting or grouping takes for a row, beside its columns. */
#define BYTES_PER_ROW 48

/* Pieces of one partition that lie end to end, in memory or in the spill file. */
typedef struct extent {
    union {
        const char *data;
        uint64_t offset;
    };
    uint32_t size, rows;
} extent;

typedef struct bin {
    rm_buffer extents;
    size_t spilled; /* how many of them, from the first, are in the file */
} bin;

typedef struct worker_state {
    bin *bins;
    rm_arena held, scratch;
    rm_unpacker unpacker;
    size_t held_size;
    rm_file spill;
} worker_state;

struct rm_shuffle {
    rm_arena arena;
    rm_runtime *runtime;
    const rm_type *types;
    uint32_t width;
    rm_partitioner partitioner;
    size_t share; /* of the memory, for each worker */
    worker_state *workers;
    unsigned worker_count;
};

static rowmill_status open_for(rm_runtime *runtime, unsigned workers, const rm_type *types,
                               uint32_t width, const rm_partitioner *partitioner, size_t memory,
                               rm_shuffle **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_shuffle *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_shuffle){.arena = arena,
                         .runtime = runtime,
                         .types = types,
                         .width = width,
                         .partitioner = *partitioner,
                         .share = memory / workers};
    *out = self;
    RM_NEW_ZERO(self->workers, &self->arena, workers);
    for (; self->worker_count < workers; self->worker_count++)
        RM_NEW_ZERO(self->workers[self->worker_count].bins, &self->arena, partitioner->count);
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_open(rm_runtime *runtime, const rm_type *types, uint32_t width,
                               const rm_partitioner *partitioner, size_t memory, rm_shuffle **out,
                               rowmill_error *err)
{
    return open_for(runtime, runtime->threads, types, width, partitioner, memory, out, err);
}

void rm_shuffle_close(rm_shuffle *shuffle)
{
    if (!shuffle)
        return;
    for (unsigned w = 0; w < shuffle->worker_count; w++) {
        worker_state *worker = &shuffle->workers[w];
        for (uint32_t p = 0; p < shuffle->partitioner.count; p++)
            rm_buffer_free(&worker->bins[p].extents);
        rm_arena_free(&worker->held);
        rm_arena_free(&worker->scratch);
        rm_unpacker_free(&worker->unpacker);
        rm_file_close(&worker->spill);
    }
    rm_arena_free(&shuffle->arena);
}

static size_t extent_count(const bin *partition)
{
    return partition->extents.size / sizeof(extent);
}

/* Moves a bin's pieces to the spill file, by way of `pending`, joining neighbours. */
static rowmill_status spill_bin(bin *partition, rm_file *file, rm_buffer *pending,
                                rowmill_error *err)
{
    extent *extents = (extent *)partition->extents.data;
    size_t kept = partition->spilled;

    for (size_t e = kept, count = extent_count(partition); e < count; e++) {
        const extent piece = extents[e];
        if (kept == partition->spilled || extents[kept - 1].size + (size_t)piece.size > EXTENT_SIZE)
            extents[kept++] = (extent){.offset = file->written + pending->size};
        extents[kept - 1].size += piece.size;
        extents[kept - 1].rows += piece.rows;
        rm_put(pending, piece.data, piece.size);
        RM_TRY(rm_buffer_check(pending, err));
        if (pending->size >= EXTENT_SIZE) {
            RM_TRY(rm_file_append(file, rm_buffer_bytes(pending), err));
            pending->size = 0;
        }
    }
    partition->spilled = kept;
    partition->extents.size = kept * sizeof(extent);
    return ROWMILL_OK;
}

static rowmill_status spill(rm_shuffle *self, worker_state *worker, rowmill_error *err)
{
    const uint64_t before = worker->spill.written;
    rm_buffer pending = {0};
    rowmill_status status = worker->spill.env
                                ? ROWMILL_OK
                                : rm_file_open(self->runtime->env, self->runtime->temp_folder,
                                               RM_OPEN_SCRATCH, &worker->spill, err);

    for (uint32_t p = 0; status == ROWMILL_OK && p < self->partitioner.count; p++)
        status = spill_bin(&worker->bins[p], &worker->spill, &pending, err);
    if (status == ROWMILL_OK)
        status = rm_file_append(&worker->spill, rm_buffer_bytes(&pending), err);
    else if (status == ROWMILL_IO || status == ROWMILL_NOT_FOUND)
        rm_error_append(err, "; --temp-dir chooses another folder");
    rm_buffer_free(&pending);
    rm_count(self->runtime, "BYTES_SPILLED", (int64_t)(worker->spill.written - before));
    rm_arena_reset(&worker->held);
    worker->held_size = 0;
    return status;
}

/* Sets *order to the rows by partition, and (*ends)[p] to where those of partition p end. */
static rowmill_status order_by_partition(const rm_shuffle *self, const rm_batch *rows,
                                         rm_arena *arena, uint32_t **order, uint32_t **ends,
                                         rowmill_error *err)
{
    const uint32_t count = rows->count, ties = self->partitioner.ties;
    uint32_t *partitions, *places, *sorted;
    rm_vector *ordering;

    RM_NEW(ordering, arena, 1 + ties);
    memcpy(ordering, rows->columns, (1 + ties) * sizeof *ordering);
    RM_TRY(rm_vector_flatten(ordering, arena, ordering, err));
    RM_NEW(partitions, arena, count);
    RM_NEW(sorted, arena, count);
    RM_NEW_ZERO(places, arena, self->partitioner.count + 1);
    rm_partition_rows(&self->partitioner, ordering, partitions);
    for (uint32_t row = 0; row < count; row++)
        places[partitions[row] + 1]++;
    for (uint32_t p = 1; p < self->partitioner.count; p++)
        places[p] += places[p - 1];
    for (uint32_t row = 0; row < count; row++)
        sorted[places[partitions[row]]++] = row;
    *order = sorted;
    *ends = places;
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_add(rm_shuffle *shuffle, unsigned worker, const rm_batch *rows,
                              rowmill_error *err)
{
    worker_state *state = &shuffle->workers[worker];
    const size_t pieces = RM_MIN(shuffle->partitioner.count, rows->count);
    uint32_t *order, *ends;
    rm_packer packer;
    char *start;

    if (rows->count == 0)
        return ROWMILL_OK;
    rm_arena_reset(&state->scratch);
    RM_TRY(order_by_partition(shuffle, rows, &state->scratch, &order, &ends, err));
    RM_TRY(rm_packer_prepare(rows, &state->scratch, &packer, err));
    const size_t room = packer.body_size + pieces * packer.piece_overhead;
    if (state->held_size && state->held_size + room > shuffle->share)
        RM_TRY(spill(shuffle, state, err));
    state->held.small_pages = state->held_size > MOST_ON_HUGE_PAGES;
    RM_NEW(start, &state->held, room);

    char *at = start;
    for (uint32_t p = 0, first = 0; p < shuffle->partitioner.count; first = ends[p++]) {
        if (ends[p] == first)
            continue;
        char *end = rm_pack_piece(&packer, order + first, ends[p] - first, at);
        rm_put(&state->bins[p].extents,
               &(extent){.data = at, .size = (uint32_t)(end - at), .rows = ends[p] - first},
               sizeof(extent));
        RM_TRY(rm_buffer_check(&state->bins[p].extents, err));
        at = end;
    }
    rm_arena_shrink(&state->held, start, (size_t)(at - start));
    state->held_size += (size_t)(at - start) + 2 * pieces * sizeof(extent);
    return ROWMILL_OK;
}

size_t rm_shuffle_partitions(const rm_shuffle *shuffle)
{
    return shuffle->partitioner.count;
}

/* A walk over the extents of one partition. */
typedef struct walk {
    const rm_shuffle *shuffle;
    size_t partition;
    unsigned worker;
    size_t next;
} walk;

static const extent *peek(walk *at)
{
    for (; at->worker < at->shuffle->worker_count; at->worker++, at->next = 0) {
        const bin *partition = &at->shuffle->workers[at->worker].bins[at->partition];
        if (at->next < extent_count(partition))
            return (const extent *)partition->extents.data + at->next;
    }
    return NULL;
}

typedef struct amount {
    uint64_t size, rows;
} amount;

static uint64_t cost_of(const rm_shuffle *self, amount total)
{
    return total.size + total.rows * (9 * (uint64_t)self->width + BYTES_PER_ROW);
}

/* What the extents from `at` on come to, as many as fit into `budget` but at least one. */
static amount measure(walk at, uint64_t budget)
{
    amount total = {0};

    for (const extent *next; (next = peek(&at)); at.next++) {
        const amount more = {total.size + next->size, total.rows + next->rows};
        if (total.rows && cost_of(at.shuffle, more) > budget)
            break;
        total = more;
    }
    return total;
}

uint64_t rm_shuffle_rows(const rm_shuffle *shuffle, size_t partition)
{
    return measure((walk){.shuffle = shuffle, .partition = partition}, UINT64_MAX).rows;
}

typedef struct reading {
    rm_portion_fn fn;
    void *context;
    rm_arena *scratch;
    rm_unpacker *unpacker;
    uint64_t budget;
} reading;

static rowmill_status unpack_extent(const walk *at, const extent *next, const reading *how,
                                    rm_buffer *spilled, rowmill_error *err)
{
    const worker_state *owner = &at->shuffle->workers[at->worker];
    const bin *partition = &owner->bins[at->partition];

    if (at->next >= partition->spilled) {
        for (size_t line = 0;
             at->next + 1 < extent_count(partition) && line < RM_MIN(next[1].size, 4096U);
             line += 64)
            __builtin_prefetch(next[1].data + line);
        return rm_unpacker_add(how->unpacker, rm_bytes(next->data, next->size), err);
    }
    RM_NEED(rm_buffer_room(spilled, next->size));
    RM_TRY(rm_file_read(&owner->spill, next->offset, spilled->data, next->size, err));
    return rm_unpacker_add(how->unpacker, rm_bytes(spilled->data, next->size), err);
}

/* Decodes the next extents that fit into `budget`, in the scratch arena, which it resets. */
static rowmill_status load(walk *at, uint64_t budget, const reading *how, rm_batch *out,
                           rowmill_error *err)
{
    const uint32_t rows = (uint32_t)measure(*at, budget).rows;
    rowmill_status status = ROWMILL_OK;
    rm_buffer spilled = {0};

    rm_arena_reset(how->scratch);
    RM_TRY(rm_check_cancelled(at->shuffle->runtime, err));
    RM_TRY(rm_unpacker_start(how->unpacker, rows, at->shuffle->types, at->shuffle->width,
                             how->scratch, err));
    for (const extent *next; status == ROWMILL_OK && how->unpacker->row < rows && (next = peek(at));
         at->next++)
        status = unpack_extent(at, next, how, &spilled, err);
    rm_buffer_free(&spilled);
    if (status == ROWMILL_OK)
        *out = rm_unpacker_finish(how->unpacker);
    return status;
}

static rowmill_status read_partition(rm_shuffle *self, size_t partition, const reading *how,
                                     rowmill_error *err);

/* Draws a sample of the partition's keys and ties, for `ranges` ranges. */
static rowmill_status resample(const rm_shuffle *self, size_t partition, amount total,
                               size_t ranges, const reading *how, rm_arena *arena,
                               rm_partitioner *out, rowmill_error *err)
{
    const uint64_t wanted = rm_clamp(SAMPLED_KEY_BYTES / (total.size / total.rows + 1), 8,
                                     ranges * SAMPLES_PER_RANGE),
                   step = total.rows / wanted + 1;
    rm_batch rows, *parts = NULL, sample;
    size_t count = 0;
    uint64_t next = step / 2;

    for (walk at = {.shuffle = self, .partition = partition}; peek(&at); next -= rows.count) {
        uint32_t *picks, picked = 0;
        RM_TRY(load(&at, how->budget / 2, how, &rows, err));
        RM_NEW(picks, how->scratch, rows.count / step + 1);
        for (; next < rows.count; next += step)
            picks[picked++] = (uint32_t)next;
        RM_TRY(rm_batch_take(&(rm_batch){rows.count, 1 + self->partitioner.ties, rows.columns},
                             picks, picked, how->scratch, &sample, err));
        RM_TRY(rm_batch_concat(&sample, 1, arena, &sample, err));
        RM_PUSH(parts, count, arena, sample);
    }
    RM_TRY(rm_batch_concat(parts, count, arena, &sample, err));
    return rm_partition_by_sample(&sample, self->partitioner.ties, ranges, arena, out, err);
}

/* Shuffles a partition that is too large once more, into ranges. */
static rowmill_status divide(rm_shuffle *self, size_t partition, amount total, const reading *how,
                             rowmill_error *err)
{
    const size_t ranges = rm_clamp(cost_of(self, total) / (how->budget / 3), 4, 256);
    rm_partitioner partitioner;
    rm_shuffle *inner = NULL;
    rm_arena arena = {0};
    rm_batch rows;

    rowmill_status status =
        resample(self, partition, total, ranges, how, &arena, &partitioner, err);
    if (status == ROWMILL_OK)
        status = open_for(self->runtime, 1, self->types, self->width, &partitioner, how->budget / 4,
                          &inner, err);
    for (walk at = {.shuffle = self, .partition = partition}; status == ROWMILL_OK && peek(&at);)
        if ((status = load(&at, how->budget / 4, how, &rows, err)) == ROWMILL_OK)
            status = rm_shuffle_add(inner, 0, &rows, err);
    /* Each level of division gives its memory back before the next one starts. */
    if (status == ROWMILL_OK && (status = spill(inner, inner->workers, err)) == ROWMILL_OK) {
        rm_arena_free(&inner->workers->held);
        rm_arena_free(&inner->workers->scratch);
    }
    for (size_t p = 0; status == ROWMILL_OK && p < partitioner.count; p++)
        status = read_partition(inner, p, how, err);
    rm_shuffle_close(inner);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status read_partition(rm_shuffle *self, size_t partition, const reading *how,
                                     rowmill_error *err)
{
    enum { TOO_FEW_TO_DIVIDE = 4 };
    walk at = {.shuffle = self, .partition = partition};
    const amount total = measure(at, UINT64_MAX);
    const bool one_key = rm_partition_is_one_key(&self->partitioner, partition);
    rm_batch rows;

    if (cost_of(self, total) > how->budget && total.rows > TOO_FEW_TO_DIVIDE && !one_key)
        return divide(self, partition, total, how, err);
    while (peek(&at)) {
        RM_TRY(load(&at, one_key ? how->budget : UINT64_MAX, how, &rows, err));
        RM_TRY(how->fn(how->context, &rows, peek(&at) != NULL, how->scratch, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_read(rm_shuffle *shuffle, size_t partition, unsigned worker,
                               rm_portion_fn fn, void *context, rowmill_error *err)
{
    const reading how = {fn, context, &shuffle->workers[worker].scratch,
                         &shuffle->workers[worker].unpacker,
                         rm_runtime_working(shuffle->runtime) / 2};

    return read_partition(shuffle, partition, &how, err);
}
