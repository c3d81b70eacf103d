/* Hands out a shuffle's partitions, and divides those that are too large. */
#include "engine/shuffle_state.h"

#include <stdlib.h>

#define ONE_KEY_PORTION (8 * RM_MIB)
/* It stays in the nearer caches, beside its reader's table. */
#define STREAMED_PORTION (256 * RM_KIB)
#define SAMPLES_PER_RANGE 32
#define SAMPLED_KEY_BYTES (4 * RM_MIB)
/* What sorting or grouping takes for a row, beside its columns. */
#define BYTES_PER_ROW 48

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

    if (self->workers->bins[partition].is_discarded)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a part of a shuffle can be read only once");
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
        status = rm_shuffle_open_for(self->runtime, 1, self->types, self->width, &partitioner,
                                     how->budget / 4, &inner, err);
    while (status == ROWMILL_OK && peek(&at))
        if ((status = load_keyed(&at, how->budget / 4, how, &rows, err)) == ROWMILL_OK)
            status = rm_shuffle_add(inner, 0, &rows, err);
    /* Each level of division gives its memory back before the next one starts. */
    if (status == ROWMILL_OK &&
        (status = rm_shuffle_spill(inner, inner->workers, err)) == ROWMILL_OK) {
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
    const size_t count = shuffle->partitioner.count, first = part * count / parts,
                 end = (part + 1) * count / parts;

    for (size_t p = first; p < end; p++)
        RM_TRY(rm_shuffle_read(shuffle, p, worker, fn, context, err));
    return rm_shuffle_discard(shuffle, first, end, worker, err);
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
