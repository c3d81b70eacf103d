#include "fs/unfinished.h"

#include "base/hash.h"

#include <inttypes.h>

#define PREFIX "_UNFINISHED-"

bool rm_is_unfinished_mark(const char *name)
{
    return rm_starts_with(rm_text(name), rm_text(PREFIX));
}

rowmill_status rm_mark_unfinished(rm_env *env, const char *folder, rm_path *mark,
                                  rowmill_error *err)
{
    *mark = rm_path_of("%s/" PREFIX "%016" PRIx64, folder, rm_random_id());
    return rm_fs_replace(env, mark->text,
                         rm_text("Rowmill has not finished changing this folder.\n"), err);
}

rowmill_status rm_check_finished(const char *folder, const rm_listing *entries, rowmill_error *err)
{
    for (size_t e = 0; e < entries->count; e++)
        if (rm_is_unfinished_mark(entries->names[e]))
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "%.700s is unfinished; wait for the job that writes it, or if that was "
                           "killed, delete the folder and run it again",
                           folder);
    return ROWMILL_OK;
}
