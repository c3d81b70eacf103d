/* Files and folders, with errors that name the path and the cause. A missing path gives
 * ROWMILL_NOT_FOUND, a taken one ROWMILL_EXISTS, and a lock that is held ROWMILL_CONFLICT.
 *
 * A path on S3 or HDFS goes past `env` to fs/remote.h. Files there are read, or written whole by
 * rm_file_create or a replacement; there are no locks or links, and other ways to write fail. */
#ifndef RM_FS_FILE_H
#define RM_FS_FILE_H

#include "base/arena.h"
#include "fs/env.h"

/* A path by value. One that does not fit comes out too long for any call to accept. */
typedef struct rm_path {
    char text[4100];
} rm_path;

/* Whether it is on S3 or HDFS. */
bool rm_is_remote(const char *path);
/* Fails for such a path, saying that `what` needs a file system. */
rowmill_status rm_require_local(const char *path, const char *what, rowmill_error *err);

/* What the process keeps of remote files is to fit the eighth of such a budget that jobs leave. */
void rm_fs_heed_budget(size_t memory);

rm_path rm_path_of(const char *format, ...) RM_PRINTF(1);
rm_path rm_path_parent(const char *path);
/* The part after the last slash. */
const char *rm_path_name(const char *path);
/* A copy; NULL when memory runs out. */
const char *rm_without_end_slashes(const char *path, rm_arena *arena);

typedef struct rm_remote_file rm_remote_file;

/* A zeroed file is closed. Several threads may read one at once. */
typedef struct rm_file {
    rm_env *env;
    rm_handle handle;
    rm_remote_file *remote; /* in place of the handle */
    char *path;
    uint64_t written;
    bool is_scratch;
    bool borrowed; /* closing leaves the handle open */
} rm_file;

rowmill_status rm_file_open(rm_env *env, const char *path, rm_open_mode mode, rm_file *file,
                            rowmill_error *err);
/* To read a file that never changes, and whose bytes the caller checks. A remote one is taken to
 * have this size, which spares requests; that it is missing shows only when it is read. */
rowmill_status rm_file_open_sealed(rm_env *env, const char *path, uint64_t size, rm_file *file,
                                   rowmill_error *err);
/* A file under a name that nobody else uses, to be appended to and then synced once. A remote one
 * appears only then. */
rowmill_status rm_file_create(rm_env *env, const char *path, rm_file *file, rowmill_error *err);
/* Wraps a descriptor that stays open, such as standard output. `name` is for messages. */
rowmill_status rm_file_borrow(int descriptor, const char *name, rm_file *file, rowmill_error *err);
/* Exactly `size` bytes; ROWMILL_CORRUPT if the file is shorter. */
rowmill_status rm_file_read(const rm_file *file, uint64_t offset, void *to, size_t size,
                            rowmill_error *err);
/* The next bytes, of a stream too; fewer than `size` only at the end. */
rowmill_status rm_file_read_next(const rm_file *file, void *to, size_t size, size_t *got,
                                 rowmill_error *err);
rowmill_status rm_file_read_all(const rm_file *file, rm_arena *arena, rowmill_bytes *out,
                                rowmill_error *err);
rowmill_status rm_file_append(rm_file *file, rowmill_bytes bytes, rowmill_error *err);
/* Appends a file of that size, which may be gone afterwards. Within S3 or HDFS, the server does
 * it. */
rowmill_status rm_file_absorb(rm_file *file, const char *path, uint64_t size, rowmill_error *err);
rowmill_status rm_file_sync(rm_file *file, rowmill_error *err);
/* Starts the disk on what was written, so that a later sync has less to wait for. */
rowmill_status rm_file_start_sync(rm_file *file, rowmill_error *err);
/* Lets the system have back the room of a local file's bytes, if it can take it. */
void rm_file_discard(const rm_file *file, uint64_t offset, uint64_t size);
rowmill_status rm_file_describe(const rm_file *file, rm_file_info *info, rowmill_error *err);
/* Locks the file, then checks that it still has its name: ROWMILL_NOT_FOUND if not. Whoever
 * removes lockable files does so under an exclusive lock, so a shared lock is a lease. */
rowmill_status rm_file_lock(rm_file *file, rm_lock_mode mode, rowmill_error *err);
void rm_file_close(rm_file *file);

rowmill_status rm_fs_stat(rm_env *env, const char *path, rm_file_info *info, rowmill_error *err);
/* The whole file, padded and followed by a NUL. */
rowmill_status rm_fs_load(rm_env *env, const char *path, rm_arena *arena, rowmill_bytes *out,
                          rowmill_error *err);

typedef struct rm_listing {
    const char **names; /* sorted by bytes */
    size_t count;
    rm_file_info *infos; /* one for each name if they came along, which spares requests; or NULL */
} rm_listing;

/* It refuses a folder that is marked as in fs/unfinished.h. */
rowmill_status rm_fs_list(rm_env *env, const char *folder, rm_arena *arena, rm_listing *out,
                          rowmill_error *err);
/* Makes one folder, unless it is there, and syncs nothing. */
rowmill_status rm_fs_make_folder(rm_env *env, const char *path, rowmill_error *err);
/* Makes a folder and its missing parents, durably. */
rowmill_status rm_fs_make_folders(rm_env *env, const char *path, rowmill_error *err);
rowmill_status rm_fs_sync_folder(rm_env *env, const char *path, rowmill_error *err);
rowmill_status rm_fs_link(rm_env *env, const char *from, const char *to, rowmill_error *err);
rowmill_status rm_fs_rename(rm_env *env, const char *from, const char *to, rowmill_error *err);
/* Puts the folder `from` in the place of `to`, which is then at `from`. On a file system that
 * cannot do so in one step, such as NFS, `to` is missing for a moment. */
rowmill_status rm_fs_exchange(rm_env *env, const char *from, const char *to, rowmill_error *err);
/* These two succeed if the path is already gone. Neither follows a symbolic link. */
rowmill_status rm_fs_remove(rm_env *env, const char *path, rowmill_error *err);
rowmill_status rm_fs_remove_tree(rm_env *env, const char *path, rowmill_error *err);

/* Writes a file under a hidden name and then renames it, so that a crash leaves all of the old
 * bytes or all of the new. A device or pipe is written directly. A zeroed one is closed. */
typedef struct rm_replacement {
    rm_file file; /* its path is the one that was asked for, which messages should name */
    char *hidden;
    char *target; /* NULL when writing directly */
} rm_replacement;

rowmill_status rm_replacement_open(rm_env *env, const char *path, rm_replacement *out,
                                   rowmill_error *err);
rowmill_status rm_replacement_commit(rm_replacement *replacement, rowmill_error *err);
/* Discards what was written, unless it was committed. */
void rm_replacement_close(rm_replacement *replacement);
/* All three steps. */
rowmill_status rm_fs_replace(rm_env *env, const char *path, rowmill_bytes bytes,
                             rowmill_error *err);

#endif
