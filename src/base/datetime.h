/* Points in time, as milliseconds since 1970 UTC, to and from text. */
#ifndef RM_BASE_DATETIME_H
#define RM_BASE_DATETIME_H

#include <rowmill/base.h>

typedef enum rm_time_unit {
    RM_TIME_UNSTATED, /* milliseconds, unless the number looks like something else */
    RM_TIME_SECONDS,
    RM_TIME_MILLISECONDS,
    RM_TIME_MICROSECONDS,
    RM_TIME_NANOSECONDS
} rm_time_unit;

/* From this reading of the local clock on, counted as if it were UTC, the offset applies. */
typedef struct rm_clock_change {
    int64_t clock_seconds;
    int32_t offset;
} rm_clock_change;

/* Offsets are seconds ahead of UTC. formats/time_zone.h makes one; threads may share it. */
typedef struct rm_time_zone {
    int32_t offset; /* before the first change */
    rm_clock_change *changes;
    size_t change_count;
} rm_time_zone;

typedef struct rm_time_style {
    rm_time_unit unit;
    const char *format;       /* for strptime(3), with %f for a fraction of a second; or NULL */
    const rm_time_zone *zone; /* of times that name none; NULL for UTC */
} rm_time_style;

/* Reads an epoch number or a date and time whose spelling leaves no doubt, or else what
 * `style->format` describes. Returns NULL, or why the text cannot be used, as the rest of a
 * sentence that starts with the text. */
const char *rm_parse_time(rowmill_bytes text, const rm_time_style *style, int64_t *milliseconds);

/* Whether a number with no stated unit can be taken as milliseconds as it stands. */
static inline bool rm_plainly_milliseconds(int64_t number)
{
    return number >= 10000000000 && number < 10000000000000;
}

typedef struct rm_time_text {
    char text[48];
} rm_time_text;

/* As 2024-03-05T08:15:30.250Z. */
rm_time_text rm_format_time(int64_t milliseconds);

#endif
