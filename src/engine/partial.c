#include "engine/partial.h"

#include "base/hash.h"

#include <stdlib.h>

#define BLOCK_ROWS 4096
#define BLOCK_BYTES (64 * RM_KIB)
#define WRITE_SIZE (256 * RM_KIB)

rowmill_status rm_partial_create(rm_env *env, const char *path, rm_open_mode mode,
                                 rm_partial_writer *out, rowmill_error *err)
{
    *out = (rm_partial_writer){0};
    pthread_mutex_init(&out->mutex, NULL);
    return mode == RM_OPEN_CREATE ? rm_file_create(env, path, &out->file, err)
                                  : rm_file_open(env, path, mode, &out->file, err);
}

void rm_partial_close(rm_partial_writer *writer)
{
    rm_file_close(&writer->file);
    rm_buffer_free(&writer->index);
}

static rowmill_status slice_rows(const rm_batch *rows, uint32_t first, uint32_t count,
                                 rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    const rm_batch whole = *rows;

    RM_TRY(rm_batch_new(count, whole.width, arena, out, err));
    for (uint32_t c = 0; c < whole.width; c++)
        out->columns[c] = whole.columns[c].count ? rm_vector_slice(&whole.columns[c], first, count)
                                                 : (rm_vector){0};
    return ROWMILL_OK;
}

static rowmill_status key_at(const rm_partial_table *table, const rm_batch *rows, uint32_t row,
                             rm_arena *arena, rowmill_bytes *out, rowmill_error *err)
{
    rm_batch parts;
    rm_vector key;

    RM_TRY(slice_rows(&(rm_batch){rows->count, table->key.count, rows->columns}, row, 1, arena,
                      &parts, err));
    RM_TRY(rm_keys_encode(&table->key, parts.columns, 1, arena, &key, err));
    *out = rm_vector_entry(&key, 0);
    return ROWMILL_OK;
}

/* How many rows from `first` on make a block. */
static uint32_t block_rows(const rm_batch *rows, uint32_t first)
{
    for (uint32_t count = RM_MIN(rows->count - first, (uint32_t)BLOCK_ROWS);; count /= 2) {
        size_t size = 0;
        for (const rm_vector *column = rows->columns; column < rows->columns + rows->width;
             column++) {
            if (!column->count)
                continue;
            const rm_vector slice = rm_vector_slice(column, first, count);
            size += rm_type_is_text(slice.type) ? rm_vector_text_size(&slice) : 2 * (size_t)count;
        }
        if (size <= BLOCK_BYTES || count == 1)
            return count;
    }
}

/* Blocks on their way to the file. Their offsets count from the start of `bytes`. */
typedef struct packing {
    rm_buffer bytes;
    rm_partial_block *blocks;
    size_t count;
    uint32_t *in_order; /* 0, 1, 2 and so on */
} packing;

static rowmill_status pack_block(packing *self, const rm_batch *rows, rm_partial_block *block,
                                 rm_arena *arena, rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(arena);
    rm_packer packer;
    char *room;

    RM_TRY(rm_packer_prepare(rows, arena, &packer, err));
    RM_NEED(room = rm_buffer_room(&self->bytes, packer.body_size + packer.piece_overhead));
    block->offset = self->bytes.size;
    block->size = (uint32_t)(rm_pack_piece(&packer, self->in_order, rows->count, room) - room);
    block->checksum = rm_checksum(rm_bytes(room, block->size));
    self->bytes.size += block->size;
    for (uint32_t c = 0; c < rows->width; c++)
        block->columns += rows->columns[c].count != 0;
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}

static void put_entry(rm_partial_writer *writer, const rm_partial_block *block)
{
    const uint64_t numbers[] = {
        block->table, block->run,  block->place,  block->offset + writer->file.written,
        block->size,  block->rows, block->columns};

    for (size_t n = 0; n < RM_COUNT(numbers); n++)
        rm_put_varint(&writer->index, numbers[n]);
    rm_put_u64(&writer->index, block->checksum);
    rm_put_sized(&writer->index, block->first);
}

static rm_partial_block get_entry(rm_parser *in)
{
    rm_partial_block block;

    block.table = (uint32_t)rm_get_varint(in);
    block.run = (uint32_t)rm_get_varint(in);
    block.place = rm_get_varint(in);
    block.offset = rm_get_varint(in);
    block.size = (uint32_t)rm_get_varint(in);
    block.rows = (uint32_t)rm_get_varint(in);
    block.columns = (uint32_t)rm_get_varint(in);
    block.checksum = rm_get_u64(in);
    block.first = rm_get_sized(in);
    return block;
}

static rowmill_status write_blocks(rm_partial_writer *writer, packing *self, rowmill_error *err)
{
    pthread_mutex_lock(&writer->mutex);
    for (size_t b = 0; b < self->count; b++)
        put_entry(writer, &self->blocks[b]);
    const rowmill_status status = rm_file_append(&writer->file, rm_buffer_bytes(&self->bytes), err);
    pthread_mutex_unlock(&writer->mutex);
    self->bytes.size = self->count = 0;
    return status;
}

static rowmill_status add_blocks(rm_partial_writer *writer, const rm_partial_table *table,
                                 rm_partial_block model, const rm_batch *rows, packing *self,
                                 rm_arena *arena, rowmill_error *err)
{
    RM_NEW(self->in_order, arena, BLOCK_ROWS);
    for (uint32_t row = 0; row < BLOCK_ROWS; row++)
        self->in_order[row] = row;
    for (uint32_t first = 0; first < rows->count;) {
        rm_partial_block block = model;
        rm_batch slice;

        block.rows = block_rows(rows, first);
        RM_TRY(slice_rows(rows, first, block.rows, arena, &slice, err));
        RM_TRY(key_at(table, &slice, 0, arena, &block.first, err));
        RM_TRY(pack_block(self, &slice, &block, arena, err));
        RM_PUSH(self->blocks, self->count, arena, block);
        first += block.rows;
        if (self->bytes.size >= WRITE_SIZE || first == rows->count)
            RM_TRY(write_blocks(writer, self, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_partial_add(rm_partial_writer *writer, const rm_partial_table *table,
                              uint32_t run, size_t place, const rm_batch *rows, rm_arena *scratch,
                              rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(scratch);
    packing self = {0};
    const rowmill_status status = add_blocks(
        writer, table, (rm_partial_block){.table = table->number, .run = run, .place = place}, rows,
        &self, scratch, err);

    rm_buffer_free(&self.bytes);
    rm_arena_rewind(scratch, mark);
    return status;
}

rowmill_status rm_partial_finish(rm_partial_writer *writer, rm_partial_seal *seal,
                                 rowmill_error *err)
{
    const rowmill_bytes index = rm_buffer_bytes(&writer->index);

    RM_TRY(rm_buffer_check(&writer->index, err));
    RM_TRY(rm_file_append(&writer->file, index, err));
    *seal = (rm_partial_seal){writer->file.written, index.size, rm_checksum(index)};
    return writer->file.remote ? rm_file_sync(&writer->file, err) : ROWMILL_OK;
}

static int compare_blocks(const void *left, const void *right)
{
    const rm_partial_block *a = left, *b = right;

    if (a->run != b->run)
        return a->run < b->run ? -1 : 1;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static rowmill_status list_runs(rowmill_bytes index, uint32_t table, rm_partial_run model,
                                rm_arena *arena, rm_partial_runs *out, rowmill_error *err)
{
    rm_partial_block *blocks = NULL;
    size_t count = 0;

    for (rm_parser in = rm_parser_of(index); rm_parser_left(&in);) {
        const rm_partial_block block = get_entry(&in);
        if (block.table == table)
            RM_PUSH(blocks, count, arena, block);
    }
    if (count > 1)
        qsort(blocks, count, sizeof *blocks, compare_blocks);
    for (size_t b = 0; b < count; b++) {
        model.blocks = &blocks[b];
        if (b == 0 || blocks[b].run != blocks[b - 1].run)
            RM_PUSH(out->items, out->count, arena, model);
        out->items[out->count - 1].block_count++;
    }
    return ROWMILL_OK;
}

static rowmill_status blame_loss(rowmill_status status, const char *path, rowmill_error *err)
{
    return status == ROWMILL_NOT_FOUND ? rm_fail(err, ROWMILL_CORRUPT, "%s is gone", path) : status;
}

static rowmill_status read_checked(const rm_file *file, uint64_t offset, char *to, size_t size,
                                   uint64_t checksum, rowmill_error *err)
{
    RM_TRY(blame_loss(rm_file_read(file, offset, to, size, err), file->path, err));
    return rm_checksum(rm_bytes(to, size)) == checksum
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_CORRUPT, "%s is damaged", file->path);
}

static rowmill_status open_file(rm_env *env, const rm_partial_run *run, rm_file *file,
                                rowmill_error *err)
{
    return blame_loss(rm_file_open_sealed(env, run->path, run->file_size, file, err), run->path,
                      err);
}

static rowmill_status read_index(rm_env *env, const char *path, rm_partial_seal seal,
                                 rm_arena *arena, rowmill_bytes *out, rowmill_error *err)
{
    rm_file file;
    char *index;

    RM_NEW(index, arena, seal.index_size);
    RM_TRY(open_file(env, &(rm_partial_run){.path = path, .file_size = seal.size}, &file, err));
    const rowmill_status status = read_checked(&file, seal.size - seal.index_size, index,
                                               seal.index_size, seal.checksum, err);
    rm_file_close(&file);
    *out = rm_bytes(index, seal.index_size);
    return status;
}

rowmill_status rm_partial_open(rm_env *env, const char *path, rm_partial_seal seal, uint32_t table,
                               rm_arena *arena, rm_partial_runs *out, rowmill_error *err)
{
    const rm_partial_run model = {.path = rm_arena_copy(arena, rm_text(path)),
                                  .file_size = seal.size};
    rowmill_bytes index;

    RM_NEED(model.path);
    RM_TRY(read_index(env, path, seal, arena, &index, err));
    return list_runs(index, table, model, arena, out, err);
}

rowmill_status rm_partial_absorb(rm_partial_writer *writer, const char *path, rm_partial_seal seal,
                                 uint32_t order, rm_arena *scratch, rowmill_error *err)
{
    rowmill_bytes index;

    RM_TRY(read_index(writer->file.env, path, seal, scratch, &index, err));
    for (rm_parser in = rm_parser_of(index); rm_parser_left(&in);) {
        rm_partial_block block = get_entry(&in);
        block.place |= (uint64_t)order << 32;
        put_entry(writer, &block);
    }
    return rm_file_absorb(&writer->file, path, seal.size, err);
}

rowmill_status rm_partial_adopt(rm_partial_writer *writer, uint32_t table, rm_arena *arena,
                                rm_partial_runs *out, rowmill_error *err)
{
    rowmill_bytes index = rm_buffer_bytes(&writer->index);

    RM_TRY(rm_buffer_check(&writer->index, err));
    RM_NEED(index.data = rm_arena_copy(arena, index));
    return list_runs(index, table, (rm_partial_run){.open = &writer->file}, arena, out, err);
}

static size_t blocks_below(const rm_partial_run *run, rowmill_bytes key)
{
    size_t low = 0;

    for (size_t high = run->block_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (rm_compare(run->blocks[middle].first, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static rm_partial_run narrowed(rm_partial_run run, rowmill_bytes start, rowmill_bytes limit)
{
    const size_t below = start.data ? blocks_below(&run, start) : 0, first = below - (below > 0),
                 end = limit.data ? blocks_below(&run, limit) : run.block_count;

    run.blocks += first;
    run.block_count = end - RM_MIN(first, end);
    return run;
}

void rm_partial_narrow(rm_partial_runs *runs)
{
    for (size_t r = 0; r < runs->count; r++)
        runs->items[r] = narrowed(runs->items[r], runs->start, runs->limit);
}

static int compare_firsts(const void *a, const void *b)
{
    return rm_compare((*(const rm_partial_block *const *)a)->first,
                      (*(const rm_partial_block *const *)b)->first);
}

rowmill_status rm_partial_sorted_blocks(rm_partial_runs runs, rm_arena *arena,
                                        const rm_partial_block ***out, size_t *count,
                                        rowmill_error *err)
{
    size_t all = 0;

    for (size_t r = 0; r < runs.count; r++)
        all += runs.items[r].block_count;
    RM_NEW(*out, arena, all);
    *count = 0;
    for (size_t r = 0; r < runs.count; r++)
        for (size_t b = 0; b < runs.items[r].block_count; b++)
            (*out)[(*count)++] = &runs.items[r].blocks[b];
    qsort(*out, all, sizeof **out, compare_firsts);
    return ROWMILL_OK;
}

rowmill_status rm_partial_cut(rm_partial_runs runs, size_t count, rm_arena *arena,
                              rowmill_bytes **bounds, rowmill_error *err)
{
    const rm_partial_block **blocks;
    size_t all;

    RM_TRY(rm_partial_sorted_blocks(runs, arena, &blocks, &all, err));
    RM_NEW_ZERO(*bounds, arena, count + 1);
    for (size_t s = 1; s < count; s++)
        (*bounds)[s] = all ? blocks[s * all / count]->first : rm_text("");
    return ROWMILL_OK;
}

static rowmill_status rows_below(const rm_partial_table *table, const rm_batch *rows,
                                 rowmill_bytes bound, rm_arena *arena, uint32_t *count,
                                 rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(arena);

    *count = 0;
    for (uint32_t high = rows->count; *count < high; rm_arena_rewind(arena, mark)) {
        const uint32_t middle = (*count + high) / 2;
        rowmill_bytes key;
        RM_TRY(key_at(table, rows, middle, arena, &key, err));
        if (rm_compare(key, bound) < 0)
            *count = middle + 1;
        else
            high = middle;
    }
    return ROWMILL_OK;
}

static rowmill_status unpack_blocks(const rm_file *file, const rm_partial_table *table,
                                    const rm_partial_block *blocks, size_t count,
                                    rm_unpacker *unpacker, rm_arena *arena, rowmill_error *err)
{
    uint32_t rows = 0, largest = 0;
    char *bytes;

    for (size_t b = 0; b < count; b++) {
        rows += blocks[b].rows;
        largest = RM_MAX(largest, blocks[b].size);
    }
    RM_NEW(bytes, arena, largest);
    RM_TRY(rm_unpacker_start(unpacker, rows, table->types, table->width, arena, err));
    for (const rm_partial_block *block = blocks; block < blocks + count; block++) {
        RM_TRY(read_checked(file, block->offset, bytes, block->size, block->checksum, err));
        RM_TRY(rm_unpacker_add(unpacker, rm_bytes(bytes, block->size), err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_partial_read(rm_env *env, const rm_partial_table *table,
                               const rm_partial_run *run, rowmill_bytes start, rowmill_bytes limit,
                               rm_unpacker *unpacker, rm_arena *arena, rm_batch *out,
                               rowmill_error *err)
{
    const rm_partial_run some = narrowed(*run, start, limit);
    rm_file file = {0};

    *out = (rm_batch){0};
    if (some.block_count == 0)
        return ROWMILL_OK;
    if (!run->open)
        RM_TRY(open_file(env, run, &file, err));
    const rowmill_status status = unpack_blocks(run->open ? run->open : &file, table, some.blocks,
                                                some.block_count, unpacker, arena, err);
    rm_file_close(&file);
    RM_TRY(status);
    const rm_batch rows = rm_unpacker_finish(unpacker);
    uint32_t from = 0, to = rows.count;
    if (start.data)
        RM_TRY(rows_below(table, &rows, start, arena, &from, err));
    if (limit.data)
        RM_TRY(rows_below(table, &rows, limit, arena, &to, err));
    return slice_rows(&rows, from, to - from, arena, out, err);
}
