/* RocksDB with one value for each row: the two numbers, then each text after its size. */
#include "store.h"

#include <rocksdb/c.h>

/* Enough for every block of the table. */
enum { CACHE_MIB = 4096 };

static rocksdb_t *db;
static rocksdb_readoptions_t *reading;
static rocksdb_writeoptions_t *writing;
static char *fault;

static void check(void)
{
    if (fault)
        fail("rocksdb", fault);
}

void store_open(const char *folder, unsigned threads)
{
    rocksdb_options_t *options = rocksdb_options_create();

    rocksdb_options_set_create_if_missing(options, 1);
    rocksdb_options_set_compression(options, rocksdb_lz4_compression);
    rocksdb_options_increase_parallelism(options, (int)threads);
    rocksdb_options_optimize_for_point_lookup(options, CACHE_MIB);
    db = rocksdb_open(options, folder, &fault);
    check();
    rocksdb_options_destroy(options);
    reading = rocksdb_readoptions_create();
    writing = rocksdb_writeoptions_create();
    rocksdb_writeoptions_set_sync(writing, 1);
}

void store_get(order *row)
{
    rocksdb_pinnableslice_t *slice =
        rocksdb_get_pinned(db, reading, row->id.data, row->id.size, &fault);
    size_t size;

    check();
    if (!slice)
        fail("rocksdb", "a row is missing");
    const char *at = rocksdb_pinnableslice_value(slice, &size);
    memcpy(&row->amount, at, sizeof row->amount);
    at += sizeof row->amount;
    memcpy(&row->qty, at, sizeof row->qty);
    at += sizeof row->qty;
    for (int t = 0; t < TEXT_COUNT; t++) {
        text_set(&row->texts[t], at + 1, (uint8_t)*at);
        at += 1 + row->texts[t].size;
    }
    rocksdb_pinnableslice_destroy(slice);
}

void store_put(const order *rows, size_t count)
{
    rocksdb_writebatch_t *batch = rocksdb_writebatch_create();

    for (const order *row = rows; row < rows + count; row++) {
        char value[sizeof *row], *end = value;
        end = mempcpy(end, &row->amount, sizeof row->amount);
        end = mempcpy(end, &row->qty, sizeof row->qty);
        for (int t = 0; t < TEXT_COUNT; t++)
            end = mempcpy(end, &row->texts[t], 1 + row->texts[t].size);
        rocksdb_writebatch_put(batch, row->id.data, row->id.size, value, (size_t)(end - value));
    }
    rocksdb_write(db, writing, batch, &fault);
    check();
    rocksdb_writebatch_destroy(batch);
}

void store_settle(void)
{
    rocksdb_compact_range(db, NULL, 0, NULL, 0);
}

void store_close(void)
{
    rocksdb_writeoptions_destroy(writing);
    rocksdb_readoptions_destroy(reading);
    rocksdb_close(db);
}
