/* Layouts as Kiji's JSON descriptors. `file` names the text in messages, and may be NULL. A
 * descriptor that is wrong never gives ROWMILL_INVALID. */
#ifndef RM_STORE_LAYOUT_JSON_H
#define RM_STORE_LAYOUT_JSON_H

#include "store/layout_edit.h"
#include "store/table.h"

/* The kinds of key, as descriptors spell them. */
extern const rm_term rm_key_encoding_terms[];

/* Fills a new layout from a descriptor, or applies an update to a copy of `before`. It commits
 * nothing. */
rowmill_status rm_layout_from_json(const rm_table *table, rowmill_bytes text, const char *file,
                                   const rm_layout *before, rm_layout *layout, rowmill_error *err);

/* The descriptor must carry the table's name. `regions` is only kept for dumps; 0 is unset. */
rowmill_status rm_table_create_from_json(rm_table *table, rowmill_bytes text, const char *file,
                                         uint32_t regions, rowmill_error *err);
/* Applies an update, which restates the whole layout. With `dry_run` it is only checked. */
rowmill_status rm_table_update_from_json(rm_table *table, rowmill_bytes text, const char *file,
                                         bool dry_run, rowmill_error *err);
/* Strict JSON that makes the same layout again, and is an update that changes nothing. It is on one
 * line if `indent` is 0, and ends without a newline. */
rowmill_status rm_put_layout_json(rm_buffer *out, const rm_layout *layout, const char *table,
                                  unsigned indent, rowmill_error *err);

#endif
