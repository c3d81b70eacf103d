/* How the command's process ends when it is told to, or when its reader has gone. */
#ifndef RM_CLI_SIGNALS_H
#define RM_CLI_SIGNALS_H

#include "base/runtime.h"

/* From here on Ctrl-C, SIGTERM and SIGHUP cancel `runtime`, so that its job removes its files; a
 * later one ends the process at once. A closed pipe or a file-size limit only fails the write.
 * Signals that the process inherited as ignored stay so. Another call starts afresh. */
void rm_catch_signals(rm_runtime *runtime);

/* For a job that was cancelled and has cleaned up. If a closed pipe was the cause, this ends the
 * process by SIGPIPE and without a word, as shells expect of `rowmill scan t | head`. */
void rm_end_if_pipe_closed(void);

#endif
