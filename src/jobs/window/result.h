/* A window's result: Avro files in a folder, in key order from the first to the last. */
#ifndef RM_JOBS_WINDOW_RESULT_H
#define RM_JOBS_WINDOW_RESULT_H

#include "engine/source.h"
#include "jobs/jobs.h"

/* How long some tasks took, in milliseconds. */
typedef struct rm_task_times {
    int64_t count;
    double least, most, sum, squares;
} rm_task_times;

void rm_task_times_add(rm_task_times *times, double seconds);

typedef struct rm_window_result {
    rm_runtime *runtime;
    const char *folder, *prefix; /* files are PREFIX-r-00000.avro and so on */
    size_t parts;                /* on S3 and HDFS, they share one file */
    int64_t start, end;          /* days */
    rm_task_times *times;
    /* For a slice of a part: the file to write instead, and the rest as in rm_output_options. */
    const char *slice;
    uint64_t marker;
    bool is_sequel;

    uint64_t rows;     /* written so far */
    rm_output *output; /* of the part in hand */
} rm_window_result;

size_t rm_result_files(const rm_window_result *self);
rm_path rm_result_path(const rm_window_result *self, size_t file);
/* Calls `fn` for each range of keys, to add its rows to `output`. `schema` is as in
 * formats/avro_header.h. */
rowmill_status rm_result_write(rm_window_result *self, const rm_field *fields, uint32_t width,
                               rowmill_bytes schema, size_t ranges, rm_parallel_fn fn,
                               void *context, rowmill_error *err);

/* Results that were written earlier, as a source of all their fields. */
typedef struct rm_result_reader {
    rm_input_options options;
    rm_input *input;
    rm_source *source;
} rm_result_reader;

/* `out` must not move. Close it even after a failure. */
rowmill_status rm_result_open(rm_runtime *runtime, rm_texts folders, rm_arena *arena,
                              rm_result_reader *out, rowmill_error *err);
void rm_result_close(rm_result_reader *reader);

/* `names` replace those of the fields, unless there are none. With `by_day`, each row starts with
 * the day that its file is named for. */
rowmill_status rm_result_print(rm_runtime *runtime, rm_texts folders, rm_texts names,
                               const rm_output_options *options, bool by_day, rowmill_error *err);

typedef struct rm_result_digest {
    uint64_t rows, hash;
} rm_result_digest;

/* It depends on the fields and the rows, but not on how those are divided among files. */
rowmill_status rm_result_digest_of(rm_runtime *runtime, const char *folder, rm_result_digest *out,
                                   rowmill_error *err);

#endif
