/* Kiji's tools for imports: bulk-import and bulk-load. */
#include "cli/table_commands.h"

#include "cli/job_flags.h"

#include <inttypes.h>

static rowmill_status read_input(rm_call *call, rm_bulk_import *import, rowmill_error *err)
{
    const char *spec[RM_SPEC_KEYS] = {0};

    RM_TRY(rm_read_spec(call, "input", RM_SPEC_TABLE, spec, err));
    import->format = spec[RM_SPEC_FORMAT];
    return rm_read_spec_paths(call, spec[RM_SPEC_PATH], &import->job.input, err);
}

static rowmill_status read_output(rm_call *call, rm_bulk_import *import, rowmill_error *err)
{
    const char *spec[RM_SPEC_KEYS] = {0};

    RM_TRY(rm_read_spec(call, "output", RM_SPEC_KEYS, spec, err));
    RM_TRY(rm_read_spec_stage(spec, &import->job.stage, err));
    return rm_call_table(call, spec[RM_SPEC_TABLE], true, err);
}

static rowmill_status run_bulk_import(rm_call *call, rowmill_error *err)
{
    rm_bulk_import import = {.table = &call->table,
                             .arena = &call->arena,
                             .importer = rm_flag(call, "importer"),
                             .job = {.operation = "bulk-import"}};
    rm_snapshot *snapshot;

    RM_TRY(rm_read_import_hosting(call, &import.job.hosting, err));
    RM_TRY(read_input(call, &import, err));
    RM_TRY(read_output(call, &import, err));
    RM_TRY(rm_table_snapshot(&call->table, &snapshot, err));
    import.layout = snapshot->layout;
    const rowmill_status status = rm_bulk_run(&import, err);
    rm_snapshot_release(snapshot);
    RM_TRY(status);
    const rm_amount records = rm_amount_of(import.stored, "record");
    if (import.job.stage)
        rm_report(call, "Job successful: staged %s in %s, for bulk-load", records.text,
                  import.job.stage);
    else if (import.commit)
        rm_report(call, "Job successful: imported %s into %s as commit %" PRIu64, records.text,
                  call->table.name, import.commit);
    else
        rm_report(call, "Job successful: there was nothing new");
    if (rm_has_importer(&import.job))
        rm_report_own_counters(call);
    return ROWMILL_OK;
}

const rm_command rm_bulk_import_command = {
    .name = "bulk-import",
    .arguments = "--input=SPEC --output=SPEC -DKEY=VALUE...",
    .summary = "Load files by a descriptor or your own importer, with Kiji's flags",
    .details = "The keys are kiji.import.text.input.descriptor.path, which stock importers need,\n"
               "kiji.import.text.field.separator, kiji.import.text.column.header_row and\n"
               "kiji.input.xml.record.tag. It is the same job as `import`.",
    .examples = "bulk-import --importer=JSONBulkImporter --input='format=text file=plays.json' "
                "--output='format=kiji table=users' "
                "-Dkiji.import.text.input.descriptor.path=plays-import.json\n"
                "bulk-import --importer=examples/integers.c --input='format=text file=numbers.txt' "
                "--output='format=kiji table=number_table'",
    .options = {(const rm_option[]){
                    {"importer", "CLASS",
                     "CSVBulkImporter (default), JSONBulkImporter, XMLBulkImporter or\n"
                     "CommonLogBulkImporter, with or without Kiji's package; or your own:\n"
                     "FILE.c, FILE.so, or the name of a part under --lib",
                     false},
                    {"input", "SPEC", "'format=text file=PATH,...'", false},
                    {"output", "SPEC",
                     "'format=kiji table=TABLE', or to stage the work for bulk-load\n"
                     "'format=hfile table=TABLE file=DIR'",
                     false},
                    {0},
                },
                rm_setting_flags, rm_hosting_flags, rm_job_options, rm_engine_options},
    .run = run_bulk_import,
    .is_job = true,
};

static rowmill_status run_bulk_load(rm_call *call, rowmill_error *err)
{
    const char *stage;
    uint64_t commit;

    RM_TRY(rm_flag_required(call, "hfile", &stage, err));
    RM_TRY(rm_call_named_table(call, err));
    RM_TRY(rm_load_staged(&call->table, rm_plain_path(stage), &commit, err));
    if (commit)
        rm_report(call, "Loaded %s into %s as commit %" PRIu64, stage, call->table.name, commit);
    return ROWMILL_OK;
}

const rm_command rm_bulk_load_command = {
    .name = "bulk-load",
    .arguments = "TABLE --hfile=DIR",
    .summary = "Commit the work that bulk-import staged, and remove its folder",
    .examples = "bulk-load users --hfile=staging",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"hfile", "DIR", "the folder that format=hfile wrote", false},
                    /* There is no server to wait for, or to give the files to. */
                    {"timeout-seconds", "N", NULL, false},
                    {"chmod-background", NULL, NULL, false},
                    {0},
                },
                rm_table_flag, rm_job_options},
    .run = run_bulk_load,
};
