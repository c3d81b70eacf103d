/* What the files behind formats/output.h share. */
#ifndef RM_FORMATS_OUTPUT_STATE_H
#define RM_FORMATS_OUTPUT_STATE_H

#include "formats/arrow_writer.h"
#include "formats/block_writer.h"
#include "formats/chart.h"
#include "fs/new_folder.h"

typedef struct worker_state {
    size_t task;
    rm_buffer text;
    rm_vector *columns;
    uint8_t *kinds;
    rm_open_block block;
} worker_state;

struct rm_output {
    rm_arena arena;
    rm_runtime *runtime;
    rm_row_style style;
    rm_block_writer *blocks; /* for a binary format */
    rm_new_folder map;       /* a MapFile is a folder */
    rm_chart *chart;
    uint32_t chart_columns;
    rm_arrow_writer *arrow;
    uint64_t max_rows;
    atomic_uint_fast64_t rows;
    worker_state *workers;
    rm_parallel_fn fn;
    void *context;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_size_t turn;
    size_t failed_at; /* the lowest task that failed */

    /* These belong to the task whose turn it is. */
    rm_replacement target;
    uint64_t synced;
    rm_buffer held, aligned; /* the header, and a table's lines until their widths are known */
    bool started;
    size_t *widths;

    /* On an executor the target is a parcel, of text or else of rows. */
    bool is_piece, sends_rows;
    bool is_verbatim; /* its pieces are stretches of the file, and not frames */
    uint64_t parcel, rows_sent;
};

/* Runs the tasks on this machine, and completes the output. */
rowmill_status rm_output_run_here(rm_output *output, const rm_stage *stage, rowmill_error *err);

/* An rm_parallel_fn, whose context is the output, that runs its `fn`. */
rowmill_status rm_output_task(void *context, size_t task, unsigned worker, rowmill_error *err);
/* For an executor, in place of writing. */
rowmill_status rm_send_text(rm_output *output, rm_buffer *text, rowmill_error *err);
rowmill_status rm_send_rows(rm_output *output, const rm_batch *rows, rm_buffer *text,
                            rowmill_error *err);

#endif
