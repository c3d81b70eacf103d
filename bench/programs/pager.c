/* pager FOLDER versions|qualifiers fill LINES   stores each line as a cell of one row
 * pager FOLDER versions|qualifiers page MEMORY  prints that row as CSV, a page at a time
 * A line's number, from 1, is its timestamp in info:line or its qualifier in the family `lines`. */
#include "rowmill_check.h"

#include <inttypes.h>

enum { PAGE_CELLS = 1000 };

static void fill(rowmill_table *table, rowmill_key key, bool versions, const char *path)
{
    FILE *file = open_file(path, "r");
    rowmill_writer *writer;
    char line[512], qualified[32];

    check(rowmill_writer_open(table, 0, &writer, &err));
    for (int64_t number = 1; fgets(line, sizeof line, file); number++) {
        snprintf(qualified, sizeof qualified, "lines:%" PRId64, number);
        const rowmill_write write = {.kind = versions ? ROWMILL_PUT_AT : ROWMILL_PUT,
                                     .key = key,
                                     .column = versions ? "info:line" : qualified,
                                     .value =
                                         rowmill_text(ROWMILL_STRING, line, strcspn(line, "\n")),
                                     .timestamp = number};
        check(rowmill_writer_add(writer, &write, 1, &err));
    }
    check(rowmill_writer_close(writer, &err));
    close_file(file, path);
}

static void print_cell(const rowmill_cell *cell, bool versions)
{
    if (versions)
        printf("%" PRId64, cell->timestamp);
    else
        printf("%.*s", (int)cell->qualifier.size, cell->qualifier.data);
    printf(",\"%.*s\"\n", (int)cell->value.text.size, cell->value.text.data);
}

static void page(rowmill_table *table, rowmill_key key, bool versions)
{
    static rowmill_cell cells[PAGE_CELLS];
    const rowmill_request request = {.size = sizeof request, .max_versions = ROWMILL_ALL_VERSIONS};
    rowmill_reader *reader;
    size_t count;
    bool found;

    check(rowmill_reader_open(table, &request, &reader, &err));
    check(rowmill_reader_get(reader, key, &found, &err));
    if (!found)
        fail("rowmill", "the row is missing");
    puts("number,line");
    do {
        check(rowmill_row_next_page(reader, cells, PAGE_CELLS, &count, &err));
        for (size_t c = 0; c < count; c++)
            print_cell(&cells[c], versions);
    } while (count == PAGE_CELLS);
    rowmill_reader_close(reader);
}

int main(int argc, char **argv)
{
    rowmill_store *store;
    rowmill_table *table;

    if (argc != 5)
        fail("usage", "pager FOLDER versions|qualifiers fill|page LINES|MEMORY");
    const bool versions = strcmp(argv[2], "versions") == 0, filling = strcmp(argv[3], "fill") == 0;
    const rowmill_store_options options = {.size = sizeof options,
                                           .home = argv[1],
                                           .memory = filling ? 0 : strtoull(argv[4], NULL, 10)};
    const rowmill_value id = rowmill_string("row");

    check(rowmill_store_open(&options, &store, &err));
    check(rowmill_table_open(store, "t", &table, &err));
    if (filling)
        fill(table, (rowmill_key){&id, 1}, versions, argv[4]);
    else
        page(table, (rowmill_key){&id, 1}, versions);
    rowmill_table_close(table);
    rowmill_store_close(store);
    return 0;
}
