#include "fs/local.h"

#include "base/hash.h"
#include "fs/env.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static atomic_bool refuses_streams;

void rm_local_refuse_streams(bool on)
{
    refuses_streams = on;
}

static bool is_refused(rm_handle file)
{
    struct stat found;

    return refuses_streams && fstat((int)file, &found) == 0 && !S_ISREG(found.st_mode);
}

static int outcome(long result)
{
    return result < 0 ? errno : 0;
}

static int open_scratch(const char *folder)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/.rowmill-XXXXXX", folder);
    const int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static int local_open(rm_env *env, const char *path, rm_open_mode mode, rm_handle *out)
{
    const int flags = mode == RM_OPEN_READ     ? O_RDONLY
                      : mode == RM_OPEN_CREATE ? O_RDWR | O_CREAT | O_EXCL
                                               : O_WRONLY | O_CREAT;
    struct stat found;

    (void)env;
    if (refuses_streams && stat(path, &found) == 0 && S_ISFIFO(found.st_mode))
        return EINTR;
    *out = mode == RM_OPEN_SCRATCH ? open_scratch(path) : open(path, flags | O_CLOEXEC, 0666);
    return outcome(*out);
}

static int local_read(rm_env *env, rm_handle file, int64_t offset, char *to, size_t size,
                      size_t *got)
{
    (void)env;
    for (*got = 0; *got < size;) {
        if (is_refused(file))
            return EINTR;
        const ssize_t count =
            offset < 0 ? read((int)file, to + *got, size - *got)
                       : pread((int)file, to + *got, size - *got, offset + (int64_t)*got);
        if (count == 0)
            break;
        /* A signal ends the wait for a stream, which may never deliver. */
        if (count < 0 && (errno != EINTR || offset < 0))
            return errno;
        *got += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

static int local_append(rm_env *env, rm_handle file, rowmill_bytes bytes)
{
    (void)env;
    while (bytes.size) {
        if (is_refused(file))
            return EINTR;
        const ssize_t count = write((int)file, bytes.data, bytes.size);
        if (count < 0 && errno != EINTR)
            return errno;
        bytes = rm_bytes_from(bytes, count > 0 ? (size_t)count : 0);
    }
    return 0;
}

static int local_sync(rm_env *env, rm_handle file, bool wait)
{
    (void)env;
    if (wait)
        return outcome(fdatasync((int)file));
    /* Only a hint: a failure to write shows in the sync that waits. */
    sync_file_range((int)file, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static int local_lock(rm_env *env, rm_handle file, rm_lock_mode mode)
{
    (void)env;
    return outcome(
        TEMP_FAILURE_RETRY(flock((int)file, mode == RM_LOCK_SHARED ? LOCK_SH : LOCK_EX | LOCK_NB)));
}

static int fill_info(int result, const struct stat *found, rm_file_info *info)
{
    if (result < 0)
        return errno;
    *info = (rm_file_info){
        .kind = S_ISREG(found->st_mode)   ? RM_REGULAR_FILE
                : S_ISDIR(found->st_mode) ? RM_FOLDER
                                          : RM_STREAM,
        .size = (uint64_t)found->st_size,
        .identity = found->st_ino ^ rm_mix(found->st_dev, 0),
        .changed_ns = found->st_mtim.tv_sec * 1000000000 + found->st_mtim.tv_nsec,
        .touched_ns = found->st_ctim.tv_sec * 1000000000 + found->st_ctim.tv_nsec,
        .permissions = found->st_mode & 0777,
    };
    return 0;
}

static int local_describe(rm_env *env, rm_handle file, rm_file_info *info)
{
    struct stat found;

    (void)env;
    return fill_info(fstat((int)file, &found), &found, info);
}

static int local_set_permissions(rm_env *env, rm_handle file, unsigned permissions)
{
    (void)env;
    return outcome(fchmod((int)file, permissions));
}

static void local_close(rm_env *env, rm_handle file)
{
    (void)env;
    close((int)file);
}

static int local_stat(rm_env *env, const char *path, rm_file_info *info)
{
    struct stat found;

    (void)env;
    return fill_info(stat(path, &found), &found, info);
}

static int local_list(rm_env *env, const char *folder, rm_entry_fn fn, void *context)
{
    DIR *dir = opendir(folder);
    int code = 0;

    (void)env;
    if (!dir)
        return errno;
    while (code == 0) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry) {
            code = errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            code = fn(context, entry->d_name);
    }
    closedir(dir);
    return code;
}

static int local_make_folder(rm_env *env, const char *path)
{
    (void)env;
    return outcome(mkdir(path, 0777));
}

static int local_sync_folder(rm_env *env, const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    (void)env;
    if (fd < 0)
        return errno;
    const int code = outcome(fsync(fd));
    close(fd);
    return code;
}

static int local_link(rm_env *env, const char *from, const char *to)
{
    (void)env;
    return outcome(link(from, to));
}

static int local_rename(rm_env *env, const char *from, const char *to)
{
    (void)env;
    return outcome(rename(from, to));
}

static int local_exchange(rm_env *env, const char *one, const char *other)
{
    (void)env;
    return outcome(renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE));
}

static int local_remove(rm_env *env, const char *path)
{
    (void)env;
    return outcome(remove(path));
}

static int64_t local_now(rm_env *env)
{
    struct timespec now;

    (void)env;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int local_discard(rm_env *env, rm_handle file, uint64_t offset, uint64_t size)
{
    (void)env;
    return outcome(fallocate((int)file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                             (off_t)size));
}

static int local_map(rm_env *env, rm_handle file, uint64_t offset, size_t size, char **out)
{
    (void)env;
    *out = mmap(NULL, size, PROT_READ, MAP_SHARED, (int)file, (off_t)offset);
    return *out == MAP_FAILED ? errno : 0;
}

rm_env *rm_local_env(void)
{
    static rm_env env = {
        .open = local_open,
        .read = local_read,
        .append = local_append,
        .sync = local_sync,
        .lock = local_lock,
        .describe = local_describe,
        .set_permissions = local_set_permissions,
        .close = local_close,
        .stat = local_stat,
        .list = local_list,
        .make_folder = local_make_folder,
        .sync_folder = local_sync_folder,
        .link = local_link,
        .rename = local_rename,
        .exchange = local_exchange,
        .remove = local_remove,
        .now = local_now,
        .discard = local_discard,
        .map = local_map,
    };
    return &env;
}
