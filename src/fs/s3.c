/* S3 as files and folders. A folder is what keys have in common up to a slash. */
#include "base/datetime.h"
#include "base/hash.h"
#include "fs/s3_request.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define NS_PER_SECOND 1000000000
#define PARTIAL_CONTENT 206
#define PRECONDITION_FAILED 412
#define RANGE_NOT_SATISFIABLE 416
/* Hadoop's old S3 clients leave an empty object of this name beside each folder. */
#define FOLDER_MARKER "_$folder$"

uint64_t rm_s3_identity(const rm_location *at, const char *key, const char *etag)
{
    etag += *etag == '"';
    return rm_mix(rm_place_of(at, key), rm_checksum(rm_bytes(etag, strcspn(etag, "\""))));
}

static rm_file_info info_of(const rm_location *at, const char *key, const char *etag, uint64_t size,
                            int64_t seconds)
{
    const int64_t changed = (int64_t)rm_clamp((size_t)RM_MAX(seconds, 0), 0, UINT32_MAX);

    if (!etag)
        return (rm_file_info){.kind = RM_FOLDER, .identity = rm_place_of(at, key)};
    return (rm_file_info){.size = size,
                          .identity = rm_s3_identity(at, key, etag),
                          .changed_ns = changed * NS_PER_SECOND,
                          .touched_ns = changed * NS_PER_SECOND};
}

typedef struct lister {
    const rm_location *at;
    rm_path prefix;
    rm_found_fn fn; /* NULL to see only whether there is anything */
    void *context;
    bool is_encoded, has_found;
    rm_buffer token; /* for the next page, encoded; empty after the last */
} lister;

/* S3 encodes names as HTML forms do. */
static void decode(char *text)
{
    char *to = text;

    for (; *text; text++, to++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *to = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 2;
        } else {
            *to = (char)(*text == '+' ? ' ' : *text);
        }
    }
    *to = '\0';
}

static rowmill_status take_entry(lister *self, rowmill_bytes entry, bool is_folder, rm_arena *arena,
                                 rowmill_error *err)
{
    char *key = rm_s3_text(entry, is_folder ? "Prefix" : "Key", arena);
    const char *etag = rm_s3_text(entry, "ETag", arena), *size = rm_s3_text(entry, "Size", arena),
               *time = rm_s3_text(entry, "LastModified", arena);
    int64_t milliseconds = 0;

    RM_NEED(key && etag && size && time);
    self->has_found = true;
    if (self->is_encoded)
        decode(key);
    if (!rm_starts_with(rm_text(key), rm_text(self->prefix.text)))
        return rm_fail(err, ROWMILL_IO, "S3 listed a key outside the folder");
    char *name = key + strlen(self->prefix.text);
    const char *marker = strstr(name, FOLDER_MARKER);
    if (!self->fn || !*name ||
        (marker && strcmp(marker, FOLDER_MARKER) == 0 && strcmp(size, "0") == 0))
        return ROWMILL_OK;
    name[strcspn(name, "/")] = '\0';
    if (!*name)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "it holds keys with two slashes in a row");
    rm_parse_time(rm_text(time), &(rm_time_style){0}, &milliseconds);
    const rm_file_info info = info_of(self->at, key, is_folder ? NULL : etag,
                                      strtoull(size, NULL, 10), milliseconds / 1000);
    return self->fn(self->context, name, &info, err);
}

static rowmill_status list_page(lister *self, rm_http *call, rowmill_error *err)
{
    RM_TRY(rm_s3_begin(call, "GET", self->at, "", err));
    rm_put_byte(&call->url, '?');
    if (self->token.size)
        rm_put_format(&call->url, "continuation-token=%.*s&", (int)self->token.size,
                      self->token.data);
    rm_put_format(&call->url, "delimiter=%%2F&encoding-type=url&list-type=2&max-keys=%d&prefix=",
                  self->fn ? 1000 : 1);
    rm_put_url_part(&call->url, self->prefix.text, false);
    RM_TRY(rm_s3_send(call, err));
    const rowmill_bytes page = rm_buffer_bytes(&call->reply);
    if (!strstr(page.data, "</ListBucketResult>"))
        return rm_fail(err, ROWMILL_IO, "the reply is not a listing; is the endpoint that of S3?");
    self->is_encoded = strstr(page.data, "<EncodingType>url<");
    for (int is_folder = 0; is_folder < 2; is_folder++)
        for (rowmill_bytes rest = page, entry;
             (entry = rm_s3_next_element(&rest, is_folder ? "CommonPrefixes" : "Contents")).data;)
            RM_TRY(take_entry(self, entry, is_folder, &call->arena, err));
    self->token.size = 0;
    if (!strstr(page.data, "<IsTruncated>true<"))
        return ROWMILL_OK;
    const char *token = rm_s3_text(page, "NextContinuationToken", &call->arena);
    RM_NEED(token);
    rm_put_url_part(&self->token, token, false);
    return *token ? rm_buffer_check(&self->token, err)
                  : rm_fail(err, ROWMILL_IO, "S3 cut the listing short");
}

static rowmill_status s3_list(const rm_location *at, rm_found_fn fn, void *context,
                              rowmill_error *err)
{
    const bool is_root = !at->key.text[0];
    lister self = {at, rm_path_of("%s%s", at->key.text, is_root ? "" : "/"), fn, context,
                   .has_found = is_root};
    rowmill_status status;
    rm_http call;

    do {
        status = list_page(&self, &call, err);
        rm_http_free(&call);
    } while (status == ROWMILL_OK && self.token.size && (fn || !self.has_found));
    rm_buffer_free(&self.token);
    return status == ROWMILL_OK && !self.has_found
               ? rm_fail(err, ROWMILL_NOT_FOUND, "No such file or directory")
               : status;
}

static rowmill_status examine(const rm_location *at, rm_version *out, rowmill_error *err)
{
    rm_http call;
    rowmill_status status = rm_s3_begin(&call, "HEAD", at, at->key.text, err);

    if (status == ROWMILL_OK && (status = rm_s3_send(&call, err)) == ROWMILL_OK)
        *out = (rm_version){info_of(at, at->key.text, call.etag.text,
                                    (uint64_t)RM_MAX(call.length, 0), call.changed_seconds),
                            call.etag, false};
    rm_http_free(&call);
    return status;
}

static rowmill_status s3_stat(const rm_location *at, rm_file_info *info, rowmill_error *err)
{
    rm_version version = {0};
    const rowmill_status as_file =
        at->ends_in_slash || !at->key.text[0] ? ROWMILL_NOT_FOUND : examine(at, &version, err);

    *info = version.info;
    /* Some tools mark a folder with an empty object of its name. */
    if (as_file != ROWMILL_NOT_FOUND && (as_file != ROWMILL_OK || info->size))
        return as_file;
    const rowmill_status as_folder = s3_list(at, NULL, NULL, err);
    if (as_folder == ROWMILL_OK)
        *info = info_of(at, at->key.text, NULL, 0, 0);
    return as_folder == ROWMILL_NOT_FOUND ? as_file : as_folder;
}

static rowmill_status get_range(rm_http *call, const rm_location *at, const char *etag,
                                uint64_t offset, char *to, size_t size, rowmill_error *err)
{
    RM_TRY(rm_s3_begin(call, "GET", at, at->key.text, err));
    call->into = to;
    call->room = size;
    RM_TRY(rm_http_add_header(call,
                              rm_arena_printf(&call->arena, "Range: bytes=%" PRIu64 "-%" PRIu64,
                                              offset, offset + size - 1),
                              err));
    if (*etag)
        RM_TRY(rm_http_add_header(call, rm_arena_printf(&call->arena, "If-Match: %s", etag), err));
    return rm_s3_send(call, err);
}

static rowmill_status s3_open(const rm_location *at, rm_version *out, rm_buffer *start,
                              rowmill_error *err)
{
    rm_http call;

    if (at->ends_in_slash || !at->key.text[0])
        return rm_fail(err, ROWMILL_IO, "Is a directory");
    if (!start->capacity)
        return examine(at, out, err);
    rowmill_status status = get_range(&call, at, "", 0, start->data, start->capacity, err);
    const char *total = strchr(call.content_range.text, '/');
    if (call.status == RANGE_NOT_SATISFIABLE) {
        if ((status = examine(at, out, err)) == ROWMILL_OK && out->info.size)
            status = rm_changed_meanwhile(err);
    } else if (status == ROWMILL_OK && call.status == PARTIAL_CONTENT &&
               !(total && rm_is_digit(total[1]))) {
        status = rm_fail(err, ROWMILL_IO, "S3 did not give its size");
    } else if (status == ROWMILL_OK) {
        start->size = call.received;
        out->etag = call.etag;
        out->info =
            info_of(at, at->key.text, call.etag.text,
                    total ? strtoull(total + 1, NULL, 10) : call.received, call.changed_seconds);
    }
    rm_http_free(&call);
    return status;
}

static rowmill_status s3_read(const rm_location *at, const rm_version *version, uint64_t offset,
                              char *to, size_t size, rowmill_error *err)
{
    rm_http call;
    rowmill_status status = get_range(&call, at, version->etag.text, offset, to, size, err);

    /* The tags are compared here too, for stores that ignore the condition. */
    if (!version->is_sealed &&
        (status == ROWMILL_NOT_FOUND || call.status == PRECONDITION_FAILED ||
         call.status == RANGE_NOT_SATISFIABLE ||
         (status == ROWMILL_OK && strcmp(call.etag.text, version->etag.text) != 0)))
        status = rm_changed_meanwhile(err);
    else if (version->is_sealed && (call.status == RANGE_NOT_SATISFIABLE ||
                                    (status == ROWMILL_OK && call.received < size)))
        status = rm_sealed_but_short(err);
    else if (status == ROWMILL_OK &&
             (call.received != size || (offset && call.status != PARTIAL_CONTENT)))
        status = rm_fail(err, ROWMILL_IO, "S3 sent other bytes than were asked for");
    rm_http_free(&call);
    return status;
}

static rowmill_status s3_make_folder(const rm_location *at, rowmill_error *err)
{
    return at->key.text[0] ? rm_s3_put(at, rm_path_of("%s/", at->key.text).text, rm_text(""),
                                       &(rm_upload){0}, err)
                           : ROWMILL_OK;
}

static rowmill_status s3_remove(const rm_location *at, rowmill_error *err)
{
    rm_http call;

    if (!at->key.text[0])
        return rm_fail(err, ROWMILL_IO, "it is a bucket");
    rowmill_status status =
        rm_s3_begin(&call, "DELETE", at,
                    rm_path_of("%s%s", at->key.text, at->ends_in_slash ? "/" : "").text, err);
    if (status == ROWMILL_OK)
        status = rm_s3_send(&call, err);
    rm_http_free(&call);
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

const rm_storage rm_s3 = {
    .least_part = 5 * RM_MIB,
    .stat = s3_stat,
    .open = s3_open,
    .read = s3_read,
    .list = s3_list,
    .make_folder = s3_make_folder,
    .remove = s3_remove,
    .send_part = rm_s3_send_part,
    .take_part = rm_s3_take_part,
    .finish = rm_s3_finish,
    .abandon = rm_s3_abandon,
    .check_exclusive = rm_s3_check_exclusive,
};
