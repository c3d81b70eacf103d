/* Opens an input: its files, their formats and their headers. */
#include "formats/arrow_pieces.h"
#include "formats/input_state.h"
#include "formats/text_formats.h"
#include "formats/warc_reader.h"

#include "base/names.h"

/* Files take their times from a clock that ticks this slowly. */
#define CLOCK_LAG_MS 10

const rm_format *rm_format_at(size_t index)
{
    const rm_format *const *const lists[] = {rm_delimited_formats, rm_text_formats,
                                             rm_binary_formats};

    for (size_t list = 0; list < RM_COUNT(lists); list++)
        for (const rm_format *const *format = lists[list]; *format; format++)
            if (index-- == 0)
                return *format;
    return NULL;
}

static bool format_of_extension(const char *extension, size_t *number)
{
    for (size_t f = 0; rm_format_at(f); f++) {
        for (const char *const *known = rm_format_at(f)->extensions; *known; known++) {
            if (strcmp(*known, extension) == 0) {
                *number = f;
                return true;
            }
        }
    }
    return false;
}

/* A file whose name says nothing is taken for CSV. */
static rowmill_status find_format(const rm_input_options *options, const rm_source_file *file,
                                  size_t *number, rowmill_error *err)
{
    static const char *const foreign[] = {"orc", "xls", "xlsx", "ods"};
    const rm_excerpt extension = rm_format_extension(file->path);
    const char *names[RM_FORMATS_LIMIT];
    size_t count = 0;

    *number = 0;
    if (!options->format) {
        if (!format_of_extension(extension.text, number) &&
            rm_names_find(foreign, RM_COUNT(foreign), extension.text) >= 0)
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "%s: Rowmill does not read .%s files; if it is in another format, give "
                           "--input-format",
                           file->name, extension.text);
        return ROWMILL_OK;
    }
    for (; rm_format_at(count); count++)
        names[count] = rm_format_at(count)->name;
    const ptrdiff_t found = rm_names_find(names, count, options->format);
    if (found >= 0)
        *number = (size_t)found;
    if (found >= 0 || format_of_extension(options->format, number))
        return ROWMILL_OK;
    rm_error_set(err, ROWMILL_INVALID, "no input format \"%s\"",
                 rm_excerpt_of(rm_text(options->format)).text);
    rm_suggest_among(names, count, options->format, err);
    return ROWMILL_INVALID;
}

rm_format_worker rm_format_worker_of(rm_input *input, const rm_opened_file *file, unsigned worker)
{
    rm_input_worker *own = &input->workers[worker];

    return (rm_format_worker){input->runtime, input->options,
                              &own->lasting,  &own->scratch,
                              &own->open,     &own->states[file->format_number],
                              &input->spill,  &input->files->as_read,
                              &own->spool};
}

void rm_release_format_states(rm_input *input)
{
    for (unsigned w = 0; input->workers && w < input->runtime->threads; w++) {
        for (size_t f = 0; rm_format_at(f); f++) {
            if (input->workers[w].states[f] && rm_format_at(f)->release)
                rm_format_at(f)->release(input->workers[w].states[f]);
            input->workers[w].states[f] = NULL;
        }
    }
}

/* Hadoop's jobs leave files without extensions. */
static rowmill_status recognise(const rm_input *input, rm_opened_file *opened, rm_file *open,
                                rowmill_error *err)
{
    rm_input_file *file = &opened->as_read;
    char start[8];
    const size_t size = RM_MIN(sizeof start, file->source.size);

    if (strcmp(rm_format_extension(file->source.path).text, "csv") == 0)
        return ROWMILL_OK;
    RM_TRY(rm_source_read(input->runtime->env, &file->source, open, 0, start, size, err));
    for (size_t f = 0; rm_format_at(f); f++)
        if (rm_format_at(f)->magic
                ? rm_starts_with(rm_bytes(start, size), rm_text(rm_format_at(f)->magic))
                : input->options->lines_by_default && rm_format_at(f) == &rm_line_format)
            file->format = rm_format_at(opened->format_number = f);
    return ROWMILL_OK;
}

static rowmill_status open_source(rm_input *input, size_t index, unsigned number,
                                  rowmill_error *err)
{
    rm_opened_file *opened = &input->files[index];
    rm_input_file *file = &opened->as_read;

    RM_TRY(find_format(input->options, &file->source, &opened->format_number, err));
    file->format = rm_format_at(opened->format_number);
    file->source.has_spare_thread = input->file_count + index < input->runtime->threads;
    file->source.keeps_gzip = file->source.may_be_cut = file->format->guess_start != NULL;
    file->source.is_text = !file->format->is_binary;
    file->source.puts_off_copy = input->runtime->cluster != NULL;
    file->next = index + 1 < input->file_count ? &opened[1].as_read : NULL;
    return rm_source_open(input->runtime, &file->source,
                          file->source.is_text ? input->options->encoding : NULL,
                          &input->workers[number].open, &input->workers[number].spool, err);
}

rowmill_status rm_read_header(rm_input *input, rm_opened_file *opened, unsigned worker,
                              rowmill_error *err)
{
    const rm_format_worker means = rm_format_worker_of(input, opened, worker);
    rm_input_file *file = &opened->as_read;

    file->data_end = file->source.size;
    file->data_line = 1;
    file->syntax = (rm_csv_syntax){'\n', '\n', 0};
    file->style.point = '.';
    file->reject_header = file->reject_trailer = rm_text("");
    file->reject_extension = file->format->is_binary       ? "jsonl"
                             : file->format->extensions[0] ? file->format->extensions[0]
                                                           : "txt";
    rm_arena_reset(means.scratch);
    return file->format->open(&means, file, input->expected, input->expected_count, err);
}

rowmill_status rm_open_header(rm_input *input, rm_opened_file *opened, unsigned worker,
                              rowmill_error *err)
{
    rm_input_file *file = &opened->as_read;
    rm_file *open = &input->workers[worker].open;

    if (input->options->growing_since && !file->format->is_binary && !file->format->split &&
        file->source.edges.ends_mid_line &&
        file->source.info.changed_ns / 1000000 >= input->options->growing_since - CLOCK_LAG_MS) {
        RM_TRY(rm_source_drop_unfinished_line(input->runtime->env, &file->source, open, err));
        rm_note(input->runtime, "%s is being written: its unfinished last line is left for later",
                file->source.name);
    }
    if (!input->options->stream && !input->options->format && opened->format_number == 0)
        RM_TRY(recognise(input, opened, open, err));
    RM_TRY(rm_read_header(input, opened, worker, err));
    opened->from = file->data_start;
    opened->from_line = file->data_line;
    return ROWMILL_OK;
}

static rowmill_status open_file(void *context, size_t index, unsigned number, rowmill_error *err)
{
    rm_input *input = context;
    rm_opened_file *opened = &input->files[index];
    rm_input_file *file = &opened->as_read;

    if (input->runtime->cluster && file->source.info.kind != RM_REGULAR_FILE)
        return rm_fail(err, ROWMILL_INVALID,
                       "%s is a stream, which only this machine can read; save it as a file, or "
                       "use --engine=local",
                       input->options->stream ? "the input" : file->source.name);
    if (input->options->stream) {
        file->format = &rm_arrow_stream_format;
        file->source.name = "the Arrow stream";
    } else {
        RM_TRY(open_source(input, index, number, err));
    }
    return file->source.lacks_copy ? ROWMILL_OK : rm_open_header(input, opened, number, err);
}

static rowmill_status open_files(rm_input *input, rowmill_error *err)
{
    const rm_input_options *options = input->options;
    rm_source_file *sources;

    RM_TRY(rm_find_files(input->runtime->env, options->paths, options->path_count, &input->arena,
                         &sources, &input->file_count, err));
    RM_NEW_ZERO(input->files, &input->arena, input->file_count);
    for (size_t f = 0; f < input->file_count; f++)
        input->files[f].as_read.source = sources[f];
    RM_TRY(rm_run_stage(input->runtime, "opening", input->file_count, open_file, input, err));
    return rm_make_copies(input, err);
}

rowmill_status rm_input_open(rm_runtime *runtime, const rm_input_options *options,
                             const char *const *names, size_t name_count, rm_input **out,
                             rowmill_error *err)
{
    rm_arena arena = {0};
    rm_input *input;

    *out = NULL;
    RM_NEW(input, &arena, 1);
    *input = (rm_input){.arena = arena,
                        .runtime = runtime,
                        .options = options,
                        .rejects = {.runtime = runtime, .most = options->max_rejects}};
    pthread_mutex_init(&input->rejects.mutex, NULL);
    pthread_mutex_init(&input->spill.mutex, NULL);
    *out = input;
    RM_NEW_ZERO(input->workers, &input->arena, runtime->threads);
    for (size_t n = 0; n < name_count; n++)
        RM_PUSH(input->expected, input->expected_count, &input->arena, names[n]);
    if (!rm_is_executor(runtime))
        RM_TRY(open_files(input, err));
    if (runtime->cluster)
        RM_TRY(rm_agree_on_files(input, err));
    for (size_t f = 0; f < input->file_count; f++) {
        const rm_input_file *file = &input->files[f].as_read;
        RM_TRY(rm_add_header_fields(input, &input->files[f], err));
        input->any_open_ended |= file->is_open_ended;
        if (file->skipped_lines)
            rm_note(runtime, "%s: skipped %zu line%s above the header", file->source.name,
                    file->skipped_lines, file->skipped_lines == 1 ? "" : "s");
    }
    return ROWMILL_OK;
}

bool rm_input_is_outgrown(const rm_input *input)
{
    bool any = false;

    for (size_t f = 0; input && input->files && f < input->file_count; f++) {
        const rm_source_file *source = &input->files[f].as_read.source;
        if (source->info.kind != RM_REGULAR_FILE) /* it cannot be read again */
            return false;
        any = any || rm_source_is_outgrown(input->runtime->env, source);
    }
    return any;
}

size_t rm_input_file_count(const rm_input *input)
{
    return input->file_count;
}

rm_file_content rm_input_content(const rm_input *input, size_t file)
{
    const rm_input_file *read = &input->files[file].as_read;

    return (rm_file_content){&read->source,
                             read->data_start,
                             read->data_end,
                             (char)(read->format->split ? 0 : read->syntax.newline),
                             read->format->is_one_record,
                             read->format->shortest_record,
                             read->format == &rm_warc_format};
}

void rm_input_skip(rm_input *input, size_t file, uint64_t offset, uint64_t lines)
{
    rm_opened_file *opened = &input->files[file];
    const bool skips = offset > opened->as_read.data_start;
    const uint64_t from =
        skips ? RM_MIN(offset, opened->as_read.data_end) : opened->as_read.data_start;

    input->splits_stand &= opened->from == from && opened->is_skipped == (offset == UINT64_MAX);
    opened->is_skipped = offset == UINT64_MAX;
    opened->from = from;
    opened->from_line =
        skips && !opened->as_read.format->is_binary ? lines + 1 : opened->as_read.data_line;
}

static rowmill_status follow_survey(rm_input *input, rowmill_error *err)
{
    RM_TRY(rm_agree_on_survey(input, err));
    return rm_is_assigned(input->runtime, RM_FINDING_RECORDS)  ? rm_plan_splits(input, err)
           : rm_is_assigned(input->runtime, RM_FINDING_FIELDS) ? rm_discover_fields(input, err)
                                                               : ROWMILL_OK;
}

static rowmill_status survey(rm_input *input, rowmill_error *err)
{
    const bool fresh = !input->splits_stand ||
                       ((input->splits_guessed || input->starts_guessed) && input->guess_failed);

    if (fresh) {
        RM_TRY(rm_plan_splits(input, err));
        input->splits_stand = true;
        input->fields_certain = false;
    }
    if (input->any_open_ended && (fresh || (input->guess_failed && !input->fields_certain)))
        RM_TRY(rm_discover_fields(input, err));
    return rm_agree_on_survey(input, err);
}

rowmill_status rm_input_survey(rm_input *input, rowmill_error *err)
{
    RM_TRY((rm_is_executor(input->runtime) ? follow_survey : survey)(input, err));
    for (size_t t = 0;
         (input->field_count || input->any_open_ended) && t < input->options->type_count; t++) {
        uint32_t field;
        RM_TRY(rm_input_find(input, input->options->types[t].name, false, &field, err));
        input->fields[field].declared = input->options->types[t].type;
    }
    return ROWMILL_OK;
}

size_t rm_input_splits(const rm_input *input)
{
    return input->split_count;
}

size_t rm_input_split_file(const rm_input *input, size_t split)
{
    return (size_t)(input->splits[split].file - input->files);
}

uint64_t rm_input_size(const rm_input *input)
{
    return input->size;
}

rowmill_status rm_input_finish(rm_input *input, rowmill_error *err)
{
    rm_release_format_states(input);
    for (unsigned w = 0; w < input->runtime->threads; w++)
        rm_arena_free(&input->workers[w].scratch);
    RM_TRY(rm_check_fields_seen(input, err));
    rm_count(input->runtime, "RECORDS_READ", (int64_t)(input->good_records + input->rejects.count));
    rm_count(input->runtime, "RECORDS_REJECTED", (int64_t)input->rejects.count);
    if (input->blank_records)
        rm_count(input->runtime, "EMPTY_ROWS_SKIPPED", (int64_t)input->blank_records);
    for (size_t f = 0; rm_format_at(f); f++)
        for (size_t t = 0; t < RM_TALLIES_LIMIT; t++)
            if (input->tallies[f][t])
                rm_count(input->runtime, rm_format_at(f)->tallies[t],
                         (int64_t)input->tallies[f][t]);
    return rm_write_rejects(input, err);
}

void rm_input_close(rm_input *input, bool succeeded)
{
    if (!input)
        return;
    (succeeded ? rm_rejects_keep : rm_rejects_discard)(&input->rejects);
    rm_release_format_states(input);
    for (size_t f = 0; input->files && f < input->file_count; f++) {
        rm_input_file *file = &input->files[f].as_read;
        if (file->state && file->format->close && !input->files[f].borrows_header)
            file->format->close(file);
    }
    rm_file_close(&input->spill.file);
    for (unsigned w = 0; input->workers && w < input->runtime->threads; w++) {
        rm_input_worker *worker = &input->workers[w];
        rm_arena_free(&worker->lasting);
        rm_arena_free(&worker->scratch);
        rm_file_close(&worker->open);
        rm_file_close(&worker->spool);
        rm_buffer_free(&worker->records);
        rm_buffer_free(&worker->reasons);
    }
    rm_arena_free(&input->arena);
}

void rm_input_observe(rm_input *input, rm_text_fn fn, void *context)
{
    input->observe = fn;
    input->observer = context;
}

rowmill_status rm_input_spare(const rm_input *input, const char *path, rowmill_error *err)
{
    rowmill_error ignored;
    rm_file_info output;

    if (!path || rm_fs_stat(input->runtime->env, path, &output, &ignored) != ROWMILL_OK ||
        output.kind != RM_REGULAR_FILE)
        return ROWMILL_OK;
    for (size_t f = 0; f < rm_input_file_count(input); f++)
        if (rm_input_content(input, f).source->info.identity == output.identity)
            return rm_fail(err, ROWMILL_EXISTS,
                           "%s is one of the inputs, so it cannot be the output", path);
    return ROWMILL_OK;
}
