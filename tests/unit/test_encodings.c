/* What is encoded decodes to the same, whole or in any stretch, at each ROWMILL_SIMD. */
#include "support/vectors.h"

#include "data/sort.h"
#include "store/key_chunk.h"

typedef struct fixture {
    unit_random random;
    rm_arena arena;
    rm_buffer stored;
    rm_encoder encoder;
    rm_column_memory memory;
} fixture;

static int set_up(void **state)
{
    static fixture self;

    self = (fixture){.random = unit_random_start()};
    *state = &self;
    return 0;
}

static int tear_down(void **state)
{
    fixture *self = *state;

    rm_arena_free(&self->arena);
    rm_buffer_free(&self->stored);
    rm_encoder_free(&self->encoder);
    rm_column_memory_free(&self->memory);
    return 0;
}

static void start_round(fixture *self)
{
    rm_arena_reset(&self->arena);
    self->stored.size = 0;
}

typedef struct stretch {
    uint32_t first, count;
} stretch;

/* Try 0 is all rows, and try 1 a single one. */
static stretch some_rows(fixture *self, uint32_t rows, int try)
{
    const uint32_t first = try ? (uint32_t)unit_random_below(&self->random, rows) : 0;

    return (stretch){first, try == 0   ? rows
                            : try == 1 ? 1
                                       : random_count(&self->random, rows - first)};
}

static void bits_of_every_width(void **state)
{
    enum { MOST = 700 };
    fixture *self = *state;
    uint64_t values[MOST], wide[MOST + RM_PAD];
    uint32_t narrow[MOST + RM_PAD];

    for (unsigned round = 0; round < 65 * 8; round++) {
        const unsigned bits = round % 65;
        const uint32_t count = random_count(&self->random, MOST);
        start_round(self);
        for (uint32_t i = 0; i < count; i++)
            narrow[i] = (uint32_t)(values[i] = unit_random_next(&self->random) & rm_low_bits(bits));
        if (bits <= 32 && round % 2)
            rm_pack_32(&self->stored, narrow, count, bits);
        else
            rm_pack_64(&self->stored, values, count, bits);
        rm_parser in = rm_parser_of(rm_buffer_bytes(&self->stored));
        const rm_packed packed = rm_get_packed(&in, count, 64);
        assert_true(!in.failed && rm_parser_left(&in) == 0);
        for (int try = 0; try < 12; try++) {
            const stretch rows = some_rows(self, count, try);
            rm_unpack_64(packed, rows.first, rows.count, wide);
            assert_memory_equal(wide, values + rows.first, rows.count * sizeof *wide);
            rm_unpack_32(packed, rows.first, rows.count, narrow);
            for (uint32_t i = 0; i < rows.count; i++)
                assert_int_equal(narrow[i], (uint32_t)wide[i]);
        }
    }
}

static void strings_with_symbols_and_without(void **state)
{
    fixture *self = *state;
    int coded = 0;

    for (int round = 0; round < 60; round++) {
        rm_vector texts, decoded;
        rm_strings list;
        size_t plain;
        start_round(self);
        texts = random_vector(&self->random, round % 4 ? RM_TYPE_STRING : RM_TYPE_BYTES,
                              random_count(&self->random, 9000), &self->arena);
        ASSERT_OK(rm_vector_flatten(&texts, &self->arena, &texts, &err));
        texts.type = RM_TYPE_BYTES;
        ASSERT_OK(rm_put_strings(&self->stored, &texts, &self->memory.strings, &self->arena, &plain,
                                 &err));
        rm_parser in = rm_parser_of(rm_buffer_bytes(&self->stored));
        rm_get_strings(&in, texts.count, &list);
        assert_true(!in.failed && rm_parser_left(&in) == 0);
        coded += list.coded;
        for (int try = 0; try < 6; try++) {
            const stretch rows = some_rows(self, texts.count, try);
            ASSERT_OK(
                rm_strings_decode(&list, rows.first, rows.count, &self->arena, &decoded, &err));
            assert_int_equal(decoded.count, rows.count);
            assert_same_rows(&decoded, &texts, rows.first);
        }
    }
    assert_in_range(coded, 5, 55);
}

static void chunks_of_every_type(void **state)
{
    static const rm_type types[] = {RM_TYPE_BOOLEAN, RM_TYPE_INT,    RM_TYPE_LONG, RM_TYPE_DOUBLE,
                                    RM_TYPE_STRING,  RM_TYPE_STRING, RM_TYPE_BYTES};
    fixture *self = *state;

    for (unsigned round = 0; round < 420; round++) {
        rm_vector vector, decoded;
        rowmill_bytes body;
        start_round(self);
        vector = random_vector(&self->random, types[round % RM_COUNT(types)],
                               random_count(&self->random, 9000), &self->arena);
        randomise_states(&self->random, &vector, round % 2, &self->arena);
        ASSERT_OK(rm_chunk_encode(&self->encoder, &self->memory, &vector,
                                  (rm_compression)(round % 3), &self->stored, &err));
        ASSERT_OK(rm_chunk_body(rm_buffer_bytes(&self->stored), &self->arena, &body, &err));
        rm_open_chunk chunk;
        ASSERT_OK(rm_chunk_open(body, vector.count, &chunk, &err));
        for (int try = 0; try < 4; try++) {
            const stretch rows = some_rows(self, vector.count, try);
            ASSERT_OK(rm_chunk_decode(&chunk, rows.first, rows.count, false, &self->arena, &decoded,
                                      &err));
            assert_int_equal(decoded.count, rows.count);
            assert_same_rows(&decoded, &vector, rows.first);
        }
        body.size--;
        assert_int_equal(rm_chunk_open(body, vector.count, &chunk, &(rowmill_error){0}),
                         ROWMILL_CORRUPT);
    }
}

static void a_dictionary_that_no_row_uses(void **state)
{
    enum { ROWS = 64 };
    fixture *self = *state;
    uint32_t codes[ROWS + RM_PAD] = {0};
    rm_vector vector, decoded;
    rowmill_bytes body;

    ASSERT_OK(rm_vector_blank(RM_TYPE_STRING, ROWS, RM_NULL, &self->arena, &vector, &err));
    vector.codes = codes;
    vector.entries = 1;
    vector.states[5] = RM_ABSENT;
    ASSERT_OK(rm_chunk_encode(&self->encoder, &self->memory, &vector, RM_COMPRESS_NONE,
                              &self->stored, &err));
    ASSERT_OK(rm_chunk_body(rm_buffer_bytes(&self->stored), &self->arena, &body, &err));
    rm_open_chunk chunk;
    ASSERT_OK(rm_chunk_open(body, ROWS, &chunk, &err));
    ASSERT_OK(rm_chunk_decode(&chunk, 0, ROWS, false, &self->arena, &decoded, &err));
    assert_same_rows(&decoded, &vector, 0);
}

static rm_vector sorted_keys(fixture *self, uint32_t most)
{
    rm_vector keys = random_vector(&self->random, RM_TYPE_BYTES, random_count(&self->random, most),
                                   &self->arena);
    uint32_t *order;

    ASSERT_OK(rm_sort_rows(&keys, 0, &self->arena, &order, &err));
    ASSERT_OK(rm_vector_take(&keys, order, keys.count, &self->arena, &keys, &err));
    return keys;
}

/* Seeks about 40 of the `wanted` keys, each perhaps cut short. */
static void check_seeks(fixture *self, const rm_key_chunk *chunk, const rm_vector *keys,
                        const rm_vector *wanted)
{
    enum { MOST = 40 };
    const size_t longest = random_count(&self->random, 200);
    rowmill_bytes probes[MOST];
    uint32_t found[MOST], count = 0, expected = 0;

    for (uint32_t row = 0; row < wanted->count; row += wanted->count / MOST + 1) {
        probes[count] = rm_vector_text(wanted, row);
        probes[count].size = RM_MIN(probes[count].size, longest);
        count++;
    }
    rm_key_group group = {0};
    for (uint32_t i = 0; i < count; i++)
        ASSERT_OK(rm_key_chunk_seek(chunk, probes[i], &group, &found[i], &err));
    rm_arena_free(&group.arena);
    for (uint32_t i = 0; i < count; i++) {
        while (expected < keys->count && rm_compare(rm_vector_text(keys, expected), probes[i]) < 0)
            expected++;
        assert_int_equal(found[i], expected);
    }
}

static void key_chunks(void **state)
{
    fixture *self = *state;

    for (unsigned round = 0; round < 150; round++) {
        start_round(self);
        const rm_vector keys = sorted_keys(self, 9000), others = sorted_keys(self, 100);
        rm_key_chunk chunk;
        rm_vector decoded;
        rowmill_bytes body;
        uint32_t distinct;
        ASSERT_OK(rm_key_chunk_encode(&self->encoder, &self->memory, &keys,
                                      (rm_compression)(round % 3), &self->stored, &distinct, &err));
        ASSERT_OK(rm_chunk_body(rm_buffer_bytes(&self->stored), &self->arena, &body, &err));
        ASSERT_OK(rm_key_chunk_open(body, keys.count, &chunk, &err));
        for (int try = 0; try < 4; try++) {
            const stretch rows = some_rows(self, keys.count, try);
            ASSERT_OK(rm_key_chunk_decode(&chunk, rows.first, rows.count, true, &self->arena,
                                          &decoded, &err));
            assert_int_equal(decoded.count, rows.count);
            assert_same_rows(&decoded, &keys, rows.first);
        }
        check_seeks(self, &chunk, &keys, &keys);
        check_seeks(self, &chunk, &keys, &others);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(bits_of_every_width, set_up, tear_down),
        cmocka_unit_test_setup_teardown(strings_with_symbols_and_without, set_up, tear_down),
        cmocka_unit_test_setup_teardown(chunks_of_every_type, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_dictionary_that_no_row_uses, set_up, tear_down),
        cmocka_unit_test_setup_teardown(key_chunks, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
