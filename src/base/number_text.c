/* Numbers as text. */
#include "base/number.h"

#include "base/cpu.h"

#include <math.h>

#define EIGHT_DIGITS 100000000
#define STRIDE 256

/* Four digits, one a byte, the most significant first. Words of 32 bits vectorise best. */
RM_INLINE uint32_t four_digits(uint32_t value)
{
    const uint32_t hundreds = value * 5243 >> 19, twos = hundreds | (value - hundreds * 100) << 16;
    const uint32_t tens = (twos * 103 >> 10) & 0x000f000f;

    return tens | (twos - tens * 10) << 8;
}

RM_INLINE uint64_t eight_digits(uint32_t value)
{
    return four_digits(value / 10000) | (uint64_t)four_digits(value % 10000) << 32;
}

/* Of eight_digits, without the zeros in front. */
RM_INLINE char *put_whole(char *out, uint64_t digits)
{
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;

    rm_store64(out, (digits | RM_EACH_BYTE('0')) >> (8 * zeros));
    return out + 8 - zeros;
}

/* The same of millionths, after a point and without the zeros at the end. */
RM_INLINE char *put_fraction(char *out, uint64_t digits)
{
    *out++ = '.';
    rm_store64(out, digits >> 16 | RM_EACH_BYTE('0'));
    return out + (rm_bit_width(digits >> 16 | 1) + 7) / 8;
}

static char *format_unsigned(char *out, uint64_t value)
{
    if (value < EIGHT_DIGITS)
        return put_whole(out, eight_digits((uint32_t)value));
    out = format_unsigned(out, value / EIGHT_DIGITS);
    rm_store64(out, eight_digits((uint32_t)(value % EIGHT_DIGITS)) | RM_EACH_BYTE('0'));
    return out + 8;
}

char *rm_format_long(char *out, int64_t value)
{
    *out = '-';
    return format_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static char *mark_as_real(char *start, char *end)
{
    for (const char *at = start; at < end; at++)
        if (!rm_is_digit(*at) && *at != '-')
            return end;
    end[0] = '.';
    end[1] = '0';
    return end + 2;
}

static char *format_special(char *out, double value)
{
    return stpcpy(out, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

typedef union real_bits {
    double real;
    uint64_t bits;
} real_bits;

/* Most data is short decimals. Within 15 digits, one that reads back is the shortest. */
RM_INLINE uint64_t split_decimal(double value, uint64_t *whole, uint64_t *fraction)
{
    const real_bits any = {fabs(value)},
                    /* Without a branch, so that it is vectorised. */
        kept = {.bits = any.bits & -(uint64_t)(any.real < EIGHT_DIGITS)};
    const double magnitude = kept.real;
    const int32_t units = (int32_t)magnitude,
                  millionths = (int32_t)((magnitude - units) * 1e6 + 0.5);

    *whole = eight_digits((uint32_t)units);
    *fraction = eight_digits((uint32_t)millionths);
    return (uint64_t)((units * 1e6 + millionths) / 1e6 == any.real) &
           ((uint64_t)(any.real >= 1e-4) | (any.bits == 0));
}

RM_INLINE char *put_decimal(char *out, double value, uint64_t whole, uint64_t fraction)
{
    *out = '-';
    return put_fraction(put_whole(out + (signbit(value) != 0), whole), fraction);
}

static char *format_other_double(char *out, double value)
{
    const double magnitude = fabs(value);

    if (magnitude < 0x1p52 && (double)(int64_t)magnitude != magnitude)
        return rm_to_chars(out, value);
    /* The library would give a round number an exponent. */
    if (magnitude < 1e9)
        return stpcpy(rm_format_long(out, (int64_t)value), ".0");
    return isfinite(value) ? mark_as_real(out, rm_to_chars(out, value))
                           : format_special(out, value);
}

char *rm_format_double(char *out, double value)
{
    uint64_t whole, fraction;

    return split_decimal(value, &whole, &fraction) ? put_decimal(out, value, whole, fraction)
                                                   : format_other_double(out, value);
}

RM_INLINE void spell_doubles_body(const double *values, size_t count, rm_spelt *out)
{
    uint64_t wholes[STRIDE], fractions[STRIDE], are_short[STRIDE];
    uint32_t others[STRIDE + 1], other_count = 0;

    for (size_t i = 0; i < count; i++)
        are_short[i] = split_decimal(values[i], &wholes[i], &fractions[i]);
    for (uint32_t i = 0; i < count; i++) {
        out[i].size =
            (uint8_t)(put_decimal(out[i].text, values[i], wholes[i], fractions[i]) - out[i].text);
        others[other_count] = i;
        other_count += !are_short[i];
    }
    for (const uint32_t *i = others; i < others + other_count; i++)
        out[*i].size = isfinite(values[*i])
                           ? (uint8_t)(format_other_double(out[*i].text, values[*i]) - out[*i].text)
                           : 0;
}
RM_VECTORISED(void, , spell_doubles, (const double *values, size_t count, rm_spelt *out),
              (values, count, out))

void rm_spell_doubles(const double *values, size_t count, rm_spelt *out)
{
    for (size_t at = 0; at < count; at += STRIDE)
        spell_doubles(values + at, RM_MIN(count - at, STRIDE), out + at);
}

RM_INLINE void spell_longs_body(const int64_t *values, size_t count, rm_spelt *out)
{
    uint64_t digits[STRIDE];

    for (size_t i = 0; i < count; i++)
        digits[i] = eight_digits((uint32_t)values[i]);
    for (size_t i = 0; i < count; i++)
        out[i].size = (uint8_t)(((uint64_t)values[i] < EIGHT_DIGITS
                                     ? put_whole(out[i].text, digits[i])
                                     : rm_format_long(out[i].text, values[i])) -
                                out[i].text);
}
RM_VECTORISED(void, , spell_longs, (const int64_t *values, size_t count, rm_spelt *out),
              (values, count, out))

void rm_spell_longs(const int64_t *values, size_t count, rm_spelt *out)
{
    for (size_t at = 0; at < count; at += STRIDE)
        spell_longs(values + at, RM_MIN(count - at, STRIDE), out + at);
}

char *rm_format_float(char *out, float value)
{
    return isfinite(value) ? mark_as_real(out, rm_to_chars_float(out, value))
                           : format_special(out, value);
}

char *rm_group_thousands(char *out, const char *number)
{
    if (*number == '-')
        *out++ = *number++;
    for (size_t left = strspn(number, "0123456789"); left--;) {
        *out++ = *number++;
        if (left && left % 3 == 0)
            *out++ = ',';
    }
    return stpcpy(out, number);
}
