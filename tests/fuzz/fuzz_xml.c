/* Any bytes as XML records, with fields, paths and XPath. */
#include "text_format.h"

#include "formats/xml_markup.h"

/* The quick search for a record's end agrees with the parser. */
static void judge(rowmill_bytes record, bool is_good, rm_arena *arena)
{
    const char *copy = rm_arena_copy(arena, record);

    REQUIRE(!is_good || rm_xml_element_end(copy, copy + record.size) == copy + record.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"id", "a", "a.b", "#text", "r/a/b", "r/@id", "//x:a[1]"};

    try_format((trial){.file.format = &rm_xml_format,
                       .names = names,
                       .count = RM_COUNT(names) - size % 2,
                       .judge = judge},
               &(rm_input_options){.record_tag = "r"}, data, size);
    return 0;
}
