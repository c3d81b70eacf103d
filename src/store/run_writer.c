#include "store/run_writer.h"

#include "base/hash.h"
#include "fs/syncer.h"
#include "store/block_encoder.h"
#include "store/log.h"

#include <stdlib.h>

/* A run of one segment no larger than this travels in the log, and needs no file of its own. */
#define LARGEST_INLINE (128 * RM_KIB)
/* Pages of notes are copied into every checkpoint, so only small ones travel there. */
#define LARGEST_INLINE_PAGE 512
#define LARGEST_SEGMENT (256 * RM_MIB)
#define WRITE_SIZE (256 * RM_KIB)
/* The files of a writer's executors have their attempt in the higher bits of their numbers. */
#define FILE_BITS 12

typedef struct worker_state {
    rm_block_encoder encoder;
    rm_file file;
    uint32_t number;
    rm_run *part; /* the segments since the last part ended */
    rm_arena gathering;
    rm_batch *gathered;
    size_t gathered_count, gathered_rows, gathered_size;
} worker_state;

struct rm_run_writer {
    size_t largest_inline;
    rm_arena arena;
    rm_env *env;
    const char *folder;
    rm_run **parts;
    size_t part_count;
    worker_state *workers;
    unsigned worker_count;
    rm_syncer syncer;

    pthread_mutex_t mutex; /* for the fields below */
    uint64_t id;
    rm_file lock; /* held from the first file on */
    uint32_t files;
    const rm_cluster *cluster; /* if executors write parts */
};

static int compare_ids(const void *a, const void *b)
{
    const uint32_t x = ((const rm_stored_column *)a)->id, y = ((const rm_stored_column *)b)->id;
    return (x > y) - (x < y);
}

static rowmill_status set_up(rm_run_writer *self, const rm_layout *layout, const uint32_t *ids,
                             uint32_t width, unsigned workers, rowmill_error *err)
{
    rm_stored_column *columns;
    bool has_maps = false;

    RM_NEED(self->folder = rm_arena_copy(&self->arena, rm_text(self->folder)));
    RM_NEW_ZERO(self->parts, &self->arena, self->part_count);
    RM_NEW_ZERO(self->workers, &self->arena, workers);
    RM_NEW(columns, &self->arena, width);
    for (uint32_t c = 0; c < width; c++) {
        columns[c] = (rm_stored_column){.id = c, .place = c};
        if (c < RM_FIRST_CELL)
            continue;
        columns[c].id = ids[c - RM_FIRST_CELL];
        const rm_column *column = rm_layout_column(layout, columns[c].id);
        const rm_codec codec = rm_column_group(layout, column)->codec;
        has_maps |= columns[c].is_map = rm_column_is_map(column);
        if (codec != RM_CODEC_NONE)
            columns[c].compression = codec == RM_CODEC_GZIP ? RM_COMPRESS_ZSTD : RM_COMPRESS_LZ4;
    }
    qsort(columns, width, sizeof *columns, compare_ids);
    for (; self->worker_count < workers; self->worker_count++)
        self->workers[self->worker_count].encoder = (rm_block_encoder){
            .columns = columns, .width = width, .maps = has_maps ? layout : NULL};
    return ROWMILL_OK;
}

rowmill_status rm_run_writer_open(rm_env *env, const char *folder, const rm_layout *layout,
                                  const uint32_t *ids, uint32_t id_count, size_t parts,
                                  unsigned workers, rm_run_writer **out, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_run_writer *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_run_writer){.arena = arena,
                            .env = env,
                            .folder = folder,
                            .largest_inline = LARGEST_INLINE,
                            .part_count = parts,
                            .syncer = RM_SYNCER};
    pthread_mutex_init(&self->mutex, NULL);
    const rowmill_status status = set_up(self, layout, ids, RM_FIRST_CELL + id_count, workers, err);
    if (status == ROWMILL_OK)
        *out = self;
    else
        rm_arena_free(&self->arena);
    return status;
}

/* The lock file tells clean-up that the segments with its id belong to a writer that is alive. */
static rowmill_status take_lock(rm_run_writer *self, rowmill_error *err)
{
    rowmill_status status = ROWMILL_NOT_FOUND;

    /* A clean-up may take the file, or a failed import the folder, before it is locked. */
    for (int tries = 0; tries < 100 && (status == ROWMILL_NOT_FOUND || status == ROWMILL_CONFLICT);
         tries++) {
        self->id = rm_random_id();
        status = rm_create_in_folder(self->env, rm_lock_path(self->folder, self->id).text,
                                     &self->lock, err);
        if (status == ROWMILL_OK)
            status = self->lock.remote ? rm_file_sync(&self->lock, err)
                                       : rm_file_lock(&self->lock, RM_LOCK_EXCLUSIVE, err);
        if (status != ROWMILL_OK)
            rm_file_close(&self->lock);
    }
    return status;
}

static rowmill_status write_out(rm_run_writer *self, worker_state *worker, rowmill_error *err)
{
    rm_buffer *out = &worker->encoder.out;

    if (!worker->file.env) {
        pthread_mutex_lock(&self->mutex);
        const rowmill_status status =
            self->lock.env || self->cluster ? ROWMILL_OK : take_lock(self, err);
        const uint64_t number = self->files++, attempt = self->cluster ? self->cluster->attempt : 0;
        pthread_mutex_unlock(&self->mutex);
        RM_TRY(status);
        if (self->cluster && (number >> FILE_BITS || attempt >> (32 - FILE_BITS)))
            return rm_fail(
                err, ROWMILL_UNSUPPORTED,
                "a job has at most %u Spark tasks, each of which writes at most %u files",
                1U << (32 - FILE_BITS), 1U << FILE_BITS);
        worker->number = (uint32_t)(attempt << FILE_BITS | number);
        RM_TRY(rm_file_create(self->env,
                              rm_segment_path(self->folder, self->id, worker->number).text,
                              &worker->file, err));
    }
    RM_TRY(rm_file_append(&worker->file, rm_buffer_bytes(out), err));
    out->size = 0;
    return ROWMILL_OK;
}

static rowmill_status end_segment(rm_run_writer *self, worker_state *worker, rowmill_error *err)
{
    rm_buffer *out = &worker->encoder.out;
    rm_segment segment = {0};

    if (worker->encoder.block_count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_encode_footer(&worker->encoder, &segment, err));
    segment.size = worker->file.written + out->size;
    if (self->part_count == 1 && !worker->part && segment.size <= self->largest_inline) {
        segment.contents = rm_buffer_bytes(out);
        out->size = 0;
    } else {
        RM_TRY(write_out(self, worker, err));
        segment.writer = self->id;
        segment.number = worker->number;
        RM_TRY(rm_syncer_add(&self->syncer, &worker->file, err));
    }
    if (!worker->part)
        RM_TRY(rm_run_new(&worker->part, err));
    return rm_run_add(worker->part, &segment, err);
}

static rowmill_status add_block(rm_run_writer *self, worker_state *worker, const rm_batch *writes,
                                const uint32_t *order, uint32_t first, uint32_t count,
                                const rm_block_keys *keys, rowmill_error *err)
{
    RM_TRY(rm_encode_block(&worker->encoder, writes, order, first, count, keys, err));
    if (worker->encoder.out.size >= WRITE_SIZE)
        RM_TRY(write_out(self, worker, err));
    return worker->file.written >= LARGEST_SEGMENT ? end_segment(self, worker, err) : ROWMILL_OK;
}

static rowmill_status add_blocks(rm_run_writer *self, worker_state *worker, const rm_batch *writes,
                                 const uint32_t *order, rowmill_error *err)
{
    const size_t row_size = writes->count ? rm_writes_size(writes) / writes->count : 0;

    for (uint32_t first = 0, count; first < writes->count; first += count) {
        count = rm_block_length(&worker->encoder, writes, order, first, row_size);
        RM_TRY(add_block(self, worker, writes, order, first, count, NULL, err));
    }
    return ROWMILL_OK;
}

static rowmill_status add_gathered(rm_run_writer *self, worker_state *worker, rowmill_error *err)
{
    rm_batch all;

    if (worker->gathered_count == 0)
        return ROWMILL_OK;
    RM_TRY(
        rm_batch_concat(worker->gathered, worker->gathered_count, &worker->gathering, &all, err));
    RM_TRY(add_blocks(self, worker, &all, NULL, err));
    worker->gathered_count = worker->gathered_rows = worker->gathered_size = 0;
    rm_arena_reset(&worker->gathering);
    return ROWMILL_OK;
}

void rm_run_writer_limit_inline(rm_run_writer *writer, size_t size)
{
    writer->largest_inline = size;
}

rowmill_status rm_run_writer_add(rm_run_writer *writer, unsigned worker, const rm_batch *writes,
                                 const uint32_t *order, rowmill_error *err)
{
    RM_TRY(add_gathered(writer, &writer->workers[worker], err));
    return add_blocks(writer, &writer->workers[worker], writes, order, err);
}

rowmill_status rm_run_writer_add_aligned(rm_run_writer *writer, unsigned worker,
                                         const rm_block_keys *keys, const rm_batch *writes,
                                         rowmill_error *err)
{
    RM_TRY(add_gathered(writer, &writer->workers[worker], err));
    return add_block(writer, &writer->workers[worker], writes, NULL, 0, writes->count, keys, err);
}

rowmill_status rm_run_writer_gather(rm_run_writer *writer, unsigned worker, const rm_batch *writes,
                                    rowmill_error *err)
{
    worker_state *state = &writer->workers[worker];
    const size_t size = rm_writes_size(writes);
    rm_batch copy;

    if (writes->count == 0)
        return ROWMILL_OK;
    if (state->gathered_rows + writes->count > RM_BLOCK_ROWS ||
        state->gathered_size + size > RM_BLOCK_BYTES)
        RM_TRY(add_gathered(writer, state, err));
    if (state->gathered_count == 0 &&
        (writes->count > RM_BLOCK_ROWS / 2 || size > RM_BLOCK_BYTES / 2))
        return add_blocks(writer, state, writes, NULL, err);
    RM_TRY(rm_batch_concat(writes, 1, &state->gathering, &copy, err));
    RM_PUSH(state->gathered, state->gathered_count, &state->gathering, copy);
    state->gathered_rows += writes->count;
    state->gathered_size += size;
    return ROWMILL_OK;
}

rowmill_status rm_run_writer_end_part(rm_run_writer *writer, unsigned worker, size_t part,
                                      rowmill_error *err)
{
    worker_state *state = &writer->workers[worker];

    RM_TRY(add_gathered(writer, state, err));
    RM_TRY(end_segment(writer, state, err));
    writer->parts[part] = state->part;
    state->part = NULL;
    return ROWMILL_OK;
}

static rowmill_status copy_segment(rm_run_writer *self, rm_segment_file *from, rm_segment *segment,
                                   rowmill_error *err)
{
    worker_state *worker = self->workers;
    rm_buffer *out = &worker->encoder.out;

    rm_file_close(&from->file);
    RM_TRY(rm_file_open(self->env,
                        rm_segment_path(from->folder, segment->writer, segment->number).text,
                        RM_OPEN_READ, &from->file, err));
    for (uint64_t at = 0; at < segment->size; at += WRITE_SIZE) {
        const size_t size = RM_MIN(segment->size - at, WRITE_SIZE);
        RM_NEED(rm_buffer_room(out, size));
        RM_TRY(rm_file_read(&from->file, at, out->data, out->size = size, err));
        RM_TRY(write_out(self, worker, err));
    }
    segment->writer = self->id;
    segment->number = worker->number;
    return rm_syncer_add(&self->syncer, &worker->file, err);
}

rowmill_status rm_run_writer_adopt(rm_run_writer *writer, const char *folder, const rm_run *run,
                                   rowmill_error *err)
{
    rm_segment_file from = {.folder = folder};
    rowmill_status status = rm_run_new(writer->parts, err);

    for (uint32_t s = 0; status == ROWMILL_OK && s < run->segment_count; s++) {
        rm_segment segment = run->segments[s];
        if (segment.contents.size ||
            (status = copy_segment(writer, &from, &segment, err)) == ROWMILL_OK)
            status = rm_run_add(writer->parts[0], &segment, err);
    }
    rm_file_close(&from.file);
    return status;
}

rowmill_status rm_run_writer_page(rm_run_writer *writer, rowmill_bytes page, rm_run **out,
                                  rowmill_error *err)
{
    worker_state *worker = writer->workers;
    rm_buffer *bytes = &worker->encoder.out;
    rm_segment segment = {.size = RM_HEADER_SIZE + page.size,
                          .footer_size = (uint32_t)page.size,
                          .footer_checksum = rm_checksum(page)};

    *out = NULL;
    if (page.size > INT32_MAX)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "the table's list of imported files is larger than 2 GiB");
    rm_put_header(bytes, RM_SEGMENT_MAGIC);
    rm_put_bytes(bytes, page);
    RM_TRY(rm_buffer_check(bytes, err));
    if (page.size <= LARGEST_INLINE_PAGE) {
        segment.contents = rm_buffer_bytes(bytes);
        bytes->size = 0;
    } else {
        RM_TRY(write_out(writer, worker, err));
        segment.writer = writer->id;
        segment.number = worker->number;
        RM_TRY(rm_syncer_add(&writer->syncer, &worker->file, err));
    }
    RM_TRY(rm_run_new(out, err));
    (*out)->id = rm_random_id();
    return rm_run_add(*out, &segment, err);
}

static rowmill_status sync_files(void *context, rowmill_error *err)
{
    rm_run_writer *writer = context;

    RM_TRY(rm_syncer_finish(&writer->syncer, err));
    return writer->files ? rm_fs_sync_folder(writer->env, writer->folder, err) : ROWMILL_OK;
}

/* Executors write under the coordinator's lock. One that does not see it has another folder. */
static rowmill_status brief(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_run_writer *self = context;
    rm_file_info info;

    (void)share;
    if (wire->sends && !self->lock.env)
        RM_TRY(take_lock(self, err));
    self->id = rm_wire_number(wire, self->id);
    rm_wire_same(wire, self->part_count);
    for (uint32_t c = 0; c < self->workers->encoder.width; c++)
        rm_wire_same(wire, self->workers->encoder.columns[c].id);
    return wire->receives && !rm_is_remote(self->folder)
               ? rm_fs_stat(self->env, rm_lock_path(self->folder, self->id).text, &info, err)
               : ROWMILL_OK;
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_run_writer *self = context;

    (void)share;
    for (size_t p = 0;; p++) {
        while (wire->sends && p < self->part_count && !self->parts[p])
            p++;
        if ((p = rm_wire_number(wire, p)) >= self->part_count || wire->in.failed)
            return ROWMILL_OK;
        if (wire->sends)
            rm_put_run(&wire->out, self->parts[p]);
        else
            RM_TRY(rm_get_run(&wire->in, &self->parts[p], err));
    }
}

void rm_stage_writes(rm_stage *stage, const rm_runtime *runtime, rm_run_writer *writer)
{
    if (!rm_is_executor(runtime) && !rm_stage_leaves(runtime, stage))
        return;
    writer->cluster = runtime->cluster;
    rm_stage_join(stage, (rm_party){writer, brief, sync_files, pool, NULL});
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Removes what executors wrote, apart from the parts if those are kept. */
static rowmill_status remove_attempts(rm_run_writer *self, bool keeps_parts, rowmill_error *err)
{
    uint32_t *kept = NULL;
    size_t count = 0;
    rm_listing files;

    for (size_t p = 0; keeps_parts && p < self->part_count; p++)
        for (uint32_t s = 0; self->parts[p] && s < self->parts[p]->segment_count; s++)
            RM_PUSH(kept, count, &self->arena, self->parts[p]->segments[s].number);
    if (count)
        qsort(kept, count, sizeof *kept, compare_numbers);
    RM_TRY(rm_fs_list(self->env, self->folder, &self->arena, &files, err));
    for (size_t f = 0; f < files.count; f++) {
        const char *dash = strchr(files.names[f], '-');
        const uint32_t number = dash ? (uint32_t)strtoul(dash + 1, NULL, 10) : 0;
        const rm_path path = rm_segment_path(self->folder, self->id, number);

        if (number >> FILE_BITS && strcmp(rm_path_name(path.text), files.names[f]) == 0 &&
            !(count && bsearch(&number, kept, count, sizeof *kept, compare_numbers)))
            RM_TRY(rm_fs_remove(self->env, path.text, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_run_writer_finish(rm_run_writer *writer, rm_run **out, rowmill_error *err)
{
    rm_run *run;

    *out = NULL;
    RM_TRY(sync_files(writer, err));
    RM_TRY(rm_run_new(&run, err));
    run->id = rm_random_id();
    rowmill_status status = ROWMILL_OK;
    for (size_t p = 0; p < writer->part_count; p++)
        for (uint32_t s = 0;
             status == ROWMILL_OK && writer->parts[p] && s < writer->parts[p]->segment_count; s++)
            status = rm_run_add(run, &writer->parts[p]->segments[s], err);
    if (status == ROWMILL_OK && run->segment_count)
        *out = run;
    else
        rm_run_release(run);
    return status;
}

void rm_run_writer_close(rm_run_writer *writer, rm_outcome outcome)
{
    bool tidy = outcome != RM_MAYBE_COMMITTED;
    rowmill_error ignored;

    if (!writer)
        return;
    if (writer->cluster && writer->lock.env)
        tidy &= remove_attempts(writer, outcome != RM_NOT_COMMITTED, &ignored) == ROWMILL_OK &&
                writer->cluster->failure.status == ROWMILL_OK; /* or some may still be at work */
    for (unsigned w = 0; w < writer->worker_count; w++) {
        rm_block_encoder_free(&writer->workers[w].encoder);
        rm_file_close(&writer->workers[w].file);
        rm_run_release(writer->workers[w].part);
        rm_arena_free(&writer->workers[w].gathering);
    }
    rm_syncer_close(&writer->syncer);
    for (size_t p = 0; p < writer->part_count; p++)
        rm_run_release(writer->parts[p]);
    for (uint32_t n = 0; writer->lock.env && outcome == RM_NOT_COMMITTED && n < writer->files; n++)
        tidy &= rm_fs_remove(writer->env, rm_segment_path(writer->folder, writer->id, n).text,
                             &ignored) == ROWMILL_OK;
    /* A lock file that is left behind makes the next clean-up look for strays. */
    if (writer->lock.env && tidy)
        rm_fs_remove(writer->env, writer->lock.path, &ignored);
    rm_file_close(&writer->lock);
    rm_arena_free(&writer->arena);
}
