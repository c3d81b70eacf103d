/* Makes Arrow arrays of any type from vectors. One thread uses a builder at a time. */
#ifndef RM_FORMATS_ARROW_BUILDER_H
#define RM_FORMATS_ARROW_BUILDER_H

#include "data/vector.h"
#include "formats/arrow_batch.h"

typedef struct rm_arrow_builder rm_arrow_builder;

/* `row` is a struct, and must outlive the builder. Close *out even after a failure. */
rowmill_status rm_arrow_builder_open(const rm_arrow_type *row, rm_arrow_builder **out,
                                     rowmill_error *err);
/* RM_TYPE_AVRO is JSON text. A value that its type cannot hold exactly is ROWMILL_BAD_DATA. */
rowmill_status rm_arrow_builder_add(rm_arrow_builder *builder, const rm_batch *rows,
                                    rowmill_error *err);
int64_t rm_arrow_builder_rows(const rm_arrow_builder *builder);
size_t rm_arrow_builder_size(const rm_arrow_builder *builder);
/* Hands over the rows so far, and starts afresh. A slab is shared until it has `slab_size`
 * bytes. */
rowmill_status rm_arrow_builder_take(rm_arrow_builder *builder, size_t slab_size,
                                     rm_arrow_batch *out, rowmill_error *err);
/* Accepts NULL. */
void rm_arrow_builder_close(rm_arrow_builder *builder);

#endif
