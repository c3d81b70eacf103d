/* Moves a reader's cursors, and picks the layers of each step. */
#include "store/reader_state.h"

static bool hides(const void *context, const rm_block *block)
{
    (void)context;
    return block->hides;
}

static rowmill_status set_up(rm_reader *reader, const rm_table *table, const rm_snapshot *snapshot,
                             rowmill_error *err)
{
    const rm_request *request = reader->request;

    RM_TRY(rm_plan_tracks(reader->layout, request, &reader->arena, &reader->tracks, &reader->width,
                          err));
    reader->has_maps = rm_layout_has_maps(reader->layout);
    reader->has_conditions = request->min_time || request->end_time;
    for (uint32_t c = RM_MARKER; c < reader->width; c++) {
        const rm_track *track = &reader->tracks[c];
        reader->has_conditions |=
            track->oldest_alive || (track->qualifier.data && request->shape == RM_WRITES);
        reader->has_limits |= track->most_kept != RM_UNLIMITED || track->most_shown != RM_UNLIMITED;
    }
    RM_NEW(reader->layers, &reader->arena, snapshot->run_count);
    RM_NEW(reader->all_cursors, &reader->arena, snapshot->run_count);
    for (; reader->run_count < snapshot->run_count; reader->run_count++)
        reader->all_cursors[reader->run_count] =
            (rm_run_cursor){.run = snapshot->runs[reader->run_count],
                            .file = {.env = table->runtime->env, .folder = table->folder.text},
                            .cache = reader->cache};
    bool together = request->shape != RM_WRITES || !request->unordered || reader->has_limits ||
                    reader->run_count < 2;
    if (!together)
        RM_TRY(
            rm_find_block(table, snapshot->runs, snapshot->run_count, hides, NULL, &together, err));
    reader->cursors = reader->all_cursors;
    reader->cursor_count = together ? reader->run_count : 1;
    return ROWMILL_OK;
}

rowmill_status rm_reader_open(const rm_table *table, const rm_snapshot *snapshot,
                              const rm_request *request, rm_chunk_cache *cache, rm_reader **out,
                              rowmill_error *err)
{
    rm_arena arena = {0};

    RM_NEW(*out, &arena, 1);
    **out =
        (rm_reader){.arena = arena, .layout = snapshot->layout, .request = request, .cache = cache};
    const rowmill_status status = set_up(*out, table, snapshot, err);
    if (status != ROWMILL_OK) {
        rm_reader_close(*out);
        *out = NULL;
    }
    return status;
}

void rm_reader_close(rm_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->run_count; i++)
        rm_cursor_free(&reader->all_cursors[i]);
    for (uint32_t c = 0; c < reader->width; c++)
        rm_buffer_free(&reader->tracks[c].family_deletes);
    rm_buffer_free(&reader->start);
    rm_buffer_free(&reader->limit);
    rm_buffer_free(&reader->cut);
    rm_buffer_free(&reader->last_key);
    rm_arena_free(&reader->step);
    rm_arena_free(&reader->carrying[0]);
    rm_arena_free(&reader->carrying[1]);
    rm_arena_free(&reader->arena);
}

/* A key followed by byte 0 comes straight after that key; by byte 1, after all of its entity. */
static rowmill_status set_key(rm_buffer *buffer, rowmill_bytes key, int suffix, rowmill_error *err)
{
    buffer->size = 0;
    rm_put_bytes(buffer, key);
    if (suffix >= 0)
        rm_put_byte(buffer, (unsigned)suffix);
    return rm_buffer_check(buffer, err);
}

static void restart(rm_reader *reader)
{
    reader->must_position = true;
    reader->is_one_cell = reader->must_jump = false;
    reader->continues = reader->tracking = false;
    reader->carried.count = reader->second.count = reader->sliced.count = 0;
}

rowmill_status rm_reader_seek(rm_reader *reader, rowmill_bytes start, rowmill_bytes limit,
                              rowmill_error *err)
{
    restart(reader);
    reader->wanted.count = 0;
    reader->cursors = reader->all_cursors;
    RM_TRY(set_key(&reader->start, start, -1, err));
    return set_key(&reader->limit, limit, -1, err);
}

rowmill_status rm_reader_seek_entity(rm_reader *reader, rowmill_bytes entity, rowmill_error *err)
{
    restart(reader);
    reader->wanted.count = 0;
    RM_TRY(set_key(&reader->start, entity, -1, err));
    reader->is_one_cell = reader->must_jump = reader->request->shape == RM_WRITES &&
                                              reader->width == RM_FIRST_CELL + 1 &&
                                              reader->tracks[RM_FIRST_CELL].qualifier.data;
    if (reader->is_one_cell)
        reader->tracks[RM_FIRST_CELL].family_deletes.size = 0;
    return set_key(&reader->limit, entity, !reader->is_one_cell, err);
}

rowmill_status rm_reader_seek_entities(rm_reader *reader, const rm_vector *entities,
                                       rowmill_error *err)
{
    restart(reader);
    reader->wanted = *entities;
    RM_TRY(set_key(&reader->start, rm_vector_text(entities, 0), -1, err));
    return set_key(&reader->limit, rm_vector_text(entities, entities->count - 1), 1, err);
}

static rowmill_status jump_to_wanted(rm_reader *reader, rowmill_error *err)
{
    reader->must_position = true;
    return set_key(&reader->start, rm_vector_text(&reader->wanted, 0), -1, err);
}

static rowmill_status jump_to_cell(rm_reader *reader, rowmill_error *err)
{
    reader->must_jump = false;
    reader->must_position = true;
    rm_put_byte(&reader->start, 0);
    rm_put_bytes(&reader->start, reader->tracks[RM_FIRST_CELL].qualifier);
    RM_TRY(rm_buffer_check(&reader->start, err));
    return set_key(&reader->limit, rm_buffer_bytes(&reader->start), 0, err);
}

rowmill_status rm_reader_skip_entity(rm_reader *reader, rowmill_bytes entity, rowmill_error *err)
{
    restart(reader);
    return set_key(&reader->start, entity, 1, err);
}

bool rm_reader_continues(const rm_reader *reader)
{
    return reader->sliced.count ? rm_slice_continues(reader) : reader->continues;
}

rowmill_status rm_reader_block_keys(rm_reader *reader, rm_block_keys *out, rowmill_error *err)
{
    *out = (rm_block_keys){.block = reader->aligned ? reader->aligned->block : NULL};
    return reader->aligned ? rm_cursor_stored_keys(reader->aligned, &out->stored, err) : ROWMILL_OK;
}

rowmill_status rm_reader_decode_keys(rm_reader *reader, rm_vector *out, rowmill_error *err)
{
    return rm_cursor_keys(reader->aligned, 0, reader->aligned->block->rows, true, &reader->step,
                          out, err);
}

static bool is_relevant(const rm_reader *reader, const rm_block *block)
{
    /* Older writes can neither hide nor displace newer ones. */
    if (block->most_time < reader->request->min_time)
        return false;
    if (block->has_deletes || reader->request->rows == RM_ROWS_THAT_EXIST)
        return true;
    for (uint32_t c = RM_FIRST_CELL; c < reader->width; c++)
        if (rm_block_chunk(block, reader->tracks[c].id))
            return true;
    return false;
}

static rowmill_status settle(rm_reader *reader, rm_run_cursor *cursor, rowmill_error *err)
{
    while (cursor->block && (cursor->row == cursor->block->rows ||
                             (cursor->row == 0 && !is_relevant(reader, cursor->block))))
        RM_TRY(rm_cursor_next_block(cursor, rm_buffer_bytes(&reader->limit), err));
    return ROWMILL_OK;
}

static rowmill_status position(rm_reader *reader, rowmill_error *err)
{
    const rowmill_bytes start = rm_buffer_bytes(&reader->start),
                        limit = rm_buffer_bytes(&reader->limit);

    for (size_t i = 0; i < reader->cursor_count; i++) {
        rm_run_cursor *cursor = &reader->cursors[i];
        /* Another reader may have emptied the cache. */
        if (reader->cache)
            rm_cursor_reset(cursor, cursor->run);
        RM_TRY(rm_cursor_find_block(cursor, start, limit, err));
        RM_TRY(settle(reader, cursor, err));
        if (!cursor->block)
            continue;
        /* Later blocks, and a cache's, go into memory that is used again. */
        cursor->glances |= !reader->cache && !cursor->loaded && limit.size &&
                           rm_compare_padded(limit, cursor->block->last_key) <= 0;
        RM_TRY(rm_cursor_find_row(cursor, start, &cursor->row, err));
        rm_cursor_prefetch(cursor);
    }
    reader->must_position = false;
    return ROWMILL_OK;
}

/* Whether the entity fills the end of the cursor's block and goes on in the next. */
static bool runs_on(const rm_reader *reader, const rm_run_cursor *cursor, rowmill_bytes entity)
{
    rowmill_bytes next;

    return rm_cursor_following_key(cursor, &next) && rm_equal(rm_entity_of(reader, next), entity) &&
           (!reader->limit.size || rm_compare(next, rm_buffer_bytes(&reader->limit)) < 0);
}

/* An entity that spans blocks takes the slow way, so for newest values it gets steps of its own. */
static bool sets_entities_apart(const rm_reader *reader)
{
    return reader->request->shape == RM_NEWEST_VALUES && !reader->has_conditions;
}

static rowmill_status has_rows_before(rm_reader *reader, rowmill_bytes key, bool *found,
                                      rowmill_error *err)
{
    *found = false;
    for (size_t i = 0; !*found && i < reader->cursor_count; i++) {
        rm_run_cursor *cursor = &reader->cursors[i];
        uint32_t end = 0;
        if (cursor->block)
            RM_TRY(rm_cursor_find_row(cursor, key, &end, err));
        *found = end > cursor->row;
    }
    return ROWMILL_OK;
}

/* Sets `reader->cut` for a step in which `last_key` ends the first block to end. */
static rowmill_status cut_at(rm_reader *reader, rowmill_bytes last_key, rowmill_error *err)
{
    const rowmill_bytes entity = rm_entity_of(reader, last_key);
    bool has_others = false;

    for (size_t i = 0; i < reader->cursor_count; i++)
        reader->continues |=
            reader->cursors[i].block && runs_on(reader, &reader->cursors[i], entity);
    if (!reader->continues)
        return set_key(&reader->cut, entity, 1, err);
    RM_TRY(set_key(&reader->cut, entity, -1, err));
    if (sets_entities_apart(reader))
        RM_TRY(has_rows_before(reader, rm_buffer_bytes(&reader->cut), &has_others, err));
    reader->continues = !has_others;
    return has_others ? ROWMILL_OK : set_key(&reader->cut, last_key, 0, err);
}

/* Moves `reader->cut` from within the entity that ran into this step to its end, if that lies
 * before `last_key`. */
static bool cut_after_continued(rm_reader *reader, rowmill_bytes last_key)
{
    if (!reader->continued || !sets_entities_apart(reader))
        return false;
    const rowmill_bytes entity =
        rm_entity_of(reader, rm_bytes(reader->cut.data, reader->cut.size - 1));
    if (rm_equal(entity, rm_entity_of(reader, last_key)))
        return false;
    reader->cut.data[entity.size] = 1;
    reader->cut.size = entity.size + 1;
    return true;
}

/* A step goes as far as the block that ends first. Sets *cut to the key before which it stops, or
 * leaves its data NULL at the end; *last says that this is the limit. */
static rowmill_status find_cut(rm_reader *reader, rowmill_bytes *cut, bool *last,
                               rowmill_error *err)
{
    const rm_block *shortest = NULL;

    *cut = rm_bytes(NULL, 0);
    for (size_t i = 0; i < reader->cursor_count; i++) {
        rm_run_cursor *cursor = &reader->cursors[i];
        RM_TRY(settle(reader, cursor, err));
        if (cursor->block &&
            (!shortest || rm_compare(cursor->block->last_key, shortest->last_key) < 0))
            shortest = cursor->block;
    }
    if (!shortest)
        return ROWMILL_OK;
    *cut = rm_buffer_bytes(&reader->limit);
    if (!cut_after_continued(reader, shortest->last_key)) {
        if ((*last = cut->size && rm_compare(shortest->last_key, *cut) >= 0))
            return ROWMILL_OK;
        RM_TRY(cut_at(reader, shortest->last_key, err));
    }
    if (!cut->size || rm_compare(rm_buffer_bytes(&reader->cut), *cut) < 0)
        *cut = rm_buffer_bytes(&reader->cut);
    return ROWMILL_OK;
}

static rowmill_status pick_layers(rm_reader *reader, rowmill_bytes cut, rowmill_error *err)
{
    reader->layer_count = 0;
    for (size_t i = 0; i < reader->cursor_count; i++) {
        rm_run_cursor *cursor = &reader->cursors[i];
        rowmill_bytes next;
        uint32_t end;

        if (!cursor->block)
            continue;
        RM_TRY(rm_cursor_find_row(cursor, cut, &end, err));
        if (end <= cursor->row)
            continue;
        const bool continues = reader->continues && end == cursor->block->rows &&
                               rm_cursor_following_key(cursor, &next) && rm_compare(next, cut) < 0;
        reader->layers[reader->layer_count++] = (rm_layer){.cursor = cursor,
                                                           .first = cursor->row,
                                                           .count = end - cursor->row,
                                                           .continues = continues};
    }
    return ROWMILL_OK;
}

static rowmill_status step(rm_reader *reader, rm_batch *out, bool *ended, rowmill_error *err)
{
    rowmill_bytes cut;
    bool last = false, narrowed = false;

    rm_arena_reset(&reader->step);
    *out = (rm_batch){0};
    reader->aligned = NULL;
    reader->continued = reader->continues;
    reader->tracking &= reader->continued;
    reader->continues = false;
    if (reader->must_position)
        RM_TRY(position(reader, err));
    RM_TRY(find_cut(reader, &cut, &last, err));
    reader->layer_count = 0;
    if (cut.data)
        RM_TRY(pick_layers(reader, cut, err));
    if (cut.data && reader->wanted.count)
        RM_TRY(rm_pick_wanted(reader, cut, &narrowed, err));
    if (reader->layer_count == 0) {
        /* The blocks in which the entity seemed to go on held nothing of interest. */
        *out = reader->carried;
        reader->carried.count = 0;
        if (out->count)
            RM_TRY(rm_drop_empty_rows(reader, false, out, err));
    } else {
        if (!narrowed)
            RM_TRY(rm_step_directly(reader, out, err));
        if (!out->columns)
            RM_TRY(rm_step_by_merging(reader, reader->layers, reader->layer_count, out, err));
    }
    for (size_t i = 0; i < reader->layer_count; i++)
        reader->layers[i].cursor->row += reader->layers[i].count;
    if (narrowed && !(last = reader->wanted.count == 0))
        RM_TRY(jump_to_wanted(reader, err));
    for (size_t i = 0; last && i < reader->cursor_count; i++)
        if (&reader->cursors[i] != reader->aligned)
            reader->cursors[i].block = NULL;
    *ended = !cut.data && !reader->must_jump;
    return !cut.data && reader->must_jump ? jump_to_cell(reader, err) : ROWMILL_OK;
}

rowmill_status rm_reader_next(rm_reader *reader, rm_batch *out, rowmill_error *err)
{
    if (reader->sliced.count)
        return rm_next_slice(reader, out, err);
    *out = reader->second;
    reader->second.count = 0;
    for (bool ended = false; out->count == 0 && !ended;) {
        RM_TRY(step(reader, out, &ended, err));
        if (ended &&
            reader->cursors + reader->cursor_count < reader->all_cursors + reader->run_count) {
            reader->cursors++;
            restart(reader);
            ended = false;
        }
    }
    out->width = RM_FIRST_CELL + reader->request->count;
    return rm_start_slices(reader, out, err);
}
