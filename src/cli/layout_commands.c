/* The commands that take and give JSON layouts: create-table and layout. */
#include "cli/table_commands.h"

#include "base/names.h"
#include "store/layout_json.h"
#include "store/layout_text.h"

#include <inttypes.h>

#define INDENT 2

static rowmill_status load_layout(rm_call *call, const char **path, rowmill_bytes *text,
                                  rowmill_error *err)
{
    RM_TRY(rm_flag_required(call, "layout", path, err));
    RM_TRY(rm_load_definition(call->runtime.env, *path, &call->arena, text, err));
    *path = strcmp(*path, "-") == 0 ? "stdin" : *path;
    return ROWMILL_OK;
}

static rowmill_status run_create_table(rm_call *call, rowmill_error *err)
{
    int64_t regions = 0;
    rowmill_bytes text;
    const char *path;

    RM_TRY(rm_flag_number(call, "num-regions", 1, INT32_MAX, 0, &regions, err));
    RM_TRY(rm_call_named_table(call, err));
    RM_TRY(load_layout(call, &path, &text, err));
    RM_TRY(rm_table_create_from_json(&call->table, text, path, (uint32_t)regions, err));
    rm_report(call, "Created %s", call->table.name);
    return ROWMILL_OK;
}

const rm_command rm_create_table_command = {
    .name = "create-table",
    .arguments = "TABLE",
    .summary = "Create a table from a JSON layout",
    .examples = "create-table users --layout=users.json",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"layout", "FILE", "the layout, which carries the table's name; - is stdin",
                     false},
                    /* Tables have no regions to split. */
                    {"num-regions", "N", NULL, false},
                    {"split-key-file", "FILE", NULL, false},
                    {0},
                },
                rm_table_flag},
    .run = run_create_table,
};

/* `time` goes into the file's name, unless it is negative. */
static rowmill_status write_layout(rm_call *call, const rm_layout *layout, int64_t time,
                                   rowmill_error *err)
{
    const char *stem = rm_flag(call, "write-to");
    const rm_path path = time < 0 ? rm_path_of("%s.json", stem ? stem : "")
                                  : rm_path_of("%s-%" PRId64 ".json", stem ? stem : "", time);
    rm_buffer text = {0};
    rowmill_status status = rm_put_layout_json(&text, layout, call->table.id.table, INDENT, err);

    rm_put_byte(&text, '\n');
    if (status == ROWMILL_OK)
        status = rm_write_text(call, stem ? path.text : NULL, &text, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status dump_layout(rm_call *call, rowmill_error *err)
{
    rm_snapshot *snapshot;
    rm_view view;
    int64_t now;

    RM_TRY(rm_read_view(call, &view, err));
    RM_TRY(rm_table_as_of(&call->table, view.as_of, &snapshot, &now, err));
    const rowmill_status status = write_layout(call, snapshot->layout, -1, err);
    rm_snapshot_release(snapshot);
    return status;
}

static rowmill_status set_layout(rm_call *call, rowmill_error *err)
{
    const bool dry_run = rm_switch(call, "dry-run");
    rowmill_bytes text;
    const char *path;

    RM_TRY(load_layout(call, &path, &text, err));
    RM_TRY(rm_table_update_from_json(&call->table, text, path, dry_run, err));
    rm_report(call, dry_run ? "The update is valid; %s was not changed" : "Set the layout of %s",
              call->table.name);
    return ROWMILL_OK;
}

typedef struct past_layout {
    rm_layout *layout;
    int64_t time;
} past_layout;

typedef struct history {
    rm_arena *arena;
    past_layout *layouts; /* oldest first */
    size_t count;
} history;

static rowmill_status collect_layout(void *context, const rm_record *record, rowmill_error *err)
{
    history *self = context;
    const past_layout *last = self->count ? &self->layouts[self->count - 1] : NULL;

    if (!record->layout || (last && rm_layout_equal(last->layout, record->layout)))
        return ROWMILL_OK;
    /* Each gets a time of its own, as that names its file. */
    const past_layout found = {record->layout, last ? RM_MAX(record->position.time, last->time + 1)
                                                    : record->position.time};
    past_layout *layouts = self->layouts;
    RM_PUSH(layouts, self->count, self->arena, found);
    self->layouts = layouts;
    rm_layout_hold(record->layout);
    return ROWMILL_OK;
}

static rowmill_status show_history(rm_call *call, rowmill_error *err)
{
    history self = {.arena = &call->arena};
    int64_t most = INT64_MAX;

    RM_TRY(rm_flag_number(call, "max-versions", 1, INT64_MAX, INT64_MAX, &most, err));
    rowmill_status status = rm_table_commits(&call->table, collect_layout, &self, err);
    for (size_t i = 0; i < self.count; i++) {
        if (status == ROWMILL_OK && self.count - i <= (uint64_t)most)
            status = write_layout(call, self.layouts[i].layout, self.layouts[i].time, err);
        rm_layout_release(self.layouts[i].layout);
    }
    return status;
}

enum { DUMP, SET, HISTORY, ACTIONS };

static const rm_option dump_options[] = {
    {"as-of", "COMMIT|TIME", "dump the layout as it was then", false}, {0}};
static const rm_option set_options[] = {
    {"layout", "FILE", "the update, for set; - is stdin", false},
    {"dry-run", NULL, "check the update, and change nothing", false},
    {0}};
static const rm_option history_options[] = {
    {"max-versions", "N|all", "how many of the newest layouts history shows (default: all)", false},
    {0}};

static rowmill_status run_layout(rm_call *call, rowmill_error *err)
{
    static const char *const actions[ACTIONS] = {"dump", "set", "history"};
    static const rm_option *const own_options[ACTIONS] = {dump_options, set_options,
                                                          history_options};
    const char *given = rm_flag(call, "do");
    const ptrdiff_t action = given ? rm_names_find(actions, ACTIONS, given) : DUMP;

    if (action < 0)
        return rm_fail(err, ROWMILL_INVALID, "--do takes dump, set or history, not \"%s\"",
                       rm_excerpt_of(rm_text(given)).text);
    for (ptrdiff_t other = 0; other < ACTIONS; other++)
        if (other != action)
            RM_TRY(rm_refuse_options(call, own_options[other],
                                     rm_path_of("only for --do=%s", actions[other]).text, err));
    RM_TRY(rm_call_named_table(call, err));
    return action == DUMP  ? dump_layout(call, err)
           : action == SET ? set_layout(call, err)
                           : show_history(call, err);
}

const rm_command rm_layout_command = {
    .name = "layout",
    .arguments = "TABLE",
    .summary = "Dump a table's layout as JSON, set it, or show its history",
    .details = "To change a layout, edit its dump and set that. History is oldest first.",
    .examples = "layout users --write-to=users\n"
                "layout users --do=set --layout=users.json\n"
                "layout users --do=history --max-versions=3",
    .most_arguments = 1,
    .options = {(const rm_option[]){
                    {"do", "ACTION", "dump (default), set or history", false},
                    {"write-to", "STEM", "write STEM.json, or for history STEM-TIMESTAMP.json",
                     false},
                    {0},
                },
                dump_options, set_options, history_options, rm_table_flag},
    .run = run_layout,
};
