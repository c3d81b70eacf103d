/* Prints rows a cell at a time, for reads that do not fit one value to a column: several versions,
 * whole map families, and Kiji's format. */
#ifndef RM_JOBS_CELL_PRINTER_H
#define RM_JOBS_CELL_PRINTER_H

#include "jobs/view.h"

/* `fields` are the key's and then one for each selection, and `fields[i].type` is what a flat
 * format will get for it. `output` is open for them. */
typedef struct rm_cell_scan {
    const rm_table_read *read;
    const rm_selection *selections;
    uint32_t count;
    const rm_field *fields;
    rm_texts conditions;
    rm_output_format format;
    rm_output *output;
} rm_cell_scan;

/* Whether the selection prints as a list or an object. */
static inline bool rm_prints_as_json(const rm_selection *selection)
{
    return selection->max_versions > 1 || rm_selects_family(selection);
}

rowmill_status rm_print_cells(const rm_cell_scan *scan, rowmill_error *err);

#endif
