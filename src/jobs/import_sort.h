/* The two stages of an import: parse and shuffle by ranges of keys; sort each range and write
 * it. */
#ifndef RM_JOBS_IMPORT_SORT_H
#define RM_JOBS_IMPORT_SORT_H

#include "jobs/overlap.h"
#include "store/run_writer.h"

/* Writes the input's records into `folder`, and sets *records to their number. `overlap` may be
 * NULL. The shuffle holds up to `memory` bytes. Close *writer even after a failure. */
rowmill_status rm_sort_records(const rm_import_planner *planner, rm_overlap *overlap, size_t memory,
                               const char *folder, rm_run_writer **writer, uint64_t *records,
                               rowmill_error *err);

#endif
