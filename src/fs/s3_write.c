/* Objects are written by one request, or in parts that appear together. */
#include "fs/s3_request.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_PARTS 10000
#define LARGEST_PART (5ULL << 30)
#define PRECONDITION_FAILED 412

rowmill_status rm_s3_put(const rm_location *at, const char *key, rowmill_bytes bytes,
                         rm_upload *upload, rowmill_error *err)
{
    rm_http call;
    rowmill_status status = rm_s3_begin(&call, "PUT", at, key, err);

    call.body = bytes;
    if (status == ROWMILL_OK && upload->is_exclusive)
        status = rm_http_add_header(&call, "If-None-Match: *", err);
    if (status == ROWMILL_OK)
        status = rm_s3_send(&call, err);
    upload->identity = rm_s3_identity(at, key, call.etag.text);
    if (call.status == PRECONDITION_FAILED)
        status = rm_fail(err, ROWMILL_EXISTS, "File exists");
    else if (status == ROWMILL_NOT_FOUND)
        status = err->status = ROWMILL_IO;
    rm_http_free(&call);
    return status;
}

rowmill_status rm_s3_check_exclusive(const rm_location *folder, rowmill_error *err)
{
    const rm_path key = rm_path_of("%s/probe", folder->key.text);

    /* The first may find the name free. */
    for (int puts = 0; puts < 2; puts++) {
        const rowmill_status status =
            rm_s3_put(folder, key.text, rm_text("probe"), &(rm_upload){.is_exclusive = true}, err);
        if (status != ROWMILL_OK)
            return status == ROWMILL_EXISTS ? ROWMILL_OK : status;
    }
    return rm_fail(err, ROWMILL_UNSUPPORTED,
                   "this store ignores If-None-Match, so two writers could undo each other; it "
                   "can hold inputs and outputs, but no tables");
}

static rowmill_status begin_upload(rm_http *call, const rm_location *at, rm_upload *upload,
                                   rowmill_error *err)
{
    RM_TRY(rm_s3_begin(call, "POST", at, at->key.text, err));
    rm_put_text(&call->url, "?uploads=");
    RM_TRY(rm_http_add_header(
        call, rm_arena_printf(&call->arena, "x-amz-meta-rowmill-upload: %" PRIx64, upload->mark),
        err));
    RM_TRY(rm_s3_send(call, err));
    const char *id = rm_s3_text(rm_buffer_bytes(&call->reply), "UploadId", &call->arena);
    RM_NEED(id);
    if (!*id)
        return rm_fail(err, ROWMILL_IO, "S3 gave the upload no id");
    rm_put_text(&upload->id, "uploadId=");
    rm_put_url_part(&upload->id, id, false);
    rm_put_text(&upload->manifest,
                "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    upload->is_begun = !upload->id.failed;
    return rm_buffer_check(&upload->id, err);
}

/* `part` is 0 for the upload as a whole. */
static rowmill_status begin_for_upload(rm_http *call, const char *method, const rm_location *at,
                                       const rm_upload *upload, unsigned part, rowmill_error *err)
{
    RM_TRY(rm_s3_begin(call, method, at, at->key.text, err));
    rm_put_byte(&call->url, '?');
    if (part)
        rm_put_format(&call->url, "partNumber=%u&", part);
    rm_put_bytes(&call->url, rm_buffer_bytes(&upload->id));
    return ROWMILL_OK;
}

static rowmill_status send_for_upload(rm_http *call, const char *method, const rm_location *at,
                                      const rm_upload *upload, unsigned part, rowmill_bytes body,
                                      rowmill_error *err)
{
    RM_TRY(begin_for_upload(call, method, at, upload, part, err));
    call->body = body;
    return rm_s3_send(call, err);
}

static rowmill_status prepare_part(const rm_location *at, rm_upload *upload, rowmill_error *err)
{
    rm_http call;

    if (upload->parts == MOST_PARTS)
        return rm_fail(err, ROWMILL_IO, "an object in S3 has at most %d parts", MOST_PARTS);
    if (upload->is_begun)
        return ROWMILL_OK;
    const rowmill_status status = begin_upload(&call, at, upload, err);
    rm_http_free(&call);
    return status;
}

static void list_part(rm_upload *upload, const char *etag)
{
    rm_put_format(&upload->manifest, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                  upload->parts + 1, etag);
}

rowmill_status rm_s3_send_part(const rm_location *at, rm_upload *upload, rowmill_bytes part,
                               rowmill_error *err)
{
    rm_http call;

    RM_TRY(prepare_part(at, upload, err));
    const rowmill_status status =
        send_for_upload(&call, "PUT", at, upload, upload->parts + 1, part, err);
    list_part(upload, call.etag.text);
    rm_http_free(&call);
    return status;
}

/* Only whole objects: libcurl 7.88 signs x-amz-copy-source-range out of order. */
static rowmill_status copy_part(rm_http *call, const rm_location *at, rm_upload *upload,
                                const char *source, rowmill_error *err)
{
    RM_TRY(begin_for_upload(call, "PUT", at, upload, upload->parts + 1, err));
    RM_TRY(rm_http_add_header(call, source, err));
    RM_TRY(rm_s3_send(call, err));
    const char *etag = rm_s3_text(rm_buffer_bytes(&call->reply), "ETag", &call->arena);
    RM_NEED(etag);
    if (!*etag)
        return rm_fail(err, ROWMILL_IO, "S3 did not confirm the copy");
    list_part(upload, etag);
    return ROWMILL_OK;
}

rowmill_status rm_s3_take_part(const rm_location *at, rm_upload *upload, const rm_location *from,
                               uint64_t size, rowmill_error *err)
{
    rm_buffer source = {0};
    rm_http call = {0};

    if (size > LARGEST_PART)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "the object is too large for one part");
    RM_TRY(prepare_part(at, upload, err));
    rm_put_format(&source, "x-amz-copy-source: /%s/", from->host);
    rm_put_url_part(&source, from->key.text, true);
    rm_put_byte(&source, '\0');
    rowmill_status status =
        source.failed ? rm_no_memory(err) : copy_part(&call, at, upload, source.data, err);
    if (status != ROWMILL_OK && call.status)
        status = err->status = ROWMILL_UNSUPPORTED;
    rm_http_free(&call);
    rm_buffer_free(&source);
    return status;
}

/* Whether the object is the result of this upload, as after a reply was lost. */
static bool has_appeared(const rm_location *at, rm_upload *upload)
{
    rowmill_error ignored;
    rm_http call;
    const bool is_ours = rm_s3_begin(&call, "HEAD", at, at->key.text, &ignored) == ROWMILL_OK &&
                         rm_s3_send(&call, &ignored) == ROWMILL_OK &&
                         strtoull(call.upload_mark.text, NULL, 16) == upload->mark;

    upload->identity = rm_s3_identity(at, at->key.text, call.etag.text);
    rm_http_free(&call);
    return is_ours;
}

static rowmill_status complete(const rm_location *at, rm_upload *upload, rowmill_error *err)
{
    rm_http call;

    rm_put_text(&upload->manifest, "</CompleteMultipartUpload>");
    RM_TRY(rm_buffer_check(&upload->manifest, err));
    rowmill_status status =
        send_for_upload(&call, "POST", at, upload, 0, rm_buffer_bytes(&upload->manifest), err);
    if (status == ROWMILL_OK && !strstr(call.reply.data, "</CompleteMultipartUploadResult>"))
        status = rm_fail(err, ROWMILL_IO, "S3 did not confirm the upload");
    const char *etag = rm_s3_text(rm_buffer_bytes(&call.reply), "ETag", &call.arena);
    upload->identity = rm_s3_identity(at, at->key.text, etag ? etag : "");
    rm_http_free(&call);
    return status == ROWMILL_OK || has_appeared(at, upload) ? ROWMILL_OK : status;
}

/* A name may be taken by an earlier attempt of our own, whose reply was lost. */
static rowmill_status compare_with(const rm_location *at, rowmill_bytes ours, rowmill_error *err)
{
    rm_http call;
    rowmill_status status = rm_s3_begin(&call, "GET", at, at->key.text, err);
    char *theirs = rm_arena_alloc(&call.arena, ours.size + 1);

    call.into = theirs;
    call.room = ours.size + 1;
    if (status == ROWMILL_OK)
        status =
            theirs ? rm_http_add_header(
                         &call, rm_arena_printf(&call.arena, "Range: bytes=0-%zu", ours.size), err)
                   : rm_no_memory(err);
    if (status == ROWMILL_OK)
        status = rm_s3_send(&call, err);
    if (status == ROWMILL_OK && !rm_equal(rm_bytes(theirs, call.received), ours))
        status = rm_fail(err, ROWMILL_EXISTS, "File exists");
    rm_http_free(&call);
    return status;
}

rowmill_status rm_s3_finish(const rm_location *at, rm_upload *upload, rowmill_bytes last,
                            rowmill_error *err)
{
    if (upload->is_begun && (last.size || !upload->parts))
        RM_TRY(rm_s3_send_part(at, upload, last, err));
    upload->is_in_doubt = true;
    if (upload->is_begun)
        return complete(at, upload, err);
    const rowmill_status status = rm_s3_put(at, at->key.text, last, upload, err);
    return status == ROWMILL_EXISTS ? compare_with(at, last, err) : status;
}

void rm_s3_abandon(const rm_location *at, rm_upload *upload)
{
    rowmill_error ignored;
    rm_http call;

    send_for_upload(&call, "DELETE", at, upload, 0, rm_text(""), &ignored);
    rm_http_free(&call);
}
