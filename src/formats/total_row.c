/* A row's looks only make it a suspect. Whether it holds totals is found by adding up the
 * others. */
#include "formats/total_row.h"

#include "base/amount.h"
#include "base/names.h"

#include <inttypes.h>
#include <math.h>

#define EDGE_SIZE (16 * RM_KIB)
#define PIECE_SIZE (256 * RM_KIB)
/* Shares of a sum: what adding doubles may lose, and what rounding for display may. */
#define EXACTLY 1e-11
#define ROUGHLY 0.01

/* A field of the suspect, and what the other records hold there. */
typedef struct tally {
    bool is_number, is_empty;
    double stated;
    double sum, sum_since_label; /* of the records without a label */
    uint64_t filled, terms;      /* values, and numbers other than 0 */
} tally;

typedef struct inquiry {
    const rm_format_worker *worker;
    rm_input_file *file;
    const rm_csv_dialect *dialect;
    rm_arena arena;
    uint64_t begin, end; /* of the suspect, in the file */
    rowmill_bytes label; /* empty if it has none */
    bool has_other_text;
    tally *tallies;
    uint64_t records, labelled, lines; /* among the others */
} inquiry;

static bool is_word_for_total(rowmill_bytes word)
{
    static const char *const words[] = {
        "total",     "totals", "subtotal", "sum",   "totale", "totaal", "totalt",
        "totaux",    "somme",  "suma",     "summa", "summe",  "gesamt", "gesamtsumme",
        "insgesamt", "razem",  "Итого",    "合計",  "合计",   "总计",   "gesamtergebnis"};

    for (size_t w = 0; w < RM_COUNT(words); w++)
        if (rm_names_alike(word, rm_text(words[w])))
            return true;
    return false;
}

/* Such as "Total:", "Total 2024" or "Grand Total". */
static bool is_label(rowmill_bytes text)
{
    text.size -= text.size && text.data[text.size - 1] == ':';
    text = rm_trim(text);
    const char *first = memchr(text.data, ' ', text.size),
               *last = memrchr(text.data, ' ', text.size);

    if (!first || !last)
        return is_word_for_total(text);
    return is_word_for_total(rm_bytes(text.data, (size_t)(first - text.data))) ||
           is_word_for_total(rm_bytes_from(text, (size_t)(last - text.data)));
}

static rowmill_bytes field_of(const rm_csv_records *records, uint32_t record, uint32_t field)
{
    const char quote = records->dialect->syntax.quote;
    const rowmill_bytes raw =
        rm_trim(rm_csv_raw_field(records->text, &records->marks, records->firsts[record] + field,
                                 field + 1 == records->dialect->width));

    return quote && raw.size >= 2 && raw.data[0] == quote
               ? rm_trim(rm_bytes(raw.data + 1, raw.size - 2))
               : raw;
}

/* The first field with a value if that is a label; otherwise the width. */
static uint32_t find_label(const rm_csv_records *records, uint32_t record)
{
    const uint32_t width = records->dialect->width;
    uint32_t field = 0;

    while (field < width && !field_of(records, record, field).size)
        field++;
    return field < width && is_label(field_of(records, record, field)) ? field : width;
}

static rowmill_status load(const inquiry *self, uint64_t offset, size_t size, char **text,
                           rowmill_error *err)
{
    const rm_format_worker *worker = self->worker;

    rm_arena_reset(worker->scratch);
    RM_NEW(*text, worker->scratch, rm_csv_room(size));
    return rm_source_read(worker->runtime->env, &self->file->source, worker->open, offset, *text,
                          size, err);
}

static uint64_t count_of(rowmill_bytes text, char wanted)
{
    uint64_t count = 0;

    for (size_t at = 0; at < text.size; at++)
        count += text.data[at] == wanted;
    return count;
}

/* The first or the last line of the text that is not blank, with its end; empty if there is
 * none. */
static rowmill_bytes outer_line(rowmill_bytes text, rm_csv_syntax syntax, bool last)
{
    for (size_t step = 0; step < text.size; step++) {
        const size_t at = last ? text.size - 1 - step : step;
        const char c = text.data[at];
        if ((unsigned char)c <= ' ' || c == syntax.separator || c == syntax.quote)
            continue;
        const char *before = memrchr(text.data, syntax.newline, at),
                   *after = memchr(text.data + at, syntax.newline, text.size - at);
        text.size = after ? (size_t)(after + 1 - text.data) : text.size;
        return rm_bytes_from(text, before ? (size_t)(before + 1 - text.data) : 0);
    }
    return rm_bytes(text.data, 0);
}

/* A suspect has numbers, and a label. The last row may instead start empty and have no text. */
static rowmill_status study(inquiry *self, const rm_csv_records *row, bool last, bool *suspected,
                            rowmill_error *err)
{
    const uint32_t width = self->dialect->width, label = find_label(row, 0);
    bool any_number = false;

    if (label == width && (!last || field_of(row, 0, 0).size))
        return ROWMILL_OK;
    RM_NEW_ZERO(self->tallies, &self->arena, width);
    for (uint32_t field = 0; field < width; field++) {
        const rowmill_bytes text = field_of(row, 0, field);
        tally *own = &self->tallies[field];
        if (field == label) {
            RM_NEED(self->label.data = rm_arena_copy(&self->arena, text));
            self->label.size = text.size;
            continue;
        }
        own->is_empty = text.size == 0;
        any_number |= own->is_number = rm_parse_amount(text, self->dialect->point, &own->stated);
        self->has_other_text |= !own->is_empty && !own->is_number;
    }
    *suspected = any_number && (self->label.size || !self->has_other_text);
    return ROWMILL_OK;
}

static rowmill_status find_suspect(inquiry *self, bool last, bool *suspected, rowmill_error *err)
{
    const rm_input_file *file = self->file;
    const rm_csv_syntax syntax = self->dialect->syntax;
    const size_t size = RM_MIN(file->data_end - file->data_start, EDGE_SIZE);
    const uint64_t offset = last ? file->data_end - size : file->data_start;
    rm_csv_records row;
    char *text;

    *suspected = false;
    RM_TRY(load(self, offset, size, &text, err));
    const rowmill_bytes line = outer_line(rm_bytes(text, size), syntax, last);
    self->begin = offset + (uint64_t)(line.data - text);
    self->end = self->begin + line.size;
    /* It must be a whole record, and have others beside it. */
    if (!line.size || (last ? self->begin == offset : self->end == offset + size) ||
        count_of(line, syntax.quote) % 2)
        return ROWMILL_OK;
    self->lines = last ? 0 : count_of(rm_bytes(text, self->begin - offset), syntax.newline);
    memmove(text, line.data, line.size);
    RM_TRY(rm_csv_parse(self->dialect, text, line.size, false, self->worker->scratch, &row, err));
    return row.count == 1 ? study(self, &row, last, suspected, err) : ROWMILL_OK;
}

static void add_record(inquiry *self, const rm_csv_records *records, uint32_t record)
{
    const uint32_t width = self->dialect->width;
    const bool labelled = find_label(records, record) < width;

    self->labelled += labelled;
    self->records += !labelled;
    for (uint32_t field = 0; field < width; field++) {
        const rowmill_bytes text = field_of(records, record, field);
        tally *own = &self->tallies[field];
        double amount;

        if (labelled) {
            own->sum_since_label = 0;
            continue;
        }
        own->filled += text.size > 0;
        if (own->is_number && rm_parse_amount(text, self->dialect->point, &amount)) {
            own->sum += amount;
            own->sum_since_label += amount;
            own->terms += amount != 0;
        }
    }
}

/* Bad records are left out, for the job to report. *lines gets the line ends that were passed. */
static rowmill_status add_up(inquiry *self, uint64_t from, uint64_t to, uint64_t *lines,
                             rowmill_error *err)
{
    for (size_t wanted = PIECE_SIZE; from < to && wanted <= RM_RECORD_LIMIT;) {
        const size_t size = RM_MIN(to - from, wanted);
        const bool partial = from + size < to;
        rm_csv_records records;
        char *text;

        RM_TRY(rm_check_cancelled(self->worker->runtime, err));
        RM_TRY(load(self, from, size, &text, err));
        RM_TRY(
            rm_csv_parse(self->dialect, text, size, partial, self->worker->scratch, &records, err));
        for (uint32_t record = 0; record < records.count; record++)
            add_record(self, &records, record);
        const rm_csv_marks *marks = &records.marks;
        const size_t used = !partial ? size
                            : marks->records
                                ? marks->ends[marks->last_fields[marks->records - 1]] + 1
                                : 0;
        *lines += count_of(rm_bytes(text, used), self->dialect->syntax.newline);
        from += used;
        wanted = used ? PIECE_SIZE : wanted * 4;
    }
    return ROWMILL_OK;
}

typedef enum verdict { RECORD, DOUBTFUL, TOTALS, SUBTOTALS } verdict;

static bool is_within(double stated, double sum, double share)
{
    return fabs(stated - sum) <= share * fabs(sum);
}

static verdict judge(const inquiry *self)
{
    bool all_sums = true, any_sum = false, any_subtotal = false, telling = false, gap = false;

    for (const tally *own = self->tallies; own < self->tallies + self->dialect->width; own++) {
        gap |= own->is_empty && self->records > 1 && own->filled == self->records;
        if (!own->is_number)
            continue;
        all_sums &= is_within(own->stated, own->sum, EXACTLY);
        telling |= own->terms > 1;
        any_sum |= own->stated != 0 && is_within(own->stated, own->sum, ROUGHLY);
        any_subtotal |= own->stated != 0 && is_within(own->stated, own->sum_since_label, EXACTLY);
    }
    if (!self->label.size)
        return all_sums && telling && gap ? DOUBTFUL : RECORD;
    if (self->labelled && ((all_sums && any_sum) || any_subtotal))
        return SUBTOTALS;
    if (all_sums && telling && !self->has_other_text)
        return TOTALS;
    return any_sum || gap ? DOUBTFUL : RECORD;
}

static rowmill_status inquire(inquiry *self, bool last, rowmill_error *err)
{
    rm_input_file *file = self->file;
    const bool told = self->worker->options->total_row == RM_TOTAL_ROW_SKIP;
    uint64_t lines_below = 0;
    bool suspected;

    RM_TRY(find_suspect(self, last, &suspected, err));
    if (!suspected)
        return ROWMILL_OK;
    RM_TRY(last ? add_up(self, file->data_start, self->begin, &self->lines, err)
                : add_up(self, self->end, file->data_end, &lines_below, err));
    const verdict found = judge(self);
    const uint64_t line = file->data_line + self->lines;
    const rm_excerpt label = rm_excerpt_of(self->label);

    if (found == RECORD && !(told && last && self->label.size))
        return ROWMILL_OK;
    if (found == SUBTOTALS)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s:%" PRIu64 ": the row \"%s\" and others like it seem to hold totals; "
                       "remove them, or if they are records, give --total-row=keep",
                       file->source.name, line, label.text);
    if (found == DOUBTFUL && !told)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s:%" PRIu64 ": this row may hold the totals of the others; give "
                       "--total-row=skip, or if it is a record, --total-row=keep",
                       file->source.name, line);
    rm_note(self->worker->runtime, "%s:%" PRIu64 ": skipped a row of totals%s", file->source.name,
            line, told ? "" : "; if it is a record, give --total-row=keep");
    if (last) {
        file->data_end = self->begin;
    } else {
        file->data_start = self->end;
        file->data_line = line + 1;
    }
    return ROWMILL_OK;
}

rowmill_status rm_leave_out_totals(const rm_format_worker *worker, rm_input_file *file,
                                   const rm_csv_dialect *dialect, rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;

    if (dialect->width < 2 || worker->options->as_kiji ||
        worker->options->total_row == RM_TOTAL_ROW_KEEP)
        return ROWMILL_OK;
    for (int last = 1; last >= 0 && status == ROWMILL_OK; last--) {
        inquiry self = {.worker = worker, .file = file, .dialect = dialect, .label = rm_text("")};
        status = inquire(&self, last, err);
        rm_arena_free(&self.arena);
    }
    return status;
}
