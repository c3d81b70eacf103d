#include "base/datetime.h"

#include "base/buffer.h"
#include "base/number.h"

#include <stdio.h>
#include <time.h>

#define NOT_A_TIME "is not a time: write ISO 8601 or an epoch number, or give --time-format"
#define IMPOSSIBLE "is not a date and time that exists"
#define TOO_EARLY "is before 1970"

typedef struct civil_time {
    int year, month, day, hour, minute, second, millisecond;
    int offset_seconds;
} civil_time;

static bool exists(const civil_time *t)
{
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap = t->year % 4 == 0 && (t->year % 100 != 0 || t->year % 400 == 0);

    return t->month >= 1 && t->month <= 12 && t->day >= 1 &&
           t->day <= month_days[t->month - 1] + (t->month == 2 && leap) && t->hour <= 23 &&
           t->minute <= 59 && t->second <= 60;
}

static const char *to_epoch(const civil_time *t, int64_t *milliseconds)
{
    if (!exists(t))
        return IMPOSSIBLE;
    /* Counting years from March puts the leap day last. */
    const int64_t year = t->year - (t->month <= 2), month = (t->month + 9) % 12;
    const int64_t days =
        year * 365 + year / 4 - year / 100 + year / 400 + (month * 153 + 2) / 5 + t->day - 719469;
    const int64_t seconds = ((days * 24 + t->hour) * 60 + t->minute) * 60 + t->second;

    *milliseconds = (seconds - t->offset_seconds) * 1000 + t->millisecond;
    return *milliseconds < 0 ? TOO_EARLY : NULL;
}

static bool accept(rm_parser *in, char wanted)
{
    const bool found = in->at < in->end && *in->at == wanted;

    in->at += found;
    return found;
}

static int number(rm_parser *in, int fewest, int most)
{
    int value = 0, count = 0;

    for (; count < most && in->at < in->end && rm_is_digit(*in->at); count++)
        value = value * 10 + (*in->at++ - '0');
    in->failed |= count < fewest;
    return value;
}

/* The digits after a decimal point, cut to thousandths. */
static int thousandths(rm_parser *in)
{
    const char *start = in->at;
    int value = number(in, 1, 3);

    for (ptrdiff_t count = in->at - start; count < 3; count++)
        value *= 10;
    while (in->at < in->end && rm_is_digit(*in->at))
        in->at++;
    return value;
}

static int zone_offset(rm_parser *in)
{
    accept(in, ' ');
    const rowmill_bytes rest = rm_bytes(in->at, rm_parser_left(in));
    if (rm_starts_with(rest, rm_text("UTC")) || rm_starts_with(rest, rm_text("GMT")))
        in->at += 3;
    else if (accept(in, 'Z') || accept(in, 'z'))
        return 0;
    const int sign = accept(in, '+') ? 1 : accept(in, '-') ? -1 : 0;
    if (!sign)
        return 0;
    const int hours = number(in, 2, 2);
    const int minutes = accept(in, ':') || in->at < in->end ? number(in, 2, 2) : 0;
    in->failed |= hours > 23 || minutes > 59;
    return sign * (hours * 3600 + minutes * 60);
}

/* Year first, so the order is never in doubt, whichever mark separates the parts. */
static const char *parse_iso(rowmill_bytes text, int64_t *milliseconds)
{
    rm_parser in = rm_parser_of(text);
    civil_time t = {.year = number(&in, 4, 4)};
    const char mark = (char)(accept(&in, '-')   ? '-'
                             : accept(&in, '/') ? '/'
                             : accept(&in, '.') ? '.'
                                                : 0);

    t.month = number(&in, mark ? 1 : 2, 2);
    in.failed |= mark && !accept(&in, mark);
    t.day = number(&in, mark ? 1 : 2, 2);
    if (accept(&in, 'T') || accept(&in, ' ') || accept(&in, 't')) {
        t.hour = number(&in, 1, 2);
        in.failed |= !accept(&in, ':') && mark;
        t.minute = number(&in, 2, 2);
        if (accept(&in, ':') || (!mark && in.at < in.end && rm_is_digit(*in.at)))
            t.second = number(&in, 2, 2);
        if (accept(&in, '.') || accept(&in, ','))
            t.millisecond = thousandths(&in);
        t.offset_seconds = zone_offset(&in);
    }
    return in.failed || in.at < in.end ? NOT_A_TIME : to_epoch(&t, milliseconds);
}

static const char *parse_formatted(rowmill_bytes text, const char *format, int64_t *milliseconds)
{
    char copy[128] = "";
    struct tm parts = {.tm_mday = 1, .tm_year = 70};

    memcpy(copy, text.data, RM_MIN(text.size, sizeof copy - 1));
    if (strptime(copy, format, &parts) != copy + text.size)
        return "does not fit --time-format";
    const civil_time t = {parts.tm_year + 1900,
                          parts.tm_mon + 1,
                          parts.tm_mday,
                          parts.tm_hour,
                          parts.tm_min,
                          parts.tm_sec,
                          0,
                          (int)parts.tm_gmtoff};
    return to_epoch(&t, milliseconds);
}

static const char *doubt_about(int64_t value)
{
    if (value >= 19700101 && value <= 21001231)
        return "could be a date or milliseconds: give --time-format=%Y%m%d or --time-unit=ms";
    if (value >= 100000000 && value < 10000000000)
        return "could be seconds or milliseconds: give --time-unit=s or --time-unit=ms";
    if (value >= 10000000000000)
        return "is past the year 2286 as milliseconds: give --time-unit (ms, us or ns) or "
               "--time-format";
    return NULL;
}

static const char *from_number(int64_t value, int fraction, rm_time_unit unit,
                               int64_t *milliseconds)
{
    *milliseconds = value;
    if (value < 0)
        return TOO_EARLY;
    switch (unit) {
    case RM_TIME_UNSTATED:
        if (fraction)
            return "has a fraction, so its unit is in doubt: give --time-unit";
        return doubt_about(value);
    case RM_TIME_SECONDS:
        if (value >= INT64_MAX / 1000)
            return "is too large";
        *milliseconds = value * 1000 + fraction;
        break;
    case RM_TIME_MILLISECONDS:
        return value == INT64_MAX ? "is too large" : NULL;
    case RM_TIME_MICROSECONDS:
        *milliseconds = value / 1000;
        break;
    case RM_TIME_NANOSECONDS:
        *milliseconds = value / 1000000;
        break;
    }
    return NULL;
}

const char *rm_parse_time(rowmill_bytes text, const rm_time_style *style, int64_t *milliseconds)
{
    int64_t value;

    text = rm_trim(text);
    if (style->format)
        return parse_formatted(text, style->format, milliseconds);
    const char *point = memchr(text.data, '.', text.size);
    if (rm_parse_long(rm_bytes(text.data, point ? (size_t)(point - text.data) : text.size),
                      &value)) {
        rm_parser rest = {point ? point + 1 : text.data + text.size, text.data + text.size, false};
        const int fraction = point ? thousandths(&rest) : 0;
        if (!rest.failed && rest.at == rest.end)
            return from_number(value, fraction, style->unit, milliseconds);
    }
    if (text.size > 5 && rm_is_digit(text.data[0]) &&
        (memchr(text.data, '/', 3) || memchr(text.data, '.', 3) || memchr(text.data, '-', 3)))
        return "could have the day or the month first: give --time-format, such as %d/%m/%Y";
    return parse_iso(text, milliseconds);
}

rm_time_text rm_format_time(int64_t milliseconds)
{
    const time_t seconds = milliseconds / 1000;
    struct tm parts = {0};
    rm_time_text out;

    gmtime_r(&seconds, &parts);
    const size_t length = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(out.text + length, sizeof out.text - length, ".%03dZ", (int)(milliseconds % 1000));
    return out;
}
