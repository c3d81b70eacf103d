#include "base/json.h"

#include "base/json_string.h"
#include "base/utf8.h"

typedef struct reader {
    const char *start, *at, *end;
    bool lenient;
    rm_arena *arena;
} reader;

/* The next byte, or NUL at the end. */
static char peek(const reader *in)
{
    return (char)(in->at < in->end ? *in->at : '\0');
}

static rowmill_bytes rest(const reader *in)
{
    return rm_bytes(in->at, (size_t)(in->end - in->at));
}

static bool take(reader *in, const char *text)
{
    const bool found = rm_starts_with(rest(in), rm_text(text));

    in->at += found ? strlen(text) : 0;
    return found;
}

static rowmill_status expected(const reader *in, const char *what, rowmill_error *err)
{
    size_t size = 1;

    if (in->at == in->end)
        return rm_fail(err, ROWMILL_BAD_DATA, "expected %s, but the JSON ends here", what);
    while (size < rest(in).size && in->at[size] != '\n' && in->at[size] != '\r' &&
           (size < 20 || (in->at[size] & 0xc0) == 0x80))
        size++;
    return rm_fail(err, ROWMILL_BAD_DATA, "expected %s in JSON, but found `%s`", what,
                   rm_excerpt_of(rm_bytes(in->at, size)).text);
}

static rowmill_status skip_blanks(reader *in, rowmill_error *err)
{
    for (;;) {
        const char c = peek(in);
        if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
            in->at++;
        } else if (c != '/' || !in->lenient) {
            return ROWMILL_OK;
        } else if (take(in, "//")) {
            while (in->at < in->end && *in->at != '\n')
                in->at++;
        } else {
            if (!rm_starts_with(rest(in), rm_text("/*")))
                return ROWMILL_OK;
            const char *close = memmem(in->at + 2, rest(in).size - 2, "*/", 2);
            if (!close)
                return rm_fail(err, ROWMILL_BAD_DATA, "this comment is never closed with */");
            in->at = close + 2;
        }
    }
}

static bool take_hex(reader *in, uint32_t *value)
{
    *value = 0;
    for (int i = 0; i < 4; i++, in->at++) {
        const char c = peek(in), letter = (char)(c | 0x20);
        if (!rm_is_digit(c) && (letter < 'a' || letter > 'f'))
            return false;
        *value = *value << 4 | (uint32_t)(rm_is_digit(c) ? c - '0' : letter - 'a' + 10);
    }
    return true;
}

/* What follows \u: a character, or the two halves of one. */
static bool take_character(reader *in, uint32_t *character)
{
    uint32_t low;

    if (!take_hex(in, character))
        return false;
    if (*character < 0xd800 || *character > 0xdfff)
        return true;
    if (*character >= 0xdc00 || !take(in, "\\u") || !take_hex(in, &low) || low >> 10 != 0x37)
        return false;
    *character = 0x10000 + ((*character & 0x3ff) << 10 | (low & 0x3ff));
    return true;
}

static rowmill_status read_escape(reader *in, char **out, rowmill_error *err)
{
    static const char letters[] = "\"\\/bfnrt'", meanings[] = "\"\\/\b\f\n\r\t'";
    const char *backslash = in->at++;
    const char *letter = memchr(letters, peek(in), sizeof letters - (in->lenient ? 1 : 2));
    uint32_t character;

    if (letter) {
        *(*out)++ = meanings[letter - letters];
        in->at++;
        return ROWMILL_OK;
    }
    const bool numbered = take(in, "u");
    if (numbered && take_character(in, &character)) {
        *out = rm_utf8_encode(*out, character);
        return ROWMILL_OK;
    }
    in->at = backslash;
    return expected(in,
                    numbered ? "\\u and the four hex digits of a whole character"
                             : "an escape such as \\n, or \\\\ for a backslash,",
                    err);
}

static bool at_string(const reader *in)
{
    return peek(in) == '"' || (in->lenient && peek(in) == '\'');
}

static rowmill_status read_string(reader *in, rowmill_bytes *text, rowmill_error *err)
{
    const rowmill_bytes after = rm_bytes_from(rest(in), 1);
    size_t size = 0;
    char *copy;

    while (size < after.size && after.data[size] != *in->at)
        size += after.data[size] == '\\' ? 2 : 1;
    if (size >= after.size)
        return rm_fail(err, ROWMILL_BAD_DATA, "this JSON string has no closing quote");
    RM_NEW(copy, in->arena, size + 1);
    char *out = copy;
    for (in->at++; in->at < after.data + size;) {
        if (*in->at == '\\') {
            RM_TRY(read_escape(in, &out, err));
            continue;
        }
        const char *plain = in->at;
        while (plain < after.data + size && (signed char)*plain >= ' ' && *plain != '\\')
            *out++ = *plain++;
        if (plain > in->at) {
            in->at = plain;
            continue;
        }
        const size_t length = rm_utf8_length(in->at, rest(in).size);
        if (length == 0)
            return rm_fail(err, ROWMILL_BAD_DATA, "a JSON string is not valid UTF-8");
        if ((unsigned char)*in->at < ' ' && !in->lenient)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "a JSON string holds a line break or control character; write it as an "
                           "escape such as \\n");
        out = mempcpy(out, in->at, length);
        in->at += length;
    }
    in->at++;
    *out = '\0';
    *text = rm_bytes(copy, (size_t)(out - copy));
    return ROWMILL_OK;
}

/* Copies what was read since `from`. */
static rowmill_status keep(const reader *in, const char *from, rowmill_bytes *text,
                           rowmill_error *err)
{
    text->size = (size_t)(in->at - from);
    RM_NEED(text->data = rm_arena_copy(in->arena, rm_bytes(from, text->size)));
    return ROWMILL_OK;
}

static bool take_digits(reader *in)
{
    const char *from = in->at;

    while (rm_is_digit(peek(in)))
        in->at++;
    return in->at > from;
}

static rowmill_status read_number(reader *in, rowmill_bytes *text, rowmill_error *err)
{
    const char *from = in->at;

    take(in, "-");
    bool valid = take(in, "0") ? !rm_is_digit(peek(in)) : take_digits(in);
    if (valid && take(in, "."))
        valid = take_digits(in);
    if (valid && (take(in, "e") || take(in, "E"))) {
        if (!take(in, "+"))
            take(in, "-");
        valid = take_digits(in);
    }
    if (valid)
        return keep(in, from, text, err);
    in->at = from;
    return expected(in, "a number such as 7 or -0.5e3", err);
}

static bool is_name_byte(char c)
{
    return rm_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
}

static rowmill_status read_name(reader *in, rowmill_bytes *name, rowmill_error *err)
{
    const char *from = in->at;

    while (in->lenient && is_name_byte(peek(in)))
        in->at++;
    if (in->at > from)
        RM_TRY(keep(in, from, name, err));
    else
        RM_TRY(at_string(in) ? read_string(in, name, err) : expected(in, "a name in quotes", err));
    RM_TRY(skip_blanks(in, err));
    return take(in, ":") ? ROWMILL_OK : expected(in, "`:`", err);
}

static rowmill_status read_value(reader *in, unsigned depth, rm_json *out, rowmill_error *err);

static rowmill_status read_items(reader *in, unsigned depth, rm_json *out, rowmill_error *err)
{
    const bool object = out->kind == RM_JSON_OBJECT;
    const char *close = object ? "}" : "]";

    if (depth >= RM_JSON_DEPTH_LIMIT)
        return rm_fail(err, ROWMILL_BAD_DATA, "the JSON nests more than %d levels deep",
                       RM_JSON_DEPTH_LIMIT);
    in->at++;
    for (;;) {
        rm_json item = {.name = rm_text("")};
        RM_TRY(skip_blanks(in, err));
        if ((out->count == 0 || in->lenient) && take(in, close))
            return ROWMILL_OK;
        if (object)
            RM_TRY(read_name(in, &item.name, err));
        RM_TRY(read_value(in, depth + 1, &item, err));
        RM_PUSH(out->items, out->count, in->arena, item);
        RM_TRY(skip_blanks(in, err));
        if (take(in, close))
            return ROWMILL_OK;
        if (!take(in, ","))
            return expected(in, object ? "`,` or `}`" : "`,` or `]`", err);
    }
}

static rowmill_status read_value(reader *in, unsigned depth, rm_json *out, rowmill_error *err)
{
    RM_TRY(skip_blanks(in, err));
    const char *from = in->at, c = peek(in);

    out->offset = (size_t)(from - in->start);
    out->text = rm_text("");
    if (c == '{' || c == '[') {
        out->kind = c == '{' ? RM_JSON_OBJECT : RM_JSON_ARRAY;
        return read_items(in, depth, out, err);
    }
    if (at_string(in)) {
        out->kind = RM_JSON_STRING;
        return read_string(in, &out->text, err);
    }
    if (in->lenient && (take(in, "NaN") || take(in, "Infinity") || take(in, "-Infinity"))) {
        out->kind = RM_JSON_STRING;
        return keep(in, from, &out->text, err);
    }
    if (c == '-' || rm_is_digit(c)) {
        out->kind = RM_JSON_NUMBER;
        return read_number(in, &out->text, err);
    }
    out->kind = c == 'n' ? RM_JSON_NULL : RM_JSON_BOOLEAN;
    out->truth = c == 't';
    if (take(in, c == 'n' ? "null" : c == 't' ? "true" : "false") && !is_name_byte(peek(in)))
        return ROWMILL_OK;
    in->at = from;
    return expected(in, "a value", err);
}

static void name_place(const reader *in, rowmill_error *err)
{
    size_t line = 1, column = 1;

    for (const char *at = in->start; at < in->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    rm_error_prefix(err, "%zu:%zu: ", line, column);
}

rowmill_status rm_json_parse(rowmill_bytes text, bool lenient, rm_arena *arena, rm_json **out,
                             size_t *used, rowmill_error *err)
{
    const char *start = text.size ? text.data : "";
    reader in = {start, start, start + text.size, lenient, arena};

    RM_NEW_ZERO(*out, arena, 1);
    (*out)->name = rm_text("");
    take(&in, "\xef\xbb\xbf");
    rowmill_status status = read_value(&in, 0, *out, err);
    if (used) {
        *used = (size_t)(in.at - in.start);
        return status;
    }
    if (status == ROWMILL_OK)
        status = skip_blanks(&in, err);
    if (status == ROWMILL_OK && in.at < in.end)
        status = expected(&in, "nothing after the value", err);
    if (status == ROWMILL_BAD_DATA)
        name_place(&in, err);
    return status;
}

const rm_json *rm_json_member(const rm_json *object, const char *name)
{
    if (!object || object->kind != RM_JSON_OBJECT)
        return NULL;
    for (size_t i = object->count; i-- > 0;)
        if (rm_equal(object->items[i].name, rm_text(name)))
            return &object->items[i];
    return NULL;
}

static void put_break(rm_buffer *out, unsigned indent, unsigned depth)
{
    if (indent) {
        rm_put_byte(out, '\n');
        rm_put_repeated(out, ' ', (size_t)indent * depth);
    }
}

static void put_tree(rm_buffer *out, const rm_json *json, unsigned indent, unsigned depth)
{
    const bool object = json->kind == RM_JSON_OBJECT;

    if (json->kind == RM_JSON_STRING) {
        rm_put_json_string(out, json->text);
    } else if (json->kind == RM_JSON_NUMBER) {
        rm_put_bytes(out, json->text);
    } else if (!object && json->kind != RM_JSON_ARRAY) {
        rm_put_text(out, json->kind == RM_JSON_NULL ? "null" : json->truth ? "true" : "false");
    } else {
        rm_put_byte(out, object ? '{' : '[');
        for (size_t i = 0; i < json->count; i++) {
            rm_put_text(out, i ? "," : "");
            put_break(out, indent, depth + 1);
            if (object) {
                rm_put_json_string(out, json->items[i].name);
                rm_put_text(out, indent ? ": " : ":");
            }
            put_tree(out, &json->items[i], indent, depth + 1);
        }
        if (json->count)
            put_break(out, indent, depth);
        rm_put_byte(out, object ? '}' : ']');
    }
}

void rm_put_json_tree(rm_buffer *out, const rm_json *json, unsigned indent)
{
    put_tree(out, json, indent, 0);
}
