#include "fs/http.h"

#include "base/curl.h"
#include "base/hash.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define ATTEMPTS 7
#define FIRST_PAUSE_US 100000U
#define CONNECT_SECONDS 10L
#define SILENT_SECONDS 60L
#define LONGEST_REPLY (64 * RM_MIB)
#define RECEIVE_BUFFER (128L << 10)
#define MOST_IDLE 64
#define SET(handle, option, value) (rm_curl.curl_easy_setopt)(handle, CURLOPT_##option, value)
#define GET(handle, what, into) (rm_curl.curl_easy_getinfo)(handle, CURLINFO_##what, into)

/* Handles that are not in use, each with its open connections. */
static struct {
    pthread_mutex_t mutex;
    pid_t owner;
    CURL *idle[MOST_IDLE];
    size_t count;
    rm_traffic traffic;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static CURL *take_handle(void)
{
    pthread_mutex_lock(&pool.mutex);
    /* After a fork, the connections are the parent's. */
    if (pool.owner != getpid())
        pool.count = 0;
    pool.owner = getpid();
    CURL *handle = pool.count ? pool.idle[--pool.count] : NULL;
    pthread_mutex_unlock(&pool.mutex);
    return handle ? handle : rm_curl.curl_easy_init();
}

static void return_handle(CURL *handle, const rm_traffic *traffic)
{
    rm_curl.curl_easy_reset(handle);
    pthread_mutex_lock(&pool.mutex);
    const bool kept = pool.count < MOST_IDLE;
    if (kept)
        pool.idle[pool.count++] = handle;
    pool.traffic.requests += traffic->requests;
    pool.traffic.retries += traffic->retries;
    pool.traffic.bytes_read += traffic->bytes_read;
    pool.traffic.bytes_written += traffic->bytes_written;
    pthread_mutex_unlock(&pool.mutex);
    if (!kept)
        rm_curl.curl_easy_cleanup(handle);
}

rm_traffic rm_http_traffic(void)
{
    pthread_mutex_lock(&pool.mutex);
    const rm_traffic traffic = pool.traffic;
    pthread_mutex_unlock(&pool.mutex);
    return traffic;
}

typedef struct exchange {
    rm_http *call;
    CURL *handle;
    struct curl_slist *headers;
    rowmill_bytes unsent;
    rm_traffic traffic;
} exchange;

static size_t give_body(char *to, size_t one, size_t room, void *context)
{
    exchange *self = context;
    const size_t size = RM_MIN(room * one, self->unsent.size);

    if (size) {
        memcpy(to, self->unsent.data, size);
        self->unsent = rm_bytes_from(self->unsent, size);
    }
    self->traffic.bytes_written += (int64_t)size;
    return size;
}

static size_t take_body(char *data, size_t one, size_t size, void *context)
{
    exchange *self = context;
    rm_http *call = self->call;

    size *= one;
    self->traffic.bytes_read += (int64_t)size;
    GET(self->handle, RESPONSE_CODE, &call->status);
    if (call->into && rm_http_succeeded(call)) {
        if (size > call->room - call->received)
            return 0;
        memcpy(call->into + call->received, data, size);
        call->received += size;
        return size;
    }
    rm_put(&call->reply, data, size);
    return call->reply.failed || call->reply.size > LONGEST_REPLY ? 0 : size;
}

static void note_header(rowmill_bytes line, const char *name, rm_header_value *out)
{
    if (line.size < strlen(name) || strncasecmp(line.data, name, strlen(name)) != 0)
        return;
    while (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r')
        line.size--;
    const rowmill_bytes value = rm_trim(rm_bytes_from(line, strlen(name)));
    snprintf(out->text, sizeof out->text, "%.*s", (int)value.size, value.data);
}

static size_t take_header(char *data, size_t one, size_t size, void *context)
{
    const rowmill_bytes line = rm_bytes(data, size * one);
    rm_http *call = context;

    note_header(line, "etag:", &call->etag);
    note_header(line, "content-range:", &call->content_range);
    note_header(line, "x-amz-bucket-region:", &call->region);
    note_header(line, "x-amz-meta-rowmill-upload:", &call->upload_mark);
    return line.size;
}

static void configure(exchange *self)
{
    const rm_http *call = self->call;
    CURL *handle = self->handle;

    SET(handle, CUSTOMREQUEST, call->method);
    SET(handle, NOBODY, (long)(strcmp(call->method, "HEAD") == 0));
    if (strcmp(call->method, "PUT") == 0 || strcmp(call->method, "POST") == 0)
        SET(handle, UPLOAD, 1L);
    SET(handle, HTTPHEADER, self->headers);
    SET(handle, USERAGENT, "rowmill/" ROWMILL_VERSION);
    SET(handle, NOSIGNAL, 1L);
    SET(handle, PATH_AS_IS, 1L);
    SET(handle, FILETIME, 1L);
    SET(handle, BUFFERSIZE, RECEIVE_BUFFER);
    SET(handle, CONNECTTIMEOUT, CONNECT_SECONDS);
    SET(handle, LOW_SPEED_LIMIT, 1L);
    SET(handle, LOW_SPEED_TIME, SILENT_SECONDS);
    SET(handle, READFUNCTION, give_body);
    SET(handle, READDATA, self);
    SET(handle, WRITEFUNCTION, take_body);
    SET(handle, WRITEDATA, self);
    SET(handle, HEADERFUNCTION, take_header);
    SET(handle, HEADERDATA, call);
    if (call->ca_bundle)
        SET(handle, CAINFO, call->ca_bundle);
    if (call->signing) {
        SET(handle, AWS_SIGV4, call->signing);
        SET(handle, USERNAME, call->key_id);
        SET(handle, PASSWORD, call->secret);
    }
}

static CURLcode perform(exchange *self, const char *url, rowmill_bytes body)
{
    rm_http *call = self->call;

    call->reply.size = call->received = 0;
    call->etag = call->content_range = call->region = call->upload_mark = (rm_header_value){""};
    self->unsent = body;
    self->traffic.requests++;
    SET(self->handle, INFILESIZE_LARGE, (curl_off_t)body.size);
    CURLcode code = SET(self->handle, URL, url);
    if (code == CURLE_OK)
        code = rm_curl.curl_easy_perform(self->handle);
    GET(self->handle, RESPONSE_CODE, &call->status);
    GET(self->handle, CONTENT_LENGTH_DOWNLOAD_T, &call->length);
    GET(self->handle, FILETIME_T, &call->changed_seconds);
    char *end = rm_buffer_room(&call->reply, 1);
    if (!end)
        return CURLE_OUT_OF_MEMORY;
    *end = '\0';
    return code;
}

static CURLcode attempt(exchange *self)
{
    enum { TEMPORARY_REDIRECT = 307 };
    rm_http *call = self->call;
    const char *next = NULL;

    if (!call->is_redirected)
        return perform(self, call->url.data, call->body);
    const CURLcode code = perform(self, call->url.data, rm_text(""));
    if (code != CURLE_OK || call->status != TEMPORARY_REDIRECT)
        return code;
    GET(self->handle, REDIRECT_URL, &next);
    /* What began under TLS stays under it. */
    if (!next || (strncmp(next, "https://", 8) != 0 &&
                  (strncmp(next, "http://", 7) != 0 || strncmp(call->url.data, "http:", 5) != 0)))
        return CURLE_UNSUPPORTED_PROTOCOL;
    next = rm_arena_copy(&call->arena, rm_text(next));
    return next ? perform(self, next, call->body) : CURLE_OUT_OF_MEMORY;
}

static bool may_pass(const rm_http *call, CURLcode code)
{
    if (code != CURLE_OK)
        return code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT &&
               code != CURLE_OUT_OF_MEMORY && code != CURLE_WRITE_ERROR &&
               code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE;
    if (call->status == 408 || call->status == 429 || (call->status >= 500 && call->status != 501))
        return true;
    /* S3 may report that it could not complete an upload in a reply of status 200. */
    if (rm_http_succeeded(call) && strcmp(call->method, "POST") != 0)
        return false;
    for (const char *const *text = call->passing; text && *text; text++)
        if (strstr(call->reply.data, *text))
            return true;
    return false;
}

static CURLcode persist(exchange *self)
{
    CURLcode code = attempt(self);

    for (unsigned n = 1; n < ATTEMPTS && !self->call->is_sent_once && may_pass(self->call, code);
         n++) {
        const unsigned half = (FIRST_PAUSE_US << (n - 1)) / 2;
        usleep(half + (unsigned)(rm_random_id() % half));
        self->traffic.retries++;
        code = attempt(self);
    }
    return code;
}

rowmill_status rm_http_send(rm_http *call, rowmill_error *err)
{
    exchange self = {.call = call};
    CURLcode code = CURLE_OK;

    RM_TRY(rm_curl_load("remote storage", err));
    rm_put_byte(&call->url, '\0');
    RM_NEED(!call->url.failed && (self.handle = take_handle()));
    for (size_t h = 0; code == CURLE_OK && h < call->headers.count; h++) {
        struct curl_slist *longer = rm_curl.curl_slist_append(self.headers, call->headers.items[h]);
        if (longer)
            self.headers = longer;
        else
            code = CURLE_OUT_OF_MEMORY;
    }
    if (code == CURLE_OK) {
        configure(&self);
        code = persist(&self);
    }
    return_handle(self.handle, &self.traffic);
    rm_curl.curl_slist_free_all(self.headers);
    if (code == CURLE_OK)
        return ROWMILL_OK;
    if (code == CURLE_WRITE_ERROR && call->reply.size > LONGEST_REPLY)
        return rm_fail(err, ROWMILL_IO, "the server's reply is larger than the limit of %zu MiB",
                       LONGEST_REPLY / RM_MIB);
    if (code == CURLE_WRITE_ERROR)
        return rm_fail(err, ROWMILL_IO, "the server sent more than was asked for");
    return rm_fail(err, ROWMILL_IO, "%s%s", rm_curl.curl_easy_strerror(code),
                   self.traffic.retries ? ", again and again" : "");
}

rowmill_status rm_http_add_header(rm_http *call, const char *header, rowmill_error *err)
{
    RM_NEED(header);
    RM_PUSH(call->headers.items, call->headers.count, &call->arena, header);
    return ROWMILL_OK;
}

void rm_http_free(rm_http *call)
{
    rm_buffer_free(&call->url);
    rm_buffer_free(&call->reply);
    rm_arena_free(&call->arena);
}

void rm_put_url_part(rm_buffer *out, const char *text, bool is_path)
{
    for (; *text; text++) {
        const char lower = (char)(*text | 0x20);
        if ((lower >= 'a' && lower <= 'z') || rm_is_digit(*text) || strchr("-._~", *text) ||
            (is_path && *text == '/'))
            rm_put_byte(out, (unsigned char)*text);
        else
            rm_put_format(out, "%%%02X", (unsigned char)*text);
    }
}
