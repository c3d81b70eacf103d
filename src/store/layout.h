/* A table's layout: its row key, locality groups, families, columns and schemas.
 *
 * A layout is shared and counted. To change one, edit a copy and commit that. */
#ifndef RM_STORE_LAYOUT_H
#define RM_STORE_LAYOUT_H

#include "data/key.h"

#include <stdatomic.h>

/* As a number of versions, or of seconds to live. */
#define RM_UNLIMITED ((uint32_t)INT32_MAX)
#define RM_COLUMNS_LIMIT 16384
#define RM_DEFAULT_HISTORY_MS ((int64_t)7 * 24 * 3600 * 1000)
#define RM_NO_SCHEMA UINT32_MAX

/* Stored files hold the numbers of these enums. */
typedef enum rm_key_kind {
    RM_KEY_FORMATTED,
    RM_KEY_RAW,           /* one part, of bytes */
    RM_KEY_HASHED,        /* one string; only its hash is stored */
    RM_KEY_HASH_PREFIXED, /* one string */
    RM_KEY_NUMBERED       /* one long, given out by imports */
} rm_key_kind;

typedef enum rm_validation {
    RM_VALIDATE_DEVELOPER,
    RM_VALIDATE_STRICT,
    RM_VALIDATE_LEGACY,
    RM_VALIDATE_NONE
} rm_validation;
typedef enum rm_codec { RM_CODEC_NONE, RM_CODEC_GZIP, RM_CODEC_LZO, RM_CODEC_SNAPPY } rm_codec;
typedef enum rm_bloom { RM_BLOOM_UNSET, RM_BLOOM_NONE, RM_BLOOM_ROW, RM_BLOOM_ROWCOL } rm_bloom;
typedef enum rm_cell_storage { RM_STORAGE_UID, RM_STORAGE_HASH, RM_STORAGE_FINAL } rm_cell_storage;

/* What groups, families and columns all have. No pointer is NULL. */
typedef struct rm_label {
    uint32_t id; /* unique in the table, and kept through renames; cells are stored under it */
    const char *name;
    const char *description;
    const char **aliases;
    uint32_t alias_count;
    bool disabled;
} rm_label;

typedef struct rm_group {
    rm_label label;
    uint32_t max_versions;
    uint32_t ttl_seconds;
    rm_codec codec;
    /* These are kept for the layout's dump, and change nothing. */
    bool in_memory;
    uint32_t block_size; /* 0 if unset */
    rm_bloom bloom;
} rm_group;

typedef struct rm_family {
    rm_label label;
    uint32_t group; /* its id */
    bool is_map;    /* then it has one column, named "", which stands for every qualifier */
} rm_family;

/* Schema numbers: a primitive rm_type, or RM_TYPE_AVRO + an index into the layout's schemas. */
typedef struct rm_schema_set {
    uint32_t *numbers;
    uint32_t count;
} rm_schema_set;

typedef struct rm_column {
    rm_label label;
    uint32_t family; /* its id */
    rm_type type;    /* that every stored value can be cast to */
    bool counter;
    bool inferred; /* its type came from data, so an import may widen it */
    rm_validation validation;
    rm_cell_storage storage;
    uint32_t default_reader; /* or RM_NO_SCHEMA */
    rm_schema_set readers, writers, recorded;
    const char *awaited_class; /* that gives it a schema once it is registered; otherwise "" */
} rm_column;

/* The Arrow type in which a column's or a key component's values came, as JSON. */
typedef struct rm_arrow_note {
    bool is_key;
    uint32_t id; /* of the column, or the component's index */
    const char *type;
} rm_arrow_note;

typedef struct rm_layout {
    atomic_uint references;
    rm_arena arena; /* holds the layout and all that it points to */

    uint32_t version; /* counts the changes, from 1 */
    const char *description;
    bool inferred;    /* made by an import, so jobs may add to it */
    bool timestamped; /* and that import took its timestamps from a field */
    int64_t history_ms;
    rm_validation validation;
    uint32_t next_id;

    rm_key_kind key_kind;
    rm_key_format key;   /* as users give it */
    bool key_suppressed; /* only a hash is stored */
    /* These are kept for the layout's dump, and change nothing. 0 is unset. */
    uint32_t hash_size, hashed_parts, regions;
    int64_t max_file_size, memstore_flush_size;

    rm_group *groups;
    rm_family *families;
    rm_column *columns;   /* family by family, in the families' order */
    const char **schemas; /* Avro JSON; the list only grows */
    uint32_t group_count, family_count, column_count, schema_count;
    rm_arrow_note *arrow_notes;
    uint32_t arrow_note_count;
} rm_layout;

/* An empty layout, without a key. */
rowmill_status rm_layout_new(rm_layout **out, rowmill_error *err);
rowmill_status rm_layout_copy(const rm_layout *layout, rm_layout **out, rowmill_error *err);
rm_layout *rm_layout_hold(rm_layout *layout);
/* Accepts NULL. */
void rm_layout_release(rm_layout *layout);

void rm_put_layout(rm_buffer *out, const rm_layout *layout);
rowmill_status rm_get_layout(rm_parser *in, rm_layout **out, rowmill_error *err);
bool rm_layout_equal(const rm_layout *a, const rm_layout *b);
bool rm_layout_same_key(const rm_layout *a, const rm_layout *b);
/* Whether cells that were prepared under `earlier` mean the same under `later`. */
bool rm_layout_covers(const rm_layout *later, const rm_layout *earlier);

/* These copy the name, and do not check it. *out is valid until the next addition. A new group
 * keeps every version for ever. A new column has `type` as its one schema, unless that is
 * RM_TYPE_NULL or RM_TYPE_AVRO. */
rowmill_status rm_layout_add_group(rm_layout *layout, const char *name, rm_group **out,
                                   rowmill_error *err);
rowmill_status rm_layout_add_family(rm_layout *layout, uint32_t group, const char *name,
                                    rm_family **out, rowmill_error *err);
rowmill_status rm_layout_add_column(rm_layout *layout, uint32_t family, const char *name,
                                    rm_type type, rm_column **out, rowmill_error *err);
/* Makes `type` the column's type, its only reader and writer, and a recorded schema. */
rowmill_status rm_column_set_type(rm_layout *layout, rm_column *column, rm_type type,
                                  rowmill_error *err);
bool rm_schema_set_has(const rm_schema_set *set, uint32_t number);
rowmill_status rm_schema_set_add(rm_layout *layout, rm_schema_set *set, uint32_t number,
                                 rowmill_error *err);

/* In both, NULL is none. */
const char *rm_layout_arrow_type(const rm_layout *layout, bool is_key, uint32_t id);
rowmill_status rm_layout_set_arrow_type(rm_layout *layout, bool is_key, uint32_t id,
                                        const char *type, rowmill_error *err);

/* By id; NULL if there is none. */
rm_group *rm_layout_group(const rm_layout *layout, uint32_t id);
rm_family *rm_layout_family(const rm_layout *layout, uint32_t id);
rm_column *rm_layout_column(const rm_layout *layout, uint32_t id);
rm_group *rm_column_group(const rm_layout *layout, const rm_column *column);
/* No locality group limits versions or their age. */
bool rm_layout_keeps_everything(const rm_layout *layout);
bool rm_layout_has_maps(const rm_layout *layout);
rowmill_status rm_check_name_size(const char *name, rowmill_error *err);

static inline bool rm_column_is_map(const rm_column *column)
{
    return column->label.name[0] == '\0';
}

/* The format of the keys that segments hold: the layout's own, or one part of bytes for a hash. */
const rm_key_format *rm_layout_stored_key(const rm_layout *layout);

static inline bool rm_layout_hides_keys(const rm_layout *layout)
{
    return layout->key_kind == RM_KEY_HASHED || layout->key_suppressed;
}

#endif
