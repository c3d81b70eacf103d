/* Reads splits into typed columns, rejecting bad records, and infers the types. */
#include "formats/input_state.h"

#include <inttypes.h>
#include <stdlib.h>

/* The sample for guessing types: this much in all, from up to this many splits. */
#define SAMPLE_SIZE (1 * RM_MIB)
#define SAMPLED_SPLITS 256

/* A split, or its start, as far as it can be read before the types are known. */
typedef struct piece {
    const rm_split *split;
    rm_input_worker *worker;
    rm_csv_records records;
    rm_text_style style;
    rm_batch batch; /* the columns to be inferred are still text */
    uint32_t *kept; /* the records of its rows, if some were rejected */
} piece;

static rowmill_status parse(const rm_input *input, piece *self, size_t size, rowmill_error *err)
{
    const rm_split *split = self->split;
    rm_arena *arena = &self->worker->scratch;

    for (size = RM_MIN(size, split->size);; size = RM_MIN(size * 4, split->size)) {
        char *text;
        rm_arena_reset(arena);
        RM_NEW(text, arena, rm_csv_room(size));
        RM_TRY(rm_source_read(input->runtime->env, &split->file->source, &self->worker->open,
                              split->offset, text, size, err));
        RM_TRY(rm_csv_parse(&split->file->dialect, text, size, size < split->size, arena,
                            &self->records, err));
        if (self->records.count || size == split->size)
            return ROWMILL_OK;
    }
}

static rowmill_status check_values(const rm_wanted *wanted, const char *name,
                                   const rm_vector *texts, rm_verdicts *verdicts, rm_arena *arena,
                                   rowmill_error *err)
{
    const uint32_t limit = wanted->longest ? (uint32_t)wanted->longest : UINT32_MAX;
    uint32_t shortest = UINT32_MAX, longest = 0;

    for (size_t row = 0, count = texts->count; row < count; row++) {
        shortest = RM_MIN(shortest, texts->ends[row] - texts->begins[row]);
        longest = RM_MAX(longest, texts->ends[row] - texts->begins[row]);
    }
    for (uint32_t row = 0;
         ((shortest == 0 && wanted->role) || longest > limit) && row < texts->count; row++) {
        const size_t size = rm_vector_entry(texts, row).size;
        if (size == 0 && wanted->role)
            RM_TRY(rm_condemn(verdicts, row,
                              rm_arena_printf(arena, "the %s field \"%s\" is empty", wanted->role,
                                              rm_excerpt_of(rm_text(name)).text),
                              arena, err));
        else if (size > limit)
            RM_TRY(rm_condemn(
                verdicts, row,
                rm_arena_printf(arena, "field \"%s\" has %zu bytes; the limit for a key is %u",
                                rm_excerpt_of(rm_text(name)).text, size, limit),
                arena, err));
    }
    return ROWMILL_OK;
}

static rowmill_status drop_condemned(piece *self, const rm_verdicts *verdicts, rowmill_error *err)
{
    rm_arena *arena = &self->worker->scratch;
    uint32_t count = 0;

    RM_NEW(self->kept, arena, verdicts->rows);
    for (uint32_t row = 0; row < verdicts->rows; row++) {
        rm_fault fault = rm_csv_extent(&self->records, row);
        if ((fault.reason = verdicts->reasons[row]))
            RM_PUSH(self->records.faults, self->records.fault_count, arena, fault);
        else
            self->kept[count++] = row;
    }
    return rm_batch_take(&self->batch, self->kept, count, arena, &self->batch, err);
}

static rowmill_status read_piece(rm_input *input, size_t split, size_t size, unsigned worker,
                                 piece *self, rowmill_error *err)
{
    const rm_text_file *file = input->splits[split].file;
    rm_arena *arena = &input->workers[worker].scratch;
    rm_vector *texts;

    *self = (piece){.split = &input->splits[split],
                    .worker = &input->workers[worker],
                    .style = {file->dialect.point, file->dialect.quotes_all}};
    RM_TRY(parse(input, self, size, err));
    rm_verdicts verdicts = {.rows = self->records.count};
    RM_TRY(rm_batch_new(verdicts.rows, input->wanted_count, arena, &self->batch, err));
    RM_NEW_ZERO(texts, arena, file->dialect.width);
    for (uint32_t c = 0; c < input->wanted_count; c++) {
        const rm_wanted *wanted = &input->wanted[c];
        const uint32_t place = rm_field_place(file, wanted->field);
        const char *name = input->names[wanted->field];
        rm_vector *column = &self->batch.columns[c];

        if (place == RM_NO_FIELD) {
            RM_TRY(rm_vector_blank(wanted->type, verdicts.rows, RM_ABSENT, arena, column, err));
            continue;
        }
        if (!texts[place].text)
            RM_TRY(rm_csv_column(&self->records, place, arena, &texts[place], err));
        if (wanted->role || wanted->longest)
            RM_TRY(check_values(wanted, name, &texts[place], &verdicts, arena, err));
        if (wanted->reading == RM_READ_DECLARED)
            RM_TRY(rm_convert_declared(&texts[place], name, wanted->type, self->style, arena,
                                       column, &verdicts, err));
        else if (wanted->reading == RM_READ_TIME)
            RM_TRY(rm_convert_times(&texts[place], name, &input->options->time_style, arena, column,
                                    &verdicts, err));
        else
            *column = texts[place];
    }
    return verdicts.reasons ? drop_condemned(self, &verdicts, err) : ROWMILL_OK;
}

static bool is_to_infer(const rm_input *input, const piece *self, uint32_t column)
{
    return input->wanted[column].reading == RM_READ_INFERRED &&
           rm_field_place(self->split->file, input->wanted[column].field) != RM_NO_FIELD;
}

static rowmill_status apply_types(rm_input *input, piece *self, rowmill_error *err)
{
    for (uint32_t c = 0; c < input->wanted_count; c++) {
        const rm_vector texts = self->batch.columns[c];
        bool fits = true;

        if (is_to_infer(input, self, c))
            RM_TRY(rm_convert_inferred(&texts, input->wanted[c].type, self->style,
                                       &self->worker->scratch, &self->batch.columns[c], &fits,
                                       err));
        if (!fits) {
            input->guess_failed = true;
            return rm_fail(err, input->types_certain ? ROWMILL_IO : ROWMILL_CONFLICT,
                           "%s changed while it was being read", self->split->file->source.name);
        }
    }
    return ROWMILL_OK;
}

static uint64_t count_lines(const piece *self, size_t from, size_t to)
{
    const char newline = self->split->file->dialect.syntax.newline;
    uint64_t lines = 0;

    for (size_t at = from; at < to; at++)
        lines += self->records.text[at] == newline;
    return lines;
}

static int compare_faults(const void *a, const void *b)
{
    const uint32_t x = ((const rm_fault *)a)->begin, y = ((const rm_fault *)b)->begin;
    return (x > y) - (x < y);
}

static rowmill_status reject_faults(rm_input *input, piece *self, rm_rejected *out,
                                    rowmill_error *err)
{
    const rm_csv_records *records = &self->records;
    rm_buffer *verbatim = &self->worker->records, *reasons = &self->worker->reasons;
    uint64_t line = self->split->line;

    qsort(records->faults, records->fault_count, sizeof *records->faults, compare_faults);
    verbatim->size = reasons->size = 0;
    for (size_t f = 0, counted = 0; f < records->fault_count && f <= input->rejects.most; f++) {
        const rm_fault *fault = &records->faults[f];
        line += count_lines(self, counted, fault->begin);
        counted = fault->begin;
        rm_put(verbatim, records->text + fault->begin, fault->end - fault->begin);
        for (const char *name = self->split->file->source.name; *name; name++)
            rm_put_byte(reasons, *name == '\n' ? '?' : (unsigned char)*name);
        rm_put_format(reasons, ":%" PRIu64 ": %s\n", line, fault->reason);
    }
    RM_NEED(!verbatim->failed && !reasons->failed);
    return rm_rejects_add(&input->rejects, rm_buffer_bytes(verbatim), rm_buffer_bytes(reasons),
                          records->fault_count, out, err);
}

rowmill_status rm_input_read(rm_input *input, size_t split, unsigned worker, rm_batch *out,
                             rowmill_error *err)
{
    piece self;

    RM_TRY(read_piece(input, split, SIZE_MAX, worker, &self, err));
    if (self.records.fault_count)
        RM_TRY(reject_faults(input, &self, &input->rejected[split], err));
    RM_TRY(apply_types(input, &self, err));
    input->good_records += self.batch.count;
    *out = self.batch;
    return ROWMILL_OK;
}

rowmill_status rm_input_peek(rm_input *input, size_t split, size_t size, unsigned worker,
                             rm_batch *out, double *covered, rowmill_error *err)
{
    piece self;

    RM_TRY(read_piece(input, split, size, worker, &self, err));
    RM_TRY(apply_types(input, &self, err));
    *out = self.batch;
    *covered = self.records.count
                   ? (double)rm_csv_extent(&self.records, self.records.count - 1).end /
                         (double)self.split->size
                   : 1;
    return ROWMILL_OK;
}

typedef struct inference {
    rm_input *input;
    size_t tasks, size;
    pthread_mutex_t mutex;
    _Atomic rm_type_set *sets;
} inference;

static rowmill_status note_culprit(inference *self, const piece *part, uint32_t column,
                                   uint32_t row, rowmill_error *err)
{
    rm_input *input = self->input;
    rm_wanted *wanted = &input->wanted[column];
    const uint64_t line =
        part->split->line +
        count_lines(part, 0,
                    rm_csv_extent(&part->records, part->kept ? part->kept[row] : row).begin);

    pthread_mutex_lock(&self->mutex);
    if (!wanted->culprit) {
        wanted->culprit_place =
            rm_arena_printf(&input->arena, "%s:%" PRIu64, part->split->file->source.name, line);
        wanted->culprit =
            rm_arena_printf(&input->arena, "%s",
                            rm_excerpt_of(rm_vector_text(&part->batch.columns[column], row)).text);
    }
    const bool noted = wanted->culprit && wanted->culprit_place;
    pthread_mutex_unlock(&self->mutex);
    return noted ? ROWMILL_OK : rm_no_memory(err);
}

static rowmill_status infer_split(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    inference *self = context;
    rm_input *input = self->input;
    piece part;

    RM_TRY(
        read_piece(input, task * input->split_count / self->tasks, self->size, worker, &part, err));
    for (uint32_t c = 0; c < input->wanted_count; c++) {
        const rm_type_set before = self->sets[c];
        uint32_t row = 0;

        if (!is_to_infer(input, &part, c) || before == 1U << RM_TYPE_STRING)
            continue;
        const rm_type_set after = rm_infer(&part.batch.columns[c], part.style, before, &row);
        if (after != before &&
            (atomic_fetch_and(&self->sets[c], after) & after) == 1U << RM_TYPE_STRING)
            RM_TRY(note_culprit(self, &part, c, row, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_input_plan(rm_input *input, rm_wanted *wanted, uint32_t count, rowmill_error *err)
{
    inference self = {.input = input,
                      .tasks = input->split_count,
                      .size = SIZE_MAX,
                      .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool any = false;

    input->wanted = wanted;
    input->wanted_count = count;
    input->good_records = 0;
    rm_rejects_discard(&input->rejects);
    memset(input->rejected, 0, input->split_count * sizeof *input->rejected);
    RM_NEW(self.sets, &input->arena, count);
    for (uint32_t c = 0; c < count; c++) {
        self.sets[c] = wanted[c].allowed ? wanted[c].allowed | 1U << RM_TYPE_STRING : RM_ANY_TYPE;
        wanted[c].culprit = wanted[c].culprit_place = NULL;
        if (wanted[c].reading != RM_READ_DECLARED)
            wanted[c].type = RM_TYPE_LONG;
        any |= wanted[c].reading == RM_READ_INFERRED;
    }
    input->types_certain = input->guess_failed;
    if (!input->types_certain && self.tasks) {
        self.tasks = RM_MIN(self.tasks, (size_t)SAMPLED_SPLITS);
        self.size = rm_clamp(input->size / 16, 16 * RM_KIB, SAMPLE_SIZE) / self.tasks + 256;
    }
    if (any)
        RM_TRY(
            rm_run_stage(input->runtime, "inferring types", self.tasks, infer_split, &self, err));
    for (uint32_t c = 0; c < count; c++)
        if (wanted[c].reading == RM_READ_INFERRED)
            wanted[c].type = rm_narrowest_type(self.sets[c]);
    return ROWMILL_OK;
}
