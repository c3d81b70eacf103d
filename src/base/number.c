#include "base/number.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* No double needs more characters than this to be written without an exponent. */
#define LONGEST_NUMBER 1100

const double rm_powers_of_ten[23] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                     1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static bool parse_signed(rowmill_bytes digits, bool negative, int64_t *value)
{
    int64_t total = 0;

    for (size_t i = 0; i < digits.size; i++)
        if (!rm_is_digit(digits.data[i]) || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_sub_overflow(total, digits.data[i] - '0', &total))
            return false;
    if (digits.size == 0 || (!negative && total == INT64_MIN))
        return false;
    *value = negative ? total : -total;
    return true;
}

bool rm_parse_long(rowmill_bytes text, int64_t *value)
{
    text = rm_trim(text);
    const bool sign = text.size && (text.data[0] == '-' || text.data[0] == '+');
    return parse_signed(rm_bytes_from(text, sign), sign && text.data[0] == '-', value);
}

bool rm_parse_long_exact_slow(rowmill_bytes text, int64_t *value)
{
    const bool negative = text.size && text.data[0] == '-';
    const rowmill_bytes digits = rm_bytes_from(text, negative);

    return digits.size && (digits.data[0] != '0' || text.size == 1) &&
           parse_signed(digits, negative, value);
}

static size_t count_digits(rowmill_bytes text)
{
    size_t count = 0;

    while (count < text.size && rm_is_digit(text.data[count]))
        count++;
    return count;
}

/* Takes a sign off the text, and says whether it was a minus. */
static bool take_sign(rowmill_bytes *text)
{
    const bool typeset = rm_starts_with(*text, rm_text("\u2212")),
               minus = rm_starts_with(*text, rm_text("-"));

    *text = rm_bytes_from(*text, typeset ? 3 : minus || rm_starts_with(*text, rm_text("+")));
    return typeset || minus;
}

static bool can_lead_groups(rowmill_bytes text, size_t digits)
{
    return digits >= 1 && digits <= 3 && text.data[0] != '0';
}

bool rm_could_be_thousands(rowmill_bytes text, char mark)
{
    text = rm_trim(text);
    take_sign(&text);
    const size_t lead = count_digits(text);

    return can_lead_groups(text, lead) && text.size == lead + 4 && text.data[lead] == mark &&
           count_digits(rm_bytes_from(text, lead + 1)) == 3;
}

static char firm_mark(char point)
{
    return (char)(point & 0x7f);
}

/* The separator of thousands that the text starts with, if any. */
static rowmill_bytes leading_separator(rowmill_bytes text, char point)
{
    const char *const separators[] = {
        point == '.' ? "," : ".", " ", "\u00a0", "\u202f", "'", "\u2019"};

    for (size_t i = 0; i < RM_COUNT(separators); i++)
        if (rm_starts_with(text, rm_text(separators[i])))
            return rm_text(separators[i]);
    return rm_text("");
}

/* Respells a number with an ASCII minus or no sign, no groups, and a point. The result is empty if
 * the text cannot be a number. */
static rowmill_bytes plain_spelling(rowmill_bytes text, char point, char out[LONGEST_NUMBER])
{
    size_t size = 0;

    text = rm_trim(text);
    if (take_sign(&text))
        out[size++] = '-';
    if (text.size >= LONGEST_NUMBER || rm_starts_with(text, rm_text("-")))
        return rm_text("");
    const size_t lead = count_digits(text);
    const rowmill_bytes separator = can_lead_groups(text, lead)
                                        ? leading_separator(rm_bytes_from(text, lead), point)
                                        : rm_text("");
    for (size_t at = 0, group_end = lead; at < text.size; at++) {
        if (separator.size && at == group_end &&
            rm_starts_with(rm_bytes_from(text, at), separator) &&
            count_digits(rm_bytes_from(text, at + separator.size)) == 3) {
            at += separator.size;
            group_end = at + 3;
        }
        if (text.data[at] == '.' && point != '.')
            return rm_text("");
        out[size++] = (char)(text.data[at] == point ? '.' : text.data[at]);
    }
    return rm_bytes(out, size);
}

bool rm_parse_double(rowmill_bytes text, char point, double *value)
{
    char room[LONGEST_NUMBER];

    point = firm_mark(point);
    if (point == '.' && rm_from_chars(text.data, text.size, value))
        return true;
    const rowmill_bytes plain = plain_spelling(text, point, room);
    return !rm_could_be_thousands(text, point == '.' ? ',' : '.') &&
           rm_from_chars(plain.data, plain.size, value);
}

bool rm_parse_whole(rowmill_bytes text, char point, int64_t *value)
{
    char room[LONGEST_NUMBER];
    /* If nothing in a file but the likes of 1.200 speaks for points, an integer settles it. */
    const bool grouped = point == RM_DOUBTFUL_MARK('.') && rm_could_be_thousands(text, '.');
    const char mark = (char)(grouped ? ',' : firm_mark(point));
    rowmill_bytes plain = plain_spelling(text, mark, room);
    const char *fraction = memchr(plain.data, '.', plain.size);

    if (fraction) {
        for (const char *at = fraction + 1; at < plain.data + plain.size; at++)
            if (*at != '0')
                return false;
        plain.size = (size_t)(fraction - plain.data);
    }
    return !rm_could_be_thousands(text, mark) && rm_parse_long(plain, value);
}

enum { MOST_DIGITS = 25 };

/* The significant digits of a decimal, up to its exponent, without zeros at either end. Returns
 * how many there are, of which `digits` keeps MOST_DIGITS. */
static size_t significant_digits(rowmill_bytes text, char digits[MOST_DIGITS])
{
    size_t count = 0, significant = 0;

    for (size_t i = 0; i < text.size && (text.data[i] | 0x20) != 'e'; i++) {
        const char c = text.data[i];
        if (!rm_is_digit(c) || (c == '0' && count == 0))
            continue;
        if (count < MOST_DIGITS)
            digits[count] = c;
        count++;
        if (c != '0')
            significant = count;
    }
    return significant;
}

static bool prints_as(double value, int precision, const char *digits, size_t count)
{
    char text[RM_NUMBER_ROOM], printed[MOST_DIGITS];
    const char *end = rm_to_chars_scientific(text, value, precision);

    return significant_digits(rm_bytes(text, (size_t)(end - text)), printed) == count &&
           memcmp(printed, digits, count) == 0;
}

/* Whether `value` gives back every digit of the text that it was read from. */
static bool keeps_digits(rowmill_bytes text, double value)
{
    char digits[MOST_DIGITS];
    const size_t count = significant_digits(text, digits);

    if (count == 0 || (count <= 15 && isnormal(value)))
        return true;
    return count < MOST_DIGITS &&
           (prints_as(value, 0, digits, count) || prints_as(value, (int)count, digits, count));
}

bool rm_parse_double_exact_slow(rowmill_bytes text, char point, double *value)
{
    const char *at = text.data, *end = text.data + text.size;
    uint64_t mantissa = 0;

    at += at < end && *at == '-';
    const char *start = at;
    for (; at < end && rm_is_digit(*at); at++)
        mantissa = mantissa * 10 + (uint64_t)(*at - '0');
    const size_t whole = (size_t)(at - start);
    size_t fraction = 0;
    if (at < end && *at == point) {
        for (at++; at < end && rm_is_digit(*at); at++, fraction++)
            mantissa = mantissa * 10 + (uint64_t)(*at - '0');
        if (fraction == 0)
            return false;
    }
    if (whole + fraction == 0 || (whole > 1 && *start == '0'))
        return false;
    /* A long integer is an identifier more often than a quantity, whatever its digits. */
    if (at == end && fraction == 0 && (whole > 16 || mantissa > RM_EXACT_IN_DOUBLE))
        return false;
    /* No program prints a number as 12E3 or 0e41, but codes and hashes look like that. */
    if (fraction == 0 && (whole > 1 || mantissa == 0) && end - at > 1 && rm_is_digit(at[1]))
        return false;
    if (at == end && whole + fraction <= 15) {
        const double magnitude = (double)mantissa / rm_powers_of_ten[fraction];
        *value = start > text.data ? -magnitude : magnitude;
        return true;
    }
    return (at == end || (*at | 0x20) == 'e') && rm_is_digit(end[-1]) &&
           rm_parse_double(text, point, value) && keeps_digits(text, *value);
}

bool rm_parse_boolean(rowmill_bytes text, bool *value)
{
    *value = text.size == 4;
    return (text.size == 4 || text.size == 5) &&
           strncasecmp(text.data, *value ? "true" : "false", text.size) == 0;
}

bool rm_parse_size(const char *text, size_t *value)
{
    static const char units[] = "kmgt";
    const size_t length = strspn(text, "0123456789.");
    const char *suffix = text + length + (text[length] == ' ');
    const char *unit = *suffix ? strchr(units, *suffix | 0x20) : NULL;
    double amount;

    if (!rm_from_chars(text, length, &amount))
        return false;
    if (unit) {
        amount = ldexp(amount, 10 * (int)(unit - units + 1));
        suffix += 1 + ((suffix[1] | 0x20) == 'i');
    }
    if ((*suffix && strcasecmp(suffix, "b") != 0) || amount >= 0x1p62)
        return false;
    *value = (size_t)amount;
    return true;
}
