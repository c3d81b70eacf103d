/* Collects the records that a job rejects, and writes them out in input order: for each input file,
 * its header and those records verbatim, and beside that a file of lines and reasons. */
#ifndef RM_FORMATS_REJECTS_H
#define RM_FORMATS_REJECTS_H

#include "base/buffer.h"
#include "base/runtime.h"
#include "fs/file.h"

/* What one task rejected, and where that waits. A zeroed one holds nothing. */
typedef struct rm_rejected {
    uint64_t count, offset, records_size, reasons_size;
} rm_rejected;

/* Start one with `runtime`, `most` and a mutex. */
typedef struct rm_rejects {
    rm_runtime *runtime;
    uint64_t most;
    pthread_mutex_t mutex;
    uint64_t count;
    rm_file waiting;
    rm_path folder; /* empty until something is written */
    unsigned files;
} rm_rejects;

/* `reasons` has a line for each of the records. It fails with the first that is one too many. */
rowmill_status rm_rejects_add(rm_rejects *rejects, rowmill_bytes records, rowmill_bytes reasons,
                              uint64_t count, rm_rejected *out, rowmill_error *err);
/* Writes, durably, what the tasks of one input file rejected, if anything. */
rowmill_status rm_rejects_write(rm_rejects *rejects, const char *name, rowmill_bytes header,
                                const rm_rejected *tasks, size_t count, rowmill_error *err);
/* Forgets all rejects, and removes what was written. */
void rm_rejects_discard(rm_rejects *rejects);
/* Tells the user of what was written, which from then on stays. */
void rm_rejects_keep(rm_rejects *rejects);

#endif
