#include "engine/shuffle_state.h"

#include "base/scatter.h"

#define EXTENTS_IN_LIST 64
/* A smaller spill has hardly reached the disk, and is freed sooner all at once. */
#define LEAST_DISCARDED (1024 * RM_MIB)

rowmill_status rm_shuffle_open_for(rm_runtime *runtime, unsigned workers, const rm_type *types,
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
                         .share = memory / workers,
                         .least_discarded = LEAST_DISCARDED,
                         .holes.mutex = PTHREAD_MUTEX_INITIALIZER};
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
    return rm_shuffle_open_for(runtime, runtime->threads, types, width, partitioner, memory, out,
                               err);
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
        for (size_t line = 0; e + 1 < count && line < RM_MIN(extents[e + 1].size, 4096U);
             line += 64)
            __builtin_prefetch(extents[e + 1].data + line);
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

rowmill_status rm_shuffle_spill(rm_shuffle *self, worker_state *worker, rowmill_error *err)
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
    uint32_t *starts, *ranks, *sorted;

    RM_NEW(sorted, arena, count);
    RM_NEW(ranks, arena, count);
    RM_NEW_ZERO(starts, arena, self->partitioner.count + 1);
    RM_SCATTER(row, count, p, partitions[row], ranks[row] = starts[p + 1]++);
    for (uint32_t p = 1; p <= self->partitioner.count; p++)
        starts[p] += starts[p - 1];
    RM_SCATTER(row, count, to, starts[partitions[row]] + ranks[row], sorted[to] = (uint32_t)row);
    *order = sorted;
    *ends = starts + 1;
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
        RM_TRY(rm_shuffle_spill(shuffle, state, err));

    RM_NEW(start, &state->held, room);
    if (!state->spill.env)
        rm_populate(start, room);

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
        RM_TRY(rm_shuffle_spill(self, state, err));
    RM_NEED(pieces.data = rm_arena_copy(&state->held, rm_bytes(pieces.data, pieces.size)));
    state->held_size += pieces.size + RM_PAD + 2 * sizeof pieces;
    rm_put(&state->bins[partition].extents, &pieces, sizeof pieces);
    return rm_buffer_check(&state->bins[partition].extents, err);
}

void rm_shuffle_empty(rm_shuffle *self)
{
    rm_shuffle_await_holes(self);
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
