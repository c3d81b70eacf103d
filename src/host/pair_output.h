/* Writes a job's pairs: to standard output, to a file, or to a new folder of part files. Files and
 * folders appear whole or not at all. */
#ifndef RM_HOST_PAIR_OUTPUT_H
#define RM_HOST_PAIR_OUTPUT_H

#include "formats/output.h"
#include "host/values.h"

#define RM_PART_FILES_LIMIT 10000

typedef struct rm_pair_target {
    rm_output_options file; /* `avro.metadata` goes into each file, so it must outlive the output */
    /* If not 0, `file.path` is a folder that must not exist, and gets this many part files. */
    uint32_t parts;
    const char *names[2]; /* unless the first is NULL, as host/pair_columns.h takes them */
    bool discards;        /* there is no output at all */
} rm_pair_target;

typedef struct rm_pair_output rm_pair_output;

/* It fails at once if the target cannot be written. Close *out even after a failure. */
rowmill_status rm_pair_output_open(rm_runtime *runtime, const rm_pair_target *target,
                                   const rm_pair_type *key, const rm_pair_type *value,
                                   rm_pair_output **out, rowmill_error *err);
/* Runs the tasks in parallel, and completes the output, with their pairs in the order of their
 * numbers. Part files take equal shares of the tasks. */
rowmill_status rm_pair_output_run(rm_pair_output *output, const rm_stage *stage,
                                  rowmill_error *err);
/* For those tasks. The batch has a column of keys and one of values. */
rowmill_status rm_pair_output_add(rm_pair_output *output, unsigned worker, const rm_batch *pairs,
                                  rowmill_error *err);
/* Accepts NULL. */
void rm_pair_output_close(rm_pair_output *output);

#endif
