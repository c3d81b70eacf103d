/* Any bytes as JSON records. The parser of JSON trees must accept those that are found good. */
#include "text_format.h"

static void judge(rowmill_bytes record, bool is_good, rm_arena *arena)
{
    rowmill_error err;
    rm_json *json;

    while (record.size && strchr(" \t\r\xef\xbb\xbf", record.data[0]))
        record = rm_bytes_from(record, 1);
    if (is_good)
        REQUIRE(rm_json_parse(record, false, arena, &json, NULL, &err) == ROWMILL_OK &&
                json->kind == RM_JSON_OBJECT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"id", "a", "a.b", "a.b.c", "b"};

    try_format((trial){.file.format = &rm_json_format,
                       .names = names,
                       .count = RM_COUNT(names),
                       .judge = judge},
               &(rm_input_options){0}, data, size);
    return 0;
}
