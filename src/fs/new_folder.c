#include "fs/new_folder.h"

#include "base/hash.h"
#include "fs/remote.h"
#include "fs/unfinished.h"

#include <inttypes.h>
#include <unistd.h>

#define CLAIMS 4
#define LONGEST_PAUSE_US 500000

static rowmill_status is_taken(const char *path, const char *what, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_EXISTS, "%s exists; %s needs a new folder", path, what);
}

/* Each job writes its mark before it looks for others, so no two can both find none. */
static rowmill_status claim(rm_new_folder *self, rm_arena *arena, rm_listing *entries,
                            rowmill_error *err)
{
    rm_path mark;
    rowmill_status status = rm_mark_unfinished(self->env, self->path, &mark, err);

    if (status == ROWMILL_OK)
        status = rm_remote_list(self->path, arena, entries, err);
    if (status == ROWMILL_OK && entries->count == 1 &&
        strcmp(entries->names[0], rm_path_name(mark.text)) == 0 &&
        !(self->mark = rm_arena_copy(arena, rm_text(mark.text))))
        status = rm_no_memory(err);
    if (!self->mark)
        rm_remote_remove(mark.text, &(rowmill_error){0});
    return status;
}

/* Jobs that find each other's marks all give way, and try again at different times. */
static rowmill_status open_in_place(rm_new_folder *self, const char *what, rm_arena *arena,
                                    rowmill_error *err)
{
    for (int claims = 0; claims < CLAIMS; claims++) {
        rm_listing entries = {0};
        const rowmill_status status = rm_remote_list(self->path, arena, &entries, err);

        if (status != ROWMILL_OK && status != ROWMILL_NOT_FOUND)
            return status;
        if (rm_check_finished(self->path, &entries, err) != ROWMILL_OK)
            return err->status = ROWMILL_EXISTS;
        if (entries.count)
            break;
        RM_TRY(claim(self, arena, &entries, err));
        if (self->mark) {
            self->hidden = self->path;
            return ROWMILL_OK;
        }
        usleep((useconds_t)(rm_random_id() % LONGEST_PAUSE_US));
    }
    return is_taken(self->path, what, err);
}

rowmill_status rm_new_folder_open(rm_env *env, const char *path, const char *what, rm_arena *arena,
                                  rm_new_folder *out, rowmill_error *err)
{
    rm_file_info info;

    *out = (rm_new_folder){.env = env};
    RM_NEED(out->path = rm_without_end_slashes(path, arena));
    const bool exists = rm_fs_stat(env, out->path, &info, err) == ROWMILL_OK;
    if (rm_is_remote(path) && !rm_remote_can_rename(path) && (!exists || info.kind == RM_FOLDER))
        return open_in_place(out, what, arena, err);
    if (exists)
        return is_taken(path, what, err);
    RM_NEED(out->hidden = rm_arena_printf(arena, "%s/.rowmill-%016" PRIx64,
                                          rm_path_parent(out->path).text, rm_random_id()));
    return rm_fs_make_folders(env, out->hidden, err);
}

/* Without its mark, the folder may have lost files, or be another job's by now. */
static rowmill_status check_mark(const rm_new_folder *self, rowmill_error *err)
{
    rm_file_info info;
    const rowmill_status status =
        self->mark ? rm_fs_stat(self->env, self->mark, &info, err) : ROWMILL_OK;

    return status == ROWMILL_NOT_FOUND
               ? rm_fail(err, ROWMILL_IO, "%s was deleted while it was being written", self->path)
               : status;
}

static rowmill_status commit_in_place(const rm_new_folder *self, rowmill_error *err)
{
    RM_TRY(check_mark(self, err));
    RM_TRY(rm_fs_replace(self->env, rm_path_of("%s/_SUCCESS", self->path).text, rm_text(""), err));
    return rm_remote_remove(self->mark, err);
}

rowmill_status rm_new_folder_commit(rm_new_folder *folder, rowmill_error *err)
{
    RM_TRY(folder->mark ? commit_in_place(folder, err)
                        : rm_fs_rename(folder->env, folder->hidden, folder->path, err));
    folder->hidden = NULL;
    return rm_fs_sync_folder(folder->env, rm_path_parent(folder->path).text, err);
}

void rm_new_folder_close(rm_new_folder *folder)
{
    rowmill_error ignored;

    if (folder->hidden && check_mark(folder, &ignored) == ROWMILL_OK)
        rm_fs_remove_tree(folder->env, folder->hidden, &ignored);
    else if (folder->hidden) /* What it wrote since then must not pass for a whole folder. */
        rm_mark_unfinished(folder->env, folder->path, &(rm_path){""}, &ignored);
    folder->hidden = NULL;
}
