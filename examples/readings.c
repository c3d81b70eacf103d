/* Meter readings through the C API: make a table, write versions and a counter, and read them.
 *
 *     cc readings.c -lrowmill -o readings && ./readings FOLDER
 */
#include <rowmill/rowmill.h>

#include <inttypes.h>
#include <stdio.h>

#define TRY(call)                             \
    do {                                      \
        const rowmill_status status = (call); \
        if (status != ROWMILL_OK)             \
            return status;                    \
    } while (0)

static const char layout[] = "CREATE TABLE IF NOT EXISTS readings"
                             "  ROW KEY FORMAT (site STRING, meter INT NOT NULL)"
                             "  WITH LOCALITY GROUP hot (MAXVERSIONS = 3,"
                             "    FAMILY info (kwh \"long\", polls COUNTER),"
                             "    MAP TYPE FAMILY tags \"string\");";

static rowmill_status write_readings(rowmill_table *table, rowmill_error *err)
{
    for (int64_t meter = 1; meter <= 2; meter++) {
        const rowmill_value components[] = {rowmill_string("north"), rowmill_long(meter)};
        const rowmill_key key = {components, 2};

        /* A reading and its count land together or not at all. */
        for (int64_t hour = 1; hour <= 4; hour++) {
            const rowmill_write writes[] = {
                {.kind = ROWMILL_PUT_AT,
                 .key = key,
                 .column = "info:kwh",
                 .value = rowmill_long(100 * meter + hour),
                 .timestamp = hour * 3600000},
                {.kind = ROWMILL_INCREMENT,
                 .key = key,
                 .column = "info:polls",
                 .value = rowmill_long(1)},
            };
            TRY(rowmill_table_write(table, writes, 2, NULL, err));
        }
        TRY(rowmill_table_put(table, key, "tags:phase",
                              rowmill_string(meter == 1 ? "single" : "three"), err));
    }
    return ROWMILL_OK;
}

static rowmill_status print_row(rowmill_reader *reader, rowmill_error *err)
{
    const rowmill_cell *cell;
    rowmill_key key;

    TRY(rowmill_row_key(reader, &key, err));
    printf("%.*s %" PRId64 ":", (int)key.components[0].text.size, key.components[0].text.data,
           key.components[1].integer);
    for (;;) {
        TRY(rowmill_row_next_cell(reader, &cell, err));
        if (!cell)
            break;
        printf(" %.*s=", (int)cell->qualifier.size, cell->qualifier.data);
        if (cell->value.type == ROWMILL_STRING)
            printf("%.*s", (int)cell->value.text.size, cell->value.text.data);
        else
            printf("%" PRId64, cell->value.integer);
    }
    printf("\n");
    return ROWMILL_OK;
}

static rowmill_status print_rows(rowmill_reader *reader, rowmill_error *err)
{
    bool found;

    TRY(rowmill_reader_scan(reader, NULL, NULL, err));
    for (;;) {
        TRY(rowmill_reader_next(reader, &found, err));
        if (!found)
            return ROWMILL_OK;
        TRY(print_row(reader, err));
    }
}

int main(int argc, char **argv)
{
    const rowmill_store_options options = {.size = sizeof options,
                                           .home = argc > 1 ? argv[1] : NULL};
    const rowmill_request request = {.size = sizeof request, .max_versions = ROWMILL_ALL_VERSIONS};
    rowmill_store *store = NULL;
    rowmill_table *table = NULL;
    rowmill_reader *reader = NULL;
    rowmill_error err;

    const bool done = rowmill_store_open(&options, &store, &err) == ROWMILL_OK &&
                      rowmill_store_execute(store, NULL, layout, NULL, &err) == ROWMILL_OK &&
                      rowmill_table_open(store, "readings", &table, &err) == ROWMILL_OK &&
                      write_readings(table, &err) == ROWMILL_OK &&
                      rowmill_reader_open(table, &request, &reader, &err) == ROWMILL_OK &&
                      print_rows(reader, &err) == ROWMILL_OK;
    if (!done)
        fprintf(stderr, "readings: %s\n", err.message);
    rowmill_reader_close(reader);
    rowmill_table_close(table);
    rowmill_store_close(store);
    return done ? 0 : 1;
}
