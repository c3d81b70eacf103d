/* The heads of WARC and ARC records, and of the HTTP messages in them. */
#ifndef RM_FORMATS_WARC_HEAD_H
#define RM_FORMATS_WARC_HEAD_H

#include "base/buffer.h"

#define RM_DIGEST_LIMIT 64

/* Views of a head's text. What it lacks has NULL for `data`. */
typedef struct rm_warc_head {
    rowmill_bytes type, url, date, content_type, length;
    rowmill_bytes payload_digest, block_digest, refers_to_url, refers_to_date;
} rm_warc_head;

typedef struct rm_http_head {
    size_t size;    /* with its blank line; 0 if the block starts with no HTTP response */
    int64_t status; /* or -1 */
    rowmill_bytes content_type, transfer_encoding, content_encoding;
} rm_http_head;

typedef struct rm_warc_digest {
    rowmill_bytes algorithm;
    size_t size; /* 0 if the value is not hexadecimal, base32 or base64 of a known length */
    unsigned char bytes[RM_DIGEST_LIMIT];
} rm_warc_digest;

/* Whether ASCII text is `lower` in any case. */
bool rm_is_word(rowmill_bytes text, const char *lower);
/* Up to and with the first blank line, which is looked for from `from` on; 0 if there is none. */
size_t rm_head_size(rowmill_bytes text, size_t from);
bool rm_starts_warc_head(rowmill_bytes text);
void rm_parse_warc_head(rowmill_bytes text, rm_warc_head *out);
/* The text's first line. False if that is no ARC header. */
bool rm_parse_arc_head(rowmill_bytes text, rm_warc_head *out);
void rm_parse_http_head(rowmill_bytes block, rm_http_head *out);
bool rm_is_capture(const rm_warc_head *head);
/* Cuts a list's last item off, with the separator before it. */
rowmill_bytes rm_take_last(rowmill_bytes *list, char separator);

/* False unless the date is as the standards have it. It then makes what it can of it, or 0. */
bool rm_parse_warc_date(rowmill_bytes text, int64_t *milliseconds);
rm_warc_digest rm_parse_digest(rowmill_bytes text);

/* These append UTF-8, whatever the bytes. */

/* Bytes that are not UTF-8 count as Latin-1. */
void rm_put_head_text(rm_buffer *out, rowmill_bytes text);
/* Without angle brackets around it; control bytes, and those that are not UTF-8, as %XX. */
void rm_put_warc_url(rm_buffer *out, rowmill_bytes url, bool keeps_spaces);
/* In lower case, and without parameters. */
void rm_put_mime_type(rm_buffer *out, rowmill_bytes content_type);
/* As `sha1:` and base32, where it can be decoded. */
void rm_put_digest(rm_buffer *out, rowmill_bytes text);

#endif
