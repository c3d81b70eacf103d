#include "store/check.h"

#include "data/sort.h"
#include "store/run_cursor.h"

#include <inttypes.h>

typedef struct place {
    rm_run *run;
    uint32_t segment;
    bool is_note;
} place;

typedef struct checker {
    rm_table *table;
    rm_arena arena;
    rm_dictionary run_ids;
    rm_run **runs; /* held, from `released` on */
    size_t run_count, released;
    place *places;
    size_t place_count;
    pthread_mutex_t mutex;
    rowmill_error first;
    size_t faults;
} checker;

/* Damage is reported and passed over; any other failure ends the check. */
static rowmill_status tolerate(checker *self, rowmill_status status, const rowmill_error *err)
{
    if (status != ROWMILL_CORRUPT && status != ROWMILL_UNSUPPORTED)
        return status;
    pthread_mutex_lock(&self->mutex);
    if (self->faults++ == 0)
        self->first = *err;
    else
        rm_note(self->table->runtime, "%s", err->message);
    pthread_mutex_unlock(&self->mutex);
    return ROWMILL_OK;
}

static rowmill_status add_runs(checker *self, rm_run *const *runs, size_t count, bool are_notes,
                               rowmill_error *err)
{
    for (size_t r = 0; r < count; r++) {
        char id[8 + RM_PAD] = "";
        uint32_t code, bounds[] = {0, 8};

        rm_store64(id, runs[r]->id);
        RM_TRY(rm_dictionary_add(&self->run_ids,
                                 &(rm_vector){.type = RM_TYPE_BYTES,
                                              .count = 1,
                                              .text = id,
                                              .begins = bounds,
                                              .ends = bounds + 1},
                                 &code, err));
        if (code < self->run_count)
            continue;
        RM_PUSH(self->runs, self->run_count, &self->arena, runs[r]);
        rm_run_hold(runs[r]);
        for (uint32_t s = 0; s < runs[r]->segment_count; s++)
            RM_PUSH(self->places, self->place_count, &self->arena,
                    ((place){runs[r], s, are_notes}));
    }
    return ROWMILL_OK;
}

static rowmill_status check_block(rm_run_cursor *cursor, rm_arena *arena, rowmill_error *err)
{
    const rm_block *block = cursor->block;
    rm_vector order[RM_MARKER], cells;

    rm_arena_reset(arena);
    RM_TRY(rm_cursor_keys(cursor, 0, block->rows, true, arena, &order[RM_KEYS], err));
    RM_TRY(rm_cursor_column(cursor, RM_TIMES, RM_TYPE_LONG, 0, block->rows, arena, &order[RM_TIMES],
                            err));
    RM_TRY(rm_cursor_column(cursor, RM_STAMPS, RM_TYPE_LONG, 0, block->rows, arena,
                            &order[RM_STAMPS], err));
    bool sound = rm_equal(rm_vector_text(order, 0), block->first_key) &&
                 rm_equal(rm_vector_text(order, block->rows - 1), block->last_key);
    for (uint32_t row = 1; sound && row < block->rows; row++)
        sound = rm_compare_rows(order, row - 1, order, row, 2) <= 0;
    if (!sound)
        return rm_segment_blame(&cursor->file, &cursor->run->segments[cursor->segment],
                                rm_fail(err, ROWMILL_CORRUPT, "its writes are out of order"), err);
    for (uint32_t c = 1; c < block->chunk_count; c++) {
        rm_arena_reset(arena);
        RM_TRY(rm_cursor_stored_column(cursor, &block->chunks[c], arena, &cells, err));
    }
    return ROWMILL_OK;
}

static rowmill_status check_contents(rm_run_cursor *cursor, const place *at, rm_arena *arena,
                                     rowmill_error *err)
{
    const rm_segment *segment = &at->run->segments[at->segment];
    rowmill_bytes page;
    rm_file_info info;

    if (at->is_note) {
        RM_TRY(rm_segment_page(&cursor->file, segment, arena, &page, err));
    } else {
        RM_TRY(rm_cursor_enter_segment(cursor, at->segment, err));
        for (const rm_block *end = cursor->block + cursor->footer->block_count; cursor->block < end;
             cursor->block++)
            RM_TRY(check_block(cursor, arena, err));
    }
    if (segment->contents.size)
        return ROWMILL_OK;
    RM_TRY(rm_file_describe(&cursor->file.file, &info, err));
    return info.size == segment->size
               ? ROWMILL_OK
               : rm_segment_blame(&cursor->file, segment,
                                  rm_fail(err, ROWMILL_CORRUPT, "it is longer than it should be"),
                                  err);
}

static rowmill_status check_segment(void *context, size_t index, unsigned worker,
                                    rowmill_error *err)
{
    checker *self = context;
    const place *at = &self->places[index];
    rm_runtime *runtime = self->table->runtime;
    rm_run_cursor cursor = {
        .run = at->run,
        .file = {.env = runtime->env, .folder = self->table->folder.text, .examines = true}};
    rm_arena arena = {0};
    const rowmill_status status = check_contents(&cursor, at, &arena, err);

    (void)worker;
    rm_cursor_free(&cursor);
    rm_arena_free(&arena);
    rm_count(runtime, "SEGMENTS_CHECKED", 1);
    rm_count(runtime, "BYTES_CHECKED", (int64_t)at->run->segments[at->segment].size);
    return tolerate(self, status, err);
}

static rowmill_status check_segments(checker *self, rowmill_error *err)
{
    const rowmill_status status =
        rm_run_stage(self->table->runtime, "checking", self->place_count, check_segment, self, err);

    for (; self->released < self->run_count; self->released++)
        rm_run_release(self->runs[self->released]);
    self->place_count = 0;
    return status;
}

static rowmill_status check_record(checker *self, uint64_t sequence, rm_position *before,
                                   rowmill_error *err)
{
    rm_runtime *runtime = self->table->runtime;
    const rm_path path = rm_record_path(self->table->folder.text, sequence);
    rm_record record;
    rowmill_status status =
        rm_record_read(runtime->env, self->table->folder.text, sequence, &record, err);
    const rm_position at = record.position;

    if (status == ROWMILL_NOT_FOUND)
        status = rm_fail(err, ROWMILL_CORRUPT, "%s is missing", path.text);
    if (status == ROWMILL_OK && before->sequence + 1 == sequence && before->table_id &&
        (at.table_id != before->table_id || at.commit - before->commit > 1 ||
         at.time < before->time ||
         (at.checkpoint != sequence && at.checkpoint != before->checkpoint)))
        status = rm_fail(err, ROWMILL_CORRUPT, "%s does not follow from the record before it",
                         path.text);
    if (status == ROWMILL_OK &&
        (status = add_runs(self, record.runs, record.run_count, false, err)) == ROWMILL_OK)
        status = add_runs(self, record.notes, record.note_count, true, err);
    *before = status == ROWMILL_OK ? at : (rm_position){0};
    rm_record_free(&record);
    rm_count(runtime, "RECORDS_CHECKED", 1);
    return tolerate(self, status, err);
}

/* It holds the lock of clean-up, so that nothing is removed meanwhile. */
static rowmill_status check(checker *self, rm_file *lock, rowmill_error *err)
{
    enum { SEGMENTS_AT_ONCE = 256 };
    rm_env *env = self->table->runtime->env;
    rm_position before = {0};
    uint64_t *sequences;
    rm_snapshot *head;
    size_t count;

    const rowmill_status opened = rm_table_snapshot(self->table, &head, err);
    const int64_t history_ms = head ? head->layout->history_ms : 0;
    rm_snapshot_release(head);
    if (opened != ROWMILL_OK && opened != ROWMILL_CORRUPT && opened != ROWMILL_UNSUPPORTED)
        return opened;
    const rowmill_error refusal = *err;
    RM_TRY(rm_hold_off_clean_up(env, self->table->folder.text, lock, err));
    RM_TRY(rm_log_list(env, self->table->folder.text, &self->arena, &sequences, &count, err));
    for (uint64_t sequence = rm_log_start(env, self->table->folder.text, sequences, count,
                                          env->now(env) - history_ms);
         count && sequence <= sequences[count - 1] && self->faults < 1000; sequence++) {
        RM_TRY(check_record(self, sequence, &before, err));
        if (self->place_count >= SEGMENTS_AT_ONCE)
            RM_TRY(check_segments(self, err));
    }
    RM_TRY(check_segments(self, err));
    return self->faults ? ROWMILL_OK : tolerate(self, opened, &refusal);
}

rowmill_status rm_check_table(rm_table *table, rowmill_error *err)
{
    checker self = {.table = table, .mutex = PTHREAD_MUTEX_INITIALIZER};
    rm_file lock = {0};

    *err = (rowmill_error){0};
    rowmill_status status = check(&self, &lock, err);
    if (status == ROWMILL_OK && self.faults) {
        *err = self.first;
        status = err->status;
    }
    for (size_t r = self.released; r < self.run_count; r++)
        rm_run_release(self.runs[r]);
    rm_file_close(&lock);
    rm_dictionary_free(&self.run_ids);
    rm_arena_free(&self.arena);
    return status;
}
