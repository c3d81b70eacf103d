/* What the files behind formats/input.h share. */
#ifndef RM_FORMATS_INPUT_STATE_H
#define RM_FORMATS_INPUT_STATE_H

#include "formats/csv.h"
#include "formats/input.h"
#include "formats/source_file.h"

#define RM_NO_FIELD UINT32_MAX

typedef struct rm_text_file {
    rm_source_file source;
    rm_csv_dialect dialect;
    uint32_t *places; /* of the input's fields in this file's records, or RM_NO_FIELD */
    uint32_t place_count;
    size_t first_split, split_count;
} rm_text_file;

/* Whole records. */
typedef struct rm_split {
    const rm_text_file *file;
    uint64_t offset, size, line;
} rm_split;

typedef struct rm_input_worker {
    rm_arena lasting, scratch;
    rm_file open, spool;
    rm_buffer records, reasons;
} rm_input_worker;

struct rm_input {
    rm_arena arena;
    rm_runtime *runtime;
    const rm_input_options *options;
    rm_input_worker *workers;
    rm_text_file *files;
    size_t file_count;
    rm_input_field *fields;
    const char **names; /* of the fields */
    uint32_t field_count;
    rm_split *splits;
    size_t split_count;
    uint64_t size;

    rm_wanted *wanted;
    uint32_t wanted_count;
    atomic_bool guess_failed;
    bool types_certain;
    atomic_uint_fast64_t good_records;
    rm_rejects rejects;
    rm_rejected *rejected; /* by split */
};

static inline uint32_t rm_field_place(const rm_text_file *file, uint32_t field)
{
    return field < file->place_count ? file->places[field] : RM_NO_FIELD;
}

/* Cuts the files into splits, at the ends of records. */
rowmill_status rm_plan_splits(rm_input *input, rowmill_error *err);

#endif
