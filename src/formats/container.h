/* What the readers of Avro containers and SequenceFiles share. Both are a header and then blocks
 * that state their own sizes, with a sync marker among them to show that nothing has slipped. */
#ifndef RM_FORMATS_CONTAINER_H
#define RM_FORMATS_CONTAINER_H

#include "data/builder.h"
#include "formats/block_codec.h"
#include "formats/reader.h"

#define RM_SYNC_SIZE 16
#define RM_AVRO_MAGIC "Obj\1"

extern const rm_format rm_avro_format, rm_sequence_format;

/* One thread's, as its format's state. */
typedef struct rm_container_state {
    rm_block_coder coder;
    rm_buffer plain;      /* a split's blocks, expanded; columns point into it */
    rm_builder *builders; /* two for each wanted field */
    size_t builder_count;
    const void *last_header; /* of the file that this thread opened last, in lasting memory */
} rm_container_state;

/* Makes the state on first use, and gives it at least this many empty builders. */
rowmill_status rm_container_state_of(const rm_format_worker *worker, size_t builders,
                                     rm_container_state **out, rowmill_error *err);
void rm_container_release(void *state);
/* Appends a block to `plain`. */
rowmill_status rm_container_expand(rm_container_state *state, rm_block_codec codec,
                                   rowmill_bytes block, rowmill_error *err);

/* Reads a header from `in`. If that runs out it must set `in->failed`, and is given more. */
typedef rowmill_status (*rm_header_fn)(const rm_format_worker *worker, rm_input_file *file,
                                       rm_parser *in, rowmill_error *err);
/* Checks the magic bytes, reads the header after them, and sets `data_start`. */
rowmill_status rm_container_open(const rm_format_worker *worker, rm_input_file *file,
                                 const char *what, rowmill_bytes magic, rm_header_fn read_header,
                                 rowmill_error *err);

/* A pass over a file that looks at little more than the sizes of its blocks. */
typedef struct rm_skim {
    const rm_format_worker *worker;
    const rm_input_file *file;
    uint64_t at;     /* where the next block starts, and after it was skimmed, ends */
    uint64_t count;  /* of that block's records */
    size_t expanded; /* the size of the first compressed block when expanded; 0 until then */
    char *window;
    uint64_t window_at;
    size_t window_size;
} rm_skim;

/* At least `size` bytes from `at` on, or up to the end of the file. `size` is at most 64. */
rowmill_status rm_skim_peek(rm_skim *skim, size_t size, rm_parser *out, rowmill_error *err);
/* Moves `at` past what `in`, of the latest peek, has read, and `more` bytes after that. */
rowmill_status rm_skim_pass(rm_skim *skim, const rm_parser *in, uint64_t more, rowmill_error *err);
rowmill_status rm_skim_sync(rm_skim *skim, const char *sync, rowmill_error *err);
/* Adds what the `size` bytes before `at` expand to, to `expanded`. */
rowmill_status rm_skim_measure(rm_skim *skim, rm_block_codec codec, size_t size,
                               rowmill_error *err);

typedef rowmill_status (*rm_skim_fn)(rm_skim *skim, rowmill_error *err);
/* A format's `split`, given a function that skims one block. */
rowmill_status rm_container_split(const rm_format_worker *worker, const rm_input_file *file,
                                  rm_skim_fn skim_block, uint64_t from, size_t size,
                                  rm_split_fn add, void *context, rowmill_error *err);

/* Puts the file and the place of a block before a failure's message, and passes the status on. */
rowmill_status rm_container_fault(const rm_input_file *file, uint64_t offset, rowmill_status status,
                                  rowmill_error *err);
/* The type that a wanted field was declared to have, or RM_TYPE_NULL. */
rm_type rm_declared_type(const rm_read_request *request, uint32_t column);
/* Fails for text that is not UTF-8, naming the remedy. */
rowmill_status rm_not_text(const char *field, rowmill_bytes value, rowmill_error *err);

#endif
