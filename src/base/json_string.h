/* Writes text as JSON strings. */
#ifndef RM_BASE_JSON_STRING_H
#define RM_BASE_JSON_STRING_H

#include "base/buffer.h"

/* The most bytes that JSON takes for a text of this size, or for a number. */
static inline size_t rm_json_room(size_t size)
{
    return 6 * size + 48;
}

/* Returns the end of what it wrote. Bytes are written as Avro does: each as the character of that
 * number. */
char *rm_format_json_string(char *out, rowmill_bytes text, bool is_bytes);
void rm_put_json_string(rm_buffer *out, rowmill_bytes text);

#endif
