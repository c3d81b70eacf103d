#include "fs/file.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/number.h"
#include "fs/remote.h"
#include "fs/unfinished.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static rowmill_status check(int code, const char *verb, const char *path, rowmill_error *err)
{
    char reason[128];

    if (code == 0)
        return ROWMILL_OK;
    const rowmill_status status = code == ENOENT                   ? ROWMILL_NOT_FOUND
                                  : code == EEXIST                 ? ROWMILL_EXISTS
                                  : code == EWOULDBLOCK            ? ROWMILL_CONFLICT
                                  : code == ENOMEM                 ? ROWMILL_NO_MEMORY
                                  : code == EINTR || code == EPIPE ? ROWMILL_CANCELLED
                                                                   : ROWMILL_IO;
    return rm_fail(err, status, "cannot %s %.700s: %s%s", verb, path,
                   strerror_r(code, reason, sizeof reason),
                   code == EMFILE ? "; raise `ulimit -n`, or lower --threads" : "");
}

/* For calls that a better place for temporary files would mend. */
static rowmill_status check_room(int code, const char *verb, const rm_file *file,
                                 rowmill_error *err)
{
    const rowmill_status status = check(code, verb, file->path, err);

    if (code != 0 && code != EMFILE && file->is_scratch)
        rm_error_append(err, "; --temp-dir chooses another folder");
    return status;
}

static rowmill_status not_local(const char *what, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_UNSUPPORTED,
                   "%s cannot be on S3 or HDFS; use a local disk or a shared mount", what);
}

rowmill_status rm_require_local(const char *path, const char *what, rowmill_error *err)
{
    return rm_is_remote(path) ? not_local(what, err) : ROWMILL_OK;
}

rm_path rm_path_of(const char *format, ...)
{
    rm_path path;
    va_list args;

    va_start(args, format);
    vsnprintf(path.text, sizeof path.text, format, args);
    va_end(args);
    return path;
}

rm_path rm_path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return rm_path_of(".");
    if (rm_is_remote(path) && slash == strchr(path, '/') + 1)
        return rm_path_of("%s", path);
    return rm_path_of("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

const char *rm_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *rm_without_end_slashes(const char *path, rm_arena *arena)
{
    size_t size = strlen(path);

    while (size > 1 && path[size - 1] == '/')
        size--;
    return rm_arena_copy(arena, rm_bytes(path, size));
}

static rowmill_status name_remote(rm_env *env, const char *path, rm_file *file, rowmill_error *err)
{
    file->env = env;
    if ((file->path = strdup(path)))
        return ROWMILL_OK;
    rm_file_close(file);
    return rm_no_memory(err);
}

rowmill_status rm_file_create(rm_env *env, const char *path, rm_file *file, rowmill_error *err)
{
    *file = (rm_file){0};
    if (!rm_is_remote(path))
        return rm_file_open(env, path, RM_OPEN_CREATE, file, err);
    RM_TRY(rm_remote_create(path, &file->remote, err));
    return name_remote(env, path, file, err);
}

rowmill_status rm_file_open_sealed(rm_env *env, const char *path, uint64_t size, rm_file *file,
                                   rowmill_error *err)
{
    *file = (rm_file){0};
    if (!rm_is_remote(path))
        return rm_file_open(env, path, RM_OPEN_READ, file, err);
    RM_TRY(rm_remote_open_sealed(path, size, &file->remote, err));
    return name_remote(env, path, file, err);
}

rowmill_status rm_file_open(rm_env *env, const char *path, rm_open_mode mode, rm_file *file,
                            rowmill_error *err)
{
    *file = (rm_file){0};
    if (rm_is_remote(path)) {
        if (mode != RM_OPEN_READ)
            return not_local(mode == RM_OPEN_SCRATCH ? "temporary files" : "this file", err);
        RM_TRY(rm_remote_open(path, &file->remote, err));
        return name_remote(env, path, file, err);
    }
    char *name =
        strdup(mode == RM_OPEN_SCRATCH ? rm_path_of("a temporary file in %s", path).text : path);
    rm_file opened = {.env = env, .path = name, .is_scratch = mode == RM_OPEN_SCRATCH};

    if (!name)
        return rm_no_memory(err);
    const rowmill_status status =
        check_room(env->open(env, path, mode, &opened.handle),
                   mode == RM_OPEN_READ ? "open" : "create", &opened, err);
    if (status == ROWMILL_OK)
        *file = opened;
    else
        free(name);
    return status;
}

rowmill_status rm_file_borrow(int descriptor, const char *name, rm_file *file, rowmill_error *err)
{
    *file = (rm_file){
        .env = rm_local_env(), .handle = descriptor, .path = strdup(name), .borrowed = true};
    return file->path ? ROWMILL_OK : rm_no_memory(err);
}

static rowmill_status read_at(const rm_file *file, int64_t offset, void *to, size_t size,
                              size_t *got, rowmill_error *err)
{
    if (file->remote)
        return rm_remote_read(file->remote, offset, to, size, got, err);
    return check(file->env->read(file->env, file->handle, offset, to, size, got), "read",
                 file->path, err);
}

rowmill_status rm_file_read(const rm_file *file, uint64_t offset, void *to, size_t size,
                            rowmill_error *err)
{
    size_t got = 0;

    if (offset <= INT64_MAX)
        RM_TRY(read_at(file, (int64_t)offset, to, size, &got, err));
    if (got < size)
        return rm_fail(err, ROWMILL_CORRUPT, "%s is shorter than it should be", file->path);
    return ROWMILL_OK;
}

rowmill_status rm_file_read_next(const rm_file *file, void *to, size_t size, size_t *got,
                                 rowmill_error *err)
{
    return read_at(file, -1, to, size, got, err);
}

rowmill_status rm_file_read_all(const rm_file *file, rm_arena *arena, rowmill_bytes *out,
                                rowmill_error *err)
{
    rm_file_info info;
    char *bytes;

    RM_TRY(rm_file_describe(file, &info, err));
    if (info.kind != RM_REGULAR_FILE)
        return rm_fail(err, ROWMILL_IO, "cannot read %s: it is not a regular file", file->path);
    RM_NEW(bytes, arena, info.size + 1);
    bytes[info.size] = '\0';
    *out = rm_bytes(bytes, info.size);
    return rm_file_read(file, 0, bytes, info.size, err);
}

rowmill_status rm_file_append(rm_file *file, rowmill_bytes bytes, rowmill_error *err)
{
    RM_TRY(file->remote
               ? rm_remote_append(file->remote, bytes, err)
               : check_room(file->env->append(file->env, file->handle, bytes), "write", file, err));
    file->written += bytes.size;
    return ROWMILL_OK;
}

static rowmill_status copy_file(const rm_file *from, uint64_t size, rm_file *to, rm_buffer *room,
                                rowmill_error *err)
{
    const size_t step = from->remote ? 8 * RM_MIB : 256 * RM_KIB;

    if (from->remote && to->remote && rm_remote_can_take(to->remote, from->remote)) {
        to->written += size;
        return rm_remote_take(to->remote, from->remote, err);
    }
    for (uint64_t done = 0; done < size; done += step) {
        const size_t count = RM_MIN(step, size - done);
        RM_NEED(rm_buffer_room(room, count));
        RM_TRY(rm_file_read(from, done, room->data, count, err));
        RM_TRY(rm_file_append(to, rm_bytes(room->data, count), err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_file_absorb(rm_file *file, const char *path, uint64_t size, rowmill_error *err)
{
    rm_buffer room = {0};
    rm_file from;

    RM_TRY(rm_file_open_sealed(file->env, path, size, &from, err));
    const rowmill_status status = copy_file(&from, size, file, &room, err);
    rm_buffer_free(&room);
    rm_file_close(&from);
    return status;
}

rowmill_status rm_file_sync(rm_file *file, rowmill_error *err)
{
    if (file->remote)
        return rm_remote_finish(file->remote, err);
    return check(file->env->sync(file->env, file->handle, true), "sync", file->path, err);
}

rowmill_status rm_file_start_sync(rm_file *file, rowmill_error *err)
{
    if (file->remote)
        return ROWMILL_OK;
    return check(file->env->sync(file->env, file->handle, false), "sync", file->path, err);
}

void rm_file_discard(const rm_file *file, uint64_t offset, uint64_t size)
{
    if (file->env->discard)
        file->env->discard(file->env, file->handle, offset, size);
}

rowmill_status rm_file_describe(const rm_file *file, rm_file_info *info, rowmill_error *err)
{
    if (file->remote) {
        *info = rm_remote_describe(file->remote);
        return ROWMILL_OK;
    }
    return check(file->env->describe(file->env, file->handle, info), "examine", file->path, err);
}

rowmill_status rm_file_lock(rm_file *file, rm_lock_mode mode, rowmill_error *err)
{
    rm_file_info held, named;

    RM_TRY(rm_require_local(file->path, "a lock", err));
    RM_TRY(check(file->env->lock(file->env, file->handle, mode), "lock", file->path, err));
    RM_TRY(rm_file_describe(file, &held, err));
    RM_TRY(rm_fs_stat(file->env, file->path, &named, err));
    return check(held.identity == named.identity ? 0 : ENOENT, "lock", file->path, err);
}

void rm_file_close(rm_file *file)
{
    if (file->remote)
        rm_remote_close(file->remote);
    else if (file->env && !file->borrowed)
        file->env->close(file->env, file->handle);
    free(file->path);
    *file = (rm_file){0};
}

rowmill_status rm_fs_stat(rm_env *env, const char *path, rm_file_info *info, rowmill_error *err)
{
    if (rm_is_remote(path))
        return rm_remote_stat(path, info, err);
    return check(env->stat(env, path, info), "open", path, err);
}

rowmill_status rm_fs_load(rm_env *env, const char *path, rm_arena *arena, rowmill_bytes *out,
                          rowmill_error *err)
{
    rm_file file;

    RM_TRY(rm_file_open(env, path, RM_OPEN_READ, &file, err));
    const rowmill_status status = rm_file_read_all(&file, arena, out, err);
    rm_file_close(&file);
    if (status == ROWMILL_OK && env->has_loaded)
        env->has_loaded(env, path);
    return status;
}

typedef struct lister {
    rm_arena *arena;
    rm_listing *out;
} lister;

static int add_name(void *context, const char *name)
{
    const lister *self = context;
    rm_listing *out = self->out;

    out->names = rm_arena_extend(self->arena, out->names, out->count, sizeof *out->names);
    if (!out->names || !(out->names[out->count++] = rm_arena_copy(self->arena, rm_text(name))))
        return ENOMEM;
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

rowmill_status rm_fs_list(rm_env *env, const char *folder, rm_arena *arena, rm_listing *out,
                          rowmill_error *err)
{
    rm_listing found = {0};
    lister context = {arena, &found};

    *out = found;
    if (rm_is_remote(folder)) {
        RM_TRY(rm_remote_list(folder, arena, out, err));
        return rm_check_finished(folder, out, err);
    }
    RM_TRY(check(env->list(env, folder, add_name, &context), "list", folder, err));
    if (found.count > 1)
        qsort(found.names, found.count, sizeof *found.names, compare_names);
    *out = found;
    return ROWMILL_OK;
}

rowmill_status rm_fs_make_folder(rm_env *env, const char *path, rowmill_error *err)
{
    if (rm_is_remote(path))
        return rm_remote_make_folders(path, err);
    const int code = env->make_folder(env, path);
    return check(code == EEXIST ? 0 : code, "create the folder", path, err);
}

rowmill_status rm_fs_make_folders(rm_env *env, const char *path, rowmill_error *err)
{
    if (rm_is_remote(path))
        return rm_remote_make_folders(path, err);
    const rm_path parent = rm_path_parent(path);
    int code = env->make_folder(env, path);

    if (code == ENOENT && strcmp(parent.text, path) != 0) {
        RM_TRY(rm_fs_make_folders(env, parent.text, err));
        code = env->make_folder(env, path);
    }
    if (code != EEXIST)
        RM_TRY(check(code, "create the folder", path, err));
    /* Even if it was there: whoever made it may not have synced it yet. */
    return rm_fs_sync_folder(env, parent.text, err);
}

rowmill_status rm_fs_sync_folder(rm_env *env, const char *path, rowmill_error *err)
{
    return rm_is_remote(path) ? ROWMILL_OK : check(env->sync_folder(env, path), "sync", path, err);
}

rowmill_status rm_fs_link(rm_env *env, const char *from, const char *to, rowmill_error *err)
{
    return check(env->link(env, from, to), "create", to, err);
}

rowmill_status rm_fs_rename(rm_env *env, const char *from, const char *to, rowmill_error *err)
{
    if (rm_is_remote(from) && rm_is_remote(to))
        return rm_remote_rename(from, to, false, err);
    return check(env->rename(env, from, to), "rename a file to", to, err);
}

rowmill_status rm_fs_exchange(rm_env *env, const char *from, const char *to, rowmill_error *err)
{
    const rm_path aside = rm_path_of("%s.old", from);
    int code = env->exchange(env, from, to);

    if (code == EINVAL && (code = env->rename(env, to, aside.text)) == 0) {
        code = env->rename(env, from, to);
        env->rename(env, aside.text, code == 0 ? from : to);
    }
    return check(code, "replace", to, err);
}

rowmill_status rm_fs_remove(rm_env *env, const char *path, rowmill_error *err)
{
    if (rm_is_remote(path))
        return rm_remote_remove(path, err);
    const int code = env->remove(env, path);
    return check(code == ENOENT ? 0 : code, "remove", path, err);
}

rowmill_status rm_fs_remove_tree(rm_env *env, const char *path, rowmill_error *err)
{
    if (rm_is_remote(path))
        return rm_remote_remove_tree(path, err);
    const int code = env->remove(env, path);
    rm_arena arena = {0};
    rm_listing entries;

    if (code != ENOTEMPTY && code != EEXIST)
        return check(code == ENOENT ? 0 : code, "remove", path, err);
    rowmill_status status = rm_fs_list(env, path, &arena, &entries, err);
    for (size_t i = 0; status == ROWMILL_OK && i < entries.count; i++)
        status = rm_fs_remove_tree(env, rm_path_of("%s/%s", path, entries.names[i]).text, err);
    rm_arena_free(&arena);
    return status == ROWMILL_OK ? rm_fs_remove(env, path, err) : status;
}

/* The descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. To replace the
 * file behind it would lose what a shell's >> was meant to keep. */
static int descriptor_behind(rm_env *env, const char *path, const rm_file_info *file)
{
    int64_t candidates[] = {STDOUT_FILENO, STDERR_FILENO, -1};
    rm_file_info held;

    if (strcmp(rm_path_name(rm_path_parent(path).text), "fd") == 0)
        rm_parse_long(rm_text(rm_path_name(path)), &candidates[2]);
    for (size_t c = 0; env == rm_local_env() && c < RM_COUNT(candidates); c++)
        if (env->describe(env, candidates[c], &held) == 0 && held.identity == file->identity)
            return (int)candidates[c];
    return -1;
}

rowmill_status rm_replacement_open(rm_env *env, const char *path, rm_replacement *out,
                                   rowmill_error *err)
{
    rm_file_info old;

    *out = (rm_replacement){0};
    if (rm_is_remote(path))
        return rm_file_create(env, path, &out->file, err);
    const bool exists = env->stat(env, path, &old) == 0;
    if (exists && old.kind != RM_REGULAR_FILE)
        return rm_file_open(env, path, RM_OPEN_OVERWRITE, &out->file, err);
    const int descriptor = exists ? descriptor_behind(env, path, &old) : -1;
    if (descriptor >= 0)
        return rm_file_borrow(descriptor, path, &out->file, err);
    /* A symbolic link stays one: it is the file behind it that is replaced. */
    char real[PATH_MAX];
    const bool resolves = exists && env == rm_local_env();
    if (resolves && !realpath(path, real))
        return rm_fail(err, ROWMILL_IO, "cannot create %.700s: %s", path, strerror(errno));
    RM_NEED(out->target = strdup(resolves ? real : path));
    const rm_path hidden =
        rm_path_of("%s/.rowmill-%016" PRIx64, rm_path_parent(out->target).text, rm_random_id());
    rm_handle handle;
    if (!(out->hidden = strdup(hidden.text)))
        return rm_no_memory(err);
    RM_TRY(check(env->open(env, hidden.text, RM_OPEN_CREATE, &handle), "create", path, err));
    out->file = (rm_file){.env = env, .handle = handle, .path = strdup(path)};
    if (!out->file.path)
        return rm_no_memory(err);
    return exists ? check(env->set_permissions(env, handle, old.permissions), "create", path, err)
                  : ROWMILL_OK;
}

rowmill_status rm_replacement_commit(rm_replacement *replacement, rowmill_error *err)
{
    rm_file *file = &replacement->file;

    if (!replacement->target)
        return file->remote ? rm_file_sync(file, err) : ROWMILL_OK;
    const rm_path folder = rm_path_parent(replacement->target);
    /* Sync first, or the name could reach the disk ahead of the bytes. */
    RM_TRY(rm_file_sync(file, err));
    RM_TRY(rm_fs_rename(file->env, replacement->hidden, replacement->target, err));
    free(replacement->target);
    replacement->target = NULL;
    /* The folder needs a descriptor. */
    rm_env *env = file->env;
    env->close(env, file->handle);
    file->env = NULL;
    const rowmill_status status = rm_fs_sync_folder(env, folder.text, err);
    if (status != ROWMILL_OK)
        rm_error_append(err, "; the file is in place, but may not survive a power cut");
    return status;
}

void rm_replacement_close(rm_replacement *replacement)
{
    if (replacement->target && replacement->file.env)
        replacement->file.env->remove(replacement->file.env, replacement->hidden);
    rm_file_close(&replacement->file);
    free(replacement->hidden);
    free(replacement->target);
    replacement->hidden = replacement->target = NULL;
}

rowmill_status rm_fs_replace(rm_env *env, const char *path, rowmill_bytes bytes, rowmill_error *err)
{
    rm_replacement replacement;
    rowmill_status status = rm_replacement_open(env, path, &replacement, err);

    if (status == ROWMILL_OK)
        status = rm_file_append(&replacement.file, bytes, err);
    if (status == ROWMILL_OK)
        status = rm_replacement_commit(&replacement, err);
    rm_replacement_close(&replacement);
    return status;
}
