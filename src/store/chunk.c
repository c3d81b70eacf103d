#include "store/chunk.h"

#include "base/cpu.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

/* How a chunk gives its rows' states. The first three say that all rows are in that rm_state. */
#define MIXED_STATES 3
/* No compressor does better than zstd's 4 bytes for 128 KiB of one byte. */
#define HIGHEST_RATIO 32768

enum { TEXT_LIST, TEXT_DICTIONARY };

void rm_encoder_free(rm_encoder *encoder)
{
    rm_arena_free(&encoder->arena);
    rm_dictionary_free(&encoder->dictionary);
    ZSTD_freeCCtx(encoder->zstd);
    encoder->zstd = NULL;
}

void rm_column_memory_free(rm_column_memory *memory)
{
    free(memory->strings.table);
    *memory = (rm_column_memory){0};
}

rowmill_status rm_chunk_compress(rm_encoder *encoder, rm_compression compression, rm_buffer *out,
                                 size_t start, rowmill_error *err)
{
    char *packed;
    size_t size;

    RM_TRY(rm_buffer_check(out, err));
    const rowmill_bytes body = rm_bytes_from(rm_buffer_bytes(out), start + 1);
    if (compression == RM_COMPRESS_NONE || body.size < 256)
        return ROWMILL_OK;
    /* With no more room than this, the compressor gives up unless it saves an eighth. */
    const size_t room = body.size - body.size / 8;
    RM_NEW(packed, &encoder->arena, room);
    if (compression == RM_COMPRESS_LZ4) {
        size = (size_t)LZ4_compress_default(body.data, packed, (int)body.size, (int)room);
    } else {
        RM_NEED(encoder->zstd || (encoder->zstd = ZSTD_createCCtx()));
        size = ZSTD_compressCCtx(encoder->zstd, packed, room, body.data, body.size, 1);
    }
    if (size == 0 || size > room)
        return ROWMILL_OK;
    out->size = start;
    rm_put_byte(out, compression);
    rm_put_varint(out, body.size);
    rm_put(out, packed, size);
    return rm_buffer_check(out, err);
}

rowmill_status rm_chunk_body(rowmill_bytes stored, rm_arena *arena, rowmill_bytes *body,
                             rowmill_error *err)
{
    rm_parser in = rm_parser_of(stored);
    const unsigned compression = rm_get_byte(&in);
    const size_t size = compression == RM_COMPRESS_NONE ? 0 : rm_get_bounded(&in, INT32_MAX);
    const rowmill_bytes rest = rm_get_bytes(&in, rm_parser_left(&in));
    char *plain;

    *body = rest;
    if (in.failed || compression > RM_COMPRESS_ZSTD || size > rest.size * HIGHEST_RATIO)
        return rm_malformed(err);
    if (compression == RM_COMPRESS_NONE)
        return ROWMILL_OK;
    RM_NEW(plain, arena, size);
    const size_t got =
        compression == RM_COMPRESS_LZ4
            ? (size_t)LZ4_decompress_safe(rest.data, plain, (int)rest.size, (int)size)
            : ZSTD_decompress(plain, size, rest.data, rest.size);
    *body = rm_bytes(plain, size);
    return got == size ? ROWMILL_OK : rm_malformed(err);
}

static unsigned summarise_states(const rm_vector *vector)
{
    uint8_t differing = 0;

    if (!vector->states)
        return RM_PRESENT;
    for (size_t i = 0, count = vector->count; i < count; i++)
        differing |= vector->states[i] ^ vector->states[0];
    return differing ? MIXED_STATES : vector->states[0];
}

static rowmill_status put_numbers(const rm_vector *vector, rm_arena *arena, rm_buffer *out,
                                  rowmill_error *err)
{
    uint64_t *offsets;

    RM_NEW(offsets, arena, vector->count);
    const rm_narrowing how = rm_narrow(vector, offsets);
    rm_put_u64(out, (uint64_t)how.base);
    rm_put_byte(out, how.scale);
    rm_pack_64(out, offsets, vector->count, how.bits);
    return ROWMILL_OK;
}

/* Codes every row, unless it turns out that too few repeat. Then *codes is NULL. */
static rowmill_status try_dictionary(rm_encoder *encoder, const rm_vector *texts, uint32_t **codes,
                                     rowmill_error *err)
{
    enum { STEP = 1024 };
    const uint32_t most = texts->count / 3 + 1;

    rm_dictionary_clear(&encoder->dictionary);
    RM_NEW(*codes, &encoder->arena, texts->count);
    for (uint32_t done = 0; done < texts->count;) {
        const rm_vector step =
            rm_vector_slice(texts, done, RM_MIN(texts->count - done, (uint32_t)STEP));
        RM_TRY(rm_dictionary_add(&encoder->dictionary, &step, *codes + done, err));
        done += step.count;
        /* n draws from d values repeat about n * n / 2d times, which shows early that d is
         * large. */
        const uint64_t repeats = done - encoder->dictionary.count;
        if (encoder->dictionary.count > most || (repeats + 4) * 8 * most < (uint64_t)done * done) {
            *codes = NULL;
            break;
        }
    }
    return ROWMILL_OK;
}

/* The entries of `texts` that present rows use, and the rows' codes among them. */
static rowmill_status compact_dictionary(const rm_vector *texts, rm_arena *arena,
                                         rm_vector *entries, uint32_t **codes, rowmill_error *err)
{
    uint32_t *renumbered, *used, count = 0;

    RM_NEW_ZERO(renumbered, arena, texts->entries);
    RM_NEW(used, arena, texts->entries);
    RM_NEW(*codes, arena, texts->count);
    for (uint32_t i = 0; i < texts->count; i++) {
        const uint32_t old = texts->codes[i];
        const bool present = rm_vector_state(texts, i) == RM_PRESENT;
        if (RM_UNLIKELY(renumbered[old] == 0) && present) {
            used[count] = old;
            renumbered[old] = ++count;
        }
        (*codes)[i] = (renumbered[old] - 1) & -(uint32_t)present;
    }
    *entries = rm_vector_entries(texts);
    return rm_vector_take(entries, used, count, arena, entries, err);
}

/* Empties the rows without a value. Their fillers could be text that was deleted. */
static rowmill_status blank_missing(rm_vector *texts, rm_arena *arena, rowmill_error *err)
{
    uint32_t *ends;

    RM_NEW(ends, arena, texts->count);
    for (size_t i = 0, count = texts->count; i < count; i++) {
        const uint32_t begin = texts->begins[i], end = texts->ends[i];
        ends[i] = texts->states[i] == RM_PRESENT ? end : begin;
    }
    texts->ends = ends;
    return ROWMILL_OK;
}

static rowmill_status put_texts(rm_encoder *encoder, rm_column_memory *memory,
                                const rm_vector *vector, rm_buffer *out, size_t *plain,
                                rowmill_error *err)
{
    rm_arena *arena = &encoder->arena;
    uint32_t *codes = NULL;
    rm_vector list;

    if (vector->codes && vector->entries <= vector->count / 16) {
        RM_TRY(compact_dictionary(vector, arena, &list, &codes, err));
    } else {
        RM_TRY(rm_vector_flatten(vector, arena, &list, err));
        if (list.states)
            RM_TRY(blank_missing(&list, arena, err));
        if (memory->skip_dictionary) {
            memory->skip_dictionary--;
        } else if (list.count > 1) {
            RM_TRY(try_dictionary(encoder, &list, &codes, err));
            memory->skip_dictionary = codes || list.count < 4096 ? 0 : 3;
        }
        if (codes)
            RM_TRY(rm_dictionary_entries(&encoder->dictionary, list.type, arena, &list, err));
    }
    rm_put_byte(out, codes ? TEXT_DICTIONARY : TEXT_LIST);
    if (codes) {
        rm_put_varint(out, list.count);
        rm_pack_32(out, codes, vector->count, rm_bit_width(list.count - 1));
    }
    return rm_put_strings(out, &list, &memory->strings, arena, plain, err);
}

rowmill_status rm_chunk_encode(rm_encoder *encoder, rm_column_memory *memory,
                               const rm_vector *vector, rm_compression compression, rm_buffer *out,
                               rowmill_error *err)
{
    const unsigned states = summarise_states(vector);
    const bool values =
        vector->type != RM_TYPE_NULL &&
        (states == MIXED_STATES ? memchr(vector->states, RM_PRESENT, vector->count) != NULL
                                : states == RM_PRESENT);
    const size_t start = out->size;
    size_t plain = 0;

    rm_arena_reset(&encoder->arena);
    rm_put_byte(out, RM_COMPRESS_NONE);
    rm_put_byte(out, values ? vector->type : RM_TYPE_NULL);
    rm_put_byte(out, states);
    if (states == MIXED_STATES)
        rm_pack_8(out, vector->states, vector->count,
                  memchr(vector->states, RM_ABSENT, vector->count) ? 2 : 1);
    if (values && rm_type_is_text(vector->type))
        RM_TRY(put_texts(encoder, memory, vector, out, &plain, err));
    else if (values)
        RM_TRY(put_numbers(vector, &encoder->arena, out, err));
    if (compression == RM_COMPRESS_NONE && plain >= 32 * RM_KIB)
        compression = RM_COMPRESS_LZ4;
    return rm_chunk_compress(encoder, compression, out, start, err);
}

RM_INLINE uint32_t largest_body(const uint32_t *values, size_t count)
{
    uint32_t most = 0;

    for (size_t i = 0; i < count; i++)
        most = RM_MAX(most, values[i]);
    return most;
}
RM_VECTORISED(uint32_t, return, largest, (const uint32_t *values, size_t count), (values, count))

rowmill_status rm_chunk_open(rowmill_bytes body, uint32_t rows, rm_open_chunk *out,
                             rowmill_error *err)
{
    rm_parser in = rm_parser_of(body);
    rm_open_chunk chunk = {.rows = rows, .type = (uint8_t)rm_get_byte(&in)};

    chunk.summary = (uint8_t)rm_get_byte(&in);
    if (chunk.type > RM_TYPE_AVRO || chunk.summary > MIXED_STATES)
        return rm_malformed(err);
    if (chunk.summary == MIXED_STATES)
        chunk.states = rm_get_packed(&in, rows, 2);
    if (rm_type_is_text(chunk.type)) {
        chunk.is_dictionary = rm_get_byte(&in) == TEXT_DICTIONARY;
        const uint32_t entries = chunk.is_dictionary ? (uint32_t)rm_get_bounded(&in, rows) : rows;
        if (chunk.is_dictionary)
            chunk.values = rm_get_packed(&in, rows, 32);
        rm_get_strings(&in, entries, &chunk.strings);
    } else if (chunk.type != RM_TYPE_NULL) {
        chunk.narrowing.base = (int64_t)rm_get_u64(&in);
        chunk.narrowing.scale = (uint8_t)rm_get_byte(&in);
        chunk.values = rm_get_packed(&in, rows, 64);
    }
    if (in.failed ||
        (chunk.narrowing.scale > RM_LARGEST_SCALE && chunk.narrowing.scale != RM_UNSCALED))
        return rm_malformed(err);
    *out = chunk;
    return ROWMILL_OK;
}

static uint32_t entry_of(const rm_open_chunk *chunk, uint32_t row)
{
    return chunk->is_dictionary
               ? (uint32_t)RM_MIN(rm_packed_at(chunk->values, row), chunk->strings.count)
               : row;
}

static rowmill_status decode_texts(const rm_open_chunk *chunk, uint32_t first, uint32_t count,
                                   rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    const uint32_t entries = chunk->strings.count;
    uint32_t *codes;

    /* A lookup of one row decodes one entry. */
    if (!chunk->is_dictionary || count == 1)
        return rm_strings_decode(&chunk->strings, entry_of(chunk, first), count, arena, out, err);
    RM_NEW(codes, arena, count);
    rm_unpack_32(chunk->values, first, count, codes);
    if (largest(codes, count) >= entries)
        return rm_malformed(err);
    RM_TRY(rm_strings_decode(&chunk->strings, 0, entries, arena, out, err));
    out->codes = codes;
    out->entries = entries;
    return ROWMILL_OK;
}

rowmill_status rm_chunk_decode(const rm_open_chunk *chunk, uint32_t first, uint32_t count,
                               bool states_only, rm_arena *arena, rm_vector *out,
                               rowmill_error *err)
{
    const rm_type type = states_only ? RM_TYPE_NULL : (rm_type)chunk->type;
    uint8_t *states = NULL;

    if (chunk->summary != RM_PRESENT || type == RM_TYPE_NULL) {
        RM_NEW(states, arena, count);
        if (chunk->summary == MIXED_STATES)
            rm_unpack_8(chunk->states, first, count, states);
        else
            memset(states, chunk->summary, count);
        if (chunk->states.bits == 2 && memchr(states, MIXED_STATES, count))
            return rm_malformed(err);
    }
    *out = (rm_vector){0};
    if (rm_type_is_text(type)) {
        RM_TRY(decode_texts(chunk, first, count, arena, out, err));
    } else if (type != RM_TYPE_NULL) {
        RM_NEW(out->words, arena, count);
        rm_unpack_64(chunk->values, first, count, out->words);
        rm_widen(chunk->narrowing, out->words, count);
    }
    out->type = type;
    out->count = count;
    out->states = states;
    return ROWMILL_OK;
}

rowmill_status rm_chunk_gather(const rm_open_chunk *chunk, uint32_t first, const uint32_t *rows,
                               uint32_t count, bool states_only, rm_arena *arena, rm_vector *out,
                               rowmill_error *err)
{
    rm_vector *singles;

    if (chunk->summary == RM_PRESENT && !states_only && chunk->type != RM_TYPE_NULL &&
        !rm_type_is_text(chunk->type)) {
        RM_TRY(rm_vector_new(chunk->type, count, arena, out, err));
        for (uint32_t i = 0; i < count; i++)
            out->words[i] = rm_packed_at(chunk->values, first + rows[i]);
        rm_widen(chunk->narrowing, out->words, count);
        return ROWMILL_OK;
    }
    RM_NEW(singles, arena, count);
    for (uint32_t i = 0; i < count; i++)
        RM_TRY(rm_chunk_decode(chunk, first + rows[i], 1, states_only, arena, &singles[i], err));
    return rm_vector_concat(singles, count, arena, out, err);
}

void rm_chunks_prefetch(const rm_open_chunk *chunks, size_t count, uint32_t row)
{
    for (const rm_open_chunk *chunk = chunks; chunk < chunks + count; chunk++) {
        rm_packed_prefetch(chunk->states, row);
        rm_packed_prefetch(chunk->values, row);
        if (!chunk->is_dictionary)
            rm_packed_prefetch(chunk->strings.offsets, row / RM_STREAM_GROUP);
    }
    for (const rm_open_chunk *chunk = chunks; chunk < chunks + count; chunk++)
        if (chunk->strings.count)
            rm_strings_prefetch(&chunk->strings, entry_of(chunk, row));
}
