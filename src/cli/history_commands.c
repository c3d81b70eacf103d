/* The commands that look after a table's past and its files: log, rollback, check and compact. */
#include "cli/table_commands.h"

#include "data/builder.h"
#include "store/check.h"
#include "store/upkeep.h"

#include <inttypes.h>

static const rm_field log_fields[] = {{"commit", RM_TYPE_LONG},
                                      {"time", RM_TYPE_STRING},
                                      {"operation", RM_TYPE_STRING},
                                      {"writes", RM_TYPE_LONG}};

static rowmill_status list_commit(void *context, const rm_record *record, rowmill_error *err)
{
    rm_builder *columns = context;
    const rm_time_text time = rm_format_time(record->position.time);

    (void)err;
    rm_builder_add(&columns[0],
                   &(rm_value){.type = RM_TYPE_LONG, .integer = (int64_t)record->position.commit});
    rm_builder_add(&columns[1], &(rm_value){.type = RM_TYPE_STRING, .text = rm_text(time.text)});
    rm_builder_add(&columns[2],
                   &(rm_value){.type = RM_TYPE_STRING, .text = rm_text(record->operation)});
    rm_builder_add(&columns[3],
                   &(rm_value){.type = RM_TYPE_LONG, .integer = (int64_t)record->writes});
    return ROWMILL_OK;
}

static rowmill_status run_log(rm_call *call, rowmill_error *err)
{
    enum { WIDTH = RM_COUNT(log_fields) };
    rm_builder builders[WIDTH];
    rm_vector columns[WIDTH];

    RM_TRY(rm_call_table(call, call->arguments.items[0], true, err));
    for (size_t c = 0; c < WIDTH; c++)
        builders[c] = (rm_builder){.type = log_fields[c].type};
    rowmill_status status = rm_table_commits(&call->table, list_commit, builders, err);
    for (size_t c = 0; status == ROWMILL_OK && c < WIDTH; c++)
        status = rm_builder_view(&builders[c], &columns[c], err);
    if (status == ROWMILL_OK)
        status =
            rm_print_rows(call, log_fields, &(rm_batch){builders[0].count, WIDTH, columns}, err);
    for (size_t c = 0; c < WIDTH; c++)
        rm_builder_free(&builders[c]);
    return status;
}

static const rm_command log_command = {
    .name = "log",
    .arguments = "TABLE",
    .summary = "List the commits that can still be read, oldest first",
    .examples = "log users",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = {rm_output_flags},
    .run = run_log,
};

static rowmill_status run_rollback(rm_call *call, rowmill_error *err)
{
    rm_moment moment;
    uint64_t commit;

    RM_TRY(rm_moment_parse(call->arguments.items[1], &moment, err));
    RM_TRY(rm_call_table(call, call->arguments.items[0], true, err));
    RM_TRY(rm_rollback(&call->table, moment, &commit, err));
    rm_report(call,
              "Rolled %s back as commit %" PRIu64 "; `rowmill rollback %s %" PRIu64 "` undoes that",
              call->table.name, commit, call->table.name, commit - 1);
    return ROWMILL_OK;
}

static const rm_command rollback_command = {
    .name = "rollback",
    .arguments = "TABLE COMMIT|TIME",
    .summary = "Return a table's cells and layout to an earlier commit, as a new one",
    .examples = "rollback users 3",
    .fewest_arguments = 2,
    .most_arguments = 2,
    .run = run_rollback,
};

static rowmill_status run_check(rm_call *call, rowmill_error *err)
{
    rm_runtime *runtime = &call->runtime;

    RM_TRY(rm_call_table(call, call->arguments.items[0], true, err));
    RM_TRY(rm_check_table(&call->table, err));
    rm_report(call, "Table %s is sound: %s, %s", call->table.name,
              rm_amount_of(rm_counter(runtime, "RECORDS_CHECKED"), "commit record").text,
              rm_amount_of(rm_counter(runtime, "SEGMENTS_CHECKED"), "segment").text);
    return ROWMILL_OK;
}

static const rm_command check_command = {
    .name = "check",
    .arguments = "TABLE",
    .summary = "Read every file of a table and its history, and name those that are damaged",
    .examples = "check users",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = {rm_job_options},
    .run = run_check,
};

static rowmill_status run_compact(rm_call *call, rowmill_error *err)
{
    RM_TRY(rm_call_table(call, call->arguments.items[0], true, err));
    RM_TRY(rm_compact(&call->table, err));
    RM_TRY(rm_clean_up(&call->table, err));
    rm_report(call, "Compacted %s", call->table.name);
    return ROWMILL_OK;
}

static const rm_command compact_command = {
    .name = "compact",
    .arguments = "TABLE",
    .summary = "Merge a table's files, and remove those that its history no longer needs",
    .details = "It changes no answer. Tables also compact themselves as they are written.",
    .examples = "compact users",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = {rm_job_options, rm_engine_options},
    .run = run_compact,
};

const rm_command *const rm_history_commands[] = {&log_command,
                                                 &rollback_command,
                                                 &check_command,
                                                 &compact_command,
                                                 &rm_job_history_command,
                                                 &rm_new_command,
                                                 NULL};
