#include "fs/remote.h"

#include "base/hash.h"
#include "fs/shared_blocks.h"
#include "fs/shared_pages.h"
#include "fs/unfinished.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define LEAST_WINDOW (64 * RM_KIB)
/* Chunks that are read together lie near each other. */
#define LEAST_SEALED_WINDOW (256 * RM_KIB)
#define MOST_WINDOW (2 * RM_MIB)
#define PART_SIZE (8 * RM_MIB)
/* So that S3's 10,000 parts hold its largest object. */
#define PARTS_PER_DOUBLING 1000
/* A smaller file is sooner sent than handed over. */
#define WORTH_TAKING RM_MIB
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
static rowmill_status locate(const char *path, rm_location *out, rowmill_error *err)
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

static rowmill_status blame(rowmill_status status, const char *verb, const rm_location *at,
                            rowmill_error *err)
{
    if (status != ROWMILL_OK)
        rm_error_prefix(err, "cannot %s %s%s/%.600s: ", verb, at->scheme, at->host, at->key.text);
    return status;
}

struct rm_remote_file {
    rm_location at;
    rm_version version;
    pthread_mutex_t mutex;
    /* Reading: the bytes from `start` on. Writing: what has not been sent. */
    rm_buffer held;
    uint64_t start, position;
    uint64_t reached; /* the end of the latest request */
    size_t window;
    rm_block_user blocks; /* unless it is small */
    bool is_writing;
    rm_upload upload;
};

static rowmill_status new_file(const char *path, rm_remote_file **out, rowmill_error *err)
{
    rm_location at;

    *out = NULL;
    RM_TRY(locate(path, &at, err));
    RM_NEED(*out = malloc(sizeof **out));
    **out = (rm_remote_file){.at = at, .mutex = PTHREAD_MUTEX_INITIALIZER, .window = LEAST_WINDOW};
    return ROWMILL_OK;
}

static rowmill_status keep_if(rowmill_status status, const char *verb, rm_remote_file **file,
                              rowmill_error *err)
{
    if (blame(status, verb, &(*file)->at, err) != ROWMILL_OK) {
        rm_remote_close(*file);
        *file = NULL;
    }
    return status;
}

rowmill_status rm_remote_open(const char *path, rm_remote_file **out, rowmill_error *err)
{
    RM_TRY(new_file(path, out, err));
    rm_remote_file *self = *out;
    const rowmill_status status =
        rm_blocks_are_of(&self->at) || rm_buffer_room(&self->held, LEAST_WINDOW - 1)
            ? self->at.storage->open(&self->at, &self->version, &self->held, err)
            : rm_no_memory(err);
    self->reached = self->held.size;
    if (status == ROWMILL_OK && self->version.info.size > LEAST_WINDOW)
        rm_blocks_join(&self->blocks, &self->at, &self->version);
    return keep_if(status, "open", out, err);
}

rowmill_status rm_remote_open_sealed(const char *path, uint64_t size, rm_remote_file **out,
                                     rowmill_error *err)
{
    RM_TRY(new_file(path, out, err));
    rm_remote_file *self = *out;
    self->version =
        (rm_version){.info = {.size = size, .identity = rm_place_of(&self->at, self->at.key.text)},
                     .is_sealed = true};
    if (size > LEAST_WINDOW)
        rm_blocks_join(&self->blocks, &self->at, &self->version);
    return ROWMILL_OK;
}

rowmill_status rm_remote_create(const char *path, rm_remote_file **out, rowmill_error *err)
{
    RM_TRY(new_file(path, out, err));
    (*out)->is_writing = true;
    (*out)->upload.mark = rm_random_id();
    return keep_if((*out)->at.ends_in_slash || !(*out)->at.key.text[0]
                       ? rm_fail(err, ROWMILL_IO, "Is a directory")
                       : ROWMILL_OK,
                   "create", out, err);
}

/* Small reads fetch a window, which grows while each follows closely on the one before. */
static rowmill_status request_range(rm_remote_file *self, uint64_t offset, char *to, size_t size,
                                    rowmill_error *err)
{
    const bool follows = offset >= self->reached && offset - self->reached <= self->window;
    self->window =
        rm_clamp(follows ? self->window * 2 : 0,
                 self->version.is_sealed ? LEAST_SEALED_WINDOW : LEAST_WINDOW, MOST_WINDOW);
    const size_t wanted = RM_MIN(self->window, self->version.info.size - offset);
    self->reached = offset + RM_MAX(size, wanted);
    if (size >= wanted)
        return self->at.storage->read(&self->at, &self->version, offset, to, size, err);
    self->held.size = 0;
    RM_NEED(rm_buffer_room(&self->held, wanted));
    RM_TRY(self->at.storage->read(&self->at, &self->version, offset, self->held.data, wanted, err));
    self->start = offset;
    self->held.size = wanted;
    memcpy(to, self->held.data, size);
    return ROWMILL_OK;
}

static rowmill_status read_range(rm_remote_file *self, uint64_t offset, char *to, size_t size,
                                 rowmill_error *err)
{
    while (size) {
        rowmill_bytes ready = {0};

        if (offset >= self->start && offset < self->start + self->held.size)
            ready = rm_bytes_from(rm_buffer_bytes(&self->held), offset - self->start);
        else if (self->blocks.at)
            RM_TRY(rm_blocks_read(&self->blocks, offset, size, &ready, err));
        if (ready.size == 0)
            return request_range(self, offset, to, size, err);
        const size_t taken = RM_MIN(size, ready.size);
        memcpy(to, ready.data, taken);
        to += taken, offset += taken, size -= taken;
    }
    return ROWMILL_OK;
}

static rowmill_status read_page(rm_remote_file *self, uint64_t offset, char *to, size_t size,
                                rowmill_error *err)
{
    const uint64_t start = offset - offset % RM_PAGE_SIZE;
    char *page;

    if (rm_page_copy(&self->version, offset, to, size))
        return ROWMILL_OK;
    RM_NEED(page = malloc(RM_PAGE_SIZE));
    const rowmill_status status =
        read_range(self, start, page, RM_MIN(RM_PAGE_SIZE, self->version.info.size - start), err);
    if (status != ROWMILL_OK) {
        free(page);
        return status;
    }
    memcpy(to, page + (offset - start), size);
    rm_page_keep(&self->version, start, page);
    return ROWMILL_OK;
}

static rowmill_status read_bytes(rm_remote_file *self, uint64_t offset, char *to, size_t size,
                                 rowmill_error *err)
{
    const size_t first = RM_MIN(size, RM_PAGE_SIZE - offset % RM_PAGE_SIZE);

    if (size == 0 || size > RM_PAGE_SIZE || !self->blocks.at || self->version.is_sealed)
        return read_range(self, offset, to, size, err);
    RM_TRY(read_page(self, offset, to, first, err));
    return first < size ? read_page(self, offset + first, to + first, size - first, err)
                        : ROWMILL_OK;
}

rowmill_status rm_remote_read(rm_remote_file *file, int64_t offset, char *to, size_t size,
                              size_t *got, rowmill_error *err)
{
    const uint64_t end = file->version.info.size;

    pthread_mutex_lock(&file->mutex);
    const uint64_t from = offset < 0 ? file->position : (uint64_t)offset;
    *got = from < end ? RM_MIN(size, end - from) : 0;
    const rowmill_status status = read_bytes(file, from, to, *got, err);
    if (offset < 0)
        file->position += *got;
    pthread_mutex_unlock(&file->mutex);
    return blame(status, "read", &file->at, err);
}

static size_t full_part(const rm_remote_file *self)
{
    return PART_SIZE << (self->upload.parts / PARTS_PER_DOUBLING);
}

static rowmill_status send_held(rm_remote_file *self, rowmill_error *err)
{
    RM_TRY(
        self->at.storage->send_part(&self->at, &self->upload, rm_buffer_bytes(&self->held), err));
    self->upload.parts++;
    self->upload.size += self->held.size;
    self->held.size = 0;
    return ROWMILL_OK;
}

static rowmill_status append(rm_remote_file *self, rowmill_bytes bytes, rowmill_error *err)
{
    while (bytes.size) {
        const size_t full = full_part(self);
        const size_t taken = RM_MIN(bytes.size, full - self->held.size);

        rm_put(&self->held, bytes.data, taken);
        RM_TRY(rm_buffer_check(&self->held, err));
        bytes = rm_bytes_from(bytes, taken);
        if (self->held.size == full)
            RM_TRY(send_held(self, err));
    }
    return ROWMILL_OK;
}

static rowmill_status check_writing(const rm_remote_file *self, rowmill_error *err)
{
    return self->is_writing ? ROWMILL_OK : rm_fail(err, ROWMILL_IO, "its upload has ended");
}

rowmill_status rm_remote_append(rm_remote_file *file, rowmill_bytes bytes, rowmill_error *err)
{
    rowmill_status status = check_writing(file, err);

    if (status == ROWMILL_OK)
        status = append(file, bytes, err);
    file->is_writing = status == ROWMILL_OK;
    return blame(status, "write", &file->at, err);
}

/* Sends what is held and all of the file in even parts, so that the next file can be taken. */
static rowmill_status pass_through(rm_remote_file *self, const rm_remote_file *from,
                                   rowmill_error *err)
{
    const uint64_t size = from->version.info.size;

    for (uint64_t done = 0, parts = RM_MAX(size / full_part(self), 1); parts; parts--) {
        const size_t count = (size - done) / parts;
        char *room = rm_buffer_room(&self->held, count);

        RM_NEED(room);
        RM_TRY(from->at.storage->read(&from->at, &from->version, done, room, count, err));
        self->held.size += count;
        done += count;
        RM_TRY(send_held(self, err));
    }
    return ROWMILL_OK;
}

static rowmill_status take(rm_remote_file *self, const rm_remote_file *from, rowmill_error *err)
{
    const rm_storage *storage = self->at.storage;
    const uint64_t size = from->version.info.size;

    if (self->held.size && self->held.size < storage->least_part)
        return pass_through(self, from, err);
    if (self->held.size)
        RM_TRY(send_held(self, err));
    const rowmill_status status =
        storage->take_part(&self->at, &self->upload, &from->at, size, err);
    if (status != ROWMILL_OK)
        return status == ROWMILL_UNSUPPORTED ? pass_through(self, from, err) : status;
    self->upload.parts++;
    self->upload.size += size;
    return ROWMILL_OK;
}

bool rm_remote_can_take(const rm_remote_file *file, const rm_remote_file *from)
{
    return file->at.storage == from->at.storage &&
           from->version.info.size >= RM_MAX(file->at.storage->least_part, WORTH_TAKING);
}

rowmill_status rm_remote_take(rm_remote_file *file, const rm_remote_file *from, rowmill_error *err)
{
    rowmill_status status = check_writing(file, err);

    if (status == ROWMILL_OK)
        status = take(file, from, err);
    file->is_writing = status == ROWMILL_OK;
    return blame(status, "write", &file->at, err);
}

static rowmill_status finish(rm_remote_file *self, rowmill_bytes last, rowmill_error *err)
{
    rowmill_status status = check_writing(self, err);

    if (status == ROWMILL_OK)
        status = self->at.storage->finish(&self->at, &self->upload, last, err);
    self->is_writing = false;
    self->version.info =
        (rm_file_info){.size = self->upload.size + last.size, .identity = self->upload.identity};
    self->upload.is_begun &= status != ROWMILL_OK;
    return blame(status, "write", &self->at, err);
}

rowmill_status rm_remote_finish(rm_remote_file *file, rowmill_error *err)
{
    return finish(file, rm_buffer_bytes(&file->held), err);
}

rm_file_info rm_remote_describe(const rm_remote_file *file)
{
    return file->version.info;
}

void rm_remote_close(rm_remote_file *file)
{
    if (file->blocks.at)
        rm_blocks_leave(&file->blocks);
    if (file->upload.is_begun)
        file->at.storage->abandon(&file->at, &file->upload);
    rm_buffer_free(&file->upload.id);
    rm_buffer_free(&file->upload.manifest);
    rm_buffer_free(&file->held);
    free(file);
}

rowmill_status rm_remote_claim(const char *path, rowmill_bytes bytes, bool *is_in_doubt,
                               rowmill_error *err)
{
    rm_remote_file *file;

    *is_in_doubt = false;
    RM_TRY(rm_remote_create(path, &file, err));
    file->upload.is_exclusive = true;
    const rowmill_status status = finish(file, bytes, err);
    *is_in_doubt = status != ROWMILL_OK && status != ROWMILL_EXISTS && file->upload.is_in_doubt;
    rm_remote_close(file);
    return status;
}

rowmill_status rm_remote_check_claims(const char *folder, rowmill_error *err)
{
    rm_location at;

    RM_TRY(locate(folder, &at, err));
    return at.storage->check_exclusive
               ? blame(at.storage->check_exclusive(&at, err), "write to", &at, err)
               : ROWMILL_OK;
}

rowmill_status rm_remote_stat(const char *path, rm_file_info *info, rowmill_error *err)
{
    rm_location at;

    RM_TRY(locate(path, &at, err));
    return blame(at.storage->stat(&at, info, err), "open", &at, err);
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

    RM_TRY(locate(folder, &at, err));
    RM_TRY(blame(at.storage->list(&at, add_entry, &self, err), "list", &at, err));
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

    RM_TRY(locate(path, &at, err));
    return blame(at.storage->make_folder(&at, err), "create the folder", &at, err);
}

rowmill_status rm_remote_remove(const char *path, rowmill_error *err)
{
    rm_location at;

    RM_TRY(locate(path, &at, err));
    return blame(at.storage->remove(&at, err), "remove", &at, err);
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

    RM_TRY(locate(from, &source, err));
    RM_TRY(locate(to, &target, err));
    return blame(source.storage->rename
                     ? source.storage->rename(&source, &target, replaces, err)
                     : rm_fail(err, ROWMILL_UNSUPPORTED, "S3 cannot rename in one step"),
                 "rename a file to", &target, err);
}
