/* A block of packed cells holds many times its size, so a reader hands it out in slices. */
#include "data/packed.h"
#include "store/reader_state.h"

#define MOST_UNPACKED (2 * RM_MIB)

static uint32_t end_of_slice(const rm_batch *batch, uint32_t first)
{
    uint32_t end = batch->count;

    for (uint32_t c = RM_FIRST_CELL; c < batch->width; c++) {
        const rm_vector *cells = &batch->columns[c];
        size_t size = 0;

        for (uint32_t row = first; cells->type == RM_TYPE_AVRO && row < end; row++) {
            if (rm_vector_state(cells, row) == RM_PRESENT)
                size += rm_unpacked_size(rm_vector_text(cells, row));
            if (size > MOST_UNPACKED)
                end = row + 1;
        }
    }
    return end;
}

rowmill_status rm_start_slices(rm_reader *reader, rm_batch *batch, rowmill_error *err)
{
    if (batch->count < 2 || reader->request->keep_packed || end_of_slice(batch, 0) == batch->count)
        return ROWMILL_OK;
    /* A slice matches no block, from which its keys could be had later. */
    if (reader->aligned && batch->columns[RM_KEYS].count == 0)
        RM_TRY(rm_reader_decode_keys(reader, &batch->columns[RM_KEYS], err));
    reader->aligned = NULL;
    reader->sliced = *batch;
    reader->slice_end = 0;
    return rm_next_slice(reader, batch, err);
}

rowmill_status rm_next_slice(rm_reader *reader, rm_batch *out, rowmill_error *err)
{
    rm_batch *whole = &reader->sliced;
    const uint32_t first = reader->slice_end;

    reader->slice_end = end_of_slice(whole, first);
    RM_TRY(rm_batch_slice(whole, first, reader->slice_end - first, &reader->step, out, err));
    for (uint32_t c = 0; c < whole->width; c++)
        if (whole->columns[c].count == 0)
            out->columns[c] = whole->columns[c];
    if (reader->slice_end == whole->count)
        whole->count = 0;
    return ROWMILL_OK;
}

bool rm_slice_continues(const rm_reader *reader)
{
    const rm_vector *keys = &reader->sliced.columns[RM_KEYS];

    return keys->count == 0 ||
           rm_equal(rm_entity_of(reader, rm_vector_text(keys, reader->slice_end - 1)),
                    rm_entity_of(reader, rm_vector_text(keys, reader->slice_end)));
}
