#include "store/layout_classes.h"

#include "base/names.h"
#include "store/admin.h"
#include "store/layout_text.h"
#include "store/schemas.h"

#define SUFFIX ".avsc"
#define HOW_TO_REGISTER                                                                        \
    "register its Avro schema with `rowmill register-schema FILE.avsc`, or in the shell with " \
    "REGISTER SCHEMA FROM FILE 'FILE.avsc'"

/* No table can have this folder's name. */
static rm_path folder_of(const rm_runtime *runtime, const char *instance)
{
    return rm_path_of("%s/.classes", rm_instance_path(runtime, instance).text);
}

static rm_path path_of(const rm_runtime *runtime, const char *instance, const char *name)
{
    return rm_path_of("%s/%s" SUFFIX, folder_of(runtime, instance).text, name);
}

static rowmill_status check_name(const char *name, rowmill_error *err)
{
    bool valid = strlen(name) <= RM_NAME_LIMIT;

    for (const char *part = name; valid; part++) {
        const size_t size = strcspn(part, ".");
        valid = rm_is_identifier(rm_bytes(part, size));
        if (valid && !*(part += size))
            return ROWMILL_OK;
    }
    return rm_fail(err, ROWMILL_BAD_DATA,
                   "invalid class name %s: write an Avro type's full name, such as "
                   "com.example.User, in at most %d characters",
                   rm_excerpt_of(rm_text(name)).text, RM_NAME_LIMIT);
}

rowmill_status rm_list_classes(rm_runtime *runtime, const char *instance, rm_arena *arena,
                               rm_listing *out, rowmill_error *err)
{
    size_t kept = 0;

    RM_TRY(rm_check_instance(runtime, instance, err));
    const rowmill_status status =
        rm_fs_list(runtime->env, folder_of(runtime, instance).text, arena, out, err);
    for (size_t i = 0; i < out->count; i++) {
        const char *name = out->names[i], *dot = strrchr(name, '.');
        if (name[0] != '.' && dot && strcmp(dot, SUFFIX) == 0)
            RM_NEED(out->names[kept++] =
                        rm_arena_copy(arena, rm_bytes(name, (size_t)(dot - name))));
    }
    out->count = kept;
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

static rowmill_status load_schema(rm_env *env, const char *path, rm_arena *arena,
                                  const rm_schema **out, rowmill_error *err)
{
    rowmill_bytes text;
    const rm_json *json;

    RM_TRY(rm_load_definition(env, path, arena, &text, err));
    RM_TRY(rm_descriptor_parse(text, path, arena, &json, err));
    const rowmill_status status = rm_schema_from_json(json, arena, out, err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "%s: ", path);
    return status;
}

rowmill_status rm_class_schema(const rm_table *table, rm_layout *layout, const char *name,
                               uint32_t *schema, rowmill_error *err)
{
    const rm_schema *found;
    rm_arena arena = {0};

    RM_TRY(check_name(name, err));
    rowmill_status status =
        load_schema(table->runtime->env, path_of(table->runtime, table->id.instance, name).text,
                    &arena, &found, err);
    if (status == ROWMILL_OK)
        status = rm_layout_add_schema(layout, found, schema, err);
    else if (status == ROWMILL_NOT_FOUND)
        rm_error_set(err, status, "class %s is not known in instance \"%s\"; " HOW_TO_REGISTER,
                     name, table->id.instance);
    rm_arena_free(&arena);
    return status;
}

rowmill_status rm_column_use_class(const rm_table *table, rm_layout *layout, rm_column *column,
                                   const char *name, rowmill_error *err)
{
    uint32_t schema;
    const rowmill_status status = rm_class_schema(table, layout, name, &schema, err);

    if (status == ROWMILL_NOT_FOUND && (*column->awaited_class || !column->recorded.count))
        return rm_layout_set_text(layout, &column->awaited_class, name, err);
    RM_TRY(status);
    column->awaited_class = "";
    return rm_column_add_schema(layout, column, schema, RM_ALL_ROLES, err);
}

void rm_note_awaited_classes(const rm_table *table, const rm_layout *layout,
                             const rm_layout *before)
{
    for (uint32_t c = 0; c < layout->column_count; c++) {
        const rm_column *column = &layout->columns[c];
        if (!*column->awaited_class)
            continue;
        const rm_column *was = before ? rm_layout_column(before, column->label.id) : NULL;
        if (!was || strcmp(was->awaited_class, column->awaited_class) != 0)
            rm_note(table->runtime, "%s has no schema until class %s is known; " HOW_TO_REGISTER,
                    rm_title_of(layout, RM_ELEMENT_COLUMN, &column->label).text,
                    column->awaited_class);
    }
}

typedef struct class_list {
    rm_arena *arena;
    rm_listing *names;
    const rm_schema **schemas;
    size_t count;
} class_list;

static rowmill_status collect(class_list *list, const rm_schema *schema, rowmill_error *err)
{
    if (schema->name) {
        for (size_t i = 0; i < list->count; i++)
            if (list->schemas[i] == schema)
                return ROWMILL_OK;
        RM_TRY(check_name(schema->name, err));
        RM_PUSH(list->schemas, list->count, list->arena, schema);
        RM_PUSH(list->names->names, list->names->count, list->arena, schema->name);
    }
    for (uint32_t p = 0; p < schema->count; p++)
        if (schema->parts[p].schema)
            RM_TRY(collect(list, schema->parts[p].schema, err));
    return ROWMILL_OK;
}

static rowmill_status store(rm_runtime *runtime, const char *instance, const rm_schema *schema,
                            rowmill_error *err)
{
    rm_buffer text = {0};

    rm_put_schema(&text, schema);
    rm_put_byte(&text, '\n');
    const rowmill_status status =
        text.failed ? rm_no_memory(err)
                    : rm_fs_replace(runtime->env, path_of(runtime, instance, schema->name).text,
                                    rm_buffer_bytes(&text), err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status give_classes(void *context, rm_layout *layout, rowmill_error *err)
{
    for (uint32_t c = 0; c < layout->column_count; c++) {
        rm_column *column = &layout->columns[c];
        if (!*column->awaited_class)
            continue;
        RM_TRY(rm_column_use_class(context, layout, column, column->awaited_class, err));
        RM_TRY(rm_column_settle(layout, column, err));
    }
    return ROWMILL_OK;
}

static rowmill_status update_table(rm_runtime *runtime, const char *instance, const char *name,
                                   rowmill_error *err)
{
    rm_table table;
    rowmill_status status =
        rm_table_open(runtime, rm_path_of("%s/%s", instance, name).text, &table, err);

    if (status == ROWMILL_OK)
        status = rm_table_alter(&table, give_classes, &table, "register-schema", err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "the schema is registered, but table \"%s\" did not take it: ", name);
    rm_table_close(&table);
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

rowmill_status rm_register_classes(rm_runtime *runtime, const char *instance, const char *path,
                                   rm_arena *arena, rm_listing *names, rowmill_error *err)
{
    class_list list = {.arena = arena, .names = names};
    const rm_schema *schema;
    rm_listing tables;

    *names = (rm_listing){0};
    RM_TRY(rm_check_instance(runtime, instance, err));
    RM_TRY(load_schema(runtime->env, path, arena, &schema, err));
    RM_TRY(collect(&list, schema, err));
    if (list.count == 0)
        return rm_fail(err, ROWMILL_BAD_DATA, "%s defines no record, enum or fixed to register",
                       path);
    RM_TRY(rm_fs_make_folders(runtime->env, folder_of(runtime, instance).text, err));
    for (size_t i = 0; i < list.count; i++)
        RM_TRY(store(runtime, instance, list.schemas[i], err));
    RM_TRY(rm_list_tables(runtime, instance, arena, &tables, err));
    for (size_t t = 0; t < tables.count; t++)
        RM_TRY(update_table(runtime, instance, tables.names[t], err));
    return ROWMILL_OK;
}
