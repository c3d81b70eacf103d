/* Partial results in a file, to be merged with others by a later job.
 *
 * The file holds runs of rows in key order, each for one of the job's tables, in blocks that are
 * pieces (engine/piece.h). An index of the blocks follows them. All that is read is under a
 * checksum, and no disk is synced: a damaged file is ROWMILL_CORRUPT, and its owner makes it again.
 * On S3 and HDFS the file appears when it is finished. */
#ifndef RM_ENGINE_PARTIAL_H
#define RM_ENGINE_PARTIAL_H

#include "base/runtime.h"
#include "data/key.h"
#include "engine/piece.h"
#include "fs/file.h"

/* Rows start with the parts of their key, all nullable. Other columns may be zeroed vectors. */
typedef struct rm_partial_table {
    uint32_t number;
    rm_key_format key;
    const rm_type *types;
    uint32_t width;
} rm_partial_table;

/* What finds a file's index, and vouches for it. */
typedef struct rm_partial_seal {
    uint64_t size, index_size, checksum;
} rm_partial_seal;

/* Threads may add to one at once. A zeroed one is closed. */
typedef struct rm_partial_writer {
    rm_file file;
    pthread_mutex_t mutex;
    rm_buffer index;
    atomic_uint runs;
} rm_partial_writer;

/* With RM_OPEN_SCRATCH, `path` is a folder, and only rm_partial_adopt can read the file. */
rowmill_status rm_partial_create(rm_env *env, const char *path, rm_open_mode mode,
                                 rm_partial_writer *out, rowmill_error *err);

static inline uint32_t rm_partial_new_run(rm_partial_writer *writer)
{
    return writer->runs++;
}

/* Leaves all runs so far out of the index. */
static inline void rm_partial_forget(rm_partial_writer *writer)
{
    writer->index.size = 0;
}

/* Adds sorted rows to a run, whose stretches follow each other by their `place`, and within one
 * place as they were added. */
rowmill_status rm_partial_add(rm_partial_writer *writer, const rm_partial_table *table,
                              uint32_t run, size_t place, const rm_batch *rows, rm_arena *scratch,
                              rowmill_error *err);
/* Appends a finished file, which may be gone afterwards. Its runs continue those of the same
 * numbers in the files of lower `order`. */
rowmill_status rm_partial_absorb(rm_partial_writer *writer, const char *path, rm_partial_seal seal,
                                 uint32_t order, rm_arena *scratch, rowmill_error *err);
rowmill_status rm_partial_finish(rm_partial_writer *writer, rm_partial_seal *seal,
                                 rowmill_error *err);
void rm_partial_close(rm_partial_writer *writer);

typedef struct rm_partial_block {
    uint64_t offset, checksum, place;
    uint32_t table, run, size, rows;
    uint32_t columns;    /* that are not zeroed */
    rowmill_bytes first; /* its first key, encoded */
} rm_partial_block;

typedef struct rm_partial_run {
    const char *path;
    uint64_t file_size;
    const rm_file *open; /* or NULL: it is opened for each read, as there may be thousands */
    const rm_partial_block *blocks;
    size_t block_count;
    /* For the caller to set. One that stands alone is never folded with others ahead of time. */
    bool subtracts, stands_alone;
} rm_partial_run;

typedef struct rm_partial_runs {
    rm_partial_run *items; /* made by RM_PUSH */
    size_t count;
    rowmill_bytes start, limit; /* of the keys that are wanted; without data where there is none */
} rm_partial_runs;

/* These append the file's runs of one table to `out`, in the order in which they were begun. */
rowmill_status rm_partial_open(rm_env *env, const char *path, rm_partial_seal seal, uint32_t table,
                               rm_arena *arena, rm_partial_runs *out, rowmill_error *err);
/* The writer must outlive the runs. */
rowmill_status rm_partial_adopt(rm_partial_writer *writer, uint32_t table, rm_arena *arena,
                                rm_partial_runs *out, rowmill_error *err);

/* Leaves the runs with the blocks that their `start` and `limit` allow. */
void rm_partial_narrow(rm_partial_runs *runs);
/* Gives `count` + 1 bounds, which cut the runs into about equal slices. They borrow from those. */
rowmill_status rm_partial_cut(rm_partial_runs runs, size_t count, rm_arena *arena,
                              rowmill_bytes **bounds, rowmill_error *err);
/* All blocks of the runs, by their first keys. */
rowmill_status rm_partial_sorted_blocks(rm_partial_runs runs, rm_arena *arena,
                                        const rm_partial_block ***out, size_t *count,
                                        rowmill_error *err);

/* The rows with keys from `start` up to `limit`, either of which has no data if there is no such
 * bound. They are valid while `unpacker` is not used again. */
rowmill_status rm_partial_read(rm_env *env, const rm_partial_table *table,
                               const rm_partial_run *run, rowmill_bytes start, rowmill_bytes limit,
                               rm_unpacker *unpacker, rm_arena *arena, rm_batch *out,
                               rowmill_error *err);

#endif
