/* Reads the files of the tz database (RFC 8536). The C library can use them only through $TZ, which
 * belongs to the whole process. */
#include "formats/time_zone.h"

#include "base/calendar.h"

#include <stdlib.h>

#define LARGEST_FILE RM_MIB
#define LAST_YEAR 9999
#define FARTHEST ((int64_t)1 << 60)
#define HOUR 3600
#define DAY 86400

typedef struct builder {
    rm_time_zone *zone;
    rm_arena *arena;
    int64_t latest; /* when the last change was, in UTC */
} builder;

static rowmill_status add_change(builder *self, int64_t when, int32_t offset, rowmill_error *err)
{
    rm_time_zone *zone = self->zone;
    const int32_t before =
        zone->change_count ? zone->changes[zone->change_count - 1].offset : zone->offset;

    if (when <= self->latest || when > FARTHEST)
        return ROWMILL_OK;
    self->latest = when;
    RM_PUSH(zone->changes, zone->change_count, self->arena,
            ((rm_clock_change){when + RM_MAX(before, offset), offset}));
    return ROWMILL_OK;
}

static uint32_t big_endian(const char *bytes)
{
    return __builtin_bswap32(rm_load32(bytes));
}

typedef struct block {
    rowmill_bytes times, type_numbers, types;
} block;

static block read_block(rm_parser *in, uint64_t time_size)
{
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, TIMES, TYPES, LETTERS, COUNTS };
    const rowmill_bytes header = rm_get_bytes(in, 20 + 4 * COUNTS);
    uint64_t counts[COUNTS] = {0};
    block out;

    in->failed |= !rm_starts_with(header, rm_text("TZif"));
    for (size_t c = 0; !in->failed && c < COUNTS; c++)
        counts[c] = big_endian(header.data + 20 + 4 * c);
    out.times = rm_get_bytes(in, counts[TIMES] * time_size);
    out.type_numbers = rm_get_bytes(in, counts[TIMES]);
    out.types = rm_get_bytes(in, counts[TYPES] * 6);
    rm_get_bytes(in, counts[LETTERS] + counts[STANDARD_FLAGS] + counts[UT_FLAGS]);
    /* Zones that count leap seconds have another epoch scale. */
    in->failed |= counts[TYPES] == 0 || counts[LEAPS] != 0;
    return out;
}

static void skip_abbreviation(rm_parser *in)
{
    const bool is_bracketed = rm_accept_byte(in, '<');

    while (in->at < in->end && (is_bracketed ? *in->at != '>' : *in->at >= 'A'))
        in->at++;
    rm_accept_byte(in, '>');
}

/* [+-]h[:mm[:ss]] */
static int read_seconds(rm_parser *in)
{
    const int sign = !rm_accept_byte(in, '+') && rm_accept_byte(in, '-') ? -1 : 1;
    int seconds = rm_get_digits(in, 1, 3) * HOUR;

    for (int unit = 60; unit && rm_accept_byte(in, ':'); unit /= 60)
        seconds += rm_get_digits(in, 1, 2) * unit;
    return sign * seconds;
}

/* A yearly change: on a weekday of a month's week, the fifth being its last. */
typedef struct rule {
    int month, week, weekday, seconds;
} rule;

static rule read_rule(rm_parser *in)
{
    rule out;

    in->failed |= !rm_accept_byte(in, ',') || !rm_accept_byte(in, 'M');
    out.month = rm_get_digits(in, 1, 2);
    out.week = rm_accept_byte(in, '.') ? rm_get_digits(in, 1, 1) : 0;
    out.weekday = rm_accept_byte(in, '.') ? rm_get_digits(in, 1, 1) : 0;
    out.seconds = rm_accept_byte(in, '/') ? read_seconds(in) : 2 * HOUR;
    in->failed |= out.month < 1 || out.month > 12 || out.week < 1 || out.week > 5;
    return out;
}

static int64_t clock_seconds_of(rule when, int year)
{
    /* 1970 began on a Thursday. */
    const int64_t first = rm_days_since_1970(year, when.month, 1);
    int64_t day = (when.weekday + 7 - (first + 4) % 7) % 7 + 7 * (when.week - 1);

    day -= day >= rm_days_in_month(year, when.month) ? 7 : 0;
    return (first + day) * DAY + when.seconds;
}

/* The years after the file's table follow a rule such as CET-1CEST,M3.5.0,M10.5.0/3. */
static rowmill_status add_ruled_changes(builder *self, rm_parser *in, rowmill_error *err)
{
    in->failed |= !rm_accept_byte(in, '\n');
    if (rm_accept_byte(in, '\n'))
        return ROWMILL_OK;
    skip_abbreviation(in);
    const int standard = -read_seconds(in);
    if (rm_accept_byte(in, '\n'))
        return ROWMILL_OK;
    skip_abbreviation(in);
    const int summer = in->at < in->end && *in->at == ',' ? standard + HOUR : -read_seconds(in);
    const rule start = read_rule(in), end = read_rule(in);
    for (int year = 1970; !in->failed && year <= LAST_YEAR; year++) {
        const int64_t starts = clock_seconds_of(start, year) - standard,
                      ends = clock_seconds_of(end, year) - summer;
        RM_TRY(add_change(self, RM_MIN(starts, ends), starts < ends ? summer : standard, err));
        RM_TRY(add_change(self, RM_MAX(starts, ends), starts < ends ? standard : summer, err));
    }
    return ROWMILL_OK;
}

static rowmill_status read_zone(builder *self, rm_parser *in, rowmill_error *err)
{
    read_block(in, 4); /* the same again, with narrow times */
    const block table = read_block(in, 8);

    if (in->failed)
        return ROWMILL_OK;
    self->zone->offset = (int32_t)big_endian(table.types.data);
    for (size_t t = 0; t < table.type_numbers.size; t++) {
        const size_t type = 6 * (size_t)(unsigned char)table.type_numbers.data[t];
        in->failed |= type >= table.types.size;
        if (!in->failed)
            RM_TRY(add_change(self, (int64_t)__builtin_bswap64(rm_load64(table.times.data + 8 * t)),
                              (int32_t)big_endian(table.types.data + type), err));
    }
    return add_ruled_changes(self, in, err);
}

rowmill_status rm_time_zone_load(rm_env *env, const char *name, rm_arena *arena,
                                 const rm_time_zone **out, rowmill_error *err)
{
    const char *given = getenv("TZDIR"), *folder = given && *given ? given : "/usr/share/zoneinfo";
    const rm_path path = rm_path_of("%s/%s", folder, name);
    builder self = {.arena = arena, .latest = -FARTHEST};
    rm_parser in = rm_parser_of(rm_text(name));
    rowmill_bytes bytes;
    rm_file_info info;

    RM_NEW_ZERO(self.zone, arena, 1);
    *out = self.zone;
    if (rm_get_offset(&in, &self.zone->offset) && !in.failed && in.at == in.end)
        return ROWMILL_OK;
    if (strchr(name, '.') || rm_fs_stat(env, path.text, &info, err) != ROWMILL_OK ||
        info.kind != RM_REGULAR_FILE)
        return rm_fail(err, ROWMILL_INVALID,
                       "no time zone \"%s\"; give an offset such as +01:00, or a name under %s "
                       "such as Europe/Rome",
                       rm_excerpt_of(rm_text(name)).text, folder);
    if (info.size > LARGEST_FILE)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "%s is larger than the limit of %zu MiB for a time zone", path.text,
                       LARGEST_FILE / RM_MIB);
    RM_TRY(rm_fs_load(env, path.text, arena, &bytes, err));
    in = rm_parser_of(bytes);
    RM_TRY(read_zone(&self, &in, err));
    return in.failed ? rm_fail(err, ROWMILL_INVALID, "%s is not a time zone that Rowmill can use",
                               path.text)
                     : ROWMILL_OK;
}
