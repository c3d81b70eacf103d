/* Cuts files into splits. A newline may lie inside quotes, which only the text before it can tell.
 * Where there seem to be no quotes, the guess is that none does, and reading checks it. Otherwise
 * each stretch is surveyed both ways, in parallel, and the results are then chained. */
#include "formats/input_state.h"

#include "formats/text_scan.h"

#include <inttypes.h>

#define PIECE (128 * RM_KIB)
#define PROBE (8 * RM_KIB)
#define PROBED_EVERY 256
#define LINE_PIECE (4 * RM_KIB)
#define SHORTEST_RECORD 2 /* {} */

/* The lines that start from `from` up to `to`. */
typedef struct stretch {
    rm_opened_file *file;
    uint64_t from, to;
    uint64_t start; /* of its first line */
    rm_csv_survey survey;
} stretch;

typedef struct planner {
    rm_input *input;
    stretch *stretches;
    size_t count, split_size;
    atomic_bool gave_up; /* on guessing */
} planner;

static rowmill_status survey_stretch(const rm_format_worker *worker, stretch *part,
                                     rowmill_error *err)
{
    const rm_opened_file *file = part->file;
    const rm_csv_syntax syntax = file->as_read.syntax;
    bool started = part->from == file->from, ended = false;
    char *piece;

    rm_csv_survey_start(&part->survey);
    part->start = part->from;
    if (started && part->to == file->as_read.data_end)
        return ROWMILL_OK;
    RM_NEW(piece, worker->scratch, PIECE);
    for (uint64_t at = part->from - !started;
         !ended && at < file->as_read.data_end && (started || at < part->to - 1);) {
        const bool within = at < part->to - 1;
        const size_t size = within ? RM_MIN(PIECE, part->to - 1 - at)
                                   : RM_MIN(LINE_PIECE, file->as_read.data_end - at);
        rowmill_bytes text = {piece, size};

        RM_TRY(rm_source_read(worker->runtime->env, &file->as_read.source, worker->open, at, piece,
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

/* Moves *at to the start of the next line. It is in doubt where quotes are near, or lines are
 * long. */
static rowmill_status probe(const rm_format_worker *worker, const rm_input_file *file, uint64_t *at,
                            bool *is_in_doubt, rowmill_error *err)
{
    const size_t size = RM_MIN(PROBE, file->data_end - *at);
    char piece[PROBE];

    RM_TRY(
        rm_source_read(worker->runtime->env, &file->source, worker->open, *at, piece, size, err));
    const char *newline = memchr(piece, file->syntax.newline, size);
    *is_in_doubt = (!newline && *at + size < file->data_end) ||
                   (file->syntax.quote && memchr(piece, file->syntax.quote, size));
    *at += newline ? (size_t)(newline + 1 - piece) : size;
    return ROWMILL_OK;
}

/* To probe all of a remote file would be to fetch it twice, so most is left to the reads. */
static bool is_left_rough(const planner *self, const stretch *part)
{
    const rm_input_file *file = &part->file->as_read;

    return self->input->splits_guessed && !file->format->split && !file->source.spool &&
           (part->from - part->file->from) / self->split_size % PROBED_EVERY &&
           part->to < file->data_end &&
           rm_is_remote(file->source.copy ? file->source.copy : file->source.path);
}

static rowmill_status probe_stretch(planner *self, const rm_format_worker *worker, stretch *part,
                                    rowmill_error *err)
{
    const bool is_first = part->from == part->file->from;
    uint64_t line = part->start = part->from;
    bool is_in_doubt;

    if ((is_first && part->to == part->file->as_read.data_end) || is_left_rough(self, part))
        return ROWMILL_OK;
    RM_TRY(probe(worker, &part->file->as_read, &line, &is_in_doubt, err));
    part->start = is_first ? part->from : line;
    if (is_in_doubt)
        self->gave_up = true;
    return ROWMILL_OK;
}

rowmill_status rm_settle_split(rm_input *input, rm_split *split, unsigned ends, unsigned worker,
                               rowmill_error *err)
{
    const rm_format_worker means = rm_format_worker_of(input, split->file, worker);
    uint64_t places[] = {split->offset, split->offset + split->size};

    for (unsigned end = RM_ROUGH_START; end <= RM_ROUGH_END; end++) {
        bool is_in_doubt = false;

        if (split->rough_ends & ends & end)
            RM_TRY(probe(&means, &split->file->as_read, &places[end - 1], &is_in_doubt, err));
        if (is_in_doubt) {
            input->guess_failed = true;
            return rm_fail(err, ROWMILL_CONFLICT, "%s has to be cut with more care",
                           split->file->as_read.source.name);
        }
    }
    *split = (rm_split){split->file, places[0], places[1] - places[0], split->line,
                        split->rough_ends & ~ends};
    return ROWMILL_OK;
}

static rowmill_status add_split(rm_opened_file *file, rm_split split, rm_arena *arena,
                                rowmill_error *err)
{
    RM_PUSH(file->own_splits, file->split_count, arena, split);
    return ROWMILL_OK;
}

/* Ends the latest split at `end`, and starts the next one there. */
static rowmill_status cut(const planner *self, rm_split *open, uint64_t end, uint64_t line,
                          rowmill_error *err)
{
    open->size = end - open->offset;
    if (open->size > RM_RECORD_LIMIT + 2 * self->split_size)
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "%s:%" PRIu64
            ": a record on or soon after this line is longer than the limit of %zu MiB%s",
            open->file->as_read.source.name, open->line, RM_RECORD_LIMIT / RM_MIB,
            open->file->as_read.syntax.quote ? "; a quote may never be closed" : "");
    if (open->size)
        RM_TRY(add_split(open->file, *open, &self->input->arena, err));
    *open = (rm_split){open->file, end, .line = line};
    return ROWMILL_OK;
}

static rowmill_status chain(const planner *self, const stretch *parts, size_t count,
                            rowmill_error *err)
{
    rm_opened_file *file = parts->file;
    rm_split open = {file, file->from, .line = file->from_line};
    uint64_t line = open.line;
    bool inside = false;

    for (const stretch *part = parts; part < parts + count; part++) {
        if (self->input->splits_guessed && part > parts) {
            open.rough_ends |= is_left_rough(self, part) ? RM_ROUGH_END : 0;
            RM_TRY(cut(self, &open, part->start, 0, err));
            open.rough_ends = is_left_rough(self, part) ? RM_ROUGH_START : 0;
        }
        if (part->survey.size == 0)
            continue;
        if (!inside)
            RM_TRY(cut(self, &open, part->start, line, err));
        else if (part->survey.first_record)
            RM_TRY(cut(self, &open, part->start + part->survey.first_record,
                       line + part->survey.lines_before_record, err));
        inside = part->survey.ends_inside[inside];
        line += part->survey.lines;
    }
    return cut(self, &open, file->as_read.data_end, line, err);
}

typedef struct adder {
    rm_opened_file *file;
    rm_arena *arena;
} adder;

static rowmill_status add_for_format(void *context, uint64_t offset, uint64_t size, uint64_t line,
                                     rowmill_error *err)
{
    const adder *self = context;

    return add_split(self->file, (rm_split){self->file, offset, size, .line = line}, self->arena,
                     err);
}

/* Joins the stretches that no record seems to start in to those before them. */
static rowmill_status chain_starts(rm_input *input, const stretch *parts, size_t count,
                                   rowmill_error *err)
{
    rm_opened_file *file = parts->file;
    uint64_t start = file->from;

    for (const stretch *part = parts + 1; part < parts + count; part++) {
        if (part->start == part->to)
            continue;
        RM_TRY(add_split(file, (rm_split){file, start, part->start - start, .line = 1},
                         &input->arena, err));
        start = part->start;
        input->starts_guessed = true;
    }
    return add_split(file, (rm_split){file, start, file->as_read.data_end - start, .line = 1},
                     &input->arena, err);
}

static bool guesses_starts(const rm_input *input, const rm_opened_file *file)
{
    return file->as_read.format->guess_start && !input->guess_failed;
}

static rowmill_status find_records(void *context, size_t index, unsigned number, rowmill_error *err)
{
    planner *self = context;
    stretch *part = &self->stretches[index];
    rm_opened_file *file = part->file;
    const rm_format_worker worker = rm_format_worker_of(self->input, file, number);

    RM_TRY(rm_ready_file(self->input, file, number, err));
    rm_arena_reset(worker.scratch);
    if (!file->as_read.format->split && self->input->splits_guessed)
        return self->gave_up ? ROWMILL_OK : probe_stretch(self, &worker, part, err);
    if (!file->as_read.format->split)
        return survey_stretch(&worker, part, err);
    if (guesses_starts(self->input, file))
        return part->from == file->from
                   ? ROWMILL_OK
                   : file->as_read.format->guess_start(&worker, &file->as_read, part->from,
                                                       part->to, &part->start, err);
    if (file->split_count)
        return ROWMILL_OK;
    return file->as_read.format->split(&worker, &file->as_read, file->from, file->from_line,
                                       self->split_size, add_for_format,
                                       &(adder){file, worker.lasting}, err);
}

static rowmill_status join_splits(rm_input *input, rowmill_error *err)
{
    input->split_count = input->size = 0;
    for (size_t f = 0; f < input->file_count; f++) {
        rm_opened_file *file = &input->files[f];
        file->first_split = input->split_count;
        for (size_t s = 0; s < file->split_count; s++)
            RM_PUSH(input->splits, input->split_count, &input->arena, file->own_splits[s]);
    }
    for (size_t s = 0; s < input->split_count; s++)
        input->size += input->splits[s].size;
    RM_NEW_ZERO(input->rejected, &input->arena, input->split_count + 1);
    return ROWMILL_OK;
}

static rowmill_status wire_parts(rm_wire *wire, rm_opened_file *file, rm_split **parts,
                                 size_t *count, rm_arena *arena, rowmill_error *err)
{
    RM_WIRE_LIST(wire, *parts, *count, arena);
    rm_wire_plain(wire, *parts, *count * sizeof **parts);
    for (size_t p = 0; p < *count; p++)
        (*parts)[p].file = file;
    return ROWMILL_OK;
}

static rowmill_status pool_stretches(void *context, rm_wire *wire, rm_share share,
                                     rowmill_error *err)
{
    planner *self = context;

    if (rm_wire_gain(wire, self->gave_up))
        self->gave_up = true;
    for (stretch *part = self->stretches + share.first; part < self->stretches + share.end;
         part++) {
        rm_opened_file *file = part->file;

        part->start = part->from + rm_wire_number(wire, part->start - part->from);
        if (!file->as_read.format->split && !self->input->splits_guessed)
            rm_wire_plain(wire, &part->survey, sizeof part->survey);
        else if (file->as_read.format->split && !guesses_starts(self->input, file))
            RM_TRY(wire_parts(wire, file, &file->own_splits, &file->split_count,
                              &self->input->arena, err));
    }
    return ROWMILL_OK;
}

static rowmill_status search_stretches(planner *self, rowmill_error *err)
{
    rm_input *input = self->input;
    rm_stage stage = rm_stage_of(RM_FINDING_RECORDS, self->count, find_records, self);
    const uint64_t request = rm_input_peek_cost(input, 1);

    for (const stretch *part = self->stretches; part < self->stretches + self->count; part++) {
        const rm_opened_file *file = part->file;
        const bool are_lines = !file->as_read.format->split;

        /* Such a format learns more of the file's types as it cuts it. */
        stage.stays |= file->as_read.format->reads_itself;
        if (are_lines ? input->splits_guessed : guesses_starts(input, file))
            stage.size +=
                part->from == file->from || is_left_rough(self, part) ? 0 : RM_MAX(PROBE, request);
        else if (!are_lines || part->to - part->from < file->as_read.data_end - file->from)
            stage.size += part->to - part->from;
    }
    stage.stays |= stage.size < RM_WORTH_SPREADING;
    rm_stage_join(&stage, (rm_party){self, .pool = pool_stretches});
    if (rm_stage_leaves(input->runtime, &stage))
        RM_TRY(rm_agree_on_survey(input, err));
    return rm_spread(input->runtime, &stage, err);
}

rowmill_status rm_plan_splits(rm_input *input, rowmill_error *err)
{
    planner self = {.input = input};

    input->size = input->split_count = 0;
    input->starts_guessed = false;
    for (size_t f = 0; f < input->file_count; f++)
        input->size += input->files[f].as_read.data_end - input->files[f].from;
    /* Small enough for a core's cache, and for all threads to get some. */
    self.split_size =
        rm_clamp(input->size / rm_job_width(input->runtime) / 4, 128 * RM_KIB, RM_MIB) /
        RM_OBSERVED_BLOCK * RM_OBSERVED_BLOCK;
    for (size_t f = 0; f < input->file_count; f++) {
        rm_opened_file *file = &input->files[f];
        const uint64_t end = file->as_read.data_end,
                       step = file->as_read.format->split && !guesses_starts(input, file)
                                  ? end
                                  : self.split_size;

        file->split_count = 0;
        if (file->as_read.format->is_one_record && !file->is_skipped && file->from == end)
            RM_PUSH(self.stretches, self.count, &input->arena, ((stretch){.file = file}));
        for (uint64_t from = file->from; from < end; from += step)
            RM_PUSH(self.stretches, self.count, &input->arena,
                    ((stretch){.file = file, .from = from, .to = RM_MIN(from + step, end)}));
    }
    /* Many rejects would need many lines counted. */
    if (!rm_is_executor(input->runtime))
        input->splits_guessed = !input->guess_failed && input->options->max_rejects == 0;
    RM_TRY(search_stretches(&self, err));
    if (self.gave_up) {
        input->splits_guessed = false;
        RM_TRY(search_stretches(&self, err));
    }
    for (size_t first = 0, end = 0; first < self.count; first = end) {
        while (end < self.count && self.stretches[end].file == self.stretches[first].file)
            end++;
        if (guesses_starts(input, self.stretches[first].file))
            RM_TRY(chain_starts(input, self.stretches + first, end - first, err));
        else if (!self.stretches[first].file->as_read.format->split)
            RM_TRY(chain(&self, self.stretches + first, end - first, err));
    }
    return join_splits(input, err);
}

/* The parts of one split; none if it stays whole. */
typedef struct division {
    rm_split *parts;
    size_t count;
} division;

typedef struct divider {
    rm_input *input;
    division *divisions;
} divider;

static rowmill_status divide_split(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    static const rm_field_list no_fields;
    const divider *self = context;
    rm_input *input = self->input;
    const rm_split *whole = &input->splits[index];
    const rm_input_file *file = &whole->file->as_read;
    const uint64_t most = input->most_rows;
    division *out = &self->divisions[index];
    rm_arena *arena = &input->workers[worker].lasting;
    rm_parsed parsed;

    if (!file->is_open_ended || whole->size <= most * SHORTEST_RECORD)
        return ROWMILL_OK;
    if (!input->guess_failed) {
        RM_TRY(rm_parse_split(input, &no_fields, index, LINE_PIECE, worker, &parsed, err));
        if (parsed.records.count * whole->size <= most * parsed.records.consumed)
            return ROWMILL_OK;
    }
    RM_TRY(rm_parse_split(input, &no_fields, index, SIZE_MAX, worker, &parsed, err));
    rm_split rest = *whole;
    const size_t rows = parsed.records.count, parts = rm_divide_up(rows, most);
    for (size_t part = 1; part < parts; part++) {
        const size_t from = rest.offset - whole->offset,
                     to = file->format->extent(&parsed.records, (uint32_t)(part * rows / parts))
                              .begin;
        RM_PUSH(out->parts, out->count, arena,
                ((rm_split){rest.file, rest.offset, to - from, .line = rest.line}));
        rest.offset += to - from;
        rest.size -= to - from;
        rest.line += rest.line ? rm_count_newlines(rm_bytes(parsed.text + from, to - from)) : 0;
    }
    if (out->count)
        RM_PUSH(out->parts, out->count, arena, rest);
    return ROWMILL_OK;
}

static rowmill_status pool_divisions(void *context, rm_wire *wire, rm_share share,
                                     rowmill_error *err)
{
    const divider *self = context;

    for (size_t s = share.first; s < share.end; s++)
        RM_TRY(wire_parts(wire, self->input->splits[s].file, &self->divisions[s].parts,
                          &self->divisions[s].count, &self->input->arena, err));
    return ROWMILL_OK;
}

rowmill_status rm_divide_splits(rm_input *input, rowmill_error *err)
{
    divider self = {.input = input};
    rm_stage stage = rm_stage_of(RM_DIVIDING_SPLITS, input->split_count, divide_split, &self);

    if (rm_is_executor(input->runtime) && !rm_is_assigned(input->runtime, RM_DIVIDING_SPLITS))
        return ROWMILL_OK;
    RM_NEW_ZERO(self.divisions, &input->arena, input->split_count);
    stage.size = input->guess_failed ? input->size
                                     : input->split_count * LINE_PIECE +
                                           rm_input_peek_cost(input, input->split_count);
    rm_stage_samples_input(&stage, input);
    rm_stage_join(&stage, (rm_party){&self, .pool = pool_divisions});
    RM_TRY(rm_spread(input->runtime, &stage, err));
    for (size_t f = 0; f < input->file_count; f++)
        input->files[f].split_count = 0;
    for (size_t s = 0; s < input->split_count; s++) {
        const division own =
            self.divisions[s].count ? self.divisions[s] : (division){&input->splits[s], 1};
        for (size_t p = 0; p < own.count; p++)
            RM_TRY(add_split(own.parts[p].file, own.parts[p], &input->arena, err));
    }
    RM_TRY(join_splits(input, err));
    return rm_agree_on_survey(input, err);
}

rowmill_status rm_split_line(rm_input *input, const rm_split *split, unsigned worker,
                             uint64_t *line, rowmill_error *err)
{
    const rm_opened_file *file = split->file;
    const rm_format_worker means = rm_format_worker_of(input, file, worker);
    rm_csv_survey survey;
    char *piece;

    if ((*line = split->line))
        return ROWMILL_OK;
    rm_csv_survey_start(&survey);
    RM_NEW(piece, means.scratch, PIECE);
    for (uint64_t at = file->from; at < split->offset; at += PIECE) {
        const size_t size = RM_MIN(PIECE, split->offset - at);
        RM_TRY(rm_source_read(input->runtime->env, &file->as_read.source, means.open, at, piece,
                              size, err));
        rm_csv_survey_add(&survey, rm_bytes(piece, size), file->as_read.syntax);
    }
    *line = file->from_line + survey.lines;
    return ROWMILL_OK;
}
