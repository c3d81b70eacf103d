/* Columns of Avro's logical types. */
#include "data/avro_logical.h"
#include "formats/avro_columns.h"

/* Spares a job's timestamps the way through text, where the numbers cannot be misread. */
static bool to_milliseconds(const rm_time_style *style, rm_logical logical, rm_vector *times)
{
    const int64_t unit = logical.scale == 3 ? 1 : logical.scale == 6 ? 1000 : 1000000;
    bool plain =
        logical.kind == RM_LOGICAL_TIMESTAMP && !style->format && style->unit == RM_TIME_UNSTATED;

    for (uint32_t row = 0; plain && row < times->count; row++)
        plain = rm_plainly_milliseconds(times->integers[row] / unit);
    for (uint32_t row = 0; plain && unit > 1 && row < times->count; row++)
        times->integers[row] /= unit;
    return plain;
}

/* The text is printed as it is later on, so it is checked and put on one line. */
static rowmill_status put_json(rm_buffer *out, rowmill_bytes text, rm_arena *arena,
                               rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(arena);
    rm_json *json;

    RM_TRY(rm_json_parse(text, false, arena, &json, NULL, err));
    rm_put_json_tree(out, json, 0);
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}

rowmill_status rm_avro_show_column(const rm_format_worker *worker, const rm_read_request *request,
                                   uint32_t column, const rm_schema *schema, rm_builder *builder,
                                   rm_raw_column *values, rowmill_error *err)
{
    const rm_wanted *use = request->uses ? request->uses[column] : NULL;
    const rm_type declared = rm_declared_type(request, column);
    const bool is_json = rm_schema_is_json(schema);
    rm_vector *vector = &values->values;
    uint8_t *kinds;

    if ((!schema->logical.kind && !is_json) || declared == vector->type ||
        declared == RM_TYPE_BYTES ||
        (rm_type_is_integer(declared) && rm_type_is_integer(vector->type)) ||
        (use && use->reading == RM_READ_TIME &&
         to_milliseconds(&worker->options->time_style, schema->logical, vector)))
        return ROWMILL_OK;
    builder->type = is_json ? RM_TYPE_AVRO : RM_TYPE_STRING;
    for (uint32_t row = 0; row < vector->count; row++) {
        const rm_value value = rm_vector_value(vector, row);
        if (value.type != RM_TYPE_NULL)
            RM_TRY(is_json ? put_json(&builder->text, value.text, worker->scratch, err)
                           : rm_put_logical(&builder->text, schema->logical, &value, err));
        rm_builder_end_text(builder, rm_vector_state(vector, row));
    }
    RM_TRY(rm_builder_view(builder, vector, err));
    if (schema->logical.kind != RM_LOGICAL_DECIMAL)
        return ROWMILL_OK;
    /* Decimals are typed like numbers in JSON: as longs or doubles only if nothing is lost. */
    RM_NEW(kinds, worker->scratch, vector->count);
    memset(kinds, RM_KIND_NUMBER, vector->count);
    *values =
        (rm_raw_column){.values = *vector, .kinds = kinds, .kinds_seen = 1U << RM_KIND_NUMBER};
    return ROWMILL_OK;
}
