/* A table "t" with a little of everything, and the things that a process may do to it. */
#ifndef RM_TESTS_SCENES_H
#define RM_TESTS_SCENES_H

#include "support/stores.h"

typedef rowmill_status (*scene_action)(rowmill_store *store);

/* A cmocka set-up: writes the files that the imports read into the current folder. */
int scene_write_inputs(void **state);
/* Creates the table, imports enough for a segment file, and puts and increments a cell. */
void scene_set_up(memory_fs *fs);
/* As a process of its own would. */
rowmill_status scene_play(memory_fs *fs, scene_action act);
/* The columns and every version, without times; nothing if there is no table. */
void scene_dump(memory_fs *fs, rm_buffer *out);
/* After the history period, a clean-up leaves only the files that the newest record needs. */
void scene_assert_tidy(memory_fs *fs);

rowmill_status act_create(rowmill_store *store);
rowmill_status act_import_small(rowmill_store *store);
rowmill_status act_import_large(rowmill_store *store);
rowmill_status act_produce(rowmill_store *store);
rowmill_status act_put(rowmill_store *store);
rowmill_status act_put_other(rowmill_store *store);
rowmill_status act_increment(rowmill_store *store);
rowmill_status act_delete(rowmill_store *store);
rowmill_status act_raise_limit(rowmill_store *store);
rowmill_status act_compact(rowmill_store *store);
rowmill_status act_rollback(rowmill_store *store);
rowmill_status act_check(rowmill_store *store);
rowmill_status act_drop(rowmill_store *store);

#endif
