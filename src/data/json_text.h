/* Writes values as JSON text. */
#ifndef RM_DATA_JSON_TEXT_H
#define RM_DATA_JSON_TEXT_H

#include "base/json_string.h"
#include "data/type.h"

/* Returns the end of what it wrote, which rm_json_room bounds. NaN and the infinities become
 * strings. RM_TYPE_AVRO is taken to be JSON already. */
char *rm_format_json(char *out, const rm_value *value);
void rm_put_json(rm_buffer *out, const rm_value *value);

#endif
