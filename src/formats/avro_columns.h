/* Decodes Avro records straight into columns. */
#ifndef RM_FORMATS_AVRO_COLUMNS_H
#define RM_FORMATS_AVRO_COLUMNS_H

#include "data/avro.h"
#include "formats/container.h"

/* A block's records, as a stretch of some padded text. */
typedef struct rm_avro_block {
    uint32_t begin, end, count;
    uint64_t offset; /* in the file */
} rm_avro_block;

typedef struct rm_avro_records {
    const rm_schema_part *fields; /* the file's */
    const char *text;
    const rm_avro_block *blocks;
    size_t block_count;
} rm_avro_records;

/* Fills `out`, whose columns may point into the text. `builders` are two for each wanted field. */
rowmill_status rm_avro_columns(const rm_format_worker *worker, const rm_read_request *request,
                               const rm_avro_records *records, rm_builder *builders,
                               rm_records *out, rowmill_error *err);

/* Turns a column of a logical type into what users see: the text of rm_put_logical, in `builder`.
 * A column that was declared to be of the underlying type stays as it is. */
rowmill_status rm_avro_show_column(const rm_format_worker *worker, const rm_read_request *request,
                                   uint32_t column, const rm_schema *schema, rm_builder *builder,
                                   rm_raw_column *values, rowmill_error *err);

#endif
