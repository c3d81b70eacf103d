#include "charsets.h"

#include "html.h"

#include <errno.h>

#define META_REACH 8192
#define STEP 65536

uint32_t web_from_windows_1252(unsigned char byte)
{
    static const uint16_t special[32] = {
        0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021, 0x2c6,  0x2030, 0x160,
        0x2039, 0x152,  0x8d,   0x17d,  0x8f,   0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};

    return byte >= 0x80 && byte < 0xa0 ? special[byte - 0x80] : byte;
}

/* Browsers take some names for the larger encodings that pages really use under them. */
static web_charset charset_named(rowmill_bytes label)
{
    static const char *const meant[][2] = {
        {"utf8", "utf-8"},        {"iso-8859-1", "cp1252"},    {"latin1", "cp1252"},
        {"us-ascii", "cp1252"},   {"ascii", "cp1252"},         {"windows-1252", "cp1252"},
        {"iso-8859-9", "cp1254"}, {"tis-620", "cp874"},        {"gb2312", "gb18030"},
        {"gbk", "gb18030"},       {"shift_jis", "cp932"},      {"shift-jis", "cp932"},
        {"x-sjis", "cp932"},      {"euc-jp", "euc-jp-ms"},     {"x-euc-jp", "euc-jp-ms"},
        {"euc-kr", "cp949"},      {"ks_c_5601-1987", "cp949"}, {"iso-8859-8-i", "iso-8859-8"},
        {"big5", "big5-hkscs"},   {"utf-16", "utf-16le"}};
    web_charset out = {""};
    size_t size = 0;

    for (size_t at = 0; at < label.size && size + 1 < sizeof out.name; at++) {
        const char c = label.data[at];
        if (web_is_letter(c) || web_is_digit(c) || c == '-' || c == '_')
            out.name[size++] = web_lower(c);
        else if (size || c == ';')
            break;
    }
    for (size_t m = 0; m < sizeof meant / sizeof *meant; m++)
        if (strcmp(out.name, meant[m][0]) == 0)
            memcpy(out.name, meant[m][1], strlen(meant[m][1]) + 1);
    return out;
}

static web_charset charset_in(rowmill_bytes content_type)
{
    const char *at = content_type.data, *end = at + content_type.size;

    while (at < end && !web_starts(web_between(at, end), "charset"))
        at++;
    return charset_named(web_between(at < end ? at + strlen("charset") : end, end));
}

static web_charset charset_of(const rowmill_resource *page)
{
    const rowmill_bytes body = page->body;
    html_reader reader = {.at = body.data,
                          .end = body.data + (body.size < META_REACH ? body.size : META_REACH)};
    web_charset out = charset_in(rowmill_header(page->headers, "content-type"));
    rowmill_bytes value;

    if (web_starts(body, "\xef\xbb\xbf"))
        return (web_charset){"utf-8"};
    if (web_starts(body, "\xff\xfe") || web_starts(body, "\xfe\xff"))
        return (web_charset){"utf-16"};
    for (html_token tag; !*out.name && html_next(&reader, &tag);) {
        if (tag.kind != HTML_START || tag.role != HTML_META)
            continue;
        if (html_attribute(&tag, "charset", &value))
            out = charset_named(value);
        else if (html_attribute(&tag, "http-equiv", &value) &&
                 html_attribute(&tag, "content", &value))
            out = charset_in(value);
        /* The tag could not have been read if that were so. */
        if (web_starts(rowmill_bytes_of(out.name), "utf-16"))
            out = (web_charset){"utf-8"};
    }
    return out;
}

/* Of the character that is not ASCII at the start; 0 if it is not valid. */
static size_t utf8_length(const unsigned char *at, size_t left)
{
    const size_t size = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;

    if (*at < 0xc2 || *at > 0xf4 || left < size ||
        at[1] < (*at == 0xe0   ? 0xa0
                 : *at == 0xf0 ? 0x90
                               : 0x80) ||
        at[1] > (*at == 0xed   ? 0x9f
                 : *at == 0xf4 ? 0x8f
                               : 0xbf))
        return 0;
    return (size > 2 && at[2] >> 6 != 2) || (size > 3 && at[3] >> 6 != 2) ? 0 : size;
}

static size_t valid_prefix(rowmill_bytes text)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t at = 0;

    for (size_t size = 1; size && at < text.size; at += size) {
        uint64_t word = 0x80;
        if (text.size - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        word &= 0x8080808080808080;
        size = word == 0           ? sizeof word
               : bytes[at] >= 0x80 ? utf8_length(bytes + at, text.size - at)
               : word & 0x80       ? 1
                                   : (size_t)__builtin_ctzll(word) / 8;
    }
    return at;
}

static void mend(rowmill_buffer *out, rowmill_bytes text)
{
    for (const char *at = text.data, *end = at + text.size; at < end; at += at < end) {
        const size_t valid = valid_prefix(web_between(at, end));
        rowmill_append(out, (rowmill_bytes){at, valid});
        if ((at += valid) < end)
            web_append_character(out, WEB_REPLACEMENT);
    }
}

static void close_converter(web_decoder *decoder)
{
    if (*decoder->charset.name)
        iconv_close(decoder->converter);
    *decoder->charset.name = '\0';
}

static bool open_converter(web_decoder *decoder, web_charset charset)
{
    close_converter(decoder);
    if ((intptr_t)(decoder->converter = iconv_open("UTF-8", charset.name)) == -1)
        return false;
    decoder->charset = charset;
    return true;
}

static void convert(web_decoder *decoder, rowmill_bytes body)
{
    rowmill_buffer *out = &decoder->text;
    char *in = (char *)body.data, *to;

    while (body.size && (to = rowmill_buffer_room(out, STEP))) {
        size_t room = STEP;
        const bool is_stuck =
            iconv(decoder->converter, &in, &body.size, &to, &room) == (size_t)-1 && errno != E2BIG;
        out->size += STEP - room;
        if (is_stuck && body.size) {
            web_append_character(out, WEB_REPLACEMENT);
            in++;
            body.size--;
        }
    }
}

rowmill_bytes web_decode(web_decoder *decoder, const rowmill_resource *page)
{
    const web_charset charset = charset_of(page);
    const bool is_utf8 = strcmp(charset.name, "utf-8") == 0,
               is_western = strcmp(charset.name, "cp1252") == 0;
    rowmill_bytes body = page->body;

    decoder->text.size = 0;
    if (web_starts(body, "\xef\xbb\xbf"))
        body = web_between(body.data + 3, body.data + body.size);
    if (*charset.name && !is_utf8 && !is_western && open_converter(decoder, charset)) {
        convert(decoder, body);
        /* Encodings such as UCS-4 can give what is no Unicode. */
        decoder->text.size = valid_prefix(rowmill_buffer_bytes(&decoder->text));
    } else if (valid_prefix(body) == body.size) {
        /* Servers say Latin-1 by default, and Western text is all but never valid UTF-8. */
        return body;
    } else if (is_utf8) {
        mend(&decoder->text, body);
    } else {
        for (size_t at = 0; at < body.size; at++)
            web_append_character(&decoder->text,
                                 web_from_windows_1252((unsigned char)body.data[at]));
    }
    return rowmill_buffer_bytes(&decoder->text);
}

void web_decoder_free(web_decoder *decoder)
{
    close_converter(decoder);
    rowmill_buffer_free(&decoder->text);
}
