/* Runs the statements of the DDL, which docs/shell.md describes. */
#ifndef RM_SHELL_SHELL_H
#define RM_SHELL_SHELL_H

#include "shell/bulk_import.h"

/* Runs statements in an instance, given by name or URI (NULL for the default one), and appends what
 * they print to `out`. The last one may lack its semicolon. It stops at the first that fails, and
 * those before it stay done. The message names the line and column. */
rowmill_status rm_run_ddl(rm_runtime *runtime, const char *instance, rowmill_bytes text,
                          rm_buffer *out, rowmill_error *err);

/* What lasts from one statement to the next. */
typedef struct rm_shell {
    rm_runtime *runtime;
    char instance[RM_NAME_LIMIT + 1];
    bool bulk_import;           /* that module is loaded */
    rm_hosting_options hosting; /* for each LOAD DATA, whose PROPERTIES follow its settings */
    bool quit;
    rm_buffer *out;
    /* If it is set, it gets the output after each statement, and `out` is emptied. */
    rowmill_status (*print)(const rm_buffer *text, rowmill_error *err);
    unsigned depth; /* of scripts that are running */
    size_t fault;   /* after a failure, its offset in the outermost script */
    bool located;   /* the failure's message names its place already */
} rm_shell;

typedef struct rm_script {
    rowmill_bytes text;
    const char *file; /* for messages; may be NULL */
    /* The last statement needs no semicolon. Not for a file or pipe, which may be cut short. */
    bool ends_freely;
} rm_script;

/* A shell holds nothing that has to be released. `instance` is as for rm_run_ddl. */
rowmill_status rm_shell_start(rm_shell *shell, rm_runtime *runtime, const char *instance,
                              rm_buffer *out, rowmill_error *err);
rowmill_status rm_shell_load_module(rm_shell *shell, const char *name, rowmill_error *err);
/* It never fails with ROWMILL_INVALID: a wrong statement is ROWMILL_BAD_DATA. */
rowmill_status rm_shell_run(rm_shell *shell, const rm_script *script, rowmill_error *err);

/* For an executor: runs the LOAD DATA that the coordinator has come to. */
rowmill_status rm_shell_execute(rm_shell *shell, rowmill_error *err);

/* Where the statement that `text` leaves unfinished starts; its size if there is none. */
size_t rm_unfinished_statement(rowmill_bytes text);
/* The keywords and names that the word at the end of `text` could become, sorted, and how many
 * bytes of that word are there. It changes nothing. */
rowmill_status rm_shell_complete(const rm_shell *shell, rowmill_bytes text, rm_arena *arena,
                                 rm_texts *out, size_t *typed, rowmill_error *err);

/* The name in `instance` or `kiji://cluster/instance`; the default one for NULL or a bare
 * cluster. */
rowmill_status rm_instance_name_parse(const char *text, char name[RM_NAME_LIMIT + 1],
                                      rowmill_error *err);
/* Drops an instance, which must have no tables unless `with_tables`. `remedy` tells how to ask. */
rowmill_status rm_uninstall(rm_runtime *runtime, const char *instance, bool with_tables,
                            const char *remedy, rowmill_error *err);

/* One CREATE TABLE statement that makes the same layout. */
void rm_put_layout_ddl(rm_buffer *out, const rm_layout *layout, const char *table);
/* Users' text, with control characters escaped. */
void rm_put_visible(rm_buffer *out, const char *text);

#endif
