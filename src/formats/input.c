/* Opens an input: its files, their headers, and the fields that they have between them. */
#include "formats/input_state.h"

#include "base/names.h"

#include <strings.h>

#define FIRST_HEAD (16 * RM_KIB)
#define LARGEST_HEAD (4 * RM_MIB)

typedef struct opening {
    rm_input *input;
    const char *const *names;
    size_t name_count;
} opening;

static rowmill_status likely_separator(const rm_input_options *options, const rm_source_file *file,
                                       char *separator, rowmill_error *err)
{
    static const char *const formats[] = {"csv", "tsv"};
    static const char *const others[] = {"json", "jsonl", "ndjson", "xml",     "log", "avro",
                                         "seq",  "warc",  "arc",    "parquet", "xls", "xlsx"};
    const rm_excerpt extension = rm_format_extension(file->path);
    const char *format = options->format ? options->format : extension.text;

    *separator = strcasecmp(format, "tsv") == 0 || strcmp(format, "tab") == 0 ? '\t' : ',';
    if (options->format && rm_names_find(formats, RM_COUNT(formats), format) < 0) {
        rm_error_set(err, ROWMILL_INVALID, "cannot read --input-format \"%s\"",
                     rm_excerpt_of(rm_text(format)).text);
        rm_suggest_among(formats, RM_COUNT(formats), format, err);
        return ROWMILL_INVALID;
    }
    if (!options->format && rm_names_find(others, RM_COUNT(others), format) >= 0)
        return rm_fail(
            err, ROWMILL_UNSUPPORTED,
            "%s: only CSV and TSV can be read; if the file is one of those, give --input-format",
            file->name);
    if (options->separator)
        *separator = options->separator;
    return ROWMILL_OK;
}

static rowmill_status open_file(void *context, size_t index, unsigned number, rowmill_error *err)
{
    const opening *self = context;
    const rm_input_options *options = self->input->options;
    rm_input_worker *worker = &self->input->workers[number];
    rm_text_file *file = &self->input->files[index];
    rm_csv_hints hints = {.certain = options->separator != 0,
                          .quote = '"',
                          .names = self->names,
                          .name_count = self->name_count};
    bool enough = false;

    if (options->no_quotes || options->quote)
        hints.quote = options->quote;
    RM_TRY(likely_separator(options, &file->source, &hints.separator, err));
    RM_TRY(rm_source_prepare(self->input->runtime, &file->source, options->encoding, &worker->spool,
                             err));
    for (size_t wanted = FIRST_HEAD; !enough; wanted *= 4) {
        const size_t size = RM_MIN(wanted, file->source.size);
        char *head;

        rm_arena_reset(&worker->scratch);
        RM_NEW(head, &worker->scratch, size);
        RM_TRY(rm_source_read(self->input->runtime->env, &file->source, &worker->open, 0, head,
                              size, err));
        rowmill_status status =
            rm_csv_detect(rm_bytes(head, size), size == file->source.size, &hints, &worker->lasting,
                          &file->dialect, &enough, err);
        /* A header is enough, if the records below it are too long to look at. */
        if (status == ROWMILL_OK && !enough && wanted >= LARGEST_HEAD) {
            const char *end = memrchr(head, file->dialect.syntax.newline, size);
            status = end ? rm_csv_detect(rm_bytes(head, (size_t)(end + 1 - head)), true, &hints,
                                         &worker->lasting, &file->dialect, &enough, err)
                         : ROWMILL_OK;
            if (status == ROWMILL_OK && file->dialect.width == 0)
                status = rm_fail(err, ROWMILL_UNSUPPORTED,
                                 "no header ends within the first %zu MiB", LARGEST_HEAD / RM_MIB);
        }
        if (status != ROWMILL_OK) {
            rm_error_prefix(err, "%s:1: ", file->source.name);
            return status;
        }
    }
    return ROWMILL_OK;
}

/* Finds the input's field for a column of a file: that of the same name, or in a later file the
 * only one alike. */
static rowmill_status place_field(rm_input *input, rm_text_file *file, uint32_t place,
                                  uint32_t known, rowmill_error *err)
{
    const char *given = file->dialect.names[place];
    const char *name = *given ? given : rm_arena_printf(&input->arena, "column%u", place + 1);

    RM_NEED(name);
    ptrdiff_t field = place < known && strcmp(input->names[place], name) == 0
                          ? (ptrdiff_t)place
                          : rm_names_find(input->names, known, name);
    for (uint32_t other = 0;
         field >= 0 && strcmp(input->names[field], name) != 0 && other < file->dialect.width;
         other++)
        if (strcmp(file->dialect.names[other], input->names[field]) == 0)
            field = -1;
    for (uint32_t added = known; field < 0 && added < input->field_count; added++)
        if (strcmp(input->names[added], name) == 0)
            field = added;
    if (field >= 0 && file->places[field] != RM_NO_FIELD)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s: the header names \"%s\" twice, as fields %u and %u", file->source.name,
                       rm_excerpt_of(rm_text(name)).text, file->places[field] + 1, place + 1);
    if (field < 0) {
        uint32_t count = input->field_count;
        if (count == RM_FIELDS_LIMIT)
            return rm_fail(err, ROWMILL_UNSUPPORTED, "the files have more than %d different fields",
                           RM_FIELDS_LIMIT);
        field = count;
        RM_PUSH(input->names, count, &input->arena, name);
        RM_PUSH(input->fields, input->field_count, &input->arena,
                ((rm_input_field){.name = name, .unnamed = !*given}));
    }
    file->places[field] = place;
    return ROWMILL_OK;
}

static rowmill_status unite_fields(rm_input *input, rowmill_error *err)
{
    for (size_t f = 0; f < input->file_count; f++) {
        rm_text_file *file = &input->files[f];
        const uint32_t known = input->field_count;

        file->place_count = known + file->dialect.width;
        RM_NEW(file->places, &input->arena, file->place_count);
        memset(file->places, 0xff, file->place_count * sizeof *file->places);
        for (uint32_t place = 0; place < file->dialect.width; place++)
            RM_TRY(place_field(input, file, place, known, err));
        if (file->dialect.skipped_lines)
            rm_note(input->runtime, "%s: skipped %zu line%s above the header", file->source.name,
                    file->dialect.skipped_lines, file->dialect.skipped_lines == 1 ? "" : "s");
        input->size += file->source.size;
    }
    for (size_t t = 0; input->field_count && t < input->options->type_count; t++) {
        uint32_t field;
        RM_TRY(rm_input_find(input, input->options->types[t].name, false, &field, err));
        input->fields[field].declared = input->options->types[t].type;
    }
    return ROWMILL_OK;
}

rowmill_status rm_input_open(rm_runtime *runtime, const rm_input_options *options,
                             const char *const *names, size_t name_count, rm_input **out,
                             rowmill_error *err)
{
    rm_arena arena = {0};
    rm_source_file *sources;
    rm_input *input;

    *out = NULL;
    RM_NEW(input, &arena, 1);
    *input = (rm_input){.arena = arena,
                        .runtime = runtime,
                        .options = options,
                        .rejects = {.runtime = runtime, .most = options->max_rejects}};
    pthread_mutex_init(&input->rejects.mutex, NULL);
    *out = input;
    RM_NEW_ZERO(input->workers, &input->arena, runtime->threads);
    RM_TRY(rm_find_files(runtime->env, options->paths, options->path_count, &input->arena, &sources,
                         &input->file_count, err));
    RM_NEW_ZERO(input->files, &input->arena, input->file_count);
    for (size_t f = 0; f < input->file_count; f++)
        input->files[f].source = sources[f];
    RM_TRY(rm_run_stage(runtime, "opening", input->file_count, open_file,
                        &(opening){input, names, name_count}, err));
    RM_TRY(unite_fields(input, err));
    RM_TRY(rm_plan_splits(input, err));
    RM_NEW_ZERO(input->rejected, &input->arena, input->split_count);
    return ROWMILL_OK;
}

const rm_input_field *rm_input_fields(const rm_input *input, uint32_t *count)
{
    *count = input->field_count;
    return input->fields;
}

rowmill_status rm_input_find(const rm_input *input, const char *name, bool everywhere,
                             uint32_t *field, rowmill_error *err)
{
    const ptrdiff_t found = rm_names_find(input->names, input->field_count, name);

    *field = found < 0 ? RM_NO_FIELD : (uint32_t)found;
    for (size_t f = 0; (found < 0 || everywhere) && f < input->file_count; f++) {
        const rm_text_file *file = &input->files[f];
        if (file->dialect.width && rm_field_place(file, *field) == RM_NO_FIELD) {
            rm_error_set(err, ROWMILL_NOT_FOUND, "%s has no field \"%s\"", file->source.name,
                         rm_excerpt_of(rm_text(name)).text);
            rm_suggest_among(file->dialect.names, file->dialect.width, name, err);
            return ROWMILL_NOT_FOUND;
        }
    }
    return found < 0 ? rm_fail(err, ROWMILL_BAD_DATA, "%s is empty: it has no header",
                               input->files[0].source.name)
                     : ROWMILL_OK;
}

size_t rm_input_splits(const rm_input *input)
{
    return input->split_count;
}

uint64_t rm_input_size(const rm_input *input)
{
    return input->size;
}

rowmill_status rm_input_finish(rm_input *input, rowmill_error *err)
{
    for (unsigned w = 0; w < input->runtime->threads; w++)
        rm_arena_free(&input->workers[w].scratch);
    rm_count(input->runtime, "RECORDS_READ", (int64_t)(input->good_records + input->rejects.count));
    rm_count(input->runtime, "RECORDS_REJECTED", (int64_t)input->rejects.count);
    for (size_t f = 0; input->rejects.count && f < input->file_count; f++) {
        const rm_text_file *file = &input->files[f];
        const char *name =
            strcmp(file->source.path, "-") == 0 ? "stdin" : rm_path_name(file->source.path);
        const rm_path plain = rm_path_of("%.*s.%s", (int)strcspn(name, "."), name,
                                         file->dialect.syntax.separator == '\t' ? "tsv" : "csv");
        RM_TRY(rm_rejects_write(&input->rejects, plain.text, file->dialect.header,
                                input->rejected + file->first_split, file->split_count, err));
    }
    return ROWMILL_OK;
}

void rm_input_close(rm_input *input, bool succeeded)
{
    if (!input)
        return;
    (succeeded ? rm_rejects_keep : rm_rejects_discard)(&input->rejects);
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
