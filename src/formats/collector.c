#include "formats/collector.h"

#include <stdlib.h>

#define FIRST_CAPACITY 64

rowmill_status rm_collector_start(const rm_format_worker *worker, const rm_read_request *request,
                                  rm_records *out, rm_collector *self, rowmill_error *err)
{
    if (!*worker->state)
        RM_NEED(*worker->state = calloc(1, sizeof(rm_buffer)));
    *self = (rm_collector){.request = request,
                           .out = out,
                           .arena = worker->scratch,
                           .text = request->text,
                           .end = request->text + request->size,
                           .built = *worker->state,
                           .capacity = FIRST_CAPACITY};
    self->built->size = 0;
    request->text[request->size] = 0;
    RM_NEW_ZERO(self->columns, self->arena, request->count);
    RM_NEW(self->extents, self->arena, self->capacity);
    return ROWMILL_OK;
}

void rm_collector_release(void *state)
{
    rm_buffer_free(state);
    free(state);
}

/* Gives a column room for `capacity` rows, and keeps the first `kept`. */
static bool make_room(const rm_collector *self, rm_collected *column, size_t kept)
{
    const size_t rows = self->capacity;
    uint32_t *offsets = rm_arena_zero(self->arena, 2 * rows * sizeof *offsets);
    uint8_t *tags = rm_arena_alloc(self->arena, rows);

    if (!offsets || !tags)
        return false;
    memset(tags, RM_TAG_ABSENT, rows);
    if (kept) {
        memcpy(offsets, column->begins, kept * sizeof *offsets);
        memcpy(offsets + rows, column->ends, kept * sizeof *offsets);
        memcpy(tags, column->tags, kept);
    }
    *column = (rm_collected){offsets, offsets + rows, tags};
    return true;
}

void rm_collector_add_column(rm_collector *self, uint32_t column)
{
    self->failed = self->failed || !make_room(self, &self->columns[column], 0);
}

/* Makes room for as many records as those so far suggest. */
static rowmill_status grow(rm_collector *self, size_t done, rowmill_error *err)
{
    const size_t rows = self->row, expected = rows * self->request->size / RM_MAX(done, 1);
    rm_span *extents;

    self->capacity = (uint32_t)rm_clamp(expected + expected / 8, rows + rows / 2, rows * 256);
    RM_NEW(extents, self->arena, self->capacity);
    self->extents = memcpy(extents, self->extents, rows * sizeof *extents);
    for (uint32_t c = 0; c < self->request->count; c++)
        RM_NEED(!self->columns[c].tags || make_room(self, &self->columns[c], rows));
    return ROWMILL_OK;
}

static rowmill_status built_too_much(const rm_collector *self, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_UNSUPPORTED,
                   "%s: the values of a few records come to more than the limit of %zu MiB",
                   self->request->file->source.name, RM_BUILT_LIMIT / RM_MIB);
}

rowmill_status rm_collector_accept(rm_collector *self, const char *begin, const char *end,
                                   rowmill_error *err)
{
    const rm_span extent = {(uint32_t)(begin - self->text), (uint32_t)(end - self->text)};

    if (RM_UNLIKELY(self->built->size > RM_BUILT_LIMIT))
        return built_too_much(self, err);
    self->extents[self->row++] = extent;
    return RM_UNLIKELY(self->row == self->capacity) ? grow(self, extent.end, err) : ROWMILL_OK;
}

rowmill_status rm_collector_reject(rm_collector *self, const char *begin, const char *end,
                                   const char *reason, rowmill_error *err)
{
    const rm_fault fault = {(uint32_t)(begin - self->text), (uint32_t)(end - self->text), reason};

    RM_NEED(reason);
    for (uint32_t c = 0; c < self->request->count; c++)
        if (self->columns[c].tags)
            rm_collect_span(self, c, 0, 0, RM_TAG_ABSENT);
    RM_PUSH(self->out->faults, self->out->fault_count, self->arena, fault);
    return ROWMILL_OK;
}

static rowmill_status finish_column(const rm_collector *self, const rm_collected *column,
                                    const char *text, rm_raw_column *out, rowmill_error *err)
{
    const size_t rows = self->row;
    uint8_t *tags = column->tags, *states, lowest = UINT8_MAX, highest = 0;

    for (size_t row = 0; row < rows; row++) {
        lowest = RM_MIN(lowest, tags[row]);
        highest = RM_MAX(highest, tags[row]);
    }
    *out = (rm_raw_column){.values = {.type = RM_TYPE_STRING,
                                      .count = self->row,
                                      .text = text,
                                      .begins = column->begins,
                                      .ends = column->ends},
                           .kinds = tags};
    for (unsigned kind = lowest; kind <= highest && kind < RM_TAG_NULL; kind++)
        out->kinds_seen |= memchr(tags, (int)kind, rows) ? 1U << kind : 0;
    if (highest < RM_TAG_NULL)
        return ROWMILL_OK;
    RM_NEW(states, self->arena, rows);
    for (size_t row = 0; row < rows; row++)
        states[row] = tags[row] < RM_TAG_NULL    ? RM_PRESENT
                      : tags[row] == RM_TAG_NULL ? RM_NULL
                                                 : RM_ABSENT;
    out->values.states = states;
    return ROWMILL_OK;
}

rowmill_status rm_collector_finish(rm_collector *self, rowmill_error *err)
{
    const rowmill_bytes built = rm_buffer_bytes(self->built);
    const size_t size = self->request->size;
    char *text = self->request->text;

    RM_NEED(!self->failed && !self->built->failed);
    if (size + built.size > rm_csv_room(size)) {
        RM_NEW(text, self->arena, size + built.size);
        memcpy(text, self->text, size);
    }
    memcpy(text + size, built.data, built.size);
    self->out->count = self->row;
    self->out->state = self->extents;
    self->out->consumed = self->row ? self->extents[self->row - 1].end : 0;
    for (uint32_t c = 0; self->row && c < self->request->count; c++)
        if (self->columns[c].tags)
            RM_TRY(finish_column(self, &self->columns[c], text, &self->out->columns[c], err));
    return ROWMILL_OK;
}

rowmill_status rm_collector_finish_typed(rm_collector *self, rowmill_error *err)
{
    rm_raw_column *columns = self->out->columns;

    RM_TRY(rm_collector_finish(self, err));
    for (uint32_t c = 0; c < self->request->count; c++)
        if (columns[c].values.count)
            columns[c] = (rm_raw_column){.values = columns[c].values, .is_typed = true};
    return ROWMILL_OK;
}

rm_fault rm_collected_extent(const rm_records *records, uint32_t record)
{
    const rm_span *extents = records->state;

    return (rm_fault){extents[record].begin, extents[record].end, NULL};
}
