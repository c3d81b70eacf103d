/* The input is a writer's schema, a reader's, and a value, first as binary and then as JSON. What
 * is resolved or encoded must be a whole value of its schema. */
#include "data/avro.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool take_schema(rowmill_bytes *input, rm_arena *arena, const rm_schema **schema)
{
    rowmill_error err;
    rm_json *json;
    size_t used;

    if (rm_json_parse(*input, true, arena, &json, &used, &err))
        return false;
    *input = rm_bytes_from(*input, used);
    return rm_schema_from_json(json, arena, schema, &err) == ROWMILL_OK;
}

static void check_value(const rm_schema *schema, const rm_buffer *binary)
{
    rm_parser in = rm_parser_of(rm_buffer_bytes(binary));
    rm_buffer json = {0};
    rowmill_error err;

    /* Defaults can take a value past the limits. */
    if (rm_avro_to_json(schema, &in, true, &json, &err) ? !strstr(err.message, "more than")
                                                        : rm_parser_left(&in) > 0)
        abort();
    rm_buffer_free(&json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rowmill_bytes input = rm_bytes((const char *)data, size);
    const rm_schema *writer, *reader;
    const rm_resolver *resolver;
    rm_arena arena = {0};
    rm_buffer out = {0};
    rowmill_error err;
    rm_json *json;

    if (take_schema(&input, &arena, &writer) && take_schema(&input, &arena, &reader)) {
        rm_parser in = rm_parser_of(input);
        if (!rm_resolver_new(writer, reader, &arena, &resolver, &err) &&
            !rm_avro_resolve(resolver, &in, &out, &err))
            check_value(reader, &out);
        out.size = 0;
        if (!rm_json_parse(input, true, &arena, &json, NULL, &err) &&
            !rm_avro_from_json(writer, json, &out, &err))
            check_value(writer, &out);
    }
    rm_buffer_free(&out);
    rm_arena_free(&arena);
    return 0;
}
