#include "store/string_list.h"

#include "base/cpu.h"

#include <stdlib.h>

/* Below this a symbol table costs more than it saves. */
#define FEWEST_CODED_BYTES (32 * RM_KIB)
/* Above this average, strings have repeats of their own that a general compressor finds. */
#define LONGEST_CODED_AVERAGE 400

RM_INLINE size_t count_end_marks_body(rowmill_bytes bytes)
{
    size_t total = 0;

    for (size_t at = 0; at < bytes.size; at += 32768) {
        uint16_t count = 0;
        for (size_t i = at, end = RM_MIN(at + 32768, bytes.size); i < end; i++)
            count += (uint8_t)bytes.data[i] == RM_STRING_END;
        total += count;
    }
    return total;
}
RM_VECTORISED(size_t, return, count_end_marks, (rowmill_bytes bytes), (bytes))

/* Lays the texts end to end, with end marks or without, noting where each group starts. */
RM_INLINE void join(const rm_vector *texts, bool marks, char *out, uint32_t *starts)
{
    enum { AHEAD = 32 };
    const rm_vector rows = *texts;
    uint32_t at = 0;

    for (uint32_t first = 0; first < rows.count; first += RM_STREAM_GROUP) {
        *starts++ = at;
        for (uint32_t i = first + AHEAD; i < RM_MIN(first + AHEAD + RM_STREAM_GROUP, rows.count);
             i++) {
            __builtin_prefetch(rows.text + rows.begins[i]);
            __builtin_prefetch(rows.text + rows.begins[i] + 31);
        }
        for (uint32_t i = first, end = RM_MIN(first + RM_STREAM_GROUP, rows.count); i < end; i++) {
            const rowmill_bytes text = rm_vector_entry(&rows, i);
            rm_copy_padded(out + at, text.data, text.size);
            at += (uint32_t)text.size;
            if (marks)
                out[at++] = (char)RM_STRING_END;
        }
    }
    *starts = at;
}

/* Encodes with the remembered table, unless the data has drifted away from it. */
static rowmill_status encode(const rm_stream *stream, rm_strings_memory *memory, rm_arena *arena,
                             rowmill_bytes *codes, uint32_t *offsets, rowmill_error *err)
{
    const double size = stream->starts[stream->groups];

    if (memory->table) {
        const rm_arena_mark mark = rm_arena_save(arena);
        RM_TRY(rm_symbols_encode(memory->table, stream, arena, codes, offsets, err));
        if ((double)codes->size <= size * memory->ratio * 1.1)
            return ROWMILL_OK;
        rm_arena_rewind(arena, mark);
    } else {
        RM_NEED(memory->table = calloc(1, sizeof *memory->table));
    }
    RM_TRY(rm_symbols_train(stream, arena, memory->table, err));
    RM_TRY(rm_symbols_encode(memory->table, stream, arena, codes, offsets, err));
    memory->ratio = (double)codes->size / size;
    return ROWMILL_OK;
}

/* Sets *done to false, and writes nothing, if symbols do not suit these texts. */
static rowmill_status put_coded(rm_buffer *out, const rm_vector *texts, size_t size,
                                rm_strings_memory *memory, rm_arena *arena, bool *done,
                                rowmill_error *err)
{
    const size_t groups = rm_divide_up(texts->count, RM_STREAM_GROUP);
    uint32_t *starts, *offsets;
    rowmill_bytes codes;
    char *text;

    *done = false;
    RM_NEW(starts, arena, groups + 1);
    RM_NEW(offsets, arena, groups + 2);
    RM_NEW(text, arena, size + texts->count);
    join(texts, true, text, starts);
    if (count_end_marks(rm_bytes(text, size + texts->count)) != texts->count)
        return ROWMILL_OK;
    RM_TRY(encode(&(rm_stream){text, starts, groups}, memory, arena, &codes, offsets, err));
    if (codes.size > size - size / 8)
        return ROWMILL_OK;
    rm_put_byte(out, true);
    rm_put_symbols(out, memory->table);
    rm_pack_32(out, offsets, groups, rm_bit_width(codes.size));
    rm_put_sized(out, codes);
    *done = true;
    return ROWMILL_OK;
}

static rowmill_status put_plain(rm_buffer *out, const rm_vector *texts, size_t size,
                                uint32_t longest, rm_arena *arena, rowmill_error *err)
{
    const size_t groups = rm_divide_up(texts->count, RM_STREAM_GROUP);
    uint32_t *starts, *lengths;
    char *text;

    RM_NEW(starts, arena, groups + 1);
    RM_NEW(lengths, arena, texts->count);
    RM_NEW(text, arena, size);
    join(texts, false, text, starts);
    for (size_t i = 0, count = texts->count; i < count; i++)
        lengths[i] = texts->ends[i] - texts->begins[i];
    rm_put_byte(out, false);
    rm_pack_32(out, lengths, texts->count, rm_bit_width(longest));
    rm_pack_32(out, starts, groups, rm_bit_width(size));
    rm_put_sized(out, rm_bytes(text, size));
    return ROWMILL_OK;
}

rowmill_status rm_put_strings(rm_buffer *out, const rm_vector *texts, rm_strings_memory *memory,
                              rm_arena *arena, size_t *plain, rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(arena);
    const size_t size = rm_vector_text_size(texts);
    const uint32_t longest = rm_vector_lengths(texts).longest;
    bool coded = false;

    rm_put_varint(out, size);
    rm_put_varint(out, longest);
    if (memory && size >= (memory->table ? FEWEST_CODED_BYTES / 4 : FEWEST_CODED_BYTES) &&
        size / texts->count <= LONGEST_CODED_AVERAGE)
        RM_TRY(put_coded(out, texts, size, memory, arena, &coded, err));
    rm_arena_rewind(arena, mark);
    if (!coded)
        RM_TRY(put_plain(out, texts, size, longest, arena, err));
    rm_arena_rewind(arena, mark);
    *plain = coded ? 0 : size;
    return ROWMILL_OK;
}

void rm_get_strings(rm_parser *in, uint32_t count, rm_strings *out)
{
    *out = (rm_strings){.count = count};
    out->text_size = rm_get_bounded(in, INT32_MAX);
    out->longest = (uint32_t)rm_get_bounded(in, out->text_size);
    out->coded = rm_get_byte(in);
    if (out->coded)
        out->symbols = rm_get_symbols(in);
    else
        out->lengths = rm_get_packed(in, count, 32);
    out->offsets = rm_get_packed(in, rm_divide_up(count, RM_STREAM_GROUP), 32);
    out->bytes = rm_get_sized(in);
    /* A code stands for 8 bytes at most. */
    in->failed |= out->text_size > 8 * out->bytes.size;
}

rowmill_status rm_strings_decode(const rm_strings *strings, uint32_t first, uint32_t count,
                                 rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    /* Reading starts with the group that holds the first string. */
    const uint32_t before = count ? first % RM_STREAM_GROUP : 0, lead = strings->coded ? 0 : before,
                   total = lead + count;
    const size_t offset = count ? rm_packed_at(strings->offsets, first / RM_STREAM_GROUP) : 0;
    const size_t capacity =
        strings->coded ? RM_MIN(strings->text_size, (size_t)total * strings->longest) : 0;
    char *text;

    if (offset > strings->bytes.size || (size_t)first + count > strings->count)
        return rm_malformed(err);
    const rowmill_bytes stored = rm_bytes_from(strings->bytes, offset);
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, total, capacity, arena, out, &text, err));
    if (strings->coded) {
        const rowmill_bytes codes = rm_symbols_skip(&strings->symbols, stored, before);
        if (!rm_symbols_decode(&strings->symbols, codes, total, text, capacity, out->ends))
            return rm_malformed(err);
    } else {
        uint32_t *ends = out->ends;
        size_t end = 0;
        rm_unpack_32(strings->lengths, first - lead, total, ends);
        for (uint32_t i = 0; i < total; i++)
            ends[i] = (uint32_t)(end += ends[i]);
        if (end > stored.size)
            return rm_malformed(err);
        out->text = stored.data;
    }
    rm_vector_drop_lead(out, lead);
    return ROWMILL_OK;
}

void rm_strings_prefetch(const rm_strings *strings, uint32_t index)
{
    enum { LINE = 64, LINES = 3 };

    if (index >= strings->count)
        return;
    rm_packed_prefetch(strings->lengths, index);
    const size_t offset = rm_packed_at(strings->offsets, index / RM_STREAM_GROUP);
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch(strings->bytes.data + RM_MIN(offset + line * LINE, strings->bytes.size));
}
