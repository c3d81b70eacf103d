/* Avro containers with the deflate codec, which every reader has. Each field is a union with null.
 * A pair's key and value encode as their fields do in a row, so only its schema is different. */
#include "base/names.h"
#include "data/avro_wire.h"
#include "data/json_text.h"
#include "formats/block_writer.h"

#include <inttypes.h>

/* NULL when memory runs out. */
static const char *as_identifier(const char *name, rm_arena *arena)
{
    char *copy = rm_arena_printf(arena, "%s%s", *name && !rm_is_digit(*name) ? "" : "_", name);

    for (char *at = copy; at && *at; at++)
        if (!rm_is_digit(*at) && !rm_is_identifier(rm_bytes(at, 1)))
            *at = '_';
    return copy;
}

/* A name that Avro allows stays. Others get _ for what it does not, and their position if that
 * would make two alike. */
static rowmill_status choose_names(const rm_block_writer *writer, rm_arena *arena,
                                   const char **names, rowmill_error *err)
{
    rm_name_index taken;

    RM_TRY(rm_name_index_new(writer->width, arena, &taken, err));
    for (uint32_t f = 0; f < writer->width; f++) {
        const char *name = writer->fields[f].name;
        if (rm_is_identifier(rm_text(name)) && rm_indexed_exactly(&taken, names, f, name) < 0)
            rm_name_index_add(&taken, names[f] = name, f);
    }
    for (uint32_t f = 0; f < writer->width; f++) {
        if (names[f])
            continue;
        const char *name = as_identifier(writer->fields[f].name, arena);
        while (name && rm_indexed_exactly(&taken, names, writer->width, name) >= 0)
            name = rm_arena_printf(arena, "%s_%" PRIu32, name, f + 1);
        RM_NEED(names[f] = name);
        rm_name_index_add(&taken, name, f);
    }
    return ROWMILL_OK;
}

/* Its doc is its name in Rowmill, if that is another. */
static void put_field(rm_buffer *out, const char *name, const rm_field *field)
{
    rm_put_format(out, "{\"name\":\"%s\",\"type\":", name);
    if (field->type == RM_TYPE_NULL)
        rm_put_text(out, "\"null\"");
    else if (field->type == RM_TYPE_AVRO)
        rm_put_text(out, "[\"null\"," RM_JSON_SCHEMA "]");
    else
        rm_put_format(out, "[\"null\",\"%s\"]", rm_type_name(field->type));
    if (strcmp(name, field->name) != 0) {
        rm_put_text(out, ",\"doc\":");
        rm_put_json_string(out, rm_text(field->name));
    }
    rm_put_text(out, ",\"default\":null}");
}

static void put_record(rm_buffer *out, const char *name, const char *const *names,
                       const rm_field *fields, uint32_t count)
{
    rm_put_format(out, "{\"type\":\"record\",\"name\":\"rowmill.%s\",\"fields\":[", name);
    for (uint32_t f = 0; f < count; f++) {
        rm_put_text(out, f ? "," : "");
        put_field(out, names[f], &fields[f]);
    }
    rm_put_text(out, "]}");
}

/* Of no fields it is null, of one that field, and of several a record. */
static void put_half(rm_buffer *out, const char *half, const char *record, const char *const *names,
                     const rm_field *fields, uint32_t count)
{
    if (count <= 1) {
        put_field(out, half, count ? fields : &(rm_field){half, RM_TYPE_NULL});
        return;
    }
    rm_put_format(out, "{\"name\":\"%s\",\"type\":", half);
    put_record(out, record, names, fields, count);
    rm_put_byte(out, '}');
}

static rowmill_status put_schema(const rm_block_writer *writer, rm_arena *arena, rm_buffer *out,
                                 rowmill_error *err)
{
    const uint32_t keys = writer->key_width;
    const char **names;

    if (writer->avro.schema.size) {
        rm_put_bytes(out, writer->avro.schema);
        return rm_buffer_check(out, err);
    }
    RM_NEW_ZERO(names, arena, writer->width);
    RM_TRY(choose_names(writer, arena, names, err));
    if (writer->format == RM_OUTPUT_AVRO) {
        put_record(out, "Row", names, writer->fields, writer->width);
        return rm_buffer_check(out, err);
    }
    rm_put_text(out, "{\"type\":\"record\",\"name\":\"org.apache.avro.mapreduce.KeyValuePair\","
                     "\"fields\":[");
    put_half(out, "key", "Key", names, writer->fields, keys);
    rm_put_byte(out, ',');
    put_half(out, "value", "Value", names + keys, writer->fields + keys, writer->width - keys);
    rm_put_text(out, "]}");
    return rm_buffer_check(out, err);
}

rowmill_status rm_avro_put_header(const rm_block_writer *writer, rm_buffer *out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_buffer schema = {0};
    const rowmill_status status = put_schema(writer, &arena, &schema, err);
    const rowmill_bytes metadata[] = {rm_text("avro.codec"), rm_text("deflate"),
                                      rm_text("avro.schema"), rm_buffer_bytes(&schema)};

    rm_put_text(out, RM_AVRO_MAGIC);
    rm_avro_put_long(out, (int64_t)(RM_COUNT(metadata) / 2 + writer->avro.metadata_count));
    for (size_t i = 0; i < RM_COUNT(metadata); i++)
        rm_avro_put_bytes(out, metadata[i]);
    for (size_t i = 0; i < writer->avro.metadata_count; i++) {
        rm_avro_put_bytes(out, rm_text(writer->avro.metadata[i].name));
        rm_avro_put_bytes(out, writer->avro.metadata[i].value);
    }
    rm_avro_put_long(out, 0);
    rm_put(out, writer->sync, RM_SYNC_SIZE);
    rm_buffer_free(&schema);
    rm_arena_free(&arena);
    return status;
}

void rm_avro_put_row(const rm_batch *rows, const rm_field *fields, uint32_t row, rm_buffer *out)
{
    for (uint32_t c = 0; c < rows->width; c++) {
        const rm_value value = rm_vector_value(&rows->columns[c], row);
        if (fields[c].type != RM_TYPE_NULL)
            rm_avro_put_long(out, value.type != RM_TYPE_NULL);
        rm_avro_put_primitive(out, &value);
    }
}

rowmill_status rm_avro_put_block(const rm_block_writer *writer, rm_open_block *block,
                                 rm_buffer *out, rowmill_error *err)
{
    block->scratch.size = 0;
    RM_TRY(rm_block_compress(&block->coder, RM_BLOCK_DEFLATE, rm_buffer_bytes(block->parts),
                             &block->scratch, err));
    rm_avro_put_long(out, (int64_t)block->count);
    rm_avro_put_bytes(out, rm_buffer_bytes(&block->scratch));
    rm_put(out, writer->sync, RM_SYNC_SIZE);
    return ROWMILL_OK;
}
