#include "jobs/window/remote_results.h"

#include "base/hash.h"
#include "fs/remote.h"
#include "fs/unfinished.h"

#define NO_FILES 1

static bool is_data(const char *name)
{
    return *name != '.' && *name != '_';
}

static uint64_t with_file(uint64_t fingerprint, const rm_file_info *info)
{
    const uint64_t facts[] = {fingerprint, info->size, info->identity};

    return rm_checksum(rm_bytes((const char *)facts, sizeof facts));
}

rowmill_status rm_remote_result_files(const char *folder, rm_arena *arena, rm_folder_files *out,
                                      rowmill_error *err)
{
    rm_listing entries;
    const rowmill_status status = rm_remote_list(folder, arena, &entries, err);

    *out = (rm_folder_files){0};
    if (status != ROWMILL_OK)
        return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
    out->fingerprint = NO_FILES;
    for (size_t e = 0; e < entries.count; e++) {
        const char *name = entries.names[e], *path = rm_arena_printf(arena, "%s/%s", folder, name);

        RM_NEED(path);
        if (is_data(name) || rm_is_unfinished_mark(name))
            out->fingerprint = with_file(out->fingerprint, &entries.infos[e]);
        if (is_data(name))
            RM_PUSH(out->paths.items, out->paths.count, arena, path);
    }
    return ROWMILL_OK;
}

/* *info is that of `from`, and then of `to`. */
static rowmill_status put_over(const rm_turn *turn, const char *from, const char *to,
                               rm_file_info *info, rowmill_error *err)
{
    rm_file copy;

    if (rm_remote_can_rename(to)) {
        RM_TRY(rm_turn_check(turn, err));
        return rm_remote_rename(from, to, true, err);
    }
    RM_TRY(rm_file_create(turn->env, to, &copy, err));
    rowmill_status status = rm_file_absorb(&copy, from, info->size, err);
    if (status == ROWMILL_OK)
        status = rm_turn_check(turn, err);
    if (status == ROWMILL_OK)
        status = rm_file_sync(&copy, err);
    if (status == ROWMILL_OK)
        status = rm_file_describe(&copy, info, err);
    rm_file_close(&copy);
    return status;
}

static rowmill_status put_entry(const rm_turn *turn, const char *staged, const char *folder,
                                const rm_listing *files, size_t index, rowmill_error *err)
{
    const char *name = files->names[index];

    return put_over(turn, rm_path_of("%s/%s", staged, name).text,
                    rm_path_of("%s/%s", folder, name).text, &files->infos[index], err);
}

/* Leaves `name` out of the entries, and says whether they hold other data. */
static bool spare(rm_listing *entries, const char *name)
{
    bool has_data = false;
    size_t kept = 0;

    for (size_t e = 0; e < entries->count; e++) {
        if (strcmp(entries->names[e], name) == 0)
            continue;
        has_data |= is_data(entries->names[e]);
        entries->names[kept] = entries->names[e];
        entries->infos[kept++] = entries->infos[e];
    }
    entries->count = kept;
    return has_data;
}

/* The data goes first: a folder with only a counters file would pass for an empty result. */
static rowmill_status replace_files(const rm_turn *turn, const char *staged, const char *folder,
                                    const rm_listing *files, rm_listing *old, rowmill_error *err)
{
    const size_t data = files->count - 1;
    const bool needs_mark = spare(old, files->names[data]);
    rm_path mark;

    if (needs_mark)
        RM_TRY(rm_mark_unfinished(turn->env, folder, &mark, err));
    RM_TRY(put_entry(turn, staged, folder, files, data, err));
    RM_TRY(rm_remote_remove_entries(folder, old, err));
    if (needs_mark)
        RM_TRY(rm_remote_remove(mark.text, err));
    for (size_t f = 0; f < data; f++)
        RM_TRY(put_entry(turn, staged, folder, files, f, err));
    return ROWMILL_OK;
}

rowmill_status rm_remote_result_publish(const rm_turn *turn, const char *staged, const char *folder,
                                        rm_arena *arena, uint64_t *fingerprint, rowmill_error *err)
{
    rm_listing files, old = {0};

    RM_TRY(rm_turn_check(turn, err));
    RM_TRY(rm_remote_list(staged, arena, &files, err));
    if (files.count == 0 || !is_data(files.names[files.count - 1]))
        return rm_fail(err, ROWMILL_IO, "%s has lost its result; run the job again", staged);
    const rowmill_status listed = rm_remote_list(folder, arena, &old, err);
    if (listed != ROWMILL_OK && listed != ROWMILL_NOT_FOUND)
        return listed;
    if (listed == ROWMILL_NOT_FOUND && rm_remote_can_rename(folder)) {
        RM_TRY(rm_remote_make_folders(rm_path_parent(folder).text, err));
        RM_TRY(rm_remote_rename(staged, folder, false, err));
    } else {
        RM_TRY(replace_files(turn, staged, folder, &files, &old, err));
    }
    *fingerprint = with_file(NO_FILES, &files.infos[files.count - 1]);
    return ROWMILL_OK;
}

rowmill_status rm_remote_result_remove(rm_env *env, const char *folder, rm_arena *arena,
                                       rowmill_error *err)
{
    rm_listing entries;

    RM_TRY(rm_remote_list(folder, arena, &entries, err));
    /* Names that start with a dot are removed first. */
    if (entries.count > 1 && entries.names[entries.count - 2][0] != '.')
        RM_TRY(rm_mark_unfinished(env, folder, &(rm_path){""}, err));
    return rm_remote_remove_tree(folder, err);
}
