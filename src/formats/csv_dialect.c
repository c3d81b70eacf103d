/* Works out a file's line ends, separator, header and decimal mark from its first records. */
#include "formats/csv.h"

#include "base/names.h"
#include "base/number.h"
#include "base/utf8.h"

#define RECORDS_SEEN 100
#define MOST_TITLE_LINES 30

typedef struct record {
    uint32_t first, width, filled;
    bool starts_filled;
} record;

/* The head of the file, read with one separator. */
typedef struct reading {
    rowmill_bytes text;
    rm_csv_syntax syntax;
    rm_csv_marks marks;
    record records[RECORDS_SEEN]; /* those that are not blank */
    uint32_t count, header;
    bool has_names;
    double agreement; /* the share of records below the header that are as wide */
} reading;

static rowmill_bytes raw_field(const reading *self, const record *row, uint32_t field)
{
    return rm_csv_raw_field(self->text.data, &self->marks, row->first + field,
                            field + 1 == row->width);
}

/* With its line end. */
static rowmill_bytes text_of(const reading *self, const record *row)
{
    const uint32_t begin = self->marks.ends[(ptrdiff_t)row->first - 1] + 1,
                   end = self->marks.ends[row->first + row->width - 1] + 1;

    return rm_bytes(self->text.data + begin, end - begin);
}

static bool is_quoted(const reading *self, rowmill_bytes field)
{
    return self->syntax.quote && field.size >= 2 && field.data[0] == self->syntax.quote &&
           field.data[field.size - 1] == self->syntax.quote;
}

static rowmill_bytes bare_field(const reading *self, const record *row, uint32_t field)
{
    const rowmill_bytes raw = rm_trim(raw_field(self, row, field));

    return is_quoted(self, raw) ? rm_trim(rm_bytes(raw.data + 1, raw.size - 2)) : raw;
}

static bool holds_names(const reading *self, const record *row, const rm_csv_hints *hints)
{
    for (size_t n = 0; n < hints->name_count; n++) {
        uint32_t field = 0;
        while (field < row->width &&
               !rm_names_alike(bare_field(self, row, field), rm_text(hints->names[n])))
            field++;
        if (field == row->width)
            return false;
    }
    return hints->name_count > 0;
}

static double agreement_below(const reading *self, uint32_t header)
{
    uint32_t agreeing = 0;

    for (uint32_t r = header + 1; r < self->count; r++)
        agreeing += self->records[r].width == self->records[header].width;
    return header + 1 == self->count ? 1 : (double)agreeing / (self->count - header - 1);
}

/* A record may be the header only if each one above it has fewer fields filled. One that holds the
 * names that the user gave is; otherwise only lines with a single field count as titles. */
static void find_header(reading *self, const rm_csv_hints *hints)
{
    const uint32_t candidates = RM_MIN(self->count, (uint32_t)MOST_TITLE_LINES);
    uint32_t below_titles = 0;

    for (uint32_t r = 0, fullest = 0; r < candidates; r++) {
        const record *row = &self->records[r];
        const bool below_title = self->has_names && self->records[self->header].filled == 1 &&
                                 agreement_below(self, r) > agreement_below(self, self->header);
        if (row->filled > fullest && (!self->has_names || below_title) &&
            holds_names(self, row, hints)) {
            self->header = r;
            self->has_names = true;
        }
        fullest = RM_MAX(fullest, row->filled);
    }
    while (below_titles < candidates && self->records[below_titles].filled == 1 &&
           self->records[below_titles].starts_filled)
        below_titles++;
    if (!self->has_names && below_titles < candidates && below_titles + 1 < self->count &&
        self->records[below_titles].filled > 1 && agreement_below(self, below_titles) > 0.5)
        self->header = below_titles;
    self->agreement = self->count ? agreement_below(self, self->header) : 0;
}

static rowmill_status read_head(reading *self, const rm_csv_hints *hints, rm_arena *arena,
                                rowmill_error *err)
{
    RM_TRY(rm_csv_mark(self->text, self->syntax, arena, &self->marks, err));
    for (uint32_t r = 0, first = 0; r < self->marks.records && self->count < RECORDS_SEEN; r++) {
        record row = {.first = first, .width = self->marks.last_fields[r] + 1 - first};
        /* Below the records that may be the header, it only matters whether one is blank. */
        const uint32_t enough = self->count < MOST_TITLE_LINES ? row.width : 1;
        row.filled = row.starts_filled = bare_field(self, &row, 0).size > 0;
        for (uint32_t field = 1; field < row.width && row.filled < enough; field++)
            row.filled += bare_field(self, &row, field).size > 0;
        if (row.filled)
            self->records[self->count++] = row;
        first += row.width;
    }
    find_header(self, hints);
    return ROWMILL_OK;
}

static uint32_t width_of(const reading *self)
{
    return self->count ? self->records[self->header].width : 0;
}

/* Above 0 if `other` is the better reading; 0 if nothing tells them apart. */
static int prefer(const reading *other, const reading *best)
{
    const bool fits = other->agreement > 0.5;

    if (width_of(other) < 2)
        return -1;
    if (other->has_names != best->has_names)
        return other->has_names ? 1 : -1;
    if (width_of(best) < 2 && other->header <= best->header)
        return 1;
    /* A title above a table, or the name of one column whose values hold this separator? */
    if (width_of(best) < 2 && fits)
        return other->has_names || other->records[0].width > 1 || best->agreement < 1;
    if (width_of(best) < 2)
        return -1;
    if (other->header != best->header)
        return fits && (other->header < best->header || best->agreement <= 0.5) ? 1 : -1;
    if (other->agreement != best->agreement)
        return other->agreement > best->agreement ? 1 : -1;
    return width_of(other) > width_of(best) ? 0 : -1;
}

static char find_newline(rowmill_bytes head, char quote)
{
    bool quoted = false;

    for (size_t at = 0; at < head.size; at++) {
        quoted ^= quote && head.data[at] == quote;
        if (quoted || (head.data[at] != '\n' && head.data[at] != '\r'))
            continue;
        return rm_csv_after_returns(head, at) == '\n' ? '\n' : '\r';
    }
    return memchr(head.data, '\n', head.size) || !memchr(head.data, '\r', head.size) ? '\n' : '\r';
}

/* How many values show a character to be the decimal mark, and how many, like 1.200, would make as
 * much sense if it grouped thousands. */
typedef struct evidence {
    size_t clear, doubtful;
} evidence;

static evidence weigh(const reading *self, char mark)
{
    const rowmill_bytes text = self->text;
    /* A value holds the separator only within quotes. */
    const char needed = (char)(mark == self->syntax.separator ? self->syntax.quote : mark);
    evidence seen = {0};
    double number;

    if (!memchr(text.data, needed, text.size))
        return seen;
    for (uint32_t r = self->header + 1; r < self->count; r++) {
        for (uint32_t field = 0; field < self->records[r].width; field++) {
            const rowmill_bytes value = bare_field(self, &self->records[r], field);
            if (memchr(value.data, mark, value.size) && rm_parse_double(value, mark, &number))
                ++*(rm_could_be_thousands(value, mark) ? &seen.doubtful : &seen.clear);
        }
    }
    return seen;
}

/* Where semicolons separate, it is often because commas mark decimals. Elsewhere "1,2" may as well
 * be a list. */
static char decimal_mark(const reading *self)
{
    const evidence commas = weigh(self, ',');

    if (self->syntax.separator != ';')
        return commas.clear && !weigh(self, '.').clear ? RM_DOUBTFUL_MARK(',') : '.';
    const evidence points = weigh(self, '.');
    if (commas.clear || points.clear)
        return commas.clear * 2 >= points.clear ? ',' : '.';
    if (points.doubtful)
        return RM_DOUBTFUL_MARK('.');
    return commas.doubtful ? ',' : '.';
}

/* Whether all values are in quotes, though some are numbers; or all but the numbers, and the header
 * too. Such writers put a missing number in quotes. */
static bool quotes_all(const reading *self)
{
    const bool quotes_names = is_quoted(self, raw_field(self, &self->records[self->header], 0));
    bool has_number = false;
    double number;

    for (uint32_t r = self->header + 1; r < self->count; r++) {
        for (uint32_t field = 0; field < self->records[r].width; field++) {
            const rowmill_bytes value = bare_field(self, &self->records[r], field);
            const bool quoted = is_quoted(self, raw_field(self, &self->records[r], field));
            const bool is_number =
                (!quoted || !has_number) && value.size && rm_parse_double(value, '.', &number);
            if (!quoted && !(quotes_names && is_number))
                return false;
            has_number |= is_number;
        }
    }
    return has_number;
}

static rowmill_status take_names(const reading *self, rm_arena *arena, rm_csv_dialect *dialect,
                                 rowmill_error *err)
{
    const record *header = &self->records[self->header];

    if (header->width > RM_FIELDS_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "the header has %u fields; the limit is %d",
                       header->width, RM_FIELDS_LIMIT);
    if (!rm_utf8_valid(dialect->header) || memchr(dialect->header.data, 0, dialect->header.size))
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "the header is not UTF-8 text; if the file has another encoding, give --encoding");
    dialect->width = header->width;
    RM_NEW(dialect->names, arena, header->width);
    for (uint32_t field = 0; field < header->width; field++) {
        const rowmill_bytes name = bare_field(self, header, field);
        char *copy;
        RM_NEED(copy = rm_arena_copy(arena, name));
        if (is_quoted(self, rm_trim(raw_field(self, header, field))))
            copy[rm_csv_unquote(name, self->syntax.quote, copy)] = '\0';
        dialect->names[field] = copy;
    }
    return ROWMILL_OK;
}

typedef enum shape { WORDS, NUMBER, YEAR, DIGITS_AND_SIGNS, BOOLEAN, ADDRESS, NUMBERED } shape;

static rowmill_bytes without_last_digits(rowmill_bytes text)
{
    while (text.size && rm_is_digit(text.data[text.size - 1]))
        text.size--;
    return text;
}

static shape shape_of(rowmill_bytes text, char point)
{
    const bool ends_in_digit = without_last_digits(text).size < text.size;
    size_t digits = 0;
    double number;
    bool truth;

    if (ends_in_digit && rm_parse_double(text, point, &number))
        return text.size == 4 && number >= 1900 && number <= 2100 ? YEAR : NUMBER;
    if (rm_parse_boolean(text, &truth))
        return BOOLEAN;
    if (memmem(text.data, text.size, "://", 3) ||
        (text.size && memchr(text.data + 1, '@', text.size - 1)))
        return ADDRESS;
    for (size_t at = 0; at < text.size; at++)
        digits += rm_is_digit(text.data[at]);
    /* Dates, times, IP addresses, telephone numbers and UUIDs. */
    if (digits >= 4 && digits * 5 >= text.size * 2)
        return DIGITS_AND_SIGNS;
    return ends_in_digit ? NUMBERED : WORDS;
}

/* Whether the field has values, and all have that shape; numbered ones also the name's stem. */
static bool heads_only(const reading *self, uint32_t field, shape wanted, char point)
{
    const rowmill_bytes stem =
        without_last_digits(bare_field(self, &self->records[self->header], field));
    bool any = false;

    for (const record *row = &self->records[self->header + 1]; row < self->records + self->count;
         row++) {
        const rowmill_bytes value = field < row->width ? bare_field(self, row, field) : rm_text("");
        if (value.size && (shape_of(value, point) != wanted ||
                           (wanted == NUMBERED && !rm_equal(stem, without_last_digits(value)))))
            return false;
        any |= value.size > 0;
    }
    return any;
}

/* Such as v1 and v2 above plain numbers, which cannot be a record. */
static bool numbers_its_names(const reading *self, char point)
{
    const record *header = &self->records[self->header];
    uint32_t count = 0;

    for (uint32_t field = 0; field < header->width && count < 2; field++)
        count += shape_of(bare_field(self, header, field), point) == NUMBERED &&
                 heads_only(self, field, NUMBER, point);
    return count == 2;
}

/* Years and dates do head columns, but not columns of years and dates. */
static bool is_like_a_value(const reading *self, uint32_t field, char point, bool may_be_numbered)
{
    const shape own = shape_of(bare_field(self, &self->records[self->header], field), point);

    if (own == WORDS || own == NUMBER || (own == NUMBERED && may_be_numbered))
        return own == NUMBER;
    return heads_only(self, field, own, point);
}

/* A name that is also a value in its column, or NULL. A record that repeats a whole header of
 * several names does not count: it is rejected when it is read. */
static const char *recurring_name(const reading *self, const char *const *names)
{
    const record *header = &self->records[self->header];

    for (const record *row = header + 1; row < self->records + self->count; row++) {
        if (row->width != header->width ||
            (row->width > 1 && rm_equal(text_of(self, row), text_of(self, header))))
            continue;
        for (uint32_t field = 0; field < row->width; field++)
            if (*names[field] &&
                rm_equal(bare_field(self, row, field), bare_field(self, header, field)))
                return names[field];
    }
    return NULL;
}

static rowmill_status choose(rowmill_bytes text, rm_csv_syntax syntax, const rm_csv_hints *hints,
                             bool certain, rm_arena *scratch, reading **best, rowmill_error *err)
{
    const reading *rival = NULL;

    RM_NEW(*best, scratch, 1);
    **best = (reading){.text = text, .syntax = syntax};
    RM_TRY(read_head(*best, hints, scratch, err));
    for (const char *candidate = ",;\t|"; !certain && *candidate; candidate++) {
        reading *other;
        if (*candidate == syntax.separator || !memchr(text.data, *candidate, text.size))
            continue;
        RM_NEW(other, scratch, 1);
        *other = (reading){.text = text, .syntax = {*candidate, syntax.newline, syntax.quote}};
        RM_TRY(read_head(other, hints, scratch, err));
        const int preference = prefer(other, *best);
        rival = preference == 0 ? other : preference > 0 ? NULL : rival;
        *best = preference > 0 ? other : *best;
    }
    if (rival)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the separator could be \"%s\" or \"%s\"; give --separator",
                       rm_excerpt_of(rm_bytes(&(*best)->syntax.separator, 1)).text,
                       rm_excerpt_of(rm_bytes(&rival->syntax.separator, 1)).text);
    return ROWMILL_OK;
}

static rowmill_status detect(rowmill_bytes head, bool whole, const rm_csv_hints *hints,
                             rm_arena *scratch, rm_arena *arena, rm_csv_dialect *out, bool *enough,
                             rowmill_error *err)
{
    size_t start = rm_starts_with(head, rm_text("\xef\xbb\xbf")) ? 3 : 0;
    rm_csv_syntax syntax = {hints->separator, find_newline(head, hints->quote), hints->quote};
    /* Excel's way of naming the separator. */
    const bool named = rm_starts_with(rm_bytes_from(head, start), rm_text("sep=")) &&
                       head.size > start + 5 &&
                       (head.data[start + 5] == '\r' || head.data[start + 5] == '\n');
    reading *best;
    char *text;

    if (rm_starts_with(head, rm_text("\xff\xfe")) || rm_starts_with(head, rm_text("\xfe\xff")))
        return rm_fail(err, ROWMILL_BAD_DATA, "the file is not UTF-8; give --encoding=UTF-16");
    if (named && !hints->certain)
        syntax.separator = head.data[start + 4];
    start += named ? 5 : 0;
    RM_NEED(text = rm_arena_copy(scratch, rm_bytes_from(head, start)));
    text[head.size - start] = syntax.newline;
    RM_TRY(choose(rm_bytes(text, head.size - start + whole), syntax, hints, hints->certain || named,
                  scratch, &best, err));
    *out = (rm_csv_dialect){.syntax = best->syntax,
                            .skipped_lines = best->header,
                            .data_start = head.size,
                            .data_line = 1};
    if (!(*enough = whole || best->count > best->header + 2))
        return ROWMILL_OK;
    if (best->count == 0) {
        const uint32_t parsed =
            best->marks.records
                ? best->marks.ends[best->marks.last_fields[best->marks.records - 1]] + 1
                : 0;
        return parsed < best->text.size
                   ? rm_fail(err, ROWMILL_BAD_DATA, "a quote in the header is never closed")
                   : ROWMILL_OK;
    }
    const rowmill_bytes header = text_of(best, &best->records[best->header]);
    const size_t end = (size_t)(header.data - text) + header.size;
    out->header = rm_bytes(rm_arena_copy(arena, header), header.size);
    RM_NEED(out->header.data);
    out->data_start = RM_MIN(start + end, head.size);
    for (size_t at = 0; at < end; at++)
        out->data_line += text[at] == syntax.newline;
    out->point = decimal_mark(best);
    out->quotes_all = quotes_all(best);
    RM_TRY(take_names(best, arena, out, err));
    const bool numbered = numbers_its_names(best, out->point);
    for (uint32_t field = 0; !hints->name_count && !out->value_in_header && field < out->width;
         field++)
        if (is_like_a_value(best, field, '.', numbered) ||
            is_like_a_value(best, field, out->point, numbered))
            out->value_in_header = out->names[field];
    if (!hints->name_count && !out->value_in_header)
        out->value_in_header = recurring_name(best, out->names);
    return ROWMILL_OK;
}

rowmill_status rm_csv_detect(rowmill_bytes head, bool whole, const rm_csv_hints *hints,
                             rm_arena *arena, rm_csv_dialect *out, bool *enough, rowmill_error *err)
{
    rm_arena scratch = {0};
    const rowmill_status status = detect(head, whole, hints, &scratch, arena, out, enough, err);

    rm_arena_free(&scratch);
    return status;
}
