/* Decides what an import's fields become: key components, the timestamp and columns, with their
 * types, and so the layout that it writes under. */
#ifndef RM_JOBS_IMPORT_PLAN_H
#define RM_JOBS_IMPORT_PLAN_H

#include "jobs/fingerprint.h"
#include "jobs/import.h"
#include "store/schemas.h"

#define RM_NO_COLUMN 0

/* Where one of the wanted columns goes. */
typedef struct rm_cell_plan {
    uint32_t id;             /* of its column; RM_NO_COLUMN until that is made, or if it never is */
    rowmill_bytes qualifier; /* in a map family; else `data` is NULL */
    bool any_qualifier;      /* instead: a user's importer wrote into that family */
    const char *family, *name; /* for a column that is to be made */
    uint32_t place;            /* among the plan's `ids` */
    uint32_t json_schema;      /* its number, for a column that holds any JSON; else 0 */
    bool is_encoded;           /* its values go through the column's schemas */
} rm_cell_plan;

typedef struct rm_import_plan {
    rm_layout *layout;  /* held */
    bool checked_cells; /* the layout is right only for the cells that the base had */
    bool rewrites;      /* those have to be rewritten in their present types first */
    /* The key's components, then any timestamp, then the cells. */
    rm_wanted *wanted;
    uint32_t key_count; /* 0 where each record gets a row of its own */
    bool has_time, has_maps;
    uint32_t first_cell, cell_count;
    rm_cell_plan *cells;
    uint32_t *ids; /* of the distinct columns */
    uint32_t id_count;
    rm_cell_encoder **encoders; /* by worker, then by cell */
    size_t encoder_count;
    const char **notes; /* for the user, once the import has landed; NULL if memory ran out */
    size_t note_count;
} rm_import_plan;

/* What the two steps below share. `base` is NULL if there is no table yet. */
typedef struct rm_import_planner {
    const rm_table *table;
    const rm_snapshot *base;
    const rm_import_job *job;
    rm_input *input;
    rm_arena *arena;
    rm_import_plan *plan; /* zeroed at first; it must not move */
    rm_fingerprint *files;
} rm_import_planner;

/* Finds each field's place. Free the plan even after a failure. */
rowmill_status rm_map_fields(const rm_import_planner *self, rowmill_error *err);
/* Infers the types, and makes or widens the columns. */
rowmill_status rm_settle_columns(const rm_import_planner *self, rowmill_error *err);
/* A part of that: has the layout remember Arrow types. */
rowmill_status rm_settle_arrow_types(const rm_import_planner *self, rowmill_error *err);
void rm_import_plan_free(rm_import_plan *plan);

#endif
