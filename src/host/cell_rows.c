#include "host/cell_rows.h"

#include "data/sort.h"

typedef struct writing {
    rm_shuffle *shuffle;
    const rm_layout *layout;
    uint32_t *ids, *places; /* the latter by column, in a batch of writes */
    uint32_t id_count;
    bool keep_times;
    size_t parts;
    rm_run_writer *writer;
} writing;

void rm_pack_cell(rm_buffer *cells, uint32_t column, const rm_value *value)
{
    const bool is_text = rm_type_is_text(value->type);
    const size_t size = is_text ? value->text.size : 0;
    char *out = rm_buffer_room(cells, 2 * RM_VARINT_ROOM + size);

    if (!out)
        return;
    out = rm_write_varint(out, (uint64_t)column << 1 | (value->type == RM_TYPE_NULL));
    if (is_text) {
        out = rm_write_varint(out, size);
        out = size ? mempcpy(out, value->text.data, size) : out;
    } else if (value->type != RM_TYPE_NULL) {
        out = mempcpy(out, &value->integer, sizeof value->integer);
    }
    cells->size = (size_t)(out - cells->data);
}

/* Texts are views into the packed cells. */
static rowmill_status start_column(rm_type type, const rm_vector *packed, rm_arena *arena,
                                   rm_vector *out, rowmill_error *err)
{
    *out = (rm_vector){.type = type, .count = packed->count, .text = packed->text};
    RM_NEW(out->states, arena, out->count);
    memset(out->states, RM_ABSENT, out->count);
    if (rm_type_is_text(type)) {
        RM_NEW_ZERO(out->begins, arena, out->count);
        RM_NEW_ZERO(out->ends, arena, out->count);
    } else {
        RM_NEW_ZERO(out->words, arena, out->count);
    }
    return ROWMILL_OK;
}

static rowmill_status unpack(const writing *self, const rm_vector *packed, rm_arena *arena,
                             rm_vector *columns, rowmill_error *err)
{
    for (uint32_t row = 0; row < packed->count; row++) {
        for (rm_parser in = rm_parser_of(rm_vector_text(packed, row)); in.at < in.end;) {
            const uint64_t head = rm_get_varint(&in), index = head >> 1;
            rm_vector *column = &columns[self->places[index]];

            if (column->count == 0)
                RM_TRY(start_column(index < self->layout->column_count
                                        ? self->layout->columns[index].type
                                        : RM_TYPE_NULL,
                                    packed, arena, column, err));
            column->states[row] = head & 1 ? RM_NULL : RM_PRESENT;
            if (head & 1)
                continue;
            if (rm_type_is_text(column->type)) {
                const rowmill_bytes text = rm_get_sized(&in);
                column->begins[row] = (uint32_t)(text.data - packed->text);
                column->ends[row] = column->begins[row] + (uint32_t)text.size;
            } else {
                column->words[row] = rm_get_u64(&in);
            }
        }
    }
    for (uint32_t c = 0; c < self->id_count; c++) {
        rm_vector *column = &columns[RM_FIRST_CELL + c];
        if (column->count == 0)
            RM_TRY(rm_vector_blank(rm_layout_column(self->layout, self->ids[c])->type,
                                   packed->count, RM_ABSENT, arena, column, err));
        else if (!memchr(column->states, RM_ABSENT, column->count) &&
                 !memchr(column->states, RM_NULL, column->count))
            column->states = NULL;
    }
    return ROWMILL_OK;
}

typedef struct part_task {
    const writing *writing;
    unsigned worker;
} part_task;

static rowmill_status write_portion(void *context, const rm_batch *rows, bool key_goes_on,
                                    rm_arena *scratch, rowmill_error *err)
{
    const part_task *task = context;
    const writing *self = task->writing;
    rm_batch writes = {.count = rows->count, .width = RM_FIRST_CELL + self->id_count};
    uint32_t *order;

    (void)key_goes_on;
    RM_TRY(rm_sort_rows(rows->columns, RM_ROW_POSITION, scratch, &order, err));
    RM_NEW_ZERO(writes.columns, scratch, writes.width);
    writes.columns[RM_KEYS] = rows->columns[RM_ROW_KEY];
    writes.columns[RM_STAMPS] = rows->columns[RM_ROW_STAMP];
    if (self->keep_times)
        writes.columns[RM_TIMES] = rows->columns[RM_ROW_TIME];
    RM_TRY(unpack(self, &rows->columns[RM_ROW_CELLS], scratch, writes.columns, err));
    return rm_run_writer_add(self->writer, task->worker, &writes, order, err);
}

static rowmill_status write_part(void *context, size_t part, unsigned worker, rowmill_error *err)
{
    const writing *self = context;

    RM_TRY(rm_shuffle_read_part(self->shuffle, part, self->parts, worker, write_portion,
                                &(part_task){self, worker}, err));
    return rm_run_writer_end_part(self->writer, worker, part, err);
}

static rowmill_status list_columns(writing *self, const uint8_t *used, rm_arena *arena,
                                   rowmill_error *err)
{
    const rm_layout *layout = self->layout;

    RM_NEW(self->ids, arena, layout->column_count);
    RM_NEW(self->places, arena, layout->column_count + 1);
    self->places[layout->column_count] = RM_MARKER;
    for (uint32_t c = 0; c < layout->column_count; c++) {
        self->places[c] = RM_FIRST_CELL + self->id_count;
        if (used[c])
            self->ids[self->id_count++] = layout->columns[c].label.id;
    }
    return ROWMILL_OK;
}

rowmill_status rm_write_cell_rows(rm_runtime *runtime, rm_shuffle *rows, const rm_layout *layout,
                                  const uint8_t *used, bool keep_times, const char *folder,
                                  rm_run_writer **writer, rowmill_error *err)
{
    writing self = {.shuffle = rows,
                    .layout = layout,
                    .keep_times = keep_times,
                    .parts =
                        RM_MIN(rm_shuffle_partitions(rows), rm_run_parts(runtime, UINT64_MAX))};
    rm_arena arena = {0};
    rowmill_status status = list_columns(&self, used, &arena, err);

    if (status == ROWMILL_OK)
        status = rm_run_writer_open(runtime->env, folder, layout, self.ids, self.id_count,
                                    self.parts, runtime->threads, &self.writer, err);
    if (status == ROWMILL_OK) {
        rm_stage stage = rm_stage_of("sorting and writing", self.parts, write_part, &self);
        rm_stage_reads(&stage, rows);
        rm_stage_writes(&stage, runtime, self.writer);
        status = rm_spread(runtime, &stage, err);
    }
    *writer = self.writer;
    rm_arena_free(&arena);
    return status;
}
