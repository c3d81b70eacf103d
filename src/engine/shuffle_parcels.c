/* A shuffle between machines. An executor that has added to it writes one parcel: where each
 * partition starts, and then the partitions. One that is to read it first fetches its stretch of
 * every parcel, and from there on is as any other shuffle. */
#include "engine/shuffle_state.h"

#include "cluster/parcel.h"

#define WRITE_SIZE RM_MIB
#define FETCHERS 8
/* Parcels are first joined where there are many, and each reader would get less than this of
 * one. */
#define LEAST_STRETCH (64 * RM_KIB)
#define FEW_PARCELS 32

typedef struct packing {
    rm_shuffle *shuffle;
    rm_file parcel;
    rm_buffer listing, room, body, out;
    uint64_t *starts;
} packing;

/* How many of the walk's next extents make one frame. */
static size_t frame_length(walk at, rm_frame *frame)
{
    const uint32_t task = at.next->extent->task;
    size_t count = 0;

    *frame = (rm_frame){.label = task};
    for (; at.next < at.end && at.next->extent->task == task &&
           (count == 0 || frame->size + (size_t)at.next->extent->size <= EXTENT_SIZE);
         at.next++, count++) {
        frame->size += at.next->extent->size;
        frame->rows += at.next->extent->rows;
    }
    return count;
}

static rowmill_status write_partition(packing *self, uint64_t partition, rowmill_error *err)
{
    rowmill_bytes pieces;
    rm_frame frame;
    walk at;

    RM_TRY(rm_shuffle_walk(self->shuffle, partition, &self->listing, &at, err));
    while (at.next < at.end) {
        self->body.size = 0;
        for (size_t left = frame_length(at, &frame); left; left--, at.next++) {
            RM_TRY(rm_extent_bytes(&at, &self->room, &pieces, err));
            rm_put_bytes(&self->body, pieces);
        }
        rm_put_frame(&self->out, frame.rows, partition << 32 | frame.label,
                     rm_buffer_bytes(&self->body));
        RM_NEED(!self->body.failed && !self->out.failed);
        if (self->out.size >= WRITE_SIZE) {
            RM_TRY(rm_file_append(&self->parcel, rm_buffer_bytes(&self->out), err));
            self->out.size = 0;
        }
    }
    return ROWMILL_OK;
}

/* *id stays 0 if there are no rows. */
static rowmill_status write_partitions(packing *self, uint64_t *id, uint64_t *size,
                                       rowmill_error *err)
{
    rm_shuffle *shuffle = self->shuffle;
    const uint32_t count = shuffle->partitioner.count;
    rm_frame frame;
    walk at;

    RM_NEW(self->starts, &shuffle->arena, count + 1);
    self->starts[0] = (count + 1) * sizeof *self->starts;
    for (uint32_t p = 0; p < count; p++) {
        RM_TRY(rm_shuffle_walk(shuffle, p, &self->listing, &at, err));
        for (self->starts[p + 1] = self->starts[p]; at.next < at.end;) {
            at.next += frame_length(at, &frame);
            self->starts[p + 1] += sizeof frame + frame.size;
        }
    }
    if ((*size = self->starts[count] - self->starts[0]) == 0)
        return ROWMILL_OK;
    RM_TRY(rm_parcel_create(shuffle->runtime, id, &self->parcel, err));
    rm_put(&self->out, self->starts, self->starts[0]);
    for (uint32_t p = 0; p < count; p++)
        RM_TRY(write_partition(self, p, err));
    return rm_file_append(&self->parcel, rm_buffer_bytes(&self->out), err);
}

static rowmill_status pack(rm_shuffle *shuffle, uint64_t *id, uint64_t *size, rowmill_error *err)
{
    packing self = {.shuffle = shuffle};
    const rowmill_status status = write_partitions(&self, id, size, err);

    rm_buffer_free(&self.listing);
    rm_buffer_free(&self.room);
    rm_buffer_free(&self.body);
    rm_buffer_free(&self.out);
    return rm_parcel_finish(&self.parcel, status, err);
}

static rowmill_status enlist(rm_shuffle *self, uint64_t id, uint64_t size, rowmill_error *err)
{
    self->parcel_size += size;
    if (id)
        RM_PUSH(self->parcels, self->parcel_count, &self->arena, id);
    if (!self->parcel_rows)
        RM_NEW_ZERO(self->parcel_rows, &self->arena, self->partitioner.count);
    return ROWMILL_OK;
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_shuffle *self = context;
    uint64_t id = 0, size = 0;

    (void)share;
    if (wire->sends)
        RM_TRY(pack(self, &id, &size, err));
    rm_wire_same(wire, self->partitioner.count);
    id = rm_wire_number(wire, id);
    RM_TRY(enlist(self, id, rm_wire_number(wire, size), err));
    for (uint32_t p = 0; p < self->partitioner.count; p++)
        self->parcel_rows[p] += rm_wire_gain(wire, wire->sends ? rm_shuffle_rows(self, p) : 0);
    self->is_ordered = rm_wire_number(wire, self->is_ordered) || self->is_ordered;
    return ROWMILL_OK;
}

rm_party rm_shuffle_as_sink(rm_shuffle *shuffle)
{
    return (rm_party){shuffle, .pool = pool};
}

typedef struct fetching {
    rm_shuffle *shuffle;
    const uint64_t *parcels;
    size_t first, end; /* partitions */
    pthread_mutex_t mutex;
} fetching;

static rowmill_status take_frame(void *context, const rm_frame *frame, rowmill_bytes body,
                                 rowmill_error *err)
{
    fetching *self = context;
    const size_t partition = frame->label >> 32;

    if (partition < self->first || partition >= self->end)
        return rm_fail(err, ROWMILL_CORRUPT, "a file in %s is damaged",
                       self->shuffle->runtime->cluster->work.text);
    pthread_mutex_lock(&self->mutex);
    const rowmill_status status = rm_shuffle_put(
        self->shuffle, partition,
        (extent){{body.data}, frame->size, frame->rows, (uint32_t)frame->label}, err);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

static rowmill_status fetch_one(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    fetching *self = context;
    uint64_t from, to;
    rm_file parcel;

    (void)worker;
    RM_TRY(rm_check_cancelled(self->shuffle->runtime, err));
    rowmill_status status =
        rm_parcel_open(self->shuffle->runtime, self->parcels[index], &parcel, err);
    if (status == ROWMILL_OK)
        status = rm_file_read(&parcel, self->first * sizeof from, &from, sizeof from, err);
    if (status == ROWMILL_OK)
        status = rm_file_read(&parcel, self->end * sizeof to, &to, sizeof to, err);
    if (status == ROWMILL_OK)
        status = rm_parcel_frames(&parcel, from, to, take_frame, self, err);
    rm_file_close(&parcel);
    return status;
}

/* Requests wait on the network, so several are made at once. */
static rowmill_status fetch(fetching *self, size_t count, rowmill_error *err)
{
    const rm_runtime *runtime = self->shuffle->runtime;

    pthread_mutex_init(&self->mutex, NULL);
    return rm_parallel_for(self->first < self->end ? count : 0,
                           rm_is_remote(runtime->home) ? FETCHERS : 1, fetch_one, self, err);
}

static rowmill_status wire_parcels(rm_shuffle *self, rm_wire *wire, rowmill_error *err)
{
    self->is_ordered = rm_wire_number(wire, self->is_ordered);
    RM_WIRE_LIST(wire, self->parcels, self->parcel_count, &self->arena);
    for (size_t p = 0; p < self->parcel_count; p++)
        self->parcels[p] = rm_wire_number(wire, self->parcels[p]);
    return ROWMILL_OK;
}

typedef struct joining {
    rm_shuffle *shuffle, *from;
    size_t groups;
} joining;

static rowmill_status join_group(void *context, size_t group, unsigned worker, rowmill_error *err)
{
    const joining *self = context;
    const size_t count = self->from->parcel_count, first = group * count / self->groups;

    (void)worker;
    self->shuffle->is_ordered = self->from->is_ordered;
    return fetch(&(fetching){self->shuffle, self->from->parcels + first,
                             .end = self->shuffle->partitioner.count},
                 (group + 1) * count / self->groups - first, err);
}

static rowmill_status brief_joining(void *context, rm_wire *wire, rm_share share,
                                    rowmill_error *err)
{
    joining *self = context;

    self->groups = share.all;
    return wire_parcels(self->from, wire, err);
}

/* `from` gets the joined parcels in place of its own. An executor's is merely told of those. */
static rowmill_status join(rm_shuffle *from, size_t groups, rowmill_error *err)
{
    rm_runtime *runtime = from->runtime;
    joining self = {.from = from};
    rm_stage stage = rm_stage_of(RM_JOINING_STAGE, groups, join_group, &self);
    rowmill_status status = rm_agree_on(runtime, RM_JOINING_STAGE, &from->partitioner.count,
                                        sizeof from->partitioner.count, err);

    if (status == ROWMILL_OK)
        status = rm_shuffle_open(runtime, NULL, 0, &from->partitioner, rm_runtime_holding(runtime),
                                 &self.shuffle, err);
    rm_stage_join(&stage, (rm_party){&self, .brief = brief_joining});
    rm_stage_join(&stage, rm_shuffle_as_sink(self.shuffle));
    if (status == ROWMILL_OK && (status = rm_spread(runtime, &stage, err)) == ROWMILL_OK)
        for (from->parcel_count = 0; from->parcel_count < self.shuffle->parcel_count;
             from->parcel_count++)
            from->parcels[from->parcel_count] = self.shuffle->parcels[from->parcel_count];
    rm_shuffle_close(self.shuffle);
    return status;
}

rowmill_status rm_execute_joining(rm_runtime *runtime, rowmill_error *err)
{
    rm_shuffle from = {.runtime = runtime};

    return join(&from, RM_AS_BRIEFED, err);
}

/* With M parcels and R readers there are M * R requests. Joining them into G first makes that
 * M + G * R, and moves the data once more. */
static rowmill_status ready_parcels(rm_shuffle *self, size_t readers, rowmill_error *err)
{
    uint64_t id = 0, size = 0;
    size_t groups = 1;

    RM_TRY(pack(self, &id, &size, err));
    RM_TRY(enlist(self, id, size, err));
    for (uint32_t p = 0; id && p < self->partitioner.count; p++)
        self->parcel_rows[p] = rm_shuffle_rows(self, p);
    rm_shuffle_empty(self);
    while (groups * groups * readers < self->parcel_count * FEW_PARCELS)
        groups++;
    groups = RM_MAX(groups, self->parcel_size / readers / LEAST_STRETCH);
    return self->parcel_count > FEW_PARCELS && readers > 4 && groups < self->parcel_count / 4
               ? join(self, groups, err)
               : ROWMILL_OK;
}

static rowmill_status brief(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_shuffle *self = context;
    const size_t count = self->partitioner.count;

    if (wire->sends)
        RM_TRY(ready_parcels(self, RM_MIN(share.all, (size_t)rm_job_width(self->runtime)), err));
    rm_wire_same(wire, count);
    RM_TRY(wire_parcels(self, wire, err));
    if (wire->sends || wire->in.failed)
        return ROWMILL_OK;
    const size_t first = share.first * count / share.all, end = share.end * count / share.all;
    for (size_t p = first; self->parcel_rows && p < end; p++)
        self->parcel_rows[p] = 0;
    return fetch(&(fetching){self, self->parcels, .first = first, .end = end}, self->parcel_count,
                 err);
}

void rm_stage_reads(rm_stage *stage, rm_shuffle *shuffle)
{
    stage->size += shuffle->parcel_size;
    rm_stage_join(stage, (rm_party){shuffle, .brief = brief});
}
