/* Appends to a file in pieces that the caller fills in place. Given a thread of its own, it writes
 * while the caller fills the next ones. */
#ifndef RM_FORMATS_SPOOLER_H
#define RM_FORMATS_SPOOLER_H

#include "fs/file.h"

#include <pthread.h>

typedef struct rm_spooler {
    /* Where the next bytes go, and how many fit there: at least one. */
    char *next;
    size_t room;

    rm_file *file;
    rm_arena *arena;
    char *piece, *ring;
    bool wants_thread, has_thread;
    pthread_t thread;
    pthread_mutex_t mutex; /* for the fields below */
    pthread_cond_t changed;
    size_t filled, written; /* pieces of the ring */
    bool ended;
    rowmill_error failure;
} rm_spooler;

/* Nothing else may use the file until rm_spooler_end, which must follow a successful start. */
rowmill_status rm_spooler_start(rm_spooler *self, rm_file *file, bool with_thread, rm_arena *arena,
                                rowmill_error *err);
/* Takes the `size` bytes that were put at `next`. */
rowmill_status rm_spooler_advance(rm_spooler *self, size_t size, rowmill_error *err);
/* Writes the rest, unless the caller's `status` is a failure, which it then returns. */
rowmill_status rm_spooler_end(rm_spooler *self, rowmill_status status, rowmill_error *err);

#endif
