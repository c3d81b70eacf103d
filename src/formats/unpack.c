#include "formats/unpack.h"

#include "base/buffer.h"
#include "base/isal.h"
#include "formats/spooler.h"

#include <bzlib.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <lzma.h>
#include <zstd.h>

#define PIECE (256 * RM_KIB)

typedef struct unpacker {
    const rm_runtime *runtime;
    const rm_file *from;
    rm_spooler to;
    rm_arena arena;
    char *input, *converted;
    char *output; /* where a decompressor puts its next bytes */
    size_t room;
    rowmill_bytes unread;
    bool ended;
    bool *is_cut;

    const char *encoding;
    iconv_t converter;
    rm_buffer unconverted;
    uint64_t lines;
    struct inflate_state *gzip;
    ZSTD_DCtx *zstd;
    bz_stream bzip2;
    lzma_stream xz;
} unpacker;

/* Reads more once all that was read has been used. At the end, `unread` stays empty. */
static rowmill_status fill(unpacker *self, rowmill_error *err)
{
    RM_TRY(rm_check_cancelled(self->runtime, err));
    if (self->unread.size || self->ended)
        return ROWMILL_OK;
    self->unread.data = self->input;
    RM_TRY(rm_file_read_next(self->from, self->input, PIECE, &self->unread.size, err));
    self->ended = self->unread.size < PIECE;
    return ROWMILL_OK;
}

static rowmill_status not_in_encoding(const unpacker *self, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA,
                   "%s:%" PRIu64 ": the text is not valid %s; check --encoding", self->from->path,
                   self->lines + 1, self->encoding);
}

static rowmill_status spool(unpacker *self, rowmill_bytes bytes, rowmill_error *err)
{
    while (bytes.size) {
        const size_t size = RM_MIN(bytes.size, self->to.room);
        memcpy(self->to.next, bytes.data, size);
        bytes = rm_bytes_from(bytes, size);
        RM_TRY(rm_spooler_advance(&self->to, size, err));
    }
    return ROWMILL_OK;
}

static rowmill_status convert(unpacker *self, rowmill_bytes bytes, rowmill_error *err)
{
    rm_put_bytes(&self->unconverted, bytes);
    RM_TRY(rm_buffer_check(&self->unconverted, err));
    char *in = self->unconverted.data;
    for (int problem = E2BIG; problem == E2BIG;) {
        char *out = self->converted;
        size_t room = PIECE;
        problem = iconv(self->converter, &in, &self->unconverted.size, &out, &room) == (size_t)-1
                      ? errno
                      : 0;
        for (const char *at = self->converted; at < out; at++)
            self->lines += *at == '\n';
        if (problem == EILSEQ)
            return not_in_encoding(self, err);
        RM_TRY(spool(self, rm_bytes(self->converted, PIECE - room), err));
    }
    memmove(self->unconverted.data, in, self->unconverted.size);
    return ROWMILL_OK;
}

/* Takes a decompressor's output, of whose room `left` bytes are unused. Unless it has to be
 * converted, it was made right in the spooler's piece. */
static rowmill_status emit(unpacker *self, size_t left, rowmill_error *err)
{
    if (self->encoding)
        return convert(self, rm_bytes(self->output, self->room - left), err);
    RM_TRY(rm_spooler_advance(&self->to, self->room - left, err));
    self->output = self->to.next;
    self->room = self->to.room;
    return ROWMILL_OK;
}

static rowmill_status damaged(const unpacker *self, const char *packer, bool short_of_input,
                              rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "%s: the %s data is %s", self->from->path, packer,
                   short_of_input ? "cut short" : "damaged");
}

static rowmill_status copy_plain(unpacker *self, rowmill_error *err)
{
    while (self->unread.size) {
        RM_TRY((self->encoding ? convert : spool)(self, self->unread, err));
        self->unread.size = 0;
        RM_TRY(fill(self, err));
    }
    return ROWMILL_OK;
}

static rowmill_status copy_gzip_member(unpacker *self, rowmill_error *err)
{
    struct inflate_state *state = self->gzip;

    RM_TRY(rm_inflate_start(state, ISAL_GZIP, err));
    while (state->block_state != ISAL_BLOCK_FINISH) {
        const bool starved = self->unread.size == 0;
        state->next_in = (uint8_t *)self->unread.data;
        state->avail_in = (uint32_t)self->unread.size;
        state->next_out = (uint8_t *)self->output;
        state->avail_out = (uint32_t)self->room;
        if (rm_isal.isal_inflate(state) < 0)
            return damaged(self, "gzip", false, err);
        if (starved && state->avail_out == self->room && state->block_state != ISAL_BLOCK_FINISH) {
            if (!self->is_cut)
                return damaged(self, "gzip", true, err);
            *self->is_cut = true;
            break;
        }
        self->unread = rm_bytes((const char *)state->next_in, state->avail_in);
        RM_TRY(emit(self, state->avail_out, err));
        RM_TRY(fill(self, err));
    }
    return ROWMILL_OK;
}

static rowmill_status copy_members(unpacker *self,
                                   rowmill_status (*copy)(unpacker *self, rowmill_error *err),
                                   rowmill_error *err)
{
    while (self->unread.size) {
        /* Tools that write whole blocks pad a file with zeros. */
        if (self->unread.data[0] == 0)
            self->unread = rm_bytes_from(self->unread, 1);
        else
            RM_TRY(copy(self, err));
        RM_TRY(fill(self, err));
    }
    return ROWMILL_OK;
}

static rowmill_status copy_gzip(unpacker *self, rowmill_error *err)
{
    RM_NEW(self->gzip, &self->arena, 1);
    return copy_members(self, copy_gzip_member, err);
}

static rowmill_status copy_bzip2_stream(unpacker *self, rowmill_error *err)
{
    bz_stream *stream = &self->bzip2;

    RM_NEED(BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK);
    for (int result = BZ_OK; result != BZ_STREAM_END;) {
        const bool starved = self->unread.size == 0;
        stream->next_in = (char *)self->unread.data;
        stream->avail_in = (unsigned)self->unread.size;
        stream->next_out = self->output;
        stream->avail_out = (unsigned)self->room;
        RM_NEED((result = BZ2_bzDecompress(stream)) != BZ_MEM_ERROR);
        if (result < 0 || (starved && stream->avail_out == self->room && result != BZ_STREAM_END))
            return damaged(self, "bzip2", result >= 0, err);
        self->unread = rm_bytes(stream->next_in, stream->avail_in);
        RM_TRY(emit(self, stream->avail_out, err));
        RM_TRY(fill(self, err));
    }
    BZ2_bzDecompressEnd(stream);
    return ROWMILL_OK;
}

static rowmill_status copy_bzip2(unpacker *self, rowmill_error *err)
{
    return copy_members(self, copy_bzip2_stream, err);
}

static rowmill_status copy_xz(unpacker *self, rowmill_error *err)
{
    lzma_stream *stream = &self->xz;

    RM_NEED(lzma_stream_decoder(stream, self->runtime->memory, LZMA_CONCATENATED) == LZMA_OK);
    for (lzma_ret result = LZMA_OK; result != LZMA_STREAM_END;) {
        stream->next_in = (const uint8_t *)self->unread.data;
        stream->avail_in = self->unread.size;
        stream->next_out = (uint8_t *)self->output;
        stream->avail_out = self->room;
        RM_NEED((result = lzma_code(stream, self->ended ? LZMA_FINISH : LZMA_RUN)) !=
                LZMA_MEM_ERROR);
        if (result == LZMA_MEMLIMIT_ERROR)
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "%s: the xz data needs %zu MiB to unpack; give a larger --memory",
                           self->from->path, rm_divide_up(lzma_memusage(stream), RM_MIB));
        if (result != LZMA_OK && result != LZMA_STREAM_END)
            return damaged(self, "xz", result == LZMA_BUF_ERROR, err);
        self->unread = rm_bytes((const char *)stream->next_in, stream->avail_in);
        RM_TRY(emit(self, stream->avail_out, err));
        RM_TRY(fill(self, err));
    }
    return ROWMILL_OK;
}

static rowmill_status copy_zstd(unpacker *self, rowmill_error *err)
{
    size_t pending = 1;

    RM_NEED(self->zstd = ZSTD_createDCtx());
    while (self->unread.size || pending) {
        ZSTD_inBuffer in = {self->unread.data, self->unread.size, 0};
        ZSTD_outBuffer out = {self->output, self->room, 0};
        if (ZSTD_isError(pending = ZSTD_decompressStream(self->zstd, &out, &in)) ||
            (pending && in.size == 0 && out.pos == 0))
            return damaged(self, "zstd", in.size == 0, err);
        self->unread = rm_bytes_from(self->unread, in.pos);
        RM_TRY(emit(self, out.size - out.pos, err));
        RM_TRY(fill(self, err));
    }
    return ROWMILL_OK;
}

typedef struct packer {
    const char *name;
    rowmill_bytes magic;
    size_t offset;
    rowmill_status (*copy)(unpacker *self, rowmill_error *err); /* NULL if it cannot be read */
} packer;

static const packer *packer_of(rowmill_bytes start)
{
    static const packer packers[] = {
        {"gzip", {"\x1f\x8b", 2}, 0, copy_gzip},
        {"zstd", {"\x28\xb5\x2f\xfd", 4}, 0, copy_zstd},
        {"bzip2", {"1AY&SY", 6}, 4, copy_bzip2},
        {"bzip2", {"\x17rE8P\x90", 6}, 4, copy_bzip2}, /* with nothing in its first stream */
        {"xz", {"\3757zXZ", 6}, 0, copy_xz},
        {"zip", {"PK\x03\x04", 4}, 0, NULL},
    };

    for (size_t i = 0; i < RM_COUNT(packers); i++)
        if (start.size >= packers[i].offset &&
            rm_starts_with(rm_bytes_from(start, packers[i].offset), packers[i].magic))
            return &packers[i];
    return NULL;
}

bool rm_is_packed(rowmill_bytes start)
{
    return packer_of(start) != NULL;
}

static rowmill_status unpack(unpacker *self, rowmill_bytes start, rowmill_error *err)
{
    const packer *kind = packer_of(start);
    size_t got = 0;

    if (kind && !kind->copy)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "%s is packed with %s; unpack it first, or pipe its contents to \"-\"",
                       self->from->path, kind->name);
    RM_NEW(self->input, &self->arena, PIECE);
    self->output = self->to.next;
    self->room = self->to.room;
    if (self->encoding) {
        self->room = PIECE;
        RM_NEW(self->output, &self->arena, PIECE);
        RM_NEW(self->converted, &self->arena, PIECE);
    }
    memcpy(self->input, start.data, start.size);
    if (start.size == RM_MAGIC_SIZE)
        RM_TRY(
            rm_file_read_next(self->from, self->input + start.size, PIECE - start.size, &got, err));
    self->unread = rm_bytes(self->input, start.size + got);
    self->ended = self->unread.size < PIECE;
    RM_TRY((kind ? kind->copy : copy_plain)(self, err));
    return self->unconverted.size ? not_in_encoding(self, err) : ROWMILL_OK;
}

rowmill_status rm_unpack(const rm_runtime *runtime, const rm_file *from, rowmill_bytes start,
                         const char *encoding, rm_file *to, bool with_thread, bool *is_cut,
                         rowmill_error *err)
{
    unpacker self = {.runtime = runtime, .from = from, .is_cut = is_cut, .encoding = encoding};

    if (encoding && (intptr_t)(self.converter = iconv_open("UTF-8", encoding)) == -1)
        return rm_fail(err, ROWMILL_INVALID,
                       "unknown --encoding \"%s\"; `iconv --list` gives the names",
                       rm_excerpt_of(rm_text(encoding)).text);
    rowmill_status status = rm_spooler_start(&self.to, to, with_thread, &self.arena, err);
    if (status == ROWMILL_OK)
        status = rm_spooler_end(&self.to, unpack(&self, start, err), err);
    if (encoding)
        iconv_close(self.converter);
    ZSTD_freeDCtx(self.zstd);
    BZ2_bzDecompressEnd(&self.bzip2);
    lzma_end(&self.xz);
    rm_buffer_free(&self.unconverted);
    rm_arena_free(&self.arena);
    return status;
}
