/* The fields that an input's files have between them. */
#include "formats/input_state.h"

#include "base/names.h"
#include "data/avro.h"
#include "data/dictionary.h"

rowmill_status rm_add_field(rm_input *input, rm_input_field field, rowmill_error *err)
{
    uint32_t count = input->field_count;

    if (count == RM_FIELDS_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "the input has more than %d different fields",
                       RM_FIELDS_LIMIT);
    RM_NEED(field.name);
    RM_PUSH(input->names, count, &input->arena, field.name);
    RM_PUSH(input->fields, input->field_count, &input->arena, field);
    return ROWMILL_OK;
}

/* A file's header, on its way into the input's fields. */
typedef struct header {
    rm_input *input;
    rm_opened_file *opened;
    uint32_t known; /* fields of the files before it */
    /* These are made for the first name that is not where those files have it. */
    rm_name_index fields, places;
    rm_arena scratch;
} header;

static rowmill_status index_names(header *self, rowmill_error *err)
{
    const rm_input_file *file = &self->opened->as_read;

    RM_TRY(rm_name_index_new(self->known + file->width, &self->scratch, &self->fields, err));
    RM_TRY(rm_name_index_new(file->width, &self->scratch, &self->places, err));
    for (uint32_t field = 0; field < self->known; field++)
        rm_name_index_add(&self->fields, self->input->names[field], field);
    for (uint32_t place = 0; place < file->width; place++)
        rm_name_index_add(&self->places, file->names[place], place);
    return ROWMILL_OK;
}

/* The earlier field of that name; or the only one alike, unless the file has its very name. */
static ptrdiff_t find_earlier(const header *self, const char *name)
{
    const rm_input_file *file = &self->opened->as_read;
    const char **names = self->input->names;
    const ptrdiff_t field = rm_indexed_find(&self->fields, names, self->known, name);

    return field >= 0 && strcmp(names[field], name) != 0 &&
                   rm_indexed_exactly(&self->places, file->names, file->width, names[field]) >= 0
               ? -1
               : field;
}

/* The earlier field that one of a file's has for its alias, or the other way round, unless the file
 * has that too. */
static ptrdiff_t find_renamed(const header *self, uint32_t place)
{
    const rm_input_file *file = &self->opened->as_read;

    for (uint32_t field = 0; field < self->known; field++) {
        const rm_input_field *earlier = &self->input->fields[field];
        if ((strcmp(earlier->name, file->aliases[place]) == 0 ||
             (earlier->alias && strcmp(earlier->alias, file->names[place]) == 0)) &&
            rm_indexed_find(&self->places, file->names, file->width, earlier->name) < 0)
            return field;
    }
    return -1;
}

/* Sets *field to -1 if it is a new one, which must then be added. */
static rowmill_status seek_field(header *self, uint32_t place, const char *name, ptrdiff_t *field,
                                 rowmill_error *err)
{
    rm_input *input = self->input;
    const rm_input_file *file = &self->opened->as_read;

    if (!self->fields.slots)
        RM_TRY(index_names(self, err));
    *field = find_earlier(self, name);
    if (*field < 0 && file->aliases && (*field = find_renamed(self, place)) >= 0 &&
        strcmp(file->aliases[place], input->names[*field]) == 0) {
        input->names[*field] = input->fields[*field].name = name; /* the newer one */
        rm_name_index_add(&self->fields, name, (uint32_t)*field);
    }
    if (*field < 0)
        *field = rm_indexed_exactly(&self->fields, input->names, input->field_count, name);
    if (*field < 0)
        rm_name_index_add(&self->fields, name, input->field_count);
    return ROWMILL_OK;
}

/* Finds the input's field for a column of a file: that of the same name, or in a later file the
 * only one alike. */
static rowmill_status place_field(header *self, uint32_t place, rowmill_error *err)
{
    rm_input *input = self->input;
    rm_opened_file *opened = self->opened;
    const rm_input_file *file = &opened->as_read;
    const char *given = file->names[place];
    const char *name = *given ? given : rm_arena_printf(&input->arena, "column%u", place + 1);
    ptrdiff_t field = place;

    RM_NEED(name);
    if (place >= self->known || strcmp(input->names[place], name) != 0)
        RM_TRY(seek_field(self, place, name, &field, err));
    if (field >= 0 && opened->places[field] != RM_NO_FIELD)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s: the header names \"%s\" twice, as fields %u and %u", file->source.name,
                       rm_excerpt_of(rm_text(name)).text, opened->places[field] + 1, place + 1);
    if (field < 0) {
        field = input->field_count;
        RM_TRY(rm_add_field(input, (rm_input_field){.name = name, .unnamed = !*given}, err));
    }
    opened->places[field] = place;
    if (file->aliases && strcmp(file->aliases[place], input->names[field]) != 0)
        input->fields[field].alias = file->aliases[place];
    if (file->types)
        input->fields[field].declared = file->types[place];
    if (file->parts)
        input->fields[field].schema = file->parts[place].schema;
    if (file->defaults && file->defaults[place])
        input->fields[field].fallback = file->defaults[place];
    return ROWMILL_OK;
}

rowmill_status rm_add_header_fields(rm_input *input, rm_opened_file *file, rowmill_error *err)
{
    header self = {.input = input, .opened = file, .known = input->field_count};
    rowmill_status status = ROWMILL_OK;

    file->place_count = file->as_read.width ? self.known + file->as_read.width : 0;
    RM_NEW(file->places, &input->arena, file->place_count);
    memset(file->places, 0xff, file->place_count * sizeof *file->places);
    for (uint32_t place = 0; status == ROWMILL_OK && place < file->as_read.width; place++)
        status = place_field(&self, place, err);
    rm_arena_free(&self.scratch);
    return status;
}

/* The fields that one task met. */
typedef struct findings {
    const char **names;
    size_t count;
} findings;

typedef struct discovery {
    rm_input *input;
    rm_field_list known;
    size_t first_task, tasks, size;
    findings *found;
    rm_arena *arenas; /* for each worker */
} discovery;

static rowmill_status discover_in_split(void *context, size_t task, unsigned worker,
                                        rowmill_error *err)
{
    const discovery *self = context;
    const size_t split = (self->first_task + task) * self->input->split_count / self->tasks;
    findings *found = &self->found[task];
    rm_parsed parsed;

    *found = (findings){0};
    if (!self->input->splits[split].file->as_read.is_open_ended)
        return ROWMILL_OK;
    RM_TRY(rm_parse_split(self->input, &self->known, split, self->size, worker, &parsed, err));
    found->count = RM_MIN(parsed.records.new_field_count, (size_t)RM_FIELDS_LIMIT + 1);
    RM_NEW(found->names, &self->arenas[worker], found->count);
    for (size_t n = 0; n < found->count; n++)
        RM_NEED(found->names[n] =
                    rm_arena_copy(&self->arenas[worker], rm_text(parsed.records.new_fields[n])));
    return ROWMILL_OK;
}

static rowmill_status code_of(rm_dictionary *names, const char *name, rm_arena *arena,
                              uint32_t *code, rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(arena);
    rm_vector text;

    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_STRING, .text = rm_text(name)}, 1, arena,
                            &text, err));
    text.codes = NULL;
    RM_TRY(rm_dictionary_add(names, &text, code, err));
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}

static rowmill_status pool_findings(void *context, rm_wire *wire, rm_share share,
                                    rowmill_error *err)
{
    const discovery *self = context;
    const findings *before = NULL;

    for (findings *found = self->found + share.first; found < self->found + share.end; found++) {
        bool repeats = wire->sends && before && before->count == found->count;

        for (size_t n = 0; repeats && n < found->count; n++)
            repeats = strcmp(before->names[n], found->names[n]) == 0;
        if (rm_wire_number(wire, repeats)) {
            *found = (findings){0};
            continue;
        }
        before = found;
        RM_WIRE_LIST(wire, found->names, found->count, self->arenas);
        for (size_t n = 0; n < found->count; n++)
            RM_NEED(found->names[n] = rm_arena_copy(
                        self->arenas,
                        rm_wire_bytes(wire, rm_text(wire->sends ? found->names[n] : ""))));
    }
    return ROWMILL_OK;
}

/* On one machine it goes in rounds, so that an input with too many fields is refused early. */
static rowmill_status discover(discovery *self, rm_dictionary *names, rowmill_error *err)
{
    rm_input *input = self->input;
    rm_stage stage = rm_stage_of(RM_FINDING_FIELDS, self->tasks, discover_in_split, self);
    uint32_t code;

    stage.size = input->fields_certain ? input->size : rm_input_peek_cost(input, self->tasks);
    rm_stage_samples_input(&stage, input);
    const size_t round = stage.stays || !input->runtime->cluster ? 256 : self->tasks;
    rm_stage_join(&stage, (rm_party){self, .pool = pool_findings});
    if (rm_stage_leaves(input->runtime, &stage))
        RM_TRY(rm_agree_on_survey(input, err));

    RM_NEW_ZERO(self->arenas, &input->arena, input->runtime->threads);
    RM_NEW(self->found, &input->arena, round);
    for (uint32_t f = 0; f < input->field_count; f++)
        RM_TRY(code_of(names, input->names[f], &input->arena, &code, err));
    for (; self->first_task < self->tasks; self->first_task += round) {
        const size_t tasks = stage.tasks = RM_MIN(self->tasks - self->first_task, round);
        RM_TRY(rm_spread(input->runtime, &stage, err));
        for (const findings *found = self->found; found < self->found + tasks; found++) {
            for (size_t n = 0; n < found->count; n++) {
                RM_TRY(code_of(names, found->names[n], &input->arena, &code, err));
                if (code == input->field_count)
                    RM_TRY(
                        rm_add_field(input,
                                     (rm_input_field){.name = rm_arena_copy(
                                                          &input->arena, rm_text(found->names[n]))},
                                     err));
                input->fields[code].is_path = false;
            }
        }
        for (unsigned w = 0; w < input->runtime->threads; w++)
            rm_arena_reset(&self->arenas[w]);
    }
    return ROWMILL_OK;
}

rowmill_status rm_discover_fields(rm_input *input, rowmill_error *err)
{
    discovery self = {.input = input, .known = {.finds_fields = true}};
    rm_dictionary names = {0};

    input->fields_certain = input->guess_failed;
    rm_plan_sample(input, input->fields_certain, &self.tasks, &self.size);
    rm_release_format_states(input);
    const rowmill_status status = discover(&self, &names, err);
    for (unsigned w = 0; self.arenas && w < input->runtime->threads; w++)
        rm_arena_free(&self.arenas[w]);
    rm_dictionary_free(&names);
    return status;
}

const rm_input_field *rm_input_fields(const rm_input *input, uint32_t *count)
{
    *count = input->field_count;
    return input->fields;
}

static ptrdiff_t find_by_alias(const rm_input *input, const char *name)
{
    for (const rm_opened_file *file = input->files; file < input->files + input->file_count;
         file++) {
        const ptrdiff_t place =
            file->as_read.aliases ? rm_names_find(file->as_read.aliases, file->as_read.width, name)
                                  : -1;
        for (uint32_t field = 0; place >= 0 && field < file->place_count; field++)
            if (file->places[field] == (uint32_t)place)
                return field;
    }
    return -1;
}

static bool may_have(const rm_input_file *file, const char *name)
{
    const size_t head = strcspn(name, ".");

    for (uint32_t place = 0; file->has_paths && name[head] && place < file->width; place++)
        if (rm_equal(rm_text(file->names[place]), rm_bytes(name, head)))
            return true;
    return file->is_open_ended;
}

rowmill_status rm_input_find(rm_input *input, const char *name, bool everywhere, uint32_t *field,
                             rowmill_error *err)
{
    ptrdiff_t found = rm_names_find(input->names, input->field_count, name);

    if (found < 0)
        found = find_by_alias(input, name);
    for (size_t f = 0; found < 0 && f < input->file_count; f++) {
        if (may_have(&input->files[f].as_read, name)) {
            found = input->field_count;
            RM_TRY(
                rm_add_field(input,
                             (rm_input_field){.name = rm_arena_copy(&input->arena, rm_text(name)),
                                              .is_path = true},
                             err));
        }
    }
    *field = found < 0 ? RM_NO_FIELD : (uint32_t)found;
    for (size_t f = 0; (found < 0 || everywhere) && f < input->file_count; f++) {
        const rm_input_file *file = &input->files[f].as_read;
        if (file->width && rm_field_place(&input->files[f], *field) == RM_NO_FIELD &&
            !may_have(file, name)) {
            rm_error_set(err, ROWMILL_NOT_FOUND, "%s has no field \"%s\"", file->source.name,
                         rm_excerpt_of(rm_text(name)).text);
            rm_suggest_among(file->names, file->width, name, err);
            return ROWMILL_NOT_FOUND;
        }
    }
    return found < 0 ? rm_fail(err, ROWMILL_BAD_DATA, "%s is empty: it has no header",
                               input->files[0].as_read.source.name)
                     : ROWMILL_OK;
}

rowmill_status rm_check_fields_seen(const rm_input *input, rowmill_error *err)
{
    for (uint32_t l = 0; input->good_records + input->rejects.count && !input->options->as_kiji &&
                         l < input->list.count;
         l++) {
        if (input->seen[l] || !input->fields[input->list.fields[l]].is_path)
            continue;
        rm_suggestion suggestion = {.typed = input->list.names[l]};
        rm_error_set(err, ROWMILL_NOT_FOUND, "no record has a field \"%s\"",
                     rm_excerpt_of(rm_text(suggestion.typed)).text);
        for (uint32_t f = 0; f < input->field_count; f++)
            if (!input->fields[f].is_path)
                rm_suggestion_offer(&suggestion, input->names[f]);
        rm_suggestion_append(&suggestion, err);
        return ROWMILL_NOT_FOUND;
    }
    return ROWMILL_OK;
}

/* NULL if the file is of another format, or lacks the field. */
static const rm_arrow_type *arrow_type_in(const rm_opened_file *file, uint32_t field)
{
    const uint32_t place = rm_field_place(file, field);

    return file->as_read.arrow_types && place != RM_NO_FIELD ? &file->as_read.arrow_types[place]
                                                             : NULL;
}

rowmill_status rm_input_arrow_type(rm_input *input, uint32_t field, rm_arena *arena,
                                   rm_arrow_type *out, rowmill_error *err)
{
    bool exists = input->fields[field].declared == RM_TYPE_NULL, is_there = false;

    *out = rm_arrow_plain_type("", RM_TYPE_NULL);
    for (size_t f = 0; exists && f < input->file_count; f++) {
        const rm_opened_file *file = &input->files[f];
        const rm_arrow_type *type = arrow_type_in(file, field);
        if (file->split_count == 0 && input->split_count)
            continue;
        exists = file->as_read.arrow_types != NULL;
        is_there |= type != NULL;
        const rowmill_status status =
            type ? rm_arrow_type_unite(out, type, arena, &exists, err) : ROWMILL_OK;
        if (status != ROWMILL_OK) {
            rm_error_prefix(err, "%s: field \"%s\" does not suit the files before it: ",
                            file->as_read.source.name,
                            rm_excerpt_of(rm_text(input->names[field])).text);
            return status;
        }
        if (type && !exists)
            rm_note(input->runtime,
                    "%s: field \"%s\" is of another Arrow type than before, so that is not kept",
                    file->as_read.source.name, rm_excerpt_of(rm_text(input->names[field])).text);
    }
    if (!exists || !is_there)
        *out = (rm_arrow_type){0};
    return ROWMILL_OK;
}

rowmill_status rm_input_own_type(rm_input *input, uint32_t field, rm_type *type, rowmill_error *err)
{
    const rm_field_list list = {.fields = &field, .names = &input->names[field], .count = 1};
    rm_parsed parsed;

    *type = RM_TYPE_NULL;
    for (size_t f = 0; f < input->file_count; f++)
        if (!input->files[f].as_read.format->is_binary)
            return ROWMILL_OK;
    if (input->split_count == 0) {
        const rm_arrow_type *arrow = arrow_type_in(input->files, field);
        if (arrow && (arrow->kind == RM_ARROW_SIGNED || arrow->kind == RM_ARROW_UNSIGNED))
            *type = RM_TYPE_LONG;
        return ROWMILL_OK;
    }
    rm_release_format_states(input);
    RM_TRY(rm_parse_split(input, &list, 0, RM_KIB, 0, &parsed, err));
    *type = parsed.records.columns->values.type;
    return ROWMILL_OK;
}
