/* Loads files into a table. `import`, LOAD DATA, import descriptors and the C API all describe
 * their work as an rm_import_job. */
#ifndef RM_JOBS_IMPORT_H
#define RM_JOBS_IMPORT_H

#include "host/hosting.h"
#include "jobs/jobs.h"

#define RM_DESCRIPTOR_KEY "kiji.import.text.input.descriptor.path"
#define RM_OWN_KEY_PREFIX "rowmill.import."

typedef rowmill_mapped_field rm_mapped_field;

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
    bool drops_unmapped;      /* instead, such fields are not loaded */
    const char *packed_field; /* if set, one whose values may stay in their gzip members */
    bool needs_table;         /* a missing table is an error, not created */
    bool force;               /* load the files even if they were loaded before */
    bool replace;             /* first retract what was loaded from their paths */
    /* If set, the table is left alone: the work is staged in this new folder, for
     * rm_load_staged. */
    const char *stage;
    const char *operation; /* what the log calls it; NULL for "import" */
    const char *subject;   /* and its input; NULL for the first path */

    /* If there is one, a user's importer makes the writes, into a table that exists. The fields
     * from `key` to `default_family`, and `listed_fields`, are then merely offered to it. */
    rm_part_choice importer;
    rm_hosting_options hosting;
    rm_texts listed_fields;
} rm_import_job;

static inline bool rm_has_importer(const rm_import_job *job)
{
    return job->importer.name || job->importer.part;
}

/* Sets *commit to the number of the commit that it made, or to 0 if all had been loaded before.
 * It counts RECORDS_READ, RECORDS_STORED, RECORDS_REJECTED, RECORDS_INCOMPLETE and FILES_SKIPPED,
 * and for a user's importer RECORDS_SKIPPED. */
rowmill_status rm_import(rm_table *table, const rm_import_job *job, uint64_t *commit,
                         rowmill_error *err);
/* Commits staged work, and removes its folder. */
rowmill_status rm_load_staged(rm_table *table, const char *stage, uint64_t *commit,
                              rowmill_error *err);

#endif
