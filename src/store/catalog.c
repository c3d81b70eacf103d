/* Where instances and tables live under the home folder, and what they may be called. */
#include "store/table.h"

#include "base/names.h"

#include <stdio.h>
#include <stdlib.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Copies the part of `*text` before the next slash, and moves past both. */
static rowmill_status take_name(const char **text, bool is_table, char *out, rowmill_error *err)
{
    const size_t size = strcspn(*text, "/");

    if (size == 0 || size > RM_NAME_LIMIT || strspn(*text, NAME_CHARACTERS) < size ||
        (is_table && rm_is_digit(**text)))
        return rm_fail(
            err, ROWMILL_INVALID,
            "\"%s\" cannot be the name of %s: use up to %d letters, digits and underscores%s",
            rm_excerpt_of(rm_bytes(*text, size)).text, is_table ? "a table" : "an instance",
            RM_NAME_LIMIT, is_table ? ", not starting with a digit" : "");
    memcpy(out, *text, size);
    out[size] = '\0';
    *text += size + ((*text)[size] == '/');
    return ROWMILL_OK;
}

rowmill_status rm_table_name_parse(const char *text, rm_table_name *out, rowmill_error *err)
{
    static const char scheme[] = "kiji://";
    const bool is_uri = rm_starts_with(rm_text(text), rm_text(scheme));
    const char *rest = is_uri ? strchrnul(text + strlen(scheme), '/') : text;

    *out = (rm_table_name){.instance = RM_DEFAULT_INSTANCE};
    rest += is_uri && *rest;
    const char *slash = strchr(rest, '/');
    if (is_uri && (!slash || !slash[1]))
        return rm_fail(err, ROWMILL_INVALID,
                       "\"%s\" names no table: write kiji://.env/INSTANCE/TABLE",
                       rm_excerpt_of(rm_text(text)).text);
    if (slash && slash[1])
        RM_TRY(take_name(&rest, false, out->instance, err));
    RM_TRY(take_name(&rest, true, out->table, err));
    out->columns = *rest ? rest : NULL;
    return ROWMILL_OK;
}

rm_path rm_instance_path(const rm_runtime *runtime, const char *instance)
{
    return rm_path_of("%s/tables/%s", runtime->home, instance);
}

rm_path rm_instance_tombstone(const rm_runtime *runtime, const char *instance)
{
    return rm_path_of("%s/.dropped", rm_instance_path(runtime, instance).text);
}

/* The entries of a folder that could be names. A missing folder has none. */
static rowmill_status list_names(rm_env *env, const char *folder, rm_arena *arena, rm_listing *out,
                                 rowmill_error *err)
{
    const rowmill_status status = rm_fs_list(env, folder, arena, out, err);
    size_t kept = 0;

    for (size_t i = 0; i < out->count; i++)
        if (out->names[i][strspn(out->names[i], NAME_CHARACTERS)] == '\0')
            out->names[kept++] = out->names[i];
    out->count = kept;
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

rowmill_status rm_list_tables(rm_runtime *runtime, const char *instance, rm_arena *arena,
                              rm_listing *out, rowmill_error *err)
{
    const rm_path folder = rm_instance_path(runtime, instance);
    size_t kept = 0;

    RM_TRY(list_names(runtime->env, folder.text, arena, out, err));
    for (size_t i = 0; i < out->count; i++) {
        const rm_path table = rm_path_of("%s/%s", folder.text, out->names[i]);
        size_t records = rm_hint_read(runtime->env, table.text) != 0;
        uint64_t *sequences;

        /* An import that never finished leaves a folder without records. */
        if (!records)
            RM_TRY(rm_log_list(runtime->env, table.text, arena, &sequences, &records, err));
        if (records)
            out->names[kept++] = out->names[i];
    }
    out->count = kept;
    return ROWMILL_OK;
}

/* ROWMILL_NOT_FOUND if it was, and no writer has made a table in it since. */
static rowmill_status check_not_dropped(rm_runtime *runtime, const char *instance,
                                        rowmill_error *err)
{
    rm_arena arena = {0};
    rm_listing tables;
    rm_file_info info;
    rowmill_status status =
        rm_is_remote(runtime->home)
            ? rm_fs_stat(runtime->env, rm_instance_tombstone(runtime, instance).text, &info, err)
            : ROWMILL_NOT_FOUND;

    if (status != ROWMILL_OK)
        return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
    status = rm_list_tables(runtime, instance, &arena, &tables, err);
    rm_arena_free(&arena);
    return status == ROWMILL_OK && tables.count == 0 ? ROWMILL_NOT_FOUND : status;
}

static rowmill_status find_instances(rm_runtime *runtime, rm_arena *arena, rm_listing *out,
                                     rowmill_error *err)
{
    size_t kept = 0;

    RM_TRY(list_names(runtime->env, rm_instance_path(runtime, "").text, arena, out, err));
    for (size_t i = 0; i < out->count; i++) {
        const rowmill_status status = check_not_dropped(runtime, out->names[i], err);
        if (status == ROWMILL_NOT_FOUND)
            continue;
        RM_TRY(status);
        out->names[kept++] = out->names[i];
    }
    out->count = kept;
    return ROWMILL_OK;
}

rowmill_status rm_list_instances(rm_runtime *runtime, rm_arena *arena, rm_listing *out,
                                 rowmill_error *err)
{
    rm_listing found;
    size_t next = 0;

    RM_TRY(find_instances(runtime, arena, &found, err));
    *out = (rm_listing){0};
    RM_NEW(out->names, arena, found.count + 1);
    while (next < found.count && strcmp(found.names[next], RM_DEFAULT_INSTANCE) < 0)
        out->names[out->count++] = found.names[next++];
    if (next == found.count || strcmp(found.names[next], RM_DEFAULT_INSTANCE) != 0)
        out->names[out->count++] = RM_DEFAULT_INSTANCE;
    while (next < found.count)
        out->names[out->count++] = found.names[next++];
    return ROWMILL_OK;
}

rowmill_status rm_check_instance(rm_runtime *runtime, const char *instance, rowmill_error *err)
{
    rm_arena arena = {0};
    rowmill_error ignored;
    rm_file_info info;
    rm_listing all;

    if (strcmp(instance, RM_DEFAULT_INSTANCE) == 0)
        return ROWMILL_OK;
    rowmill_status status =
        rm_fs_stat(runtime->env, rm_instance_path(runtime, instance).text, &info, err);
    if (status == ROWMILL_OK)
        status = check_not_dropped(runtime, instance, err);
    if (status != ROWMILL_NOT_FOUND)
        return status;
    rm_error_set(err, status, "no instance \"%s\"", instance);
    if (rm_list_instances(runtime, &arena, &all, &ignored) == ROWMILL_OK)
        rm_suggest_among(all.names, all.count, instance, err);
    rm_arena_free(&arena);
    return status;
}

rowmill_status rm_no_such_table(const rm_table *table, rowmill_error *err)
{
    rm_arena arena = {0};
    rowmill_error ignored;
    rm_listing all;

    RM_TRY(rm_check_instance(table->runtime, table->id.instance, err));
    rm_error_set(err, ROWMILL_NOT_FOUND, "no table \"%s\"", table->name);
    if (rm_list_tables(table->runtime, table->id.instance, &arena, &all, &ignored) == ROWMILL_OK &&
        all.count)
        rm_suggest_among(all.names, all.count, table->id.table, err);
    else
        rm_error_append(err, " in %s", table->runtime->home);
    rm_arena_free(&arena);
    return ROWMILL_NOT_FOUND;
}

rowmill_status rm_table_open(rm_runtime *runtime, const char *name, rm_table *table,
                             rowmill_error *err)
{
    *table = (rm_table){.runtime = runtime};
    pthread_mutex_init(&table->mutex, NULL);
    RM_TRY(rm_table_name_parse(name, &table->id, err));
    const bool plain = strcmp(table->id.instance, RM_DEFAULT_INSTANCE) == 0;
    snprintf(table->name, sizeof table->name, "%s%s%s", plain ? "" : table->id.instance,
             plain ? "" : "/", table->id.table);
    table->folder =
        rm_path_of("%s/%s", rm_instance_path(runtime, table->id.instance).text, table->id.table);
    return ROWMILL_OK;
}

rowmill_status rm_table_open_whole(rm_runtime *runtime, const char *name, rm_table *table,
                                   rowmill_error *err)
{
    RM_TRY(rm_table_open(runtime, name, table, err));
    return table->id.columns
               ? rm_fail(err, ROWMILL_INVALID, "\"%s\" names columns, not just a table",
                         rm_excerpt_of(rm_text(name)).text)
               : ROWMILL_OK;
}

void rm_table_close(rm_table *table)
{
    rm_snapshot_release(table->latest);
    table->latest = NULL;
}

void rm_table_open_at(rm_runtime *runtime, const char *folder, rm_table *table)
{
    *table = (rm_table){
        .runtime = runtime, .id.instance = RM_DEFAULT_INSTANCE, .folder = rm_path_of("%s", folder)};
    pthread_mutex_init(&table->mutex, NULL);
    snprintf(table->name, sizeof table->name, "%s", folder);
}

rowmill_status rm_table_name_columns(const rm_table_name *name, rm_arena *arena,
                                     const char ***columns, size_t *count, rowmill_error *err)
{
    *count = 0;
    for (const char *rest = name->columns; rest && *rest;) {
        const size_t size = strcspn(rest, ",");
        const char *copy = rm_arena_copy(
            arena, rm_bytes(rest, size - (size && !rest[size] && rest[size - 1] == '/')));
        RM_NEED(copy);
        RM_PUSH(*columns, *count, arena, copy);
        rest += size + (rest[size] != '\0');
    }
    return ROWMILL_OK;
}
