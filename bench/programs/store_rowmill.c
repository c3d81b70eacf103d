/* The table that `rowmill import` made, with a cell for each field. */
#include "rowmill_check.h"
#include "store.h"

enum { AMOUNT = TEXT_COUNT, QTY, COLUMN_COUNT };

static const rowmill_column_request columns[COLUMN_COUNT] = {
    {.name = "info:country"}, {.name = "info:device"}, {.name = "info:email"},
    {.name = "info:shop"},    {.name = "info:amount"}, {.name = "info:qty"},
};
static rowmill_store *store;
static rowmill_table *table;
static rowmill_reader *reader;

static rowmill_value value_of(const text *from)
{
    return rowmill_text(ROWMILL_STRING, from->data, from->size);
}

void store_open(const char *folder, unsigned threads)
{
    const rowmill_store_options options = {
        .size = sizeof options, .home = folder, .threads = threads};
    const rowmill_request request = {
        .size = sizeof request, .columns = columns, .column_count = COLUMN_COUNT};

    check(rowmill_store_open(&options, &store, &err));
    check(rowmill_table_open(store, "t", &table, &err));
    check(rowmill_reader_open(table, &request, &reader, &err));
}

void store_get(order *row)
{
    const rowmill_value id = value_of(&row->id);
    rowmill_cell cells[COLUMN_COUNT];
    size_t count = 0;
    bool found;

    check(rowmill_reader_get(reader, (rowmill_key){&id, 1}, &found, &err));
    if (found)
        check(rowmill_row_next_page(reader, cells, COLUMN_COUNT, &count, &err));
    if (count != COLUMN_COUNT)
        fail("rowmill", "a row or a cell is missing");
    for (int t = 0; t < TEXT_COUNT; t++)
        text_set(&row->texts[t], cells[t].value.text.data, cells[t].value.text.size);
    row->amount = cells[AMOUNT].value.real;
    row->qty = cells[QTY].value.integer;
}

void store_put(const order *rows, size_t count)
{
    rowmill_write *writes = resize(NULL, count * COLUMN_COUNT, sizeof *writes);
    rowmill_value *ids = resize(NULL, count, sizeof *ids);

    for (size_t r = 0; r < count; r++) {
        rowmill_write *cells = writes + r * COLUMN_COUNT;
        ids[r] = value_of(&rows[r].id);
        for (int c = 0; c < COLUMN_COUNT; c++)
            cells[c] = (rowmill_write){
                .kind = ROWMILL_PUT, .key = {&ids[r], 1}, .column = columns[c].name};
        for (int t = 0; t < TEXT_COUNT; t++)
            cells[t].value = value_of(&rows[r].texts[t]);
        cells[AMOUNT].value = rowmill_double(rows[r].amount);
        cells[QTY].value = rowmill_long(rows[r].qty);
    }
    check(rowmill_table_write(table, writes, count * COLUMN_COUNT, NULL, &err));
    free(ids);
    free(writes);
}

void store_settle(void)
{
    check(rowmill_table_compact(table, &err));
}

void store_close(void)
{
    rowmill_reader_close(reader);
    rowmill_table_close(table);
    rowmill_store_close(store);
}
