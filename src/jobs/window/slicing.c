/* Merges on executors. Each takes a slice of the keys, and writes its stretch of the total and of
 * the result. The coordinator has the storage join those. */
#include "jobs/window/run.h"

#include "base/hash.h"
#include "base/machine.h"
#include "cluster/parcel.h"

typedef struct slice {
    uint64_t total, result; /* parcels */
    rm_partial_seal seal;
    uint64_t size, rows; /* of the result */
    double seconds;
    bool is_total_void;
} slice;

typedef struct slicing {
    rm_window_run *run;
    rm_arena arena;
    rm_window_merge merge;
    bool has_total;
    size_t count, per_file; /* the latter is 0 without a result */
    rm_window_result result;
    rowmill_bytes *bounds;
    slice *slices;
} slicing;

static uint64_t size_of(const rm_window_merge *merge)
{
    uint64_t size = 0;

    for (size_t t = 0; t < merge->count; t++)
        size += merge->terms[t].seal.size;
    return size;
}

bool rm_merge_is_spread(const rm_window_run *run, const rm_window_merge *merge)
{
    return run->cluster && !run->cluster->is_executor && size_of(merge) >= RM_FEW_RESULTS;
}

static rowmill_status brief(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    slicing *self = context;
    rm_window_term *terms = (rm_window_term *)self->merge.terms;

    self->merge.shape = rm_wire_bytes(wire, self->merge.shape);
    RM_WIRE_LIST(wire, terms, self->merge.count, &self->arena);
    self->merge.terms = terms;
    for (rm_window_term *term = terms; term < terms + self->merge.count; term++) {
        term->path = rm_wire_text(wire, term->path);
        rm_wire_plain(wire, &term->seal, sizeof term->seal);
        term->is_total = rm_wire_number(wire, term->is_total);
        term->subtracts = rm_wire_number(wire, term->subtracts);
    }
    self->has_total = rm_wire_number(wire, self->has_total);
    self->per_file = rm_wire_number(wire, self->per_file);
    self->result.start = (int64_t)rm_wire_number(wire, (uint64_t)self->result.start);
    self->result.end = (int64_t)rm_wire_number(wire, (uint64_t)self->result.end);
    self->result.marker = rm_wire_number(wire, self->result.marker);
    RM_NEED(self->bounds = rm_wire_room(wire, self->bounds, (share.all + 1) * sizeof *self->bounds,
                                        &self->arena));
    for (size_t s = 1; s < share.all; s++)
        self->bounds[s] = rm_wire_bytes(wire, self->bounds[s]);
    RM_NEW_ZERO(self->slices, &self->arena, share.all);
    return ROWMILL_OK;
}

static rowmill_status write_slice(const slicing *self, size_t index, rm_partial_writer *total,
                                  rm_arena *arena, rowmill_error *err)
{
    rm_runtime *runtime = self->run->runtime;
    rm_window_logic *logic = self->run->logic;
    slice *own = &self->slices[index];
    rm_window_merge merge = self->merge;
    rm_window_result result = self->result;
    rm_file_info info = {0};

    const rm_path path = rm_parcel_name(runtime, &own->result);
    result.runtime = runtime;
    result.slice = path.text;
    result.parts = 1;
    result.is_sequel = self->per_file && index % self->per_file;
    result.times = &(rm_task_times){0};
    merge.result = self->per_file ? &result : NULL;
    merge.start = self->bounds[index];
    merge.limit = self->bounds[index + 1];
    if (self->has_total)
        RM_TRY(rm_partial_create(runtime->env, rm_parcel_name(runtime, &own->total).text,
                                 RM_OPEN_CREATE, merge.total = total, err));
    runtime->cluster = NULL;
    const rowmill_status status = logic->merge(logic, &(rm_lane){runtime, 0, arena}, &merge, err);
    runtime->cluster = self->run->cluster;
    RM_TRY(status);
    if (merge.result)
        RM_TRY(rm_fs_stat(runtime->env, path.text, &info, err));
    own->size = info.size;
    own->rows = result.rows;
    own->is_total_void = merge.is_total_void;
    return self->has_total ? rm_partial_finish(total, &own->seal, err) : ROWMILL_OK;
}

static rowmill_status merge_slice(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const slicing *self = context;
    const double started = rm_monotonic_seconds();
    rm_partial_writer total = {0};
    rm_arena arena = {0};

    (void)worker;
    const rowmill_status status = write_slice(self, index, &total, &arena, err);
    self->slices[index].seconds = rm_monotonic_seconds() - started;
    rm_partial_close(&total);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const slicing *self = context;

    (void)err;
    rm_wire_plain(wire, self->slices + share.first, (share.end - share.first) * sizeof(slice));
    return ROWMILL_OK;
}

rowmill_status rm_merging_errand(rm_window_run *run, rm_texts paths, void *context,
                                 rowmill_error *err)
{
    slicing *self = context ? context : &(slicing){.run = run, .count = RM_AS_BRIEFED};
    rm_stage stage = rm_stage_of("merging", self->count, merge_slice, self);

    (void)paths;
    stage.size = size_of(&self->merge);
    rm_stage_join(&stage, (rm_party){self, .brief = brief, .pool = pool});
    return rm_spread(run->runtime, &stage, err);
}

static rm_path parcel_path(const slicing *self, uint64_t id)
{
    return rm_parcel_path(&(rm_runtime){.cluster = self->run->cluster}, id);
}

static rowmill_status join_file(const slicing *self, size_t file, rm_window_result *result,
                                rowmill_error *err)
{
    rm_replacement joined = {0};
    rowmill_status status = rm_replacement_open(self->run->runtime->env,
                                                rm_result_path(result, file).text, &joined, err);

    for (size_t s = 0; status == ROWMILL_OK && s < self->per_file; s++) {
        const slice *own = &self->slices[file * self->per_file + s];
        status = rm_file_absorb(&joined.file, parcel_path(self, own->result).text, own->size, err);
        result->rows += own->rows;
        rm_task_times_add(result->times, own->seconds);
    }
    if (status == ROWMILL_OK)
        status = rm_replacement_commit(&joined, err);
    rm_replacement_close(&joined);
    return status;
}

static rowmill_status merge_slices(slicing *self, rm_window_merge *merge, rowmill_error *err)
{
    rm_window_run *run = self->run;
    const size_t files = merge->result ? rm_result_files(merge->result) : 1,
                 wanted = merge->result && run->logic->ends_parts
                              ? merge->result->parts
                              : RM_MIN(rm_divide_up(size_of(merge), RM_FEW_RESULTS),
                                       rm_job_width(&(rm_runtime){.cluster = run->cluster}));
    rm_partial_runs runs;

    self->count = rm_divide_up(wanted, files) * files;
    if (merge->result) {
        self->per_file = self->count / files;
        self->result = *merge->result;
        self->result.marker = rm_random_id() | 1;
    }
    RM_TRY(rm_window_runs(run->runtime->env, merge, 0, &self->arena, &runs, err));
    RM_TRY(rm_partial_cut(runs, self->count, &self->arena, &self->bounds, err));
    RM_TRY(rm_run_errand(run, rm_merging_errand, (rm_texts){0}, self, err));
    for (uint32_t s = 0; merge->total && s < self->count; s++) {
        const slice *own = &self->slices[s];
        merge->is_total_void |= own->is_total_void;
        RM_TRY(rm_partial_absorb(merge->total, parcel_path(self, own->total).text, own->seal, s,
                                 &self->arena, err));
    }
    for (size_t file = 0; merge->result && file < files; file++)
        RM_TRY(join_file(self, file, merge->result, err));
    return ROWMILL_OK;
}

rowmill_status rm_spread_merge(rm_window_run *run, rm_window_merge *merge, rowmill_error *err)
{
    slicing self = {.run = run, .merge = *merge, .has_total = merge->total != NULL};
    const rowmill_status status = merge_slices(&self, merge, err);

    rm_arena_free(&self.arena);
    return status;
}
