#include "store/schemas.h"

#include <inttypes.h>

static const char *const primitive_texts[] = {"\"null\"",   "\"boolean\"", "\"int\"",
                                              "\"long\"",   "\"float\"",   "\"double\"",
                                              "\"string\"", "\"bytes\""};

const char *rm_layout_schema_text(const rm_layout *layout, uint32_t number)
{
    if (number < RM_TYPE_AVRO)
        return primitive_texts[number];
    return number - RM_TYPE_AVRO < layout->schema_count ? layout->schemas[number - RM_TYPE_AVRO]
                                                        : NULL;
}

static uint32_t find_text(const rm_layout *layout, rowmill_bytes text)
{
    for (uint32_t number = 0; number < RM_TYPE_AVRO + layout->schema_count; number++)
        if (rm_equal(text, rm_text(rm_layout_schema_text(layout, number))))
            return number;
    return RM_NO_SCHEMA;
}

rowmill_status rm_layout_find_schema(const rm_layout *layout, const rm_schema *schema,
                                     uint32_t *number, rowmill_error *err)
{
    rm_buffer text = {0};

    rm_put_schema(&text, schema);
    *number = find_text(layout, rm_buffer_bytes(&text));
    const rowmill_status status = rm_buffer_check(&text, err);
    rm_buffer_free(&text);
    return status;
}

rowmill_status rm_layout_add_schema(rm_layout *layout, const rm_schema *schema, uint32_t *number,
                                    rowmill_error *err)
{
    rm_buffer text = {0};

    RM_TRY(rm_layout_find_schema(layout, schema, number, err));
    if (*number != RM_NO_SCHEMA)
        return ROWMILL_OK;
    rm_put_schema(&text, schema);
    const char *copy = text.failed ? NULL : rm_arena_copy(&layout->arena, rm_buffer_bytes(&text));
    rm_buffer_free(&text);
    RM_NEED(copy);
    *number = RM_TYPE_AVRO + layout->schema_count;
    RM_PUSH(layout->schemas, layout->schema_count, &layout->arena, copy);
    return ROWMILL_OK;
}

rowmill_status rm_layout_schema(const rm_layout *layout, uint32_t number, rm_arena *arena,
                                const rm_schema **out, rowmill_error *err)
{
    const char *text = rm_layout_schema_text(layout, number);

    if (!text)
        return rm_fail(err, ROWMILL_NOT_FOUND, "the table has no schema number %" PRIu32, number);
    if (number >= RM_TYPE_AVRO)
        return rm_schema_parse_written(rm_text(text), arena, out, err);
    *out = rm_schema_of_type((rm_type)number);
    return ROWMILL_OK;
}

rm_type rm_schema_storage_type(const rm_schema *writer)
{
    if (rm_schema_is_json(writer))
        return RM_TYPE_AVRO;
    writer = rm_schema_without_null(writer);
    return rm_schema_is_primitive(writer) ? (rm_type)writer->kind : RM_TYPE_AVRO;
}

static rm_type widen(rm_type a, rm_type b)
{
    if (a == b || a == RM_TYPE_NULL || b == RM_TYPE_NULL ||
        (rm_type_is_integer(a) && rm_type_is_integer(b)) ||
        (rm_type_is_real(a) && rm_type_is_real(b)))
        return RM_MAX(a, b);
    return RM_TYPE_AVRO;
}

static rm_excerpt shown(const rm_layout *layout, uint32_t number)
{
    return rm_excerpt_of(rm_text(rm_layout_schema_text(layout, number)));
}

static rowmill_status check_reader(const rm_layout *layout, uint32_t number,
                                   const rm_schema *writer, uint32_t writer_number, rm_arena *arena,
                                   rowmill_error *err)
{
    const rm_schema *reader;

    if (number == RM_NO_SCHEMA || number == writer_number)
        return ROWMILL_OK;
    RM_TRY(rm_layout_schema(layout, number, arena, &reader, err));
    if (rm_schema_is_json(reader))
        return ROWMILL_OK;
    const rowmill_status status = rm_schema_can_read(reader, writer, err);
    if (status == ROWMILL_BAD_DATA)
        rm_error_prefix(err, "the reader schema %s cannot read what %s writes: ",
                        shown(layout, number).text, shown(layout, writer_number).text);
    return status;
}

static rowmill_status settle_writer(const rm_layout *layout, const rm_column *column,
                                    uint32_t number, rm_arena *arena, rm_type *type,
                                    rowmill_error *err)
{
    const rm_schema *writer;

    RM_TRY(rm_layout_schema(layout, number, arena, &writer, err));
    *type = widen(*type, rm_schema_storage_type(writer));
    if (column->validation != RM_VALIDATE_STRICT && column->validation != RM_VALIDATE_DEVELOPER)
        return ROWMILL_OK;
    for (uint32_t i = 0; i < column->readers.count; i++)
        RM_TRY(check_reader(layout, column->readers.numbers[i], writer, number, arena, err));
    if (rm_schema_set_has(&column->readers, column->default_reader))
        return ROWMILL_OK;
    return check_reader(layout, column->default_reader, writer, number, arena, err);
}

/* Whether the column names no schema but `only`; or, for RM_NO_SCHEMA, at most one. */
static bool has_one_schema(const rm_column *column, uint32_t only)
{
    const uint32_t count = column->default_reader != RM_NO_SCHEMA;
    const rm_schema_set sets[] = {column->readers,
                                  column->writers,
                                  column->recorded,
                                  {(uint32_t[]){column->default_reader}, count}};

    for (size_t s = 0; s < RM_COUNT(sets); s++) {
        for (uint32_t i = 0; i < sets[s].count; i++) {
            if (only != RM_NO_SCHEMA && sets[s].numbers[i] != only)
                return false;
            only = sets[s].numbers[i];
        }
    }
    return true;
}

rowmill_status rm_column_settle(const rm_layout *layout, rm_column *column, rowmill_error *err)
{
    const rm_schema_set *writers = &column->writers, *recorded = &column->recorded;
    rm_type type = column->counter ? RM_TYPE_LONG : column->type;
    rowmill_status status = ROWMILL_OK;
    rm_arena arena = {0};

    if (column->counter && !has_one_schema(column, RM_TYPE_LONG))
        return rm_fail(err, ROWMILL_BAD_DATA, "a counter holds longs, and takes no other schema");
    if (column->storage == RM_STORAGE_FINAL && !has_one_schema(column, RM_NO_SCHEMA))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the column's storage is FINAL, so it takes no other schema");
    for (uint32_t i = 0; status == ROWMILL_OK && i < writers->count + recorded->count; i++) {
        const bool listed = i < writers->count;
        const uint32_t number =
            listed ? writers->numbers[i] : recorded->numbers[i - writers->count];
        rm_arena_reset(&arena);
        if (listed || !rm_schema_set_has(writers, number))
            status = settle_writer(layout, column, number, &arena, &type, err);
    }
    rm_arena_free(&arena);
    if (status == ROWMILL_OK)
        column->type = type;
    return status;
}

/* LEGACY checks a new writer only where the column's own schema is a primitive. */
static rowmill_status check_legacy(const rm_layout *layout, const rm_column *column,
                                   const rm_schema *writer, uint32_t number, rowmill_error *err)
{
    uint32_t own = column->default_reader;
    rm_arena arena = {0};

    if (own == RM_NO_SCHEMA && column->writers.count)
        own = column->writers.numbers[column->writers.count - 1];
    if (own >= RM_TYPE_AVRO)
        return ROWMILL_OK;
    const rowmill_status status = check_reader(layout, own, writer, number, &arena, err);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status record_writer(rm_layout *layout, rm_column *column, const rm_schema *writer,
                                    uint32_t *number, rowmill_error *err)
{
    const bool first = column->inferred && column->type == RM_TYPE_NULL;

    RM_TRY(rm_layout_add_schema(layout, writer, number, err));
    if (first) {
        column->default_reader = *number;
        column->readers = column->writers = column->recorded = (rm_schema_set){0};
        RM_TRY(rm_schema_set_add(layout, &column->readers, *number, err));
    } else if (!rm_schema_set_has(&column->writers, *number)) {
        if (column->validation == RM_VALIDATE_STRICT)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "%s is not a writer schema of the column, whose validation is STRICT; "
                           "add it with ALTER TABLE ... ADD WRITER SCHEMA",
                           shown(layout, *number).text);
        if (column->validation == RM_VALIDATE_LEGACY)
            RM_TRY(check_legacy(layout, column, writer, *number, err));
    }
    if (first || column->validation == RM_VALIDATE_DEVELOPER)
        RM_TRY(rm_schema_set_add(layout, &column->writers, *number, err));
    RM_TRY(rm_schema_set_add(layout, &column->recorded, *number, err));
    return rm_column_settle(layout, column, err);
}

rowmill_status rm_column_admit(const rm_layout *layout, uint32_t column, const rm_schema *writer,
                               uint32_t *number, rm_layout **edited, rowmill_error *err)
{
    const rm_layout *current = *edited ? *edited : layout;
    const rm_column *was = rm_layout_column(current, column);
    const bool unlisted_may_write =
        was->validation == RM_VALIDATE_LEGACY || was->validation == RM_VALIDATE_NONE;
    rm_layout *copy;

    RM_TRY(rm_layout_find_schema(current, writer, number, err));
    if (was->counter)
        return writer->kind == RM_AVRO_INT || writer->kind == RM_AVRO_LONG
                   ? ROWMILL_OK
                   : rm_fail(err, ROWMILL_BAD_DATA, "a counter takes only integers");
    if (rm_schema_set_has(&was->recorded, *number) &&
        (unlisted_may_write || rm_schema_set_has(&was->writers, *number)))
        return ROWMILL_OK;
    RM_TRY(rm_layout_copy(current, &copy, err));
    const rowmill_status status =
        record_writer(copy, rm_layout_column(copy, column), writer, number, err);
    rm_layout_release(status == ROWMILL_OK ? *edited : copy);
    if (status == ROWMILL_OK)
        *edited = copy;
    return status;
}
