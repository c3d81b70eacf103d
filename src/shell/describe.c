/* DESCRIBE and SHOW TABLES, laid out as Kiji's shell does. */
#include "shell/grammar.h"

#include "data/json_text.h"
#include "store/schemas.h"

#include <inttypes.h>

#define SCHEMAS_SHOWN 5

void rm_put_visible(rm_buffer *out, const char *text)
{
    char *room = rm_buffer_room(out, rm_json_room(strlen(text)));

    if (room)
        out->size += (size_t)(rm_format_visible(room, rm_text(text), false) - room);
}

static void put_line(rm_buffer *out, const char *start, const char *text, const char *end)
{
    rm_put_text(out, start);
    rm_put_visible(out, text);
    rm_put_text(out, end);
}

static void put_extended_label(rm_buffer *out, const rm_label *label, const char *indent)
{
    for (uint32_t a = 0; a < label->alias_count; a++)
        rm_put_format(out, "%sAlias: %s\n", indent, label->aliases[a]);
    if (label->disabled)
        rm_put_format(out, "%sDisabled\n", indent);
}

static void put_schema_counts(rm_buffer *out, const rm_layout *layout, const rm_column *column,
                              const char *indent, bool extended)
{
    if (column->counter) {
        rm_put_format(out, "%sSchema: (counter)\n", indent);
        return;
    }
    if (*column->awaited_class)
        rm_put_format(out, "%sSchema class: %s (not registered yet)\n", indent,
                      column->awaited_class);
    if (column->default_reader != RM_NO_SCHEMA)
        rm_put_format(out, "%sDefault reader schema: %s\n", indent,
                      rm_layout_schema_text(layout, column->default_reader));
    rm_put_format(out, "%s%u reader schema(s) available.\n%s%u writer schema(s) available.\n",
                  indent, column->readers.count, indent, column->writers.count);
    if (extended)
        rm_put_format(out, "%sValidation: %s\n%sStorage: %s\n", indent,
                      rm_term_of(rm_validation_terms, column->validation)->ddl, indent,
                      rm_term_of(rm_storage_terms, column->storage)->ddl);
    if (column->inferred)
        rm_put_format(out, "%sThe type is inferred, so an import may widen it.\n", indent);
}

static void put_family(rm_buffer *out, const rm_layout *layout, const rm_family *family,
                       bool extended)
{
    rm_put_format(out, "\nColumn family: %s%s\n", family->label.name,
                  family->is_map ? " (Map-type)" : "");
    if (*family->label.description)
        put_line(out, "\tDescription: ", family->label.description, "\n");
    if (extended) {
        rm_put_format(out, "\tIn locality group: %s\n",
                      rm_layout_group(layout, family->group)->label.name);
        put_extended_label(out, &family->label, "\t");
    }
    for (uint32_t c = 0; c < layout->column_count; c++) {
        const rm_column *column = &layout->columns[c];
        if (column->family != family->label.id)
            continue;
        if (!family->is_map) {
            rm_put_format(out, "\tColumn %s:", family->label.name);
            rm_put_visible(out, column->label.name);
            put_line(out, " (", column->label.description, ")\n");
        }
        if (extended)
            put_extended_label(out, &column->label, "\t\t");
        put_schema_counts(out, layout, column, family->is_map ? "\t" : "\t\t", extended);
    }
}

static void put_settings(rm_buffer *out, const rm_layout *layout)
{
    rm_put_text(out, "Row key format: ");
    rm_put_key_format(out, layout);
    rm_put_format(out,
                  "\nLayout id: %u\nHistory: %" PRId64 " seconds\nValidation of new columns: %s\n",
                  layout->version, layout->history_ms / 1000,
                  rm_term_of(rm_validation_terms, layout->validation)->ddl);
    if (layout->max_file_size)
        rm_put_format(out, "Max file size: %" PRId64 "\n", layout->max_file_size);
    if (layout->memstore_flush_size)
        rm_put_format(out, "Memstore flush size: %" PRId64 "\n", layout->memstore_flush_size);
    if (layout->inferred)
        rm_put_text(out, "Imports and producers may add columns.\n");
}

static void put_table(rm_buffer *out, const rm_layout *layout, const char *name, bool extended)
{
    rm_put_format(out, "Table: %s", name);
    put_line(out, " (", layout->description, ")\nRow key:\n");
    for (uint32_t p = 0; p < layout->key.count; p++) {
        rm_put_byte(out, '\t');
        rm_put_key_part(out, layout, p, ": ");
        rm_put_byte(out, '\n');
    }
    if (rm_layout_hides_keys(layout))
        rm_put_text(out, "\t(only its hash is stored)\n");
    if (layout->key_kind == RM_KEY_NUMBERED)
        rm_put_text(out, "\t(imports number the rows)\n");
    if (extended)
        put_settings(out, layout);
    for (uint32_t f = 0; f < layout->family_count; f++)
        put_family(out, layout, &layout->families[f], extended);
    for (uint32_t g = 0; extended && g < layout->group_count; g++) {
        const rm_group *group = &layout->groups[g];
        rm_put_format(out, "\nLocality group: %s\n\t", group->label.name);
        if (*group->label.description)
            put_line(out, "Description: ", group->label.description, "\n\t");
        rm_put_group_properties(out, group, "\n\t");
        rm_put_byte(out, '\n');
    }
}

static rowmill_status describe_schemas(rm_ddl *ddl, rm_element kind, rowmill_error *err)
{
    static const rm_term roles[] = {
        {"READER", "READER", 0}, {"WRITER", "WRITER", 1}, {"RECORDED", "RECORDED", 2}, {0}};
    static const char *const headings[] = {"Reader", "Writer", "Recorded"};
    rm_buffer *out = ddl->shell->out;
    int64_t most = SCHEMAS_SHOWN;
    rm_column *column;
    rm_target target;
    unsigned role;

    RM_TRY(rm_take_element(ddl, kind, false, &target, err));
    RM_TRY(rm_target_column(ddl, target, &column, err));
    RM_TRY(rm_expect(ddl, "SHOW", err));
    if (rm_take_term(ddl, roles, &role, err) != ROWMILL_OK) {
        RM_TRY(rm_take_number(ddl, 1, RM_UNLIMITED, &most, err));
        RM_TRY(rm_take_term(ddl, roles, &role, err));
    }
    RM_TRY(rm_expect(ddl, "SCHEMAS", err));
    RM_TRY(rm_take_end(ddl, err));

    const rm_schema_set set =
        (const rm_schema_set[]){column->readers, column->writers, column->recorded}[role];
    rm_put_format(out, "Table: %s\nColumn: %s", ddl->table.id.table,
                  rm_layout_family(ddl->layout, column->family)->label.name);
    put_line(out, rm_column_is_map(column) ? "" : ":", column->label.name, "\n");
    rm_put_format(out, "%s schemas:\n", headings[role]);
    for (uint32_t i = set.count; i-- > 0 && most-- > 0;)
        rm_put_format(out, "%s[%u]: %s\n", set.numbers[i] == column->default_reader ? "(*) " : "",
                      rm_schema_id(set.numbers[i]),
                      rm_layout_schema_text(ddl->layout, set.numbers[i]));
    return ROWMILL_OK;
}

rowmill_status rm_describe_statement(rm_ddl *ddl, rowmill_error *err)
{
    const bool extended = rm_accept(ddl, "EXTENDED");

    RM_TRY(rm_take_table(ddl, err));
    RM_TRY(rm_hold_layout(ddl, err));
    if (rm_accept(ddl, "COLUMN"))
        return describe_schemas(ddl, RM_ELEMENT_COLUMN, err);
    if (rm_accept(ddl, "FAMILY"))
        return describe_schemas(ddl, RM_ELEMENT_FAMILY, err);
    RM_TRY(rm_take_end(ddl, err));
    put_table(ddl->shell->out, ddl->layout, ddl->table.id.table, extended);
    return ROWMILL_OK;
}

rowmill_status rm_show_tables_statement(rm_ddl *ddl, rowmill_error *err)
{
    rm_shell *shell = ddl->shell;
    size_t width = strlen("Table");
    rm_listing tables;

    RM_TRY(rm_take_end(ddl, err));
    RM_TRY(rm_check_instance(shell->runtime, shell->instance, err));
    RM_TRY(rm_list_tables(shell->runtime, shell->instance, &ddl->arena, &tables, err));
    if (tables.count == 0) {
        rm_put_text(shell->out, "(No tables available)\n");
        return ROWMILL_OK;
    }
    for (size_t t = 0; t < tables.count; t++)
        width = RM_MAX(width, strlen(tables.names[t]));
    rm_put_format(shell->out, "%-*s\tDescription\n", (int)width, "Table");
    rm_put_repeated(shell->out, '=', width);
    rm_put_text(shell->out, "\t===========\n");
    for (size_t t = 0; t < tables.count; t++) {
        RM_TRY(rm_open_table(ddl, tables.names[t], err));
        RM_TRY(rm_hold_layout(ddl, err));
        const char *description = ddl->layout->description;
        rm_put_format(shell->out, "%-*s", *description ? (int)width : 0, tables.names[t]);
        put_line(shell->out, *description ? "\t" : "", description, "\n");
    }
    return ROWMILL_OK;
}
