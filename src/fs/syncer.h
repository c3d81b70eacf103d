/* Syncs and closes finished files while their writers go on. */
#ifndef RM_FS_SYNCER_H
#define RM_FS_SYNCER_H

#include "fs/file.h"

#include <pthread.h>

#define RM_WAITING_FILES 8

/* Threads may add to one at once. Start it as RM_SYNCER. */
typedef struct rm_syncer {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    rm_file waiting[RM_WAITING_FILES];
    size_t added, taken;
    pthread_t thread; /* once there is enough to do */
    bool has_thread, is_ending;
    rowmill_error failure; /* the first */
} rm_syncer;

#define RM_SYNCER                                                               \
    {                                                                           \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER \
    }

/* Takes the file over, even if it fails. The failure may be that of an earlier file. */
rowmill_status rm_syncer_add(rm_syncer *self, rm_file *file, rowmill_error *err);
/* Returns once all files are durable. More may be added afterwards. */
rowmill_status rm_syncer_finish(rm_syncer *self, rowmill_error *err);
/* Closes the files that still wait, without syncing them. */
void rm_syncer_close(rm_syncer *self);

#endif
