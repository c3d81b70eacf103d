/* The options that several commands have. */
#include "cli/command.h"

#include "base/names.h"
#include "base/number.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

const rm_option rm_common_options[] = {
    {"home", "DIR", "where the data lives (default: $ROWMILL_HOME, else ./rowmill-data)", false},
    {"quiet", NULL, "print no progress or summary; errors and warnings still show", false},
    {"help", NULL, "show help", false},
    {"version", NULL, "show the version", false},
    /* Kiji's tools took these. Rowmill never asks questions, and its messages are always whole. */
    {"interactive", NULL, NULL, false},
    {"debug", NULL, NULL, false},
    {0},
};

const rm_option rm_job_options[] = {
    {"threads", "N", "how many to use at most (default: one for each core)", false},
    {"memory", "SIZE", "the most to use, such as 512M (default: a quarter of the machine's)",
     false},
    {"temp-dir", "DIR", "where larger work spills (default: $TMPDIR, else /var/tmp)", false},
    {"stats", "FILE", "write counters and timings there, as JSON", false},
    {0},
};

const rm_option rm_input_flags[] = {
    {"types", "FIELD:TYPE,...",
     "string, long, int, double, float, boolean or bytes (default: inferred)", true},
    {"max-rejects", "N|all", "set this many bad records aside, in a file, instead of failing",
     false},
    {"input-format", "FORMAT",
     "csv, tsv, jsonl, xml, log, avro, parquet, seq, warc, warc-records, text\nor whole (default: "
     "by the "
     "extension, else csv)",
     false},
    {"separator", "CHARACTER", "between fields, or \"tab\" (default: worked out from the file)",
     false},
    {"quote", "CHARACTER|none", "around fields (default: the double quote)", false},
    {"fields", "NAME,...", "for CSV that has no header: the names of its fields", true},
    {"total-row", "skip|keep", "for CSV whose first or last row looks like totals", false},
    {"record-tag", "NAME", "the XML element that holds a record", false},
    {"encoding", "NAME", "of a file that is not UTF-8, such as windows-1252 or UTF-16", false},
    {0},
};

const rm_option rm_output_flags[] = {
    {"format", "FORMAT",
     "table (default on a terminal), jsonl (default otherwise), csv, tsv,\nexcel (CSV in which "
     "text cannot become a formula), kiji,\nparquet, avro, avrokv, seq, map or text",
     false},
    {"output", "FILE", "write there instead, in the format that its extension names", false},
    {0},
};

const rm_option rm_chart_flag[] = {
    {"chart", NULL, "draw the result as bars; of more than 100 groups, the largest", false},
    {0},
};

const rm_option rm_view_flags[] = {
    {"timestamp", "MIN..MAX",
     "only versions from MIN up to MAX, in milliseconds or ISO 8601;\neither may be left out",
     false},
    {"as-of", "COMMIT|TIME", "read the table as it was then", false},
    {0},
};

const rm_option rm_range_flags[] = {
    {"start-row", "ID", "the first key to read, as text or as ['eu', 7]", false},
    {"limit-row", "ID", "the key to stop before", false},
    {0},
};

rowmill_status rm_read_runtime(rm_call *call, rowmill_error *err)
{
    const char *home = rm_flag(call, "home"), *memory = rm_flag(call, "memory");
    rm_runtime *runtime = &call->runtime;
    int64_t threads = 0;

    if (home && !*home)
        return rm_fail(err, ROWMILL_INVALID, "--home is empty");
    RM_TRY(rm_flag_number(call, "num-threads", 1, RM_THREADS_LIMIT, 0, &threads, err));
    RM_TRY(rm_flag_number(call, "threads", 1, RM_THREADS_LIMIT, 0, &threads, err));
    if (memory && !(rm_parse_size(memory, &runtime->memory) && runtime->memory))
        return rm_fail(err, ROWMILL_INVALID, "--memory takes a size such as 256M or 4G, not \"%s\"",
                       rm_excerpt_of(rm_text(memory)).text);
    runtime->env = rm_local_env();
    runtime->home = home;
    runtime->temp_folder = rm_flag(call, "temp-dir");
    runtime->threads = (unsigned)threads;
    RM_TRY(rm_runtime_start(runtime, err));
    rm_fs_heed_budget(runtime->memory);
    return ROWMILL_OK;
}

static rowmill_status read_types(rm_call *call, rm_input_options *out, rowmill_error *err)
{
    static const char *const names[] = {"string", "long",    "int",  "double",
                                        "float",  "boolean", "bytes"};
    rm_field *types;
    rm_texts given;

    RM_TRY(rm_flag_list(call, "types", true, &given, err));
    RM_NEW(types, &call->arena, given.count);
    for (size_t t = 0; t < given.count; t++) {
        const char *colon = strrchr(given.items[t], ':');
        if (!colon)
            return rm_fail(err, ROWMILL_INVALID,
                           "--types takes FIELD:TYPE, as in amount:double, not \"%s\"",
                           rm_excerpt_of(rm_text(given.items[t])).text);
        RM_NEED(types[t].name = rm_arena_copy(
                    &call->arena, rm_bytes(given.items[t], (size_t)(colon - given.items[t]))));
        if (!rm_type_parse(colon + 1, &types[t].type)) {
            rm_error_set(err, ROWMILL_INVALID, "no type \"%s\"",
                         rm_excerpt_of(rm_text(colon + 1)).text);
            rm_suggest_among(names, RM_COUNT(names), colon + 1, err);
            return ROWMILL_INVALID;
        }
    }
    out->types = types;
    out->type_count = given.count;
    return ROWMILL_OK;
}

static rowmill_status read_character(const rm_call *call, const char *name, char *out,
                                     rowmill_error *err)
{
    const char *text = rm_flag(call, name);

    if (!text)
        return ROWMILL_OK;
    if (strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    if (strlen(text) != 1 || (unsigned char)*text > 0x7f || *text == '\n' || *text == '\r')
        return rm_fail(err, ROWMILL_INVALID, "--%s takes one ASCII character, not \"%s\"", name,
                       rm_excerpt_of(rm_text(text)).text);
    *out = *text;
    return ROWMILL_OK;
}

static rowmill_status read_total_row(const rm_call *call, rm_total_row *out, rowmill_error *err)
{
    const char *given = rm_flag(call, "total-row");

    if (!given)
        return ROWMILL_OK;
    if (strcasecmp(given, "skip") != 0 && strcasecmp(given, "keep") != 0)
        return rm_fail(err, ROWMILL_INVALID, "--total-row takes skip or keep, not \"%s\"",
                       rm_excerpt_of(rm_text(given)).text);
    *out = strcasecmp(given, "skip") == 0 ? RM_TOTAL_ROW_SKIP : RM_TOTAL_ROW_KEEP;
    return ROWMILL_OK;
}

rowmill_status rm_read_input(rm_call *call, rm_input_options *out, rowmill_error *err)
{
    const char *quote = rm_flag(call, "quote");
    int64_t max_rejects = 0;

    *out = (rm_input_options){.paths = call->arguments.items,
                              .path_count = call->arguments.count,
                              .format = rm_flag(call, "input-format"),
                              .encoding = rm_flag(call, "encoding"),
                              .stream = call->stream,
                              .stream_is_resident = call->stream_is_resident};
    if (out->encoding &&
        (strcasecmp(out->encoding, "utf-8") == 0 || strcasecmp(out->encoding, "utf8") == 0))
        out->encoding = NULL;
    RM_TRY(rm_flag_number(call, "max-rejects", 0, INT64_MAX, INT64_MAX, &max_rejects, err));
    out->max_rejects = (uint64_t)max_rejects;
    RM_TRY(read_character(call, "separator", &out->separator, err));
    if (!(out->no_quotes = quote && strcasecmp(quote, "none") == 0))
        RM_TRY(read_character(call, "quote", &out->quote, err));
    if (out->separator && !out->no_quotes && out->separator == (out->quote ? out->quote : '"'))
        return rm_fail(err, ROWMILL_INVALID, "the separator and the quote must differ");
    RM_TRY(read_total_row(call, &out->total_row, err));
    rm_texts fields;
    RM_TRY(rm_flag_list(call, "fields", true, &fields, err));
    out->fields = fields.items;
    out->field_count = fields.count;
    out->record_tag = rm_flag(call, "record-tag");
    return read_types(call, out, err);
}

rowmill_status rm_read_output(const rm_call *call, rm_output_options *out, rowmill_error *err)
{
    return rm_read_output_to(call, rm_flag(call, "output"), out, err);
}

static uint32_t terminal_columns(void)
{
    const char *stated = getenv("COLUMNS");
    struct winsize size;
    int64_t columns;

    if (stated && rm_parse_long(rm_text(stated), &columns) && columns > 0)
        return (uint32_t)RM_MIN(columns, UINT16_MAX);
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

rowmill_status rm_read_output_to(const rm_call *call, const char *path, rm_output_options *out,
                                 rowmill_error *err)
{
    const char *format = rm_flag(call, "format");
    int64_t max_rows = 0;

    if (path && !*path)
        return rm_fail(err, ROWMILL_INVALID, "--output is empty");
    RM_TRY(rm_flag_number(call, "max-rows", 0, INT64_MAX, 0, &max_rows, err));
    *out = (rm_output_options){.path = path && strcmp(path, "-") != 0 ? path : NULL,
                               .max_rows = (uint64_t)max_rows};
    if (rm_switch(call, "chart") && call->sink)
        return rm_fail(err, ROWMILL_INVALID, "--chart is for a terminal");
    if (rm_switch(call, "chart")) {
        *out = (rm_output_options){.format = RM_OUTPUT_TABLE, .chart_columns = terminal_columns()};
        return format || path ? rm_fail(err, ROWMILL_INVALID, "give only one of --chart and --%s",
                                        format ? "format" : "output")
                              : ROWMILL_OK;
    }
    if (call->sink && !out->path) {
        out->format = RM_OUTPUT_ARROW;
        out->sink = call->sink;
        return format && strcmp(format, "arrow") != 0
                   ? rm_fail(err, ROWMILL_INVALID, "--format=%s needs --output here", format)
                   : ROWMILL_OK;
    }
    if (format)
        return rm_output_format_named(format, &out->format, err);
    if (!out->path)
        out->format = call->is_on_terminal ? RM_OUTPUT_TABLE : RM_OUTPUT_JSONL;
    else if (!rm_output_format_of(out->path, &out->format) && strchr(rm_path_name(out->path), '.'))
        return rm_fail(err, ROWMILL_INVALID,
                       "cannot tell a format from the name %s: use .csv, .tsv, .jsonl, .avro, "
                       ".parquet, .seq or .txt, or give --format",
                       out->path);
    return ROWMILL_OK;
}

static rowmill_status read_time_bound(rowmill_bytes text, int64_t *out, rowmill_error *err)
{
    const char *fault =
        text.size ? rm_parse_time(text, &(rm_time_style){.unit = RM_TIME_MILLISECONDS}, out) : NULL;

    return fault ? rm_fail(err, ROWMILL_INVALID,
                           "--timestamp takes times in milliseconds or ISO 8601, not \"%s\"",
                           rm_excerpt_of(text).text)
                 : ROWMILL_OK;
}

rowmill_status rm_read_view(rm_call *call, rm_view *out, rowmill_error *err)
{
    const char *range = rm_flag(call, "timestamp"), *dots = range ? strstr(range, "..") : NULL,
               *as_of = rm_flag(call, "as-of");
    int64_t versions = 0;

    *out =
        (rm_view){.start_row = rm_flag(call, "start-row"), .limit_row = rm_flag(call, "limit-row")};
    RM_TRY(rm_flag_number(call, "max-versions", 1, RM_UNLIMITED, RM_UNLIMITED, &versions, err));
    out->max_versions = (uint32_t)versions;
    if (range && !dots)
        return rm_fail(
            err, ROWMILL_INVALID,
            "--timestamp takes a range here, as in 2024-03-01..2024-04-01 or 1700000000000..");
    if (range) {
        RM_TRY(read_time_bound(rm_bytes(range, (size_t)(dots - range)), &out->min_time, err));
        RM_TRY(read_time_bound(rm_text(dots + 2), &out->end_time, err));
        if (dots[2] && out->end_time <= out->min_time)
            return rm_fail(err, ROWMILL_INVALID,
                           "--timestamp=%s is empty: a range ends just before its second time",
                           range);
    }
    if (as_of)
        RM_TRY(rm_moment_parse(as_of, &out->as_of, err));
    return rm_flag_list(call, "where", false, &out->conditions, err);
}

rowmill_status rm_call_table(rm_call *call, const char *name, bool whole, rowmill_error *err)
{
    RM_TRY(rm_table_open(&call->runtime, name, &call->table, err));
    if (whole && call->table.id.columns)
        return rm_fail(err, ROWMILL_INVALID, "%s works on a whole table, but \"%s\" names columns",
                       call->command->name, rm_excerpt_of(rm_text(name)).text);
    return ROWMILL_OK;
}

/* A name could be that of a table and of a file at once. */
static rowmill_status look_for_table(rm_call *call, const rm_texts *names, bool *is_table,
                                     rowmill_error *err)
{
    const char *name = names->items[0];
    rm_snapshot *snapshot = NULL;
    rowmill_error ignored;
    rm_file_info info;

    *is_table = rm_starts_with(rm_text(name), rm_text("kiji://"));
    if (*is_table)
        return rm_call_table(call, name, true, err);
    if (name[0] == '\0' || name[strlen(name) - 1] == '/' ||
        rm_call_table(call, name, true, &ignored) != ROWMILL_OK)
        return ROWMILL_OK;
    const bool is_path = rm_fs_stat(call->runtime.env, name, &info, &ignored) == ROWMILL_OK;
    *is_table = !is_path && names->count == 1;
    if (is_path != (names->count == 1))
        return ROWMILL_OK;
    RM_TRY(rm_table_find(&call->table, &snapshot, err));
    if (!snapshot)
        return ROWMILL_OK;
    rm_snapshot_release(snapshot);
    if (!is_path)
        return rm_fail(err, ROWMILL_INVALID,
                       "\"%s\" is a table, so no other argument can follow it%s", name,
                       rm_has_option(call->command, "by") ? "; name its columns with --by" : "");
    return rm_fail(
        err, ROWMILL_INVALID,
        "\"%s\" is both a table and a path; write kiji://.env/%s/%s for the table, or ./%s", name,
        call->table.id.instance, call->table.id.table, name);
}

rowmill_status rm_names_table(rm_call *call, const rm_texts *names, bool *is_table,
                              rowmill_error *err)
{
    const bool follows = rm_is_executor(&call->runtime);

    if (!follows)
        RM_TRY(look_for_table(call, names, is_table, err));
    RM_TRY(rm_agree_on(&call->runtime, rm_path_of("is table %s", *names->items).text, is_table,
                       sizeof *is_table, err));
    return follows && *is_table ? rm_call_table(call, *names->items, true, err) : ROWMILL_OK;
}
