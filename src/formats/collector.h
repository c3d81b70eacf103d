/* Collects a split's records, one at a time, into the raw columns of formats/reader.h.
 *
 * Values are views into the split's text where they stand there as they are; the others are built
 * beside it. Running out of memory shows at the end. */
#ifndef RM_FORMATS_COLLECTOR_H
#define RM_FORMATS_COLLECTOR_H

#include "formats/reader.h"

/* Of what is built for one split. */
#define RM_BUILT_LIMIT (512 * RM_MIB)

typedef struct rm_span {
    uint32_t begin, end;
} rm_span;

/* The arrays are made when the first value comes, so a field that a split lacks costs nothing. */
typedef struct rm_collected {
    uint32_t *begins, *ends;
    uint8_t *tags; /* a kind, or one of the two below */
} rm_collected;

enum { RM_TAG_NULL = 4, RM_TAG_ABSENT = 5 };

typedef struct rm_collector {
    const rm_read_request *request;
    rm_records *out;
    rm_arena *arena;
    const char *text, *end; /* a NUL stands at the end */
    rm_buffer *built;
    rm_collected *columns;
    rm_span *extents;
    uint32_t row, capacity;
    bool failed;
} rm_collector;

/* It keeps a buffer in the worker's state, for which the format's `release` is the function
 * below. */
rowmill_status rm_collector_start(const rm_format_worker *worker, const rm_read_request *request,
                                  rm_records *out, rm_collector *self, rowmill_error *err);
void rm_collector_release(void *state);

void rm_collector_add_column(rm_collector *self, uint32_t column);

/* Sets a field of the record in hand, to a stretch of the text or of what was built after it. */
RM_INLINE void rm_collect_span(rm_collector *self, uint32_t column, size_t begin, size_t end,
                               unsigned tag)
{
    const rm_collected *to = &self->columns[column];
    const size_t row = self->row;

    if (RM_UNLIKELY(!to->tags))
        rm_collector_add_column(self, column);
    if (RM_UNLIKELY(!to->tags))
        return;
    to->begins[row] = (uint32_t)begin;
    to->ends[row] = (uint32_t)end;
    to->tags[row] = (uint8_t)tag;
}

RM_INLINE void rm_collect_view(rm_collector *self, uint32_t column, const char *begin,
                               const char *end, unsigned tag)
{
    rm_collect_span(self, column, (size_t)(begin - self->text), (size_t)(end - self->text), tag);
}

RM_INLINE void rm_collect_null(rm_collector *self, uint32_t column)
{
    rm_collect_span(self, column, 0, 0, RM_TAG_NULL);
}

/* The value is what was put into `built` since its size was `from`. */
RM_INLINE void rm_collect_built(rm_collector *self, uint32_t column, size_t from, unsigned tag)
{
    const size_t base = self->request->size;

    rm_collect_span(self, column, base + from, base + self->built->size, tag);
}

RM_INLINE bool rm_is_collected(const rm_collector *self, uint32_t column)
{
    return self->columns[column].tags && self->columns[column].tags[self->row] != RM_TAG_ABSENT;
}

/* Each ends the record in hand, which lies from `begin` to `end`. A NULL reason means that memory
 * ran out. */
rowmill_status rm_collector_accept(rm_collector *self, const char *begin, const char *end,
                                   rowmill_error *err);
rowmill_status rm_collector_reject(rm_collector *self, const char *begin, const char *end,
                                   const char *reason, rowmill_error *err);

/* Makes the columns: strings, with their kinds. */
rowmill_status rm_collector_finish(rm_collector *self, rowmill_error *err);
/* The same, for strings whose type is not to be inferred. */
rowmill_status rm_collector_finish_typed(rm_collector *self, rowmill_error *err);
/* A format's `extent`. */
rm_fault rm_collected_extent(const rm_records *records, uint32_t record);

#endif
