#include "fs/remote.h"

#include "fs/storage.h"
#include "fs/unfinished.h"

#include <stdio.h>
#include <stdlib.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

typedef struct scheme {
    const char *name;
    const rm_storage *storage;
} scheme;

static const scheme *scheme_of(const char *path)
{
    static const scheme schemes[] = {{"s3://", &rm_s3},
                                     {"s3a://", &rm_s3},
                                     {"hdfs://", &rm_webhdfs},
                                     {"webhdfs://", &rm_webhdfs},
                                     {"swebhdfs://", &rm_webhdfs}};

    for (const scheme *at = schemes; at < schemes + RM_COUNT(schemes); at++)
        if (*path == *at->name && strncmp(path, at->name, strlen(at->name)) == 0)
            return at;
    return NULL;
}

bool rm_is_remote(const char *path)
{
    return scheme_of(path) != NULL;
}

bool rm_remote_can_rename(const char *path)
{
    return scheme_of(path)->storage->rename != NULL;
}

/* A path with a bad host is not repeated in the message, since it may hold a password. */
rowmill_status rm_locate(const char *path, rm_location *out, rowmill_error *err)
{
    const scheme *kind = scheme_of(path);
    const char *host = path + strlen(kind->name), *rest = host + strspn(host, HOST_CHARACTERS);
    const bool is_s3 = kind->storage == &rm_s3;
    size_t size = 0;

    if (!is_s3 && rest > host && rest[0] == ':' && rm_is_digit(rest[1]))
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest == host || (*rest && *rest != '/') || (size_t)(rest - host) >= sizeof out->host)
        return rm_fail(err, ROWMILL_INVALID, "write such a path as %s%s, with no user or password",
                       kind->name, is_s3 ? "BUCKET/KEY" : "HOST[:PORT]/PATH");
    if (strlen(path) >= sizeof out->key.text - 64)
        return rm_fail(err, ROWMILL_IO, "the path %.100s... is too long", path);
    *out = (rm_location){kind->storage, kind->name, .ends_in_slash = path[strlen(path) - 1] == '/'};
    memcpy(out->host, host, (size_t)(rest - host));
    for (size_t length; *(rest += strspn(rest, "/")); rest += length) {
        length = strcspn(rest, "/");
        if (length <= 2 && strspn(rest, ".") == length)
            return rm_fail(err, ROWMILL_INVALID, "%.700s: a remote path cannot hold . or ..", path);
        size += (size_t)snprintf(out->key.text + size, sizeof out->key.text - size, "%s%.*s",
                                 size ? "/" : "", (int)length, rest);
    }
    return ROWMILL_OK;
}

rowmill_status rm_blame_remote(rowmill_status status, const char *verb, const rm_location *at,
                               rowmill_error *err)
{
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "cannot %s %s%s/%.600s: ", verb, at->scheme, at->host, at->key.text);
    return status;
}

rowmill_status rm_remote_check_claims(const char *folder, rowmill_error *err)
{
    rm_location at;

    RM_TRY(rm_locate(folder, &at, err));
    return at.storage->check_exclusive
               ? rm_blame_remote(at.storage->check_exclusive(&at, err), "write to", &at, err)
               : ROWMILL_OK;
}

rowmill_status rm_remote_stat(const char *path, rm_file_info *info, rowmill_error *err)
{
    rm_location at;

    RM_TRY(rm_locate(path, &at, err));
    return rm_blame_remote(at.storage->stat(&at, info, err), "open", &at, err);
}

typedef struct entry {
    const char *name;
    rm_file_info info;
} entry;

typedef struct lister {
    rm_arena *arena;
    entry *entries;
    size_t count;
} lister;

static rowmill_status add_entry(void *context, const char *name, const rm_file_info *info,
                                rowmill_error *err)
{
    lister *self = context;

    RM_NEED(name = rm_arena_copy(self->arena, rm_text(name)));
    RM_PUSH(self->entries, self->count, self->arena, ((entry){name, *info}));
    return ROWMILL_OK;
}

/* On S3 a file and a folder can have one name. */
static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    const int order = strcmp(a->name, b->name);

    return order ? order : (int)a->info.kind - (int)b->info.kind;
}

rowmill_status rm_remote_list(const char *folder, rm_arena *arena, rm_listing *out,
                              rowmill_error *err)
{
    lister self = {.arena = arena};
    rm_location at;

    RM_TRY(rm_locate(folder, &at, err));
    RM_TRY(rm_blame_remote(at.storage->list(&at, add_entry, &self, err), "list", &at, err));
    if (self.count > 1)
        qsort(self.entries, self.count, sizeof *self.entries, compare_entries);
    RM_NEW(out->names, arena, self.count);
    RM_NEW(out->infos, arena, self.count);
    for (out->count = 0; out->count < self.count; out->count++) {
        out->names[out->count] = self.entries[out->count].name;
        out->infos[out->count] = self.entries[out->count].info;
    }
    return ROWMILL_OK;
}

rowmill_status rm_remote_make_folders(const char *path, rowmill_error *err)
{
    rm_location at;

    RM_TRY(rm_locate(path, &at, err));
    return rm_blame_remote(at.storage->make_folder(&at, err), "create the folder", &at, err);
}

rowmill_status rm_remote_remove(const char *path, rowmill_error *err)
{
    rm_location at;

    RM_TRY(rm_locate(path, &at, err));
    return rm_blame_remote(at.storage->remove(&at, err), "remove", &at, err);
}

rowmill_status rm_remote_remove_entries(const char *folder, const rm_listing *entries,
                                        rowmill_error *err)
{
    for (int marks = 0; marks < 2; marks++)
        for (size_t i = 0; i < entries->count; i++)
            if (rm_is_unfinished_mark(entries->names[i]) == marks)
                RM_TRY((entries->infos[i].kind == RM_FOLDER ? rm_remote_remove_tree
                                                            : rm_remote_remove)(
                    rm_path_of("%s/%s", folder, entries->names[i]).text, err));
    return ROWMILL_OK;
}

rowmill_status rm_remote_remove_tree(const char *path, rowmill_error *err)
{
    rm_arena arena = {.small_pages = true};
    rm_listing entries = {0};
    rowmill_status status = rm_remote_list(path, &arena, &entries, err);

    if (status == ROWMILL_OK)
        status = rm_remote_remove_entries(path, &entries, err);
    rm_arena_free(&arena);
    if (status != ROWMILL_OK)
        return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
    return rm_remote_remove(rm_path_of("%s/", path).text, err);
}

rowmill_status rm_remote_rename(const char *from, const char *to, bool replaces, rowmill_error *err)
{
    rm_location source, target;

    RM_TRY(rm_locate(from, &source, err));
    RM_TRY(rm_locate(to, &target, err));
    return rm_blame_remote(source.storage->rename
                               ? source.storage->rename(&source, &target, replaces, err)
                               : rm_fail(err, ROWMILL_UNSUPPORTED, "S3 cannot rename in one step"),
                           "rename a file to", &target, err);
}
