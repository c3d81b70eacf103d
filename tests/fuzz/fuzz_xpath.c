/* The first line names a field, by a path or XPath; the rest is XML records. */
#include "text_format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size ? memchr(data, '\n', RM_MIN(size, (size_t)80)) : NULL;
    char name[80] = "";

    if (!end)
        return 0;
    memcpy(name, data, (size_t)(end - data));
    if (rm_utf8_valid(rm_text(name)))
        try_format(
            (trial){.file.format = &rm_xml_format, .names = (const char *[]){name}, .count = 1},
            &(rm_input_options){.record_tag = "r"}, end + 1, size - (size_t)(end + 1 - data));
    return 0;
}
