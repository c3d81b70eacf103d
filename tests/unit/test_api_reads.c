/* Requests, filters and paging, through the public API. */
#include "support/api_fixture.h"

#include "base/hash.h"

#include <stdio.h>

#define FILTER(which, ...) ((rowmill_filter){.kind = ROWMILL_FILTER_##which, __VA_ARGS__})
#define BOTH(which, ...) \
    FILTER(which, .operands = (rowmill_filter[]){__VA_ARGS__}, .operand_count = 2)
#define PAIR(site, id) ((rowmill_key){(rowmill_value[]){site, id}, 2})

static const rowmill_value null = {0};

static void put_at(fixture *self, const char *site, int id, const char *column, rowmill_value value,
                   int64_t time)
{
    const rowmill_write write = {.kind = ROWMILL_PUT_AT,
                                 .key = PAIR(rowmill_string(site), rowmill_long(id)),
                                 .column = column,
                                 .value = value,
                                 .timestamp = time};

    assert_ok(rowmill_table_write(self->table, &write, 1, NULL, ERR));
}

static int set_up(void **state)
{
    fixture *self = fixture_open(state, "(site STRING, id INT)",
                                 "FAMILY info (name \"string\", age \"int\"),"
                                 " MAP TYPE FAMILY tags \"long\"");

    put_at(self, "eu", 1, "info:name", rowmill_string("Augusta"), 10);
    put_at(self, "eu", 1, "info:name", rowmill_string("Ada"), 20);
    put_at(self, "eu", 1, "info:age", rowmill_long(36), 20);
    for (int t = 0; t < 4; t++)
        put_at(self, "eu", 1, (const char *[]){"tags:a", "tags:ab", "tags:b", "tags:ca"}[t],
               rowmill_long(t), 30);
    put_at(self, "eu", 2, "info:name", rowmill_string("Bob"), 10);
    put_at(self, "us", 1, "info:age", rowmill_long(50), 10);
    put_at(self, "us", 1, "tags:b", rowmill_long(9), 10);
    return 0;
}

static const char *filter_column(fixture *self, const char *name, rowmill_filter filter)
{
    const rowmill_column_request column = {name, ROWMILL_ALL_VERSIONS, &filter, NULL};

    return fixture_scan(self, (rowmill_request){.columns = &column, .column_count = 1});
}

static const char *filter_rows(fixture *self, rowmill_filter filter)
{
    const rowmill_column_request column = {.name = "info"};

    return fixture_scan(
        self, (rowmill_request){.columns = &column, .column_count = 1, .row_filter = &filter});
}

static void test_column_filters(void **state)
{
    fixture *self = *state;

    assert_string_equal(filter_column(self, "tags", FILTER(QUALIFIER_REGEX, .text = "a")),
                        "eu,1 tags:a=0 tags:ab=1\n");
    assert_string_equal(filter_column(self, "info", FILTER(QUALIFIER_REGEX, .text = "x|a")),
                        "eu,1 info:age=36\nus,1 info:age=50\n");
    assert_string_equal(
        filter_column(self, "tags", FILTER(QUALIFIER_RANGE, .low = "ab", .high = "b")),
        "eu,1 tags:ab=1 tags:b=2\nus,1 tags:b=9\n");
    assert_string_equal(filter_column(self, "tags",
                                      FILTER(QUALIFIER_RANGE, .low = "a", .high = "b",
                                             .low_is_open = true, .high_is_open = true)),
                        "eu,1 tags:ab=1\n");
    assert_string_equal(filter_column(self, "tags", FILTER(QUALIFIER_RANGE, .low = "c")),
                        "eu,1 tags:ca=3\n");
    assert_string_equal(filter_column(self, "tags", FILTER(FIRST_CELL)),
                        "eu,1 tags:a=0\nus,1 tags:b=9\n");
    assert_string_equal(filter_column(self, "info", FILTER(FIRST_CELL)),
                        "eu,1 info:name=Ada\neu,2 info:name=Bob\nus,1 info:age=50\n");
    assert_string_equal(filter_column(self, "name", FILTER(STRIP_VALUES)),
                        "eu,1 info:name=null info:name=null\neu,2 info:name=null\n");
    assert_string_equal(
        filter_column(self, "tags",
                      BOTH(OR, FILTER(FIRST_CELL), FILTER(QUALIFIER_REGEX, .text = "c"))),
        "eu,1 tags:a=0 tags:ca=3\nus,1 tags:b=9\n");
    assert_string_equal(
        filter_column(self, "tags",
                      BOTH(AND, FILTER(STRIP_VALUES), FILTER(QUALIFIER_REGEX, .text = ".*a$"))),
        "eu,1 tags:a=null tags:ca=null\n");
}

static void test_row_filters(void **state)
{
    fixture *self = *state;
    const rowmill_filter is_bob =
                             FILTER(VALUE_EQUALS, .text = "name", .value = rowmill_string("Bob")),
                         in_us = FILTER(KEY_EQUALS, .key = KEY("us")),
                         has_tags = FILTER(HAS_DATA, .text = "tags");

    assert_string_equal(filter_rows(self, has_tags),
                        "eu,1 info:name=Ada info:age=36\nus,1 info:age=50\n");
    assert_string_equal(filter_rows(self, FILTER(HAS_DATA, .text = "tags:ab")),
                        "eu,1 info:name=Ada info:age=36\n");
    assert_string_equal(filter_rows(self, is_bob), "eu,2 info:name=Bob\n");
    assert_string_equal(
        filter_rows(self, FILTER(VALUE_EQUALS, .text = "name", .value = rowmill_string("Augusta"))),
        "");
    assert_string_equal(
        filter_rows(self, FILTER(VALUE_EQUALS, .text = "tags:b", .value = rowmill_double(9))),
        "us,1 info:age=50\n");
    assert_string_equal(filter_rows(self, FILTER(KEY_EQUALS, .key = PAIR(null, rowmill_long(2)))),
                        "eu,2 info:name=Bob\n");
    assert_string_equal(filter_rows(self, BOTH(OR, is_bob, in_us)),
                        "eu,2 info:name=Bob\nus,1 info:age=50\n");
    assert_string_equal(
        filter_rows(self, BOTH(AND, has_tags, BOTH(AND, in_us, FILTER(STRIP_VALUES)))),
        "us,1 info:age=null\n");
    assert_string_equal(fixture_scan(self, (rowmill_request){.row_filter = &in_us}),
                        "us,1 info:age=50 tags:b=9\n");
}

static size_t count_sampled(fixture *self, double chance, uint64_t seed, uint64_t *checksum)
{
    const char *text = filter_rows(self, FILTER(SAMPLE, .chance = chance, .seed = seed));
    size_t lines = 0;

    *checksum = rm_checksum(rm_text(text));
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static void test_samples(void **state)
{
    fixture *self = *state;
    uint64_t first, again, other;

    for (int id = 0; id < 397; id++)
        put_at(self, "za", id, "age", rowmill_long(id), 1);
    assert_int_equal(count_sampled(self, 0, 1, &first), 0);
    assert_int_equal(count_sampled(self, 1, 1, &first), 400);
    assert_in_range(count_sampled(self, 0.25, 1, &first), 70, 130);
    count_sampled(self, 0.25, 1, &again);
    count_sampled(self, 0.25, 2, &other);
    assert_true(first == again && first != other);
}

static rowmill_status try_request(fixture *self, rowmill_request request)
{
    request.size = sizeof request;
    return dump_table(self->store, "t", &request, false, &self->text);
}

static rowmill_status try_columns(fixture *self, const char *first, const char *second)
{
    const rowmill_column_request columns[] = {{.name = first}, {.name = second}};

    return try_request(self, (rowmill_request){.columns = columns, .column_count = 2});
}

static rowmill_status try_filter(fixture *self, rowmill_filter filter, bool of_rows)
{
    const rowmill_column_request column = {.name = "tags", .filter = of_rows ? NULL : &filter};

    return try_request(self, (rowmill_request){.columns = &column,
                                               .column_count = 1,
                                               .row_filter = of_rows ? &filter : NULL});
}

static void test_wrong_requests(void **state)
{
    fixture *self = *state;
    rowmill_filter endless = FILTER(AND, .operands = &endless, .operand_count = 1);

    assert_fails(try_columns(self, "name", "info:agee"), ROWMILL_NOT_FOUND, "info:age\"?");
    assert_fails(try_columns(self, "name", "info:name"), ROWMILL_INVALID, "overlaps");
    assert_fails(try_columns(self, "name", "info"), ROWMILL_INVALID, "overlaps");
    assert_fails(try_columns(self, "tags", "tags:a"), ROWMILL_INVALID, "overlaps");
    assert_fails(try_columns(self, "tags:a", "tags"), ROWMILL_INVALID, "together with");
    assert_fails(try_columns(self, "name", NULL), ROWMILL_INVALID, "no name");
    assert_fails(try_request(self, (rowmill_request){.min_time = 5, .max_time = 5}),
                 ROWMILL_INVALID, "time range");
    assert_fails(try_request(self, (rowmill_request){.as_of_commit = 1, .as_of_time = 1}),
                 ROWMILL_INVALID, "not both");
    assert_fails(try_request(self, (rowmill_request){.as_of_commit = 12}), ROWMILL_NOT_FOUND,
                 "to commit 11");
    assert_fails(try_filter(self, endless, true), ROWMILL_UNSUPPORTED, "64 deep");
    assert_fails(try_filter(self, FILTER(OR), true), ROWMILL_INVALID, "operands");
    assert_fails(try_filter(self, FILTER(FIRST_CELL), true), ROWMILL_INVALID, "for rows");
    assert_fails(try_filter(self, FILTER(SAMPLE), false), ROWMILL_INVALID, "for columns");
    assert_fails(try_filter(self, FILTER(SAMPLE, .chance = 1.5), true), ROWMILL_INVALID, "chance");
    assert_fails(try_filter(self, FILTER(QUALIFIER_REGEX, .text = "("), false), ROWMILL_INVALID,
                 "regex");
    assert_fails(
        try_filter(self, FILTER(VALUE_EQUALS, .text = "age", .value = rowmill_string("36")), true),
        ROWMILL_INVALID, "cannot be compared");
    assert_fails(try_filter(self, FILTER(KEY_EQUALS, .key = PAIR(rowmill_long(1), null)), true),
                 ROWMILL_INVALID, "component 1");
}

static void test_row_view(void **state)
{
    fixture *self = *state;
    const rowmill_column_request columns[] = {{.name = "name", .max_versions = 5},
                                              {.name = "tags"}};
    rowmill_reader *reader =
        fixture_read(self, (rowmill_request){.columns = columns, .column_count = 2});
    const rowmill_cell *cell;
    bool found;

    assert_ok(rowmill_reader_get(reader, PAIR(rowmill_string("eu"), rowmill_long(1)), &found, ERR));
    assert_ok(rowmill_row_newest(reader, "tags:b", &cell, ERR));
    assert_int_equal(cell->value.integer, 2);
    assert_ok(rowmill_row_newest(reader, "tags:aa", &cell, ERR));
    assert_null(cell);
    assert_ok(rowmill_row_at(reader, "name", 10, &cell, ERR));
    assert_true(rm_equal(cell->value.text, rm_text("Augusta")));
    assert_ok(rowmill_row_at(reader, "name", 15, &cell, ERR));
    assert_null(cell);
    assert_ok(rowmill_row_select(reader, "info", ERR));
    assert_string_equal(fixture_cells(self), " info:name@20=Ada info:name@10=Augusta");
    assert_fails(rowmill_row_select(reader, "age", ERR), ROWMILL_INVALID, "not among");
    assert_fails(rowmill_row_newest(reader, "tags", &cell, ERR), ROWMILL_INVALID, "family");
    assert_ok(rowmill_reader_get(reader, KEY("eu"), &found, ERR));
    assert_false(found);
    assert_fails(rowmill_row_next_cell(reader, &cell, ERR), ROWMILL_INVALID, "not on a row");
}

static void test_ranges_and_times(void **state)
{
    fixture *self = *state;
    const rowmill_key second = PAIR(rowmill_string("eu"), rowmill_long(2)), us = KEY("us");
    rowmill_reader *reader = fixture_read(self, (rowmill_request){.min_time = 10, .max_time = 20});
    const int64_t before = self->fs->now;

    assert_ok(rowmill_reader_scan(reader, NULL, &us, ERR));
    assert_string_equal(fixture_rows(self), "eu,1 info:name=Augusta\neu,2 info:name=Bob\n");
    assert_ok(rowmill_reader_scan(reader, &us, &second, ERR));
    assert_string_equal(fixture_rows(self), "");
    self->fs->now += 10;
    assert_ok(rowmill_table_delete(self->table, second, NULL, ERR));
    assert_null(strstr(fixture_scan(self, (rowmill_request){.as_of_time = before + 10}), "Bob"));
    assert_non_null(strstr(fixture_scan(self, (rowmill_request){.as_of_time = before + 9}), "Bob"));
    assert_fails(try_request(self, (rowmill_request){.as_of_time = before - 1}), ROWMILL_NOT_FOUND,
                 "no commit at or before");
}

/* Version or qualifier number i has the value i. */
static void write_long_row(fixture *self, rowmill_key key, int count)
{
    rowmill_writer *writer;

    assert_ok(rowmill_writer_open(self->table, 0, &writer, ERR));
    for (int step = 0; step < count; step++) {
        const int i = (int)((int64_t)step * 7919 % count);
        char name[32];
        snprintf(name, sizeof name, "tags:%06d", i);
        const rowmill_write writes[] = {
            {ROWMILL_PUT_AT, key, "age", rowmill_long(i), i, NULL, NULL},
            {ROWMILL_PUT, key, name, rowmill_long(i), 0, NULL, NULL}};
        assert_ok(rowmill_writer_add(writer, writes, 2, ERR));
    }
    assert_ok(rowmill_writer_close(writer, ERR));
}

static void test_paging(void **state)
{
    enum { COUNT = 70000, PAGE = 999 };
    static rowmill_cell page[PAGE];
    fixture *self = *state;
    const rowmill_key key = PAIR(rowmill_string("eu"), rowmill_long(0));
    rowmill_reader *reader =
        fixture_read(self, (rowmill_request){.max_versions = ROWMILL_ALL_VERSIONS});
    size_t seen = 0, count;
    bool found;

    write_long_row(self, key, COUNT);
    assert_ok(rowmill_reader_scan(reader, NULL, NULL, ERR));
    assert_ok(rowmill_reader_next(reader, &found, ERR));
    do {
        assert_ok(rowmill_row_next_page(reader, page, PAGE, &count, ERR));
        for (const rowmill_cell *cell = page; cell < page + count; cell++, seen++) {
            const size_t number = seen < COUNT ? COUNT - 1 - seen : seen - COUNT;
            char name[32] = "age";
            if (seen >= COUNT)
                snprintf(name, sizeof name, "%06zu", number);
            assert_int_equal(cell->value.integer, number);
            assert_true(rm_equal(cell->qualifier, rm_text(name)));
        }
    } while (count == PAGE);
    assert_int_equal(seen, 2 * COUNT);
    assert_ok(rowmill_row_select(reader, "tags:065000", ERR));
    assert_non_null(strstr(fixture_cells(self), "=65000"));
    assert_true(rm_starts_with(rm_text(fixture_rows(self)), rm_text("eu,1 info:name=Ada ")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_column_filters, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_row_filters, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_samples, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_wrong_requests, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_row_view, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_ranges_and_times, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_paging, set_up, fixture_close),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
