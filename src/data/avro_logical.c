#include "data/avro_logical.h"

#include "base/number.h"

#include <inttypes.h>

enum { MOST_SCALE = 1000, SECONDS_A_DAY = 86400, TIME_ROOM = 64 };

rm_logical rm_logical_of(const rm_schema *schema)
{
    static const struct {
        const char *name;
        rm_avro_kind kind;
        size_t size;
        rm_logical logical;
    } known[] = {
        {"uuid", RM_AVRO_FIXED, 16, {RM_LOGICAL_UUID, 0}},
        {"duration", RM_AVRO_FIXED, 12, {RM_LOGICAL_DURATION, 0}},
        {"date", RM_AVRO_INT, 0, {RM_LOGICAL_DATE, 0}},
        {"time-millis", RM_AVRO_INT, 0, {RM_LOGICAL_TIME, 3}},
        {"time-micros", RM_AVRO_LONG, 0, {RM_LOGICAL_TIME, 6}},
        {"timestamp-millis", RM_AVRO_LONG, 0, {RM_LOGICAL_TIMESTAMP, 3}},
        {"timestamp-micros", RM_AVRO_LONG, 0, {RM_LOGICAL_TIMESTAMP, 6}},
        {"timestamp-nanos", RM_AVRO_LONG, 0, {RM_LOGICAL_TIMESTAMP, 9}},
        {"local-timestamp-millis", RM_AVRO_LONG, 0, {RM_LOGICAL_LOCAL_TIMESTAMP, 3}},
        {"local-timestamp-micros", RM_AVRO_LONG, 0, {RM_LOGICAL_LOCAL_TIMESTAMP, 6}},
        {"local-timestamp-nanos", RM_AVRO_LONG, 0, {RM_LOGICAL_LOCAL_TIMESTAMP, 9}},
    };
    const char *name = rm_schema_logical_type(schema);
    const int64_t scale = rm_schema_number(schema, "scale");
    const int64_t precision = rm_schema_number(schema, "precision");

    for (size_t i = 0; *name && i < RM_COUNT(known); i++)
        if (schema->kind == known[i].kind && schema->size == known[i].size &&
            strcmp(name, known[i].name) == 0)
            return known[i].logical;
    if (strcmp(name, "decimal") == 0 &&
        (schema->kind == RM_AVRO_BYTES || schema->kind == RM_AVRO_FIXED) && precision > 0 &&
        scale >= 0 && scale <= RM_MIN(precision, MOST_SCALE))
        return (rm_logical){RM_LOGICAL_DECIMAL, (unsigned)scale};
    return (rm_logical){RM_LOGICAL_NONE, 0};
}

/* Exactly `count` digits. */
static char *format_digits(char *out, uint32_t value, unsigned count)
{
    for (unsigned i = count; i-- > 0; value /= 10)
        out[i] = (char)('0' + value % 10);
    return out + count;
}

/* The absolute value of a big-endian two's complement number, lowest word first. */
static size_t magnitude_of(rowmill_bytes bytes, bool negative, uint32_t *words)
{
    const size_t count = rm_divide_up(bytes.size, 4);
    unsigned carry = negative;

    memset(words, 0, count * sizeof *words);
    for (size_t i = 0; i < bytes.size; i++) {
        carry += (unsigned char)bytes.data[bytes.size - 1 - i] ^ (negative ? 0xffU : 0);
        words[i / 4] |= (carry & 0xff) << 8 * (i % 4);
        carry >>= 8;
    }
    return count;
}

static rowmill_status put_decimal(rm_buffer *out, rowmill_bytes bytes, unsigned scale,
                                  rowmill_error *err)
{
    const bool negative = bytes.size && bytes.data[0] & 0x80;
    uint32_t words[RM_LOGICAL_ROOM / 4];
    char digits[3 * RM_LOGICAL_ROOM], *const end = digits + sizeof digits, *first = end;

    if (bytes.size > RM_LOGICAL_ROOM)
        return rm_fail(err, ROWMILL_BAD_DATA, "a decimal has %zu bytes; the limit is %d",
                       bytes.size, RM_LOGICAL_ROOM);
    for (size_t count = magnitude_of(bytes, negative, words); count || end - first <= scale;) {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0; rest %= 1000000000) {
            rest = rest << 32 | words[i];
            words[i] = (uint32_t)(rest / 1000000000);
        }
        first -= 9;
        format_digits(first, (uint32_t)rest, 9);
        while (count && words[count - 1] == 0)
            count--;
    }
    while (end - first > scale + 1 && *first == '0')
        first++;
    rm_put_text(out, negative ? "-" : "");
    rm_put(out, first, (size_t)(end - first) - scale);
    rm_put_text(out, scale ? "." : "");
    rm_put(out, end - scale, scale);
    return ROWMILL_OK;
}

/* Rounds down, and leaves the remainder in *value. */
RM_INLINE int64_t take_multiples(int64_t *value, int64_t unit)
{
    const int64_t rest = *value % unit, whole = *value / unit - (rest < 0);

    *value = rest < 0 ? rest + unit : rest;
    return whole;
}

/* In the proleptic Gregorian calendar. Years run from March here, which puts leap days last. */
static char *format_date(char *out, int64_t days)
{
    days += 719468; /* from 0000-03-01 */
    int64_t year = 400 * take_multiples(&days, 146097);
    const int64_t centuries = RM_MIN(days / 36524, 3);
    days -= 36524 * centuries;
    year += 100 * centuries + 4 * take_multiples(&days, 1461);
    const int64_t years = RM_MIN(days / 365, 3);
    const uint32_t day = (uint32_t)(days - 365 * years), month = (5 * day + 2) / 153;

    year += years + (month >= 10);
    if (year < 0 || year > 9999)
        *out++ = year < 0 ? '-' : '+';
    year = imaxabs(year);
    out = year > 9999 ? rm_format_long(out, year) : format_digits(out, (uint32_t)year, 4);
    *out++ = '-';
    out = format_digits(out, (month + 2) % 12 + 1, 2);
    *out++ = '-';
    return format_digits(out, day - (153 * month + 2) / 5 + 1, 2);
}

static char *format_time(char *out, rm_logical logical, int64_t value)
{
    int64_t seconds = logical.scale == 3   ? take_multiples(&value, 1000)
                      : logical.scale == 6 ? take_multiples(&value, 1000000)
                                           : take_multiples(&value, 1000000000);

    if (logical.kind != RM_LOGICAL_TIME) {
        out = format_date(out, take_multiples(&seconds, SECONDS_A_DAY));
        *out++ = 'T';
    } else if (seconds < 0 || seconds > SECONDS_A_DAY) {
        return NULL;
    }
    out = format_digits(out, (uint32_t)seconds / 3600, 2);
    *out++ = ':';
    out = format_digits(out, (uint32_t)seconds / 60 % 60, 2);
    *out++ = ':';
    out = format_digits(out, (uint32_t)seconds % 60, 2);
    *out++ = '.';
    out = format_digits(out, (uint32_t)value, logical.scale);
    *out = 'Z';
    return out + (logical.kind == RM_LOGICAL_TIMESTAMP);
}

static void put_uuid(rm_buffer *out, rowmill_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        const unsigned byte = (unsigned char)bytes.data[i];
        if (i == 4 || i == 6 || i == 8 || i == 10)
            rm_put_byte(out, '-');
        rm_put(out, &"0123456789abcdef"[byte >> 4], 1);
        rm_put(out, &"0123456789abcdef"[byte & 15], 1);
    }
}

/* Months, days and milliseconds. */
static void put_duration(rm_buffer *out, const char *bytes)
{
    rm_put_format(out, "P%" PRIu32 "M%" PRIu32 "DT%" PRIu32 ".%03" PRIu32 "S", rm_load32(bytes),
                  rm_load32(bytes + 4), rm_load32(bytes + 8) / 1000, rm_load32(bytes + 8) % 1000);
}

rowmill_status rm_put_logical(rm_buffer *out, rm_logical logical, const rm_value *value,
                              rowmill_error *err)
{
    char *room, *end;

    switch (logical.kind) {
    case RM_LOGICAL_DECIMAL:
        return put_decimal(out, value->text, logical.scale, err);
    case RM_LOGICAL_UUID:
        put_uuid(out, value->text);
        return ROWMILL_OK;
    case RM_LOGICAL_DURATION:
        put_duration(out, value->text.data);
        return ROWMILL_OK;
    default:
        RM_NEED(room = rm_buffer_room(out, TIME_ROOM));
        end = logical.kind == RM_LOGICAL_DATE ? format_date(room, value->integer)
                                              : format_time(room, logical, value->integer);
        if (!end)
            return rm_fail(err, ROWMILL_BAD_DATA, "%" PRId64 " is not a time of day",
                           value->integer);
        out->size += (size_t)(end - room);
        return ROWMILL_OK;
    }
}
