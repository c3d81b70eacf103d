#include "data/json_text.h"

#include <math.h>

char *rm_format_json(char *out, const rm_value *value)
{
    if (value->type == RM_TYPE_NULL)
        return stpcpy(out, "null");
    if (value->type == RM_TYPE_AVRO)
        return mempcpy(out, value->text.data, value->text.size);
    if (rm_type_is_text(value->type))
        return rm_format_json_string(out, value->text, value->type == RM_TYPE_BYTES);
    if (rm_type_is_real(value->type) && !isfinite(value->real))
        return stpcpy(out, isnan(value->real) ? "\"NaN\""
                           : value->real < 0  ? "\"-Infinity\""
                                              : "\"Infinity\"");
    return rm_value_format_number(out, value);
}

void rm_put_json(rm_buffer *out, const rm_value *value)
{
    char *room =
        rm_buffer_room(out, rm_json_room(rm_type_is_text(value->type) ? value->text.size : 0));

    if (room)
        out->size += (size_t)(rm_format_json(room, value) - room);
}
