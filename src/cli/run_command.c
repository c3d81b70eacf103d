/* Runs an analysis module, or a pipeline of them. */
#include "cli/job_request.h"

#include "base/number.h"
#include "cluster/cargo.h"
#include "host/loader.h"
#include "host/resources.h"
#include "jobs/module_plan.h"

#define ARCOMEM_PACKAGE "eu.arcomem."

static const rm_option run_options[] = {
    {"input", "TABLE|FILE|DIR", "what the module reads, instead of further arguments", true},
    {"mime", "TYPE,...", "visit only captures of these types, such as text/html or image/*", false},
    {"output", "FILE", "write there instead of printing, in the format that its extension names",
     false},
    {"format", "FORMAT",
     "table (default on a terminal), jsonl (default otherwise), csv, tsv,\nexcel, text, avro, or "
     "one of the module's own",
     false},
    {"table", "TABLE", "where a module that makes cells writes them", false},
    {"config-file", "FILE", "run the pipeline of this XML file; also -c", false},
    {"dry-run", NULL, "only check, and print the order in which the modules would run", false},
    {0},
};

/* The command line, as it would be for one module. */
typedef struct step_call {
    rm_call *call;
    const rm_plan_step *step;
    bool is_trial; /* nothing is to run */
    rm_job_request request;
} step_call;

static rowmill_status give(rm_call *call, const char *name, const char *value, rowmill_error *err)
{
    const rm_option *option = run_options;

    while (strcmp(option->name, name) != 0)
        option++;
    if (value)
        RM_PUSH(call->given, call->given_count, &call->arena, ((rm_given){option, value}));
    return ROWMILL_OK;
}

static rowmill_status apply_step(const step_call *self, rowmill_error *err)
{
    rm_call *call = self->call;
    const rm_plan_step *step = self->step;
    const rm_given *all = call->given, *end = all + call->given_count;

    call->given = NULL;
    call->given_count = 0;
    for (; all < end; all++)
        if (!(step->input && strcmp(all->option->name, "input") == 0) &&
            !(step->output && strcmp(all->option->name, "format") == 0))
            RM_PUSH(call->given, call->given_count, &call->arena, *all);
    call->arguments.count = step->input ? 0 : call->arguments.count;
    RM_TRY(give(call, "input", step->input, err));
    RM_TRY(give(call, "output", step->output, err));
    RM_TRY(give(call, "format", step->format, err));
    RM_TRY(give(call, "table", step->table, err));
    if (!step->memory)
        return ROWMILL_OK;
    if (!rm_parse_size(step->memory, &call->runtime.memory) ||
        call->runtime.memory < RM_LEAST_MEMORY)
        return rm_fail(err, ROWMILL_BAD_DATA, "<memory> takes a size of at least 64M, not \"%s\"",
                       rm_excerpt_of(rm_text(step->memory)).text);
    return rm_runtime_start(&call->runtime, err);
}

static rowmill_status add_setting(step_call *self, rm_setting setting, rowmill_error *err)
{
    rm_settings *settings = &self->request.job.hosting.settings;

    if (setting.value)
        RM_PUSH(settings->items, settings->count, &self->call->arena, setting);
    return ROWMILL_OK;
}

/* Those of the command line override those of the file. */
static rowmill_status read_settings(step_call *self, rowmill_error *err)
{
    rm_hosting_options *hosting = &self->request.job.hosting;
    const rm_plan_step *step = self->step;
    const char *types = NULL;

    RM_TRY(rm_read_hosting(self->call, hosting, err));
    const rm_settings given = hosting->settings;
    hosting->settings = (rm_settings){0};
    for (size_t s = 0; s < step->settings.count; s++)
        RM_TRY(add_setting(self, step->settings.items[s], err));
    for (size_t t = 0; t < step->mime_types.count; t++)
        RM_NEED(types = rm_arena_printf(&self->call->arena, "%s%s%s", t ? types : "", t ? "," : "",
                                        step->mime_types.items[t]));
    RM_TRY(add_setting(self, (rm_setting){RM_MIME_FILTER, types}, err));
    for (size_t s = 0; s < given.count; s++)
        RM_TRY(add_setting(self, given.items[s], err));
    return add_setting(self, (rm_setting){RM_MIME_FILTER, rm_flag(self->call, "mime")}, err);
}

/* A format of the module's own is lines of text to the job. */
static rowmill_status choose_format(step_call *self, const rowmill_part *part, rowmill_error *err)
{
    const char *format = rm_flag(self->call, "format"), *output = rm_flag(self->call, "output");
    const char *dot = output ? strrchr(output, '.') : NULL, *const *own = part->formats;

    format = format ? format : dot ? dot + 1 : "";
    while (own && *own && strcmp(*own, format) != 0)
        own++;
    if (own && *own)
        RM_TRY(give(self->call, "format", "text", err));
    return add_setting(self, (rm_setting){"output.format", own && *own ? *own : ""}, err);
}

static rowmill_status check_fit(const step_call *self, const rm_part *module, rowmill_error *err)
{
    const rm_plan_step *step = self->step;
    const bool is_local = module->declared.kind == ROWMILL_LOCAL;

    if (step->element && is_local != (strcmp(step->element, "localProcess") == 0))
        return rm_fail(err, ROWMILL_BAD_DATA, "%s is %sa local module, so it cannot be a <%s>",
                       module->label, is_local ? "" : "not ", step->element);
    if (!module->declared.resources &&
        (step->mime_types.count || (!step->element && rm_flag(self->call, "mime"))))
        return rm_fail(err, ROWMILL_INVALID, "%s reads no captures, so it takes no MIME filter",
                       module->label);
    if (is_local && (step->element ? step->input != NULL
                                   : self->call->arguments.count || rm_flag(self->call, "input")))
        return rm_fail(err, ROWMILL_INVALID, "%s is a local module, so it takes no input",
                       module->label);
    return ROWMILL_OK;
}

/* A trial also has the module check its settings. */
static rowmill_status find_module(step_call *self, rm_hosting *hosting, rowmill_error *err)
{
    rm_user_job *job = &self->request.job;
    rm_part module;

    job->first.name = self->step->module;
    if (rm_starts_with(rm_text(job->first.name), rm_text(ARCOMEM_PACKAGE)))
        job->first.name = strrchr(job->first.name, '.') + 1;
    RM_TRY(rm_load_part(hosting, job->first, ROWMILL_LOCAL, &module, err));
    job->kind = module.declared.kind;
    RM_TRY(choose_format(self, &module.declared, err));
    if (self->is_trial)
        RM_TRY(rm_hosting_add(hosting, job->first, ROWMILL_LOCAL, &module, err));
    return self->is_trial ? check_fit(self, &module, err) : ROWMILL_OK;
}

static rowmill_status check_input(const step_call *self, rowmill_error *err)
{
    const rm_user_job *job = &self->request.job;
    rm_snapshot *snapshot = NULL;

    if (job->table)
        RM_TRY(rm_table_snapshot(job->table, &snapshot, err));
    rm_snapshot_release(snapshot);
    for (size_t p = 0; p < job->input.path_count; p++) {
        rm_file_info info = {.kind = RM_STREAM};

        if (strcmp(job->input.paths[p], "-") != 0)
            RM_TRY(rm_fs_stat(self->call->runtime.env, job->input.paths[p], &info, err));
        if (info.kind == RM_STREAM && self->step->element)
            return rm_fail(err, ROWMILL_INVALID,
                           "each process reads the input anew, so it cannot be a stream; import it "
                           "first");
    }
    return ROWMILL_OK;
}

/* A step's own input may be one that an earlier step has yet to write. */
static rowmill_status read_source(step_call *self, rowmill_error *err)
{
    rm_call *call = self->call;
    const bool is_given = call->arguments.count || rm_flag(call, "input");

    if (self->request.job.kind == ROWMILL_LOCAL || (self->is_trial && self->step->input) ||
        (!is_given && rm_switch(call, "dry-run")))
        return ROWMILL_OK;
    if (!is_given)
        return rm_fail(err, ROWMILL_INVALID, "%s needs --input=TABLE, or files, to read",
                       rm_excerpt_of(rm_text(self->step->module)).text);
    RM_TRY(rm_read_job_source(call, &self->request.job, err));
    return self->is_trial ? check_input(self, err) : ROWMILL_OK;
}

static rowmill_status run_job(step_call *self, rowmill_error *err)
{
    static const char *const counters[] = {"PAIRS_WRITTEN", "CELLS_WRITTEN", "TRIPLES_ADDED"};
    static const char *const nouns[] = {"row", "cell", "new triple"};
    rm_runtime *runtime = &self->call->runtime;
    const rm_user_job *job = &self->request.job;
    const char *places[] = {job->pairs.file.path, job->target ? job->target->name : NULL,
                            "the triple store"};
    int64_t before[RM_COUNT(counters)];
    uint64_t commit;

    for (size_t c = 0; c < RM_COUNT(counters); c++)
        before[c] = rm_counter(runtime, counters[c]);
    const int64_t triples = rm_counter(runtime, "TRIPLES_WRITTEN");
    RM_TRY(rm_run_user_job(runtime, job, &commit, err));
    places[2] = rm_counter(runtime, "TRIPLES_WRITTEN") > triples ? places[2] : NULL;
    for (size_t c = 0; c < RM_COUNT(counters); c++)
        if (places[c])
            rm_report(self->call, "%s wrote %s to %s", rm_excerpt_of(rm_text(self->step->id)).text,
                      rm_amount_of(rm_counter(runtime, counters[c]) - before[c], nouns[c]).text,
                      places[c]);
    return ROWMILL_OK;
}

static rowmill_status read_and_run(step_call *self, rowmill_error *err)
{
    rm_hosting hosting = {.runtime = &self->call->runtime, .options = &self->request.job.hosting};

    RM_TRY(apply_step(self, err));
    RM_TRY(read_settings(self, err));
    const rowmill_status status = find_module(self, &hosting, err);
    rm_hosting_close(&hosting);
    RM_TRY(status);
    RM_TRY(read_source(self, err));
    RM_TRY(rm_read_job_destination(self->call, &self->request, err));
    return self->is_trial ? ROWMILL_OK : run_job(self, err);
}

static rowmill_status run_step(rm_call *call, const rm_plan_step *step, bool is_trial,
                               rowmill_error *err)
{
    step_call self = {.call = call, .step = step, .is_trial = is_trial};
    rm_given *given = call->given;
    const size_t given_count = call->given_count, arguments = call->arguments.count,
                 memory = call->runtime.memory;
    const unsigned threads = call->runtime.threads;

    rm_table_close(&call->table);
    call->table = (rm_table){0};
    const rowmill_status status = read_and_run(&self, err);
    rm_table_close(&self.request.target);
    if (!self.request.job.table) {
        rm_table_close(&call->table);
        call->table = (rm_table){0};
    }
    call->given = given;
    call->given_count = given_count;
    call->arguments.count = arguments;
    call->runtime.memory = memory;
    call->runtime.threads = threads;
    if (status != ROWMILL_OK && step->element)
        rm_error_prefix(err, "process \"%s\": ", rm_excerpt_of(rm_text(step->id)).text);
    return status;
}

/* Files of modules are looked for beside the pipeline's. */
static rowmill_status load_plan(rm_call *call, const char *path, rm_module_plan *plan,
                                rowmill_error *err)
{
    rowmill_bytes text;

    if (rm_flag(call, "output") || rm_flag(call, "table"))
        return rm_fail(err, ROWMILL_INVALID,
                       "in a pipeline, each process has an <output> or a <table> of its own");
    RM_TRY(rm_fs_load(call->runtime.env, path, &call->arena, &text, err));
    const rowmill_status status = rm_module_plan_parse(text, &call->arena, plan, err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "%s: ", path);
    RM_TRY(status);
    for (rm_plan_step *step = plan->steps; step < plan->steps + plan->count; step++)
        if (strchr(path, '/') && *step->module != '/' && rm_names_module_file(step->module))
            RM_NEED(step->module = rm_arena_printf(&call->arena, "%s/%s", rm_path_parent(path).text,
                                                   step->module));
    return ROWMILL_OK;
}

static rowmill_status print_order(const rm_module_plan *plan, rowmill_error *err)
{
    rm_buffer text = {0};

    for (size_t s = 0; s < plan->count; s++)
        rm_put_format(&text, "%s\n", plan->steps[s].id);
    const rowmill_status status = rm_print_text(&text, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status run_modules(rm_call *call, rowmill_error *err)
{
    const char *path = rm_flag(call, "config-file");
    rm_plan_step only = {0};
    rm_module_plan plan = {&only, 1};

    if (path) {
        RM_TRY(load_plan(call, path, &plan, err));
    } else if (call->arguments.count) {
        only.id = only.module = *call->arguments.items++;
        call->arguments.count--;
    } else {
        return rm_fail(err, ROWMILL_INVALID, "an argument is missing; usage: rowmill %s %s",
                       call->command->name, call->command->arguments);
    }
    for (size_t s = 0; s < plan.count && !rm_is_executor(&call->runtime); s++) {
        const rowmill_status status = run_step(call, &plan.steps[s], true, err);
        /* The fault is then the file's, and not the call's. */
        RM_TRY(path && status == ROWMILL_INVALID ? (err->status = ROWMILL_BAD_DATA) : status);
    }
    if (rm_switch(call, "dry-run"))
        return call->sink ? ROWMILL_OK : print_order(&plan, err);
    for (size_t s = 0; s < plan.count; s++) {
        rm_plan_anew(&call->runtime);
        if (path)
            rm_ship(&call->runtime, path, false);
        RM_TRY(rm_agree_on(&call->runtime, "step", &s, sizeof s, err));
        RM_TRY(run_step(call, &plan.steps[s], false, err));
    }
    rm_report_own_counters(call);
    return ROWMILL_OK;
}

static const rm_command run_command = {
    .name = "run",
    .arguments = "MODULE --input=TABLE|FILE... | --config-file=FILE",
    .summary = "Run an analysis module, or a pipeline of them, on a web crawl",
    .details =
        "A MODULE is a .c or .so file, FILE:NAME, a name in a module under --lib, or one of\n"
        "mime-stats, url-resources, domain-stats, link-graph, page-text and faces.\n"
        "-DKEY=VALUE gives it a setting.",
    .examples = "run mime-stats --input=crawl.warc.gz\n"
                "run link-graph --input=web --output=links.graphml\n"
                "run --config-file=pipeline.xml --input=web --dry-run",
    .most_arguments = RM_ANY_NUMBER,
    .options = {run_options, rm_input_flags, rm_range_flags, rm_view_flags, rm_hosting_flags,
                rm_job_options, rm_engine_options},
    .run = run_modules,
    .is_job = true,
};

const rm_command *const rm_run_commands[] = {&run_command, NULL};
