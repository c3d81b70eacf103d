/* Bytes that stay in the gzip stream that they came in, which spares compressing them again. They
 * are one more form of a value of RM_TYPE_AVRO, under a number that no schema has. */
#ifndef RM_DATA_PACKED_H
#define RM_DATA_PACKED_H

#include "base/buffer.h"

/* `size` bytes of the text of one gzip member, after the first `skipped`. */
typedef struct rm_packed_bytes {
    rowmill_bytes member;
    size_t skipped, size;
    /* Unless it is empty, only pieces of them count. Two varints give each: how many bytes to leave
     * out, and how many then to take. */
    rowmill_bytes pieces;
} rm_packed_bytes;

/* Not if that saves little, nor if it saves so much that a block of them would be huge to read. */
bool rm_is_worth_packing(rm_packed_bytes bytes);
void rm_put_packed_bytes(rm_buffer *out, rm_packed_bytes bytes);

/* One thread's memory. A zeroed one is ready. */
typedef struct rm_inflater {
    struct inflate_state *state;
    rm_buffer text;
} rm_inflater;

bool rm_is_packed_cell(rowmill_bytes cell);
/* At most this many bytes come of such a cell; it is 0 for any other. */
size_t rm_unpacked_size(rowmill_bytes cell);
/* Makes such a cell one of the schema "bytes", which lasts until the next call. */
rowmill_status rm_unpack_cell(rm_inflater *inflater, rowmill_bytes *cell, rowmill_error *err);
void rm_inflater_free(rm_inflater *inflater);

#endif
