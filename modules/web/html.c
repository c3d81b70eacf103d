#include "html.h"

#include "charsets.h"

#define LONGEST_ENTITY 32
#define LONGEST_BARE_ENTITY 6

static const struct {
    char name[LONGEST_ENTITY + 1], text[7];
} entities[] = {
#include "entities.inc"
};

static html_role role_of(rowmill_bytes name)
{
    /* Each list is of the names with one first letter. */
#define TAG(name, role)                     \
    {                                       \
        name, sizeof(name) - 1, HTML_##role \
    }
    typedef struct tag {
        char name[11];
        uint8_t size;
        html_role role;
    } tag;
    static const tag tags[26][9] = {
        ['a' - 'a'] = {TAG("a", A), TAG("area", AREA), TAG("article", BLOCK), TAG("aside", BLOCK),
                       TAG("address", BLOCK)},
        ['b' - 'a'] = {TAG("br", BLOCK), TAG("button", BLOCK), TAG("body", BLOCK),
                       TAG("base", BASE), TAG("blockquote", BLOCK)},
        ['c' - 'a'] = {TAG("caption", BLOCK), TAG("center", BLOCK)},
        ['d' - 'a'] = {TAG("div", BLOCK), TAG("dd", BLOCK), TAG("dl", BLOCK), TAG("dt", BLOCK),
                       TAG("details", BLOCK), TAG("dialog", BLOCK)},
        ['f' - 'a'] = {TAG("form", BLOCK), TAG("footer", BLOCK), TAG("figure", BLOCK),
                       TAG("figcaption", BLOCK), TAG("fieldset", BLOCK)},
        ['h' - 'a'] = {TAG("h2", BLOCK), TAG("h3", BLOCK), TAG("h1", BLOCK), TAG("h4", BLOCK),
                       TAG("h5", BLOCK), TAG("h6", BLOCK), TAG("hr", BLOCK), TAG("header", BLOCK)},
        ['i' - 'a'] = {TAG("iframe", RAW)},
        ['l' - 'a'] = {TAG("li", BLOCK), TAG("legend", BLOCK)},
        ['m' - 'a'] = {TAG("meta", META), TAG("main", BLOCK), TAG("menu", BLOCK)},
        ['n' - 'a'] = {TAG("nav", BLOCK), TAG("noscript", HIDDEN), TAG("noembed", RAW)},
        ['o' - 'a'] = {TAG("option", BLOCK), TAG("ol", BLOCK)},
        ['p' - 'a'] = {TAG("p", BLOCK), TAG("pre", BLOCK)},
        ['s' - 'a'] = {TAG("script", SCRIPT), TAG("style", RAW), TAG("section", BLOCK),
                       TAG("select", BLOCK), TAG("summary", BLOCK)},
        ['t' - 'a'] = {TAG("td", BLOCK), TAG("tr", BLOCK), TAG("th", BLOCK), TAG("table", BLOCK),
                       TAG("title", TITLE), TAG("textarea", TEXT_AREA), TAG("template", HIDDEN)},
        ['u' - 'a'] = {TAG("ul", BLOCK)}};

    for (const tag *known = tags[web_lower(*name.data) - 'a']; known->size; known++)
        if (known->size == name.size && rowmill_is_word(name, known->name))
            return known->role;
    return HTML_INLINE;
}

static const char *find(const char *at, const char *end, char wanted)
{
    const char *found = memchr(at, wanted, (size_t)(end - at));

    return found ? found : end;
}

static bool ends_name(char c)
{
    return web_is_space(c) || c == '/' || c == '>';
}

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && web_is_space(*at))
        at++;
    return at;
}

/* Takes one attribute. False at the tag's closing bracket, and at the end of the text. */
ROWMILL_INLINE bool next_attribute(const char **from, const char *end, rowmill_bytes *name,
                                   rowmill_bytes *value)
{
    const char *at = *from;

    while (at < end && (web_is_space(*at) || *at == '/'))
        at++;
    if ((*from = at) == end || *at == '>')
        return false;
    for (at++; at < end && !ends_name(*at) && *at != '=';)
        at++;
    *name = web_between(*from, at);
    *value = web_between(at, at);
    if ((*from = at = skip_spaces(at, end)) == end || *at != '=')
        return true;
    const char *begin = at = skip_spaces(at + 1, end);
    const bool is_quoted = at < end && (*at == '"' || *at == '\'');
    if (is_quoted)
        at = find(at + 1, end, *at);
    while (!is_quoted && at < end && !web_is_space(*at) && *at != '>')
        at++;
    *value = web_between(begin + is_quoted, at);
    *from = at + (is_quoted && at < end);
    return true;
}

bool html_attribute(const html_token *tag, const char *lower, rowmill_bytes *value)
{
    const char *at = tag->text.data, *end = at + tag->text.size;
    rowmill_bytes name;

    while (next_attribute(&at, end, &name, value))
        if (rowmill_is_word(name, lower))
            return true;
    return false;
}

/* Whether the name comes next, and ends there. */
static bool names(const char *at, const char *end, rowmill_bytes name)
{
    size_t same = 0;

    if ((size_t)(end - at) <= name.size)
        return false;
    while (same < name.size && web_lower(at[same]) == web_lower(name.data[same]))
        same++;
    return same == name.size && ends_name(at[same]);
}

/* In a script, a comment may hold a whole script of its own, with its end tag. */
static const char *find_end_tag(html_reader *reader)
{
    const char *end = reader->end, *comment_end = NULL;
    bool is_nested = false;

    for (const char *at = reader->at; (at = find(at, end, '<')) < end; at++) {
        const bool in_comment = comment_end && at < comment_end;

        is_nested &= in_comment;
        if (at + 1 < end && at[1] == '/' && names(at + 2, end, reader->name)) {
            if (!is_nested)
                return at;
            is_nested = false;
        } else if (in_comment) {
            is_nested |= names(at + 1, end, reader->name);
        } else if (reader->open == HTML_SCRIPT && web_starts(web_between(at, end), "<!--")) {
            comment_end = reader->comment_end && reader->comment_end > at
                              ? reader->comment_end
                              : memmem(at + 2, (size_t)(end - at - 2), "-->", 3);
            comment_end = reader->comment_end = comment_end ? comment_end : end;
        }
    }
    return end;
}

static const char *skip_comment(const char *start, const char *end)
{
    for (const char *at = start + 4; (at = find(at, end, '>')) < end; at++)
        if ((at[-1] == '-' && at[-2] == '-') ||
            (at - start >= 7 && at[-1] == '!' && at[-2] == '-' && at[-3] == '-'))
            return at + 1;
    return end;
}

/* A tag that the text ends within is dropped. */
static bool read_tag(html_reader *reader, const char *at, html_kind kind, html_token *out)
{
    const char *begin = at, *end = reader->end;
    rowmill_bytes name, value;

    while (at < end && !ends_name(*at))
        at++;
    reader->name = web_between(begin, at);
    for (begin = at; next_attribute(&at, end, &name, &value);)
        continue;
    reader->at = at + (at < end);
    *out = (html_token){kind, role_of(reader->name), web_between(begin, at)};
    /* XHTML and SVG close an empty script or title within its tag. */
    if (kind == HTML_START && out->role >= HTML_TITLE && at[-1] != '/')
        reader->open = out->role;
    return at < end;
}

bool html_next(html_reader *reader, html_token *out)
{
    for (const char *at, *end = reader->end; (at = reader->at) < end;) {
        const html_role open = reader->open;
        const char next = (char)(at + 1 < end ? at[1] : ' ');

        if (open || *at != '<' ||
            !(web_is_letter(next) || next == '/' || next == '!' || next == '?')) {
            reader->at = open ? find_end_tag(reader) : find(at + 1, end, '<');
            reader->open = HTML_INLINE;
            *out = (html_token){HTML_TEXT, open == HTML_TITLE ? open : HTML_INLINE,
                                web_between(at, reader->at)};
            if (open < HTML_RAW)
                return true;
        } else if (web_is_letter(next)) {
            return read_tag(reader, at + 1, HTML_START, out);
        } else if (next == '/' && at + 2 < end && web_is_letter(at[2])) {
            return read_tag(reader, at + 2, HTML_END, out);
        } else if (web_starts(web_between(at, end), "<!--")) {
            reader->at = skip_comment(at, end);
        } else {
            at = find(at, end, '>');
            reader->at = at + (at < end);
        }
    }
    return false;
}

static const char *entity_named(const char *name, size_t size)
{
    for (size_t low = 0, high = sizeof entities / sizeof *entities; low < high;) {
        const size_t middle = (low + high) / 2;
        const int order = memcmp(entities[middle].name, name, size);

        if (order == 0 && !entities[middle].name[size])
            return entities[middle].text;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

/* These two start after the ampersand, and give the end of the reference; NULL if it is none. */
static const char *put_named(rowmill_buffer *out, const char *at, const char *end, bool in_value)
{
    size_t size = 0;

    while (at + size < end && size < LONGEST_ENTITY - 1 &&
           (web_is_letter(at[size]) || web_is_digit(at[size])))
        size++;
    const char *text = at + size < end && at[size] == ';' ? entity_named(at, size + 1) : NULL;
    size_t taken = text ? size + 1 : size < LONGEST_BARE_ENTITY ? size : LONGEST_BARE_ENTITY;
    while (!text && taken > 1 && !(text = entity_named(at, taken)))
        taken--;
    /* In `?a=1&copy=2` it is a parameter. */
    if (!text ||
        (in_value && taken <= size && (taken < size || (at + size < end && at[size] == '='))))
        return NULL;
    rowmill_append_string(out, text);
    return at + taken;
}

static const char *put_numbered(rowmill_buffer *out, const char *at, const char *end)
{
    enum { PAST_UNICODE = 0x110000 };
    const bool is_hex = ++at < end && web_lower(*at) == 'x';
    const char *digits = at += is_hex;
    uint32_t number = 0;

    for (;
         at < end && (web_is_digit(*at) || (is_hex && web_is_letter(*at) && web_lower(*at) <= 'f'));
         at++)
        if (number < PAST_UNICODE)
            number = number * (is_hex ? 16 : 10) +
                     (uint32_t)(web_is_digit(*at) ? *at - '0' : web_lower(*at) - 'a' + 10);
    if (at == digits)
        return NULL;
    web_append_character(out, number == 0 || number >= PAST_UNICODE || number >> 11 == 0xd800 >> 11
                                  ? WEB_REPLACEMENT
                              : number < 0x100 ? web_from_windows_1252((unsigned char)number)
                                               : number);
    return at + (at < end && *at == ';');
}

static void put_resolved(rowmill_buffer *out, rowmill_bytes text, bool in_value)
{
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *mark = find(at, end, '&');

        rowmill_append(out, web_between(at, mark));
        if (mark++ == end)
            return;
        at = mark < end && *mark == '#' ? put_numbered(out, mark, end)
                                        : put_named(out, mark, end, in_value);
        if (!at) {
            rowmill_append_byte(out, '&');
            at = mark;
        }
    }
}

void html_put_value(rowmill_buffer *out, rowmill_bytes value)
{
    put_resolved(out, value, true);
}

void html_put_words(rowmill_buffer *out, rowmill_bytes text)
{
    size_t kept = out->size;
    bool after_space = kept == 0 || out->data[kept - 1] == ' ';

    put_resolved(out, text, false);
    char *data = out->data;
    for (size_t at = kept, size = out->size; at < size; at++) {
        const bool is_no_break = data[at] == '\xc2' && at + 1 < size && data[at + 1] == '\xa0',
                   is_space = (unsigned char)data[at] <= ' ' || is_no_break;
        data[kept] = (char)(is_space ? ' ' : data[at]);
        kept += !(is_space && after_space);
        after_space = is_space;
        at += is_no_break;
    }
    out->size = kept;
}

rowmill_bytes html_words(const rowmill_buffer *words)
{
    rowmill_bytes all = rowmill_buffer_bytes(words);

    all.size -= all.size && all.data[all.size - 1] == ' ';
    return all;
}
