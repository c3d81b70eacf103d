/* What each input format implements. The input layer finds the files, undoes compression and
 * encodings, infers and converts types, rejects records and skips what was loaded before; a format
 * says where its records are and takes them apart. */
#ifndef RM_FORMATS_READER_H
#define RM_FORMATS_READER_H

#include "formats/csv.h"
#include "formats/input.h"
#include "formats/source_file.h"

#define RM_NO_FIELD UINT32_MAX
#define RM_TALLIES_LIMIT 8

typedef struct rm_format rm_format;

typedef struct rm_input_file {
    rm_source_file source;
    const rm_format *format;
    const struct rm_input_file *next; /* of the input; NULL after the last */

    /* The format's `open` sets the fields below. */
    void *state;
    /* The fields, where a header or the format fixes them; "" for one without a name. A field also
     * answers to its entry in `aliases`, if that is not NULL, and is one with that of other
     * files. */
    const char *const *names, *const *aliases;
    /* If not NULL: for each field, NULL or the JSON that files without the field give it. */
    const struct rm_json *const *defaults;
    const struct rm_schema_part *parts; /* the fields of an Avro file; else NULL */
    const rm_type *types;               /* if the format fixes them; else NULL */
    const rm_arrow_type *arrow_types;   /* those of Arrow or Parquet; else NULL */
    uint32_t width;
    /* Each record names its own fields, which are then asked for by name: any path is valid. */
    bool is_open_ended;
    /* A name that is none of `names` may still be a path into one, such as "a.b". */
    bool has_paths;
    /* The records lie from `data_start`, on line `data_line`, up to `data_end`. Preset to the whole
     * file. Records that are added later must leave the bytes before `data_end` as they are. */
    uint64_t data_start, data_end, data_line;
    /* For a format without `split`: records end at this syntax's newlines. Preset to plain LF. */
    rm_csv_syntax syntax;
    rm_text_style style; /* preset to a decimal point */
    /* A reject file is the header, the records and the trailer, and gets the extension. */
    rowmill_bytes reject_header, reject_trailer;
    const char *reject_extension;
    size_t skipped_lines; /* with text, above the header */
} rm_input_file;

/* A temporary file that an input's threads share. It is opened on first use. */
typedef struct rm_spill {
    pthread_mutex_t mutex;
    rm_file file;
} rm_spill;

/* One thread's means. */
typedef struct rm_format_worker {
    rm_runtime *runtime;
    const rm_input_options *options;
    rm_arena *lasting; /* until the input is closed */
    rm_arena *scratch; /* until this worker's next split */
    rm_file *open;     /* for rm_source_read */
    /* The format's own, kept for this worker between calls, and given to `release` at the end and
     * whenever the wanted fields change. */
    void **state;
    rm_spill *spill;
    const rm_input_file *files; /* the input's first; none is sure to be open until all are */
    rm_file *spool;             /* for rm_source_open */
} rm_format_worker;

/* What a text in a column stood for, in a format that says so. */
typedef enum rm_text_kind {
    RM_KIND_STRING,
    RM_KIND_NUMBER,
    RM_KIND_BOOLEAN,
    RM_KIND_STRUCTURE
} rm_text_kind;

/* One field of the good records. A null says "no value now"; an absent one says nothing. */
typedef struct rm_raw_column {
    /* Strings, whose type is to be inferred; or with `is_typed`, values of any type, where
     * RM_TYPE_AVRO is a structure as JSON text. Strings are valid UTF-8, and have no codes. */
    rm_vector values;
    bool is_typed;
    /* For JSON: an rm_text_kind for each row that has a value, and a bit for each kind among them.
     * A string is unescaped; the other kinds are their JSON text. NULL and 0 elsewhere. */
    const uint8_t *kinds;
    unsigned kinds_seen;
} rm_raw_column;

typedef struct rm_read_request {
    const rm_input_file *file;
    /* Whole records; or with `is_partial` the start of such, whose cut-off end is to be left out.
     * The text is padded, has room for rm_csv_room(size) bytes, and must stay as it is. */
    char *text;
    size_t size;
    bool is_partial;
    bool is_guessed;       /* the split came from `guess_start` */
    uint64_t offset, line; /* where the text starts, as the split was added */
    /* The distinct fields that are wanted, and their places among the file's `names`. The place is
     * RM_NO_FIELD for a path, or a field that this file lacks: that one's column is left zeroed. */
    const char *const *names;
    const uint32_t *places;
    uint32_t count;
    /* For each, what it is wanted as if that is one thing; else NULL, as the array may be. */
    const rm_wanted *const *uses;
    bool finds_fields; /* for an open-ended file: list the fields that are not among the wanted */
} rm_read_request;

/* Where a record lies in its file, and if it is a bad one, why. */
typedef struct rm_record_span {
    uint64_t begin, end;
    const char *damage;
} rm_record_span;

/* All of it lives in the worker's scratch arena. It starts zeroed, with `columns` allocated. */
typedef struct rm_records {
    uint32_t count; /* of the good ones */
    rm_raw_column *columns;
    rm_fault *faults; /* the bad ones, in any order; made by RM_PUSH */
    size_t fault_count;
    const char **new_fields; /* in order of first appearance, each once */
    size_t new_field_count;
    size_t blank_count; /* records that were passed over, as they had only separators */
    size_t consumed;    /* how much of partial text the records stand for */
    void *state;        /* for `extent` */
    uint64_t tallies[RM_TALLIES_LIMIT]; /* as the format names them */

    /* Of a format with `guess_start`. */
    rm_record_span *spans; /* of the good and the bad records, in order; made by RM_PUSH */
    size_t span_count;
    bool is_miscut; /* no record ends where the split does, or it holds too much */
} rm_records;

/* Adds a split: whole records, starting on `line`, or in a binary format with that record. */
typedef rowmill_status (*rm_split_fn)(void *context, uint64_t offset, uint64_t size, uint64_t line,
                                      rowmill_error *err);

struct rm_format {
    const char *name;
    const char *magic;             /* that its files start with, or NULL */
    const char *const *extensions; /* in lower case, without the dot; NULL ends them */
    /* Its files may be compressed as a whole, but have no lines and no --encoding. A damaged one
     * fails the job, and a rejected record is written as a line of JSON. */
    bool is_binary;
    /* A rejected record gets spaces for its line ends, so that the reject file has one on a
     * line. */
    bool rejects_on_one_line;
    /* A file, even an empty one, is one record, of which its path is a part. */
    bool is_one_record;
    /* It is given no text. A split's offset is its own affair, and the size is about that of the
     * values. */
    bool reads_itself;
    size_t shortest_record;     /* in a file; 0 if that is not known */
    const char *const *tallies; /* counters of its own, ending with NULL; or NULL */

    /* `names` are fields that the user expects. Messages name the file. */
    rowmill_status (*open)(const rm_format_worker *worker, rm_input_file *file,
                           const char *const *names, size_t name_count, rowmill_error *err);
    /* NULL if records are lines. Cuts the records from `from` on, which is `data_start` or the
     * `data_end` of an earlier, shorter state of the file, and lies on `line`, into splits of about
     * `size` bytes. A record above RM_RECORD_LIMIT is an error. */
    rowmill_status (*split)(const rm_format_worker *worker, const rm_input_file *file,
                            uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                            void *context, rowmill_error *err);
    /* May be NULL. Finds where a record seems to start from `from` on, or else gives `limit`. Such
     * a format reads its files itself: it gets no text, and gzip is left to it. Bad records can be
     * rejected, and are written as they lie in the file. */
    rowmill_status (*guess_start)(const rm_format_worker *worker, const rm_input_file *file,
                                  uint64_t from, uint64_t limit, uint64_t *start,
                                  rowmill_error *err);
    /* A failure other than a bad record names the file. */
    rowmill_status (*read)(const rm_format_worker *worker, const rm_read_request *request,
                           rm_records *out, rowmill_error *err);
    /* Where a good record lies in the text, with any line end. NULL for a binary format. */
    rm_fault (*extent)(const rm_records *records, uint32_t record);
    /* May be NULL. */
    void (*release)(void *state);
    /* May be NULL. For each file that has a `state`, even if it failed to open. */
    void (*close)(rm_input_file *file);
};

/* Each list ends with NULL. */
extern const rm_format *const rm_delimited_formats[], *const rm_text_formats[],
                                                          *const rm_binary_formats[];

#endif
