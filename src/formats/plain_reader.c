/* Text as it is: a record for each line, or for each file. */
#include "formats/text_formats.h"

#include "formats/collector.h"
#include "formats/text_scan.h"

enum { PATH, TEXT };

static rowmill_status open_plain(const rm_format_worker *worker, rm_input_file *file,
                                 const char *const *names, size_t name_count, rowmill_error *err)
{
    static const char *const of_line[] = {"line"}, *const of_file[] = {"path", "text"};
    const bool is_whole = file->format == &rm_whole_format;
    rowmill_bytes head;

    (void)names;
    (void)name_count;
    file->names = is_whole ? of_file : of_line;
    file->width = is_whole ? RM_COUNT(of_file) : RM_COUNT(of_line);
    file->reject_extension = "txt";
    if (is_whole && file->source.size > RM_RECORD_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "%s is larger than the limit of %zu MiB for a file that is one record; "
                       "--input-format=text reads it by lines",
                       file->source.name, RM_RECORD_LIMIT / RM_MIB);
    return rm_read_head(worker, file, &head, err);
}

static rowmill_status read_lines(const rm_format_worker *worker, const rm_read_request *request,
                                 rm_records *out, rowmill_error *err)
{
    const bool all_valid = rm_utf8_valid(rm_bytes(request->text, request->size));
    rm_collector collector;
    rowmill_bytes line;
    rm_lines lines;

    RM_TRY(rm_collector_start(worker, request, out, &collector, err));
    for (rm_lines_start(&lines, request); rm_next_line(&lines, &line);) {
        for (uint32_t c = 0; c < request->count; c++)
            if (request->places[c] != RM_NO_FIELD)
                rm_collect_view(&collector, c, line.data, line.data + line.size, RM_KIND_STRING);
        RM_TRY(all_valid || rm_utf8_valid(line)
                   ? rm_collector_accept(&collector, line.data, lines.at, err)
                   : rm_collector_reject(&collector, line.data, lines.at, RM_NOT_UTF8, err));
    }
    return rm_collector_finish_typed(&collector, err);
}

/* A file that has grown is read again from its start: its new end is no record by itself. */
static rowmill_status split_whole(const rm_format_worker *worker, const rm_input_file *file,
                                  uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                                  void *context, rowmill_error *err)
{
    (void)worker;
    (void)from;
    (void)line;
    (void)size;
    return add(context, file->data_start, file->data_end - file->data_start, 1, err);
}

static rowmill_status read_whole(const rm_format_worker *worker, const rm_read_request *request,
                                 rm_records *out, rowmill_error *err)
{
    const rowmill_bytes path = rm_text(request->file->source.path);
    rm_collector collector;

    if (request->is_partial)
        return ROWMILL_OK;
    RM_TRY(rm_collector_start(worker, request, out, &collector, err));
    rm_put_bytes(collector.built, path);
    for (uint32_t c = 0; c < request->count; c++) {
        if (request->places[c] == PATH)
            rm_collect_built(&collector, c, 0, RM_KIND_STRING);
        else if (request->places[c] == TEXT)
            rm_collect_view(&collector, c, collector.text, collector.end, RM_KIND_STRING);
    }
    const char *fault = !rm_utf8_valid(rm_bytes(request->text, request->size)) ? RM_NOT_UTF8
                        : !rm_utf8_valid(path) ? "the file's path is not valid UTF-8"
                                               : NULL;
    RM_TRY(fault ? rm_collector_reject(&collector, collector.text, collector.end, fault, err)
                 : rm_collector_accept(&collector, collector.text, collector.end, err));
    return rm_collector_finish_typed(&collector, err);
}

/* It does not claim .txt, under which many programs save CSV. */
const rm_format rm_line_format = {.name = "text",
                                  .extensions = (const char *const[]){NULL},
                                  .open = open_plain,
                                  .read = read_lines,
                                  .extent = rm_collected_extent,
                                  .release = rm_collector_release};

/* --input-format takes extensions too, which gives this format its name in Kiji. */
const rm_format rm_whole_format = {.name = "whole",
                                   .extensions = (const char *const[]){"small-text-files", NULL},
                                   .is_one_record = true,
                                   .open = open_plain,
                                   .split = split_whole,
                                   .read = read_whole,
                                   .extent = rm_collected_extent,
                                   .release = rm_collector_release};
