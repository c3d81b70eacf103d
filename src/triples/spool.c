#include "triples/spool.h"

#include "cluster/parcel.h"
#include "triples/index.h"

#include <lz4.h>

#define CHUNK_SIZE (512 * RM_KIB)
#define HEAD_SIZE (RM_TRIPLE_WIDTH * sizeof(uint32_t))

rm_spool rm_spool_of(rm_runtime *runtime, bool shortens)
{
    return (rm_spool){.runtime = runtime, .shortens = shortens, .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void rm_spool_clear(rm_spool *spool)
{
    rm_file_close(&spool->file);
    rm_buffer_free(&spool->chunks);
}

static rowmill_status store(rm_spool *spool, rowmill_bytes packed, uint64_t *offset,
                            rowmill_error *err)
{
    const rm_runtime *runtime = spool->runtime;
    rowmill_status status = ROWMILL_OK;

    pthread_mutex_lock(&spool->mutex);
    if (!spool->file.env)
        status =
            rm_file_open(runtime->env, runtime->temp_folder, RM_OPEN_SCRATCH, &spool->file, err);
    *offset = spool->file.written;
    if (status == ROWMILL_OK)
        status = rm_file_append(&spool->file, packed, err);
    pthread_mutex_unlock(&spool->mutex);
    return status;
}

static rowmill_status enlist(rm_spool *spool, const void *chunks, size_t size, rowmill_error *err)
{
    pthread_mutex_lock(&spool->mutex);
    rm_put(&spool->chunks, chunks, size);
    const rowmill_status status = rm_buffer_check(&spool->chunks, err);
    pthread_mutex_unlock(&spool->mutex);
    return status;
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_spool *spool = context;
    uint64_t parcel = 0;

    (void)share;
    if (wire->sends && spool->chunks.size)
        RM_TRY(rm_parcel_copy(spool->runtime, &spool->file, &parcel, err));
    for (size_t c = 0; parcel && c < rm_spool_chunks(spool); c++)
        ((rm_spool_chunk *)spool->chunks.data)[c].parcel = parcel;
    const rowmill_bytes chunks = rm_wire_bytes(wire, rm_buffer_bytes(&spool->chunks));
    return wire->receives ? enlist(spool, chunks.data, chunks.size, err) : ROWMILL_OK;
}

rm_party rm_spool_as_sink(rm_spool *spool)
{
    return (rm_party){spool, .pool = pool};
}

/* Moves the settled records to the file, or if there are none the others. */
static rowmill_status write_chunk(rm_pen *pen, rowmill_error *err)
{
    const bool is_settled = pen->kept != 0;
    rm_spool_chunk chunk = {.size = is_settled ? pen->kept : pen->records.size};
    const int room = LZ4_compressBound((int)chunk.size);
    char *records = pen->records.data;

    for (size_t at = 0, size; at < chunk.size; at += HEAD_SIZE + size) {
        const size_t middle = rm_load32(records + at + 4);
        rm_spool_tally *tally = &chunk.tallies[middle ? RM_TRIPLE_RECORD : RM_LONG_TERM_RECORD];
        size = rm_load32(records + at) + middle + rm_load32(records + at + 8);
        tally->records++;
        tally->size += size;
    }
    RM_NEED(room > 0 && rm_buffer_room(&pen->packed, (size_t)room));
    chunk.stored_size =
        (size_t)LZ4_compress_default(records, pen->packed.data, (int)chunk.size, room);
    RM_TRY(store(pen->spool, rm_bytes(pen->packed.data, chunk.stored_size), &chunk.offset, err));
    memmove(records, records + chunk.size, pen->records.size -= chunk.size);
    pen->kept = 0;
    if (is_settled)
        return enlist(pen->spool, &chunk, sizeof chunk, err);
    rm_put(&pen->unsettled, &chunk, sizeof chunk);
    return rm_buffer_check(&pen->unsettled, err);
}

/* Gives the spelling from `start` on a record of its own, and leaves its stand-in there. */
static rowmill_status set_aside(rm_pen *pen, size_t start, rowmill_error *err)
{
    const rowmill_bytes spelling = rm_bytes_from(rm_buffer_bytes(&pen->records), start);
    const rm_stand_in stand_in = rm_stand_in_for(spelling);

    rm_put(&pen->long_terms, (uint32_t[]){sizeof stand_in.text, 0, (uint32_t)spelling.size},
           HEAD_SIZE);
    rm_put(&pen->long_terms, stand_in.text, sizeof stand_in.text);
    rm_put_bytes(&pen->long_terms, spelling);
    pen->records.size = start;
    rm_put(&pen->records, stand_in.text, sizeof stand_in.text);
    return rm_buffer_check(&pen->long_terms, err);
}

rowmill_status rm_pen_write(rm_pen *pen, const rowmill_term terms[RM_TRIPLE_WIDTH],
                            rowmill_error *err)
{
    rm_buffer *records = &pen->records;
    const size_t head = records->size;

    if (terms[RM_SUBJECT].kind == ROWMILL_LITERAL)
        return rm_fail(err, ROWMILL_BAD_DATA, "a triple's subject cannot be a literal");
    if (terms[RM_PREDICATE].kind != ROWMILL_IRI && terms[RM_PREDICATE].kind != ROWMILL_URL)
        return rm_fail(err, ROWMILL_BAD_DATA, "a triple's predicate must be an IRI");
    RM_NEED(rm_buffer_room(records, HEAD_SIZE));
    records->size += HEAD_SIZE;
    for (size_t t = 0; t < RM_TRIPLE_WIDTH; t++) {
        const size_t start = records->size;
        RM_TRY(rm_put_term(records, &terms[t], err));
        if (pen->spool->shortens && records->size - start > RM_LONGEST_IN_KEY)
            RM_TRY(set_aside(pen, start, err));
        rm_store32(records->data + head + t * sizeof(uint32_t), (uint32_t)(records->size - start));
    }
    if (pen->long_terms.size) {
        rm_put_bytes(records, rm_buffer_bytes(&pen->long_terms));
        pen->long_terms.size = 0;
        RM_TRY(rm_buffer_check(records, err));
    }
    while (records->size >= CHUNK_SIZE)
        RM_TRY(write_chunk(pen, err));
    return ROWMILL_OK;
}

rowmill_status rm_pen_settle(rm_pen *pen, bool keep, rowmill_error *err)
{
    if (keep && pen->unsettled.size)
        RM_TRY(enlist(pen->spool, pen->unsettled.data, pen->unsettled.size, err));
    pen->unsettled.size = 0;
    pen->kept = pen->records.size = keep ? pen->records.size : pen->kept;
    return ROWMILL_OK;
}

rowmill_status rm_pen_finish(rm_pen *pen, rowmill_error *err)
{
    RM_TRY(rm_pen_settle(pen, true, err));
    return pen->kept ? write_chunk(pen, err) : ROWMILL_OK;
}

void rm_pen_free(rm_pen *pen)
{
    rm_buffer_free(&pen->records);
    rm_buffer_free(&pen->long_terms);
    rm_buffer_free(&pen->packed);
    rm_buffer_free(&pen->unsettled);
}

static const rm_spool_chunk *chunk_at(const rm_spool *spool, size_t index)
{
    return (const rm_spool_chunk *)spool->chunks.data + index;
}

rm_spool_tally rm_spool_total(const rm_spool *spool, unsigned kind)
{
    rm_spool_tally total = {0};

    for (size_t c = 0; c < rm_spool_chunks(spool); c++) {
        total.records += chunk_at(spool, c)->tallies[kind].records;
        total.size += chunk_at(spool, c)->tallies[kind].size;
    }
    return total;
}

static rowmill_status read_stored(const rm_spool *spool, const rm_spool_chunk *chunk, char *to,
                                  rowmill_error *err)
{
    rm_file parcel = {0};

    if (chunk->parcel)
        RM_TRY(rm_parcel_open(spool->runtime, chunk->parcel, &parcel, err));
    const rowmill_status status = rm_file_read(chunk->parcel ? &parcel : &spool->file,
                                               chunk->offset, to, chunk->stored_size, err);
    rm_file_close(&parcel);
    return status;
}

rowmill_status rm_spool_read(const rm_spool *spool, size_t chunk, unsigned kind, rm_buffer *room,
                             rm_parser *records, rowmill_error *err)
{
    const rm_spool_chunk *place = chunk_at(spool, chunk);

    *records = (rm_parser){0};
    if (place->tallies[kind].records == 0)
        return ROWMILL_OK;
    RM_NEED(rm_buffer_room(room, place->size + place->stored_size));
    char *stored = room->data + place->size;
    RM_TRY(read_stored(spool, place, stored, err));
    if (LZ4_decompress_safe(stored, room->data, (int)place->stored_size, (int)place->size) !=
        (int)place->size)
        return rm_fail(err, ROWMILL_CORRUPT, "a temporary file in %s is damaged",
                       spool->runtime->temp_folder);
    *records = rm_parser_of(rm_bytes(room->data, place->size));
    return ROWMILL_OK;
}
