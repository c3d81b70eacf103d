/* DUMP DDL. A table is one statement, which leaves out whatever the defaults say. */
#include "shell/grammar.h"

#include "store/schemas.h"

#include <inttypes.h>

/* A list in parentheses that is written only if it gets an item. */
typedef struct list {
    rm_buffer *out;
    const char *opening, *separator;
    bool started;
} list;

static rm_buffer *next_item(list *self)
{
    rm_put_text(self->out, self->started ? self->separator : self->opening);
    self->started = true;
    return self->out;
}

static void end_list(const list *self)
{
    rm_put_text(self->out, self->started ? ")" : "");
}

static void put_description(rm_buffer *out, const char *text)
{
    if (*text) {
        rm_put_text(out, " WITH DESCRIPTION ");
        rm_put_quoted(out, text);
    }
}

/* Nothing for 0, which is unset. */
static void put_number(list *properties, const char *name, int64_t number)
{
    if (number)
        rm_put_format(next_item(properties), "%s = %" PRId64, name, number);
}

static void put_switch(list *properties, const char *name, bool on)
{
    if (on)
        rm_put_format(next_item(properties), "%s = TRUE", name);
}

static void put_term(list *properties, const char *start, const rm_term *terms, unsigned value)
{
    rm_put_format(next_item(properties), "%s %s", start, rm_term_of(terms, value)->ddl);
}

static void put_limit(list *properties, const char *name, uint32_t limit, const char *unlimited)
{
    if (limit == RM_UNLIMITED)
        rm_put_format(next_item(properties), "%s = %s", name, unlimited);
    else
        put_number(properties, name, limit);
}

static void put_label_properties(list *properties, const rm_label *label)
{
    list aliases = {properties->out, "ALIASES = (", ", ", false};

    if (label->alias_count)
        next_item(properties);
    for (uint32_t a = 0; a < label->alias_count; a++)
        rm_put_name(next_item(&aliases), label->aliases[a]);
    end_list(&aliases);
    if (label->disabled)
        rm_put_text(next_item(properties), "ENABLED = FALSE");
}

static void put_schemas(list *properties, const rm_layout *layout, const char *opening,
                        const rm_schema_set *set)
{
    list schemas = {properties->out, opening, ", ", false};

    if (set->count)
        next_item(properties);
    for (uint32_t i = 0; i < set->count; i++)
        rm_put_text(next_item(&schemas), rm_layout_schema_text(layout, set->numbers[i]));
    end_list(&schemas);
}

/* A column, or a map family, whose label is then not that of its column. */
static void put_column(rm_buffer *out, const rm_layout *layout, const rm_label *label,
                       const rm_column *column)
{
    const bool plain = !*column->awaited_class && rm_column_is_plain(column);
    list properties = {out, " WITH PROPERTIES (", ", ", false};

    rm_put_name(out, label->name);
    if (column->counter)
        rm_put_text(out, " COUNTER");
    else if (plain)
        rm_put_format(out, " %s", rm_layout_schema_text(layout, column->default_reader));
    else if (*column->awaited_class)
        rm_put_format(out, " CLASS %s", column->awaited_class);
    put_description(out, label->description);
    put_label_properties(&properties, label);
    if (column->validation != layout->validation)
        put_term(&properties, "VALIDATION =", rm_validation_terms, column->validation);
    if (column->storage != RM_STORAGE_UID && !column->counter)
        put_term(&properties, "STORAGE =", rm_storage_terms, column->storage);
    put_switch(&properties, "INFERRED", column->inferred);
    if (!plain) {
        /* In this order, each list keeps its own: a later role implies an earlier one. */
        put_schemas(&properties, layout, "RECORDED = (", &column->recorded);
        put_schemas(&properties, layout, "WRITERS = (", &column->writers);
        put_schemas(&properties, layout, "READERS = (", &column->readers);
        if (column->default_reader != RM_NO_SCHEMA)
            rm_put_format(next_item(&properties), "DEFAULT READER = %s",
                          rm_layout_schema_text(layout, column->default_reader));
    }
    end_list(&properties);
}

static void put_family(rm_buffer *out, const rm_layout *layout, const rm_family *family)
{
    list properties = {out, " WITH PROPERTIES (", ", ", false};
    list columns = {out, " (\n      ", ",\n      ", false};

    rm_put_text(out, family->is_map ? "MAP TYPE FAMILY " : "FAMILY ");
    if (family->is_map) {
        put_column(out, layout, &family->label, rm_map_column(layout, family));
        return;
    }
    rm_put_name(out, family->label.name);
    put_description(out, family->label.description);
    put_label_properties(&properties, &family->label);
    end_list(&properties);
    for (uint32_t c = 0; c < layout->column_count; c++)
        if (layout->columns[c].family == family->label.id)
            put_column(next_item(&columns), layout, &layout->columns[c].label, &layout->columns[c]);
    end_list(&columns);
}

void rm_put_group_properties(rm_buffer *out, const rm_group *group, const char *separator)
{
    list properties = {out, "", separator, false};

    put_limit(&properties, "MAXVERSIONS", group->max_versions, "INFINITY");
    put_limit(&properties, "TTL", group->ttl_seconds, "FOREVER");
    put_switch(&properties, "INMEMORY", group->in_memory);
    if (group->codec != RM_CODEC_NONE)
        put_term(&properties, "COMPRESSED WITH", rm_codec_terms, group->codec);
    put_number(&properties, "BLOCK SIZE", group->block_size);
    if (group->bloom != RM_BLOOM_UNSET)
        put_term(&properties, "BLOOM FILTER =", rm_bloom_terms, group->bloom);
    put_label_properties(&properties, &group->label);
}

static void put_group(rm_buffer *out, const rm_layout *layout, const rm_group *group)
{
    rm_put_name(out, group->label.name);
    put_description(out, group->label.description);
    rm_put_text(out, " (\n    ");
    rm_put_group_properties(out, group, ",\n    ");
    for (uint32_t f = 0; f < layout->family_count; f++) {
        if (layout->families[f].group == group->label.id) {
            rm_put_text(out, ",\n    ");
            put_family(out, layout, &layout->families[f]);
        }
    }
    rm_put_byte(out, ')');
}

static void put_table_properties(rm_buffer *out, const rm_layout *layout)
{
    list properties = {out, "\n  PROPERTIES (", ", ", false};

    if (layout->validation != RM_VALIDATE_DEVELOPER)
        put_term(&properties, "VALIDATION =", rm_validation_terms, layout->validation);
    if (layout->history_ms != RM_DEFAULT_HISTORY_MS)
        rm_put_format(next_item(&properties), "HISTORY = %" PRId64, layout->history_ms / 1000);
    put_number(&properties, "NUMREGIONS", layout->regions);
    put_number(&properties, "MAX FILE SIZE", layout->max_file_size);
    put_number(&properties, "MEMSTORE FLUSH SIZE", layout->memstore_flush_size);
    put_switch(&properties, "INFERRED", layout->inferred);
    put_switch(&properties, "TIMESTAMPED", layout->timestamped);
    end_list(&properties);
}

void rm_put_layout_ddl(rm_buffer *out, const rm_layout *layout, const char *table)
{
    list groups = {out, "\n  WITH LOCALITY GROUP ", ",\n  LOCALITY GROUP ", false};
    list order = {out, "\n  FAMILY ORDER (", ", ", false};
    const bool reordered = !rm_families_follow_groups(layout);

    rm_put_format(out, "CREATE TABLE %s", table);
    put_description(out, layout->description);
    rm_put_text(out, "\n  ROW KEY FORMAT ");
    rm_put_key_format(out, layout);
    put_table_properties(out, layout);
    for (uint32_t g = 0; g < layout->group_count; g++)
        put_group(next_item(&groups), layout, &layout->groups[g]);
    rm_put_text(out, groups.started ? "" : "\n  WITH NO LOCALITY GROUPS");
    for (uint32_t f = 0; reordered && f < layout->family_count; f++)
        rm_put_name(next_item(&order), layout->families[f].label.name);
    end_list(&order);
    rm_put_text(out, ";\n");
}

static rowmill_status dump_table(rm_ddl *ddl, rm_buffer *out, rowmill_error *err)
{
    RM_TRY(rm_hold_layout(ddl, err));
    rm_put_layout_ddl(out, ddl->layout, ddl->table.id.table);
    return rm_buffer_check(out, err);
}

static rowmill_status dump_instance(rm_ddl *ddl, rm_buffer *out, rowmill_error *err)
{
    rm_listing tables;

    RM_TRY(rm_check_instance(ddl->shell->runtime, ddl->shell->instance, err));
    RM_TRY(rm_list_tables(ddl->shell->runtime, ddl->shell->instance, &ddl->arena, &tables, err));
    for (size_t t = 0; t < tables.count; t++) {
        rm_put_text(out, t ? "\n" : "");
        RM_TRY(rm_open_table(ddl, tables.names[t], err));
        RM_TRY(dump_table(ddl, out, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_dump_statement(rm_ddl *ddl, rowmill_error *err)
{
    const bool one = rm_accept(ddl, "FOR TABLE");
    const char *path = NULL;
    rm_buffer text = {0};

    if (one)
        RM_TRY(rm_take_table(ddl, err));
    const size_t subject_at = ddl->blamed;
    if (rm_accept(ddl, "TO FILE"))
        RM_TRY(rm_take_string(ddl, "a path in single quotes", &path, err));
    RM_TRY(rm_take_end(ddl, err));
    rowmill_status status = one ? dump_table(ddl, &text, err) : dump_instance(ddl, &text, err);
    if (status != ROWMILL_OK)
        ddl->blamed = subject_at;
    else if (path)
        status = rm_confirm(
            ddl, rm_fs_replace(ddl->shell->runtime->env, path, rm_buffer_bytes(&text), err),
            ROWMILL_OK);
    else
        rm_put_bytes(ddl->shell->out, rm_buffer_bytes(&text));
    rm_buffer_free(&text);
    return status;
}
