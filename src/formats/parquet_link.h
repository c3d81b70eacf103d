/* Children that run parquet_helper.py, and so Apache Arrow's own Parquet library. One takes a fifth
 * of a second to start, so those that are idle wait for the next file.
 *
 * A message is a tag and a size, in 64 bits each, and then that many bytes. The parent sends a
 * request as JSON, and serves the child's messages until it is done.
 *
 * An array is its length, null count, offset and number of buffers, in 64 bits each; each buffer
 * after its size, padded to 8 bytes; its children; and any dictionary. */
#ifndef RM_FORMATS_PARQUET_LINK_H
#define RM_FORMATS_PARQUET_LINK_H

#include "base/buffer.h"
#include "base/runtime.h"

typedef enum rm_link_tag {
    RM_LINK_JSON = 'J',
    RM_LINK_ARRAY = 'A',
    RM_LINK_TYPE = 'T',    /* the file's rows and bytes, and its type as JSON */
    RM_LINK_READ = 'R',    /* an offset and a size; the answer has this tag too */
    RM_LINK_WRITE = 'W',   /* the file's next bytes */
    RM_LINK_PACKAGE = 'P', /* the folder of its pyarrow */
    RM_LINK_DONE = 'D',
    RM_LINK_ERROR = 'E',
    RM_LINK_MISSING = 'M' /* the path of a Python that lacks pyarrow */
} rm_link_tag;

typedef struct rm_link rm_link;

/* The message is padded, and valid until the function returns. */
typedef rowmill_status (*rm_link_fn)(void *context, rm_link_tag tag, rowmill_bytes message,
                                     rowmill_error *err);

rowmill_status rm_link_take(const rm_runtime *runtime, rm_link **out, rowmill_error *err);
rowmill_status rm_link_send(rm_link *link, rm_link_tag tag, rowmill_bytes message,
                            rowmill_error *err);
/* Until the child is done. Its errors are ROWMILL_BAD_DATA, and name the file. */
rowmill_status rm_link_serve(rm_link *link, const char *file, rm_link_fn fn, void *context,
                             rowmill_error *err);
/* A child that is not `idle` is ended. Accepts NULL. */
void rm_link_give_back(rm_link *link, bool idle);

#endif
