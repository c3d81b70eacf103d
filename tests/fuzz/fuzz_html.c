/* Reads the input as a page: its encoding, its text and its links, all of which must be UTF-8. */
#include "fuzz.h"

#include "../../modules/web/charsets.h"
#include "../../modules/web/html.h"
#include "../../modules/web/urls.h"
#include "base/utf8.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const rowmill_resource page = {.headers = {"", 0}, .body = {(const char *)data, size}};
    rowmill_buffer words = {0}, link = {0}, urls[2] = {0};
    web_decoder decoder = {0};
    const rowmill_bytes text = web_decode(&decoder, &page);
    html_reader reader = {.at = text.data, .end = text.data + text.size};
    rowmill_bytes value;
    int base = 0;

    rowmill_append_string(&urls[base], "http://a.example/b/c?d");
    for (html_token token; html_next(&reader, &token);) {
        if (token.kind == HTML_TEXT) {
            html_put_words(&words, token.text);
        } else if (html_attribute(&token, "href", &value)) {
            link.size = 0;
            html_put_value(&link, value);
            base ^= web_resolve(rowmill_buffer_bytes(&urls[base]), &link, &urls[!base]);
            web_put_domain(&words, rowmill_buffer_bytes(&urls[base]));
            REQUIRE(rm_utf8_valid(rowmill_buffer_bytes(&urls[base])));
        }
    }
    REQUIRE(rm_utf8_valid(html_words(&words)));
    web_decoder_free(&decoder);
    rowmill_buffer_free(&words);
    rowmill_buffer_free(&link);
    rowmill_buffer_free(&urls[0]);
    rowmill_buffer_free(&urls[1]);
    return 0;
}
