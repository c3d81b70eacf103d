/* Commands that a program runs by their words. */
#include "api/job.h"

#include "base/names.h"
#include "cli/engine.h"
#include "formats/parquet.h"

#include <stdlib.h>

/* The others print text, or have calls of their own. */
static const char *const commands[] = {"import", "bulk-import", "bulk-load", "scan",      "get",
                                       "group",  "window",      "produce",   "mapreduce", "gather",
                                       "pivot",  "run",         "log"};

/* These are the business of the store and the job. */
static const rm_option own_options[] = {
    {.name = "home"},  {.name = "threads"}, {.name = "memory"},  {.name = "temp-dir"},
    {.name = "stats"}, {.name = "help"},    {.name = "version"}, {0}};

static void keep_warning(void *listener, const char *text)
{
    rowmill_job *job = listener;

    rm_put_format(&job->warnings, "%s\n", text);
}

rowmill_status rm_take_parts(rm_call *call, const rowmill_command *command, rowmill_error *err)
{
    rm_part_choice choice;

    call->handed.executor = command->executor;

    for (size_t p = 0; p < command->part_count; p++) {
        const rowmill_part *part = command->parts[p].part;
        if (!part || !part->name)
            return rm_fail(err, ROWMILL_INVALID, "each of a command's `parts` needs a `name`");
        RM_TRY(rm_take_step(command->parts[p], part->kind, &call->arena, &choice, err));
        RM_PUSH(call->handed.items, call->handed.count, &call->arena, choice);
    }
    return ROWMILL_OK;
}

/* Leaves the call with nothing that is borrowed but the input and what the parts point to. */
static rowmill_status prepare(rowmill_job *job, const rowmill_command *given, size_t room,
                              rowmill_error *err)
{
    rm_call *call = &job->call;
    rowmill_command command;
    char **argv;

    RM_TRY(rm_take_options(given, &command, sizeof command, err));
    const rm_texts words = rm_texts_of(command.words);
    if (words.count == 0 || rm_names_find(commands, RM_COUNT(commands), *words.items) < 0) {
        rm_error_set(err, ROWMILL_INVALID, "a command must start with one of");
        for (size_t c = 0; c < RM_COUNT(commands); c++)
            rm_error_append(err, "%s %s", c ? "," : "", commands[c]);
        return ROWMILL_INVALID;
    }
    if (room && (command.input || command.part_count))
        return rm_fail(err, ROWMILL_INVALID, "`input` and `parts` need rowmill_job_command");
    RM_NEW_ZERO(argv, &call->arena, words.count + 2);
    for (size_t w = 0; w < words.count; w++)
        RM_NEED(argv[w + 1] = rm_arena_copy(&call->arena, rm_text(words.items[w])));
    RM_TRY(rm_call_parse(call, (int)words.count + 1, argv, err));
    RM_TRY(rm_refuse_options(call, own_options, "not for a program; set the store's options", err));
    RM_TRY(rm_take_parts(call, &command, err));
    if (command.input && (call->arguments.count != 1 || strcmp(*call->arguments.items, "-") != 0 ||
                          !rm_has_option(call->command, "input-format") ||
                          strcmp(call->command->name, "window") == 0))
        return rm_fail(err, ROWMILL_INVALID,
                       "an Arrow stream is the one argument \"-\" of import, group or mapreduce");
    if (command.python)
        rm_parquet_use_python(command.python);
    RM_TRY(rm_printout_new(room, rm_has_option(call->command, "max-rows"), &job->printout, err));
    call->sink = rm_printout_sink(job->printout);
    call->stream = command.input;
    call->stream_is_resident = command.input_is_resident;
    return ROWMILL_OK;
}

/* A command may change the runtime for its own ends. */
static rowmill_status run(rowmill_job *job, rowmill_error *err)
{
    rm_call *call = &job->call;
    rm_runtime *runtime = &call->runtime;
    const rm_runtime before = {.temp_folder = runtime->temp_folder,
                               .threads = runtime->threads,
                               .memory = runtime->memory,
                               .note = runtime->note,
                               .listener = runtime->listener};
    rowmill_status status = rm_check_cancelled(runtime, err);

    runtime->note = keep_warning;
    runtime->listener = job;
    if (status == ROWMILL_OK)
        status = rm_run_call(call, err);
    runtime->temp_folder = before.temp_folder;
    runtime->threads = before.threads;
    runtime->memory = before.memory;
    runtime->note = before.note;
    runtime->listener = before.listener;
    rm_table_close(&call->table);
    rm_parquet_rest();
    rm_printout_end(job->printout, status, err);
    return status;
}

rowmill_status rowmill_job_command(rowmill_job *job, const rowmill_command *command,
                                   uint64_t *commit, rowmill_error *err)
{
    rm_job_restart(job);
    rowmill_status status = prepare(job, command, 0, err);
    if (status == ROWMILL_OK)
        status = run(job, err);
    if (status != ROWMILL_OK) {
        rm_printout_release(job->printout);
        job->printout = NULL;
    }
    rm_put_byte(&job->warnings, '\0');
    if (commit)
        *commit = status == ROWMILL_OK ? job->call.commit : 0;
    return status;
}

rowmill_status rowmill_job_result(rowmill_job *job, struct ArrowArrayStream *out,
                                  rowmill_error *err)
{
    return job->printout ? rm_printout_stream(job->printout, (rm_printout_owner){0}, out, err)
                         : rm_fail(err, ROWMILL_NOT_FOUND, "the job has no rows to give");
}

const char *rowmill_job_warnings(const rowmill_job *job)
{
    return job->warnings.failed ? "" : rm_buffer_bytes(&job->warnings).data;
}

/* A command that runs beside its stream's reader. */
typedef struct runner {
    rowmill_store *store;
    rowmill_job *job;
    pthread_t thread;
    bool has_started;
} runner;

static void *run_beside(void *job)
{
    rowmill_error err;

    run(job, &err);
    return NULL;
}

static void end_runner(void *context)
{
    runner *self = context;

    if (self->has_started) {
        rowmill_job_cancel(self->job);
        pthread_join(self->thread, NULL);
    }
    rowmill_job_close(self->job);
    rowmill_store_close(self->store);
    free(self);
}

static rowmill_status start_runner(runner *self, const rowmill_command *command, rowmill_error *err)
{
    RM_TRY(rowmill_job_open(self->store, &self->job, err));
    RM_TRY(prepare(self->job, command, RM_MIN(self->store->runtime.memory / 16, 32 * RM_MIB), err));
    const int code = pthread_create(&self->thread, NULL, run_beside, self->job);
    self->has_started = code == 0;
    return code ? rm_fail(err, ROWMILL_IO, "cannot start a thread: %s", strerror(code))
                : ROWMILL_OK;
}

rowmill_status rowmill_store_stream(rowmill_store *store, const rowmill_command *command,
                                    struct ArrowArrayStream *out, rowmill_error *err)
{
    runner *self;

    RM_NEED(self = calloc(1, sizeof *self));
    self->store = store;
    store->references++;
    const rowmill_status status = start_runner(self, command, err);
    if (status == ROWMILL_OK)
        return rm_printout_stream(self->job->printout, (rm_printout_owner){end_runner, self}, out,
                                  err);
    end_runner(self);
    return status;
}
