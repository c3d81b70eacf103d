/* Classes: the named Avro types that are registered with an instance, for layouts to refer to. A
 * layout takes a copy of the schema, so it never depends on the register. */
#ifndef RM_STORE_LAYOUT_CLASSES_H
#define RM_STORE_LAYOUT_CLASSES_H

#include "store/table.h"

/* Registers each named type of an .avsc file, in place of any of that name, and gives it to the
 * columns that await it. *names are those of the types. */
rowmill_status rm_register_classes(rm_runtime *runtime, const char *instance, const char *path,
                                   rm_arena *arena, rm_listing *names, rowmill_error *err);
rowmill_status rm_list_classes(rm_runtime *runtime, const char *instance, rm_arena *arena,
                               rm_listing *out, rowmill_error *err);

/* Adds a class of the table's instance to the layout's schemas. ROWMILL_NOT_FOUND says how to
 * register it. */
rowmill_status rm_class_schema(const rm_table *table, rm_layout *layout, const char *name,
                               uint32_t *schema, rowmill_error *err);
/* Gives a column the class in every role. If that is not registered, a column that has had no
 * schema awaits it. */
rowmill_status rm_column_use_class(const rm_table *table, rm_layout *layout, rm_column *column,
                                   const char *name, rowmill_error *err);
/* Tells the user of the columns that await a class, unless they did so `before` (may be NULL). */
void rm_note_awaited_classes(const rm_table *table, const rm_layout *layout,
                             const rm_layout *before);

#endif
