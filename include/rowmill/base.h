/* Statuses, errors and byte strings, which every other header builds on. */
#ifndef ROWMILL_BASE_H
#define ROWMILL_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROWMILL_VERSION "0.1.0"
#define ROWMILL_API __attribute__((visibility("default")))

typedef enum rowmill_status {
    ROWMILL_OK = 0,
    ROWMILL_INVALID,     /* the call itself is wrong */
    ROWMILL_BAD_DATA,    /* an input record or value cannot be used */
    ROWMILL_NOT_FOUND,   /* no such file, table, column or commit */
    ROWMILL_EXISTS,      /* the thing to be created is already there */
    ROWMILL_CONFLICT,    /* another process changed what this call relied on */
    ROWMILL_CORRUPT,     /* a stored file is damaged */
    ROWMILL_UNSUPPORTED, /* a newer file format, or a stated limit was passed */
    ROWMILL_IO,          /* the operating system refused */
    ROWMILL_NO_MEMORY,
    ROWMILL_CANCELLED
} rowmill_status;

/* The caller owns it. A call that fails writes one line into it, naming the cause. */
typedef struct rowmill_error {
    rowmill_status status;
    char message[1024];
} rowmill_error;

/* Borrowed bytes, with no terminator. */
typedef struct rowmill_bytes {
    const char *data;
    size_t size;
} rowmill_bytes;

#endif
