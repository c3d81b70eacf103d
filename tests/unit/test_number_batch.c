/* The parser of many numbers at once agrees with those of one. */
#include "support/vectors.h"

#include "base/cpu.h"
#include "base/number.h"
#include "formats/number_batch.h"

static size_t random_spelling(unit_random *random, char *text)
{
    static const char odd[] = "..,-+e 0/:";
    const size_t size = 1 + unit_random_below(random, 18);

    for (size_t at = 0; at < size; at++)
        text[at] = (char)('0' + unit_random_below(random, 10));
    if (unit_random_below(random, 3) == 0)
        text[0] = '-';
    if (unit_random_below(random, 2) == 0)
        text[unit_random_below(random, size)] = '.';
    if (unit_random_below(random, 8) == 0)
        text[unit_random_below(random, size)] = odd[unit_random_below(random, sizeof odd - 1)];
    return size;
}

static void what_it_reads_is_what_the_exact_parsers_read(void **state)
{
    enum { ROWS = 16, ROUNDS = 100000 };
    unit_random random = unit_random_start();
    size_t accepted[2] = {0};

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        char text[32 + RM_PAD] = "";
        uint32_t begins[ROWS] = {0}, ends[ROWS];
        uint64_t words[ROWS];
        const rm_vector texts = {
            .type = RM_TYPE_STRING, .count = ROWS, .text = text, .begins = begins, .ends = ends};
        const size_t whole = random_spelling(&random, text);
        /* What follows a value must not matter. */
        const rowmill_bytes spelling = {text, whole - unit_random_below(&random, 2)};
        int64_t integer = 0;
        double real = 0;

        for (int row = 0; row < ROWS; row++)
            ends[row] = (uint32_t)spelling.size;
        if (rm_parse_number_batch(&texts, NULL, 0, ROWS, RM_TYPE_LONG, '.', words)) {
            assert_true(spelling.size && rm_parse_long_exact(spelling, &integer));
            assert_int_equal(words[round % ROWS], integer);
            accepted[0]++;
        }
        if (rm_parse_number_batch(&texts, NULL, 0, ROWS, RM_TYPE_DOUBLE, '.', words)) {
            assert_true(spelling.size && rm_parse_double_exact(spelling, '.', &real));
            assert_int_equal(words[round % ROWS], rm_load64(&real));
            accepted[1]++;
        }
    }
    if (rm_cpu() == RM_CPU_PLAIN)
        skip();
    assert_true(accepted[0] > ROUNDS / 5 && accepted[1] > ROUNDS / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_it_reads_is_what_the_exact_parsers_read)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
