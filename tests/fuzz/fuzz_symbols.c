/* Any bytes as a table of symbols and its codes, repeated until the vector decoders take them. */
#include "fuzz.h"

#include "store/symbols.h"

static rowmill_status decode(rowmill_bytes input, rm_arena *arena, rowmill_error *err)
{
    char *stored, *text;
    uint32_t *ends, *found;

    RM_NEED(input.data = rm_arena_copy(arena, input));
    rm_parser in = rm_parser_of(input);
    const uint32_t count = 1 + 4U * rm_get_byte(&in), repeats = 1 + rm_get_byte(&in) % 64U;
    const size_t capacity = 61 * (size_t)rm_get_byte(&in);
    const rowmill_bytes wanted = rm_get_bytes(&in, rm_get_byte(&in) % 16U);
    const rm_symbols symbols = rm_get_symbols(&in);
    const rowmill_bytes once = rm_get_bytes(&in, rm_parser_left(&in));

    if (in.failed || once.size == 0)
        return ROWMILL_OK;
    RM_NEW(stored, arena, once.size * repeats);
    RM_NEW(text, arena, capacity);
    RM_NEW(ends, arena, count);
    RM_NEW(found, arena, count);
    for (size_t r = 0; r < repeats; r++)
        memcpy(stored + r * once.size, once.data, once.size);
    const rowmill_bytes codes = rm_bytes(stored, once.size * repeats);
    if (rm_symbols_decode(&symbols, codes, count, text, capacity, ends))
        for (size_t s = 0; s < count; s++)
            REQUIRE(ends[s] <= (s + 1 < count ? ends[s + 1] : capacity));
    const uint32_t matches = rm_symbols_search(&symbols, codes, count, wanted, found);
    REQUIRE(matches <= count);
    for (size_t m = 0; m < matches; m++)
        REQUIRE(found[m] < count);
    return ROWMILL_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_in_arena(decode, data, size);
}
