/* Schemas and values are written in lenient JSON, and compared with ' in the place of ". */
#include "data/avro_wire.h"
#include "support/unit.h"

#define BYTES(literal) rm_bytes(literal, sizeof(literal) - 1)
#define RECORD(name, fields) "{type:'record',name:'" name "',fields:[" fields "]}"
#define LIST RECORD("List", "{name:'next',type:['null','List']}")
#define NULLS "{type:'array',items:'null'}"

static rm_arena arena;
static rowmill_error err;

/* Releases the buffer. */
static rowmill_bytes keep(rm_buffer *buffer)
{
    const rowmill_bytes kept = {rm_arena_copy(&arena, rm_buffer_bytes(buffer)), buffer->size};

    rm_buffer_free(buffer);
    return kept;
}

/* The text in the buffer, or after a failure the message. */
static const char *outcome(rowmill_status status, rm_buffer *out)
{
    if (status != ROWMILL_OK) {
        assert_int_equal(status, ROWMILL_BAD_DATA);
        out->size = 0;
        rm_put_text(out, err.message);
    }
    for (size_t i = 0; i < out->size; i++)
        out->data[i] = (char)(out->data[i] == '"' ? '\'' : out->data[i]);
    return keep(out).data;
}

static const rm_schema *schema_of(const char *text)
{
    const rm_schema *schema = NULL;

    if (rm_schema_parse(rm_text(text), &arena, &schema, &err) != ROWMILL_OK)
        fail_msg("%s: %s", text, err.message);
    return schema;
}

static const char *spelling(const char *text)
{
    rm_buffer out = {0};
    const rm_schema *schema;
    const rowmill_status status = rm_schema_parse(rm_text(text), &arena, &schema, &err);

    if (status == ROWMILL_OK)
        rm_put_schema(&out, schema);
    return outcome(status, &out);
}

static rowmill_status encode(const char *schema, const char *value, rowmill_bytes *binary)
{
    rm_buffer out = {0};
    rm_json *json;

    assert_int_equal(rm_json_parse(rm_text(value), true, &arena, &json, NULL, &err), ROWMILL_OK);
    const rowmill_status status = rm_avro_from_json(schema_of(schema), json, &out, &err);
    *binary = keep(&out);
    return status;
}

static const char *decoded(const char *schema, rowmill_bytes binary)
{
    rm_parser in = rm_parser_of(binary);
    rm_buffer out = {0};
    const rowmill_status status = rm_avro_to_json(schema_of(schema), &in, true, &out, &err);

    assert_true(status != ROWMILL_OK || in.at == in.end);
    return outcome(status, &out);
}

static const char *resolved(const char *writer, const char *value, const char *reader)
{
    const rm_resolver *resolver;
    rowmill_bytes binary;
    rm_buffer out = {0};
    rowmill_status status = encode(writer, value, &binary);
    rm_parser in = rm_parser_of(binary);

    if (status == ROWMILL_OK)
        status = rm_resolver_new(schema_of(writer), schema_of(reader), &arena, &resolver, &err);
    if (status == ROWMILL_OK)
        status = rm_avro_resolve(resolver, &in, &out, &err);
    if (status != ROWMILL_OK)
        return outcome(status, &out);
    assert_ptr_equal(in.at, in.end);
    return decoded(reader, keep(&out));
}

static const char *stored(const char *schema, const char *value)
{
    return resolved(schema, value, schema);
}

static bool can_read(const char *reader, const char *writer)
{
    return rm_schema_can_read(schema_of(reader), schema_of(writer), &err) == ROWMILL_OK;
}

static void check_encoding(const char *schema, const char *value, rowmill_bytes expected)
{
    rowmill_bytes binary;

    assert_int_equal(encode(schema, value, &binary), ROWMILL_OK);
    assert_true(rm_equal(binary, expected));
    assert_string_equal(decoded(schema, expected), value);
}

static void encodes_as_specified(void **state)
{
    (void)state;
    check_encoding("'long'", "-64", BYTES("\x7f"));
    check_encoding("'long'", "64", BYTES("\x80\x01"));
    check_encoding("'long'", "-9223372036854775808",
                   BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\1"));
    check_encoding("'float'", "1.5", BYTES("\0\0\xc0\x3f"));
    check_encoding("'double'", "'-Infinity'", BYTES("\0\0\0\0\0\0\xf0\xff"));
    check_encoding("'bytes'", "'\\u00ff\\u0000'", BYTES("\4\xff\0"));
    check_encoding(RECORD("T", "{name:'a',type:'long'},{name:'b',type:'string'}"),
                   "{'a':27,'b':'foo'}", BYTES("\x36\6foo"));
    check_encoding("{type:'array',items:'long'}", "[3,27]", BYTES("\4\6\x36\0"));
    check_encoding("['null','string']", "{'string':'a'}", BYTES("\2\2a"));
    assert_string_equal(decoded("{type:'map',values:'int'}", BYTES("\1\6\2a\2\2\2b\4\0")),
                        "{'a':1,'b':2}");
}

static void spells_schemas_one_way(void **state)
{
    const char *expected =
        "{'type':'record','name':'a.R','fields':[{'name':'f','type':{'type':'fixed','name':'a.F',"
        "'size':2,'aliases':['a.G']},'default':'xy','doc':'d'},{'name':'g','type':'a.F'},"
        "{'name':'h','type':{'type':'enum','name':'E','namespace':'','symbols':['X']}},"
        "{'name':'i','type':['E','int',{'type':'long','logicalType':'time-micros'}]}]}";

    (void)state;
    assert_string_equal(
        spelling("{fields:[{doc:'d',default:'xy',name:'f',type:{aliases:['G'],size:2,type:'fixed',"
                 "name:'F'}},{name:'g',type:{type:'F'}},{name:'h',type:{type:'enum',name:'E',"
                 "namespace:'',symbols:['X']}},{name:'i',type:['E',{type:'int'},{logicalType:"
                 "'time-micros',type:'long'}]}],namespace:'a',name:'R',type:'record'}"),
        expected);
    assert_string_equal(spelling(expected), expected);
}

static void refuses_invalid_schemas(void **state)
{
    static const char *const cases[][2] = {
        {"'strng'", "did you mean 'string'?"},
        {"['int','int']", "has 'int' twice"},
        {"['null',['int']]", "cannot directly hold another union"},
        {"{type:'array'}", "needs 'items'"},
        {"{type:'fixed',name:'F',size:-1}", "whole number"},
        {"{type:'fixed',name:'a.int',size:1}", "already defined"},
        {"{type:'enum',name:'E',symbols:['a-b']}", "not an Avro name"},
        {"{type:'enum',name:'E',symbols:['A'],default:'B'}", "not one of its symbols"},
        {RECORD("R", "{name:'a',type:'int'},{name:'a',type:'int'}"), "has 'a' twice"},
        {RECORD("R", "{name:'a',type:" RECORD("R", "") "}"), "already defined"},
        {RECORD("R", "{name:'a',type:'int',default:'1'}"), "the default of field a"},
        {RECORD("R", "{name:'a',type:'R',default:{}}"), "too many defaults"},
    };

    (void)state;
    for (size_t i = 0; i < RM_COUNT(cases); i++)
        if (!strstr(spelling(cases[i][0]), cases[i][1]))
            fail_msg("%s: %s", cases[i][0], spelling(cases[i][0]));
}

static void finds_the_branch_of_a_bare_value(void **state)
{
    const char *numbers = "['float','double','int','long','bytes','string']";

    (void)state;
    assert_string_equal(stored(numbers, "0.1"), "{'double':0.1}");
    assert_string_equal(stored(numbers, "1"), "{'int':1}");
    assert_string_equal(stored(numbers, "9007199254740993"), "{'long':9007199254740993}");
    assert_string_equal(stored(numbers, "'NaN'"), "{'string':'NaN'}");
    assert_string_equal(stored(numbers, "{float:1}"), "{'float':1.0}");
    assert_string_equal(stored("['null',{type:'map',values:'int'}]", "{map:1}"),
                        "{'map':{'map':1}}");
    assert_string_equal(stored("['null','int']", "true"),
                        "true does not fit the type union (null, int)");
}

static void refuses_values_that_do_not_fit(void **state)
{
    const char *user = "['null'," RECORD("U", "{name:'name',type:'string'},"
                                              "{name:'age',type:'int',default:7}") "]";

    (void)state;
    assert_string_equal(stored(user, "{name:'A'}"), "{'U':{'name':'A','age':7}}");
    assert_string_equal(stored(user, "{age:1}"), "record U needs a value for 'name'");
    assert_string_equal(stored(user, "{nam:'A'}"),
                        "record U has no field 'nam'; did you mean 'name'?");
    assert_string_equal(stored(user, "{name:'A',name:'B'}"),
                        "record U is given two values for 'name'");
    assert_string_equal(stored(user, "{name:'A',age:2147483648}"),
                        "in 'age': 2147483648 does not fit the type int");
    assert_string_equal(stored("'int'", "100.0"), "100");
    assert_string_equal(stored("'int'", "1.5"), "1.5 does not fit the type int");
    assert_string_equal(stored("'float'", "1e39"), "1e39 does not fit the type float");
    assert_string_equal(stored("'bytes'", "'€'"), "'€' does not fit the type bytes");
}

static void promotes(void **state)
{
    (void)state;
    assert_string_equal(resolved("'int'", "7", "'double'"), "7.0");
    assert_string_equal(resolved("'long'", "16777217", "['double','long']"), "{'long':16777217}");
    assert_string_equal(resolved("'string'", "'é'", "'bytes'"), "'\\u00c3\\u00a9'");
    assert_string_equal(resolved("'bytes'", "'\\u00ff'", "'string'"),
                        "the Avro string '\\xff' is not valid UTF-8");
    assert_string_equal(resolved("'long'", "1", "'int'"), "long cannot be read as int");
    assert_string_equal(resolved("['null','int']", "1", "'long'"), "1");
    assert_string_equal(resolved("['null','int']", "null", "'long'"),
                        "null cannot be read as long");
    assert_false(can_read("'long'", "['null','int']"));
    assert_false(can_read("{type:'long',logicalType:'timestamp-micros'}",
                          "{type:'long',logicalType:'timestamp-millis'}"));
    assert_false(can_read("{type:'bytes',logicalType:'decimal',precision:9,scale:3}",
                          "{type:'bytes',logicalType:'decimal',precision:9,scale:2}"));
    assert_false(can_read("{type:'fixed',name:'F',size:2}", "{type:'fixed',name:'F',size:3}"));
}

static void resolves_records_and_enums(void **state)
{
    const char *old = RECORD("a.Old", "{name:'x',type:'int'},{name:'gone',type:" LIST "},"
                                      "{name:'y',type:'string'}");
    const char *abc = "{type:'enum',name:'E',symbols:['A','B','C']}";

    (void)state;
    assert_string_equal(
        resolved(
            old, "{x:1,gone:{next:{next:null}},y:'why'}",
            "{type:'record',name:'New',aliases:['a.Old'],fields:[{name:'z',aliases:['y'],"
            "type:'string'},{name:'n',type:['null','int'],default:5},{name:'x',type:'float'}]}"),
        "{'z':'why','n':{'int':5},'x':1.0}");
    assert_true(can_read(RECORD("b.Old", ""), old));
    assert_false(can_read(RECORD("Other", ""), old));
    assert_false(can_read(RECORD("Old", "{name:'w',type:'int'}"), old));
    assert_string_equal(
        resolved(
            LIST, "{next:{next:null}}",
            RECORD("List", "{name:'n',type:'int',default:1},{name:'next',type:['List','null']}")),
        "{'n':1,'next':{'List':{'n':1,'next':null}}}");
    assert_string_equal(resolved(abc, "'A'", "{type:'enum',name:'E',symbols:['C','A']}"), "'A'");
    assert_string_equal(resolved(abc, "'B'", "{type:'enum',name:'E',symbols:['C','A']}"),
                        "the reader's enum E has no symbol B and no default");
    assert_string_equal(resolved(abc, "'B'", "{type:'enum',name:'E',symbols:['C'],default:'C'}"),
                        "'C'");
}

static void withstands_hostile_bytes(void **state)
{
    rm_buffer deep = {0};

    (void)state;
    rm_put_repeated(&deep, 2, 100000);
    assert_string_equal(decoded(LIST, keep(&deep)),
                        "an Avro value nests more than 1000 levels deep");
    assert_string_equal(decoded(NULLS, BYTES("\xfe\xff\xff\xff\xff\xff\x7f\0")),
                        "an Avro value has more than 65536 parts that take no bytes");
    assert_non_null(
        strstr(decoded(NULLS, BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\1\0")), "damaged"));
    assert_non_null(
        strstr(decoded("'long'", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\2")), "damaged"));
    assert_non_null(strstr(decoded("'string'", BYTES("\1")), "damaged"));
    assert_string_equal(decoded("'boolean'", BYTES("\2")), "an Avro boolean is neither 0 nor 1");
    assert_string_equal(decoded("['null','int']", BYTES("\4")),
                        "an Avro union of 2 has no choice 2");
}

static void put_random_tree(rm_buffer *out, unit_random *random, unsigned depth)
{
    const uint64_t children = depth ? unit_random_below(random, 4) : 0;
    const int64_t number = (int64_t)unit_random_next(random) >> unit_random_below(random, 64);

    rm_put_format(out, "{'n':%lld,'tag':%s,'kids':[", (long long)number,
                  number & 1 ? "null" : "{'map':{'é':true,'':false}}");
    for (uint64_t i = 0; i < children; i++) {
        rm_put_text(out, i ? "," : "");
        put_random_tree(out, random, depth - 1);
    }
    rm_put_text(out, "]}");
}

static void round_trips_through_another_schema(void **state)
{
    const char *tree = RECORD("T", "{name:'n',type:'long'},"
                                   "{name:'tag',type:['null',{type:'map',values:'boolean'}]},"
                                   "{name:'kids',type:{type:'array',items:'T'}}");
    const char *other = RECORD("T", "{name:'kids',type:{type:'array',items:['null','T']}},"
                                    "{name:'extra',type:'string',default:'x'},"
                                    "{name:'tag',type:[{type:'map',values:'boolean'},'null']},"
                                    "{name:'n',type:['double','long']}");
    unit_random random = unit_random_start();

    (void)state;
    for (int i = 0; i < 200; i++) {
        rm_buffer text = {0};
        rm_arena_reset(&arena);
        put_random_tree(&text, &random, 4);
        const char *value = keep(&text).data;
        assert_string_equal(resolved(other, resolved(tree, value, other), tree), value);
    }
}

static void reads_back_what_it_shows(void **state)
{
    const char *text = RECORD(
        "L",
        "{name:'a',type:{type:'fixed',name:'A',size:9,logicalType:'decimal',precision:22,scale:3}},"
        "{name:'b',type:{type:'fixed',name:'B',size:16,logicalType:'uuid'}},"
        "{name:'c',type:{type:'fixed',name:'C',size:12,logicalType:'duration'}},"
        "{name:'d',type:{type:'int',logicalType:'date'}},"
        "{name:'e',type:{type:'int',logicalType:'time-millis'}},"
        "{name:'f',type:{type:'long',logicalType:'timestamp-nanos'}}");
    unit_random random = unit_random_start();

    (void)state;
    for (int i = 0; i < 2000; i++) {
        rm_buffer binary = {0}, shown = {0};
        rowmill_bytes again;
        rm_arena_reset(&arena);
        rm_put_repeated(&binary, (char)-(i % 2), i % 10);
        while (binary.size < 9 + 16 + 12)
            rm_put_byte(&binary, (unsigned)unit_random_next(&random));
        rm_avro_put_long(&binary, (int64_t)unit_random_below(&random, 3652425) - 719528);
        rm_avro_put_long(&binary, (int64_t)unit_random_below(&random, 86400000));
        rm_avro_put_long(&binary, (int64_t)unit_random_next(&random));
        rm_parser in = rm_parser_of(rm_buffer_bytes(&binary));
        rm_avro_walk walk = rm_avro_walk_of(&in);
        assert_int_equal(rm_avro_walk_showing(&walk, schema_of(text), &shown, &err), ROWMILL_OK);
        if (encode(text, keep(&shown).data, &again) != ROWMILL_OK)
            fail_msg("%s", err.message);
        assert_true(rm_equal(again, keep(&binary)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(encodes_as_specified),
                                       cmocka_unit_test(spells_schemas_one_way),
                                       cmocka_unit_test(refuses_invalid_schemas),
                                       cmocka_unit_test(finds_the_branch_of_a_bare_value),
                                       cmocka_unit_test(refuses_values_that_do_not_fit),
                                       cmocka_unit_test(promotes),
                                       cmocka_unit_test(resolves_records_and_enums),
                                       cmocka_unit_test(withstands_hostile_bytes),
                                       cmocka_unit_test(reads_back_what_it_shows),
                                       cmocka_unit_test(round_trips_through_another_schema)};
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);

    rm_arena_free(&arena);
    return failed;
}
