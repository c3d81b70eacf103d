/* A few writes, gathered a cell at a time in any order, and then written as a run. */
#ifndef RM_STORE_WRITE_LIST_H
#define RM_STORE_WRITE_LIST_H

#include "store/run_writer.h"

typedef struct rm_listed_cell {
    uint32_t write;
    uint32_t column; /* an index into the layout's columns, or UINT32_MAX for the marker */
    rm_value value;
} rm_listed_cell;

typedef struct rm_listed_write {
    rowmill_bytes key;
    int64_t time, stamp;
    size_t first_cell;
} rm_listed_write;

/* Start one as `{.arena = ...}`. It borrows the keys and values. */
typedef struct rm_write_list {
    rm_arena *arena;
    rm_listed_write *writes;
    uint32_t count;
    rm_listed_cell *cells;
    size_t cell_count;
} rm_write_list;

/* The cell joins the latest write if it has that key, time and stamp, and no such cell yet;
 * otherwise it starts a write. Of two writes with one stamp, the later is the newer. */
rowmill_status rm_write_list_add(rm_write_list *list, rowmill_bytes key, int64_t time,
                                 int64_t stamp, uint32_t column, const rm_value *value,
                                 rowmill_error *err);
/* Opens *writer, even if it fails later, and gives it the writes as its one part. */
rowmill_status rm_write_list_store(const rm_write_list *list, rm_env *env, const char *folder,
                                   const rm_layout *layout, rm_run_writer **writer,
                                   rowmill_error *err);

#endif
