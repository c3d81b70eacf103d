#include "shell/scanner.h"

#include "base/names.h"
#include "base/number.h"
#include "base/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static bool has_at(rowmill_bytes text, size_t at, const char *start)
{
    return rm_starts_with(rm_bytes_from(text, at), rm_text(start));
}

/* Just past the first `end` at or after `from`; 0 if there is none. */
static size_t past(rowmill_bytes text, size_t from, const char *end)
{
    const char *found = memmem(text.data + from, text.size - from, end, strlen(end));

    return found ? (size_t)(found - text.data) + strlen(end) : 0;
}

/* It stops at a comment that is never closed. */
static size_t skip_space(rowmill_bytes text, size_t at)
{
    while (at < text.size) {
        const char c = text.data[at];
        size_t next = 0;

        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            next = at + 1;
        } else if (c == '#' || has_at(text, at, "//")) {
            next = past(text, at, "\n");
            next = next ? next : text.size;
        } else if (has_at(text, at, "/*")) {
            next = past(text, at + 2, "*/");
        }
        if (!next)
            break;
        at = next;
    }
    return at;
}

static size_t word_end(rowmill_bytes text, size_t at)
{
    while (at < text.size && rm_is_word_byte(text.data[at]))
        at++;
    return at;
}

/* Just past the quote that closes the one at `at`; 0 if there is none. */
static size_t quoted_end(rowmill_bytes text, size_t at)
{
    for (size_t i = at + 1; i < text.size; i += 1 + (text.data[i] == '\\'))
        if (text.data[i] == text.data[at])
            return i + 1;
    return 0;
}

void rm_move_to(rm_ddl *ddl, size_t offset)
{
    ddl->at = skip_space(ddl->text, offset);
}

size_t rm_statement_end(rowmill_bytes text, size_t offset)
{
    size_t braces = 0;

    for (size_t at = skip_space(text, offset); at < text.size && !has_at(text, at, "/*");) {
        const char c = text.data[at];
        if (c == ';' && braces == 0)
            return at + 1;
        braces = c == '{' ? braces + 1 : braces - (c == '}' && braces);
        at = c == '\'' || c == '"' ? quoted_end(text, at) : at + 1;
        if (!at)
            break;
        at = skip_space(text, at);
    }
    return 0;
}

const char *rm_statement_summary(rm_ddl *ddl)
{
    enum { LONGEST = 120 };
    const size_t end = rm_statement_end(ddl->text, ddl->start),
                 limit = end ? end - 1 : ddl->text.size;
    char *summary = rm_arena_zero(&ddl->arena, LONGEST + sizeof "...");
    size_t size = 0, at = ddl->start;

    if (!summary)
        return "";
    for (; at < limit && size < LONGEST; at++) {
        if ((unsigned char)ddl->text.data[at] > ' ')
            summary[size++] = ddl->text.data[at];
        else if (size && summary[size - 1] != ' ')
            summary[size++] = ' ';
    }
    if (at < limit)
        memcpy(summary + rm_utf8_valid_prefix(rm_bytes(summary, size)), "...", sizeof "...");
    return summary;
}

char rm_peek(const rm_ddl *ddl)
{
    return ddl->at < ddl->text.size ? ddl->text.data[ddl->at] : '\0';
}

bool rm_at_name(const rm_ddl *ddl)
{
    return rm_is_word_byte(rm_peek(ddl)) || rm_peek(ddl) == '\'';
}

static void note_expected(rm_ddl *ddl, size_t at, rowmill_bytes what)
{
    if (at < ddl->furthest)
        return;
    if (at > ddl->furthest)
        ddl->expected_count = 0;
    ddl->furthest = at;
    for (size_t i = 0; i < ddl->expected_count; i++)
        if (rm_equal(ddl->expected[i], what))
            return;
    if (ddl->expected_count < RM_EXPECTATIONS_LIMIT)
        ddl->expected[ddl->expected_count++] = what;
}

void rm_expect_also(rm_ddl *ddl, const char *description)
{
    note_expected(ddl, ddl->at, rm_text(description));
}

/* A phrase's first symbol, or its keywords up to the first symbol. */
static rowmill_bytes leading_part(const char *phrase)
{
    size_t size = strcspn(phrase, " ");

    while (rm_is_word_byte(phrase[size - 1]) && phrase[size] && rm_is_word_byte(phrase[size + 1]))
        size += 1 + strcspn(phrase + size + 1, " ");
    return rm_bytes(phrase, size);
}

bool rm_accept(rm_ddl *ddl, const char *phrase)
{
    const rowmill_bytes text = ddl->text;
    size_t at = ddl->at;

    while (*phrase) {
        const size_t size = strcspn(phrase, " "), end = at + size;
        if (end > text.size || strncasecmp(text.data + at, phrase, size) != 0 ||
            (rm_is_word_byte(phrase[size - 1]) && word_end(text, end) != end)) {
            note_expected(ddl, at, leading_part(phrase));
            return false;
        }
        at = skip_space(text, end);
        phrase += size + (phrase[size] == ' ');
    }
    ddl->at = at;
    return true;
}

rowmill_status rm_expect(rm_ddl *ddl, const char *phrase, rowmill_error *err)
{
    return rm_accept(ddl, phrase) ? ROWMILL_OK : rm_unexpected(ddl, err);
}

static void append_found(rowmill_bytes text, size_t at, rowmill_error *err)
{
    if (at == text.size) {
        rm_error_append(err, "the end");
    } else if (has_at(text, at, "/*")) {
        rm_error_append(err, "a comment that is never closed");
    } else if (text.data[at] == '\'' || text.data[at] == '"') {
        rm_error_append(err, "text in %s quotes", text.data[at] == '"' ? "double" : "single");
    } else {
        const size_t character = rm_utf8_length(text.data + at, text.size - at),
                     word = word_end(text, at) - at;
        rm_error_append(
            err, "\"%s\"",
            rm_excerpt_of(rm_bytes(text.data + at, word ? word : RM_MAX(character, 1))).text);
    }
}

rowmill_status rm_unexpected(rm_ddl *ddl, rowmill_error *err)
{
    rm_error_set(err, ROWMILL_BAD_DATA, "expected ");
    for (size_t i = 0; i < ddl->expected_count; i++) {
        const rowmill_bytes what = ddl->expected[i];
        const char *quote = rm_is_word_byte(what.data[what.size - 1]) ? "" : "\"";
        rm_error_append(err, "%s%s%.*s%s",
                        i == 0                        ? ""
                        : i + 1 < ddl->expected_count ? ", "
                                                      : " or ",
                        quote, (int)what.size, what.data, quote);
    }
    rm_error_append(err, ", but found ");
    append_found(ddl->text, ddl->furthest, err);
    ddl->blamed = ddl->furthest;
    return ROWMILL_BAD_DATA;
}

rowmill_status rm_take_rule(rm_ddl *ddl, const rm_rule *rules, rowmill_error *err)
{
    for (; rules->phrase; rules++)
        if (rm_accept(ddl, rules->phrase))
            return rules->run(ddl, err);
    return rm_unexpected(ddl, err);
}

bool rm_wants_offers(const rm_ddl *ddl)
{
    return ddl->completing && ddl->at == ddl->text.size;
}

rowmill_status rm_offer(rm_ddl *ddl, const char *name, rowmill_error *err)
{
    RM_NEED(name = rm_arena_copy(&ddl->arena, rm_text(name)));
    RM_PUSH(ddl->offers.items, ddl->offers.count, &ddl->arena, name);
    return ROWMILL_OK;
}

static rowmill_status missing(rm_ddl *ddl, const char *what, rowmill_error *err)
{
    rm_expect_also(ddl, what);
    return rm_unexpected(ddl, err);
}

/* A string with an E before it also has the escape \xNN. */
static bool at_string(const rm_ddl *ddl)
{
    return rm_peek(ddl) == '\'' || has_at(ddl->text, ddl->at, "E'");
}

static size_t unescape(rowmill_bytes body, bool with_hex, char *out)
{
    size_t size = 0;

    for (size_t at = 0; at < body.size; at++) {
        char c = body.data[at];
        if (c == '\\') {
            c = body.data[++at];
            if (with_hex && c == 'x' && at + 2 < body.size) {
                const char digits[] = {body.data[at + 1], body.data[at + 2], '\0'};
                c = (char)(strspn(digits, "0123456789abcdefABCDEF") == 2 ? strtol(digits, NULL, 16)
                                                                         : 0);
                at += 2;
            } else if (c == 'n' || c == 't') {
                c = c == 'n' ? '\n' : '\t';
            }
        }
        out[size++] = c;
    }
    out[size] = '\0';
    return size;
}

rowmill_status rm_take_string(rm_ddl *ddl, const char *what, const char **out, rowmill_error *err)
{
    char *text;

    *out = "";
    if (!at_string(ddl))
        return missing(ddl, what, err);
    const bool with_hex = rm_peek(ddl) == 'E';
    const size_t first = ddl->at + with_hex + 1, end = quoted_end(ddl->text, first - 1);
    ddl->blamed = ddl->at;
    if (!end)
        return rm_fail(err, ROWMILL_BAD_DATA, "this quote is never closed");
    RM_NEW(text, &ddl->arena, end - first);
    const size_t size = unescape(rm_bytes(ddl->text.data + first, end - first - 1), with_hex, text);
    if (strlen(text) != size || !rm_utf8_valid(rm_bytes(text, size)))
        return rm_fail(err, ROWMILL_BAD_DATA, "text must be UTF-8, without the character NUL");
    rm_move_to(ddl, end);
    *out = text;
    return ROWMILL_OK;
}

static rowmill_status take_bare(rm_ddl *ddl, const char *what, size_t end, const char **out,
                                rowmill_error *err)
{
    if (at_string(ddl) || end == ddl->at)
        return rm_take_string(ddl, what, out, err);
    ddl->blamed = ddl->at;
    RM_NEED(*out = rm_arena_copy(&ddl->arena, rm_bytes(ddl->text.data + ddl->at, end - ddl->at)));
    rm_move_to(ddl, end);
    return ROWMILL_OK;
}

rowmill_status rm_take_name(rm_ddl *ddl, const char *what, const char **out, rowmill_error *err)
{
    return take_bare(ddl, what, word_end(ddl->text, ddl->at), out, err);
}

rowmill_status rm_take_dotted_name(rm_ddl *ddl, const char *what, const char **out,
                                   rowmill_error *err)
{
    size_t end = word_end(ddl->text, ddl->at);

    while (has_at(ddl->text, end, "."))
        end = word_end(ddl->text, end + 1);
    return take_bare(ddl, what, end, out, err);
}

rowmill_status rm_take_number(rm_ddl *ddl, int64_t least, int64_t most, int64_t *out,
                              rowmill_error *err)
{
    const size_t start = ddl->at;
    bool valid = true;

    *out = RM_UNLIMITED;
    if (rm_is_digit(rm_peek(ddl)) || rm_peek(ddl) == '-') {
        const size_t end = word_end(ddl->text, start + 1);
        valid = rm_parse_long(rm_bytes(ddl->text.data + start, end - start), out);
        rm_move_to(ddl, end);
    } else {
        rm_expect_also(ddl, "a number");
        if (most < RM_UNLIMITED || !(rm_accept(ddl, "INFINITY") || rm_accept(ddl, "FOREVER")))
            return rm_unexpected(ddl, err);
    }
    ddl->blamed = start;
    return valid && *out >= least && *out <= most
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_BAD_DATA,
                         "this must be a whole number from %" PRId64 " to %" PRId64, least, most);
}

rowmill_status rm_take_boolean(rm_ddl *ddl, bool *out, rowmill_error *err)
{
    *out = rm_accept(ddl, "TRUE");
    return *out ? ROWMILL_OK : rm_expect(ddl, "FALSE", err);
}

rowmill_status rm_take_term(rm_ddl *ddl, const rm_term *terms, unsigned *out, rowmill_error *err)
{
    const rowmill_bytes word =
        rm_bytes(ddl->text.data + ddl->at, word_end(ddl->text, ddl->at) - ddl->at);

    for (; terms->ddl; terms++) {
        *out = terms->value;
        if (rm_accept(ddl, rm_names_alike(word, rm_text(terms->json)) ? terms->json : terms->ddl))
            return ROWMILL_OK;
    }
    return rm_unexpected(ddl, err);
}

rowmill_status rm_take_json(rm_ddl *ddl, const rm_json **out, rowmill_error *err)
{
    rm_json *json = NULL;
    size_t used = 0;
    const rowmill_status status =
        rm_json_parse(rm_bytes_from(ddl->text, ddl->at), true, &ddl->arena, &json, &used, err);

    ddl->blamed = ddl->at + (status == ROWMILL_OK ? 0 : used);
    rm_move_to(ddl, ddl->at + used);
    *out = json;
    return status;
}

rowmill_status rm_take_items(rm_ddl *ddl, rm_item_fn item, void *context, rowmill_error *err)
{
    if (rm_accept(ddl, ")"))
        return ROWMILL_OK;
    do
        RM_TRY(item(ddl, context, err));
    while (rm_accept(ddl, ","));
    return rm_expect(ddl, ")", err);
}

rowmill_status rm_take_end(rm_ddl *ddl, rowmill_error *err)
{
    /* Whatever the text, completing it carries nothing out. */
    if (ddl->completing)
        return missing(ddl, ";", err);
    return ddl->ends_freely && ddl->at == ddl->text.size ? ROWMILL_OK : rm_expect(ddl, ";", err);
}

static bool needs_hex(char c)
{
    return ((unsigned char)c < ' ' || c == 0x7f) && c != '\n' && c != '\t';
}

void rm_put_quoted(rm_buffer *out, const char *text)
{
    const char *plain = text;

    while (*plain && !needs_hex(*plain))
        plain++;
    rm_put_text(out, *plain ? "E'" : "'");
    for (; *text; text++) {
        if (needs_hex(*text))
            rm_put_format(out, "\\x%02x", (unsigned)*text);
        else if (strchr("\\'\n\t", *text))
            rm_put_format(out, "\\%c", *text == '\n' ? 'n' : *text == '\t' ? 't' : *text);
        else
            rm_put_byte(out, (unsigned char)*text);
    }
    rm_put_byte(out, '\'');
}

void rm_put_name(rm_buffer *out, const char *name)
{
    /* No other keyword can stand where a name does. */
    if (rm_is_identifier(rm_text(name)) && strcasecmp(name, "COLUMN") != 0)
        rm_put_text(out, name);
    else
        rm_put_quoted(out, name);
}
