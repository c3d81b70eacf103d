/* Pieces: the rows of one batch that go to one partition, packed for the time between two stages.
 * A piece stands alone, so pieces can be joined, spilled and sent in any order. */
#ifndef RM_ENGINE_PIECE_H
#define RM_ENGINE_PIECE_H

#include "data/narrow.h"

typedef struct rm_packed_column rm_packed_column;

/* A batch made ready for cutting into pieces. */
typedef struct rm_packer {
    rm_packed_column *columns;
    uint32_t width;
    size_t piece_overhead, body_size; /* bounds: for each piece, and for all rows together */
} rm_packer;

/* A zeroed vector stands for a column of zeros. */
rowmill_status rm_packer_prepare(const rm_batch *batch, rm_arena *arena, rm_packer *out,
                                 rowmill_error *err);
/* Writes a piece of the given rows to padded memory, and returns its end. */
char *rm_pack_piece(const rm_packer *packer, const uint32_t *rows, uint32_t count, char *out);

/* Reads padded pieces that lie end to end and hold `rows` in all. Text points into them.
 * A column that was zeroed in every batch comes out zeroed. */
rowmill_status rm_unpack_pieces(rowmill_bytes pieces, uint32_t rows, const rm_type *types,
                                uint32_t width, rm_arena *arena, rm_batch *out, rowmill_error *err);

#endif
