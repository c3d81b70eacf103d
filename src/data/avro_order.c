#include "data/avro_order.h"

#include "data/avro_wire.h"
#include "data/builder.h"
#include "data/key.h"

#include <stdlib.h>

typedef struct recoder {
    rm_parser in;
    rm_buffer *out;
    rm_arena *arena;
    rm_buffer room;
} recoder;

typedef rowmill_status (*recode_fn)(recoder *self, const rm_schema *schema, rowmill_error *err);

static unsigned index_size(const rm_schema *schema)
{
    return schema->count > 256 ? 4 : 1;
}

static int compare_entries(const void *a, const void *b)
{
    return rm_compare(*(const rowmill_bytes *)a, *(const rowmill_bytes *)b);
}

static rowmill_status to_ordered(recoder *self, const rm_schema *schema, rowmill_error *err);

/* A 1 comes before each item, and a 0 after the last. A map's entries are sorted. */
static rowmill_status items_to_ordered(recoder *self, const rm_schema *schema, rowmill_error *err)
{
    const size_t start = self->out->size;
    rowmill_bytes *entries = NULL;
    size_t count = 0;

    for (int64_t left = 0;; left--) {
        if (left == 0)
            RM_TRY(rm_avro_get_block(&self->in, &left, err));
        if (left == 0)
            break;
        rm_put_byte(self->out, 1);
        if (schema->kind == RM_AVRO_MAP)
            RM_TRY(to_ordered(self, rm_schema_of_type(RM_TYPE_STRING), err));
        RM_TRY(to_ordered(self, schema->parts->schema, err));
        if (schema->kind == RM_AVRO_MAP) {
            rowmill_bytes entry = rm_bytes_from(rm_buffer_bytes(self->out), start);
            RM_NEED(entry.data = rm_arena_copy(self->arena, entry));
            RM_PUSH(entries, count, self->arena, entry);
            self->out->size = start;
        }
    }
    if (count)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t e = 0; e < count; e++)
        rm_put_bytes(self->out, entries[e]);
    rm_put_byte(self->out, 0);
    return ROWMILL_OK;
}

static rowmill_status to_ordered(recoder *self, const rm_schema *schema, rowmill_error *err)
{
    uint32_t index;
    rm_value value;

    switch (schema->kind) {
    case RM_AVRO_NULL:
        return ROWMILL_OK;
    case RM_AVRO_RECORD:
        for (uint32_t f = 0; f < schema->count; f++)
            RM_TRY(to_ordered(self, schema->parts[f].schema, err));
        return ROWMILL_OK;
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        return items_to_ordered(self, schema, err);
    case RM_AVRO_ENUM:
    case RM_AVRO_UNION:
        RM_TRY(rm_avro_get_index(schema, &self->in, &index, err));
        for (unsigned byte = index_size(schema); byte-- > 0;)
            rm_put_byte(self->out, index >> 8 * byte);
        return schema->kind == RM_AVRO_UNION ? to_ordered(self, schema->parts[index].schema, err)
                                             : ROWMILL_OK;
    case RM_AVRO_FIXED:
        rm_put_bytes(self->out, rm_get_bytes(&self->in, schema->size));
        return ROWMILL_OK;
    default:
        if (rm_type_is_text((rm_type)schema->kind))
            value = (rm_value){RM_TYPE_BYTES, .text = rm_avro_get_bytes(&self->in)};
        else
            RM_TRY(
                rm_avro_to_value(rm_schema_of_type((rm_type)schema->kind), &self->in, &value, err));
        rm_key_put_part(self->out, &value);
        return ROWMILL_OK;
    }
}

static rowmill_status from_ordered(recoder *self, const rm_schema *schema, rowmill_error *err)
{
    uint32_t index = 0;
    rm_value value;

    switch (schema->kind) {
    case RM_AVRO_NULL:
        return ROWMILL_OK;
    case RM_AVRO_RECORD:
        for (uint32_t f = 0; f < schema->count; f++)
            RM_TRY(from_ordered(self, schema->parts[f].schema, err));
        return ROWMILL_OK;
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        /* Each item becomes a block of its own. */
        while (rm_get_byte(&self->in)) {
            rm_avro_put_long(self->out, 1);
            if (schema->kind == RM_AVRO_MAP)
                RM_TRY(from_ordered(self, rm_schema_of_type(RM_TYPE_STRING), err));
            RM_TRY(from_ordered(self, schema->parts->schema, err));
        }
        rm_put_byte(self->out, 0);
        return ROWMILL_OK;
    case RM_AVRO_ENUM:
    case RM_AVRO_UNION:
        for (unsigned byte = index_size(schema); byte-- > 0;)
            index = index << 8 | rm_get_byte(&self->in);
        rm_avro_put_long(self->out, index);
        return schema->kind == RM_AVRO_UNION ? from_ordered(self, schema->parts[index].schema, err)
                                             : ROWMILL_OK;
    case RM_AVRO_FIXED:
        rm_put_bytes(self->out, rm_get_bytes(&self->in, schema->size));
        return ROWMILL_OK;
    default:
        RM_NEED(rm_buffer_room(&self->room, rm_parser_left(&self->in)));
        value = rm_key_get_part(&self->in, (rm_type)schema->kind, self->room.data);
        rm_avro_put_primitive(self->out, &value);
        return ROWMILL_OK;
    }
}

static rowmill_status recode(recode_fn fn, const rm_schema *schema, const rm_vector *values,
                             rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    rm_builder results = {.type = RM_TYPE_BYTES};
    recoder self = {.out = &results.text, .arena = arena};
    rowmill_status status = ROWMILL_OK;

    for (uint32_t row = 0; status == ROWMILL_OK && row < values->count; row++) {
        self.in = rm_parser_of(rm_vector_text(values, row));
        status = fn(&self, schema, err);
        rm_builder_end_text(&results, RM_PRESENT);
    }
    if (status == ROWMILL_OK)
        status = rm_builder_copy(&results, arena, out, err);
    rm_builder_free(&results);
    rm_buffer_free(&self.room);
    return status;
}

rowmill_status rm_avro_to_ordered(const rm_schema *schema, const rm_vector *values, rm_arena *arena,
                                  rm_vector *out, rowmill_error *err)
{
    return recode(to_ordered, schema, values, arena, out, err);
}

rowmill_status rm_avro_from_ordered(const rm_schema *schema, const rm_vector *values,
                                    rm_arena *arena, rm_vector *out, rowmill_error *err)
{
    return recode(from_ordered, schema, values, arena, out, err);
}
