#include "engine/shuffle_state.h"

#include <stdlib.h>

#define ONE_KEY_PORTION (8 * RM_MIB)
/* It stays in the nearer caches, beside its reader's table. */
#define STREAMED_PORTION (256 * RM_KIB)
#define EXTENTS_IN_LIST 64
#define SAMPLES_PER_RANGE 32
#define SAMPLED_KEY_BYTES (4 * RM_MIB)
/* What sorting or grouping takes for a row, beside its columns. */
#define BYTES_PER_ROW 48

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
    rm_shuffle_empty(shuffle);
    for (unsigned w = 0; w < shuffle->worker_count; w++) {
        worker_state *worker = &shuffle->workers[w];
        rm_buffer_free(&worker->listing);
        rm_arena_free(&worker->scratch);
        rm_unpacker_free(&worker->unpacker);
    }
    rm_arena_free(&shuffle->arena);
}

static size_t extent_count(const bin *partition)
{
    return partition->extents.size / sizeof(extent);
}

/* All of the bin's extents are spilled. */
static void file_extents(bin *partition, const rm_file *file, rm_buffer *pending)
{
    const extent list = {.offset = file->written + pending->size,
                         .rows = (uint32_t)partition->spilled};

    rm_put(pending, &partition->last_list, sizeof list);
    rm_put_bytes(pending, rm_buffer_bytes(&partition->extents));
    for (uint32_t e = 0; e < list.rows; e++)
        partition->filed_rows += ((const extent *)partition->extents.data)[e].rows;
    partition->last_list = list;
    partition->filed += list.rows;
    partition->extents.size = partition->spilled = 0;
}

/* Moves a bin's pieces to the spill file, by way of `pending`, joining neighbours. */
static rowmill_status spill_bin(bin *partition, rm_file *file, rm_buffer *pending,
                                rowmill_error *err)
{
    extent *extents = (extent *)partition->extents.data;
    size_t kept = partition->spilled;

    for (size_t e = kept, count = extent_count(partition); e < count; e++) {
        const extent piece = extents[e];
        if (kept == partition->spilled || extents[kept - 1].task != piece.task ||
            extents[kept - 1].size + (size_t)piece.size > EXTENT_SIZE)
            extents[kept++] = (extent){.offset = file->written + pending->size, .task = piece.task};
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
    if (kept >= EXTENTS_IN_LIST)
        file_extents(partition, file, pending);
    return rm_buffer_check(pending, err);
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
    rm_buffer_free(&pending);
    rm_count(self->runtime, "BYTES_SPILLED", (int64_t)(worker->spill.written - before));
    rm_arena_reset(&worker->held);
    worker->held_size = 0;
    return status;
}

/* Sets *order to the rows by partition, and (*ends)[p] to where those of partition p end. */
static rowmill_status order_by_partition(const rm_shuffle *self, const uint32_t *partitions,
                                         uint32_t count, rm_arena *arena, uint32_t **order,
                                         uint32_t **ends, rowmill_error *err)
{
    uint32_t *places, *sorted;

    RM_NEW(sorted, arena, count);
    RM_NEW_ZERO(places, arena, self->partitioner.count + 1);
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

static rowmill_status add_rows(rm_shuffle *shuffle, unsigned worker, const rm_batch *rows,
                               const uint32_t *partitions, rowmill_error *err)
{
    worker_state *state = &shuffle->workers[worker];
    const size_t pieces = RM_MIN(shuffle->partitioner.count, rows->count);
    uint32_t *order, *ends;
    rm_packer packer;
    char *start;

    RM_TRY(
        order_by_partition(shuffle, partitions, rows->count, &state->scratch, &order, &ends, err));
    /* A reader in another process would not know how much room abridged pieces need. */
    RM_TRY((shuffle->runtime->cluster ? rm_packer_prepare : rm_packer_prepare_abridged)(
        rows, &state->scratch, &packer, err));
    state->left_out = RM_MAX(state->left_out, packer.left_out);
    const size_t room = packer.body_size + pieces * packer.piece_overhead;
    if (state->held_size && state->held_size + room > shuffle->share)
        RM_TRY(spill(shuffle, state, err));

    RM_NEW(start, &state->held, room);

    char *at = start;
    for (uint32_t p = 0, first = 0; p < shuffle->partitioner.count; first = ends[p++]) {
        if (ends[p] == first)
            continue;
        char *end = rm_pack_piece(&packer, order + first, ends[p] - first, at);
        rm_put(&state->bins[p].extents,
               &(extent){{at}, (uint32_t)(end - at), ends[p] - first, state->task}, sizeof(extent));
        RM_TRY(rm_buffer_check(&state->bins[p].extents, err));
        at = end;
    }
    rm_arena_shrink(&state->held, start, (size_t)(at - start));
    state->held_size += (size_t)(at - start) + 2 * pieces * sizeof(extent);
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_add(rm_shuffle *shuffle, unsigned worker, const rm_batch *rows,
                              rowmill_error *err)
{
    rm_arena *arena = &shuffle->workers[worker].scratch;
    const uint32_t width = 1 + shuffle->partitioner.ties;
    uint32_t *partitions;
    rm_vector *ordering;

    if (rows->count == 0)
        return ROWMILL_OK;
    rm_arena_reset(arena);
    RM_NEW(ordering, arena, width);
    memcpy(ordering, rows->columns, width * sizeof *ordering);
    RM_TRY(rm_vector_flatten(ordering, arena, ordering, err));
    RM_NEW(partitions, arena, rows->count);
    rm_partition_rows(&shuffle->partitioner, ordering, partitions);
    return add_rows(shuffle, worker, rows, partitions, err);
}

rowmill_status rm_shuffle_add_hashed(rm_shuffle *shuffle, unsigned worker, const rm_batch *rows,
                                     uint32_t *hashes, rowmill_error *err)
{
    rm_arena_reset(&shuffle->workers[worker].scratch);
    rm_partition_hashes(&shuffle->partitioner, rows->count, hashes);
    return add_rows(shuffle, worker, rows, hashes, err);
}

void rm_shuffle_stream(rm_shuffle *shuffle, rm_rekey_fn rekey, void *context)
{
    shuffle->rekey = rekey;
    shuffle->context = context;
}

rowmill_status rm_shuffle_put(rm_shuffle *self, size_t partition, extent pieces, rowmill_error *err)
{
    worker_state *state = self->workers;

    if (state->held_size && state->held_size + pieces.size > self->share)
        RM_TRY(spill(self, state, err));
    RM_NEED(pieces.data = rm_arena_copy(&state->held, rm_bytes(pieces.data, pieces.size)));
    state->held_size += pieces.size + RM_PAD + 2 * sizeof pieces;
    rm_put(&state->bins[partition].extents, &pieces, sizeof pieces);
    return rm_buffer_check(&state->bins[partition].extents, err);
}

void rm_shuffle_empty(rm_shuffle *self)
{
    for (worker_state *worker = self->workers; worker < self->workers + self->worker_count;
         worker++) {
        for (uint32_t p = 0; p < self->partitioner.count; p++) {
            rm_buffer_free(&worker->bins[p].extents);
            worker->bins[p] = (bin){0};
        }
        rm_arena_free(&worker->held);
        worker->held_size = 0;
        rm_file_close(&worker->spill);
    }
}

void rm_shuffle_set_task(rm_shuffle *shuffle, unsigned worker, uint32_t task)
{
    shuffle->workers[worker].task = task;
    shuffle->is_ordered = true;
}

size_t rm_shuffle_partitions(const rm_shuffle *shuffle)
{
    return shuffle->partitioner.count;
}

/* One task's extents lie in one array, in the order that they were added. */
static int compare_listed(const void *a, const void *b)
{
    const extent *x = ((const listed *)a)->extent, *y = ((const listed *)b)->extent;

    return x->task != y->task ? (x->task > y->task) - (x->task < y->task) : (x > y) - (x < y);
}

/* Puts all of a bin's extents in the order that they were added. `to[-1]` is overwritten. */
static rowmill_status gather_extents(const bin *own, const rm_file *spill, extent *to,
                                     rowmill_error *err)
{
    extent list = own->last_list;

    if (own->extents.size)
        memcpy(to + own->filed, own->extents.data, own->extents.size);
    for (extent *at = to + own->filed; at > to; list = at[-1]) {
        at -= list.rows;
        RM_TRY(rm_file_read(spill, list.offset, at - 1, (1 + list.rows) * sizeof *at, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_walk(const rm_shuffle *self, size_t partition, rm_buffer *listing,
                               walk *out, rowmill_error *err)
{
    const worker_state *const end = self->workers + self->worker_count;
    size_t count = 0, left_out = 0;

    for (const worker_state *owner = self->workers; owner < end; owner++)
        count += owner->bins[partition].filed + extent_count(&owner->bins[partition]);
    listing->size = 0;
    RM_NEED(rm_buffer_room(listing,
                           count * sizeof(listed) + (count + self->worker_count) * sizeof(extent)));
    listed *const first = (listed *)listing->data, *next = first;
    extent *extents = (extent *)(first + count);
    for (const worker_state *owner = self->workers; owner < end; owner++) {
        const bin *own = &owner->bins[partition];
        left_out = RM_MAX(left_out, owner->left_out);
        RM_TRY(gather_extents(own, &owner->spill, ++extents, err));
        for (size_t e = 0; e < own->filed + extent_count(own); e++)
            *next++ = (listed){extents++, e < own->filed + own->spilled ? &owner->spill : NULL};
    }
    if (self->is_ordered)
        qsort(first, count, sizeof *first, compare_listed);
    *out = (walk){self, first, next, left_out};
    return ROWMILL_OK;
}

static const extent *peek(const walk *at)
{
    return at->next < at->end ? at->next->extent : NULL;
}

typedef struct amount {
    uint64_t size, rows;
} amount;

static uint64_t cost_of(const walk *at, amount total)
{
    return total.size +
           total.rows * (9 * (uint64_t)at->shuffle->width + BYTES_PER_ROW + at->left_out);
}

/* What the extents from `at` on come to, as many as fit into `budget` but at least one. */
static amount measure(walk at, uint64_t budget)
{
    amount total = {0};

    for (const extent *next; (next = peek(&at)); at.next++) {
        const amount more = {total.size + next->size, total.rows + next->rows};
        if (total.rows && cost_of(&at, more) > budget)
            break;
        total = more;
    }
    return total;
}

uint64_t rm_shuffle_rows(const rm_shuffle *shuffle, size_t partition)
{
    uint64_t rows = shuffle->parcel_rows ? shuffle->parcel_rows[partition] : 0;

    for (unsigned w = 0; w < shuffle->worker_count; w++) {
        const bin *own = &shuffle->workers[w].bins[partition];
        rows += own->filed_rows;
        for (size_t e = 0; e < extent_count(own); e++)
            rows += ((const extent *)own->extents.data)[e].rows;
    }
    return rows;
}

typedef struct reading {
    rm_portion_fn fn;
    void *context;
    rm_arena *scratch;
    rm_unpacker *unpacker;
    walk **going_on;
    uint64_t budget;
} reading;

rowmill_status rm_extent_bytes(const walk *at, rm_buffer *room, rowmill_bytes *out,
                               rowmill_error *err)
{
    const extent *next = peek(at);

    if (!at->next->spill) {
        const extent *after =
            at->next + 1 < at->end && !at->next[1].spill ? at->next[1].extent : NULL;
        for (size_t line = 0; after && line < RM_MIN(after->size, 4096U); line += 64)
            __builtin_prefetch(after->data + line);
        *out = rm_bytes(next->data, next->size);
        return ROWMILL_OK;
    }
    RM_NEED(rm_buffer_room(room, next->size));
    *out = rm_bytes(room->data, next->size);
    return rm_file_read(at->next->spill, next->offset, room->data, next->size, err);
}

/* Decodes the next extents that fit into `budget`, in the scratch arena, which it resets. */
static rowmill_status load(walk *at, uint64_t budget, const reading *how, rm_batch *out,
                           rowmill_error *err)
{
    const uint32_t rows = (uint32_t)measure(*at, budget).rows;
    rowmill_status status = ROWMILL_OK;
    rm_buffer spilled = {0};
    rowmill_bytes pieces;

    rm_arena_reset(how->scratch);
    RM_TRY(rm_check_cancelled(at->shuffle->runtime, err));
    RM_TRY(rm_unpacker_start(how->unpacker, rows, at->shuffle->types, at->shuffle->width,
                             how->scratch, err));
    for (; status == ROWMILL_OK && how->unpacker->row < rows && peek(at); at->next++)
        if ((status = rm_extent_bytes(at, &spilled, &pieces, err)) == ROWMILL_OK)
            status = rm_unpacker_add(how->unpacker, pieces, err);
    rm_buffer_free(&spilled);
    if (status == ROWMILL_OK)
        *out = rm_unpacker_finish(how->unpacker);
    return status;
}

static rowmill_status load_keyed(walk *at, uint64_t budget, const reading *how, rm_batch *out,
                                 rowmill_error *err)
{
    const rm_shuffle *self = at->shuffle;

    RM_TRY(load(at, budget, how, out, err));
    return self->rekey ? self->rekey(self->context, out, how->scratch, err) : ROWMILL_OK;
}

static rowmill_status read_partition(rm_shuffle *self, size_t partition, unsigned worker,
                                     const reading *how, rowmill_error *err);

/* Draws a sample of the partition's keys and ties, for `ranges` ranges. */
static rowmill_status resample(walk at, amount total, size_t ranges, const reading *how,
                               rm_arena *arena, rm_partitioner *out, rowmill_error *err)
{
    const rm_shuffle *self = at.shuffle;
    const uint64_t wanted =
                       rm_clamp(SAMPLED_KEY_BYTES / (total.size / total.rows + at.left_out + 1), 8,
                                ranges * SAMPLES_PER_RANGE),
                   step = total.rows / wanted + 1;
    rm_batch rows, *parts = NULL, sample;
    size_t count = 0;
    uint64_t next = step / 2;

    for (; peek(&at); next -= rows.count) {
        uint32_t *picks, picked = 0;
        RM_TRY(load_keyed(&at, how->budget / 2, how, &rows, err));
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
static rowmill_status divide(walk at, amount total, const reading *how, rowmill_error *err)
{
    const rm_shuffle *self = at.shuffle;
    const size_t ranges = rm_clamp(cost_of(&at, total) / (how->budget / 3), 4, 256);
    rm_partitioner partitioner;
    rm_shuffle *inner = NULL;
    rm_arena arena = {0};
    rm_batch rows;

    rowmill_status status = resample(at, total, ranges, how, &arena, &partitioner, err);
    if (status == ROWMILL_OK)
        status = open_for(self->runtime, 1, self->types, self->width, &partitioner, how->budget / 4,
                          &inner, err);
    while (status == ROWMILL_OK && peek(&at))
        if ((status = load_keyed(&at, how->budget / 4, how, &rows, err)) == ROWMILL_OK)
            status = rm_shuffle_add(inner, 0, &rows, err);
    /* Each level of division gives its memory back before the next one starts. */
    if (status == ROWMILL_OK && (status = spill(inner, inner->workers, err)) == ROWMILL_OK) {
        rm_arena_free(&inner->workers->held);
        rm_arena_free(&inner->workers->scratch);
    }
    for (size_t p = 0; status == ROWMILL_OK && p < partitioner.count; p++)
        status = read_partition(inner, p, 0, how, err);
    rm_shuffle_close(inner);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status read_partition(rm_shuffle *self, size_t partition, unsigned worker,
                                     const reading *how, rowmill_error *err)
{
    enum { TOO_FEW_TO_DIVIDE = 4 };
    const bool one_key = rm_partition_is_one_key(&self->partitioner, partition);
    rm_batch rows;
    walk at;

    RM_TRY(rm_shuffle_walk(self, partition, &self->workers[worker].listing, &at, err));
    const amount total = measure(at, UINT64_MAX);
    if (cost_of(&at, total) > how->budget && total.rows > TOO_FEW_TO_DIVIDE && !one_key)
        return divide(at, total, how, err);
    const uint64_t portion = self->rekey ? STREAMED_PORTION
                             : one_key   ? RM_MIN(how->budget, ONE_KEY_PORTION)
                                         : UINT64_MAX;
    *how->going_on = &at;
    rowmill_status status = ROWMILL_OK;
    while (status == ROWMILL_OK && peek(&at) &&
           (status = load(&at, portion, how, &rows, err)) == ROWMILL_OK)
        status = how->fn(how->context, &rows, peek(&at) != NULL, how->scratch, err);
    *how->going_on = NULL;
    return status;
}

static reading reading_of(rm_shuffle *shuffle, unsigned worker, rm_portion_fn fn, void *context)
{
    worker_state *state = &shuffle->workers[worker];

    return (reading){fn,
                     context,
                     &state->scratch,
                     &state->unpacker,
                     &state->going_on,
                     rm_runtime_working(shuffle->runtime) / 2};
}

rowmill_status rm_shuffle_read(rm_shuffle *shuffle, size_t partition, unsigned worker,
                               rm_portion_fn fn, void *context, rowmill_error *err)
{
    const reading how = reading_of(shuffle, worker, fn, context);

    return read_partition(shuffle, partition, worker, &how, err);
}

rowmill_status rm_shuffle_read_part(rm_shuffle *shuffle, size_t part, size_t parts, unsigned worker,
                                    rm_portion_fn fn, void *context, rowmill_error *err)
{
    const size_t count = shuffle->partitioner.count;

    for (size_t p = part * count / parts; p < (part + 1) * count / parts; p++)
        RM_TRY(rm_shuffle_read(shuffle, p, worker, fn, context, err));
    return ROWMILL_OK;
}

rowmill_status rm_shuffle_read_on(rm_shuffle *shuffle, unsigned worker, rm_batch *rows,
                                  rowmill_error *err)
{
    const reading how = reading_of(shuffle, worker, NULL, NULL);

    *rows = (rm_batch){0};
    return peek(*how.going_on)
               ? load(*how.going_on, RM_MIN(how.budget, ONE_KEY_PORTION), &how, rows, err)
               : ROWMILL_OK;
}
