/* A file system in memory that fails on demand, knows what a power cut would lose, and has a clock
 * that the test moves. Paths outside MEMORY_HOME's root go to the real disk, for reading. */
#ifndef RM_TESTS_MEMORY_FS_H
#define RM_TESTS_MEMORY_FS_H

#include "base/buffer.h"
#include "fs/env.h"
#include "support/unit.h"

#include <pthread.h>

#define MEMORY_ROOT "/in-memory"
#define MEMORY_HOME MEMORY_ROOT "/home"

/* What happens at the chosen call. */
typedef enum memory_fault {
    FAULT_REFUSE, /* it fails, and does nothing */
    FAULT_LIE,    /* it does its work, and reports a failure */
    FAULT_HALT,   /* it and all later calls fail, until memory_fs_restart */
    FAULT_INTRUDE /* `intruder` runs in a thread first, until it ends or waits for a lock */
} memory_fault;

/* What survives a restart of all that was not synced. */
typedef enum memory_loss { LOSE_NOTHING, LOSE_ALL, LOSE_SOME } memory_loss;

typedef struct memory_node memory_node;

typedef struct memory_fs {
    rm_env env;
    _Atomic int64_t now;
    size_t calls, syncs;
    uint64_t epoch;  /* at the chosen call; it rises with each change and each sync */
    bool is_probing; /* the chosen call follows several that looked for missing files */
    size_t fault_at; /* counts from 1; 0 for no fault */
    memory_fault fault;
    void *(*intruder)(void *context);
    void *context;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t thread;
    bool intruding, intruder_waits;
    memory_node *root, *nodes;
    uint64_t serial;
    size_t handles;
    size_t last_miss, misses; /* the latest call that looked for a missing file, and its streak */
} memory_fs;

memory_fs *memory_fs_new(void);
/* Fails the test if a file is still open. */
void memory_fs_free(memory_fs *fs);
/* A copy in which everything has been synced. */
memory_fs *memory_fs_copy(const memory_fs *fs);

/* Counts calls afresh, and sets the fault for one of them. */
void memory_fs_arm(memory_fs *fs, size_t call, memory_fault fault);
/* Waits for any intruder, and returns whether the chosen call was reached. */
bool memory_fs_disarm(memory_fs *fs);
/* All files must be closed. */
void memory_fs_restart(memory_fs *fs, memory_loss loss, unit_random *random);
/* A file's bytes, to read or to damage. */
rm_buffer *memory_fs_bytes(memory_fs *fs, const char *path);

#endif
