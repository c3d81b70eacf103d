/* Writes values as JSON text. */
#ifndef RM_DATA_JSON_TEXT_H
#define RM_DATA_JSON_TEXT_H

#include "data/type.h"

/* The most bytes that these write for a text of this size, or for a number. */
static inline size_t rm_json_room(size_t size)
{
    return 6 * size + 48;
}

/* Each returns the end of what it wrote. Bytes are written as Avro does: each as the character of
 * that number. NaN and the infinities become strings. RM_TYPE_AVRO is taken to be JSON already. */
char *rm_format_json_string(char *out, rowmill_bytes text, bool is_bytes);
char *rm_format_json(char *out, const rm_value *value);

void rm_put_json_string(rm_buffer *out, rowmill_bytes text);
void rm_put_json(rm_buffer *out, const rm_value *value);

#endif
