/* The text of a web archive from some place on: the file's own bytes, or its gzip members, which
 * are inflated one at a time. */
#ifndef RM_FORMATS_WARC_STREAM_H
#define RM_FORMATS_WARC_STREAM_H

#include "base/buffer.h"
#include "formats/reader.h"

#define RM_CORRUPT_MEMBER "its gzip member is damaged"

typedef struct rm_warc_place {
    uint64_t offset; /* in the file: of a gzip member, or of plain text */
    uint64_t within; /* how much of the member's text comes before */
} rm_warc_place;

/* A zeroed one is ready to be pointed at a file. One thread uses it. */
typedef struct rm_warc_stream {
    const rm_format_worker *worker;
    const rm_input_file *file;
    bool is_gzip;

    rm_buffer text;
    size_t used;        /* of the text */
    bool ended;         /* the member, or a plain file, has no more text than that */
    const char *damage; /* why it ended early, or NULL */

    uint64_t member, produced; /* where it starts, and how much text it has given */
    uint64_t next;             /* the first byte of the file that has not become text */
    rm_buffer window;
    uint64_t window_at;
    struct inflate_state *inflate;
} rm_warc_stream;

static inline rowmill_bytes rm_warc_text(const rm_warc_stream *self)
{
    return rm_bytes_from(rm_buffer_bytes(&self->text), self->used);
}

/* Whether the file is gzip that was not unpacked when it was opened. */
static inline bool rm_warc_is_gzip(const rm_input_file *file)
{
    return file->source.is_gzip && !rm_source_is_copied(&file->source);
}

void rm_warc_point(rm_warc_stream *self, const rm_format_worker *worker, const rm_input_file *file);
/* At least `least` bytes of the file itself from `offset` on, or all that are left. */
rowmill_status rm_warc_raw(rm_warc_stream *self, uint64_t offset, size_t least, rowmill_bytes *out,
                           rowmill_error *err);
rowmill_status rm_warc_seek(rm_warc_stream *self, rm_warc_place place, rowmill_error *err);
/* Of the first byte of text. Just after a member's last, that is the start of the next. */
rm_warc_place rm_warc_tell(const rm_warc_stream *self);
/* Adds up to `most` bytes to the text, which may move. It must not have `ended`. */
rowmill_status rm_warc_more(rm_warc_stream *self, size_t most, rowmill_error *err);
/* Once it has `ended`: goes on to the next member, if there is one. */
rowmill_status rm_warc_cross(rm_warc_stream *self, bool *crossed, rowmill_error *err);
/* Takes up to *size bytes out of the text, after the first `kept`, and lowers *size by as many.
 * It reads on for them, as far as the member goes. */
rowmill_status rm_warc_drop(rm_warc_stream *self, size_t kept, uint64_t *size, rowmill_error *err);
void rm_warc_stream_free(rm_warc_stream *self);

#endif
