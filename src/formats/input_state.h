/* What the files behind formats/input.h share. */
#ifndef RM_FORMATS_INPUT_STATE_H
#define RM_FORMATS_INPUT_STATE_H

#include "formats/reader.h"

#define RM_FORMATS_LIMIT 16

enum { RM_ROUGH_START = 1, RM_ROUGH_END = 2 };

typedef struct rm_split {
    struct rm_opened_file *file;
    uint64_t offset, size;
    uint64_t line; /* 0 if it has not been counted */
    /* In a remote file, a split may start or end at the next line, which has yet to be found. */
    uint8_t rough_ends;
} rm_split;

typedef struct rm_opened_file {
    rm_input_file as_read;
    size_t format_number;
    uint32_t *places; /* of the input's fields among the file's names, or RM_NO_FIELD */
    uint32_t place_count;
    uint64_t from, from_line; /* where the records to be read start */
    bool is_skipped;
    size_t first_split, split_count;
    rm_split *own_splits; /* while they are being found */
    size_t model;         /* on a cluster, the first file with such a header */
    bool borrows_header;  /* of that one, as an executor has not opened it yet */
} rm_opened_file;

typedef struct rm_input_worker {
    rm_arena lasting, scratch;
    rm_file open, spool;
    rm_buffer records, reasons;
    void *states[RM_FORMATS_LIMIT];
} rm_input_worker;

/* The distinct fields that a pass over the splits reads. */
typedef struct rm_field_list {
    uint32_t *fields;
    const char **names;
    const rm_wanted **uses;
    uint32_t count;
    bool finds_fields;
} rm_field_list;

struct rm_input {
    rm_arena arena;
    rm_runtime *runtime;
    const rm_input_options *options;
    const char **expected; /* fields, by which headers are found */
    size_t expected_count;
    rm_input_worker *workers;
    rm_spill spill;
    rm_opened_file *files;
    size_t file_count;
    bool any_open_ended;
    rm_input_field *fields;
    const char **names; /* of the fields */
    uint32_t field_count;
    /* Lines are cut at any newline, on the guess that none lies within quotes, and not counted. */
    bool splits_guessed;
    bool starts_guessed; /* by a format's `guess_start` */
    bool splits_stand;   /* no rm_input_skip has changed them */
    rm_split *splits;
    size_t split_count;
    uint64_t size;
    uint32_t most_rows; /* that a batch of an open-ended file should have */

    rm_wanted *wanted;
    uint32_t wanted_count;
    rm_field_list list;
    uint32_t *listed;  /* each wanted's place in the list */
    atomic_bool *seen; /* by that place: some record had the field */
    atomic_bool guess_failed;
    rm_text_fn observe;
    void *observer;
    bool fields_certain, types_certain;
    atomic_uint_fast64_t good_records, blank_records;
    atomic_uint_fast64_t tallies[RM_FORMATS_LIMIT][RM_TALLIES_LIMIT];
    rm_rejects rejects;
    rm_rejected *rejected; /* by split, and one more for a trailer */
};

static inline uint32_t rm_field_place(const rm_opened_file *file, uint32_t field)
{
    return field < file->place_count ? file->places[field] : RM_NO_FIELD;
}

/* NULL past the last. */
const rm_format *rm_format_at(size_t index);
/* Settles the format of a file whose bytes can be read, and then does the next. */
rowmill_status rm_open_header(rm_input *input, rm_opened_file *opened, unsigned worker,
                              rowmill_error *err);
rowmill_status rm_read_header(rm_input *input, rm_opened_file *opened, unsigned worker,
                              rowmill_error *err);

/* For the coordinator: has executors make the copies that were put off, and opens those files. */
rowmill_status rm_make_copies(rm_input *input, rowmill_error *err);
rowmill_status rm_agree_on_files(rm_input *input, rowmill_error *err);
/* Before a file is read, which resets the worker's scratch arena. */
rowmill_status rm_ready_file(rm_input *input, rm_opened_file *file, unsigned worker,
                             rowmill_error *err);
/* The splits and fields as they stand. An executor gets the last that the coordinator had. */
rowmill_status rm_agree_on_survey(rm_input *input, rowmill_error *err);

rm_format_worker rm_format_worker_of(rm_input *input, const rm_opened_file *file, unsigned worker);
/* Makes the formats forget what they prepared for the fields that were wanted. */
void rm_release_format_states(rm_input *input);
#define RM_FINDING_RECORDS "finding records"
#define RM_DIVIDING_SPLITS "dividing splits"
#define RM_FINDING_FIELDS "finding fields"

/* Cuts the files into splits, at the ends of records. */
rowmill_status rm_plan_splits(rm_input *input, rowmill_error *err);
/* Finds those of the `ends` that are rough. If one cannot be guessed, that is a wrong guess. */
rowmill_status rm_settle_split(rm_input *input, rm_split *split, unsigned ends, unsigned worker,
                               rowmill_error *err);
/* Divides the splits of open-ended files that have more records than `most_rows`: those whose
 * start suggests so, or after a wrong guess all. */
rowmill_status rm_divide_splits(rm_input *input, rowmill_error *err);

rowmill_status rm_add_field(rm_input *input, rm_input_field field, rowmill_error *err);
/* Adds the fields of a file's header to the input's. */
rowmill_status rm_add_header_fields(rm_input *input, rm_opened_file *file, rowmill_error *err);
/* Adds those that the records of open-ended files name: in a sample, or in all after a wrong
 * guess. */
rowmill_status rm_discover_fields(rm_input *input, rowmill_error *err);
rowmill_status rm_check_fields_seen(const rm_input *input, rowmill_error *err);

/* How many splits a sample reads, evenly spread, and how much of each. */
void rm_plan_sample(const rm_input *input, bool whole, size_t *tasks, size_t *size);

/* A split, or its start, as its format read it. */
typedef struct rm_parsed {
    const rm_split *split;
    rm_input_worker *worker;
    unsigned worker_number;
    const char *text;
    rm_records records;
} rm_parsed;

rowmill_status rm_parse_split(rm_input *input, const rm_field_list *list, size_t split, size_t size,
                              unsigned worker, rm_parsed *out, rowmill_error *err);

/* A split, or its start, as far as it can be read before the types are known. */
typedef struct rm_piece {
    rm_parsed parsed;
    rm_text_style style;
    rm_verdicts verdicts;
    rm_batch
        batch; /* of all records that the format found good; columns to be inferred are unset */
    uint32_t *kept; /* the rows that are not condemned, if any are */
    uint32_t kept_count;
} rm_piece;

rowmill_status rm_read_piece(rm_input *input, size_t split, size_t size, unsigned worker,
                             rm_piece *self, rowmill_error *err);
/* A column to be inferred, without the condemned records: they have no say in its type. */
rowmill_status rm_kept_raw_column(const rm_input *input, rm_piece *self, uint32_t column,
                                  rm_raw_column *out, rowmill_error *err);
/* The line on which a split starts, which may have to be counted. */
rowmill_status rm_split_line(rm_input *input, const rm_split *split, unsigned worker,
                             uint64_t *line, rowmill_error *err);
/* The lines of its split before a good record, or in a binary file the records. */
uint64_t rm_lines_before(const rm_parsed *parsed, uint32_t record);
/* Rejects the format's bad records and the condemned ones. */
rowmill_status rm_reject_records(rm_input *input, rm_parsed *parsed, const rm_verdicts *verdicts,
                                 rm_rejected *out, rowmill_error *err);
rowmill_status rm_write_rejects(rm_input *input, rowmill_error *err);

#endif
