/* Any bytes as a file of the tz database, by which a time is then read. */
#include "memory_file.h"

#include "formats/time_zone.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const rm_path path = memory_file(data, size);
    rm_time_style style = {0};
    rm_arena arena = {0};
    rowmill_error err;
    int64_t time;

    REQUIRE(setenv("TZDIR", "/", 1) == 0);
    if (rm_time_zone_load(rm_local_env(), path.text, &arena, &style.zone, &err) == ROWMILL_OK &&
        !rm_parse_time(rm_text("2024-03-31 02:30:00"), &style, &time))
        REQUIRE(time >= 0);
    rm_arena_free(&arena);
    return 0;
}
