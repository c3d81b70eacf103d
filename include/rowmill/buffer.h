/* Growing bytes, for a part that puts a text together. */
#ifndef ROWMILL_BUFFER_H
#define ROWMILL_BUFFER_H

#include <rowmill/base.h>

#include <stdlib.h>
#include <string.h>

/* So many bytes can be read past a buffer's end. */
#define ROWMILL_BUFFER_PAD 64

/* A zeroed one is empty and ready. It remembers a failure, so make many calls and check once. */
typedef struct rowmill_buffer {
    char *data;
    size_t size, capacity;
    bool failed; /* memory ran out, and something was dropped */
} rowmill_buffer;

__attribute__((cold)) static inline bool rowmill_buffer_grow(rowmill_buffer *buffer, size_t more)
{
    const size_t needed = buffer->size + more + 1, doubled = buffer->capacity * 2 + 192,
                 capacity = needed > doubled ? needed : doubled;
    char *data =
        more < SIZE_MAX / 4 ? (char *)realloc(buffer->data, capacity + ROWMILL_BUFFER_PAD) : NULL;

    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline char *rowmill_buffer_room(rowmill_buffer *buffer, size_t more)
{
    if (buffer->capacity - buffer->size <= more && !rowmill_buffer_grow(buffer, more))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void rowmill_append(rowmill_buffer *buffer, rowmill_bytes bytes)
{
    char *room = rowmill_buffer_room(buffer, bytes.size);

    if (room && bytes.size) {
        memcpy(room, bytes.data, bytes.size);
        buffer->size += bytes.size;
    }
}

static inline void rowmill_append_byte(rowmill_buffer *buffer, char byte)
{
    const rowmill_bytes bytes = {&byte, 1};

    rowmill_append(buffer, bytes);
}

static inline void rowmill_append_string(rowmill_buffer *buffer, const char *string)
{
    const rowmill_bytes bytes = {string, strlen(string)};

    rowmill_append(buffer, bytes);
}

/* Valid until the buffer next grows. */
static inline rowmill_bytes rowmill_buffer_bytes(const rowmill_buffer *buffer)
{
    static const char nothing[ROWMILL_BUFFER_PAD] = "";
    const rowmill_bytes bytes = {buffer->data ? buffer->data : nothing, buffer->size};

    return bytes;
}

/* Leaves it empty and ready. */
static inline void rowmill_buffer_free(rowmill_buffer *buffer)
{
    free(buffer->data);
    memset(buffer, 0, sizeof *buffer);
}

#endif
