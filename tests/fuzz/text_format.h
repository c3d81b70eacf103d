/* Takes bytes through a text format as the input layer would, and checks what comes out. */
#ifndef RM_TESTS_FUZZ_TEXT_FORMAT_H
#define RM_TESTS_FUZZ_TEXT_FORMAT_H

#include "fuzz.h"

#include "base/json.h"
#include "base/utf8.h"
#include "formats/text_formats.h"

#include <sys/mman.h>
#include <unistd.h>

#define MOST_WANTED 16

typedef struct trial {
    rm_format_worker worker;
    rm_input_file file;
    const char *const *names;
    uint32_t count;
    /* May be NULL. It gets each record, and whether that was found good. */
    void (*judge)(rowmill_bytes record, bool is_good, rm_arena *arena);
} trial;

static void check_column(const rm_raw_column *column, uint32_t rows, rm_arena *arena)
{
    rowmill_error err;
    rm_json *json;

    REQUIRE(column->values.count == 0 || column->values.count == rows);
    for (uint32_t row = 0; rm_type_is_text(column->values.type) && row < rows; row++) {
        const rowmill_bytes text = rm_vector_entry(&column->values, row);
        REQUIRE(rm_utf8_valid(text));
        if (column->kinds && rm_vector_state(&column->values, row) == RM_PRESENT &&
            column->kinds[row] != RM_KIND_STRING)
            REQUIRE(rm_json_parse(text, false, arena, &json, NULL, &err) == ROWMILL_OK);
    }
}

static void check_extent(const trial *self, const rm_read_request *request, rm_fault extent)
{
    REQUIRE(extent.begin <= extent.end && extent.end <= request->size);
    if (self->judge)
        self->judge(rm_bytes(request->text + extent.begin, extent.end - extent.begin),
                    !extent.reason, self->worker.scratch);
}

static rowmill_status read_text(const trial *self, uint64_t offset, size_t size, bool is_partial,
                                uint32_t *count, rowmill_error *err)
{
    const rm_format_worker *worker = &self->worker;
    uint32_t places[MOST_WANTED];
    rm_read_request request = {.file = &self->file,
                               .size = size,
                               .is_partial = is_partial,
                               .names = self->names,
                               .places = places,
                               .count = self->count,
                               .finds_fields = self->file.is_open_ended};
    rm_records records = {0};

    for (uint32_t c = 0; c < self->count; c++)
        places[c] = c < self->file.width ? c : RM_NO_FIELD;
    RM_NEW(request.text, worker->scratch, rm_csv_room(size));
    RM_NEW_ZERO(records.columns, worker->scratch, self->count);
    RM_TRY(rm_source_read(worker->runtime->env, &self->file.source, worker->open, offset,
                          request.text, size, err));
    RM_TRY(self->file.format->read(worker, &request, &records, err));
    *count = records.count;
    for (uint32_t c = 0; c < self->count; c++)
        check_column(&records.columns[c], records.count, worker->scratch);
    for (uint32_t r = 0; r < records.count; r++)
        check_extent(self, &request, self->file.format->extent(&records, r));
    for (size_t f = 0; f < records.fault_count; f++)
        check_extent(self, &request, records.faults[f]);
    for (size_t n = 0; n < records.new_field_count; n++)
        REQUIRE(rm_utf8_valid(rm_text(records.new_fields[n])));
    return ROWMILL_OK;
}

static rowmill_status read_split(void *context, uint64_t offset, uint64_t size, uint64_t line,
                                 rowmill_error *err)
{
    uint32_t all, some;

    (void)line;
    RM_TRY(read_text(context, offset, size, false, &all, err));
    RM_TRY(read_text(context, offset, size * 2 / 3, true, &some, err));
    REQUIRE(some <= all);
    return ROWMILL_OK;
}

/* `self` comes with `file.format`, `names`, `count` and `judge`. */
static void try_format(trial self, const rm_input_options *options, const uint8_t *data,
                       size_t size)
{
    static rm_arena lasting, scratch;
    static int descriptor;
    static rm_file spool;
    static void *state;
    rm_runtime runtime = {.env = rm_local_env()};
    rm_input_file *file = &self.file;
    rowmill_error err;

    if (!spool.env)
        REQUIRE(rm_file_borrow(descriptor = memfd_create("input", 0), "input", &spool, &err) ==
                ROWMILL_OK);
    REQUIRE(pwrite(descriptor, data, size, 0) == (ssize_t)size);
    rm_arena_reset(&lasting);
    rm_arena_reset(&scratch);
    self.worker = (rm_format_worker){&runtime, options, &lasting, &scratch, .state = &state};
    file->source = (rm_source_file){.path = "-", .name = "input", .spool = &spool, .size = size};
    file->data_end = size;
    if (file->format->open(&self.worker, file, self.names, size % 2, &err) != ROWMILL_OK)
        return;
    REQUIRE(file->data_start <= file->data_end && file->data_end <= size);
    if (file->format->split)
        file->format->split(&self.worker, file, file->data_start, 1, 1, read_split, &self, &err);
    else
        read_split(&self, file->data_start, file->data_end - file->data_start, 1, &err);
}

#endif
