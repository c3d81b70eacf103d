#include "base/number.h"
#include "data/avro_wire.h"
#include "data/builder.h"
#include "data/packed.h"
#include "store/schemas.h"

#include <stdlib.h>

/* How the cells of one schema number are read. It is made when the first of them is met. */
typedef struct plan {
    uint32_t number;
    const rm_schema *writer;
    const rm_resolver *resolver; /* NULL if they are read as they are */
    bool recast;                 /* they are primitives that must first become `writer` again */
    bool is_json;                /* they hold RM_JSON_SCHEMA's text, which is wanted as such */
} plan;

struct rm_cell_decoder {
    rm_arena arena;
    const rm_layout *layout;
    const rm_column *column;
    const rm_schema *reader; /* NULL for each cell's own */
    bool as_json;            /* RM_JSON_SCHEMA was asked for; `reader` is then NULL */
    uint32_t reader_number;
    rm_structure structure;
    rm_type type;
    plan *plans; /* by rising number */
    size_t plan_count;
    rm_buffer tagged, recast, resolved, json;
    rm_builder cells;
    rm_inflater inflater;
};

static rowmill_status set_reader(rm_cell_decoder *decoder, const rm_schema *reader,
                                 rowmill_error *err)
{
    rm_arena *arena = &decoder->arena;

    decoder->reader_number = decoder->column->default_reader;
    if (reader) {
        /* A copy, because the caller's need not outlive the decoder. */
        rm_put_schema(&decoder->json, reader);
        RM_TRY(rm_buffer_check(&decoder->json, err));
        RM_TRY(
            rm_schema_parse_written(rm_buffer_bytes(&decoder->json), arena, &decoder->reader, err));
        RM_TRY(rm_layout_find_schema(decoder->layout, reader, &decoder->reader_number, err));
    } else if (decoder->reader_number != RM_NO_SCHEMA) {
        RM_TRY(rm_layout_schema(decoder->layout, decoder->reader_number, arena, &decoder->reader,
                                err));
    }
    if (decoder->reader && rm_schema_is_json(decoder->reader)) {
        decoder->as_json = true;
        decoder->reader = NULL;
        decoder->reader_number = RM_NO_SCHEMA;
    }
    decoder->type = decoder->reader ? rm_schema_value_type(decoder->reader) : RM_TYPE_AVRO;
    return ROWMILL_OK;
}

rowmill_status rm_cell_decoder_open(const rm_layout *layout, const rm_column *column,
                                    const rm_schema *reader, rm_structure structure,
                                    rm_cell_decoder **out, rowmill_error *err)
{
    const bool plain = column->type != RM_TYPE_AVRO;
    rm_cell_decoder *decoder;

    *out = NULL;
    if (plain && !reader &&
        (column->default_reader == RM_NO_SCHEMA || column->default_reader == column->type))
        return ROWMILL_OK;
    RM_NEED(decoder = malloc(sizeof *decoder));
    *decoder = (rm_cell_decoder){.layout = layout, .column = column, .structure = structure};
    const rowmill_status status = set_reader(decoder, reader, err);
    if (status != ROWMILL_OK ||
        (plain && decoder->reader && rm_schema_storage_type(decoder->reader) == column->type))
        rm_cell_decoder_close(decoder);
    else
        *out = decoder;
    return status;
}

rm_type rm_cell_decoder_type(const rm_cell_decoder *decoder, const rm_column *column)
{
    return decoder ? decoder->type : column->type;
}

void rm_cell_decoder_close(rm_cell_decoder *decoder)
{
    if (!decoder)
        return;
    rm_arena_free(&decoder->arena);
    rm_buffer_free(&decoder->tagged);
    rm_buffer_free(&decoder->recast);
    rm_buffer_free(&decoder->resolved);
    rm_buffer_free(&decoder->json);
    rm_builder_free(&decoder->cells);
    rm_inflater_free(&decoder->inflater);
    free(decoder);
}

/* Primitive cells are stored without their schema, so their number is only the type of the column
 * when they were written. This gives the type that they were written as, or that an import has
 * since made of them, where that may be another; otherwise `stored`. */
static rm_type other_type(const rm_column *column, rm_type stored)
{
    const rm_type narrow = stored == RM_TYPE_LONG     ? RM_TYPE_INT
                           : stored == RM_TYPE_DOUBLE ? RM_TYPE_FLOAT
                                                      : stored;
    const rm_schema_set *recorded = &column->recorded;

    if (stored > RM_TYPE_NULL && stored < RM_TYPE_STRING && recorded->count &&
        recorded->numbers[0] == RM_TYPE_STRING && !rm_schema_set_has(recorded, stored) &&
        !rm_schema_set_has(recorded, narrow))
        return RM_TYPE_STRING;
    return narrow;
}

static rowmill_status make_plan(rm_cell_decoder *decoder, uint32_t number, plan *out,
                                rowmill_error *err)
{
    plan made = {.number = number, .writer = decoder->reader};
    rowmill_status status = ROWMILL_OK;
    rowmill_error ignored;

    if (number != decoder->reader_number)
        RM_TRY(rm_layout_schema(decoder->layout, number, &decoder->arena, &made.writer, err));
    if (decoder->reader && made.writer != decoder->reader)
        status =
            rm_resolver_new(made.writer, decoder->reader, &decoder->arena, &made.resolver, err);
    if (status == ROWMILL_BAD_DATA && number < RM_TYPE_AVRO) {
        made.writer = rm_schema_of_type(other_type(decoder->column, (rm_type)number));
        made.recast = true;
        status = rm_resolver_new(made.writer, decoder->reader, &decoder->arena, &made.resolver,
                                 &ignored);
    }
    made.is_json = !decoder->reader && rm_schema_is_json(made.writer);
    if (status == ROWMILL_OK)
        *out = made;
    return status;
}

static rowmill_status find_plan(rm_cell_decoder *decoder, uint32_t number, const plan **out,
                                rowmill_error *err)
{
    size_t low = 0;
    plan made;

    for (size_t high = decoder->plan_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (decoder->plans[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == decoder->plan_count || decoder->plans[low].number != number) {
        RM_TRY(make_plan(decoder, number, &made, err));
        plan *plans = decoder->plans;
        RM_PUSH(plans, decoder->plan_count, &decoder->arena, made);
        memmove(plans + low + 1, plans + low, (decoder->plan_count - 1 - low) * sizeof made);
        plans[low] = made;
        decoder->plans = plans;
    }
    *out = &decoder->plans[low];
    return ROWMILL_OK;
}

static rowmill_status recast(rm_cell_decoder *decoder, rm_type stored, const rm_schema *writer,
                             rm_parser *in, rowmill_error *err)
{
    char digits[RM_NUMBER_ROOM];
    rm_value value;

    RM_TRY(rm_avro_to_value(rm_schema_of_type(stored), in, &value, err));
    if (writer->kind == RM_AVRO_STRING) {
        const size_t size = (size_t)(rm_value_format_number(digits, &value) - digits);
        value = (rm_value){.type = RM_TYPE_STRING, .text = rm_bytes(digits, size)};
    }
    decoder->recast.size = 0;
    RM_TRY(rm_avro_from_value(writer, &value, &decoder->recast, err));
    *in = rm_parser_of(rm_buffer_bytes(&decoder->recast));
    return ROWMILL_OK;
}

static bool holds_null(const rm_schema *schema, rm_parser in)
{
    const uint64_t branch = schema->kind == RM_AVRO_UNION ? (uint64_t)rm_avro_get_long(&in) : 0;

    if (schema->kind == RM_AVRO_UNION && !in.failed && branch < schema->count)
        schema = schema->parts[branch].schema;
    return schema->kind == RM_AVRO_NULL;
}

/* `in` holds a value of `schema`, which is the reader if there is one. */
static rowmill_status present(rm_cell_decoder *decoder, const rm_schema *schema, rm_parser in,
                              rm_value *value, rowmill_error *err)
{
    if (decoder->type != RM_TYPE_AVRO || holds_null(schema, in))
        return rm_avro_to_value(schema, &in, value, err);
    *value = (rm_value){.type = RM_TYPE_AVRO, .text = rm_bytes(in.at, rm_parser_left(&in))};
    if (decoder->structure == RM_AS_BINARY && !decoder->as_json)
        return ROWMILL_OK;
    decoder->json.size = 0;
    RM_TRY(
        rm_avro_to_json(schema, &in, decoder->structure == RM_AS_TAGGED_JSON, &decoder->json, err));
    value->text = rm_buffer_bytes(&decoder->json);
    if (decoder->structure != RM_AS_BINARY)
        return ROWMILL_OK;
    decoder->resolved.size = 0;
    rm_avro_put_bytes(&decoder->resolved, value->text);
    value->text = rm_buffer_bytes(&decoder->resolved);
    return rm_buffer_check(&decoder->resolved, err);
}

static rowmill_status present_json(rm_parser in, rm_value *value, rowmill_error *err)
{
    RM_TRY(rm_avro_to_value(rm_schema_of_type(RM_TYPE_BYTES), &in, value, err));
    value->type = rm_equal(rm_trim(value->text), rm_text("null")) ? RM_TYPE_NULL : RM_TYPE_AVRO;
    return ROWMILL_OK;
}

static rowmill_status decode(rm_cell_decoder *decoder, rm_value *value, rowmill_error *err)
{
    if (value->type != RM_TYPE_AVRO) {
        decoder->tagged.size = 0;
        rm_value_put_avro(&decoder->tagged, value);
        RM_TRY(rm_buffer_check(&decoder->tagged, err));
    } else if (rm_is_packed_cell(value->text)) {
        RM_TRY(rm_unpack_cell(&decoder->inflater, &value->text, err));
    }
    rm_parser in =
        rm_parser_of(value->type == RM_TYPE_AVRO ? value->text : rm_buffer_bytes(&decoder->tagged));
    const uint32_t number =
        (uint32_t)rm_get_bounded(&in, RM_TYPE_AVRO + decoder->layout->schema_count - 1);
    if (in.failed)
        return rm_fail(err, ROWMILL_CORRUPT, "it names a schema that the table does not have");
    const plan *way;
    RM_TRY(find_plan(decoder, number, &way, err));
    if (way->is_json && decoder->structure != RM_AS_BINARY)
        return present_json(in, value, err);
    if (way->is_json) {
        *value = (rm_value){.type = RM_TYPE_AVRO, .text = rm_bytes(in.at, rm_parser_left(&in))};
        return ROWMILL_OK;
    }
    if (way->recast)
        RM_TRY(recast(decoder, (rm_type)number, way->writer, &in, err));
    if (!way->resolver)
        return present(decoder, way->writer, in, value, err);
    decoder->resolved.size = 0;
    RM_TRY(rm_avro_resolve(way->resolver, &in, &decoder->resolved, err));
    return present(decoder, decoder->reader, rm_parser_of(rm_buffer_bytes(&decoder->resolved)),
                   value, err);
}

rowmill_status rm_decode_cell(rm_cell_decoder *decoder, rm_value *value, rowmill_error *err)
{
    if (!decoder || value->type == RM_TYPE_NULL)
        return ROWMILL_OK;
    const rowmill_status status = decode(decoder, value, err);
    if (status != ROWMILL_OK) {
        const rm_column *column = decoder->column;
        const char *family = rm_layout_family(decoder->layout, column->family)->label.name;
        rm_error_prefix(err, "cannot read a cell of %s%s%s: ", family,
                        rm_column_is_map(column) ? "" : ":",
                        rm_excerpt_of(rm_text(column->label.name)).text);
    }
    return status;
}

rowmill_status rm_decode_cells(rm_cell_decoder *decoder, rm_vector *cells, rm_arena *arena,
                               rowmill_error *err)
{

    if (!decoder)
        return ROWMILL_OK;
    if (cells->type >= RM_TYPE_INT && cells->type <= decoder->type &&
        decoder->type <= RM_TYPE_DOUBLE)
        return rm_vector_cast(cells, decoder->type, arena, cells, err);
    rm_builder_clear(&decoder->cells);
    decoder->cells.type = decoder->type;
    for (uint32_t row = 0; row < cells->count; row++) {
        rm_value value = rm_vector_value(cells, row);
        RM_TRY(rm_decode_cell(decoder, &value, err));
        if (rm_vector_state(cells, row) == RM_ABSENT)
            rm_builder_add_missing(&decoder->cells, RM_ABSENT);
        else
            rm_builder_add(&decoder->cells, &value);
    }
    return rm_builder_copy(&decoder->cells, arena, cells, err);
}
