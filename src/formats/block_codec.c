#include "formats/block_codec.h"

#include "base/arena.h"
#include "base/isal.h"

#include <bzlib.h>
#include <lz4.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>

#define LEAST_ROOM (128 * RM_KIB)
/* Neither snappy nor LZ4 can stand for more than this many bytes with one. */
#define BEST_RATIO 256

struct deflater {
    struct isal_zstream stream;
    uint8_t work[ISAL_DEF_LVL1_DEFAULT];
};

/* One block on its way. */
typedef struct expansion {
    rm_block_coder *coder;
    rowmill_bytes in;
    rm_buffer *out;
    size_t start; /* in `out` */
} expansion;

rowmill_status rm_block_too_large(rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "it is damaged, or larger than the limit of %zu MiB",
                   RM_BLOCK_LIMIT / RM_MIB);
}

static rowmill_status damaged(const char *codec, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "its %s data is damaged", codec);
}

/* Room for a stream's next output. It grows with what has come, up to the limit. */
static rowmill_status more_room(const expansion *self, char **room, size_t *size,
                                rowmill_error *err)
{
    const size_t done = self->out->size - self->start;

    if (done > RM_BLOCK_LIMIT)
        return rm_block_too_large(err);
    *size = RM_MIN(RM_MAX(done, LEAST_ROOM), RM_BLOCK_LIMIT + 1 - done);
    RM_NEED(*room = rm_buffer_room(self->out, *size));
    return ROWMILL_OK;
}

/* What follows the stream is ignored: some Avro writers leave a part of zlib's checksum there. */
static rowmill_status inflate_block(const expansion *self, unsigned wrapping, rowmill_error *err)
{
    struct inflate_state *state = self->coder->inflate;
    char *room;
    size_t size;

    if (!state)
        RM_NEED(state = self->coder->inflate = malloc(sizeof *state));
    RM_TRY(rm_inflate_start(state, wrapping, err));
    state->next_in = (uint8_t *)self->in.data;
    state->avail_in = (uint32_t)self->in.size;
    while (state->block_state != ISAL_BLOCK_FINISH) {
        RM_TRY(more_room(self, &room, &size, err));
        state->next_out = (uint8_t *)room;
        state->avail_out = (uint32_t)size;
        if (rm_isal.isal_inflate(state) != ISAL_DECOMP_OK ||
            (state->avail_out == size && state->block_state != ISAL_BLOCK_FINISH))
            return damaged("deflate", err);
        self->out->size += size - state->avail_out;
    }
    return ROWMILL_OK;
}

static rowmill_status drain_bzip2(const expansion *self, bz_stream *stream, rowmill_error *err)
{
    for (int result = BZ_OK; result != BZ_STREAM_END;) {
        size_t size;
        RM_TRY(more_room(self, &stream->next_out, &size, err));
        stream->avail_out = (unsigned)size;
        result = BZ2_bzDecompress(stream);
        if (result != BZ_STREAM_END && (result != BZ_OK || stream->avail_out))
            return damaged("bzip2", err);
        self->out->size += size - stream->avail_out;
    }
    return ROWMILL_OK;
}

static rowmill_status expand_bzip2(const expansion *self, rowmill_error *err)
{
    bz_stream stream = {.next_in = (char *)self->in.data, .avail_in = (unsigned)self->in.size};

    RM_NEED(BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK);
    const rowmill_status status = drain_bzip2(self, &stream, err);
    BZ2_bzDecompressEnd(&stream);
    return status;
}

static rowmill_status drain_xz(const expansion *self, lzma_stream *stream, rowmill_error *err)
{
    for (lzma_ret result = LZMA_OK; result != LZMA_STREAM_END;) {
        char *room;
        size_t size;
        RM_TRY(more_room(self, &room, &size, err));
        stream->next_out = (uint8_t *)room;
        stream->avail_out = size;
        result = lzma_code(stream, LZMA_FINISH);
        if (result != LZMA_OK && result != LZMA_STREAM_END)
            return result == LZMA_MEMLIMIT_ERROR ? rm_block_too_large(err) : damaged("xz", err);
        self->out->size += size - stream->avail_out;
    }
    return ROWMILL_OK;
}

static rowmill_status expand_xz(const expansion *self, rowmill_error *err)
{
    lzma_stream stream = {.next_in = (const uint8_t *)self->in.data, .avail_in = self->in.size};

    RM_NEED(lzma_stream_decoder(&stream, RM_BLOCK_LIMIT, LZMA_CONCATENATED) == LZMA_OK);
    const rowmill_status status = drain_xz(self, &stream, err);
    lzma_end(&stream);
    return status;
}

static rowmill_status expand_zstd(const expansion *self, rowmill_error *err)
{
    ZSTD_inBuffer in = {self->in.data, self->in.size, 0};

    if (!self->coder->zstd)
        RM_NEED(self->coder->zstd = ZSTD_createDCtx());
    ZSTD_DCtx_reset(self->coder->zstd, ZSTD_reset_session_only);
    for (size_t pending = 1; pending || in.pos < in.size;) {
        ZSTD_outBuffer out = {0};
        char *room;
        RM_TRY(more_room(self, &room, &out.size, err));
        out.dst = room;
        pending = ZSTD_decompressStream(self->coder->zstd, &out, &in);
        if (ZSTD_isError(pending) || (pending && in.pos == in.size && out.pos < out.size))
            return damaged("zstandard", err);
        self->out->size += out.pos;
    }
    return ROWMILL_OK;
}

/* Room for `size` bytes that `packed` is said to hold. */
static rowmill_status exact_room(const expansion *self, rowmill_bytes packed, size_t size,
                                 char **room, rowmill_error *err)
{
    if (size > packed.size * BEST_RATIO || self->out->size - self->start + size > RM_BLOCK_LIMIT)
        return rm_block_too_large(err);
    RM_NEED(*room = rm_buffer_room(self->out, size));
    return ROWMILL_OK;
}

static rowmill_status expand_snappy(const expansion *self, rowmill_bytes packed, rowmill_error *err)
{
    rm_parser in = rm_parser_of(packed);
    size_t size = rm_get_varint(&in);
    char *room;

    RM_TRY(exact_room(self, packed, size, &room, err));
    if (in.failed ||
        !rm_snappy_expand(&(rm_snappy_stream){rm_bytes(in.at, rm_parser_left(&in)), room, size}, 1))
        return damaged("snappy", err);
    self->out->size += size;
    return ROWMILL_OK;
}

/* An Avro block ends with the CRC of what it expands to. */
static bool has_crc_of(rowmill_bytes block, const char *plain, size_t size)
{
    rm_parser in = rm_parser_of(block);

    rm_get_bytes(&in, block.size - 4);
    return rm_isal.crc32_gzip_refl(0, (const unsigned char *)plain, size) == rm_get_big32(&in);
}

static rowmill_status expand_avro_snappy(const expansion *self, rowmill_error *err)
{
    rm_parser in = rm_parser_of(self->in);

    RM_TRY(rm_isal_load(err));
    RM_TRY(expand_snappy(self, rm_get_bytes(&in, self->in.size - 4), err));
    return has_crc_of(self->in, self->out->data + self->start, self->out->size - self->start)
               ? ROWMILL_OK
               : damaged("snappy", err);
}

bool rm_block_expand_snappies(const rowmill_bytes *blocks, rm_buffer *out, rowmill_bytes *plain)
{
    rm_snappy_stream streams[RM_SNAPPY_LANES];
    size_t total = 0;

    for (size_t l = 0; l < RM_SNAPPY_LANES; l++) {
        rm_parser in = rm_parser_of(blocks[l]);
        streams[l].size = rm_get_bounded(
            &in, RM_MIN(blocks[l].size * BEST_RATIO, RM_BLOCK_LIMIT / RM_SNAPPY_LANES));
        streams[l].in = rm_get_bytes(&in, rm_parser_left(&in) - 4);
        total += streams[l].size + RM_PAD;
        if (in.failed)
            return false;
    }
    char *room = rm_buffer_room(out, total);
    for (size_t l = 0; room && l < RM_SNAPPY_LANES; room += streams[l++].size + RM_PAD)
        plain[l] = rm_bytes(streams[l].out = room, streams[l].size);
    if (!room || rm_isal_load(&(rowmill_error){0}) != ROWMILL_OK ||
        rm_snappy_expand(streams, RM_SNAPPY_LANES) < RM_SNAPPY_LANES)
        return false;
    for (size_t l = 0; l < RM_SNAPPY_LANES; l++)
        if (!has_crc_of(blocks[l], plain[l].data, plain[l].size))
            return false;
    out->size += total;
    return true;
}

static rowmill_status expand_lz4(const expansion *self, rowmill_bytes packed, size_t most,
                                 rowmill_error *err)
{
    char *room;

    most = RM_MIN(most, packed.size * BEST_RATIO);
    RM_TRY(exact_room(self, packed, most, &room, err));
    const int size = LZ4_decompress_safe(packed.data, room, (int)packed.size, (int)most);
    if (size < 0)
        return damaged("LZ4", err);
    self->out->size += (size_t)size;
    return ROWMILL_OK;
}

/* A frame is its plain size, then sized chunks until that is reached. */
static rowmill_status expand_frames(const expansion *self, bool snappy, rowmill_error *err)
{
    for (rm_parser in = rm_parser_of(self->in); rm_parser_left(&in);) {
        const size_t end = self->out->size + rm_get_big32(&in);
        while (!in.failed && self->out->size < end) {
            const rowmill_bytes chunk = rm_get_bytes(&in, rm_get_big32(&in));
            RM_TRY(snappy ? expand_snappy(self, chunk, err)
                          : expand_lz4(self, chunk, end - self->out->size, err));
        }
        if (in.failed || self->out->size != end)
            return damaged(snappy ? "snappy" : "LZ4", err);
    }
    return ROWMILL_OK;
}

rowmill_status rm_block_expand(rm_block_coder *coder, rm_block_codec codec, rowmill_bytes block,
                               rm_buffer *out, rowmill_error *err)
{
    const expansion self = {coder, block, out, out->size};

    switch (codec) {
    case RM_BLOCK_DEFLATE:
        return inflate_block(&self, ISAL_DEFLATE, err);
    case RM_BLOCK_ZLIB:
        return inflate_block(&self, ISAL_ZLIB, err);
    case RM_BLOCK_GZIP:
        return inflate_block(&self, ISAL_GZIP, err);
    case RM_BLOCK_BZIP2:
        return expand_bzip2(&self, err);
    case RM_BLOCK_XZ:
        return expand_xz(&self, err);
    case RM_BLOCK_ZSTD:
        return expand_zstd(&self, err);
    case RM_BLOCK_AVRO_SNAPPY:
        return expand_avro_snappy(&self, err);
    case RM_BLOCK_HADOOP_SNAPPY:
    case RM_BLOCK_HADOOP_LZ4:
        return expand_frames(&self, codec == RM_BLOCK_HADOOP_SNAPPY, err);
    default:
        rm_put_bytes(out, block);
        return rm_buffer_check(out, err);
    }
}

rowmill_status rm_block_compress(rm_block_coder *coder, rm_block_codec codec, rowmill_bytes block,
                                 rm_buffer *out, rowmill_error *err)
{
    /* Enough for deflate's stored blocks, which ISA-L falls back on. */
    const size_t size = block.size + block.size / 1024 + 1024;

    if (block.size > RM_BLOCK_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "a row is larger than this format's limit of %zu MiB",
                       RM_BLOCK_LIMIT / RM_MIB);
    RM_TRY(rm_isal_load(err));
    if (!coder->deflate)
        RM_NEED(coder->deflate = calloc(1, sizeof *coder->deflate));
    struct isal_zstream *stream = &coder->deflate->stream;
    rm_isal.isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = coder->deflate->work;
    stream->level_buf_size = sizeof coder->deflate->work;
    stream->gzip_flag = codec == RM_BLOCK_ZLIB ? IGZIP_ZLIB : IGZIP_DEFLATE;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)block.data;
    stream->avail_in = (uint32_t)block.size;
    stream->avail_out = (uint32_t)size;
    RM_NEED(stream->next_out = (uint8_t *)rm_buffer_room(out, size));
    if (rm_isal.isal_deflate_stateless(stream) != COMP_OK)
        return rm_fail(err, ROWMILL_IO, "a block of %zu bytes could not be compressed", block.size);
    out->size += size - stream->avail_out;
    return ROWMILL_OK;
}

void rm_block_coder_free(rm_block_coder *coder)
{
    free(coder->inflate);
    free(coder->deflate);
    ZSTD_freeDCtx(coder->zstd);
    *coder = (rm_block_coder){0};
}
