#include "formats/row_text.h"

#include "base/cpu.h"
#include "base/number.h"
#include "base/scatter.h"
#include "base/utf8.h"
#include "data/json_text.h"

/* Wider cells are not cut, but the other rows are not padded out to them. */
#define WIDEST_PADDED 60
#define CELLS_AT_ONCE 768

enum { GENERAL, PLAIN_TEXT, NUMBER };

rowmill_status rm_row_style_prepare(rm_row_style *style, rm_arena *arena, rowmill_error *err)
{
    RM_NEW(style->json_names, arena, style->width);
    for (uint32_t c = 0; c < style->width; c++) {
        const rowmill_bytes name = rm_text(style->fields[c].name);
        char *text;
        RM_NEW(text, arena, rm_json_room(name.size));
        text[0] = ',';
        char *end = rm_format_json_string(text + 1, name, false);
        *end++ = ':';
        style->json_names[c] = rm_bytes(text, (size_t)(end - text));
    }
    return ROWMILL_OK;
}

/* U+2028 to U+202E and U+2066 to U+2069 end a line, or turn the rest of it around. */
static bool starts_with_layout_control(rowmill_bytes text)
{
    const unsigned char *p = (const unsigned char *)text.data;

    return p[0] == 0xe2 && text.size >= 3 &&
           ((p[1] == 0x80 && p[2] >= 0xa8 && p[2] <= 0xae) ||
            (p[1] == 0x81 && p[2] >= 0xa6 && p[2] <= 0xa9));
}

char *rm_format_visible(char *out, rowmill_bytes text, bool is_bytes)
{
    static const char digits[] = "0123456789ABCDEF";

    for (size_t at = 0; at < text.size; at++) {
        const unsigned char byte = (unsigned char)text.data[at];
        /* U+0080 to U+009F are controls too. */
        const bool control =
            byte < ' ' || byte == 0x7f ||
            (byte == 0xc2 && at + 1 < text.size && (unsigned char)text.data[at + 1] < 0xa0) ||
            (byte >= 0x80 && byte < 0xa0 && at > 0 && (unsigned char)text.data[at - 1] == 0xc2);

        if (!is_bytes && (byte == '\n' || byte == '\r' || byte == '\t')) {
            out = stpcpy(out, byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t");
        } else if (!is_bytes && starts_with_layout_control(rm_bytes_from(text, at))) {
            out = stpcpy(out, (text.data[at + 1] & 1) ? "\\u206" : "\\u202");
            *out++ = digits[text.data[at += 2] & 15];
        } else if (control || (is_bytes && (byte > 0x7f || byte == '\\'))) {
            out = stpcpy(out, "\\x");
            *out++ = digits[byte >> 4];
            *out++ = digits[byte & 15];
        } else {
            *out++ = (char)byte;
        }
    }
    return out;
}

static bool could_be_formula(rowmill_bytes text)
{
    /* East Asian versions of spreadsheets take the full-width signs too. */
    static const char *const openers[] = {"=",  "+",      "-",      "@",      "\t",    "\r",
                                          "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    size_t at = 0;

    while (at < text.size && text.data[at] == ' ')
        at++;
    for (size_t i = 0; i < RM_COUNT(openers); i++)
        if (rm_starts_with(rm_bytes_from(text, at), rm_text(openers[i])))
            return true;
    return false;
}

static char *format_csv_text(char *out, rowmill_bytes text, rm_output_format format)
{
    const char separator = format == RM_OUTPUT_TSV ? '\t' : ',';
    const bool excel = format == RM_OUTPUT_EXCEL, guarded = excel && could_be_formula(text);
    bool quoted = text.size == 0;

    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        quoted |= (c == separator) | (c == '"') | (c == '\n') | (c == '\r') |
                  (excel & ((c == ';') | (c == '\t')));
    }
    *out = '"';
    out += quoted;
    *out = '\'';
    out += guarded;
    for (size_t at = 0; at < text.size; at++) {
        *out++ = text.data[at];
        *out = '"';
        out += text.data[at] == '"';
    }
    *out = '"';
    return out + quoted;
}

static char *format_cell(char *out, const rm_value *value, rm_output_format format)
{
    if (format == RM_OUTPUT_JSONL)
        return rm_format_json(out, value);
    if (value->type == RM_TYPE_NULL)
        return out;
    if (!rm_type_is_text(value->type))
        return rm_value_format_number(out, value);
    if (format == RM_OUTPUT_TABLE)
        return rm_format_visible(out, value->text, value->type == RM_TYPE_BYTES);
    if (value->type != RM_TYPE_BYTES)
        return format_csv_text(out, value->text, format);
    /* The escaped bytes go far enough ahead for the quoting not to catch up with them. */
    char *escaped = out + value->text.size + 4;
    return format_csv_text(
        out, rm_bytes(escaped, (size_t)(rm_format_visible(escaped, value->text, true) - escaped)),
        format);
}

/* Whether no format would quote or escape any of it. */
RM_INLINE bool is_plain_body(rowmill_bytes text, char separator)
{
    uint8_t special = 0;

    for (size_t at = 0; at < text.size; at++) {
        const char c = text.data[at];
        special |= ((unsigned char)c < ' ') | (c == '"') | (c == separator);
    }
    return !special;
}
RM_VECTORISED(bool, return, is_plain, (rowmill_bytes text, char separator), (text, separator))

/* Text that lies between other bytes is checked value by value, 8 bytes at a time. */
static bool has_plain_values(const rm_vector *column, char separator)
{
    uint64_t special = 0;

    for (uint32_t row = 0; row < column->count; row++) {
        const rowmill_bytes text = rm_vector_text(column, row);
        for (size_t at = 0; at < text.size; at += 8) {
            const uint64_t word = rm_load64(text.data + at), quotes = word ^ RM_EACH_BYTE('"'),
                           separators = word ^ RM_EACH_BYTE((unsigned char)separator);
            const uint64_t found = ((word - RM_EACH_BYTE(' ')) & ~word) |
                                   ((quotes - RM_EACH_BYTE(1)) & ~quotes) |
                                   ((separators - RM_EACH_BYTE(1)) & ~separators);
            special |= found & rm_low_bits(8 * (unsigned)RM_MIN(text.size - at, 8));
        }
    }
    return !(special & RM_EACH_BYTE(0x80));
}

#ifdef RM_X86
RM_TARGET_AVX512 static bool has_plain_values_avx512(const rm_vector *column, char separator)
{
    const __m256i space = _mm256_set1_epi8(' '), quote = _mm256_set1_epi8('"'),
                  separators = _mm256_set1_epi8(separator);
    const rm_vector values = *column;
    uint32_t special = 0;

    for (size_t row = 0; row < values.count; row++) {
        const rowmill_bytes text = rm_vector_text(&values, row);
        for (size_t at = 0; at < text.size; at += 32) {
            const __m256i bytes = _mm256_loadu_si256((const void *)(text.data + at));
            special |= _bzhi_u32(_mm256_cmplt_epu8_mask(bytes, space) |
                                     _mm256_cmpeq_epi8_mask(bytes, quote) |
                                     _mm256_cmpeq_epi8_mask(bytes, separators),
                                 (unsigned)RM_MIN(text.size - at, 32));
        }
    }
    return !special;
}
#else
#define has_plain_values_avx512 has_plain_values
#endif

static uint8_t kind_of(const rm_vector *column, rm_output_format format)
{
    const char separator = format == RM_OUTPUT_JSONL ? '\\' : ',';

    if (rm_type_is_integer(column->type) || column->type == RM_TYPE_DOUBLE)
        return NUMBER;
    if (column->type != RM_TYPE_STRING || format > RM_OUTPUT_TSV)
        return GENERAL;
    if (column->ends == column->begins + 1 && (!column->codes || column->entries <= column->count))
        return is_plain(rm_vector_text_span(column), separator) ? PLAIN_TEXT : GENERAL;
    return (rm_cpu() == RM_CPU_AVX512 ? has_plain_values_avx512 : has_plain_values)(column,
                                                                                    separator)
               ? PLAIN_TEXT
               : GENERAL;
}

static char *format_json_rows(const rm_row_style *style, const rm_batch *rows, const uint8_t *kinds,
                              const rm_spelt *numbers, char *out)
{
    for (uint32_t row = 0; row < rows->count; row++) {
        const rm_spelt *next = numbers + row;
        char *start = out;

        for (uint32_t c = 0, width = style->width; c < width; c++) {
            const rm_vector *column = &rows->columns[c];
            const bool present = rm_vector_state(column, row) == RM_PRESENT;
            const rm_spelt *number = next;

            next += kinds[c] == NUMBER ? rows->count : 0;
            if (!present && c >= style->first_optional)
                continue;
            rm_copy_padded(out, style->json_names[c].data, style->json_names[c].size);
            out += style->json_names[c].size;
            if (present && kinds[c] == PLAIN_TEXT) {
                const rowmill_bytes text = rm_vector_text(column, row);
                *out++ = '"';
                rm_copy_padded(out, text.data, text.size);
                out += text.size;
                *out++ = '"';
            } else if (present && kinds[c] == NUMBER && number->size) {
                memcpy(out, number, sizeof *number);
                out += number->size;
            } else {
                const rm_value value = rm_vector_value(column, row);
                out = rm_format_json(out, &value);
            }
        }
        out += out == start;
        *start = '{';
        *out++ = '}';
        *out++ = '\n';
    }
    return out;
}

/* A cell of a delimited format, in padded memory. */
typedef struct ready_cell {
    const char *text;
    uint32_t size; /* or UNREADY: format_cell is to write it */
    char after;
} ready_cell;

#define UNREADY UINT32_MAX

/* Fills every `step`th of `cells`. An empty text is unready, since it takes quotes. */
static void ready_column(const rm_vector *values, uint8_t kind, const rm_spelt *numbers, char after,
                         size_t step, ready_cell *cells)
{
    const rm_vector column = *values;

    for (size_t row = 0; kind == GENERAL && row < column.count; row++)
        cells[row * step] = (ready_cell){NULL, UNREADY, after};
    for (size_t row = 0; kind == NUMBER && row < column.count; row++)
        cells[row * step] =
            (ready_cell){numbers[row].text, numbers[row].size ? numbers[row].size : UNREADY, after};
    for (size_t row = 0; kind == PLAIN_TEXT && row < column.count; row++) {
        const rowmill_bytes text = rm_vector_text(&column, row);
        cells[row * step] =
            (ready_cell){text.data, text.size ? (uint32_t)text.size : UNREADY, after};
    }
    for (size_t row = 0; kind != GENERAL && column.states && row < column.count; row++)
        cells[row * step].size &= -(uint32_t)(column.states[row] == RM_PRESENT);
}

static uint32_t rows_at_once(const rm_row_style *style)
{
    return RM_MAX(CELLS_AT_ONCE / RM_MAX(style->width, 1), 8);
}

/* `index` counts the cells row by row, from the row `first` on. */
static char *format_unready(const rm_row_style *style, const rm_batch *rows, uint32_t first,
                            uint32_t index, char *out)
{
    const rm_value value =
        rm_vector_value(&rows->columns[index % style->width], first + index / style->width);

    return format_cell(out, &value, style->format);
}

static char *format_delimited_rows(const rm_row_style *style, const rm_batch *rows,
                                   const uint8_t *kinds, const rm_spelt *numbers, ready_cell *cells,
                                   char *out)
{
    const char separator =
        style->format == RM_OUTPUT_TSV || style->format == RM_OUTPUT_TABLE ? '\t' : ',';
    const uint32_t width = style->width, stride = rows_at_once(style);

    for (uint32_t first = 0; first < rows->count; first += stride) {
        const uint32_t count = RM_MIN(rows->count - first, stride);
        const rm_spelt *next = numbers + first;

        for (uint32_t c = 0; c < width; next += kinds[c++] == NUMBER ? rows->count : 0) {
            const rm_vector some = rm_vector_slice(&rows->columns[c], first, count);
            ready_column(&some, kinds[c], next, c + 1 < width ? separator : '\n', width, cells + c);
        }
        RM_SCATTER(i, (size_t)count * width, size, cells[i].size, {
            if (RM_UNLIKELY(size == UNREADY)) {
                out = format_unready(style, rows, first, (uint32_t)i, out);
            } else {
                rm_copy_padded(out, cells[i].text, size);
                out += size;
            }
            *out++ = cells[i].after;
        });
    }
    return out;
}

void rm_put_rows(const rm_row_style *style, const rm_batch *rows, uint8_t *kinds, rm_buffer *out)
{
    size_t room = 4 * (size_t)rows->count + RM_PAD, spelt = 0;

    for (uint32_t c = 0; c < style->width; c++) {
        const rm_vector *column = &rows->columns[c];
        kinds[c] = kind_of(column, style->format);
        room += rows->count * (rm_json_room(0) + style->json_names[c].size);
        spelt += kinds[c] == NUMBER ? rows->count : 0;
        if (rm_type_is_text(column->type))
            room += rm_vector_text_size(column) * (kinds[c] == PLAIN_TEXT ? 1 : 6);
    }
    const size_t cell_count = (size_t)RM_MIN(rows_at_once(style), rows->count) * style->width;
    char *start = rm_buffer_room(out, room + (cell_count + 1) * sizeof(ready_cell) +
                                          spelt * sizeof(rm_spelt));
    if (!start)
        return;
    ready_cell *cells = (ready_cell *)(start + room + -(uintptr_t)(start + room) % sizeof *cells);
    rm_spelt *numbers = (rm_spelt *)(cells + cell_count), *next = numbers;
    for (const rm_vector *column = rows->columns; column < rows->columns + style->width; column++) {
        if (kinds[column - rows->columns] != NUMBER)
            continue;
        if (column->type == RM_TYPE_DOUBLE)
            rm_spell_doubles(column->reals, rows->count, next);
        else
            rm_spell_longs(column->integers, rows->count, next);
        next += rows->count;
    }
    const char *end = style->format == RM_OUTPUT_JSONL
                          ? format_json_rows(style, rows, kinds, numbers, start)
                          : format_delimited_rows(style, rows, kinds, numbers, cells, start);
    out->size += (size_t)(end - start);
}

void rm_put_header_row(const rm_row_style *style, rm_buffer *out)
{
    for (uint32_t c = 0;
         style->format != RM_OUTPUT_JSONL && style->format != RM_OUTPUT_KIJI && c < style->width;
         c++) {
        const rm_value name = {.type = RM_TYPE_STRING, .text = rm_text(style->fields[c].name)};
        char *room = rm_buffer_room(out, rm_json_room(name.text.size));
        if (room)
            out->size += (size_t)(format_cell(room, &name, style->format) - room);
        rm_put_byte(out, c + 1 == style->width ? '\n'
                         : style->format == RM_OUTPUT_CSV || style->format == RM_OUTPUT_EXCEL
                             ? ','
                             : '\t');
    }
}

static rowmill_bytes next_cell(rm_parser *in)
{
    const char *start = in->at;

    while (*in->at != '\t' && *in->at != '\n')
        in->at++;
    return rm_bytes(start, (size_t)(in->at++ - start));
}

static void put_line(const rm_row_style *style, rm_parser *in, const size_t *widths, rm_buffer *out)
{
    size_t owed = 0;

    for (uint32_t c = 0; c < style->width; c++) {
        const rowmill_bytes cell = next_cell(in);
        const size_t width = rm_display_width(cell),
                     padding = widths[c] > width ? widths[c] - width : 0;
        const bool right =
            style->fields[c].type >= RM_TYPE_INT && style->fields[c].type <= RM_TYPE_DOUBLE;

        owed += right ? padding : 0;
        if (cell.size) {
            rm_put_repeated(out, ' ', owed);
            rm_put_bytes(out, cell);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
    }
    rm_put_byte(out, '\n');
}

void rm_align_table(const rm_row_style *style, rowmill_bytes lines, bool header, size_t *widths,
                    rm_buffer *out)
{
    rm_parser in = rm_parser_of(lines);

    for (uint32_t c = 0; in.at < in.end; c = (c + 1) % style->width) {
        const size_t width = rm_display_width(next_cell(&in));
        widths[c] = rm_clamp(width, widths[c], WIDEST_PADDED);
    }
    for (in = rm_parser_of(lines); in.at < in.end; header = false) {
        put_line(style, &in, widths, out);
        for (uint32_t c = 0; header && c < style->width; c++) {
            rm_put_repeated(out, '-', widths[c]);
            rm_put_text(out, c + 1 == style->width ? "\n" : "  ");
        }
    }
}
