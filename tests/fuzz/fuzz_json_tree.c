/* Whatever parses prints as strict JSON, which prints the same again. */
#include "base/json.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rm_arena arena = {0};
    rm_buffer first = {0}, second = {0};
    rowmill_error err;
    rm_json *json;

    if (!rm_json_parse(rm_bytes((const char *)data, size), size % 2, &arena, &json, NULL, &err)) {
        rm_put_json_tree(&first, json, 1);
        if (rm_json_parse(rm_buffer_bytes(&first), false, &arena, &json, NULL, &err))
            abort();
        rm_put_json_tree(&second, json, 1);
        if (!rm_equal(rm_buffer_bytes(&first), rm_buffer_bytes(&second)))
            abort();
    }
    rm_buffer_free(&first);
    rm_buffer_free(&second);
    rm_arena_free(&arena);
    return 0;
}
