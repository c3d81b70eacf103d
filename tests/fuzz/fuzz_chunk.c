/* Any bytes as a stored chunk, of values and of keys: decoding fails, or gives readable rows. */
#include "fuzz.h"

#include "store/key_chunk.h"

static void read_rows(const rm_vector *vector, uint32_t count)
{
    REQUIRE(vector->count == count);
    for (uint32_t row = 0; row < count; row++) {
        const rm_value value = rm_vector_value(vector, row);
        REQUIRE(rm_vector_state(vector, row) <= RM_ABSENT);
        REQUIRE(!vector->codes || vector->codes[row] < vector->entries);
        for (size_t at = 0; rm_type_is_text(value.type) && at < value.text.size; at++)
            (void)((const volatile char *)value.text.data)[at];
    }
}

static rowmill_status decode(rowmill_bytes input, rm_arena *arena, rowmill_error *err)
{
    static rm_key_group group;
    rowmill_bytes body;
    rm_open_chunk chunk;
    rm_key_chunk keys;
    rm_vector vector;
    uint32_t found;

    RM_NEED(input.data = rm_arena_copy(arena, input));
    rm_parser in = rm_parser_of(input);
    const uint32_t rows = 1 + rm_get_byte(&in), first = rm_get_byte(&in) % rows;
    const uint32_t count = 1 + rm_get_byte(&in) % (rows - first);
    const rowmill_bytes wanted = rm_get_bytes(&in, 2);

    RM_TRY(rm_chunk_body(rm_get_bytes(&in, rm_parser_left(&in)), arena, &body, err));
    if (rm_chunk_open(body, rows, &chunk, err) == ROWMILL_OK) {
        rm_chunks_prefetch(&chunk, 1, first);
        if (rm_chunk_decode(&chunk, first, count, false, arena, &vector, err) == ROWMILL_OK)
            read_rows(&vector, count);
    }
    RM_TRY(rm_key_chunk_open(body, rows, &keys, err));
    RM_TRY(rm_key_chunk_decode(&keys, first, count, true, arena, &vector, err));
    read_rows(&vector, count);
    group.keys.count = 0;
    RM_TRY(rm_key_chunk_seek(&keys, wanted, &group, &found, err));
    REQUIRE(found <= rows);
    return ROWMILL_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_in_arena(decode, data, size);
}
