/* Steps that need no merge: one layer; layers that hold the very same keys, as a producer's output
 * does; or such a base under a few other writes, which alone are merged. */
#include "store/reader_state.h"

#include "data/sort.h"

bool rm_block_is_evident(const rm_reader *reader, const rm_block *block)
{
    for (uint32_t c = RM_MARKER; c < reader->width; c++) {
        const rm_chunk *chunk = rm_block_chunk(block, reader->tracks[c].id);
        if (chunk && chunk->states == 1U << RM_PRESENT)
            return true;
    }
    /* The values of a column that was dropped no longer count. */
    for (uint32_t c = 0; block->is_filled && c < block->chunk_count; c++)
        if (block->chunks[c].id >= RM_FIRST_COLUMN_ID &&
            !rm_layout_column(reader->layout, block->chunks[c].id))
            return false;
    return block->is_filled;
}

static bool same_rows(const rm_layer *a, const rm_layer *b)
{
    const rm_block *x = a->cursor->block, *y = b->cursor->block;

    return a->first == b->first && a->count == b->count && x->rows == y->rows &&
           x->chunks->checksum == y->chunks->checksum && x->chunks->size == y->chunks->size;
}

static bool holds_map_cells(const rm_reader *reader, const rm_block *block)
{
    for (uint32_t c = 0; reader->has_maps && c < block->chunk_count; c++) {
        const uint32_t id = block->chunks[c].id;
        const rm_column *column = rm_layout_column(reader->layout, id);
        if (id >= RM_FIRST_COLUMN_ID && (!column || rm_column_is_map(column)))
            return true;
    }
    return false;
}

static bool is_plain(const rm_reader *reader, const rm_layer *layer)
{
    const rm_block *block = layer->cursor->block;
    const bool every_write = reader->request->shape == RM_WRITES && !reader->has_limits;

    return !block->has_deletes &&
           (every_write || block->distinct_keys == block->rows || layer->count == 1);
}

/* The newest cell of each row among aligned layers, of which several have the column. */
static rowmill_status overlay_column(rm_reader *reader, const rm_layer *layers, size_t count,
                                     uint32_t place, rm_vector *out, rowmill_error *err)
{
    const uint32_t rows = rm_layer_rows(layers);
    rm_vector *values, (*ages)[RM_MARKER];
    uint32_t *best;

    RM_NEW(values, &reader->step, count);
    RM_NEW(ages, &reader->step, count);
    RM_NEW(best, &reader->step, rows);
    for (size_t l = 0; l < count; l++) {
        RM_TRY(rm_load_column(reader, &layers[l], place, &values[l], err));
        RM_TRY(rm_load_column(reader, &layers[l], RM_TIMES, &ages[l][RM_TIMES], err));
        RM_TRY(rm_load_column(reader, &layers[l], RM_STAMPS, &ages[l][RM_STAMPS], err));
    }
    for (uint32_t row = 0; row < rows; row++) {
        size_t winner = 0;
        for (size_t l = 1; l < count; l++)
            if (rm_vector_state(&values[l], row) != RM_ABSENT &&
                (rm_vector_state(&values[winner], row) == RM_ABSENT ||
                 rm_compare_ties(ages[l], row, ages[winner], row, 2) <= 0))
                winner = l;
        best[row] = (uint32_t)winner * rows + row;
    }
    RM_TRY(rm_vector_concat(values, count, &reader->step, out, err));
    return rm_vector_take(out, best, rows, &reader->step, out, err);
}

static rowmill_status zip_column(rm_reader *reader, const rm_layer *layers, size_t count,
                                 uint32_t place, rm_vector *out, rowmill_error *err)
{
    rm_layer *holders;
    size_t held = 0;

    if (count == 1)
        return rm_load_column(reader, layers, place, out, err);
    RM_NEW(holders, &reader->step, count);
    for (size_t l = 0; l < count; l++) {
        const rm_block *block = layers[l].cursor->block;
        const rm_chunk *chunk = rm_block_chunk(block, reader->tracks[place].id);
        bool covers = chunk && !(chunk->states & 1U << RM_ABSENT);

        for (size_t h = 0; covers && h < held; h++)
            covers = holders[h].cursor->block->most_time < block->least_time;
        held = covers ? 0 : held;
        if (chunk)
            holders[held++] = layers[l];
    }
    if (held > 1)
        return overlay_column(reader, holders, held, place, out, err);
    return rm_load_column(reader, held ? holders : layers, place, out, err);
}

/* Whether the layers show, without reading more, that each of their rows exists. */
static bool are_evident(const rm_reader *reader, const rm_layer *layers, size_t count)
{
    for (size_t l = 0; l < count; l++) {
        bool alone = rm_block_is_evident(reader, layers[l].cursor->block);
        /* Another layer could put nulls over the values. */
        for (size_t other = 0; alone && other < count; other++) {
            const rm_block *block = layers[other].cursor->block;
            for (uint32_t c = 0; other != l && c < block->chunk_count; c++)
                alone &= !(block->chunks[c].states & 1U << RM_NULL) ||
                         !rm_block_chunk(layers[l].cursor->block, block->chunks[c].id);
        }
        if (alone)
            return true;
    }
    return false;
}

/* Leaves the layers, and the columns that it reads, only the rows that pass the sieve. */
static rowmill_status sift(rm_reader *reader, rm_layer *layers, size_t count, rm_batch *out,
                           rowmill_error *err)
{
    const rm_sieve *sieve = reader->request->sieve;
    uint32_t *rows, passed;

    for (uint32_t s = 0; s < reader->request->count; s++)
        RM_TRY(rm_pick_equal(reader, layers, count, s, err));
    if ((out->count = rm_layer_rows(layers)) == 0)
        return ROWMILL_OK;
    for (uint32_t s = 0; s < reader->request->count; s++)
        if (sieve->needs[s])
            RM_TRY(zip_column(reader, layers, count, RM_FIRST_CELL + s,
                              &out->columns[RM_FIRST_CELL + s], err));
    RM_TRY(sieve->pass(sieve->context, out, &reader->step, &rows, &passed, err));
    if (passed == out->count)
        return ROWMILL_OK;
    RM_TRY(rm_keep_rows(out, rows, passed, &reader->step, err));
    rm_pick_among(layers, count, rows, passed);
    return ROWMILL_OK;
}

static rowmill_status zip(rm_reader *reader, rm_layer *layers, size_t count, bool with_keys,
                          bool *evident, rm_batch *out, rowmill_error *err)
{
    const rm_request *request = reader->request;

    *evident = request->rows != RM_ROWS_THAT_EXIST || are_evident(reader, layers, count);
    *out = (rm_batch){.count = rm_layer_rows(layers), .width = reader->width};
    RM_NEW_ZERO(out->columns, &reader->step, out->width);
    /* Overlays count on finding every row of their base. */
    if (request->sieve && count == reader->layer_count)
        RM_TRY(sift(reader, layers, count, out, err));
    if (out->count == 0)
        return ROWMILL_OK;
    if (with_keys)
        RM_TRY(rm_load_column(reader, layers, RM_KEYS, &out->columns[RM_KEYS], err));
    if (request->shape == RM_WRITES && request->with_times)
        RM_TRY(rm_load_column(reader, layers, RM_TIMES, &out->columns[RM_TIMES], err));
    if (request->shape == RM_WRITES && request->with_stamps)
        RM_TRY(rm_load_column(reader, layers, RM_STAMPS, &out->columns[RM_STAMPS], err));
    for (uint32_t c = RM_MARKER; c < out->width; c++)
        if (out->columns[c].count == 0 && (!*evident || reader->tracks[c].requested ||
                                           (c == RM_MARKER && request->shape == RM_WRITES)))
            RM_TRY(zip_column(reader, layers, count, c, &out->columns[c], err));
    return ROWMILL_OK;
}

/* Marks the rows of the base that the overlays also write. */
static rowmill_status find_touched(rm_reader *reader, const rm_layer *base,
                                   const rm_layer *overlays, size_t count, uint8_t *touched,
                                   rowmill_error *err)
{
    for (size_t l = 0; l < count; l++) {
        rm_vector own;
        uint32_t row;

        RM_TRY(rm_load_column(reader, &overlays[l], RM_KEYS, &own, err));
        for (uint32_t i = 0; i < own.count; i++) {
            RM_TRY(rm_cursor_find_row(base->cursor, rm_vector_text(&own, i), &row, err));
            /* The row after a key that the base lacks is merged too, which does no harm. */
            if (row - base->first < base->count)
                touched[row - base->first] = 1;
        }
    }
    return ROWMILL_OK;
}

/* The first `bases` layers are aligned. Merges the others with the rows of those that they touch,
 * into `second`. */
static rowmill_status merge_touched(rm_reader *reader, size_t bases, rm_layer *picked,
                                    rowmill_error *err)
{
    const size_t count = reader->layer_count;
    const uint32_t rows = reader->layers->count;
    uint32_t *picks, picked_count = 0;
    rm_layer *layers;
    uint8_t *touched;

    RM_NEW(layers, &reader->step, count);
    memcpy(layers, reader->layers, count * sizeof *layers);
    RM_NEW_ZERO(touched, &reader->step, rows);
    RM_TRY(find_touched(reader, layers, layers + bases, count - bases, touched, err));
    /* A merge of two or more layers has its keys, which a splice needs. */
    touched[rows - 1] |= !memchr(touched, 1, rows);
    RM_NEW(picks, &reader->step, rows);
    for (const uint8_t *at = touched; (at = memchr(at, 1, rows - (size_t)(at - touched))); at++)
        picks[picked_count++] = (uint32_t)(at - touched);
    for (size_t l = 0; l < bases; l++) {
        layers[l].rows = picks;
        layers[l].picked = picked_count;
    }
    *picked = layers[0];
    return rm_step_by_merging(reader, layers, count, &reader->second, err);
}

/* Where order is free, the untouched rows go to *out, with the last ones filling the gaps. */
static rowmill_status mask(rm_reader *reader, size_t bases, bool *evident, rm_batch *out,
                           rowmill_error *err)
{
    rm_layer touched;

    RM_TRY(merge_touched(reader, bases, &touched, err));
    RM_TRY(zip(reader, reader->layers, bases, reader->request->with_keys, evident, out, err));
    for (uint32_t c = 0; c < out->width; c++)
        if (out->columns[c].count)
            RM_TRY(rm_vector_fill_gaps(&out->columns[c], touched.rows, touched.picked,
                                       &reader->step, err));
    out->count -= touched.picked;
    return ROWMILL_OK;
}

/* Lists the untouched rows, and in their places the merged ones, numbered after all of the base. */
static rowmill_status interleave(rm_reader *reader, const rm_layer *touched, uint32_t *order,
                                 rowmill_error *err)
{
    const rm_batch *merged = &reader->second;
    uint32_t row = 0, pick = 0;

    for (uint32_t m = 0; m <= merged->count; m++) {
        uint32_t place = touched->first + touched->count;
        if (m < merged->count)
            RM_TRY(rm_cursor_find_row(touched->cursor, rm_vector_text(merged->columns, m), &place,
                                      err));
        place -= touched->first;
        while (row < place) {
            const uint32_t gap = pick < touched->picked ? touched->rows[pick] : place;
            for (const uint32_t end = RM_MIN(gap, place); row < end; row++)
                *order++ = row;
            pick += row < place;
            row += row < place;
        }
        *order++ = touched->count + m;
    }
    return ROWMILL_OK;
}

/* Otherwise the merged rows are spliced in. If they bring no new key, the batch is still
 * aligned. */
static rowmill_status splice(rm_reader *reader, size_t bases, bool *evident, rm_batch *out,
                             rowmill_error *err)
{
    const rm_request *request = reader->request;
    const rm_batch *merged = &reader->second;
    rm_layer touched;
    uint32_t *order;

    RM_TRY(merge_touched(reader, bases, &touched, err));
    if (request->rows == RM_ROWS_ANYHOW && merged->count == touched.picked &&
        touched.count == touched.cursor->block->rows)
        reader->aligned = touched.cursor;
    RM_TRY(zip(reader, reader->layers, bases,
               request->with_keys || (request->rows == RM_ROWS_ANYHOW && !reader->aligned), evident,
               out, err));
    out->count += merged->count - touched.picked;
    RM_NEW(order, &reader->step, out->count + 1);
    RM_TRY(interleave(reader, &touched, order, err));
    for (uint32_t c = 0; c < out->width; c++) {
        rm_vector *column = &out->columns[c];
        if (column->count && merged->count)
            RM_TRY(rm_vector_concat((rm_vector[]){*column, merged->columns[c]}, 2, &reader->step,
                                    column, err));
        if (column->count)
            RM_TRY(rm_vector_take(column, order, out->count, &reader->step, column, err));
    }
    reader->second.count = 0;
    return ROWMILL_OK;
}

/* Moves the largest layer and those aligned with it to the front, and returns their number. */
static size_t gather_bases(rm_layer *layers, size_t count)
{
    rm_layer largest = layers[0];
    size_t bases = 0;

    for (size_t l = 1; l < count; l++)
        largest = layers[l].count > largest.count ? layers[l] : largest;
    for (size_t l = 0; l < count; l++) {
        const rm_layer layer = layers[l];
        if (same_rows(&layer, &largest)) {
            memmove(layers + bases + 1, layers + bases, (l - bases) * sizeof *layers);
            layers[bases++] = layer;
        }
    }
    return bases;
}

/* Says whether the newest values can be had as if the layers held no cells of maps. */
static rowmill_status pass_over_maps(rm_reader *reader, bool *passed, rowmill_error *err)
{
    rm_layer *layer = reader->layers;
    const rm_block *block = layer->cursor->block;
    bool any = false;

    for (size_t l = 0; l < reader->layer_count; l++)
        any |= holds_map_cells(reader, reader->layers[l].cursor->block);
    *passed = !any;
    if (!any || reader->layer_count > 1 || !is_plain(reader, layer))
        return ROWMILL_OK;
    for (uint32_t c = RM_FIRST_CELL; c < reader->width; c++)
        if (reader->tracks[c].requested && reader->tracks[c].is_map)
            return ROWMILL_OK;
    if (reader->request->rows == RM_ROWS_THAT_EXIST && block->is_headed &&
        rm_block_is_evident(reader, block))
        RM_TRY(rm_pick_heads(reader, layer, err));
    /* A map's cells have nothing in the other columns, and so are dropped as empty. */
    *passed = layer->rows || reader->request->rows == RM_ROWS_WITH_CELLS;
    return ROWMILL_OK;
}

static bool is_alone(const rm_reader *reader)
{
    size_t active = 0;

    for (size_t i = 0; i < reader->cursor_count; i++)
        active += reader->cursors[i].block != NULL;
    return active == 1;
}

rowmill_status rm_step_directly(rm_reader *reader, rm_batch *out, rowmill_error *err)
{
    const rm_request *request = reader->request;
    const bool newest = request->shape == RM_NEWEST_VALUES;
    rm_layer *layers = reader->layers;
    size_t overlaid = 0;
    bool evident, is_flat = true;

    if (reader->has_conditions || reader->tracking)
        return ROWMILL_OK;
    if ((reader->continued || reader->continues) &&
        (newest || reader->has_limits || !is_alone(reader)))
        return ROWMILL_OK;
    if (newest)
        RM_TRY(pass_over_maps(reader, &is_flat, err));
    if (!is_flat)
        return ROWMILL_OK;
    const size_t bases = gather_bases(layers, reader->layer_count);
    for (size_t l = 0; l < reader->layer_count; l++) {
        if (l < bases && !is_plain(reader, &layers[l]))
            return ROWMILL_OK;
        overlaid += l < bases ? 0 : layers[l].count;
    }
    if ((!newest && reader->layer_count > 1) || overlaid > layers[0].count / RM_OVERLAY_SHARE ||
        (overlaid && !request->unordered && request->rows == RM_ROWS_THAT_EXIST &&
         !are_evident(reader, layers, bases)))
        return ROWMILL_OK;
    if (overlaid) {
        RM_TRY((request->unordered ? mask : splice)(reader, bases, &evident, out, err));
    } else {
        if (request->rows == RM_ROWS_ANYHOW && layers[0].count == layers[0].cursor->block->rows)
            reader->aligned = layers[0].cursor;
        RM_TRY(zip(reader, layers, bases,
                   request->with_keys || (request->rows == RM_ROWS_ANYHOW && !reader->aligned),
                   &evident, out, err));
    }
    return rm_drop_empty_rows(reader, evident, out, err);
}
