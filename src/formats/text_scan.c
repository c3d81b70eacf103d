#include "formats/text_scan.h"

#include <inttypes.h>

#define HEAD (4 * RM_KIB)
#define WINDOW (128 * RM_KIB)

typedef struct rm_cut {
    uint64_t offset, line;
} rm_cut;

RM_INLINE size_t count_newlines_body(rowmill_bytes text)
{
    enum { BLOCK = 192 }; /* a byte can count this far */
    size_t count = 0, at = 0;

    for (; at + BLOCK <= text.size; at += BLOCK) {
        unsigned char in_block = 0;
        for (size_t i = 0; i < BLOCK; i++)
            in_block += text.data[at + i] == '\n';
        count += in_block;
    }
    for (; at < text.size; at++)
        count += text.data[at] == '\n';
    return count;
}

RM_VECTORISED(size_t, return, count_newlines, (rowmill_bytes text), (text))

size_t rm_count_newlines(rowmill_bytes text)
{
    return count_newlines(text);
}

RM_INLINE uint32_t list_newlines_body(const char *text, size_t from, size_t to, uint32_t *places)
{
    uint32_t count = 0;

    for (size_t at = from; at < to; at += 64) {
        uint64_t found = 0;

        for (size_t lane = 0; lane < 64; lane += sizeof(rm_lanes))
            found |= (uint64_t)rm_lanes_bits(rm_lanes_at(text + at + lane) == '\n') << lane;
        found &= rm_low_bits((unsigned)RM_MIN(to - at, 64));
        uint32_t *out = places + count;
        count += (uint32_t)__builtin_popcountll(found);
        /* Two at a time, whether they are there or not. */
        do {
            for (int turn = 0; turn < 2; turn++, found &= found - 1)
                *out++ = (uint32_t)at + (uint32_t)__builtin_ctzll(found | 1ULL << 63);
        } while (found);
    }
    return count;
}
RM_VECTORISED(uint32_t, return, list_newlines,
              (const char *text, size_t from, size_t to, uint32_t *places),
              (text, from, to, places))

bool rm_lines_scan(rm_lines *lines)
{
    const rm_read_request *request = lines->request;

    for (lines->next = lines->count = 0; lines->count == 0 && lines->scanned < request->size;) {
        const size_t from = lines->scanned;
        lines->scanned = RM_MIN(from + RM_LINES_WINDOW, request->size);
        lines->count = list_newlines(request->text, from, lines->scanned, lines->newlines);
    }
    return lines->count > 0;
}

rowmill_status rm_read_window(const rm_format_worker *worker, const rm_input_file *file,
                              uint64_t offset, size_t size, rowmill_bytes *out, rowmill_error *err)
{
    char *text;

    size = RM_MIN(size, file->data_end - offset);
    RM_NEW(text, worker->scratch, size + 1);
    text[size] = 0;
    *out = rm_bytes(text, size);
    return rm_source_read(worker->runtime->env, &file->source, worker->open, offset, text, size,
                          err);
}

rowmill_status rm_read_head(const rm_format_worker *worker, rm_input_file *file,
                            rowmill_bytes *head, rowmill_error *err)
{
    RM_TRY(rm_read_window(worker, file, 0, HEAD, head, err));
    if (rm_starts_with(*head, rm_text("\xff\xfe")) || rm_starts_with(*head, rm_text("\xfe\xff")))
        return rm_fail(err, ROWMILL_BAD_DATA, "%s:1: the file is not UTF-8; give --encoding=UTF-16",
                       file->source.name);
    if (head->size >= 4 && !head->data[0] != !head->data[1] && !head->data[0] == !head->data[2] &&
        !head->data[1] == !head->data[3])
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s:1: the file is not UTF-8; give --encoding=UTF-16%s", file->source.name,
                       head->data[0] ? "LE" : "BE");
    file->data_start = rm_starts_with(*head, rm_text("\xef\xbb\xbf")) ? 3 : 0;
    *head = rm_bytes_from(*head, file->data_start);
    return ROWMILL_OK;
}

rowmill_status rm_find_cuts(const rm_format_worker *worker, const rm_input_file *file,
                            rm_cut_fn cut, void *context, rm_cuts *out, rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(worker->scratch);
    rm_cut at = {file->data_start, file->data_line};

    *out = (rm_cuts){0};
    for (size_t size = WINDOW; at.offset < file->data_end;) {
        rowmill_bytes text;
        size_t used = 0;

        RM_TRY(rm_check_cancelled(worker->runtime, err));
        rm_arena_rewind(worker->scratch, mark);
        RM_TRY(rm_read_window(worker, file, at.offset, size, &text, err));
        const char *fault =
            cut(context, text, at.offset, at.offset + text.size == file->data_end, &used);
        at.offset += used;
        at.line += count_newlines(rm_bytes(text.data, used));
        if (fault)
            return rm_fail(err, ROWMILL_BAD_DATA, "%s:%" PRIu64 ": %s", file->source.name, at.line,
                           fault);
        if (used == 0 && size >= RM_RECORD_LIMIT)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "%s:%" PRIu64 ": the record that starts here is never closed, or is "
                           "longer than the limit of %zu MiB",
                           file->source.name, at.line, RM_RECORD_LIMIT / RM_MIB);
        size = used ? WINDOW : RM_MIN(4 * size, RM_RECORD_LIMIT);
        if (used)
            RM_PUSH(out->items, out->count, worker->lasting, at);
    }
    rm_arena_rewind(worker->scratch, mark);
    return ROWMILL_OK;
}

rowmill_status rm_split_at_cuts(const rm_format_worker *worker, const rm_input_file *file,
                                uint64_t from, uint64_t line, size_t size, rm_split_fn add,
                                void *context, rowmill_error *err)
{
    const rm_cuts *cuts = file->state;

    (void)worker;
    for (size_t c = 0; c < cuts->count && cuts->items[c].offset < file->data_end; c++) {
        const rm_cut cut = cuts->items[c];
        if (cut.offset + WINDOW / 2 < from + size || cut.offset <= from)
            continue;
        RM_TRY(add(context, from, cut.offset - from, line, err));
        from = cut.offset;
        line = cut.line;
    }
    return add(context, from, file->data_end - from, line, err);
}
