#include "store/run_cursor.h"

static bool is_past(rowmill_bytes key, rowmill_bytes limit)
{
    return limit.size && rm_compare(key, limit) >= 0;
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
        if (rm_compare(cursor->run->segments[middle].last_key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    RM_TRY(enter_segment(cursor, low, limit, err));
    if (!cursor->block)
        return ROWMILL_OK;
    for (low = 0, high = cursor->footer->block_count - 1; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (rm_compare(cursor->footer->blocks[middle].last_key, key) < 0)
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

static rowmill_status read_body(rm_run_cursor *cursor, const rm_chunk *chunk, rowmill_bytes *body,
                                rowmill_error *err)
{
    const rm_segment *segment = &cursor->run->segments[cursor->segment];
    const bool cached = cursor->cache && !segment->contents.size;
    rowmill_bytes stored;

    if (cached && rm_cache_find(cursor->cache, chunk, body))
        return ROWMILL_OK;
    const rm_arena_mark mark = rm_arena_save(&cursor->arena);
    RM_TRY(rm_segment_chunk(&cursor->file, segment, chunk, &cursor->arena, &stored, err));
    RM_TRY(blame(cursor, rm_chunk_body(stored, &cursor->arena, body, err), err));
    if (chunk->id == RM_KEYS)
        cursor->stored_keys = stored;
    if (cached && rm_cache_add(cursor->cache, chunk, body))
        rm_arena_rewind(&cursor->arena, mark);
    return ROWMILL_OK;
}

static rowmill_status load(rm_run_cursor *cursor, const rm_chunk *chunk, rowmill_bytes *body,
                           rowmill_error *err)
{
    const rm_block *block = cursor->block;

    if (cursor->loaded != block) {
        cursor->loaded = NULL;
        rm_arena_reset(&cursor->arena);
        RM_NEW_ZERO(cursor->bodies, &cursor->arena, block->chunk_count);
        cursor->loaded = block;
    }
    rowmill_bytes *kept = &cursor->bodies[chunk - block->chunks];
    *body = *kept;
    if (body->data)
        return ROWMILL_OK;
    RM_TRY(read_body(cursor, chunk, body, err));
    if (chunk->id == RM_KEYS)
        RM_TRY(blame(cursor, rm_key_chunk_open(*body, block->rows, &cursor->keys, err), err));
    *kept = *body;
    return ROWMILL_OK;
}

static rowmill_status load_keys(rm_run_cursor *cursor, rowmill_error *err)
{
    rowmill_bytes body;

    return load(cursor, cursor->block->chunks, &body, err);
}

rowmill_status rm_cursor_find_rows(rm_run_cursor *cursor, const rowmill_bytes *keys, size_t count,
                                   rm_arena *scratch, uint32_t *rows, rowmill_error *err)
{
    const rm_block *block = cursor->block;

    for (; count && rm_compare(keys[0], block->first_key) <= 0; count--, keys++)
        *rows++ = 0;
    for (; count && rm_compare(keys[count - 1], block->last_key) > 0; count--)
        rows[count - 1] = block->rows;
    if (count == 0)
        return ROWMILL_OK;
    RM_TRY(load_keys(cursor, err));
    return blame(cursor, rm_key_chunk_seek(&cursor->keys, keys, count, scratch, rows, err), err);
}

rowmill_status rm_cursor_keys(rm_run_cursor *cursor, uint32_t first, uint32_t count, bool with_text,
                              rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    RM_TRY(load_keys(cursor, err));
    return blame(cursor,
                 rm_key_chunk_decode(&cursor->keys, first, count, with_text, arena, out, err), err);
}

rowmill_status rm_cursor_stored_keys(rm_run_cursor *cursor, rowmill_bytes *stored,
                                     rowmill_error *err)
{
    RM_TRY(load_keys(cursor, err));
    *stored = cursor->stored_keys;
    return ROWMILL_OK;
}

rowmill_status rm_cursor_column(rm_run_cursor *cursor, uint32_t id, rm_type type, uint32_t first,
                                uint32_t count, rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    const rm_chunk *chunk = rm_block_chunk(cursor->block, id);
    const int64_t commit = rm_stamp(cursor->run->commit, 0, RM_ADD);
    rowmill_bytes body;

    if (!chunk && (id == RM_TIMES || id == RM_STAMPS))
        return rm_vector_repeat(&(rm_value){.type = RM_TYPE_LONG,
                                            .integer = id == RM_TIMES ? cursor->run->time : commit},
                                count, arena, out, err);
    if (!chunk)
        return rm_vector_blank(type, count, RM_ABSENT, arena, out, err);
    if (type == RM_TYPE_NULL && chunk->states == 1U << RM_PRESENT)
        return rm_vector_blank(type, count, RM_PRESENT, arena, out, err);
    RM_TRY(load(cursor, chunk, &body, err));
    RM_TRY(blame(cursor,
                 rm_chunk_decode(body, cursor->block->rows, first, count, type == RM_TYPE_NULL,
                                 arena, out, err),
                 err));
    if (out->type != type)
        RM_TRY(rm_vector_cast(out, type, arena, out, err));
    for (uint32_t i = 0; id == RM_STAMPS && commit && i < count; i++)
        out->integers[i] += commit;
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
    rm_arena_free(&cursor->arena);
}

rowmill_status rm_cursor_enter_segment(rm_run_cursor *cursor, uint32_t segment, rowmill_error *err)
{
    return enter_segment(cursor, segment, rm_bytes("", 0), err);
}

rowmill_status rm_cursor_stored_column(rm_run_cursor *cursor, const rm_chunk *chunk,
                                       rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    const uint32_t rows = cursor->block->rows;
    rowmill_bytes body;

    RM_TRY(load(cursor, chunk, &body, err));
    return blame(cursor, rm_chunk_decode(body, rows, 0, rows, false, arena, out, err), err);
}
