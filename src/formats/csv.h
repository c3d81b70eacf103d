/* CSV and TSV: how a file is laid out, and the records in a piece of it. */
#ifndef RM_FORMATS_CSV_H
#define RM_FORMATS_CSV_H

#include "data/vector.h"
#include "formats/csv_scan.h"

#define RM_FIELDS_LIMIT 16384

typedef struct rm_csv_dialect {
    rm_csv_syntax syntax;
    char point;                  /* the decimal mark, which may be an RM_DOUBTFUL_MARK */
    bool quotes_all;             /* numbers are quoted too, so "" can stand for a missing one */
    const char **names;          /* "" where the header gives none */
    uint32_t width;              /* 0 for a file with no header, and so no records */
    rowmill_bytes header;        /* as it stands in the file, with its line end */
    size_t skipped_lines;        /* with text, above the header */
    const char *value_in_header; /* a name that looks like a value, or NULL */
    uint64_t data_start, data_line;
} rm_csv_dialect;

typedef struct rm_csv_hints {
    char separator; /* the likely one */
    bool certain;   /* the user named it */
    char quote;
    const char *const *names; /* that the header should hold */
    size_t name_count;
} rm_csv_hints;

/* Works out the dialect from the padded start of a file, or with `whole` all of it. Sets *enough to
 * false if it needs to see more. ROWMILL_BAD_DATA leaves naming the file to the caller. */
rowmill_status rm_csv_detect(rowmill_bytes head, bool whole, const rm_csv_hints *hints,
                             rm_arena *arena, rm_csv_dialect *out, bool *enough,
                             rowmill_error *err);

/* A record that cannot be used: where it lies in its piece of text, and why. */
typedef struct rm_fault {
    uint32_t begin, end;
    const char *reason;
} rm_fault;

typedef struct rm_csv_records {
    const rm_csv_dialect *dialect;
    char *text;
    size_t size, used; /* fields with doubled quotes are copied to after the text */
    rm_csv_marks marks;
    uint32_t *firsts; /* of each good record: its first field, as an index into the marks */
    uint32_t count;
    rm_fault *faults;
    size_t fault_count;
    uint32_t blank_count; /* skipped records that hold separators and nothing else */
} rm_csv_records;

/* The room that rm_csv_parse needs for text of this size. */
static inline size_t rm_csv_room(size_t size)
{
    return 2 * size + 2;
}

/* Splits text that starts with a record, skipping empty ones. With `partial`, the text may stop
 * within a record, which is left out. */
rowmill_status rm_csv_parse(const rm_csv_dialect *dialect, char *text, size_t size, bool partial,
                            rm_arena *arena, rm_csv_records *out, rowmill_error *err);
/* One field of every good record, as strings. An empty field is null, unless it is quoted. Ask for
 * each field once at most. */
rowmill_status rm_csv_column(rm_csv_records *records, uint32_t field, rm_arena *arena,
                             rm_vector *out, rowmill_error *err);
/* Where a good record lies, its line end included. */
rm_fault rm_csv_extent(const rm_csv_records *records, uint32_t record);
/* One field as it stands in the text, by its index in the marks. */
rowmill_bytes rm_csv_raw_field(const char *text, const rm_csv_marks *marks, uint32_t index,
                               bool ends_record);
/* Copies the inside of a quoted field, with one quote for two, and returns its length. */
size_t rm_csv_unquote(rowmill_bytes inside, char quote, char *to);

#endif
