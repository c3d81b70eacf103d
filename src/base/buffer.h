/* Writing and reading sequences of bytes. Both sides remember a failure, so that a caller makes
 * many calls and checks once. */
#ifndef RM_BASE_BUFFER_H
#define RM_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

#include <rowmill/buffer.h>

/* Growing, padded bytes: the public buffer, under the library's shorter names. */
typedef rowmill_buffer rm_buffer;
_Static_assert(ROWMILL_BUFFER_PAD == RM_PAD, "a buffer's bytes count as padded");

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline char *rm_buffer_room(rm_buffer *buffer, size_t more)
{
    return rowmill_buffer_room(buffer, more);
}

static inline void rm_put(rm_buffer *buffer, const void *data, size_t size)
{
    rowmill_append(buffer, rm_bytes(data, size));
}

static inline void rm_put_bytes(rm_buffer *buffer, rowmill_bytes bytes)
{
    rm_put(buffer, bytes.data, bytes.size);
}

static inline void rm_put_text(rm_buffer *buffer, const char *text)
{
    rm_put(buffer, text, strlen(text));
}

static inline void rm_put_byte(rm_buffer *buffer, unsigned byte)
{
    const unsigned char value = (unsigned char)byte;
    rm_put(buffer, &value, 1);
}

static inline void rm_put_u64(rm_buffer *buffer, uint64_t value)
{
    rm_put(buffer, &value, sizeof value);
}

#define RM_VARINT_ROOM ((size_t)10)

/* Seven bits a byte, low bits first. Returns their end. */
static inline char *rm_write_varint(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

void rm_put_varint(rm_buffer *buffer, uint64_t value);
/* A varint length, then the bytes. */
void rm_put_sized(rm_buffer *buffer, rowmill_bytes bytes);
void rm_put_repeated(rm_buffer *buffer, char byte, size_t count);
void rm_put_format(rm_buffer *buffer, const char *format, ...) RM_PRINTF(2);

static inline void rm_buffer_free(rm_buffer *buffer)
{
    rowmill_buffer_free(buffer);
}

static inline rowmill_bytes rm_buffer_bytes(const rm_buffer *buffer)
{
    return rowmill_buffer_bytes(buffer);
}

static inline rowmill_status rm_buffer_check(const rm_buffer *buffer, rowmill_error *err)
{
    return buffer->failed ? rm_no_memory(err) : ROWMILL_OK;
}

/* Reads what the `rm_put` functions wrote. Past the end it yields zeros and empty strings. */
typedef struct rm_parser {
    const char *at, *end;
    bool failed;
} rm_parser;

static inline rm_parser rm_parser_of(rowmill_bytes bytes)
{
    return (rm_parser){bytes.data, bytes.data + bytes.size, false};
}

static inline size_t rm_parser_left(const rm_parser *in)
{
    return (size_t)(in->end - in->at);
}

static inline rowmill_bytes rm_get_bytes(rm_parser *in, uint64_t size)
{
    if (size > rm_parser_left(in)) {
        in->failed = true;
        in->at = in->end;
        size = 0;
    }
    in->at += size;
    return rm_bytes(in->at - size, size);
}

static inline unsigned rm_get_byte(rm_parser *in)
{
    const rowmill_bytes byte = rm_get_bytes(in, 1);
    return byte.size ? (unsigned char)byte.data[0] : 0;
}

static inline uint64_t rm_get_u64(rm_parser *in)
{
    const rowmill_bytes word = rm_get_bytes(in, 8);
    return word.size ? rm_load64(word.data) : 0;
}

static inline uint64_t rm_get_varint(rm_parser *in)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const unsigned byte = rm_get_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->failed = true;
    return 0;
}

/* A varint that must not exceed `most`. */
static inline uint64_t rm_get_bounded(rm_parser *in, uint64_t most)
{
    const uint64_t value = rm_get_varint(in);

    in->failed |= value > most;
    return value > most ? 0 : value;
}

/* The number of items that follow, each at least a byte long. */
static inline size_t rm_get_count(rm_parser *in)
{
    return rm_get_bounded(in, rm_parser_left(in));
}

static inline rowmill_bytes rm_get_sized(rm_parser *in)
{
    return rm_get_bytes(in, rm_get_varint(in));
}

#endif
