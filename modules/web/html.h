/* Cuts HTML into tags and text, by the rules of the HTML Standard's tokenizer. It builds no tree,
 * so its time and memory do not depend on how a page is nested. */
#ifndef RM_MODULES_WEB_HTML_H
#define RM_MODULES_WEB_HTML_H

#include "text.h"

typedef enum html_kind { HTML_TEXT, HTML_START, HTML_END } html_kind;

/* What a tag means for the text around it, and for the modules. */
typedef enum html_role {
    HTML_INLINE,
    HTML_BLOCK, /* it parts words */
    HTML_A,
    HTML_AREA,
    HTML_BASE,
    HTML_META,
    HTML_HIDDEN, /* its contents are markup that is not shown */
    /* The contents of these are no markup. */
    HTML_TITLE,
    HTML_TEXT_AREA,
    HTML_RAW, /* and they are left out */
    HTML_SCRIPT
} html_role;

typedef struct html_token {
    html_kind kind;
    html_role role;     /* of a tag; for text, HTML_TITLE or else HTML_INLINE */
    rowmill_bytes text; /* as it is written: the text, or a tag's attributes */
} html_token;

/* Start one with `at` and `end`. */
typedef struct html_reader {
    const char *at, *end;
    html_role open;          /* of a start tag whose contents, which are no markup, come next */
    rowmill_bytes name;      /* of that */
    const char *comment_end; /* the last that a script looked for, so that none is sought twice */
} html_reader;

bool html_next(html_reader *reader, html_token *out);
/* The first value, as it is written. */
bool html_attribute(const html_token *tag, const char *lower, rowmill_bytes *value);
/* These two resolve character references. The second also makes each run of white space one space,
 * with none at the start. */
void html_put_value(rowmill_buffer *out, rowmill_bytes value);
void html_put_words(rowmill_buffer *out, rowmill_bytes text);
static inline void html_part_words(rowmill_buffer *words)
{
    if (words->size && words->data[words->size - 1] != ' ')
        rowmill_append_byte(words, ' ');
}

/* Without a space at the end. */
rowmill_bytes html_words(const rowmill_buffer *words);

#endif
