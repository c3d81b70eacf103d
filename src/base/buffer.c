#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void rm_put_varint(rm_buffer *buffer, uint64_t value)
{
    char *room = rm_buffer_room(buffer, RM_VARINT_ROOM);

    if (room)
        buffer->size += (size_t)(rm_write_varint(room, value) - room);
}

void rm_put_sized(rm_buffer *buffer, rowmill_bytes bytes)
{
    rm_put_varint(buffer, bytes.size);
    rm_put_bytes(buffer, bytes);
}

void rm_put_repeated(rm_buffer *buffer, char byte, size_t count)
{
    char *room = rm_buffer_room(buffer, count);

    if (room) {
        memset(room, byte, count);
        buffer->size += count;
    }
}

void rm_put_format(rm_buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *room = length < 0 ? NULL : rm_buffer_room(buffer, (size_t)length + 1);
    if (!room) {
        buffer->failed = true;
        return;
    }
    va_start(args, format);
    vsnprintf(room, (size_t)length + 1, format, args);
    va_end(args);
    buffer->size += (size_t)length;
}
