#include "base/datetime.h"

#include "base/calendar.h"
#include "base/number.h"

#include <stdio.h>
#include <time.h>

#define TOO_EARLY "is before 1970"

static int32_t offset_at(const rm_time_zone *zone, int64_t clock_seconds)
{
    size_t passed = 0;

    for (size_t left = zone->change_count; left;) {
        const size_t half = left / 2;
        const bool is_later = zone->changes[passed + half].clock_seconds <= clock_seconds;
        passed += is_later ? half + 1 : 0;
        left = is_later ? left - half - 1 : half;
    }
    return passed ? zone->changes[passed - 1].offset : zone->offset;
}

static const char *to_epoch(const rm_civil_time *t, const rm_time_zone *zone, int64_t *milliseconds)
{
    if (t->month < 1 || t->month > 12 || t->day < 1 ||
        t->day > rm_days_in_month(t->year, t->month) || t->hour > 23 || t->minute > 59 ||
        t->second > 60)
        return "is not a date and time that exists";
    const int64_t seconds =
        ((rm_days_since_1970(t->year, t->month, t->day) * 24 + t->hour) * 60 + t->minute) * 60 +
        t->second;
    const int32_t offset = t->has_offset || !zone ? t->offset : offset_at(zone, seconds);

    *milliseconds = (seconds - offset) * 1000 + t->millisecond;
    return *milliseconds < 0 ? TOO_EARLY : NULL;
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

/* Digits, with or without a fraction. */
static bool read_number(rowmill_bytes text, int64_t *value, int *fraction)
{
    const char *point = memchr(text.data, '.', text.size), *end = text.data + text.size;
    rm_parser rest = {point ? point + 1 : end, end, false};

    *fraction = point ? rm_get_thousandths(&rest) : 0;
    return !rest.failed && rest.at == end &&
           rm_parse_long(rm_bytes(text.data, point ? (size_t)(point - text.data) : text.size),
                         value);
}

const char *rm_parse_time(rowmill_bytes text, const rm_time_style *style, int64_t *milliseconds)
{
    const char *fault = NULL;
    rm_civil_time time;
    int64_t value;
    int fraction;

    text = rm_trim(text);
    if (style->format) {
        fault = rm_read_formatted_time(text, style->format, &time);
    } else if (!rm_read_usual_time(text, &time)) {
        if (read_number(text, &value, &fraction))
            return from_number(value, fraction, style->unit, milliseconds);
        fault = rm_read_any_time(text, &time);
    }
    return fault ? fault : to_epoch(&time, style->zone, milliseconds);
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
