/* Loads files into a table. `import`, LOAD DATA, import descriptors and the C API all describe
 * their work as an rm_import_job. */
#ifndef RM_JOBS_IMPORT_H
#define RM_JOBS_IMPORT_H

#include "jobs/jobs.h"

/* A field may feed several columns. */
typedef struct rm_mapped_field {
    const char *field;  /* a name, or a path where the format has them */
    const char *column; /* `family:qualifier`, of a map family too */
} rm_mapped_field;

typedef struct rm_import_job {
    /* With `input.as_kiji`, an empty field writes no cell, and its record counts as incomplete. */
    rm_input_options input;
    rm_texts key;          /* fields; none for the table's own, or for a row per record */
    const char *timestamp; /* a field, or NULL for the commit's time */
    const rm_mapped_field *mapped;
    size_t mapped_count;
    /* Each field that is named nowhere above goes to this family, under its own name. With NULL it
     * goes to the column of its name, or in a table that an import made to the family "info". */
    const char *default_family;
    bool drops_unmapped; /* instead, such fields are not loaded */
    bool needs_table;    /* a missing table is an error, not created */
    bool force;          /* load the files even if they were loaded before */
    bool replace;        /* first retract what was loaded from their paths */
    /* If set, the table is left alone: the work is staged in this new folder, for rm_load_staged.
     */
    const char *stage;
    const char *operation; /* what the log calls it; NULL for "import" */
} rm_import_job;

/* Sets *commit to the number of the commit that it made, or to 0 if all had been loaded before.
 * It counts RECORDS_READ, RECORDS_STORED, RECORDS_REJECTED, RECORDS_INCOMPLETE and FILES_SKIPPED.
 */
rowmill_status rm_import(rm_table *table, const rm_import_job *job, uint64_t *commit,
                         rowmill_error *err);
/* Commits staged work, and removes its folder. */
rowmill_status rm_load_staged(rm_table *table, const char *stage, uint64_t *commit,
                              rowmill_error *err);

#endif
