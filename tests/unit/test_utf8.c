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
    char text[40];

    (void)state;
    for (size_t i = 0; i < RM_COUNT(sequences); i++) {
        for (size_t at = 0; at + 4 <= sizeof text; at++) {
            memset(text, 'a', sizeof text);
            memcpy(text + at, sequences[i], strlen(sequences[i]));
            assert_int_equal(rm_utf8_valid_prefix(rm_bytes(text, sizeof text)), at);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_is_valid_only_when_whole),
        cmocka_unit_test(a_bad_sequence_is_found_at_any_offset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
