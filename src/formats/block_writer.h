/* Rows as the compressed blocks of an Avro container or a SequenceFile. Each thread fills a block
 * of its own; whole blocks can follow one another in any file that has the header. */
#ifndef RM_FORMATS_BLOCK_WRITER_H
#define RM_FORMATS_BLOCK_WRITER_H

#include "formats/avro_header.h"
#include "formats/container.h"
#include "formats/row_text.h"

/* A zeroed one is empty and ready. */
typedef struct rm_open_block {
    rm_buffer parts[4]; /* Avro uses only the first */
    rm_buffer scratch;
    rm_block_coder coder;
    uint64_t count;
} rm_open_block;

typedef struct rm_block_writer {
    rm_output_format format;
    const rm_field *fields;
    uint32_t width, key_width;
    rm_avro_header avro;
    char sync[RM_SYNC_SIZE];

    /* For a MapFile, which one thread writes: the size of its data so far, the latest key, and the
     * records of its index. */
    uint64_t position;
    rm_buffer last_key, index;
} rm_block_writer;

/* The caller sets the first five fields, and zeroes the rest. */
rowmill_status rm_block_writer_start(rm_block_writer *writer, uint64_t marker, rm_buffer *header,
                                     rowmill_error *err);
/* Appends to `out` the blocks that become full. */
rowmill_status rm_block_writer_add(rm_block_writer *writer, rm_open_block *block,
                                   const rm_batch *rows, rm_buffer *out, rowmill_error *err);
rowmill_status rm_block_writer_flush(rm_block_writer *writer, rm_open_block *block, rm_buffer *out,
                                     rowmill_error *err);
void rm_block_writer_free(rm_block_writer *writer);
void rm_open_block_free(rm_open_block *block);

/* The two formats' parts of the above. */
rowmill_status rm_avro_put_header(const rm_block_writer *writer, rm_buffer *out,
                                  rowmill_error *err);
void rm_avro_put_row(const rm_batch *rows, const rm_field *fields, uint32_t row, rm_buffer *out);
rowmill_status rm_avro_put_block(const rm_block_writer *writer, rm_open_block *block,
                                 rm_buffer *out, rowmill_error *err);
rowmill_status rm_sequence_put_header(rm_block_writer *writer, rm_buffer *out, rowmill_error *err);
rowmill_status rm_sequence_put_row(rm_block_writer *writer, rm_open_block *block,
                                   const rm_batch *rows, uint32_t row, rowmill_error *err);
rowmill_status rm_sequence_put_block(rm_block_writer *writer, rm_open_block *block, rm_buffer *out,
                                     rowmill_error *err);

#endif
