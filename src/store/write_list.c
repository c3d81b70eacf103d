#include "store/write_list.h"

#include "data/sort.h"

/* Finding a repeat among more cells than this costs more than another write does. */
#define WIDEST_JOINED 1024

static bool can_join(const rm_write_list *list, rowmill_bytes key, int64_t time, int64_t stamp,
                     uint32_t column)
{
    const rm_listed_write *last = list->count ? &list->writes[list->count - 1] : NULL;

    if (!last || last->time != time || last->stamp != stamp || !rm_equal(last->key, key))
        return false;
    for (size_t c = list->cell_count; c-- > last->first_cell;)
        if (list->cells[c].column == column || list->cell_count - c > WIDEST_JOINED)
            return false;
    return true;
}

rowmill_status rm_write_list_add(rm_write_list *list, rowmill_bytes key, int64_t time,
                                 int64_t stamp, uint32_t column, const rm_value *value,
                                 rowmill_error *err)
{
    if (!can_join(list, key, time, stamp, column))
        RM_PUSH(list->writes, list->count, list->arena,
                ((rm_listed_write){key, time, stamp, list->cell_count}));
    RM_PUSH(list->cells, list->cell_count, list->arena,
            ((rm_listed_cell){list->count - 1, column, *value}));
    return ROWMILL_OK;
}

/* Rows run from the last write to the first, since sorting keeps equal rows in their order. */
static rowmill_status make_ordering(const rm_write_list *list, rm_vector *columns,
                                    rowmill_error *err)
{
    size_t size = 0;
    char *text;

    for (uint32_t w = 0; w < list->count; w++)
        size += list->writes[w].key.size;
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, list->count, size, list->arena, &columns[RM_KEYS],
                              &text, err));
    RM_TRY(rm_vector_new(RM_TYPE_LONG, list->count, list->arena, &columns[RM_TIMES], err));
    RM_TRY(rm_vector_new(RM_TYPE_LONG, list->count, list->arena, &columns[RM_STAMPS], err));
    for (uint32_t row = 0, at = 0; row < list->count; row++) {
        const rm_listed_write *write = &list->writes[list->count - 1 - row];
        memcpy(text + at, write->key.data, write->key.size);
        columns[RM_KEYS].ends[row] = at += (uint32_t)write->key.size;
        columns[RM_TIMES].integers[row] = write->time;
        columns[RM_STAMPS].integers[row] = write->stamp;
    }
    return ROWMILL_OK;
}

static rowmill_status start_column(rm_type type, uint32_t rows, size_t text_size, rm_arena *arena,
                                   rm_vector *out, rowmill_error *err)
{
    if (text_size > UINT32_MAX - RM_PAD)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "one commit puts more than 4 GiB into a column");
    *out = (rm_vector){.type = type, .count = rows};
    RM_NEW(out->states, arena, rows);
    memset(out->states, RM_ABSENT, rows);
    if (rm_type_is_text(type)) {
        RM_NEED(out->text = rm_arena_alloc(arena, text_size));
        RM_NEW_ZERO(out->begins, arena, rows);
        RM_NEW_ZERO(out->ends, arena, rows);
    } else {
        RM_NEW_ZERO(out->words, arena, rows);
    }
    return ROWMILL_OK;
}

static void place_cell(const rm_value *value, uint32_t row, size_t *used, rm_vector *column)
{
    column->states[row] = value->type == RM_TYPE_NULL ? RM_NULL : RM_PRESENT;
    if (rm_type_is_text(value->type)) {
        if (value->text.size)
            memcpy((char *)column->text + *used, value->text.data, value->text.size);
        column->begins[row] = (uint32_t)*used;
        column->ends[row] = (uint32_t)(*used += value->text.size);
    } else if (value->type != RM_TYPE_NULL && column->type != RM_TYPE_NULL) {
        column->integers[row] = value->integer;
    }
}

rowmill_status rm_write_list_store(const rm_write_list *list, rm_env *env, const char *folder,
                                   const rm_layout *layout, rm_run_writer **writer,
                                   rowmill_error *err)
{
    const uint32_t marker = layout->column_count;
    rm_batch writes = {.count = list->count, .width = RM_FIRST_CELL};
    uint32_t *places, *ids, *order;
    size_t *sizes;

    *writer = NULL;
    RM_NEW_ZERO(places, list->arena, marker + 1);
    RM_NEW_ZERO(sizes, list->arena, marker + 1);
    RM_NEW(ids, list->arena, marker);
    for (const rm_listed_cell *cell = list->cells; cell < list->cells + list->cell_count; cell++) {
        const uint32_t column = RM_MIN(cell->column, marker);
        if (!places[column] && column != marker)
            ids[writes.width - RM_FIRST_CELL] = layout->columns[column].label.id;
        if (!places[column])
            places[column] = column == marker ? RM_MARKER : writes.width++;
        sizes[column] += rm_type_is_text(cell->value.type) ? cell->value.text.size : 0;
    }
    RM_NEW_ZERO(writes.columns, list->arena, writes.width);
    RM_TRY(make_ordering(list, writes.columns, err));
    for (uint32_t c = 0; c <= marker; c++) {
        if (places[c])
            RM_TRY(start_column(c == marker ? RM_TYPE_NULL : layout->columns[c].type, list->count,
                                sizes[c], list->arena, &writes.columns[places[c]], err));
        sizes[c] = 0;
    }
    for (const rm_listed_cell *cell = list->cells; cell < list->cells + list->cell_count; cell++) {
        const uint32_t column = RM_MIN(cell->column, marker);
        place_cell(&cell->value, list->count - 1 - cell->write, &sizes[column],
                   &writes.columns[places[column]]);
    }
    RM_TRY(rm_sort_rows(writes.columns, 2, list->arena, &order, err));
    RM_TRY(rm_run_writer_open(env, folder, layout, ids, writes.width - RM_FIRST_CELL, 1, 1, writer,
                              err));
    RM_TRY(rm_run_writer_add(*writer, 0, &writes, order, err));
    return rm_run_writer_end_part(*writer, 0, 0, err);
}
