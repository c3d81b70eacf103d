#ifndef RM_BASE_PARALLEL_H
#define RM_BASE_PARALLEL_H

#include "base/error.h"

/* `worker` is below the thread count, and no two calls with the same worker overlap. */
typedef rowmill_status (*rm_parallel_fn)(void *context, size_t index, unsigned worker,
                                         rowmill_error *err);

/* Calls `fn` for each index below `count`, starting them in order, on up to `threads` threads.
 * After a failure no further call starts. The failure returned is that of the lowest index, so it
 * does not depend on timing. */
rowmill_status rm_parallel_for(size_t count, unsigned threads, rm_parallel_fn fn, void *context,
                               rowmill_error *err);

#endif
