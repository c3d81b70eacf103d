/* Narrows a step to the entities of rm_reader_seek_entities. */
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

rowmill_status rm_narrow_layers(rm_reader *reader, rowmill_bytes cut, bool *narrowed,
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
