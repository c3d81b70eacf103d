/* Pieces: the rows of one batch that go to one partition, packed for the time between two stages.
 * A piece stands alone, so pieces can be joined, spilled and sent in any order. */
#ifndef RM_ENGINE_PIECE_H
#define RM_ENGINE_PIECE_H

#include "data/narrow.h"

/* Files of partial results hold pieces, so this must rise whenever their bytes change. */
#define RM_PIECE_VERSION 1

typedef struct rm_packed_column rm_packed_column;

/* A batch made ready for cutting into pieces. */
typedef struct rm_packer {
    rm_packed_column *columns;
    uint32_t width;
    size_t piece_overhead, body_size; /* bounds: for each piece, and for all rows together */
    size_t left_out;                  /* bytes of each row that its piece does not hold */
} rm_packer;

/* A zeroed vector stands for a column of zeros. */
rowmill_status rm_packer_prepare(const rm_batch *batch, rm_arena *arena, rm_packer *out,
                                 rowmill_error *err);
/* The same for pieces that are never stored, which leave out what a column's texts share. */
rowmill_status rm_packer_prepare_abridged(const rm_batch *batch, rm_arena *arena, rm_packer *out,
                                          rowmill_error *err);
/* Writes a piece of the given rows to padded memory, and returns its end. */
char *rm_pack_piece(const rm_packer *packer, const uint32_t *rows, uint32_t count, char *out);

/* Joins pieces into one batch. It keeps its buffers from one batch to the next; start it zeroed. */
typedef struct rm_unpacker {
    rm_batch batch;
    const rm_type *types;
    rm_arena *arena;
    uint32_t row;
    struct rm_unpacked_column *columns;
    uint32_t capacity; /* of those */
} rm_unpacker;

rowmill_status rm_unpacker_start(rm_unpacker *self, uint32_t rows, const rm_type *types,
                                 uint32_t width, rm_arena *arena, rowmill_error *err);
/* Takes padded pieces that lie end to end. */
rowmill_status rm_unpacker_add(rm_unpacker *self, rowmill_bytes pieces, rowmill_error *err);
/* After all rows. A column that was zeroed in every piece comes out zeroed. */
rm_batch rm_unpacker_finish(rm_unpacker *self);
void rm_unpacker_free(rm_unpacker *self);

#endif
