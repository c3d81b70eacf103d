#include "store/upkeep.h"

#include "store/merge_policy.h"
#include "store/reader.h"

#include <stdlib.h>

#define CLEAN_UPS_PER_HISTORY 16
/* Runs of this size in all are merged sooner than a disk syncs twice. */
#define SMALL_MERGE (12 * RM_KIB)
/* A merged run outlives many checkpoints, each of which would repeat it. */
#define LARGEST_MERGED_INLINE (16 * RM_KIB)

typedef struct compaction {
    rm_table *table;
    rm_snapshot *inputs;
    uint64_t size; /* of those */
    rm_request request;
    rm_ranges ranges;
    const rm_retraction *retraction;
    rm_reader **readers;
    rm_arena *scratch; /* for each worker */
    rm_run_writer *writer;
} compaction;

static rowmill_status copy_range(compaction *self, rm_retractor *retractor, size_t part,
                                 unsigned worker, rowmill_error *err)
{
    rm_reader **reader = &self->readers[worker];
    rm_batch writes;

    if (!*reader)
        RM_TRY(rm_reader_open(self->table, self->inputs, &self->request, NULL, reader, err));
    RM_TRY(rm_reader_seek(*reader, self->ranges.bounds[part], self->ranges.bounds[part + 1], err));
    for (bool open_start = false;; open_start = rm_reader_continues(*reader)) {
        RM_TRY(rm_check_cancelled(self->table->runtime, err));
        RM_TRY(rm_reader_next(*reader, &writes, err));
        if (writes.count == 0)
            return rm_run_writer_end_part(self->writer, worker, part, err);
        rm_arena_reset(&self->scratch[worker]);
        if (self->retraction)
            RM_TRY(rm_retract(retractor, open_start, rm_reader_continues(*reader), &writes,
                              &self->scratch[worker], err));
        RM_TRY(rm_run_writer_gather(self->writer, worker, &writes, err));
    }
}

static rowmill_status merge_range(void *context, size_t part, unsigned worker, rowmill_error *err)
{
    compaction *self = context;
    rm_retractor retractor = {self->retraction, self->table, self->inputs,
                              .request = &self->request};
    const rowmill_status status = copy_range(self, &retractor, part, worker, err);

    rm_retractor_close(&retractor);
    return status;
}

static rowmill_status plan(compaction *self, const rm_snapshot *snapshot, size_t first,
                           rm_arena *arena, rowmill_error *err)
{
    const rm_layout *layout = snapshot->layout;
    rm_runtime *runtime = self->table->runtime;
    rm_selection *selections;
    uint32_t *ids;

    RM_NEW(selections, arena, layout->column_count);
    RM_NEW(ids, arena, layout->column_count);
    for (uint32_t c = 0; c < layout->column_count; c++) {
        selections[c] = (rm_selection){.column = &layout->columns[c], .max_versions = RM_UNLIMITED};
        ids[c] = layout->columns[c].label.id;
    }
    self->request = (rm_request){.shape = RM_WRITES,
                                 .rows = RM_ROWS_THAT_EXIST,
                                 .selections = selections,
                                 .count = layout->column_count,
                                 .now = rm_snapshot_now(self->table, snapshot),
                                 .with_keys = true,
                                 .with_times = true,
                                 .with_stamps = true,
                                 .keep_packed = true,
                                 .keep_deletes = first > 0};
    RM_TRY(rm_snapshot_excerpt(snapshot, snapshot->layout, first, arena, &self->inputs, err));
    /* An older run may hold the delete that hides a backdated run's versions, which would then not
     * displace any others. */
    for (size_t i = first; first > 0 && i < snapshot->run_count; i++)
        self->request.keep_displaced |= snapshot->runs[i]->backdated;
    self->size = rm_snapshot_size(snapshot, first);
    /* What stays here must not wait for a cluster to start. */
    const size_t parts = rm_run_parts(
        self->size < RM_WORTH_SPREADING ? &(rm_runtime){.threads = runtime->threads} : runtime,
        rm_snapshot_writes(self->inputs));
    RM_TRY(rm_plan_ranges(self->table, self->inputs, rm_bytes("", 0), rm_bytes("", 0), parts, arena,
                          &self->ranges, err));
    RM_NEW_ZERO(self->scratch, arena, runtime->threads);
    RM_NEW_ZERO(self->readers, arena, runtime->threads);
    RM_TRY(rm_run_writer_open(runtime->env, self->table->folder.text, layout, ids,
                              layout->column_count, self->ranges.count, runtime->threads,
                              &self->writer, err));
    rm_run_writer_limit_inline(self->writer, LARGEST_MERGED_INLINE);
    return ROWMILL_OK;
}

/* What an executor needs in place of the command that led to the merge. */
typedef struct errand {
    const char *folder;
    size_t first;
    bool retracts;
    rm_retraction retraction;
} errand;

static rowmill_status wire_errand(rm_wire *wire, errand *self, rm_arena *arena, rowmill_error *err)
{
    self->folder = rm_wire_text(wire, self->folder);
    self->first = rm_wire_number(wire, self->first);
    self->retracts = rm_wire_number(wire, self->retracts);
    RM_WIRE_LIST(wire, self->retraction.stamps, self->retraction.count, arena);
    rm_wire_plain(wire, self->retraction.stamps, self->retraction.count * sizeof(int64_t));
    return ROWMILL_OK;
}

static rowmill_status merge(compaction *self, const rm_snapshot *snapshot, size_t first,
                            rowmill_error *err)
{
    rm_runtime *runtime = self->table->runtime;
    rm_stage stage = rm_stage_of(RM_COMPACTING_STAGE, self->ranges.count, merge_range, self);

    stage.size = self->size;
    stage.stays = self->size < RM_WORTH_SPREADING;
    rm_stage_writes(&stage, runtime, self->writer);
    if (rm_stage_leaves(runtime, &stage)) {
        errand own = {self->table->folder.text, first, self->retraction != NULL,
                      self->retraction ? *self->retraction : (rm_retraction){0}};
        rm_agreement agreement = rm_agree(runtime, RM_COMPACTING_STAGE);
        RM_TRY(rm_agreed(&agreement, wire_errand(&agreement.wire, &own, NULL, err), err));
        RM_TRY(
            rm_agree_on_snapshot(self->table, RM_COMPACTING_STAGE, (rm_snapshot **)&snapshot, err));
    }
    return rm_spread(runtime, &stage, err);
}

rowmill_status rm_execute_compacting(rm_runtime *runtime, rowmill_error *err)
{
    rm_agreement agreement = rm_agree(runtime, RM_COMPACTING_STAGE);
    rm_run_writer *writer;
    rm_snapshot *snapshot;
    errand given = {0};
    rm_table table;
    rm_run *run;

    RM_TRY(rm_agreed(&agreement,
                     wire_errand(&agreement.wire, &given, &runtime->cluster->arena, err), err));
    rm_table_open_at(runtime, given.folder, &table);
    RM_TRY(rm_agree_on_snapshot(&table, RM_COMPACTING_STAGE, &snapshot, err));
    return rm_merge_runs(&table, snapshot, given.first, given.retracts ? &given.retraction : NULL,
                         &writer, &run, err);
}

rowmill_status rm_merge_runs(rm_table *table, const rm_snapshot *snapshot, size_t first,
                             const rm_retraction *retraction, rm_run_writer **writer, rm_run **out,
                             rowmill_error *err)
{
    compaction self = {.table = table, .retraction = retraction};
    rm_arena arena = {0};

    *out = NULL;
    rowmill_status status = plan(&self, snapshot, first, &arena, err);
    if (status == ROWMILL_OK)
        status = merge(&self, snapshot, first, err);
    if (status == ROWMILL_OK)
        status = rm_run_writer_finish(self.writer, out, err);
    if (*out)
        (*out)->backdated = self.request.keep_displaced;
    for (unsigned w = 0; self.readers && w < table->runtime->threads; w++) {
        rm_reader_close(self.readers[w]);
        rm_arena_free(&self.scratch[w]);
    }
    *writer = self.writer;
    rm_arena_free(&arena);
    return status;
}

/* Where the merged runs of `base` are in `head`; ROWMILL_CONFLICT if the merge no longer holds. */
static rowmill_status locate(const rm_snapshot *base, size_t first, const rm_snapshot *head,
                             size_t *at, rowmill_error *err)
{
    const size_t count = base->run_count - first;
    bool holds = head && head->position.table_id == base->position.table_id &&
                 rm_layout_equal(head->layout, base->layout);

    for (*at = 0; holds && *at < head->run_count && head->runs[*at]->id != base->runs[first]->id;)
        ++*at;
    holds = holds && *at + count <= head->run_count;
    for (size_t i = 0; holds && i < count; i++)
        holds = head->runs[*at + i]->id == base->runs[first + i]->id;
    /* A producer's output that has landed since may need the deletes that were dropped. */
    for (size_t i = *at + count;
         holds && first == 0 && base->position.last_delete > base->position.settled &&
         i < head->run_count;
         i++)
        holds = !head->runs[i]->backdated;
    return holds ? ROWMILL_OK
                 : rm_fail(err, ROWMILL_CONFLICT,
                           "another process changed the table during compaction");
}

static rowmill_status try_swap(rm_table *table, const rm_snapshot *base, size_t first,
                               const rm_snapshot *head, rm_run *merged, rm_outcome *outcome,
                               rowmill_error *err)
{
    size_t at;

    RM_TRY(locate(base, first, head, &at, err));
    rm_record record = {.position = head->position, .operation = "compact"};
    record.position.sequence++;
    if (first == 0)
        record.position.settled = RM_MAX(record.position.settled, base->position.last_delete);
    RM_NEED(record.runs = calloc(head->run_count, sizeof(rm_run *)));
    for (size_t i = 0; i < head->run_count; i++) {
        if (i < at || i >= at + base->run_count - first)
            record.runs[record.run_count++] = head->runs[i];
        else if (i == at && merged)
            record.runs[record.run_count++] = merged;
    }
    const rowmill_status status = rm_publish(table, head, &record, true, outcome, err);
    free(record.runs);
    return status;
}

static rowmill_status compact_from(rm_table *table, const rm_snapshot *base, size_t first,
                                   rowmill_error *err)
{
    rm_outcome outcome = RM_NOT_COMMITTED;
    rm_run_writer *writer;
    rm_run *merged;
    rowmill_status status = rm_merge_runs(table, base, first, NULL, &writer, &merged, err);

    rm_file turn;
    rm_await_turn(table, &turn);
    for (bool again = status == ROWMILL_OK; again;) {
        rm_snapshot *head;
        if ((status = rm_table_find(table, &head, err)) == ROWMILL_OK)
            status = try_swap(table, base, first, head, merged, &outcome, err);
        rm_snapshot_release(head);
        again = status == ROWMILL_EXISTS;
    }
    rm_file_close(&turn);
    rm_run_release(merged);
    rm_run_writer_close(writer, outcome);
    return status;
}

/* Keeps other processes from merging the same runs at the same time, which would only be waste. */
static rowmill_status claim_upkeep(const rm_table *table, rm_lock_mode mode, rm_file *claim,
                                   rowmill_error *err)
{
    if (rm_is_remote(table->folder.text))
        return ROWMILL_OK;
    RM_TRY(rm_file_open(table->runtime->env, rm_path_of("%s/upkeep", table->folder.text).text,
                        RM_OPEN_OVERWRITE, claim, err));
    return rm_file_lock(claim, mode, err);
}

static rowmill_status compact_all(void *context, rowmill_error *err)
{
    rm_table *table = context;
    rm_snapshot *base;
    rm_file claim = {0};

    RM_TRY(rm_table_snapshot(table, &base, err));
    rm_snapshot_release(base);
    rowmill_status status = claim_upkeep(table, RM_LOCK_SHARED, &claim, err);
    if (status == ROWMILL_OK && (status = rm_table_snapshot(table, &base, err)) == ROWMILL_OK) {
        size_t first;
        if ((status = rm_first_worth_merging(table, base, &first, err)) == ROWMILL_OK &&
            first < base->run_count)
            status = compact_from(table, base, first, err);
        rm_snapshot_release(base);
    }
    rm_file_close(&claim);
    return status;
}

rowmill_status rm_compact(rm_table *table, rowmill_error *err)
{
    return rm_retry_conflicts(table, compact_all, table, err);
}

/* The oldest run is left out, as merging it settles deletes. */
static bool is_small_merge(const rm_snapshot *snapshot, size_t first)
{
    return first > 0 && first < snapshot->run_count &&
           rm_snapshot_size(snapshot, first) <= SMALL_MERGE;
}

static rowmill_status publish_after(rm_table *table, const rm_snapshot *head, size_t first,
                                    rm_run *merged, rm_record record, rm_outcome *outcome,
                                    rowmill_error *err)
{
    rm_run *added = record.runs[0];

    RM_NEED(record.runs = calloc(first + 2, sizeof(rm_run *)));
    for (record.run_count = 0; record.run_count < first; record.run_count++)
        record.runs[record.run_count] = head->runs[record.run_count];
    if (merged)
        record.runs[record.run_count++] = merged;
    record.runs[record.run_count++] = added;
    const rowmill_status status = rm_publish(table, head, &record, true, outcome, err);
    free(record.runs);
    return status;
}

rowmill_status rm_publish_merging(rm_table *table, const rm_snapshot *head, const rm_record *record,
                                  rm_outcome *outcome, rowmill_error *err)
{
    const size_t first = rm_first_due(head);
    rm_run_writer *writer;
    rm_file claim = {0};
    rm_run *merged;

    if (record->layout || !is_small_merge(head, first) ||
        claim_upkeep(table, RM_LOCK_EXCLUSIVE, &claim, err) != ROWMILL_OK) {
        rm_file_close(&claim);
        return rm_publish(table, head, record, false, outcome, err);
    }
    *outcome = RM_NOT_COMMITTED;
    rowmill_status status = rm_merge_runs(table, head, first, NULL, &writer, &merged, err);
    if (status == ROWMILL_OK)
        status = publish_after(table, head, first, merged, *record, outcome, err);
    rm_run_release(merged);
    rm_run_writer_close(writer, *outcome);
    rm_file_close(&claim);
    return status;
}

static rowmill_status compact_if_due(rm_table *table, rowmill_error *err)
{
    rm_snapshot *base = NULL;
    rm_file claim = {0};
    rowmill_status status = claim_upkeep(table, RM_LOCK_EXCLUSIVE, &claim, err);

    if (status == ROWMILL_OK)
        status = rm_table_find(table, &base, err);
    if (status == ROWMILL_OK && base && rm_first_due(base) < base->run_count)
        status = compact_from(table, base, rm_first_due(base), err);
    rm_snapshot_release(base);
    rm_file_close(&claim);
    return status == ROWMILL_CONFLICT ? ROWMILL_OK : status;
}

void rm_upkeep(rm_table *table, bool thorough)
{
    rowmill_status status = ROWMILL_OK;
    rowmill_error err;

    pthread_mutex_lock(&table->mutex);
    const rm_snapshot *latest = table->latest;
    const bool compact = latest && rm_first_due(latest) < latest->run_count &&
                         (thorough || !is_small_merge(latest, rm_first_due(latest)));
    /* Remote clean-up takes a request for each record. */
    thorough &= !rm_is_remote(table->folder.text);
    if (latest) {
        const int64_t period = latest->layout->history_ms / CLEAN_UPS_PER_HISTORY + 1;
        thorough |= latest->position.time / period != latest->earlier_time / period;
    }
    pthread_mutex_unlock(&table->mutex);
    if (compact)
        status = compact_if_due(table, &err);
    if (status == ROWMILL_OK && thorough)
        status = rm_clean_up(table, &err);
    if (status != ROWMILL_OK)
        rm_note(table->runtime, "the commit is safe, but tidying table \"%s\" after it failed: %s",
                table->name, err.message);
}
