/* The operating system as Rowmill sees it: files, locks and the clock. Tests put in one that fails
 * on demand. Each function returns 0 or an errno value, and any thread may call it. Other code
 * goes through fs/file.h, which adds the messages. */
#ifndef RM_FS_ENV_H
#define RM_FS_ENV_H

#include <rowmill/base.h>

typedef intptr_t rm_handle;

typedef enum rm_open_mode {
    RM_OPEN_READ,
    RM_OPEN_CREATE,    /* a new file; EEXIST if the name is taken */
    RM_OPEN_OVERWRITE, /* writes from the start of a file that may exist, keeping the rest */
    RM_OPEN_SCRATCH    /* a file with no name in the given folder, gone when closed */
} rm_open_mode;

typedef enum rm_lock_mode {
    RM_LOCK_SHARED,   /* waits for an exclusive holder */
    RM_LOCK_EXCLUSIVE /* EWOULDBLOCK if anyone holds the file */
} rm_lock_mode;

typedef enum rm_file_kind { RM_REGULAR_FILE, RM_FOLDER, RM_STREAM } rm_file_kind;

typedef struct rm_file_info {
    rm_file_kind kind;
    uint64_t size;
    uint64_t identity;  /* differs between two files that exist at the same time */
    int64_t changed_ns; /* when its bytes last changed */
    int64_t touched_ns; /* when anything about it did; no program can set this one back */
    unsigned permissions;
} rm_file_info;

typedef int (*rm_entry_fn)(void *context, const char *name);

typedef struct rm_env rm_env;

struct rm_env {
    int (*open)(rm_env *env, const char *path, rm_open_mode mode, rm_handle *out);
    /* Reads `size` bytes unless the file ends first. An offset of -1 reads on in a stream. */
    int (*read)(rm_env *env, rm_handle file, int64_t offset, char *to, size_t size, size_t *got);
    int (*append)(rm_env *env, rm_handle file, rowmill_bytes bytes);
    /* With `wait`, the bytes are durable on return; without, they are merely on their way. */
    int (*sync)(rm_env *env, rm_handle file, bool wait);
    /* The lock lasts until the handle is closed or the process dies. */
    int (*lock)(rm_env *env, rm_handle file, rm_lock_mode mode);
    int (*describe)(rm_env *env, rm_handle file, rm_file_info *info);
    int (*set_permissions)(rm_env *env, rm_handle file, unsigned permissions);
    void (*close)(rm_env *env, rm_handle file);

    int (*stat)(rm_env *env, const char *path, rm_file_info *info);
    int (*list)(rm_env *env, const char *folder, rm_entry_fn fn, void *context);
    int (*make_folder)(rm_env *env, const char *path);
    /* Makes the names in a folder durable. */
    int (*sync_folder)(rm_env *env, const char *path);
    /* Gives a file a second name; EEXIST if that is taken. */
    int (*link)(rm_env *env, const char *from, const char *to);
    int (*rename)(rm_env *env, const char *from, const char *to);
    /* Swaps two names in one step; EINVAL if the file system cannot. */
    int (*exchange)(rm_env *env, const char *one, const char *other);
    /* A file, a symbolic link or an empty folder. */
    int (*remove)(rm_env *env, const char *path);
    /* Milliseconds since 1970. */
    int64_t (*now)(rm_env *env);

    /* These may be NULL. */
    /* Frees the room of some bytes that will not be read again. */
    int (*discard)(rm_env *env, rm_handle file, uint64_t offset, uint64_t size);
    /* Maps whole pages of a file for reading, until munmap. */
    int (*map)(rm_env *env, rm_handle file, uint64_t offset, size_t size, char **out);
    /* It is told of each file that has been read whole. */
    void (*has_loaded)(rm_env *env, const char *path);
};

/* Local disks and the system clock. Its handles are file descriptors. */
rm_env *rm_local_env(void);

#endif
