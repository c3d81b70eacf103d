#include "data/packed.h"

#include "base/isal.h"
#include "data/avro_wire.h"

#include <stdlib.h>

#define MARK "\xff\xff\xff\xff\x0f" /* 2^32 - 1, as a varint */
#define HIGHEST_RATIO 16
/* Room before the bytes for their number and length. */
#define LEAD 32

bool rm_is_worth_packing(rm_packed_bytes bytes)
{
    return bytes.member.size && bytes.member.size < bytes.size - bytes.size / 4 &&
           bytes.skipped + bytes.size <= HIGHEST_RATIO * bytes.member.size;
}

void rm_put_packed_bytes(rm_buffer *out, rm_packed_bytes bytes)
{
    rm_put_text(out, MARK);
    rm_put_varint(out, bytes.skipped);
    rm_put_varint(out, bytes.size);
    rm_put_sized(out, bytes.pieces);
    rm_put_bytes(out, bytes.member);
}

bool rm_is_packed_cell(rowmill_bytes cell)
{
    return rm_starts_with(cell, rm_text(MARK));
}

/* Moves the pieces together, and gives their size. */
static size_t join_pieces(char *bytes, size_t size, rm_parser *pieces)
{
    size_t kept = 0;

    if (rm_parser_left(pieces) == 0)
        return size;
    for (size_t at = 0; rm_parser_left(pieces);) {
        at += rm_get_bounded(pieces, size - at);
        const size_t taken = rm_get_bounded(pieces, size - at);
        memmove(bytes + kept, bytes + at, taken);
        kept += taken;
        at += taken;
    }
    return kept;
}

/* Leaves `in` at the pieces. */
static rm_packed_bytes get_extent(rowmill_bytes cell, rm_parser *in)
{
    const size_t most = RM_MIN(HIGHEST_RATIO * cell.size, (size_t)INT32_MAX);

    *in = rm_parser_of(rm_bytes_from(cell, strlen(MARK)));
    const size_t skipped = rm_get_bounded(in, most);
    return (rm_packed_bytes){.skipped = skipped, .size = rm_get_bounded(in, most - skipped)};
}

size_t rm_unpacked_size(rowmill_bytes cell)
{
    rm_parser in;

    return rm_is_packed_cell(cell) ? get_extent(cell, &in).size : 0;
}

rowmill_status rm_unpack_cell(rm_inflater *inflater, rowmill_bytes *cell, rowmill_error *err)
{
    rm_parser in;
    const rm_packed_bytes extent = get_extent(*cell, &in);
    const size_t skipped = extent.skipped, size = extent.size;
    rm_parser pieces = rm_parser_of(rm_get_sized(&in));
    rm_buffer *text = &inflater->text;

    RM_NEED(inflater->state || (inflater->state = malloc(sizeof *inflater->state)));
    text->size = 0;
    RM_NEED(rm_buffer_room(text, LEAD + skipped + size));

    struct inflate_state *state = inflater->state;
    char *bytes = text->data + LEAD + skipped;
    RM_TRY(rm_inflate_start(state, ISAL_GZIP, err));
    state->next_in = (uint8_t *)in.at;
    state->avail_in = (uint32_t)rm_parser_left(&in);
    state->next_out = (uint8_t *)bytes - skipped;
    state->avail_out = (uint32_t)(skipped + size);
    const bool is_whole =
        !in.failed && rm_isal.isal_inflate(state) == ISAL_DECOMP_OK && !state->avail_out;
    const size_t kept = is_whole ? join_pieces(bytes, size, &pieces) : 0;
    if (!is_whole || pieces.failed)
        return rm_fail(err, ROWMILL_CORRUPT, "its gzip data is damaged");
    rm_put_varint(text, RM_TYPE_BYTES);
    rm_avro_put_long(text, (int64_t)kept);
    *cell = rm_bytes(memcpy(bytes - text->size, text->data, text->size), text->size + kept);
    return ROWMILL_OK;
}

void rm_inflater_free(rm_inflater *inflater)
{
    free(inflater->state);
    rm_buffer_free(&inflater->text);
}
