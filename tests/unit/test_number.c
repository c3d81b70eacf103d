/* Numbers as text, against the C library. */
#include "support/unit.h"

#include "base/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 100000, ROOM = 64 + RM_PAD };

/* Digits follow the text, to show up a parser that reads on. */
static rowmill_bytes padded(const char *text)
{
    static char room[ROOM];

    memset(room, '7', sizeof room);
    *stpcpy(room, text) = '7';
    return rm_bytes(room, strlen(text));
}

static void longs_print_and_read_back(void **state)
{
    unit_random random = unit_random_start();
    char ours[ROOM], theirs[ROOM];
    int64_t back;

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t value = round == 0   ? INT64_MIN
                              : round == 1 ? INT64_MAX
                                           : (int64_t)unit_random_next(&random) >> round % 64;
        *rm_format_long(ours, value) = '\0';
        snprintf(theirs, sizeof theirs, "%" PRId64, value);
        assert_string_equal(ours, theirs);
        assert_true(rm_parse_long_exact(padded(ours), &back));
        assert_int_equal(back, value);
    }
}

static void doubles_print_and_read_back(void **state)
{
    unit_random random = unit_random_start();
    char text[ROOM];

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t bits = unit_random_next(&random);
        double value = (double)((int64_t)bits >> round % 64) / rm_powers_of_ten[round % 11];
        if (round % 3 == 0)
            memcpy(&value, &bits, sizeof value);
        if (!isfinite(value))
            continue;
        *rm_format_double(text, value) = '\0';
        double back = strtod(text, NULL);
        assert_memory_equal(&back, &value, sizeof value);
        assert_non_null(strpbrk(text, ".e"));
        assert_true(rm_parse_double_exact(padded(text), '.', &back));
        assert_memory_equal(&back, &value, sizeof value);
    }
}

static void assert_spelt(const rm_spelt *spelt, const char *text, const char *end)
{
    assert_int_equal(spelt->size, end - text);
    assert_memory_equal(spelt->text, text, spelt->size);
}

/* With each $ROWMILL_SIMD. */
static void many_are_spelt_as_each_is_alone(void **state)
{
    enum { COUNT = 9001 };
    static const double edges[] = {0.0, -0.0,     1e-4,         0.00009, 99999999.999999,
                                   1e8, -3e8,     123456789.25, 1e9,     0.9999995,
                                   NAN, -INFINITY};
    static const char *const texts[] = {"0.0",
                                        "-0.0",
                                        "0.0001",
                                        "9e-05",
                                        "99999999.999999",
                                        "100000000.0",
                                        "-300000000.0",
                                        "123456789.25",
                                        "1e+09",
                                        "0.9999995",
                                        "",
                                        ""};
    static int64_t longs[COUNT];
    static double doubles[COUNT];
    static rm_spelt spelt[COUNT];
    unit_random random = unit_random_start();
    char text[ROOM];

    (void)state;
    rm_spell_doubles(edges, RM_COUNT(edges), spelt);
    for (size_t e = 0; e < RM_COUNT(edges); e++)
        assert_spelt(&spelt[e], texts[e], strchr(texts[e], '\0'));
    for (int n = 0; n < COUNT; n++) {
        longs[n] = (int64_t)unit_random_next(&random) >> n % 64;
        doubles[n] = (double)longs[n] / rm_powers_of_ten[n % 11];
    }
    rm_spell_longs(longs, COUNT, spelt);
    for (int n = 0; n < COUNT; n++)
        assert_spelt(&spelt[n], text, rm_format_long(text, longs[n]));
    rm_spell_doubles(doubles, COUNT, spelt);
    for (int n = 0; n < COUNT; n++)
        assert_spelt(&spelt[n], text, rm_format_double(text, doubles[n]));
}

static void exact_parsers_agree_with_the_c_library_on_any_text(void **state)
{
    static const char characters[] = "00123456789.-e+, /:";
    unit_random random = unit_random_start();
    char text[ROOM], printed[ROOM], *end;
    int64_t integer;
    double real;

    (void)state;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        const size_t size = 1 + unit_random_below(&random, round % 2 ? 6 : 20);
        const size_t choices = round % 4 < 2 ? 12 : sizeof characters - 1;
        for (size_t i = 0; i < size; i++)
            text[i] = characters[unit_random_below(&random, choices)];
        text[size] = '\0';

        const long long whole = strtoll(text, NULL, 10);
        snprintf(printed, sizeof printed, "%lld", whole);
        const bool is_long = rm_parse_long_exact(padded(text), &integer);
        assert_int_equal(is_long, strcmp(text, printed) == 0);
        assert_true(!is_long || integer == whole);
        if (rm_parse_double_exact(padded(text), '.', &real)) {
            const double expected = strtod(text, &end);
            assert_string_equal(end, "");
            assert_memory_equal(&real, &expected, sizeof real);
        }
    }
}

static void inference_takes_nothing_that_would_lose_digits(void **state)
{
    static const char *const texts[] = {"007",
                                        "-01.5",
                                        "+1",
                                        "1.",
                                        "-",
                                        ".",
                                        " 1",
                                        "1e999",
                                        "1e-999",
                                        "nan",
                                        "inf",
                                        "0x10",
                                        "12E3",
                                        "0e41",
                                        "1,200",
                                        "1 200",
                                        "9007199254740993",
                                        "0.12345678901234567890123"};
    double real;

    (void)state;
    for (size_t i = 0; i < RM_COUNT(texts); i++)
        if (rm_parse_double_exact(padded(texts[i]), '.', &real))
            fail_msg("%s was taken for %g", texts[i], real);
    assert_false(rm_parse_double_exact(padded("1,5"), RM_DOUBTFUL_MARK(','), &real));
    assert_false(rm_parse_double_exact(padded("1,5e3"), RM_DOUBTFUL_MARK(','), &real));
}

static void declared_numbers_may_be_grouped(void **state)
{
    /* NAN where the text is refused. */
    static const struct {
        const char *text;
        char point;
        double real, whole;
    } cases[] = {
        {"1,219.90", '.', 1219.9, NAN},
        {"1.219,90", ',', 1219.9, NAN},
        {"-1,234,567", '.', -1234567, -1234567},
        {"1'200.00", '.', 1200, 1200},
        {"1\u202f200", ',', 1200, 1200},
        {"\u22125", '.', -5, -5},
        {" +007 ", '.', 7, 7},
        {"100", '.', 100, 100},
        {"1,200", '.', NAN, 1200},
        {"1.000", '.', 1, NAN},
        {"1,20", '.', NAN, NAN},
        {"1,2000", '.', NAN, NAN},
        {"0,200", '.', NAN, NAN},
        {"1234,567", '.', NAN, NAN},
        {"1,234 567", '.', NAN, NAN},
        {"1.5", ',', NAN, NAN},
        {"1.234,567", '.', NAN, NAN},
        {"+-1", '.', NAN, NAN},
        {"-+1", '.', NAN, NAN},
        {"", '.', NAN, NAN},
    };
    int64_t whole;
    double real;

    (void)state;
    for (size_t i = 0; i < RM_COUNT(cases); i++) {
        const rowmill_bytes text = rm_text(cases[i].text);
        if (rm_parse_double(text, cases[i].point, &real) ? real != cases[i].real
                                                         : !isnan(cases[i].real))
            fail_msg("\"%s\" as a double", cases[i].text);
        if (rm_parse_whole(text, cases[i].point, &whole) ? (double)whole != cases[i].whole
                                                         : !isnan(cases[i].whole))
            fail_msg("\"%s\" as a long", cases[i].text);
    }
}

static void sizes_are_binary(void **state)
{
    size_t size;

    (void)state;
    assert_true(rm_parse_size("256M", &size) && size == 256 * RM_MIB);
    assert_true(rm_parse_size("1.5GiB", &size) && size == 1536 * RM_MIB);
    assert_true(rm_parse_size("4096", &size) && size == 4096);
    assert_false(rm_parse_size("M", &size));
    assert_false(rm_parse_size("1X", &size));
    assert_false(rm_parse_size("99999999999T", &size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(longs_print_and_read_back),
        cmocka_unit_test(doubles_print_and_read_back),
        cmocka_unit_test(many_are_spelt_as_each_is_alone),
        cmocka_unit_test(exact_parsers_agree_with_the_c_library_on_any_text),
        cmocka_unit_test(inference_takes_nothing_that_would_lose_digits),
        cmocka_unit_test(declared_numbers_may_be_grouped),
        cmocka_unit_test(sizes_are_binary),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
