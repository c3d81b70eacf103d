/* Numbers as text.
 *
 * The `exact` parsers serve type inference: they accept only text that a number can stand for
 * with nothing lost, so not 007, +1 or 25 digits. They need padded text. The others serve
 * declared types, and accept what a person would call a number. */
#ifndef RM_BASE_NUMBER_H
#define RM_BASE_NUMBER_H

#include "base/bytes.h"
#include "base/charconv.h"

/* Up to here, a double holds every integer. */
#define RM_EXACT_IN_DOUBLE ((int64_t)1 << 53)

extern const double rm_powers_of_ten[23];

/* A decimal mark that is only a guess. Text never has this byte after a digit, so the exact parsers
 * take no fractions with it; the others take it for `mark`. */
#define RM_DOUBTFUL_MARK(mark) ((char)((mark) | 0x80))

bool rm_parse_long(rowmill_bytes text, int64_t *value);
/* `point` is the decimal mark. Thousands may be grouped, unless the result rests on which mark is
 * which: 1,219.90 and 1 200 are numbers, but 1,200 is none where points mark decimals. */
bool rm_parse_double(rowmill_bytes text, char point, double *value);
/* An integer as a spreadsheet shows it: also 1,200 or 12.0. */
bool rm_parse_whole(rowmill_bytes text, char point, int64_t *value);
/* Whether it is like 1.200 or -12.500: a number in which `mark` could group thousands. */
bool rm_could_be_thousands(rowmill_bytes text, char mark);
/* true or false, in any letter case. */
bool rm_parse_boolean(rowmill_bytes text, bool *value);
/* A count of bytes, such as 4096, 256M or 1.5GiB. Units are binary. */
bool rm_parse_size(const char *text, size_t *value);

bool rm_parse_long_exact_slow(rowmill_bytes text, int64_t *value);
bool rm_parse_double_exact_slow(rowmill_bytes text, char point, double *value);

/* The value of the first `count` (1 to 8) bytes of `word`; false unless they are all digits. */
RM_INLINE bool rm_digits_of_word(uint64_t word, size_t count, uint64_t *value)
{
    uint64_t digits = (word ^ RM_EACH_BYTE('0')) << (64 - 8 * count);
    const bool valid = ((digits | (digits + RM_EACH_BYTE(0x76))) & RM_EACH_BYTE(0x80)) == 0;

    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ffULL;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffffULL;
    *value = digits * (1 + (10000ULL << 32)) >> 32;
    return valid;
}

RM_INLINE bool rm_parse_long_exact(rowmill_bytes text, int64_t *value)
{
    const bool negative = text.data[0] == '-';
    const char *digits = text.data + negative;
    const size_t count = text.size - negative;
    uint64_t high = 0, low;
    bool valid;

    if (RM_UNLIKELY(count - 1 >= 16))
        return rm_parse_long_exact_slow(text, value);
    if (count <= 8)
        valid = rm_digits_of_word(rm_load64(digits), count, &low);
    else
        valid = rm_digits_of_word(rm_load64(digits), count - 8, &high) &
                (int)rm_digits_of_word(rm_load64(digits + count - 8), 8, &low);
    const int64_t magnitude = (int64_t)(high * 100000000 + low);
    *value = negative ? -magnitude : magnitude;
    return valid & ((digits[0] != '0') | (text.size == 1));
}

RM_INLINE bool rm_parse_double_exact(rowmill_bytes text, char point, double *value)
{
    const bool negative = text.data[0] == '-';
    const size_t count = text.size - negative;
    const uint64_t word = rm_load64(text.data + negative);

    /* Up to 8 characters: cut the point out of the word, and divide two exact numbers. */
    if (RM_LIKELY(count - 1 < 8)) {
        const uint64_t marks = word ^ RM_EACH_BYTE((unsigned char)point);
        const uint64_t found = (marks - RM_EACH_BYTE(1)) & ~marks & RM_EACH_BYTE(0x80);
        const size_t first = found ? (size_t)__builtin_ctzll(found) / 8 : 8;
        const size_t whole = RM_MIN(first, count), digits = count - (whole < count);
        const uint64_t before = rm_low_bits(8 * (unsigned)whole);
        uint64_t mantissa;

        if (RM_LIKELY((whole > 0) & (whole + 1 != count) & (((char)word != '0') | (whole == 1))) &&
            rm_digits_of_word((word & before) | (word >> 8 & ~before), digits, &mantissa)) {
            const double magnitude = (double)(int64_t)mantissa / rm_powers_of_ten[digits - whole];
            *value = negative ? -magnitude : magnitude;
            return true;
        }
    }
    return rm_parse_double_exact_slow(text, point, value);
}

/* These write at most RM_NUMBER_ROOM bytes and return the end. A double or float is the shortest
 * text that reads back as the same value, and never looks like an integer. */
char *rm_format_long(char *out, int64_t value);
char *rm_format_double(char *out, double value);
char *rm_format_float(char *out, float value);

typedef struct rm_spelt {
    char text[31];
    uint8_t size;
} rm_spelt;

/* The same for many at once, which is quicker. A double that is not finite gets no text. */
void rm_spell_longs(const int64_t *values, size_t count, rm_spelt *out);
void rm_spell_doubles(const double *values, size_t count, rm_spelt *out);

/* Copies a number's text, and its NUL, with commas between the thousands. Returns the end. */
char *rm_group_thousands(char *out, const char *number);

#endif
