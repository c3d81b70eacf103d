#include "base/json.h"
#include "support/unit.h"

/* The document printed again, or the message. */
static void check(const char *text, bool lenient, const char *expected)
{
    rm_arena arena = {0};
    rm_buffer out = {0};
    rowmill_error err;
    rm_json *json;

    if (rm_json_parse(rm_text(text), lenient, &arena, &json, NULL, &err) == ROWMILL_OK)
        rm_put_json_tree(&out, json, 0);
    else
        rm_put_text(&out, err.message);
    rm_put_byte(&out, 0);
    assert_string_equal(out.data, expected);
    rm_buffer_free(&out);
    rm_arena_free(&arena);
}

static void keeps_values_exactly(void **state)
{
    (void)state;
    check(" [1.50, -0, 1e400, 12345678901234567890123, true, null, {}, []] ", false,
          "[1.50,-0,1e400,12345678901234567890123,true,null,{},[]]");
    check("{\"a\\u0000\":\"\\ud83d\\ude00\\u00E9\\/\\b\"}", false, "{\"a\\u0000\":\"😀é/\\u0008\"}");
}

static void is_lenient_only_when_asked(void **state)
{
    const char *text = "// a layout\n{name: 'it\\'s', /* two */ list: [1, NaN,],}";

    (void)state;
    check(text, true, "{\"name\":\"it's\",\"list\":[1,\"NaN\"]}");
    check(text, false, "1:1: expected a value in JSON, but found `// a layout`");
    check("[1,]", false, "1:4: expected a value in JSON, but found `]`");
    check("{} /* x", true, "1:4: this comment is never closed with */");
}

static void names_the_place_of_a_fault(void **state)
{
    (void)state;
    check("", false, "1:1: expected a value, but the JSON ends here");
    check("{\"é\": 1,\n \"é\" 2}", false, "2:6: expected `:` in JSON, but found `2}`");
    check("007", false, "1:1: expected a number such as 7 or -0.5e3 in JSON, but found `007`");
    check("\"a\\\"", false, "1:1: this JSON string has no closing quote");
    check("\"\xff\"", false, "1:2: a JSON string is not valid UTF-8");
    check("\"\\ud83d\"", false,
          "1:2: expected \\u and the four hex digits of a whole character in JSON, but found "
          "`\\ud83d\"`");
    check("1 2", false, "1:3: expected nothing after the value in JSON, but found `2`");
    check("nullable", false, "1:1: expected a value in JSON, but found `nullable`");
}

static void limits_depth(void **state)
{
    char text[RM_JSON_DEPTH_LIMIT + 2] = {0};

    (void)state;
    memset(text, '[', sizeof text - 1);
    check(text, false, "1:257: the JSON nests more than 256 levels deep");
}

static void reads_one_value_of_many(void **state)
{
    rm_arena arena = {0};
    rm_buffer out = {0};
    rowmill_error err;
    rm_json *json;
    size_t used;

    (void)state;
    assert_int_equal(
        rm_json_parse(rm_text(" {a:[1],b:{}} FOR x"), true, &arena, &json, &used, &err),
        ROWMILL_OK);
    assert_int_equal(used, 13);
    assert_int_equal(rm_json_member(json, "a")->offset, 4);
    assert_null(rm_json_member(json, "c"));
    rm_put_json_tree(&out, json, 1);
    rm_put_byte(&out, 0);
    assert_string_equal(out.data, "{\n \"a\": [\n  1\n ],\n \"b\": {}\n}");
    rm_buffer_free(&out);
    rm_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_values_exactly), cmocka_unit_test(is_lenient_only_when_asked),
        cmocka_unit_test(names_the_place_of_a_fault), cmocka_unit_test(limits_depth),
        cmocka_unit_test(reads_one_value_of_many)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
