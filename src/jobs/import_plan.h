/* Decides what an import's fields become: key components, the timestamp and columns, with their
 * types, and so the layout that it writes under. */
#ifndef RM_JOBS_IMPORT_PLAN_H
#define RM_JOBS_IMPORT_PLAN_H

#include "jobs/jobs.h"

typedef struct rm_import_plan {
    rm_layout *layout;  /* held */
    bool checked_cells; /* the layout is right only for the cells that the base had */
    /* The key's components, then any timestamp, then the cells. */
    rm_wanted *wanted;
    uint32_t key_count; /* 0 where each record gets a row of its own */
    bool has_time;
    uint32_t cell_count;
    uint32_t *ids, *places; /* of the cells' columns, and of the cells among the wanted */
    const char **notes;     /* for the user, once the import has landed; NULL if memory ran out */
    size_t note_count;
} rm_import_plan;

/* `base` is NULL if there is no table yet. Release `out->layout` even after a failure. */
rowmill_status rm_plan_import(const rm_table *table, const rm_snapshot *base,
                              const rm_import_job *job, rm_input *input, rm_arena *arena,
                              rm_import_plan *out, rowmill_error *err);

#endif
