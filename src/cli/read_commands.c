/* The commands that print rows: get, scan and group. */
#include "cli/command.h"

#define FOR_TABLES "for tables, and this is a file"
#define VERSIONS_OPTION                                                                          \
    {                                                                                            \
        "max-versions", "N|all", "versions of each cell to read (default: 1, the newest)", false \
    }
#define COLUMNS_OPTION                                                                           \
    {                                                                                            \
        "columns", "COLUMN,...",                                                                 \
            "columns or families to show (default: all); a row with none of them\nis left out, " \
            "unless the key is named too",                                                       \
            true                                                                                 \
    }
#define WHERE_OPTION                                                                             \
    {                                                                                            \
        "where", "'COLUMN OP VALUE'",                                                            \
            "only rows for which it holds; OP is = != < <= > >=, or write\n'COLUMN is null' or " \
            "'COLUMN is not null'; may be repeated",                                             \
            true                                                                                 \
    }

static rowmill_status run_scan(rm_call *call, rowmill_error *err)
{
    rm_scan_job job = {.keys = {call->arguments.items + 1, call->arguments.count - 1},
                       .bare_names = rm_switch(call, "bare-names")};

    RM_TRY(rm_flag_list(call, "entity-id", false, &job.entity_ids, err));
    if (call->command->most_arguments > 1 && job.keys.count + job.entity_ids.count == 0)
        return rm_fail(err, ROWMILL_INVALID, "the key is missing; usage: rowmill get %s",
                       call->command->arguments);
    RM_TRY(rm_flag_list(call, "columns", true, &job.columns, err));
    RM_TRY(rm_read_view(call, &job.view, err));
    RM_TRY(rm_read_output(call, &job.output, err));
    RM_TRY(rm_call_table(call, call->arguments.items[0], false, err));
    return rm_scan(&call->table, &job, err);
}

static const rm_command get_command = {
    .name = "get",
    .arguments = "TABLE KEY...",
    .summary = "Print rows by their keys",
    .details =
        "A key of several components takes an argument for each. A missing row prints nothing.",
    .examples = "get users u42\n"
                "get users u42 u43 --columns=email --max-versions=all\n"
                "get readings north 4 --as-of=2024-03-05T12:00Z",
    .fewest_arguments = 1,
    .most_arguments = RM_ANY_NUMBER,
    .options = {(const rm_option[]){
                    {"entity-id", "ID", "a key in Kiji's spelling, such as ['eu', 7, null]", true},
                    COLUMNS_OPTION,
                    VERSIONS_OPTION,
                    {0},
                },
                rm_view_flags, rm_output_flags, rm_job_options},
    .run = run_scan,
};

static const rm_command scan_command = {
    .name = "scan",
    .arguments = "TABLE",
    .summary = "Print a table's rows in key order",
    .examples = "scan users --max-rows=20\n"
                "scan users --columns=email,amount --where='amount >= 100' --where='country = NZ'\n"
                "scan users --output=users.csv",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    COLUMNS_OPTION,
                    WHERE_OPTION,
                    {"max-rows", "N", "stop after this many (default: 0, for all)", false},
                    {"bare-names", NULL, "name columns without their families, where that is clear",
                     false},
                    VERSIONS_OPTION,
                    {0},
                },
                rm_range_flags, rm_view_flags, rm_output_flags, rm_job_options},
    .run = run_scan,
};

static rowmill_status run_group(rm_call *call, rowmill_error *err)
{
    rm_group_job job = {0};
    bool is_table;

    RM_TRY(rm_flag_list(call, "by", true, &job.by, err));
    RM_TRY(rm_flag_list(call, "agg", true, &job.aggregates, err));
    RM_TRY(rm_read_output(call, &job.output, err));
    if (job.output.format == RM_OUTPUT_KIJI)
        return rm_fail(err, ROWMILL_INVALID,
                       "--format=kiji shows cells with their timestamps, which groups do not have");
    RM_TRY(rm_names_table(call, &call->arguments, &is_table, err));
    RM_TRY(rm_refuse_options(call, is_table ? rm_input_flags : rm_view_flags,
                             is_table ? "for files, and this is a table" : FOR_TABLES, err));
    if (!is_table && rm_flag(call, "max-versions"))
        return rm_fail(err, ROWMILL_INVALID, "--max-versions is " FOR_TABLES);
    RM_TRY(rm_read_view(call, &job.view, err));
    RM_TRY(rm_read_input(call, &job.input, err));
    job.table = is_table ? &call->table : NULL;
    RM_TRY(rm_group_rows(&call->runtime, &job, err));
    if (job.output.path)
        rm_report(call, "Wrote %s to %s",
                  rm_amount_of(rm_counter(&call->runtime, "GROUPS_WRITTEN"), "group").text,
                  job.output.path);
    return ROWMILL_OK;
}

static const rm_command group_command = {
    .name = "group",
    .arguments = "TABLE|FILE|DIR|-... --by=COLUMN,... [--agg=AGGREGATE,...]",
    .summary = "Count, sum and more by group, over a table or files",
    .details =
        "Groups come in key order. Missing values form a null group.\n"
        "A table is grouped by its rows' newest values, or with --max-versions=all by every write.",
    .examples = "group users --by=country,device --agg=count,sum:amount\n"
                "group users --by=country --chart\n"
                "group clicks --max-versions=all --by=user --agg=count,max:'$timestamp'\n"
                "group orders.csv --by=shop --agg=avg:amount,distinct:email --output=shops.csv",
    .fewest_arguments = 1,
    .most_arguments = RM_ANY_NUMBER,
    .options = {(const rm_option[]){
                    {"by", "COLUMN,...",
                     "what to group by (default: nothing, for one group of all rows)", true},
                    {"agg", "AGGREGATE,...",
                     "count (the default), or count, sum, min, max, avg or distinct\nof a column, "
                     "as in sum:amount",
                     true},
                    WHERE_OPTION,
                    {"max-versions", "1|all",
                     "group a table's rows by their newest values (the default), or every write",
                     false},
                    {0},
                },
                rm_view_flags, rm_input_flags, rm_output_flags, rm_chart_flag, rm_job_options,
                rm_engine_options},
    .run = run_group,
};

const rm_command *const rm_read_commands[] = {&group_command, &get_command, &scan_command, NULL};
