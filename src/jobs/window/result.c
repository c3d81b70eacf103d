#include "jobs/window/result.h"

#include "base/hash.h"
#include "base/machine.h"
#include "formats/source_file.h"
#include "jobs/window/days.h"

#include <inttypes.h>
#include <stdio.h>

void rm_task_times_add(rm_task_times *times, double seconds)
{
    const double taken = seconds * 1000;

    times->least = times->count++ ? RM_MIN(times->least, taken) : taken;
    times->most = RM_MAX(times->most, taken);
    times->sum += taken;
    times->squares += taken * taken;
}

typedef struct part {
    size_t first; /* of the ranges */
    rm_parallel_fn fn;
    void *context;
} part;

static rowmill_status write_range(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    const part *self = context;

    return self->fn(self->context, self->first + task, worker, err);
}

size_t rm_result_files(const rm_window_result *self)
{
    return self->slice || rm_is_remote(self->folder) ? 1 : self->parts;
}

rm_path rm_result_path(const rm_window_result *self, size_t file)
{
    return self->slice ? rm_path_of("%s", self->slice)
                       : rm_path_of("%s/%s-r-%05zu.avro", self->folder, self->prefix, file);
}

rowmill_status rm_result_write(rm_window_result *self, const rm_field *fields, uint32_t width,
                               rowmill_bytes schema, size_t ranges, rm_parallel_fn fn,
                               void *context, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;
    const size_t files = rm_result_files(self);
    char start[24], end[24];

    snprintf(start, sizeof start, "%" PRId64, self->start * RM_DAY_MS);
    snprintf(end, sizeof end, "%" PRId64, self->end * RM_DAY_MS);
    const rm_avro_metadata dates[] = {{"hourglass.date.start", rm_text(start)},
                                      {"hourglass.date.end", rm_text(end)}};
    for (size_t p = 0; status == ROWMILL_OK && p < files; p++) {
        const size_t first = rm_divide_up(p * ranges, files),
                     count = rm_divide_up((p + 1) * ranges, files) - first;
        const rm_path path = rm_result_path(self, p);
        const rm_output_options options = {.format = RM_OUTPUT_AVRO,
                                           .path = path.text,
                                           .avro = {dates, RM_COUNT(dates), schema},
                                           .marker = self->marker,
                                           .is_sequel = self->is_sequel};
        const double started = rm_monotonic_seconds();

        status = rm_output_open(self->runtime, &options, fields, width, width, &self->output, err);
        if (status == ROWMILL_OK)
            status = rm_output_run(self->output, "merging", count, write_range,
                                   &(part){first, fn, context}, err);
        if (status == ROWMILL_OK)
            self->rows += rm_output_rows(self->output);
        rm_output_close(self->output);
        self->output = NULL;
        rm_task_times_add(self->times, rm_monotonic_seconds() - started);
    }
    return status;
}

rowmill_status rm_result_open(rm_runtime *runtime, rm_texts folders, rm_arena *arena,
                              rm_result_reader *out, rowmill_error *err)
{
    rm_source_column *columns;
    uint32_t count;

    *out = (rm_result_reader){.options = {.paths = folders.items, .path_count = folders.count}};
    RM_TRY(rm_input_open(runtime, &out->options, NULL, 0, &out->input, err));
    const rm_input_field *fields = rm_input_fields(out->input, &count);
    RM_NEW(columns, arena, count);
    for (uint32_t f = 0; f < count; f++)
        columns[f] = (rm_source_column){.name = fields[f].name};
    return rm_file_source_open(runtime, out->input,
                               &(rm_source_request){.columns = columns, .count = count},
                               &out->source, err);
}

void rm_result_close(rm_result_reader *reader)
{
    rm_source_close(reader->source);
    rm_input_close(reader->input, true);
}

typedef struct reading {
    rm_result_reader reader;
    rm_output *output;
    bool by_day;
    atomic_uint_fast64_t rows, hash;
} reading;

typedef struct printing {
    reading *job;
    size_t split;
} printing;

static rowmill_status print_rows(void *context, unsigned worker, const rm_batch *rows,
                                 rowmill_error *err)
{
    const printing *task = context;
    const rm_result_reader *reader = &task->job->reader;
    const char *path =
        rm_input_content(reader->input, rm_input_split_file(reader->input, task->split))
            .source->path;
    rm_arena *arena = &reader->source->scratch[worker];
    rm_batch dated;

    if (!task->job->by_day)
        return rm_output_add(task->job->output, worker, rows, err);
    const rowmill_bytes day = {rm_path_name(path), strcspn(rm_path_name(path), "-")};
    RM_TRY(rm_batch_new(rows->count, rows->width + 1, arena, &dated, err));
    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_STRING, .text = day}, rows->count, arena,
                            dated.columns, err));
    memcpy(dated.columns + 1, rows->columns, rows->width * sizeof *rows->columns);
    return rm_output_add(task->job->output, worker, &dated, err);
}

static rowmill_status print_split(void *context, size_t split, unsigned worker, rowmill_error *err)
{
    reading *self = context;

    return rm_source_run(self->reader.source, split, worker, print_rows, &(printing){self, split},
                         err);
}

static rowmill_status print(reading *self, rm_texts names, const rm_output_options *options,
                            rowmill_error *err)
{
    rm_source *source = self->reader.source;
    const uint32_t width = source->width + self->by_day;
    rm_output_options dated = *options;
    rm_arrow_type *types;
    rm_field *fields;

    RM_NEW(fields, &source->arena, width);
    fields[0] = (rm_field){"$day", RM_TYPE_STRING};
    for (uint32_t f = 0; f < source->width; f++)
        fields[self->by_day + f] =
            (rm_field){names.count == source->width ? names.items[f] : source->fields[f].name,
                       source->fields[f].type};
    RM_NEW_ZERO(types, &source->arena, width);
    if (options->arrow_types && names.count == source->width)
        memcpy(types + self->by_day, options->arrow_types, source->width * sizeof *types);
    dated.arrow_types = types;
    RM_TRY(rm_output_open(source->runtime, &dated, fields, width, width, &self->output, err));
    rm_stage stage = rm_stage_of("printing", source->tasks, print_split, self);
    rm_stage_reads_input(&stage, self->reader.input);
    stage.stays = stage.size < RM_FEW_RESULTS;
    return rm_output_spread(self->output, &stage, err);
}

rowmill_status rm_result_print(rm_runtime *runtime, rm_texts folders, rm_texts names,
                               const rm_output_options *options, bool by_day, rowmill_error *err)
{
    reading self = {.by_day = by_day};
    rm_arena arena = {0};

    rowmill_status status = rm_result_open(runtime, folders, &arena, &self.reader, err);
    if (status == ROWMILL_OK)
        status = print(&self, names, options, err);
    rm_output_close(self.output);
    rm_result_close(&self.reader);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status hash_rows(void *context, unsigned worker, const rm_batch *rows,
                                rowmill_error *err)
{
    reading *self = context;
    uint64_t sum = 0;

    (void)worker;
    (void)err;
    for (uint32_t row = 0; row < rows->count; row++) {
        uint64_t hash = 0;
        for (uint32_t c = 0; c < rows->width; c++) {
            const rm_value value = rm_vector_value(&rows->columns[c], row);
            const uint64_t facts[] = {hash, value.type,
                                      rm_type_is_text(value.type) ? rm_checksum(value.text)
                                                                  : (uint64_t)value.integer};
            hash = rm_checksum(rm_bytes((const char *)facts, sizeof facts));
        }
        sum += hash;
    }
    self->rows += rows->count;
    self->hash += sum;
    return ROWMILL_OK;
}

static rowmill_status hash_split(void *context, size_t split, unsigned worker, rowmill_error *err)
{
    reading *self = context;

    return rm_source_run(self->reader.source, split, worker, hash_rows, self, err);
}

static rowmill_status pool_digest(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    reading *self = context;

    (void)share, (void)err;
    self->rows += rm_wire_gain(wire, self->rows);
    self->hash += rm_wire_gain(wire, self->hash);
    return ROWMILL_OK;
}

static rowmill_status hash_all(reading *self, rowmill_error *err)
{
    rm_source *source = self->reader.source;
    rm_stage stage = rm_stage_of("comparing", source->tasks, hash_split, self);

    rm_stage_reads_input(&stage, self->reader.input);
    stage.stays = stage.size < RM_FEW_RESULTS;
    rm_stage_join(&stage, (rm_party){self, .pool = pool_digest});
    return rm_spread(source->runtime, &stage, err);
}

rowmill_status rm_result_digest_of(rm_runtime *runtime, const char *folder, rm_result_digest *out,
                                   rowmill_error *err)
{
    reading self = {0};
    rm_arena arena = {0};

    rowmill_status status =
        rm_result_open(runtime, (rm_texts){&folder, 1}, &arena, &self.reader, err);
    if (status == ROWMILL_OK)
        status = hash_all(&self, err);
    *out = (rm_result_digest){self.rows, self.hash};
    for (uint32_t f = 0; status == ROWMILL_OK && f < self.reader.source->width; f++)
        out->hash = rm_mix(out->hash, rm_checksum(rm_text(self.reader.source->fields[f].name)));
    rm_result_close(&self.reader);
    rm_arena_free(&arena);
    return status;
}
