#include "store/segment.h"

#include "base/hash.h"
#include "base/parallel.h"

#include <inttypes.h>

#define MAGIC_SIZE 6
#define FOOTERS_AT_ONCE 16
#define WORTH_A_VIEW (16 * RM_KIB)

enum { BACKDATED = 1, DERIVED = 2 };

rowmill_status rm_run_new(rm_run **out, rowmill_error *err)
{
    rm_arena arena = {0};

    RM_NEW(*out, &arena, 1);
    **out = (rm_run){.references = 1, .arena = arena};
    pthread_mutex_init(&(*out)->mutex, NULL);
    return ROWMILL_OK;
}

rm_run *rm_run_hold(rm_run *run)
{
    run->references++;
    return run;
}

void rm_run_release(rm_run *run)
{
    if (run && --run->references == 0)
        rm_arena_free(&run->arena);
}

static bool own(rowmill_bytes *bytes, rm_arena *arena)
{
    return (bytes->data = rm_arena_copy(arena, *bytes)) != NULL;
}

rowmill_status rm_run_add(rm_run *run, const rm_segment *segment, rowmill_error *err)
{
    RM_PUSH(run->segments, run->segment_count, &run->arena, *segment);
    rm_segment *copy = &run->segments[run->segment_count - 1];
    copy->footer = NULL;
    RM_NEED(own(&copy->first_key, &run->arena) && own(&copy->last_key, &run->arena) &&
            own(&copy->contents, &run->arena));
    run->rows += copy->rows;
    run->size += copy->size;
    return ROWMILL_OK;
}

void rm_put_run(rm_buffer *out, const rm_run *run)
{
    rm_put_u64(out, run->id);
    rm_put_varint(out, run->commit);
    rm_put_varint(out, (uint64_t)run->time);
    rm_put_byte(out, (run->backdated ? BACKDATED : 0) | (run->derived ? DERIVED : 0));
    rm_put_varint(out, run->segment_count);
    for (uint32_t i = 0; i < run->segment_count; i++) {
        const rm_segment *segment = &run->segments[i];
        rm_put_u64(out, segment->writer);
        rm_put_varint(out, segment->number);
        rm_put_varint(out, segment->size);
        rm_put_varint(out, segment->rows);
        rm_put_varint(out, segment->footer_size);
        rm_put_u64(out, segment->footer_checksum);
        rm_put_sized(out, segment->first_key);
        rm_put_sized(out, segment->last_key);
        rm_put_sized(out, segment->contents);
    }
}

static rowmill_status get_segments(rm_parser *in, rm_run *run, rowmill_error *err)
{
    for (size_t left = rm_get_count(in); left; left--) {
        rm_segment segment = {.writer = rm_get_u64(in)};
        segment.number = (uint32_t)rm_get_bounded(in, UINT32_MAX);
        segment.size = rm_get_bounded(in, INT64_MAX);
        segment.rows = rm_get_varint(in);
        segment.footer_size = (uint32_t)rm_get_bounded(in, RM_MIN(segment.size, INT32_MAX));
        segment.footer_checksum = rm_get_u64(in);
        segment.first_key = rm_get_sized(in);
        segment.last_key = rm_get_sized(in);
        segment.contents = rm_get_sized(in);
        if (in->failed || segment.size < RM_HEADER_SIZE ||
            (segment.contents.size && segment.contents.size != segment.size))
            return rm_malformed(err);
        RM_TRY(rm_run_add(run, &segment, err));
    }
    return in->failed || run->segment_count == 0 ? rm_malformed(err) : ROWMILL_OK;
}

rowmill_status rm_get_run(rm_parser *in, rm_run **out, rowmill_error *err)
{
    rm_run *run;

    RM_TRY(rm_run_new(&run, err));
    run->id = rm_get_u64(in);
    run->commit = rm_get_bounded(in, INT64_MAX >> RM_COMMIT_SHIFT);
    run->time = (int64_t)rm_get_bounded(in, INT64_MAX);
    const unsigned flags = rm_get_byte(in);
    run->backdated = flags & BACKDATED;
    run->derived = flags & DERIVED;
    const rowmill_status status = get_segments(in, run, err);
    if (status == ROWMILL_OK)
        *out = run;
    else
        rm_run_release(run);
    return status;
}

void rm_put_header(rm_buffer *out, const char *magic)
{
    rm_put(out, magic, MAGIC_SIZE);
    rm_put(out, &(uint16_t){RM_FORMAT_VERSION}, sizeof(uint16_t));
}

rowmill_status rm_check_header(rowmill_bytes start, const char *magic, const char *path,
                               rowmill_error *err)
{
    uint16_t version = 0;

    if (start.size >= RM_HEADER_SIZE && memcmp(start.data, magic, MAGIC_SIZE) == 0)
        memcpy(&version, start.data + MAGIC_SIZE, sizeof version);
    if (version == 0)
        return rm_fail(err, ROWMILL_CORRUPT,
                       "%s is damaged: it does not start as Rowmill's files do", path);
    if (version > RM_FORMAT_VERSION)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "%s has format version %u, and this Rowmill reads up to version %d; use a "
                       "newer Rowmill",
                       path, version, RM_FORMAT_VERSION);
    return ROWMILL_OK;
}

rm_path rm_segment_path(const char *folder, uint64_t writer, uint32_t number)
{
    return rm_path_of("%s/%016" PRIx64 "-%" PRIu32 ".seg", folder, writer, number);
}

const rm_chunk *rm_block_chunk(const rm_block *block, uint32_t id)
{
    uint32_t low = 0, high = block->chunk_count;

    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        *(block->chunks[middle].id <= id ? &low : &high) = middle;
    }
    return block->chunks[low].id == id ? &block->chunks[low] : NULL;
}

rowmill_status rm_segment_blame(const rm_segment_file *file, const rm_segment *segment,
                                rowmill_status status, rowmill_error *err)
{
    if (status == ROWMILL_CORRUPT && segment->contents.size)
        rm_error_prefix(err, "a commit record in %s is damaged: ", file->folder);
    else if (status == ROWMILL_CORRUPT)
        rm_error_prefix(err, "%s is damaged: ",
                        rm_segment_path(file->folder, segment->writer, segment->number).text);
    return status;
}

static rowmill_status blame_loss(const rm_segment_file *file, rowmill_status status,
                                 rowmill_error *err)
{
    if (status != ROWMILL_NOT_FOUND)
        return status;
    return rm_fail(err, ROWMILL_CORRUPT, "%s is missing; was the table dropped?",
                   rm_segment_path(file->folder, file->writer, file->number).text);
}

static rowmill_status open_segment(rm_segment_file *file, const rm_segment *segment,
                                   rowmill_error *err)
{
    if (file->file.env && file->writer == segment->writer && file->number == segment->number)
        return ROWMILL_OK;
    rm_file_close(&file->file);
    file->writer = segment->writer;
    file->number = segment->number;
    const rm_path path = rm_segment_path(file->folder, segment->writer, segment->number);
    return blame_loss(
        file,
        file->examines ? rm_file_open(file->env, path.text, RM_OPEN_READ, &file->file, err)
                       : rm_file_open_sealed(file->env, path.text, segment->size, &file->file, err),
        err);
}

static rowmill_status read_chunk(rm_segment_file *file, const rm_segment *segment,
                                 const rm_chunk *chunk, char *to, rowmill_error *err)
{
    RM_TRY(open_segment(file, segment, err));
    RM_TRY(blame_loss(file, rm_file_read(&file->file, chunk->offset, to, chunk->size, err), err));
    if (rm_checksum(rm_bytes(to, chunk->size)) == chunk->checksum)
        return ROWMILL_OK;
    return rm_segment_blame(file, segment,
                            rm_fail(err, ROWMILL_CORRUPT,
                                    "the %" PRIu32 " bytes at offset %" PRIu64
                                    " do not match their checksum",
                                    chunk->size, chunk->offset),
                            err);
}

rowmill_status rm_segment_chunk(rm_segment_file *file, const rm_segment *segment,
                                const rm_chunk *chunk, rm_arena *arena, rowmill_bytes *stored,
                                rowmill_error *err)
{
    char *bytes;

    /* The record that brought it has a checksum of its own. */
    if (segment->contents.size) {
        *stored = rm_bytes(segment->contents.data + chunk->offset, chunk->size);
        return ROWMILL_OK;
    }
    RM_NEW(bytes, arena, chunk->size);
    *stored = rm_bytes(bytes, chunk->size);
    return read_chunk(file, segment, chunk, bytes, err);
}

rowmill_status rm_segment_glance(rm_segment_file *file, const rm_segment *segment,
                                 const rm_block *block, const rm_chunk *chunk, rm_file_view *view,
                                 rm_arena *arena, rowmill_bytes *stored, rowmill_error *err)
{
    const rm_chunk *last = &block->chunks[block->chunk_count - 1];

    if (!view->pages && !segment->contents.size && chunk->size >= WORTH_A_VIEW) {
        RM_TRY(open_segment(file, segment, err));
        *view = rm_file_view_of(&file->file, block->chunks->offset, last->offset + last->size);
    }
    *stored = rm_bytes(rm_file_view_bytes(view, chunk->offset, chunk->size), chunk->size);
    return stored->data && rm_checksum(*stored) == chunk->checksum
               ? ROWMILL_OK
               : rm_segment_chunk(file, segment, chunk, arena, stored, err);
}

static rowmill_status parse_footer(rowmill_bytes bytes, rm_run *run, uint64_t data_end,
                                   rm_footer *footer, rowmill_error *err)
{
    rm_parser in = rm_parser_of(bytes);
    uint64_t offset = RM_HEADER_SIZE;

    footer->block_count = (uint32_t)rm_get_count(&in);
    RM_NEW(footer->blocks, &run->arena, footer->block_count);
    for (uint32_t b = 0; b < footer->block_count; b++) {
        rm_block *block = &footer->blocks[b];
        block->rows = (uint32_t)rm_get_bounded(&in, 1 << 20);
        block->distinct_keys = (uint32_t)rm_get_bounded(&in, block->rows);
        const unsigned flags = rm_get_byte(&in);
        block->has_deletes = flags & RM_BLOCK_HAS_DELETES;
        block->hides = flags & RM_BLOCK_HIDES;
        block->is_filled = flags & RM_BLOCK_IS_FILLED;
        block->is_headed = flags & RM_BLOCK_IS_HEADED;
        block->least_time = (int64_t)rm_get_bounded(&in, INT64_MAX);
        block->most_time = (int64_t)rm_get_bounded(&in, INT64_MAX);
        block->first_key = rm_get_sized(&in);
        block->last_key = rm_get_sized(&in);
        block->chunk_count = (uint32_t)rm_get_count(&in);
        RM_NEW(block->chunks, &run->arena, block->chunk_count);
        for (uint32_t c = 0; c < block->chunk_count; c++) {
            rm_chunk *chunk = &block->chunks[c];
            chunk->id = (uint32_t)rm_get_bounded(&in, UINT32_MAX);
            chunk->states = (uint8_t)rm_get_byte(&in);
            chunk->size = (uint32_t)rm_get_bounded(&in, INT32_MAX);
            chunk->checksum = rm_get_u64(&in);
            chunk->offset = offset;
            offset += chunk->size;
        }
        if (in.failed || !block->distinct_keys || !block->chunk_count ||
            block->chunks[0].id != RM_KEYS)
            return rm_malformed(err);
        if (!rm_block_chunk(block, RM_TIMES))
            block->least_time = block->most_time = run->time;
    }
    return in.failed || !footer->block_count || offset != data_end ? rm_malformed(err) : ROWMILL_OK;
}

static rm_chunk footer_place(const rm_segment *segment)
{
    return (rm_chunk){.offset = segment->size - segment->footer_size,
                      .size = segment->footer_size,
                      .checksum = segment->footer_checksum};
}

/* The record that names a segment has the same format version, and the checksums of the rest. */
static bool spares_requests(const rm_segment_file *file)
{
    return !file->examines && rm_is_remote(file->folder);
}

rowmill_status rm_segment_page(rm_segment_file *file, const rm_segment *segment, rm_arena *arena,
                               rowmill_bytes *page, rowmill_error *err)
{
    const rm_chunk place = footer_place(segment);
    char header[RM_HEADER_SIZE];

    if (!segment->contents.size && !spares_requests(file)) {
        RM_TRY(open_segment(file, segment, err));
        RM_TRY(rm_file_read(&file->file, 0, header, sizeof header, err));
        RM_TRY(rm_check_header(rm_bytes(header, sizeof header), RM_SEGMENT_MAGIC, file->file.path,
                               err));
    }
    return rm_segment_chunk(file, segment, &place, arena, page, err);
}

static rowmill_status set_footer(const rm_segment_file *file, rm_run *run, rm_segment *segment,
                                 rowmill_bytes bytes, rowmill_error *err)
{
    rm_footer *footer;

    RM_NEW(footer, &run->arena, 1);
    RM_TRY(rm_segment_blame(
        file, segment, parse_footer(bytes, run, segment->size - segment->footer_size, footer, err),
        err));
    segment->footer = footer;
    return ROWMILL_OK;
}

typedef struct footer_batch {
    const rm_segment_file *model;
    const rm_segment *segments;
    char *bytes[FOOTERS_AT_ONCE];
} footer_batch;

static rowmill_status fetch_footer(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const footer_batch *batch = context;
    rm_segment_file file = {.env = batch->model->env, .folder = batch->model->folder};
    const rm_chunk place = footer_place(&batch->segments[index]);
    const rowmill_status status =
        read_chunk(&file, &batch->segments[index], &place, batch->bytes[index], err);

    (void)worker;
    rm_file_close(&file.file);
    return status;
}

/* A walk along a remote run gets as many footers at once as it has passed. */
static size_t footers_due(const rm_run *run, const rm_segment *segment)
{
    const size_t at = (size_t)(segment - run->segments);
    size_t count = 0;

    while (count < RM_MIN(at, (size_t)FOOTERS_AT_ONCE) && at + count < run->segment_count &&
           run->segments[at - count - 1].footer && !segment[count].footer &&
           !segment[count].contents.size)
        count++;
    return count;
}

static rowmill_status read_footers(rm_segment_file *file, rm_run *run, rm_segment *segment,
                                   rowmill_error *err)
{
    const size_t count = spares_requests(file) ? footers_due(run, segment) : 0;
    footer_batch batch = {.model = file, .segments = segment};
    rowmill_bytes bytes;

    if (count < 2) {
        RM_TRY(rm_segment_page(file, segment, &run->arena, &bytes, err));
        return set_footer(file, run, segment, bytes, err);
    }
    for (size_t s = 0; s < count; s++)
        RM_NEW(batch.bytes[s], &run->arena, segment[s].footer_size);
    RM_TRY(rm_parallel_for(count, FOOTERS_AT_ONCE, fetch_footer, &batch, err));
    for (size_t s = 0; s < count; s++)
        RM_TRY(set_footer(file, run, &segment[s], rm_bytes(batch.bytes[s], segment[s].footer_size),
                          err));
    return ROWMILL_OK;
}

rowmill_status rm_segment_footer(rm_segment_file *file, rm_run *run, rm_segment *segment,
                                 const rm_footer **out, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;

    if (!segment->footer) {
        pthread_mutex_lock(&run->mutex);
        if (!segment->footer)
            status = read_footers(file, run, segment, err);
        pthread_mutex_unlock(&run->mutex);
    }
    *out = segment->footer;
    return status;
}
