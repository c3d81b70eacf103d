#include "data/vector.h"

#include "base/number.h"
#include "data/builder.h"

static bool can_cast(rm_type from, rm_type to)
{
    if (from == to || from == RM_TYPE_NULL || to == RM_TYPE_AVRO)
        return true;
    if (from == RM_TYPE_AVRO)
        return false;
    if (to == RM_TYPE_STRING || to == RM_TYPE_BYTES)
        return true;
    return from >= RM_TYPE_INT && from < to;
}

static rowmill_status cast_to_text(const rm_vector *from, rm_type type, rm_arena *arena,
                                   rm_vector *out, rowmill_error *err)
{
    rm_builder builder = {.type = type};

    for (uint32_t i = 0; i < from->count; i++) {
        const rm_value value = rm_vector_value(from, i);
        char *room = rm_buffer_room(&builder.text, RM_NUMBER_ROOM);

        if (value.type != RM_TYPE_NULL && type == RM_TYPE_AVRO)
            rm_value_put_avro(&builder.text, &value);
        else if (value.type != RM_TYPE_NULL && room)
            builder.text.size += (size_t)(rm_value_format_number(room, &value) - room);
        rm_builder_end_text(&builder, rm_vector_state(from, i));
    }
    const rowmill_status status = rm_builder_copy(&builder, arena, out, err);
    rm_builder_free(&builder);
    return status;
}

rowmill_status rm_vector_cast(const rm_vector *vector, rm_type type, rm_arena *arena,
                              rm_vector *out, rowmill_error *err)
{
    const rm_vector from = *vector;

    *out = from;
    out->type = type;
    if (from.type == type)
        return ROWMILL_OK;
    if (!can_cast(from.type, type))
        return rm_fail(err, ROWMILL_BAD_DATA, "%s values cannot be read as %s",
                       rm_type_name(from.type), rm_type_name(type));
    if (type == RM_TYPE_AVRO || (rm_type_is_text(type) && !rm_type_is_text(from.type)))
        return cast_to_text(&from, type, arena, out, err);
    if (from.type == RM_TYPE_NULL) {
        RM_NEW_ZERO(out->words, arena, from.count);
    } else if (rm_type_is_integer(from.type) && rm_type_is_real(type)) {
        RM_NEW(out->reals, arena, from.count);
        for (uint32_t i = 0; i < from.count; i++)
            out->reals[i] =
                type == RM_TYPE_FLOAT ? (float)from.integers[i] : (double)from.integers[i];
    }
    return ROWMILL_OK;
}
