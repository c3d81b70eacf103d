/* Other programs. Each leads a process group of its own, so that it can be ended together with
 * whatever it started. */
#ifndef RM_BASE_PROCESS_H
#define RM_BASE_PROCESS_H

#include "base/runtime.h"

#include <sys/types.h>

/* A zeroed one is not running. */
typedef struct rm_process {
    pid_t id;
} rm_process;

/* Looks for `arguments[0]` on PATH. Its standard input, output and error are `descriptors`; -1
 * is the null device. */
rowmill_status rm_process_start(const char *const *arguments, const int descriptors[3],
                                rm_process *out, rowmill_error *err);
/* The same with a further variable, NAME=VALUE, which this process does not have; or NULL. */
rowmill_status rm_process_start_with(const char *const *arguments, const int descriptors[3],
                                     const char *variable, rm_process *out, rowmill_error *err);
/* Waits until it ends or the job is cancelled. Unless it succeeded, that is ROWMILL_BAD_DATA with a
 * message such as "ended with status 3". */
rowmill_status rm_process_wait(rm_process *process, const rm_runtime *runtime, rowmill_error *err);
/* Whether rm_process_wait would return at once. */
bool rm_process_has_ended(const rm_process *process);
/* Ends it, if it has not been waited for. */
void rm_process_stop(rm_process *process);

#endif
