/* A piece is a count of rows (4 bytes), then for each column a byte of flags and what those call
 * for: a state for each row; for numbers a scale, a base and offsets of 0 to 8 bytes; for text
 * lengths of 1 or 4 bytes and then the bytes. */
#include "engine/piece.h"

#include "base/cpu.h"

enum { SIZE_MASK = 15, HAS_STATES = 16, HAS_BASE = 32, HAS_SCALE = 64, OMITTED = 128 };

struct rm_packed_column {
    rm_vector vector; /* text without codes, or numbers as offsets */
    rm_narrowing how;
    uint8_t flags;
    bool is_short; /* no text is longer than rm_copy_padded copies anyway */
};

RM_INLINE uint32_t longest_of_body(const uint32_t *begins, const uint32_t *ends, size_t count)
{
    uint32_t longest = 0;

    for (size_t i = 0; i < count; i++)
        longest = RM_MAX(longest, ends[i] - begins[i]);
    return longest;
}
RM_VECTORISED(uint32_t, return, longest_of,
              (const uint32_t *begins, const uint32_t *ends, size_t count), (begins, ends, count))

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

rowmill_status rm_packer_prepare(const rm_batch *batch, rm_arena *arena, rm_packer *out,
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
            const uint32_t longest = longest_of(vector->begins, vector->ends, vector->count);
            column->flags |= longest > UINT8_MAX ? 4 : 1;
            column->is_short = longest <= 16;
            out->body_size += rm_vector_text_size(vector);
        } else if (vector->count && vector->type != RM_TYPE_NULL) {
            RM_TRY(prepare_numbers(column, arena, err));
        }
        out->body_size +=
            (size_t)vector->count * ((column->flags & SIZE_MASK) + (vector->states != NULL));
    }
    return ROWMILL_OK;
}

RM_INLINE char *pack_texts(const rm_vector *texts, size_t length_size, bool is_short,
                           const uint32_t *rows, size_t count, char *lengths)
{
    const uint32_t *begins = texts->begins, *ends = texts->ends;
    const char *text = texts->text;
    char *out = lengths + length_size * count;

    for (size_t i = 0; i < count; i++) {
        const uint32_t begin = begins[rows[i]], size = ends[rows[i]] - begin;
        if (length_size == 1)
            lengths[i] = (char)size;
        else
            rm_store32(lengths + 4 * i, size);
        if (is_short)
            memcpy(out, text + begin, 16);
        else
            rm_copy_padded(out, text + begin, size);
        out += size;
    }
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
            out = column->is_short ? pack_texts(&column->vector, 1, true, rows, count, out)
                  : size == 1      ? pack_texts(&column->vector, 1, false, rows, count, out)
                                   : pack_texts(&column->vector, 4, false, rows, count, out);
            continue;
        }
        *out = (char)column->how.scale;
        out += (flags & HAS_SCALE) != 0;
        rm_store64(out, (uint64_t)column->how.base);
        out += flags & HAS_BASE ? 8 : 0;
        const uint64_t *offsets = column->vector.words;
        for (size_t i = 0; size && i < count; i++, out += size)
            rm_store64(out, offsets[rows[i]]);
    }
    return out;
}

/* Where a column stands in its decoding: the rows from `scaled_from` on share a scale, and are
 * divided by it together. */
typedef struct progress {
    uint32_t scaled_from;
    uint8_t scale;
} progress;

static void end_scale(rm_vector *column, progress *state, uint32_t row, uint8_t next)
{
    if (state->scale != RM_UNSCALED)
        rm_widen((rm_narrowing){.scale = state->scale}, column->words + state->scaled_from,
                 row - state->scaled_from);
    *state = (progress){row, next};
}

RM_INLINE const char *unpack_numbers(const char *in, unsigned flags, uint32_t row, size_t count,
                                     rm_vector *column, progress *state)
{
    const uint8_t scale = flags & HAS_SCALE ? (uint8_t)*in++ : RM_UNSCALED;
    const uint64_t base = flags & HAS_BASE ? rm_load64(in) : 0;
    const size_t size = flags & SIZE_MASK;
    const uint64_t mask = rm_low_bits(8 * (unsigned)size);
    uint64_t *words = column->words + row;

    in += flags & HAS_BASE ? 8 : 0;
    if (RM_UNLIKELY(scale != state->scale))
        end_scale(column, state, row, scale);
    for (size_t i = 0; i < count; i++, in += size)
        words[i] = (rm_load64(in) & mask) + base;
    return in;
}

RM_INLINE const char *unpack_texts(const char *in, size_t size, uint32_t row, size_t count,
                                   const rm_vector *column)
{
    uint32_t *begins = column->begins + row, *ends = column->ends + row;
    uint32_t at = (uint32_t)(in + size * count - column->text);

    for (size_t i = 0; size == 1 && i < count; i++) {
        begins[i] = at;
        ends[i] = at += (unsigned char)in[i];
    }
    for (size_t i = 0; size != 1 && i < count; i++) {
        begins[i] = at;
        ends[i] = at += size ? rm_load32(in + 4 * i) : 0;
    }
    return column->text + at;
}

/* Gives a column its arrays when its first values turn up, at `row`. */
static rowmill_status start_column(rm_vector *column, rm_type type, const char *text, uint32_t row,
                                   uint32_t rows, rm_arena *arena, rowmill_error *err)
{
    *column = (rm_vector){.type = type, .count = rows, .text = text};
    if (rm_type_is_text(type)) {
        RM_NEW(column->begins, arena, rows);
        RM_NEW(column->ends, arena, rows);
        memset(column->begins, 0, row * sizeof *column->begins);
        memset(column->ends, 0, row * sizeof *column->ends);
    } else if (type != RM_TYPE_NULL) {
        RM_NEW(column->words, arena, rows);
        memset(column->words, 0, row * sizeof *column->words);
    }
    return ROWMILL_OK;
}

rowmill_status rm_unpack_pieces(rowmill_bytes pieces, uint32_t rows, const rm_type *types,
                                uint32_t width, rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    const char *in = pieces.data;
    progress *states;

    *out = (rm_batch){.count = rows, .width = width};
    RM_NEW_ZERO(out->columns, arena, width);
    RM_NEW(states, arena, width);
    for (uint32_t c = 0; c < width; c++)
        states[c] = (progress){0, RM_UNSCALED};
    for (uint32_t row = 0, count; row < rows; row += count) {
        count = rm_load32(in);
        in += 4;
        for (uint32_t c = 0; c < width; c++) {
            const unsigned flags = (unsigned char)*in++;
            rm_vector *column = &out->columns[c];

            if (RM_UNLIKELY(column->count == 0)) {
                if (flags & OMITTED)
                    continue;
                RM_TRY(start_column(column, types[c], pieces.data, row, rows, arena, err));
            }
            if (flags & HAS_STATES) {
                if (!column->states)
                    RM_NEW_ZERO(column->states, arena, rows);
                memcpy(column->states + row, in, count);
                in += count;
            }
            if (rm_type_is_text(column->type))
                in = unpack_texts(in, flags & SIZE_MASK, row, count, column);
            else if (column->type != RM_TYPE_NULL)
                in = unpack_numbers(in, flags, row, count, column, &states[c]);
        }
    }
    for (uint32_t c = 0; c < width; c++)
        end_scale(&out->columns[c], &states[c], rows, RM_UNSCALED);
    return ROWMILL_OK;
}
