/* Each step takes the place at which its part starts, and returns the place after it, or NULL with
 * `fault` set. */
#include "formats/xml_tree.h"

#include "formats/xml_markup.h"

#define NOT_XML "not XML: "
#define LONGEST_REFERENCE 40

static const char *fail(rm_xml_tree *tree, const char *reason)
{
    tree->fault = reason;
    return NULL;
}

static const char *fail_about(rm_xml_tree *tree, const char *before, rowmill_bytes subject,
                              const char *after)
{
    return fail(tree,
                rm_arena_printf(tree->arena, "%s%s%s", before, rm_excerpt_of(subject).text, after));
}

static bool over_limit(rm_xml_tree *tree, int limit, const char *what)
{
    fail(tree, rm_arena_printf(tree->arena, "the record passes the limit of %d %s", limit, what));
    return false;
}

static bool grow(rm_xml_tree *tree)
{
    const uint32_t capacity = RM_MAX(2 * tree->capacity, 64U);

    if (capacity > RM_XML_NODES_LIMIT)
        return over_limit(tree, RM_XML_NODES_LIMIT, "elements, attributes and texts");
    rm_xml_node *nodes = rm_arena_alloc(tree->arena, capacity * sizeof *nodes);
    tree->fault = NULL;
    if (!nodes)
        return false;
    tree->nodes = tree->count ? memcpy(nodes, tree->nodes, tree->count * sizeof *nodes) : nodes;
    tree->capacity = capacity;
    return true;
}

RM_INLINE bool add_node(rm_xml_tree *tree, rm_xml_kind kind, rowmill_bytes name, rowmill_bytes text)
{
    if (RM_UNLIKELY(tree->count == tree->capacity) && !grow(tree))
        return false;
    tree->nodes[tree->count] = (rm_xml_node){name, text, kind, tree->count + 1, NULL, 0};
    tree->count++;
    return true;
}

/* The character that "#65" or "#x41" stands for, or 0. */
static uint32_t numbered_character(rowmill_bytes name)
{
    const bool is_hex = name.size > 1 && name.data[1] == 'x';
    uint32_t value = 0;

    for (size_t at = 1 + is_hex; at < name.size; at++) {
        const int digit = rm_hex_digit(name.data[at]);
        if (digit < 0 || (digit > 9 && !is_hex) || value > 0x10ffff)
            return 0;
        value = value * (is_hex ? 16 : 10) + (uint32_t)digit;
    }
    const bool is_allowed = value < ' ' ? rm_is_blank((char)value)
                                        : value < 0xd800 || (value >= 0xe000 && value <= 0xfffd) ||
                                              (value >= 0x10000 && value <= 0x10ffff);
    return is_allowed ? value : 0;
}

static const char *decode_reference(rm_xml_tree *tree, const char *at, const char *end, char **out)
{
    static const char *const names[] = {"amp", "lt", "gt", "quot", "apos"};
    const char *semicolon = memchr(at, ';', RM_MIN((size_t)(end - at), LONGEST_REFERENCE));
    const rowmill_bytes name = rm_bytes(at + 1, semicolon ? (size_t)(semicolon - at - 1) : 0);

    if (name.size && name.data[0] == '#') {
        const uint32_t character = numbered_character(name);
        *out = rm_utf8_encode(*out, character);
        return character ? semicolon + 1
                         : fail_about(tree, NOT_XML "&", name, "; is no character that it allows");
    }
    if (!name.size || rm_xml_name_at(name.data).size != name.size)
        return fail(tree, NOT_XML "an & starts no reference; write it as &amp;");
    for (size_t n = 0; n < RM_COUNT(names); n++) {
        if (rm_equal(name, rm_text(names[n]))) {
            *(*out)++ = "&<>\"'"[n];
            return semicolon + 1;
        }
    }
    return fail_about(tree, "&", name,
                      "; is not one of XML's five entities, and a DTD is never read; "
                      "`xmllint --noent` expands those of a file that you trust");
}

typedef enum setting { IN_CONTENT, IN_ATTRIBUTE, IN_CDATA } setting;

/* Checks the text, and replaces its references and line ends in a copy. */
static bool decode(rm_xml_tree *tree, setting where, rowmill_bytes *text)
{
    const char *at = text->data, *end = at + text->size;
    char *copy = rm_arena_alloc(tree->arena, text->size), *out = copy;

    if (!copy || !rm_utf8_valid(*text))
        at = fail(tree, copy ? RM_NOT_UTF8 : NULL);
    while (at && at < end) {
        if (*at == '&' && where != IN_CDATA) {
            at = decode_reference(tree, at, end, &out);
        } else if ((unsigned char)*at >= ' ') {
            *out++ = *at++;
        } else if (rm_is_blank(*at)) {
            *out++ = (char)(where == IN_ATTRIBUTE ? ' ' : *at == '\r' ? '\n' : *at);
            at += 1 + (at[0] == '\r' && at[1] == '\n');
        } else {
            at = fail_about(tree, NOT_XML "it does not allow the control character ",
                            rm_bytes(at, 1), "");
        }
    }
    *text = rm_bytes(copy, (size_t)(out - copy));
    return at != NULL;
}

/* Reads up to `stop`, a `<` or the end of the text. */
RM_INLINE const char *read_text(rm_xml_tree *tree, const char *begin, char stop, setting where,
                                rowmill_bytes *text)
{
    const char *at = begin;
    bool is_plain = true;

    for (;;) {
        at = rm_skip_ordinary(at, (signed char)stop, '<', '&');
        if (RM_LIKELY(*at == stop) || *at == '<' || at == tree->end)
            break;
        const char *after = *at & 0x80 ? rm_skip_wide(at) : NULL;
        is_plain &= after || (where == IN_CONTENT && (*at == '\n' || *at == '\t'));
        at = after ? after : at + 1;
    }
    *text = rm_bytes(begin, (size_t)(at - begin));
    return is_plain || decode(tree, where, text) ? at : NULL;
}

static const char *read_name(rm_xml_tree *tree, const char *at, rowmill_bytes *name)
{
    *name = rm_xml_name_at(at);
    return rm_is_ascii(*name) || rm_utf8_valid(*name) ? at + name->size : fail(tree, RM_NOT_UTF8);
}

static const char *bad_tag(rm_xml_tree *tree, uint32_t element)
{
    return fail_about(tree, NOT_XML "the tag <", tree->nodes[element].name,
                      "> has something other than name=\"value\" in it");
}

static const char *read_attribute(rm_xml_tree *tree, const char *at, uint32_t element)
{
    rowmill_bytes name, text;

    if (!(at = read_name(tree, at, &name)))
        return NULL;
    at = rm_skip_blanks(at, tree->end);
    if (!name.size || *at != '=')
        return bad_tag(tree, element);
    at = rm_skip_blanks(at + 1, tree->end);
    const char quote = *at;
    if (quote != '"' && quote != '\'')
        return bad_tag(tree, element);
    if (!(at = read_text(tree, at + 1, quote, IN_ATTRIBUTE, &text)))
        return NULL;
    if (*at != quote)
        return fail_about(tree, NOT_XML "the attribute ", name, " is not closed, or holds a <");
    for (const rm_xml_node *other = tree->nodes + element + 1; other < tree->nodes + tree->count;
         other++)
        if (other->name.size == name.size && other->name.data[0] == name.data[0] &&
            rm_equal(other->name, name))
            return fail_about(tree, NOT_XML "a tag has two attributes ", name, "");
    return (tree->count - element <= RM_XML_ATTRIBUTES_LIMIT ||
            over_limit(tree, RM_XML_ATTRIBUTES_LIMIT, "attributes in a tag")) &&
                   add_node(tree, RM_XML_ATTRIBUTE, name, text)
               ? at + 1
               : NULL;
}

static const char *read_end_tag(rm_xml_tree *tree, const char *at, rowmill_bytes name)
{
    if (rm_starts_with(rm_bytes(at + 2, (size_t)(tree->end - at - 2)), name)) {
        const char *last = rm_skip_blanks(at + 2 + name.size, tree->end);
        if (*last == '>')
            return last + 1;
    }
    return fail(tree, rm_arena_printf(tree->arena, NOT_XML "</%s> stands where </%s> belongs",
                                      rm_excerpt_of(rm_xml_name_at(at + 2)).text,
                                      rm_excerpt_of(name).text));
}

static const char *read_other_markup(rm_xml_tree *tree, const char *at)
{
    rm_markup found = rm_markup_at(at, tree->end);

    if (found.kind == RM_MARKUP_ASIDE)
        return found.end;
    if (found.kind != RM_MARKUP_CDATA)
        return fail(tree, NOT_XML "a < starts no tag; write it as &lt;");
    return !found.name.size || (decode(tree, IN_CDATA, &found.name) &&
                                add_node(tree, RM_XML_TEXT, rm_text(""), found.name))
               ? found.end
               : NULL;
}

static const char *read_element(rm_xml_tree *tree, const char *at, unsigned depth);

static const char *read_content(rm_xml_tree *tree, const char *at, rowmill_bytes name,
                                unsigned depth)
{
    rowmill_bytes text;

    while (at && (at = read_text(tree, at, '<', IN_CONTENT, &text))) {
        if (at == tree->end)
            return fail_about(tree, NOT_XML "<", name, "> is not closed");
        if (text.size && !add_node(tree, RM_XML_TEXT, rm_text(""), text))
            return NULL;
        if (at[1] == '/')
            return read_end_tag(tree, at, name);
        at = rm_starts_xml_name(at[1]) ? read_element(tree, at, depth + 1)
                                       : read_other_markup(tree, at);
    }
    return NULL;
}

static const char *read_element(rm_xml_tree *tree, const char *at, unsigned depth)
{
    const uint32_t element = tree->count;
    rowmill_bytes name;

    if ((depth > RM_NESTING_LIMIT && !over_limit(tree, RM_NESTING_LIMIT, "levels of nesting")) ||
        !(at = read_name(tree, at + 1, &name)) ||
        !add_node(tree, RM_XML_ELEMENT, name, rm_text("")))
        return NULL;
    while (at && rm_is_blank(*at)) {
        at = rm_skip_blanks(at, tree->end);
        if (*at != '>' && *at != '/')
            at = read_attribute(tree, at, element);
    }
    if (at && *at == '>')
        at = read_content(tree, at + 1, name, depth);
    else if (at)
        at = at[0] == '/' && at[1] == '>' ? at + 2 : bad_tag(tree, element);
    tree->nodes[element].end = tree->count;
    return at;
}

const char *rm_xml_parse(rm_xml_tree *tree, const char *at)
{
    tree->count = 0;
    return read_element(tree, at, 1);
}

void rm_put_xml_text(rm_buffer *out, const rm_xml_tree *tree, uint32_t node,
                     void (*put)(rm_buffer *out, rowmill_bytes text))
{
    for (uint32_t n = node; n < tree->nodes[node].end; n++)
        if (n == node || tree->nodes[n].kind == RM_XML_TEXT)
            put(out, tree->nodes[n].text);
}

void rm_collect_xml_text(rm_collector *collector, uint32_t column, const rm_xml_tree *tree,
                         uint32_t node)
{
    const uint32_t last = tree->nodes[node].end - 1;
    const rowmill_bytes text = tree->nodes[last].text;
    const size_t from = collector->built->size;

    if ((last == node || (last == node + 1 && tree->nodes[last].kind == RM_XML_TEXT)) &&
        text.size && (uintptr_t)text.data - (uintptr_t)collector->text < collector->request->size) {
        rm_collect_view(collector, column, text.data, text.data + text.size, RM_KIND_STRING);
        return;
    }
    rm_put_xml_text(collector->built, tree, node, rm_put_bytes);
    rm_collect_built(collector, column, from,
                     collector->built->size > from ? RM_KIND_STRING : RM_TAG_NULL);
}
