#include "jobs/fingerprint.h"

#include "base/cpu.h"
#include "base/hash.h"

#include <stdlib.h>

/* Stored ledgers depend on these two. */
#define BLOCK RM_OBSERVED_BLOCK
#define ANCHOR_SIZE 256
#define BLOCKS_PER_TASK 64
#define HASHING "hashing"

typedef struct task {
    const rm_fingerprint *file;
    uint64_t first_block, end_block;
    uint64_t *anchor; /* to set, or NULL */
} task;

typedef struct hasher {
    rm_env *env;
    rm_arena *arena;
    const rm_fingerprint *input; /* its first file, on a cluster */
    task *tasks;
    size_t count;
    char **buffers; /* for each worker */
} hasher;

RM_INLINE uint32_t count_newlines_body(rowmill_bytes text, char newline)
{
    uint32_t count = 0;

    for (size_t at = 0; at < text.size; at += 16384) {
        uint16_t part = 0;
        for (size_t i = at, end = RM_MIN(at + 16384, text.size); i < end; i++)
            part += text.data[i] == newline;
        count += part;
    }
    return count;
}
RM_VECTORISED(uint32_t, return, count_newlines, (rowmill_bytes text, char newline), (text, newline))

static rm_digest digest_of(const rm_fingerprint *file, rowmill_bytes bytes)
{
    return (rm_digest){
        rm_checksum(bytes),
        count_newlines(bytes, (char)(file->content.newline ? file->content.newline : '\n'))};
}

static uint64_t anchor_of(const rm_file_content *content, rowmill_bytes start)
{
    size_t end = RM_MIN(content->start, start.size);

    for (const size_t most = RM_MIN(end + ANCHOR_SIZE, start.size); end < most; end++)
        if (content->newline && (start.data[end] == '\n' || start.data[end] == '\r'))
            break;
    /* Where records are not lines, a first one may end sooner than that. */
    return rm_checksum(rm_bytes(
        start.data, content->newline
                        ? end
                        : RM_MIN(end, content->start + RM_MAX(content->shortest_record, 4))));
}

static rowmill_status hash_blocks(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const hasher *self = context;
    const task *own = &self->tasks[index];
    const rm_fingerprint *file = own->file;
    rowmill_status status = ROWMILL_OK;
    char *buffer = self->buffers[worker];
    rm_file open = {0};

    for (uint64_t block = own->first_block; block < own->end_block; block++) {
        const rowmill_bytes bytes = {buffer, RM_MIN(BLOCK, file->content.end - block * BLOCK)};
        if (file->is_hashed[block])
            continue;
        if ((status = rm_source_read(self->env, file->content.source, &open, block * BLOCK, buffer,
                                     bytes.size, err)) != ROWMILL_OK)
            break;
        file->blocks[block] = digest_of(file, bytes);
        file->is_hashed[block] = true;
        if (own->anchor)
            *own->anchor = anchor_of(&file->content, bytes);
    }
    rm_file_close(&open);
    return status;
}

/* Passes each stretch of hashed blocks, and then an empty one. */
static void wire_blocks(rm_wire *wire, const rm_fingerprint *file)
{
    const uint64_t blocks = rm_divide_up(file->content.end, BLOCK);

    for (uint64_t first = 0, end = 0;; first = end) {
        const bool *next =
            wire->sends ? memchr(file->is_hashed + first, true, blocks - first) : NULL;

        for (end = first = next ? (uint64_t)(next - file->is_hashed) : blocks;
             end < blocks && file->is_hashed[end];)
            end++;
        first = rm_wire_number(wire, first);
        end = first + rm_wire_number(wire, end - first);
        if (first >= end || end > blocks)
            return;
        rm_wire_plain(wire, file->blocks + first, (end - first) * sizeof *file->blocks);
        memset(file->is_hashed + first, true, end - first);
    }
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const rm_fingerprint *files = context;

    (void)share, (void)err;
    for (const rm_fingerprint *file = files;; file++) {
        while (wire->sends && file->number &&
               !memchr(file->is_hashed, true, rm_divide_up(file->content.end, BLOCK)))
            file++;
        const size_t number = rm_wire_number(wire, wire->sends ? file->number : 0);
        if (number == 0)
            return ROWMILL_OK;
        wire_blocks(wire, file = &files[number - 1]);
    }
}

rm_party rm_fingerprints_as_party(rm_fingerprint *files)
{
    return (rm_party){files, .pool = pool};
}

static rowmill_status brief_hashing(void *context, rm_wire *wire, rm_share share,
                                    rowmill_error *err)
{
    hasher *self = context;

    (void)share;
    RM_WIRE_LIST(wire, self->tasks, self->count, self->arena);
    for (task *own = self->tasks; own < self->tasks + self->count; own++) {
        const size_t number = rm_wire_number(wire, own->file ? own->file->number : 0);

        own->file = wire->receives ? &self->input[number - 1] : own->file;
        own->first_block = rm_wire_number(wire, own->first_block);
        own->end_block = own->first_block + rm_wire_number(wire, own->end_block - own->first_block);
    }
    return ROWMILL_OK;
}

/* `file` is any of those that the tasks are about. */
static rowmill_status run_tasks(rm_runtime *runtime, const rm_fingerprint *file, task *tasks,
                                size_t count, rm_arena *arena, rowmill_error *err)
{
    hasher self = {runtime->env, arena, file && file->number ? file - (file->number - 1) : NULL,
                   tasks,        count, NULL};
    rm_stage stage = rm_stage_of(HASHING, count, hash_blocks, &self);

    RM_NEW(self.buffers, arena, runtime->threads);
    for (size_t w = 0; w < RM_MIN(runtime->threads, count); w++)
        RM_NEW(self.buffers[w], arena, BLOCK);
    for (size_t t = 0; tasks && t < count; t++)
        for (uint64_t block = tasks[t].first_block; block < tasks[t].end_block; block++)
            stage.size += tasks[t].file->is_hashed[block] ? 0 : BLOCK;
    stage.stays = !self.input || stage.size < RM_WORTH_SPREADING;
    rm_stage_join(&stage, (rm_party){&self, .brief = brief_hashing});
    rm_stage_join(&stage, rm_fingerprints_as_party((rm_fingerprint *)self.input));
    return count ? rm_spread(runtime, &stage, err) : ROWMILL_OK;
}

rowmill_status rm_start_fingerprints(rm_runtime *runtime, rm_fingerprint *files, size_t count,
                                     rm_arena *arena, rowmill_error *err)
{
    task *tasks;

    RM_NEW(tasks, arena, count);
    for (size_t f = 0; f < count; f++) {
        const size_t blocks = rm_divide_up(files[f].content.end, BLOCK);
        RM_NEW(files[f].blocks, arena, blocks);
        RM_NEW_ZERO(files[f].is_hashed, arena, blocks);
        tasks[f] = (task){&files[f], 0, blocks > 0, &files[f].anchor};
    }
    if (rm_is_executor(runtime))
        return run_tasks(runtime, files, NULL, RM_AS_BRIEFED, arena, err);
    RM_TRY(run_tasks(runtime, NULL, tasks, count, arena, err));
    /* Such files are no copies of each other, whatever they hold. */
    for (size_t f = 0; f < count; f++)
        if (files[f].content.is_one_record)
            files[f].anchor = rm_checksum(rm_text(files[f].content.source->path));
    return ROWMILL_OK;
}

void rm_fingerprint_text(void *context, size_t file, uint64_t offset, rowmill_bytes text)
{
    const rm_fingerprint *own = (const rm_fingerprint *)context + file;

    for (uint64_t block = rm_divide_up(offset, BLOCK); block * BLOCK < own->content.end; block++) {
        const uint64_t start = block * BLOCK, end = RM_MIN(start + BLOCK, own->content.end);
        if (end > offset + text.size)
            return;
        if (!own->is_hashed[block])
            own->blocks[block] =
                digest_of(own, rm_bytes(text.data + (start - offset), end - start));
        own->is_hashed[block] = true;
    }
}

static rowmill_status finish(rm_runtime *runtime, const rm_fingerprint *files, size_t count,
                             const bool *wanted, rm_arena *arena, rowmill_error *err)
{
    task *tasks = NULL;
    size_t task_count = 0;

    for (size_t f = 0; f < count; f++) {
        const uint64_t blocks =
            !wanted || wanted[f] ? rm_divide_up(files[f].content.end, BLOCK) : 0;
        for (uint64_t first = 0; first < blocks; first += BLOCKS_PER_TASK) {
            const uint64_t end = RM_MIN(first + BLOCKS_PER_TASK, blocks);
            const bool *hashed = files[f].is_hashed,
                       *from = memchr(hashed + first, false, end - first),
                       *last = memrchr(hashed + first, false, end - first);
            if (from)
                RM_PUSH(tasks, task_count, arena,
                        ((task){&files[f], (uint64_t)(from - hashed), (uint64_t)(last + 1 - hashed),
                                NULL}));
        }
    }
    return run_tasks(runtime, files, tasks, task_count, arena, err);
}

rowmill_status rm_finish_fingerprints(rm_runtime *runtime, const rm_fingerprint *files,
                                      size_t count, const bool *wanted, rowmill_error *err)
{
    rm_arena arena = {0};
    const rowmill_status status = finish(runtime, files, count, wanted, &arena, err);

    rm_arena_free(&arena);
    return status;
}

static void chain(rm_digest *total, rm_digest block)
{
    const uint64_t both[] = {total->hash, block.hash};

    *total = (rm_digest){rm_checksum(rm_bytes((const char *)both, sizeof both)),
                         total->lines + block.lines};
}

rowmill_status rm_digest_at(rm_env *env, const rm_fingerprint *file, uint64_t offset,
                            rm_digest *out, bool *at_record_end, rowmill_error *err)
{
    const bool is_end = offset == file->content.end;
    const uint64_t whole = is_end ? rm_divide_up(offset, BLOCK) : (offset - 1) / BLOCK,
                   rest = is_end ? 0 : offset - whole * BLOCK;
    rm_file open = {0};
    char *bytes;

    *out = (rm_digest){0};
    *at_record_end = true;
    for (uint64_t block = 0; block < whole; block++)
        chain(out, file->blocks[block]);
    if (is_end)
        return ROWMILL_OK;
    RM_NEED(bytes = malloc(rest + 1));
    const rowmill_status status =
        rm_source_read(env, file->content.source, &open, whole * BLOCK, bytes, rest + 1, err);
    if (status == ROWMILL_OK) {
        const char newline = file->content.newline;
        chain(out, digest_of(file, rm_bytes(bytes, rest)));
        *at_record_end =
            !newline || bytes[rest - 1] == newline || bytes[rest] == newline || bytes[rest] == '\r';
    }
    rm_file_close(&open);
    free(bytes);
    return status;
}
