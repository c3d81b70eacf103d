/* Reads splits into typed columns. */
#include "formats/input_state.h"

#include "base/json.h"
#include "formats/typing.h"

#include <inttypes.h>

rowmill_status rm_parse_split(rm_input *input, const rm_field_list *list, size_t split, size_t size,
                              unsigned worker, rm_parsed *out, rowmill_error *err)
{
    rm_split *part = &input->splits[split];
    const rm_input_file *file = &part->file->as_read;

    RM_TRY(rm_ready_file(input, part->file, worker, err));
    if (part->rough_ends)
        RM_TRY(rm_settle_split(input, part, RM_ROUGH_START, worker, err));
    const rm_format_worker means = rm_format_worker_of(input, part->file, worker);
    rm_read_request request = {.file = file,
                               .offset = part->offset,
                               .line = part->line,
                               .is_guessed = input->starts_guessed,
                               .names = list->names,
                               .uses = list->uses,
                               .count = list->count,
                               .finds_fields = list->finds_fields && file->is_open_ended};
    const size_t lead = input->observe && size == SIZE_MAX ? part->offset % RM_OBSERVED_BLOCK : 0,
                 before = rm_divide_up(lead, RM_PAD) * RM_PAD;
    uint32_t *places;

    for (request.size = RM_MIN(size, part->size);;
         request.size = RM_MIN(request.size * 4, part->size)) {
        if (part->rough_ends && request.size == part->size) {
            RM_TRY(rm_settle_split(input, part, RM_ROUGH_END, worker, err));
            request.size = part->size;
        }
        rm_arena_reset(means.scratch);
        if (!file->format->guess_start && !file->format->reads_itself) {
            RM_NEW(request.text, means.scratch, before + rm_csv_room(request.size));
            request.text += before;
        }
        RM_NEW(places, means.scratch, list->count);
        for (uint32_t l = 0; l < list->count; l++)
            places[l] = rm_field_place(part->file, list->fields[l]);
        request.places = places;
        request.is_partial = request.size < part->size;
        *out = (rm_parsed){.split = part,
                           .worker = &input->workers[worker],
                           .worker_number = worker,
                           .text = request.text};
        RM_NEW_ZERO(out->records.columns, means.scratch, list->count);
        if (request.text)
            RM_TRY(rm_source_read(input->runtime->env, &file->source, means.open,
                                  part->offset - lead, request.text - lead, lead + request.size,
                                  err));
        RM_TRY(file->format->read(&means, &request, &out->records, err));
        if (!request.is_partial)
            out->records.consumed = request.size;
        if (out->records.count || !request.is_partial)
            return ROWMILL_OK;
    }
}

static rowmill_status repeat_default(const rm_json *value, uint32_t rows, rm_arena *arena,
                                     rm_raw_column *out, rowmill_error *err)
{
    const rm_text_kind kind = value->kind == RM_JSON_STRING    ? RM_KIND_STRING
                              : value->kind == RM_JSON_NUMBER  ? RM_KIND_NUMBER
                              : value->kind == RM_JSON_BOOLEAN ? RM_KIND_BOOLEAN
                                                               : RM_KIND_STRUCTURE;
    rm_buffer text = {0};
    uint8_t *kinds;

    RM_NEW(kinds, arena, rows);
    *out = (rm_raw_column){.kinds = memset(kinds, kind, rows), .kinds_seen = 1U << kind};
    if (kind == RM_KIND_STRING)
        rm_put_bytes(&text, value->text);
    else
        rm_put_json_tree(&text, value, 0);
    const rowmill_status status =
        text.failed
            ? rm_no_memory(err)
            : rm_vector_repeat(&(rm_value){.type = RM_TYPE_STRING, .text = rm_buffer_bytes(&text)},
                               rows, arena, &out->values, err);
    rm_buffer_free(&text);
    RM_TRY(status);
    return rm_vector_flatten(&out->values, arena, &out->values, err);
}

static rowmill_status raw_column(const rm_input *input, rm_piece *self, uint32_t column,
                                 rm_raw_column *out, rowmill_error *err)
{
    *out = self->parsed.records.columns[input->listed[column]];
    if (out->values.count)
        return ROWMILL_OK;
    const rm_json *fallback = self->parsed.split->file->as_read.defaults
                                  ? input->fields[input->wanted[column].field].fallback
                                  : NULL;
    rm_arena *arena = &self->parsed.worker->scratch;
    if (fallback && fallback->kind != RM_JSON_NULL)
        return repeat_default(fallback, self->batch.count, arena, out, err);
    *out = (rm_raw_column){.is_typed = true};
    return rm_vector_blank(RM_TYPE_NULL, self->batch.count, RM_ABSENT, arena, &out->values, err);
}

static rowmill_status list_kept(rm_piece *self, rowmill_error *err)
{
    self->kept_count = self->batch.count;
    if (!self->verdicts.reasons)
        return ROWMILL_OK;
    RM_NEW(self->kept, &self->parsed.worker->scratch, self->batch.count);
    self->kept_count = 0;
    for (uint32_t row = 0; row < self->batch.count; row++)
        if (!self->verdicts.reasons[row])
            self->kept[self->kept_count++] = row;
    return ROWMILL_OK;
}

/* Spreadsheets count days from 1900. One such number may as well be a small time in milliseconds,
 * so this goes by all the times at the start of a file. */
static rowmill_status refuse_day_numbers(const rm_input *input, size_t split,
                                         const rm_vector *times, rowmill_error *err)
{
    enum { DAY_IN_1982 = 30000, DAY_IN_2064 = 60000 };
    const rm_opened_file *file = input->splits[split].file;
    const rm_time_style *style = &input->options->time_style;

    if (style->unit != RM_TIME_UNSTATED || style->format || file->as_read.arrow_types ||
        input->splits[split].offset != file->as_read.data_start)
        return ROWMILL_OK;
    for (uint32_t row = 0; row < times->count; row++)
        if (times->integers[row] < DAY_IN_1982 || times->integers[row] > DAY_IN_2064)
            return ROWMILL_OK;
    return rm_fail(err, ROWMILL_BAD_DATA,
                   "%s: times such as %" PRId64 " look like a spreadsheet's day numbers; save them "
                   "as dates, or give --time-unit=ms",
                   file->as_read.source.name, times->integers[0]);
}

rowmill_status rm_read_piece(rm_input *input, size_t split, size_t size, unsigned worker,
                             rm_piece *self, rowmill_error *err)
{
    rm_arena *arena = &input->workers[worker].scratch;

    RM_TRY(rm_ready_file(input, input->splits[split].file, worker, err));
    *self = (rm_piece){.style = input->splits[split].file->as_read.style};
    RM_TRY(rm_parse_split(input, &input->list, split, size, worker, &self->parsed, err));
    self->verdicts.rows = self->parsed.records.count;
    RM_TRY(rm_batch_new(self->verdicts.rows, input->wanted_count, arena, &self->batch, err));
    for (uint32_t c = 0; self->batch.count && c < input->wanted_count; c++) {
        const rm_wanted *wanted = &input->wanted[c];
        rm_raw_column raw;

        if (wanted->reading == RM_READ_INFERRED)
            continue;
        RM_TRY(raw_column(input, self, c, &raw, err));
        RM_TRY(rm_raw_as_declared(&raw, wanted, input->names[wanted->field], self->style,
                                  &input->options->time_style, arena, &self->batch.columns[c],
                                  &self->verdicts, err));
        if (wanted->reading == RM_READ_TIME && size == SIZE_MAX)
            RM_TRY(refuse_day_numbers(input, split, &self->batch.columns[c], err));
        if (wanted->finish)
            RM_TRY(wanted->finish(wanted->context, c, worker, &self->batch.columns[c],
                                  &self->verdicts, arena, err));
    }
    return list_kept(self, err);
}

rowmill_status rm_kept_raw_column(const rm_input *input, rm_piece *self, uint32_t column,
                                  rm_raw_column *out, rowmill_error *err)
{
    rm_arena *arena = &self->parsed.worker->scratch;
    uint8_t *kinds;

    RM_TRY(raw_column(input, self, column, out, err));
    if (!self->kept)
        return ROWMILL_OK;
    RM_TRY(rm_vector_take(&out->values, self->kept, self->kept_count, arena, &out->values, err));
    if (!out->kinds)
        return ROWMILL_OK;
    RM_NEW(kinds, arena, self->kept_count);
    out->kinds_seen = 0;
    for (uint32_t i = 0; i < self->kept_count; i++) {
        kinds[i] = out->kinds[self->kept[i]];
        out->kinds_seen |= rm_vector_state(&out->values, i) == RM_PRESENT ? 1U << kinds[i] : 0;
    }
    out->kinds = kinds;
    return ROWMILL_OK;
}

static rowmill_status wrong_guess(rm_input *input, const rm_piece *self, rowmill_error *err)
{
    input->guess_failed = true;
    return rm_fail(err, input->types_certain ? ROWMILL_IO : ROWMILL_CONFLICT,
                   "%s changed while it was being read",
                   self->parsed.split->file->as_read.source.name);
}

static rowmill_status finish_piece(rm_input *input, rm_piece *self, unsigned worker, rm_batch *out,
                                   rowmill_error *err)
{
    rm_arena *arena = &self->parsed.worker->scratch;

    *out = (rm_batch){self->kept_count, self->batch.width, self->batch.columns};
    if (self->parsed.records.new_field_count)
        return wrong_guess(input, self, err);
    for (uint32_t c = 0; c < input->wanted_count; c++) {
        const rm_wanted *wanted = &input->wanted[c];
        rm_verdicts unused = {.rows = out->count};
        rm_raw_column raw;
        bool fits = true;

        if (out->count == 0) {
            RM_TRY(rm_vector_blank(wanted->type, 0, RM_ABSENT, arena, &out->columns[c], err));
        } else if (wanted->reading != RM_READ_INFERRED) {
            if (self->kept)
                RM_TRY(rm_vector_take(&out->columns[c], self->kept, self->kept_count, arena,
                                      &out->columns[c], err));
        } else {
            RM_TRY(rm_kept_raw_column(input, self, c, &raw, err));
            RM_TRY(
                rm_raw_as_inferred(&raw, wanted, self->style, arena, &out->columns[c], &fits, err));
            if (fits && wanted->finish)
                RM_TRY(wanted->finish(wanted->context, c, worker, &out->columns[c], &unused, arena,
                                      err));
        }
        if (!fits)
            return wrong_guess(input, self, err);
    }
    return ROWMILL_OK;
}

/* Such a split ends in a bad record: one whose quote is never closed. */
static bool was_cut_in_quotes(const rm_input *input, const rm_parsed *parsed)
{
    const rm_records *records = &parsed->records;
    const rm_split *split = parsed->split;

    return input->splits_guessed && split->file->as_read.syntax.quote &&
           split->offset + split->size < split->file->as_read.data_end && records->fault_count &&
           records->faults[records->fault_count - 1].end == split->size;
}

static bool has_too_many_rows(const rm_input *input, const rm_parsed *parsed)
{
    return !input->types_certain && parsed->split->file->as_read.is_open_ended &&
           parsed->records.count / 2 > input->most_rows;
}

static void note_seen(rm_input *input, const rm_records *records)
{
    for (uint32_t l = 0; l < input->list.count; l++) {
        const rm_vector *values = &records->columns[l].values;
        for (uint32_t row = 0; !input->seen[l] && row < values->count; row++)
            if (rm_vector_state(values, row) != RM_ABSENT)
                input->seen[l] = true;
    }
}

struct rm_held_split {
    rm_input *input;
    rm_piece piece;
    uint32_t rejected; /* of the records that it handed out */
};

static rowmill_status hold(rm_input *input, size_t split, unsigned worker, rm_held_split *held,
                           rm_batch *out, rowmill_error *err)
{
    rm_piece *self = &held->piece;

    held->input = input;
    held->rejected = 0;
    RM_TRY(rm_read_piece(input, split, SIZE_MAX, worker, self, err));
    if (was_cut_in_quotes(input, &self->parsed) || has_too_many_rows(input, &self->parsed) ||
        self->parsed.records.is_miscut)
        return wrong_guess(input, self, err);
    const size_t lead = self->parsed.split->offset % RM_OBSERVED_BLOCK;
    if (input->observe && self->parsed.text)
        input->observe(input->observer, rm_input_split_file(input, split),
                       self->parsed.split->offset - lead,
                       rm_bytes(self->parsed.text - lead, lead + self->parsed.split->size));
    note_seen(input, &self->parsed.records);
    return finish_piece(input, self, worker, out, err);
}

static rowmill_status settle(rm_held_split *held, size_t split, rowmill_error *err)
{
    rm_input *input = held->input;
    rm_piece *self = &held->piece;
    const rm_opened_file *file = self->parsed.split->file;
    const rm_records *records = &self->parsed.records;
    const rowmill_status status =
        records->fault_count || records->span_count > records->count || self->verdicts.reasons
            ? rm_reject_records(input, &self->parsed, &self->verdicts, &input->rejected[split], err)
            : ROWMILL_OK;

    /* Records seem bad when they are read from a wrong start, which only earlier splits show. */
    if (status == ROWMILL_BAD_DATA && input->starts_guessed &&
        self->parsed.split->offset > file->from)
        return wrong_guess(input, self, err);
    RM_TRY(status);
    for (size_t t = 0; file->as_read.format->tallies && t < RM_TALLIES_LIMIT; t++)
        input->tallies[file->format_number][t] += records->tallies[t];
    input->good_records += self->kept_count - held->rejected;
    input->blank_records += self->parsed.records.blank_count;
    return ROWMILL_OK;
}

rowmill_status rm_input_read(rm_input *input, size_t split, unsigned worker, rm_batch *out,
                             rowmill_error *err)
{
    rm_held_split held;

    RM_TRY(hold(input, split, worker, &held, out, err));
    return settle(&held, split, err);
}

rowmill_status rm_input_judge(rm_input *input, size_t split, unsigned worker, rm_judge_fn fn,
                              void *context, rowmill_error *err)
{
    rm_held_split held;
    rm_batch records;

    RM_TRY(hold(input, split, worker, &held, &records, err));
    RM_TRY(fn(context, &held, &records, err));
    return settle(&held, split, err);
}

/* Its number among the records that the format found good. */
static uint32_t as_parsed(const rm_held_split *held, uint32_t record)
{
    return held->piece.kept ? held->piece.kept[record] : record;
}

rowmill_status rm_held_reject(rm_held_split *held, uint32_t record, const char *reason,
                              rowmill_error *err)
{
    rm_arena *arena = &held->piece.parsed.worker->scratch;

    held->rejected++;
    return rm_condemn(&held->piece.verdicts, as_parsed(held, record),
                      rm_arena_copy(arena, rm_text(reason)), arena, err);
}

int64_t rm_held_offset(const rm_held_split *held, uint32_t record)
{
    const rm_parsed *parsed = &held->piece.parsed;
    const rm_format *format = parsed->split->file->as_read.format;

    return format->is_binary ? -1
                             : (int64_t)parsed->split->offset +
                                   format->extent(&parsed->records, as_parsed(held, record)).begin;
}

static const rm_record_span *span_of(const rm_records *records, uint32_t good)
{
    const rm_record_span *span = records->spans;

    while (span->damage || good--)
        span++;
    return span;
}

void rm_put_held_place(rm_buffer *out, const rm_held_split *held, uint32_t record)
{
    const rm_parsed *parsed = &held->piece.parsed;
    const rm_input_file *file = &parsed->split->file->as_read;
    rowmill_error ignored;
    uint64_t line;

    rm_put_text(out, file->source.name);
    if (parsed->records.spans)
        rm_put_format(out, ", record at byte %" PRIu64,
                      span_of(&parsed->records, as_parsed(held, record))->begin);
    else if (rm_split_line(held->input, parsed->split, parsed->worker_number, &line, &ignored) ==
             ROWMILL_OK)
        rm_put_format(out, file->format->is_binary ? ", record %" PRIu64 : ":%" PRIu64,
                      line + rm_lines_before(parsed, as_parsed(held, record)));
}

rowmill_status rm_input_peek(rm_input *input, size_t split, size_t size, unsigned worker,
                             rm_batch *out, double *covered, rowmill_error *err)
{
    rm_piece self;

    RM_TRY(rm_read_piece(input, split, size, worker, &self, err));
    *covered = (double)RM_MAX(self.parsed.records.consumed, 1) /
               (double)RM_MAX(self.parsed.split->size, 1);
    return finish_piece(input, &self, worker, out, err);
}
