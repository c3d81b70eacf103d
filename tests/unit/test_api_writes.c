/* Writes, the buffered writer, stores, history and threads, through the public API. */
#include "support/api_fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define WRITE(which, row, name, ...) \
    ((rowmill_write){.kind = ROWMILL_##which, .key = KEY(row), .column = (name), __VA_ARGS__})

static int set_up(void **state)
{
    fixture_open(state, "(id STRING)", "FAMILY f (name \"string\", n \"long\", hits COUNTER)");
    return 0;
}

static const char *everything(fixture *self)
{
    return fixture_scan(self, (rowmill_request){.max_versions = ROWMILL_ALL_VERSIONS});
}

static rowmill_status write_one(fixture *self, rowmill_write write)
{
    return rowmill_table_write(self->table, &write, 1, NULL, ERR);
}

static void test_all_or_nothing(void **state)
{
    fixture *self = *state;
    rowmill_write writes[] = {WRITE(PUT, "a", "n", .value = rowmill_long(1)),
                              WRITE(INCREMENT, "b", "hits", .value = rowmill_long(INT64_MAX)),
                              WRITE(CHECK, "c", "n", .value = rowmill_long(1))};

    assert_fails(rowmill_table_write(self->table, writes, 3, NULL, ERR), ROWMILL_CONFLICT, "check");
    writes[2] = writes[1];
    assert_fails(rowmill_table_write(self->table, writes, 3, NULL, ERR), ROWMILL_BAD_DATA,
                 "64 bits");
    writes[2] = WRITE(PUT, "c", "nn", .value = rowmill_long(1));
    assert_fails(rowmill_table_write(self->table, writes, 3, NULL, ERR), ROWMILL_NOT_FOUND, "nn");
    assert_ok(rowmill_table_write(self->table, NULL, 0, NULL, ERR));
    assert_string_equal(everything(self), "");
    assert_int_equal(self->table->table.latest->position.commit, 1);
}

static void test_wrong_writes(void **state)
{
    fixture *self = *state;
    const rowmill_value one = rowmill_long(1);

    assert_fails(write_one(self, WRITE(PUT, "a", NULL, .value = one)), ROWMILL_INVALID, "column");
    assert_fails(write_one(self, WRITE(DELETE_LATEST, "a", "f")), ROWMILL_INVALID, "family");
    assert_fails(write_one(self, WRITE(INCREMENT, "a", "n", .value = one)), ROWMILL_BAD_DATA,
                 "only a counter");
    assert_fails(write_one(self, WRITE(INCREMENT, "a", "hits", .value = rowmill_double(1))),
                 ROWMILL_INVALID, "integer");
    assert_fails(write_one(self, WRITE(PUT_AT, "a", "hits", .value = one)), ROWMILL_BAD_DATA,
                 "no timestamp");
    assert_fails(write_one(self, WRITE(PUT_AT, "a", "n", .value = one, .timestamp = -1)),
                 ROWMILL_INVALID, "from 0 up");
    assert_fails(write_one(self, (rowmill_write){.kind = 50, .key = KEY("a")}), ROWMILL_INVALID,
                 "50");
}

static void test_a_clock_that_is_set_back(void **state)
{
    fixture *self = *state;

    assert_ok(rowmill_table_put(self->table, KEY("a"), "n", rowmill_long(1), ERR));
    self->fs->now -= 60000;
    assert_ok(rowmill_table_put(self->table, KEY("a"), "n", rowmill_long(2), ERR));
    assert_string_equal(everything(self), "a f:n=2 f:n=1\n");
}

static void test_writer_copies_and_checks(void **state)
{
    fixture *self = *state;
    char row[] = "a", column[] = "name", value[] = "Ada";
    const rowmill_write mixed[] = {WRITE(PUT, "b", "n", .value = rowmill_long(1)),
                                   WRITE(PUT, "b", "n", .value = rowmill_string("one"))};
    rowmill_writer *writer;

    assert_ok(rowmill_writer_open(self->table, 0, &writer, ERR));
    assert_ok(rowmill_writer_add(writer, &WRITE(PUT, row, column, .value = rowmill_string(value)),
                                 1, ERR));
    row[0] = column[0] = value[0] = 'x';
    assert_fails(rowmill_writer_add(writer, mixed, 2, ERR), ROWMILL_BAD_DATA, "\"n\"");
    assert_fails(rowmill_writer_add(writer, &WRITE(CHECK, "a", "n"), 1, ERR), ROWMILL_INVALID,
                 "check");
    fixture_execute(self, "ALTER TABLE t ADD COLUMN f:late \"long\"");
    assert_ok(
        rowmill_writer_add(writer, &WRITE(PUT, "a", "late", .value = rowmill_long(2)), 1, ERR));
    assert_string_equal(everything(self), "");
    assert_ok(rowmill_writer_flush(writer, ERR));
    assert_string_equal(everything(self), "a f:name=Ada f:late=2\n");

    assert_ok(
        rowmill_writer_add(writer, &WRITE(PUT, "a", "late", .value = rowmill_long(3)), 1, ERR));
    assert_ok(rowmill_writer_add(writer, &WRITE(DELETE_LATEST, "a", "late"), 1, ERR));
    assert_ok(rowmill_writer_close(writer, ERR));
    assert_string_equal(everything(self), "a f:name=Ada f:late=2\n");
}

static void test_writer_commits_when_full(void **state)
{
    fixture *self = *state;
    rowmill_writer *writer;

    assert_ok(rowmill_writer_open(self->table, 10000, &writer, ERR));
    for (int i = 0; i < 1000; i++)
        assert_ok(rowmill_writer_add(
            writer, &WRITE(INCREMENT, "a", "hits", .value = rowmill_long(2)), 1, ERR));
    assert_in_range(self->table->table.latest->position.commit, 5, 50);
    assert_ok(rowmill_writer_close(writer, ERR));
    assert_string_equal(everything(self), "a f:hits=2000\n");
}

/* Whichever call of a flush fails, flushing again adds the amount exactly once. */
static void test_writer_after_a_failure(void **state)
{
    fixture *self = *state;
    int64_t total, added = 0;
    rowmill_writer *writer;

    assert_ok(rowmill_writer_open(self->table, 0, &writer, ERR));
    for (bool reached = true; reached;) {
        assert_ok(rowmill_writer_add(
            writer, &WRITE(INCREMENT, "a", "hits", .value = rowmill_long(1)), 1, ERR));
        memory_fs_arm(self->fs, (size_t)++added, FAULT_REFUSE);
        rowmill_writer_flush(writer, ERR);
        reached = memory_fs_disarm(self->fs);
        assert_ok(rowmill_writer_flush(writer, ERR));
        assert_ok(rowmill_table_increment(self->table, KEY("a"), "hits", 0, &total, ERR));
        assert_int_equal(total, added);
    }
    assert_ok(rowmill_writer_close(writer, ERR));
}

static void test_sizes_of_options(void **state)
{
    struct {
        rowmill_store_options known;
        uint64_t later;
    } grown = {{.size = sizeof grown}, 0};
    /* What lies past an older caller's struct is not read. */
    const rowmill_store_options older = {.size = offsetof(rowmill_store_options, threads),
                                         .memory = 1};
    rowmill_store *store;

    (void)state;
    assert_ok(rowmill_store_open(&older, &store, ERR));
    rowmill_store_close(store);
    assert_ok(rowmill_store_open(&grown.known, &store, ERR));
    rowmill_store_close(store);
    grown.later = 1;
    assert_fails(rowmill_store_open(&grown.known, &store, ERR), ROWMILL_UNSUPPORTED, "field");
    assert_null(store);
    grown.known.size = 0;
    assert_fails(rowmill_store_open(&grown.known, &store, ERR), ROWMILL_INVALID, "sizeof");
}

static void add_name(void *context, const char *name)
{
    rm_put_format(context, "%s ", name);
}

static void add_commit(void *context, const rowmill_commit *commit)
{
    rm_put_format(context, "%" PRIu64 ":%s*%" PRIu64 " ", commit->number, commit->operation,
                  commit->writes);
}

static void test_catalogue_and_log(void **state)
{
    fixture *self = *state;
    rowmill_table *missing;
    char *layout;

    assert_ok(rowmill_table_increment(self->table, KEY("a"), "hits", 1, NULL, ERR));
    assert_ok(rowmill_table_compact(self->table, ERR));
    assert_ok(rowmill_table_rollback(self->table, 1, ERR));
    assert_fails(rowmill_table_rollback(self->table, 0, ERR), ROWMILL_INVALID, "from 1");
    assert_ok(rowmill_table_layout(self->table, &layout, ERR));
    assert_fails(rowmill_store_create_table(self->store, NULL, layout, ERR), ROWMILL_EXISTS,
                 "\"t\"");
    fixture_execute(self, "CREATE INSTANCE other");
    assert_ok(rowmill_store_create_table(self->store, "other", layout, ERR));
    free(layout);
    self->text.size = 0;
    assert_ok(rowmill_store_list(self->store, NULL, add_name, &self->text, ERR));
    assert_ok(rowmill_store_list(self->store, "other", add_name, &self->text, ERR));
    assert_ok(rowmill_table_log(self->table, add_commit, &self->text, ERR));
    rm_put_byte(&self->text, '\0');
    assert_string_equal(self->text.data,
                        "default other t 1:create*0 2:increment*1 3:rollback to commit 1*0 ");
    assert_fails(rowmill_table_open(self->store, "othr/t", &missing, ERR), ROWMILL_NOT_FOUND,
                 "other");
    assert_null(missing);
}

static void test_a_table_that_is_made_again(void **state)
{
    fixture *self = *state;
    rowmill_writer *writer;

    assert_ok(rowmill_table_put(self->table, KEY("old"), "n", rowmill_long(1), ERR));
    assert_string_equal(everything(self), "old f:n=1\n");
    assert_ok(rowmill_writer_open(self->table, 0, &writer, ERR));
    assert_ok(
        rowmill_writer_add(writer, &WRITE(PUT, "late", "n", .value = rowmill_long(2)), 1, ERR));
    fixture_execute(self, "DROP TABLE t");
    assert_fails(rowmill_reader_scan(self->reader, NULL, NULL, ERR), ROWMILL_NOT_FOUND, "no table");
    fixture_execute(self, "CREATE TABLE t WITH LOCALITY GROUP g (FAMILY f (n \"long\"))");
    assert_fails(rowmill_writer_close(writer, ERR), ROWMILL_NOT_FOUND, "dropped");
    assert_ok(rowmill_table_put(self->table, KEY("new"), "n", rowmill_long(3), ERR));
    assert_ok(rowmill_reader_scan(self->reader, NULL, NULL, ERR));
    assert_string_equal(fixture_rows(self), "new f:n=3\n");
}

static size_t count_files(fixture *self, const char *suffix)
{
    rm_arena arena = {0};
    size_t count = 0;
    rm_listing files;

    assert_ok(rm_fs_list(&self->fs->env, TABLE_FOLDER, &arena, &files, ERR));
    for (size_t f = 0; f < files.count; f++)
        count += strstr(files.names[f], suffix) != NULL;
    rm_arena_free(&arena);
    return count;
}

static void test_a_scan_outlives_the_history(void **state)
{
    static char noise[200000];
    fixture *self = *state;
    unit_random random = {1};
    const rowmill_value value = rowmill_text(ROWMILL_STRING, noise, sizeof noise);

    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)(i < 20 ? '-' : '0' + unit_random_below(&random, 75));
    assert_ok(rowmill_table_put(self->table, KEY("a"), "name", value, ERR));
    assert_ok(rowmill_reader_scan(fixture_read(self, (rowmill_request){0}), NULL, NULL, ERR));
    assert_ok(rowmill_table_delete(self->table, KEY("a"), NULL, ERR));
    for (int week = 0; week < 3; week++) {
        self->fs->now += RM_DEFAULT_HISTORY_MS;
        assert_ok(rowmill_table_compact(self->table, ERR));
    }
    assert_int_equal(count_files(self, ".seg"), 1);
    assert_string_equal(fixture_rows(self), "a f:name=--------------------(200000)\n");
    assert_string_equal(everything(self), "");
    assert_ok(rowmill_table_compact(self->table, ERR));
    assert_int_equal(count_files(self, ".seg"), 0);
    assert_int_equal(count_files(self, ".log"), 1);
}

enum { THREADS = 4, ROUNDS = 150 };

/* One commit moves a unit from one counter to the other, so any snapshot adds up to 0. */
static rowmill_status transfer_and_read(rowmill_table *table, rowmill_reader *reader, int round)
{
    const rowmill_write writes[] = {WRITE(INCREMENT, "a", "hits", .value = rowmill_long(1)),
                                    WRITE(INCREMENT, "b", "hits", .value = rowmill_long(-1))};
    const rowmill_cell *cell;
    int64_t sum = 0;
    bool found;

    RM_TRY(rowmill_table_write(table, writes, 2, NULL, ERR));
    RM_TRY(rowmill_reader_scan(reader, NULL, NULL, ERR));
    for (int row = 0; row < 2; row++) {
        RM_TRY(rowmill_reader_next(reader, &found, ERR));
        RM_TRY(rowmill_row_newest(reader, "hits", &cell, ERR));
        sum += cell->value.integer;
    }
    if (sum != 0)
        return rm_fail(ERR, ROWMILL_BAD_DATA, "the counters add up to %" PRId64, sum);
    return round % 25 ? ROWMILL_OK : rowmill_table_compact(table, ERR);
}

static void *work(void *context)
{
    fixture *self = context;
    rowmill_reader *reader;
    rowmill_status status = rowmill_reader_open(self->table, NULL, &reader, ERR);

    for (int round = 0; status == ROWMILL_OK && round < ROUNDS; round++) {
        self->fs->now += RM_DEFAULT_HISTORY_MS / 20;
        status = transfer_and_read(self->table, reader, round);
    }
    rowmill_reader_close(reader);
    return status == ROWMILL_OK ? NULL : strdup(test_error.message);
}

static void test_threads_share_a_table(void **state)
{
    fixture *self = *state;
    pthread_t threads[THREADS];
    void *failures[THREADS];

    for (int t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, work, self), 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], &failures[t]);
    for (int t = 0; t < THREADS; t++)
        if (failures[t])
            fail_msg("%s", (const char *)failures[t]);
    assert_string_equal(everything(self), "a f:hits=600\nb f:hits=-600\n");
    assert_ok(rowmill_table_check(self->table, ERR));
}

#define ON_A_TABLE(test) cmocka_unit_test_setup_teardown(test, set_up, fixture_close)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_TABLE(test_all_or_nothing),
        ON_A_TABLE(test_wrong_writes),
        ON_A_TABLE(test_a_clock_that_is_set_back),
        ON_A_TABLE(test_writer_copies_and_checks),
        ON_A_TABLE(test_writer_commits_when_full),
        ON_A_TABLE(test_writer_after_a_failure),
        cmocka_unit_test(test_sizes_of_options),
        ON_A_TABLE(test_catalogue_and_log),
        ON_A_TABLE(test_a_table_that_is_made_again),
        ON_A_TABLE(test_a_scan_outlives_the_history),
        ON_A_TABLE(test_threads_share_a_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
