#include "base/error.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void rm_error_set(rowmill_error *err, rowmill_status status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->status = status;
}

void rm_error_prefix(rowmill_error *err, const char *format, ...)
{
    const rowmill_error old = *err;
    va_list args;

    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    rm_error_append(err, "%s", old.message);
}

void rm_error_append(rowmill_error *err, const char *format, ...)
{
    const size_t used = strlen(err->message);
    va_list args;

    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}

rm_excerpt rm_excerpt_of(rowmill_bytes value)
{
    enum { SHOWN = 80 };
    rm_excerpt out = {{0}};
    size_t used = 0, at = 0;

    while (at < value.size && used < SHOWN) {
        const unsigned char byte = (unsigned char)value.data[at];
        const size_t length = rm_utf8_length(value.data + at, value.size - at);

        if (length == 0 || byte < ' ' || byte == 0x7f) {
            used += (size_t)snprintf(out.text + used, 5, "\\x%02x", byte);
            at++;
        } else {
            memcpy(out.text + used, value.data + at, length);
            used += length;
            at += length;
        }
    }
    if (at < value.size)
        memcpy(out.text + used, "...", 4);
    return out;
}
