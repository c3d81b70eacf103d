#include "support/unit.h"

#include "base/bytes.h"
#include "base/utf8.h"

static void every_character_is_valid_only_when_whole(void **state)
{
    char text[4];

    (void)state;
    for (uint32_t character = 0; character <= 0x110000; character++) {
        const size_t size = (size_t)(rm_utf8_encode(text, character) - text);
        const bool exists = character < 0xd800 || (character > 0xdfff && character <= 0x10ffff);
        assert_int_equal(rm_utf8_valid_prefix(rm_bytes(text, size)), exists ? size : 0);
        assert_int_equal(rm_utf8_valid_prefix(rm_bytes(text, size - 1)), 0);
    }
}

static void a_bad_sequence_is_found_at_any_offset(void **state)
{
    static const char *const sequences[] = {"\x80",     "\xc0\xaf",         "\xc3", "\xe0\x9f\xbf",
                                            "\xe2\x82", "\xf0\x8f\xbf\xbf", "\xff"};
    char text[600];

    (void)state;
    for (size_t i = 0; i < RM_COUNT(sequences); i++) {
        for (size_t at = 0; at + 4 <= sizeof text; at++) {
            memset(text, 'a', sizeof text);
            memcpy(text + at, sequences[i], strlen(sequences[i]));
            assert_int_equal(rm_utf8_valid_prefix(rm_bytes(text, sizeof text)), at);
        }
    }
}

static void long_text_is_judged_as_its_characters_are(void **state)
{
    static const uint32_t characters[] = {'a',    0x80,   0x7ff,   0x800,   0xd7ff,
                                          0xe000, 0xffff, 0x10000, 0x10ffff};
    unit_random random = unit_random_start();
    char text[900];

    (void)state;
    for (unsigned round = 0; round < 10000 * unit_effort(); round++) {
        const uint64_t rarity = 1 + unit_random_below(&random, round % 2 ? 2 : 200);
        size_t size = 0, expected = 0;

        while (size + 4 <= sizeof text) {
            const uint32_t drawn = characters[unit_random_below(&random, RM_COUNT(characters))];
            const bool is_filler = unit_random_below(&random, rarity) > 0;
            size = (size_t)(rm_utf8_encode(text + size, is_filler ? ' ' : drawn) - text);
        }
        text[unit_random_below(&random, size)] = (char)unit_random_next(&random);
        size -= unit_random_below(&random, 300);
        while (expected < size && rm_utf8_length(text + expected, size - expected))
            expected += rm_utf8_length(text + expected, size - expected);
        assert_int_equal(rm_utf8_valid_prefix(rm_bytes(text, size)), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_valid_only_when_whole),
        cmocka_unit_test(a_bad_sequence_is_found_at_any_offset),
        cmocka_unit_test(long_text_is_judged_as_its_characters_are),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
