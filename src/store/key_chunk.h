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

/* The keys that the latest search decoded. Zero its `keys.count` on turning to another chunk. */
typedef struct rm_key_group {
    rm_arena arena;
    uint32_t first;
    rm_vector keys;
} rm_key_group;

/* Sets *row to the first whose key is not less than a padded key. */
rowmill_status rm_key_chunk_seek(const rm_key_chunk *chunk, rowmill_bytes key, rm_key_group *group,
                                 uint32_t *row, rowmill_error *err);
/* The key of a row, if the group has it. */
bool rm_key_group_find(const rm_key_chunk *chunk, const rm_key_group *group, uint32_t row,
                       rowmill_bytes *key);

#endif
