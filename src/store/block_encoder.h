/* Turns batches of writes into the blocks and footer of one segment after another. */
#ifndef RM_STORE_BLOCK_ENCODER_H
#define RM_STORE_BLOCK_ENCODER_H

#include "store/run_writer.h"

typedef struct rm_stored_column {
    uint32_t id;
    uint32_t place; /* in the batches */
    rm_compression compression;
    bool is_map;
} rm_stored_column;

/* Start one with `columns`, `width`, `maps` and the rest zero. */
typedef struct rm_block_encoder {
    const rm_stored_column *columns; /* by rising id, from RM_KEYS */
    uint32_t width;
    const rm_layout *maps; /* the table's layout if a column is a map family, else NULL */
    rm_encoder encoder;
    rm_column_memory *memories;
    rm_arena scratch;

    rm_buffer out; /* the caller may empty it at any time */
    rm_buffer footer, chunk_list, least_states, in_maps, first_key, last_key;
    uint32_t block_count;
    uint64_t rows;
} rm_block_encoder;

/* How many of the rows from `first` on the next block should take. */
uint32_t rm_block_length(const rm_block_encoder *self, const rm_batch *writes,
                         const uint32_t *order, uint32_t first, size_t row_size);
/* Roughly what a batch takes in memory. */
size_t rm_writes_size(const rm_batch *writes);

/* Appends to `out` one block of `count` rows from `first` on. `order` and `keys` may be NULL. */
rowmill_status rm_encode_block(rm_block_encoder *self, const rm_batch *writes,
                               const uint32_t *order, uint32_t first, uint32_t count,
                               const rm_block_keys *keys, rowmill_error *err);
/* Appends the footer and fills in what the encoder knows of the segment, valid until the next
 * block, which starts another. */
rowmill_status rm_encode_footer(rm_block_encoder *self, rm_segment *segment, rowmill_error *err);
void rm_block_encoder_free(rm_block_encoder *self);

#endif
