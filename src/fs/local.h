#ifndef RM_FS_LOCAL_H
#define RM_FS_LOCAL_H

#include <stdbool.h>

/* While this is on, rm_local_env() gives EINTR rather than wait for a pipe or a terminal, whose
 * other end may never move. A thread that is waiting already needs a signal to notice. Files on
 * disks work as ever. Safe in a signal handler. */
void rm_local_refuse_streams(bool on);

#endif
