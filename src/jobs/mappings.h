/* The ways in which files were loaded into a table. The ledger keeps a description of each, by
 * which an import finds out that other options have filled its columns. */
#ifndef RM_JOBS_MAPPINGS_H
#define RM_JOBS_MAPPINGS_H

#include "jobs/import_plan.h"
#include "jobs/ledger.h"

/* What tells apart two ways of loading one file into a table. `layout` may be NULL. */
uint64_t rm_mapping_hash(const rm_import_job *job, const rm_layout *layout);

typedef struct rm_mappings {
    /* The other mappings that put the same kind of record into any of the import's columns. */
    uint64_t *rivals;
    size_t rival_count;
    bool rivals_have_times;
    rm_stored_note description; /* of the import's own; its value is empty if the table has it */
} rm_mappings;

/* For a plan with its columns settled. It fails if the import has no timestamp, and passes over a
 * field from which earlier ones took theirs. */
rowmill_status rm_compare_mappings(const rm_import_planner *planner, const rm_notes *notes,
                                   uint64_t mapping, rm_mappings *out, rowmill_error *err);

#endif
