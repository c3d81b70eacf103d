/* A text file from end to end: compression, encoding, header, totals, splits and types. The first
 * byte picks the format and the encoding. */
#include "whole_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const fields[] = {"a", "b"};
    static const rm_input_options choices[] = {
        {.format = "csv"},
        {.format = "tsv", .no_quotes = true},
        {.format = "csv", .encoding = "UTF-16"},
        {.format = "csv", .fields = fields, .field_count = 2},
        {.format = "jsonl"},
        {.format = "xml", .record_tag = "r"},
        {.format = "text", .encoding = "windows-1252"},
        {.format = "whole"},
    };

    if (size)
        try_input(choices[data[0] % RM_COUNT(choices)], data + 1, size - 1);
    return 0;
}
