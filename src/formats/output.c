#include "formats/output_state.h"

#include "base/names.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* A task writes this much at a time if it is its turn, and waits for that with the larger
 * amount. */
#define WRITE_SIZE (256 * RM_KIB)
#define MOST_WAITING (8 * RM_MIB)
#define SYNC_STEP (4 * RM_MIB)
#define CELLS_AT_ONCE 4096
#define ARROW_ROWS_AT_ONCE 32768

static const char *const format_names[] = {"jsonl", "csv",  "tsv",    "excel", "table", "kiji",
                                           "text",  "avro", "avrokv", "seq",   "map",   "parquet"};

rowmill_status rm_output_format_named(const char *name, rm_output_format *format,
                                      rowmill_error *err)
{
    const ptrdiff_t found = rm_names_find(format_names, RM_COUNT(format_names), name);

    if (found >= 0) {
        *format = (rm_output_format)found;
        return ROWMILL_OK;
    }
    rm_error_set(err, ROWMILL_INVALID, "no format \"%s\"", rm_excerpt_of(rm_text(name)).text);
    rm_suggest_among(format_names, RM_COUNT(format_names), name, err);
    return ROWMILL_INVALID;
}

bool rm_output_format_of(const char *path, rm_output_format *format)
{
    static const struct {
        const char *extension;
        rm_output_format format;
    } known[] = {
        {".jsonl", RM_OUTPUT_JSONL}, {".ndjson", RM_OUTPUT_JSONL}, {".json", RM_OUTPUT_JSONL},
        {".csv", RM_OUTPUT_CSV},     {".tsv", RM_OUTPUT_TSV},      {".txt", RM_OUTPUT_TABLE},
        {".avro", RM_OUTPUT_AVRO},   {".seq", RM_OUTPUT_SEQUENCE}, {".parquet", RM_OUTPUT_PARQUET}};
    const char *dot = strrchr(rm_path_name(path), '.');

    for (size_t i = 0; dot && i < RM_COUNT(known); i++) {
        if (strcasecmp(dot, known[i].extension) == 0) {
            *format = known[i].format;
            return true;
        }
    }
    return false;
}

static rowmill_status start_blocks(rm_output *self, const rm_output_options *options,
                                   rowmill_error *err)
{
    const rm_row_style *style = &self->style;

    RM_NEW(self->blocks, &self->arena, 1);
    *self->blocks = (rm_block_writer){.format = options->format,
                                      .fields = style->fields,
                                      .width = style->width,
                                      .key_width = options->key_width,
                                      .avro = options->avro};
    if (!options->key_width && style->first_optional < style->width)
        self->blocks->key_width = style->first_optional;
    RM_TRY(rm_block_writer_start(self->blocks, options->marker, &self->held, err));
    if (options->is_sequel)
        self->held.size = 0;
    return ROWMILL_OK;
}

static rowmill_status open_map(rm_output *self, const char *path, rowmill_error *err)
{
    rm_env *env = self->runtime->env;

    if (!path)
        return rm_fail(err, ROWMILL_INVALID, "a MapFile is a folder; give --output=FOLDER");
    RM_TRY(rm_new_folder_open(env, path, "a MapFile", &self->arena, &self->map, err));
    RM_TRY(
        rm_replacement_open(env, rm_path_of("%s/data", self->map.hidden).text, &self->target, err));
    /* Messages name the file by where it is going. */
    free(self->target.file.path);
    RM_NEED(self->target.file.path = strdup(rm_path_of("%s/data", self->map.path).text));
    return ROWMILL_OK;
}

static rowmill_status commit_map(rm_output *self, rowmill_error *err)
{
    rm_env *env = self->runtime->env;

    RM_TRY(rm_buffer_check(&self->blocks->index, err));
    RM_TRY(rm_fs_replace(env, rm_path_of("%s/index", self->map.hidden).text,
                         rm_buffer_bytes(&self->blocks->index), err));
    return rm_new_folder_commit(&self->map, err);
}

static rowmill_status open_target(rm_output *self, const rm_output_options *options,
                                  rowmill_error *err)
{
    if (options->format == RM_OUTPUT_ARROW || self->is_piece)
        return ROWMILL_OK;
    if (!options->path && options->format > RM_OUTPUT_TEXT && isatty(STDOUT_FILENO))
        return rm_fail(err, ROWMILL_INVALID, "the format %s is binary; give --output=FILE",
                       format_names[options->format]);
    if (options->format == RM_OUTPUT_MAP)
        return open_map(self, options->path, err);
    if (options->path)
        return rm_replacement_open(self->runtime->env, options->path, &self->target, err);
    return rm_file_borrow(STDOUT_FILENO, "standard output", &self->target.file, err);
}

rowmill_status rm_output_open(rm_runtime *runtime, const rm_output_options *options,
                              const rm_field *fields, uint32_t width, uint32_t first_optional,
                              rm_output **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_output *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_output){.arena = arena,
                        .runtime = runtime,
                        .style = {options->format, fields, width, first_optional, NULL},
                        .max_rows = options->max_rows,
                        .failed_at = SIZE_MAX};
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->changed, NULL);
    *out = self;
    if (options->format >= RM_OUTPUT_TEXT)
        self->style.format = RM_OUTPUT_TSV;
    RM_TRY(rm_row_style_prepare(&self->style, &self->arena, err));
    RM_NEW_ZERO(self->widths, &self->arena, width);
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    for (unsigned w = 0; w < runtime->threads; w++) {
        RM_NEW(self->workers[w].columns, &self->arena, width);
        RM_NEW(self->workers[w].kinds, &self->arena, width);
    }
    self->is_piece = rm_is_executor(runtime);
    self->sends_rows = rm_output_is_arrow(options->format) || options->chart_columns ||
                       options->format == RM_OUTPUT_MAP;
    self->is_verbatim = !self->sends_rows && options->format != RM_OUTPUT_TABLE;
    if (self->is_piece && self->sends_rows)
        return ROWMILL_OK;
    if (rm_output_is_arrow(options->format)) {
        RM_TRY(open_target(self, options, err));
        return rm_arrow_writer_open(runtime, options, fields, width, &self->target.file,
                                    &self->arrow, err);
    }
    if ((self->chart_columns = options->chart_columns))
        RM_TRY(rm_chart_new(fields, width, options->key_width, &self->arena, &self->chart, err));
    else if (options->format > RM_OUTPUT_TEXT)
        RM_TRY(start_blocks(self, options, err));
    else if (options->format != RM_OUTPUT_TEXT)
        rm_put_header_row(&self->style, &self->held);
    return open_target(self, options, err);
}

static rowmill_status write_bytes(rm_output *self, rm_buffer *bytes, rowmill_error *err)
{
    rm_file *file = &self->target.file;

    RM_TRY(rm_buffer_check(bytes, err));
    if (bytes->size)
        RM_TRY(rm_file_append(file, rm_buffer_bytes(bytes), err));
    bytes->size = 0;
    if (!self->target.target || file->written - self->synced < SYNC_STEP)
        return ROWMILL_OK;
    self->synced = file->written;
    return rm_file_start_sync(file, err);
}

/* Without `text`, this is the end. */
static rowmill_status write_text(rm_output *self, rm_buffer *text, rowmill_error *err)
{
    if (text && text->size == 0)
        return rm_buffer_check(text, err);
    if (self->chart && !text)
        rm_put_chart(&self->held, self->chart, self->chart_columns);
    if (self->chart || self->style.format != RM_OUTPUT_TABLE) {
        RM_TRY(write_bytes(self, &self->held, err));
        return text ? write_bytes(self, text, err) : ROWMILL_OK;
    }
    if (text) {
        rm_put_bytes(&self->held, rm_buffer_bytes(text));
        text->size = 0;
    }
    RM_NEED(!self->held.failed && !(text && text->failed));
    if (text && self->held.size < WRITE_SIZE)
        return ROWMILL_OK;
    rm_align_table(&self->style, rm_buffer_bytes(&self->held), !self->started, self->widths,
                   &self->aligned);
    self->started = true;
    self->held.size = 0;
    return write_bytes(self, &self->aligned, err);
}

static rowmill_status write_in_turn(rm_output *self, worker_state *worker, rowmill_error *err)
{
    pthread_mutex_lock(&self->mutex);
    while (self->turn != worker->task && self->failed_at > worker->task)
        pthread_cond_wait(&self->changed, &self->mutex);
    pthread_mutex_unlock(&self->mutex);
    if (self->turn != worker->task)
        return rm_fail(err, ROWMILL_CANCELLED, "an earlier task failed");
    if (self->is_piece)
        return rm_send_text(self, &worker->text, err);
    if (self->arrow)
        return rm_arrow_writer_hand_on(self->arrow, (unsigned)(worker - self->workers), err);
    return write_text(self, &worker->text, err);
}

static bool is_full(const rm_output *self)
{
    return self->max_rows && self->rows >= self->max_rows;
}

/* Ends the block or the batch that a worker has begun. */
static rowmill_status flush(rm_output *self, unsigned worker, rowmill_error *err)
{
    worker_state *state = &self->workers[worker];

    return self->blocks  ? rm_block_writer_flush(self->blocks, &state->block, &state->text, err)
           : self->arrow ? rm_arrow_writer_add(self->arrow, worker, NULL, err)
                         : ROWMILL_OK;
}

rm_buffer *rm_output_buffer(rm_output *output, unsigned worker)
{
    return &output->workers[worker].text;
}

rowmill_status rm_output_wrote(rm_output *output, unsigned worker, uint32_t rows,
                               rowmill_error *err)
{
    worker_state *state = &output->workers[worker];

    if (rows)
        output->rows += rows;
    if (is_full(output))
        RM_TRY(flush(output, worker, err));
    const size_t waiting =
        output->arrow ? rm_arrow_writer_waiting(output->arrow, worker) : state->text.size;
    if (is_full(output) || waiting >= (output->turn == state->task ? WRITE_SIZE : MOST_WAITING)) {
        RM_TRY(rm_check_cancelled(output->runtime, err));
        RM_TRY(write_in_turn(output, state, err));
    }
    return is_full(output) ? rm_fail(err, ROWMILL_CANCELLED, "enough rows") : ROWMILL_OK;
}

rowmill_status rm_output_add(rm_output *output, unsigned worker, const rm_batch *rows,
                             rowmill_error *err)
{
    worker_state *state = &output->workers[worker];
    const uint32_t width = output->style.width,
                   step = output->arrow || (output->is_piece && output->sends_rows)
                              ? ARROW_ROWS_AT_ONCE
                              : CELLS_AT_ONCE / width + 16;

    for (uint32_t first = 0; first < rows->count; first += step) {
        rm_batch slice = {RM_MIN(step, rows->count - first), width, state->columns};
        if (output->max_rows)
            slice.count = (uint32_t)RM_MIN(slice.count, output->max_rows - output->rows);
        for (uint32_t c = 0; c < width; c++)
            slice.columns[c] = rm_vector_slice(&rows->columns[c], first, slice.count);
        if (output->is_piece && output->sends_rows)
            RM_TRY(rm_send_rows(output, &slice, &state->text, err));
        else if (output->chart)
            rm_chart_add(output->chart, state->task, &slice);
        else if (output->arrow)
            RM_TRY(rm_arrow_writer_add(output->arrow, worker, &slice, err));
        else if (output->blocks)
            RM_TRY(rm_block_writer_add(output->blocks, &state->block, &slice, &state->text, err));
        else
            rm_put_rows(&output->style, &slice, state->kinds, &state->text);
        RM_TRY(rm_output_wrote(output, worker, slice.count, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_output_task(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    rm_output *self = context;
    worker_state *state = &self->workers[worker];

    state->task = task;
    rowmill_status status = self->fn(self->context, task, worker, err);
    if (status == ROWMILL_OK)
        status = flush(self, worker, err);
    if (status == ROWMILL_OK)
        status = write_in_turn(self, state, err);
    pthread_mutex_lock(&self->mutex);
    if (status == ROWMILL_OK)
        self->turn++;
    else
        self->failed_at = RM_MIN(self->failed_at, task);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

rowmill_status rm_output_run_here(rm_output *output, const rm_stage *stage, rowmill_error *err)
{
    const bool one_by_one = output->max_rows || output->map.path;
    rowmill_status status;

    output->fn = stage->fn;
    output->context = stage->context;
    /* Progress would only get in the way of rows that go to the same terminal. */
    if (one_by_one || (output->target.file.borrowed && isatty(STDOUT_FILENO)))
        status = rm_parallel_for(stage->tasks, one_by_one ? 1 : output->runtime->threads,
                                 rm_output_task, output, err);
    else
        status =
            rm_run_stage(output->runtime, stage->name, stage->tasks, rm_output_task, output, err);
    if (status != ROWMILL_OK && (status != ROWMILL_CANCELLED || !is_full(output)))
        return status;
    RM_TRY(rm_check_cancelled(output->runtime, err));
    RM_TRY(output->arrow ? rm_arrow_writer_finish(output->arrow, err)
                         : write_text(output, NULL, err));
    if (output->target.file.env)
        RM_TRY(rm_replacement_commit(&output->target, err));
    return output->map.path ? commit_map(output, err) : ROWMILL_OK;
}

rowmill_status rm_output_run(rm_output *output, const char *stage, size_t tasks, rm_parallel_fn fn,
                             void *context, rowmill_error *err)
{
    const rm_stage here = rm_stage_of(stage, tasks, fn, context);

    return rm_output_run_here(output, &here, err);
}

uint64_t rm_output_rows(const rm_output *output)
{
    return output->rows;
}

void rm_output_close(rm_output *output)
{
    if (!output)
        return;
    for (unsigned w = 0; output->workers && w < output->runtime->threads; w++) {
        rm_buffer_free(&output->workers[w].text);
        rm_open_block_free(&output->workers[w].block);
    }
    if (output->blocks)
        rm_block_writer_free(output->blocks);
    rm_arrow_writer_close(output->arrow);
    rm_replacement_close(&output->target);
    rm_new_folder_close(&output->map);
    rm_buffer_free(&output->held);
    rm_buffer_free(&output->aligned);
    rm_arena_free(&output->arena);
}
