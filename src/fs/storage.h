/* What S3 and HDFS each provide to fs/remote.h. A failure's message gives the cause alone; the
 * caller adds the path. A missing path is ROWMILL_NOT_FOUND, and a taken one ROWMILL_EXISTS. */
#ifndef RM_FS_STORAGE_H
#define RM_FS_STORAGE_H

#include "base/hash.h"
#include "fs/file.h"
#include "fs/http.h"

typedef struct rm_storage rm_storage;

typedef struct rm_location {
    const rm_storage *storage;
    const char *scheme; /* with its :// */
    char host[256];     /* a bucket, or a host and perhaps its port */
    rm_path key;        /* with no slash at either end, and none doubled */
    bool ends_in_slash;
} rm_location;

/* A file as it was when it was opened. */
typedef struct rm_version {
    rm_file_info info;
    rm_header_value etag;
    bool is_sealed; /* it has no other version, and the server was not asked about it */
} rm_version;

/* A file on its way, which nobody sees until it is finished. */
typedef struct rm_upload {
    uint64_t mark; /* random */
    bool is_exclusive;
    bool is_begun;    /* the server holds something that must be finished or abandoned */
    bool is_in_doubt; /* a request that would make it appear has been sent */
    unsigned parts;   /* sent so far */
    uint64_t size;    /* of those */
    rm_buffer id, manifest;
    uint64_t identity; /* of the file, once it is finished */
} rm_upload;

typedef rowmill_status (*rm_found_fn)(void *context, const char *name, const rm_file_info *info,
                                      rowmill_error *err);

struct rm_storage {
    size_t least_part; /* of all but the last */
    rowmill_status (*stat)(const rm_location *at, rm_file_info *info, rowmill_error *err);
    /* It may bring the first bytes along, in the room that `start` has, if any. */
    rowmill_status (*open)(const rm_location *at, rm_version *out, rm_buffer *start,
                           rowmill_error *err);
    /* The range is within the file. Fails unless the bytes are of that version. */
    rowmill_status (*read)(const rm_location *at, const rm_version *version, uint64_t offset,
                           char *to, size_t size, rowmill_error *err);
    rowmill_status (*list)(const rm_location *at, rm_found_fn fn, void *context,
                           rowmill_error *err);
    /* With its parents. */
    rowmill_status (*make_folder)(const rm_location *at, rowmill_error *err);
    /* A file, or with `ends_in_slash` an empty folder. Succeeds if it is gone already. */
    rowmill_status (*remove)(const rm_location *at, rowmill_error *err);
    /* NULL where there is no such step. */
    rowmill_status (*rename)(const rm_location *from, const rm_location *to, bool replaces,
                             rowmill_error *err);
    rowmill_status (*send_part)(const rm_location *at, rm_upload *upload, rowmill_bytes part,
                                rowmill_error *err);
    /* Makes another file the next part, without fetching it, and may use that up.
     * ROWMILL_UNSUPPORTED: the server will not, and nothing has changed. */
    rowmill_status (*take_part)(const rm_location *at, rm_upload *upload, const rm_location *from,
                                uint64_t size, rowmill_error *err);
    /* An exclusive upload has no part but the last. */
    rowmill_status (*finish)(const rm_location *at, rm_upload *upload, rowmill_bytes last,
                             rowmill_error *err);
    void (*abandon)(const rm_location *at, rm_upload *upload);
    /* Fails unless exclusive uploads into this folder really are so. NULL if they always are. */
    rowmill_status (*check_exclusive)(const rm_location *folder, rowmill_error *err);
};

extern const rm_storage rm_s3, rm_webhdfs;

/* Of a remote path. */
rowmill_status rm_locate(const char *path, rm_location *out, rowmill_error *err);
/* Puts "cannot VERB PATH" before a failure's message. */
rowmill_status rm_blame_remote(rowmill_status status, const char *verb, const rm_location *at,
                               rowmill_error *err);

/* Tells a key on that host from all others. */
static inline uint64_t rm_place_of(const rm_location *at, const char *key)
{
    return rm_mix(rm_checksum(rm_text(at->host)), rm_checksum(rm_text(key)));
}

/* Tells the bytes from `start` on from those of any other file or version. */
static inline uint64_t rm_key_of_stretch(const rm_version *version, uint64_t start)
{
    const rm_file_info *info = &version->info;
    const uint64_t facts[] = {info->identity, info->size, (uint64_t)info->changed_ns, start};

    return rm_checksum(rm_bytes((const char *)facts, sizeof facts));
}

static inline rowmill_status rm_changed_meanwhile(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_IO, "it changed while it was being read");
}

static inline rowmill_status rm_sealed_but_short(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_CORRUPT, "it is shorter than it should be");
}

#endif
