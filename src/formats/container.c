#include "formats/container.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIRST_HEAD (4 * RM_KIB)
#define HEADER_LIMIT (16 * RM_MIB)
#define LEAST_WINDOW 256
#define WINDOW (64 * RM_KIB)

rowmill_status rm_container_state_of(const rm_format_worker *worker, size_t builders,
                                     rm_container_state **out, rowmill_error *err)
{
    if (!*worker->state)
        RM_NEED(*worker->state = calloc(1, sizeof **out));
    rm_container_state *state = *out = *worker->state;
    if (state->builder_count < builders) {
        rm_builder *more = realloc(state->builders, builders * sizeof *more);
        RM_NEED(more);
        state->builders = more;
        while (state->builder_count < builders)
            more[state->builder_count++] = (rm_builder){0};
    }
    for (size_t i = 0; i < builders; i++)
        rm_builder_clear(&state->builders[i]);
    state->plain.size = 0;
    return ROWMILL_OK;
}

void rm_container_release(void *state)
{
    rm_container_state *self = state;

    for (size_t i = 0; i < self->builder_count; i++)
        rm_builder_free(&self->builders[i]);
    rm_block_coder_free(&self->coder);
    rm_buffer_free(&self->plain);
    free(self->builders);
    free(self);
}

rowmill_status rm_container_expand(rm_container_state *state, rm_block_codec codec,
                                   rowmill_bytes block, rowmill_error *err)
{
    if (state->plain.size > 2 * RM_BLOCK_LIMIT)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the blocks just before it expand to more than the limit of %zu MiB",
                       2 * RM_BLOCK_LIMIT / RM_MIB);
    return rm_block_expand(&state->coder, codec, block, &state->plain, err);
}

rowmill_status rm_container_open(const rm_format_worker *worker, rm_input_file *file,
                                 const char *what, rowmill_bytes magic, rm_header_fn read_header,
                                 rowmill_error *err)
{
    for (size_t wanted = FIRST_HEAD;; wanted *= 8) {
        const size_t size = RM_MIN(wanted, file->source.size);
        char *head;

        RM_NEW(head, worker->scratch, size);
        RM_TRY(
            rm_source_read(worker->runtime->env, &file->source, worker->open, 0, head, size, err));
        rm_parser in = rm_parser_of(rm_bytes(head, size));
        if (!rm_equal(rm_get_bytes(&in, magic.size), magic))
            return rm_fail(err, ROWMILL_BAD_DATA, "%s is %snot %s", file->source.name,
                           size ? "" : "empty, so it is ", what);
        rowmill_status status = read_header(worker, file, &in, err);
        if (in.failed && size < file->source.size && size < HEADER_LIMIT)
            continue;
        if (in.failed)
            status = rm_fail(err, ROWMILL_BAD_DATA,
                             "the header is damaged, cut off, or over the limit of %zu MiB",
                             HEADER_LIMIT / RM_MIB);
        if (status != ROWMILL_OK)
            rm_error_prefix(err, "%s: ", file->source.name);
        file->data_start = (uint64_t)(in.at - head);
        return status;
    }
}

static rowmill_status read_at(const rm_skim *skim, uint64_t offset, char *to, size_t size,
                              rowmill_error *err)
{
    return rm_source_read(skim->worker->runtime->env, &skim->file->source, skim->worker->open,
                          offset, to, size, err);
}

rowmill_status rm_skim_peek(rm_skim *skim, size_t size, rm_parser *out, rowmill_error *err)
{
    const uint64_t left = skim->file->data_end - skim->at;
    const uint64_t window_end = skim->window_at + skim->window_size;

    if (skim->at + RM_MIN(size, left) > window_end) {
        /* Small blocks are read through, and large ones stepped over. */
        const bool near = skim->at < window_end + FIRST_HEAD / 2;
        skim->window_size =
            RM_MIN(rm_clamp(near ? 2 * skim->window_size : 0, LEAST_WINDOW, WINDOW), left);
        skim->window_at = skim->at;
        RM_TRY(rm_check_cancelled(skim->worker->runtime, err));
        RM_TRY(read_at(skim, skim->at, skim->window, skim->window_size, err));
    }
    *out = rm_parser_of(
        rm_bytes_from(rm_bytes(skim->window, skim->window_size), skim->at - skim->window_at));
    return ROWMILL_OK;
}

rowmill_status rm_skim_pass(rm_skim *skim, const rm_parser *in, uint64_t more, rowmill_error *err)
{
    skim->at = skim->window_at + (uint64_t)(in->at - skim->window);
    if (in->failed || more > skim->file->data_end - skim->at)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the file ends inside it, so it is cut off or damaged");
    skim->at += more;
    return more > RM_BLOCK_LIMIT ? rm_block_too_large(err) : ROWMILL_OK;
}

rowmill_status rm_skim_sync(rm_skim *skim, const char *sync, rowmill_error *err)
{
    rm_parser in;

    RM_TRY(rm_skim_peek(skim, RM_SYNC_SIZE, &in, err));
    if (!rm_equal(rm_get_bytes(&in, RM_SYNC_SIZE), rm_bytes(sync, RM_SYNC_SIZE)) && !in.failed)
        return rm_fail(err, ROWMILL_BAD_DATA, "it is damaged: its sync marker is not the header's");
    return rm_skim_pass(skim, &in, 0, err);
}

rowmill_status rm_skim_measure(rm_skim *skim, rm_block_codec codec, size_t size, rowmill_error *err)
{
    rm_container_state *state;
    char *block;

    RM_TRY(rm_container_state_of(skim->worker, 0, &state, err));
    RM_NEW(block, skim->worker->scratch, size);
    RM_TRY(read_at(skim, skim->at - size, block, size, err));
    RM_TRY(rm_container_expand(state, codec, rm_bytes(block, size), err));
    skim->expanded += state->plain.size + 1;
    return ROWMILL_OK;
}

/* Writers end a block at a set size before compression, so the first stands for the others. A split
 * also ends at so many records, since even one byte of each becomes a word in a column. */
rowmill_status rm_container_split(const rm_format_worker *worker, const rm_input_file *file,
                                  rm_skim_fn skim_block, uint64_t from, size_t size,
                                  rm_split_fn add, void *context, rowmill_error *err)
{
    rm_skim skim = {.worker = worker, .file = file, .at = file->data_start};
    uint64_t start = from, first = 1, records = 0, weight = 0;

    RM_NEW(skim.window, worker->scratch, WINDOW);
    while (skim.at < file->data_end) {
        const uint64_t block = skim.at;
        RM_TRY(rm_container_fault(file, block, skim_block(&skim, err), err));
        if (skim.count > RM_BLOCK_LIMIT)
            return rm_container_fault(file, block, rm_block_too_large(err), err);
        if (block < from) {
            first += skim.count;
            continue;
        }
        records += skim.count;
        weight += RM_MAX(skim.at - block, skim.expanded);
        if (weight >= size || records >= size / 16 || skim.at == file->data_end) {
            RM_TRY(add(context, start, skim.at - start, first, err));
            start = skim.at;
            first += records;
            records = weight = 0;
        }
    }
    return ROWMILL_OK;
}

rowmill_status rm_container_fault(const rm_input_file *file, uint64_t offset, rowmill_status status,
                                  rowmill_error *err)
{
    if (status == ROWMILL_BAD_DATA || status == ROWMILL_UNSUPPORTED)
        rm_error_prefix(err, "%s: block at byte %" PRIu64 ": ", file->source.name, offset);
    return status;
}

rm_type rm_declared_type(const rm_read_request *request, uint32_t column)
{
    const rm_wanted *use = request->uses ? request->uses[column] : NULL;

    return use && use->reading == RM_READ_DECLARED ? use->type : RM_TYPE_NULL;
}

rowmill_status rm_not_text(const char *field, rowmill_bytes value, rowmill_error *err)
{
    const rm_excerpt name = rm_excerpt_of(rm_text(field));

    return rm_fail(
        err, ROWMILL_BAD_DATA,
        "field \"%s\" holds \"%s\", which is not UTF-8; --types=%s:bytes keeps it as it is",
        name.text, rm_excerpt_of(value).text, name.text);
}
