/* Real processes on the real disk, all writing one counter. */
#include "support/stores.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WRITERS = 8, INCREMENTS = 500, TOTAL = WRITERS * INCREMENTS };

/* In memory that the processes share. */
typedef struct tally {
    atomic_bool finished;
    atomic_int reads, compactions;
    atomic_char times_returned[TOTAL + 1];
} tally;

typedef rowmill_status (*role)(rowmill_table *table, tally *shared);

static rowmill_status increment(rowmill_table *table, tally *shared)
{
    for (int i = 0; i < INCREMENTS; i++) {
        int64_t total;
        RM_TRY(rowmill_table_increment(table, KEY("page"), "views", 1, &total, ERR));
        shared->times_returned[total >= 1 && total <= TOTAL ? total : 0]++;
    }
    return ROWMILL_OK;
}

static rowmill_status watch(rowmill_reader *reader, tally *shared)
{
    for (int64_t seen = 0; !shared->finished; usleep(2000)) {
        const rowmill_cell *cell = NULL;
        bool found;

        RM_TRY(rowmill_reader_get(reader, KEY("page"), &found, ERR));
        if (found)
            RM_TRY(rowmill_row_newest(reader, "views", &cell, ERR));
        if ((cell ? cell->value.integer : 0) < seen)
            return rm_fail(ERR, ROWMILL_BAD_DATA, "the counter fell from %" PRId64, seen);
        seen = cell ? cell->value.integer : 0;
        shared->reads++;
    }
    return ROWMILL_OK;
}

static rowmill_status read_on(rowmill_table *table, tally *shared)
{
    rowmill_reader *reader;

    RM_TRY(rowmill_reader_open(table, NULL, &reader, ERR));
    const rowmill_status status = watch(reader, shared);
    rowmill_reader_close(reader);
    return status;
}

static rowmill_status compact_on(rowmill_table *table, tally *shared)
{
    for (; !shared->finished; usleep(20000), shared->compactions++)
        RM_TRY(rowmill_table_compact(table, ERR));
    return ROWMILL_OK;
}

static void die_of_warning(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "%s\n", text);
    _exit(1);
}

/* An hour passes with each millisecond, so that clean-up has work to do. */
static int64_t hurried_now(rm_env *env)
{
    static int64_t start;
    const int64_t now = rm_local_env()->now(env);

    start = start ? start : now;
    return start + (now - start) * 3600000;
}

static rowmill_store *open_real_store(const char *home)
{
    const rowmill_store_options options = {
        .size = sizeof options, .home = home, .threads = 1, .warn = die_of_warning};
    static rm_env env;
    rowmill_store *store;

    env = *rm_local_env();
    env.now = hurried_now;
    assert_ok(rowmill_store_open(&options, &store, ERR));
    store->runtime.env = &env;
    return store;
}

static pid_t start(rowmill_store *store, role play, tally *shared)
{
    const pid_t child = fork();
    rowmill_table *table;

    assert_true(child >= 0);
    if (child)
        return child;
    if (rowmill_table_open(store, "t", &table, ERR) != ROWMILL_OK ||
        play(table, shared) != ROWMILL_OK)
        die_of_warning(NULL, test_error.message);
    _exit(0);
}

static void test_increments_beside_readers_and_compaction(void **state)
{
    static const role others[] = {read_on, read_on, compact_on};
    tally *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char home[] = "home-XXXXXX";
    pid_t children[WRITERS + RM_COUNT(others)];
    int failures = 0, status;
    rm_buffer text = {0};

    (void)state;
    assert_true(shared != MAP_FAILED && mkdtemp(home));
    rowmill_store *store = open_real_store(home);
    assert_ok(rowmill_store_execute(
        store, NULL, "CREATE TABLE t WITH LOCALITY GROUP g (FAMILY f (views COUNTER))", NULL, ERR));
    for (size_t c = 0; c < RM_COUNT(children); c++)
        children[c] = start(store, c < WRITERS ? increment : others[c - WRITERS], shared);
    for (size_t c = 0; c < RM_COUNT(children); c++) {
        shared->finished = c >= WRITERS;
        failures += waitpid(children[c], &status, 0) < 0 || status != 0;
    }
    assert_int_equal(failures, 0);
    assert_true(shared->reads > 0 && shared->compactions > 0);
    for (int total = 1; total <= TOTAL; total++)
        assert_int_equal(shared->times_returned[total], 1);
    assert_ok(dump_table(store, "t", NULL, false, &text));
    assert_string_equal(text.data, "page f:views=4000\n");
    rowmill_table *table = open_table(store, "t");
    assert_ok(rowmill_table_check(table, ERR));
    rowmill_table_close(table);
    rowmill_store_close(store);
    rm_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_increments_beside_readers_and_compaction)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
