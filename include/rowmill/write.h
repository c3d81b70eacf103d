/* Writing cells: puts, increments, deletes and checks, alone, together or buffered. */
#ifndef ROWMILL_WRITE_H
#define ROWMILL_WRITE_H

#include <rowmill/table.h>
#include <rowmill/value.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum rowmill_write_kind {
    ROWMILL_PUT,       /* `value`, now */
    ROWMILL_PUT_AT,    /* at `timestamp`, in place of what earlier commits put there */
    ROWMILL_INCREMENT, /* a counter, by the integer `value` */
    /* These two take a column, a family, or NULL for the row. */
    ROWMILL_DELETE,
    ROWMILL_DELETE_UPTO, /* the versions up to and including `timestamp` */
    /* These two take a column. */
    ROWMILL_DELETE_AT,     /* the versions at `timestamp` */
    ROWMILL_DELETE_LATEST, /* the newest version that the column had before this commit */
    /* Unless the column's newest value before this commit is `value`, or for a null there is none,
     * nothing at all is written. */
    ROWMILL_CHECK
} rowmill_write_kind;

typedef struct rowmill_write {
    rowmill_write_kind kind;
    rowmill_key key;
    const char *column;
    rowmill_value value;
    int64_t timestamp;
    const char *schema; /* of a put's value, as Avro JSON; NULL for the column's own */
    int64_t *total;     /* if not NULL, gets a counter's value after an increment */
} rowmill_write;

/* Makes the writes, in order, as one commit: all or none, to any rows. It is durable on return. Up
 * to a million writes. If a check fails, *applied is false; without `applied`, that is
 * ROWMILL_CONFLICT. Other writers never cause an error. */
ROWMILL_API rowmill_status rowmill_table_write(rowmill_table *table, const rowmill_write *writes,
                                               size_t count, bool *applied, rowmill_error *err);

/* Each of these is one such write. */
ROWMILL_API rowmill_status rowmill_table_put(rowmill_table *table, rowmill_key key,
                                             const char *column, rowmill_value value,
                                             rowmill_error *err);
ROWMILL_API rowmill_status rowmill_table_increment(rowmill_table *table, rowmill_key key,
                                                   const char *column, int64_t amount,
                                                   int64_t *total, rowmill_error *err);
ROWMILL_API rowmill_status rowmill_table_delete(rowmill_table *table, rowmill_key key,
                                                const char *column, rowmill_error *err);

/* A writer gathers writes, and commits them whenever its buffer is full. One thread uses it at a
 * time. */
typedef struct rowmill_writer rowmill_writer;

/* `buffer_size` is in bytes; 0 for 8 MiB. */
ROWMILL_API rowmill_status rowmill_writer_open(rowmill_table *table, size_t buffer_size,
                                               rowmill_writer **out, rowmill_error *err);
/* Checks the writes against the layout and copies them, all or none; they will be in one commit.
 * Checks and `total` need rowmill_table_write. */
ROWMILL_API rowmill_status rowmill_writer_add(rowmill_writer *writer, const rowmill_write *writes,
                                              size_t count, rowmill_error *err);
/* Commits what is buffered, durably. After a failure the writes are still buffered, unless the
 * message says that the commit is visible or may have been made. */
ROWMILL_API rowmill_status rowmill_writer_flush(rowmill_writer *writer, rowmill_error *err);
/* Flushes, and frees the writer even if that fails. Accepts NULL. */
ROWMILL_API rowmill_status rowmill_writer_close(rowmill_writer *writer, rowmill_error *err);

#ifdef __cplusplus
}
#endif

#endif
