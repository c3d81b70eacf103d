#include "base/calendar.h"

#include <limits.h>
#include <strings.h>
#include <time.h>

#define NOT_A_TIME "is not a time: write ISO 8601 or an epoch number, or give --time-format"
#define NO_FIT "does not fit --time-format"
#define ZONE_IN_DOUBT                                                                            \
    "ends in letters that name no certain zone: give --time-zone, and --time-format with those " \
    "letters in it"

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};

static bool sees_digit(const rm_parser *in)
{
    return in->at < in->end && rm_is_digit(*in->at);
}

int rm_get_digits(rm_parser *in, int fewest, int most)
{
    int value = 0, count = 0;

    for (; count < most && sees_digit(in); count++)
        value = value * 10 + (*in->at++ - '0');
    in->failed |= count < fewest;
    return value;
}

int rm_get_thousandths(rm_parser *in)
{
    const char *start = in->at;
    int value = rm_get_digits(in, 1, 3);

    for (ptrdiff_t count = in->at - start; count < 3; count++)
        value *= 10;
    while (sees_digit(in))
        in->at++;
    return value;
}

static size_t count_letters(const rm_parser *in)
{
    size_t count = 0;

    while (count < rm_parser_left(in) && (in->at[count] | 32) >= 'a' && (in->at[count] | 32) <= 'z')
        count++;
    return count;
}

/* Takes the next word if it is one of the names, or with `may_be_short` at least three letters of
 * one. Returns its index, or -1. */
static int take_name(rm_parser *in, const char *const *names, size_t count, bool may_be_short)
{
    const size_t size = count_letters(in);

    for (size_t n = 0; size && n < count; n++) {
        if (strncasecmp(names[n], in->at, size) == 0 &&
            (!names[n][size] || (may_be_short && size >= 3))) {
            in->at += size;
            return (int)n;
        }
    }
    return -1;
}

static bool take_word(rm_parser *in, const char *word)
{
    return take_name(in, &word, 1, false) == 0;
}

/* Passes any of the marks, and the no-break spaces that some locales put in their place. */
static void skip(rm_parser *in, const char *marks)
{
    while (in->at < in->end) {
        const rowmill_bytes rest = rm_bytes(in->at, rm_parser_left(in));
        const size_t size = *in->at && strchr(marks, *in->at)               ? 1
                            : rm_starts_with(rest, rm_text("\xc2\xa0"))     ? 2
                            : rm_starts_with(rest, rm_text("\xe2\x80\xaf")) ? 3
                                                                            : 0;
        if (size == 0)
            return;
        in->at += size;
    }
}

bool rm_get_offset(rm_parser *in, int *offset)
{
    static const char *const universal[] = {"z", "utc", "gmt", "ut"};
    const bool is_named = take_name(in, universal, RM_COUNT(universal), false) >= 0;
    const int sign = rm_accept_byte(in, '+') ? 1 : rm_accept_byte(in, '-') ? -1 : 0;

    *offset = 0;
    if (!sign)
        return is_named;
    const int hours = rm_get_digits(in, is_named ? 1 : 2, 2);
    const int minutes = rm_accept_byte(in, ':') || sees_digit(in) ? rm_get_digits(in, 2, 2) : 0;
    in->failed |= hours > 23 || minutes > 59;
    *offset = sign * (hours * 3600 + minutes * 60);
    return true;
}

/* Whether 8 bytes are as the pattern, in which 0 stands for a digit and _ for anything. *digits
 * gets the digits' values, a byte each. */
RM_INLINE bool fits(const char *text, const char *pattern, uint64_t *digits)
{
    uint64_t checked = 0, headroom = 0;

    for (unsigned at = 0; at < 8; at++) {
        checked |= pattern[at] == '_' ? 0 : 0xffULL << 8 * at;
        headroom |= (pattern[at] == '0' ? 0x76ULL : 0x7fULL) << 8 * at;
    }
    *digits = (rm_load64(text) ^ rm_load64(pattern)) & checked;
    return ((*digits | (*digits + headroom)) & RM_EACH_BYTE(0x80)) == 0;
}

RM_INLINE int pair_at(uint64_t digits, unsigned place)
{
    return (int)((digits >> 8 * place & 15) * 10 + (digits >> 8 * (place + 1) & 15));
}

static int month_of_log(const char *name)
{
    const uint32_t letters = (rm_load32(name) & 0xffffff) | 0x202020;

    for (size_t m = 0; m < RM_COUNT(months); m++)
        if ((rm_load32(months[m]) & 0xffffff) == letters)
            return (int)m + 1;
    return 0;
}

bool rm_read_usual_time(rowmill_bytes text, rm_civil_time *out)
{
    const char *at = text.data;
    uint64_t first, second, clock;

    if (text.size >= 19 && fits(at, "0000-00-", &first) && fits(at + 8, "00______", &second) &&
        (at[10] == 'T' || at[10] == ' ')) {
        *out = (rm_civil_time){.year = pair_at(first, 0) * 100 + pair_at(first, 2),
                               .month = pair_at(first, 5),
                               .day = pair_at(second, 0)};
        at += 11;
    } else if (text.size >= 20 && fits(at, "00/___/_", &first) &&
               fits(at + 7, "0000:___", &second)) {
        *out = (rm_civil_time){.year = pair_at(second, 0) * 100 + pair_at(second, 2),
                               .month = month_of_log(at + 3),
                               .day = pair_at(first, 0)};
        at += 12;
    } else {
        return false;
    }
    rm_parser in = {at + 8, text.data + text.size, !fits(at, "00:00:00", &clock)};
    out->hour = pair_at(clock, 0);
    out->minute = pair_at(clock, 3);
    out->second = pair_at(clock, 6);
    if (rm_accept_byte(&in, '.'))
        out->millisecond = rm_get_thousandths(&in);
    rm_accept_byte(&in, ' ');
    out->has_offset =
        rm_accept_byte(&in, 'Z') || (in.at < in.end && rm_get_offset(&in, &out->offset));
    return !in.failed && in.at == in.end && out->month;
}

static void read_half_day(rm_parser *in, rm_civil_time *t)
{
    static const char *const halves[] = {"am", "pm", "a", "p"};
    rm_parser ahead = *in;

    skip(&ahead, " ");
    const int half = take_name(&ahead, halves, RM_COUNT(halves), false);
    if (half < 0 || (half >= 2 && !(rm_accept_byte(&ahead, '.') && take_word(&ahead, "m"))))
        return;
    rm_accept_byte(&ahead, '.');
    *in = ahead;
    in->failed |= t->hour < 1 || t->hour > 12;
    t->hour = t->hour % 12 + half % 2 * 12;
}

/* `is_basic` is ISO 8601 without marks. */
static void read_clock(rm_parser *in, bool is_basic, rm_civil_time *t)
{
    t->hour = rm_get_digits(in, 1, 2);
    in->failed |= !rm_accept_byte(in, ':') && !is_basic;
    t->minute = rm_get_digits(in, 2, 2);
    if (rm_accept_byte(in, ':') || (is_basic && sees_digit(in))) {
        t->second = rm_get_digits(in, 2, 2);
        if (rm_accept_byte(in, '.') || rm_accept_byte(in, ','))
            t->millisecond = rm_get_thousandths(in);
    }
    read_half_day(in, t);
    skip(in, " ");
    t->has_offset = rm_get_offset(in, &t->offset);
}

/* Elsewhere these letters are in doubt (CST is also China's), but RFC 2822 defines them. */
static void read_mail_zone(rm_parser *in, rm_civil_time *t)
{
    static const char *const zones[] = {"edt", "est", "cdt", "cst", "mdt", "mst", "pdt", "pst"};
    const int zone = take_name(in, zones, RM_COUNT(zones), false);

    t->has_offset = zone >= 0;
    t->offset = zone < 0 ? 0 : -(4 + (zone + 1) / 2) * 3600;
}

/* After an offset, a name such as (CET), [Europe/Rome] or CET only says it again. */
static void skip_zone_remark(rm_parser *in)
{
    skip(in, " ");
    if ((rm_accept_byte(in, '(') && in->end[-1] == ')') ||
        (rm_accept_byte(in, '[') && in->end[-1] == ']'))
        in->at = in->end;
    else if (count_letters(in) >= 3)
        in->at += count_letters(in);
}

/* One of a date's three parts. */
typedef struct part {
    int value;
    int digits; /* 0 for the name of a month */
} part;

static part read_part(rm_parser *in)
{
    static const char *const ordinals[] = {"st", "nd", "rd", "th"};
    const char *start = in->at;
    const int month = take_name(in, months, RM_COUNT(months), true);

    if (month >= 0)
        return (part){month + 1, 0};
    const int value = rm_get_digits(in, 1, 8), digits = (int)(in->at - start);
    take_name(in, ordinals, RM_COUNT(ordinals), false);
    return (part){value, digits};
}

static bool is_short(part number)
{
    return number.digits == 1 || number.digits == 2;
}

static const char *arrange(const part *parts, rm_civil_time *t)
{
    const part a = parts[0], b = parts[1], c = parts[2];

    if (a.digits == 4 && b.digits <= 2 && is_short(c)) {
        t->year = a.value;
        t->month = b.value;
        t->day = c.value;
        return NULL;
    }
    if (a.digits > 2 || b.digits > 2 || !(a.digits || b.digits) || (c.digits != 4 && c.digits != 2))
        return NOT_A_TIME;
    if (a.digits && b.digits && a.value <= 12 && b.value <= 12 && a.value != b.value)
        return "could have the day or the month first: give --time-format, such as %d/%m/%Y";
    if (c.digits == 2)
        return "has no year of four digits: give --time-format, with %y for the year";
    const bool is_day_first = a.digits && (!b.digits || a.value > 12);
    t->year = c.value;
    t->month = is_day_first ? b.value : a.value;
    t->day = is_day_first ? a.value : b.value;
    return NULL;
}

/* Reads up to the end of the date. asctime(3) and date(1) put the clock before the year. */
static bool read_date(rm_parser *in, part *parts, rm_civil_time *t)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    static const char marks[] = " -/.,";
    bool has_clock = false;

    if (take_name(in, weekdays, RM_COUNT(weekdays), true) >= 0)
        skip(in, " .,");
    parts[0] = read_part(in);
    if (parts[0].digits == 8) {
        parts[1] = (part){parts[0].value / 100 % 100, 2};
        parts[2] = (part){parts[0].value % 100, 2};
        parts[0] = (part){parts[0].value / 10000, 4};
        return false;
    }
    skip(in, marks);
    parts[1] = read_part(in);
    skip(in, marks);
    if (!parts[0].digits && rm_parser_left(in) > 2 && memchr(in->at, ':', 3)) {
        has_clock = true;
        read_clock(in, false, t);
        skip(in, " ");
    }
    parts[2] = read_part(in);
    return has_clock;
}

const char *rm_read_any_time(rowmill_bytes text, rm_civil_time *out)
{
    const bool is_basic = text.size > 8 && !memchr(text.data, '-', 8) && (text.data[8] | 32) == 't';
    rm_parser in = rm_parser_of(text);
    part parts[3];

    *out = (rm_civil_time){0};
    bool has_clock = read_date(&in, parts, out);
    if (!has_clock && in.at < in.end) {
        skip(&in, " ,:_");
        if (take_word(&in, "at") || take_word(&in, "t"))
            skip(&in, " ");
        read_clock(&in, is_basic || !memchr(text.data, ':', text.size), out);
        has_clock = true;
    }
    if (has_clock && !out->has_offset && is_short(parts[0]) && !parts[1].digits)
        read_mail_zone(&in, out);
    if (out->has_offset)
        skip_zone_remark(&in);
    if (!in.failed && in.at < in.end && count_letters(&in) == rm_parser_left(&in))
        return ZONE_IN_DOUBT;
    return in.failed || in.at < in.end ? NOT_A_TIME : arrange(parts, out);
}

/* strptime(3) lacks %f, and passes over the zone of %Z without applying it. So this reads those
 * two, and takes them out of the text and the format. */
static const char *take_own_directives(char *text, char *format, rm_civil_time *t)
{
    for (char *at = format; (at = strchr(at, '%')) && at[1];) {
        const char directive = at[1];
        if (directive != 'f' && directive != 'Z') {
            at += 2;
            continue;
        }
        *at = 0;
        char *place = strptime(text, format, &(struct tm){0});
        if (!place)
            return NO_FIT;
        rm_parser in = rm_parser_of(rm_text(place));
        if (directive == 'f')
            t->millisecond = rm_get_thousandths(&in);
        else if (!(t->has_offset = rm_get_offset(&in, &t->offset)))
            return count_letters(&in) ? ZONE_IN_DOUBT : NO_FIT;
        if (in.failed)
            return NO_FIT;
        memmove(place, in.at, rm_parser_left(&in) + 1);
        memmove(at, at + 2, strlen(at + 2) + 1);
    }
    return NULL;
}

const char *rm_read_formatted_time(rowmill_bytes text, const char *format, rm_civil_time *out)
{
    struct tm parts = {.tm_mday = 1, .tm_year = 70, .tm_gmtoff = LONG_MIN};
    char copy[128], pattern[128];

    *out = (rm_civil_time){0};
    if (text.size >= sizeof copy || strlen(format) >= sizeof pattern ||
        memchr(text.data, 0, text.size))
        return NO_FIT;
    *(char *)mempcpy(copy, text.data, text.size) = 0;
    memcpy(pattern, format, strlen(format) + 1);
    if (!strpbrk(pattern, "YyFDcxsC"))
        return "needs a year, and --time-format has none";
    const char *fault = take_own_directives(copy, pattern, out);
    const char *end = fault ? NULL : strptime(copy, pattern, &parts);
    if (!end || *end)
        return fault ? fault : NO_FIT;
    const bool has_offset = parts.tm_gmtoff != LONG_MIN;
    *out = (rm_civil_time){parts.tm_year + 1900,
                           parts.tm_mon + 1,
                           parts.tm_mday,
                           parts.tm_hour,
                           parts.tm_min,
                           parts.tm_sec,
                           out->millisecond,
                           has_offset ? (int)parts.tm_gmtoff : out->offset,
                           has_offset || out->has_offset};
    return NULL;
}
