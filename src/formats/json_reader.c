/* JSON as an input format: an object on each line, or objects that are laid out freely, in an array
 * or one after another. */
#include "formats/text_formats.h"

#include "formats/json_record.h"
#include "formats/text_scan.h"

#include <inttypes.h>

#define TAIL (4 * RM_KIB)

static const rm_format free_json;

/* A bit for each of 64 bytes. */
typedef struct word {
    uint64_t quotes, backslashes, opening, closing, newlines;
} word;

RM_INLINE word classify(const char *text, size_t left)
{
    const uint64_t valid = rm_low_bits((unsigned)RM_MIN(left, 64));
    word out = {0};

    for (unsigned at = 0; at < 64; at += sizeof(rm_lanes)) {
        const rm_lanes lanes = rm_lanes_at(text + at);
        out.quotes |= (uint64_t)rm_lanes_bits(lanes == '"') << at;
        out.backslashes |= (uint64_t)rm_lanes_bits(lanes == '\\') << at;
        out.opening |= (uint64_t)rm_lanes_bits((lanes | 32) == '{') << at;
        out.closing |= (uint64_t)rm_lanes_bits((lanes | 32) == '}') << at;
        out.newlines |= (uint64_t)rm_lanes_bits(lanes == '\n') << at;
    }
    return (word){out.quotes & valid, out.backslashes & valid, out.opening & valid,
                  out.closing & valid, out.newlines & valid};
}

/* The bytes that follow a backslash which is not itself one of them. */
RM_INLINE uint64_t find_escaped(uint64_t backslashes, uint64_t *carry)
{
    uint64_t escaped = *carry;

    *carry = 0;
    for (backslashes &= ~escaped; backslashes; backslashes &= ~escaped) {
        const uint64_t first = backslashes & -backslashes;
        *carry = first >> 63;
        escaped |= first << 1;
        backslashes ^= first;
    }
    return escaped;
}

/* What brackets and quotes alone tell of text that starts between two records. */
typedef struct outline {
    size_t closed;     /* where the last whole object or array ends, or 0 */
    const char *fault; /* why it stopped at `stop` */
    size_t stop;
    bool is_open; /* the text ends inside a value */
} outline;

/* With `only_first`, it stops where the first object or array ends. */
RM_INLINE outline outline_of_body(rowmill_bytes text, bool only_first)
{
    uint64_t carry = 0, in_string = 0;
    outline out = {0};
    ptrdiff_t depth = 0;

    for (size_t at = 0; at < text.size; at += 64) {
        const word bits = classify(text.data + at, text.size - at);
        uint64_t quoted = bits.quotes & ~find_escaped(bits.backslashes, &carry);

        for (unsigned shift = 1; shift < 64; shift *= 2)
            quoted ^= quoted << shift;
        quoted ^= in_string;
        in_string = -(quoted >> 63);
        const uint64_t broken = quoted & bits.newlines,
                       outside = ~quoted & ((broken & -broken) - 1),
                       opening = bits.opening & outside;
        ptrdiff_t closings = 0;
        for (uint64_t left = bits.closing & outside; left; left &= left - 1) {
            const size_t place = at + (size_t)__builtin_ctzll(left);
            const ptrdiff_t now =
                depth + __builtin_popcountll(opening & ((left & -left) - 1)) - ++closings;
            if (now < 0)
                return (outline){out.closed, "a bracket closes here that no record opened", place,
                                 false};
            out.closed = now == 0 ? place + 1 : out.closed;
            if (only_first && now == 0)
                return out;
        }
        if (broken)
            return (outline){out.closed, "not JSON: a string is not closed on its line",
                             at + (size_t)__builtin_ctzll(broken), true};
        depth += __builtin_popcountll(opening) - closings;
    }
    out.is_open = depth || in_string;
    return out;
}

RM_VECTORISED(outline, return, outline_of, (rowmill_bytes text, bool only_first),
              (text, only_first))

/* Commas between records carry nothing, so one too many or too few does no harm. */
static const char *skip_gap(const char *at, const char *end)
{
    while (at < end && (rm_is_blank(*at) || *at == ','))
        at++;
    return at;
}

static const char *cut_json(void *context, rowmill_bytes text, uint64_t offset, bool is_last,
                            size_t *used)
{
    const outline found = outline_of(text, false);
    const size_t next =
        (size_t)(skip_gap(text.data + found.closed, text.data + text.size) - text.data);

    (void)context;
    (void)offset;
    *used = found.fault ? found.stop : is_last && !found.is_open ? text.size : next;
    return !found.fault && is_last && found.is_open
               ? "the record that starts here is never closed; the file may be cut short"
               : found.fault;
}

/* Moves `data_end` back over blanks, and gives the byte before it, or 0. */
static rowmill_status trim_end(const rm_format_worker *worker, rm_input_file *file, char *last,
                               rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(worker->scratch);
    rowmill_bytes tail = {0};

    while (tail.size == 0 && file->data_end > file->data_start) {
        const uint64_t from = file->data_end - RM_MIN(TAIL, file->data_end - file->data_start);
        rm_arena_rewind(worker->scratch, mark);
        RM_TRY(rm_read_window(worker, file, from, TAIL, &tail, err));
        while (tail.size && rm_is_blank(tail.data[tail.size - 1]))
            tail.size--;
        file->data_end = from + tail.size;
    }
    *last = (char)(tail.size ? tail.data[tail.size - 1] : 0);
    return ROWMILL_OK;
}

/* `head` is the text up to the bracket that opens the array, if there is one. */
static rowmill_status open_free(const rm_format_worker *worker, rm_input_file *file,
                                rowmill_bytes head, bool is_array, rowmill_error *err)
{
    rm_cuts *cuts;
    char last;

    file->format = &free_json;
    file->data_start += head.size + is_array;
    file->data_line += rm_count_newlines(head);
    RM_TRY(trim_end(worker, file, &last, err));
    if (is_array && last != ']')
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s:%" PRIu64 ": the file does not end with the ] of the array that starts "
                       "here; it may be cut short",
                       file->source.name, file->data_line);
    file->data_end -= is_array;
    RM_TRY(trim_end(worker, file, &last, err));
    RM_NEW(cuts, worker->lasting, 1);
    file->state = cuts;
    return rm_find_cuts(worker, file, cut_json, NULL, cuts, err);
}

/* A first line that is a whole array, with more lines below it, is a bad one among JSON lines. */
static bool starts_array(rowmill_bytes text)
{
    const size_t closed = *text.data == '[' ? outline_of(text, true).closed : 0;
    const char *end = text.data + text.size;

    return *text.data == '[' && (!closed || memchr(text.data, '\n', closed) ||
                                 rm_skip_blanks(text.data + closed, end) == end);
}

/* As a pretty-printer starts one: a brace alone on its line, and a name on the next. */
static bool starts_spread_object(rowmill_bytes text)
{
    if (*text.data != '{')
        return false;
    const char *next = rm_skip_blanks(text.data + 1, text.data + text.size);
    return *next == '"' && memchr(text.data, '\n', (size_t)(next - text.data));
}

static rowmill_status open_json(const rm_format_worker *worker, rm_input_file *file,
                                const char *const *names, size_t name_count, rowmill_error *err)
{
    rowmill_bytes head;

    file->is_open_ended = true;
    RM_TRY(rm_read_head(worker, file, &head, err));
    const size_t blanks = (size_t)(rm_skip_blanks(head.data, head.data + head.size) - head.data);
    const rowmill_bytes text = rm_bytes_from(head, blanks);
    const bool is_array = starts_array(text);
    if (is_array || starts_spread_object(text))
        RM_TRY(open_free(worker, file, rm_bytes(head.data, blanks), is_array, err));
    return rm_spell_expected(worker, file, names, name_count, err);
}

/* Where a bad record ends: with its line, its closing bracket, or else before the next comma or
 * record. NULL if the text ends first. */
static const char *end_of_bad(const rm_json_scanner *scanner, const char *at)
{
    const char *end = scanner->collector.end;

    if (!scanner->spans_lines) {
        at = memchr(at, '\n', (size_t)(end - at));
        return at ? at + 1 : NULL;
    }
    if ((*at | 32) == '{') {
        const size_t closed = outline_of(rm_bytes(at, (size_t)(end - at)), true).closed;
        return closed ? at + closed : NULL;
    }
    for (bool in_string = false; at < end; at++) {
        if (!in_string && (*at == ',' || *at == '\n' || (*at | 32) == '{'))
            return at;
        in_string ^= *at == '"';
        at += *at == '\\' && at + 1 < end;
    }
    return NULL;
}

/* Blank lines are passed, and so is the byte order mark of a file that was joined to another. */
static const char *next_record(const rm_json_scanner *scanner, const char *at, const char **begin)
{
    const char *end = scanner->collector.end;

    if (scanner->spans_lines)
        return *begin = skip_gap(at, end);
    for (*begin = at; at < end && RM_UNLIKELY(*at != '{');) {
        if (rm_starts_with(rm_bytes(at, (size_t)(end - at)), rm_text("\xef\xbb\xbf")))
            at += 3;
        else if (!rm_is_blank(*at))
            break;
        else if (*at++ == '\n')
            *begin = at;
    }
    return at;
}

static rowmill_status read_json(const rm_format_worker *worker, const rm_read_request *request,
                                rm_records *out, rowmill_error *err)
{
    rm_json_scanner scanner = {.spans_lines = request->file->format == &free_json};
    rm_collector *collector = &scanner.collector;
    const char *begin;

    RM_TRY(rm_collector_start(worker, request, out, collector, err));
    RM_TRY(rm_members_start(&scanner.members, collector, err));
    for (const char *at = collector->text;
         (at = next_record(&scanner, at, &begin)) < collector->end;) {
        const char *end = rm_scan_json_record(&scanner, at);
        const bool is_good = end != NULL;

        if (!is_good)
            end = end_of_bad(&scanner, at);
        at = end ? end : collector->end;
        if (RM_UNLIKELY(at == collector->end) && request->is_partial)
            break;
        if (RM_UNLIKELY(scanner.members.met_count))
            RM_TRY(rm_members_settle(&scanner.members, is_good, err));
        RM_TRY(is_good ? rm_collector_accept(collector, begin, at, err)
                       : rm_collector_reject(collector, begin, at, scanner.fault, err));
    }
    return rm_collector_finish(collector, err);
}

const rm_format rm_json_format = {.name = "jsonl",
                                  .extensions =
                                      (const char *const[]){"jsonl", "ndjson", "json", NULL},
                                  .open = open_json,
                                  .read = read_json,
                                  .extent = rm_collected_extent,
                                  .release = rm_collector_release};

/* What `open` turns a file's format into if its records are not lines. */
static const rm_format free_json = {.name = "jsonl",
                                    .rejects_on_one_line = true,
                                    .split = rm_split_at_cuts,
                                    .read = read_json,
                                    .extent = rm_collected_extent};
