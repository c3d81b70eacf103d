/* What to read of a table, and the names that people give to columns. */
#ifndef RM_STORE_REQUEST_H
#define RM_STORE_REQUEST_H

#include "base/names.h"
#include "store/layout.h"

/* What a selection yields for each cell. */
typedef enum rm_aspect { RM_CELL_VALUE, RM_CELL_STATE, RM_CELL_STAMP } rm_aspect;

typedef struct rm_selection {
    const rm_column *column;
    rowmill_bytes qualifier; /* of a map family's cells; `data` is NULL for all of them */
    uint32_t max_versions;   /* 0 for 1 */
    rm_aspect aspect;
    const struct rm_schema *reader; /* for store/rows.h; NULL for the default one */
} rm_selection;

typedef enum rm_shape {
    /* A row for each entity, with the newest state of each selection and no timestamps. Whole map
     * families cannot be selected. */
    RM_NEWEST_VALUES,
    /* A row for each write, in which the cells that cannot be seen are absent. */
    RM_WRITES
} rm_shape;

/* Which rows a read yields. */
typedef enum rm_rows {
    RM_ROWS_WITH_CELLS, /* that have something in a selected column */
    RM_ROWS_THAT_EXIST, /* in any column, or by their marker */
    RM_ROWS_ANYHOW      /* at least those with cells; none is dropped */
} rm_rows;

/* Spares a read the decoding of rows that its caller would drop. The read may yield them still. */
typedef struct rm_sieve {
    const bool *needs; /* for each selection, whether `pass` looks at it */
    /* `batch` has just those columns, in their places. Lists the rising rows that may be wanted. */
    rowmill_status (*pass)(const void *context, const rm_batch *batch, rm_arena *arena,
                           uint32_t **rows, uint32_t *count, rowmill_error *err);
    const void *context;
    /* For each selection, a text of its type without which no row passes, or a null. */
    const rm_value *equals;
} rm_sieve;

typedef struct rm_request {
    rm_shape shape;
    rm_rows rows;
    const rm_selection *selections;
    uint32_t count;
    int64_t min_time, end_time; /* cells from the first up to the second; an end of 0 is none */
    int64_t now;                /* by which cells expire */
    bool with_keys, with_times, with_stamps;
    bool unordered; /* the batches need not come in key order; only for rm_reader_seek */
    /* For compaction: yield the deletes too, and the versions beyond a column's limit. */
    bool keep_deletes, keep_displaced;
    bool keep_packed;      /* no cell will be unpacked, so batches need not be cut for that */
    const rm_sieve *sieve; /* or NULL; not with RM_ROWS_ANYHOW */
} rm_request;

static inline rm_type rm_selection_type(const rm_selection *selection)
{
    if (selection->aspect == RM_CELL_VALUE)
        return selection->column->type;
    return selection->aspect == RM_CELL_STAMP ? RM_TYPE_LONG : RM_TYPE_NULL;
}

static inline bool rm_selects_family(const rm_selection *selection)
{
    return rm_column_is_map(selection->column) && !selection->qualifier.data;
}

/* The type in which the column's default reader gives its cells. */
rowmill_status rm_decoded_type(const rm_layout *layout, const rm_column *column, rm_type *type,
                               rowmill_error *err);

/* How many bytes of a stored key belong to the entity. */
size_t rm_entity_length(const rm_layout *layout, rowmill_bytes key);

/* Finds `family:qualifier`, or a bare qualifier where that is unique. Aliases count, and so does
 * another letter case where nothing else fits. The selection borrows from `name`.
 * ROWMILL_NOT_FOUND comes with a suggestion. */
rowmill_status rm_find_column(const rm_layout *layout, const char *name, rm_selection *out,
                              rowmill_error *err);
/* The same for many names, of which some may be missing: that leaves `out->column` NULL, and is no
 * failure. The index holds until the layout's columns change; it may be NULL. */
rowmill_status rm_seek_column(const rm_layout *layout, const rm_name_index *index, const char *name,
                              rm_selection *out, rowmill_error *err);
rowmill_status rm_index_columns(const rm_layout *layout, rm_arena *arena, rm_name_index *out,
                                rowmill_error *err);
/* NULL if there is none of that name or alias. */
rm_family *rm_find_family(const rm_layout *layout, rowmill_bytes name);
/* The index of a key component; -1 if there is none, or only a hash is stored. */
ptrdiff_t rm_find_key_part(const rm_layout *layout, const char *name);
/* Appends what `name` stands for to an array made by RM_PUSH: a column or a family's columns, or
 * for NULL every column. What is there already is not added again. */
rowmill_status rm_select(const rm_layout *layout, const char *name, rm_arena *arena,
                         rm_selection **selections, uint32_t *count, rowmill_error *err);
/* As `family:qualifier`, or `family` for a whole map family. NULL when memory runs out. */
const char *rm_selection_name(const rm_layout *layout, const rm_selection *selection,
                              rm_arena *arena);

#endif
