#include "jobs/overlap.h"

#include "base/hash.h"
#include "engine/reduction.h"
#include "store/reader.h"

/* Writes are grouped by file and hash. Each is tagged 0 if it is new, and else by its
 * forerunner. */
static rm_key_part key_parts[] = {{"file", RM_TYPE_LONG, false}, {"hash", RM_TYPE_LONG, false}};
static const rm_key_format key_format = {.parts = key_parts, .count = 2};
static const rm_slot slots[] = {{RM_KEEP_LEAST, RM_TYPE_LONG}, {RM_KEEP_MOST, RM_TYPE_LONG}};

typedef struct worker_state {
    rm_arena arena;
    rm_reader *reader;
    int64_t least_time;
} worker_state;

struct rm_overlap {
    rm_arena arena;
    rm_import_planner planner;
    rm_repeats *repeats;
    bool *suspects;        /* by file */
    bool *compared;        /* by the plan's ids: the table had that column before */
    atomic_bool *overlaps; /* by forerunner */
    rm_retraction stamps;
    int64_t *tags; /* of each of those */
    worker_state *workers;
    rm_reduction *reduction;
    rm_snapshot *view;
    rm_request request;
    rm_ranges ranges;
};

static rowmill_status tag_stamps(rm_overlap *self, rowmill_error *err)
{
    rm_repeats *repeats = self->repeats;

    for (size_t f = 0; f < repeats->forerunner_count; f++)
        RM_TRY(rm_chain_stamps(&repeats->ledger, repeats->forerunners[f].chain_end, false,
                               &self->stamps, err));
    rm_retraction_sort(&self->stamps);
    RM_NEW_ZERO(self->tags, &self->arena, self->stamps.count);
    for (size_t f = 0; f < repeats->forerunner_count; f++) {
        rm_retraction own = {0};
        RM_TRY(
            rm_chain_stamps(&repeats->ledger, repeats->forerunners[f].chain_end, false, &own, err));
        for (size_t s = 0; s < own.count; s++)
            self->tags[rm_retraction_find(&self->stamps, own.stamps[s])] = (int64_t)f + 1;
    }
    return ROWMILL_OK;
}

static rowmill_status wire_suspects(rm_wire *wire, rm_overlap *self, rowmill_error *err)
{
    rm_repeats *repeats = self->repeats;

    RM_WIRE_LIST(wire, repeats->forerunners, repeats->forerunner_count, &self->arena);
    rm_wire_plain(wire, repeats->forerunners, repeats->forerunner_count * sizeof(rm_forerunner));
    RM_NEW_ZERO(self->overlaps, &self->arena, repeats->forerunner_count);
    for (size_t f = 0; f < repeats->forerunner_count; f++)
        self->suspects[repeats->forerunners[f].file] = true;
    RM_WIRE_LIST(wire, self->stamps.stamps, self->stamps.count, &self->arena);
    rm_wire_plain(wire, self->stamps.stamps, self->stamps.count * sizeof(int64_t));
    RM_WIRE_LIST(wire, self->tags, self->stamps.count, &self->arena);
    rm_wire_plain(wire, self->tags, self->stamps.count * sizeof(int64_t));
    return ROWMILL_OK;
}

rowmill_status rm_overlap_open(const rm_import_planner *planner, rm_repeats *repeats, size_t memory,
                               rm_overlap **out, rowmill_error *err)
{
    rm_runtime *runtime = planner->table->runtime;
    const rm_import_plan *plan = planner->plan;
    rm_arena arena = {0};
    rm_overlap *self;

    *out = NULL;
    bool is_needed = repeats->forerunner_count && planner->base;
    RM_TRY(rm_agree_on(runtime, "overlap", &is_needed, sizeof is_needed, err));
    if (!is_needed)
        return ROWMILL_OK;
    RM_NEW(self, &arena, 1);
    *self = (rm_overlap){.arena = arena, .planner = *planner, .repeats = repeats};
    *out = self;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    RM_NEW_ZERO(self->suspects, &self->arena, rm_input_file_count(planner->input));
    RM_NEW(self->compared, &self->arena, plan->id_count);
    for (unsigned w = 0; w < runtime->threads; w++)
        self->workers[w].least_time = plan->has_time ? INT64_MAX : 0;
    for (uint32_t c = 0; c < plan->id_count; c++)
        self->compared[c] = rm_layout_column(planner->base->layout, plan->ids[c]) != NULL;
    /* The same bytes can be packed in many ways. */
    for (uint32_t c = 0; c < plan->cell_count; c++)
        if (plan->wanted[plan->first_cell + c].takes_packed)
            self->compared[plan->cells[c].place] = false;
    if (!rm_is_executor(runtime))
        RM_TRY(tag_stamps(self, err));
    rm_agreement suspects = rm_agree(runtime, "suspects");
    RM_TRY(rm_agreed(&suspects, wire_suspects(&suspects.wire, self, err), err));
    return rm_reduction_open(runtime, &key_format, slots, RM_COUNT(slots),
                             rm_input_size(planner->input) / 32, memory, 1, &self->reduction, err);
}

static void add_to_hashes(const rm_vector *column, uint64_t salt, uint64_t *hashes)
{
    for (uint32_t row = 0; row < column->count; row++) {
        const rm_value value = rm_vector_value(column, row);
        if (value.type != RM_TYPE_NULL)
            hashes[row] +=
                rm_mix(salt, rm_type_is_text(value.type)
                                 ? rm_checksum(value.text)
                                 : rm_checksum(rm_bytes((const char *)&value.integer, 8)));
    }
}

/* `files` and `tags` have a value for each write. */
static rowmill_status add_writes(rm_overlap *self, unsigned worker, const rm_vector *keys,
                                 const rm_vector *times, const rm_vector *cells, rm_vector files,
                                 rm_vector tags, rowmill_error *err)
{
    const rm_import_plan *plan = self->planner.plan;
    rm_vector hashes = {.type = RM_TYPE_LONG, .count = files.count};

    RM_NEW_ZERO(hashes.words, &self->workers[worker].arena, hashes.count);
    if (plan->key_count)
        add_to_hashes(keys, RM_KEYS, hashes.words);
    if (plan->has_time)
        add_to_hashes(times, RM_TIMES, hashes.words);
    for (uint32_t c = 0; c < plan->id_count; c++)
        if (self->compared[c])
            add_to_hashes(&cells[c], plan->ids[c], hashes.words);
    return rm_reduction_add(self->reduction, worker, hashes.count, (rm_vector[]){files, hashes},
                            (rm_vector[]){tags, tags}, err);
}

rowmill_status rm_overlap_add(rm_overlap *self, unsigned worker, size_t file, const rm_vector *keys,
                              const rm_vector *times, const rm_vector *cells, rowmill_error *err)
{
    rm_vector files, tags;

    if (!self || !self->suspects[file])
        return ROWMILL_OK;
    worker_state *state = &self->workers[worker];
    rm_arena_reset(&state->arena);
    for (uint32_t row = 0; times && row < times->count; row++)
        state->least_time = RM_MIN(state->least_time, times->integers[row]);
    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_LONG, .integer = (int64_t)file},
                            keys->count, &state->arena, &files, err));
    RM_TRY(rm_vector_repeat(&(rm_value){.type = RM_TYPE_LONG}, keys->count, &state->arena, &tags,
                            err));
    return add_writes(self, worker, keys, times, cells, files, tags, err);
}

static rowmill_status pool_time(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    int64_t *least = &((rm_overlap *)context)->workers->least_time;
    const int64_t passed = (int64_t)rm_wire_number(wire, (uint64_t)*least);

    (void)share, (void)err;
    *least = RM_MIN(*least, passed);
    return ROWMILL_OK;
}

void rm_overlap_join(rm_overlap *self, rm_stage *stage)
{
    if (!self)
        return;
    rm_stage_join(stage, (rm_party){self, .pool = pool_time});
    rm_stage_join(stage, rm_reduction_as_sink(self->reduction));
}

static rowmill_status pool_pairs(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const rm_overlap *self = context;

    (void)share, (void)err;
    for (size_t f = 0; f < self->repeats->forerunner_count; f++)
        if (rm_wire_gain(wire, self->overlaps[f]))
            self->overlaps[f] = true;
    return ROWMILL_OK;
}

static rowmill_status add_stored(rm_overlap *self, unsigned worker, rm_batch *writes,
                                 rowmill_error *err)
{
    rm_arena *arena = &self->workers[worker].arena;
    rm_vector files, tags;
    uint32_t *rows, count = 0;

    rm_arena_reset(arena);
    RM_NEW(rows, arena, writes->count);
    RM_TRY(rm_vector_new(RM_TYPE_LONG, writes->count, arena, &files, err));
    RM_TRY(rm_vector_new(RM_TYPE_LONG, writes->count, arena, &tags, err));
    for (uint32_t row = 0; row < writes->count; row++) {
        const ptrdiff_t found =
            rm_retraction_find(&self->stamps, writes->columns[RM_STAMPS].integers[row]);
        if (found < 0)
            continue;
        tags.integers[count] = self->tags[found];
        files.integers[count] = (int64_t)self->repeats->forerunners[self->tags[found] - 1].file;
        rows[count++] = row;
    }
    files.count = tags.count = count;
    RM_TRY(rm_batch_take(writes, rows, count, arena, writes, err));
    return add_writes(self, worker, &writes->columns[RM_KEYS], &writes->columns[RM_TIMES],
                      writes->columns + RM_FIRST_CELL, files, tags, err);
}

static rowmill_status read_range(void *context, size_t part, unsigned worker, rowmill_error *err)
{
    rm_overlap *self = context;
    rm_reader **reader = &self->workers[worker].reader;

    if (!*reader)
        RM_TRY(rm_reader_open(self->planner.table, self->view, &self->request, NULL, reader, err));
    RM_TRY(rm_reader_seek(*reader, self->ranges.bounds[part], self->ranges.bounds[part + 1], err));
    for (;;) {
        rm_batch writes;
        RM_TRY(rm_reader_next(*reader, &writes, err));
        if (writes.count == 0)
            return ROWMILL_OK;
        RM_TRY(add_stored(self, worker, &writes, err));
    }
}

static rowmill_status find_pairs(void *context, unsigned worker, const rm_batch *groups,
                                 double share, rm_arena *scratch, rowmill_error *err)
{
    const rm_overlap *self = context;
    const int64_t *least = groups->columns[1].integers, *most = groups->columns[2].integers;

    (void)worker, (void)share, (void)scratch, (void)err;
    for (uint32_t g = 0; g < groups->count; g++)
        if (least[g] == 0 && most[g] > 0)
            self->overlaps[most[g] - 1] = true;
    return ROWMILL_OK;
}

static rowmill_status read_table(rm_overlap *self, rowmill_error *err)
{
    const rm_import_planner *planner = &self->planner;
    const rm_import_plan *plan = planner->plan;
    rm_runtime *runtime = planner->table->runtime;
    rm_selection *selections;

    RM_NEW(selections, &self->arena, plan->id_count);
    for (uint32_t c = 0; c < plan->id_count; c++)
        selections[c] = (rm_selection){.column = rm_layout_column(plan->layout, plan->ids[c]),
                                       .max_versions = RM_UNLIMITED};
    self->request = (rm_request){.shape = RM_WRITES,
                                 .rows = RM_ROWS_THAT_EXIST,
                                 .selections = selections,
                                 .count = plan->id_count,
                                 .min_time = INT64_MAX,
                                 .with_keys = true,
                                 .with_times = true,
                                 .with_stamps = true,
                                 .keep_displaced = true};
    for (unsigned w = 0; w < runtime->threads; w++)
        self->request.min_time = RM_MIN(self->request.min_time, self->workers[w].least_time);
    RM_TRY(rm_agree_on(runtime, "least time", &self->request.min_time, sizeof(int64_t), err));
    RM_TRY(rm_snapshot_excerpt(planner->base, plan->layout, 0, &self->arena, &self->view, err));
    RM_TRY(rm_plan_ranges(planner->table, self->view, rm_text(""), rm_text(""),
                          16 * (size_t)rm_job_width(runtime), &self->arena, &self->ranges, err));
    rm_stage stage =
        rm_stage_of("looking for records loaded before", self->ranges.count, read_range, self);
    rm_stage_join(&stage, rm_reduction_as_sink(self->reduction));
    return rm_spread(runtime, &stage, err);
}

rowmill_status rm_overlap_finish(rm_overlap *self, rowmill_error *err)
{
    if (!self)
        return ROWMILL_OK;
    rm_repeats *repeats = self->repeats;
    RM_TRY(read_table(self, err));
    rm_stage stage;
    RM_TRY(rm_reduction_stage(self->reduction, find_pairs, self, &stage, err));
    rm_stage_join(&stage, (rm_party){self, .pool = pool_pairs});
    RM_TRY(rm_spread(repeats->runtime, &stage, err));
    for (size_t f = 0; f < repeats->forerunner_count; f++) {
        const rm_forerunner *forerunner = &repeats->forerunners[f];
        if (self->overlaps[f] && !repeats->job->replace)
            return rm_fail(
                err, ROWMILL_EXISTS,
                "%s has changed, and still holds records that commit %llu loaded from it; give "
                "--replace to retract those and load it anew, or --force to count them twice",
                repeats->files[forerunner->file].content.source->name,
                (unsigned long long)repeats->ledger
                    .entries[repeats->ledger.entries[forerunner->chain_end].first]
                    .commit);
        if (self->overlaps[f])
            RM_TRY(rm_chain_stamps(&repeats->ledger, forerunner->chain_end, true,
                                   &repeats->retraction, err));
    }
    return ROWMILL_OK;
}

void rm_overlap_close(rm_overlap *self)
{
    if (!self)
        return;
    for (unsigned w = 0; self->workers && w < self->planner.table->runtime->threads; w++) {
        rm_reader_close(self->workers[w].reader);
        rm_arena_free(&self->workers[w].arena);
    }
    rm_reduction_close(self->reduction);
    rm_arena_free(&self->arena);
}
