#include "urls.h"

/* A part that is missing has NULL for `data`. The query starts with its question mark. */
typedef struct url_parts {
    rowmill_bytes scheme, authority, path, query;
} url_parts;

static bool is_slash(char c)
{
    return c == '/' || c == '\\';
}

static url_parts parts_of(rowmill_bytes url)
{
    const char *at = url.data, *end = memchr(at, '#', url.size), *mark = at;
    url_parts out = {0};

    end = end ? end : at + url.size;
    while (mark < end &&
           (web_is_letter(*mark) ||
            (mark > at && (web_is_digit(*mark) || *mark == '+' || *mark == '-' || *mark == '.'))))
        mark++;
    if (mark > at && mark < end && *mark == ':') {
        out.scheme = web_between(at, mark);
        at = mark + 1;
    }
    if ((mark = memchr(at, '?', (size_t)(end - at)))) {
        out.query = web_between(mark, end);
        end = mark;
    }
    if (end - at >= 2 && is_slash(at[0]) && is_slash(at[1])) {
        while (at < end && is_slash(*at))
            at++;
        for (mark = at; at < end && !is_slash(*at);)
            at++;
        out.authority = web_between(mark, at);
    }
    out.path = web_between(at, end);
    return out;
}

/* Without the user before it and the port after it. */
static rowmill_bytes host_of(rowmill_bytes authority)
{
    const char *end = authority.data + authority.size, *begin = end, *port = end;

    while (begin > authority.data && begin[-1] != '@')
        begin--;
    while (port > begin && web_is_digit(port[-1]))
        port--;
    return web_between(begin, port > begin && port[-1] == ':' ? port - 1 : end);
}

/* Encodes what a crawler would have before it asked for the address. */
static void put_piece(rowmill_buffer *out, rowmill_bytes piece)
{
    const char *done = piece.data, *end = done + piece.size;

    for (const char *at = done; at < end; at++) {
        if ((unsigned char)*at > ' ' && (unsigned char)*at < 0x7f)
            continue;
        rowmill_append(out, web_between(done, at));
        web_append_encoded(out, (unsigned char)*at);
        done = at + 1;
    }
    rowmill_append(out, web_between(done, end));
}

static void put_lower(rowmill_buffer *out, rowmill_bytes text)
{
    for (size_t at = 0; at < text.size; at++) {
        if ((unsigned char)text.data[at] <= ' ')
            web_append_encoded(out, (unsigned char)text.data[at]);
        else
            rowmill_append_byte(out, web_lower(text.data[at]));
    }
}

/* Adds segments to a path that starts at `root` and ends with a slash, obeying `.` and `..`. */
static void put_segments(rowmill_buffer *out, size_t root, rowmill_bytes path)
{
    const char *at = path.data, *end = at + path.size;

    for (at += at < end && is_slash(*at); at < end && !out->failed; at += at < end) {
        const char *begin = at;

        while (at < end && !is_slash(*at))
            at++;
        const rowmill_bytes segment = web_between(begin, at);
        if (rowmill_is_word(segment, "..")) {
            for (out->size -= out->size > root + 1; out->data[out->size - 1] != '/';)
                out->size--;
        } else if (!rowmill_is_word(segment, ".")) {
            put_piece(out, segment);
            rowmill_append(out, (rowmill_bytes){"/", at < end});
        }
    }
}

/* Browsers drop blanks around a link, and tabs and line ends within it. */
static rowmill_bytes clean(rowmill_buffer *link)
{
    size_t kept = 0;

    for (size_t at = 0; at < link->size; at++) {
        const char c = link->data[at];
        if (c != '\t' && c != '\n' && c != '\r' && (kept || (unsigned char)c > ' '))
            link->data[kept++] = c;
    }
    while (kept && (unsigned char)link->data[kept - 1] <= ' ')
        kept--;
    link->size = kept;
    return rowmill_buffer_bytes(link);
}

static const char *usual_port(rowmill_bytes scheme)
{
    return rowmill_is_word(scheme, "https")  ? ":443"
           : rowmill_is_word(scheme, "http") ? ":80"
           : rowmill_is_word(scheme, "ftp")  ? ":21"
                                             : NULL;
}

static void put_origin(rowmill_buffer *out, rowmill_bytes scheme, rowmill_bytes authority)
{
    const rowmill_bytes host = host_of(authority),
                        port = web_between(host.data + host.size, authority.data + authority.size);

    put_lower(out, scheme);
    rowmill_append_string(out, "://");
    put_piece(out, web_between(authority.data, host.data));
    put_lower(out, host);
    if (port.size > 1 && !rowmill_is_word(port, usual_port(scheme)))
        rowmill_append(out, port);
}

bool web_resolve(rowmill_bytes base, rowmill_buffer *link, rowmill_buffer *out)
{
    const url_parts own = parts_of(clean(link)), from = parts_of(base);
    const rowmill_bytes scheme = own.scheme.data ? own.scheme : from.scheme,
                        authority = own.authority.data ? own.authority : from.authority;
    const bool is_relative = !own.authority.data && !(own.path.size && is_slash(*own.path.data));
    rowmill_bytes start = from.path, query = own.query;

    if (!usual_port(scheme) || authority.size == 0 ||
        (!own.authority.data && usual_port(scheme) != usual_port(from.scheme)))
        return false;
    out->size = 0;
    put_origin(out, scheme, authority);
    const size_t root = out->size;
    rowmill_append_byte(out, '/');
    while (own.path.size && start.size && !is_slash(start.data[start.size - 1]))
        start.size--;
    if (is_relative)
        put_segments(out, root, start);
    put_segments(out, root, own.path);
    if (is_relative && own.path.size == 0 && !query.data)
        query = from.query;
    if (query.data)
        put_piece(out, query);
    return true;
}

bool web_has_scheme(rowmill_bytes url)
{
    return parts_of(url).scheme.data != NULL;
}

void web_put_domain(rowmill_buffer *out, rowmill_bytes url)
{
    const url_parts parts = parts_of(url);
    rowmill_bytes host = parts.authority.data                   ? host_of(parts.authority)
                         : rowmill_is_word(parts.scheme, "dns") ? parts.path
                                                                : rowmill_bytes_of("");

    host.size -= host.size && host.data[host.size - 1] == '.';
    put_lower(out,
              web_starts(host, "www.") ? web_between(host.data + 4, host.data + host.size) : host);
}

static bool ends_with(rowmill_bytes text, const char *lower)
{
    const size_t size = strlen(lower);

    return text.size >= size &&
           rowmill_is_word((rowmill_bytes){text.data + text.size - size, size}, lower);
}

bool web_is_valid_page(const rowmill_resource *resource)
{
    const rowmill_bytes url = resource->url;
    /* A `resource` record has no status. */
    const bool is_fine = resource->status == 200 || rowmill_is_word(resource->type, "resource");

    return is_fine && !ends_with(url, "robots.txt") &&
           (rowmill_is_word(resource->mime, "text/html") ||
            rowmill_is_word(resource->mime, "application/xhtml+xml") || ends_with(url, "htm") ||
            ends_with(url, "html"));
}
