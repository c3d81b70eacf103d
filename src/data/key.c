#include "base/cpu.h"
#include "data/key_parts.h"

RM_INLINE bool has_low_byte_body(rowmill_bytes bytes)
{
    unsigned char lowest = 0xff;

    for (size_t i = 0; i < bytes.size; i++)
        lowest = RM_MIN(lowest, (unsigned char)bytes.data[i]);
    return lowest <= RM_KEY_ESCAPE;
}
RM_VECTORISED(bool, return, has_low_byte, (rowmill_bytes bytes), (bytes))

bool rm_needs_escapes(const rm_vector *texts)
{
    if (!has_low_byte(rm_vector_text_span(texts)))
        return false;
    /* Views may have other bytes between them. */
    for (uint32_t i = 0; i < texts->count; i++) {
        const rowmill_bytes text = rm_vector_text(texts, i);
        if (rm_plain_length(text) < text.size)
            return true;
    }
    return false;
}

char *rm_put_escaped(char *out, rowmill_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        const bool low = (unsigned char)text.data[i] <= RM_KEY_ESCAPE;
        *out = RM_KEY_ESCAPE;
        out += low;
        *out++ = (char)(text.data[i] + low);
    }
    return out;
}

void rm_key_put_part(rm_buffer *out, const rm_value *value)
{
    if (!rm_type_is_text(value->type)) {
        rm_put_u64(out, __builtin_bswap64(rm_ordered_word(value->type, (uint64_t)value->integer)));
        return;
    }
    char *room = rm_buffer_room(out, 2 * value->text.size + 1);
    if (!room)
        return;
    char *end = rm_put_escaped(room, value->text);
    *end++ = '\0';
    out->size += (size_t)(end - room);
}

RM_INLINE char *put_part(char *out, const rm_vector *values, uint32_t row, bool nullable,
                         bool escape, bool last)
{
    if (nullable) {
        const bool present = rm_vector_state(values, row) == RM_PRESENT;
        *out++ = (char)present;
        if (!present)
            return out;
    }
    if (!rm_type_is_text(values->type)) {
        rm_store64(out, __builtin_bswap64(rm_ordered_word(values->type, values->words[row])));
        return out + 8;
    }
    const rowmill_bytes text = rm_vector_text(values, row);
    if (escape) {
        out = rm_put_escaped(out, text);
    } else {
        rm_copy_padded(out, text.data, text.size);
        out += text.size;
    }
    *out = '\0';
    return out + !last;
}

rowmill_status rm_keys_encode(const rm_key_format *format, const rm_vector *parts, uint32_t rows,
                              rm_arena *arena, rm_vector *keys, rowmill_error *err)
{
    const uint32_t count = format->count;
    bool *escape;
    size_t size = 0;
    char *text;

    if (format->is_transient)
        return rm_transient_keys_encode(format, parts, rows, arena, keys, err);
    RM_NEW(escape, arena, count);
    for (uint32_t p = 0; p < count; p++) {
        const bool is_text = rm_type_is_text(parts[p].type);
        escape[p] = is_text && rm_needs_escapes(&parts[p]);
        size += is_text ? (rm_vector_text_size(&parts[p]) << escape[p]) + 2 * (size_t)rows
                        : 9 * (size_t)rows;
    }
    if (count == 1 && rm_type_is_text(parts[0].type) && !escape[0] && !format->parts[0].nullable) {
        RM_TRY(rm_vector_flatten(&parts[0], arena, keys, err));
        keys->type = RM_TYPE_BYTES;
        keys->states = NULL;
        return ROWMILL_OK;
    }
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, rows, size, arena, keys, &text, err));
    uint32_t *ends = keys->ends;
    char *out = text;
    if (count == 1) {
        /* Copies let the loop keep everything in registers. */
        const rm_vector only = parts[0];
        const bool nullable = format->parts[0].nullable, escaped = escape[0];
        for (uint32_t row = 0; row < rows; row++) {
            out = put_part(out, &only, row, nullable, escaped, true);
            ends[row] = (uint32_t)(out - text);
        }
        return ROWMILL_OK;
    }
    for (uint32_t row = 0; row < rows; row++) {
        for (uint32_t p = 0; p < count; p++)
            out =
                put_part(out, &parts[p], row, format->parts[p].nullable, escape[p], p + 1 == count);
        ends[row] = (uint32_t)(out - text);
    }
    return ROWMILL_OK;
}

bool rm_key_put_plain(rm_buffer *out, const rm_key_format *format, const rm_value *value)
{
    const rm_key_part *part = format->parts;

    if (format->count != 1 || format->is_transient || part->nullable)
        return false;
    if (rm_type_is_integer(value->type) && rm_type_is_integer(part->type)) {
        if (value->integer != (int32_t)value->integer &&
            (part->type == RM_TYPE_INT || value->type == RM_TYPE_INT))
            return false;
        rm_put_u64(out, __builtin_bswap64((uint64_t)value->integer ^ RM_KEY_SIGN));
        return true;
    }
    if (value->type != RM_TYPE_STRING || part->type != RM_TYPE_STRING || !value->text.data ||
        value->text.size > RM_KEY_LIMIT)
        return false;
    char *room = rm_buffer_room(out, value->text.size);
    const rowmill_bytes text = value->text;
    for (size_t at = 0; room && at < text.size; at++)
        if ((signed char)(room[at] = text.data[at]) <= RM_KEY_ESCAPE)
            return false;
    out->size += room ? text.size : 0;
    return true;
}

/* Moves `in` past one part, and gives its bytes. False for a null. */
RM_INLINE bool next_part(rm_parser *in, const rm_key_part *part, bool last, rowmill_bytes *bytes)
{
    *bytes = rm_bytes(in->at, 0);
    if (part->nullable && rm_get_byte(in) == 0)
        return false;
    if (!rm_type_is_text(part->type)) {
        *bytes = rm_get_bytes(in, 8);
        return !in->failed;
    }
    const char *zero = memchr(in->at, 0, rm_parser_left(in));
    *bytes = rm_get_bytes(in, zero ? (size_t)(zero - in->at) : rm_parser_left(in));
    in->at += zero && !last;
    return true;
}

size_t rm_key_length(const rm_key_format *format, rowmill_bytes bytes)
{
    rm_parser in = rm_parser_of(bytes);
    rowmill_bytes part;

    for (uint32_t p = 0; p < format->count; p++)
        next_part(&in, &format->parts[p], p + 1 == format->count, &part);
    return (size_t)(in.at - bytes.data);
}

static char *put_unescaped(char *out, rowmill_bytes escaped)
{
    for (size_t i = 0; i < escaped.size; i++) {
        const bool low = escaped.data[i] == RM_KEY_ESCAPE && i + 1 < escaped.size;
        i += low;
        *out++ = (char)(escaped.data[i] - low);
    }
    return out;
}

rm_value rm_key_get_part(rm_parser *in, rm_type type, char *room)
{
    rm_value value = {.type = type};
    rowmill_bytes bytes;

    if (!next_part(in, &(rm_key_part){.type = type}, false, &bytes))
        return value;
    if (rm_type_is_text(type))
        value.text = rm_bytes(room, (size_t)(put_unescaped(room, bytes) - room));
    else
        value.integer = (int64_t)rm_plain_word(type, __builtin_bswap64(rm_load64(bytes.data)));
    return value;
}

rowmill_status rm_unescape(rm_vector *texts, rm_arena *arena, rowmill_error *err)
{
    const rm_vector from = *texts;
    uint32_t at = 0;
    char *text;

    RM_TRY(rm_vector_new_text(from.type, from.count, rm_vector_text_size(&from), arena, texts,
                              &text, err));
    texts->states = from.states;
    for (uint32_t row = 0; row < from.count; row++)
        texts->ends[row] = at =
            (uint32_t)(put_unescaped(text + at, rm_vector_text(&from, row)) - text);
    return ROWMILL_OK;
}

/* Reads one part of every key, from `positions`, which it advances. */
static rowmill_status decode_part(const rm_key_part *part, bool last, const rm_vector *keys,
                                  uint32_t *positions, rm_arena *arena, rm_vector *out,
                                  rowmill_error *err)
{
    const bool is_text = rm_type_is_text(part->type);
    rm_vector values = {.type = part->type, .count = keys->count, .text = keys->text};
    bool any_null = false, any_escape = false;

    RM_NEW(values.states, arena, keys->count);
    if (is_text) {
        RM_NEW(values.begins, arena, keys->count);
        RM_NEW(values.ends, arena, keys->count);
    } else {
        RM_NEW(values.words, arena, keys->count);
    }
    for (uint32_t row = 0; row < keys->count; row++) {
        rm_parser in = {keys->text + positions[row], keys->text + keys->ends[row], false};
        rowmill_bytes bytes;
        const bool present = next_part(&in, part, last, &bytes);

        positions[row] = (uint32_t)(in.at - keys->text);
        values.states[row] = present ? RM_PRESENT : RM_NULL;
        any_null |= !present;
        if (is_text) {
            values.begins[row] = (uint32_t)(bytes.data - keys->text);
            values.ends[row] = values.begins[row] + (uint32_t)bytes.size;
            any_escape |= rm_plain_length(bytes) < bytes.size;
        } else {
            const uint64_t word = present ? __builtin_bswap64(rm_load64(bytes.data)) : RM_KEY_SIGN;
            values.words[row] = rm_plain_word(part->type, word);
        }
    }
    if (!any_null && part->type != RM_TYPE_NULL)
        values.states = NULL;
    *out = values;
    return any_escape ? rm_unescape(out, arena, err) : ROWMILL_OK;
}

rowmill_status rm_keys_decode(const rm_key_format *format, const rm_vector *keys, rm_arena *arena,
                              rm_vector *parts, rowmill_error *err)
{
    rm_vector flat;
    uint32_t *positions;

    RM_TRY(rm_vector_flatten(keys, arena, &flat, err));
    if (format->is_transient)
        return rm_transient_keys_decode(format, &flat, arena, parts, err);
    if (format->count == 1 && rm_type_is_text(format->parts->type) && !format->parts->nullable &&
        !rm_needs_escapes(&flat)) {
        *parts = flat;
        parts->type = format->parts->type;
        return ROWMILL_OK;
    }
    RM_NEW(positions, arena, flat.count);
    memcpy(positions, flat.begins, flat.count * sizeof *positions);
    for (uint32_t p = 0; p < format->count; p++)
        RM_TRY(decode_part(&format->parts[p], p + 1 == format->count, &flat, positions, arena,
                           &parts[p], err));
    return ROWMILL_OK;
}
