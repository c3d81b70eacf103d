/* Kiji's spellings of entity ids. */
#include "store/entity.h"

#include "base/number.h"
#include "base/utf8.h"

#include <ctype.h>

#define HASH_SIZE 16

static bool skip(const char **text, const char *prefix)
{
    const bool found = rm_starts_with(rm_text(*text), rm_text(prefix));

    *text += found ? strlen(prefix) : 0;
    return found;
}

static void skip_spaces(const char **text)
{
    *text += strspn(*text, " \t\r\n");
}

/* Reads `digits` hexadecimal digits, or returns -1. */
static long hex_number(const char **text, int digits)
{
    long value = 0;

    for (int i = 0; i < digits; i++) {
        const unsigned char digit = (unsigned char)(*text)[i];
        if (!isxdigit(digit))
            return -1;
        value = value * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    *text += digits;
    return value;
}

static rowmill_status parse_bytes(const char *text, rm_arena *arena, rm_value *out,
                                  rowmill_error *err)
{
    const char *whole = text;
    const bool hex = skip(&text, "hex:"), url = !hex && skip(&text, "url:"),
               literal = !hex && !url && skip(&text, "utf8:");
    size_t size = 0;
    char *bytes;

    RM_NEW(bytes, arena, strlen(text));
    while (*text) {
        const bool escaped = hex || (!literal && skip(&text, url ? "%" : "\\x"));
        const long byte = escaped ? hex_number(&text, 2) : (unsigned char)*text++;
        if (byte < 0)
            return rm_fail(
                err, ROWMILL_INVALID,
                "the entity id \"%s\" needs two hexadecimal digits for each escaped byte",
                rm_excerpt_of(rm_text(whole)).text);
        bytes[size++] = (char)(url && !escaped && byte == '+' ? ' ' : byte);
    }
    *out = (rm_value){.type = RM_TYPE_BYTES, .text = {bytes, size}};
    return ROWMILL_OK;
}

/* The character of a JSON escape whose backslash has been read, or -1. */
static long escaped_character(const char **text)
{
    static const char letters[] = "nrtbf", meanings[] = "\n\r\t\b\f";
    const char *letter = **text ? strchr(letters, **text) : NULL;

    if (!skip(text, "u"))
        return !**text  ? -1
               : letter ? (++*text, meanings[letter - letters])
                        : (unsigned char)*(*text)++;
    const long high = hex_number(text, 4);
    if (high < 0xd800 || high > 0xdfff)
        return high;
    const long low = high < 0xdc00 && skip(text, "\\u") ? hex_number(text, 4) : -1;
    return low < 0xdc00 || low > 0xdfff ? -1 : 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/* `room` has a byte for each of the text's. */
static bool parse_component(const char **text, char *room, rm_value *out)
{
    const char quote = **text;
    char *end = room;

    *out = (rm_value){.type = RM_TYPE_NULL};
    if (skip(text, "null"))
        return true;
    if (quote != '\'' && quote != '"') {
        const size_t size = strcspn(*text, ",] ");
        *text += size;
        out->type = RM_TYPE_LONG;
        return rm_parse_long(rm_bytes(*text - size, size), &out->integer);
    }
    for (++*text; **text != quote;) {
        const bool escaped = skip(text, "\\"), coded = escaped && **text == 'u';
        const long character = escaped  ? escaped_character(text)
                               : **text ? (unsigned char)*(*text)++
                                        : -1;
        if (character < 0)
            return false;
        if (coded)
            end = rm_utf8_encode(end, (uint32_t)character);
        else
            *end++ = (char)character;
    }
    ++*text;
    *out = (rm_value){.type = RM_TYPE_STRING, .text = {room, (size_t)(end - room)}};
    return true;
}

static rowmill_status parse_components(const rm_layout *layout, const char *whole, rm_arena *arena,
                                       rowmill_bytes *key, rowmill_error *err)
{
    const char *text = whole;
    const bool list = skip(&text, "[");
    rm_value *components = NULL, component;
    size_t count = 0;
    bool valid;
    char *room;

    RM_NEW(room, arena, strlen(whole));
    do {
        skip_spaces(&text);
        valid = parse_component(&text, room + (text - whole), &component);
        skip_spaces(&text);
        RM_PUSH(components, count, arena, component);
    } while (valid && list && skip(&text, ","));
    if (!valid || (list && !skip(&text, "]")) || text[strspn(text, " \t\r\n")])
        return rm_fail(
            err, ROWMILL_INVALID,
            "cannot read the entity id \"%s\"; write its components as in ['eu', 7, null]",
            rm_excerpt_of(rm_text(whole)).text);
    return rm_entity_encode(layout, components, count, arena, key, err);
}

rowmill_status rm_entity_parse(const rm_layout *layout, const char *text, rm_arena *arena,
                               rowmill_bytes *key, rowmill_error *err)
{
    rm_vector hash, keys;
    rm_value bytes;

    const bool stored = skip(&text, "hbase=");
    if (!stored)
        skip(&text, "kiji=");
    if (!stored && layout->key_kind != RM_KEY_RAW) {
        if (layout->key.count == 1 && !(*text && strchr("['\"", *text)))
            return rm_entity_from_texts(layout, &text, 1, arena, key, err);
        return parse_components(layout, text, arena, key, err);
    }
    RM_TRY(parse_bytes(text, arena, &bytes, err));
    if (layout->key_kind == RM_KEY_RAW)
        return rm_entity_encode(layout, &bytes, 1, arena, key, err);
    if (!rm_layout_hides_keys(layout) || bytes.text.size != HASH_SIZE)
        return rm_fail(err, ROWMILL_INVALID,
                       "hbase= is for raw keys, and for the %d bytes of a hashed key; give this "
                       "key's components instead",
                       HASH_SIZE);
    RM_TRY(rm_vector_repeat(&bytes, 1, arena, &hash, err));
    RM_TRY(rm_keys_encode(rm_layout_stored_key(layout), &hash, 1, arena, &keys, err));
    *key = rm_vector_entry(&keys, 0);
    return ROWMILL_OK;
}

static void put_component(rm_buffer *out, const rm_value *value)
{
    char number[RM_NUMBER_ROOM];

    if (!rm_type_is_text(value->type)) {
        rm_put_bytes(
            out, value->type == RM_TYPE_NULL
                     ? rm_text("null")
                     : rm_bytes(number, (size_t)(rm_value_format_number(number, value) - number)));
        return;
    }
    rm_put_byte(out, '\'');
    for (size_t at = 0; at < value->text.size; at++) {
        const unsigned char byte = (unsigned char)value->text.data[at];
        if (byte < ' ' || byte == 0x7f)
            rm_put_format(out, "\\u%04x", byte);
        else if (byte == '\'' || byte == '"' || byte == '\\')
            rm_put_format(out, "\\%c", byte);
        else
            rm_put_byte(out, byte);
    }
    rm_put_byte(out, '\'');
}

static void put_raw(rm_buffer *out, rowmill_bytes bytes)
{
    /* Text that starts like another spelling must not be read as one. */
    const bool misleading = rm_starts_with(bytes, rm_text("hex:")) ||
                            rm_starts_with(bytes, rm_text("url:")) ||
                            rm_starts_with(bytes, rm_text("utf8:"));

    for (size_t at = 0; at < bytes.size; at++) {
        const unsigned char byte = (unsigned char)bytes.data[at];
        if (byte < ' ' || byte > '~' || byte == '\\' || (at == 0 && misleading))
            rm_put_format(out, "\\x%02X", byte);
        else
            rm_put_byte(out, byte);
    }
}

rowmill_status rm_put_entity(rm_buffer *out, const rm_layout *layout, rowmill_bytes key,
                             rm_arena *arena, rowmill_error *err)
{
    const uint32_t count = rm_layout_stored_key(layout)->count;
    rm_vector keys, *fields;

    RM_NEW(fields, arena, count);
    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_BYTES, .text = key}, 1, arena, &keys, err));
    RM_TRY(rm_entities_decode(layout, &keys, arena, fields, err));
    if (layout->key_kind == RM_KEY_RAW || rm_layout_hides_keys(layout)) {
        rm_put_text(out, layout->key_kind == RM_KEY_RAW ? "hbase=" : "hbase=hex:");
        put_raw(out, rm_vector_text(fields, 0));
        return rm_buffer_check(out, err);
    }
    for (uint32_t p = 0; p < count; p++) {
        const rm_value value = rm_vector_value(&fields[p], 0);
        rm_put_text(out, p ? ", " : "[");
        put_component(out, &value);
    }
    rm_put_byte(out, ']');
    return rm_buffer_check(out, err);
}

rowmill_status rm_entity_from_words(const rm_layout *layout, const char *const *words, size_t count,
                                    rm_arena *arena, rowmill_bytes *key, size_t *taken,
                                    rowmill_error *err)
{
    const size_t parts = layout->key.count;
    const bool listed = parts > 1 && words[0][0] == '[';

    *taken = listed ? 1 : RM_MIN(parts, count);
    if (listed)
        return rm_entity_parse(layout, words[0], arena, key, err);
    if (*taken < parts && !layout->key.parts[*taken].nullable)
        return rm_fail(err, ROWMILL_INVALID,
                       "the key has %zu components, and \"%s\" is missing; give each as an "
                       "argument of its own",
                       parts, layout->key.parts[*taken].name);
    return rm_entity_from_texts(layout, words, *taken, arena, key, err);
}
