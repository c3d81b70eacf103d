#include "jobs/mappings.h"

#include "base/hash.h"
#include "base/names.h"

#include <ctype.h>
#include <stdlib.h>

#define START_OF_2020 1577836800
#define START_OF_2021 1609459200
/* In place of a field's name: a user's importer may have given its writes any timestamps. */
#define ANY_TIMES "\n"

typedef struct marks {
    uint64_t *items; /* rising */
    size_t count;
} marks;

/* Names that rm_names_alike takes for the same give the same hash. */
static uint64_t add_name(uint64_t hash, const char *name)
{
    const rowmill_bytes text = rm_trim(rm_text(name ? name : ""));
    uint64_t state[2] = {hash, text.size};

    for (size_t at = 0; at <= text.size; at++) {
        state[0] = rm_checksum(rm_bytes((const char *)state, sizeof state));
        state[1] = at == text.size || strchr(" -_", text.data[at])
                       ? '_'
                       : (uint64_t)tolower((unsigned char)text.data[at]);
    }
    return state[0];
}

static uint64_t add_number(uint64_t hash, int64_t number)
{
    return rm_checksum(rm_bytes((const char *)(uint64_t[]){hash, (uint64_t)number}, 16));
}

static uint64_t add_time_style(uint64_t hash, const rm_time_style *style)
{
    const rm_time_zone *zone = style->zone;

    if (style->unit == RM_TIME_UNSTATED && !style->format && !zone)
        return hash;
    hash = add_number(hash, style->unit);
    hash = add_number(hash, (int64_t)rm_checksum(rm_text(style->format ? style->format : "")));
    /* An update of the tz database must not make another mapping, so one past year stands for
     * all. */
    int32_t offset = zone ? zone->offset : 0;
    for (size_t c = 0; zone && c < zone->change_count; c++) {
        const rm_clock_change change = zone->changes[c];
        if (change.clock_seconds < START_OF_2020)
            offset = change.offset;
        else if (change.clock_seconds < START_OF_2021)
            hash = add_number(hash, change.clock_seconds + change.offset);
    }
    return add_number(hash, offset);
}

uint64_t rm_mapping_hash(const rm_import_job *job, const rm_layout *layout)
{
    const bool own_key = job->key.count == 0 && layout && layout->key_kind != RM_KEY_NUMBERED;
    const bool default_info = job->default_family && strcmp(job->default_family, "info") == 0;
    uint64_t hash = add_name(add_name(0, job->timestamp), job->drops_unmapped ? ":"
                                                          : default_info      ? NULL
                                                                         : job->default_family),
             mapped = 0;

    for (size_t p = 0; p < (own_key ? layout->key.count : job->key.count); p++)
        hash = add_name(hash, own_key ? layout->key.parts[p].name : job->key.items[p]);
    for (size_t m = 0; m < job->mapped_count; m++)
        mapped += add_name(add_name(0, job->mapped[m].field), job->mapped[m].column);
    if (job->timestamp)
        hash = add_time_style(hash, &job->input.time_style);
    return add_name(hash + mapped, job->input.record_tag);
}

static int compare_marks(const void *a, const void *b)
{
    const uint64_t x = rm_load64(a), y = rm_load64(b);

    return (x > y) - (x < y);
}

/* A hash for each column that the import fills, or one for the key if it fills none. The qualifiers
 * that a user's importer writes are not known, so it meets all who write into the same family: for
 * that, the marks that an import looks for differ from those that it leaves. */
static rowmill_status mark_columns(const rm_import_planner *planner, bool sought, marks *out,
                                   rowmill_error *err)
{
    enum { SOME_QUALIFIER = 1, ALL_QUALIFIERS };
    const rm_import_plan *plan = planner->plan;
    const uint64_t kind = add_name(0, planner->job->input.record_tag);

    *out = (marks){0};
    RM_NEW(out->items, planner->arena, 2 * (size_t)plan->cell_count + 1);
    for (uint32_t c = 0; c < plan->cell_count; c++) {
        const rm_cell_plan *cell = &plan->cells[c];
        const uint64_t column = add_number(kind, cell->id);
        if (cell->id == RM_NO_COLUMN)
            continue;
        out->items[out->count++] =
            add_number(column, cell->any_qualifier    ? ALL_QUALIFIERS
                               : cell->qualifier.data ? (int64_t)rm_checksum(cell->qualifier)
                                                      : 0);
        if (cell->any_qualifier || cell->qualifier.data)
            out->items[out->count++] = add_number(
                column, sought && !cell->any_qualifier ? ALL_QUALIFIERS : SOME_QUALIFIER);
    }
    if (out->count == 0)
        out->items[out->count++] = kind;
    qsort(out->items, out->count, sizeof *out->items, compare_marks);
    return ROWMILL_OK;
}

static bool shares_a_mark(const marks *own, rowmill_bytes stored)
{
    for (size_t at = 0; at + 8 <= stored.size; at += 8)
        if (bsearch(stored.data + at, own->items, own->count, sizeof *own->items, compare_marks))
            return true;
    return false;
}

static rowmill_status describe(const rm_import_planner *planner, uint64_t mapping, const marks *own,
                               rm_stored_note *out, rowmill_error *err)
{
    const char *timestamp = rm_has_importer(planner->job) ? ANY_TIMES : planner->job->timestamp;
    rm_buffer bytes = {0};

    rm_put_u64(&bytes, RM_NO_CHAIN);
    rm_put_u64(&bytes, mapping);
    rm_put_sized(&bytes, rm_text(timestamp ? timestamp : ""));
    rm_put_sized(&bytes, rm_bytes((const char *)own->items, own->count * sizeof *own->items));
    const rowmill_bytes value = {
        bytes.failed ? NULL : rm_arena_copy(planner->arena, rm_buffer_bytes(&bytes)), bytes.size};
    rm_buffer_free(&bytes);
    RM_NEED(value.data);
    *out = (rm_stored_note){.kind = RM_NOTE_IMPORT, .id = rm_checksum(value), .value = value};
    return ROWMILL_OK;
}

/* Whether the input has the field, and the job gives it no part of its own. */
static bool passes_over(const rm_import_planner *planner, rowmill_bytes name)
{
    const rm_import_job *job = planner->job;
    uint32_t count;
    const rm_input_field *fields = rm_input_fields(planner->input, &count);
    /* A path such as meta.time lies within a field. */
    const char *dot = memchr(name.data, '.', name.size);
    const rowmill_bytes outer = dot ? rm_bytes(name.data, (size_t)(dot - name.data)) : name;

    for (size_t m = 0; m < job->mapped_count; m++)
        if (rm_names_alike(rm_text(job->mapped[m].field), name))
            return false;
    for (uint32_t p = 0; p < planner->plan->key_count; p++)
        if (rm_names_alike(rm_text(fields[planner->plan->wanted[p].field].name), name))
            return false;
    for (uint32_t f = 0; f < count; f++)
        if (rm_names_alike(rm_text(fields[f].name), name) ||
            rm_names_alike(rm_text(fields[f].name), outer))
            return true;
    return false;
}

static rowmill_status ask_for_timestamp(const rm_import_planner *planner, rowmill_bytes field,
                                        rowmill_error *err)
{
    const rm_excerpt name = rm_excerpt_of(field);

    return rm_fail(err, ROWMILL_BAD_DATA,
                   "table \"%s\" was loaded with --timestamp=%s; give that again, or --map=%s to "
                   "store the field as a cell and stamp the records with the present time",
                   planner->table->name, name.text, name.text);
}

rowmill_status rm_compare_mappings(const rm_import_planner *planner, const rm_notes *notes,
                                   uint64_t mapping, rm_mappings *out, rowmill_error *err)
{
    const rm_import_job *job = planner->job;
    marks own;

    *out = (rm_mappings){0};
    RM_TRY(mark_columns(planner, false, &own, err));
    RM_TRY(describe(planner, mapping, &own, &out->description, err));
    RM_TRY(mark_columns(planner, true, &own, err));
    for (size_t n = 0; n < notes->count; n++) {
        const rm_stored_note *note = &notes->items[n];
        if (!rm_describes_mapping(note))
            continue;
        rm_parser in = rm_parser_of(note->value);
        rm_get_u64(&in);
        const uint64_t other = rm_get_u64(&in);
        const rowmill_bytes timestamp = rm_get_sized(&in);
        const bool shares = shares_a_mark(&own, rm_get_sized(&in));

        if (in.failed)
            return rm_malformed_ledger(err);
        if (note->id == out->description.id)
            out->description.value.size = 0;
        if (timestamp.size && !job->timestamp && !job->input.as_kiji && !rm_has_importer(job) &&
            (shares || !job->drops_unmapped) && passes_over(planner, timestamp))
            return ask_for_timestamp(planner, timestamp, err);
        if (other == mapping || !shares)
            continue;
        RM_PUSH(out->rivals, out->rival_count, planner->arena, other);
        out->rivals_have_times |= timestamp.size > 0;
    }
    return ROWMILL_OK;
}
