/* A job's result on standard output or in a file. Tasks format their rows in parallel, and take
 * turns, in the order of their numbers, to write them. A file appears whole or not at all. */
#ifndef RM_FORMATS_OUTPUT_H
#define RM_FORMATS_OUTPUT_H

#include "cluster/stage.h"
#include "formats/arrow_batch.h"
#include "formats/avro_header.h"
#include "formats/row_text.h"

typedef struct rm_output_options {
    rm_output_format format;
    const char *path;  /* NULL for standard output */
    uint64_t max_rows; /* 0 for all */
    /* For formats of keys and values: how many leading fields are the key. With 0, those before
     * `first_optional` are, unless that is all of them. */
    uint32_t key_width;
    uint32_t
        chart_columns;   /* if not 0, a table is drawn as a chart, this wide, of the key's groups */
    rm_avro_header avro; /* what it points to is needed only while the output opens */
    /* Outputs of blocks with one `marker` other than 0 can be joined end to end, if all but the
     * first are sequels, which have no header. */
    uint64_t marker;
    bool is_sequel;
    /* For Arrow and Parquet: NULL, or a type for each field, which is plain if it has no `format`.
     * What they point to must outlive the output. */
    const rm_arrow_type *arrow_types;
    rm_arrow_sink *sink;
} rm_output_options;

static inline bool rm_output_is_arrow(rm_output_format format)
{
    return format >= RM_OUTPUT_PARQUET;
}

/* ROWMILL_INVALID comes with a suggestion. */
rowmill_status rm_output_format_named(const char *name, rm_output_format *format,
                                      rowmill_error *err);
/* False if the path's extension says nothing. */
bool rm_output_format_of(const char *path, rm_output_format *format);

typedef struct rm_output rm_output;

/* `fields` must outlive the output. From `first_optional` on, JSON leaves out a null. Close *out
 * even after a failure. */
rowmill_status rm_output_open(rm_runtime *runtime, const rm_output_options *options,
                              const rm_field *fields, uint32_t width, uint32_t first_optional,
                              rm_output **out, rowmill_error *err);
/* Runs the tasks that write the output, and completes it. With `max_rows` they run one by one. */
rowmill_status rm_output_run(rm_output *output, const char *stage, size_t tasks, rm_parallel_fn fn,
                             void *context, rowmill_error *err);

/* The same, on executors if there are any. They format the rows, and the coordinator joins their
 * pieces once all have succeeded. */
rowmill_status rm_output_spread(rm_output *output, const rm_stage *stage, rowmill_error *err);

/* For those tasks. Once `max_rows` are written, they return ROWMILL_CANCELLED, which the task
 * passes on and rm_output_run takes as the end. */
rowmill_status rm_output_add(rm_output *output, unsigned worker, const rm_batch *rows,
                             rowmill_error *err);
/* For a task that writes a format's text itself: it appends to this buffer, and now and then says
 * how many rows it has finished, which may empty the buffer. */
rm_buffer *rm_output_buffer(rm_output *output, unsigned worker);
rowmill_status rm_output_wrote(rm_output *output, unsigned worker, uint32_t rows,
                               rowmill_error *err);

uint64_t rm_output_rows(const rm_output *output);
/* Accepts NULL. */
void rm_output_close(rm_output *output);

#endif
