/* What both kinds of step do: decode a layer's columns, and drop rows. */
#include "store/reader_state.h"

/* Decoding one row alone costs about as much as this many in a stretch. */
#define ROWS_PER_SINGLE 32

static rowmill_status load_keys(rm_reader *reader, const rm_layer *layer, const uint32_t *rows,
                                uint32_t count, rm_vector *out, rowmill_error *err)
{
    rm_vector *singles;

    if (!rows)
        return rm_cursor_keys(layer->cursor, layer->first, count, true, &reader->step, out, err);
    RM_NEW(singles, &reader->step, count);
    for (uint32_t i = 0; i < count; i++)
        RM_TRY(rm_cursor_keys(layer->cursor, layer->first + rows[i], 1, true, &reader->step,
                              &singles[i], err));
    return rm_vector_concat(singles, count, &reader->step, out, err);
}

/* These rows of the layer, or without `rows` its first `count`. */
static rowmill_status load_rows(rm_reader *reader, const rm_layer *layer, const uint32_t *rows,
                                uint32_t count, uint32_t place, rm_vector *out, rowmill_error *err)
{
    const rm_track *track = &reader->tracks[place];
    const uint32_t first = layer->first;
    rm_run_cursor *cursor = layer->cursor;
    rm_arena *arena = &reader->step;
    rm_vector stamps;

    if (place == RM_KEYS)
        return load_keys(reader, layer, rows, count, out, err);
    if (place < RM_MARKER)
        return rm_cursor_gather(cursor, place, RM_TYPE_LONG, first, rows, count, arena, out, err);
    if (track->aspect != RM_CELL_STAMP)
        return rm_cursor_gather(cursor, track->id, track->type, first, rows, count, arena, out,
                                err);
    RM_TRY(rm_cursor_gather(cursor, track->id, RM_TYPE_NULL, first, rows, count, arena, out, err));
    RM_TRY(
        rm_cursor_gather(cursor, RM_STAMPS, RM_TYPE_LONG, first, rows, count, arena, &stamps, err));
    stamps.states = out->states;
    *out = stamps;
    return ROWMILL_OK;
}

rowmill_status rm_load_column(rm_reader *reader, const rm_layer *layer, uint32_t place,
                              rm_vector *out, rowmill_error *err)
{
    if (place == RM_KEYS && layer->keys.count) {
        *out = layer->keys;
        return ROWMILL_OK;
    }
    if (layer->rows && layer->picked <= layer->count / ROWS_PER_SINGLE)
        return load_rows(reader, layer, layer->rows, layer->picked, place, out, err);
    RM_TRY(load_rows(reader, layer, NULL, layer->count, place, out, err));
    return layer->rows ? rm_vector_take(out, layer->rows, layer->picked, &reader->step, out, err)
                       : ROWMILL_OK;
}

rowmill_status rm_keep_rows(rm_batch *batch, const uint32_t *rows, uint32_t count, rm_arena *arena,
                            rowmill_error *err)
{
    for (uint32_t c = 0; c < batch->width; c++)
        if (batch->columns[c].count)
            RM_TRY(rm_vector_take(&batch->columns[c], rows, count, arena, &batch->columns[c], err));
    batch->count = count;
    return ROWMILL_OK;
}

rowmill_status rm_drop_empty_rows(rm_reader *reader, bool evident, rm_batch *batch,
                                  rowmill_error *err)
{
    const rm_request *request = reader->request;
    const bool existence = request->rows == RM_ROWS_THAT_EXIST;
    const uint8_t least_empty = request->shape == RM_WRITES ? RM_ABSENT : RM_NULL;
    const uint32_t count = batch->count, first = existence ? RM_MARKER : RM_FIRST_CELL;
    uint32_t *rows, kept = 0;
    uint8_t *best;

    if (request->rows == RM_ROWS_ANYHOW || (existence && evident) || count == 0)
        return ROWMILL_OK;
    for (uint32_t c = first; c < batch->width; c++)
        if (!batch->columns[c].states)
            return ROWMILL_OK;
    RM_NEW(best, &reader->step, count);
    RM_NEW(rows, &reader->step, count);
    memset(best, RM_ABSENT, count);
    for (uint32_t c = first; c < batch->width; c++) {
        const uint8_t *states = batch->columns[c].states;
        for (uint32_t row = 0; row < count; row++)
            best[row] = RM_MIN(best[row], states[row]);
    }
    uint8_t worst = RM_PRESENT;
    for (size_t row = 0; row < count; row++)
        worst = RM_MAX(worst, best[row]);
    if (worst < least_empty)
        return ROWMILL_OK;
    for (uint32_t row = 0; row < count; row++) {
        rows[kept] = row;
        kept += best[row] < least_empty;
    }
    return rm_keep_rows(batch, rows, kept, &reader->step, err);
}
