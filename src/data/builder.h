/* Makes a vector a row at a time. Start one as `{.type = ...}`. Running out of memory shows when
 * the vector is asked for. */
#ifndef RM_DATA_BUILDER_H
#define RM_DATA_BUILDER_H

#include "data/vector.h"

typedef struct rm_builder {
    rm_type type;
    uint32_t count;
    bool any_missing;
    rm_buffer states;
    rm_buffer items; /* words, or offsets into `text` */
    rm_buffer text;
} rm_builder;

/* `value` is null, or of the builder's type. Text is copied. */
void rm_builder_add(rm_builder *builder, const rm_value *value);
void rm_builder_add_missing(rm_builder *builder, rm_state state);
/* Adds a row of what was appended to `builder->text` since the row before. */
void rm_builder_end_text(rm_builder *builder, rm_state state);
/* *out is valid until the builder changes. */
rowmill_status rm_builder_view(rm_builder *builder, rm_vector *out, rowmill_error *err);
/* The same vector, but in `arena`, so that it outlives the builder. */
rowmill_status rm_builder_copy(rm_builder *builder, rm_arena *arena, rm_vector *out,
                               rowmill_error *err);
size_t rm_builder_size(const rm_builder *builder);
/* Keeps only the first rows, without any text that was appended after them. */
void rm_builder_truncate(rm_builder *builder, uint32_t count);
/* Drops the rows and keeps the memory. */
void rm_builder_clear(rm_builder *builder);
void rm_builder_free(rm_builder *builder);

#endif
