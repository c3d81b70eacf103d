#include "fs/s3_request.h"

#include "fs/aws_settings.h"

#include <sha2.h>
#include <stdio.h>

#define LONGEST_KEY 1024
#define LARGE_BODY (64 * RM_KIB)

rowmill_bytes rm_s3_next_element(rowmill_bytes *rest, const char *name)
{
    char open[40], close[40];

    snprintf(open, sizeof open, "<%s>", name);
    snprintf(close, sizeof close, "</%s>", name);
    const char *limit = rest->data + rest->size;
    const char *start = memmem(rest->data, rest->size, open, strlen(open));
    const char *end = start ? memmem(start, (size_t)(limit - start), close, strlen(close)) : NULL;
    if (!end)
        return (rowmill_bytes){0};
    start += strlen(open);
    *rest = rm_bytes(end, (size_t)(limit - end));
    return rm_bytes(start, (size_t)(end - start));
}

char *rm_s3_text(rowmill_bytes xml, const char *name, rm_arena *arena)
{
    static const char *const entities[][2] = {
        {"&amp;", "&"}, {"&lt;", "<"},   {"&gt;", ">"},   {"&quot;", "\""}, {"&apos;", "'"},
        {"&#39;", "'"}, {"&#34;", "\""}, {"&#x9;", "\t"}, {"&#xA;", "\n"},  {"&#xD;", "\r"}};
    const rowmill_bytes written = rm_s3_next_element(&xml, name);
    char *text = rm_arena_copy(arena, written.data ? written : rm_text("")), *to = text;

    if (!text)
        return NULL;
    for (const char *from = text; *from; to++) {
        size_t e = *from == '&' ? 0 : RM_COUNT(entities);
        while (e < RM_COUNT(entities) && strncmp(from, entities[e][0], strlen(entities[e][0])) != 0)
            e++;
        *to = *(e < RM_COUNT(entities) ? entities[e][1] : from);
        from += e < RM_COUNT(entities) ? strlen(entities[e][0]) : 1;
    }
    *to = '\0';
    return text;
}

rowmill_status rm_s3_begin(rm_http *call, const char *method, const rm_location *at,
                           const char *key, rowmill_error *err)
{
    static const char *const passing[] = {"<Code>InternalError<",
                                          "<Code>SlowDown<",
                                          "<Code>ServiceUnavailable<",
                                          "<Code>RequestTimeout<",
                                          "<Code>OperationAborted<",
                                          "<Code>ConditionalRequestConflict<",
                                          NULL};
    rm_aws_settings settings;

    *call = (rm_http){.arena.small_pages = true, .method = method, .passing = passing};
    if (strlen(key) > LONGEST_KEY)
        return rm_fail(err, ROWMILL_IO, "a key in S3 has at most %d bytes", LONGEST_KEY);
    RM_TRY(rm_aws_settings_load(&call->arena, &settings, err));
    rm_put_bucket_url(&call->url, &settings, at->host);
    rm_put_url_part(&call->url, key, true);
    call->ca_bundle = settings.ca_bundle;
    if (!settings.key_id)
        return ROWMILL_OK;
    RM_NEED(call->signing = rm_arena_printf(&call->arena, "aws:amz:%s:s3", settings.region));
    call->key_id = settings.key_id;
    call->secret = settings.secret;
    if (!settings.token)
        return ROWMILL_OK;
    return rm_http_add_header(
        call, rm_arena_printf(&call->arena, "x-amz-security-token: %s", settings.token), err);
}

/* Only the code is shown: the rest of a refusal may repeat the key's id or the token. */
static rowmill_status refusal(rm_http *call, rowmill_error *err)
{
    const char *code = rm_s3_text(rm_buffer_bytes(&call->reply), "Code", &call->arena);

    RM_NEED(code);
    if (call->status == 404 &&
        (strcmp(code, "NoSuchKey") == 0 || strcmp(call->method, "HEAD") == 0))
        return rm_fail(err, ROWMILL_NOT_FOUND, "No such file or directory");
    rm_error_set(err, ROWMILL_IO, "S3 answered %ld%s%s", call->status, *code ? " " : "",
                 rm_excerpt_of(rm_text(code)).text);
    if (call->region.text[0] && (call->status == 301 || call->status == 307 || call->status == 400))
        rm_error_append(err, "; the bucket needs AWS_REGION=%s",
                        rm_excerpt_of(rm_text(call->region.text)).text);
    else if (call->status == 403)
        rm_error_append(err, call->signing ? "; check the access key and what it may do"
                                           : "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                                             "or AWS_PROFILE");
    return ROWMILL_IO;
}

rowmill_status rm_s3_send(rm_http *call, rowmill_error *err)
{
    char hash[SHA256_DIGEST_STRING_LENGTH] = "UNSIGNED-PAYLOAD";

    /* The server checks the body against it. TLS guards a large one for less. */
    if (call->body.size < LARGE_BODY ||
        !rm_starts_with(rm_buffer_bytes(&call->url), rm_text("https:")))
        SHA256Data((const uint8_t *)(call->body.size ? call->body.data : ""), call->body.size,
                   hash);
    RM_TRY(rm_http_add_header(call, rm_arena_printf(&call->arena, "x-amz-content-sha256: %s", hash),
                              err));
    const rowmill_status status = rm_http_send(call, err);
    if (status != ROWMILL_OK) {
        call->status = 0;
        return status;
    }
    return rm_http_succeeded(call) && !strstr(call->reply.data, "<Error>") ? ROWMILL_OK
                                                                           : refusal(call, err);
}
