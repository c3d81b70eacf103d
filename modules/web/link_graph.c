/* The links of pages: as rows, as GraphML or as triples; between pages or between domains. */
#include "pages.h"
#include "urls.h"
#include "web_parts.h"

#include <stdio.h>

#define LINKS_TO "http://rdfs.org/sioc/ns#links_to"

enum { BY_DOMAIN = 1, AS_GRAPHML = 2, AS_TRIPLES = 4 };
enum { BASE, LINK, TARGET, ANCHOR, SOURCE, LINE };
/* GraphML's lines are keys that start with a digit, so that sorting them makes the document. */
enum { NODE = '2', EDGE };

static int mode_of(rowmill_task *task)
{
    const char *format = rowmill_setting(task, "output.format", ""),
               *level = rowmill_setting(task, "link-graph.level", "page");

    if (strcmp(level, "page") != 0 && strcmp(level, "domain") != 0)
        rowmill_fail(task, "link-graph.level is page or domain");
    return (strcmp(level, "domain") == 0 ? BY_DOMAIN : 0) |
           (strcmp(format, "graphml") == 0 ? AS_GRAPHML : 0) |
           (strcmp(format, "triples") == 0 ? AS_TRIPLES : 0);
}

/* XML has no way to write control characters, or U+FFFE and U+FFFF, so those are as in a URL. */
static void put_attribute(rowmill_buffer *out, const char *before, rowmill_bytes value)
{
    rowmill_append_string(out, before);
    rowmill_append_string(out, "=\"");
    for (const char *at = value.data, *end = at + value.size; at < end; at++) {
        const rowmill_bytes rest = web_between(at, end);
        if (*at == '"' || *at == '&' || *at == '<' || *at == '>') {
            rowmill_append_string(out, *at == '"'   ? "&quot;"
                                       : *at == '&' ? "&amp;"
                                       : *at == '<' ? "&lt;"
                                                    : "&gt;");
        } else if ((unsigned char)*at < ' ') {
            web_append_encoded(out, (unsigned char)*at);
        } else if (*at == '\xef' &&
                   (web_starts(rest, "\xef\xbf\xbe") || web_starts(rest, "\xef\xbf\xbf"))) {
            rowmill_append_string(out, "%EF%BF");
            web_append_encoded(out, (unsigned char)*(at += 2));
        } else {
            rowmill_append_byte(out, *at);
        }
    }
    rowmill_append_byte(out, '"');
}

/* A node, or with a target the start of an edge. */
static rowmill_status emit_element(rowmill_task *task, rowmill_bytes id,
                                   const rowmill_bytes *target)
{
    rowmill_buffer *line = &((web_page *)task->state)->texts[LINE];

    line->size = 0;
    rowmill_append_byte(line, target ? EDGE : NODE);
    put_attribute(line, target ? "<edge source" : "<node id", id);
    if (target)
        put_attribute(line, " target", *target);
    rowmill_append_string(line, target ? ">" : "/>");
    return rowmill_emit(task, rowmill_string_of(rowmill_buffer_bytes(line)), rowmill_long(1));
}

static rowmill_status emit_link(rowmill_task *task, rowmill_bytes source)
{
    web_page *page = task->state;
    rowmill_buffer *domain = &page->texts[LINK];
    rowmill_bytes target = rowmill_buffer_bytes(&page->texts[TARGET]);

    if (page->mode & BY_DOMAIN) {
        domain->size = 0;
        web_put_domain(domain, target);
        target = rowmill_buffer_bytes(domain);
    }
    if (page->mode & AS_TRIPLES)
        return rowmill_write_triple(task, rowmill_url(source), rowmill_iri(LINKS_TO),
                                    rowmill_url(target));
    if (page->mode & AS_GRAPHML) {
        emit_element(task, target, NULL);
        return emit_element(task, source, &target);
    }
    if (page->mode & BY_DOMAIN)
        return rowmill_emit(task,
                            rowmill_record(rowmill_string_of(source), rowmill_string_of(target)),
                            rowmill_long(1));
    return rowmill_emit(task, rowmill_string_of(source),
                        rowmill_record(rowmill_string_of(target),
                                       rowmill_string_or_null(html_words(&page->texts[ANCHOR])),
                                       rowmill_long(page->resource.timestamp)));
}

/* Resolves a tag's `href` into one of the texts. */
static bool resolve(web_page *page, const html_token *tag, int into)
{
    rowmill_buffer *texts = page->texts;
    rowmill_bytes value;

    if (tag->kind != HTML_START || !html_attribute(tag, "href", &value))
        return false;
    texts[LINK].size = 0;
    html_put_value(&texts[LINK], value);
    return web_resolve(texts[BASE].size ? rowmill_buffer_bytes(&texts[BASE]) : page->resource.url,
                       &texts[LINK], &texts[into]);
}

static rowmill_status emit_links(rowmill_task *task, rowmill_bytes source)
{
    web_page *page = task->state;
    rowmill_buffer *anchor = &page->texts[ANCHOR];
    rowmill_status status = ROWMILL_OK;
    bool is_open = false;

    for (html_token token; status == ROWMILL_OK && html_next(&page->reader, &token);) {
        if (token.role == HTML_A || token.role == HTML_AREA) {
            if (is_open)
                status = emit_link(task, source);
            anchor->size = 0;
            is_open = resolve(page, &token, TARGET);
            if (is_open && token.role == HTML_AREA)
                status = emit_link(task, source);
            is_open &= token.role == HTML_A;
        } else if (token.role == HTML_BASE && page->texts[BASE].size == 0) {
            resolve(page, &token, BASE);
        } else if (is_open && token.kind == HTML_TEXT) {
            html_put_words(anchor, token.text);
        } else if (is_open && token.role == HTML_BLOCK) {
            html_part_words(anchor);
        }
    }
    return is_open && status == ROWMILL_OK ? emit_link(task, source) : status;
}

static rowmill_status find_links(rowmill_task *task)
{
    web_page *page = task->state;

    if (!web_open_page(task))
        return ROWMILL_OK;
    if (page->mode & BY_DOMAIN)
        web_put_domain(&page->texts[SOURCE], page->resource.url);
    const rowmill_bytes source =
        page->mode & BY_DOMAIN ? rowmill_buffer_bytes(&page->texts[SOURCE]) : page->resource.url;
    if (page->mode & AS_TRIPLES && !web_has_scheme(source))
        return rowmill_count(task, "URLS_WITHOUT_SCHEME", 1);
    if (page->mode & AS_GRAPHML)
        emit_element(task, source, NULL);
    const rowmill_status status = emit_links(task, source);
    return status == ROWMILL_OK ? web_check_page(task) : status;
}

static rowmill_status start(rowmill_task *task)
{
    static const char *const frame[] = {
        "1<?xml version=\"1.0\" encoding=\"UTF-8\"?>",
        "1<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">"
        "<key id=\"weight\" for=\"edge\" attr.name=\"weight\" attr.type=\"long\"/>"
        "<graph edgedefault=\"directed\">",
        "4</graph></graphml>"};
    web_page *page = task->state;

    page->mode = mode_of(task);
    for (size_t f = 0; page->mode & AS_GRAPHML && f < sizeof frame / sizeof *frame; f++)
        rowmill_emit(task, rowmill_string(frame[f]), rowmill_long(1));
    return ROWMILL_OK;
}

static rowmill_status write_line(rowmill_task *task)
{
    enum { ROOM_FOR_WEIGHT = 64 };
    const rowmill_bytes key = task->key.text;
    char *line = rowmill_alloc(task, key.size + ROOM_FOR_WEIGHT);
    rowmill_value weight;
    size_t size = key.size - 1;

    if (!line || !rowmill_next_value(task, &weight))
        return ROWMILL_NO_MEMORY;
    memcpy(line, key.data + 1, size);
    if (*key.data == EDGE)
        size +=
            (size_t)snprintf(line + size, ROOM_FOR_WEIGHT,
                             "<data key=\"weight\">%lld</data></edge>", (long long)weight.integer);
    return rowmill_emit(task, rowmill_text(ROWMILL_STRING, line, size), rowmill_null());
}

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    static const rowmill_part graphml_writer = {.kind = ROWMILL_REDUCER,
                                                .name = "graphml",
                                                .value_schema = "null",
                                                .fold = ROWMILL_FOLD_SUM,
                                                .run = write_line};
    const int mode = mode_of(task);

    if (mode == (BY_DOMAIN | AS_TRIPLES))
        return rowmill_fail(task, "its triples link pages, so they take no link-graph.level");
    part->null_output = mode & AS_TRIPLES;
    if (mode & (AS_GRAPHML | BY_DOMAIN)) {
        part->value_schema = "long";
        part->reducer = mode & AS_GRAPHML ? &graphml_writer : &rm_web_sum;
    }
    if (mode == BY_DOMAIN)
        part->key_schema =
            WEB_RECORD("Edge", WEB_FIELD("source", "string") "," WEB_FIELD("target", "string"));
    return ROWMILL_OK;
}

const rowmill_part rm_link_graph = {
    .kind = ROWMILL_MAPPER,
    .resources = WEB_PAGE_FIELDS,
    .formats = ROWMILL_NAMES("graphml", "triples"),
    .key_name = "source",
    .value_name = "count",
    .value_schema = WEB_RECORD("Link", WEB_FIELD("target", "string") "," WEB_OPTIONAL(
                                           "anchor", "string") "," WEB_FIELD("timestamp", "long")),
    .state_size = sizeof(web_page),
    .configure = configure,
    .setup = start,
    .run = find_links,
    .cleanup = web_free_page};
