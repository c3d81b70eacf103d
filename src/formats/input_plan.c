/* Settles what a pass over the splits reads, and infers the types. */
#include "formats/input_state.h"

#include "base/hash.h"
#include "formats/container.h"
#include "formats/typing.h"

#include <inttypes.h>

/* The sample for guessing: this much in all, from up to this many splits. */
#define SAMPLE_SIZE (1 * RM_MIB)
#define SAMPLED_SPLITS 256
/* A cell, even an absent one, takes about half of this on its way from text to the shuffle. */
#define ROOM_PER_CELL 64
#define MOST_CELLS (1024 * 1024)

void rm_plan_sample(const rm_input *input, bool whole, size_t *tasks, size_t *size)
{
    *tasks = whole ? input->split_count : RM_MIN(input->split_count, (size_t)SAMPLED_SPLITS);
    *size = whole || *tasks == 0
                ? SIZE_MAX
                : rm_clamp(input->size / 16, 16 * RM_KIB, SAMPLE_SIZE) / *tasks + 256;
}

typedef struct inference {
    rm_input *input;
    size_t tasks, size;
    pthread_mutex_t mutex;
    _Atomic rm_type_set *sets;
} inference;

static rowmill_status note_culprit(inference *self, const rm_piece *part, uint32_t column,
                                   const rm_raw_column *raw, uint32_t row, rowmill_error *err)
{
    rm_input *input = self->input;
    rm_wanted *wanted = &input->wanted[column];
    const bool shown = row < raw->values.count;
    uint64_t line;
    const rowmill_bytes text = shown && rm_type_is_text(raw->values.type)
                                   ? rm_vector_text(&raw->values, row)
                                   : rm_text(rm_type_name(raw->values.type));

    RM_TRY(rm_split_line(input, part->parsed.split, part->parsed.worker_number, &line, err));
    line += rm_lines_before(&part->parsed, !shown ? 0 : part->kept ? part->kept[row] : row);
    pthread_mutex_lock(&self->mutex);
    if (!wanted->culprit) {
        wanted->culprit_place = rm_arena_printf(
            &input->arena, "%s:%" PRIu64, part->parsed.split->file->as_read.source.name, line);
        wanted->culprit = rm_arena_printf(&input->arena, "%s", rm_excerpt_of(text).text);
    }
    const bool noted = wanted->culprit && wanted->culprit_place;
    pthread_mutex_unlock(&self->mutex);
    return noted ? ROWMILL_OK : rm_no_memory(err);
}

static rowmill_status infer_split(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    inference *self = context;
    rm_input *input = self->input;
    rm_piece part;

    const size_t split = task * input->split_count / self->tasks;
    const rm_opened_file *file = input->splits[split].file;
    /* An Avro file declares its types, so one look at it is enough for a guess. */
    if (task && !input->types_certain && file->as_read.format == &rm_avro_format &&
        input->splits[(task - 1) * input->split_count / self->tasks].file == file)
        return ROWMILL_OK;
    RM_TRY(rm_read_piece(input, split, self->size, worker, &part, err));
    for (uint32_t c = 0; part.kept_count && c < input->wanted_count; c++) {
        const rm_type_set before = self->sets[c];
        rm_raw_column raw;
        uint32_t row = 0;

        if (input->wanted[c].reading != RM_READ_INFERRED)
            continue;
        RM_TRY(rm_kept_raw_column(input, &part, c, &raw, err));
        const rm_type_set after = rm_raw_infer(&raw, &input->wanted[c], part.style, before, &row);
        const rm_type_set others = after == before ? 0 : atomic_fetch_and(&self->sets[c], after);
        if (others & ~RM_TEXT_TYPES && !(others & after & ~RM_TEXT_TYPES))
            RM_TRY(note_culprit(self, &part, c, &raw, row, err));
    }
    return ROWMILL_OK;
}

static rowmill_status pool_types(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    inference *self = context;
    rm_input *input = self->input;

    (void)share;
    for (uint32_t c = 0; c < input->wanted_count; c++) {
        rm_wanted *wanted = &input->wanted[c];

        self->sets[c] &= (rm_type_set)rm_wire_number(wire, self->sets[c]);
        const char *culprit = rm_wire_text(wire, wanted->culprit);
        const char *place = rm_wire_text(wire, wanted->culprit_place);
        if (wanted->culprit || !culprit || !place)
            continue;
        RM_NEED(wanted->culprit_place = rm_arena_copy(&input->arena, rm_text(place)));
        RM_NEED(wanted->culprit = rm_arena_copy(&input->arena, rm_text(culprit)));
    }
    return ROWMILL_OK;
}

/* A job may plan its input more than once, for other columns. */
static uint64_t hash_of_wanted(const inference *self)
{
    const rm_input *input = self->input;
    uint64_t hash = input->wanted_count;

    for (uint32_t c = 0; c < input->wanted_count; c++) {
        const rm_wanted *wanted = &input->wanted[c];
        hash = rm_mix(hash, rm_checksum(rm_text(input->names[wanted->field])));
        hash = rm_mix(hash, (uint64_t)self->sets[c] << 32 | wanted->type << 8 |
                                wanted->reading << 1 | wanted->text_as_is);
    }
    return hash;
}

static rowmill_status infer(inference *self, rowmill_error *err)
{
    rm_input *input = self->input;
    rm_stage stage = rm_stage_of("inferring types", self->tasks, infer_split, self);

    stage.number = hash_of_wanted(self);
    stage.size = input->types_certain ? input->size : rm_input_peek_cost(input, self->tasks);
    rm_stage_samples_input(&stage, input);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_types});
    RM_TRY(rm_spread(input->runtime, &stage, err));
    if (!input->runtime->cluster)
        return ROWMILL_OK;
    rm_agreement types = rm_agree(input->runtime, "types %" PRIx64, stage.number);
    return rm_agreed(&types, pool_types(self, &types.wire, (rm_share){0}, err), err);
}

static void list_field(rm_input *input, uint32_t field, uint32_t *places)
{
    rm_field_list *list = &input->list;

    if (places[field] == RM_NO_FIELD) {
        places[field] = list->count;
        list->fields[list->count] = field;
        list->names[list->count++] = input->names[field];
    }
}

static rowmill_status list_fields(rm_input *input, bool whole, rowmill_error *err)
{
    uint32_t *places, *users;

    input->list = (rm_field_list){.finds_fields = whole};
    RM_NEW(input->list.fields, &input->arena, input->field_count);
    RM_NEW(input->list.names, &input->arena, input->field_count);
    RM_NEW(input->listed, &input->arena, input->wanted_count);
    RM_NEW_ZERO(input->seen, &input->arena, input->field_count);
    RM_NEW_ZERO(input->list.uses, &input->arena, input->field_count);
    RM_NEW_ZERO(users, &input->arena, input->field_count);
    RM_NEW(places, &input->arena, input->field_count);
    memset(places, 0xff, input->field_count * sizeof *places);
    /* With all fields listed, any other that turns up is new. */
    for (uint32_t f = 0; whole && f < input->field_count; f++)
        list_field(input, f, places);
    for (uint32_t c = 0; c < input->wanted_count; c++) {
        list_field(input, input->wanted[c].field, places);
        input->listed[c] = places[input->wanted[c].field];
        input->list.uses[input->listed[c]] = users[input->listed[c]]++ ? NULL : &input->wanted[c];
    }
    return ROWMILL_OK;
}

/* Where records name their own fields, a few bytes can stand for a row of thousands of cells. */
static rowmill_status limit_rows(rm_input *input, bool whole, rowmill_error *err)
{
    const size_t cells =
        RM_MIN(rm_runtime_working(input->runtime) / ROOM_PER_CELL, (size_t)MOST_CELLS);

    input->most_rows = UINT32_MAX;
    if (!whole || !input->any_open_ended)
        return ROWMILL_OK;
    input->most_rows = (uint32_t)(cells / (input->wanted_count + 1) + 1);
    RM_TRY(
        rm_agree_on(input->runtime, "most rows", &input->most_rows, sizeof input->most_rows, err));
    rm_release_format_states(input);
    return rm_divide_splits(input, err);
}

rowmill_status rm_input_plan(rm_input *input, rm_wanted *wanted, uint32_t count, bool whole,
                             rowmill_error *err)
{
    inference self = {.input = input, .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool any = false;

    input->wanted = wanted;
    input->wanted_count = count;
    input->good_records = input->blank_records = 0;
    memset(input->tallies, 0, sizeof input->tallies);
    rm_rejects_discard(&input->rejects);
    RM_TRY(limit_rows(input, whole, err));
    memset(input->rejected, 0, input->split_count * sizeof *input->rejected);
    rm_release_format_states(input);
    RM_TRY(list_fields(input, whole, err));
    RM_NEW(self.sets, &input->arena, count);
    for (uint32_t c = 0; c < count; c++) {
        self.sets[c] = wanted[c].allowed ? wanted[c].allowed | RM_TEXT_TYPES : RM_EVERY_TYPE;
        wanted[c].culprit = wanted[c].culprit_place = NULL;
        if (wanted[c].reading != RM_READ_DECLARED)
            wanted[c].type = RM_TYPE_LONG;
        any |= wanted[c].reading == RM_READ_INFERRED;
    }
    input->types_certain = input->guess_failed;
    rm_plan_sample(input, input->types_certain, &self.tasks, &self.size);
    if (any)
        RM_TRY(infer(&self, err));
    for (uint32_t c = 0; c < count; c++)
        if (wanted[c].reading == RM_READ_INFERRED)
            wanted[c].type = rm_narrowest_type(self.sets[c]);
    return ROWMILL_OK;
}
