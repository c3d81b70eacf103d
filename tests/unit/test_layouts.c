/* Random statements, drawn from a grammar, make and alter a table. Whatever layout they leave must
 * come back from both dumps, and no id may ever be given out twice. */
#include "support/round_trip.h"
#include "support/vectors.h"

#define TABLES 60
#define ALTERATIONS 25

/* In a choice, %x stands for a choice of the rule x. */
static const struct {
    char name;
    const char *choices[24];
} grammar[] = {
    {'T', {"CREATE TABLE t %d %K %P WITH %L", "CREATE TABLE t %d %K %P WITH %L, %L"}},
    {'K',
     {"", "ROW KEY FORMAT RAW", "ROW KEY FORMAT HASHED", "ROW KEY FORMAT NUMBERED",
      "ROW KEY FORMAT HASH PREFIXED(7)", "ROW KEY FORMAT (%q LONG %h)",
      "ROW KEY FORMAT (%q, k2 INT NOT NULL, hash %h)"}},
    {'h',
     {"", ", HASH (SIZE = 3)", ", HASH (THROUGH k2)", ", HASH (SUPPRESS FIELDS)",
      ", HASH (SUPPRESS FIELDS, SIZE = 2)"}},
    {'P', {"", "PROPERTIES (%p)", "PROPERTIES (%p, %p, %p)"}},
    {'p',
     {"VALIDATION = %v", "HISTORY = 0", "HISTORY = %n", "NUMREGIONS = %n",
      "MAX FILE SIZE = 99999999999", "MEMSTORE FLUSH SIZE = %n", "INFERRED = %b",
      "TIMESTAMPED = %b"}},
    {'L',
     {"LOCALITY GROUP %g %d", "LOCALITY GROUP %g %d (%l, %F)", "LOCALITY GROUP %g (%F, %l, %F)"}},
    {'l',
     {"MAXVERSIONS = %n", "TTL = %n", "INMEMORY = %b", "COMPRESSED WITH LZO",
      "COMPRESSED WITH GZIP", "BLOCK SIZE = %n", "BLOOM FILTER = NONE", "BLOOM FILTER = ROWCOL",
      "%e"}},
    {'e', {"ENABLED = %b", "ALIASES = ('x-1', column)", "ALIASES = (y)", "ALIASES = ()"}},
    {'F',
     {"FAMILY %f %d", "FAMILY %f WITH PROPERTIES (%e) (%q %C)", "FAMILY %f (%q %C, %q %C)",
      "FAMILY %f (a %C, 'a b' %C)", "MAP TYPE FAMILY %f %C"}},
    {'C', {"%S %d", "%S %d", "%S %d WITH PROPERTIES (%c)", "WITH PROPERTIES (%c, %c)"}},
    {'S', {"", "%s", "%s", "%s", "COUNTER", "CLASS not.yet.Known"}},
    {'c',
     {"VALIDATION = %v", "INFERRED = %b", "STORAGE = HASH", "STORAGE = FINAL", "READERS = (%s, %s)",
      "WRITERS = (%s)", "RECORDED = (%s)", "DEFAULT READER = %s", "%e"}},
    {'s',
     {"\"int\"", "\"long\"", "ID 7", "[\"null\", \"long\"]", "AVRO record R { int x = 1 }",
      "{type: 'record', name: 'R', doc: 'it\\'s; \\n', fields: []}", RM_JSON_SCHEMA}},
    {'A',
     {"ADD %F TO %g",
      "ADD %F TO %g",
      "ADD COLUMN %f:%q %C",
      "ADD COLUMN %f:%q %C",
      "CREATE %L",
      "DROP %t",
      "RENAME COLUMN %f:%q AS %q",
      "RENAME FAMILY %f AS %f",
      "RENAME LOCALITY GROUP %g AS %g",
      "SET DESCRIPTION = %x FOR %t",
      "SET %l FOR LOCALITY GROUP %g",
      "SET %p",
      "SET %e FOR %t",
      "SET VALIDATION = %v FOR %t",
      "SET SCHEMA = %s FOR %t",
      "ADD %r SCHEMA %s FOR %t",
      "ADD %r SCHEMA %s FOR %t",
      "ADD DEFAULT READER SCHEMA %s FOR %t",
      "DROP %r SCHEMA %s FOR %t",
      "SET FAMILY ORDER (%f)"}},
    {'t', {"COLUMN %f:%q", "COLUMN %f:a", "FAMILY %f", "FAMILY %f", "LOCALITY GROUP %g"}},
    {'r', {"", "READER", "WRITER", "RECORDED"}},
    {'g', {"g", "family"}},
    {'f', {"f", "'column'", "if", "locality"}},
    {'q', {"a", "'a b'", "'Column'", "with", "E", "%x"}},
    {'d', {"", "", "WITH DESCRIPTION %x"}},
    {'x', {"'\\'; -- \\\\ \" /*'", "'größe:\\n\\t'", "E'\\x1b\\x0d\\\\x41'"}},
    {'v', {"NONE", "LEGACY", "DEVELOPER", "STRICT"}},
    {'n', {"1", "86400", "FOREVER"}},
    {'b', {"TRUE", "FALSE"}},
};

static void expand(rm_buffer *out, const char *text, unit_random *random)
{
    for (; *text; text++) {
        size_t rule = 0, count = 1;

        if (*text != '%') {
            rm_put_byte(out, (unsigned char)*text);
            continue;
        }
        for (text++; grammar[rule].name != *text;)
            rule++;
        while (grammar[rule].choices[count])
            count++;
        expand(out, grammar[rule].choices[unit_random_below(random, count)], random);
    }
}

/* False if the statement broke a rule. It must have been well formed. */
static bool run_random(rm_runtime *runtime, const char *pattern, unit_random *random)
{
    rm_buffer text = {0}, printed = {0};
    rowmill_error err;

    expand(&text, pattern, random);
    const bool done =
        rm_run_ddl(runtime, NULL, rm_buffer_bytes(&text), &printed, &err) == ROWMILL_OK;
    if (!done && strstr(err.message, ": expected "))
        fail_msg("%.*s\n%s", (int)text.size, text.data, err.message);
    rm_buffer_free(&text);
    rm_buffer_free(&printed);
    return done;
}

static void assert_no_id_returns(const rm_layout *before, const rm_layout *after)
{
    assert_true(after->next_id >= before->next_id);
    for (rm_element kind = RM_ELEMENT_GROUP; kind <= RM_ELEMENT_COLUMN; kind++) {
        for (uint32_t i = 0; i < rm_element_count(after, kind); i++) {
            const rm_label *label = rm_element_at(after, kind, i),
                           *was = rm_element_of(before, kind, label->id);
            assert_true(was ? rm_element_parent(kind, was) == rm_element_parent(kind, label)
                            : label->id >= before->next_id);
        }
    }
}

static bool alter_at_random(rm_runtime *runtime, unit_random *random)
{
    rm_snapshot *before = NULL, *after = NULL;
    rm_table table;

    ASSERT_OK(rm_table_open(runtime, "t", &table, &err));
    ASSERT_OK(rm_table_snapshot(&table, &before, &err));
    const bool done = run_random(runtime, "ALTER TABLE t %A", random);
    ASSERT_OK(rm_table_snapshot(&table, &after, &err));
    assert_true(done || rm_layout_equal(before->layout, after->layout));
    assert_no_id_returns(before->layout, after->layout);
    rm_snapshot_release(before);
    rm_snapshot_release(after);
    rm_table_close(&table);
    return done;
}

static void layouts_come_back_from_their_dumps(void **state)
{
    unit_random random = unit_random_start();
    rm_runtime runtime;
    size_t alterations = 0;

    (void)state;
    ASSERT_OK(start_scratch_runtime(&runtime, "home", &err));
    for (size_t t = 0; t < TABLES; t++) {
        while (!run_random(&runtime, "DROP TABLE IF EXISTS t; %T", &random))
            continue;
        ASSERT_OK(check_round_trips(&runtime, "t", &err));
        for (size_t a = 0; a < ALTERATIONS; a++) {
            if (alter_at_random(&runtime, &random)) {
                alterations++;
                ASSERT_OK(check_round_trips(&runtime, "t", &err));
            }
        }
    }
    assert_true(alterations > TABLES * ALTERATIONS / 10);
}

static void assert_completions(const rm_shell *shell, const char *text, const char *expected)
{
    rm_buffer joined = {0};
    rm_arena arena = {0};
    rm_texts choices;
    size_t typed;

    ASSERT_OK(rm_shell_complete(shell, rm_text(text), &arena, &choices, &typed, &err));
    for (size_t i = 0; i < choices.count; i++)
        rm_put_format(&joined, "%s%s", i ? "|" : "", choices.items[i]);
    rm_put_byte(&joined, '\0');
    assert_string_equal(joined.data, expected);
    rm_buffer_free(&joined);
    rm_arena_free(&arena);
}

static void completion_follows_the_grammar(void **state)
{
    rm_buffer printed = {0};
    rm_runtime runtime;
    rm_shell shell;

    (void)state;
    ASSERT_OK(start_scratch_runtime(&runtime, "other-home", &err));
    ASSERT_OK(rm_shell_start(&shell, &runtime, NULL, &printed, &err));
    ASSERT_OK(rm_shell_run(
        &shell,
        &(rm_script){.text = rm_text("MODULE bulkimport; CREATE TABLE users WITH LOCALITY GROUP g "
                                     "(FAMILY info (name, 'next of kin'), FAMILY x (nothing));")},
        &err));
    assert_completions(&shell, "cr", "CREATE INSTANCE|CREATE TABLE");
    assert_completions(&shell, "SHOW TABLES;\nDROP TABLE ", "IF EXISTS|users");
    assert_completions(&shell, "DROP TABLE users; DESCRIBE u", "users");
    assert_completions(&shell, "ALTER TABLE users DROP COLUMN i", "IF EXISTS|info");
    assert_completions(&shell, "ALTER TABLE users\nRENAME COLUMN info:n", "'next of kin'|name");
    assert_completions(&shell, "ALTER TABLE users SET VALIDATION = s", "STRICT");
    assert_completions(&shell,
                       "LOAD DATA INFILE 'a' INTO TABLE users MAP FIELDS AS (a => x:", "nothing");
    assert_completions(&shell, "DROP TABLE users ", "");
    assert_completions(&shell, "DESCRIBE 'u", "");
    assert_completions(&shell, "DESCRIBE us", "users");
    rm_buffer_free(&printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(layouts_come_back_from_their_dumps),
                                       cmocka_unit_test(completion_follows_the_grammar)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
