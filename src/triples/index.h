/* The triple store as a table. docs/file-format.md gives its layout.
 *
 * A triple is three rows without cells, whose keys hold its terms in three rotations, so that any
 * pattern is a range of keys. In a key, a long term is replaced by a stand-in, under which a row
 * of a fourth index holds it. */
#ifndef RM_TRIPLES_INDEX_H
#define RM_TRIPLES_INDEX_H

#include "store/reader.h"
#include "triples/spool.h"

#define RM_DEFAULT_TRIPLE_TABLE "triples"
#define RM_LONGEST_IN_KEY 512

/* In key order. */
typedef enum rm_index { RM_OSP, RM_POS, RM_SPO, RM_LONG_TERMS, RM_INDEX_COUNT } rm_index;

/* `#` and half of the spelling's SHA-256, in hexadecimal. */
typedef struct rm_stand_in {
    char text[33];
} rm_stand_in;

rm_stand_in rm_stand_in_for(rowmill_bytes spelling);

static inline bool rm_is_stand_in(rowmill_bytes term)
{
    return term.size && term.data[0] == '#';
}

/* Appends the key of a spool's record. */
void rm_put_index_key(rm_buffer *out, rm_index index, const rowmill_bytes parts[RM_TRIPLE_WIDTH]);

/* The caller releases *out, even after a failure. */
rowmill_status rm_new_triple_layout(rm_layout **out, rowmill_error *err);
/* Fails unless the snapshot is of a triple store. */
rowmill_status rm_check_triple_table(const rm_table *table, const rm_snapshot *snapshot,
                                     rowmill_error *err);

/* Adds a spool's triples as one commit, making the table if need be. If none is new to a table that
 * exists, it commits nothing and sets *commit to 0. It counts TRIPLES_ADDED. */
rowmill_status rm_index_triples(rm_table *table, const rm_spool *spool, const char *operation,
                                uint64_t *commit, rowmill_error *err);
/* For an executor of one of its stages, whose names end in this. It needs nothing else of the
 * job. */
#define RM_TRIPLE_STAGES " triples"
rowmill_status rm_execute_indexing(rm_runtime *runtime, rowmill_error *err);

/* A walk over the keys of a snapshot, for one thread. Start one with the fields up to
 * `cache.capacity`, which may be 0; it must not move afterwards. */
typedef struct rm_index_cursor {
    const rm_table *table;
    const rm_snapshot *snapshot;
    rm_chunk_cache cache;

    rm_request request;
    rm_selection text;
    rm_reader *reader;
    rm_batch batch;
    uint32_t row;
    rm_index index;
    rm_buffer bounds;
} rm_index_cursor;

/* Turns to the triples that have the given spellings or stand-ins. An empty one matches any. */
rowmill_status rm_match_triples(rm_index_cursor *cursor, const rowmill_bytes given[RM_TRIPLE_WIDTH],
                                rowmill_error *err);
/* The terms may be stand-ins, and are valid until the cursor's next call. */
rowmill_status rm_next_triple(rm_index_cursor *cursor, rowmill_bytes terms[RM_TRIPLE_WIDTH],
                              bool *found, rowmill_error *err);
/* If the term is a stand-in, replaces it with a copy of its spelling. The cursor must serve for
 * nothing else. */
rowmill_status rm_expand_term(rm_index_cursor *cursor, rowmill_bytes *term, rm_arena *arena,
                              rowmill_error *err);
/* For a cursor that is asked for rising keys, and nothing else. */
rowmill_status rm_index_has(rm_index_cursor *cursor, rowmill_bytes key, bool *found,
                            rowmill_error *err);
void rm_index_cursor_free(rm_index_cursor *cursor);

#endif
