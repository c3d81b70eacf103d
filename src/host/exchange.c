#include "host/exchange.h"

#include "engine/measure.h"
#include "engine/reduction.h"
#include "engine/sorter.h"
#include "host/combining.h"

#define PAIRS_PER_RANGE 49152
#define GROUPS_PER_RANGE 24000

typedef struct worker_state {
    rm_arena scratch;
    rm_combining *combining;
} worker_state;

struct rm_exchange {
    rm_arena arena;
    rm_exchange_plan plan;
    rm_runtime *runtime;
    rm_type shuffled[2];
    rm_sorter *sorter;
    worker_state *workers;

    const rm_part *folder; /* the part that declares a fold, or NULL */
    rm_key_part key_part;
    rm_key_format key_format;
    rm_measure measure;
    rm_slot_plan slots;
    rm_reduction *reduction;
};

rowmill_status rm_find_fold(const rm_part *part, const rm_pair_type *value, bool *folds,
                            rm_measure *out, rowmill_error *err)
{
    static const rm_function functions[] = {[ROWMILL_FOLD_SUM] = RM_FUNCTION_SUM,
                                            [ROWMILL_FOLD_MIN] = RM_FUNCTION_MIN,
                                            [ROWMILL_FOLD_MAX] = RM_FUNCTION_MAX};
    const rowmill_fold fold = part->declared.fold;

    if ((unsigned)fold > ROWMILL_FOLD_MAX)
        return rm_fail(err, ROWMILL_BAD_DATA, "%s: %d is no fold", part->label, (int)fold);
    *folds =
        fold && (rm_type_is_integer(value->type) || rm_type_is_real(value->type) ||
                 (fold != ROWMILL_FOLD_SUM && !value->is_encoded && value->type != RM_TYPE_AVRO));
    *out = (rm_measure){.function = functions[fold], .name = "the total"};
    return ROWMILL_OK;
}

static rowmill_status plan_fold(rm_exchange *self, rowmill_error *err)
{
    const rm_pair_type *value = &self->plan.types->value;
    bool folds;

    RM_TRY(rm_find_fold(self->folder, value, &folds, &self->measure, err));
    if (!folds) {
        self->folder = NULL;
        return ROWMILL_OK;
    }
    RM_TRY(rm_plan_slots(&self->measure, 1, &(rm_field){"value", value->type}, &self->arena,
                         &self->slots, err));
    /* Every key has a value, so there is no need to count them. */
    self->slots.slots[0].merge = RM_ADD_COUNTS;
    self->shuffled[1] = self->measure.type;
    self->key_part = rm_pair_key_part(&self->plan.types->key);
    self->key_format = (rm_key_format){&self->key_part, 1, false};
    return rm_reduction_open(self->runtime, &self->key_format, self->slots.slots, self->slots.count,
                             self->plan.expected_rows, self->plan.memory / 2, 0, &self->reduction,
                             err);
}

rowmill_status rm_exchange_open(const rm_exchange_plan *plan, rm_exchange **out, rowmill_error *err)
{
    const rm_part *first = plan->combiner ? plan->combiner : plan->reducer;
    rm_arena arena = {0};
    rm_exchange *self;

    *out = NULL;
    RM_NEW(self, &arena, 1);
    *self = (rm_exchange){.arena = arena,
                          .plan = *plan,
                          .runtime = plan->hosting->runtime,
                          .shuffled = {RM_TYPE_BYTES, plan->types->value.type},
                          .folder = first->declared.fold ? first : NULL};
    *out = self;
    RM_NEW_ZERO(self->workers, &self->arena, self->runtime->threads);
    if (self->folder)
        RM_TRY(plan_fold(self, err));
    return rm_sorter_open(
        self->runtime,
        &(rm_sorter_plan){
            self->shuffled, 2, 0, plan->tasks, self->folder ? GROUPS_PER_RANGE : PAIRS_PER_RANGE,
            plan->fewest_partitions, self->folder ? plan->memory / 2 : plan->memory, "pairs"},
        &self->sorter, err);
}

static rowmill_status fold(rm_exchange *self, unsigned worker, const rm_batch *pairs,
                           rowmill_error *err)
{
    const rm_pair_type *type = &self->plan.types->key;
    rm_arena *arena = &self->workers[worker].scratch;
    rm_vector keys = pairs->columns[0], *partials;

    if (type->is_encoded)
        RM_TRY(rm_order_keys(type, &keys, arena, &keys, err));
    RM_NEW(partials, arena, self->slots.count);
    RM_TRY(rm_lift_rows(&self->slots, &(rm_batch){pairs->count, 1, &pairs->columns[1]}, arena,
                        partials, err));
    return rm_reduction_add(self->reduction, worker, pairs->count, &keys, partials, err);
}

rowmill_status rm_exchange_add(void *exchange, const rm_task *task, const rm_batch *pairs,
                               rowmill_error *err)
{
    rm_exchange *self = exchange;
    worker_state *worker = &self->workers[task->worker];
    rm_vector columns[] = {{0}, pairs->columns[1]};
    const rm_batch ordered = {pairs->count, 2, columns};

    rm_arena_reset(&worker->scratch);
    if (self->folder)
        return fold(self, task->worker, pairs, err);
    RM_TRY(rm_order_keys(&self->plan.types->key, pairs->columns, &worker->scratch, columns, err));
    if (!self->plan.combiner)
        return rm_sorter_add(self->sorter, task->worker, task->number, &ordered, err);
    if (!worker->combining)
        RM_TRY(rm_combining_open(self->plan.hosting, self->plan.combiner, self->plan.types,
                                 self->sorter, task->worker, &worker->combining, err));
    return rm_combining_add(worker->combining, &ordered, err);
}

void rm_exchange_end_task(rm_exchange *self)
{
    rm_sorter_end_task(self->sorter);
}

static void name_key(const rm_exchange *self, const rm_vector *keys, uint32_t row,
                     rowmill_error *err)
{
    rm_buffer text = {0};

    rm_put_ordered_key(&text, &self->plan.types->key, keys, row);
    rm_error_prefix(err, "%s, at %.*s: ", self->folder->label, (int)text.size,
                    rm_buffer_bytes(&text).data);
    rm_buffer_free(&text);
}

static rowmill_status sort_folded(void *context, unsigned worker, const rm_batch *groups,
                                  double share, rm_arena *scratch, rowmill_error *err)
{
    rm_exchange *self = context;
    rm_vector columns[] = {groups->columns[0], {0}};
    const rm_batch pairs = {groups->count, 2, columns};
    uint32_t culprit = 0;

    if (self->plan.types->key.is_encoded)
        RM_TRY(rm_keys_decode(&self->key_format, groups->columns, scratch, columns, err));
    const rowmill_status status =
        rm_measure_finish(&self->measure, groups->columns + 1, scratch, &columns[1], &culprit, err);
    if (status == ROWMILL_BAD_DATA)
        name_key(self, columns, culprit, err);
    RM_TRY(status);
    RM_TRY(rm_sorter_sample(self->sorter, &pairs, share, err));
    return rm_sorter_add(self->sorter, worker, 0, &pairs, err);
}

static rowmill_status finish_worker(void *context, size_t index, unsigned unused,
                                    rowmill_error *err)
{
    worker_state *worker = &((rm_exchange *)context)->workers[index];
    const rowmill_status status =
        worker->combining ? rm_combining_finish(worker->combining, err) : ROWMILL_OK;

    (void)unused;
    rm_combining_close(worker->combining);
    worker->combining = NULL;
    rm_arena_free(&worker->scratch);
    return status;
}

static rowmill_status finish_workers(void *context, rowmill_error *err)
{
    const rm_exchange *self = context;
    const unsigned threads = self->runtime->threads;

    return rm_parallel_for(threads, self->plan.combiner && !self->folder ? threads : 1,
                           finish_worker, context, err);
}

rowmill_status rm_exchange_fill(rm_exchange *self, const rm_stage *stage, rowmill_error *err)
{
    rm_stage filling = *stage;

    rm_stage_join(&filling, self->folder ? rm_reduction_as_sink(self->reduction)
                                         : (rm_party){self, .flush = finish_workers});
    return self->folder ? rm_spread(self->runtime, &filling, err)
                        : rm_sorter_fill(self->sorter, &filling, err);
}

rowmill_status rm_exchange_finish(rm_exchange *self, rm_shuffle **out, rowmill_error *err)
{
    rm_stage stage;

    RM_TRY(finish_workers(self, err));
    if (self->folder) {
        RM_TRY(rm_reduction_stage(self->reduction, sort_folded, self, &stage, err));
        /* The job's own stage of that name comes later. */
        stage.number = 1;
        RM_TRY(rm_sorter_fill(self->sorter, &stage, err));
    }
    rm_reduction_close(self->reduction);
    self->reduction = NULL;
    return rm_sorter_finish(self->sorter, out, err);
}

void rm_exchange_close(rm_exchange *self)
{
    if (!self)
        return;
    for (unsigned w = 0; self->workers && w < self->runtime->threads; w++) {
        rm_combining_close(self->workers[w].combining);
        rm_arena_free(&self->workers[w].scratch);
    }
    rm_reduction_close(self->reduction);
    rm_sorter_close(self->sorter);
    rm_arena_free(&self->arena);
}
