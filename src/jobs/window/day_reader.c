#include "jobs/window/day_reader.h"

#include "base/json.h"
#include "base/names.h"
#include "formats/source_file.h"

#include <stdlib.h>

#define NOT_READ UINT32_MAX

typedef struct rm_day_column {
    uint32_t wanted; /* or NOT_READ, if it has `filler` in every row */
    rm_value filler;
    const char *complaint;
    atomic_bool is_seen;
} column;

static void put_optional(rm_buffer *out, const char *text)
{
    rm_put_byte(out, text != NULL);
    rm_put_sized(out, rm_text(text ? text : ""));
}

static void put_input_options(rm_buffer *out, const rm_input_options *input)
{
    const uint64_t numbers[] = {(unsigned char)input->separator,
                                (unsigned char)input->quote,
                                input->no_quotes,
                                input->total_row,
                                input->max_rejects,
                                input->field_count,
                                input->type_count};

    rm_put(out, numbers, sizeof numbers);
    put_optional(out, input->format);
    put_optional(out, input->record_tag);
    put_optional(out, input->encoding);
    for (size_t f = 0; f < input->field_count; f++)
        put_optional(out, input->fields[f]);
    for (size_t t = 0; t < input->type_count; t++) {
        put_optional(out, input->types[t].name);
        rm_put_byte(out, input->types[t].type);
    }
}

/* The type of a field that is in no file, or RM_TYPE_NULL. */
static rm_type own_field_type(const char *name)
{
    return strcmp(name, RM_DAY_FIELD) == 0     ? RM_TYPE_LONG
           : strcmp(name, RM_INPUT_FIELD) == 0 ? RM_TYPE_STRING
                                               : RM_TYPE_NULL;
}

rowmill_status rm_day_request_prepare(rm_day_request *self, rm_arena *arena, rm_buffer *facts,
                                      rowmill_error *err)
{
    put_input_options(facts, &self->input);
    RM_NEW(self->declared, arena, self->count);
    for (uint32_t c = 0; c < self->count; c++) {
        put_optional(facts, self->columns[c].name);
        self->declared[c] = own_field_type(self->columns[c].name);
        for (size_t i = 0; self->declared[c] == RM_TYPE_STRING && i < self->inputs.count; i++)
            put_optional(facts, self->inputs.items[i]);
    }
    /* A day may lack a declared field, so the types are not left to the input. */
    for (; self->count && self->input.type_count; self->input.type_count--, self->input.types++) {
        const rm_field *declared = self->input.types;
        bool is_used = false;
        for (uint32_t c = 0; c < self->count; c++) {
            if (!rm_names_alike(rm_text(declared->name), rm_text(self->columns[c].name)))
                continue;
            self->declared[c] = declared->type;
            is_used = true;
        }
        if (!is_used)
            return rm_fail(err, ROWMILL_INVALID,
                           "--types names \"%s\", which the job does not read",
                           rm_excerpt_of(rm_text(declared->name)).text);
    }
    return ROWMILL_OK;
}

static rowmill_status want(rm_day_reader *self, uint32_t c, rowmill_error *err)
{
    const rm_source_column *source = &self->request->columns[c];
    const rm_field_shape *shape = &self->shape[c];
    const rm_type declared = self->request->declared[c];
    column *own = &self->columns[c];
    rm_wanted wanted = {.reading = declared == RM_TYPE_NULL ? RM_READ_INFERRED : RM_READ_DECLARED,
                        .type = declared,
                        .text_as_is = source->use == RM_USE_GROUPING};

    own->wanted = NOT_READ;
    if (own->complaint || own_field_type(source->name) != RM_TYPE_NULL)
        return ROWMILL_OK;
    rowmill_status status = rm_input_find(self->input, source->name, false, &wanted.field, err);
    if (status == ROWMILL_NOT_FOUND && !self->finds_shape && shape->alias)
        status = rm_input_find(self->input, shape->alias, false, &wanted.field, err);
    if (status == ROWMILL_NOT_FOUND) {
        RM_NEED(own->complaint = rm_arena_copy(self->lane->arena, rm_text(err->message)));
        return ROWMILL_OK;
    }
    RM_TRY(status);
    wanted.allowed = self->finds_shape ? 0 : 1U << shape->type;
    self->wanted[own->wanted = self->wanted_count++] = wanted;
    return ROWMILL_OK;
}

static rowmill_status spell_default(const rm_json *json, rm_arena *arena, const char **out,
                                    rowmill_error *err)
{
    rm_buffer text = {0};

    if (!json || json->kind == RM_JSON_NULL)
        return ROWMILL_OK;
    if (json->kind == RM_JSON_STRING)
        rm_put_bytes(&text, json->text);
    else
        rm_put_json_tree(&text, json, 0);
    *out = text.failed ? NULL : rm_arena_copy(arena, rm_buffer_bytes(&text));
    rm_buffer_free(&text);
    RM_NEED(*out);
    return ROWMILL_OK;
}

static rowmill_status find_shape(rm_day_reader *self, uint32_t c, rowmill_error *err)
{
    const column *own = &self->columns[c];
    rm_field_shape *shape = &self->shape[c];
    rm_arrow_type arrow;
    uint32_t count;

    *shape = (rm_field_shape){.complaint = own->complaint, .is_there = !own->complaint};
    if (own->complaint)
        return ROWMILL_OK;
    const rm_wanted *wanted = &self->wanted[own->wanted];
    const rm_input_field *field = &rm_input_fields(self->input, &count)[wanted->field];
    shape->type = wanted->type;
    RM_TRY(rm_input_arrow_type(self->input, wanted->field, self->lane->arena, &arrow, err));
    RM_TRY(rm_shape_set_arrow(shape, arrow, self->lane->arena, err));
    if (field->alias)
        RM_NEED(shape->alias = rm_arena_copy(self->lane->arena, rm_text(field->alias)));
    return spell_default(field->fallback, self->lane->arena, &shape->fallback, err);
}

static rowmill_status check_column(rm_day_reader *self, uint32_t c, rowmill_error *err)
{
    const rm_source_column *source = &self->request->columns[c];
    const rm_field_shape *shape = &self->shape[c];
    column *own = &self->columns[c];
    rm_wanted *wanted = own->complaint ? NULL : &self->wanted[own->wanted];

    if (wanted && source->use == RM_USE_NUMBER && wanted->culprit)
        return rm_refuse_culprit(wanted, source->name, err);
    own->filler = (rm_value){.type = shape->type};
    if (!wanted && shape->fallback && rm_type_is_text(shape->type))
        own->filler.text = rm_text(shape->fallback);
    else if (!wanted && !(shape->fallback &&
                          rm_value_parse(rm_text(shape->fallback), shape->type, '.', &own->filler)))
        own->filler.type = RM_TYPE_NULL;
    /* Inference cannot be kept from strings, which the wider kinds of text all hold. */
    if (wanted && rm_type_is_text(wanted->type))
        wanted->type = RM_MAX(wanted->type, shape->type);
    if (wanted && wanted->type != shape->type)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s: field \"%s\" has values that the type %s of other days cannot hold; "
                       "give it one with --types",
                       rm_input_content(self->input, 0).source->name, source->name,
                       rm_type_name(shape->type));
    return ROWMILL_OK;
}

static rowmill_status plan_day(rm_day_reader *self, rowmill_error *err)
{
    const rm_day_request *request = self->request;

    self->wanted_count = 0;
    for (uint32_t c = 0; c < request->count; c++)
        RM_TRY(want(self, c, err));
    RM_TRY(rm_input_plan(self->input, self->wanted, self->wanted_count, false, err));
    for (uint32_t c = 0; c < request->count; c++) {
        const rm_type own_type = own_field_type(request->columns[c].name);
        if (own_type != RM_TYPE_NULL) {
            self->shape[c] = (rm_field_shape){.type = own_type, .is_there = true};
            continue;
        }
        if (self->finds_shape)
            RM_TRY(find_shape(self, c, err));
        RM_TRY(check_column(self, c, err));
    }
    return ROWMILL_OK;
}

static rm_value filler_of(const rm_day_reader *self, uint32_t c, size_t split)
{
    const rm_type type = own_field_type(self->request->columns[c].name);
    const rm_dated_folder *folder = self->files->folders[rm_input_split_file(self->input, split)];

    if (type == RM_TYPE_LONG)
        return (rm_value){.type = type, .integer = strtol(rm_day_name(folder->day).text, NULL, 10)};
    return type == RM_TYPE_STRING
               ? (rm_value){.type = type,
                            .text = rm_text(self->request->inputs.items[folder->input])}
               : self->columns[c].filler;
}

rowmill_status rm_day_rows(rm_day_reader *self, size_t split, unsigned worker, rm_batch *out,
                           rowmill_error *err)
{
    rm_arena *arena = &self->scratch[worker];
    rm_batch read;

    RM_TRY(rm_input_read(self->input, split, worker, &read, err));
    rm_arena_reset(arena);
    RM_TRY(rm_batch_new(read.count, self->request->count, arena, out, err));
    for (uint32_t c = 0; c < out->width; c++) {
        const rm_value filler = filler_of(self, c, split);
        column *own = &self->columns[c];
        rm_vector *values = &out->columns[c];

        if (own->wanted != NOT_READ)
            *values = read.columns[own->wanted];
        else if (filler.type == RM_TYPE_NULL)
            RM_TRY(rm_vector_blank(self->shape[c].type, read.count, RM_NULL, arena, values, err));
        else
            RM_TRY(rm_vector_repeat(&filler, read.count, arena, values, err));
        for (uint32_t row = 0; !own->is_seen && row < read.count; row++)
            if (rm_vector_state(values, row) != RM_ABSENT)
                own->is_seen = true;
    }
    return ROWMILL_OK;
}

/* Where records name their own fields, only the end of the input shows that none had one. The day
 * is then read again without it. */
static rowmill_status finish_input(rm_day_reader *self, rowmill_error *err)
{
    const rowmill_status status = rm_input_finish(self->input, err);

    for (uint32_t c = 0; status == ROWMILL_NOT_FOUND && c < self->request->count; c++) {
        column *own = &self->columns[c];
        uint32_t count;
        if (own->wanted == NOT_READ || own->is_seen ||
            !rm_input_fields(self->input, &count)[self->wanted[own->wanted].field].is_path)
            continue;
        RM_NEED(own->complaint = rm_arena_copy(self->lane->arena, rm_text(err->message)));
        return ROWMILL_CONFLICT;
    }
    return status;
}

static rowmill_status attempt(rm_day_reader *self, rm_day_fn fn, void *context, rowmill_error *err)
{
    rm_partial_forget(self->out);
    RM_TRY(rm_input_survey(self->input, err));
    if (rm_input_splits(self->input) == 0)
        return ROWMILL_OK;
    RM_TRY(plan_day(self, err));
    RM_TRY(fn(context, self, err));
    return finish_input(self, err);
}

static rowmill_status read_files(rm_day_reader *self, const rm_input_options *options, rm_day_fn fn,
                                 void *context, rowmill_error *err)
{
    const rm_day_request *request = self->request;
    rm_runtime *runtime = self->lane->runtime;
    rm_arena *arena = self->lane->arena;
    rowmill_status status = ROWMILL_CONFLICT;
    rm_texts names = {0};

    RM_NEW(self->wanted, arena, request->count);
    RM_NEW_ZERO(self->columns, arena, request->count);
    for (uint32_t c = 0; c < request->count; c++)
        if (own_field_type(request->columns[c].name) == RM_TYPE_NULL)
            RM_PUSH(names.items, names.count, arena, request->columns[c].name);
    RM_TRY(rm_input_open(runtime, options, names.items, names.count, &self->input, err));
    const rm_figures counters = runtime->counters;
    for (uint32_t left = request->count + 2; left && status == ROWMILL_CONFLICT; left--) {
        runtime->counters = counters;
        status = attempt(self, fn, context, err);
    }
    return status;
}

rowmill_status rm_read_day(rm_day_reader *self, rowmill_bytes *shape, rm_day_fn fn, void *context,
                           rowmill_error *err)
{
    const rm_lane *lane = self->lane;
    const uint32_t count = self->request->count;
    rm_input_options options = self->request->input;

    options.paths = self->files->paths.items;
    options.path_count = self->files->paths.count;
    self->finds_shape = !shape->data;
    RM_TRY(
        rm_shape_decode(shape->data ? *shape : rm_text(""), count, lane->arena, &self->shape, err));
    RM_NEW_ZERO(self->scratch, lane->arena, lane->runtime->threads);
    const rowmill_status status =
        options.path_count ? read_files(self, &options, fn, context, err) : ROWMILL_OK;
    /* A second reading has the same rejects as the first. */
    rm_input_close(self->input, status == ROWMILL_OK && self->finds_shape);
    for (unsigned w = 0; w < lane->runtime->threads; w++)
        rm_arena_free(&self->scratch[w]);
    RM_TRY(status);
    return self->finds_shape ? rm_shape_encode(self->shape, count, lane->arena, shape, err)
                             : ROWMILL_OK;
}
