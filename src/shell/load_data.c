/* LOAD DATA. */
#include "shell/grammar.h"

#include "jobs/job_history.h"

#include <inttypes.h>

static rowmill_status take_field(rm_ddl *ddl, void *context, rowmill_error *err)
{
    rm_texts *fields = context;
    const char *name;

    RM_TRY(rm_take_dotted_name(ddl, "a field's name", &name, err));
    RM_PUSH(fields->items, fields->count, &ddl->arena, name);
    return ROWMILL_OK;
}

static rowmill_status take_family(rm_ddl *ddl, const char **name, rowmill_error *err)
{
    RM_TRY(rm_offer_elements(ddl, RM_ELEMENT_FAMILY, RM_NO_ELEMENT, err));
    return rm_take_name(ddl, "a family's name", name, err);
}

static rowmill_status take_column(rm_ddl *ddl, rm_bulk_import *import, const char *field,
                                  rowmill_error *err)
{
    const size_t start = ddl->at;
    const char *family, *qualifier;

    RM_TRY(take_family(ddl, &family, err));
    RM_TRY(rm_expect(ddl, ":", err));
    const rm_label *known = rm_find_element(ddl->layout, RM_ELEMENT_FAMILY, RM_NO_ELEMENT, family);
    if (known)
        RM_TRY(rm_offer_elements(ddl, RM_ELEMENT_COLUMN, known->id, err));
    RM_TRY(rm_take_name(ddl, "a qualifier", &qualifier, err));
    ddl->blamed = start;
    return rm_bulk_map(import, field, family, qualifier, err);
}

static rowmill_status take_default_family(rm_ddl *ddl, rm_import_job *job, rowmill_error *err)
{
    if (job->default_family)
        return rm_fail(err, ROWMILL_BAD_DATA, "DEFAULT FAMILY is given twice");
    RM_TRY(take_family(ddl, &job->default_family, err));
    if (ddl->layout->inferred ||
        rm_find_element(ddl->layout, RM_ELEMENT_FAMILY, RM_NO_ELEMENT, job->default_family))
        return ROWMILL_OK;
    return rm_no_such_element(ddl->layout, RM_ELEMENT_FAMILY, RM_NO_ELEMENT, job->default_family,
                              err);
}

static rowmill_status take_mapped(rm_ddl *ddl, void *context, rowmill_error *err)
{
    rm_bulk_import *import = context;
    rm_import_job *job = &import->job;
    rm_texts fields = {0};

    ddl->blamed = ddl->at;
    if (rm_accept(ddl, "DEFAULT FAMILY"))
        return take_default_family(ddl, job, err);
    const bool several = rm_accept(ddl, "(");
    RM_TRY(several ? rm_take_items(ddl, take_field, &fields, err) : take_field(ddl, &fields, err));
    RM_TRY(rm_expect(ddl, "=>", err));
    ddl->blamed = ddl->at;
    if (rm_accept(ddl, "$ENTITY")) {
        if (job->key.count)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "$ENTITY is given twice; for a key of several components, write "
                           "(a, b) => $ENTITY");
        job->key = fields;
        return ROWMILL_OK;
    }
    if (several || !fields.items)
        return rm_unexpected(ddl, err);
    if (!rm_accept(ddl, "$TIMESTAMP"))
        return take_column(ddl, import, fields.items[0], err);
    if (job->timestamp)
        return rm_fail(err, ROWMILL_BAD_DATA, "$TIMESTAMP is given twice");
    job->timestamp = fields.items[0];
    return ROWMILL_OK;
}

static rowmill_status accept_mapping(rm_ddl *ddl, rm_bulk_import *import, rowmill_error *err)
{
    const size_t start = ddl->at;
    rm_texts fields = {0};

    if (!(import->has_mapping = rm_accept(ddl, "MAP FIELDS")))
        return ROWMILL_OK;
    if (rm_accept(ddl, "("))
        RM_TRY(rm_take_items(ddl, take_field, &fields, err));
    import->job.input.fields = fields.items;
    import->job.input.field_count = fields.count;
    RM_TRY(rm_expect(ddl, "AS (", err));
    RM_TRY(rm_take_items(ddl, take_mapped, import, err));
    ddl->blamed = start;
    if (import->job.key.count == 0 && ddl->layout->key_kind != RM_KEY_NUMBERED)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the mapping needs the row key: add field => $ENTITY");
    return ROWMILL_OK;
}

static rowmill_status add_setting(rm_bulk_import *import, rm_setting setting, rowmill_error *err)
{
    rm_settings *settings = &import->job.hosting.settings;

    RM_PUSH(settings->items, settings->count, import->arena, setting);
    return ROWMILL_OK;
}

static rowmill_status take_setting(rm_ddl *ddl, void *context, rowmill_error *err)
{
    rm_setting setting;

    RM_TRY(rm_take_string(ddl, "a key in single quotes", &setting.key, err));
    RM_TRY(rm_expect(ddl, "=", err));
    RM_TRY(rm_take_string(ddl, "a value in single quotes", &setting.value, err));
    return add_setting(context, setting, err);
}

/* Either way the load is one commit, so nothing is ever put in the folder. */
static rowmill_status accept_route(rm_ddl *ddl, rowmill_error *err)
{
    rm_file_info info;
    const char *path;

    if (rm_accept(ddl, "DIRECT") || !rm_accept(ddl, "THROUGH PATH"))
        return ROWMILL_OK;
    RM_TRY(rm_take_string(ddl, "a path in single quotes", &path, err));
    const rowmill_status status =
        rm_fs_stat(ddl->shell->runtime->env, rm_plain_path(path), &info, err);
    if (status == ROWMILL_OK)
        return rm_fail(err, ROWMILL_EXISTS, "%s already exists; name a new folder, or use DIRECT",
                       rm_excerpt_of(rm_text(path)).text);
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

static rowmill_status take_clauses(rm_ddl *ddl, rm_bulk_import *import, rowmill_error *err)
{
    rm_setting separator = {.key = RM_SEPARATOR_KEY};

    import->job.hosting = ddl->shell->hosting;
    import->job.hosting.settings = (rm_settings){0};
    for (size_t s = 0; s < ddl->shell->hosting.settings.count; s++)
        RM_TRY(add_setting(import, ddl->shell->hosting.settings.items[s], err));
    RM_TRY(accept_route(ddl, err));
    if (rm_accept(ddl, "FIELDS TERMINATED BY")) {
        RM_TRY(rm_take_string(ddl, "a character in single quotes", &separator.value, err));
        RM_TRY(add_setting(import, separator, err));
    }
    if (rm_accept(ddl, "USING"))
        RM_TRY(rm_take_string(ddl, "an importer in single quotes", &import->importer, err));
    RM_TRY(accept_mapping(ddl, import, err));
    if (rm_accept(ddl, "PROPERTIES ("))
        RM_TRY(rm_take_items(ddl, take_setting, import, err));
    return rm_take_end(ddl, err);
}

static rowmill_status agree_on_statement(rm_shell *shell, rowmill_bytes *text, rowmill_error *err)
{
    rm_agreement statement = rm_agree(shell->runtime, "statement");

    *text = rm_wire_bytes(&statement.wire, *text);
    rm_wire_plain(&statement.wire, shell->instance, sizeof shell->instance);
    return rm_agreed(&statement, ROWMILL_OK, err);
}

rowmill_status rm_shell_execute(rm_shell *shell, rowmill_error *err)
{
    rm_script script = {.ends_freely = true};

    shell->bulk_import = true;
    RM_TRY(agree_on_statement(shell, &script.text, err));
    return rm_shell_run(shell, &script, err);
}

typedef struct loading {
    const rm_ddl *ddl;
    rm_bulk_import *import;
} loading;

static rowmill_status load(void *context, rowmill_error *err)
{
    const rm_ddl *ddl = ((loading *)context)->ddl;
    rowmill_bytes text = {ddl->text.data + ddl->start, ddl->at - ddl->start};

    RM_TRY(agree_on_statement(ddl->shell, &text, err));
    return rm_bulk_run(((loading *)context)->import, err);
}

static rowmill_status load_recorded(const rm_ddl *ddl, rm_bulk_import *import, rowmill_error *err)
{
    rm_job_entry entry = {"LOAD DATA", import->table->name, import->table->id.instance, {0}};
    rm_settings *all = &entry.configuration;

    RM_PUSH(all->items, all->count, import->arena,
            ((rm_setting){"infile", import->job.input.paths[0]}));
    if (import->importer)
        RM_PUSH(all->items, all->count, import->arena, ((rm_setting){"using", import->importer}));
    for (size_t s = 0; s < import->job.hosting.settings.count; s++)
        RM_PUSH(all->items, all->count, import->arena, import->job.hosting.settings.items[s]);
    return rm_run_recorded(import->table->runtime, &entry, load, &(loading){ddl, import}, err);
}

rowmill_status rm_load_data_statement(rm_ddl *ddl, rowmill_error *err)
{
    const char *path;
    rm_bulk_import import = {
        .table = &ddl->table,
        .arena = &ddl->arena,
        .job = {.input = {.paths = &path, .path_count = 1}, .operation = "LOAD DATA"}};

    if (!ddl->shell->bulk_import)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "LOAD DATA needs its module: run MODULE bulkimport; first");
    RM_TRY(rm_take_string(ddl, "a path in single quotes", &path, err));
    path = rm_plain_path(path);
    if (rm_accept(ddl, "FORMAT"))
        RM_TRY(rm_take_string(ddl, "a format in single quotes", &import.format, err));
    RM_TRY(rm_expect(ddl, "INTO TABLE", err));
    RM_TRY(rm_take_table(ddl, err));
    RM_TRY(rm_hold_layout(ddl, err));
    import.layout = ddl->layout;
    RM_TRY(take_clauses(ddl, &import, err));
    ddl->blamed = ddl->start;
    RM_TRY(load_recorded(ddl, &import, err));
    rm_put_format(ddl->shell->out, "Loaded %" PRId64 " record%s", import.stored,
                  import.stored == 1 ? "" : "s");
    if (import.commit)
        rm_put_format(ddl->shell->out, " as commit %" PRIu64, import.commit);
    rm_put_text(ddl->shell->out, ".\n");
    return ROWMILL_OK;
}
