/* A piece is a count of rows (4 bytes), then for each column a byte of flags and what those call
 * for: a state for each row; for numbers a scale, a base and offsets of 0 to 8 bytes; for text
 * lengths of 1 or 4 bytes and then the bytes. In abridged pieces, text may first have a prefix that
 * all rows share, after a byte for its size; and there may be one length for all rows. */
#include "engine/piece.h"

#include "base/scatter.h"
#include "store/bitpack.h"

#include <stdlib.h>

/* From here on, a call that unpacks with vector instructions pays. */
#define MANY_ROWS 256
/* A shorter one saves less than it costs to put it back. */
#define SHORTEST_PREFIX 16

enum { SIZE_MASK = 15, HAS_STATES = 16, HAS_BASE = 32, HAS_SCALE = 64, OMITTED = 128 };
enum { HAS_PREFIX = HAS_BASE, HAS_ONE_LENGTH = HAS_SCALE };

struct rm_packed_column {
    rm_vector vector; /* text without codes, or numbers as offsets */
    rm_narrowing how;
    uint8_t flags;
    bool is_short;  /* no text is longer than rm_copy_padded copies anyway */
    uint8_t length; /* of every text, with HAS_ONE_LENGTH */
    rowmill_bytes prefix;
};

static rowmill_status prepare_numbers(rm_packed_column *column, rm_arena *arena, rowmill_error *err)
{
    const size_t count = column->vector.count;
    uint64_t *offsets;

    RM_NEW(offsets, arena, count);
    column->how = rm_narrow(&column->vector, offsets);
    column->vector.words = offsets;
    const unsigned size = (column->how.bits + 7U) / 8;
    const uint64_t base = (uint64_t)column->how.base;
    /* Small numbers need no base, which in a short piece would outweigh them. */
    if (base && size < 8 && base < rm_low_bits(8 * size) &&
        base + rm_low_bits(column->how.bits) <= rm_low_bits(8 * size)) {
        for (size_t i = 0; i < count; i++)
            offsets[i] += base;
        column->how.base = 0;
    }
    column->flags |= size | (column->how.base ? HAS_BASE : 0) |
                     (column->how.scale != RM_UNSCALED ? HAS_SCALE : 0);
    return ROWMILL_OK;
}

static rowmill_bytes prefix_of(const rm_vector *texts, size_t longest)
{
    rowmill_bytes prefix = rm_bytes(rm_vector_entry(texts, 0).data, RM_MIN(longest, UINT8_MAX));

    for (size_t row = 1; row < texts->count && prefix.size >= SHORTEST_PREFIX; row++)
        prefix.size = rm_shared_prefix(prefix, rm_vector_entry(texts, row));
    prefix.size = prefix.size >= SHORTEST_PREFIX ? prefix.size : 0;
    return prefix;
}

static rowmill_status prepare_texts(rm_packed_column *column, bool abridges, rm_arena *arena,
                                    rowmill_error *err)
{
    rm_vector *texts = &column->vector;
    const rm_lengths lengths = rm_vector_lengths(texts);
    uint32_t *begins;

    if (abridges)
        column->prefix = prefix_of(texts, lengths.shortest);
    const uint32_t cut = (uint32_t)column->prefix.size, longest = lengths.longest - cut;
    column->flags |= (longest > UINT8_MAX ? 4 : 1) | (cut ? HAS_PREFIX : 0);
    column->is_short = longest <= 16;
    column->length = (uint8_t)longest;
    if (abridges && column->is_short && lengths.shortest == lengths.longest)
        column->flags |= HAS_ONE_LENGTH;
    if (cut == 0)
        return ROWMILL_OK;
    RM_NEW(begins, arena, texts->count);
    for (size_t row = 0, count = texts->count; row < count; row++)
        begins[row] = texts->begins[row] + cut;
    texts->begins = begins;
    return ROWMILL_OK;
}

static rowmill_status prepare(const rm_batch *batch, bool abridges, rm_arena *arena, rm_packer *out,
                              rowmill_error *err)
{
    *out = (rm_packer){.width = batch->width, .piece_overhead = 4 + 10 * (size_t)batch->width};
    RM_NEW_ZERO(out->columns, arena, batch->width);
    for (uint32_t c = 0; c < batch->width; c++) {
        rm_packed_column *column = &out->columns[c];
        rm_vector *vector = &column->vector;

        RM_TRY(rm_vector_flatten(&batch->columns[c], arena, vector, err));
        column->flags = vector->count == 0 ? OMITTED : vector->states ? HAS_STATES : 0;
        if (vector->count && rm_type_is_text(vector->type)) {
            RM_TRY(prepare_texts(column, abridges, arena, err));
            out->piece_overhead += column->prefix.size;
            out->left_out += column->prefix.size;
            out->body_size += rm_vector_text_size(vector);
        } else if (vector->count && vector->type != RM_TYPE_NULL) {
            RM_TRY(prepare_numbers(column, arena, err));
        }
        out->body_size +=
            (size_t)vector->count * ((column->flags & SIZE_MASK) + (vector->states != NULL));
    }
    return ROWMILL_OK;
}

rowmill_status rm_packer_prepare(const rm_batch *batch, rm_arena *arena, rm_packer *out,
                                 rowmill_error *err)
{
    return prepare(batch, false, arena, out, err);
}

rowmill_status rm_packer_prepare_abridged(const rm_batch *batch, rm_arena *arena, rm_packer *out,
                                          rowmill_error *err)
{
    return prepare(batch, true, arena, out, err);
}

RM_INLINE char *pack_texts(const rm_vector *texts, size_t length_size, bool is_short,
                           const uint32_t *rows, size_t count, char *lengths)
{
    const uint32_t *begins = texts->begins, *ends = texts->ends;
    const char *text = texts->text;
    char *out = lengths + length_size * count;

    RM_SCATTER(i, count, size, ends[rows[i]] - begins[rows[i]], {
        const char *from = text + begins[rows[i]];
        memcpy(lengths + length_size * i, &size, length_size);
        if (is_short)
            memcpy(out, from, 16);
        else
            rm_copy_padded(out, from, size);
        out += size;
    });
    return out;
}

RM_INLINE char *pack_text_column(const rm_packed_column *column, const uint32_t *rows, size_t count,
                                 char *out)
{
    const uint32_t *begins = column->vector.begins;
    const char *text = column->vector.text;
    const size_t length = column->length;

    if (column->flags & HAS_PREFIX) {
        *out++ = (char)column->prefix.size;
        out = mempcpy(out, column->prefix.data, column->prefix.size);
    }
    if (!(column->flags & HAS_ONE_LENGTH))
        return column->is_short ? pack_texts(&column->vector, 1, true, rows, count, out)
               : (column->flags & SIZE_MASK) == 1
                   ? pack_texts(&column->vector, 1, false, rows, count, out)
                   : pack_texts(&column->vector, 4, false, rows, count, out);
    *out++ = (char)length;
    for (size_t i = 0; i < count; i++, out += length)
        memcpy(out, text + begins[rows[i]], 16);
    return out;
}

char *rm_pack_piece(const rm_packer *packer, const uint32_t *rows, uint32_t count, char *out)
{
    rm_store32(out, count);
    out += 4;
    for (const rm_packed_column *column = packer->columns, *end = column + packer->width;
         column < end; column++) {
        const unsigned flags = column->flags;
        const size_t size = flags & SIZE_MASK;

        *out++ = (char)flags;
        if (flags & HAS_STATES) {
            const uint8_t *states = column->vector.states;
            for (size_t i = 0; i < count; i++)
                *out++ = (char)states[rows[i]];
        }
        if (size && rm_type_is_text(column->vector.type)) {
            out = pack_text_column(column, rows, count, out);
            continue;
        }
        *out = (char)column->how.scale;
        out += (flags & HAS_SCALE) != 0;
        rm_store64(out, (uint64_t)column->how.base);
        out += flags & HAS_BASE ? 8 : 0;
        const uint64_t *offsets = column->vector.words;
        const size_t numbers = size ? count : 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < numbers; i++, out += size)
            rm_store64(out, offsets[rows[i]]);
    }
    return out;
}

/* The rows from `scaled_from` on share a scale, and are divided by it together. Each column's text
 * lies by itself, so that work on one column stays within the processor's cache. */
typedef struct rm_unpacked_column {
    uint32_t scaled_from;
    uint8_t scale;
    rm_buffer text;
} unpacked_column;

static void end_scale(rm_vector *column, unpacked_column *state, uint32_t row, uint8_t next)
{
    if (state->scale != RM_UNSCALED)
        rm_widen((rm_narrowing){.scale = state->scale}, column->words + state->scaled_from,
                 row - state->scaled_from);
    state->scaled_from = row;
    state->scale = next;
}

RM_INLINE const char *unpack_numbers(const char *in, unsigned flags, uint32_t row, size_t count,
                                     rm_vector *column, unpacked_column *state)
{
    const uint8_t scale = flags & HAS_SCALE ? (uint8_t)*in++ : RM_UNSCALED;
    const uint64_t base = flags & HAS_BASE ? rm_load64(in) : 0;
    const size_t size = flags & SIZE_MASK;
    const uint64_t mask = rm_low_bits(8 * (unsigned)size);
    uint64_t *words = column->words + row;

    in += flags & HAS_BASE ? 8 : 0;
    if (RM_UNLIKELY(scale != state->scale))
        end_scale(column, state, row, scale);
    if (count >= MANY_ROWS) {
        rm_unpack_64((rm_packed){in, 8 * (unsigned)size}, 0, count, words);
        if (base)
            rm_widen((rm_narrowing){.base = (int64_t)base, .scale = RM_UNSCALED}, words, count);
        return in + size * count;
    }
    for (size_t i = 0; i < count; i++, in += size)
        words[i] = (rm_load64(in) & mask) + base;
    return in;
}

/* `ends` comes without the prefixes, and leaves with them. */
static void put_prefixed(rowmill_bytes prefix, const char *rests, size_t count, uint32_t *ends,
                         rm_buffer *text)
{
    uint32_t begin = ends[-1];
    char *to = rm_buffer_room(text, ends[count - 1] - begin + count * prefix.size);

    for (size_t i = 0; to && i < count; i++) {
        const size_t size = ends[i] - begin;
        for (size_t at = 0; at < prefix.size; at += 32)
            memcpy(to + at, prefix.data + at, 32);
        rm_copy_padded(to + prefix.size, rests, size);
        rests += size;
        to += prefix.size + size;
        begin = ends[i];
        ends[i] = (uint32_t)(text->size = (size_t)(to - text->data));
    }
}

RM_INLINE const char *unpack_texts(const char *in, unsigned flags, size_t count, uint32_t *ends,
                                   rm_buffer *text)
{
    const rowmill_bytes prefix = {in + 1, flags & HAS_PREFIX ? (unsigned char)*in : 0};
    const size_t size = flags & SIZE_MASK;
    const uint32_t start = ends[-1];
    uint32_t at = start;

    in += prefix.size ? 1 + prefix.size : 0;
    if (flags & HAS_ONE_LENGTH) {
        const uint32_t length = (unsigned char)*in++;
        for (size_t i = 0; i < count; i++)
            ends[i] = at += length;
    } else {
        for (size_t i = 0; size == 1 && i < count; i++)
            ends[i] = at += (unsigned char)in[i];
        for (size_t i = 0; size != 1 && i < count; i++)
            ends[i] = at += size ? rm_load32(in + 4 * i) : 0;
        in += size * count;
    }
    if (prefix.size)
        put_prefixed(prefix, in, count, ends, text);
    else
        rm_put(text, in, at - start);
    return in + (at - start);
}

/* Gives a column its arrays when its first values turn up. */
static rowmill_status start_column(const rm_unpacker *self, uint32_t index, rowmill_error *err)
{
    rm_vector *column = &self->batch.columns[index];

    *column = (rm_vector){.type = self->types[index], .count = self->batch.count};
    if (rm_type_is_text(column->type)) {
        RM_NEW(column->begins, self->arena, column->count + 1);
        memset(column->begins, 0, (self->row + 1) * sizeof *column->begins);
        column->ends = column->begins + 1;
    } else if (column->type != RM_TYPE_NULL) {
        RM_NEW(column->words, self->arena, column->count);
        memset(column->words, 0, self->row * sizeof *column->words);
    }
    return ROWMILL_OK;
}

rowmill_status rm_unpacker_start(rm_unpacker *self, uint32_t rows, const rm_type *types,
                                 uint32_t width, rm_arena *arena, rowmill_error *err)
{
    if (self->capacity < width) {
        rm_unpacker_free(self);
        RM_NEED(self->columns = calloc(width, sizeof *self->columns));
        self->capacity = width;
    }
    self->batch = (rm_batch){.count = rows, .width = width};
    self->types = types;
    self->arena = arena;
    self->row = 0;
    RM_NEW_ZERO(self->batch.columns, arena, width);
    for (uint32_t c = 0; c < width; c++) {
        self->columns[c].scale = RM_UNSCALED;
        self->columns[c].text.size = 0;
    }
    return ROWMILL_OK;
}

rowmill_status rm_unpacker_add(rm_unpacker *self, rowmill_bytes pieces, rowmill_error *err)
{
    for (const char *in = pieces.data; in < pieces.data + pieces.size;) {
        const uint32_t count = rm_load32(in), row = self->row;

        in += 4;
        for (uint32_t c = 0; c < self->batch.width; c++) {
            const unsigned flags = (unsigned char)*in++;
            rm_vector *column = &self->batch.columns[c];

            if (RM_UNLIKELY(column->count == 0)) {
                if (flags & OMITTED)
                    continue;
                RM_TRY(start_column(self, c, err));
            }
            if (flags & HAS_STATES) {
                if (!column->states)
                    RM_NEW_ZERO(column->states, self->arena, column->count);
                memcpy(column->states + row, in, count);
                in += count;
            }
            if (rm_type_is_text(column->type)) {
                in = unpack_texts(in, flags, count, column->ends + row, &self->columns[c].text);
                RM_TRY(rm_buffer_check(&self->columns[c].text, err));
            } else if (column->type != RM_TYPE_NULL) {
                in = unpack_numbers(in, flags, row, count, column, &self->columns[c]);
            }
        }
        self->row += count;
    }
    return ROWMILL_OK;
}

rm_batch rm_unpacker_finish(rm_unpacker *self)
{
    for (uint32_t c = 0; c < self->batch.width; c++) {
        end_scale(&self->batch.columns[c], &self->columns[c], self->batch.count, RM_UNSCALED);
        self->batch.columns[c].text = rm_buffer_bytes(&self->columns[c].text).data;
    }
    return self->batch;
}

void rm_unpacker_free(rm_unpacker *self)
{
    for (uint32_t c = 0; c < self->capacity; c++)
        rm_buffer_free(&self->columns[c].text);
    free(self->columns);
    *self = (rm_unpacker){0};
}
