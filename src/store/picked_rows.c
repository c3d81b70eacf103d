/* Picks the rows of layers that a step needs, before their cells are decoded. */
#include "store/reader_state.h"

/* Those before `cut` that no earlier step has reached. */
static rm_vector take_wanted(rm_reader *reader, rowmill_bytes cut)
{
    const rm_vector all = reader->wanted;
    uint32_t count = 0;

    while (count < all.count && rm_compare(rm_vector_text(&all, count), cut) < 0)
        count++;
    reader->wanted = rm_vector_slice(&all, count, all.count - count);
    return rm_vector_slice(&all, 0, count);
}

/* For each entity, the key that follows all of its own. */
static rowmill_status find_limits(const rm_vector *entities, rm_arena *arena, rm_vector *out,
                                  rowmill_error *err)
{
    char *text;

    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, entities->count,
                              rm_vector_text_size(entities) + entities->count, arena, out, &text,
                              err));
    for (uint32_t e = 0, at = 0; e < entities->count; e++) {
        const rowmill_bytes entity = rm_vector_text(entities, e);
        rm_copy_padded(text + at, entity.data, entity.size);
        at += (uint32_t)entity.size;
        text[at++] = 1;
        out->ends[e] = at;
    }
    return ROWMILL_OK;
}

static rowmill_status pick_rows(rm_reader *reader, const rm_vector *entities,
                                const rm_vector *limits, rm_layer *layer, rowmill_error *err)
{
    uint32_t *rows, *owners, row, end;

    RM_NEW(rows, &reader->step, layer->count);
    RM_NEW(owners, &reader->step, layer->count);
    layer->rows = rows;
    for (uint32_t e = 0, reached = layer->first; e < entities->count; e++) {
        RM_TRY(rm_cursor_find_row(layer->cursor, rm_vector_text(entities, e), &row, err));
        RM_TRY(rm_cursor_find_row(layer->cursor, rm_vector_entry(limits, e), &end, err));
        for (row = RM_MAX(row, reached); row < RM_MIN(end, layer->first + layer->count); row++) {
            owners[layer->picked] = e;
            rows[layer->picked++] = row - layer->first;
        }
        reached = row;
    }
    return reader->has_maps
               ? ROWMILL_OK
               : rm_vector_take(entities, owners, layer->picked, &reader->step, &layer->keys, err);
}

rowmill_status rm_pick_wanted(rm_reader *reader, rowmill_bytes cut, bool *narrowed,
                              rowmill_error *err)
{
    const rm_vector entities = take_wanted(reader, cut);
    size_t kept = 0;
    rm_vector limits;

    if (!(*narrowed = !reader->continued && !reader->continues))
        return ROWMILL_OK;
    RM_TRY(find_limits(&entities, &reader->step, &limits, err));
    for (size_t l = 0; l < reader->layer_count; l++) {
        RM_TRY(pick_rows(reader, &entities, &limits, &reader->layers[l], err));
        if (reader->layers[l].picked)
            reader->layers[kept++] = reader->layers[l];
    }
    reader->layer_count = kept;
    return ROWMILL_OK;
}

void rm_pick_among(rm_layer *layers, size_t count, uint32_t *rows, uint32_t kept)
{
    for (uint32_t i = 0; layers->rows && i < kept; i++)
        rows[i] = layers->rows[rows[i]];
    for (size_t l = 0; l < count; l++) {
        layers[l].rows = rows;
        layers[l].picked = kept;
    }
}

rowmill_status rm_pick_equal(rm_reader *reader, rm_layer *layers, size_t count, uint32_t selection,
                             rowmill_error *err)
{
    const rm_value *text = &reader->request->sieve->equals[selection];
    const uint32_t id = reader->tracks[RM_FIRST_CELL + selection].id;
    rm_run_cursor *holder = NULL;
    uint32_t *rows, found;

    /* A search starts where the block does. */
    if (text->type == RM_TYPE_NULL || layers->rows || layers->count < layers->first / 8)
        return ROWMILL_OK;
    for (size_t l = 0; l < count; l++) {
        if (!rm_block_chunk(layers[l].cursor->block, id))
            continue;
        if (holder)
            return ROWMILL_OK;
        holder = layers[l].cursor;
    }
    if (!holder)
        return ROWMILL_OK;
    RM_TRY(rm_cursor_search(holder, rm_block_chunk(holder->block, id), text, layers->first,
                            layers->count, &reader->step, &rows, &found, err));
    if (rows)
        rm_pick_among(layers, count, rows, found);
    return ROWMILL_OK;
}

rowmill_status rm_pick_heads(rm_reader *reader, rm_layer *layer, rowmill_error *err)
{
    const rm_block *block = layer->cursor->block;
    uint32_t *heads;
    uint8_t *least;

    RM_NEW(heads, &reader->step, layer->count);
    RM_NEW(least, &reader->step, layer->count);
    memset(least, RM_ABSENT, layer->count);
    for (const rm_chunk *chunk = block->chunks; chunk < block->chunks + block->chunk_count;
         chunk++) {
        const rm_column *column = rm_layout_column(reader->layout, chunk->id);
        rm_vector cells;

        if (chunk->id < RM_FIRST_COLUMN_ID || (column && !rm_column_is_map(column)))
            continue;
        if (!column)
            return ROWMILL_OK;
        RM_TRY(rm_cursor_column(layer->cursor, chunk->id, RM_TYPE_NULL, layer->first, layer->count,
                                &reader->step, &cells, err));
        const uint8_t *states = cells.states;
        for (size_t row = 0, count = layer->count; row < count; row++)
            least[row] = RM_MIN(least[row], states[row]);
    }
    if (least[0] == RM_ABSENT) {
        layer->picked = rm_list_rows(least, layer->count, RM_ABSENT, heads);
        layer->rows = heads;
    }
    return ROWMILL_OK;
}
