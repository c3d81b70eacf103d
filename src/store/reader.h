/* Reads a range of a snapshot as batches, merging its runs where they overlap.
 *
 * A batch has the columns RM_KEYS, RM_TIMES, RM_STAMPS and RM_MARKER, of which those that were not
 * asked for may be zeroed, and then one for each selection. One thread uses a reader at a time. */
#ifndef RM_STORE_READER_H
#define RM_STORE_READER_H

#include "store/chunk_cache.h"
#include "store/request.h"
#include "store/run_writer.h"
#include "store/table.h"

typedef struct rm_reader rm_reader;

/* The request, the snapshot and any cache must outlive the reader. It starts at the end. */
rowmill_status rm_reader_open(const rm_table *table, const rm_snapshot *snapshot,
                              const rm_request *request, rm_chunk_cache *cache, rm_reader **out,
                              rowmill_error *err);
/* Turns to the keys from `start` up to `limit`, which are copied. An empty limit is none. Neither
 * may fall within an entity, unless the read covers just that entity's map cells. */
rowmill_status rm_reader_seek(rm_reader *reader, rowmill_bytes start, rowmill_bytes limit,
                              rowmill_error *err);
/* The same, for one entity. */
rowmill_status rm_reader_seek_entity(rm_reader *reader, rowmill_bytes entity, rowmill_error *err);
/* The same, for one or more sorted entities, which must last as long as the read. It is for
 * RM_NEWEST_VALUES, and may yield other entities too. */
rowmill_status rm_reader_seek_entities(rm_reader *reader, const rm_vector *entities,
                                       rowmill_error *err);
/* Leaves out the rest of an entity, and all before it. */
rowmill_status rm_reader_skip_entity(rm_reader *reader, rowmill_bytes entity, rowmill_error *err);
/* The batch is valid until the next call on the reader. It has no rows only at the end. */
rowmill_status rm_reader_next(rm_reader *reader, rm_batch *out, rowmill_error *err);
/* For RM_WRITES: whether the last entity of the latest batch may go on in the next. */
bool rm_reader_continues(const rm_reader *reader);
/* If the latest batch has a row for each row of a stored block, gives that block's keys; otherwise
 * `out->block` is NULL. Such a batch holds keys only if they were asked for; others always do when
 * the request is for RM_ROWS_ANYHOW. */
rowmill_status rm_reader_block_keys(rm_reader *reader, rm_block_keys *out, rowmill_error *err);
/* The keys of such a batch, after all. They are valid as long as it is. */
rowmill_status rm_reader_decode_keys(rm_reader *reader, rm_vector *out, rowmill_error *err);
/* Accepts NULL. */
void rm_reader_close(rm_reader *reader);

/* Keys that cut a range of a snapshot into parts, between entities. Part i runs from bounds[i] up
 * to bounds[i + 1]. They borrow from the snapshot. */
typedef struct rm_ranges {
    rowmill_bytes *bounds;
    size_t count;
} rm_ranges;

/* Aims at `parts` parts, none smaller than a block. */
rowmill_status rm_plan_ranges(const rm_table *table, const rm_snapshot *snapshot,
                              rowmill_bytes start, rowmill_bytes limit, size_t parts,
                              rm_arena *arena, rm_ranges *out, rowmill_error *err);

#endif
