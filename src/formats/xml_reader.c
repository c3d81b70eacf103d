/* XML as an input format: each outermost element with the record's tag is a record. */
#include "formats/text_formats.h"

#include "base/names.h"
#include "formats/xml_fields.h"
#include "formats/xml_markup.h"
#include "formats/xpath.h"

#define CENSUS_SIZE (256 * RM_KIB)
#define CENSUS_NAMES 64

/* What lies around the records. */
typedef struct survey {
    rowmill_bytes tag;
    uint64_t depth, elements, records_end;
} survey;

static const char *next_markup(const char *at, const char *end)
{
    return at < end ? memchr(at, '<', (size_t)(end - at)) : NULL;
}

static bool starts_record(const char *at, rowmill_bytes tag)
{
    return at[1] == tag.data[0] && rm_equal(rm_xml_name_at(at + 1), tag);
}

static const char *cut_xml(void *context, rowmill_bytes text, uint64_t offset, bool is_last,
                           size_t *used)
{
    const char *end = text.data + text.size;
    survey *self = context;

    for (const char *at = text.data; (at = next_markup(at, end));) {
        *used = (size_t)(at - text.data);
        if (starts_record(at, self->tag)) {
            if (!(at = rm_xml_element_end(at, end)))
                return is_last ? "the record that starts here is never closed; the file may be cut "
                                 "short"
                               : NULL;
            self->records_end = offset + (size_t)(at - text.data);
            continue;
        }
        const rm_markup found = rm_markup_at(at, end);
        if (found.kind == RM_MARKUP_UNFINISHED)
            return is_last ? "the markup that starts here never ends; the file may be cut short"
                           : NULL;
        if (found.kind == RM_MARKUP_END && (self->depth == 0 || rm_equal(found.name, self->tag)))
            return "not XML: an element ends here that never started";
        self->depth += found.kind == RM_MARKUP_START;
        self->depth -= found.kind == RM_MARKUP_END;
        self->elements += found.kind <= RM_MARKUP_EMPTY;
        at = found.end;
    }
    *used = text.size;
    return is_last && self->depth
               ? "the file ends before the elements around its records do; it may be cut short"
               : NULL;
}

typedef struct candidate {
    rowmill_bytes name;
    size_t depth, count;
} candidate;

/* Records repeat, and lie above the other things that do. A lone one lies just below the root. */
static bool is_likelier(const candidate *a, const candidate *b)
{
    if ((a->count > 1) != (b->count > 1))
        return a->count > 1;
    if (a->count == 1)
        return b->depth == 0 && a->depth == 1;
    /* A short list in a preamble is no match for a long one further down. */
    if (a->depth != b->depth)
        return a->depth < b->depth || (b->count < 10 && a->count > 100 * b->count);
    return a->count > b->count;
}

/* Empty if there is no element. */
static rowmill_bytes likely_tag(rowmill_bytes text, const char *typed)
{
    const char *end = text.data + text.size;
    candidate seen[CENSUS_NAMES] = {{rm_text(""), 0, 0}}, *best = seen;
    size_t count = 0, depth = 0;
    rm_markup found;

    for (const char *at = text.data; (at = next_markup(at, end)) &&
                                     (found = rm_markup_at(at, end)).kind != RM_MARKUP_UNFINISHED;
         at = found.end) {
        depth -= depth && found.kind == RM_MARKUP_END;
        if (found.kind > RM_MARKUP_EMPTY)
            continue;
        if (typed && rm_names_alike(found.name, rm_text(typed)))
            return found.name;
        size_t n = 0;
        while (n < count && (seen[n].depth != depth || !rm_equal(seen[n].name, found.name)))
            n++;
        if (n == count && count < CENSUS_NAMES)
            seen[count++] = (candidate){found.name, depth, 0};
        if (n < count)
            seen[n].count++;
        depth += found.kind == RM_MARKUP_START;
    }
    for (size_t n = 1; n < count; n++)
        best = is_likelier(&seen[n], best) ? &seen[n] : best;
    return best->name;
}

static rowmill_status ask_for_tag(const rm_format_worker *worker, const rm_input_file *file,
                                  rowmill_error *err)
{
    const char *typed = worker->options->record_tag;
    rowmill_bytes text;

    RM_TRY(rm_read_window(worker, file, file->data_start, CENSUS_SIZE, &text, err));
    const rowmill_bytes likely = likely_tag(text, typed);
    if (typed)
        rm_error_set(err, ROWMILL_NOT_FOUND, "%s has no element <%s>", file->source.name,
                     rm_excerpt_of(rm_text(typed)).text);
    else
        rm_error_set(err, ROWMILL_INVALID, "%s: give --record-tag, the element that is a record",
                     file->source.name);
    if (likely.size)
        rm_error_append(err, "; it looks like --record-tag=%s", rm_excerpt_of(likely).text);
    return typed ? ROWMILL_NOT_FOUND : ROWMILL_INVALID;
}

/* Empty if the file declares none. */
static rowmill_bytes declared_encoding(rowmill_bytes head)
{
    if (!rm_starts_with(head, rm_text("<?xml")))
        return rm_text("");
    const char *at = memmem(head.data, strcspn(head.data, ">"), "encoding", strlen("encoding"));
    if (!at)
        return rm_text("");
    at += strlen("encoding");
    at += strspn(at, " \t\r\n=\"'");
    return rm_xml_name_at(at);
}

static rowmill_status check_encoding(const rm_input_file *file, rowmill_bytes head,
                                     rowmill_error *err)
{
    /* A file that can be read this far is not in the UTF-16 that it claims, as .NET's often do. */
    static const char *const readable[] = {"", "utf-8", "utf8", "us-ascii", "ascii", "utf-16"};
    const rm_excerpt name = rm_excerpt_of(declared_encoding(head));

    return rm_names_find(readable, RM_COUNT(readable), name.text) >= 0
               ? ROWMILL_OK
               : rm_fail(err, ROWMILL_BAD_DATA,
                         "%s:1: the file says that it is not UTF-8; give --encoding=%s",
                         file->source.name, name.text);
}

static rowmill_status frame_rejects(rm_input_file *file, const char *tag, rm_arena *arena,
                                    rowmill_error *err)
{
    const char *header = rm_arena_printf(arena, "<%s-rejects>\n", tag),
               *trailer = rm_arena_printf(arena, "</%s-rejects>\n", tag);

    RM_NEED(header && trailer);
    file->reject_header = rm_text(header);
    file->reject_trailer = rm_text(trailer);
    return ROWMILL_OK;
}

static rowmill_status open_xml(const rm_format_worker *worker, rm_input_file *file,
                               const char *const *names, size_t name_count, rowmill_error *err)
{
    const char *tag = worker->options->record_tag;
    rowmill_bytes head;
    rm_cuts *cuts;

    RM_TRY(rm_read_head(worker, file, &head, err));
    if (!worker->options->encoding)
        RM_TRY(check_encoding(file, head, err));
    if (!tag || !rm_starts_xml_name(*tag))
        return ask_for_tag(worker, file, err);
    survey around = {.tag = rm_text(tag)};
    RM_NEW(cuts, worker->lasting, 1);
    RM_TRY(rm_find_cuts(worker, file, cut_xml, &around, cuts, err));
    /* A root with nothing in it is a list of no records, and so is an empty file. */
    if (!around.records_end && around.elements != 1 &&
        *rm_skip_blanks(head.data, head.data + head.size))
        return ask_for_tag(worker, file, err);
    file->data_end = RM_MAX(around.records_end, file->data_start);
    file->state = cuts;
    file->is_open_ended = true;
    RM_TRY(frame_rejects(file, tag, worker->lasting, err));
    return rm_spell_expected(worker, file, names, name_count, err);
}

static rowmill_status read_records(rm_xml_fields *fields, const rm_xpaths *paths, rowmill_bytes tag,
                                   rowmill_error *err)
{
    rm_collector *collector = &fields->collector;

    for (const char *at = collector->text, *end; (at = next_markup(at, collector->end)); at = end) {
        if (!starts_record(at, tag)) {
            end = rm_markup_at(at, collector->end).end;
        } else if ((end = rm_xml_parse(&fields->tree, at))) {
            rm_collect_xml_fields(fields);
            RM_TRY(rm_xpaths_collect(paths, &fields->tree, collector, err));
            RM_TRY(rm_members_settle(&fields->members, true, err));
            RM_TRY(rm_collector_accept(collector, at, end, err));
        } else if ((end = rm_xml_element_end(at, collector->end))) {
            RM_TRY(rm_collector_reject(collector, at, end, fields->tree.fault, err));
        }
        if (!end && collector->request->is_partial)
            break;
        if (!end)
            return rm_collector_reject(collector, at, collector->end,
                                       "not XML: the markup that starts here never ends", err);
    }
    return ROWMILL_OK;
}

static rowmill_status read_xml(const rm_format_worker *worker, const rm_read_request *request,
                               rm_records *out, rowmill_error *err)
{
    const char *tag = worker->options->record_tag;
    rm_xml_fields fields = {
        .tree = {.arena = worker->scratch, .end = request->text + request->size}};
    rm_xpaths paths = {0};

    RM_TRY(rm_collector_start(worker, request, out, &fields.collector, err));
    RM_TRY(rm_members_start(&fields.members, &fields.collector, err));
    rowmill_status status =
        rm_xpaths_open(&paths, &fields.collector, worker->options->as_kiji ? tag : NULL, err);
    if (status == ROWMILL_OK)
        status = read_records(&fields, &paths, rm_text(tag), err);
    rm_xpaths_close(&paths);
    RM_TRY(status);
    RM_TRY(rm_collector_finish(&fields.collector, err));
    /* XML does not say what is a number, so its text is left to inference. */
    for (uint32_t c = 0; c < request->count; c++)
        if (!(out->columns[c].kinds_seen & 1U << RM_KIND_STRUCTURE))
            out->columns[c] = (rm_raw_column){.values = out->columns[c].values};
    return ROWMILL_OK;
}

const rm_format rm_xml_format = {.name = "xml",
                                 .extensions = (const char *const[]){"xml", NULL},
                                 .open = open_xml,
                                 .split = rm_split_at_cuts,
                                 .read = read_xml,
                                 .extent = rm_collected_extent,
                                 .release = rm_collector_release};
