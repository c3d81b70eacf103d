/* SequenceFiles, block-compressed with Hadoop's default codec, and the index that makes one a
 * MapFile. A key or value of no fields is a NullWritable, of one that field's Writable, and of
 * several a Text that holds a JSON object. */
#include "data/json_text.h"
#include "formats/block_writer.h"
#include "formats/writable.h"

/* The key's fields, or the value's. */
typedef struct half {
    uint32_t first, count;
    const rm_writable *class;
} half;

static half half_of(const rm_block_writer *writer, bool is_key)
{
    const uint32_t first = is_key ? 0 : writer->key_width;
    const uint32_t count = is_key ? writer->key_width : writer->width - first;

    return (half){first, count,
                  rm_writable_for(count == 0   ? RM_TYPE_NULL
                                  : count == 1 ? writer->fields[first].type
                                               : RM_TYPE_STRING)};
}

static void put_header(const rm_block_writer *writer, const rm_writable *values, bool compressed,
                       rm_buffer *out)
{
    rm_put_text(out, RM_SEQUENCE_MAGIC);
    rm_put_byte(out, RM_SEQUENCE_VERSION);
    rm_put_hadoop_text(out, rm_text(half_of(writer, true).class->name));
    rm_put_hadoop_text(out, rm_text(values->name));
    rm_put_repeated(out, (char)compressed, 2);
    if (compressed)
        rm_put_hadoop_text(out, rm_text("org.apache.hadoop.io.compress.DefaultCodec"));
    rm_put_big(out, 0, 4); /* entries of metadata */
    rm_put(out, writer->sync, RM_SYNC_SIZE);
}

rowmill_status rm_sequence_put_header(rm_block_writer *writer, rm_buffer *out, rowmill_error *err)
{
    if (writer->format == RM_OUTPUT_MAP && writer->key_width != 1)
        return rm_fail(err, ROWMILL_INVALID,
                       "a MapFile needs a key of exactly one field; use --format=seq");
    if (writer->format == RM_OUTPUT_MAP)
        put_header(writer, rm_writable_for(RM_TYPE_LONG), false, &writer->index);
    put_header(writer, half_of(writer, false).class, true, out);
    writer->position = out->size;
    return ROWMILL_OK;
}

static rm_value as_object(const rm_block_writer *writer, half fields, const rm_batch *rows,
                          uint32_t row, rm_buffer *text)
{
    text->size = 0;
    for (uint32_t c = fields.first; c < fields.first + fields.count; c++) {
        const rm_value value = rm_vector_value(&rows->columns[c], row);
        rm_put_byte(text, c == fields.first ? '{' : ',');
        rm_put_json_string(text, rm_text(writer->fields[c].name));
        rm_put_byte(text, ':');
        rm_put_json(text, &value);
    }
    rm_put_byte(text, '}');
    return (rm_value){.type = RM_TYPE_STRING, .text = rm_buffer_bytes(text)};
}

static rowmill_status put_half(const rm_block_writer *writer, rm_open_block *block, bool is_key,
                               const rm_batch *rows, uint32_t row, rowmill_error *err)
{
    const half fields = half_of(writer, is_key);
    rm_buffer *lengths = &block->parts[is_key ? 0 : 2], *data = lengths + 1;
    const size_t start = data->size;
    rm_value value = {.type = RM_TYPE_NULL};

    if (fields.count)
        value = fields.count == 1 ? rm_vector_value(&rows->columns[fields.first], row)
                                  : as_object(writer, fields, rows, row, &block->scratch);
    if (value.type == RM_TYPE_NULL && fields.class->type != RM_TYPE_NULL)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a row has no value for \"%s\", which a SequenceFile cannot say; use "
                       "--format=avrokv",
                       rm_excerpt_of(rm_text(writer->fields[fields.first].name)).text);
    rm_writable_put(data, fields.class, &value);
    rm_put_vlong(lengths, data->size - start);
    return ROWMILL_OK;
}

/* Hadoop finds a key by the index's last entry that is not above it: one for each block. */
static rowmill_status index_key(rm_block_writer *writer, bool starts_block, const rm_value *key,
                                rowmill_error *err)
{
    const rm_writable *class = half_of(writer, true).class;
    rm_buffer *last = &writer->last_key;
    rm_value previous;

    if (last->size && rm_writable_get(class, rm_buffer_bytes(last), &previous) &&
        rm_value_compare(&previous, key) > 0)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a MapFile needs its keys in order, and these are not; use --format=seq");
    last->size = 0;
    rm_writable_put(last, class, key);
    if (starts_block) {
        rm_put_big(&writer->index, last->size + sizeof writer->position, 4);
        rm_put_big(&writer->index, last->size, 4);
        rm_put_bytes(&writer->index, rm_buffer_bytes(last));
        rm_put_big(&writer->index, writer->position, sizeof writer->position);
    }
    RM_NEED(!last->failed && !writer->index.failed);
    return ROWMILL_OK;
}

rowmill_status rm_sequence_put_row(rm_block_writer *writer, rm_open_block *block,
                                   const rm_batch *rows, uint32_t row, rowmill_error *err)
{
    RM_TRY(put_half(writer, block, true, rows, row, err));
    RM_TRY(put_half(writer, block, false, rows, row, err));
    if (writer->format != RM_OUTPUT_MAP)
        return ROWMILL_OK;
    const rm_value key = rm_vector_value(rows->columns, row);
    return index_key(writer, block->count == 0, &key, err);
}

rowmill_status rm_sequence_put_block(rm_block_writer *writer, rm_open_block *block, rm_buffer *out,
                                     rowmill_error *err)
{
    const size_t start = out->size;

    rm_put_big(out, RM_SYNC_ESCAPE, 4);
    rm_put(out, writer->sync, RM_SYNC_SIZE);
    rm_put_vlong(out, block->count);
    for (size_t p = 0; p < RM_COUNT(block->parts); p++) {
        block->scratch.size = 0;
        RM_TRY(rm_block_compress(&block->coder, RM_BLOCK_ZLIB, rm_buffer_bytes(&block->parts[p]),
                                 &block->scratch, err));
        rm_put_hadoop_text(out, rm_buffer_bytes(&block->scratch));
    }
    if (writer->format == RM_OUTPUT_MAP)
        writer->position += out->size - start;
    return ROWMILL_OK;
}
