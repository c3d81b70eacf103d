/* Segments and runs, as readers see them. docs/file-format.md gives the bytes.
 *
 * A row of a segment is one write: a key, a timestamp, a stamp, and for each column a value, a
 * null or nothing. Rows sort by key, then newest first. A run is a list of segments that follow
 * each other in that order. Neither ever changes. */
#ifndef RM_STORE_SEGMENT_H
#define RM_STORE_SEGMENT_H

#include "fs/file_view.h"
#include "store/key_chunk.h"

#include <pthread.h>
#include <stdatomic.h>

#define RM_FORMAT_VERSION 1
#define RM_SEGMENT_MAGIC "RMSEG\n"
#define RM_HEADER_SIZE 8

/* The ids of the columns that every table has, which are also their places in a batch of writes.
 * A key is an entity's, or for a cell of a map family that, a zero byte and the qualifier. The
 * marker is set on a write that has no value but makes its row exist, and on a row's delete. */
enum { RM_KEYS, RM_TIMES, RM_STAMPS, RM_MARKER, RM_FIRST_CELL, RM_FIRST_COLUMN_ID = 16 };

/* A stamp orders writes by when they were made: commit, source within the commit, kind. */
typedef enum rm_write_kind {
    RM_ADD,
    RM_REPLACE,    /* also hides earlier commits' versions at its timestamp */
    RM_DELETE_AT,  /* hides earlier writes at its timestamp, in the columns where it has a null */
    RM_DELETE_UPTO /* and those before it */
} rm_write_kind;

#define RM_COMMIT_SHIFT 24
/* Sources from here up are producers. */
#define RM_PRODUCER_SOURCE ((uint32_t)1 << 21)
/* But for the last two, with which the next commit amends a cell's past. */
#define RM_AMENDING_SOURCE (2 * RM_PRODUCER_SOURCE - 2)

static inline int64_t rm_stamp(uint64_t commit, uint32_t source, rm_write_kind kind)
{
    return (int64_t)(commit << RM_COMMIT_SHIFT | (uint64_t)source << 2 | kind);
}

static inline rm_write_kind rm_stamp_kind(int64_t stamp)
{
    return (rm_write_kind)(stamp & 3);
}

static inline uint32_t rm_stamp_source(int64_t stamp)
{
    return (uint32_t)((uint64_t)stamp & rm_low_bits(RM_COMMIT_SHIFT)) >> 2;
}

static inline bool rm_stamp_is_derived(int64_t stamp)
{
    return rm_stamp_source(stamp) >= RM_PRODUCER_SOURCE &&
           rm_stamp_source(stamp) < RM_AMENDING_SOURCE;
}

typedef struct rm_chunk {
    uint32_t id;
    uint32_t size;
    uint8_t states; /* bit n is set if some row is in rm_state n */
    uint64_t offset, checksum;
} rm_chunk;

/* The flags of a block in its footer. */
enum {
    RM_BLOCK_HAS_DELETES = 1,
    RM_BLOCK_HIDES = 2,
    RM_BLOCK_IS_FILLED = 4,
    RM_BLOCK_IS_HEADED = 8
};

typedef struct rm_block {
    uint32_t rows, distinct_keys;
    bool has_deletes;
    bool hides;     /* it holds a write of another kind than RM_ADD */
    bool is_filled; /* every row is known to have a value or a marker, and none is a delete */
    /* The rows that are no map's cells are known to have their entities' own keys, and from the
     * first of them on, every entity starts with one. */
    bool is_headed;
    int64_t least_time, most_time;
    rowmill_bytes first_key, last_key;
    rm_chunk *chunks; /* by rising id; the keys come first */
    uint32_t chunk_count;
} rm_block;

typedef struct rm_footer {
    rm_block *blocks;
    uint32_t block_count;
} rm_footer;

typedef struct rm_segment {
    uint64_t writer; /* with `number`, it names the file */
    uint32_t number;
    uint64_t size, rows;
    uint32_t footer_size;
    uint64_t footer_checksum;
    rowmill_bytes first_key, last_key;
    rowmill_bytes contents;      /* the whole segment, if it travels in the log; else empty */
    _Atomic(rm_footer *) footer; /* once read */
} rm_segment;

typedef struct rm_run {
    atomic_uint references;
    rm_arena arena; /* holds the run and all that it points to */
    pthread_mutex_t mutex;
    uint64_t id;
    uint64_t commit; /* added to the stored stamps */
    int64_t time;    /* the timestamp in blocks that store none */
    /* Its stamps are earlier than those of a run before it: a producer's output carries the commit
     * that the producer read, so that deletes made while it ran hide it. */
    bool backdated;
    bool derived; /* it is one producer's output, as that wrote it */
    rm_segment *segments;
    uint32_t segment_count;
    uint64_t rows, size;
} rm_run;

rowmill_status rm_run_new(rm_run **out, rowmill_error *err);
rm_run *rm_run_hold(rm_run *run);
/* Accepts NULL. */
void rm_run_release(rm_run *run);
/* Adds a copy of `segment`. */
rowmill_status rm_run_add(rm_run *run, const rm_segment *segment, rowmill_error *err);
void rm_put_run(rm_buffer *out, const rm_run *run);
rowmill_status rm_get_run(rm_parser *in, rm_run **out, rowmill_error *err);

/* The first RM_HEADER_SIZE bytes of every stored file: six of magic, then the format version. */
void rm_put_header(rm_buffer *out, const char *magic);
rowmill_status rm_check_header(rowmill_bytes start, const char *magic, const char *path,
                               rowmill_error *err);

rm_path rm_segment_path(const char *folder, uint64_t writer, uint32_t number);
const rm_chunk *rm_block_chunk(const rm_block *block, uint32_t id);

/* One thread's access to the segments of a table. It keeps the latest file open. */
typedef struct rm_segment_file {
    rm_env *env;
    const char *folder;
    uint64_t writer;
    uint32_t number;
    rm_file file;
    bool examines; /* a remote file's header and size, at the cost of requests */
} rm_segment_file;

rowmill_status rm_segment_footer(rm_segment_file *file, rm_run *run, rm_segment *segment,
                                 const rm_footer **out, rowmill_error *err);
/* A chunk as it is stored, checked against its checksum. */
rowmill_status rm_segment_chunk(rm_segment_file *file, const rm_segment *segment,
                                const rm_chunk *chunk, rm_arena *arena, rowmill_bytes *stored,
                                rowmill_error *err);
/* The same through a view of the chunk's block, which it opens if need be. `stored` then lasts as
 * long as that does. */
rowmill_status rm_segment_glance(rm_segment_file *file, const rm_segment *segment,
                                 const rm_block *block, const rm_chunk *chunk, rm_file_view *view,
                                 rm_arena *arena, rowmill_bytes *stored, rowmill_error *err);
/* All that a segment holds which is a page of notes: it has a footer and no blocks. */
rowmill_status rm_segment_page(rm_segment_file *file, const rm_segment *segment, rm_arena *arena,
                               rowmill_bytes *page, rowmill_error *err);
/* Puts the file's name before the message of a ROWMILL_CORRUPT that a decoder returned. */
rowmill_status rm_segment_blame(const rm_segment_file *file, const rm_segment *segment,
                                rowmill_status status, rowmill_error *err);

#endif
