#include "formats/xml_markup.h"

static const rm_markup unfinished = {.kind = RM_MARKUP_UNFINISHED};

static rm_markup enclosed(rm_markup_kind kind, const char *inside, const char *end,
                          const char *closing)
{
    const char *found = memmem(inside, (size_t)(end - inside), closing, strlen(closing));

    return found ? (rm_markup){kind, found + strlen(closing),
                               rm_bytes(inside, (size_t)(found - inside))}
                 : unfinished;
}

/* A document type ends here at its `[`, so that each declaration inside is markup of its own. */
static rm_markup declaration(const char *at, const char *end)
{
    for (char quote = 0; at < end; at++) {
        if (!quote && (*at == '>' || *at == '['))
            return (rm_markup){.kind = RM_MARKUP_OTHER, .end = at + 1};
        if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
            quote = (char)(quote ? 0 : *at);
    }
    return unfinished;
}

/* A tag that lacks a quote or its `>` ends where the next one starts, so that it spoils only its
 * own record. */
static const char *end_of_tag(const char *at, const char *end)
{
    for (char quote = 0; at < end; at++) {
        if (quote && (at = rm_skip_ordinary(at, (signed char)quote, '<', '<')) == end)
            break;
        if (*at == '<') {
            const char *before = at;
            while (rm_is_blank(before[-1]))
                before--;
            if (!quote || before[-1] == '>')
                return before;
        } else if (quote) {
            quote = (char)(*at == quote ? 0 : quote);
        } else if (*at == '>') {
            return at + 1;
        } else if (*at == '"' || *at == '\'') {
            quote = *at;
        }
    }
    return NULL;
}

rm_markup rm_markup_at(const char *at, const char *end)
{
    const rowmill_bytes text = rm_bytes(at, (size_t)(end - at));

    if (at[1] == '?')
        return enclosed(RM_MARKUP_ASIDE, at + 2, end, "?>");
    if (rm_starts_with(text, rm_text("<!--")))
        return enclosed(RM_MARKUP_ASIDE, at + 4, end, "-->");
    if (rm_starts_with(text, rm_text("<![CDATA[")))
        return enclosed(RM_MARKUP_CDATA, at + 9, end, "]]>");
    if (at[1] == '!')
        return declaration(at + 2, end);
    const bool closes = at[1] == '/';
    const rowmill_bytes name = rm_xml_name_at(at + 1 + closes);
    if (name.size == 0)
        return name.data == end ? unfinished : (rm_markup){.kind = RM_MARKUP_OTHER, .end = at + 1};
    const char *after = end_of_tag(name.data + name.size, end);
    if (!after)
        return unfinished;
    return (rm_markup){closes                                 ? RM_MARKUP_END
                       : after[-1] == '>' && after[-2] == '/' ? RM_MARKUP_EMPTY
                                                              : RM_MARKUP_START,
                       after, name};
}

/* The next `<` that may start a tag with this name, or hide one. */
static const char *next_candidate(const char *at, const char *end, rowmill_bytes name)
{
    const signed char first = (signed char)name.data[0];

    for (; at < end; at += sizeof(rm_lanes)) {
        const rm_lanes next = rm_lanes_at(at + 1);
        const unsigned found = rm_lanes_bits((rm_lanes_at(at) == '<') &
                                             ((next == first) | (next == '!') | (next == '?') |
                                              ((next == '/') & (rm_lanes_at(at + 2) == first))));
        if (found)
            return at + __builtin_ctz(found);
    }
    return at;
}

const char *rm_xml_element_end(const char *at, const char *end)
{
    const rowmill_bytes name = rm_xml_name_at(at + 1);

    for (size_t depth = 0; at < end; at = next_candidate(at, end, name)) {
        const rm_markup found = rm_markup_at(at, end);
        if (found.kind == RM_MARKUP_UNFINISHED)
            break;
        if (found.kind <= RM_MARKUP_END && rm_equal(found.name, name)) {
            depth += found.kind == RM_MARKUP_START;
            depth -= found.kind == RM_MARKUP_END;
            if (depth == 0)
                return found.end;
        }
        at = found.kind == RM_MARKUP_OTHER ? at + 1 : found.end;
    }
    return NULL;
}
