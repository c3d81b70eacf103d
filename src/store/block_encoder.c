#include "store/block_encoder.h"

#include "base/cpu.h"
#include "base/hash.h"
#include "store/map_rows.h"

#include <stdlib.h>

/* Of a column that has at most this many times a block's rows. */
#define WORTH_WARMING 8

size_t rm_writes_size(const rm_batch *writes)
{
    size_t size = 0;

    for (uint32_t c = 0; c < writes->width; c++) {
        const rm_vector *column = &writes->columns[c];
        if (rm_type_is_text(column->type))
            size += rm_vector_text_size(column) + 4 * (size_t)column->count;
        else
            size += (size_t)column->count * (column->type == RM_TYPE_NULL ? 1 : 8);
    }
    return size;
}

static rowmill_bytes entity_at(const rm_block_encoder *self, const rm_vector *keys, uint32_t row)
{
    const rowmill_bytes key = rm_vector_text(keys, row);

    return self->maps ? rm_bytes(key.data, rm_entity_length(self->maps, key)) : key;
}

uint32_t rm_block_length(const rm_block_encoder *self, const rm_batch *writes,
                         const uint32_t *order, uint32_t first, size_t row_size)
{
    const rm_vector *keys = &writes->columns[RM_KEYS];
    const size_t left = writes->count - first,
                 most = rm_clamp(RM_BLOCK_BYTES / (row_size + 1), 1, RM_BLOCK_ROWS);
    const uint32_t even = (uint32_t)rm_divide_up(left, rm_divide_up(left, most));

    if (even == left)
        return even;
    /* Readers have less to do if an entity's writes stay together. */
    const rowmill_bytes next = entity_at(self, keys, order ? order[first + even] : first + even);
    for (uint32_t length = even; length > even / 2; length--) {
        const uint32_t last = first + length - 1;
        if (!rm_equal(entity_at(self, keys, order ? order[last] : last), next))
            return length;
    }
    return even;
}

RM_INLINE unsigned states_in_body(const uint8_t *states, size_t count)
{
    uint8_t seen = 0;

    for (size_t i = 0; i < count; i++)
        seen |= (uint8_t)(states[i] + 1 + (states[i] >> 1));
    return seen;
}
RM_VECTORISED(unsigned, return, states_in, (const uint8_t *states, size_t count), (states, count))

RM_INLINE void bound_times_body(const int64_t *times, size_t count, rm_block *block)
{
    int64_t least = INT64_MAX, most = 0;

    for (size_t i = 0; i < count; i++) {
        least = RM_MIN(least, times[i]);
        most = RM_MAX(most, times[i]);
    }
    block->least_time = least;
    block->most_time = most;
}
RM_VECTORISED(void, , bound_times, (const int64_t *times, size_t count, rm_block *block),
              (times, count, block))

static void note_kinds(const rm_vector *stamps, rm_block *block)
{
    int64_t all = 0;

    for (size_t i = 0, count = stamps->count; i < count; i++)
        all |= stamps->integers[i];
    block->has_deletes = all & RM_DELETE_AT;
    block->hides = rm_stamp_kind(all) != RM_ADD;
}

/* Keeps each row's least state so far, until every row has a value. */
static rowmill_status note_filled(rm_block_encoder *self, const rm_vector *values, rm_block *block,
                                  rowmill_error *err)
{
    const uint8_t *states = values->states;

    if (block->is_filled || (block->is_filled = !states))
        return ROWMILL_OK;
    if (self->least_states.size == 0)
        rm_put_repeated(&self->least_states, RM_ABSENT, block->rows);
    RM_TRY(rm_buffer_check(&self->least_states, err));
    uint8_t *least = (uint8_t *)self->least_states.data;
    for (size_t row = 0, count = block->rows; row < count; row++)
        least[row] = RM_MIN(least[row], states[row]);
    block->is_filled = states_in(least, block->rows) == 1U << RM_PRESENT;
    return ROWMILL_OK;
}

static rowmill_status note_map_cells(rm_block_encoder *self, const rm_vector *cells,
                                     rowmill_error *err)
{
    const uint8_t *states = cells->states;

    if (self->in_maps.size == 0)
        rm_put_repeated(&self->in_maps, false, cells->count);
    RM_TRY(rm_buffer_check(&self->in_maps, err));
    uint8_t *in_maps = (uint8_t *)self->in_maps.data;
    for (size_t row = 0, count = cells->count; row < count; row++)
        in_maps[row] |= !states || states[row] != RM_ABSENT;
    return ROWMILL_OK;
}

static rowmill_status note_headed(rm_block_encoder *self, rm_vector keys, rm_block *block,
                                  rowmill_error *err)
{
    uint32_t *heads;

    RM_TRY(rm_vector_flatten(&keys, &self->scratch, &keys, err));
    RM_NEW(heads, &self->scratch, keys.count);
    const uint32_t count =
        rm_list_rows((const uint8_t *)self->in_maps.data, keys.count, false, heads);
    block->is_headed = rm_rows_are_headed(self->maps, &keys, heads, count);
    return ROWMILL_OK;
}

static void list_chunk(rm_block_encoder *self, rm_block *block, uint32_t id, unsigned states,
                       size_t start)
{
    const rowmill_bytes stored = rm_bytes_from(rm_buffer_bytes(&self->out), start);

    rm_put_varint(&self->chunk_list, id);
    rm_put_byte(&self->chunk_list, states);
    rm_put_varint(&self->chunk_list, stored.size);
    rm_put_u64(&self->chunk_list, rm_checksum(stored));
    block->chunk_count++;
}

static rowmill_status encode_column(rm_block_encoder *self, uint32_t c, const rm_vector *values,
                                    rm_block *block, rowmill_error *err)
{
    const rm_stored_column *column = &self->columns[c];
    const unsigned states =
        values->states ? states_in(values->states, values->count) : 1U << RM_PRESENT;
    const size_t start = self->out.size;

    if (states == 1U << RM_ABSENT)
        return ROWMILL_OK;
    if (column->id == RM_KEYS) {
        block->first_key = rm_vector_text(values, 0);
        block->last_key = rm_vector_text(values, values->count - 1);
        RM_TRY(rm_key_chunk_encode(&self->encoder, &self->memories[c], values, column->compression,
                                   &self->out, &block->distinct_keys, err));
    } else {
        RM_TRY(rm_chunk_encode(&self->encoder, &self->memories[c], values, column->compression,
                               &self->out, err));
    }
    if (column->id == RM_TIMES)
        bound_times(values->integers, values->count, block);
    if (column->id == RM_STAMPS)
        note_kinds(values, block);
    if (column->is_map)
        RM_TRY(note_map_cells(self, values, err));
    list_chunk(self, block, column->id, states, start);
    return column->id >= RM_MARKER ? note_filled(self, values, block, err) : ROWMILL_OK;
}

static void list_block(rm_block_encoder *self, const rm_block *block)
{
    rm_buffer *footer = &self->footer;

    if (self->block_count++ == 0)
        rm_put_bytes(&self->first_key, block->first_key);
    self->last_key.size = 0;
    rm_put_bytes(&self->last_key, block->last_key);
    self->rows += block->rows;
    rm_put_varint(footer, block->rows);
    rm_put_varint(footer, block->distinct_keys);
    rm_put_byte(footer, (block->has_deletes ? RM_BLOCK_HAS_DELETES : 0) |
                            (block->hides ? RM_BLOCK_HIDES : 0) |
                            (block->is_headed ? RM_BLOCK_IS_HEADED : 0) |
                            (block->is_filled && !block->has_deletes ? RM_BLOCK_IS_FILLED : 0));
    rm_put_varint(footer, (uint64_t)block->least_time);
    rm_put_varint(footer, (uint64_t)block->most_time);
    rm_put_sized(footer, block->first_key);
    rm_put_sized(footer, block->last_key);
    rm_put_varint(footer, block->chunk_count);
    rm_put_bytes(footer, rm_buffer_bytes(&self->chunk_list));
}

/* The block's rows of a column, in place of whatever the scratch arena held. */
static rowmill_status cut_out(rm_block_encoder *self, rm_vector *values, const uint32_t *order,
                              uint32_t first, uint32_t count, rowmill_error *err)
{
    if (order && values->count / WORTH_WARMING <= count)
        rm_vector_warm(values);
    rm_arena_reset(&self->scratch);
    if (order)
        return rm_vector_take(values, order + first, count, &self->scratch, values, err);
    *values = rm_vector_slice(values, first, count);
    return ROWMILL_OK;
}

rowmill_status rm_encode_block(rm_block_encoder *self, const rm_batch *writes,
                               const uint32_t *order, uint32_t first, uint32_t count,
                               const rm_block_keys *keys, rowmill_error *err)
{
    rm_block block = {.rows = count};

    RM_NEED(self->memories || (self->memories = calloc(self->width, sizeof *self->memories)));
    if (self->block_count == 0) {
        self->footer.size = self->first_key.size = 0;
        rm_put_header(&self->out, RM_SEGMENT_MAGIC);
    }
    self->chunk_list.size = self->least_states.size = self->in_maps.size = 0;
    if (keys) {
        const size_t start = self->out.size;
        block.distinct_keys = keys->block->distinct_keys;
        block.first_key = keys->block->first_key;
        block.last_key = keys->block->last_key;
        rm_put_bytes(&self->out, keys->stored);
        list_chunk(self, &block, RM_KEYS, 1U << RM_PRESENT, start);
    }
    for (uint32_t c = keys ? 1 : 0; c < self->width; c++) {
        rm_vector values = writes->columns[self->columns[c].place];
        if (values.count == 0)
            continue;
        RM_TRY(cut_out(self, &values, order, first, count, err));
        RM_TRY(encode_column(self, c, &values, &block, err));
    }
    if (self->in_maps.size && !keys) {
        rm_vector own = writes->columns[RM_KEYS];
        RM_TRY(cut_out(self, &own, order, first, count, err));
        RM_TRY(note_headed(self, own, &block, err));
    }
    list_block(self, &block);
    RM_TRY(rm_buffer_check(&self->chunk_list, err));
    return rm_buffer_check(&self->out, err);
}

rowmill_status rm_encode_footer(rm_block_encoder *self, rm_segment *segment, rowmill_error *err)
{
    const size_t start = self->out.size;

    rm_put_varint(&self->out, self->block_count);
    rm_put_bytes(&self->out, rm_buffer_bytes(&self->footer));
    RM_NEED(!self->out.failed && !self->footer.failed && !self->first_key.failed &&
            !self->last_key.failed);
    const rowmill_bytes footer = rm_bytes_from(rm_buffer_bytes(&self->out), start);
    segment->rows = self->rows;
    segment->footer_size = (uint32_t)footer.size;
    segment->footer_checksum = rm_checksum(footer);
    segment->first_key = rm_buffer_bytes(&self->first_key);
    segment->last_key = rm_buffer_bytes(&self->last_key);
    self->block_count = 0;
    self->rows = 0;
    return ROWMILL_OK;
}

void rm_block_encoder_free(rm_block_encoder *self)
{
    for (uint32_t c = 0; self->memories && c < self->width; c++)
        rm_column_memory_free(&self->memories[c]);
    free(self->memories);
    rm_encoder_free(&self->encoder);
    rm_arena_free(&self->scratch);
    rm_buffer_free(&self->out);
    rm_buffer_free(&self->footer);
    rm_buffer_free(&self->chunk_list);
    rm_buffer_free(&self->least_states);
    rm_buffer_free(&self->in_maps);
    rm_buffer_free(&self->first_key);
    rm_buffer_free(&self->last_key);
}
