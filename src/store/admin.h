/* Making, changing and dropping tables and instances. All are durable on return. */
#ifndef RM_STORE_ADMIN_H
#define RM_STORE_ADMIN_H

#include "store/table.h"

/* As the table's commit 1. ROWMILL_EXISTS if it is there already. */
rowmill_status rm_table_create(rm_table *table, rm_layout *layout, rowmill_error *err);

/* Edits a private copy of the newest layout. It is called again if another process gets in
 * first. */
typedef rowmill_status (*rm_edit_fn)(void *context, rm_layout *layout, rowmill_error *err);

/* Commits the edited layout, unless it is the same, with its `version` raised. If cells that were
 * displaced or had expired could come back under it, the table is rewritten without them in the
 * same commit. `operation` is what the log shows. */
rowmill_status rm_table_alter(rm_table *table, rm_edit_fn edit, void *context,
                              const char *operation, rowmill_error *err);

/* With its history. ROWMILL_NOT_FOUND if there is no such table. */
rowmill_status rm_table_drop(rm_table *table, rowmill_error *err);
/* Removes from a folder what it can of the files that interrupted drops have left. */
void rm_remove_dropped(rm_env *env, const char *folder);

/* ROWMILL_EXISTS if it is there already, as the default one always is. */
rowmill_status rm_instance_create(rm_runtime *runtime, const char *name, rowmill_error *err);
/* With its tables. The default instance is emptied, and stays. */
rowmill_status rm_instance_drop(rm_runtime *runtime, const char *name, rowmill_error *err);

#endif
