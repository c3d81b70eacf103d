#include "formats/number_batch.h"

#include "base/cpu.h"

/* With these bits set above it, an integer below 2^52 is that double plus 2^52. */
#define TWO_TO_52_BITS 0x4330000000000000ULL

typedef union word {
    double real;
    uint64_t bits;
} word;

/* The first 16 bytes of each row, and its size. */
typedef struct gathered {
    uint64_t first[RM_NUMBER_BATCH], second[RM_NUMBER_BATCH], sizes[RM_NUMBER_BATCH];
} gathered;

/* Compilers vectorise these more readily than comparisons. The first is for small numbers. */
RM_INLINE uint64_t is_less(uint64_t a, uint64_t b)
{
    return (a - b) >> 63;
}

RM_INLINE uint64_t least(uint64_t a, uint64_t b)
{
    return b + ((a - b) & -is_less(a, b));
}

/* These two take a count of bytes from 0 to 8. */
RM_INLINE uint64_t shift_left(uint64_t bits, uint64_t bytes)
{
    return bits << (4 * bytes & 63) << (4 * bytes & 63);
}

RM_INLINE uint64_t shift_right(uint64_t bits, uint64_t bytes)
{
    return bits >> (4 * bytes & 63) >> (4 * bytes & 63);
}

/* The number that a word's digits spell, where each byte is 0 to 9 if all is well. */
RM_INLINE uint64_t value_of(uint64_t digits, uint64_t *faults)
{
    *faults |= (digits | (digits + RM_EACH_BYTE(0x76))) & RM_EACH_BYTE(0x80);
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffULL;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffULL;
    return (digits & 0xffff) * 10000 + (digits >> 32);
}

/* A row without its sign, and with '0' taken from each byte. */
typedef struct unsigned_text {
    uint64_t first, second, size, negative;
} unsigned_text;

RM_INLINE unsigned_text drop_sign(const gathered *rows, size_t i)
{
    const uint64_t first = rows->first[i], second = rows->second[i],
                   negative = is_less((first & 0xff) ^ '-', 1);

    return (unsigned_text){(first >> 8 * negative | (second << 56 & -negative)) ^ RM_EACH_BYTE('0'),
                           (second >> 8 * negative) ^ RM_EACH_BYTE('0'), rows->sizes[i] - negative,
                           negative};
}

RM_INLINE bool read_longs_body(const gathered *rows, size_t count, uint64_t *restrict out)
{
    uint64_t faults = 0;

    for (size_t i = 0; i < count; i++) {
        const unsigned_text text = drop_sign(rows, i);
        const uint64_t tail = least(text.size, 8), over = text.size - tail;
        const uint64_t high = value_of(shift_left(text.first, 8 - over), &faults);
        const uint64_t low = value_of(
            shift_left(shift_right(text.first, over) | shift_left(text.second, 8 - over), 8 - tail),
            &faults);
        const uint64_t magnitude = high * 100000000 + low;

        faults |= is_less(text.size, 1) | is_less(16, rows->sizes[i]) |
                  (is_less(text.first & 0xff, 1) & is_less(1, rows->sizes[i]));
        out[i] = (magnitude ^ -text.negative) + text.negative;
    }
    return faults == 0;
}
RM_VECTORISED(bool, return, read_longs, (const gathered *rows, size_t count, uint64_t *out),
              (rows, count, out))

/* The digits on both sides of the mark make one exact integer, so one division rounds rightly. */
RM_INLINE bool read_doubles_body(const gathered *rows, size_t count, uint64_t marks,
                                 uint64_t *restrict out)
{
    uint64_t faults = 0;

    for (size_t i = 0; i < count; i++) {
        const unsigned_text text = drop_sign(rows, i);
        const uint64_t others = text.first ^ marks,
                       found = (others - RM_EACH_BYTE(1)) & ~others & RM_EACH_BYTE(0x80);
        const uint64_t before = ((found - 1) & ~found) >> 7 & RM_EACH_BYTE(1);
        const uint64_t halves = before + (before >> 32), quarters = halves + (halves >> 16),
                       place = (quarters + (quarters >> 8)) & 0xff;
        const uint64_t whole = least(place, text.size), has_mark = is_less(whole, text.size),
                       decimals = text.size - whole - has_mark;
        const uint64_t after =
            shift_right(text.first, whole + 1) | shift_left(text.second, 7 - whole);
        const uint64_t scaled =
            value_of(shift_left(text.first, 8 - whole), &faults) * 100000000 +
            value_of(shift_right(shift_left(after, 8 - decimals), 8 - decimals), &faults);
        const word exact = {.bits = scaled | TWO_TO_52_BITS};
        const word value = {.real = (exact.real - 0x1p52) / 1e8};

        faults |= is_less(whole, 1) | is_less(7, whole) | is_less(8, decimals) |
                  is_less(16, rows->sizes[i]) | (has_mark & is_less(decimals, 1)) |
                  (is_less(text.first & 0xff, 1) & is_less(1, whole));
        out[i] = value.bits | text.negative << 63;
    }
    return faults == 0;
}
RM_VECTORISED(bool, return, read_doubles,
              (const gathered *rows, size_t count, uint64_t marks, uint64_t *out),
              (rows, count, marks, out))

bool rm_parse_number_batch(const rm_vector *texts, const uint8_t *states, uint32_t first,
                           uint32_t count, rm_type type, char point, uint64_t *words)
{
    const uint32_t *begins = texts->begins + first, *ends = texts->ends + first;
    const char *text = texts->text;
    gathered rows;

    /* Without vector instructions, the parsers for single numbers are quicker. */
    if (rm_cpu() == RM_CPU_PLAIN || (type != RM_TYPE_LONG && type != RM_TYPE_DOUBLE) || point < 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        rows.first[i] = rm_load64(text + begins[i]);
        rows.second[i] = rm_load64(text + begins[i] + 8);
        rows.sizes[i] = ends[i] - begins[i];
    }
    for (size_t i = 0; states && i < count; i++) {
        const uint64_t kept = -(uint64_t)(states[first + i] == RM_PRESENT);
        rows.first[i] = (rows.first[i] & kept) | ('0' & ~kept);
        rows.sizes[i] = (rows.sizes[i] & kept) | (1 & ~kept);
    }
    return type == RM_TYPE_LONG
               ? read_longs(&rows, count, words + first)
               : read_doubles(&rows, count, RM_EACH_BYTE((unsigned char)(point ^ '0')),
                              words + first);
}
