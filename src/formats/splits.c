/* Cuts files into splits. A newline may lie inside quotes, which only the text before it can tell.
 * So each stretch is surveyed both ways, in parallel, and the results are then chained. */
#include "formats/input_state.h"

#include <inttypes.h>

#define PIECE (128 * RM_KIB)
#define LINE_PIECE (4 * RM_KIB)

/* The lines that start from `from` up to `to`. */
typedef struct stretch {
    rm_text_file *file;
    uint64_t from, to;
    uint64_t start; /* of its first line */
    rm_csv_survey survey;
} stretch;

typedef struct planner {
    rm_input *input;
    stretch *stretches;
    size_t count;
} planner;

static rowmill_status survey_stretch(void *context, size_t index, unsigned number,
                                     rowmill_error *err)
{
    const planner *self = context;
    rm_input_worker *worker = &self->input->workers[number];
    stretch *part = &self->stretches[index];
    const rm_text_file *file = part->file;
    const rm_csv_syntax syntax = file->dialect.syntax;
    bool started = part->from == file->dialect.data_start, ended = false;
    char *piece;

    rm_csv_survey_start(&part->survey);
    part->start = part->from;
    if (started && part->to == file->source.size)
        return ROWMILL_OK;
    rm_arena_reset(&worker->scratch);
    RM_NEW(piece, &worker->scratch, PIECE);
    for (uint64_t at = part->from - !started;
         !ended && at < file->source.size && (started || at < part->to - 1);) {
        const bool within = at < part->to - 1;
        const size_t size =
            within ? RM_MIN(PIECE, part->to - 1 - at) : RM_MIN(LINE_PIECE, file->source.size - at);
        rowmill_bytes text = {piece, size};

        RM_TRY(rm_source_read(self->input->runtime->env, &file->source, &worker->open, at, piece,
                              size, err));
        const char *newline = started && within ? NULL : memchr(piece, syntax.newline, size);
        if (newline && started) {
            text.size = (size_t)(newline + 1 - piece);
            ended = true;
        } else if (newline) {
            text = rm_bytes_from(text, (size_t)(newline + 1 - piece));
            part->start = at + size - text.size;
            started = true;
        }
        if (started)
            rm_csv_survey_add(&part->survey, text, syntax);
        at += size;
    }
    return ROWMILL_OK;
}

/* Ends the latest split at `end`, and starts the next one there. */
static rowmill_status cut(rm_input *input, rm_split *open, uint64_t end, uint64_t line,
                          size_t split_size, rowmill_error *err)
{
    open->size = end - open->offset;
    if (open->size > RM_RECORD_LIMIT + 2 * split_size)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s:%" PRIu64 ": a record on or soon after this line is longer than the "
                       "limit of %zu MiB; a quote may never be closed",
                       open->file->source.name, open->line, RM_RECORD_LIMIT / RM_MIB);
    if (open->size)
        RM_PUSH(input->splits, input->split_count, &input->arena, *open);
    *open = (rm_split){open->file, end, 0, line};
    return ROWMILL_OK;
}

static rowmill_status chain(rm_input *input, const stretch *parts, size_t count, size_t split_size,
                            rowmill_error *err)
{
    rm_text_file *file = parts->file;
    rm_split open = {file, file->dialect.data_start, 0, file->dialect.data_line};
    uint64_t line = open.line;
    bool inside = false;

    file->first_split = input->split_count;
    for (const stretch *part = parts; part < parts + count; part++) {
        if (part->survey.size == 0)
            continue;
        if (!inside)
            RM_TRY(cut(input, &open, part->start, line, split_size, err));
        else if (part->survey.first_record)
            RM_TRY(cut(input, &open, part->start + part->survey.first_record,
                       line + part->survey.lines_before_record, split_size, err));
        inside = part->survey.ends_inside[inside];
        line += part->survey.lines;
    }
    RM_TRY(cut(input, &open, file->source.size, line, split_size, err));
    file->split_count = input->split_count - file->first_split;
    return ROWMILL_OK;
}

rowmill_status rm_plan_splits(rm_input *input, rowmill_error *err)
{
    /* Small enough for a core's cache, and for all threads to get some. */
    const size_t split_size =
        rm_clamp(input->size / input->runtime->threads / 4, 128 * RM_KIB, RM_MIB);
    planner self = {.input = input};

    for (size_t f = 0; f < input->file_count; f++) {
        rm_text_file *file = &input->files[f];
        for (uint64_t from = file->dialect.data_start; from < file->source.size; from += split_size)
            RM_PUSH(self.stretches, self.count, &input->arena,
                    ((stretch){.file = file,
                               .from = from,
                               .to = RM_MIN(from + split_size, file->source.size)}));
    }
    RM_TRY(rm_run_stage(input->runtime, "finding records", self.count, survey_stretch, &self, err));
    for (size_t first = 0, end = 0; first < self.count; first = end) {
        while (end < self.count && self.stretches[end].file == self.stretches[first].file)
            end++;
        RM_TRY(chain(input, self.stretches + first, end - first, split_size, err));
    }
    return ROWMILL_OK;
}
