#include "store/run_cursor.h"

static bool is_past(rowmill_bytes key, rowmill_bytes limit)
{
    return limit.size && rm_compare_padded(key, limit) >= 0;
}

static rowmill_status enter_segment(rm_run_cursor *cursor, uint32_t segment, rowmill_bytes limit,
                                    rowmill_error *err)
{
    rm_run *run = cursor->run;

    cursor->segment = segment;
    cursor->block = NULL;
    cursor->row = 0;
    if (segment == run->segment_count || is_past(run->segments[segment].first_key, limit))
        return ROWMILL_OK;
    RM_TRY(rm_segment_footer(&cursor->file, run, &run->segments[segment], &cursor->footer, err));
    cursor->block = cursor->footer->blocks;
    return ROWMILL_OK;
}

rowmill_status rm_cursor_find_block(rm_run_cursor *cursor, rowmill_bytes key, rowmill_bytes limit,
                                    rowmill_error *err)
{
    uint32_t low = 0, high = cursor->run->segment_count;

    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (rm_compare_padded(cursor->run->segments[middle].last_key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    RM_TRY(enter_segment(cursor, low, limit, err));
    if (!cursor->block)
        return ROWMILL_OK;
    for (low = 0, high = cursor->footer->block_count - 1; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (rm_compare_padded(cursor->footer->blocks[middle].last_key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    cursor->block = is_past(cursor->block[low].first_key, limit) ? NULL : cursor->block + low;
    return ROWMILL_OK;
}

static bool ends_segment(const rm_run_cursor *cursor)
{
    return cursor->block + 1 == cursor->footer->blocks + cursor->footer->block_count;
}

rowmill_status rm_cursor_next_block(rm_run_cursor *cursor, rowmill_bytes limit, rowmill_error *err)
{
    if (ends_segment(cursor))
        return enter_segment(cursor, cursor->segment + 1, limit, err);
    cursor->block = is_past(cursor->block[1].first_key, limit) ? NULL : cursor->block + 1;
    cursor->row = 0;
    return ROWMILL_OK;
}

bool rm_cursor_following_key(const rm_run_cursor *cursor, rowmill_bytes *key)
{
    if (!ends_segment(cursor))
        *key = cursor->block[1].first_key;
    else if (cursor->segment + 1 < cursor->run->segment_count)
        *key = cursor->run->segments[cursor->segment + 1].first_key;
    else
        return false;
    return true;
}

static rowmill_status blame(const rm_run_cursor *cursor, rowmill_status status, rowmill_error *err)
{
    return status == ROWMILL_OK
               ? status
               : rm_segment_blame(&cursor->file, &cursor->run->segments[cursor->segment], status,
                                  err);
}

static rowmill_status enter_block(rm_run_cursor *cursor, rowmill_error *err)
{
    const rm_segment *segment = &cursor->run->segments[cursor->segment];
    const rm_block *block = cursor->block;

    cursor->glances &= !cursor->loaded;
    cursor->loaded = NULL;
    rm_file_view_close(&cursor->view);
    cursor->searched.keys.count = 0;
    rm_arena_reset(&cursor->arena);
    cursor->open = cursor->cache && !segment->contents.size
                       ? rm_cache_block(cursor->cache, segment, cursor->footer, block)
                       : NULL;
    if (!(cursor->is_cached = cursor->open != NULL))
        RM_NEED(cursor->open = rm_arena_zero(&cursor->arena, rm_open_block_size(block)));
    cursor->loaded = block;
    return ROWMILL_OK;
}

static rowmill_status read_body(rm_run_cursor *cursor, const rm_chunk *chunk, rowmill_bytes *body,
                                rowmill_error *err)
{
    const rm_segment *segment = &cursor->run->segments[cursor->segment];
    const rm_arena_mark mark = rm_arena_save(&cursor->arena);
    rowmill_bytes stored;

    RM_TRY(cursor->glances
               ? rm_segment_glance(&cursor->file, segment, cursor->block, chunk, &cursor->view,
                                   &cursor->arena, &stored, err)
               : rm_segment_chunk(&cursor->file, segment, chunk, &cursor->arena, &stored, err));
    RM_TRY(blame(cursor, rm_chunk_body(stored, &cursor->arena, body, err), err));
    if (cursor->is_cached) {
        RM_NEED(body->data = rm_cache_copy(cursor->cache, *body));
        rm_arena_rewind(&cursor->arena, mark);
    } else if (chunk->id == RM_KEYS) {
        cursor->stored_keys = stored;
    }
    return ROWMILL_OK;
}

static rowmill_status load(rm_run_cursor *cursor, const rm_chunk *chunk, const rm_open_chunk **out,
                           rowmill_error *err)
{
    rowmill_bytes body;

    if (cursor->loaded != cursor->block)
        RM_TRY(enter_block(cursor, err));
    rm_open_chunk *open = &cursor->open->chunks[chunk - cursor->block->chunks];
    *out = open;
    if (open->rows)
        return ROWMILL_OK;
    RM_TRY(read_body(cursor, chunk, &body, err));
    RM_TRY(blame(cursor, rm_chunk_open(body, cursor->block->rows, open, err), err));
    if (cursor->is_cached)
        rm_cache_share_symbols(cursor->cache, &open->strings);
    return ROWMILL_OK;
}

static rowmill_status load_keys(rm_run_cursor *cursor, rowmill_error *err)
{
    rowmill_bytes body;

    if (cursor->loaded != cursor->block)
        RM_TRY(enter_block(cursor, err));
    if (cursor->open->keys.rows)
        return ROWMILL_OK;
    rm_key_chunk keys;
    RM_TRY(read_body(cursor, cursor->block->chunks, &body, err));
    RM_TRY(blame(cursor, rm_key_chunk_open(body, cursor->block->rows, &keys, err), err));
    if (cursor->is_cached)
        rm_cache_share_symbols(cursor->cache, &keys.suffixes);
    cursor->open->keys = keys;
    return ROWMILL_OK;
}

rowmill_status rm_cursor_find_row(rm_run_cursor *cursor, rowmill_bytes key, uint32_t *row,
                                  rowmill_error *err)
{
    const rm_block *block = cursor->block;
    const bool before = rm_compare_padded(key, block->first_key) <= 0;

    if (before || rm_compare_padded(key, block->last_key) > 0) {
        *row = before ? 0 : block->rows;
        return ROWMILL_OK;
    }
    RM_TRY(load_keys(cursor, err));
    return blame(cursor, rm_key_chunk_seek(&cursor->open->keys, key, &cursor->searched, row, err),
                 err);
}

void rm_cursor_prefetch(const rm_run_cursor *cursor)
{
    if (cursor->loaded == cursor->block && cursor->is_cached && cursor->row < cursor->block->rows)
        rm_chunks_prefetch(cursor->open->chunks + 1, cursor->block->chunk_count - 1, cursor->row);
}

rowmill_status rm_cursor_keys(rm_run_cursor *cursor, uint32_t first, uint32_t count, bool with_text,
                              rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    rowmill_bytes key;
    char *text;

    RM_TRY(load_keys(cursor, err));
    const rm_key_chunk *keys = &cursor->open->keys;
    if (count > 1 || !with_text || !rm_key_group_find(keys, &cursor->searched, first, &key))
        return blame(cursor, rm_key_chunk_decode(keys, first, count, with_text, arena, out, err),
                     err);
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, 1, key.size, arena, out, &text, err));
    rm_copy_padded(text, key.data, key.size);
    out->ends[0] = (uint32_t)key.size;
    return ROWMILL_OK;
}

rowmill_status rm_cursor_stored_keys(rm_run_cursor *cursor, rowmill_bytes *stored,
                                     rowmill_error *err)
{
    RM_TRY(load_keys(cursor, err));
    *stored = cursor->stored_keys;
    return ROWMILL_OK;
}

static rowmill_status decode(rm_run_cursor *cursor, const rm_chunk *chunk, uint32_t first,
                             const uint32_t *rows, uint32_t count, bool states_only,
                             rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    const rm_open_chunk *open;

    RM_TRY(load(cursor, chunk, &open, err));
    return blame(cursor,
                 rows ? rm_chunk_gather(open, first, rows, count, states_only, arena, out, err)
                      : rm_chunk_decode(open, first, count, states_only, arena, out, err),
                 err);
}

rowmill_status rm_cursor_gather(rm_run_cursor *cursor, uint32_t id, rm_type type, uint32_t first,
                                const uint32_t *rows, uint32_t count, rm_arena *arena,
                                rm_vector *out, rowmill_error *err)
{
    const rm_chunk *chunk = rm_block_chunk(cursor->block, id);
    const int64_t commit = rm_stamp(cursor->run->commit, 0, RM_ADD);

    if (!chunk && (id == RM_TIMES || id == RM_STAMPS))
        return rm_vector_repeat(&(rm_value){.type = RM_TYPE_LONG,
                                            .integer = id == RM_TIMES ? cursor->run->time : commit},
                                count, arena, out, err);
    if (!chunk)
        return rm_vector_blank(type, count, RM_ABSENT, arena, out, err);
    if (type == RM_TYPE_NULL && chunk->states == 1U << RM_PRESENT)
        return rm_vector_blank(type, count, RM_PRESENT, arena, out, err);
    RM_TRY(decode(cursor, chunk, first, rows, count, type == RM_TYPE_NULL, arena, out, err));
    if (out->type != type)
        RM_TRY(rm_vector_cast(out, type, arena, out, err));
    for (uint32_t i = 0; id == RM_STAMPS && commit && i < count; i++)
        out->integers[i] += commit;
    return ROWMILL_OK;
}

rowmill_status rm_cursor_column(rm_run_cursor *cursor, uint32_t id, rm_type type, uint32_t first,
                                uint32_t count, rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    return rm_cursor_gather(cursor, id, type, first, NULL, count, arena, out, err);
}

rowmill_status rm_cursor_search(rm_run_cursor *cursor, const rm_chunk *chunk, const rm_value *text,
                                uint32_t first, uint32_t count, rm_arena *arena, uint32_t **rows,
                                uint32_t *found, rowmill_error *err)
{
    const rm_open_chunk *open;
    uint32_t *listed, kept = 0;

    *rows = NULL;
    RM_TRY(load(cursor, chunk, &open, err));
    if (open->type != text->type || open->is_dictionary || !open->strings.coded)
        return ROWMILL_OK;
    RM_NEW(listed, arena, first + count);
    const uint32_t all = rm_symbols_search(&open->strings.symbols, open->strings.bytes,
                                           first + count, text->text, listed);
    for (uint32_t i = 0; i < all; i++)
        if (listed[i] >= first)
            listed[kept++] = listed[i] - first;
    *rows = listed;
    *found = kept;
    return ROWMILL_OK;
}

void rm_cursor_reset(rm_run_cursor *cursor, rm_run *run)
{
    cursor->run = run;
    cursor->block = cursor->loaded = NULL;
}

void rm_cursor_free(rm_run_cursor *cursor)
{
    rm_file_close(&cursor->file.file);
    rm_file_view_close(&cursor->view);
    rm_arena_free(&cursor->arena);
    rm_arena_free(&cursor->searched.arena);
}

rowmill_status rm_cursor_enter_segment(rm_run_cursor *cursor, uint32_t segment, rowmill_error *err)
{
    return enter_segment(cursor, segment, rm_bytes("", 0), err);
}

rowmill_status rm_cursor_stored_column(rm_run_cursor *cursor, const rm_chunk *chunk,
                                       rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    return decode(cursor, chunk, 0, NULL, cursor->block->rows, false, arena, out, err);
}
