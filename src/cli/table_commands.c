/* The commands that list, describe and drop tables, and look after instances. */
#include "cli/table_commands.h"

#include "shell/summary.h"
#include "store/admin.h"
#include "store/layout_classes.h"
#include "store/request.h"

#define CLUSTER "kiji://.env"

const rm_option rm_table_flag[] = {
    {"table", "TABLE", "the table, if it is not the argument", false}, {0}};
const rm_option rm_instance_flag[] = {
    {"kiji", "INSTANCE", "an instance's name or URI (default: default)", false}, {0}};

static rowmill_status argument_or_flag(const rm_call *call, const char *flag, const char *noun,
                                       const char **out, rowmill_error *err)
{
    const char *given = rm_flag(call, flag);

    if (!given == !call->arguments.count)
        return rm_fail(err, ROWMILL_INVALID, "%s needs one %s, as its argument or as --%s",
                       call->command->name, noun, flag);
    *out = given ? given : call->arguments.items[0];
    return ROWMILL_OK;
}

rowmill_status rm_call_named_table(rm_call *call, rowmill_error *err)
{
    const char *name;

    RM_TRY(argument_or_flag(call, "table", "table", &name, err));
    return rm_call_table(call, name, true, err);
}

rowmill_status rm_write_text(rm_call *call, const char *path, const rm_buffer *text,
                             rowmill_error *err)
{
    RM_TRY(rm_buffer_check(text, err));
    return path ? rm_fs_replace(call->runtime.env, path, rm_buffer_bytes(text), err)
                : rm_print_text(text, err);
}

static rowmill_status named_instance(const rm_call *call, char name[RM_NAME_LIMIT + 1],
                                     rowmill_error *err)
{
    const char *given;

    RM_TRY(argument_or_flag(call, "kiji", "instance", &given, err));
    return rm_instance_name_parse(given, name, err);
}

static const rm_option named_instance_flag[] = {
    {"kiji", "INSTANCE", "the instance, if it is not the argument", false}, {0}};

static rowmill_status run_install(rm_call *call, rowmill_error *err)
{
    char name[RM_NAME_LIMIT + 1];

    RM_TRY(named_instance(call, name, err));
    RM_TRY(rm_instance_create(&call->runtime, name, err));
    rm_report(call, "Created instance %s", name);
    return ROWMILL_OK;
}

static const rm_command install_command = {
    .name = "install",
    .arguments = "INSTANCE",
    .summary = "Create an instance: a separate set of tables",
    .details = "The instance \"default\" always exists.",
    .examples = "install staging\ninstall --kiji=kiji://.env/staging",
    .most_arguments = 1,
    .options = {named_instance_flag},
    .run = run_install,
};

static rowmill_status run_uninstall(rm_call *call, rowmill_error *err)
{
    char name[RM_NAME_LIMIT + 1];

    RM_TRY(named_instance(call, name, err));
    RM_TRY(rm_uninstall(&call->runtime, name, rm_switch(call, "drop-tables"), "give --drop-tables",
                        err));
    rm_report(call, "%s instance %s",
              strcmp(name, RM_DEFAULT_INSTANCE) == 0 ? "Emptied" : "Dropped", name);
    return ROWMILL_OK;
}

static const rm_command uninstall_command = {
    .name = "uninstall",
    .arguments = "INSTANCE",
    .summary = "Drop an instance",
    .examples = "uninstall staging --drop-tables",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"drop-tables", NULL, "also drop its tables, which cannot be undone", false},
                    {0},
                },
                named_instance_flag},
    .run = run_uninstall,
};

static rowmill_status run_drop_table(rm_call *call, rowmill_error *err)
{
    RM_TRY(rm_call_named_table(call, err));
    const rowmill_status status = rm_table_drop(&call->table, err);
    if (status == ROWMILL_OK)
        rm_report(call, "Dropped %s", call->table.name);
    return status == ROWMILL_NOT_FOUND && rm_switch(call, "if-exists") ? ROWMILL_OK : status;
}

static const rm_command drop_table_command = {
    .name = "drop-table",
    .arguments = "TABLE",
    .summary = "Drop a table with its history, which cannot be undone",
    .examples = "drop-table users",
    .most_arguments = 1,
    .options = {(const rm_option[]){{"if-exists", NULL, "succeed if there is no such table", false},
                                    {0}},
                rm_table_flag},
    .run = run_drop_table,
};

static rowmill_status run_register(rm_call *call, rowmill_error *err)
{
    char instance[RM_NAME_LIMIT + 1];
    rm_listing names;

    RM_TRY(rm_instance_name_parse(rm_flag(call, "kiji"), instance, err));
    for (size_t f = 0; f < call->arguments.count; f++) {
        RM_TRY(rm_register_classes(&call->runtime, instance, call->arguments.items[f], &call->arena,
                                   &names, err));
        for (size_t i = 0; i < names.count; i++)
            rm_report(call, "Registered class %s", names.names[i]);
    }
    return ROWMILL_OK;
}

static const rm_command register_command = {
    .name = "register-schema",
    .arguments = "FILE...",
    .summary = "Register the named types of Avro schema files, for layouts to use as CLASS",
    .examples = "register-schema song.avsc",
    .fewest_arguments = 1,
    .most_arguments = RM_ANY_NUMBER,
    .options = {rm_instance_flag},
    .run = run_register,
};

static rowmill_status list_tables(rm_call *call, const char *instance, rm_buffer *out,
                                  rowmill_error *err)
{
    rm_listing tables;

    RM_TRY(rm_check_instance(&call->runtime, instance, err));
    RM_TRY(rm_list_tables(&call->runtime, instance, &call->arena, &tables, err));
    for (size_t t = 0; t < tables.count; t++)
        rm_put_format(out, CLUSTER "/%s/%s\n", instance, tables.names[t]);
    return ROWMILL_OK;
}

static rowmill_status list_instances(rm_call *call, bool with_tables, rm_buffer *out,
                                     rowmill_error *err)
{
    rm_listing instances;

    RM_TRY(rm_list_instances(&call->runtime, &call->arena, &instances, err));
    for (size_t i = 0; i < instances.count; i++) {
        rm_put_format(out, CLUSTER "/%s\n", instances.names[i]);
        if (with_tables)
            RM_TRY(list_tables(call, instances.names[i], out, err));
    }
    return ROWMILL_OK;
}

static rowmill_status put_columns(rm_call *call, const rm_layout *layout, rm_buffer *out,
                                  rowmill_error *err)
{
    const rm_table_name *id = &call->table.id;
    rm_selection *selections = NULL;
    uint32_t count = 0;

    RM_TRY(rm_select(layout, id->columns, &call->arena, &selections, &count, err));
    for (uint32_t s = 0; s < count; s++) {
        const char *name = rm_selection_name(layout, &selections[s], &call->arena);
        RM_NEED(name);
        rm_put_format(out, CLUSTER "/%s/%s/", id->instance, id->table);
        rm_put_visible(out, name);
        rm_put_byte(out, '\n');
    }
    return ROWMILL_OK;
}

static rowmill_status list_columns(rm_call *call, const char *name, rm_buffer *out,
                                   rowmill_error *err)
{
    rm_snapshot *snapshot;

    rm_table_close(&call->table);
    RM_TRY(rm_call_table(call, name, false, err));
    RM_TRY(rm_table_snapshot(&call->table, &snapshot, err));
    const rowmill_status status = put_columns(call, snapshot->layout, out, err);
    rm_snapshot_release(snapshot);
    return status;
}

static rowmill_status list_below(rm_call *call, const char *name, rm_buffer *out,
                                 rowmill_error *err)
{
    const char *cluster =
        rm_starts_with(rm_text(name), rm_text("kiji://")) ? strchr(name, '/') + 2 : NULL;
    char instance[RM_NAME_LIMIT + 1];
    rowmill_error ignored;

    if (cluster && strlen(strchrnul(cluster, '/')) <= 1)
        return list_instances(call, false, out, err);
    if (rm_instance_name_parse(name, instance, &ignored) != ROWMILL_OK)
        return list_columns(call, name, out, err);
    /* A bare name is a table's if it can be. */
    const rowmill_status status = cluster ? ROWMILL_NOT_FOUND : list_columns(call, name, out, err);
    if (!cluster && ((status != ROWMILL_NOT_FOUND && status != ROWMILL_INVALID) ||
                     rm_check_instance(&call->runtime, instance, &ignored) != ROWMILL_OK))
        return status;
    return list_tables(call, instance, out, err);
}

static rowmill_status run_ls(rm_call *call, rowmill_error *err)
{
    rm_buffer out = {0};
    rowmill_status status =
        call->arguments.count ? ROWMILL_OK : list_instances(call, true, &out, err);

    for (size_t i = 0; status == ROWMILL_OK && i < call->arguments.count; i++)
        status = list_below(call, call->arguments.items[i], &out, err);
    if (status == ROWMILL_OK)
        status = rm_print_text(&out, err);
    rm_buffer_free(&out);
    return status;
}

static const rm_command ls_command = {
    .name = "ls",
    .arguments = "[INSTANCE|TABLE]...",
    .summary = "List instances and tables, or a table's columns",
    .details = "Without an argument it lists every instance, each followed by its tables.",
    .examples = "ls\nls users\nls kiji://.env/staging",
    .most_arguments = RM_ANY_NUMBER,
    .run = run_ls,
};

static rowmill_status run_describe(rm_call *call, rowmill_error *err)
{
    rm_output_options output;
    rm_snapshot *snapshot;
    rm_summary summary;
    rm_buffer text = {0};
    rm_view view;
    int64_t now;

    RM_TRY(rm_read_output(call, &output, err));
    RM_TRY(rm_read_view(call, &view, err));
    RM_TRY(rm_call_named_table(call, err));
    RM_TRY(rm_table_as_of(&call->table, view.as_of, &snapshot, &now, err));
    rowmill_status status = rm_summarize(&call->table, snapshot, now, &call->arena, &summary, err);
    if (status == ROWMILL_OK)
        status = rm_put_summary(&text, &call->table, snapshot, &summary, output.format,
                                &call->arena, err);
    if (status == ROWMILL_OK)
        status = rm_write_text(call, output.path, &text, err);
    rm_buffer_free(&text);
    rm_snapshot_release(snapshot);
    return status;
}

static const rm_command describe_command = {
    .name = "describe",
    .arguments = "TABLE",
    .summary = "Show a table's layout, rows and size, and a summary of each column",
    .details = "The summary is of each cell's newest value.",
    .examples = "describe users\ndescribe users --format=csv",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"as-of", "COMMIT|TIME", "describe the table as it was then", false}, {0}},
                rm_table_flag, rm_output_flags, rm_job_options},
    .run = run_describe,
};

const rm_command *const rm_table_commands[] = {
    &ls_command,        &describe_command,       &rm_shell_command,     &rm_create_table_command,
    &rm_layout_command, &register_command,       &drop_table_command,   &install_command,
    &uninstall_command, &rm_bulk_import_command, &rm_bulk_load_command, NULL};
