/* What the files behind engine/shuffle.h share. */
#ifndef RM_ENGINE_SHUFFLE_STATE_H
#define RM_ENGINE_SHUFFLE_STATE_H

#include "engine/piece.h"
#include "engine/shuffle.h"
#include "fs/file.h"

#define EXTENT_SIZE (512 * RM_KIB)

/* Pieces of one partition that lie end to end, in memory or in the spill file. */
typedef struct extent {
    union {
        const char *data;
        uint64_t offset;
    };
    uint32_t size, rows, task;
} extent;

typedef struct bin {
    rm_buffer extents;
    size_t spilled; /* how many of them, from the first, are in the file */
    /* Earlier extents are filed in lists in the spill file, or they would outgrow any budget. A
     * list is the place of the one before, and then `rows` extents. */
    extent last_list;
    uint64_t filed, filed_rows;
    bool is_discarded; /* in the first worker's bin, for all */
} bin;

/* An extent as it is read. */
typedef struct listed {
    const extent *extent;
    const rm_file *spill; /* NULL if it is in memory */
} listed;

/* A walk over the extents of one partition. */
typedef struct walk {
    const rm_shuffle *shuffle;
    const listed *next, *end;
    size_t left_out; /* the most of any worker */
} walk;

typedef struct worker_state {
    bin *bins;
    uint32_t task;
    rm_buffer listing;
    walk *going_on; /* through the partition of one key that the worker is reading */
    rm_arena held, scratch;
    rm_unpacker unpacker;
    size_t held_size;
    size_t left_out; /* the most bytes of any row that its piece does not hold */
    rm_file spill;
} worker_state;

/* Frees stretches of the workers' spill files. */
typedef struct hole_maker {
    pthread_mutex_t mutex;
    rm_buffer wanted;
    pthread_t thread;
    bool has_thread, is_busy;
} hole_maker;

struct rm_shuffle {
    rm_arena arena;
    rm_runtime *runtime;
    const rm_type *types;
    uint32_t width;
    rm_partitioner partitioner;
    size_t share; /* of the memory, for each worker */
    worker_state *workers;
    unsigned worker_count;
    atomic_bool is_ordered;
    rm_rekey_fn rekey;
    void *context;
    uint64_t least_discarded; /* a smaller spill keeps its room to the end */
    hole_maker holes;

    /* What executors have added, as the coordinator knows it. */
    uint64_t *parcels, *parcel_rows; /* the second by partition */
    size_t parcel_count;
    uint64_t parcel_size;
};

static inline size_t extent_count(const bin *partition)
{
    return partition->extents.size / sizeof(extent);
}

/* As rm_shuffle_open, for that many workers. */
rowmill_status rm_shuffle_open_for(rm_runtime *runtime, unsigned workers, const rm_type *types,
                                   uint32_t width, const rm_partitioner *partitioner, size_t memory,
                                   rm_shuffle **out, rowmill_error *err);
/* Moves all that the worker holds to its file. */
rowmill_status rm_shuffle_spill(rm_shuffle *self, worker_state *worker, rowmill_error *err);
/* `listing` holds the walk. */
rowmill_status rm_shuffle_walk(const rm_shuffle *self, size_t partition, rm_buffer *listing,
                               walk *out, rowmill_error *err);
/* The bytes of the walk's next extent, which may need `room`. */
rowmill_status rm_extent_bytes(const walk *at, rm_buffer *room, rowmill_bytes *out,
                               rowmill_error *err);
/* Adds pieces that another shuffle has packed, as worker 0. */
rowmill_status rm_shuffle_put(rm_shuffle *self, size_t partition, extent pieces,
                              rowmill_error *err);
/* Lets go of what these partitions have spilled. They cannot be read again. */
rowmill_status rm_shuffle_discard(rm_shuffle *self, size_t first, size_t end, unsigned worker,
                                  rowmill_error *err);
void rm_shuffle_await_holes(rm_shuffle *self);
/* Forgets all that it holds. */
void rm_shuffle_empty(rm_shuffle *self);

#endif
