/* What the files behind rowmill_reader share. */
#ifndef RM_API_READER_STATE_H
#define RM_API_READER_STATE_H

#include "api/filter.h"
#include "store/history.h"

typedef struct rm_requested_column {
    const char *name; /* NULL for all columns */
    uint32_t max_versions;
    rm_filter *filter;
    const rm_schema *reader;
} rm_requested_column;

/* What goes with a selection that the caller sees. */
typedef struct rm_shown_column {
    const rm_requested_column *requested;
    const char *family;
    rowmill_bytes qualifier; /* `data` is NULL in a map family */
    bool strips;
} rm_shown_column;

struct rowmill_reader {
    rm_arena arena; /* holds the reader and the copy of its request */
    rm_table *table;
    rm_requested_column *columns;
    size_t column_count;
    rm_filter *row_filter;
    bool has_filters;
    rm_moment moment;
    rowmill_type structure;
    rm_chunk_cache cache;

    /* These go with a layout. The request's selections are those shown, then the row filter's. */
    rm_arena binding;
    rm_layout *layout;
    rm_request request;
    rm_shown_column *shown;
    uint32_t shown_count;
    bool expires;

    /* And these with a snapshot. */
    rm_snapshot *snapshot;
    double looked; /* for a newer one, by rm_monotonic_seconds */
    rm_rows_reader *rows;
    bool rows_cached;

    rm_arena moving; /* holds the keys of the latest get or scan */
    rowmill_bytes *keys;
    size_t key_count, next_key;
    bool is_scanning;

    /* The current row. */
    rowmill_bytes entity; /* `data` is NULL if there is none */
    rm_arena row, page;
    uint32_t selection, end_selection;
    const char *only_family; /* as in `shown`; NULL for all */
    rowmill_bytes only_qualifier;
    bool in_column, is_first;
    rowmill_cell cell;
};

/* Makes the cells start again, with all columns. */
void rm_rewind_cells(rowmill_reader *reader);
/* The current row's components, as vectors of one row. */
rowmill_status rm_decode_row_key(rowmill_reader *reader, rm_vector **parts, rowmill_error *err);

#endif
