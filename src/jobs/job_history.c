#include "jobs/job_history.h"

#include "base/datetime.h"
#include "base/hash.h"
#include "base/machine.h"
#include "base/number.h"
#include "base/trace.h"
#include "base/utf8.h"
#include "data/json_text.h"
#include "jobs/window/days.h"
#include "store/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define ID_PREFIX "job_"
#define LONGEST_TEXT 500
#define MOST_SETTINGS 100
#define MASK "********"

static const char *const secret_words[] = {"password", "passwd", "passphrase", "pwd",
                                           "secret",   "token",  "credential", "authorization",
                                           "bearer",   "cookie", "signature"};

static bool is_secret_name(const char *name)
{
    const size_t size = strlen(name);

    for (size_t w = 0; w < RM_COUNT(secret_words); w++)
        if (strcasestr(name, secret_words[w]))
            return true;
    /* A bare "key" is a table's. */
    return (size > 3 && strcasecmp(name + size - 3, "key") == 0) ||
           (size > 3 && strcasecmp(name + size - 4, "auth") == 0) ||
           (size > 3 && strcasecmp(name + size - 4, "pass") == 0);
}

/* As a command with --token=x does, or a URL with a user's name or a query. */
static bool shows_secret(const char *value)
{
    for (size_t w = 0; w < RM_COUNT(secret_words); w++)
        for (const char *at = value; (at = strcasestr(at, secret_words[w]));)
            if (strspn(at += strlen(secret_words[w]), "=: "))
                return true;
    for (const char *at = value; (at = strstr(at, "://"));) {
        at += strlen("://");
        if (strcspn(at, "@?") < strcspn(at, " "))
            return true;
    }
    return strcasestr(value, "key=") != NULL;
}

static bool is_secret(const rm_setting *setting)
{
    return is_secret_name(setting->key) || shows_secret(setting->value);
}

/* It is cut where it gets too long, or stops being UTF-8. */
static void put_text(rm_buffer *out, const char *text)
{
    const int kept = (int)rm_utf8_valid_prefix(rm_bytes(text, strnlen(text, LONGEST_TEXT)));
    char cut[LONGEST_TEXT + sizeof "..."];

    snprintf(cut, sizeof cut, "%.*s%s", kept, text, text[kept] ? "..." : "");
    rm_put_json_string(out, rm_text(cut));
}

static void put_member(rm_buffer *out, const char *name, const char *text)
{
    put_text(out, name);
    rm_put_byte(out, ':');
    put_text(out, text);
}

static void put_configuration(rm_buffer *out, const rm_settings *settings)
{
    size_t written = 0;

    rm_put_text(out, "\"configuration\":{");
    for (size_t s = 0; s < settings->count && written < MOST_SETTINGS; s++) {
        const rm_setting *setting = &settings->items[s];
        if (rm_setting_value(&(rm_settings){settings->items + s + 1, settings->count - s - 1},
                             setting->key))
            continue;
        rm_put_text(out, written++ ? "," : "");
        put_member(out, setting->key, is_secret(setting) ? MASK : setting->value);
    }
    rm_put_byte(out, '}');
}

static void put_figures(rm_buffer *out, const rm_figures *figures, bool as_seconds)
{
    for (size_t i = 0; i < figures->count; i++) {
        rm_put_text(out, i ? "," : "");
        put_text(out, figures->names[i]);
        rm_put_byte(out, ':');
        rm_put_json(
            out, as_seconds
                     ? &(rm_value){.type = RM_TYPE_DOUBLE, .real = (double)figures->values[i] / 1e6}
                     : &(rm_value){.type = RM_TYPE_LONG, .integer = figures->values[i]});
    }
}

void rm_put_figures(rm_buffer *out, const rm_figures *counters, const rm_figures *microseconds)
{
    rm_put_text(out, "\"counters\":{");
    put_figures(out, counters, false);
    rm_put_text(out, "},\"stage_seconds\":{");
    put_figures(out, microseconds, true);
    rm_put_byte(out, '}');
}

static void put_lines(rm_buffer *out, const char *name, const rm_trace_lines *lines, bool masked)
{
    rm_put_format(out, ",\"%s\":[", name);
    for (size_t l = 0; l < lines->count; l++) {
        rm_put_text(out, l ? "," : "");
        put_text(out, masked ? MASK : lines->items[l]);
    }
    rm_put_byte(out, ']');
}

static void put_timeline(rm_buffer *out, const rm_trace *trace)
{
    rm_put_format(out, ",\"timeline\":{\"microseconds\":%" PRId64 ",\"stages\":[",
                  (int64_t)((rm_monotonic_seconds() - trace->began) * 1e6));
    for (size_t s = 0; s < trace->stage_count; s++) {
        rm_put_text(out, s ? "," : "");
        put_text(out, trace->stages[s]);
    }
    rm_put_text(out, "],\"spans\":[");
    for (const rm_span *span = trace->spans; span < trace->spans + trace->span_count; span++)
        rm_put_format(out, "%s[%d,%d,%" PRId64 ",%" PRId64 ",%" PRIu32 ",%d]",
                      span == trace->spans ? "" : ",", span->stage, span->worker, span->start,
                      span->end, span->tasks, span->failed);
    rm_put_format(out, "],\"omitted_tasks\":%" PRId64 "}", trace->omitted);
}

static void put_trace(rm_buffer *out, const rm_trace *trace, bool has_secret)
{
    if (trace->rejected) {
        rm_put_format(out, ",\"rejects\":{\"count\":%" PRId64, trace->rejected);
        put_lines(out, "reasons", &trace->reasons, has_secret);
        put_lines(out, "folders", &trace->reject_folders, false);
        rm_put_byte(out, '}');
    }
    if (trace->days[0])
        rm_put_format(out,
                      ",\"days\":{\"first\":\"%.10s\",\"states\":\"%s\",\"omitted\":%" PRId64 "}",
                      rm_format_time(trace->first_day * RM_DAY_MS).text, trace->days,
                      trace->first_day - trace->window_start);
    put_timeline(out, trace);
}

static rm_path folder_of(const rm_runtime *runtime, const char *instance)
{
    return rm_path_of("%s/jobs/%s", runtime->home, instance);
}

rowmill_status rm_list_jobs(rm_runtime *runtime, const char *instance, rm_arena *arena,
                            rm_listing *out, rowmill_error *err)
{
    const rowmill_status status =
        rm_fs_list(runtime->env, folder_of(runtime, instance).text, arena, out, err);
    size_t kept = 0;

    for (size_t i = 0; i < out->count; i++)
        if (rm_starts_with(rm_text(out->names[i]), rm_text(ID_PREFIX)))
            out->names[kept++] = out->names[i];
    out->count = kept;
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

rowmill_status rm_read_job(rm_runtime *runtime, const char *instance, const char *id,
                           rm_arena *arena, rm_json **out, rowmill_error *err)
{
    const rm_path path = rm_path_of("%s/%s", folder_of(runtime, instance).text, id);
    rowmill_bytes text;
    rowmill_status status = rm_fs_load(runtime->env, path.text, arena, &text, err);

    if (status == ROWMILL_OK)
        status = rm_json_parse(text, false, arena, out, NULL, err);
    if (status != ROWMILL_OK)
        *out = NULL;
    return status == ROWMILL_NOT_FOUND || status == ROWMILL_BAD_DATA ? ROWMILL_OK : status;
}

rowmill_status rm_forget_jobs(rm_runtime *runtime, const char *instance, rowmill_error *err)
{
    return rm_fs_remove_tree(runtime->env, folder_of(runtime, instance).text, err);
}

typedef struct recording {
    rm_runtime *runtime;
    const rm_job_entry *entry;
    int64_t started;
    rm_figures counters, microseconds; /* at the start, and then the job's own */
    const rowmill_error *failure;      /* or NULL */
    rm_trace *trace;
    char id[64];
} recording;

/* A runtime's figures keep their places. */
static void take_difference(rm_figures *before, const rm_figures *now)
{
    const size_t known = before->count;

    for (size_t i = 0; i < now->count; i++) {
        memcpy(before->names[i], now->names[i], sizeof *now->names);
        before->values[i] =
            (int64_t)((uint64_t)now->values[i] - (uint64_t)(i < known ? before->values[i] : 0));
    }
    before->count = now->count;
}

/* Ids sort by the millisecond of the start, and within that by the microsecond. */
static void choose_id(recording *self)
{
    const rm_time_text time = rm_format_time(self->started);
    char digits[sizeof time.text];
    int count = 0;

    for (const char *at = time.text; *at; at++)
        if (rm_is_digit(*at))
            digits[count++] = *at;
    snprintf(self->id, sizeof self->id, ID_PREFIX "%.*s_%08" PRIx32 "%04" PRIx16, count, digits,
             (uint32_t)(uint64_t)(rm_monotonic_seconds() * 1e6), (uint16_t)rm_random_id());
}

static bool has_secret(const rm_settings *settings)
{
    for (size_t s = 0; s < settings->count; s++)
        if (is_secret(&settings->items[s]))
            return true;
    return false;
}

static void put_entry(rm_buffer *out, const recording *self)
{
    const rm_job_entry *entry = self->entry;
    const bool names_subject = entry->subject && !shows_secret(entry->subject);
    rm_env *env = self->runtime->env;

    rm_put_format(out, "{\"id\":\"%s\",", self->id);
    put_member(out, "name",
               names_subject ? rm_path_of("%s %s", entry->kind, entry->subject).text : entry->kind);
    rm_put_format(out, ",\"started\":\"%s\",\"ended\":\"%s\",\"status\":\"%s\",",
                  rm_format_time(self->started).text, rm_format_time(env->now(env)).text,
                  self->failure ? "FAILED" : "SUCCEEDED");
    /* The message could quote any setting. */
    if (self->failure && !has_secret(&entry->configuration)) {
        put_member(out, "error", self->failure->message);
        rm_put_byte(out, ',');
    }
    rm_put_figures(out, &self->counters, &self->microseconds);
    rm_put_byte(out, ',');
    put_configuration(out, &entry->configuration);
    put_trace(out, self->trace, has_secret(&entry->configuration));
    rm_put_text(out, "}\n");
}

/* Nothing is synced: after a power failure, the latest entries may be missing. */
static rowmill_status save(const recording *self, const char *instance, rm_buffer *text,
                           rowmill_error *err)
{
    rm_env *env = self->runtime->env;
    const rm_path folder = folder_of(self->runtime, instance);
    rm_file file;

    put_entry(text, self);
    RM_TRY(rm_buffer_check(text, err));
    if (rm_is_remote(folder.text))
        return rm_fs_replace(env, rm_path_of("%s/%s", folder.text, self->id).text,
                             rm_buffer_bytes(text), err);
    RM_TRY(rm_fs_make_folder(env, rm_path_parent(folder.text).text, err));
    RM_TRY(rm_fs_make_folder(env, folder.text, err));
    RM_TRY(rm_file_open(env, rm_path_of("%s/%s", folder.text, self->id).text, RM_OPEN_CREATE, &file,
                        err));
    const rowmill_status status = rm_file_append(&file, rm_buffer_bytes(text), err);
    if (status != ROWMILL_OK)
        rm_fs_remove(env, file.path, err);
    rm_file_close(&file);
    return status;
}

static void drop_oldest(const recording *self, const char *instance)
{
    rm_runtime *runtime = self->runtime;
    const rm_path folder = folder_of(runtime, instance);
    rm_arena arena = {.small_pages = true};
    rowmill_error ignored;
    rm_listing ids;

    rm_list_jobs(runtime, instance, &arena, &ids, &ignored);
    /* A long job may have started before all the others. */
    for (size_t i = 0, left = ids.count; left > RM_JOBS_KEPT; i++) {
        if (strcmp(ids.names[i], self->id) == 0)
            continue;
        rm_fs_remove(runtime->env, rm_path_of("%s/%s", folder.text, ids.names[i]).text, &ignored);
        left--;
    }
    rm_arena_free(&arena);
}

static void record(recording *self)
{
    rm_runtime *runtime = self->runtime;
    const char *instance = self->entry->instance;
    rowmill_error ignored;
    rm_buffer text = {0};

    take_difference(&self->counters, &runtime->counters);
    take_difference(&self->microseconds, &runtime->microseconds);
    if (!instance || rm_check_instance(runtime, instance, &ignored) != ROWMILL_OK)
        instance = RM_DEFAULT_INSTANCE;
    if (save(self, instance, &text, &ignored) == ROWMILL_OK)
        drop_oldest(self, instance);
    rm_buffer_free(&text);
}

rowmill_status rm_run_recorded(rm_runtime *runtime, const rm_job_entry *entry, rm_job_fn job,
                               void *context, rowmill_error *err)
{
    rm_trace *outer = runtime->trace;
    recording self = {.runtime = runtime,
                      .entry = entry,
                      .started = runtime->env->now(runtime->env),
                      .counters = runtime->counters,
                      .microseconds = runtime->microseconds};

    if (rm_is_executor(runtime))
        return job(context, err);
    rm_plan_anew(runtime);
    RM_NEED(runtime->trace = self.trace = rm_trace_new());
    choose_id(&self);
    const rowmill_status status = job(context, err);
    runtime->trace = outer;
    self.failure = status == ROWMILL_OK ? NULL : err;
    if (status != ROWMILL_INVALID)
        record(&self);
    free(self.trace);
    return status;
}
