/* What a running part shares with its host. Modules use it through the functions of module.h, which
 * work on batches in place, and call the host only for what is rare. */
#ifndef ROWMILL_TASK_H
#define ROWMILL_TASK_H

#include <rowmill/part.h>
#include <rowmill/read.h>
#include <rowmill/term.h>
#include <rowmill/write.h>

/* A column of a batch. */
typedef struct rowmill_vector {
    rowmill_type type; /* up to ROWMILL_JSON */
    uint32_t count;
    const uint8_t *states; /* 0 where a row has a value; NULL if all have */
    union {
        const int64_t *integers;
        const double *reals;
    };
    const char *text; /* entry i runs from begins[i] up to ends[i] */
    const uint32_t *begins, *ends;
    const uint32_t *codes; /* each row's entry; NULL if that is its own number */
    uint32_t entries;      /* if there are codes */
} rowmill_vector;

/* Where the keys or the values of a task's output collect. */
typedef struct rowmill_outlet {
    int type; /* only values of this rowmill_type may go straight in; -1 for none */
    uint32_t text_size, text_room;
    int64_t *words;
    uint32_t *ends;
    char *text;
} rowmill_outlet;

/* A store's values for one input, in `count` rows of a batch from `first` on. */
typedef struct rowmill_lookahead {
    uint64_t batch;
    uint32_t first, count;
    rowmill_value *values;
} rowmill_lookahead;

/* A key-value store, opened. */
typedef struct rowmill_lookup {
    const char *name;
    rowmill_lookahead *ahead; /* for `width` inputs */
    uint32_t width;
    uint32_t likely; /* the input that a key last came from, or UINT32_MAX */
} rowmill_lookup;

/* Where an importer's record lies. */
typedef struct rowmill_place {
    const char *file; /* its path, or "-" */
    int64_t offset;   /* in the file's text, once unpacked and in UTF-8; -1 in a binary format */
} rowmill_place;

/* A field may feed several columns. */
typedef struct rowmill_mapped_field {
    const char *field;  /* a name, or a path where the format has them */
    const char *column; /* `family:qualifier`, of a map family too */
} rowmill_mapped_field;

/* Where an import's fields go. */
typedef struct rowmill_mapping {
    const char *const *fields; /* by position, as in MAP FIELDS (a, b) */
    size_t field_count;
    const char *const *key;
    size_t key_count;
    const char *timestamp; /* a field, or NULL */
    const rowmill_mapped_field *columns;
    size_t column_count;
    const char *default_family; /* for the fields that are named nowhere above; or NULL */
} rowmill_mapping;

/* A capture of a web resource. What it lacks, or was not asked for, is empty or 0. */
typedef struct rowmill_resource {
    rowmill_bytes url;
    rowmill_bytes type;            /* "response", "resource" or "revisit" */
    rowmill_bytes mime;            /* in lower case, without parameters */
    rowmill_bytes headers, record; /* the head of the HTTP response, and that of the WARC record */
    rowmill_bytes digest;          /* of the payload, as the record states it */
    rowmill_bytes refers_to;       /* the URL of a revisit's original */
    rowmill_bytes body;            /* decoded; for a revisit, its original's */
    rowmill_bytes undecoded;       /* the encodings that could not be undone */
    int64_t timestamp, status;
    int64_t length; /* of the body as it is stored in the archive */
    bool has_body;
} rowmill_resource;

typedef struct rowmill_host rowmill_host;

struct rowmill_task {
    const rowmill_host *host;
    void *state;
    const void *context;
    rowmill_value key; /* of a reducer */

    /* The batch in hand: a vector for each input, or one of a reducer's values. */
    const rowmill_vector *columns;
    uint32_t width;
    uint32_t row;
    uint32_t next, end;     /* what is left of `visits`, or of a reducer's values */
    const uint32_t *visits; /* the rows to visit; NULL for all */
    bool asks_host;         /* for a value beyond those */

    /* Pairs may go straight in while `count` is below `pair_room`, and puts below `put_room`. */
    rowmill_outlet keys, values;
    uint32_t count, pair_room, put_room;
    uint32_t *origins; /* the row that each came from */

    uint64_t batches_ended;
};

/* It only grows. module.h says what each does. */
struct rowmill_host {
    size_t size;
    rowmill_status (*fail)(rowmill_task *task, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    void *(*alloc)(rowmill_task *task, size_t size);
    rowmill_status (*count)(rowmill_task *task, const char *name, int64_t amount);
    const char *(*setting)(rowmill_task *task, const char *key);
    bool (*convert)(rowmill_task *task, const char *name, rowmill_value *value, rowmill_type type);

    const char *(*input_name)(rowmill_task *task, uint32_t input);
    rowmill_key (*row_key)(rowmill_task *task);
    rowmill_value (*whole_row)(rowmill_task *task);
    rowmill_status (*select)(rowmill_task *task, uint32_t input);
    bool (*next_cell)(rowmill_task *task, rowmill_cell *cell);
    bool (*next_value)(rowmill_task *task, rowmill_value *value);

    rowmill_status (*emit)(rowmill_task *task, const rowmill_value *key,
                           const rowmill_value *value);
    rowmill_status (*put)(rowmill_task *task, const rowmill_bytes *qualifier,
                          const int64_t *timestamp, const rowmill_value *value);
    rowmill_status (*put_column)(rowmill_task *task, const rowmill_vector *values);
    rowmill_status (*write)(rowmill_task *task, const rowmill_write *write);

    rowmill_lookup *(*open_store)(rowmill_task *task, const char *name);
    rowmill_value (*lookup)(rowmill_task *task, rowmill_lookup *store, const rowmill_value *key,
                            bool *found);
    rowmill_value (*lookup_input)(rowmill_task *task, rowmill_lookup *store, uint32_t input);
    rowmill_status (*lookup_many)(rowmill_task *task, rowmill_lookup *store,
                                  const rowmill_value *keys, size_t count, rowmill_value *values);

    bool (*parse_csv)(rowmill_task *task, rowmill_bytes record, char separator,
                      rowmill_value *fields, const char **reason);
    bool (*parse_log)(rowmill_task *task, rowmill_bytes line, rowmill_value *fields,
                      const char **reason);
    const char *(*normal_schema)(rowmill_task *task, const char *schema);
    const char *(*cell_as_written)(rowmill_task *task, rowmill_value *value);
    bool (*resolve)(rowmill_task *task, const char *writer, const char *reader,
                    rowmill_value *value);

    rowmill_term (*literal_of)(rowmill_task *task, const rowmill_value *value);
    rowmill_status (*write_triple)(rowmill_task *task, const rowmill_term *subject,
                                   const rowmill_term *predicate, const rowmill_term *object);
    rowmill_status (*write_rdf)(rowmill_task *task, rowmill_bytes document, const char *format,
                                rowmill_bytes base);
    rowmill_status (*settle_triples)(rowmill_task *task, bool keep);
    rowmill_status (*sparql)(rowmill_task *task, const char *query, rowmill_answer *answer);
    const char *(*sparql_term)(rowmill_task *task, const rowmill_term *term);

    rowmill_status (*reject)(rowmill_task *task, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    rowmill_place (*record_place)(rowmill_task *task);
    const rowmill_mapping *(*mapping)(rowmill_task *task);
    rowmill_status (*map_fields)(rowmill_task *task, const rowmill_value *fields);

    void (*resource)(rowmill_task *task, rowmill_resource *out);

    const char *(*file)(rowmill_task *task, const char *path);
};

#endif
