/* Decides, from the ledger, which records of an import's files are new. */
#ifndef RM_JOBS_REPEATS_H
#define RM_JOBS_REPEATS_H

#include "jobs/mappings.h"

/* A chain that was read from the path of a file whose content is now another. */
typedef struct rm_forerunner {
    size_t file;
    ptrdiff_t chain_end;
} rm_forerunner;

typedef struct rm_repeats {
    /* Set by the caller. */
    rm_runtime *runtime;
    const rm_import_job *job;
    rm_input *input;
    const rm_fingerprint *files;
    uint64_t mapping;
    bool is_snapshot; /* keyed and without timestamps, so a changed file is new versions */

    rm_ledger ledger; /* with entries for what is to be loaded */
    uint64_t seed;    /* for the ids of those */
    const char **paths;
    uint64_t *known;          /* by file: how much of its start is left out */
    rm_ledger rivals;         /* the entries of other mappings that fill the same columns */
    bool *replaced;           /* by file: the chain that it starts with was retracted */
    ptrdiff_t *displaced;     /* by file: the last events from its path, to be replaced; or -1 */
    rm_retraction retraction; /* unsorted */
    /* Chains whose records must not be in the file again. */
    rm_forerunner *forerunners;
    size_t forerunner_count;
    size_t *skipped; /* the files with nothing new */
    size_t skipped_count, resumed_count;
} rm_repeats;

/* It tells the input what to leave out. A file's index is the source of its writes. */
rowmill_status rm_find_repeats(rm_repeats *self, const rm_notes *notes, rm_arena *arena,
                               rowmill_error *err);
/* After that: fails if a rival mapping may have loaded any of the records that are left, or for a
 * job that replaces, retracts what it loaded. Only then are the retraction and forerunners
 * whole. */
rowmill_status rm_settle_rivals(rm_repeats *self, const rm_notes *notes,
                                const rm_mappings *mappings, rowmill_error *err);

#endif
