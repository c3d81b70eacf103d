/* Tables, their names, and snapshots of them. */
#ifndef RM_STORE_TABLE_H
#define RM_STORE_TABLE_H

#include "cluster/cluster.h"
#include "store/log.h"

#define RM_NAME_LIMIT 200
#define RM_DEFAULT_INSTANCE "default"

typedef struct rm_table_name {
    char instance[RM_NAME_LIMIT + 1];
    char table[RM_NAME_LIMIT + 1];
    const char *columns; /* what followed the table in a URI, or NULL; borrowed */
} rm_table_name;

/* Reads `table`, `instance/table` or `kiji://cluster/instance/table`, the last two with an
 * optional `/columns`. */
rowmill_status rm_table_name_parse(const char *text, rm_table_name *out, rowmill_error *err);

/* The names in `columns`, which commas separate. */
rowmill_status rm_table_name_columns(const rm_table_name *name, rm_arena *arena,
                                     const char ***columns, size_t *count, rowmill_error *err);

/* A shared lock on a checkpoint, which keeps clean-up from it and from all that follows. */
typedef struct rm_lease {
    atomic_uint references;
    rm_file file;
    uint64_t identity;
} rm_lease;

/* A table as one record left it. It never changes, and any number of threads may share it. */
typedef struct rm_snapshot {
    atomic_uint references;
    rm_position position;
    int64_t earlier_time; /* of the commit before, or 0 if that was not read */
    rm_layout *layout;
    rm_lease *lease;
    rm_run **notes; /* the pages of store/notes.h; they lie after the runs */
    size_t note_count, run_count;
    rm_run *runs[]; /* oldest first */
} rm_snapshot;

rm_snapshot *rm_snapshot_hold(rm_snapshot *snapshot);
/* Accepts NULL. */
void rm_snapshot_release(rm_snapshot *snapshot);

uint64_t rm_snapshot_writes(const rm_snapshot *snapshot);
/* The bytes of its runs from `first` on. */
uint64_t rm_snapshot_size(const rm_snapshot *snapshot, size_t first);
/* For readers: the snapshot's runs from `first` on, under `layout`. It borrows all of them, and is
 * not released. */
rowmill_status rm_snapshot_excerpt(const rm_snapshot *snapshot, rm_layout *layout, size_t first,
                                   rm_arena *arena, rm_snapshot **out, rowmill_error *err);

/* A place where a table is, or could be. Threads may share it. */
typedef struct rm_table {
    rm_runtime *runtime;
    rm_table_name id;
    char name[2 * RM_NAME_LIMIT + 2]; /* for messages */
    rm_path folder;
    pthread_mutex_t mutex;
    rm_snapshot *latest; /* seen so far */
} rm_table;

/* For a table that lives in a folder of its own choosing. It cannot fail. */
void rm_table_open_at(rm_runtime *runtime, const char *folder, rm_table *table);
/* It touches no file. Close the table even after a failure. */
rowmill_status rm_table_open(rm_runtime *runtime, const char *name, rm_table *table,
                             rowmill_error *err);
/* The same, but a name that goes on to columns is refused. */
rowmill_status rm_table_open_whole(rm_runtime *runtime, const char *name, rm_table *table,
                                   rowmill_error *err);
void rm_table_close(rm_table *table);

/* The newest snapshot, or NULL if there is no such table. */
rowmill_status rm_table_find(rm_table *table, rm_snapshot **out, rowmill_error *err);
/* The same, but a missing table is ROWMILL_NOT_FOUND, with a suggestion. */
rowmill_status rm_table_snapshot(rm_table *table, rm_snapshot **out, rowmill_error *err);
/* For a job, whose executors must see the same: the coordinator's *snapshot, which may be NULL,
 * becomes theirs. `role` tells apart the job's uses of one table. */
rowmill_status rm_agree_on_snapshot(rm_table *table, const char *role, rm_snapshot **snapshot,
                                    rowmill_error *err);
/* rm_table_find or, if it `must_exist`, rm_table_snapshot; and then that. */
rowmill_status rm_job_snapshot(rm_table *table, const char *role, bool must_exist,
                               rm_snapshot **out, rowmill_error *err);
/* The snapshot after the given record. ROWMILL_NOT_FOUND if that has been cleaned up. */
rowmill_status rm_table_snapshot_at(rm_table *table, uint64_t sequence, rm_snapshot **out,
                                    rowmill_error *err);

/* Whether `test` holds for any block of the runs. */
typedef bool (*rm_block_test)(const void *context, const rm_block *block);
rowmill_status rm_find_block(const rm_table *table, rm_run *const *runs, size_t run_count,
                             rm_block_test test, const void *context, bool *found,
                             rowmill_error *err);

/* The clock's time, or that of the snapshot's commit if the clock has been set back. All processes
 * of a job get the same. */
int64_t rm_snapshot_now(const rm_table *table, const rm_snapshot *snapshot);

/* For the code that publishes records. `record` has just appeared after `before`, which is NULL
 * for the first; this spares reading it back. */
void rm_table_advance(rm_table *table, const rm_snapshot *before, const rm_record *record);
/* ROWMILL_CONFLICT if the snapshot's table has been dropped. */
rowmill_status rm_snapshot_check_alive(const rm_table *table, const rm_snapshot *snapshot,
                                       rowmill_error *err);

/* The names of an instance's tables, sorted. */
rowmill_status rm_list_tables(rm_runtime *runtime, const char *instance, rm_arena *arena,
                              rm_listing *out, rowmill_error *err);
/* Those of the instances, with the default one, which always exists. */
rowmill_status rm_list_instances(rm_runtime *runtime, rm_arena *arena, rm_listing *out,
                                 rowmill_error *err);
rm_path rm_instance_path(const rm_runtime *runtime, const char *instance);
/* A remote instance that has this file and no tables does not exist. */
rm_path rm_instance_tombstone(const rm_runtime *runtime, const char *instance);
/* ROWMILL_NOT_FOUND, with a suggestion, unless the instance exists. */
rowmill_status rm_check_instance(rm_runtime *runtime, const char *instance, rowmill_error *err);
/* Sets the message for a table that does not exist, and returns ROWMILL_NOT_FOUND. */
rowmill_status rm_no_such_table(const rm_table *table, rowmill_error *err);

#endif
