/* What `rowmill describe` shows: a table's layout and size, and a summary of its newest values. */
#ifndef RM_SHELL_SUMMARY_H
#define RM_SHELL_SUMMARY_H

#include "jobs/jobs.h"

typedef struct rm_column_summary {
    const char *name, *type;
    bool is_map;
    uint64_t values;
    rm_value least, most; /* nulls without values, and for structures */
    rm_value mean;        /* of numbers; otherwise a null */
} rm_column_summary;

typedef struct rm_summary {
    uint64_t rows;
    uint64_t bytes, disk_bytes; /* of the snapshot's segments; of all the table's files */
    rm_column_summary *columns; /* the key's components, then the layout's columns */
    uint32_t count;
} rm_summary;

/* In one parallel pass. The summary borrows from the snapshot's layout. */
rowmill_status rm_summarize(const rm_table *table, const rm_snapshot *snapshot, int64_t now,
                            rm_arena *arena, rm_summary *out, rowmill_error *err);
/* JSON is one object. The formats of rows have a line for each column. */
rowmill_status rm_put_summary(rm_buffer *out, const rm_table *table, const rm_snapshot *snapshot,
                              const rm_summary *summary, rm_output_format format, rm_arena *arena,
                              rowmill_error *err);

#endif
