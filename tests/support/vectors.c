#include "support/vectors.h"

#include "base/number.h"

#include <math.h>

uint32_t random_count(unit_random *random, uint32_t most)
{
    const uint32_t bound = most >> unit_random_below(random, rm_bit_width(most));

    return 1 + (uint32_t)unit_random_below(random, unit_random_below(random, 2) ? most : bound);
}

static void fill_numbers(unit_random *random, rm_vector *vector)
{
    static const double odd_reals[] = {-0.0, NAN, INFINITY, -INFINITY, 5e-324, 1e300, 0.1 + 0.2};
    const unsigned shift = (unsigned)unit_random_below(random, 64);
    const double power = rm_powers_of_ten[unit_random_below(random, 8)];
    const bool outliers = unit_random_below(random, 2);

    for (uint32_t row = 0; row < vector->count; row++) {
        const int64_t value = (int64_t)unit_random_next(random) >> shift;
        const bool odd = outliers && unit_random_below(random, vector->count) < 3;
        if (vector->type == RM_TYPE_DOUBLE)
            vector->reals[row] = odd ? odd_reals[row % RM_COUNT(odd_reals)] : (double)value / power;
        else if (vector->type == RM_TYPE_LONG)
            vector->integers[row] = !odd ? value : row % 2 ? INT64_MIN : INT64_MAX;
        else
            vector->integers[row] = vector->type == RM_TYPE_INT ? (int32_t)value : value & 1;
    }
}

static rm_vector random_texts(unit_random *random, rm_type type, uint32_t count, rm_arena *arena)
{
    static const char *const words[] = {"a", "b", "\1", "\2", "@example.org", "é", "/index", "42"};
    static const char prefix[] = "https://example.org/a/long/path/that/all/of/them/share/";
    const size_t shared = unit_random_below(random, 2) * unit_random_below(random, sizeof prefix);
    const uint32_t pieces = random_count(random, count < 500 ? 300 : 12);
    /* Every so many pieces are a byte of any value, or for strings of any ASCII value. */
    const uint32_t noise = random_count(random, 2000), bytes = type == RM_TYPE_STRING ? 128 : 256;
    rm_vector out;
    char *text;

    ASSERT_OK(
        rm_vector_new_text(type, count, count * (shared + 12 * pieces), arena, &out, &text, &err));
    for (uint32_t row = 0; row < count; row++) {
        char *end = mempcpy(text + out.begins[row], prefix, shared);
        for (uint64_t left = unit_random_below(random, pieces + 1); left; left--) {
            if (unit_random_below(random, noise) == 0)
                *end++ = (char)(unit_random_below(random, bytes) * unit_random_below(random, 2));
            else
                end = stpcpy(end, words[unit_random_below(random, RM_COUNT(words))]);
        }
        out.ends[row] = (uint32_t)(end - text);
    }
    return out;
}

rm_vector random_vector(unit_random *random, rm_type type, uint32_t count, rm_arena *arena)
{
    rm_vector out;

    if (!rm_type_is_text(type)) {
        ASSERT_OK(rm_vector_new(type, count, arena, &out, &err));
        fill_numbers(random, &out);
        return out;
    }
    if (unit_random_below(random, 2))
        return random_texts(random, type, count, arena);
    out = random_texts(random, type, random_count(random, count), arena);
    out.entries = out.count;
    out.count = count;
    out.codes = rm_arena_alloc(arena, count * sizeof *out.codes);
    for (uint32_t row = 0; row < count; row++)
        out.codes[row] = (uint32_t)unit_random_below(random, out.entries);
    if (unit_random_below(random, 2))
        ASSERT_OK(rm_vector_flatten(&out, arena, &out, &err));
    return out;
}

void randomise_states(unit_random *random, rm_vector *vector, bool absent, rm_arena *arena)
{
    const uint32_t every = random_count(random, 30);

    if (unit_random_below(random, 2))
        return;
    ASSERT_OK(rm_vector_own_states(vector, arena, &err));
    for (uint32_t row = 0; row < vector->count; row++)
        if (unit_random_below(random, every) == 0)
            vector->states[row] = absent && unit_random_below(random, 2) ? RM_ABSENT : RM_NULL;
}

void assert_same_rows(const rm_vector *actual, const rm_vector *expected, uint32_t first)
{
    for (uint32_t row = 0; row < actual->count; row++) {
        assert_int_equal(rm_vector_state(actual, row), rm_vector_state(expected, first + row));
        if (rm_vector_state(actual, row) != RM_PRESENT)
            continue;
        assert_int_equal(actual->type, expected->type);
        if (rm_type_is_text(expected->type))
            assert_true(
                rm_equal(rm_vector_text(actual, row), rm_vector_text(expected, first + row)));
        else
            assert_int_equal(actual->words[row], expected->words[first + row]);
    }
}
