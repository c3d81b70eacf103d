/* What the command tells people beside its results: progress, notes, summaries and statistics. */
#include "cli/command.h"

#include "base/machine.h"
#include "base/number.h"
#include "cli/signals.h"
#include "fs/http.h"
#include "host/guard.h"
#include "jobs/job_history.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include <unistd.h>

#define QUIET_SECONDS 0.3
#define REDRAW_SECONDS 0.1
#define BAR_WIDTH 30

static double drawn_at; /* 0 while no bar is showing */

static void erase_bar(void)
{
    if (drawn_at != 0)
        fputs("\r\033[K", stderr);
    drawn_at = 0;
}

static void show_progress(void *listener, const char *stage, size_t done, size_t total)
{
    const rm_call *call = listener;
    const double now = rm_monotonic_seconds();
    const int filled = total ? (int)(done * BAR_WIDTH / total) : 0;

    if (done == total) {
        erase_bar();
    } else if (now - call->started > QUIET_SECONDS && now - drawn_at > REDRAW_SECONDS) {
        fprintf(stderr, "\r[%.*s%*s] %3zu%% %s\033[K", filled, "##############################",
                BAR_WIDTH - filled, "", done * 100 / RM_MAX(total, 1), stage);
        drawn_at = now;
    }
}

static void show_note(void *listener, const char *text)
{
    (void)listener;
    erase_bar();
    fprintf(stderr, "rowmill: %s\n", text);
}

void rm_attach_terminal(rm_call *call)
{
    rm_catch_signals(&call->runtime);
    rm_guard_own_process();
    call->runtime.listener = call;
    call->runtime.note = show_note;
    if (!rm_switch(call, "quiet") && isatty(STDERR_FILENO))
        call->runtime.progress = show_progress;
}

rm_amount rm_amount_of(int64_t count, const char *noun)
{
    char digits[RM_NUMBER_ROOM + 1];
    rm_amount out;

    *rm_format_long(digits, count) = '\0';
    const size_t size = (size_t)(rm_group_thousands(out.text, digits) - out.text);
    snprintf(out.text + size, sizeof out.text - size, " %s%s", noun, count == 1 ? "" : "s");
    return out;
}

static bool is_quiet(const rm_call *call)
{
    return call->sink || rm_switch(call, "quiet");
}

void rm_report(const rm_call *call, const char *format, ...)
{
    char text[2048];
    va_list args;

    if (is_quiet(call))
        return;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "%s (%.2f s)\n", text, rm_monotonic_seconds() - call->started);
}

void rm_report_own_counters(const rm_call *call)
{
    const rm_figures *counters = &call->runtime.counters;
    char name[4 * sizeof *counters->names];

    for (size_t i = 0; i < counters->count && !is_quiet(call); i++) {
        *rm_format_visible(name, rm_text(counters->names[i]), false) = '\0';
        if (counters->of_part[i] && counters->values[i])
            fprintf(stderr, "  %s=%" PRId64 "\n", name, counters->values[i]);
    }
}

void rm_report_input_notes(const rm_call *call)
{
    static const struct {
        const char *counter, *before, *noun, *after;
    } notes[] = {
        {"EMPTY_ROWS_SKIPPED", "skipped ", "row", " of nothing but separators"},
        {"BAD_DATES", "the date is malformed in ", "record", ", so it was read leniently, or as 0"},
        {"BODIES_UNDECODED", "an unknown or broken encoding was left in place in ", "capture", ""},
        {"REVISITS_UNRESOLVED", "the input lacks the original of ", "revisit", ""},
        {"DIGESTS_WRONG", "a digest does not match in ", "record", ""}};
    const rm_figures *counters = &call->runtime.counters;

    for (size_t i = 0; i < counters->count && !is_quiet(call); i++)
        for (size_t n = 0; n < RM_COUNT(notes); n++)
            if (strcmp(counters->names[i], notes[n].counter) == 0)
                fprintf(stderr, "rowmill: %s%s%s\n", notes[n].before,
                        rm_amount_of(counters->values[i], notes[n].noun).text, notes[n].after);
}

void rm_count_traffic(rm_runtime *runtime, rm_traffic traffic)
{

    if (!traffic.requests)
        return;
    rm_count(runtime, "STORAGE_REQUESTS", traffic.requests);
    rm_count(runtime, "STORAGE_RETRIES", traffic.retries);
    rm_count(runtime, "STORAGE_BYTES_READ", traffic.bytes_read);
    rm_count(runtime, "STORAGE_BYTES_WRITTEN", traffic.bytes_written);
}

rowmill_status rm_write_stats(rm_call *call, rowmill_error *err)
{
    const char *path = rm_flag(call, "stats");
    rm_buffer text = {0};

    if (!path)
        return ROWMILL_OK;

    rm_count_traffic(&call->runtime, rm_http_traffic());
    rm_put_byte(&text, '{');
    rm_put_figures(&text, &call->runtime.counters, &call->runtime.microseconds);
    rm_put_format(&text, ",\"seconds\":%.6f,\"threads\":%u,\"peak_memory_bytes\":%zu}\n",
                  rm_monotonic_seconds() - call->started, call->runtime.threads, rm_peak_memory());
    const rowmill_status status =
        text.failed ? rm_no_memory(err)
                    : rm_fs_replace(call->runtime.env, path, rm_buffer_bytes(&text), err);
    rm_buffer_free(&text);
    return status;
}

rowmill_status rm_print_text(const rm_buffer *text, rowmill_error *err)
{
    rm_file out;

    RM_TRY(rm_buffer_check(text, err));
    rowmill_status status = rm_file_borrow(STDOUT_FILENO, "standard output", &out, err);
    if (status == ROWMILL_OK)
        status = rm_file_append(&out, rm_buffer_bytes(text), err);
    rm_file_close(&out);
    return status;
}

typedef struct printing {
    rm_output *output;
    const rm_batch *rows;
} printing;

static rowmill_status print_all(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    const printing *self = context;

    (void)task;
    return rm_output_add(self->output, worker, self->rows, err);
}

rowmill_status rm_print_rows(rm_call *call, const rm_field *fields, const rm_batch *rows,
                             rowmill_error *err)
{
    rm_output_options options;

    RM_TRY(rm_read_output(call, &options, err));
    if (options.format == RM_OUTPUT_KIJI)
        options.format = RM_OUTPUT_TABLE;
    return rm_print_rows_as(call, &options, fields, rows, err);
}

rowmill_status rm_print_rows_as(rm_call *call, const rm_output_options *options,
                                const rm_field *fields, const rm_batch *rows, rowmill_error *err)
{
    printing self = {.rows = rows};
    rowmill_status status = rm_output_open(&call->runtime, options, fields, rows->width,
                                           rows->width, &self.output, err);
    if (status == ROWMILL_OK)
        status = rm_output_run(self.output, "printing", 1, print_all, &self, err);
    rm_output_close(self.output);
    return status;
}
