/* Where a job's triples wait, compressed in a temporary file, until its tasks have succeeded. */
#ifndef RM_TRIPLES_SPOOL_H
#define RM_TRIPLES_SPOOL_H

#include "cluster/stage.h"
#include "triples/term.h"

typedef struct rm_spool_tally {
    uint64_t records, size;
} rm_spool_tally;

/* A record is a triple's three spellings, or a long term: its stand-in, nothing, and its
 * spelling. */
enum { RM_TRIPLE_RECORD, RM_LONG_TERM_RECORD, RM_RECORD_KINDS };

typedef struct rm_spool_chunk {
    uint64_t parcel; /* or 0, for the spool's own file */
    uint64_t offset;
    size_t stored_size, size;
    rm_spool_tally tallies[RM_RECORD_KINDS];
} rm_spool_chunk;

typedef struct rm_spool {
    rm_runtime *runtime;
    bool shortens; /* long terms are given stand-ins, as triples/index.h says */
    pthread_mutex_t mutex;
    rm_file file;
    rm_buffer chunks;
} rm_spool;

rm_spool rm_spool_of(rm_runtime *runtime, bool shortens);
/* Leaves it empty and ready. */
void rm_spool_clear(rm_spool *spool);

/* For a stage whose tasks write to it. */
rm_party rm_spool_as_sink(rm_spool *spool);

/* One thread's way into a spool. Start one with `spool`, and the rest zero. */
typedef struct rm_pen {
    rm_spool *spool;
    rm_buffer records, long_terms, packed;
    size_t kept;         /* how much of `records` is settled */
    rm_buffer unsettled; /* chunks that are in the file already */
} rm_pen;

/* Checks the terms. After a failure the pen can only be freed. */
rowmill_status rm_pen_write(rm_pen *pen, const rowmill_term terms[RM_TRIPLE_WIDTH],
                            rowmill_error *err);
/* Keeps or drops what has been written since the last such call. */
rowmill_status rm_pen_settle(rm_pen *pen, bool keep, rowmill_error *err);
/* Keeps everything, and hands it to the spool. */
rowmill_status rm_pen_finish(rm_pen *pen, rowmill_error *err);
void rm_pen_free(rm_pen *pen);

/* These are for after the last pen has finished. */

static inline size_t rm_spool_chunks(const rm_spool *spool)
{
    return spool->chunks.size / sizeof(rm_spool_chunk);
}

rm_spool_tally rm_spool_total(const rm_spool *spool, unsigned kind);
/* The records of a chunk, padded, in `room`. There are none if it lacks that kind. */
rowmill_status rm_spool_read(const rm_spool *spool, size_t chunk, unsigned kind, rm_buffer *room,
                             rm_parser *records, rowmill_error *err);

/* False once there is no more of that kind. */
RM_INLINE bool rm_next_record(rm_parser *records, unsigned kind,
                              rowmill_bytes parts[RM_TRIPLE_WIDTH])
{
    while (records->at < records->end) {
        const char *sizes = records->at;
        records->at += RM_TRIPLE_WIDTH * sizeof(uint32_t);
        for (size_t p = 0; p < RM_TRIPLE_WIDTH; p++)
            parts[p] = rm_get_bytes(records, rm_load32(sizes + p * sizeof(uint32_t)));
        if ((parts[1].size ? RM_TRIPLE_RECORD : RM_LONG_TERM_RECORD) == kind)
            return true;
    }
    return false;
}

#endif
