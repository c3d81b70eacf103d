/* The limits that only a program can reach, each at its value and just past it. */
#include "support/api_fixture.h"

#include "store/commit.h"

#include <stdlib.h>

static int set_up(void **state)
{
    fixture_open(state, "(id STRING)", "FAMILY f (n \"long\")");
    return 0;
}

static void test_writes_in_one_commit(void **state)
{
    enum { MOST = 1 << 20 };
    fixture *self = *state;
    const rowmill_key key = KEY("a");
    rowmill_write *writes = calloc(MOST + 1, sizeof *writes);

    assert_non_null(writes);
    for (int w = 0; w <= MOST; w++)
        writes[w] = (rowmill_write){ROWMILL_PUT, key, "n", .value = rowmill_long(w)};
    assert_fails(rowmill_table_write(self->table, writes, MOST + 1, NULL, ERR), ROWMILL_UNSUPPORTED,
                 "at most 1048576 writes");
    assert_string_equal(fixture_scan(self, (rowmill_request){0}), "");
    assert_ok(rowmill_table_write(self->table, writes, MOST, NULL, ERR));
    assert_non_null(strstr(fixture_scan(self, (rowmill_request){0}), "1048575"));
    free(writes);
}

static void test_nesting_of_filters(void **state)
{
    enum { MOST = 64 };
    fixture *self = *state;
    rowmill_filter filters[MOST + 1] = {{.kind = ROWMILL_FILTER_HAS_DATA, .text = "n"}};
    const rowmill_request deeper = {.size = sizeof deeper, .row_filter = &filters[MOST]};
    rowmill_reader *reader;

    for (int f = 1; f <= MOST; f++)
        filters[f] = (rowmill_filter){ROWMILL_FILTER_AND, &filters[f - 1], .operand_count = 1};
    assert_ok(rowmill_table_put(self->table, KEY("a"), "n", rowmill_long(77), ERR));
    assert_non_null(
        strstr(fixture_scan(self, (rowmill_request){.row_filter = &filters[MOST - 1]}), "77"));
    assert_fails(rowmill_reader_open(self->table, &deeper, &reader, ERR), ROWMILL_UNSUPPORTED,
                 "more than 64 deep");
}

static rowmill_status succeed_at_last(void *context, rowmill_error *err)
{
    int *left = context;

    return --*left ? rm_fail(err, ROWMILL_CONFLICT, "spoilt") : ROWMILL_OK;
}

static void test_attempts(void **state)
{
    rm_table *table = &((fixture *)*state)->table->table;

    assert_ok(rm_retry_conflicts(table, succeed_at_last, &(int){200}, ERR));
    assert_fails(rm_retry_conflicts(table, succeed_at_last, &(int){201}, ERR), ROWMILL_CONFLICT,
                 "spoilt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_writes_in_one_commit, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_nesting_of_filters, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_attempts, set_up, fixture_close),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
