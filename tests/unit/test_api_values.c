/* Values of every type, schemas and keys, through the public API. */
#include "support/api_fixture.h"

#include <math.h>

#define POINT(more)                                                                              \
    "{\"type\":\"record\",\"name\":\"Point\",\"fields\":[{\"name\":\"x\",\"type\":\"int\"}" more \
    "]}"
#define Y_FIELD ",{\"name\":\"y\",\"type\":\"long\",\"default\":7}"
#define BYTES(text) rowmill_text(ROWMILL_BYTES, text, sizeof(text) - 1)

static int set_up(void **state)
{
    fixture_open(state, "(id STRING)",
                 "FAMILY f (flag \"boolean\", small \"int\", large \"long\", single \"float\","
                 " wide \"double\", text \"string\", data \"bytes\", maybe [\"null\", \"int\"],"
                 " either [\"int\", \"string\"], point " POINT(
                     "") ","
                         " suit {\"type\":\"enum\",\"name\":\"Suit\",\"symbols\":[\"A\",\"B\"]},"
                         " pair {\"type\":\"fixed\",\"name\":\"Pair\",\"size\":2},"
                         " list {\"type\":\"array\",\"items\":\"long\"},"
                         " lookup {\"type\":\"map\",\"values\":\"string\"}, hits COUNTER)");
    return 0;
}

static rowmill_status put(fixture *self, const char *column, rowmill_value value,
                          const char *schema)
{
    const rowmill_write write = {
        .kind = ROWMILL_PUT, .key = KEY("k"), .column = column, .value = value, .schema = schema};

    return rowmill_table_write(self->table, &write, 1, NULL, ERR);
}

static rowmill_value get(fixture *self, const char *name, const char *schema, bool binary)
{
    const rowmill_column_request column = {
        .name = name, .max_versions = 2, .reader_schema = schema};
    rowmill_reader *reader = fixture_read(
        self, (rowmill_request){.columns = &column, .column_count = 1, .avro_binary = binary});
    const rowmill_cell *cell;
    bool found;

    assert_ok(rowmill_reader_get(reader, KEY("k"), &found, ERR));
    assert_ok(rowmill_row_newest(reader, name, &cell, ERR));
    assert_non_null(cell);
    return cell->value;
}

static void assert_same_value(rowmill_value found, rowmill_value expected)
{
    assert_int_equal(found.type, expected.type);
    if (expected.type >= ROWMILL_STRING) {
        assert_int_equal(found.text.size, expected.text.size);
        assert_memory_equal(found.text.data, expected.text.data, expected.text.size);
    } else if (expected.type != ROWMILL_NULL) {
        assert_int_equal(found.integer, expected.integer);
    }
}

static void test_values_come_back(void **state)
{
    const struct {
        const char *column;
        rowmill_value value;
    } cases[] = {
        {"flag", {ROWMILL_BOOLEAN, .integer = 1}},
        {"small", {ROWMILL_INT, .integer = INT32_MIN}},
        {"large", rowmill_long(INT64_MIN)},
        {"large", rowmill_long(INT64_MAX)},
        {"single", {ROWMILL_FLOAT, .real = 0.1F}},
        {"wide", rowmill_double(-0.0)},
        {"wide", rowmill_double(0x1p-1074)},
        {"wide", rowmill_double(NAN)},
        {"wide", rowmill_double(-INFINITY)},
        {"text", rowmill_string("")},
        {"text", rowmill_text(ROWMILL_STRING, "a\0\xc3\xa9", 4)},
        {"data", BYTES("\0\xff")},
        {"maybe", {ROWMILL_INT, .integer = 3}},
        {"maybe", {ROWMILL_NULL, {0}}},
        {"either", rowmill_json("\"two\"")},
        {"point", rowmill_json("{\"x\":-1}")},
        {"suit", rowmill_string("B")},
        {"pair", BYTES("\x80z")},
        {"list", rowmill_json("[1,9007199254740993]")},
        {"lookup", rowmill_json("{\"a\":\"\\n\"}")},
        {"hits", rowmill_long(-5)},
    };
    fixture *self = *state;

    for (size_t c = 0; c < RM_COUNT(cases); c++) {
        const rowmill_write check = {.kind = ROWMILL_CHECK,
                                     .key = KEY("k"),
                                     .column = cases[c].column,
                                     .value = cases[c].value};
        assert_ok(put(self, cases[c].column, cases[c].value, NULL));
        assert_same_value(get(self, cases[c].column, NULL, false), cases[c].value);
        assert_ok(rowmill_table_compact(self->table, ERR));
        assert_same_value(get(self, cases[c].column, NULL, false), cases[c].value);
        assert_ok(rowmill_table_write(self->table, &check, 1, NULL, ERR));
    }
}

static void test_values_that_do_not_fit(void **state)
{
    const struct {
        const char *column;
        rowmill_value value;
    } cases[] = {
        {"flag", rowmill_long(1)},
        {"small", rowmill_long((int64_t)INT32_MAX + 1)},
        {"large", rowmill_double(0.5)},
        {"large", rowmill_string("1")},
        {"large", {ROWMILL_NULL, {0}}},
        {"wide", rowmill_long(9007199254740993)},
        {"text", rowmill_long(1)},
        {"text", BYTES("\xff")},
        {"point", rowmill_json("{}")},
        {"point", rowmill_json("{\"x\":1,\"z\":2}")},
        {"point", rowmill_json("{\"x\":")},
        {"suit", rowmill_string("C")},
        {"pair", BYTES("abc")},
        {"list", rowmill_json("[1.5]")},
        {"hits", rowmill_string("many")},
    };
    fixture *self = *state;

    for (size_t c = 0; c < RM_COUNT(cases); c++)
        assert_fails(put(self, cases[c].column, cases[c].value, NULL), ROWMILL_BAD_DATA,
                     cases[c].column);
    assert_fails(put(self, "text", rowmill_string("\xff"), NULL), ROWMILL_BAD_DATA, "UTF-8");
    assert_fails(put(self, "text", (rowmill_value){.type = 99}, NULL), ROWMILL_INVALID, "99");
    assert_fails(put(self, "point", rowmill_text(ROWMILL_AVRO, "\x02\x02", 2), POINT("")),
                 ROWMILL_BAD_DATA, "point");
    assert_string_equal(fixture_scan(self, (rowmill_request){0}), "");
}

static void test_reader_and_writer_schemas(void **state)
{
    fixture *self = *state;
    const rowmill_column_request unfit = {.name = "point", .reader_schema = "\"long\""};
    const rowmill_request request = {.size = sizeof request, .columns = &unfit, .column_count = 1};

    assert_ok(put(self, "small", rowmill_long(3), NULL));
    assert_same_value(get(self, "small", "\"double\"", false), rowmill_double(3));
    assert_ok(put(self, "point", rowmill_text(ROWMILL_AVRO, "\x02", 1), POINT("")));
    assert_same_value(get(self, "point", POINT(Y_FIELD), false), rowmill_json("{\"x\":1,\"y\":7}"));
    assert_same_value(get(self, "point", POINT(Y_FIELD), true),
                      rowmill_text(ROWMILL_AVRO, "\x02\x0e", 2));
    assert_fails(dump_table(self->store, "t", &request, false, &self->text), ROWMILL_BAD_DATA,
                 "point");

    /* A compatible writer registers itself, and keeps what the default reader leaves out. */
    assert_ok(put(self, "point", rowmill_json("{\"x\":2,\"y\":3}"), POINT(Y_FIELD)));
    assert_same_value(get(self, "point", NULL, false), rowmill_json("{\"x\":2}"));
    assert_same_value(get(self, "point", POINT(Y_FIELD), false), rowmill_json("{\"x\":2,\"y\":3}"));
    assert_fails(put(self, "small", rowmill_long(1), "\"long\""), ROWMILL_BAD_DATA, "small");
    fixture_execute(self, "ALTER TABLE t SET VALIDATION = STRICT FOR COLUMN f:large");
    assert_fails(put(self, "large", rowmill_long(1), "\"int\""), ROWMILL_BAD_DATA, "large");
}

/* A map's qualifier follows the key and a zero byte, and must never be taken for part of one. */
static void test_raw_keys_with_zero_bytes(void **state)
{
    fixture *self = fixture_open(state, "RAW", "MAP TYPE FAMILY m \"long\"");
    const rowmill_value keys[] = {BYTES("a"),     BYTES("a\0"), BYTES("a\0q"), BYTES("a\1"),
                                  BYTES("a\1\1"), BYTES("a\2"), BYTES("\xff")};
    const rowmill_cell *cell;
    rowmill_key key;
    bool found;

    for (size_t k = RM_COUNT(keys); k-- > 0;)
        assert_ok(rowmill_table_put(self->table, (rowmill_key){&keys[k], 1}, "m:q",
                                    rowmill_long((int64_t)k), ERR));
    assert_ok(rowmill_table_delete(self->table, (rowmill_key){keys, 1}, NULL, ERR));
    assert_ok(rowmill_reader_scan(fixture_read(self, (rowmill_request){0}), NULL, NULL, ERR));
    for (size_t k = 1; k < RM_COUNT(keys); k++) {
        assert_ok(rowmill_reader_next(self->reader, &found, ERR));
        assert_ok(rowmill_row_key(self->reader, &key, ERR));
        assert_same_value(key.components[0], keys[k]);
        assert_ok(rowmill_row_newest(self->reader, "m:q", &cell, ERR));
        assert_int_equal(cell->value.integer, k);
    }
    assert_string_equal(fixture_rows(self), "");
}

static rowmill_status put_under(fixture *self, const rowmill_value *components, size_t count)
{
    return rowmill_table_put(self->table, (rowmill_key){components, count}, "m:any: text",
                             rowmill_long(1), ERR);
}

static void test_keys_of_several_components(void **state)
{
    fixture *self = fixture_open(state, "(a STRING, b INT, c LONG)", "MAP TYPE FAMILY m \"long\"");
    const rowmill_value x = rowmill_string("x"), one = rowmill_long(1), null = {0};

    assert_ok(put_under(self, (rowmill_value[]){x, one, rowmill_long(INT64_MIN)}, 3));
    assert_ok(put_under(self, (rowmill_value[]){x, one}, 2));
    assert_ok(put_under(self, (rowmill_value[]){x, rowmill_long(-1), null}, 3));
    assert_ok(put_under(self, (rowmill_value[]){rowmill_string("")}, 1));
    assert_fails(put_under(self, NULL, 0), ROWMILL_INVALID, "\"a\"");
    assert_fails(put_under(self, (rowmill_value[]){one}, 1), ROWMILL_INVALID, "\"a\"");
    assert_fails(put_under(self, (rowmill_value[]){x, null, one}, 3), ROWMILL_INVALID, "null");
    assert_fails(put_under(self, (rowmill_value[]){x, rowmill_long(INT64_MAX)}, 2), ROWMILL_INVALID,
                 "\"b\"");
    assert_fails(put_under(self, (rowmill_value[]){x, one, one, one}, 4), ROWMILL_INVALID, "3");
    assert_string_equal(fixture_scan(self, (rowmill_request){0}),
                        ",null,null m:any: text=1\n"
                        "x,-1,null m:any: text=1\n"
                        "x,1,null m:any: text=1\n"
                        "x,1,-9223372036854775808 m:any: text=1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_values_come_back, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_values_that_do_not_fit, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_reader_and_writer_schemas, set_up, fixture_close),
        cmocka_unit_test_teardown(test_raw_keys_with_zero_bytes, fixture_close),
        cmocka_unit_test_teardown(test_keys_of_several_components, fixture_close),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
