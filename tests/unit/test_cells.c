/* A column's schemas: validation, and cells on their way in and out. */
#include "data/json_text.h"
#include "store/schemas.h"
#include "support/unit.h"

#define POINT "{type:'record',name:'P',fields:[{name:'x',type:'int'}]}"
#define WIDER_POINT \
    "{type:'record',name:'P',fields:[{name:'x',type:'long'},{name:'y',type:'int',default:0}]}"

static rm_arena arena;
static rowmill_error err;
static rm_layout *layout; /* of one column */

static const rm_schema *schema_of(const char *text)
{
    const rm_schema *schema = NULL;

    assert_true(!text || rm_schema_parse(rm_text(text), &arena, &schema, &err) == ROWMILL_OK);
    return schema;
}

static uint32_t add(rm_schema_set *set, const char *schema)
{
    uint32_t number;

    assert_int_equal(rm_layout_add_schema(layout, schema_of(schema), &number, &err), ROWMILL_OK);
    assert_int_equal(rm_schema_set_add(layout, set, number, &err), ROWMILL_OK);
    return number;
}

static rm_column *start(rm_validation validation, const char *schema)
{
    static rm_key_part key = {"key", RM_TYPE_STRING, false};
    rm_group *group;
    rm_family *family;
    rm_column *column;

    rm_layout_release(layout);
    assert_int_equal(rm_layout_new(&layout, &err), ROWMILL_OK);
    layout->key = (rm_key_format){.parts = &key, .count = 1};
    assert_int_equal(rm_layout_add_group(layout, "g", &group, &err), ROWMILL_OK);
    assert_int_equal(rm_layout_add_family(layout, group->label.id, "f", &family, &err), ROWMILL_OK);
    assert_int_equal(
        rm_layout_add_column(layout, family->label.id, "q", RM_TYPE_NULL, &column, &err),
        ROWMILL_OK);
    column->validation = validation;
    if (schema) {
        column->default_reader = add(&column->readers, schema);
        add(&column->writers, schema);
        add(&column->recorded, schema);
    }
    assert_int_equal(rm_column_settle(layout, column, &err), ROWMILL_OK);
    return column;
}

static rm_value text(const char *value)
{
    return (rm_value){.type = RM_TYPE_STRING, .text = rm_text(value)};
}

/* Adopts any change to the layout. */
static bool write_cell(const char *writer, rm_offer_form form, rm_value offer, rm_value *cell)
{
    rm_cell_encoder *encoder;
    rm_layout *edited;

    if (rm_cell_encoder_open(layout, layout->columns, schema_of(writer), &encoder, &edited, &err))
        return false;
    const bool fits = rm_encode_cell(encoder, form, &offer, cell, &err) == ROWMILL_OK;
    if (fits && rm_type_is_text(cell->type))
        cell->text.data = rm_arena_copy(&arena, cell->text);
    rm_cell_encoder_close(encoder);
    if (edited) {
        rm_layout_release(layout);
        layout = edited;
    }
    assert_true(!fits || cell->type == RM_TYPE_NULL || cell->type == layout->columns->type);
    return fits;
}

/* The cell as JSON, or the message. It is first cast to the column's type, as the store does. */
static const char *read_cell(rm_value cell, const char *reader)
{
    rm_cell_decoder *decoder;
    rm_buffer out = {0};
    rm_vector cells;

    assert_int_equal(rm_vector_repeat(&cell, 1, &arena, &cells, &err), ROWMILL_OK);
    assert_int_equal(rm_vector_cast(&cells, layout->columns->type, &arena, &cells, &err),
                     ROWMILL_OK);
    assert_int_equal(rm_cell_decoder_open(layout, layout->columns, schema_of(reader), RM_AS_JSON,
                                          &decoder, &err),
                     ROWMILL_OK);
    if (rm_decode_cells(decoder, &cells, &arena, &err) == ROWMILL_OK) {
        assert_int_equal(cells.type, rm_cell_decoder_type(decoder, layout->columns));
        cell = rm_vector_value(&cells, 0);
        rm_put_json(&out, &cell);
    } else {
        rm_put_text(&out, err.message);
    }
    const char *result = rm_arena_copy(&arena, rm_buffer_bytes(&out));
    rm_cell_decoder_close(decoder);
    rm_buffer_free(&out);
    return result;
}

static const char *through(const char *writer, rm_offer_form form, rm_value offer)
{
    rm_value cell;

    return write_cell(writer, form, offer, &cell) ? read_cell(cell, NULL) : "refused";
}

static void validates_writers_by_mode(void **state)
{
    (void)state;
    start(RM_VALIDATE_STRICT, "'long'");
    assert_string_equal(through("'int'", RM_OFFER_JSON, text("1")), "refused");
    assert_string_equal(through("{type:'long'}", RM_OFFER_JSON, text("1")), "1");
    start(RM_VALIDATE_DEVELOPER, WIDER_POINT);
    assert_string_equal(through("'int'", RM_OFFER_JSON, text("1")), "refused");
    assert_string_equal(through(POINT, RM_OFFER_BINARY, text("\2")), "{\"x\":1,\"y\":0}");
    assert_string_equal(through(POINT, RM_OFFER_BINARY, text("\2\2")), "refused");
    assert_int_equal(layout->columns->writers.count, 2);
    start(RM_VALIDATE_LEGACY, "'long'");
    assert_string_equal(through("'string'", RM_OFFER_TEXT, text("a")), "refused");
    start(RM_VALIDATE_LEGACY, POINT);
    assert_string_equal(through("'string'", RM_OFFER_TEXT, text("a")),
                        "cannot read a cell of f:q: string cannot be read as P");
    start(RM_VALIDATE_NONE, "'long'")->default_reader = RM_NO_SCHEMA;
    assert_string_equal(through("'string'", RM_OFFER_TEXT, text("a")), "\"a\"");
    start(RM_VALIDATE_NONE, "'long'")->storage = RM_STORAGE_FINAL;
    assert_string_equal(through("'int'", RM_OFFER_JSON, text("1")), "refused");
}

static void validates_readers(void **state)
{
    rm_column *column = start(RM_VALIDATE_STRICT, "'long'");

    (void)state;
    add(&column->readers, "'int'");
    assert_int_equal(rm_column_settle(layout, column, &err), ROWMILL_BAD_DATA);
    assert_string_equal(err.message, "the reader schema \"int\" cannot read what \"long\" writes: "
                                     "long cannot be read as int");
    column->validation = RM_VALIDATE_LEGACY;
    assert_int_equal(rm_column_settle(layout, column, &err), ROWMILL_OK);
}

static void takes_only_what_it_holds_exactly(void **state)
{
    const rm_value big = {.type = RM_TYPE_LONG, .integer = 9007199254740993};
    const rm_value three = {.type = RM_TYPE_DOUBLE, .real = 3}, null = {0};

    (void)state;
    start(RM_VALIDATE_STRICT, "'double'");
    assert_string_equal(through(NULL, RM_OFFER_VALUE, big), "refused");
    assert_string_equal(through(NULL, RM_OFFER_VALUE, null), "refused");
    start(RM_VALIDATE_STRICT, "['null','int']");
    assert_int_equal(layout->columns->type, RM_TYPE_INT);
    assert_string_equal(through(NULL, RM_OFFER_VALUE, three), "3");
    assert_string_equal(through(NULL, RM_OFFER_JSON, text("null")), "null");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("3000000000")), "refused");
    start(RM_VALIDATE_STRICT, "['null','int','string']");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("7")), "7");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("007")), "\"007\"");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("\xff")), "refused");
    assert_string_equal(through(NULL, RM_OFFER_VALUE, null), "null");
    start(RM_VALIDATE_STRICT, "{type:'enum',name:'E',symbols:['ON']}");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("ON")), "\"ON\"");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("OFF")), "refused");
    start(RM_VALIDATE_DEVELOPER, "'long'")->counter = true;
    assert_string_equal(through(NULL, RM_OFFER_VALUE, big), "9007199254740993");
    assert_string_equal(through(NULL, RM_OFFER_VALUE, three), "refused");
    assert_string_equal(through("'string'", RM_OFFER_TEXT, text("1")), "refused");
}

static void takes_logical_types_as_they_are_shown(void **state)
{
    (void)state;
    start(RM_VALIDATE_STRICT, "['null',{type:'bytes',logicalType:'decimal',precision:4,scale:2}]");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("-1.280")), "\"\\u0080\"");
    assert_string_equal(through(NULL, RM_OFFER_JSON, text("1.28")), "\"\\u0000\\u0080\"");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("1.281")), "refused");
    assert_string_equal(through(NULL, RM_OFFER_VALUE, text("100")), "refused");
    start(RM_VALIDATE_STRICT, "{type:'long',logicalType:'timestamp-millis'}");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("1969-12-31 23:59:59.5")), "-500");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("12")), "12");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("2023-02-29T00:00:00Z")), "refused");
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("2023-02-28T00:00:00.0001Z")), "refused");
}

static void reads_old_cells_after_widening(void **state)
{
    rm_column *column = start(RM_VALIDATE_STRICT, "'float'");
    const rm_value stored_wide = {.type = RM_TYPE_DOUBLE, .real = 0.1F};

    (void)state;
    column->type = RM_TYPE_DOUBLE; /* as a writer that was added and dropped again leaves it */
    assert_string_equal(read_cell(stored_wide, NULL), "0.1");
    column->readers.count = 0;
    column->default_reader = add(&column->readers, "['float','string']");
    add(&column->writers, "'string'");
    assert_int_equal(rm_column_settle(layout, column, &err), ROWMILL_OK);
    assert_int_equal(column->type, RM_TYPE_AVRO);
    assert_string_equal(read_cell(stored_wide, NULL), "0.1");

    /* An import turned this column's longs into strings. */
    start(RM_VALIDATE_DEVELOPER, "'string'");
    assert_string_equal(through("'bytes'", RM_OFFER_TEXT, text("a")), "\"a\"");
    assert_string_equal(read_cell((rm_value){.type = RM_TYPE_LONG, .integer = 7}, NULL), "\"7\"");
}

static void gives_an_inferred_column_its_first_schema(void **state)
{
    (void)state;
    start(RM_VALIDATE_STRICT, NULL)->inferred = true;
    assert_string_equal(through(NULL, RM_OFFER_TEXT, text("1")), "refused");
    assert_string_equal(through(POINT, RM_OFFER_TEXT, text("{\"x\": 1}")), "{\"x\":1}");
    assert_int_equal(layout->columns->default_reader, RM_TYPE_AVRO);
}

static void keeps_json_of_any_shape(void **state)
{
    (void)state;
    start(RM_VALIDATE_DEVELOPER, RM_JSON_SCHEMA);
    assert_string_equal(through(NULL, RM_OFFER_JSON, text("{\"a\": [1.50]}")), "{\"a\": [1.50]}");
    assert_string_equal(through(NULL, RM_OFFER_JSON, text("[1,\n2]")), "[1,2]");
    assert_string_equal(through(NULL, RM_OFFER_JSON, text("[1,")), "refused");
    assert_string_equal(through(NULL, RM_OFFER_VALUE, text("[1,")), "\"[1,\"");
    assert_string_equal(through(POINT, RM_OFFER_BINARY, text("\2")), "{\"x\":1}");
    assert_string_equal(read_cell(text("old"), NULL), "\"old\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(validates_writers_by_mode),
                                       cmocka_unit_test(validates_readers),
                                       cmocka_unit_test(takes_only_what_it_holds_exactly),
                                       cmocka_unit_test(takes_logical_types_as_they_are_shown),
                                       cmocka_unit_test(reads_old_cells_after_widening),
                                       cmocka_unit_test(gives_an_inferred_column_its_first_schema),
                                       cmocka_unit_test(keeps_json_of_any_shape)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);

    rm_layout_release(layout);
    rm_arena_free(&arena);
    return failed;
}
