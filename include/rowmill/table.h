/* Stores, their tables, and a table's history. */
#ifndef ROWMILL_TABLE_H
#define ROWMILL_TABLE_H

#include <rowmill/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The instances and tables under one folder. Threads may share a store and its tables, and any
 * number of processes may use the same folder. */
typedef struct rowmill_store rowmill_store;
typedef struct rowmill_table rowmill_table;

typedef struct rowmill_store_options {
    size_t size;
    const char *home;        /* NULL for $ROWMILL_HOME, else ./rowmill-data */
    unsigned threads;        /* for imports and compaction; 0 for one per core */
    size_t memory;           /* in bytes; 0 for a quarter of the machine's */
    const char *temp_folder; /* NULL for $TMPDIR, else /var/tmp */
    /* Gets warnings, such as a failed compaction after a commit that is safe. May be NULL. */
    void (*warn)(void *context, const char *text);
    void *context;
} rowmill_store_options;

/* `options` is copied, and may be NULL. The folder is made by the first write. */
ROWMILL_API rowmill_status rowmill_store_open(const rowmill_store_options *options,
                                              rowmill_store **out, rowmill_error *err);
/* Close its tables first. Accepts NULL. */
ROWMILL_API void rowmill_store_close(rowmill_store *store);

/* Runs statements of the shell's DDL, stopping at the first that fails. `instance` may be NULL for
 * the default one. If `output` is not NULL, it gets what they printed; free that with free(). */
ROWMILL_API rowmill_status rowmill_store_execute(rowmill_store *store, const char *instance,
                                                 const char *ddl, char **output,
                                                 rowmill_error *err);
/* Creates the table that a JSON layout describes. */
ROWMILL_API rowmill_status rowmill_store_create_table(rowmill_store *store, const char *instance,
                                                      const char *layout_json, rowmill_error *err);
/* Calls `fn` with the name of each table of an instance, or for NULL of each instance, in order. */
ROWMILL_API rowmill_status rowmill_store_list(rowmill_store *store, const char *instance,
                                              void (*fn)(void *context, const char *name),
                                              void *context, rowmill_error *err);

typedef struct rowmill_import_options {
    size_t size;
    const char *const *paths; /* files and folders */
    size_t path_count;
    const char *const *key; /* fields; none for the table's own key, or for a row per record */
    size_t key_count;
    const char *timestamp; /* a field, or NULL for now */
    const char *format;    /* NULL to go by the extension */
    uint64_t max_rejects;
    bool replace, force;
} rowmill_import_options;

/* As `rowmill import`. If `stored` is not NULL, it gets the number of records that were loaded. */
ROWMILL_API rowmill_status rowmill_store_import(rowmill_store *store, const char *table,
                                                const rowmill_import_options *options,
                                                uint64_t *stored, rowmill_error *err);

/* `name` is `table`, `instance/table` or a kiji:// URI. ROWMILL_NOT_FOUND if there is none. */
ROWMILL_API rowmill_status rowmill_table_open(rowmill_store *store, const char *name,
                                              rowmill_table **out, rowmill_error *err);
/* Close its readers and writers first. Accepts NULL. */
ROWMILL_API void rowmill_table_close(rowmill_table *table);
/* The newest layout as JSON; free it with free(). */
ROWMILL_API rowmill_status rowmill_table_layout(rowmill_table *table, char **json,
                                                rowmill_error *err);

typedef struct rowmill_commit {
    uint64_t number;
    int64_t time; /* in milliseconds since 1970, as are all times */
    const char *operation;
    uint64_t writes;
} rowmill_commit;

/* Calls `fn` for each commit that can still be read, oldest first. */
ROWMILL_API rowmill_status rowmill_table_log(rowmill_table *table,
                                             void (*fn)(void *context,
                                                        const rowmill_commit *commit),
                                             void *context, rowmill_error *err);
/* Returns the cells and the layout to a commit, as a new one. */
ROWMILL_API rowmill_status rowmill_table_rollback(rowmill_table *table, uint64_t commit,
                                                  rowmill_error *err);
/* Reads every file of the table and its history. ROWMILL_CORRUPT names the first damaged one. */
ROWMILL_API rowmill_status rowmill_table_check(rowmill_table *table, rowmill_error *err);
/* Merges the table's files and cleans up. It changes no answer. */
ROWMILL_API rowmill_status rowmill_table_compact(rowmill_table *table, rowmill_error *err);

#ifdef __cplusplus
}
#endif

#endif
