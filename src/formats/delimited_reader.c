/* CSV and TSV as input formats. */
#include "formats/reader.h"

#include "formats/total_row.h"

#define FIRST_HEAD (16 * RM_KIB)
#define LARGEST_HEAD (4 * RM_MIB)

static const rm_format tsv;

/* A file without a header is read as if the given names stood above it. */
static rowmill_status put_given_header(const rm_input_options *options, const rm_csv_hints *hints,
                                       rowmill_bytes head, rm_arena *arena, rm_csv_dialect *dialect,
                                       rowmill_error *err)
{
    const bool marked = rm_starts_with(head, rm_text("\xef\xbb\xbf"));
    const char *line_end =
        memchr(head.data, '\n', head.size) || !memchr(head.data, '\r', head.size) ? "\n" : "\r";

    *dialect = (rm_csv_dialect){.syntax = {hints->separator, *line_end, hints->quote},
                                .point = '.',
                                .width = (uint32_t)options->field_count,
                                .header = rm_text(""),
                                .data_start = marked ? 3 : 0,
                                .data_line = 1};
    RM_NEW(dialect->names, arena, dialect->width);
    memcpy(dialect->names, options->fields, dialect->width * sizeof *dialect->names);
    return ROWMILL_OK;
}

static rowmill_status detect(const rm_format_worker *worker, const rm_input_file *file,
                             const rm_csv_hints *hints, rm_csv_dialect *dialect, rowmill_error *err)
{
    bool enough = false;

    for (size_t wanted = FIRST_HEAD; !enough; wanted *= 4) {
        const size_t size = RM_MIN(wanted, file->source.size);
        char *head;

        rm_arena_reset(worker->scratch);
        RM_NEW(head, worker->scratch, size);
        RM_TRY(
            rm_source_read(worker->runtime->env, &file->source, worker->open, 0, head, size, err));
        if (worker->options->field_count)
            return put_given_header(worker->options, hints, rm_bytes(head, size), worker->lasting,
                                    dialect, err);
        rowmill_status status = rm_csv_detect(rm_bytes(head, size), size == file->source.size,
                                              hints, worker->lasting, dialect, &enough, err);
        /* A header is enough, if the records below it are too long to look at. */
        if (status == ROWMILL_OK && !enough && wanted >= LARGEST_HEAD) {
            const char *end = memrchr(head, dialect->syntax.newline, size);
            status = end ? rm_csv_detect(rm_bytes(head, (size_t)(end + 1 - head)), true, hints,
                                         worker->lasting, dialect, &enough, err)
                         : ROWMILL_OK;
            if (status == ROWMILL_OK && dialect->width == 0)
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

static rowmill_status open_delimited(const rm_format_worker *worker, rm_input_file *file,
                                     const char *const *names, size_t name_count,
                                     rowmill_error *err)
{
    const rm_input_options *options = worker->options;
    rm_csv_hints hints = {.separator = file->format == &tsv ? '\t' : ',',
                          .certain = options->separator != 0,
                          .quote = '"',
                          .names = names,
                          .name_count = name_count};
    rm_csv_dialect *dialect;

    if (options->separator)
        hints.separator = options->separator;
    if (options->no_quotes || options->quote)
        hints.quote = options->quote;
    RM_NEW(dialect, worker->lasting, 1);
    RM_TRY(detect(worker, file, &hints, dialect, err));
    /* A file without a header would lose its first record to the names. */
    if (dialect->value_in_header && options->type_count == 0)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s: the header holds \"%s\", so it may be a record; name the fields with "
                       "--fields, or if it is the header, declare one of them with --types",
                       file->source.name, rm_excerpt_of(rm_text(dialect->value_in_header)).text);
    file->state = dialect;
    file->names = dialect->names;
    file->width = dialect->width;
    file->data_start = dialect->data_start;
    file->data_line = dialect->data_line;
    file->syntax = dialect->syntax;
    file->style = (rm_text_style){.point = dialect->point, .empty_is_null = dialect->quotes_all};
    file->reject_header = dialect->header;
    file->reject_extension = dialect->syntax.separator == '\t' ? "tsv" : "csv";
    file->skipped_lines = dialect->skipped_lines;
    return rm_leave_out_totals(worker, file, dialect, err);
}

static rowmill_status read_delimited(const rm_format_worker *worker, const rm_read_request *request,
                                     rm_records *out, rowmill_error *err)
{
    rm_csv_records *records;

    RM_NEW(records, worker->scratch, 1);
    RM_TRY(rm_csv_parse(request->file->state, request->text, request->size, request->is_partial,
                        worker->scratch, records, err));
    out->state = records;
    out->count = records->count;
    out->blank_count = records->blank_count;
    out->faults = records->faults;
    out->fault_count = records->fault_count;
    out->consumed = records->count ? rm_csv_extent(records, records->count - 1).end : 0;
    for (uint32_t c = 0; c < request->count; c++)
        if (request->places[c] != RM_NO_FIELD)
            RM_TRY(rm_csv_column(records, request->places[c], worker->scratch,
                                 &out->columns[c].values, err));
    return ROWMILL_OK;
}

static rm_fault extent_of(const rm_records *records, uint32_t record)
{
    return rm_csv_extent(records->state, record);
}

static const rm_format csv = {.name = "csv",
                              .extensions = (const char *const[]){"csv", NULL},
                              .open = open_delimited,
                              .read = read_delimited,
                              .extent = extent_of};
static const rm_format tsv = {.name = "tsv",
                              .extensions = (const char *const[]){"tsv", "tab", NULL},
                              .open = open_delimited,
                              .read = read_delimited,
                              .extent = extent_of};

const rm_format *const rm_delimited_formats[] = {&csv, &tsv, NULL};
