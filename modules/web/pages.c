/* Opens pages, and takes their text. */
#include "pages.h"

#include "urls.h"
#include "web_parts.h"

bool web_open_page(rowmill_task *task)
{
    web_page *page = task->state;

    page->resource = rowmill_resource_of(task);
    if (!web_is_valid_page(&page->resource))
        return false;
    if (!page->resource.has_body || page->resource.undecoded.size) {
        rowmill_count(task, "PAGES_UNREADABLE", 1);
        return false;
    }
    const rowmill_bytes text = web_decode(&page->decoder, &page->resource);
    page->reader = (html_reader){.at = text.data, .end = text.data + text.size};
    for (size_t t = 0; t < WEB_PAGE_TEXTS; t++)
        page->texts[t].size = 0;
    return true;
}

rowmill_status web_check_page(rowmill_task *task)
{
    const web_page *page = task->state;
    bool failed = page->decoder.text.failed;

    for (size_t t = 0; t < WEB_PAGE_TEXTS; t++)
        failed |= page->texts[t].failed;
    return failed ? rowmill_fail(task, "out of memory") : ROWMILL_OK;
}

rowmill_status web_free_page(rowmill_task *task)
{
    web_page *page = task->state;

    web_decoder_free(&page->decoder);
    for (size_t t = 0; t < WEB_PAGE_TEXTS; t++)
        rowmill_buffer_free(&page->texts[t]);
    return ROWMILL_OK;
}

static rowmill_status take_text(rowmill_task *task)
{
    web_page *page = task->state;
    rowmill_buffer *title = &page->texts[0], *text = &page->texts[1];
    size_t hidden = 0;

    if (!web_open_page(task))
        return ROWMILL_OK;
    for (html_token token; html_next(&page->reader, &token);) {
        if (token.kind == HTML_TEXT && !hidden) {
            html_put_words(text, token.text);
            if (token.role == HTML_TITLE && title->size == 0)
                html_put_words(title, token.text);
        } else if (token.role == HTML_HIDDEN) {
            hidden = token.kind == HTML_START ? hidden + 1 : hidden - (hidden > 0);
        } else if (token.role == HTML_BLOCK || token.role == HTML_TITLE ||
                   token.role == HTML_TEXT_AREA) {
            html_part_words(text);
        }
    }
    const rowmill_status status = web_check_page(task);
    return status != ROWMILL_OK
               ? status
               : rowmill_emit(task, rowmill_string_of(page->resource.url),
                              rowmill_record(rowmill_long(page->resource.timestamp),
                                             rowmill_string_or_null(html_words(title)),
                                             rowmill_string_of(html_words(text))));
}

const rowmill_part rm_page_text = {
    .kind = ROWMILL_MAPPER,
    .resources = WEB_PAGE_FIELDS,
    .key_name = "url",
    .value_schema = WEB_RECORD("Page", WEB_FIELD("timestamp", "long") "," WEB_OPTIONAL(
                                           "title", "string") "," WEB_FIELD("text", "string")),
    .state_size = sizeof(web_page),
    .run = take_text,
    .cleanup = web_free_page};
