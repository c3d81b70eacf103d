/* A file on S3 or HDFS that is being read or written. */
#include "fs/remote.h"

#include "fs/shared_blocks.h"
#include "fs/shared_pages.h"

#include <pthread.h>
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
    RM_TRY(rm_locate(path, &at, err));
    RM_NEED(*out = malloc(sizeof **out));
    **out = (rm_remote_file){.at = at, .mutex = PTHREAD_MUTEX_INITIALIZER, .window = LEAST_WINDOW};
    return ROWMILL_OK;
}

static rowmill_status keep_if(rowmill_status status, const char *verb, rm_remote_file **file,
                              rowmill_error *err)
{
    if (status == ROWMILL_OK)
        return ROWMILL_OK;
    rm_blame_remote(status, verb, &(*file)->at, err);
    rm_remote_close(*file);
    *file = NULL;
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
    return rm_blame_remote(status, "read", &file->at, err);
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
    return rm_blame_remote(status, "write", &file->at, err);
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
    return rm_blame_remote(status, "write", &file->at, err);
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
    return rm_blame_remote(status, "write", &self->at, err);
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
