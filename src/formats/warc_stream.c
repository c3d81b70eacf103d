#include "formats/warc_stream.h"

#include "base/isal.h"

#include <stdlib.h>

#define WINDOW (256 * RM_KIB)
#define FIRST_WINDOW (32 * RM_KIB)
/* ISA-L has to see a member's header in one piece. */
#define LONGEST_GZIP_HEADER (4 * RM_KIB)

void rm_warc_point(rm_warc_stream *self, const rm_format_worker *worker, const rm_input_file *file)
{
    self->worker = worker;
    self->file = file;
    self->is_gzip = rm_warc_is_gzip(file);
    self->window_at = self->window.size = 0;
}

static rowmill_status read_at(const rm_warc_stream *self, uint64_t offset, rm_buffer *to,
                              size_t size, rowmill_error *err)
{
    char *room = rm_buffer_room(to, size);

    RM_NEED(room);
    RM_TRY(rm_check_cancelled(self->worker->runtime, err));
    RM_TRY(rm_source_read(self->worker->runtime->env, &self->file->source, self->worker->open,
                          offset, room, size, err));
    to->size += size;
    return ROWMILL_OK;
}

rowmill_status rm_warc_raw(rm_warc_stream *self, uint64_t offset, size_t least, rowmill_bytes *out,
                           rowmill_error *err)
{
    const uint64_t left = self->file->data_end - offset;

    if (offset < self->window_at ||
        offset + RM_MIN(least, left) > self->window_at + self->window.size) {
        /* A look at one place reads little, and a pass reads more and more. */
        const size_t size = rm_clamp(2 * self->window.size, FIRST_WINDOW, WINDOW);
        self->window_at = offset;
        self->window.size = 0;
        RM_TRY(read_at(self, offset, &self->window, RM_MIN(RM_MAX(size, least), left), err));
    }
    *out = rm_bytes_from(rm_buffer_bytes(&self->window), offset - self->window_at);
    return ROWMILL_OK;
}

static rowmill_status start_member(rm_warc_stream *self, rowmill_error *err)
{
    self->member = self->next;
    self->produced = 0;
    self->damage = NULL;
    self->ended = self->next == self->file->data_end;
    if (!self->is_gzip)
        return ROWMILL_OK;
    RM_NEED(self->inflate || (self->inflate = malloc(sizeof *self->inflate)));
    return rm_inflate_start(self->inflate, ISAL_GZIP, err);
}

rowmill_status rm_warc_seek(rm_warc_stream *self, rm_warc_place place, rowmill_error *err)
{
    self->text.size = self->used = 0;
    self->next = place.offset;
    RM_TRY(start_member(self, err));
    return rm_warc_drop(self, 0, &place.within, err);
}

rm_warc_place rm_warc_tell(const rm_warc_stream *self)
{
    const size_t left = rm_warc_text(self).size;

    if (!self->is_gzip || (self->ended && !self->damage && left == 0))
        return (rm_warc_place){self->next - left, 0};
    return (rm_warc_place){self->member, self->produced - RM_MIN(left, self->produced)};
}

static rowmill_status inflate_more(rm_warc_stream *self, size_t most, rowmill_error *err)
{
    struct inflate_state *state = self->inflate;
    rowmill_bytes in;

    RM_NEED(state->next_out = (uint8_t *)rm_buffer_room(&self->text, most));
    state->avail_out = (uint32_t)most;
    while (state->avail_out && !self->ended) {
        const uint32_t room = state->avail_out;
        RM_TRY(rm_warc_raw(self, self->next, LONGEST_GZIP_HEADER, &in, err));
        state->next_in = (uint8_t *)in.data;
        state->avail_in = (uint32_t)in.size;
        const int result = rm_isal.isal_inflate(state);
        self->ended = state->block_state == ISAL_BLOCK_FINISH;
        if (result != ISAL_DECOMP_OK)
            self->damage = RM_CORRUPT_MEMBER;
        else if (!self->ended && state->avail_in == in.size && state->avail_out == room)
            self->damage = "the file ends inside its gzip member";
        if (self->damage) {
            self->ended = true;
            state->avail_out = room;
        } else {
            self->next += in.size - state->avail_in;
        }
    }
    self->text.size += most - state->avail_out;
    self->produced += most - state->avail_out;
    return ROWMILL_OK;
}

static void advance_plain(rm_warc_stream *self, uint64_t size)
{
    self->ended = (self->next += size) == self->file->data_end;
    if (self->ended && self->file->source.is_cut)
        self->damage = "the file's gzip data is cut short";
}

rowmill_status rm_warc_more(rm_warc_stream *self, size_t most, rowmill_error *err)
{
    if (self->used) {
        memmove(self->text.data, self->text.data + self->used, self->text.size -= self->used);
        self->used = 0;
    }
    if (self->is_gzip)
        return inflate_more(self, most, err);
    const size_t size = RM_MIN(most, self->file->data_end - self->next);
    RM_TRY(read_at(self, self->next, &self->text, size, err));
    advance_plain(self, size);
    return ROWMILL_OK;
}

rowmill_status rm_warc_cross(rm_warc_stream *self, bool *crossed, rowmill_error *err)
{
    rowmill_bytes raw;

    for (*crossed = false; !self->damage && self->next < self->file->data_end;) {
        size_t padding = 0;

        RM_TRY(rm_warc_raw(self, self->next, 1, &raw, err));
        while (padding < raw.size && raw.data[padding] == 0)
            padding++;
        self->next += padding;
        if ((*crossed = padding < raw.size))
            return start_member(self, err);
    }
    return ROWMILL_OK;
}

rowmill_status rm_warc_drop(rm_warc_stream *self, size_t kept, uint64_t *size, rowmill_error *err)
{
    for (;;) {
        const size_t here = RM_MIN(*size, rm_warc_text(self).size - kept);

        if (here) {
            memmove(self->text.data + self->used + here, self->text.data + self->used, kept);
            self->used += here;
            *size -= here;
        }
        if (*size == 0 || self->ended)
            return ROWMILL_OK;
        if (self->is_gzip) {
            RM_TRY(rm_warc_more(self, WINDOW, err));
        } else {
            const uint64_t passed = RM_MIN(*size, self->file->data_end - self->next);
            *size -= passed;
            advance_plain(self, passed);
        }
    }
}

void rm_warc_stream_free(rm_warc_stream *self)
{
    rm_buffer_free(&self->text);
    rm_buffer_free(&self->window);
    free(self->inflate);
    self->inflate = NULL;
}
