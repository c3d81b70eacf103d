#include "formats/csv.h"

#include "base/utf8.h"

/* Where a record's last field ends without the CRs of the line end. */
RM_INLINE uint32_t before_returns(const char *text, uint32_t begin, uint32_t end)
{
    while (end > begin && text[end - 1] == '\r')
        end--;
    return end;
}

rowmill_bytes rm_csv_raw_field(const char *text, const rm_csv_marks *marks, uint32_t index,
                               bool ends_record)
{
    const uint32_t begin = marks->ends[(ptrdiff_t)index - 1] + 1, end = marks->ends[index];

    return rm_bytes(text + begin, (ends_record ? before_returns(text, begin, end) : end) - begin);
}

size_t rm_csv_unquote(rowmill_bytes inside, char quote, char *to)
{
    size_t size = 0;

    for (size_t at = 0; at < inside.size; at++) {
        to[size++] = inside.data[at];
        at += inside.data[at] == quote;
    }
    return size;
}

static bool is_blank(const rm_csv_records *records, uint32_t first, uint32_t last)
{
    const char quote = records->dialect->syntax.quote;
    /* With one column, a line of "" is how a writer says: a record with an empty string. */
    const bool lone = first == last && records->dialect->width == 1;

    for (uint32_t index = first; index <= last; index++) {
        const rowmill_bytes field =
            rm_trim(rm_csv_raw_field(records->text, &records->marks, index, index == last));
        if (field.size &&
            (lone || !quote || field.size != 2 || field.data[0] != quote || field.data[1] != quote))
            return false;
    }
    return true;
}

static rowmill_status add_fault(rm_csv_records *records, rm_fault fault, rm_arena *arena,
                                rowmill_error *err)
{
    RM_NEED(fault.reason);
    fault.end = (uint32_t)RM_MIN(fault.end, records->size);
    RM_PUSH(records->faults, records->fault_count, arena, fault);
    return ROWMILL_OK;
}

/* The place of the next invalid byte, and the index of the next stray. */
typedef struct flaws {
    size_t invalid;
    uint32_t stray;
} flaws;

static size_t next_invalid(const rm_csv_records *records, size_t from)
{
    const size_t at =
        from >= records->size
            ? from
            : from + rm_utf8_valid_prefix(rm_bytes(records->text + from, records->size - from));

    return at >= records->size ? SIZE_MAX : at;
}

static size_t next_flaw(const rm_csv_records *records, const flaws *ahead)
{
    const size_t stray =
        ahead->stray < records->marks.stray_count ? records->marks.strays[ahead->stray] : SIZE_MAX;

    return RM_MIN(ahead->invalid, stray);
}

/* Sorts out a record that the quick test doubted. */
static rowmill_status examine(rm_csv_records *records, uint32_t first, uint32_t last, flaws *ahead,
                              rm_arena *arena, rowmill_error *err)
{
    const rm_csv_dialect *dialect = records->dialect;
    const rm_csv_marks *marks = &records->marks;
    rm_fault fault = {marks->ends[(ptrdiff_t)first - 1] + 1, marks->ends[last] + 1, NULL};
    const uint32_t fields = last - first + 1, stray = ahead->stray;

    while (ahead->stray < marks->stray_count && marks->strays[ahead->stray] < fault.end)
        ahead->stray++;
    if (ahead->invalid < fault.end) {
        fault.reason = rm_arena_printf(
            arena,
            "byte 0x%02X is not valid UTF-8; if the file has another encoding, give --encoding",
            (unsigned char)records->text[ahead->invalid]);
        ahead->invalid = next_invalid(records, fault.end);
    } else if (ahead->stray != stray) {
        fault.reason =
            "text follows a closing quote; double the quotes within a field, or give --quote=none";
    } else if (is_blank(records, first, last)) {
        records->blank_count += fields > 1;
        return ROWMILL_OK;
    } else if (fields != dialect->width) {
        fault.reason = rm_arena_printf(arena, "the record has %u field%s, but the header has %u",
                                       fields, fields == 1 ? "" : "s", dialect->width);
    } else if (fields > 1 &&
               rm_equal(rm_bytes(records->text + fault.begin, fault.end - fault.begin),
                        dialect->header)) {
        fault.reason = "the record repeats the header";
    } else {
        records->firsts[records->count++] = first;
        return ROWMILL_OK;
    }
    return add_fault(records, fault, arena, err);
}

rowmill_status rm_csv_parse(const rm_csv_dialect *dialect, char *text, size_t size, bool partial,
                            rm_arena *arena, rm_csv_records *out, rowmill_error *err)
{
    const rm_csv_syntax syntax = dialect->syntax;
    const size_t closed = size + (!partial && size && text[size - 1] != syntax.newline);
    const uint32_t width = dialect->width;
    const size_t header_size = dialect->header.size;
    const char header_start = dialect->header.data[0];
    uint32_t first = 0;

    *out = (rm_csv_records){.dialect = dialect, .text = text, .size = size, .used = size + 1};
    text[size] = syntax.newline;
    RM_TRY(rm_csv_mark(rm_bytes(text, closed), syntax, arena, &out->marks, err));
    RM_NEW(out->firsts, arena, out->marks.records);

    const uint32_t *ends = out->marks.ends, *last_fields = out->marks.last_fields;
    flaws ahead = {next_invalid(out, 0), 0};
    size_t flaw = next_flaw(out, &ahead);
    for (uint32_t r = 0, records = out->marks.records; r < records; first = last_fields[r++] + 1) {
        const uint32_t last = last_fields[r], begin = ends[(ptrdiff_t)first - 1] + 1;
        /* A first field with something in it shows that the record is not blank. */
        const unsigned char telling = (unsigned char)text[begin + (text[begin] == syntax.quote)];
        const bool filled = (telling > ' ') & (telling != (unsigned char)syntax.separator) &
                            (telling != (unsigned char)syntax.quote);

        if (RM_LIKELY(filled & (last - first + 1 == width) & (ends[last] < flaw) &
                      ((ends[last] + 1 - begin != header_size) | (text[begin] != header_start)))) {
            out->firsts[out->count++] = first;
        } else {
            RM_TRY(examine(out, first, last, &ahead, arena, err));
            flaw = next_flaw(out, &ahead);
        }
    }
    const uint32_t parsed = ends[(ptrdiff_t)first - 1] + 1;
    if (partial || parsed >= closed)
        return ROWMILL_OK;
    return add_fault(
        out,
        (rm_fault){parsed, (uint32_t)size, "a quote is never closed; the file may be cut short"},
        arena, err);
}

rm_fault rm_csv_extent(const rm_csv_records *records, uint32_t record)
{
    const uint32_t *ends = records->marks.ends + records->firsts[record];

    return (rm_fault){ends[-1] + 1,
                      (uint32_t)RM_MIN(ends[records->dialect->width - 1] + 1, records->size), NULL};
}

static void strip_quotes(rm_csv_records *records, rm_vector *column)
{
    const char quote = records->dialect->syntax.quote, *text = records->text;
    uint32_t *begins = column->begins, *ends = column->ends;
    const uint32_t count = column->count;
    bool any = false;

    for (uint32_t r = 0; r < count; r++) {
        const bool quoted = text[begins[r]] == quote;
        begins[r] += quoted;
        ends[r] -= quoted;
        any |= quoted;
    }
    for (uint32_t r = 0; any && records->marks.any_doubled_quote && r < count; r++) {
        const rowmill_bytes inside = rm_vector_entry(column, r);
        if (begins[r] == 0 || text[begins[r] - 1] != quote ||
            !memchr(inside.data, quote, inside.size))
            continue;
        begins[r] = (uint32_t)records->used;
        records->used += rm_csv_unquote(inside, quote, records->text + records->used);
        ends[r] = (uint32_t)records->used;
    }
}

RM_INLINE void pick_evenly(const uint32_t *marks, size_t step, size_t count,
                           uint32_t *restrict begins, uint32_t *restrict ends)
{
#pragma GCC unroll 4
    for (size_t r = 0; r < count; r++, marks += step) {
        begins[r] = marks[-1] + 1;
        ends[r] = marks[0];
    }
}

rowmill_status rm_csv_column(rm_csv_records *records, uint32_t field, rm_arena *arena,
                             rm_vector *out, rowmill_error *err)
{
    const uint32_t count = records->count, *firsts = records->firsts,
                   *marks = records->marks.ends + field;
    const uint32_t width = records->dialect->width;
    const char *text = records->text;
    uint32_t *begins, *ends;

    RM_NEW(begins, arena, count);
    RM_NEW(ends, arena, count);
    *out = (rm_vector){
        .type = RM_TYPE_STRING, .count = count, .text = text, .begins = begins, .ends = ends};
    if (count && firsts[count - 1] == (size_t)(count - 1) * width)
        pick_evenly(marks, width, count, begins, ends);
    else
        for (uint32_t r = 0; r < count; r++)
            pick_evenly(marks + firsts[r], 0, 1, begins + r, ends + r);
    if (field + 1 == records->dialect->width)
        for (uint32_t r = 0; r < count; r++)
            ends[r] = before_returns(text, begins[r], ends[r]);
    if (rm_vector_lengths(out).shortest == 0) {
        uint8_t *states;
        RM_NEW(states, arena, count);
        for (size_t r = 0; r < count; r++)
            states[r] = (uint8_t)((ends[r] == begins[r]) * RM_NULL);
        out->states = states;
    }
    if (records->marks.any_quote)
        strip_quotes(records, out);
    return ROWMILL_OK;
}
