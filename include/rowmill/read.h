/* Reading rows: gets and scans, under a request for columns, versions and filters. */
#ifndef ROWMILL_READ_H
#define ROWMILL_READ_H

#include <rowmill/table.h>
#include <rowmill/value.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rowmill_filter_kind {
    /* For rows and for columns. */
    ROWMILL_FILTER_AND, /* of `operands` */
    ROWMILL_FILTER_OR,
    ROWMILL_FILTER_STRIP_VALUES, /* passes everything, and the cells come with null values */
    /* For columns. */
    ROWMILL_FILTER_QUALIFIER_REGEX, /* `text` matches from the qualifier's start */
    ROWMILL_FILTER_QUALIFIER_RANGE, /* from `low` to `high`; either may be NULL */
    ROWMILL_FILTER_FIRST_CELL,      /* of what the column or family holds in the row */
    /* For rows. Their columns need not be among the requested ones. */
    ROWMILL_FILTER_HAS_DATA,     /* in the column or family `text` */
    ROWMILL_FILTER_VALUE_EQUALS, /* the newest value of column `text` is `value` */
    ROWMILL_FILTER_KEY_EQUALS,   /* each component of `key` that is not null */
    ROWMILL_FILTER_SAMPLE        /* with `chance`; the same `seed` picks the same rows */
} rowmill_filter_kind;

/* Filters nest up to 64 deep. */
typedef struct rowmill_filter {
    rowmill_filter_kind kind;
    const struct rowmill_filter *operands;
    size_t operand_count;
    const char *text;
    const char *low, *high;
    bool low_is_open, high_is_open; /* the bound itself is left out */
    rowmill_value value;
    rowmill_key key;
    double chance;
    uint64_t seed;
} rowmill_filter;

#define ROWMILL_ALL_VERSIONS INT32_MAX

typedef struct rowmill_column_request {
    const char *name;      /* `family`, `family:qualifier`, or a qualifier that is unique */
    uint32_t max_versions; /* 0 for the request's */
    const rowmill_filter *filter;
    const char *reader_schema; /* Avro JSON; NULL for the column's default reader */
} rowmill_column_request;

typedef struct rowmill_request {
    size_t size;
    const rowmill_column_request *columns; /* none for all */
    size_t column_count;
    uint32_t max_versions;      /* 0 for 1 */
    int64_t min_time, max_time; /* versions from the first up to the second; 0 is no limit */
    uint64_t as_of_commit;      /* read the table as it was after this commit, */
    int64_t as_of_time;         /* or at this time; 0 for neither */
    const rowmill_filter *row_filter;
    bool avro_binary; /* structures come as ROWMILL_AVRO instead of ROWMILL_JSON */
} rowmill_request;

typedef struct rowmill_cell {
    const char *family;
    rowmill_bytes qualifier;
    int64_t timestamp;
    rowmill_value value;
} rowmill_cell;

/* A reader stands on one row at a time, which it streams, so a row of any size takes bounded
 * memory. It keeps the blocks that gets have read, up to the store's memory, so reuse it. One
 * thread uses a reader at a time. */
typedef struct rowmill_reader rowmill_reader;

/* `request` is copied with all that it points to; NULL asks for the newest version of everything.
 * ROWMILL_NOT_FOUND: it names a column that the table lacks. */
ROWMILL_API rowmill_status rowmill_reader_open(rowmill_table *table, const rowmill_request *request,
                                               rowmill_reader **out, rowmill_error *err);
/* Accepts NULL. */
ROWMILL_API void rowmill_reader_close(rowmill_reader *reader);

/* Each of these three reads one snapshot, with every commit made before the call. After a scan or a
 * multi-get, rowmill_reader_next steps through the rows that have a requested cell: in key order
 * from `start` up to `limit` (either may be NULL), or in the order of `keys`. */
ROWMILL_API rowmill_status rowmill_reader_get(rowmill_reader *reader, rowmill_key key, bool *found,
                                              rowmill_error *err);
ROWMILL_API rowmill_status rowmill_reader_get_many(rowmill_reader *reader, const rowmill_key *keys,
                                                   size_t count, rowmill_error *err);
ROWMILL_API rowmill_status rowmill_reader_scan(rowmill_reader *reader, const rowmill_key *start,
                                               const rowmill_key *limit, rowmill_error *err);
ROWMILL_API rowmill_status rowmill_reader_next(rowmill_reader *reader, bool *found,
                                               rowmill_error *err);

/* The current row. Its key is valid until the reader moves; a hashed key is its hash, in
 * hexadecimal. All else is valid until the next call on the reader. */
ROWMILL_API rowmill_status rowmill_row_key(rowmill_reader *reader, rowmill_key *key,
                                           rowmill_error *err);
/* The name of one of that key's components. */
ROWMILL_API const char *rowmill_row_key_name(const rowmill_reader *reader, size_t component);
/* Cells come by requested column, then by qualifier, then newest first. *cell is NULL at the
 * end. */
ROWMILL_API rowmill_status rowmill_row_next_cell(rowmill_reader *reader, const rowmill_cell **cell,
                                                 rowmill_error *err);
/* The next `capacity` cells at once; fewer only at the end. */
ROWMILL_API rowmill_status rowmill_row_next_page(rowmill_reader *reader, rowmill_cell *cells,
                                                 size_t capacity, size_t *count,
                                                 rowmill_error *err);
/* Starts the cells again, and confines them to a column or family of the request; NULL for all. */
ROWMILL_API rowmill_status rowmill_row_select(rowmill_reader *reader, const char *column,
                                              rowmill_error *err);
/* These select the column, and give its newest cell or that at a timestamp; NULL if there is
 * none. */
ROWMILL_API rowmill_status rowmill_row_newest(rowmill_reader *reader, const char *column,
                                              const rowmill_cell **cell, rowmill_error *err);
ROWMILL_API rowmill_status rowmill_row_at(rowmill_reader *reader, const char *column,
                                          int64_t timestamp, const rowmill_cell **cell,
                                          rowmill_error *err);

#ifdef __cplusplus
}
#endif

#endif
