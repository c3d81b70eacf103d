/* Finds tags and the ends of records in XML text, without checking it. The text is padded, and a
 * NUL stands at its end. */
#ifndef RM_FORMATS_XML_MARKUP_H
#define RM_FORMATS_XML_MARKUP_H

#include "formats/text_scan.h"

typedef enum rm_markup_kind {
    RM_MARKUP_START,
    RM_MARKUP_EMPTY, /* a tag that closes itself */
    RM_MARKUP_END,
    RM_MARKUP_CDATA,
    RM_MARKUP_ASIDE,     /* a comment or a processing instruction */
    RM_MARKUP_OTHER,     /* a declaration, or a `<` that starts nothing */
    RM_MARKUP_UNFINISHED /* the text ends first */
} rm_markup_kind;

typedef struct rm_markup {
    rm_markup_kind kind;
    const char *end;
    rowmill_bytes name; /* of a tag; for CDATA, its text */
} rm_markup;

static inline bool rm_starts_xml_name(char c)
{
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == ':' || c & 0x80;
}

/* Empty if no name starts here. */
static inline rowmill_bytes rm_xml_name_at(const char *at)
{
    size_t size = 0;

    while (rm_starts_xml_name(at[size]) ||
           (size && (rm_is_digit(at[size]) || at[size] == '-' || at[size] == '.')))
        size++;
    return rm_bytes(at, size);
}

/* `at` is a `<`. */
rm_markup rm_markup_at(const char *at, const char *end);
/* The end of the element whose start tag is at `at`, or NULL if the text ends first. */
const char *rm_xml_element_end(const char *at, const char *end);

#endif
