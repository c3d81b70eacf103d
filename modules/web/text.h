/* The handling of text that the web modules share. */
#ifndef RM_MODULES_WEB_TEXT_H
#define RM_MODULES_WEB_TEXT_H

#include <rowmill/buffer.h>
#include <rowmill/module.h>

void web_append_character(rowmill_buffer *text, uint32_t character);
/* As %XX. */
void web_append_encoded(rowmill_buffer *text, unsigned char byte);

static inline rowmill_bytes web_between(const char *begin, const char *end)
{
    return (rowmill_bytes){begin, (size_t)(end - begin)};
}

static inline bool web_is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f';
}

static inline bool web_is_letter(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26;
}

static inline bool web_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char web_lower(char c)
{
    return (char)(web_is_letter(c) ? c | 0x20 : c);
}

/* Whether the text starts with `lower`, in any case. */
static inline bool web_starts(rowmill_bytes text, const char *lower)
{
    const size_t size = strlen(lower);

    return text.size >= size && rowmill_is_word((rowmill_bytes){text.data, size}, lower);
}

#endif
