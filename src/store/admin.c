#include "store/admin.h"

#include "base/hash.h"
#include "store/freshness.h"
#include "store/upkeep.h"

#include <inttypes.h>

#define DROPPED_PREFIX ".dropped-"

rowmill_status rm_table_create(rm_table *table, rm_layout *layout, rowmill_error *err)
{
    rowmill_status status = rm_check_instance(table->runtime, table->id.instance, err);

    for (bool again = status == ROWMILL_OK; again; again = status == ROWMILL_EXISTS) {
        const rm_record record = {
            .position = rm_next_commit(table, NULL), .operation = "create", .layout = layout};
        rm_snapshot *head;
        rm_outcome outcome;

        RM_TRY(rm_table_find(table, &head, err));
        if (head) {
            rm_snapshot_release(head);
            return rm_fail(err, ROWMILL_EXISTS, "table \"%s\" already exists", table->name);
        }
        status = rm_publish(table, NULL, &record, true, &outcome, err);
    }
    return status;
}

/* The limits that writes without values go by. */
static rm_group most_generous(const rm_layout *layout)
{
    rm_group most = {0};

    for (uint32_t g = 0; g < layout->group_count; g++) {
        most.max_versions = RM_MAX(most.max_versions, layout->groups[g].max_versions);
        most.ttl_seconds = RM_MAX(most.ttl_seconds, layout->groups[g].ttl_seconds);
    }
    return most;
}

static bool keeps_more(rm_group later, rm_group earlier)
{
    return later.max_versions > earlier.max_versions || later.ttl_seconds > earlier.ttl_seconds;
}

/* Whether stored writes would read wrongly under the later layout. */
static bool needs_rewrite(const rm_layout *later, const rm_layout *earlier)
{
    /* Text or doubles that an import widened a column to may still be stored as longs. */
    for (uint32_t c = 0; earlier->inferred && c < earlier->column_count; c++) {
        const rm_column *was = &earlier->columns[c], *is = rm_layout_column(later, was->label.id);
        if (is && is->type != was->type &&
            (was->type == RM_TYPE_STRING || was->type == RM_TYPE_DOUBLE))
            return true;
    }
    for (uint32_t g = 0; g < earlier->group_count; g++) {
        const rm_group *was = &earlier->groups[g], *is = rm_layout_group(later, was->label.id);
        if (is && keeps_more(*is, *was))
            return true;
    }
    return keeps_more(most_generous(later), most_generous(earlier));
}

/* Applies the old limits for good, in the commit that brings the new ones. */
static rowmill_status publish_rewrite(rm_table *table, const rm_snapshot *base, rm_record *record,
                                      rowmill_error *err)
{
    rm_outcome outcome = RM_NOT_COMMITTED;
    rm_run_writer *writer;
    rm_run *merged;
    rowmill_status status = rm_merge_runs(table, base, 0, NULL, &writer, &merged, err);

    record->runs = &merged;
    record->run_count = merged != NULL;
    record->position.settled = RM_MAX(record->position.settled, base->position.last_delete);
    if (status == ROWMILL_OK)
        status = rm_publish(table, base, record, true, &outcome, err);
    record->runs = NULL;
    rm_run_release(merged);
    rm_run_writer_close(writer, outcome);
    return status;
}

static rowmill_status try_alter(rm_table *table, const rm_snapshot *head, rm_edit_fn edit,
                                void *context, rm_record *record, rowmill_error *err)
{
    rm_outcome outcome;

    RM_TRY(rm_layout_copy(head->layout, &record->layout, err));
    RM_TRY(edit(context, record->layout, err));
    if (rm_layout_equal(record->layout, head->layout))
        return ROWMILL_OK;
    record->layout->version = head->layout->version + 1;
    if (head->run_count && needs_rewrite(record->layout, head->layout))
        return publish_rewrite(table, head, record, err);
    return rm_publish(table, head, record, false, &outcome, err);
}

rowmill_status rm_table_alter(rm_table *table, rm_edit_fn edit, void *context,
                              const char *operation, rowmill_error *err)
{
    for (;;) {
        rm_snapshot *head;

        RM_TRY(rm_check_cancelled(table->runtime, err));
        RM_TRY(rm_table_snapshot(table, &head, err));
        rm_record record = {.position = rm_next_commit(table, head)};
        rm_record_describe(&record, operation);
        const rowmill_status status = try_alter(table, head, edit, context, &record, err);
        const bool edited = record.layout && record.layout->version != head->layout->version;
        rm_layout_release(record.layout);
        rm_snapshot_release(head);
        /* The edit's own ROWMILL_EXISTS is final. */
        if (!edited || (status != ROWMILL_EXISTS && status != ROWMILL_CONFLICT))
            return status;
    }
}

void rm_remove_dropped(rm_env *env, const char *folder)
{
    rm_arena arena = {0};
    rowmill_error ignored;
    rm_listing entries;

    rm_fs_list(env, folder, &arena, &entries, &ignored);
    for (size_t i = 0; i < entries.count; i++)
        /* Its drop may have stopped before the new name was durable. */
        if (rm_starts_with(rm_text(entries.names[i]), rm_text(DROPPED_PREFIX)) &&
            rm_fs_sync_folder(env, folder, &ignored) == ROWMILL_OK)
            rm_fs_remove_tree(env, rm_path_of("%s/%s", folder, entries.names[i]).text, &ignored);
    rm_arena_free(&arena);
}

/* Takes a folder out of sight in one step. */
static rowmill_status hide(rm_env *env, const char *folder, rowmill_error *err)
{
    return rm_fs_rename(
        env, folder,
        rm_path_of("%s/" DROPPED_PREFIX "%016" PRIx64, rm_path_parent(folder).text, rm_random_id())
            .text,
        err);
}

/* Removes a folder that was hidden. */
static rowmill_status discard(rm_env *env, const char *folder, rowmill_error *err)
{
    const rm_path parent = rm_path_parent(folder);

    rm_outlast_trust(rm_monotonic_seconds());
    RM_TRY(rm_fs_sync_folder(env, parent.text, err));
    rm_remove_dropped(env, parent.text);
    return ROWMILL_OK;
}

static rowmill_status drop_from_disk(rm_table *table, rowmill_error *err)
{
    rm_env *env = table->runtime->env;
    rm_snapshot *head;
    rm_file lock;
    rowmill_status status = rm_table_snapshot(table, &head, err);

    rm_snapshot_release(head);
    /* A damaged table can be dropped too. */
    if (status != ROWMILL_OK && status != ROWMILL_CORRUPT)
        return status;
    /* A clean-up that went on would remove the files of the next table of this name. */
    if ((status = rm_hold_off_clean_up(env, table->folder.text, &lock, err)) == ROWMILL_OK)
        status = hide(env, table->folder.text, err);
    rm_file_close(&lock);
    if (status == ROWMILL_OK)
        return discard(env, table->folder.text, err);
    return status == ROWMILL_NOT_FOUND ? rm_no_such_table(table, err) : status;
}

rowmill_status rm_table_drop(rm_table *table, rowmill_error *err)
{
    bool was_there;

    if (!rm_is_remote(table->folder.text))
        return drop_from_disk(table, err);
    RM_TRY(rm_drop_remote(table, &was_there, err));
    return was_there ? ROWMILL_OK : rm_no_such_table(table, err);
}

static rowmill_status check_name(const char *name, rowmill_error *err)
{
    rm_table_name parsed;

    if (strchr(name, '/') || strchr(name, ':'))
        return rm_fail(
            err, ROWMILL_INVALID,
            "\"%s\" cannot be the name of an instance: use letters, digits and underscores",
            rm_excerpt_of(rm_text(name)).text);
    return rm_table_name_parse(rm_path_of("%s/t", name).text, &parsed, err);
}

rowmill_status rm_instance_create(rm_runtime *runtime, const char *name, rowmill_error *err)
{
    RM_TRY(check_name(name, err));
    const rowmill_status status = rm_check_instance(runtime, name, err);
    if (status == ROWMILL_OK)
        return rm_fail(err, ROWMILL_EXISTS, "instance \"%s\" already exists", name);
    if (status != ROWMILL_NOT_FOUND)
        return status;
    RM_TRY(rm_fs_make_folders(runtime->env, rm_instance_path(runtime, name).text, err));
    return rm_fs_remove(runtime->env, rm_instance_tombstone(runtime, name).text, err);
}

/* Its folder stays, for its tables' tombstones. */
static rowmill_status drop_remote_instance(rm_runtime *runtime, const char *name, rm_arena *arena,
                                           rowmill_error *err)
{
    const rm_path folder = rm_instance_path(runtime, name);
    rm_listing entries;

    RM_TRY(rm_fs_list(runtime->env, folder.text, arena, &entries, err));
    for (size_t e = 0; e < entries.count; e++) {
        bool was_there;
        rm_table table;

        if (entries.infos[e].kind != RM_FOLDER)
            continue;
        rm_table_open_at(runtime, rm_path_of("%s/%s", folder.text, entries.names[e]).text, &table);
        RM_TRY(rm_drop_remote(&table, &was_there, err));
    }
    return rm_fs_replace(runtime->env, rm_instance_tombstone(runtime, name).text,
                         rm_text("This instance was dropped.\n"), err);
}

static rowmill_status drop_instance(rm_runtime *runtime, const char *name, rm_arena *arena,
                                    rowmill_error *err)
{
    const rm_path folder = rm_instance_path(runtime, name);
    rowmill_status status = ROWMILL_OK;
    rm_listing tables;
    rm_file *locks;

    RM_TRY(rm_list_tables(runtime, name, arena, &tables, err));
    RM_NEW_ZERO(locks, arena, tables.count);
    for (size_t t = 0; t < tables.count && (status == ROWMILL_OK || status == ROWMILL_NOT_FOUND);
         t++)
        status = rm_hold_off_clean_up(
            runtime->env, rm_path_of("%s/%s", folder.text, tables.names[t]).text, &locks[t], err);
    if (status == ROWMILL_OK || status == ROWMILL_NOT_FOUND)
        status = hide(runtime->env, folder.text, err);
    for (size_t t = 0; t < tables.count; t++)
        rm_file_close(&locks[t]);
    return status == ROWMILL_OK ? discard(runtime->env, folder.text, err) : status;
}

rowmill_status rm_instance_drop(rm_runtime *runtime, const char *name, rowmill_error *err)
{
    rm_arena arena = {0};

    RM_TRY(check_name(name, err));
    RM_TRY(rm_check_instance(runtime, name, err));
    const rowmill_status status =
        (rm_is_remote(runtime->home) ? drop_remote_instance : drop_instance)(runtime, name, &arena,
                                                                             err);
    rm_arena_free(&arena);
    return status == ROWMILL_NOT_FOUND && strcmp(name, RM_DEFAULT_INSTANCE) == 0 ? ROWMILL_OK
                                                                                 : status;
}
