/* The list of commands, and the program that runs them. */
#include "cli/job_flags.h"

#include "base/machine.h"
#include "cli/engine.h"
#include "cli/signals.h"
#include "cluster/runner.h"

#include <stdio.h>
#include <unistd.h>

enum { FAILURE = 1, WRONG_CALL = 2 };

static rowmill_status print_help(const rm_command *command, bool version, rowmill_error *err)
{
    rm_buffer text = {0};

    if (version)
        rm_put_text(&text, "rowmill " ROWMILL_VERSION "\n");
    else
        rm_put_help(&text, command);
    const rowmill_status status = rm_print_text(&text, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status print_all_help(const char *format, rowmill_error *err)
{
    rm_buffer text = {0};

    if (strcmp(format, "man") == 0)
        rm_put_manual(&text);
    else if (strcmp(format, "bash") == 0 || strcmp(format, "zsh") == 0)
        rm_put_completion(&text, strcmp(format, "zsh") == 0);
    else
        return rm_fail(err, ROWMILL_INVALID, "help has no format but man, bash and zsh");
    const rowmill_status status = rm_print_text(&text, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status run_help(rm_call *call, rowmill_error *err)
{
    const char *format = rm_flag(call, "format");
    const rm_command *command = NULL;

    if (format && call->arguments.count)
        return rm_fail(err, ROWMILL_INVALID, "--format covers all commands, so name none");
    if (format)
        return print_all_help(format, err);
    if (call->arguments.count)
        RM_TRY(rm_find_command(call->arguments.items[0], &command, err));
    return print_help(command, false, err);
}

static const rm_command help_command = {
    .name = "help",
    .arguments = "[COMMAND]",
    .summary = "Show a command's options and examples",
    .examples = "help import\nhelp --format=man | man -l -",
    .most_arguments = 1,
    .options = {(const rm_option[]){
        {"format", "man|bash|zsh", "print the man page instead, or a shell's completion", false},
        {0},
    }},
    .run = run_help,
};

const rm_command *rm_command_at(size_t index)
{
    static const rm_command *const last[] = {&help_command, NULL};
    static const rm_command *const *const lists[] = {rm_write_commands,   rm_job_commands,
                                                     rm_window_commands,  rm_run_commands,
                                                     rm_triples_commands, rm_read_commands,
                                                     rm_cell_commands,    rm_table_commands,
                                                     rm_history_commands, last};

    for (size_t list = 0; list < RM_COUNT(lists); list++)
        for (const rm_command *const *command = lists[list]; *command; command++)
            if (index-- == 0)
                return *command;
    return NULL;
}

static rowmill_status run(rm_call *call, int argc, char **argv, rowmill_error *err)
{
    RM_TRY(rm_call_parse(call, argc, argv, err));
    if (rm_switch(call, "help") || rm_switch(call, "version"))
        return print_help(call->command, rm_switch(call, "version"), err);
    if (!call->command) {
        RM_TRY(print_help(NULL, false, err));
        return rm_fail(err, ROWMILL_INVALID, "no command was given");
    }
    RM_TRY(rm_read_runtime(call, err));
    rm_attach_terminal(call);
    call->is_on_terminal = isatty(STDOUT_FILENO);
    RM_TRY(rm_run_call(call, err));
    rm_report_input_notes(call);
    const rowmill_status status = rm_write_stats(call, err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "the job is done, but its statistics were lost: ");
    return status;
}

int rm_main(int argc, char **argv)
{
    static rm_call call;
    rowmill_error err;

    if (argc > 1 && strcmp(argv[1], RM_EXECUTOR_FLAG) == 0)
        return rm_executor_main(&call, argc - 2, argv + 2);
    call.started = rm_monotonic_seconds();
    const rowmill_status status = run(&call, argc, argv, &err);
    if (status == ROWMILL_CANCELLED)
        rm_end_if_pipe_closed();
    if (status != ROWMILL_OK)
        fprintf(stderr, "rowmill: %s\n",
                call.runtime.cancelled && status == ROWMILL_CANCELLED ? "interrupted"
                                                                      : err.message);
    if (call.job_failed && rm_speaks_kiji(&call))
        fputs("Job failed!\n", stderr);
    rm_table_close(&call.table);
    rm_arena_free(&call.arena);
    return status == ROWMILL_OK ? 0 : status == ROWMILL_INVALID ? WRONG_CALL : FAILURE;
}
