/* Finds a window job's parts, and what they make possible. */
#include "jobs/window/module_logic.h"

#include "base/hash.h"
#include "base/names.h"
#include "host/exchange.h"
#include "host/loader.h"
#include "host/loader_file.h"
#include "host/triples.h"

const rowmill_part_kind rm_role_kinds[RM_ROLES] = {
    ROWMILL_MAPPER, ROWMILL_COMBINER, ROWMILL_REDUCER, ROWMILL_MERGER, ROWMILL_OLD_MERGER};

/* Gives a bit for each kind of part in the module. */
static rowmill_status list_kinds(rm_module_logic *self, const char *path, unsigned *kinds,
                                 rowmill_error *err)
{
    rm_module module;

    RM_TRY(rm_load_module(&self->hosting, path, (rowmill_bytes){0}, &module, err));
    for (size_t p = 0; p < module.count; p++)
        *kinds |= 1U << module.parts[p].kind;
    return ROWMILL_OK;
}

static rowmill_status find_parts(rm_module_logic *self, const rm_window_code *code,
                                 rowmill_error *err)
{
    unsigned kinds = 1U << ROWMILL_MAPPER | 1U << ROWMILL_REDUCER;

    for (size_t role = 0; role < RM_ROLES; role++) {
        const rowmill_part_kind kind = rm_role_kinds[role];
        rm_part_choice choice = code->parts[role];

        if (!choice.name && !choice.part) {
            if (!(kinds >> kind & 1))
                continue;
            if (!(choice.name = code->module))
                return rm_fail(err, ROWMILL_INVALID, "a window of parts needs a %s",
                               rm_part_kind_name(kind));
        }
        if (role != RM_ROLE_COMBINER || self->settings->uses_combiner)
            RM_TRY(rm_hosting_add(&self->hosting, choice, kind, &self->parts[role], err));
        if (role == RM_ROLE_MAPPER && code->module)
            RM_TRY(list_kinds(self, code->module, &kinds, err));
    }
    if (self->parts[RM_ROLE_REDUCER].declared.kind == ROWMILL_TABLE_REDUCER)
        return rm_fail(
            err, ROWMILL_INVALID,
            "%s writes cells, but a window's reducer emits pairs, which --table can store",
            self->parts[RM_ROLE_REDUCER].label);
    RM_TRY(rm_hosting_start(&self->hosting, err));
    /* Days whose results are kept are not run again, so their triples would be missed. */
    rm_close_triples(&self->hosting);
    return ROWMILL_OK;
}

/* `outer` are the records that it lies in, any of which it may refer back to. */
typedef struct nesting {
    const rm_schema *schema;
    const struct nesting *outer;
} nesting;

static bool has_reals(const rm_schema *schema, const nesting *outer, size_t *steps_left)
{
    for (const nesting *at = outer; at; at = at->outer)
        if (at->schema == schema)
            return false;
    /* JSON may hold anything, and so may a schema that is too large to search. */
    if (schema->kind == RM_AVRO_FLOAT || schema->kind == RM_AVRO_DOUBLE ||
        rm_schema_is_json(schema) || --*steps_left == 0)
        return true;
    for (uint32_t p = 0; p < schema->count; p++)
        if (schema->parts[p].schema &&
            has_reals(schema->parts[p].schema, &(nesting){schema, outer}, steps_left))
            return true;
    return false;
}

static bool is_inexact(const rm_pair_type *type)
{
    return has_reals(type->schema, NULL, &(size_t){RM_AVRO_NAMES_LIMIT});
}

static rowmill_status hash_schema(const rm_pair_type *type, uint64_t *out, rowmill_error *err)
{
    rm_buffer text = {0};

    rm_put_schema(&text, type->schema);
    *out = rm_checksum(rm_buffer_bytes(&text));
    const rowmill_status status = rm_buffer_check(&text, err);
    rm_buffer_free(&text);
    return status;
}

static rowmill_status plan_fold(rm_module_logic *self, rowmill_error *err)
{
    const rm_field inputs[] = {{"key", self->mapped.key.type}, {"value", self->mapped.value.type}};

    self->measure.input = 1;
    self->tally = (rm_tally){.measures = &self->measure, .key_count = 1, .measure_count = 1};
    RM_TRY(rm_tally_plan(&self->tally, inputs, &self->arena, err));
    self->table = *self->tally.tables;
    self->base.adds = true;
    self->base.subtracts = self->measure.function == RM_FUNCTION_SUM;
    return ROWMILL_OK;
}

/* Reals that are combined or merged in another order differ in their last bits, and with
 * subtraction they drift. So each day's are combined once, and mergers are left out. */
static rowmill_status plan_pairs(rm_module_logic *self, rowmill_error *err)
{
    const rm_part *reducer = &self->parts[RM_ROLE_REDUCER], *merger = &self->parts[RM_ROLE_MERGER];
    uint64_t mapped, reduced;
    rm_key_part *key;
    rm_type *types;

    RM_NEW(key, &self->arena, 1);
    RM_NEW(types, &self->arena, RM_PAIR_WIDTH);
    *key = (rm_key_part){"key", types[RM_PAIR_KEY] = self->mapped.key.type, true};
    types[RM_PAIR_VALUE] = self->mapped.value.type;
    types[RM_PAIR_RESULT] = self->reduced.value.type;
    types[RM_PAIR_COUNT] = RM_TYPE_LONG;
    self->table =
        (rm_partial_table){.key = {key, 1, false}, .types = types, .width = RM_PAIR_WIDTH};
    RM_TRY(hash_schema(&self->mapped.key, &mapped, err));
    RM_TRY(hash_schema(&self->reduced.key, &reduced, err));
    if (merger->label && mapped != reduced)
        return rm_fail(err, ROWMILL_INVALID,
                       "%s changes the schema of keys, so it cannot have a merger", reducer->label);
    self->base.merges_each_day =
        self->parts[RM_ROLE_COMBINER].label && is_inexact(&self->mapped.value);
    self->base.adds = merger->label && !reducer->declared.cleanup &&
                      !is_inexact(&self->mapped.value) && !is_inexact(&self->reduced.value);
    self->base.subtracts = self->base.adds && self->parts[RM_ROLE_OLD_MERGER].label;
    self->base.heeds_order = true;
    return ROWMILL_OK;
}

static rowmill_status plan_types(rm_module_logic *self, const char *name, rowmill_error *err)
{
    const rm_part *combiner = &self->parts[RM_ROLE_COMBINER],
                  *reducer = &self->parts[RM_ROLE_REDUCER];
    char *record = rm_arena_printf(&self->arena, "%s%sOutput",
                                   name && !rm_is_digit(*name) ? "" : "Window", name ? name : "");

    RM_NEED(record);
    for (char *at = record; *at; at++)
        if (!rm_is_digit(*at) && !rm_is_identifier(rm_bytes(at, 1)))
            *at = '_';
    RM_TRY(rm_pair_types_of(&self->parts[RM_ROLE_MAPPER], NULL, &self->arena, &self->mapped, err));
    RM_TRY(rm_pair_types_of(reducer, &self->mapped, &self->arena, &self->reduced, err));
    RM_TRY(rm_pair_form_named(record, &self->reduced.key, &self->reduced.value, &self->arena,
                              &self->form, err));
    RM_TRY(rm_find_fold(combiner->label ? combiner : reducer, &self->mapped.value, &self->folds,
                        &self->measure, err));
    return self->folds ? plan_fold(self, err) : plan_pairs(self, err);
}

static rowmill_status list_facts(rm_module_logic *self, rm_buffer *facts, bool *is_known,
                                 rowmill_error *err)
{
    const rm_settings *settings = &self->options.settings;
    const rm_pair_type *const types[] = {&self->mapped.key, &self->mapped.value};
    uint64_t stores;

    RM_TRY(rm_day_request_prepare(&self->request, &self->arena, facts, err));
    RM_TRY(rm_hosting_fingerprint(&self->hosting, &stores, err));
    rm_put_u64(facts, stores);
    rm_put_sized(facts, self->form.avro_schema);
    for (size_t t = 0; t < RM_COUNT(types); t++)
        rm_put_schema(facts, types[t]->schema);
    for (const rm_part *part = self->parts; part < self->parts + RM_ROLES; part++) {
        rm_put_u64(facts, part->code_hash);
        *is_known &= !part->label || part->code_hash;
    }
    for (const rm_setting *setting = settings->items;
         setting && setting < settings->items + settings->count; setting++) {
        rm_put_sized(facts, rm_text(setting->key));
        rm_put_sized(facts, rm_text(setting->value));
        /* What a streaming command does cannot be seen. */
        *is_known &= !rm_starts_with(rm_text(setting->key), rm_text("stream."));
    }
    return rm_buffer_check(facts, err);
}

static rowmill_status plan_request(rm_module_logic *self, const rm_window_code *code,
                                   rowmill_error *err)
{
    const char *const *names = self->parts[RM_ROLE_MAPPER].declared.inputs;
    rm_source_column *columns = NULL;
    rm_buffer facts = {0};
    bool is_known = true;
    uint32_t count = 0;

    while (names && names[count])
        RM_PUSH(columns, count, &self->arena,
                ((rm_source_column){.name = names[count], .use = RM_USE_GROUPING}));
    self->request = (rm_day_request){columns, count, code->input, self->settings->inputs, NULL};
    const rowmill_status status = list_facts(self, &facts, &is_known, err);
    self->base.fingerprint = is_known ? rm_checksum(rm_buffer_bytes(&facts)) | 1 : 0;
    rm_buffer_free(&facts);
    return status;
}

static rowmill_status unite(rm_window_logic *base, const rowmill_bytes *shapes, size_t count,
                            rm_arena *arena, rowmill_bytes *out, rowmill_error *err)
{
    return rm_shapes_unite(shapes, count, ((rm_module_logic *)base)->request.count, arena, out,
                           err);
}

static void rest(rm_window_logic *base)
{
    rm_module_logic *self = (rm_module_logic *)base;

    for (unsigned w = 0; w < self->worker_count; w++) {
        rm_module_worker *worker = &self->workers[w];
        for (size_t role = 0; role < RM_ROLES; role++) {
            rm_key_feed_free(&worker->feeds[role]);
            rm_pair_sink_free(&worker->sinks[role]);
        }
        rm_pair_scratch_free(&worker->rows);
        rm_arena_free(&worker->arena);
        *worker = (rm_module_worker){0};
        rm_tally_worker_free(&self->tally_workers[w]);
    }
}

static void close_logic(rm_window_logic *base)
{
    rm_module_logic *self = (rm_module_logic *)base;

    rest(base);
    rm_hosting_close(&self->hosting);
    rm_arena_free(&self->arena);
}

rowmill_status rm_module_logic_open(rm_runtime *runtime, const rm_window_settings *settings,
                                    const rm_window_code *code, rm_window_logic **out,
                                    rowmill_error *err)
{
    rm_arena arena = {0};
    rm_module_logic *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_module_logic){.base = {.key_count = 1,
                                       .reduce = rm_module_reduce,
                                       .unite = unite,
                                       .merge = rm_module_merge,
                                       .rest = rest,
                                       .close = close_logic},
                              .arena = arena,
                              .settings = settings,
                              .options = code->hosting,
                              .hosting = {.runtime = runtime, .options = &self->options}};
    *out = &self->base;
    self->options.settings = settings->others;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    RM_NEW_ZERO(self->tally_workers, &self->arena, runtime->threads);
    self->worker_count = runtime->threads;
    RM_TRY(find_parts(self, code, err));
    self->base.ends_parts = self->parts[RM_ROLE_REDUCER].declared.cleanup != NULL;
    RM_TRY(plan_types(self, code->name, err));
    return plan_request(self, code, err);
}
