#include "data/vector.h"

rowmill_status rm_batch_new(uint32_t count, uint32_t width, rm_arena *arena, rm_batch *out,
                            rowmill_error *err)
{
    *out = (rm_batch){.count = count, .width = width};
    RM_NEW(out->columns, arena, width);
    return ROWMILL_OK;
}

rowmill_status rm_batch_slice(const rm_batch *batch, uint32_t first, uint32_t count,
                              rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    const rm_batch from = *batch;

    RM_TRY(rm_batch_new(count, from.width, arena, out, err));
    for (uint32_t c = 0; c < from.width; c++)
        out->columns[c] = rm_vector_slice(&from.columns[c], first, count);
    return ROWMILL_OK;
}

rowmill_status rm_batch_take(const rm_batch *batch, const uint32_t *rows, uint32_t count,
                             rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    const rm_batch from = *batch;

    RM_TRY(rm_batch_new(count, from.width, arena, out, err));
    for (uint32_t c = 0; c < from.width; c++)
        RM_TRY(rm_vector_take(&from.columns[c], rows, count, arena, &out->columns[c], err));
    return ROWMILL_OK;
}

rowmill_status rm_batch_concat(const rm_batch *parts, size_t count, rm_arena *arena, rm_batch *out,
                               rowmill_error *err)
{
    rm_batch all;
    rm_vector *column;

    RM_TRY(rm_batch_new(0, parts[0].width, arena, &all, err));
    RM_NEW(column, arena, count);
    for (size_t p = 0; p < count; p++)
        all.count += parts[p].count;
    for (uint32_t c = 0; c < all.width; c++) {
        for (size_t p = 0; p < count; p++)
            column[p] = parts[p].columns[c];
        RM_TRY(rm_vector_concat(column, count, arena, &all.columns[c], err));
    }
    *out = all;
    return ROWMILL_OK;
}
