/* A dictionary numbers texts as a plain search would, at each ROWMILL_SIMD. */
#include "support/vectors.h"

#include "data/dictionary.h"

#include <stdio.h>

/* Texts of up to 40 zeros that differ in their size, or in a single byte. */
static rm_vector near_misses(unit_random *random, uint32_t count, rm_arena *arena)
{
    rm_vector texts;
    char *text;

    ASSERT_OK(
        rm_vector_new_text(RM_TYPE_BYTES, count, 40 * (size_t)count, arena, &texts, &text, &err));
    for (uint32_t row = 0, at = 0; row < count; row++) {
        const uint32_t size = (uint32_t)unit_random_below(random, 41);
        memset(text + at, 0, size);
        if (size)
            text[at + unit_random_below(random, size)] =
                (char)(0x55 * unit_random_below(random, 4));
        texts.ends[row] = at += size;
    }
    return texts;
}

static void test_codes(void **state)
{
    enum { MOST = 3000 };
    unit_random random = unit_random_start();
    uint32_t codes[MOST], found[MOST], firsts[MOST];
    rm_dictionary dictionary = {0};
    uint8_t misses[MOST + RM_PAD];
    rm_arena arena = {0};

    (void)state;
    for (int round = 0; round < 30; round++) {
        const rm_vector texts = near_misses(&random, random_count(&random, MOST), &arena);
        uint32_t distinct = 0, hits = 0;

        rm_dictionary_clear(&dictionary);
        ASSERT_OK(rm_dictionary_add(&dictionary, &texts, codes, &err));
        rm_dictionary_probe(&dictionary, &texts, found, misses);
        for (uint32_t row = 0; row < texts.count; row++) {
            uint32_t code = 0;
            while (code < distinct &&
                   !rm_equal(rm_vector_entry(&texts, firsts[code]), rm_vector_entry(&texts, row)))
                code++;
            if (code == distinct)
                firsts[distinct++] = row;
            assert_int_equal(codes[row], code);
            assert_true(misses[row] == 1 || (misses[row] == 0 && found[row] == code));
            hits += !misses[row];
        }
        assert_int_equal(dictionary.count, distinct);
        assert_in_range(hits, texts.count * 3 / 4, texts.count);
    }
    rm_dictionary_free(&dictionary);
    rm_arena_free(&arena);
}

/* Executors on different processors must send a key to the same partition. A single row is hashed
 * without vectors. */
static void test_a_hash_does_not_depend_on_the_instructions(void **state)
{
    enum { COUNT = 1000 };
    unit_random random = unit_random_start();
    rm_arena arena = {0};
    const rm_vector texts = near_misses(&random, COUNT, &arena);
    uint32_t hashes[COUNT], alone;

    (void)state;
    rm_hash_texts(&texts, hashes);
    for (uint32_t row = 0; row < COUNT; row++) {
        const rm_vector one = rm_vector_slice(&texts, row, 1);
        rm_hash_texts(&one, &alone);
        assert_int_equal(hashes[row], alone);
    }
    rm_arena_free(&arena);
}

/* Random hashes would fill 63% of as many places. */
static void test_counted_ids_spread_over_slots_and_partitions(void **state)
{
    enum { COUNT = 65536, DIGITS = 5 };
    static uint32_t hashes[COUNT];
    rm_arena arena = {0};
    rm_vector texts;
    char *text;

    (void)state;
    for (int width = DIGITS; width <= 24; width++) {
        ASSERT_OK(rm_vector_new_text(RM_TYPE_BYTES, COUNT, (size_t)width * COUNT, &arena, &texts,
                                     &text, &err));
        for (uint32_t row = 0, at = 0; row < COUNT; row++)
            texts.ends[row] = at += (uint32_t)snprintf(text + at, RM_PAD, "%0*u", width, row);
        rm_hash_texts(&texts, hashes);
        for (int shift = 0; shift <= 16; shift += 16) {
            bool *is_taken = rm_arena_zero(&arena, COUNT);
            size_t taken = 0;
            for (size_t row = 0; row < COUNT; row++) {
                taken += !is_taken[(uint16_t)(hashes[row] >> shift)];
                is_taken[(uint16_t)(hashes[row] >> shift)] = true;
            }
            assert_in_range(taken, COUNT * 60 / 100, COUNT);
        }
        rm_arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_codes),
        cmocka_unit_test(test_a_hash_does_not_depend_on_the_instructions),
        cmocka_unit_test(test_counted_ids_spread_over_slots_and_partitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
