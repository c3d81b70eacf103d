#include "formats/warc_body.h"

#include "base/isal.h"
#include "base/library.h"

#include <brotli/decode.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <stdlib.h>
#include <zstd.h>

#define STEP (256 * RM_KIB)
#define MOST_ENCODINGS 4

#define BROTLI_SYMBOLS(X)            \
    X(BrotliDecoderCreateInstance)   \
    X(BrotliDecoderDecompressStream) \
    X(BrotliDecoderDestroyInstance)
#define BROTLI_SYMBOL(name) RM_SYMBOL_IN(brotli, name)

static struct {
    BROTLI_SYMBOLS(RM_SYMBOL_FIELD)
} brotli;
static rowmill_error brotli_failure;

static void load_brotli(void)
{
    const rm_symbol symbols[] = {BROTLI_SYMBOLS(BROTLI_SYMBOL)};

    rm_library_load("libbrotlidec.so.1", symbols, RM_COUNT(symbols), &brotli_failure);
}

/* Takes the line that gives a chunk's size. */
static bool get_chunk_size(rm_parser *in, uint64_t *size)
{
    enum { MOST_DIGITS = 15, LONGEST_LINE = 1024 };
    const char *start = in->at,
               *end = memchr(start, '\n', RM_MIN(rm_parser_left(in), LONGEST_LINE));

    for (*size = 0; end && in->at - start < MOST_DIGITS; in->at++) {
        const int letter = (*in->at | 0x20) - 'a';
        if (!rm_is_digit(*in->at) && (letter < 0 || letter > 5))
            break;
        *size = *size * 16 + (uint64_t)(rm_is_digit(*in->at) ? *in->at - '0' : letter + 10);
    }
    if (!end || in->at == start)
        return false;
    while (*in->at == ' ' || *in->at == '\t' || *in->at == '\r')
        in->at++;
    const bool fits = in->at == end || *in->at == ';';
    in->at = end + 1;
    return fits;
}

/* False if the body is not in chunks after all. Chunks that are cut off count as far as they go. */
static bool join_chunks(rowmill_bytes body, rm_buffer *out, rm_buffer *chunks)
{
    rm_parser in = rm_parser_of(body);
    uint64_t size;

    out->size = chunks->size = 0;
    for (const char *taken = in.at; rm_parser_left(&in);) {
        const bool is_last_line = !memchr(in.at, '\n', rm_parser_left(&in));
        if (!get_chunk_size(&in, &size))
            return is_last_line && out->size && rm_parser_left(&in) < 8;
        if (size == 0)
            return out->size || rm_parser_left(&in) <= 2;
        const rowmill_bytes chunk = rm_get_bytes(&in, RM_MIN(size, rm_parser_left(&in)));
        rm_put_bytes(out, chunk);
        rm_put_varint(chunks, (uint64_t)(chunk.data - taken));
        rm_put_varint(chunks, chunk.size);
        taken = in.at;
        in.at += in.at < in.end && *in.at == '\r';
        if (in.at < in.end && *in.at++ != '\n')
            return false;
    }
    return true;
}

/* The decoders below stop soon after the limit, and otherwise say whether the input was whole. */
typedef struct decoding {
    rm_body_decoder *decoder;
    rowmill_bytes in;
    rm_buffer *out;
    bool is_whole;
    size_t members; /* of gzip */
} decoding;

static uint8_t *next_room(const decoding *self)
{
    return self->out->size > RM_INFLATED_BODY_LIMIT ? NULL
                                                    : (uint8_t *)rm_buffer_room(self->out, STEP);
}

static bool is_gzip(rowmill_bytes bytes)
{
    return rm_starts_with(bytes, rm_text("\x1f\x8b"));
}

static rowmill_status inflate_body(decoding *self, unsigned wrapping, rowmill_error *err)
{
    struct inflate_state *state = self->decoder->inflate;

    if (!state)
        RM_NEED(state = self->decoder->inflate = malloc(sizeof *state));
    do {
        RM_TRY(rm_inflate_start(state, wrapping, err));
        self->members += wrapping == ISAL_GZIP;
        state->next_in = (uint8_t *)self->in.data;
        state->avail_in = (uint32_t)self->in.size;
        for (self->is_whole = false; !self->is_whole && (state->next_out = next_room(self));) {
            state->avail_out = STEP;
            if (rm_isal.isal_inflate(state) != ISAL_DECOMP_OK)
                return ROWMILL_OK;
            self->out->size += STEP - state->avail_out;
            self->is_whole = state->block_state == ISAL_BLOCK_FINISH;
            if (!self->is_whole && state->avail_out == STEP)
                return ROWMILL_OK;
        }
        self->in = rm_bytes_from(self->in, self->in.size - state->avail_in);
    } while (self->is_whole && wrapping == ISAL_GZIP && is_gzip(self->in));
    return ROWMILL_OK;
}

static rowmill_status expand_brotli(decoding *self, rowmill_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    const uint8_t *in = (const uint8_t *)self->in.data;
    BrotliDecoderState *state;

    pthread_once(&once, load_brotli);
    if (brotli_failure.status != ROWMILL_OK)
        return (*err = brotli_failure).status;
    RM_NEED(state = brotli.BrotliDecoderCreateInstance(NULL, NULL, NULL));
    for (uint8_t *to;
         result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && (to = next_room(self));) {
        size_t room = STEP;
        result = brotli.BrotliDecoderDecompressStream(state, &self->in.size, &in, &room, &to, NULL);
        self->out->size += STEP - room;
    }
    self->is_whole = result == BROTLI_DECODER_RESULT_SUCCESS && self->in.size == 0;
    brotli.BrotliDecoderDestroyInstance(state);
    return ROWMILL_OK;
}

static rowmill_status expand_zstd(decoding *self, rowmill_error *err)
{
    rm_body_decoder *decoder = self->decoder;
    ZSTD_inBuffer in = {self->in.data, self->in.size, 0};

    RM_NEED(decoder->zstd || (decoder->zstd = ZSTD_createDCtx()));
    ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only);
    for (ZSTD_outBuffer out = {.size = STEP}; !self->is_whole && (out.dst = next_room(self));) {
        const size_t before = in.pos;
        out.pos = 0;
        const size_t pending = ZSTD_decompressStream(decoder->zstd, &out, &in);
        if (ZSTD_isError(pending) || (in.pos == before && out.pos == 0))
            break;
        self->out->size += out.pos;
        self->is_whole = pending == 0 && in.pos == in.size;
    }
    return ROWMILL_OK;
}

static bool is_zlib(rowmill_bytes bytes)
{
    const unsigned char *head = (const unsigned char *)bytes.data;

    return bytes.size > 2 && (head[0] & 0x8f) == 8 && (head[0] << 8 | head[1]) % 31 == 0;
}

/* A body without the encoding's magic bytes was decoded by the crawler, and stays as it is. */
static rowmill_status undo(decoding *self, rowmill_bytes name, bool *is_plain, rowmill_error *err)
{
    const bool gzip = rm_is_word(name, "gzip") || rm_is_word(name, "x-gzip");

    *is_plain =
        self->in.size == 0 || name.size == 0 || rm_is_word(name, "identity") ||
        rm_is_word(name, "none") || rm_is_word(name, "chunked") || (gzip && !is_gzip(self->in)) ||
        (rm_is_word(name, "zstd") && !rm_starts_with(self->in, rm_text("\x28\xb5\x2f\xfd")));
    if (*is_plain)
        return ROWMILL_OK;
    if (gzip || rm_is_word(name, "deflate"))
        return inflate_body(self,
                            is_gzip(self->in)   ? ISAL_GZIP
                            : is_zlib(self->in) ? ISAL_ZLIB
                                                : ISAL_DEFLATE,
                            err);
    return rm_is_word(name, "br")     ? expand_brotli(self, err)
           : rm_is_word(name, "zstd") ? expand_zstd(self, err)
                                      : ROWMILL_OK;
}

static rowmill_bytes take_last_encoding(rowmill_bytes *list)
{
    return rm_trim(rm_take_last(list, ','));
}

static rowmill_status undo_all(rm_body_decoder *self, rowmill_bytes list, rm_warc_body *body,
                               rowmill_error *err)
{
    for (int done = 0; list.size && !body->undecoded.size && !body->damage; done++) {
        decoding step = {self, body->decoded,
                         &self->inflated[body->decoded.data == self->inflated[0].data], false, 0};
        const rowmill_bytes left = list;
        bool is_plain = false;

        step.out->size = 0;
        if (done < MOST_ENCODINGS)
            RM_TRY(undo(&step, take_last_encoding(&list), &is_plain, err));
        RM_TRY(rm_buffer_check(step.out, err));
        if (step.is_whole)
            body->member = rm_bytes(body->decoded.data, step.members == 1 ? body->decoded.size : 0);
        if (step.out->size > RM_INFLATED_BODY_LIMIT)
            body->damage = "its body inflates to more than the limit of 64 MiB";
        else if (step.is_whole)
            body->decoded = rm_buffer_bytes(step.out);
        else if (!is_plain)
            body->undecoded = left;
    }
    return ROWMILL_OK;
}

rowmill_status rm_decode_body(rm_body_decoder *self, const rm_warc_record *record,
                              const rm_http_head *http, rm_warc_body *out, rowmill_error *err)
{
    const rowmill_bytes stored = rm_bytes_from(record->block, http->size);
    rowmill_bytes transfer = http->transfer_encoding;

    *out = (rm_warc_body){.stored = stored, .joined = stored, .decoded = stored};
    if (record->length > RM_WARC_BLOCK_LIMIT) {
        out->damage = "it is longer than the limit of 256 MiB for a record whose body is read";
        return ROWMILL_OK;
    }
    if (transfer.size && rm_is_word(take_last_encoding(&transfer), "chunked") &&
        join_chunks(stored, &self->joined, &self->chunks)) {
        out->joined = out->decoded = rm_buffer_bytes(&self->joined);
        out->chunks = rm_buffer_bytes(&self->chunks);
    }
    RM_NEED(!self->joined.failed && !self->chunks.failed);
    RM_TRY(undo_all(self, http->transfer_encoding, out, err));
    return undo_all(self, http->content_encoding, out, err);
}

#define HASH(name, context, bytes, out)                                                       \
    (name##Init(context), name##Update(context, (const uint8_t *)(bytes).data, (bytes).size), \
     name##Final(out, context))

static bool has_digest(rowmill_bytes bytes, const rm_warc_digest *digest)
{
    unsigned char own[RM_DIGEST_LIMIT];
    MD5_CTX md5;
    SHA1_CTX sha1;
    SHA2_CTX sha2;

    if (digest->size == MD5_DIGEST_LENGTH)
        HASH(MD5, &md5, bytes, own);
    else if (digest->size == SHA1_DIGEST_LENGTH)
        HASH(SHA1, &sha1, bytes, own);
    else if (digest->size == SHA256_DIGEST_LENGTH)
        HASH(SHA256, &sha2, bytes, own);
    else
        HASH(SHA512, &sha2, bytes, own);
    return memcmp(own, digest->bytes, digest->size) == 0;
}

bool rm_check_digests(const rm_warc_record *record, const rm_warc_body *body, bool *hold)
{
    const rm_warc_digest block = rm_parse_digest(record->head.block_digest);
    /* A revisit's is that of its original. */
    const rm_warc_digest payload = rm_is_word(record->head.type, "revisit")
                                       ? (rm_warc_digest){0}
                                       : rm_parse_digest(record->head.payload_digest);

    *hold = (!block.size || has_digest(record->block, &block)) &&
            (!payload.size || has_digest(body->stored, &payload) ||
             (body->joined.data != body->stored.data && has_digest(body->joined, &payload)));
    return block.size || payload.size;
}

void rm_body_decoder_free(rm_body_decoder *self)
{
    rm_buffer_free(&self->joined);
    rm_buffer_free(&self->chunks);
    rm_buffer_free(&self->inflated[0]);
    rm_buffer_free(&self->inflated[1]);
    free(self->inflate);
    ZSTD_freeDCtx(self->zstd);
}
