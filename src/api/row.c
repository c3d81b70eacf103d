/* The row that a reader stands on: its key and its cells. */
#include "api/reader_state.h"

#include "store/entity.h"

static rowmill_status check_row(const rowmill_reader *reader, rowmill_error *err)
{
    return reader->entity.data ? ROWMILL_OK
                               : rm_fail(err, ROWMILL_INVALID, "the reader is not on a row");
}

void rm_rewind_cells(rowmill_reader *reader)
{
    reader->selection = 0;
    reader->end_selection = reader->shown_count;
    reader->only_family = reader->only_qualifier.data = NULL;
    reader->in_column = false;
    reader->is_first = true;
}

rowmill_status rm_decode_row_key(rowmill_reader *reader, rm_vector **parts, rowmill_error *err)
{
    rm_vector key;

    RM_NEW(*parts, &reader->row, reader->layout->key.count);
    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_BYTES, .text = reader->entity}, 1,
                            &reader->row, &key, err));
    return rm_entities_decode(reader->layout, &key, &reader->row, *parts, err);
}

rowmill_status rowmill_row_key(rowmill_reader *reader, rowmill_key *key, rowmill_error *err)
{
    rowmill_value *components;
    rm_vector *parts;

    RM_TRY(check_row(reader, err));
    RM_TRY(rm_decode_row_key(reader, &parts, err));
    key->count = rm_layout_stored_key(reader->layout)->count;
    RM_NEW(components, &reader->row, key->count);
    for (size_t p = 0; p < key->count; p++) {
        const rm_value value = rm_vector_value(&parts[p], 0);
        components[p] = rm_public_value(&value, ROWMILL_JSON);
    }
    key->components = components;
    return ROWMILL_OK;
}

const char *rowmill_row_key_name(const rowmill_reader *reader, size_t component)
{
    return reader->layout && component < rm_layout_stored_key(reader->layout)->count
               ? rm_entity_field(reader->layout, (uint32_t)component).name
               : NULL;
}

/* The next cell of the current column that its filter admits. */
static rowmill_status next_in_column(rowmill_reader *reader, bool *found, rowmill_error *err)
{
    const rm_shown_column *shown = &reader->shown[reader->selection];
    const rm_filter *filter = shown->requested->filter;
    bool admits = false;
    rm_cell cell;

    for (*found = false; !admits; reader->is_first = false) {
        if (filter && !reader->is_first && rm_filter_wants_first_only(filter))
            return ROWMILL_OK;
        RM_TRY(rm_rows_cell(reader->rows, &cell, &admits, err));
        if (!admits)
            return ROWMILL_OK;
        cell.qualifier = shown->qualifier.data ? shown->qualifier : cell.qualifier;
        if (filter)
            RM_TRY(rm_filter_admits_cell(filter, cell.qualifier, reader->is_first, &admits, err));
        const int order =
            reader->only_qualifier.data ? rm_compare(cell.qualifier, reader->only_qualifier) : 0;
        if (order > 0)
            return ROWMILL_OK;
        admits &= order == 0;
    }
    reader->cell = (rowmill_cell){shown->family, cell.qualifier, cell.timestamp,
                                  shown->strips ? (rowmill_value){0}
                                                : rm_public_value(&cell.value, reader->structure)};
    *found = true;
    return ROWMILL_OK;
}

rowmill_status rowmill_row_next_cell(rowmill_reader *reader, const rowmill_cell **cell,
                                     rowmill_error *err)
{
    *cell = NULL;
    RM_TRY(check_row(reader, err));
    for (; reader->selection < reader->end_selection; reader->selection++) {
        const rm_shown_column *shown = &reader->shown[reader->selection];

        if (reader->only_family && shown->family != reader->only_family)
            continue;
        if (!reader->in_column) {
            RM_TRY(rm_rows_column(reader->rows, reader->selection, err));
            /* The columns of a family that was asked for as one have one first cell between
             * them. */
            reader->is_first |= reader->selection == 0 || shown->requested != shown[-1].requested;
        }
        RM_TRY(next_in_column(reader, &reader->in_column, err));
        if (reader->in_column) {
            *cell = &reader->cell;
            break;
        }
    }
    return ROWMILL_OK;
}

rowmill_status rowmill_row_next_page(rowmill_reader *reader, rowmill_cell *cells, size_t capacity,
                                     size_t *count, rowmill_error *err)
{
    rm_arena_reset(&reader->page);
    for (*count = 0; *count < capacity; ++*count) {
        rowmill_cell *own = &cells[*count];
        const rowmill_cell *cell;

        RM_TRY(rowmill_row_next_cell(reader, &cell, err));
        if (!cell)
            break;
        *own = *cell;
        if (!reader->shown[reader->selection].qualifier.data)
            RM_NEED(own->qualifier.data = rm_arena_copy(&reader->page, cell->qualifier));
        if (cell->value.type >= ROWMILL_STRING)
            RM_NEED(own->value.text.data = rm_arena_copy(&reader->page, cell->value.text));
    }
    return ROWMILL_OK;
}

rowmill_status rowmill_row_select(rowmill_reader *reader, const char *column, rowmill_error *err)
{
    const rm_selection *selections = reader->request.selections;
    rm_selection wanted = {0};

    RM_TRY(check_row(reader, err));
    rm_rewind_cells(reader);
    if (!column)
        return ROWMILL_OK;
    const rm_family *family = rm_find_family(reader->layout, rm_text(column));
    reader->end_selection = 0;
    if (!family)
        RM_TRY(rm_find_column(reader->layout, column, &wanted, err));
    for (uint32_t s = reader->shown_count; s-- > 0;) {
        if (family ? selections[s].column->family != family->label.id
                   : selections[s].column != wanted.column ||
                         (selections[s].qualifier.data &&
                          !rm_equal(selections[s].qualifier, wanted.qualifier)))
            continue;
        reader->selection = s;
        reader->end_selection = RM_MAX(reader->end_selection, s + 1);
    }
    if (reader->end_selection == 0)
        return rm_fail(err, ROWMILL_INVALID, "\"%s\" is not among the requested columns",
                       rm_excerpt_of(rm_text(column)).text);
    reader->only_family = reader->shown[reader->selection].family;
    if (wanted.qualifier.data) {
        reader->only_qualifier =
            rm_bytes(rm_arena_copy(&reader->row, wanted.qualifier), wanted.qualifier.size);
        RM_NEED(reader->only_qualifier.data);
    }
    return ROWMILL_OK;
}

rowmill_status rowmill_row_newest(rowmill_reader *reader, const char *column,
                                  const rowmill_cell **cell, rowmill_error *err)
{
    *cell = NULL;
    RM_TRY(check_row(reader, err));
    if (!column || rm_find_family(reader->layout, rm_text(column)))
        return rm_fail(err, ROWMILL_INVALID, "this call takes a column, not a family");
    RM_TRY(rowmill_row_select(reader, column, err));
    return rowmill_row_next_cell(reader, cell, err);
}

rowmill_status rowmill_row_at(rowmill_reader *reader, const char *column, int64_t timestamp,
                              const rowmill_cell **cell, rowmill_error *err)
{
    RM_TRY(rowmill_row_newest(reader, column, cell, err));
    while (*cell && (*cell)->timestamp > timestamp)
        RM_TRY(rowmill_row_next_cell(reader, cell, err));
    if (*cell && (*cell)->timestamp != timestamp)
        *cell = NULL;
    return ROWMILL_OK;
}
