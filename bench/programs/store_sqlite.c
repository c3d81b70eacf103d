/* SQLite with the rows in the key's own tree, a write-ahead log and full syncs. */
#include "store.h"

#include <limits.h>
#include <sqlite3.h>

static sqlite3 *db;
static sqlite3_stmt *get, *put;

static void expect(int wanted, int code)
{
    if (code != wanted)
        fail("sqlite", sqlite3_errmsg(db));
}

static void check(int code)
{
    expect(SQLITE_OK, code);
}

static void execute(const char *sql)
{
    check(sqlite3_exec(db, sql, NULL, NULL, NULL));
}

static void bind_text(sqlite3_stmt *statement, int position, const text *value)
{
    check(sqlite3_bind_text(statement, position, value->data, value->size, SQLITE_STATIC));
}

void store_open(const char *folder, unsigned threads)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/db", folder);
    check(sqlite3_open_v2(path, &db,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_limit(db, SQLITE_LIMIT_WORKER_THREADS, (int)threads);
    execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA mmap_size = 2000000000; PRAGMA cache_size = -65536;"
            "CREATE TABLE IF NOT EXISTS t (id TEXT PRIMARY KEY, country TEXT, device TEXT,"
            " email TEXT, shop TEXT, amount REAL, qty INTEGER) WITHOUT ROWID");
    check(sqlite3_prepare_v2(db,
                             "SELECT country, device, email, shop, amount, qty FROM t WHERE id = ?",
                             -1, &get, NULL));
    check(sqlite3_prepare_v2(db, "INSERT OR REPLACE INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", -1, &put,
                             NULL));
}

void store_get(order *row)
{
    bind_text(get, 1, &row->id);
    expect(SQLITE_ROW, sqlite3_step(get));
    for (int t = 0; t < TEXT_COUNT; t++) {
        const void *data = sqlite3_column_blob(get, t);
        text_set(&row->texts[t], data, (size_t)sqlite3_column_bytes(get, t));
    }
    row->amount = sqlite3_column_double(get, TEXT_COUNT);
    row->qty = sqlite3_column_int64(get, TEXT_COUNT + 1);
    check(sqlite3_reset(get));
}

void store_put(const order *rows, size_t count)
{
    execute("BEGIN");
    for (const order *row = rows; row < rows + count; row++) {
        bind_text(put, 1, &row->id);
        for (int t = 0; t < TEXT_COUNT; t++)
            bind_text(put, 2 + t, &row->texts[t]);
        check(sqlite3_bind_double(put, 2 + TEXT_COUNT, row->amount));
        check(sqlite3_bind_int64(put, 3 + TEXT_COUNT, row->qty));
        expect(SQLITE_DONE, sqlite3_step(put));
        check(sqlite3_reset(put));
    }
    execute("COMMIT");
}

void store_settle(void)
{
    execute("PRAGMA wal_checkpoint(TRUNCATE)");
}

void store_close(void)
{
    check(sqlite3_finalize(get));
    check(sqlite3_finalize(put));
    check(sqlite3_close(db));
}
