#include "formats/arrow_number.h"

#include "base/calendar.h"
#include "base/number.h"
#include "data/avro_logical.h"

#include <math.h>

/* The digits of a decimal, lowest word first. 256 bits hold 76 of them. */
typedef struct magnitude {
    uint64_t words[4];
    int64_t digits;
    bool is_negative;
} magnitude;

static void push_digit(magnitude *number, unsigned digit)
{
    __uint128_t carry = digit;

    number->digits += number->digits || digit;
    for (size_t w = 0; w < RM_COUNT(number->words); w++, carry >>= 64)
        number->words[w] = (uint64_t)(carry += (__uint128_t)number->words[w] * 10);
}

/* The text times ten to the power of `scale`, if that is whole and has at most 76 digits. */
static bool read_scaled(rowmill_bytes text, unsigned scale, magnitude *out)
{
    enum { MOST_DIGITS = 76 };
    rm_parser in = rm_parser_of(text);
    int64_t exponent = 0, whole = -1, count = 0;

    *out = (magnitude){.is_negative = rm_accept_byte(&in, '-')};
    const char *first = in.at;
    for (; in.at < in.end && (rm_is_digit(*in.at) || (*in.at == '.' && whole < 0)); in.at++) {
        whole = *in.at == '.' ? count : whole;
        count += *in.at != '.';
    }
    const char *end = in.at;
    if (rm_accept_byte(&in, 'e') || rm_accept_byte(&in, 'E')) {
        if (!rm_parse_long(rm_bytes(in.at, rm_parser_left(&in)), &exponent) || exponent < -999 ||
            exponent > 999)
            return false;
    } else if (in.at < in.end) {
        return false;
    }
    int64_t left = (whole < 0 ? count : whole) + exponent + scale;
    for (const char *at = first; at < end; at++) {
        if (*at != '.' && left-- > 0)
            push_digit(out, (unsigned)(*at - '0'));
        else if (*at != '.' && *at != '0')
            return false;
    }
    while (left-- > 0)
        push_digit(out, 0);
    return count && out->digits <= MOST_DIGITS;
}

static bool to_magnitude(rm_value value, unsigned scale, magnitude *out)
{
    char digits[RM_NUMBER_ROOM];

    if (!rm_type_is_text(value.type))
        value.text = rm_bytes(digits, (size_t)(rm_value_format_number(digits, &value) - digits));
    return read_scaled(value.text, scale, out);
}

/* From Avro's form, which is big-endian. */
static bool reverse_decimal(rowmill_bytes bytes, uint32_t width, char *out)
{
    memset(out, bytes.size && bytes.data[0] & 0x80 ? 0xff : 0, width);
    for (size_t i = 0; bytes.size <= width && i < bytes.size; i++)
        out[i] = bytes.data[bytes.size - 1 - i];
    return bytes.size <= width;
}

static bool to_decimal(const rm_arrow_type *type, rm_value value, char *out)
{
    const unsigned scale = type->logical.scale;
    magnitude number;

    if (value.type == RM_TYPE_BYTES)
        return reverse_decimal(value.text, type->width, out);
    /* Up to 15 digits, the double that they give is proof of them. */
    if (value.type == RM_TYPE_DOUBLE && scale < RM_COUNT(rm_powers_of_ten)) {
        const double whole = rint(value.real * rm_powers_of_ten[scale]);
        if (fabs(whole) < rm_powers_of_ten[RM_MIN(type->precision, 15)] &&
            whole / rm_powers_of_ten[scale] == value.real) {
            memset(out, whole < 0 ? 0xff : 0, RM_ARROW_NUMBER_ROOM);
            rm_store64(out, (uint64_t)(int64_t)whole);
            return true;
        }
    }
    if (!to_magnitude(value, scale, &number) || number.digits > type->precision)
        return false;
    for (size_t w = 0, carry = 1; number.is_negative && w < RM_COUNT(number.words); w++)
        carry = __builtin_add_overflow(~number.words[w], carry, &number.words[w]);
    memcpy(out, number.words, sizeof number.words);
    return true;
}

static bool to_half(double real, char *out)
{
    const int exponent = isfinite(real) && fabs(real) >= 0x1p-14 ? ilogb(real) : -14;
    const double steps = isnan(real) ? 1536 : isinf(real) ? 1024 : ldexp(fabs(real), 10 - exponent);

    rm_store32(out, (signbit(real) ? 0x8000U : 0) +
                        (isfinite(real) ? (unsigned)(exponent + 14) << 10 : 0x7800) +
                        (unsigned)steps);
    return steps == floor(steps) && exponent <= 15;
}

static bool to_real(const rm_arrow_type *type, rm_value value, char *out)
{
    static const char *const names[] = {"NaN", "Infinity", "-Infinity"};
    const rm_type wanted = type->width == 8 ? RM_TYPE_DOUBLE : RM_TYPE_FLOAT;

    for (size_t n = 0; rm_type_is_text(value.type) && n < RM_COUNT(names); n++)
        if (rm_equal(value.text, rm_text(names[n])))
            value = (rm_value){.type = wanted, .real = (double[]){NAN, INFINITY, -INFINITY}[n]};
    if (value.type != wanted &&
        !(rm_type_is_text(value.type) ? rm_value_parse(value.text, wanted, '.', &value)
                                      : rm_value_convert(&value, wanted, &value)))
        return false;
    const float narrow = type->width == 4 ? (float)value.real : 0;
    memcpy(out, type->width == 4 ? (const void *)&narrow : &value.real, RM_MAX(type->width, 4));
    return type->width > 2 || to_half(value.real, out);
}

/* Text that is no time may still be the stored number. */
static bool to_time(const rm_arrow_type *type, rm_value *value)
{
    const rm_schema schema = {.kind = RM_AVRO_LONG, .logical = type->logical};
    char room[RM_LOGICAL_ROOM];
    rm_value time;

    if (value->type != RM_TYPE_STRING || !rm_logical_parse(&schema, value->text, room, &time))
        return true;
    *value = (rm_value){.type = RM_TYPE_LONG, .integer = time.integer / type->multiplier};
    return time.integer % type->multiplier == 0 &&
           !__builtin_mul_overflow(value->integer, type->divisor, &value->integer);
}

static bool to_integer(const rm_arrow_type *type, rm_value value, char *out)
{
    const unsigned bits = 8 * type->width;
    __int128_t integer = value.integer;
    magnitude number;

    if (!rm_type_is_integer(value.type)) {
        if (!to_magnitude(value, 0, &number) || number.digits > 20 || number.words[1])
            return false;
        integer = number.is_negative ? -(__int128_t)number.words[0] : number.words[0];
    }
    rm_store64(out, (uint64_t)integer);
    return type->kind == RM_ARROW_UNSIGNED ? integer >> bits == 0
                                           : integer >> (bits - 1) == -(integer < 0);
}

bool rm_arrow_number(const rm_arrow_type *type, rm_value value, char out[RM_ARROW_NUMBER_ROOM])
{
    switch (type->kind) {
    case RM_ARROW_BOOLEAN:
        if (value.type == RM_TYPE_STRING && !rm_value_parse(value.text, RM_TYPE_BOOLEAN, 0, &value))
            return false;
        *out = (char)value.integer;
        return value.type == RM_TYPE_BOOLEAN;
    case RM_ARROW_REAL:
        return to_real(type, value, out);
    case RM_ARROW_DECIMAL:
        return to_decimal(type, value, out);
    case RM_ARROW_TIME:
        return to_time(type, &value) && to_integer(type, value, out);
    default:
        return to_integer(type, value, out);
    }
}
