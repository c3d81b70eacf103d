/* A place in a run, with the chunks that have been read of the block there. */
#ifndef RM_STORE_RUN_CURSOR_H
#define RM_STORE_RUN_CURSOR_H

#include "store/chunk_cache.h"
#include "store/segment.h"

/* Start one with `run`, `file.env`, `file.folder`, perhaps `cache`, and the rest zero. */
typedef struct rm_run_cursor {
    rm_run *run;
    rm_segment_file file;
    rm_chunk_cache *cache;
    bool glances; /* at its first block, through `view` */

    const rm_block *block; /* NULL at the end */
    uint32_t row;          /* the next one of the block */
    uint32_t segment;
    const rm_footer *footer;

    const rm_block *loaded; /* what the fields below belong to */
    rm_arena arena;
    rm_file_view view;
    rm_open_block *open;
    bool is_cached; /* `open` is the cache's */
    rowmill_bytes stored_keys;
    rm_key_group searched;
} rm_run_cursor;

/* Moves to the start of the first block that holds `key` or anything after it. It may stop short,
 * at the end, if there is nothing before `limit`. An empty limit is none. Both are padded. */
rowmill_status rm_cursor_find_block(rm_run_cursor *cursor, rowmill_bytes key, rowmill_bytes limit,
                                    rowmill_error *err);
rowmill_status rm_cursor_next_block(rm_run_cursor *cursor, rowmill_bytes limit, rowmill_error *err);
rowmill_status rm_cursor_enter_segment(rm_run_cursor *cursor, uint32_t segment, rowmill_error *err);
/* The first key after the current block; false if there is none. */
bool rm_cursor_following_key(const rm_run_cursor *cursor, rowmill_bytes *key);
/* The first row of the block whose key is not less than a padded key. */
rowmill_status rm_cursor_find_row(rm_run_cursor *cursor, rowmill_bytes key, uint32_t *row,
                                  rowmill_error *err);
/* Starts to bring the next row in from memory, as far as the cache holds its chunks. */
void rm_cursor_prefetch(const rm_run_cursor *cursor);

/* These decode `count` rows of the block from `first` on. What they return is valid until the
 * cursor reads another block. */
rowmill_status rm_cursor_keys(rm_run_cursor *cursor, uint32_t first, uint32_t count, bool with_text,
                              rm_arena *arena, rm_vector *out, rowmill_error *err);
/* Any column but the keys, cast to `type`; RM_TYPE_NULL gives just the states. Timestamps and
 * stamps come out complete. */
rowmill_status rm_cursor_column(rm_run_cursor *cursor, uint32_t id, rm_type type, uint32_t first,
                                uint32_t count, rm_arena *arena, rm_vector *out,
                                rowmill_error *err);
/* The same for a few scattered rows, `first + rows[i]`, or without `rows` for a stretch. */
rowmill_status rm_cursor_gather(rm_run_cursor *cursor, uint32_t id, rm_type type, uint32_t first,
                                const uint32_t *rows, uint32_t count, rm_arena *arena,
                                rm_vector *out, rowmill_error *err);
/* Lists the rows of a stretch that may equal a text, counting from `first`. *rows is NULL if the
 * chunk cannot tell without being decoded. */
rowmill_status rm_cursor_search(rm_run_cursor *cursor, const rm_chunk *chunk, const rm_value *text,
                                uint32_t first, uint32_t count, rm_arena *arena, uint32_t **rows,
                                uint32_t *found, rowmill_error *err);
/* A whole chunk but the keys, in the type that it was stored in. */
rowmill_status rm_cursor_stored_column(rm_run_cursor *cursor, const rm_chunk *chunk,
                                       rm_arena *arena, rm_vector *out, rowmill_error *err);
/* The block's keys as they are stored. Not for a cursor with a cache. */
rowmill_status rm_cursor_stored_keys(rm_run_cursor *cursor, rowmill_bytes *stored,
                                     rowmill_error *err);

/* Points the cursor at another run, keeping its memory. */
void rm_cursor_reset(rm_run_cursor *cursor, rm_run *run);
void rm_cursor_free(rm_run_cursor *cursor);

#endif
