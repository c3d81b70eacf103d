/* Small steps that the readers of JSON, XML, logs and lines share. */
#ifndef RM_FORMATS_TEXT_SCAN_H
#define RM_FORMATS_TEXT_SCAN_H

#include "base/utf8.h"
#include "formats/lanes.h"
#include "formats/reader.h"

#define RM_NOT_UTF8 "the text is not valid UTF-8; if the file has another encoding, give --encoding"

static inline bool rm_is_blank(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline const char *rm_skip_blanks(const char *at, const char *end)
{
    while (at < end && rm_is_blank(*at))
        at++;
    return at;
}

/* -1 if it is no hex digit. */
static inline int rm_hex_digit(char c)
{
    return rm_is_digit(c) ? c - '0' : (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

/* Passes the characters that are not ASCII, in text that ends with a NUL. NULL if one is
 * invalid. */
static inline const char *rm_skip_wide(const char *at)
{
    while (*at & 0x80) {
        const size_t length = rm_utf8_length(at, 4);
        if (length == 0)
            return NULL;
        at += length;
    }
    return at;
}

/* Takes the first line off a text, and gives it without its LF or CR LF. */
static inline rowmill_bytes rm_take_line(rowmill_bytes *text)
{
    const char *newline = memchr(text->data, '\n', text->size);
    rowmill_bytes line = {text->data, newline ? (size_t)(newline - text->data) : text->size};

    *text = rm_bytes_from(*text, line.size + (newline != NULL));
    line.size -= line.size && line.data[line.size - 1] == '\r';
    return line;
}

#define RM_LINES_WINDOW 2048

/* A walk over a request's lines. Their ends are listed a window at a time, with few branches. */
typedef struct rm_lines {
    const rm_read_request *request;
    const char *at; /* where the next line starts */
    size_t scanned;
    uint32_t next, count, newlines[RM_LINES_WINDOW + 2];
} rm_lines;

static inline void rm_lines_start(rm_lines *lines, const rm_read_request *request)
{
    lines->request = request;
    lines->at = request->text;
    lines->scanned = lines->next = lines->count = 0;
}

/* False if there are no more newlines. */
bool rm_lines_scan(rm_lines *lines);

/* Takes a line, without its LF or CR LF. False if no whole line is left. */
RM_INLINE bool rm_next_line(rm_lines *lines, rowmill_bytes *line)
{
    const rm_read_request *request = lines->request;
    const bool ends = lines->next < lines->count || rm_lines_scan(lines);
    const char *end = request->text + (ends ? lines->newlines[lines->next++] : request->size);

    *line = rm_bytes(lines->at, (size_t)(end - lines->at));
    lines->at = end + ends;
    if (!ends && (line->size == 0 || request->is_partial))
        return false;
    if (RM_UNLIKELY(line->size && end[-1] == '\r'))
        line->size--;
    return true;
}

size_t rm_count_newlines(rowmill_bytes text);

/* Up to `size` bytes of a file from `offset` on, in the scratch arena, with a NUL after them. */
rowmill_status rm_read_window(const rm_format_worker *worker, const rm_input_file *file,
                              uint64_t offset, size_t size, rowmill_bytes *out, rowmill_error *err);
/* Moves `data_start` past a byte order mark, and gives the first few KiB after that. It refuses
 * UTF-16. */
rowmill_status rm_read_head(const rm_format_worker *worker, rm_input_file *file,
                            rowmill_bytes *head, rowmill_error *err);

/* Looks at text that starts between two records, and sets *used to a late place in it that is
 * between two as well, or to 0. If the file cannot be read, it returns why, and *used is where.
 * `is_last` text has to be used up. */
typedef const char *(*rm_cut_fn)(void *context, rowmill_bytes text, uint64_t offset, bool is_last,
                                 size_t *used);

/* The places at which a file whose records are not lines can be cut. */
typedef struct rm_cuts {
    struct rm_cut *items;
    size_t count;
} rm_cuts;

/* Goes once through the file, from `data_start` to `data_end`. */
rowmill_status rm_find_cuts(const rm_format_worker *worker, const rm_input_file *file,
                            rm_cut_fn cut, void *context, rm_cuts *out, rowmill_error *err);
/* A format's `split`, for files whose `state` is their rm_cuts. */
rowmill_status rm_split_at_cuts(const rm_format_worker *worker, const rm_input_file *file,
                                uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                                void *context, rowmill_error *err);

#endif
