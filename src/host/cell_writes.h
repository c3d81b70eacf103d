/* Takes the puts and deletes that parts make to any cells of a table, in any order, and writes them
 * as one run. */
#ifndef RM_HOST_CELL_WRITES_H
#define RM_HOST_CELL_WRITES_H

#include "host/table_request.h"
#include "host/task.h"
#include "store/change.h"

typedef struct rm_cell_writes rm_cell_writes;

typedef struct rm_cell_writes_plan {
    const rm_table *table;
    const rm_snapshot *base;
    /* The layout to write under. It starts as NULL, for the base's. If a value's schema has yet to
     * be recorded, a task fails with ROWMILL_CONFLICT and leaves a layout here for the next
     * attempt. The caller releases it. */
    rm_layout **learned;
    bool is_import; /* so a put with a timestamp replaces nothing */
    size_t tasks;
    size_t memory;
    const rm_table_request *source; /* that the job reads; NULL for files */
} rm_cell_writes_plan;

/* Close *out even after a failure. */
rowmill_status rm_cell_writes_open(const rm_cell_writes_plan *plan, rm_cell_writes **out,
                                   rowmill_error *err);
/* As rm_spread, for the stage whose tasks write. */
rowmill_status rm_cell_writes_fill(rm_cell_writes *self, const rm_stage *stage, rowmill_error *err);
/* Gives a task that has yet to start its sink. Tasks should run as rm_scattered says. */
void rm_cell_writes_attach(rm_cell_writes *self, rm_task *task);
/* The source in the stamps of the worker's next puts; it starts as 0. */
void rm_cell_writes_set_source(rm_cell_writes *self, unsigned worker, uint32_t source);
/* As the sink's `write`. With `as_field`, a string is read as the column's type. */
rowmill_status rm_cell_writes_add(rm_task *task, const rowmill_write *write, bool as_field,
                                  rowmill_error *err);
/* Undoing takes back the task's writes since the mark, unless they were too many to keep in
 * hand. */
rowmill_status rm_cell_writes_mark(rm_task *task, rowmill_error *err);
bool rm_cell_writes_undo(rm_task *task);
/* Whether anything was written to the layout's column with this index. */
bool rm_cell_writes_used(const rm_cell_writes *self, uint32_t column);
void rm_cell_writes_end_task(rm_cell_writes *self);
/* Sorts and writes into `folder`, counts CELLS_WRITTEN, and fills in the change but for its
 * operation and notes. Close its writer even after a failure. */
rowmill_status rm_cell_writes_finish(rm_cell_writes *self, const char *folder, rm_change *change,
                                     rowmill_error *err);
/* Accepts NULL. */
void rm_cell_writes_close(rm_cell_writes *self);

#endif
