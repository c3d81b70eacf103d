/* The keys of groups, which are never stored and so can be shorter. Every part may be null.
 *
 *     text     its escaped bytes, or ESCAPE alone if it is empty, or nothing if it is null; then a
 *              zero byte, unless it is the last part
 *     integer  a tag that gives the sign and a count of bytes, then those bytes; 0 if it is null
 *     real     1 and its ordered word; 0 if it is null
 */
#include "data/key_parts.h"

#define POSITIVE_TAG 0x80

typedef enum part_kind { TEXT, ESCAPED_TEXT, INTEGER, REAL, NOTHING } part_kind;

typedef struct part_source {
    rm_vector values; /* without codes */
    part_kind kind;
} part_source;

RM_INLINE char *put_text(char *out, rowmill_bytes text, bool escape)
{
    char *end = out + text.size;

    if (escape)
        end = rm_put_escaped(out, text);
    else
        rm_copy_padded(out, text.data, text.size);
    *end = RM_KEY_ESCAPE;
    return end + (text.size == 0);
}

RM_INLINE char *put_integer(char *out, int64_t value)
{
    const uint64_t negative = -(uint64_t)(value < 0);
    const unsigned size = (rm_bit_width(((uint64_t)value ^ negative) | 1) + 7) / 8;

    *out = (char)((POSITIVE_TAG + size) ^ negative);
    rm_store64(out + 1, __builtin_bswap64((uint64_t)value << (64 - 8 * size)));
    return out + 1 + size;
}

RM_INLINE char *put_part(char *out, const part_source *part, size_t row, bool is_last)
{
    const rm_vector *values = &part->values;
    const bool is_text = part->kind <= ESCAPED_TEXT;
    char *end = out;

    if (is_text) {
        end = put_text(out, rm_vector_entry(values, row), part->kind == ESCAPED_TEXT);
    } else if (part->kind == INTEGER) {
        end = put_integer(out, values->integers[row]);
    } else if (part->kind == REAL) {
        *out = 1;
        rm_store64(out + 1, __builtin_bswap64(rm_ordered_word(values->type, values->words[row])));
        end = out + 9;
    }
    const bool present = part->kind != NOTHING && rm_vector_state(values, row) == RM_PRESENT;
    end = out + (size_t)(end - out) * present;
    *end = '\0';
    return end + (is_text ? !is_last : !present);
}

static part_kind kind_of(const rm_key_part *part, const rm_vector *values)
{
    if (rm_type_is_text(part->type))
        return rm_needs_escapes(values) ? ESCAPED_TEXT : TEXT;
    return part->type == RM_TYPE_NULL ? NOTHING : rm_type_is_real(part->type) ? REAL : INTEGER;
}

rowmill_status rm_transient_keys_encode(const rm_key_format *format, const rm_vector *parts,
                                        uint32_t rows, rm_arena *arena, rm_vector *keys,
                                        rowmill_error *err)
{
    const size_t count = format->count;
    part_source *sources;
    size_t size = 0;
    char *text;

    RM_NEW(sources, arena, count);
    for (size_t p = 0; p < count; p++) {
        const part_kind kind = sources[p].kind = kind_of(&format->parts[p], &parts[p]);
        RM_TRY(rm_vector_flatten(&parts[p], arena, &sources[p].values, err));
        size += kind <= ESCAPED_TEXT
                    ? (rm_vector_text_size(&sources[p].values) << kind) + 2 * (size_t)rows
                    : 9 * (size_t)rows;
    }
    if (count == 1 && sources->kind == TEXT && !parts->states &&
        rm_vector_lengths(&sources->values).shortest > 0) {
        *keys = sources->values;
        keys->type = RM_TYPE_BYTES;
        return ROWMILL_OK;
    }
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, rows, size, arena, keys, &text, err));
    /* A copy lets the loop keep the part in registers. */
    const part_source last = count ? sources[count - 1] : (part_source){.kind = NOTHING};
    uint32_t *ends = keys->ends;
    char *out = text;
    for (size_t row = 0; row < rows; row++) {
        for (size_t p = 0; p + 1 < count; p++)
            out = put_part(out, &sources[p], row, false);
        if (count)
            out = put_part(out, &last, row, true);
        ends[row] = (uint32_t)(out - text);
    }
    return ROWMILL_OK;
}

/* These read one part of every key, from `positions`, which they advance. */
static void read_numbers(rm_vector keys, uint32_t *restrict positions, rm_vector out)
{
    const bool is_real = rm_type_is_real(out.type);

    for (size_t row = 0; row < keys.count; row++) {
        const uint8_t tag = (uint8_t)keys.text[positions[row]];
        const uint64_t word = __builtin_bswap64(rm_load64(keys.text + positions[row] + 1)),
                       present = -(uint64_t)(tag != 0), negative = -(uint64_t)(tag < POSITIVE_TAG);
        const unsigned size = (is_real ? 8 : (tag ^ (unsigned)negative) & 15) & (unsigned)present;

        out.words[row] = present & (is_real ? rm_plain_word(out.type, word)
                                            : (word ^ negative) >> (-8 * size & 63) ^ negative);
        out.states[row] = tag ? RM_PRESENT : RM_NULL;
        positions[row] += 1 + size;
    }
}

/* Says whether any has escapes. */
static bool read_texts(rm_vector keys, uint32_t *restrict positions, rm_vector out)
{
    bool any_escape = false;

    for (size_t row = 0; row < keys.count; row++) {
        const rowmill_bytes rest = {keys.text + positions[row], keys.ends[row] - positions[row]};
        size_t size = rm_plain_length(rest), taken = size;

        if (RM_UNLIKELY((size < rest.size) & (rest.data[size] == RM_KEY_ESCAPE))) {
            taken = strnlen(rest.data, rest.size);
            size = taken > 1 ? taken : 0;
            any_escape |= taken > 1;
        }
        out.states[row] = taken ? RM_PRESENT : RM_NULL;
        out.begins[row] = positions[row];
        out.ends[row] = positions[row] + (uint32_t)size;
        positions[row] += (uint32_t)taken + 1;
    }
    return any_escape;
}

static rowmill_status read_part(rm_type type, const rm_vector *keys, uint32_t *positions,
                                rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    bool any_escape = false;

    *out = (rm_vector){.type = type, .count = keys->count, .text = keys->text};
    RM_NEW(out->states, arena, keys->count);
    if (rm_type_is_text(type)) {
        RM_NEW(out->begins, arena, keys->count);
        RM_NEW(out->ends, arena, keys->count);
        any_escape = read_texts(*keys, positions, *out);
    } else {
        RM_NEW(out->words, arena, keys->count);
        read_numbers(*keys, positions, *out);
    }
    if (type != RM_TYPE_NULL && rm_vector_count(out, RM_NULL) == 0)
        out->states = NULL;
    return any_escape ? rm_unescape(out, arena, err) : ROWMILL_OK;
}

rowmill_status rm_transient_keys_decode(const rm_key_format *format, const rm_vector *keys,
                                        rm_arena *arena, rm_vector *parts, rowmill_error *err)
{
    uint32_t *positions;

    if (format->count == 1 && rm_type_is_text(format->parts->type) &&
        rm_vector_lengths(keys).shortest > 0 && !rm_needs_escapes(keys)) {
        *parts = *keys;
        parts->type = format->parts->type;
        return ROWMILL_OK;
    }
    RM_NEW(positions, arena, keys->count);
    memcpy(positions, keys->begins, keys->count * sizeof *positions);
    for (uint32_t p = 0; p < format->count; p++)
        RM_TRY(read_part(format->parts[p].type, keys, positions, arena, &parts[p], err));
    return ROWMILL_OK;
}
