/* Where a folder cannot change in one step, it holds a mark while it changes. Whoever is killed
 * leaves the mark there, and rm_fs_list refuses a remote folder that has one. */
#ifndef RM_FS_UNFINISHED_H
#define RM_FS_UNFINISHED_H

#include "fs/file.h"

bool rm_is_unfinished_mark(const char *name);
/* Writes a mark that nobody else has. *mark is its path, even after a failure. */
rowmill_status rm_mark_unfinished(rm_env *env, const char *folder, rm_path *mark,
                                  rowmill_error *err);
/* ROWMILL_BAD_DATA if there is a mark among the folder's entries. */
rowmill_status rm_check_finished(const char *folder, const rm_listing *entries, rowmill_error *err);

#endif
