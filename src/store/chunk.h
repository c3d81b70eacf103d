/* A chunk is one column of one block, encoded so that any stretch of rows can be decoded without
 * the rest. docs/file-format.md gives the bytes. */
#ifndef RM_STORE_CHUNK_H
#define RM_STORE_CHUNK_H

#include "data/dictionary.h"
#include "data/narrow.h"
#include "store/string_list.h"

/* Which general compressor is tried on top of the encodings. Stored files hold these numbers. */
typedef enum rm_compression { RM_COMPRESS_NONE, RM_COMPRESS_LZ4, RM_COMPRESS_ZSTD } rm_compression;

/* Scratch space that one thread's encodings share. A zeroed one is ready. */
typedef struct rm_encoder {
    rm_arena arena;
    rm_dictionary dictionary;
    struct ZSTD_CCtx_s *zstd;
} rm_encoder;

/* What is carried from one chunk of a column to the next. A zeroed one is ready. */
typedef struct rm_column_memory {
    rm_strings_memory strings;
    unsigned skip_dictionary; /* chunks to go before a dictionary is worth another try */
} rm_column_memory;

rowmill_status rm_chunk_encode(rm_encoder *encoder, rm_column_memory *memory,
                               const rm_vector *vector, rm_compression compression, rm_buffer *out,
                               rowmill_error *err);
void rm_encoder_free(rm_encoder *encoder);
void rm_column_memory_free(rm_column_memory *memory);

/* For the encoder of keys, which shares the outer layer: `out` has a placeholder byte at `start`
 * and then the chunk's body, which is compressed in place if that pays. */
rowmill_status rm_chunk_compress(rm_encoder *encoder, rm_compression compression, rm_buffer *out,
                                 size_t start, rowmill_error *err);
/* The body of a stored chunk, decompressed into `arena` if need be. */
rowmill_status rm_chunk_body(rowmill_bytes stored, rm_arena *arena, rowmill_bytes *body,
                             rowmill_error *err);

/* Where the parts of a body are. */
typedef struct rm_open_chunk {
    uint32_t rows;
    uint8_t type, summary;
    bool is_dictionary;
    rm_packed states; /* if they are mixed */
    rm_packed values; /* numbers, or a dictionary's codes */
    rm_narrowing narrowing;
    rm_strings strings;
} rm_open_chunk;

/* Leaves *out as it was after a failure. */
rowmill_status rm_chunk_open(rowmill_bytes body, uint32_t rows, rm_open_chunk *out,
                             rowmill_error *err);
/* Decodes rows `first` to `first + count`. The result may point into the body. With `states_only`
 * it is of RM_TYPE_NULL, whatever the states say. */
rowmill_status rm_chunk_decode(const rm_open_chunk *chunk, uint32_t first, uint32_t count,
                               bool states_only, rm_arena *arena, rm_vector *out,
                               rowmill_error *err);
/* The same for the one or more rows `first + rows[i]`, each decoded on its own. */
rowmill_status rm_chunk_gather(const rm_open_chunk *chunk, uint32_t first, const uint32_t *rows,
                               uint32_t count, bool states_only, rm_arena *arena, rm_vector *out,
                               rowmill_error *err);
/* Starts to bring a row of some chunks in from memory, all at once. It skips those not open. */
void rm_chunks_prefetch(const rm_open_chunk *chunks, size_t count, uint32_t row);

#endif
