/* Stores, tables and their history. */
#include "api/api.h"

#include "formats/parquet.h"
#include "jobs/import.h"
#include "jobs/job_history.h"
#include "shell/shell.h"
#include "store/check.h"
#include "store/layout_json.h"
#include "store/upkeep.h"

#include <stdlib.h>

static void pass_on_note(void *listener, const char *text)
{
    const rowmill_store *store = listener;

    store->warn(store->context, text);
}

static rowmill_status start(rowmill_store *store, const rowmill_store_options *options,
                            rowmill_error *err)
{
    rm_runtime *runtime = &store->runtime;

    if (options->home && !*options->home)
        return rm_fail(err, ROWMILL_INVALID, "the home is empty");
    *runtime = (rm_runtime){.env = rm_local_env(),
                            .home = options->home,
                            .temp_folder = options->temp_folder,
                            .threads = options->threads,
                            .memory = options->memory,
                            .note = options->warn ? pass_on_note : NULL,
                            .listener = store};
    RM_TRY(rm_runtime_start(runtime, err));
    rm_fs_heed_budget(runtime->memory);
    RM_NEED(runtime->home = rm_arena_copy(&store->arena, rm_text(runtime->home)));
    RM_NEED(runtime->temp_folder = rm_arena_copy(&store->arena, rm_text(runtime->temp_folder)));
    return ROWMILL_OK;
}

rowmill_status rowmill_store_open(const rowmill_store_options *options, rowmill_store **out,
                                  rowmill_error *err)
{
    rowmill_store_options own;
    rm_arena arena = {0};
    rowmill_store *store;

    *out = NULL;
    RM_TRY(rm_take_options(options, &own, sizeof own, err));
    RM_NEW(store, &arena, 1);
    *store =
        (rowmill_store){.references = 1, .arena = arena, .warn = own.warn, .context = own.context};
    const rowmill_status status = start(store, &own, err);
    if (status == ROWMILL_OK)
        *out = store;
    else
        rowmill_store_close(store);
    return status;
}

void rowmill_store_close(rowmill_store *store)
{
    if (!store || --store->references)
        return;
    rm_parquet_rest();
    rm_arena_free(&store->arena);
}

rm_runtime rm_runtime_for_job(const rowmill_store *store)
{
    const rm_runtime *shared = &store->runtime;

    return (rm_runtime){.env = shared->env,
                        .home = shared->home,
                        .temp_folder = shared->temp_folder,
                        .threads = shared->threads,
                        .memory = shared->memory,
                        .note = shared->note,
                        .listener = shared->listener,
                        .mutex = PTHREAD_MUTEX_INITIALIZER};
}

/* Hands over a buffer's text, which is then the caller's to free, and frees the buffer. */
static rowmill_status give_text(rowmill_status status, rm_buffer *text, char **out,
                                rowmill_error *err)
{
    if (out)
        *out = status == ROWMILL_OK && !text->failed
                   ? strndup(rm_buffer_bytes(text).data, text->size)
                   : NULL;
    rm_buffer_free(text);
    return status == ROWMILL_OK && out && !*out ? rm_no_memory(err) : status;
}

rowmill_status rowmill_store_execute(rowmill_store *store, const char *instance, const char *ddl,
                                     char **output, rowmill_error *err)
{
    rm_runtime runtime = rm_runtime_for_job(store);
    rm_buffer text = {0};

    return give_text(rm_run_ddl(&runtime, instance, rm_text(ddl), &text, err), &text, output, err);
}

static rowmill_status create_table(rowmill_store *store, const char *instance,
                                   const char *layout_json, rm_arena *arena, rm_table *table,
                                   rowmill_error *err)
{
    rm_json *layout;

    RM_TRY(rm_json_parse(rm_text(layout_json), true, arena, &layout, NULL, err));
    const rm_json *name = rm_json_member(layout, "name");
    if (!name || name->kind != RM_JSON_STRING || memchr(name->text.data, '/', name->text.size))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the layout needs a \"name\" of letters, digits and underscores");
    RM_TRY(rm_table_open(
        &store->runtime,
        rm_path_of("%s/%s", instance ? instance : RM_DEFAULT_INSTANCE, name->text.data).text, table,
        err));
    return rm_table_create_from_json(table, rm_text(layout_json), NULL, 0, err);
}

rowmill_status rowmill_store_create_table(rowmill_store *store, const char *instance,
                                          const char *layout_json, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_table table = {0};
    const rowmill_status status = create_table(store, instance, layout_json, &arena, &table, err);

    rm_table_close(&table);
    rm_arena_free(&arena);
    return status;
}

rowmill_status rowmill_store_list(rowmill_store *store, const char *instance,
                                  void (*fn)(void *context, const char *name), void *context,
                                  rowmill_error *err)
{
    char name[RM_NAME_LIMIT + 1];
    rm_arena arena = {0};
    rm_listing names;

    if (instance) {
        RM_TRY(rm_instance_name_parse(instance, name, err));
        RM_TRY(rm_check_instance(&store->runtime, name, err));
    }
    const rowmill_status status = instance
                                      ? rm_list_tables(&store->runtime, name, &arena, &names, err)
                                      : rm_list_instances(&store->runtime, &arena, &names, err);
    for (size_t i = 0; status == ROWMILL_OK && i < names.count; i++)
        fn(context, names.names[i]);
    rm_arena_free(&arena);
    return status;
}

typedef struct importing {
    rm_table *table;
    const rm_import_job *job;
} importing;

static rowmill_status run_import(void *context, rowmill_error *err)
{
    const importing *self = context;
    uint64_t commit;

    return rm_import(self->table, self->job, &commit, err);
}

rowmill_status rowmill_store_import(rowmill_store *store, const char *table,
                                    const rowmill_import_options *options, uint64_t *stored,
                                    rowmill_error *err)
{
    rm_runtime runtime = rm_runtime_for_job(store);
    rowmill_import_options own;
    rm_table target;

    RM_TRY(rm_take_options(options, &own, sizeof own, err));
    const rm_import_job job = {.input = {.paths = own.paths,
                                         .path_count = own.path_count,
                                         .format = own.format,
                                         .max_rejects = own.max_rejects},
                               .key = {(const char **)own.key, own.key_count},
                               .timestamp = own.timestamp,
                               .force = own.force,
                               .replace = own.replace};
    rowmill_status status = rm_table_open_whole(&runtime, table, &target, err);
    rm_setting first_path = {"path", own.path_count ? own.paths[0] : ""};
    const rm_job_entry entry = {"import", target.name, target.id.instance, {&first_path, 1}};
    if (status == ROWMILL_OK)
        status = rm_run_recorded(&runtime, &entry, run_import, &(importing){&target, &job}, err);
    if (stored)
        *stored = status == ROWMILL_OK ? (uint64_t)rm_counter(&runtime, "RECORDS_STORED") : 0;
    rm_table_close(&target);
    return status;
}

rowmill_status rowmill_table_open(rowmill_store *store, const char *name, rowmill_table **out,
                                  rowmill_error *err)
{
    rm_snapshot *snapshot = NULL;
    rowmill_table *table;

    *out = NULL;
    RM_NEED(table = malloc(sizeof *table));
    table->runtime = rm_runtime_for_job(store);
    rowmill_status status = rm_table_open_whole(&table->runtime, name, &table->table, err);
    if (status == ROWMILL_OK)
        status = rm_table_snapshot(&table->table, &snapshot, err);
    rm_snapshot_release(snapshot);
    if (status == ROWMILL_OK)
        *out = table;
    else
        rowmill_table_close(table);
    return status;
}

void rowmill_table_close(rowmill_table *table)
{
    if (table)
        rm_table_close(&table->table);
    free(table);
}

rowmill_status rowmill_table_layout(rowmill_table *table, char **json, rowmill_error *err)
{
    rm_buffer text = {0};
    rm_snapshot *snapshot;
    rowmill_status status = rm_table_snapshot(&table->table, &snapshot, err);

    if (status == ROWMILL_OK)
        status = rm_put_layout_json(&text, snapshot->layout, table->table.id.table, 2, err);
    rm_snapshot_release(snapshot);
    return give_text(status, &text, json, err);
}

typedef struct listener {
    void (*fn)(void *context, const rowmill_commit *commit);
    void *context;
} listener;

static rowmill_status tell_commit(void *context, const rm_record *record, rowmill_error *err)
{
    const listener *self = context;

    (void)err;
    self->fn(self->context, &(rowmill_commit){record->position.commit, record->position.time,
                                              record->operation, record->writes});
    return ROWMILL_OK;
}

rowmill_status rowmill_table_log(rowmill_table *table,
                                 void (*fn)(void *context, const rowmill_commit *commit),
                                 void *context, rowmill_error *err)
{
    return rm_table_commits(&table->table, tell_commit, &(listener){fn, context}, err);
}

rowmill_status rowmill_table_rollback(rowmill_table *table, uint64_t commit, rowmill_error *err)
{
    if (commit == 0)
        return rm_fail(err, ROWMILL_INVALID, "commits count from 1");
    return rm_rollback(&table->table, (rm_moment){.commit = commit}, &commit, err);
}

rowmill_status rowmill_table_check(rowmill_table *table, rowmill_error *err)
{
    return rm_check_table(&table->table, err);
}

rowmill_status rowmill_table_compact(rowmill_table *table, rowmill_error *err)
{
    RM_TRY(rm_compact(&table->table, err));
    return rm_clean_up(&table->table, err);
}
