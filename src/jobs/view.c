#include "jobs/view.h"

#include "store/entity.h"

rowmill_status rm_view_open(rm_table *table, const rm_view *view, rm_snapshot **snapshot,
                            rm_table_read *read, rowmill_error *err)
{
    *read = (rm_table_read){.table = table, .min_time = view->min_time, .end_time = view->end_time};
    RM_TRY(rm_table_as_of(table, view->as_of, snapshot, &read->now, err));
    read->snapshot = *snapshot;
    return ROWMILL_OK;
}

rowmill_status rm_view_divide(const rm_view *view, size_t parts, rm_arena *arena,
                              rm_table_read *read, rowmill_error *err)
{
    rowmill_bytes start = rm_text(""), limit = rm_text("");

    if (view->start_row)
        RM_TRY(rm_entity_parse(read->snapshot->layout, view->start_row, arena, &start, err));
    if (view->limit_row)
        RM_TRY(rm_entity_parse(read->snapshot->layout, view->limit_row, arena, &limit, err));
    if (view->limit_row && rm_compare(start, limit) >= 0)
        return ROWMILL_OK;
    return rm_table_read_divide(read, start, limit, parts, arena, err);
}
