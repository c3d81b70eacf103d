/* The command that runs the DDL. */
#include "cli/job_flags.h"
#include "cli/table_commands.h"

#include "store/layout_text.h"

#include <unistd.h>

static rowmill_status run_statements(rm_call *call, rm_shell *shell, rowmill_error *err)
{
    const char *expression = rm_flag(call, "expr");
    rm_script script = {.file = rm_flag(call, "file"), .ends_freely = expression != NULL};
    rm_texts modules;

    if (rm_is_executor(&call->runtime))
        return rm_shell_execute(shell, err);
    if (expression && script.file)
        return rm_fail(err, ROWMILL_INVALID, "give --expr or --file, but not both");
    RM_TRY(rm_flag_list(call, "modules", true, &modules, err));
    for (size_t m = 0; m < modules.count; m++)
        RM_TRY(rm_shell_load_module(shell, modules.items[m], err));
    if (expression)
        script.text = rm_text(expression);
    else if (!script.file && isatty(STDIN_FILENO))
        return rm_converse(call, shell, err);
    else
        RM_TRY(rm_load_definition(call->runtime.env, script.file ? script.file : "-", &call->arena,
                                  &script.text, err));
    return rm_shell_run(shell, &script, err);
}

static rowmill_status run_shell(rm_call *call, rowmill_error *err)
{
    rm_buffer out = {0};
    rm_shell shell;

    RM_TRY(rm_shell_start(&shell, &call->runtime, rm_flag(call, "kiji"), &out, err));
    RM_TRY(rm_read_import_hosting(call, &shell.hosting, err));
    shell.print = rm_print_text;
    const rowmill_status status = run_statements(call, &shell, err);
    rm_buffer_free(&out);
    return status;
}

const rm_command rm_shell_command = {
    .name = "shell",
    .arguments = "",
    .summary = "Create, alter and describe tables with Kiji's DDL",
    .details =
        "Without --expr or --file it reads standard input. A script stops at its first error.\n"
        "The statement `help` shows the grammar. The options on records and files are for LOAD "
        "DATA.",
    .examples = "shell\n"
                "shell --expr='SHOW TABLES'\n"
                "shell --file=schema.ddl --kiji=staging",
    .options = {(const rm_option[]){
                    {"expr", "TEXT", "run these statements", false},
                    {"file", "PATH", "run this script", false},
                    {"modules", "NAME,...", "load these first, as MODULE does", true},
                    {0},
                },
                rm_instance_flag, rm_setting_flags, rm_hosting_flags, rm_job_options,
                rm_engine_options},
    .run = run_shell,
};
