/* Sorting, merging and key encoding, against plain comparisons, at each ROWMILL_SIMD. */
#include "support/vectors.h"

#include "data/key.h"
#include "data/sort.h"

#include <stdlib.h>

enum { MOST_COLUMNS = 3, MOST_STRETCHES = 9 };

typedef struct sortable {
    rm_vector columns[MOST_COLUMNS];
    uint32_t ties, count;
    uint32_t *ranks; /* what orders equal rows, before their numbers do */
} sortable;

static sortable random_rows(unit_random *random, uint32_t most, rm_arena *arena)
{
    sortable rows = {.ties = (uint32_t)unit_random_below(random, MOST_COLUMNS)};

    rows.count = random_count(random, most);
    rows.ranks = rm_arena_zero(arena, rows.count * sizeof *rows.ranks);
    for (uint32_t c = 0; c <= rows.ties; c++)
        rows.columns[c] =
            random_vector(random, c ? RM_TYPE_LONG : RM_TYPE_BYTES, rows.count, arena);
    return rows;
}

static int compare_plainly(const void *left, const void *right, void *context)
{
    const sortable *rows = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const int order = rm_compare_rows(rows->columns, a, rows->columns, b, rows->ties);

    if (order)
        return order;
    if (rows->ranks[a] != rows->ranks[b])
        return rows->ranks[a] < rows->ranks[b] ? -1 : 1;
    return (a > b) - (a < b);
}

static uint32_t *row_numbers(uint32_t count, rm_arena *arena)
{
    uint32_t *numbers = rm_arena_alloc(arena, count * sizeof *numbers);

    for (uint32_t row = 0; row < count; row++)
        numbers[row] = row;
    return numbers;
}

static void assert_in_order(sortable *rows, const uint32_t *order, rm_arena *arena)
{
    uint32_t *expected = row_numbers(rows->count, arena);

    qsort_r(expected, rows->count, sizeof *expected, compare_plainly, rows);
    assert_int_equal(memcmp(order, expected, rows->count * sizeof *order), 0);
}

static void sorting_is_stable(void **state)
{
    unit_random random = unit_random_start();

    (void)state;
    for (int round = 0; round < 150; round++) {
        rm_arena arena = {0};
        sortable rows = random_rows(&random, round % 30 ? 5000 : 90000, &arena);
        uint32_t *order;
        ASSERT_OK(rm_sort_rows(rows.columns, rows.ties, &arena, &order, &err));
        assert_in_order(&rows, order, &arena);
        rm_arena_free(&arena);
    }
}

/* Sorts the rows in stretches, and ranks later stretches first. */
static void sort_stretches(unit_random *random, sortable *rows, uint32_t *lengths, uint32_t count,
                           rm_arena *arena)
{
    uint32_t *order = row_numbers(rows->count, arena);

    for (uint32_t s = 0, first = 0; s < count; first += lengths[s++]) {
        const uint32_t left = rows->count - first;
        lengths[s] = s + 1 == count ? left : random_count(random, left - (count - s - 1));
        qsort_r(order + first, lengths[s], sizeof *order, compare_plainly, rows);
        for (uint32_t i = 0; i < lengths[s]; i++)
            rows->ranks[first + i] = count - s;
    }
    for (uint32_t c = 0; c <= rows->ties; c++)
        ASSERT_OK(
            rm_vector_take(&rows->columns[c], order, rows->count, arena, &rows->columns[c], &err));
}

static void merging_puts_later_stretches_first(void **state)
{
    unit_random random = unit_random_start();

    (void)state;
    for (int round = 0; round < 150; round++) {
        rm_arena arena = {0};
        sortable rows = random_rows(&random, 4000, &arena);
        const uint32_t count = random_count(&random, RM_MIN(rows.count, (uint32_t)MOST_STRETCHES));
        uint32_t lengths[MOST_STRETCHES], *order;
        sort_stretches(&random, &rows, lengths, count, &arena);
        ASSERT_OK(rm_merge_rows(rows.columns, rows.ties, lengths, count, &arena, &order, &err));
        assert_in_order(&rows, order, &arena);
        rm_arena_free(&arena);
    }
}

static int compare_tuples(const rm_vector *parts, uint32_t count, uint32_t a, uint32_t b)
{
    int order = 0;

    for (uint32_t p = 0; p < count && order == 0; p++) {
        const rm_value left = rm_vector_value(&parts[p], a), right = rm_vector_value(&parts[p], b);
        order = rm_value_compare(&left, &right);
    }
    return (order > 0) - (order < 0);
}

static void keys_sort_as_their_tuples_and_decode_to_them(void **state)
{
    static const rm_type types[] = {RM_TYPE_BOOLEAN, RM_TYPE_INT,    RM_TYPE_LONG,
                                    RM_TYPE_DOUBLE,  RM_TYPE_STRING, RM_TYPE_BYTES};
    unit_random random = unit_random_start();

    (void)state;
    for (int round = 0; round < 600; round++) {
        rm_arena arena = {0};
        rm_key_part shapes[MOST_COLUMNS];
        const rm_key_format format = {.parts = shapes,
                                      .count = random_count(&random, MOST_COLUMNS)};
        const uint32_t rows = random_count(&random, 400);
        rm_vector parts[MOST_COLUMNS], decoded[MOST_COLUMNS], keys;
        for (uint32_t p = 0; p < format.count; p++) {
            shapes[p] = (rm_key_part){"part", types[unit_random_below(&random, RM_COUNT(types))],
                                      unit_random_below(&random, 2)};
            parts[p] = random_vector(&random, shapes[p].type, rows, &arena);
            if (shapes[p].nullable)
                randomise_states(&random, &parts[p], false, &arena);
        }
        ASSERT_OK(rm_keys_encode(&format, parts, rows, &arena, &keys, &err));
        ASSERT_OK(rm_keys_decode(&format, &keys, &arena, decoded, &err));
        for (uint32_t row = 0; row < rows; row++) {
            const uint32_t other = (uint32_t)unit_random_below(&random, rows);
            const int order = rm_compare(rm_vector_text(&keys, row), rm_vector_text(&keys, other));
            assert_int_equal((order > 0) - (order < 0),
                             compare_tuples(parts, format.count, row, other));
            assert_int_equal(rm_key_length(&format, rm_vector_text(&keys, row)),
                             rm_vector_text(&keys, row).size);
            for (uint32_t p = 0; p < format.count; p++) {
                const rm_value given = rm_vector_value(&parts[p], row),
                               back = rm_vector_value(&decoded[p], row);
                assert_int_equal(rm_value_compare(&given, &back), 0);
            }
        }
        rm_arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_is_stable),
        cmocka_unit_test(merging_puts_later_stretches_first),
        cmocka_unit_test(keys_sort_as_their_tuples_and_decode_to_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
