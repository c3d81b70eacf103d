/* The call that fails writes the message; its callers pass the status up. */
#ifndef RM_BASE_ERROR_H
#define RM_BASE_ERROR_H

#include <rowmill/base.h>

#define RM_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void rm_error_set(rowmill_error *err, rowmill_status status, const char *format, ...) RM_PRINTF(3);
/* These put text before or after the message that is already there. */
void rm_error_prefix(rowmill_error *err, const char *format, ...) RM_PRINTF(2);
void rm_error_append(rowmill_error *err, const char *format, ...) RM_PRINTF(2);

#define rm_fail(err, status, ...) (rm_error_set((err), (status), __VA_ARGS__), (status))
#define rm_no_memory(err) rm_fail((err), ROWMILL_NO_MEMORY, "out of memory")

/* Returns a failure to the caller. Only for functions that have nothing of their own to release. */
#define RM_TRY(call)                         \
    do {                                     \
        const rowmill_status tried = (call); \
        if (tried != ROWMILL_OK)             \
            return tried;                    \
    } while (0)

/* Users' bytes, made fit for a message: cut short, with control and invalid bytes escaped. */
typedef struct rm_excerpt {
    char text[200];
} rm_excerpt;

rm_excerpt rm_excerpt_of(rowmill_bytes value);

#endif
