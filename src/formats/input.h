/* Files as a job's input: a list of splits, each of which yields one batch of typed columns.
 *
 * Fields and inferred types are first guessed from a sample, and checked against every record as
 * the splits are read. If the guess does not hold, the read fails with ROWMILL_CONFLICT; the next
 * rm_input_survey and rm_input_plan then look at the whole input, so a job starts again once at
 * most. */
#ifndef RM_FORMATS_INPUT_H
#define RM_FORMATS_INPUT_H

#include "cluster/stage.h"
#include "formats/arrow_type.h"
#include "formats/convert.h"
#include "formats/rejects.h"

#define RM_RECORD_LIMIT (64 * RM_MIB)

typedef enum rm_total_row { RM_TOTAL_ROW_GUESS, RM_TOTAL_ROW_SKIP, RM_TOTAL_ROW_KEEP } rm_total_row;

typedef struct rm_input_options {
    const char *const *paths;
    size_t path_count;
    const char *format;    /* NULL to go by the extension */
    bool lines_by_default; /* a name that says nothing is taken for text, not for CSV */
    char separator;        /* 0 to work it out */
    char quote;            /* 0 for the double quote */
    bool no_quotes;
    const char *const *fields; /* the names for CSV without a header */
    size_t field_count;
    rm_total_row total_row; /* of CSV */
    const char *record_tag; /* of XML */
    const char *encoding;   /* NULL for UTF-8 */
    const rm_field *types;  /* declared ones */
    size_t type_count;
    const char *reader_schema; /* as which Avro files are read; NULL for their own */
    uint64_t max_rejects;
    rm_time_style time_style;
    /* As in Kiji's importers: a log's fields are all strings, with "-" kept. */
    bool as_kiji;
    /* If not 0: a file that has changed since this time, in milliseconds, is still being written,
     * and a last line without an end is left for later. */
    int64_t growing_since;
    /* If set, the one path "-" stands for this. As in a rowmill_command. */
    struct ArrowArrayStream *stream;
    bool stream_is_resident;
} rm_input_options;

typedef struct rm_input_field {
    const char *name;
    rm_type declared;               /* RM_TYPE_NULL if it is not */
    bool unnamed;                   /* the header left it blank, and `name` is made up */
    bool is_path;                   /* it was asked for, and is a part of other fields */
    const char *alias;              /* or NULL */
    const struct rm_json *fallback; /* its value in typed files that lack it, or NULL */
    const struct rm_schema *schema; /* in the last Avro file that has it, or NULL */
} rm_input_field;

typedef enum rm_reading { RM_READ_DECLARED, RM_READ_INFERRED, RM_READ_TIME } rm_reading;

/* One column of the batches. RM_TYPE_AVRO stands for JSON text. */
typedef struct rm_wanted {
    uint32_t field;
    rm_reading reading;
    rm_type type;        /* rm_input_plan sets it, unless it is declared */
    rm_type_set allowed; /* for inference, which types to consider beside text; 0 for any */
    bool text_as_is;     /* for inference: fields of text files stay strings */
    bool keeps_json;     /* for a declared string: values of other than text files come as JSON */
    /* For the body of a capture: its bytes come as values of RM_TYPE_AVRO would, perhaps packed. */
    bool takes_packed;
    const char *role; /* if set, such as "key", a record without a value here is rejected */
    size_t longest;   /* if set, so is one with a longer value */
    /* If set, it gets the column after conversion, may replace it, and may condemn rows. `column`
     * is this one's index among the wanted. */
    rowmill_status (*finish)(void *context, uint32_t column, unsigned worker, rm_vector *values,
                             rm_verdicts *verdicts, rm_arena *arena, rowmill_error *err);
    void *context;
    /* Set if inference came to text: where the value that settled it is, and what. */
    const char *culprit_place, *culprit;
} rm_wanted;

typedef struct rm_input rm_input;

/* Finds the files and reads their headers. `names` are fields that every file should have, which
 * helps to find the header. The options must outlive the input. Close *out even after a failure. */
rowmill_status rm_input_open(rm_runtime *runtime, const rm_input_options *options,
                             const char *const *names, size_t name_count, rm_input **out,
                             rowmill_error *err);

/* After a failure: whether a file grew from within its last line, so that the job should open the
 * input again, with `growing_since` set to when it began. Accepts NULL. */
bool rm_input_is_outgrown(const rm_input *input);

/* ROWMILL_EXISTS if a job's output, which may be NULL, would replace one of the files. */
rowmill_status rm_input_spare(const rm_input *input, const char *path, rowmill_error *err);

/* What the import ledger needs to know of a file. */
typedef struct rm_file_content {
    const struct rm_source_file *source;
    uint64_t start, end;    /* of its records */
    char newline;           /* if records are lines; else 0 */
    bool is_one_record;     /* of which its path is a part */
    size_t shortest_record; /* 0 if that is not known */
    bool has_captures;      /* its records are those of web pages, from a WARC or ARC file */
} rm_file_content;

size_t rm_input_file_count(const rm_input *input);
rm_file_content rm_input_content(const rm_input *input, size_t file);
/* Leaves out a file's records before `offset`, which is the `end` of an earlier state of it, with
 * `lines` newlines before it; or with 0 none, and with UINT64_MAX all. It takes effect at the next
 * rm_input_survey. */
void rm_input_skip(rm_input *input, size_t file, uint64_t offset, uint64_t lines);

/* Has rm_input_read show each split's bytes, on any thread and perhaps more than once. They start
 * with those before it from the last multiple of RM_OBSERVED_BLOCK on. */
#define RM_OBSERVED_BLOCK (64 * RM_KIB)
typedef void (*rm_text_fn)(void *context, size_t file, uint64_t offset, rowmill_bytes text);
void rm_input_observe(rm_input *input, rm_text_fn fn, void *context);

/* Cuts the files into splits and finds their fields. Call it before each rm_input_plan. */
rowmill_status rm_input_survey(rm_input *input, rowmill_error *err);
/* The fields of all files, in order of first appearance. The array may move when one is found. */
const rm_input_field *rm_input_fields(const rm_input *input, uint32_t *count);
/* With `everywhere`, each file must have the field. ROWMILL_NOT_FOUND comes with a suggestion;
 * where records name their own fields, it comes from rm_input_finish, if none had this one. */
rowmill_status rm_input_find(rm_input *input, const char *name, bool everywhere, uint32_t *field,
                             rowmill_error *err);
/* The type that the field has in the first file, if all files declare their types; else, or if it
 * has no values there, RM_TYPE_NULL. */
rowmill_status rm_input_own_type(rm_input *input, uint32_t field, rm_type *type,
                                 rowmill_error *err);
/* After rm_input_survey: the type that the field has in Arrow or Parquet. It has no `format` if it
 * is declared, or if the files have no such type between them. */
rowmill_status rm_input_arrow_type(rm_input *input, uint32_t field, rm_arena *arena,
                                   rm_arrow_type *out, rowmill_error *err);
size_t rm_input_splits(const rm_input *input);
size_t rm_input_split_file(const rm_input *input, size_t split);
/* Of all splits. */
uint64_t rm_input_size(const rm_input *input);

/* Says what the batches are to hold, sets the types, and starts the counts and rejects afresh. With
 * `whole`, a field that was not known is a wrong guess, and splits may be divided. `wanted` must
 * outlive the reads. */
rowmill_status rm_input_plan(rm_input *input, rm_wanted *wanted, uint32_t count, bool whole,
                             rowmill_error *err);
/* The good records of a split. The batch is valid until this worker's next read. A field that the
 * split's file lacks is absent. */
rowmill_status rm_input_read(rm_input *input, size_t split, unsigned worker, rm_batch *out,
                             rowmill_error *err);
/* The same, for a caller that may reject records too. `fn` gets the good ones, and with them the
 * handle for the three functions below. */
typedef struct rm_held_split rm_held_split;
typedef rowmill_status (*rm_judge_fn)(void *context, rm_held_split *held, const rm_batch *records,
                                      rowmill_error *err);
rowmill_status rm_input_judge(rm_input *input, size_t split, unsigned worker, rm_judge_fn fn,
                              void *context, rowmill_error *err);
/* Once at most for each record. The reason is copied. */
rowmill_status rm_held_reject(rm_held_split *held, uint32_t record, const char *reason,
                              rowmill_error *err);
/* In its file; -1 in a binary format. */
int64_t rm_held_offset(const rm_held_split *held, uint32_t record);
/* Its file and line, for a message. */
void rm_put_held_place(rm_buffer *out, const rm_held_split *held, uint32_t record);
/* As rm_input_read for about the first `size` bytes of a split, with bad records merely left out.
 * *covered is the share of the split that the batch stands for. */
rowmill_status rm_input_peek(rm_input *input, size_t split, size_t size, unsigned worker,
                             rm_batch *out, double *covered, rowmill_error *err);

/* What it takes to look into this many splits, as a count of bytes to be read. */
uint64_t rm_input_peek_cost(const rm_input *input, size_t splits);
/* For a stage that plans by looking into splits. It stays unless its `size` is worth spreading. */
void rm_stage_samples_input(rm_stage *stage, rm_input *input);
/* For a stage whose tasks read splits. */
void rm_stage_reads_input(rm_stage *stage, rm_input *input);

/* After the reads: gives back their memory, counts, and writes the rejects. */
rowmill_status rm_input_finish(rm_input *input, rowmill_error *err);
/* The rejects stay only if the job `succeeded`. Accepts NULL. */
void rm_input_close(rm_input *input, bool succeeded);

#endif
