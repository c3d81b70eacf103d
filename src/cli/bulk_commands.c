/* Kiji's tools for imports: bulk-import and bulk-load. */
#include "cli/table_commands.h"

#include "base/names.h"

#include <inttypes.h>

const rm_option rm_setting_flags[] = {
    {"max-rejects", "N|all", "set this many bad records aside, in a file, instead of failing",
     false},
    {"encoding", "NAME", "of a file that is not UTF-8, such as windows-1252", false},
    {"replace", NULL, "first retract what was loaded from these paths", false},
    {"force", NULL, "load the files even if they were loaded before", false},
    {"D", "KEY=VALUE", NULL, true},
    {0},
};

rowmill_status rm_read_settings(rm_call *call, rm_settings *out, rowmill_error *err)
{
    rm_texts pairs;

    *out = (rm_settings){0};
    RM_TRY(rm_flag_list(call, "D", false, &pairs, err));
    for (size_t p = 0; p < pairs.count; p++) {
        const char *pair = pairs.items[p], *equals = strchr(pair, '=');
        if (!equals)
            return rm_fail(err, ROWMILL_INVALID, "-D takes KEY=VALUE, not \"%s\"",
                           rm_excerpt_of(rm_text(pair)).text);
        const char *key = rm_arena_copy(&call->arena, rm_bytes(pair, (size_t)(equals - pair)));
        RM_NEED(key);
        RM_PUSH(out->items, out->count, &call->arena, ((rm_setting){key, equals + 1}));
    }
    for (const rm_option *option = rm_setting_flags; option->help; option++) {
        const rm_setting setting = {
            rm_arena_printf(&call->arena, RM_OWN_KEY_PREFIX "%s", option->name),
            rm_flag(call, option->name)};
        RM_NEED(setting.key);
        if (setting.value)
            RM_PUSH(out->items, out->count, &call->arena, setting);
    }
    return ROWMILL_OK;
}

enum { FORMAT, PATH, TABLE, SPLITS, SPEC_KEYS };

/* The length of the key, if `text` starts with one and its equals sign. */
static size_t key_length(const char *text)
{
    const size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyz");

    return text[size] == '=' ? size : 0;
}

/* Reads the first `count` keys from `format=text file=a.csv`. A value may hold spaces. */
static rowmill_status read_spec(rm_call *call, const char *flag, size_t count,
                                const char *values[SPEC_KEYS], rowmill_error *err)
{
    static const char *const keys[SPEC_KEYS] = {"format", "file", "table", "nsplits"};
    const char *at;

    RM_TRY(rm_flag_required(call, flag, &at, err));
    for (at += strspn(at, " \t\n"); *at;) {
        const size_t size = key_length(at);
        const char *key = rm_arena_copy(&call->arena, rm_bytes(at, size)), *value = at + size + 1;
        RM_NEED(key);
        const ptrdiff_t found = rm_names_find(keys, count, key);
        if (found < 0 || values[found]) {
            rm_error_set(err, ROWMILL_INVALID, "--%s takes KEY=VALUE pairs, each once, not \"%s\"",
                         flag, rm_excerpt_of(rm_text(at)).text);
            if (found < 0)
                rm_suggest_among(keys, count, key, err);
            return ROWMILL_INVALID;
        }
        const char *end;
        at = value;
        do {
            end = at + strcspn(at, " \t\n");
            at = end + strspn(end, " \t\n");
        } while (*at && !key_length(at));
        RM_NEED(values[found] =
                    rm_arena_copy(&call->arena, rm_bytes(value, (size_t)(end - value))));
    }
    return ROWMILL_OK;
}

static rowmill_status read_input(rm_call *call, rm_bulk_import *import, rowmill_error *err)
{
    const char *spec[SPEC_KEYS] = {0};
    rm_texts paths = {0};

    RM_TRY(read_spec(call, "input", TABLE, spec, err));
    if (!spec[PATH])
        return rm_fail(err, ROWMILL_INVALID, "--input needs file=PATH");
    for (const char *path = spec[PATH]; path;) {
        const size_t size = strcspn(path, ",");
        const char *copy = rm_arena_copy(&call->arena, rm_bytes(path, size));
        RM_NEED(copy);
        RM_PUSH(paths.items, paths.count, &call->arena, rm_plain_path(copy));
        path = path[size] ? path + size + 1 : NULL;
    }
    import->format = spec[FORMAT];
    import->job.input.paths = paths.items;
    import->job.input.path_count = paths.count;
    return ROWMILL_OK;
}

static rowmill_status read_output(rm_call *call, rm_bulk_import *import, rowmill_error *err)
{
    const char *spec[SPEC_KEYS] = {0};

    RM_TRY(read_spec(call, "output", SPEC_KEYS, spec, err));
    const bool staged = spec[FORMAT] && strcmp(spec[FORMAT], "hfile") == 0;
    if (!spec[TABLE] || staged != (spec[PATH] != NULL) ||
        (!staged && spec[FORMAT] && strcmp(spec[FORMAT], "kiji") != 0))
        return rm_fail(err, ROWMILL_INVALID,
                       "--output takes \"format=kiji table=TABLE\" or \"format=hfile table=TABLE "
                       "file=DIR\"");
    import->job.stage = staged ? rm_plain_path(spec[PATH]) : NULL;
    return rm_call_table(call, spec[TABLE], true, err);
}

static rowmill_status run_bulk_import(rm_call *call, rowmill_error *err)
{
    rm_bulk_import import = {.table = &call->table,
                             .arena = &call->arena,
                             .importer = rm_flag(call, "importer"),
                             .job = {.operation = "bulk-import"}};
    rm_snapshot *snapshot;

    RM_TRY(rm_read_settings(call, &import.settings, err));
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
    return ROWMILL_OK;
}

const rm_command rm_bulk_import_command = {
    .name = "bulk-import",
    .arguments = "--input=SPEC --output=SPEC -DKEY=VALUE...",
    .summary = "Load files by an import descriptor, with Kiji's flags",
    .details = "The keys are kiji.import.text.input.descriptor.path (required),\n"
               "kiji.import.text.field.separator, kiji.import.text.column.header_row and\n"
               "kiji.input.xml.record.tag. It is the same job as `import`.",
    .examples = "bulk-import --importer=JSONBulkImporter --input='format=text file=plays.json' "
                "--output='format=kiji table=users' "
                "-Dkiji.import.text.input.descriptor.path=plays-import.json",
    .options = {(const rm_option[]){
                    {"importer", "CLASS",
                     "CSVBulkImporter (default), JSONBulkImporter, XMLBulkImporter or\n"
                     "CommonLogBulkImporter, with or without Kiji's package",
                     false},
                    {"input", "SPEC", "'format=text file=PATH,...'", false},
                    {"output", "SPEC",
                     "'format=kiji table=TABLE', or to stage the work for bulk-load\n"
                     "'format=hfile table=TABLE file=DIR'",
                     false},
                    /* The stock importers need neither code nor stores. */
                    {"lib", "DIR", NULL, false},
                    {"kvstores", "FILE", NULL, false},
                    {0},
                },
                rm_setting_flags, rm_job_options},
    .run = run_bulk_import,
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
