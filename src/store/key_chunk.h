/* The sorted keys of a block. Each distinct key is stored once, as what it adds to the key before
 * it; every RM_STREAM_GROUP-th starts afresh, so a search decodes few. */
#ifndef RM_STORE_KEY_CHUNK_H
#define RM_STORE_KEY_CHUNK_H

#include "store/chunk.h"

typedef struct rm_key_chunk {
    uint32_t rows, distinct;
    size_t text_size;     /* of the distinct keys, whole */
    rowmill_bytes prefix; /* that all keys share */
    rm_packed first_rows; /* of each key, unless every row has its own */
    rm_packed shared;     /* bytes after the prefix taken from the key before */
    rm_packed signposts;  /* the 4 bytes after the prefix, big-endian, of each group's first key */
    rm_strings suffixes;
} rm_key_chunk;

rowmill_status rm_key_chunk_encode(rm_encoder *encoder, rm_column_memory *memory,
                                   const rm_vector *keys, rm_compression compression,
                                   rm_buffer *out, uint32_t *distinct, rowmill_error *err);
rowmill_status rm_key_chunk_open(rowmill_bytes body, uint32_t rows, rm_key_chunk *chunk,
                                 rowmill_error *err);
/* Where rows repeat a key, the result has codes, which rise. Without `with_text` the keys are all
 * empty, and only the codes tell them apart. */
rowmill_status rm_key_chunk_decode(const rm_key_chunk *chunk, uint32_t first, uint32_t count,
                                   bool with_text, rm_arena *arena, rm_vector *out,
                                   rowmill_error *err);
/* For each of `count` rising, padded keys, the first row whose key is not less. */
rowmill_status rm_key_chunk_seek(const rm_key_chunk *chunk, const rowmill_bytes *keys, size_t count,
                                 rm_arena *arena, uint32_t *rows, rowmill_error *err);

#endif
