/* Readers: their requests, their snapshots, and how they move from row to row. */
#include "api/reader_state.h"

#include "store/freshness.h"

static rowmill_status copy_column(const rowmill_column_request *given, uint32_t max_versions,
                                  rowmill_reader *reader, rm_requested_column *out,
                                  rowmill_error *err)
{
    out->max_versions =
        RM_MIN(given->max_versions ? given->max_versions : max_versions, RM_UNLIMITED);
    if (!given->name)
        return rm_fail(err, ROWMILL_INVALID, "a requested column has no name");
    RM_NEED(out->name = rm_arena_copy(&reader->arena, rm_text(given->name)));
    if (given->reader_schema)
        RM_TRY(rm_schema_parse(rm_text(given->reader_schema), &reader->arena, &out->reader, err));
    reader->has_filters |= given->filter != NULL;
    return rm_filter_copy(given->filter, false, &reader->arena, &out->filter, err);
}

static rowmill_status copy_request(const rowmill_request *given, rowmill_reader *reader,
                                   rowmill_error *err)
{
    rowmill_request request;

    RM_TRY(rm_take_options(given, &request, sizeof request, err));
    if (request.min_time < 0 || request.max_time < 0 ||
        (request.max_time && request.max_time <= request.min_time))
        return rm_fail(err, ROWMILL_INVALID,
                       "a time range starts at 0 or later, and ends after it starts");
    if (request.as_of_commit && request.as_of_time)
        return rm_fail(err, ROWMILL_INVALID, "a request is as of a commit or of a time, not both");
    reader->request = (rm_request){.min_time = request.min_time, .end_time = request.max_time};
    reader->moment = (rm_moment){request.as_of_commit, request.as_of_time, request.as_of_time != 0};
    reader->structure = request.avro_binary ? ROWMILL_AVRO : ROWMILL_JSON;
    reader->has_filters = request.row_filter != NULL;
    RM_NEW_ZERO(reader->columns, &reader->arena, request.column_count + 1);
    reader->column_count = RM_MAX(request.column_count, 1);
    reader->columns->max_versions = RM_MIN(request.max_versions, RM_UNLIMITED);
    for (size_t c = 0; c < request.column_count; c++)
        RM_TRY(copy_column(&request.columns[c], request.max_versions, reader, &reader->columns[c],
                           err));
    return rm_filter_copy(request.row_filter, true, &reader->arena, &reader->row_filter, err);
}

static rowmill_status bind_column(rowmill_reader *reader, const rm_requested_column *column,
                                  rm_selection **selections, rowmill_error *err)
{
    const rm_layout *layout = reader->layout;
    uint32_t *count = &reader->request.count, alone = 0;
    const uint32_t first = *count;
    rm_selection *own = NULL;

    RM_TRY(rm_select(layout, column->name, &reader->binding, &own, &alone, err));
    RM_TRY(rm_select(layout, column->name, &reader->binding, selections, count, err));
    if (*count - first != alone)
        return rm_fail(err, ROWMILL_INVALID, "\"%s\" overlaps another column of the request",
                       column->name);
    for (rm_selection *selection = *selections + first;
         first < *count && selection < *selections + *count; selection++) {
        const rm_shown_column shown = {
            column, rm_layout_family(layout, selection->column->family)->label.name,
            rm_column_is_map(selection->column) ? rm_bytes(NULL, 0)
                                                : rm_text(selection->column->label.name),
            rm_filter_strips(column->filter) || rm_filter_strips(reader->row_filter)};
        selection->max_versions = column->max_versions;
        selection->reader = column->reader;
        RM_PUSH(reader->shown, reader->shown_count, &reader->binding, shown);
    }
    return ROWMILL_OK;
}

static rowmill_status bind(rowmill_reader *reader, rowmill_error *err)
{
    const rm_layout *layout = reader->layout;
    rm_selection *selections = NULL;

    rm_arena_reset(&reader->binding);
    reader->request.count = reader->shown_count = 0;
    reader->request.rows = reader->columns->name ? RM_ROWS_WITH_CELLS : RM_ROWS_THAT_EXIST;
    for (size_t c = 0; c < reader->column_count; c++)
        RM_TRY(bind_column(reader, &reader->columns[c], &selections, err));
    RM_TRY(rm_filter_bind(reader->row_filter, layout, &reader->binding, &selections,
                          &reader->request.count, err));
    reader->request.selections = selections;
    reader->expires = false;
    for (uint32_t g = 0; g < layout->group_count; g++)
        reader->expires |= layout->groups[g].ttl_seconds != RM_UNLIMITED;
    return ROWMILL_OK;
}

static void close_rows(rowmill_reader *reader)
{
    rm_rows_close(reader->rows);
    reader->rows = NULL;
}

/* Moves to the newest snapshot, unless the request is for a past one, which it keeps. */
static rowmill_status refresh(rowmill_reader *reader, rowmill_error *err)
{
    const bool is_past = reader->moment.commit || reader->moment.is_time;
    rm_snapshot *newest;
    int64_t now;

    if (reader->layout && (is_past || (!reader->expires && rm_is_trusted(reader->looked))))
        return ROWMILL_OK;
    const double looked = rm_monotonic_seconds();
    RM_TRY(rm_table_as_of(reader->table, reader->moment, &newest, &now, err));
    const bool same_layout = reader->layout == newest->layout;
    if (newest != reader->snapshot || (reader->expires && now != reader->request.now))
        close_rows(reader);
    rm_snapshot_release(reader->snapshot);
    reader->snapshot = newest;
    reader->request.now = now;
    reader->looked = looked;
    if (same_layout)
        return ROWMILL_OK;
    rm_layout_release(reader->layout);
    reader->layout = rm_layout_hold(newest->layout);
    const rowmill_status status = bind(reader, err);
    if (status != ROWMILL_OK) {
        rm_layout_release(reader->layout);
        reader->layout = NULL;
    }
    return status;
}

/* A scan reads each block once, so it would only flush the cache. */
static rowmill_status start_read(rowmill_reader *reader, bool cached, rowmill_error *err)
{
    reader->entity.data = NULL;
    reader->key_count = reader->next_key = 0;
    reader->is_scanning = false;
    rm_arena_reset(&reader->moving);
    RM_TRY(refresh(reader, err));
    if (reader->rows && reader->rows_cached == cached)
        return ROWMILL_OK;
    close_rows(reader);
    reader->rows_cached = cached;
    return rm_rows_open(reader->table, reader->snapshot, &reader->request,
                        reader->structure == ROWMILL_AVRO ? RM_AS_BINARY : RM_AS_JSON,
                        cached ? &reader->cache : NULL, &reader->rows, err);
}

rowmill_status rowmill_reader_open(rowmill_table *table, const rowmill_request *request,
                                   rowmill_reader **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rowmill_reader *reader;

    *out = NULL;
    RM_NEW(reader, &arena, 1);
    *reader = (rowmill_reader){.arena = arena,
                               .table = &table->table,
                               .cache.capacity = rm_runtime_holding(&table->runtime)};
    rowmill_status status = copy_request(request, reader, err);
    if (status == ROWMILL_OK)
        status = start_read(reader, true, err);
    if (status == ROWMILL_OK)
        *out = reader;
    else
        rowmill_reader_close(reader);
    return status;
}

void rowmill_reader_close(rowmill_reader *reader)
{
    if (!reader)
        return;
    close_rows(reader);
    for (size_t c = 0; c < reader->column_count; c++)
        rm_filter_release(reader->columns[c].filter);
    rm_filter_release(reader->row_filter);
    rm_snapshot_release(reader->snapshot);
    rm_layout_release(reader->layout);
    rm_cache_free(&reader->cache);
    rm_arena_free(&reader->binding);
    rm_arena_free(&reader->moving);
    rm_arena_free(&reader->row);
    rm_arena_free(&reader->page);
    rm_arena_free(&reader->arena);
}

rowmill_status rowmill_reader_get_many(rowmill_reader *reader, const rowmill_key *keys,
                                       size_t count, rowmill_error *err)
{
    RM_TRY(start_read(reader, true, err));
    RM_NEW(reader->keys, &reader->moving, count);
    for (size_t k = 0; k < count; k++)
        RM_TRY(rm_private_key(reader->layout, keys[k], &reader->moving, &reader->keys[k], err));
    reader->key_count = count;
    return ROWMILL_OK;
}

rowmill_status rowmill_reader_get(rowmill_reader *reader, rowmill_key key, bool *found,
                                  rowmill_error *err)
{
    *found = false;
    RM_TRY(rowmill_reader_get_many(reader, &key, 1, err));
    return rowmill_reader_next(reader, found, err);
}

rowmill_status rowmill_reader_scan(rowmill_reader *reader, const rowmill_key *start,
                                   const rowmill_key *limit, rowmill_error *err)
{
    rowmill_bytes from = rm_text(""), to = rm_text("");

    RM_TRY(start_read(reader, false, err));
    if (start)
        RM_TRY(rm_private_key(reader->layout, *start, &reader->moving, &from, err));
    if (limit)
        RM_TRY(rm_private_key(reader->layout, *limit, &reader->moving, &to, err));
    RM_TRY(rm_rows_seek(reader->rows, from, to, err));
    reader->is_scanning = !limit || rm_compare(from, to) < 0;
    return ROWMILL_OK;
}

static rowmill_status passes_filters(rowmill_reader *reader, bool *passes, rowmill_error *err)
{
    const rowmill_cell *cell;
    rm_vector *key;

    RM_TRY(rm_decode_row_key(reader, &key, err));
    RM_TRY(
        rm_filter_admits_row(reader->row_filter, reader->rows, reader->entity, key, passes, err));
    if (!*passes || reader->request.rows == RM_ROWS_THAT_EXIST)
        return ROWMILL_OK;
    RM_TRY(rowmill_row_next_cell(reader, &cell, err));
    *passes = cell != NULL;
    rm_rewind_cells(reader);
    return ROWMILL_OK;
}

static rowmill_status step(rowmill_reader *reader, bool *found, rowmill_error *err)
{
    if (!reader->is_scanning) {
        rm_cache_make_room(&reader->cache);
        RM_TRY(rm_rows_seek_entity(reader->rows, reader->keys[reader->next_key++], err));
    }
    RM_TRY(rm_rows_next(reader->rows, &reader->entity, err));
    *found = reader->entity.data != NULL;
    reader->is_scanning &= *found;
    rm_arena_reset(&reader->row);
    rm_rewind_cells(reader);
    return *found && reader->has_filters ? passes_filters(reader, found, err) : ROWMILL_OK;
}

rowmill_status rowmill_reader_next(rowmill_reader *reader, bool *found, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;

    for (*found = false; status == ROWMILL_OK && !*found &&
                         (reader->is_scanning || reader->next_key < reader->key_count);)
        status = step(reader, found, err);
    if (status != ROWMILL_OK) {
        close_rows(reader);
        *found = reader->is_scanning = false;
        reader->key_count = 0;
    }
    if (!*found)
        reader->entity.data = NULL;
    return status;
}
