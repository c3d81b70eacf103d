#include "triples/endpoint.h"

#include "base/curl.h"
#include "base/json.h"
#include "triples/document.h"

#include <inttypes.h>
#include <strings.h>

#define REQUEST_SIZE (4 * RM_MIB)
#define CONNECT_SECONDS 30L
#define SILENT_SECONDS 600L
#define JSON_RESULTS "application/sparql-results+json"
/* How much larger than its text an answer's tree is. */
#define TREE_FACTOR 8

bool rm_is_endpoint(const char *name)
{
    return strstr(name, "://") && !rm_starts_with(rm_text(name), rm_text("kiji://"));
}

typedef struct client {
    rm_runtime *runtime;
    const char *url;
    size_t most_bytes;
    rm_excerpt host;
    CURL *handle;
    struct curl_slist *headers;
    rm_buffer request, response;
    rm_arena arena;
} client;

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    client *self = context;

    (void)one;
    if (self->response.size + size > self->most_bytes)
        return 0;
    rm_put(&self->response, data, size);
    return self->response.failed ? 0 : size;
}

static int is_cancelled(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((const client *)context)->runtime->cancelled;
}

static rowmill_status find_host(client *self, rowmill_error *err)
{
    CURLU *parts = rm_curl.curl_url();
    char *host = NULL;

    RM_NEED(parts);
    const char *authority = strstr(self->url, "://");
    /* An @ after the authority suggests a password with a slash, whose start would pass for the
     * host. */
    if ((strncasecmp(self->url, "http://", 7) == 0 || strncasecmp(self->url, "https://", 8) == 0) &&
        !strchr(authority + 3 + strcspn(authority + 3, "/?#"), '@') &&
        rm_curl.curl_url_set(parts, CURLUPART_URL, self->url, 0) == CURLUE_OK &&
        rm_curl.curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK)
        self->host = rm_excerpt_of(rm_text(host));
    rm_curl.curl_free(host);
    rm_curl.curl_url_cleanup(parts);
    return self->host.text[0]
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_BAD_DATA,
                         "the SPARQL endpoint is no http or https URL; percent-encode any / ? # or "
                         "@ in a password, and any @ after the host");
}

/* Redirections are not followed. */
static rowmill_status connect_client(client *self, const char *content_type, rowmill_error *err)
{
    const char *const headers[] = {
        content_type, "Expect:", "Accept: " JSON_RESULTS ", application/n-triples, text/turtle"};

    RM_TRY(rm_curl_load("a SPARQL endpoint", err));
    RM_TRY(find_host(self, err));
    for (size_t h = 0; h < RM_COUNT(headers); h++) {
        struct curl_slist *longer = rm_curl.curl_slist_append(self->headers, headers[h]);
        RM_NEED(longer);
        self->headers = longer;
    }
    CURL *handle = self->handle = rm_curl.curl_easy_init();
    RM_NEED(handle && (rm_curl.curl_easy_setopt)(handle, CURLOPT_URL, self->url) == CURLE_OK);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_HTTPHEADER, self->headers);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_USERAGENT, "rowmill/" ROWMILL_VERSION);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_NOSIGNAL, 1L);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_LOW_SPEED_TIME, SILENT_SECONDS);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_WRITEFUNCTION, receive);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_WRITEDATA, self);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_XFERINFODATA, self);
    (rm_curl.curl_easy_setopt)(handle, CURLOPT_NOPROGRESS, 0L);
    return ROWMILL_OK;
}

static void close_client(client *self)
{
    if (self->handle)
        rm_curl.curl_easy_cleanup(self->handle);
    if (self->headers)
        rm_curl.curl_slist_free_all(self->headers);
    rm_buffer_free(&self->request);
    rm_buffer_free(&self->response);
    rm_arena_free(&self->arena);
}

static rowmill_status post(client *self, rowmill_error *err)
{
    long code = 0;

    RM_TRY(rm_buffer_check(&self->request, err));
    self->response.size = 0;
    (rm_curl.curl_easy_setopt)(self->handle, CURLOPT_POSTFIELDSIZE_LARGE,
                               (curl_off_t)self->request.size);
    (rm_curl.curl_easy_setopt)(self->handle, CURLOPT_POSTFIELDS,
                               rm_buffer_bytes(&self->request).data);
    const CURLcode result = rm_curl.curl_easy_perform(self->handle);
    RM_TRY(rm_check_cancelled(self->runtime, err));
    if (result == CURLE_WRITE_ERROR)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "the answer of the SPARQL endpoint at %s is too large; raise --memory",
                       self->host.text);
    if (result != CURLE_OK)
        return rm_fail(err, ROWMILL_IO, "the SPARQL endpoint at %s: %s", self->host.text,
                       rm_curl.curl_easy_strerror(result));
    (rm_curl.curl_easy_getinfo)(self->handle, CURLINFO_RESPONSE_CODE, &code);
    if (code / 100 == 2)
        return ROWMILL_OK;
    /* A server's complaint may quote the URL or the credentials. */
    const bool may_quote = self->response.size && !strpbrk(self->url, "@?");
    return rm_fail(err, ROWMILL_IO, "the SPARQL endpoint at %s answered with status %ld%s%s",
                   self->host.text, code, may_quote ? ": " : "",
                   may_quote ? rm_excerpt_of(rm_buffer_bytes(&self->response)).text : "");
}

static rowmill_status send_chunks(client *self, const rm_spool *spool, rm_buffer *room,
                                  uint64_t *sent, rowmill_error *err)
{
    const size_t chunks = rm_spool_chunks(spool);
    rowmill_bytes terms[RM_TRIPLE_WIDTH];
    uint64_t written = 0;
    rm_parser records;

    RM_TRY(connect_client(self, "Content-Type: application/sparql-update", err));
    for (size_t c = 0; c < chunks; c++) {
        if (self->request.size == 0)
            rm_put_text(&self->request, "INSERT DATA {\n");
        RM_TRY(rm_spool_read(spool, c, RM_TRIPLE_RECORD, room, &records, err));
        for (; rm_next_record(&records, RM_TRIPLE_RECORD, terms); written++) {
            for (size_t t = 0; t < RM_TRIPLE_WIDTH; t++) {
                rm_put_sparql_term(&self->request, terms[t]);
                rm_put_text(&self->request, t == RM_OBJECT ? " .\n" : " ");
            }
        }
        if (self->request.size < REQUEST_SIZE && c + 1 < chunks)
            continue;
        rm_put_text(&self->request, "}\n");
        RM_TRY(post(self, err));
        self->request.size = 0;
        *sent = written;
    }
    return ROWMILL_OK;
}

rowmill_status rm_send_triples(const char *url, const rm_spool *spool, rowmill_error *err)
{
    client self = {spool->runtime, url, .most_bytes = REQUEST_SIZE};
    rm_buffer room = {0};
    uint64_t sent = 0;
    const rowmill_status status = send_chunks(&self, spool, &room, &sent, err);

    rm_count(spool->runtime, "TRIPLES_SENT", (int64_t)sent);
    if (status != ROWMILL_OK && sent)
        rm_error_append(err, "; it had taken %" PRIu64 " triples, and sending them again is safe",
                        sent);
    rm_buffer_free(&room);
    close_client(&self);
    return status;
}

typedef struct answering {
    client client;
    rm_answer_sink *sink;
    rm_buffer spellings;
} answering;

static rowmill_status add_row(answering *self, const rowmill_term *terms, size_t width,
                              rowmill_error *err)
{
    rm_arena *arena = &self->client.arena;
    const rm_arena_mark mark = rm_arena_save(arena);
    rowmill_bytes *row;

    RM_NEW_ZERO(row, arena, width);
    for (size_t c = 0; c < width; c++) {
        self->spellings.size = 0;
        if (terms[c].kind != ROWMILL_UNBOUND)
            RM_TRY(rm_put_term(&self->spellings, &terms[c], err));
        row[c].size = self->spellings.size;
        RM_NEED(row[c].data = rm_arena_copy(arena, rm_buffer_bytes(&self->spellings)));
    }
    RM_TRY(self->sink->add(self->sink, row, err));
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}

static rowmill_status add_triple(void *context, const rowmill_term terms[RM_TRIPLE_WIDTH],
                                 rowmill_error *err)
{
    return add_row(context, terms, RM_TRIPLE_WIDTH, err);
}

static rowmill_bytes member_text(const rm_json *object, const char *name)
{
    const rm_json *member = rm_json_member(object, name);

    return member && member->kind == RM_JSON_STRING ? member->text : rm_bytes("", 0);
}

static rowmill_status read_binding(const answering *self, const rm_json *binding, rowmill_term *out,
                                   rowmill_error *err)
{
    *out = (rowmill_term){0};
    if (!binding)
        return ROWMILL_OK;
    const rowmill_bytes type = member_text(binding, "type"), value = member_text(binding, "value");
    if (rm_equal(type, rm_text("uri")))
        *out = rowmill_url(value);
    else if (rm_equal(type, rm_text("bnode")))
        *out = rowmill_blank(rm_text(self->client.host.text), value);
    else if (rm_equal(type, rm_text("literal")) || rm_equal(type, rm_text("typed-literal")))
        *out = (rowmill_term){ROWMILL_LITERAL, value, member_text(binding, "xml:lang"),
                              .datatype = member_text(binding, "datatype")};
    else
        return rm_fail(err, ROWMILL_BAD_DATA, "a term has the unknown type \"%s\"",
                       rm_excerpt_of(type).text);
    return ROWMILL_OK;
}

static const rm_json *inner_array(const rm_json *root, const char *outer, const char *name)
{
    const rm_json *object = rm_json_member(root, outer),
                  *array = object ? rm_json_member(object, name) : NULL;

    return array && array->kind == RM_JSON_ARRAY ? array : NULL;
}

static rowmill_status read_json(answering *self, rowmill_error *err)
{
    rm_arena *arena = &self->client.arena;
    rm_answer_sink *sink = self->sink;
    const char **names;
    rowmill_term *terms;
    rm_json *root;

    RM_TRY(rm_json_parse(rm_buffer_bytes(&self->client.response), false, arena, &root, NULL, err));
    const rm_json *truth = rm_json_member(root, "boolean"),
                  *variables = inner_array(root, "head", "vars"),
                  *rows = inner_array(root, "results", "bindings");
    if (truth && truth->kind == RM_JSON_BOOLEAN) {
        RM_TRY(sink->start(sink, RM_ASK, NULL, 0, err));
        return truth->truth ? add_row(self, NULL, 0, err) : ROWMILL_OK;
    }
    if (!variables || !rows)
        return rm_fail(err, ROWMILL_BAD_DATA, "it holds no SPARQL results");
    RM_NEW(names, arena, variables->count);
    RM_NEW(terms, arena, variables->count);
    for (size_t v = 0; v < variables->count; v++)
        names[v] = variables->items[v].kind == RM_JSON_STRING ? variables->items[v].text.data : "";
    RM_TRY(sink->start(sink, RM_SELECT, names, (uint32_t)variables->count, err));
    for (const rm_json *row = rows->items; row < rows->items + rows->count; row++) {
        for (size_t v = 0; v < variables->count; v++)
            RM_TRY(read_binding(self, rm_json_member(row, names[v]), &terms[v], err));
        RM_TRY(add_row(self, terms, variables->count, err));
    }
    return ROWMILL_OK;
}

static rowmill_status read_answer(answering *self, rowmill_error *err)
{
    const client *from = &self->client;
    rm_rdf_document graph = {.scope = rm_text(from->host.text),
                             .text = rm_buffer_bytes(&from->response),
                             .take = add_triple,
                             .context = self};
    const char *type = NULL;

    (rm_curl.curl_easy_getinfo)(from->handle, CURLINFO_CONTENT_TYPE, &type);
    if (!type || !rm_rdf_syntax_named(type, &graph.syntax))
        return read_json(self, err);
    RM_TRY(self->sink->start(self->sink, RM_CONSTRUCT, rm_triple_names, RM_TRIPLE_WIDTH, err));
    return rm_read_rdf(&graph, err);
}

rowmill_status rm_query_endpoint(rm_runtime *runtime, const char *url, rowmill_bytes query,
                                 size_t most_bytes, rm_answer_sink *sink, rowmill_error *err)
{
    answering self = {{runtime, url, .most_bytes = most_bytes / TREE_FACTOR}, .sink = sink};
    rowmill_status status =
        connect_client(&self.client, "Content-Type: application/sparql-query", err);

    rm_put_bytes(&self.client.request, query);
    if (status == ROWMILL_OK && (status = post(&self.client, err)) == ROWMILL_OK &&
        (status = read_answer(&self, err)) == ROWMILL_BAD_DATA)
        rm_error_prefix(err, "the answer of the SPARQL endpoint at %s: ", self.client.host.text);
    rm_buffer_free(&self.spellings);
    close_client(&self.client);
    return status;
}
