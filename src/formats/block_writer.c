#include "formats/block_writer.h"

#include "base/hash.h"

/* Before compression. Deflate looks back only 32 KiB, so larger blocks gain little. */
#define BLOCK_SIZE (64 * RM_KIB)

static bool is_avro(const rm_block_writer *writer)
{
    return writer->format == RM_OUTPUT_AVRO || writer->format == RM_OUTPUT_AVRO_PAIRS;
}

rowmill_status rm_block_writer_start(rm_block_writer *writer, uint64_t marker, rm_buffer *header,
                                     rowmill_error *err)
{
    for (size_t at = 0; at < RM_SYNC_SIZE; at += sizeof(uint64_t))
        rm_store64(writer->sync + at, marker ? rm_mix(marker, at + 1) : rm_random_id());
    return is_avro(writer) ? rm_avro_put_header(writer, header, err)
                           : rm_sequence_put_header(writer, header, err);
}

/* The header has promised each field's type, so a column of another must not be written. */
static rowmill_status check_types(const rm_block_writer *writer, const rm_batch *rows,
                                  rowmill_error *err)
{
    for (uint32_t c = 0; c < writer->width; c++) {
        const rm_type given = rows->columns[c].type, promised = writer->fields[c].type;
        if (given != promised && given != RM_TYPE_NULL)
            return rm_fail(err, ROWMILL_INVALID, "field \"%s\" is of type %s, but was given a %s",
                           rm_excerpt_of(rm_text(writer->fields[c].name)).text,
                           rm_type_name(promised), rm_type_name(given));
    }
    return ROWMILL_OK;
}

rowmill_status rm_block_writer_add(rm_block_writer *writer, rm_open_block *block,
                                   const rm_batch *rows, rm_buffer *out, rowmill_error *err)
{
    RM_TRY(check_types(writer, rows, err));
    for (uint32_t row = 0; row < rows->count; row++) {
        if (is_avro(writer) && writer->avro.schema.size)
            rm_put_bytes(block->parts, rm_vector_text(rows->columns, row));
        else if (is_avro(writer))
            rm_avro_put_row(rows, writer->fields, row, block->parts);
        else
            RM_TRY(rm_sequence_put_row(writer, block, rows, row, err));
        if (++block->count + block->parts[0].size + block->parts[1].size + block->parts[3].size >=
            BLOCK_SIZE)
            RM_TRY(rm_block_writer_flush(writer, block, out, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_block_writer_flush(rm_block_writer *writer, rm_open_block *block, rm_buffer *out,
                                     rowmill_error *err)
{
    if (block->count == 0)
        return ROWMILL_OK;
    for (size_t p = 0; p < RM_COUNT(block->parts); p++)
        RM_TRY(rm_buffer_check(&block->parts[p], err));
    RM_TRY(is_avro(writer) ? rm_avro_put_block(writer, block, out, err)
                           : rm_sequence_put_block(writer, block, out, err));
    for (size_t p = 0; p < RM_COUNT(block->parts); p++)
        block->parts[p].size = 0;
    block->count = 0;
    return rm_buffer_check(&block->scratch, err);
}

void rm_block_writer_free(rm_block_writer *writer)
{
    rm_buffer_free(&writer->last_key);
    rm_buffer_free(&writer->index);
}

void rm_open_block_free(rm_open_block *block)
{
    for (size_t p = 0; p < RM_COUNT(block->parts); p++)
        rm_buffer_free(&block->parts[p]);
    rm_buffer_free(&block->scratch);
    rm_block_coder_free(&block->coder);
}
