/* Dates and clock readings, and the ways in which people and programs spell them. */
#ifndef RM_BASE_CALENDAR_H
#define RM_BASE_CALENDAR_H

#include "base/buffer.h"

/* As it was written, so it need not exist. */
typedef struct rm_civil_time {
    int year, month, day, hour, minute, second, millisecond;
    int offset; /* seconds ahead of UTC */
    bool has_offset;
} rm_civil_time;

static inline int rm_days_in_month(int year, int month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static inline int64_t rm_days_since_1970(int year, int month, int day)
{
    /* Counting years from March puts the leap day last. */
    const int64_t years = year - (month <= 2), months = (month + 9) % 12;

    return years * 365 + years / 4 - years / 100 + years / 400 + (months * 153 + 2) / 5 + day -
           719469;
}

/* Takes the character if it comes next. */
static inline bool rm_accept_byte(rm_parser *in, char wanted)
{
    const bool found = in->at < in->end && *in->at == wanted;

    in->at += found;
    return found;
}

int rm_get_digits(rm_parser *in, int fewest, int most);
/* The digits after a decimal point, cut to thousandths. */
int rm_get_thousandths(rm_parser *in);
/* Takes Z, UTC, GMT, +01:00, GMT-5 or the like, if one comes next. */
bool rm_get_offset(rm_parser *in, int *offset);

/* The quick way for plain ISO 8601 and for the dates of access logs. False for anything else. */
bool rm_read_usual_time(rowmill_bytes text, rm_civil_time *out);
/* These return NULL or a reason, as rm_parse_time does. */
const char *rm_read_any_time(rowmill_bytes text, rm_civil_time *out);
const char *rm_read_formatted_time(rowmill_bytes text, const char *format, rm_civil_time *out);

#endif
