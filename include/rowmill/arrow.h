/* Jobs by the words of their commands, with Arrow streams going in and coming out.
 * docs/c-api.md is the guide. */
#ifndef ROWMILL_ARROW_H
#define ROWMILL_ARROW_H

#include <rowmill/job.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Apache Arrow's C data and stream interfaces, under the guards that its specification gives. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

typedef struct rowmill_command {
    size_t size;
    /* What would follow `rowmill` on a command line, ending with NULL. */
    const char *const *words;
    /* Records, which the argument "-" then stands for. They are read on the calling thread, and
     * the stream stays the caller's to release. */
    struct ArrowArrayStream *input;
    /* Its batches are in memory anyway, so holding them does not count against the budget. */
    bool input_is_resident;
    /* Made by rowmill_step_of. The words choose among them by their `name`. */
    const rowmill_step *parts;
    size_t part_count;
    /* The Python whose pyarrow reads and writes Parquet; NULL to look for one as the command
     * does. */
    const char *python;
    /* What --engine=spark needs to call `parts`: a folder with a Python program, __main__.py, which
     * Spark's Python runs in place of the command. See rowmill_executor_run. */
    const char *executor;
} rowmill_command;

/* As rowmill_job_run. The rows that the command would print are kept for rowmill_job_result. */
ROWMILL_API rowmill_status rowmill_job_command(rowmill_job *job, const rowmill_command *command,
                                               uint64_t *commit, rowmill_error *err);
/* Those rows, as often as wanted and without a copy. The stream may outlive the job and the store.
 * ROWMILL_NOT_FOUND if the latest command printed none. */
ROWMILL_API rowmill_status rowmill_job_result(rowmill_job *job, struct ArrowArrayStream *out,
                                              rowmill_error *err);
/* The warnings of the latest command, a line for each. They last until the job's next run. */
ROWMILL_API const char *rowmill_job_warnings(const rowmill_job *job);

/* For a command's `executor`, with its arguments and the same parts. It ends the process. */
ROWMILL_API void rowmill_executor_run(const char *const *arguments, const rowmill_step *parts,
                                      size_t part_count);
/* For one of those parts: fails the job, and ends the process. */
ROWMILL_API void rowmill_executor_fail(rowmill_bytes detail);
/* What that was given, if it failed the latest command; else empty. */
ROWMILL_API rowmill_bytes rowmill_job_failure_detail(const rowmill_job *job);

/* Runs a command on threads of its own, which stay a bounded amount ahead of the stream's reader.
 * It takes no `input` and no `parts`. Releasing the stream cancels what is left, and may come after
 * the store has been closed. */
ROWMILL_API rowmill_status rowmill_store_stream(rowmill_store *store,
                                                const rowmill_command *command,
                                                struct ArrowArrayStream *out, rowmill_error *err);

/* For the `run_batch` of a part that a program hands over. This one copies the rows to be visited
 * into a record batch, with a column for each input. */
ROWMILL_API rowmill_status rowmill_batch_to_arrow(rowmill_task *task, struct ArrowSchema *schema,
                                                  struct ArrowArray *array);
/* Puts a value for each of those rows; a null is no output. The structs stay the caller's. */
ROWMILL_API rowmill_status rowmill_put_arrow(rowmill_task *task, const struct ArrowSchema *schema,
                                             const struct ArrowArray *values);
/* Emits the rows of a record batch of two columns, as keys and values. */
ROWMILL_API rowmill_status rowmill_emit_arrow(rowmill_task *task, const struct ArrowSchema *schema,
                                              const struct ArrowArray *pairs);

#ifdef __cplusplus
}
#endif

#endif
