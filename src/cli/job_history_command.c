/* Recording the commands that are jobs, and `job-history`, which prints the record. */
#include "cli/job_flags.h"
#include "cli/job_page.h"
#include "cli/table_commands.h"

#include "jobs/job_history.h"

static rowmill_status add_setting(rm_call *call, rm_settings *settings, const char *key,
                                  const char *value, rowmill_error *err)
{
    RM_PUSH(settings->items, settings->count, &call->arena, ((rm_setting){key, value}));
    return ROWMILL_OK;
}

/* NULL when memory runs out. */
static const char *joined(const rm_texts *texts, const char *between, rm_arena *arena)
{
    rm_buffer text = {0};

    for (size_t t = 0; t < texts->count; t++)
        rm_put_format(&text, "%s%s", t ? between : "", texts->items[t]);
    const char *copy = text.failed ? NULL : rm_arena_copy(arena, rm_buffer_bytes(&text));
    rm_buffer_free(&text);
    return copy;
}

/* The arguments, each option under its name, and then what -D sets. */
static rowmill_status read_configuration(rm_call *call, rm_settings *out, rowmill_error *err)
{
    rm_settings defined;
    const char *value;
    rm_texts values;

    RM_NEED(value = joined(&call->arguments, " ", &call->arena));
    if (call->arguments.count)
        RM_TRY(add_setting(call, out, "arguments", value, err));
    for (size_t g = 0; g < call->given_count; g++) {
        const char *name = call->given[g].option->name;
        if (strcmp(name, "D") == 0 || rm_setting_value(out, name))
            continue;
        RM_TRY(rm_flag_list(call, name, false, &values, err));
        RM_NEED(value = joined(&values, ",", &call->arena));
        RM_TRY(add_setting(call, out, name, value, err));
    }
    RM_TRY(rm_read_definitions(call, &defined, err));
    for (size_t s = 0; s < defined.count; s++)
        RM_TRY(add_setting(call, out, defined.items[s].key, defined.items[s].value, err));
    return ROWMILL_OK;
}

typedef struct recorded_call {
    rm_call *call;
    rm_job_entry entry;
} recorded_call;

static rowmill_status run_command(void *context, rowmill_error *err)
{
    recorded_call *self = context;
    rm_call *call = self->call;
    const rowmill_status status = call->command->run(call, err);

    call->job_failed = status != ROWMILL_OK && status != ROWMILL_INVALID;
    if (*call->table.name) {
        self->entry.subject = call->table.name;
        self->entry.instance = call->table.id.instance;
    }
    return status;
}

rowmill_status rm_run_job_command(rm_call *call, rowmill_error *err)
{
    recorded_call self = {call,
                          {.kind = call->command->name,
                           .subject = call->arguments.count ? call->arguments.items[0] : NULL}};

    RM_TRY(read_configuration(call, &self.entry.configuration, err));
    return rm_run_recorded(&call->runtime, &self.entry, run_command, &self, err);
}

static void put_line(rm_buffer *out, const char *label, const rm_json *job, const char *name)
{
    const rm_json *member = rm_json_member(job, name);

    if (!member || member->kind != RM_JSON_STRING)
        return;
    rm_put_format(out, "%s:\t\t", label);
    rm_put_visible(out, member->text.data);
    rm_put_byte(out, '\n');
}

static bool has_text(const rm_json *json)
{
    return json && (json->kind == RM_JSON_STRING || json->kind == RM_JSON_NUMBER);
}

/* With a label, each member as NAME=VALUE; without, only their names. */
static void put_members(rm_buffer *out, const char *label, const rm_json *object)
{
    if (!object || object->kind != RM_JSON_OBJECT)
        return;
    if (label)
        rm_put_format(out, "%s:\n", label);
    for (const rm_json *member = object->items; member && member < object->items + object->count;
         member++) {
        rm_put_text(out, label ? "\t" : "");
        rm_put_visible(out, member->name.data);
        if (label && has_text(member)) {
            rm_put_byte(out, '=');
            rm_put_visible(out, member->text.data);
        }
        rm_put_byte(out, '\n');
    }
}

static void put_job(const rm_call *call, const rm_json *job, rm_buffer *out)
{
    rm_put_text(out, out->size ? "\n" : "");
    put_line(out, "Job", job, "id");
    put_line(out, "Name", job, "name");
    put_line(out, "Started", job, "started");
    put_line(out, "Ended", job, "ended");
    put_line(out, "End Status", job, "status");
    if (!rm_switch(call, "verbose"))
        return;
    put_line(out, "Error", job, "error");
    put_members(out, "Counters", rm_json_member(job, "counters"));
    put_members(out, "Stage seconds", rm_json_member(job, "stage_seconds"));
    put_members(out, "Configuration", rm_json_member(job, "configuration"));
}

/* Hadoop's counters had groups, which ours do not, so one that is not in the name is passed
 * over. */
static const rm_json *find_counter(const rm_json *job, const char *name)
{
    const rm_json *counters = rm_json_member(job, "counters");
    const rm_json *found = rm_json_member(counters, name);
    const char *colon = strrchr(name, ':');

    return found || !colon ? found : rm_json_member(counters, colon + 1);
}

static rowmill_status put_counter(const rm_call *call, const char *id, const rm_json *job,
                                  rm_buffer *out, rowmill_error *err)
{
    const char *name = rm_flag(call, "get-counter");
    const rm_json *counter = find_counter(job, name);

    if (!has_text(counter))
        return rm_flag(call, "job-id")
                   ? rm_fail(err, ROWMILL_NOT_FOUND,
                             "%s has no counter \"%s\"; --counter-names lists them", id,
                             rm_excerpt_of(rm_text(name)).text)
                   : ROWMILL_OK;
    if (!rm_flag(call, "job-id")) {
        rm_put_visible(out, id);
        rm_put_byte(out, '\t');
    }
    rm_put_visible(out, counter->text.data);
    rm_put_byte(out, '\n');
    return ROWMILL_OK;
}

static rowmill_status put_asked(const rm_call *call, const char *id, const rm_json *job,
                                rm_buffer *out, rowmill_error *err)
{
    if (rm_flag(call, "get-counter"))
        return put_counter(call, id, job, out, err);
    if (rm_switch(call, "counter-names")) {
        if (!rm_flag(call, "job-id"))
            put_line(out, "Job", job, "id");
        put_members(out, NULL, rm_json_member(job, "counters"));
    } else if (rm_flag(call, "format")) {
        rm_put_json_tree(out, job, 0);
        rm_put_byte(out, '\n');
    } else {
        put_job(call, job, out);
    }
    return ROWMILL_OK;
}

/* With a page, they go there, the newest first. */
static rowmill_status put_jobs(rm_call *call, const char *instance, rm_job_page *page,
                               rm_buffer *out, rowmill_error *err)
{
    const char *wanted = rm_flag(call, "job-id");
    const bool latest = wanted && strcmp(wanted, "latest") == 0;
    rm_listing ids;
    rm_json *job;

    RM_TRY(rm_list_jobs(&call->runtime, instance, &call->arena, &ids, err));
    const rm_arena_mark mark = rm_arena_save(&call->arena);
    for (size_t i = 0; i < ids.count; i++) {
        const char *id = ids.names[latest || page ? ids.count - 1 - i : i];
        if (wanted && !latest && strcmp(id, wanted) != 0)
            continue;
        rm_arena_rewind(&call->arena, mark);
        RM_TRY(rm_read_job(&call->runtime, instance, id, &call->arena, &job, err));
        if (job && page)
            rm_job_page_add(page, job);
        else if (job)
            RM_TRY(put_asked(call, id, job, out, err));
        if (job && wanted)
            return ROWMILL_OK;
    }
    return wanted ? rm_fail(err, ROWMILL_NOT_FOUND, "instance \"%s\" has no job \"%s\"", instance,
                            rm_excerpt_of(rm_text(wanted)).text)
                  : ROWMILL_OK;
}

static rowmill_status write_page(rm_call *call, const char *instance, const char *path,
                                 rm_buffer *text, rowmill_error *err)
{
    rm_job_page page = {0};
    const rowmill_status status = put_jobs(call, instance, &page, NULL, err);

    rm_job_page_finish(&page, instance, text);
    RM_TRY(status);
    if (strcmp(path, "-") == 0)
        return rm_print_text(text, err);
    RM_TRY(rm_buffer_check(text, err));
    RM_TRY(rm_fs_replace(call->runtime.env, path, rm_buffer_bytes(text), err));
    rm_report(call, "Wrote %s to %s", rm_amount_of(page.jobs, "job").text, path);
    return ROWMILL_OK;
}

static rowmill_status print_jobs(rm_call *call, const char *instance, rm_buffer *text,
                                 rowmill_error *err)
{
    RM_TRY(put_jobs(call, instance, NULL, text, err));
    return rm_print_text(text, err);
}

static rowmill_status run_job_history(rm_call *call, rowmill_error *err)
{
    const char *format = rm_flag(call, "format"), *html = rm_flag(call, "html");
    char instance[RM_NAME_LIMIT + 1];
    rm_buffer text = {0};

    if (format && strcmp(format, "jsonl") != 0)
        return rm_fail(err, ROWMILL_INVALID, "job-history has no format but jsonl");
    if (html && !*html)
        return rm_fail(err, ROWMILL_INVALID, "--html is empty");
    if ((format != NULL) + (html != NULL) + (rm_flag(call, "get-counter") != NULL) +
            rm_switch(call, "counter-names") >
        1)
        return rm_fail(err, ROWMILL_INVALID,
                       "give only one of --format, --html, --get-counter and --counter-names");
    RM_TRY(rm_instance_name_parse(rm_flag(call, "kiji"), instance, err));
    RM_TRY(rm_check_instance(&call->runtime, instance, err));
    const rowmill_status status = html ? write_page(call, instance, html, &text, err)
                                       : print_jobs(call, instance, &text, err);
    rm_buffer_free(&text);
    return status;
}

const rm_command rm_job_history_command = {
    .name = "job-history",
    .arguments = "[--job-id=ID]",
    .summary = "List the jobs that ran, oldest first, with their counters",
    .details = "The latest 1,000 of each instance are kept, failed ones too.",
    .examples = "job-history\n"
                "job-history --html=jobs.html\n"
                "job-history --job-id=latest --verbose\n"
                "job-history --job-id=latest --get-counter=MISSING_BIRTHDAY",
    .options = {(const rm_option[]){
                    {"job-id", "ID|latest", "only this job (default: all)", false},
                    {"verbose", NULL, "also show errors, counters, timings and configuration",
                     false},
                    {"counter-names", NULL, "show only the names of the counters", false},
                    {"get-counter", "[GROUP:]NAME", "show only this counter's value", false},
                    {"format", "jsonl", "show all of each job, as a line of JSON", false},
                    {"html", "FILE",
                     "write a page with timelines, counters, rejects and windows' days", false},
                    {0},
                },
                rm_instance_flag},
    .run = run_job_history,
};
