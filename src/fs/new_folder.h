/* A folder that is filled under a hidden name, and renamed when it is whole. S3 cannot rename, so
 * there it is filled in place, under a mark of fs/unfinished.h. */
#ifndef RM_FS_NEW_FOLDER_H
#define RM_FS_NEW_FOLDER_H

#include "fs/file.h"

/* A zeroed one is closed. */
typedef struct rm_new_folder {
    rm_env *env;
    const char *path;   /* without slashes at its end */
    const char *hidden; /* where its files go, until it is committed */
    const char *mark;   /* NULL unless it is filled in place */
} rm_new_folder;

/* ROWMILL_EXISTS if the path is taken; the message says that `what` needs a new folder. */
rowmill_status rm_new_folder_open(rm_env *env, const char *path, const char *what, rm_arena *arena,
                                  rm_new_folder *out, rowmill_error *err);
/* What it holds must have been synced. */
rowmill_status rm_new_folder_commit(rm_new_folder *folder, rowmill_error *err);
/* Discards it, unless it was committed. */
void rm_new_folder_close(rm_new_folder *folder);

#endif
