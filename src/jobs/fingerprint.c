#include "jobs/fingerprint.h"

#include "base/cpu.h"
#include "base/hash.h"

#include <stdlib.h>

/* Stored ledgers depend on these two. */
#define BLOCK (256 * RM_KIB)
#define ANCHOR_SIZE 256
#define BLOCKS_PER_TASK 16

typedef struct task {
    rm_fingerprint *file;
    uint64_t first_block;
} task;

typedef struct hasher {
    rm_env *env;
    task *tasks;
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
    return rm_checksum(
        rm_bytes(start.data, content->newline ? end : RM_MIN(end, content->start + 4)));
}

static rowmill_status hash_blocks(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const hasher *self = context;
    rm_fingerprint *file = self->tasks[index].file;
    const uint64_t first = self->tasks[index].first_block, end = file->content.end;
    rowmill_status status = ROWMILL_OK;
    rm_file open = {0};

    for (uint64_t block = first;
         status == ROWMILL_OK && block < first + BLOCKS_PER_TASK && block * BLOCK < end; block++) {
        const rowmill_bytes bytes = {self->buffers[worker], RM_MIN(BLOCK, end - block * BLOCK)};
        if ((status = rm_source_read(self->env, file->content.source, &open, block * BLOCK,
                                     self->buffers[worker], bytes.size, err)) != ROWMILL_OK)
            break;
        file->blocks[block] = digest_of(file, bytes);
        if (block == 0)
            file->anchor = anchor_of(&file->content, bytes);
    }
    rm_file_close(&open);
    return status;
}

rowmill_status rm_take_fingerprints(rm_runtime *runtime, rm_fingerprint *files, size_t count,
                                    rm_arena *arena, rowmill_error *err)
{
    hasher self = {.env = runtime->env};
    size_t task_count = 0;
    uint64_t largest = 0;

    for (rm_fingerprint *file = files; file < files + count; file++) {
        const size_t blocks = rm_divide_up(file->content.end, BLOCK);
        RM_NEW(file->blocks, arena, blocks);
        for (uint64_t first = 0; first < blocks; first += BLOCKS_PER_TASK)
            RM_PUSH(self.tasks, task_count, arena, ((task){file, first}));
        largest = RM_MAX(largest, file->content.end);
    }
    const rm_arena_mark mark = rm_arena_save(arena);
    RM_NEW(self.buffers, arena, runtime->threads);
    for (size_t w = 0; w < RM_MIN(runtime->threads, task_count); w++)
        RM_NEW(self.buffers[w], arena, RM_MIN(largest, BLOCK));
    RM_TRY(rm_run_stage(runtime, "comparing with earlier imports", task_count, hash_blocks, &self,
                        err));
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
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
