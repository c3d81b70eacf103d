#include "formats/warc_head.h"

#include "base/calendar.h"
#include "base/utf8.h"

#define HTTP_HEAD_LIMIT (256 * RM_KIB)
#define ARC_DATE_DIGITS 14

static const char base32[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

static char lower_of(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c | 0x20 : c);
}

bool rm_is_word(rowmill_bytes text, const char *lower)
{
    size_t at = 0;

    while (at < text.size && lower[at] && lower_of(text.data[at]) == lower[at])
        at++;
    return at == text.size && !lower[at];
}

/* Takes a line off the text, and gives it without its end. */
static rowmill_bytes take_line(rowmill_bytes *text)
{
    const char *end = memchr(text->data, '\n', text->size);
    rowmill_bytes line = {text->data, end ? (size_t)(end - text->data) : text->size};

    *text = rm_bytes_from(*text, line.size + (end != NULL));
    while (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

size_t rm_head_size(rowmill_bytes text, size_t from)
{
    const char *end = text.data + text.size;

    for (const char *at = text.data + from; (at = memchr(at, '\n', (size_t)(end - at)));) {
        at += 1 + (at + 1 < end && at[1] == '\r');
        if (at < end && *at == '\n')
            return (size_t)(at + 1 - text.data);
    }
    return 0;
}

typedef struct wanted_field {
    const char *name;
    size_t size;
    rowmill_bytes *value;
} wanted_field;

#define FIELD(name, value)                \
    {                                     \
        (name), sizeof(name) - 1, (value) \
    }

/* Of a field that is repeated, the first value counts. One may be folded onto the next line. */
static void find_fields(rowmill_bytes text, const wanted_field *fields, size_t count)
{
    rowmill_bytes *unfinished = NULL;

    while (text.size) {
        const rowmill_bytes line = take_line(&text);

        if (unfinished && line.size && (line.data[0] == ' ' || line.data[0] == '\t'))
            *unfinished = rm_trim(line);
        unfinished = NULL;
        for (const wanted_field *field = fields; field < fields + count; field++) {
            if (line.size <= field->size || line.data[field->size] != ':' || field->value->data ||
                !rm_is_word(rm_bytes(line.data, field->size), field->name))
                continue;
            *field->value = rm_trim(rm_bytes_from(line, field->size + 1));
            unfinished = field->value->size ? NULL : field->value;
        }
    }
}

bool rm_starts_warc_head(rowmill_bytes text)
{
    return rm_starts_with(text, rm_text("WARC/")) && text.size > 6 && rm_is_digit(text.data[5]) &&
           text.data[6] == '.';
}

void rm_parse_warc_head(rowmill_bytes text, rm_warc_head *out)
{
    const wanted_field fields[] = {FIELD("warc-type", &out->type),
                                   FIELD("warc-target-uri", &out->url),
                                   FIELD("warc-date", &out->date),
                                   FIELD("content-type", &out->content_type),
                                   FIELD("content-length", &out->length),
                                   FIELD("warc-payload-digest", &out->payload_digest),
                                   FIELD("warc-block-digest", &out->block_digest),
                                   FIELD("warc-refers-to-target-uri", &out->refers_to_url),
                                   FIELD("warc-refers-to-date", &out->refers_to_date)};

    *out = (rm_warc_head){0};
    find_fields(text, fields, RM_COUNT(fields));
}

rowmill_bytes rm_take_last(rowmill_bytes *list, char separator)
{
    const char *mark = memrchr(list->data, separator, list->size);
    const rowmill_bytes item = rm_bytes_from(*list, mark ? (size_t)(mark + 1 - list->data) : 0);

    list->size -= item.size + (mark != NULL);
    return item;
}

static bool is_number(rowmill_bytes text)
{
    size_t at = 0;

    while (at < text.size && rm_is_digit(text.data[at]))
        at++;
    return at && at == text.size;
}

/* A URL may hold spaces, and so may a type, and version 2 has five more words before the length.
 * So the date is looked for from the right. */
bool rm_parse_arc_head(rowmill_bytes text, rm_warc_head *out)
{
    enum { MOST_WORDS_AFTER_DATE = 12 };
    rowmill_bytes line = take_line(&text);

    *out = (rm_warc_head){.length = rm_take_last(&line, ' ')};
    for (int words = 0; out->date.size != ARC_DATE_DIGITS || !is_number(out->date); words++) {
        if (words == MOST_WORDS_AFTER_DATE || !is_number(out->length))
            return false;
        out->content_type = out->date;
        out->date = rm_take_last(&line, ' ');
    }
    rm_take_last(&line, ' ');
    out->url = line;
    out->type = rm_text(rm_starts_with(line, rm_text("filedesc:")) ? "filedesc" : "response");
    if (out->content_type.data && rm_is_word(out->content_type, "no-type"))
        out->content_type = rm_bytes(NULL, 0);
    return memchr(line.data, ':', line.size) != NULL;
}

void rm_parse_http_head(rowmill_bytes block, rm_http_head *out)
{
    const wanted_field fields[] = {FIELD("content-type", &out->content_type),
                                   FIELD("transfer-encoding", &out->transfer_encoding),
                                   FIELD("content-encoding", &out->content_encoding)};
    rowmill_bytes head = {block.data, RM_MIN(block.size, HTTP_HEAD_LIMIT)};

    *out = (rm_http_head){.status = -1};
    if (!rm_starts_with(block, rm_text("HTTP/")))
        return;
    out->size = rm_head_size(head, 0);
    head.size = out->size = out->size ? out->size : head.size < HTTP_HEAD_LIMIT ? head.size : 0;
    rm_parser line = rm_parser_of(take_line(&head));
    while (line.at < line.end && *line.at != ' ')
        line.at++;
    while (rm_accept_byte(&line, ' '))
        continue;
    const int status = rm_get_digits(&line, 3, 3);
    out->status = line.failed ? -1 : status;
    find_fields(head, fields, RM_COUNT(fields));
}

bool rm_is_capture(const rm_warc_head *head)
{
    return rm_is_word(head->type, "response") || rm_is_word(head->type, "resource") ||
           rm_is_word(head->type, "revisit");
}

/* Takes the next part of a date, if there is one: after its mark, or in ARC's dates at once. */
static void get_part(rm_parser *in, char mark, int most_digits, int *part)
{
    if (rm_accept_byte(in, mark))
        *part = rm_get_digits(in, 2, most_digits);
    else if (in->at < in->end && rm_is_digit(*in->at))
        *part = rm_get_digits(in, 2, 2);
}

bool rm_parse_warc_date(rowmill_bytes text, int64_t *milliseconds)
{
    rm_parser in = rm_parser_of(text.data ? text : rm_text(""));
    rm_civil_time time = {.year = rm_get_digits(&in, 4, 4), .month = 1, .day = 1};

    get_part(&in, '-', 2, &time.month);
    get_part(&in, '-', 3, &time.day);
    get_part(&in, 'T', 2, &time.hour);
    get_part(&in, ':', 2, &time.minute);
    get_part(&in, ':', 2, &time.second);
    if (rm_accept_byte(&in, '.'))
        time.millisecond = rm_get_thousandths(&in);
    rm_get_offset(&in, &time.offset);
    *milliseconds = 0;
    if (in.failed || time.year < 1970 || time.month < 1 || time.month > 12 || time.day < 1 ||
        time.day > 366 || time.hour > 24 || time.minute > 59 || time.second > 60)
        return false;
    /* ClueWeb09 gives the day of the year in place of that of the month. */
    const bool is_of_year = time.day > rm_days_in_month(time.year, time.month);
    const int64_t days = rm_days_since_1970(time.year, is_of_year ? 1 : time.month, time.day),
                  seconds =
                      ((days * 24 + time.hour) * 60 + time.minute) * 60 + time.second - time.offset;
    if (seconds < 0 || (is_of_year && days < rm_days_since_1970(time.year, time.month, 1)))
        return false;
    *milliseconds = seconds * 1000 + time.millisecond;
    return !is_of_year && in.at == in.end;
}

static int digit_value(char c, unsigned bits)
{
    const char lower = lower_of(c);
    const int letter = lower >= 'a' && lower <= 'z' ? lower - 'a' : -1;

    if (bits == 4)
        return rm_is_digit(c) ? c - '0' : letter >= 0 && letter < 6 ? letter + 10 : -1;
    if (bits == 5)
        return c >= '2' && c <= '7' ? c - '2' + 26 : letter;
    return letter >= 0            ? letter + (c == lower ? 26 : 0)
           : rm_is_digit(c)       ? c - '0' + 52
           : c == '+' || c == '-' ? 62
           : c == '/' || c == '_' ? 63
                                  : -1;
}

static bool decode_digest(rowmill_bytes text, unsigned bits, size_t size, unsigned char *out)
{
    unsigned word = 0, held = 0;

    if (text.size != rm_divide_up(8 * size, bits))
        return false;
    for (size_t at = 0; at < text.size; at++) {
        const int value = digit_value(text.data[at], bits);
        if (value < 0)
            return false;
        word = word << bits | (unsigned)value;
        if ((held += bits) >= 8)
            *out++ = (unsigned char)(word >> (held -= 8));
    }
    return true;
}

rm_warc_digest rm_parse_digest(rowmill_bytes text)
{
    static const struct {
        const char *name, *other_name;
        size_t size;
    } known[] = {{"sha1", "sha-1", 20},
                 {"md5", "md-5", 16},
                 {"sha256", "sha-256", 32},
                 {"sha512", "sha-512", 64}};
    const char *colon = text.size ? memchr(text.data, ':', text.size) : NULL;
    rm_warc_digest out = {0};

    if (!colon)
        return out;
    const rowmill_bytes name = {text.data, (size_t)(colon - text.data)};
    rowmill_bytes value = rm_bytes_from(text, name.size + 1);
    while (value.size && value.data[value.size - 1] == '=')
        value.size--;
    for (size_t k = 0; k < RM_COUNT(known); k++) {
        if (!rm_is_word(name, known[k].name) && !rm_is_word(name, known[k].other_name))
            continue;
        out.algorithm = rm_text(known[k].name);
        for (unsigned bits = 4; bits <= 6; bits++)
            if (decode_digest(value, bits, known[k].size, out.bytes))
                out.size = known[k].size;
    }
    return out;
}

void rm_put_head_text(rm_buffer *out, rowmill_bytes text)
{
    for (char latin[4]; text.size;) {
        const size_t valid = rm_utf8_valid_prefix(text);
        rm_put(out, text.data, valid);
        if (valid < text.size)
            rm_put(out, latin,
                   (size_t)(rm_utf8_encode(latin, (unsigned char)text.data[valid]) - latin));
        text = rm_bytes_from(text, RM_MIN(valid + 1, text.size));
    }
}

void rm_put_warc_url(rm_buffer *out, rowmill_bytes url, bool keeps_spaces)
{
    size_t done = 0;

    if (url.size >= 2 && url.data[0] == '<' && url.data[url.size - 1] == '>')
        url = rm_bytes(url.data + 1, url.size - 2);
    for (size_t at = 0; at < url.size;) {
        const unsigned char byte = (unsigned char)url.data[at];
        const size_t size = byte > 0x7f ? rm_utf8_length(url.data + at, url.size - at)
                                        : byte != 0x7f && byte + keeps_spaces > ' ';
        if (size == 0) {
            rm_put(out, url.data + done, at - done);
            rm_put_format(out, "%%%02X", byte);
            done = at + 1;
        }
        at += RM_MAX(size, 1);
    }
    if (done < url.size)
        rm_put_bytes(out, rm_bytes_from(url, done));
}

void rm_put_mime_type(rm_buffer *out, rowmill_bytes content_type)
{
    const size_t start = out->size;
    size_t size = 0;

    while (size < content_type.size && content_type.data[size] != ';')
        size++;
    rm_put_head_text(out, rm_trim(rm_bytes(content_type.data, size)));
    for (size_t at = start; at < out->size; at++)
        out->data[at] = lower_of(out->data[at]);
}

void rm_put_digest(rm_buffer *out, rowmill_bytes text)
{
    const rm_warc_digest digest = rm_parse_digest(text);
    char digits[2 * RM_DIGEST_LIMIT] = ":", *end = digits + 1;
    unsigned word = 0, held = 0;

    if (digest.size == 0) {
        rm_put_head_text(out, text);
        return;
    }
    for (size_t at = 0; at < digest.size; at++)
        for (word = word << 8 | digest.bytes[at], held += 8; held >= 5;)
            *end++ = base32[word >> (held -= 5) & 31];
    if (held)
        *end++ = base32[word << (5 - held) & 31];
    rm_put_bytes(out, digest.algorithm);
    rm_put(out, digits, (size_t)(end - digits));
}
