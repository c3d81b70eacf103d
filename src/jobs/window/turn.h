/* Runs on one output take turns: by a lock on a disk, and on S3 and HDFS by a lease that a thread
 * renews. docs/storage.md gives the protocol. */
#ifndef RM_JOBS_WINDOW_TURN_H
#define RM_JOBS_WINDOW_TURN_H

#include "base/runtime.h"
#include "fs/file.h"

/* The names that it uses in the state's folder. */
#define RM_TURN_LOCK "lock"
#define RM_TURN_LEASES "turns"

typedef struct rm_turn {
    rm_env *env;
    const char *output;
    rm_file lock;

    uint64_t id;         /* of the lease; 0 if there is none */
    int64_t patience_ms; /* after which a lease that was not renewed may be taken away */
    pthread_t renewer;
    pthread_mutex_t running; /* held until the renewer is to end */
    bool is_renewing, was_renewed;
} rm_turn;

/* Waits until no other run has the output. *turn must not move. End it even after a failure. */
rowmill_status rm_turn_take(rm_runtime *runtime, const char *output, rm_turn *turn,
                            rowmill_error *err);
/* Fails if the lease has been taken away. Call it before each step that other runs can see. */
rowmill_status rm_turn_check(const rm_turn *turn, rowmill_error *err);
void rm_turn_end(rm_turn *turn);

#endif
