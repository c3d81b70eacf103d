/* A schema's text parses as a schema of the same text, which can read the first. */
#include "data/avro.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rm_arena arena = {0};
    rm_buffer first = {0}, second = {0};
    const rm_schema *schema, *again;
    rowmill_error err;

    if (!rm_schema_parse(rm_bytes((const char *)data, size), &arena, &schema, &err)) {
        rm_put_schema(&first, schema);
        if (rm_schema_parse(rm_buffer_bytes(&first), &arena, &again, &err))
            abort();
        rm_put_schema(&second, again);
        if (!rm_equal(rm_buffer_bytes(&first), rm_buffer_bytes(&second)) ||
            rm_schema_can_read(again, schema, &err))
            abort();
    }
    rm_buffer_free(&first);
    rm_buffer_free(&second);
    rm_arena_free(&arena);
    return 0;
}
