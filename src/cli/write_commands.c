/* The command that loads files into a table. */
#include "cli/command.h"

#include "base/names.h"
#include "formats/time_zone.h"
#include "jobs/import.h"

#include <inttypes.h>

static rowmill_status read_time_style(rm_call *call, rm_time_style *out, rowmill_error *err)
{
    static const char *const units[] = {"s",       "ms",           "us",           "ns",
                                        "seconds", "milliseconds", "microseconds", "nanoseconds"};
    const char *unit = rm_flag(call, "time-unit"), *zone = rm_flag(call, "time-zone");
    const ptrdiff_t found = unit ? rm_names_find(units, RM_COUNT(units), unit) : -1;

    if (unit && found < 0)
        return rm_fail(err, ROWMILL_INVALID, "--time-unit takes s, ms, us or ns, not \"%s\"",
                       rm_excerpt_of(rm_text(unit)).text);
    *out = (rm_time_style){unit ? (rm_time_unit)(RM_TIME_SECONDS + found % 4) : RM_TIME_UNSTATED,
                           rm_flag(call, "time-format"), NULL};
    if ((unit || zone || out->format) && !rm_flag(call, "timestamp"))
        return rm_fail(
            err, ROWMILL_INVALID,
            "--%s says how to read the field that --timestamp names, which was not given",
            unit   ? "time-unit"
            : zone ? "time-zone"
                   : "time-format");
    return zone ? rm_time_zone_load(call->runtime.env, zone, &call->arena, &out->zone, err)
                : ROWMILL_OK;
}

static rowmill_status read_mapping(rm_call *call, rm_import_job *job, rowmill_error *err)
{
    rm_mapped_field *mapped;
    rm_texts given;

    RM_TRY(rm_flag_list(call, "map", true, &given, err));
    RM_NEW(mapped, &call->arena, given.count);
    for (size_t m = 0; m < given.count; m++) {
        const char *item = given.items[m], *equals = strrchr(item, '=');
        mapped[m] = (rm_mapped_field){
            equals ? rm_arena_copy(&call->arena, rm_bytes(item, (size_t)(equals - item))) : item,
            equals ? equals + 1 : item};
        RM_NEED(mapped[m].field);
    }
    job->mapped = mapped;
    job->mapped_count = given.count;
    job->drops_unmapped = rm_switch(call, "only-mapped");
    return ROWMILL_OK;
}

static rowmill_status run_import(rm_call *call, rowmill_error *err)
{
    rm_import_job job = {.timestamp = rm_flag(call, "timestamp"),
                         .default_family = rm_flag(call, "family"),
                         .force = rm_switch(call, "force"),
                         .replace = rm_switch(call, "replace")};
    const char *table;
    uint64_t commit;

    RM_TRY(rm_flag_required(call, "table", &table, err));
    RM_TRY(rm_call_table(call, table, true, err));
    RM_TRY(rm_flag_list(call, "key", true, &job.key, err));
    RM_TRY(rm_read_input(call, &job.input, err));
    RM_TRY(read_time_style(call, &job.input.time_style, err));
    RM_TRY(read_mapping(call, &job, err));
    RM_TRY(rm_import(&call->table, &job, &commit, err));
    if ((call->commit = commit) == 0)
        return ROWMILL_OK;
    rm_report(call, "Imported %s into %s as commit %" PRIu64 "%s%s",
              rm_amount_of(rm_counter(&call->runtime, "RECORDS_STORED"), "record").text,
              call->table.name, commit, job.replace ? ", retracting " : "",
              job.replace
                  ? rm_amount_of(rm_counter(&call->runtime, "LOADS_RETRACTED"), "earlier load").text
                  : "");
    return ROWMILL_OK;
}

static const rm_command import_command = {
    .name = "import",
    .arguments = "FILE|DIR|-... --table=TABLE [--key=FIELD,...]",
    .summary = "Load files into a table, as one commit",
    .details = "A missing table is created, with the fields as columns of the family \"info\".\n"
               "Records with the same key become versions of one row.\n"
               "Running it again is safe: it loads only the records that are new.",
    .examples = "import users.csv --table=users --key=id\n"
                "import clicks/ --table=clicks --key=user,device --timestamp=at\n"
                "import old.csv.gz --table=users --types=zip:string,age:long --max-rejects=100",
    .fewest_arguments = 1,
    .most_arguments = RM_ANY_NUMBER,
    .options =
        {(const rm_option[]){
             {"table", "TABLE", "as NAME, INSTANCE/NAME or kiji://.env/INSTANCE/NAME", false},
             {"key", "FIELD,...",
              "what tells rows apart (default: the table's key, or for a new table\na row for each "
              "record)",
              true},
             {"timestamp", "FIELD",
              "each record's time, as ISO 8601 or an epoch number (default: now)", false},
             {"time-unit", "UNIT", "of epoch numbers: s, ms, us or ns", false},
             {"map", "FIELD=COLUMN,...", "put these fields, or paths such as a.b, in these columns",
              true},
             {"only-mapped", NULL, "leave out the other fields", false},
             {"family", "FAMILY",
              "put the other fields there (default: info, or the columns of their names)", false},
             {"replace", NULL, "first retract what was loaded from these paths", false},
             {"force", NULL, "load the files even if they were loaded before", false},
             {"time-zone", "ZONE",
              "of times that name none, as +01:00 or Europe/Rome (default: UTC)", false},
             {"time-format", "FORMAT", "of other times, as for strptime, such as %d/%m/%Y", false},
             {0},
         },
         rm_input_flags, rm_job_options, rm_engine_options},
    .run = run_import,
    .is_job = true,
};

const rm_command *const rm_write_commands[] = {&import_command, NULL};
