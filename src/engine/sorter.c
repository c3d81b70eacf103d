#include "engine/sorter.h"

#include "base/hash.h"
#include "data/batch_wire.h"

#define TELLING_TASKS 4
#define MOST_KEPT (48 * RM_MIB)
#define SAMPLES_PER_RANGE 48
#define TRIAL_STAGE "sampling"
#define MOST_TRIALS 64
/* For all trials together. */
#define MOST_DRAWN ((size_t)SAMPLES_PER_RANGE * RM_PARTITIONS_LIMIT)

typedef struct kept_rows {
    rm_batch rows;
    size_t task;
} kept_rows;

typedef struct worker_state {
    rm_arena arena;
    kept_rows *kept;
    size_t count;
} worker_state;

struct rm_sorter {
    rm_arena arena;
    rm_runtime *runtime;
    rm_sorter_plan plan;
    worker_state *workers;
    _Atomic(rm_shuffle *) shuffle;
    atomic_size_t tasks_done;

    pthread_mutex_t mutex; /* for the fields below, and for making the shuffle */
    rm_batch *all_kept;
    size_t kept_count, kept_size;

    /* Of trials. `all_kept` then holds about every `step`th of their rows. */
    bool is_on_trial;
    size_t trials, step, drawn;
    uint64_t rows_seen, size_seen;
    size_t *steps; /* of each of the coordinator's `all_kept` */
};

size_t rm_scattered(const rm_runtime *runtime, size_t index, size_t count)
{
    size_t step = count * 618 / 1000;

    if (count == 0 || runtime->cluster)
        return index;
    for (;; step++) {
        size_t a = step, b = count;
        while (b) {
            const size_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return index * step % count;
    }
}

rowmill_status rm_sorter_open(rm_runtime *runtime, const rm_sorter_plan *plan, rm_sorter **out,
                              rowmill_error *err)
{
    rm_arena arena = {0};
    rm_sorter *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_sorter){.arena = arena, .runtime = runtime, .plan = *plan};
    pthread_mutex_init(&self->mutex, NULL);
    *out = self;
    RM_NEW_ZERO(self->workers, &self->arena, runtime->threads);
    return ROWMILL_OK;
}

void rm_sorter_close(rm_sorter *self)
{
    if (!self)
        return;
    for (unsigned w = 0; self->workers && w < self->runtime->threads; w++)
        rm_arena_free(&self->workers[w].arena);
    rm_shuffle_close(self->shuffle);
    rm_arena_free(&self->arena);
}

static size_t size_of(const rm_batch *rows)
{
    size_t size = 8 * (size_t)rows->count * rows->width;

    for (const rm_vector *column = rows->columns; column < rows->columns + rows->width; column++)
        size += rm_type_is_text(column->type) ? rm_vector_text_size(column) : 0;
    return size;
}

/* Every `step`th row, or about: a fixed stride could fall in with a cycle in the keys. */
static rowmill_status draw(const rm_sorter *self, const rm_batch *parts, size_t count, size_t step,
                           rm_arena *arena, rm_batch *out, rowmill_error *err)
{
    uint64_t random = self->rows_seen * 0x9e3779b97f4a7c15ULL + 1;
    rm_batch *drawn;
    uint32_t *picks;

    RM_NEW(drawn, arena, count);
    for (size_t p = 0, next = (random >> 33) % step; p < count; next -= parts[p++].count) {
        uint32_t picked = 0;
        RM_NEW(picks, arena, parts[p].count / (step / 2 + 1) + 1);
        for (; next < parts[p].count; next += step / 2 + 1 + (random >> 33) % step) {
            picks[picked++] = (uint32_t)next;
            random = random * 6364136223846793005ULL + 1442695040888963407ULL;
        }
        RM_TRY(rm_batch_take(&(rm_batch){parts[p].count, 1 + self->plan.ties, parts[p].columns},
                             picks, picked, arena, &drawn[p], err));
    }
    return rm_batch_concat(drawn, count, arena, out, err);
}

/* On an executor `ranges` may be anything. */
static rowmill_status open_shuffle(rm_sorter *self, rm_partitioner ranges, rowmill_error *err)
{
    rm_shuffle *shuffle;

    RM_TRY(rm_agree_on_ranges(self->runtime, self->plan.name, &ranges, &self->arena, err));
    const rowmill_status status =
        rm_shuffle_open(self->runtime, self->plan.types, self->plan.width, &ranges,
                        self->plan.memory - self->plan.memory / 4, &shuffle, err);
    if (status == ROWMILL_OK)
        self->shuffle = shuffle;
    else
        rm_shuffle_close(shuffle);
    return status;
}

/* `parts` stand for that share of all rows: for those of the trials, or else for themselves. */
static rowmill_status cut_ranges(rm_sorter *self, const rm_batch *parts, size_t count, double share,
                                 rowmill_error *err)
{
    const double room = (double)RM_MIN(rm_runtime_working(self->runtime) / 8, 16 * RM_MIB);
    rm_partitioner partitioner = {.count = 1, .ties = self->plan.ties};
    size_t rows = 0, size = 0;
    rm_batch sample;

    for (size_t p = 0; p < count; p++) {
        rows += parts[p].count;
        size += size_of(&parts[p]);
    }
    const double wanted =
        RM_MAX((double)RM_MAX(rows, self->rows_seen) / (double)self->plan.range_rows,
               (double)RM_MAX(size, self->size_seen) / room) /
        share;
    const size_t fewest =
        RM_MAX(self->plan.fewest_ranges, self->trials ? rm_job_width(self->runtime) : 1);
    const size_t ranges = RM_MIN(RM_MAX((size_t)wanted + 1, fewest), (size_t)RM_PARTITIONS_LIMIT);
    if (ranges > 1 && rows) {
        RM_TRY(draw(self, parts, count, rows / (ranges * SAMPLES_PER_RANGE) + 1, &self->arena,
                    &sample, err));
        RM_TRY(rm_partition_by_sample(&sample, self->plan.ties, ranges, &self->arena, &partitioner,
                                      err));
    }
    return open_shuffle(self, partitioner, err);
}

/* Leaves one batch, of every `step`th row that has been drawn. */
static rowmill_status thin_out(rm_sorter *self, size_t step, rowmill_error *err)
{
    rm_arena kept = {0};
    const rowmill_status status =
        draw(self, self->all_kept, self->kept_count, step, &kept, self->all_kept, err);

    rm_arena_free(&self->workers->arena);
    self->workers->arena = kept;
    self->kept_count = 1;
    self->drawn = self->all_kept->count;
    self->kept_size = size_of(self->all_kept);
    self->step *= step;
    return status;
}

static rowmill_status add_on_trial(rm_sorter *self, const rm_batch *rows, rowmill_error *err)
{
    rm_batch drawn;

    self->rows_seen += rows->count;
    self->size_seen += size_of(rows);
    RM_TRY(draw(self, rows, 1, self->step, &self->workers->arena, &drawn, err));
    RM_PUSH(self->all_kept, self->kept_count, &self->arena, drawn);
    self->drawn += drawn.count;
    self->kept_size += size_of(&drawn);
    while (self->drawn > 2 * MOST_DRAWN / self->trials ||
           (self->kept_size > MOST_KEPT / self->trials && self->drawn > 1))
        RM_TRY(thin_out(self, 2, err));
    return ROWMILL_OK;
}

static rowmill_status pool_trial(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_sorter *self = context;
    rm_batch drawn = {0};
    size_t count = self->kept_count;

    (void)share;
    if (wire->sends && self->kept_count)
        RM_TRY(rm_batch_concat(self->all_kept, self->kept_count, &self->arena, &drawn, err));
    self->rows_seen += rm_wire_gain(wire, self->rows_seen);
    self->size_seen += rm_wire_gain(wire, self->size_seen);
    const size_t step = rm_wire_number(wire, self->step);
    RM_TRY(rm_wire_batch(wire, &drawn, &self->workers->arena, err));
    if (wire->sends || drawn.count == 0)
        return ROWMILL_OK;
    self->step = RM_MAX(self->step, step);
    RM_PUSH(self->steps, count, &self->arena, step);
    RM_PUSH(self->all_kept, self->kept_count, &self->arena, drawn);
    return ROWMILL_OK;
}

static rowmill_status run_trials(rm_sorter *self, rm_stage stage, rowmill_error *err)
{
    stage.number = rm_checksum(rm_text(self->plan.name));
    stage.name = TRIAL_STAGE;
    stage.trials = self->trials = rm_clamp(
        stage.tasks / 4, 1, rm_clamp(rm_job_width(self->runtime), TELLING_TASKS, MOST_TRIALS));
    for (size_t p = 0; p < stage.party_count; p++)
        stage.parties[p].pool = NULL;
    rm_stage_join(&stage, (rm_party){self, .pool = pool_trial});
    self->step = 1;
    self->is_on_trial = true;
    RM_TRY(rm_spread(self->runtime, &stage, err));
    self->is_on_trial = false;
    for (size_t k = 0; k < self->kept_count; k++)
        RM_TRY(draw(self, &self->all_kept[k], 1, self->step / self->steps[k], &self->arena,
                    &self->all_kept[k], err));
    return cut_ranges(self, self->all_kept, self->kept_count,
                      (double)self->trials / (double)RM_MAX(stage.tasks, 1), err);
}

rowmill_status rm_sorter_fill(rm_sorter *self, const rm_stage *stage, rowmill_error *err)
{
    rm_stage filling = *stage;

    if (rm_is_executor(self->runtime) || rm_stage_leaves(self->runtime, stage)) {
        RM_TRY(run_trials(self, *stage, err));
        rm_stage_join(&filling, rm_shuffle_as_sink(self->shuffle));
    }
    return rm_spread(self->runtime, &filling, err);
}

typedef struct key_span {
    rowmill_bytes least, most;
} key_span;

static key_span span_of(const rm_batch *rows)
{
    key_span span = {rm_vector_text(rows->columns, 0), rm_vector_text(rows->columns, 0)};

    for (uint32_t row = 0; row < rows->count; row += rows->count / SAMPLES_PER_RANGE + 1) {
        const rowmill_bytes key = rm_vector_text(rows->columns, row);
        span.least = rm_compare(key, span.least) < 0 ? key : span.least;
        span.most = rm_compare(key, span.most) > 0 ? key : span.most;
    }
    return span;
}

static bool lie_apart(const rm_batch *one, const rm_batch *other)
{
    const key_span a = span_of(one), b = span_of(other);

    return rm_compare(a.most, b.least) < 0 || rm_compare(b.most, a.least) < 0;
}

/* Under the mutex. Where the input is in order, a few tasks say little about the others' keys, so
 * rows are kept for as long as there is room. */
static rowmill_status note_kept(rm_sorter *self, const rm_batch *rows, rowmill_error *err)
{
    const size_t done = self->tasks_done;

    RM_PUSH(self->all_kept, self->kept_count, &self->arena, *rows);
    self->kept_size += size_of(rows);
    if (self->kept_size < self->plan.memory / 4 &&
        ((self->kept_size < MOST_KEPT && (done < TELLING_TASKS || self->kept_size < RM_MIB)) ||
         lie_apart(self->all_kept, rows)))
        return ROWMILL_OK;
    /* Nothing says how far the running tasks have got, and too many ranges do less harm. */
    return cut_ranges(self, self->all_kept, self->kept_count,
                      RM_MIN(1, ((double)done + 0.25) / (double)self->plan.tasks), err);
}

static rowmill_status hand_on_kept(void *context, size_t index, unsigned unused, rowmill_error *err)
{
    rm_sorter *self = context;
    worker_state *worker = &self->workers[index];

    (void)unused;
    for (const kept_rows *kept = worker->kept; worker->count; kept++, worker->count--) {
        rm_shuffle_set_task(self->shuffle, (unsigned)index, (uint32_t)kept->task);
        RM_TRY(rm_shuffle_add(self->shuffle, (unsigned)index, &kept->rows, err));
    }
    rm_arena_free(&worker->arena);
    return ROWMILL_OK;
}

rowmill_status rm_sorter_add(rm_sorter *self, unsigned worker, size_t task, const rm_batch *rows,
                             rowmill_error *err)
{
    worker_state *state = &self->workers[worker];
    kept_rows kept = {.task = task};

    if (rows->count == 0)
        return ROWMILL_OK;
    if (self->is_on_trial)
        return add_on_trial(self, rows, err);
    if (self->shuffle) {
        RM_TRY(hand_on_kept(self, worker, 0, err));
        rm_shuffle_set_task(self->shuffle, worker, (uint32_t)task);
        return rm_shuffle_add(self->shuffle, worker, rows, err);
    }
    RM_TRY(rm_batch_concat(rows, 1, &state->arena, &kept.rows, err));
    RM_PUSH(state->kept, state->count, &state->arena, kept);
    pthread_mutex_lock(&self->mutex);
    const rowmill_status status = self->shuffle ? ROWMILL_OK : note_kept(self, &kept.rows, err);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

void rm_sorter_end_task(rm_sorter *self)
{
    self->tasks_done++;
}

rowmill_status rm_sorter_sample(rm_sorter *self, const rm_batch *rows, double share,
                                rowmill_error *err)
{
    pthread_mutex_lock(&self->mutex);
    const rowmill_status status =
        self->shuffle || self->is_on_trial ? ROWMILL_OK : cut_ranges(self, rows, 1, share, err);
    pthread_mutex_unlock(&self->mutex);
    return status;
}

rowmill_status rm_sorter_finish(rm_sorter *self, rm_shuffle **out, rowmill_error *err)
{
    const unsigned threads = self->runtime->threads;

    if (!self->shuffle)
        RM_TRY(cut_ranges(self, self->all_kept, self->kept_count, 1, err));
    *out = self->shuffle;
    return rm_parallel_for(threads, self->kept_size > RM_MIB ? threads : 1, hand_on_kept, self,
                           err);
}
