/* Editing layouts and checking the result, for the DDL and for JSON descriptors alike. An edit may
 * pass through states that break the rules; rm_layout_finish judges the last one. */
#ifndef RM_STORE_LAYOUT_EDIT_H
#define RM_STORE_LAYOUT_EDIT_H

#include "store/layout.h"

#define RM_GROUPS_LIMIT 1024
#define RM_FAMILIES_LIMIT 4096
#define RM_HASH_SIZE 16
#define RM_DEFAULT_PREFIX_SIZE 2

/* A setting's value with its two spellings, of which either is read anywhere. A list of them ends
 * with a zeroed one. */
typedef struct rm_term {
    const char *ddl, *json;
    unsigned value;
} rm_term;

extern const rm_term rm_validation_terms[], rm_codec_terms[], rm_bloom_terms[], rm_storage_terms[],
    rm_key_type_terms[];

/* The list must have the value. */
const rm_term *rm_term_of(const rm_term *terms, unsigned value);

/* Groups, families and columns are a layout's elements. Each kind holds the next. */
typedef enum rm_element { RM_ELEMENT_GROUP, RM_ELEMENT_FAMILY, RM_ELEMENT_COLUMN } rm_element;

/* No element has this id. Groups have it as their parent. */
#define RM_NO_ELEMENT 0

const char *rm_element_noun(rm_element kind);
uint32_t rm_element_count(const rm_layout *layout, rm_element kind);
rm_label *rm_element_at(const rm_layout *layout, rm_element kind, uint32_t index);
uint32_t rm_element_parent(rm_element kind, const rm_label *label);
/* NULL if there is none. */
rm_label *rm_element_of(const rm_layout *layout, rm_element kind, uint32_t id);
/* By its name or an alias, disabled or not; NULL if there is none. A `parent` of RM_NO_ELEMENT is
 * any. */
rm_label *rm_find_element(const rm_layout *layout, rm_element kind, uint32_t parent,
                          const char *name);
/* Sets the message for one that was not found, with a suggestion, and returns ROWMILL_NOT_FOUND. */
rowmill_status rm_no_such_element(const rm_layout *layout, rm_element kind, uint32_t parent,
                                  const char *name, rowmill_error *err);
/* The one column of a map family. */
rm_column *rm_map_column(const rm_layout *layout, const rm_family *family);

/* For messages: `column "info:name"`, `family "tags"`. */
typedef struct rm_title {
    char text[440];
} rm_title;

rm_title rm_title_of(const rm_layout *layout, rm_element kind, const rm_label *label);

/* *out is valid until the next addition of its kind. A column comes without schemas. */
rowmill_status rm_add_element(rm_layout *layout, rm_element kind, uint32_t parent, const char *name,
                              rm_label **out, rowmill_error *err);
/* Gives a family that has just been added its one column. */
rowmill_status rm_make_map_family(rm_layout *layout, rm_family *family, rowmill_error *err);
/* With all that it holds. Their ids are not used again. */
void rm_drop_element(rm_layout *layout, rm_element kind, uint32_t id);
/* Puts the elements with these ids in this order, after all others of their kind. */
rowmill_status rm_layout_arrange(rm_layout *layout, const uint32_t *ids, size_t count,
                                 rowmill_error *err);
/* Whether the families come group by group, as a definition lists them. */
bool rm_families_follow_groups(const rm_layout *layout);
/* Sets one of the layout's texts to a copy. */
rowmill_status rm_layout_set_text(rm_layout *layout, const char **field, const char *text,
                                  rowmill_error *err);
rowmill_status rm_label_add_alias(rm_layout *layout, rm_label *label, const char *alias,
                                  rowmill_error *err);

/* Starts the key afresh. All kinds but RM_KEY_FORMATTED come with their one component. */
rowmill_status rm_layout_start_key(rm_layout *layout, rm_key_kind kind, rowmill_error *err);
rowmill_status rm_layout_add_key_part(rm_layout *layout, rm_key_part part, rowmill_error *err);
/* Checks the hash against the components, and fills in what hiding the key implies. */
rowmill_status rm_layout_end_key(rm_layout *layout, rowmill_error *err);

/* A default reader is also a reader, and a writer is also recorded. */
enum { RM_READER = 1, RM_WRITER = 2, RM_RECORDED = 4, RM_DEFAULT_READER = 8, RM_ALL_ROLES = 15 };

rowmill_status rm_column_add_schema(rm_layout *layout, rm_column *column, uint32_t schema,
                                    unsigned roles, rowmill_error *err);
/* False if the schema had none of the roles. */
bool rm_column_drop_schema(rm_column *column, uint32_t schema, unsigned roles);
rowmill_status rm_column_make_counter(rm_layout *layout, rm_column *column, rowmill_error *err);
/* Whether it has one schema in every role, and no other. */
bool rm_column_is_plain(const rm_column *column);
bool rm_same_schemas(const rm_column *a, const rm_column *b);

/* Schemas by the ids that people see: Kiji's for the primitives, then the table's own numbers. */
rowmill_status rm_schema_with_id(const rm_layout *layout, int64_t id, uint32_t *schema,
                                 rowmill_error *err);
uint32_t rm_schema_id(uint32_t schema);

/* Checks a layout that is new (`before` is NULL) or edited, and settles the columns that changed.
 * On failure *culprit is the element at fault, or RM_NO_ELEMENT. */
rowmill_status rm_layout_finish(rm_layout *layout, const rm_layout *before, uint32_t *culprit,
                                rowmill_error *err);

#endif
