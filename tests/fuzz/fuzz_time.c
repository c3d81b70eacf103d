/* Any bytes as a time, or as a format and a time on two lines. */
#include "fuzz.h"

#include "base/calendar.h"
#include "base/datetime.h"

/* The quick way never gives another answer than the general one. */
static void compare_ways(rowmill_bytes text)
{
    rm_civil_time a, b;

    if (rm_read_usual_time(text, &a) && !rm_read_any_time(text, &b))
        REQUIRE(memcmp(&a, &b, offsetof(rm_civil_time, has_offset)) == 0 &&
                a.has_offset == b.has_offset);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rowmill_bytes text = rm_bytes((const char *)data, size);
    const char *newline = memchr(text.data, '\n', size);
    char *format = newline ? strndup(text.data, (size_t)(newline - text.data)) : NULL;
    int64_t time, again;

    if (newline)
        text = rm_bytes_from(text, (size_t)(newline + 1 - text.data));
    compare_ways(text);
    if (!rm_parse_time(text, &(rm_time_style){.format = format}, &time)) {
        const rm_time_text iso = rm_format_time(time);
        REQUIRE(time >= 0);
        REQUIRE(iso.text[4] != '-' ||
                (!rm_parse_time(rm_text(iso.text), &(rm_time_style){0}, &again) && again == time));
    }
    free(format);
    return 0;
}
