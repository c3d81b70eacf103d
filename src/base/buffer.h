/* Writing and reading sequences of bytes. Both sides remember a failure, so that a caller makes
 * many calls and checks once. */
#ifndef RM_BASE_BUFFER_H
#define RM_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

/* Growing, padded bytes. A zeroed buffer is empty and ready. */
typedef struct rm_buffer {
    char *data;
    size_t size, capacity;
    bool failed; /* memory ran out, and something was dropped */
} rm_buffer;

bool rm_buffer_grow(rm_buffer *buffer, size_t more);

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline char *rm_buffer_room(rm_buffer *buffer, size_t more)
{
    if (RM_UNLIKELY(buffer->capacity - buffer->size <= more) && !rm_buffer_grow(buffer, more))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void rm_put(rm_buffer *buffer, const void *data, size_t size)
{
    char *room = rm_buffer_room(buffer, size);

    if (room && size) {
        memcpy(room, data, size);
        buffer->size += size;
    }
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

/* Seven bits a byte, low bits first. */
void rm_put_varint(rm_buffer *buffer, uint64_t value);
/* A varint length, then the bytes. */
void rm_put_sized(rm_buffer *buffer, rowmill_bytes bytes);
void rm_put_repeated(rm_buffer *buffer, char byte, size_t count);
void rm_put_format(rm_buffer *buffer, const char *format, ...) RM_PRINTF(2);
void rm_buffer_free(rm_buffer *buffer);

static inline rowmill_bytes rm_buffer_bytes(const rm_buffer *buffer)
{
    static const char nothing[RM_PAD];
    return (rowmill_bytes){buffer->data ? buffer->data : nothing, buffer->size};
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
