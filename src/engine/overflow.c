/* A row has either its key, and the word 0; or its word, and an empty key. */
#include "engine/overflow.h"

#define ROWS_PER_PARTITION 65536

typedef struct rm_overflow_worker {
    rm_arena scratch;
    rm_word_table words;
} worker_state;

static rowmill_status rekey(void *context, rm_batch *rows, rm_arena *arena, rowmill_error *err)
{
    const rm_overflow *self = context;
    rm_vector *words = &rows->columns[self->width - 1];

    if (words->count)
        RM_TRY(rm_lengthen_keys(&self->form, words->words, rows->count, rows->columns, arena,
                                rows->columns, err));
    *words = (rm_vector){0};
    return ROWMILL_OK;
}

rowmill_status rm_overflow_open(rm_overflow *self, rm_runtime *runtime, const rm_slot *slots,
                                uint32_t slot_count, uint64_t expected_rows, size_t memory,
                                rm_arena *arena, rowmill_error *err)
{
    const rm_partitioner partitioner = rm_partition_by_hash(
        RM_MAX(expected_rows / ROWS_PER_PARTITION, 4 * (uint64_t)rm_job_width(runtime)));
    rm_type *types;

    /* Executors would each learn another form. */
    *self = (rm_overflow){.runtime = runtime,
                          .width = slot_count + 2,
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .has_learnt = runtime->cluster != NULL};
    RM_NEW_ZERO(self->workers, arena, runtime->threads);
    RM_NEW_ZERO(self->has_texts, arena, partitioner.count);
    RM_NEW(types, arena, self->width);
    types[0] = RM_TYPE_BYTES;
    for (uint32_t s = 0; s < slot_count; s++)
        types[1 + s] = slots[s].type;
    types[self->width - 1] = RM_TYPE_LONG;
    RM_TRY(rm_shuffle_open(runtime, types, self->width, &partitioner, memory, &self->shuffle, err));
    rm_shuffle_stream(self->shuffle, rekey, self);
    return ROWMILL_OK;
}

void rm_overflow_learn(rm_overflow *self, const rm_vector *keys)
{
    pthread_mutex_lock(&self->mutex);
    if (!self->has_learnt && keys->count) {
        self->uses_words = rm_find_short_form(keys, &self->form);
        self->has_learnt = true;
    }
    pthread_mutex_unlock(&self->mutex);
}

/* Leaves only the keys that have no words, and gives those their hashes. */
static rowmill_status keep_misfits(rm_vector *keys, const uint64_t *words, uint32_t *hashes,
                                   rm_arena *arena, rowmill_error *err)
{
    uint32_t *ends, *of_texts;

    RM_NEW(ends, arena, keys->count);
    RM_NEW(of_texts, arena, keys->count);
    rm_hash_texts(keys, of_texts);
    for (size_t row = 0, count = keys->count; row < count; row++) {
        ends[row] = words[row] ? keys->begins[row] : keys->ends[row];
        hashes[row] = words[row] ? hashes[row] : of_texts[row];
    }
    keys->ends = ends;
    return ROWMILL_OK;
}

rowmill_status rm_overflow_add(rm_overflow *self, unsigned worker, const rm_batch *partials,
                               rowmill_error *err)
{
    rm_arena *arena = &self->workers[worker].scratch;
    uint32_t *hashes;
    rm_batch rows;

    if (partials->count == 0)
        return ROWMILL_OK;
    rm_arena_reset(arena);
    RM_TRY(rm_batch_new(partials->count, self->width, arena, &rows, err));
    memcpy(rows.columns, partials->columns, partials->width * sizeof *rows.columns);
    rm_vector *words = &rows.columns[self->width - 1];
    *words = (rm_vector){0};
    if (!self->uses_words)
        return rm_shuffle_add(self->shuffle, worker, &rows, err);
    RM_TRY(rm_vector_flatten(rows.columns, arena, rows.columns, err));
    RM_TRY(rm_vector_new(RM_TYPE_LONG, rows.count, arena, words, err));
    RM_NEW(hashes, arena, rows.count);
    const uint32_t misfits = rm_shorten_keys(&self->form, rows.columns, words->words);
    rm_hash_words(words->words, rows.count, hashes);
    if (misfits)
        RM_TRY(keep_misfits(rows.columns, words->words, hashes, arena, err));
    else
        rows.columns[0] = (rm_vector){0};
    RM_TRY(rm_shuffle_add_hashed(self->shuffle, worker, &rows, hashes, err));
    for (uint32_t row = 0; misfits && row < rows.count; row++)
        if (!words->words[row] && !self->has_texts[hashes[row]])
            self->has_texts[hashes[row]] = true;
    return ROWMILL_OK;
}

typedef struct reducer {
    rm_overflow *overflow;
    unsigned worker;
    rm_combiner *table;
    bool has_texts;
    rm_groups_fn fn;
    void *context;
} reducer;

static rowmill_status merge_by_words(const reducer *task, const rm_batch *rows, bool is_last,
                                     rm_arena *scratch, rm_batch *groups, rowmill_error *err)
{
    const rm_overflow *self = task->overflow;
    rm_word_table *words = &self->workers[task->worker].words;
    uint32_t *codes;

    RM_NEW(codes, scratch, rows->count);
    RM_TRY(rm_word_table_add(words, rows->columns[self->width - 1].words, rows->count, codes, err));
    RM_TRY(rm_combiner_grow(task->table, words->count, err));
    RM_TRY(rm_combiner_merge(task->table, codes, rows->count, rows->columns + 1, err));
    if (!is_last)
        return ROWMILL_OK;
    RM_TRY(rm_batch_new(words->count, self->width - 1, scratch, groups, err));
    RM_TRY(rm_lengthen_keys(&self->form, rm_word_table_words(words), words->count, NULL, scratch,
                            groups->columns, err));
    rm_word_table_clear(words);
    return rm_combiner_states(task->table, groups->count, scratch, groups->columns + 1, err);
}

static rowmill_status reduce_portion(void *context, const rm_batch *portion, bool goes_on,
                                     rm_arena *scratch, rowmill_error *err)
{
    const reducer *task = context;
    rm_overflow *self = task->overflow;
    rm_batch rows = *portion, groups;

    if (!task->has_texts && rows.columns[self->width - 1].count) {
        RM_TRY(merge_by_words(task, &rows, !goes_on, scratch, &groups, err));
    } else {
        RM_TRY(rekey(self, &rows, scratch, err));
        RM_TRY(rm_combiner_add(task->table, &rows, scratch, err));
        if (!goes_on)
            RM_TRY(rm_combiner_groups(task->table, scratch, &groups, err));
    }
    if (goes_on)
        return ROWMILL_OK;
    RM_TRY(task->fn(task->context, task->worker, &groups,
                    1.0 / (double)rm_shuffle_partitions(self->shuffle), scratch, err));
    rm_combiner_clear(task->table);
    return ROWMILL_OK;
}

rowmill_status rm_overflow_reduce(rm_overflow *self, size_t partition, unsigned worker,
                                  rm_combiner *table, rm_groups_fn fn, void *context,
                                  rowmill_error *err)
{
    rm_arena_free(&self->workers[worker].scratch);
    return rm_shuffle_read(self->shuffle, partition, worker, reduce_portion,
                           &(reducer){self, worker, table, self->has_texts[partition], fn, context},
                           err);
}

void rm_overflow_close(rm_overflow *self)
{
    for (unsigned w = 0; self->workers && w < self->runtime->threads; w++) {
        rm_arena_free(&self->workers[w].scratch);
        rm_word_table_free(&self->workers[w].words);
    }
    rm_shuffle_close(self->shuffle);
}
