/* Values to and from their lexical forms. */
#include "sparql/operand.h"

#include "base/calendar.h"
#include "base/charconv.h"
#include "data/key.h"

#include <math.h>
#include <stdlib.h>

#define FRACTION_DIGITS 18
#define EXACT_ROOM 48
#define MOST_ZONE_MINUTES (14 * 60)

static const struct {
    const char *name;
    rm_operand_kind kind;
} types[] = {
#define TYPE(name, kind)                      \
    {                                         \
        ROWMILL_XSD name, RM_##kind##_OPERAND \
    }
    TYPE("integer", INTEGER),
    TYPE("decimal", DECIMAL),
    TYPE("double", DOUBLE),
    TYPE("float", FLOAT),
    TYPE("boolean", BOOLEAN),
    TYPE("dateTime", DATE_TIME),
    TYPE("date", DATE),
    TYPE("string", STRING),
    TYPE("dateTimeStamp", DATE_TIME),
    TYPE("long", INTEGER),
    TYPE("int", INTEGER),
    TYPE("short", INTEGER),
    TYPE("byte", INTEGER),
    TYPE("unsignedLong", INTEGER),
    TYPE("unsignedInt", INTEGER),
    TYPE("unsignedShort", INTEGER),
    TYPE("unsignedByte", INTEGER),
    TYPE("nonNegativeInteger", INTEGER),
    TYPE("positiveInteger", INTEGER),
    TYPE("nonPositiveInteger", INTEGER),
    TYPE("negativeInteger", INTEGER),
};

static rowmill_bytes take_digits(rm_parser *in)
{
    const char *start = in->at;

    while (in->at < in->end && rm_is_digit(*in->at))
        in->at++;
    return rm_bytes(start, (size_t)(in->at - start));
}

/* Further digits are cut off. */
static __int128_t fraction_of(rowmill_bytes digits)
{
    int64_t fraction = 0;

    for (size_t at = 0; at < FRACTION_DIGITS; at++)
        fraction = fraction * 10 + (at < digits.size ? digits.data[at] - '0' : 0);
    return fraction;
}

/* The spelling must be a double's. One that is out of range comes out as infinite, or as 0. */
static double real_of(rowmill_bytes text)
{
    const bool is_negative = text.data[0] == '-';
    double real;

    text = rm_bytes_from(text, is_negative || text.data[0] == '+');
    if (!rm_from_chars(text.data, text.size, &real))
        real = memchr(text.data, '-', text.size) ? 0 : INFINITY;
    return is_negative ? -real : real;
}

static rm_operand_kind read_number(rm_parser in, rm_operand *out)
{
    const rowmill_bytes text = rm_bytes(in.at, rm_parser_left(&in));
    const bool is_negative = !rm_accept_byte(&in, '+') && rm_accept_byte(&in, '-'),
               is_exact = rm_is_exact(out);
    const rowmill_bytes whole = take_digits(&in),
                        fraction = out->kind != RM_INTEGER_OPERAND && rm_accept_byte(&in, '.')
                                       ? take_digits(&in)
                                       : rm_bytes(NULL, 0);
    bool is_valid = whole.size + fraction.size, is_vast = false;

    if (!is_exact && (rm_accept_byte(&in, 'e') || rm_accept_byte(&in, 'E'))) {
        (void)(rm_accept_byte(&in, '+') || rm_accept_byte(&in, '-'));
        is_valid &= take_digits(&in).size != 0;
    }
    is_valid &= in.at == in.end;
    if (!is_valid &&
        (is_exact || !(rm_equal(text, rm_text("NaN")) || rm_equal(text, rm_text("INF")) ||
                       rm_equal(text, rm_text("-INF")) || rm_equal(text, rm_text("+INF")))))
        return RM_OTHER_OPERAND;
    if (!is_exact) {
        out->real = out->kind == RM_FLOAT_OPERAND ? (float)real_of(text) : real_of(text);
        return out->kind;
    }
    for (size_t at = 0; at < whole.size; at++)
        is_vast |=
            __builtin_mul_overflow(out->exact, 10, &out->exact) ||
            __builtin_add_overflow(out->exact, (whole.data[at] - '0') * RM_EXACT_ONE, &out->exact);
    if (is_vast || __builtin_add_overflow(out->exact, fraction_of(fraction), &out->exact))
        return RM_VAST_OPERAND;
    out->exact = is_negative ? -out->exact : out->exact;
    return out->kind;
}

/* Exactly `size` digits, up to `most`, after the mark if there is one. */
static int take_field(rm_parser *in, char mark, size_t size, int most)
{
    int value = 0;

    in->failed |= mark && !rm_accept_byte(in, mark);
    const rowmill_bytes digits = take_digits(in);
    for (size_t at = 0; at < RM_MIN(digits.size, size); at++)
        value = value * 10 + digits.data[at] - '0';
    in->failed |= digits.size != size || value > most;
    return value;
}

static rm_operand_kind read_time(rm_parser in, rm_operand *out)
{
    const int year = take_field(&in, 0, 4, 9999), month = take_field(&in, '-', 2, 12),
              day = take_field(&in, '-', 2, 31);

    if (in.failed || !year || !month || !day || day > rm_days_in_month(year, month))
        return RM_OTHER_OPERAND;
    if (out->kind == RM_DATE_TIME_OPERAND) {
        const int hour = take_field(&in, 'T', 2, 24), minute = take_field(&in, ':', 2, 59),
                  second = take_field(&in, ':', 2, 59);
        out->exact = (hour * 3600 + minute * 60 + second) * RM_EXACT_ONE;
        if (rm_accept_byte(&in, '.')) {
            const rowmill_bytes digits = take_digits(&in);
            out->exact += fraction_of(digits);
            in.failed |= digits.size == 0;
        }
        in.failed |= out->exact > 86400 * RM_EXACT_ONE;
    }
    if ((out->has_zone = in.at < in.end) && !rm_accept_byte(&in, 'Z')) {
        const bool is_behind = *in.at == '-';
        const int hours = take_field(&in, is_behind ? '-' : '+', 2, 14),
                  minutes = hours * 60 + take_field(&in, ':', 2, 59);
        in.failed |= minutes > MOST_ZONE_MINUTES;
        out->zone = (is_behind ? -60 : 60) * minutes;
    }
    out->exact += (rm_days_since_1970(year, month, day) * 86400 - out->zone) * RM_EXACT_ONE;
    return in.failed || in.at < in.end ? RM_OTHER_OPERAND : out->kind;
}

static rm_operand_kind kind_of_type(rowmill_bytes type)
{
    for (size_t t = 0; t < RM_COUNT(types); t++)
        if (rm_equal(type, rm_text(types[t].name)))
            return types[t].kind;
    return type.size ? RM_OTHER_OPERAND : RM_STRING_OPERAND;
}

rm_operand rm_operand_of(rowmill_term term)
{
    rm_operand out = {.kind = term.kind == ROWMILL_LITERAL ? kind_of_type(term.datatype)
                              : term.kind == ROWMILL_BLANK ? RM_BLANK_OPERAND
                              : term.kind == ROWMILL_IRI   ? RM_IRI_OPERAND
                                                           : RM_NO_OPERAND,
                      .term = term};

    if (rm_is_number(&out)) {
        out.kind = read_number(rm_parser_of(term.text), &out);
    } else if (out.kind == RM_DATE_TIME_OPERAND || out.kind == RM_DATE_OPERAND) {
        out.kind = read_time(rm_parser_of(term.text), &out);
    } else if (out.kind == RM_BOOLEAN_OPERAND) {
        out.exact = rm_equal(term.text, rm_text("true")) || rm_equal(term.text, rm_text("1"));
        if (!out.exact && !rm_equal(term.text, rm_text("false")) &&
            !rm_equal(term.text, rm_text("0")))
            out.kind = RM_OTHER_OPERAND;
    } else if (out.kind == RM_STRING_OPERAND) {
        out.term.datatype.size = 0;
    }
    return out;
}

/* Writes backwards from `end`, and returns the start. */
static char *format_exact(char *end, __int128_t exact)
{
    __uint128_t left = exact < 0 ? -(__uint128_t)exact : (__uint128_t)exact;
    char *at = end;

    for (unsigned place = 0; place <= FRACTION_DIGITS || left; place++, left /= 10) {
        if (place == FRACTION_DIGITS && at < end)
            *--at = '.';
        if (place >= FRACTION_DIGITS || at < end || left % 10)
            *--at = (char)('0' + left % 10);
    }
    if (exact < 0)
        *--at = '-';
    return at;
}

rowmill_status rm_operand_term(rm_operand *operand, rm_arena *arena, rowmill_error *err)
{
    char *start, *end;
    size_t t = 0;

    if (operand->term.kind != ROWMILL_UNBOUND || operand->kind == RM_NO_OPERAND)
        return ROWMILL_OK;
    RM_NEW(start, arena, EXACT_ROOM);
    if (rm_is_exact(operand))
        start = format_exact(end = start + EXACT_ROOM, operand->exact);
    else if (rm_is_number(operand))
        end = rm_format_xsd_real(start, operand->real, operand->kind == RM_FLOAT_OPERAND);
    else
        end = stpcpy(start, operand->exact ? "true" : "false");
    while (t + 1 < RM_COUNT(types) && types[t].kind != operand->kind)
        t++;
    operand->term = rowmill_typed_literal(rm_bytes(start, (size_t)(end - start)), types[t].name);
    return ROWMILL_OK;
}

double rm_operand_real(const rm_operand *number)
{
    char text[EXACT_ROOM], *end = text + sizeof text;

    if (!rm_is_exact(number))
        return number->real;
    const __int128_t whole = number->exact / RM_EXACT_ONE;
    if (whole * RM_EXACT_ONE == number->exact)
        return (double)whole;
    /* To divide would round twice. */
    const char *start = format_exact(end, number->exact);
    return real_of(rm_bytes(start, (size_t)(end - start)));
}

static void put_text_key(rm_buffer *out, rowmill_bytes text)
{
    rm_key_put_part(out,
                    &(rm_value){.type = RM_TYPE_STRING, .text = text.size ? text : rm_text("")});
}

static rm_operand exact_from_real(double real)
{
    char text[RM_NUMBER_ROOM + 1];

    if (!isfinite(real))
        return (rm_operand){0};
    if (fabs(real) > 1e21)
        return (rm_operand){.kind = RM_VAST_OPERAND};
    /* By its shortest spelling, so that 0.1 stays 0.1. */
    *rm_to_chars_scientific(text, real, 0) = '\0';
    const char *mark = strchr(text, 'e');
    rm_operand out = rm_operand_of(
        rowmill_typed_literal(rm_bytes(text, (size_t)(mark - text)), ROWMILL_XSD "decimal"));
    for (long power = strtol(mark + 1, NULL, 10); power && out.exact; power += power < 0 ? 1 : -1) {
        if (power < 0)
            out.exact /= 10;
        else if (__builtin_mul_overflow(out.exact, 10, &out.exact))
            return (rm_operand){.kind = RM_VAST_OPERAND};
    }
    return (rm_operand){RM_DECIMAL_OPERAND, .exact = out.exact};
}

void rm_put_order_key(rm_buffer *out, const rm_operand *operand)
{
    const bool is_number = rm_is_number(operand);

    rm_put_byte(out, is_number ? RM_INTEGER_OPERAND : operand->kind);
    if (is_number)
        rm_key_put_part(out, &(rm_value){.type = RM_TYPE_DOUBLE, .real = rm_operand_real(operand)});
    if (operand->kind >= RM_INTEGER_OPERAND && operand->kind <= RM_DATE_OPERAND) {
        const __int128_t exact = is_number && !rm_is_exact(operand)
                                     ? exact_from_real(operand->real).exact
                                     : operand->exact;
        rm_key_put_part(out, &(rm_value){.type = RM_TYPE_LONG, .integer = (int64_t)(exact >> 64)});
        rm_put_u64(out, __builtin_bswap64((uint64_t)exact));
    } else {
        put_text_key(out, operand->term.text);
        put_text_key(out, operand->term.language);
        put_text_key(out, operand->term.datatype);
    }
}

rm_operand rm_cast_operand(const rm_operand *operand, rowmill_bytes type)
{
    const rm_operand_kind kind = kind_of_type(type);
    rm_operand out = *operand;

    if (out.kind == RM_STRING_OPERAND && out.term.language.size == 0) {
        out.term.datatype = type;
        out = rm_operand_of(out.term);
    }
    if (kind == RM_DATE_TIME_OPERAND || kind == RM_DATE_OPERAND)
        return out.kind == kind ? out : (rm_operand){0};
    if (out.kind == RM_BOOLEAN_OPERAND)
        out = rm_integer_operand((int64_t)out.exact);
    if (!rm_is_number(&out))
        return (rm_operand){.kind = out.kind == RM_VAST_OPERAND ? RM_VAST_OPERAND : RM_NO_OPERAND};
    if (kind == RM_BOOLEAN_OPERAND)
        return rm_truth_of(&out);
    if (kind >= RM_FLOAT_OPERAND)
        return (rm_operand){kind, .real = kind == RM_FLOAT_OPERAND ? (float)rm_operand_real(&out)
                                                                   : rm_operand_real(&out)};
    if (!rm_is_exact(&out) && (out = exact_from_real(out.real)).kind != RM_DECIMAL_OPERAND)
        return out;
    return (rm_operand){kind, .exact = out.exact -
                                       (kind == RM_INTEGER_OPERAND ? out.exact % RM_EXACT_ONE : 0)};
}
