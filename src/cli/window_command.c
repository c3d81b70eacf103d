/* The command that keeps a window of days current. */
#include "cli/job_flags.h"

#include "base/names.h"
#include "data/builder.h"
#include "data/json_text.h"
#include "jobs/window/window.h"

/* The options that are another spelling of a property. */
static const char *const spellings[][2] = {
    {"output", "output.path"}, {"start", "start.date"},  {"end", "end.date"},
    {"days", "num.days"},      {"days-ago", "days.ago"}, {"retention", "retention.count"},
    {"temp-dir", "temp.path"},
};

static rowmill_status read_settings(rm_call *call, rm_window_settings *out, rowmill_error *err)
{
    static const char *const kinds[] = {"collapsing", "preserving", "non-incremental"};
    const char *file = rm_flag(call, "properties"), *kind = rm_flag(call, "kind");
    const ptrdiff_t found = kind ? rm_names_find(kinds, RM_COUNT(kinds), kind) : 0;
    rm_texts all = {0}, defined;

    if (found < 0) {
        rm_error_set(err, ROWMILL_INVALID, "no kind of job \"%s\"",
                     rm_excerpt_of(rm_text(kind)).text);
        rm_suggest_among(kinds, RM_COUNT(kinds), kind, err);
        return ROWMILL_INVALID;
    }
    if (file)
        RM_TRY(rm_read_properties(call->runtime.env, file, &call->arena, &all, err));
    RM_TRY(rm_flag_list(call, "D", false, &defined, err));
    for (size_t d = 0; d < defined.count; d++)
        RM_PUSH(all.items, all.count, &call->arena, defined.items[d]);
    for (size_t s = 0; s < RM_COUNT(spellings); s++) {
        const char *value = rm_flag(call, spellings[s][0]), *entry;
        if (!value)
            continue;
        RM_NEED(entry = rm_arena_printf(&call->arena, "%s=%s", spellings[s][1], value));
        RM_PUSH(all.items, all.count, &call->arena, entry);
    }
    if (rm_switch(call, "allow-missing"))
        RM_PUSH(all.items, all.count, &call->arena, "fail.on.missing=false");
    *out = (rm_window_settings){.kind = (rowmill_window_kind)found, .inputs = call->arguments};
    return rm_window_settings_parse(all, &call->arena, out, err);
}

static rowmill_status print_steps(rm_call *call, const rm_output_options *options,
                                  const rowmill_window_report *report, rowmill_error *err)
{
    static const rm_field fields[] = {
        {"day", RM_TYPE_STRING}, {"action", RM_TYPE_STRING}, {"reason", RM_TYPE_STRING}};
    rm_builder builders[RM_COUNT(fields)] = {0};
    rm_vector columns[RM_COUNT(fields)];
    rowmill_status status = ROWMILL_OK;

    for (size_t c = 0; status == ROWMILL_OK && c < RM_COUNT(fields); c++) {
        builders[c].type = RM_TYPE_STRING;
        for (const rowmill_window_step *step = report->steps;
             step < report->steps + report->step_count; step++) {
            const char *const texts[] = {step->day, step->action, step->reason};
            rm_builder_add(&builders[c],
                           &(rm_value){.type = RM_TYPE_STRING, .text = rm_text(texts[c])});
        }
        status = rm_builder_view(&builders[c], &columns[c], err);
    }
    if (status == ROWMILL_OK)
        status = rm_print_rows_as(
            call, options, fields,
            &(rm_batch){(uint32_t)report->step_count, RM_COUNT(fields), columns}, err);
    for (size_t c = 0; c < RM_COUNT(fields); c++)
        rm_builder_free(&builders[c]);
    return status;
}

static void put_member(rm_buffer *out, const char *name, const char *text)
{
    rm_put_format(out, "\"%s\":", name);
    rm_put_json(out, &(rm_value){.type = text ? RM_TYPE_STRING : RM_TYPE_NULL,
                                 .text = rm_text(text ? text : "")});
    rm_put_byte(out, ',');
}

static void put_names(rm_buffer *out, const char *name, rowmill_names names, const char *after)
{
    rm_put_format(out, "\"%s\":[", name);
    for (size_t n = 0; n < names.count; n++) {
        rm_put_text(out, n ? "," : "");
        rm_put_json_string(out, rm_text(names.items[n]));
    }
    rm_put_format(out, "]%s", after);
}

static rowmill_status write_report(rm_call *call, const char *path,
                                   const rowmill_window_report *report, rowmill_error *err)
{
    rm_buffer text = {0};

    rm_put_byte(&text, '{');
    put_member(&text, "start", report->start);
    put_member(&text, "end", report->end);
    put_names(&text, "results", report->results, ",\"passes\":[");
    for (size_t p = 0; p < report->pass_count; p++) {
        const rowmill_window_pass *pass = &report->passes[p];
        rm_put_text(&text, p ? ",{" : "{");
        put_member(&text, "name", pass->name);
        put_member(&text, "id", pass->id);
        put_member(&text, "counters_path", pass->counters_path);
        put_names(&text, "input_days", pass->input_days, ",");
        put_names(&text, "old_days", pass->old_days, ",");
        put_member(&text, "reused_output", pass->reused_output);
        put_names(&text, "outputs", pass->outputs, "}");
    }
    rm_put_text(&text, "]}\n");
    const rowmill_status status =
        text.failed ? rm_no_memory(err)
                    : rm_fs_replace(call->runtime.env, path, rm_buffer_bytes(&text), err);
    rm_buffer_free(&text);
    return status;
}

static void summarise(rm_call *call, const rm_window_job *job, const rowmill_window_report *report)
{
    const char *place = job->settings.kind == ROWMILL_PRESERVING || report->results.count == 0
                            ? job->settings.output
                            : report->results.items[0],
               *verified = job->verifies ? "; a full run gives the same" : "";

    if (report->pass_count == 0)
        rm_report(call, "Nothing has changed: %s is current%s", place, verified);
    else
        rm_report(call, "Read %s of the window from %s to %s, and wrote %s to %s%s",
                  rm_amount_of(rm_counter(&call->runtime, "DAYS_READ"), "day").text, report->start,
                  report->end,
                  rm_amount_of(rm_counter(&call->runtime, "GROUPS_WRITTEN"), "row").text, place,
                  verified);
}

static rowmill_status run_job(rm_call *call, rm_window_job *job, rowmill_error *err)
{
    const char *table = rm_flag(call, "table"), *path = rm_flag(call, "report");
    rowmill_window_report report;
    rm_output_options print;

    /* Here --output is no place to print. */
    RM_TRY(rm_read_output_to(call, rm_flag(call, "export"), &print, err));
    if (print.format == RM_OUTPUT_KIJI || print.format == RM_OUTPUT_MAP)
        return rm_fail(err, ROWMILL_INVALID, "a window cannot be printed as --format=%s",
                       rm_flag(call, "format"));

    if (print.chart_columns && job->is_dry)
        return rm_fail(err, ROWMILL_INVALID, "--dry-run has no result for --chart to draw");
    job->print = rm_flag(call, "format") || print.path || print.chart_columns ? &print : NULL;
    if (table)
        RM_TRY(rm_call_table(call, table, true, err));
    job->table = table ? &call->table : NULL;
    RM_TRY(rm_run_window(&call->runtime, job, &call->arena, &report, err));
    if (path)
        RM_TRY(write_report(call, path, &report, err));
    if (job->is_dry)
        return print_steps(call, &print, &report, err);
    summarise(call, job, &report);
    if (job->code.module || job->code.parts[RM_ROLE_MAPPER].name)
        rm_report_own_counters(call);
    return ROWMILL_OK;
}

static rowmill_status run_window(rm_call *call, rowmill_error *err)
{
    static const char *const roles[RM_ROLES] = {"mapper", "combiner", "reducer", "merger",
                                                "old-merger"};
    rm_window_job job = {.code = {.name = rm_flag(call, "name"), .module = rm_flag(call, "module")},
                         .is_full = rm_switch(call, "full"),
                         .verifies = rm_switch(call, "verify"),
                         .is_dry = rm_switch(call, "dry-run")};

    RM_TRY(read_settings(call, &job.settings, err));
    RM_TRY(rm_read_input(call, &job.code.input, err));
    RM_TRY(rm_flag_list(call, "by", true, &job.code.by, err));
    RM_TRY(rm_flag_list(call, "agg", true, &job.code.aggregates, err));
    RM_TRY(rm_read_hosting(call, &job.code.hosting, err));
    for (size_t role = 0; role < RM_ROLES; role++)
        job.code.parts[role].name = rm_flag(call, roles[role]);
    return run_job(call, &job, err);
}

static const rm_option window_options[] = {
    {"output", "DIR", "where the results and the state go", false},
    {"by", "FIELD,...", "what to group by (default: nothing, for one group of all records)", true},
    {"agg", "AGGREGATE,...",
     "count (the default), or count, sum, min, max, avg or distinct\nof a field, as in sum:amount",
     true},
    {"days", "N", "the length of the window (default: all days)", false},
    {"start", "yyyyMMdd", "its first day", false},
    {"end", "yyyyMMdd", "its last day (default: the last that the input has)", false},
    {"days-ago", "N", "end this many days before the last that the input has", false},
    {"allow-missing", NULL, "go on without the days that have no folder", false},
    {"kind", "KIND",
     "collapsing (the default), preserving (a result for each day)\nor non-incremental", false},
    {"full", NULL, "read every day again, whatever the state says", false},
    {"verify", NULL, "compare the result with that of a full run", false},
    {"dry-run", NULL, "show which days would be read and why, and change nothing", false},
    {"format", "FORMAT", "also print the result: table, jsonl, csv, tsv, excel, avro or parquet",
     false},
    {"export", "FILE", "write it there instead, in the format that the extension names", false},
    {"table", "TABLE", "also store the result there, stamped with the window's end", false},
    {"retention", "N", "keep only this many results (default: all)", false},
    {"report", "FILE", "write there, as JSON, what each pass read and wrote", false},
    {"name", "NAME", "of the job, for the report", false},
    {"properties", "FILE",
     "Hourglass's properties, such as num.days; -DKEY=VALUE overrides\nthem, and options both",
     false},
    {"module", "FILE", "instead of --by and --agg: a .c or .so file with the job's parts", false},
    {"mapper", "PART", "emits pairs for each record", false},
    {"combiner", "PART", "merges a key's values within a day", false},
    {"reducer", "PART", "gets each key with its values, such as sum", false},
    {"merger", "PART", "gets a key's earlier result, and that of the days to add", false},
    {"old-merger", "PART", "gets a key's earlier result, and that of the days to subtract", false},
    {0},
};

static const rm_command window_command = {
    .name = "window",
    .arguments = "DIR... --output=DIR --by=FIELD,... [--agg=AGGREGATE,...] [--days=N]",
    .summary = "Keep aggregates over a rolling window of days current",
    .details = "Days are folders such as 2024/03/05, 2024-03-05 or dt=2024-03-05. A run reads only "
               "the days\nthat are new, late or changed, and gives the answer of a full run.",
    .examples = "window events --output=totals --by=user --agg=count,sum:amount --days=30\n"
                "window events --output=totals --by=user --days=30 --dry-run\n"
                "window events --output=peaks --by=shop --agg=max:amount --days=7 --table=shops\n"
                "window events --output=visits --module=examples/visits.c --days=30",
    .most_arguments = RM_ANY_NUMBER,
    .options = {window_options, rm_chart_flag, rm_input_flags, rm_hosting_flags, rm_job_options,
                rm_engine_options},
    .run = run_window,
    .is_job = true,
};

const rm_command *const rm_window_commands[] = {&window_command, NULL};
