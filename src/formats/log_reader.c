/* The access logs of Apache and nginx, in the common and the combined format:
 *
 *     host ident user [time] "request" status bytes "referer" "agent"
 */
#include "formats/log_reader.h"

#include "base/number.h"
#include "formats/collector.h"
#include "formats/text_formats.h"
#include "formats/text_scan.h"

enum { HOST, IDENT, USER, TIME, REQUEST, STATUS, BYTES, REFERER, AGENT, WIDTH };

static const char *const field_names[WIDTH] = {"host",   "ident", "user",    "time", "request",
                                               "status", "bytes", "referer", "agent"};

#define LONGEST_NUMBER 18
#define NOT_A_LOG "not a line of an access log: "

typedef struct log_line {
    rowmill_bytes fields[WIDTH];
    unsigned count;
    unsigned escaped; /* a bit for each field with a backslash */
    const char *at, *end;
    const char *fault;
} log_line;

static bool fail(log_line *line, const char *reason)
{
    line->fault = line->fault ? line->fault : reason;
    return false;
}

/* The first `stop` that no backslash escapes, or the end of the line. */
RM_INLINE const char *find(log_line *line, const char *at, char stop)
{
    while (at < line->end) {
        at = rm_skip_ordinary(at, (signed char)stop, '\\', '\\');
        if (RM_LIKELY(*at == stop) || at >= line->end)
            break;
        if (*at == '\\') {
            line->escaped |= 1U << line->count;
            at += 1 + (at[1] == '"' || at[1] == '\\');
        } else if (!(at = *at & 0x80 ? rm_skip_wide(at) : at + 1)) {
            fail(line, RM_NOT_UTF8);
            return line->end;
        }
    }
    return RM_MIN(at, line->end);
}

RM_INLINE bool take_word(log_line *line)
{
    const char *begin = line->at, *end = find(line, begin, ' ');

    line->fields[line->count++] = rm_bytes(begin, (size_t)(end - begin));
    line->at = end + (end < line->end);
    return end > begin;
}

RM_INLINE bool take_enclosed(log_line *line, char opening, char closing)
{
    if (*line->at != opening)
        return false;
    const char *begin = line->at + 1, *end = find(line, begin, closing);
    if (end == line->end || (end + 1 < line->end && end[1] != ' '))
        return false;
    line->fields[line->count++] = rm_bytes(begin, (size_t)(end - begin));
    line->at = RM_MIN(end + 2, line->end);
    return true;
}

static bool is_dash(rowmill_bytes text)
{
    return text.size == 1 && text.data[0] == '-';
}

RM_INLINE bool take_number(log_line *line)
{
    const char *begin = line->at, *end = begin;

    while (rm_is_digit(*end))
        end++;
    end += end == begin && *end == '-';
    line->fields[line->count++] = rm_bytes(begin, (size_t)(end - begin));
    line->at = end + (end < line->end);
    return end > begin && end - begin <= LONGEST_NUMBER && (end == line->end || *end == ' ');
}

/* A user's name may hold spaces. After an ident, more words are far likelier to be the fields of
 * another format, all moved along by one. */
RM_INLINE bool take_user(log_line *line)
{
    const char *begin = line->at;
    bool found = take_word(line);

    while (found && RM_UNLIKELY(*line->at != '[') && is_dash(line->fields[IDENT])) {
        line->count = USER;
        found = take_word(line);
        line->fields[USER] = rm_bytes(begin, (size_t)(line->at - 1 - begin));
    }
    return found;
}

static bool parse_line(log_line *line)
{
    const bool has_host = take_word(line);

    if (!has_host || !take_word(line) || !take_user(line) || !take_enclosed(line, '[', ']'))
        return fail(line, NOT_A_LOG "it does not start with host, ident, user and [time]");
    if (!take_enclosed(line, '"', '"'))
        return fail(line, NOT_A_LOG "no request in quotes follows the time");
    if (!take_number(line))
        return fail(line, NOT_A_LOG "no status follows the request");
    if (!take_number(line))
        return fail(line, NOT_A_LOG "no number of bytes follows the status");
    while (line->count < WIDTH && *line->at == '"')
        if (!take_enclosed(line, '"', '"'))
            return fail(line, NOT_A_LOG "the quotes of the referer or the agent do not pair up");
    return !line->fault;
}

/* Returns the size that it wrote. A backslash that starts no escape stands for itself. */
static size_t unescape(rowmill_bytes text, char *to)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['b'] = '\b', ['n'] = '\n',
                                       ['r'] = '\r', ['t'] = '\t',  ['v'] = '\v'};
    size_t size = 0;

    for (const char *at = text.data, *end = at + text.size; at < end; size++) {
        const bool escapes = *at == '\\' && end - at >= 2;
        if (escapes && meanings[(unsigned char)at[1]]) {
            to[size] = meanings[(unsigned char)at[1]];
            at += 2;
        } else if (escapes && at[1] == 'x' && end - at >= 4 && rm_hex_digit(at[2]) >= 0 &&
                   rm_hex_digit(at[3]) >= 0) {
            to[size] = (char)(rm_hex_digit(at[2]) * 16 + rm_hex_digit(at[3]));
            at += 4;
        } else {
            to[size] = *at++;
        }
    }
    return size;
}

/* False if the escapes stand for bytes that are not text, as when a client speaks TLS. */
static bool collect_unescaped(rm_collector *collector, uint32_t column, rowmill_bytes text)
{
    const size_t from = collector->built->size;
    char *room = rm_buffer_room(collector->built, text.size);
    const size_t size = room ? unescape(text, room) : 0;

    if (!room || !rm_utf8_valid(rm_bytes(room, size)))
        return false;
    collector->built->size += size;
    rm_collect_built(collector, column, from, RM_KIND_STRING);
    return true;
}

static void collect_line(rm_collector *collector, const log_line *line, bool keeps_dashes)
{
    const rm_read_request *request = collector->request;

    for (uint32_t c = 0; c < request->count; c++) {
        const uint32_t place = request->places[c];
        if (place >= line->count)
            continue;
        const rowmill_bytes text = line->fields[place];
        if (is_dash(text) && !keeps_dashes)
            rm_collect_null(collector, c);
        else if (RM_LIKELY(!(line->escaped >> place & 1)) || !collect_unescaped(collector, c, text))
            rm_collect_view(collector, c, text.data, text.data + text.size, RM_KIND_STRING);
    }
}

static rowmill_status make_longs(rm_vector *values, rm_arena *arena, rowmill_error *err)
{
    const rm_vector texts = *values;

    RM_TRY(rm_vector_new(RM_TYPE_LONG, texts.count, arena, values, err));
    values->states = texts.states;
    for (uint32_t row = 0; row < texts.count; row++) {
        const rowmill_bytes text = rm_vector_entry(&texts, row);
        int64_t *value = &values->integers[row];
        if (text.size == 0 || !(rm_parse_long_exact(text, value) || rm_parse_long(text, value)))
            *value = 0;
    }
    return ROWMILL_OK;
}

static rowmill_status read_log(const rm_format_worker *worker, const rm_read_request *request,
                               rm_records *out, rowmill_error *err)
{
    const bool as_kiji = worker->options->as_kiji;
    rm_collector collector;
    rowmill_bytes text;
    rm_lines lines;
    log_line line;

    RM_TRY(rm_collector_start(worker, request, out, &collector, err));
    for (rm_lines_start(&lines, request); rm_next_line(&lines, &text);) {
        line.at = text.data;
        line.end = text.data + text.size;
        line.count = line.escaped = 0;
        line.fault = NULL;
        if (parse_line(&line)) {
            collect_line(&collector, &line, as_kiji);
            RM_TRY(rm_collector_accept(&collector, text.data, lines.at, err));
        } else if (rm_skip_blanks(text.data, lines.at) < lines.at) {
            RM_TRY(rm_collector_reject(&collector, text.data, lines.at, line.fault, err));
        }
    }
    RM_TRY(rm_collector_finish_typed(&collector, err));
    for (uint32_t c = 0; out->count && !as_kiji && c < request->count; c++)
        if (request->places[c] == STATUS || request->places[c] == BYTES)
            RM_TRY(make_longs(&out->columns[c].values, worker->scratch, err));
    return ROWMILL_OK;
}

static rowmill_status field_value(const log_line *line, unsigned place, rm_arena *arena,
                                  rm_value *out, rowmill_error *err)
{
    const rowmill_bytes text = line->fields[place];
    char *room;

    *out = (rm_value){.type = is_dash(text) ? RM_TYPE_NULL : RM_TYPE_STRING, .text = text};
    if (!is_dash(text) && (place == STATUS || place == BYTES))
        rm_value_parse(text, RM_TYPE_LONG, '.', out);
    if (!(line->escaped >> place & 1))
        return ROWMILL_OK;
    RM_NEW(room, arena, text.size);
    const rowmill_bytes plain = rm_bytes(room, unescape(text, room));
    out->text = rm_utf8_valid(plain) ? plain : text;
    return ROWMILL_OK;
}

rowmill_status rm_parse_log_line(rowmill_bytes text, rm_arena *arena, rm_log_record *out,
                                 rowmill_error *err)
{
    rowmill_bytes rest = text;
    const rowmill_bytes first = rm_take_line(&rest);
    log_line line = {.at = rm_arena_copy(arena, first)};

    RM_NEED(line.at);
    line.end = line.at + first.size;
    *out = (rm_log_record){.names = field_names};
    if (rest.size || !parse_line(&line)) {
        out->fault = rest.size ? "there is more than one line" : line.fault;
        return ROWMILL_OK;
    }
    RM_NEW(out->values, arena, out->count = line.count);
    for (unsigned place = 0; place < line.count; place++)
        RM_TRY(field_value(&line, place, arena, &out->values[place], err));
    return ROWMILL_OK;
}

static rowmill_status open_log(const rm_format_worker *worker, rm_input_file *file,
                               const char *const *names, size_t name_count, rowmill_error *err)
{
    static const char *const aliases[WIDTH] = {"REMOTEHOST", "IDENT",    "AUTHUSER",
                                               "DATE",       "REQUEST",  "STATUS",
                                               "BYTES",      "referrer", "user_agent"};
    rowmill_bytes head;

    (void)names;
    (void)name_count;
    file->names = field_names;
    file->aliases = aliases;
    file->width = WIDTH;
    return rm_read_head(worker, file, &head, err);
}

const rm_format rm_log_format = {.name = "log",
                                 .extensions = (const char *const[]){"log", NULL},
                                 .open = open_log,
                                 .read = read_log,
                                 .extent = rm_collected_extent,
                                 .release = rm_collector_release};
