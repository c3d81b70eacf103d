#include "store/history.h"

#include "base/datetime.h"
#include "base/number.h"
#include "store/commit.h"

#include <inttypes.h>
#include <stdio.h>

rowmill_status rm_moment_parse(const char *text, rm_moment *out, rowmill_error *err)
{
    int64_t number;

    *out = (rm_moment){0};
    if (rm_parse_long(rm_text(text), &number) && number < 1000000000) {
        out->commit = (uint64_t)number;
        return number > 0 ? ROWMILL_OK : rm_fail(err, ROWMILL_INVALID, "commits count from 1");
    }
    out->is_time = true;
    if (rm_parse_time(rm_text(text), &(rm_time_style){0}, &out->time))
        return rm_fail(err, ROWMILL_INVALID,
                       "\"%s\" is neither a commit's number nor a time, as in 2024-03-05T08:15:30Z "
                       "or in milliseconds",
                       rm_excerpt_of(rm_text(text)).text);
    return ROWMILL_OK;
}

/* The records that a snapshot can be built from, under a lease that keeps them there. */
typedef struct span {
    rm_table *table;
    rm_snapshot *oldest, *newest;
} span;

/* Within the span, a record that is not found was lost, unless the whole table is gone. */
static rowmill_status blame_loss(const span *self, rowmill_status status, rowmill_error *err)
{
    if (status != ROWMILL_NOT_FOUND)
        return status;
    if (rm_snapshot_check_alive(self->table, self->newest, err) != ROWMILL_OK)
        return err->status == ROWMILL_CONFLICT ? err->status = ROWMILL_NOT_FOUND : err->status;
    rm_error_prefix(err, "table \"%s\" is damaged: ", self->table->name);
    return err->status = ROWMILL_CORRUPT;
}

static rowmill_status find_start(const span *self, uint64_t *start, rowmill_error *err)
{
    rm_env *env = self->table->runtime->env;
    const char *folder = self->table->folder.text;
    rm_arena arena = {0};
    uint64_t *sequences;
    size_t count;
    const rowmill_status status = rm_log_list(env, folder, &arena, &sequences, &count, err);

    if (status == ROWMILL_OK)
        *start = rm_log_start(env, folder, sequences, count,
                              env->now(env) - self->newest->layout->history_ms);
    rm_arena_free(&arena);
    return status;
}

/* A clean-up may be removing the first records. It stops at the newest snapshot's checkpoint. */
static rowmill_status lease_oldest(span *self, rowmill_error *err)
{
    RM_TRY(rm_table_snapshot(self->table, &self->newest, err));
    for (uint64_t start, earlier = 0;; earlier = start) {
        RM_TRY(find_start(self, &start, err));
        const rowmill_status status = rm_table_snapshot_at(self->table, start, &self->oldest, err);
        if (status != ROWMILL_NOT_FOUND || start == earlier)
            return blame_loss(self, status, err);
    }
}

static void release_span(span *self)
{
    rm_snapshot_release(self->oldest);
    rm_snapshot_release(self->newest);
}

/* The first record that is past the moment: of a later commit, or a later time. */
static rowmill_status find_first_after(const span *self, rm_moment moment, uint64_t *sequence,
                                       rm_position *before, rowmill_error *err)
{
    uint64_t low = self->oldest->position.sequence, high = self->newest->position.sequence + 1;

    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        rm_record record;
        const rowmill_status status = rm_record_read(
            self->table->runtime->env, self->table->folder.text, middle, &record, err);
        const rm_position position = record.position;

        rm_record_free(&record);
        RM_TRY(blame_loss(self, status, err));
        if (moment.is_time ? position.time > moment.time : position.commit > moment.commit) {
            high = middle;
        } else {
            low = middle + 1;
            *before = position;
        }
    }
    *sequence = low;
    return ROWMILL_OK;
}

static rowmill_status find_moment(span *self, rm_moment moment, rm_snapshot **out,
                                  rowmill_error *err)
{
    rm_position found = {0}, unused;
    uint64_t sequence;

    RM_TRY(lease_oldest(self, err));
    const rm_position *oldest = &self->oldest->position, *newest = &self->newest->position;
    RM_TRY(find_first_after(self, moment, &sequence, &found, err));
    if (found.commit == 0 || (!moment.is_time && found.commit != moment.commit)) {
        if (moment.is_time)
            rm_error_set(err, ROWMILL_NOT_FOUND, "table \"%s\" has no commit at or before %s",
                         self->table->name, rm_format_time(moment.time).text);
        else
            rm_error_set(err, ROWMILL_NOT_FOUND, "table \"%s\" has no commit %" PRIu64,
                         self->table->name, moment.commit);
        rm_error_append(err, "; its history runs from commit %" PRIu64 " (%s) to commit %" PRIu64,
                        oldest->commit, rm_format_time(oldest->time).text, newest->commit);
        return ROWMILL_NOT_FOUND;
    }
    /* The commit's own record: a compaction after it may have dropped cells that have expired
     * since. */
    RM_TRY(
        find_first_after(self, (rm_moment){.commit = found.commit - 1}, &sequence, &unused, err));
    return blame_loss(self, rm_table_snapshot_at(self->table, sequence, out, err), err);
}

/* Of a commit from before the history period only a later compaction may be left, which has
 * dropped the cells that had expired by then. */
static rowmill_status check_complete(const span *self, const rm_snapshot *past, rowmill_error *err)
{
    bool expires = false;
    rm_record record;

    for (uint32_t g = 0; g < past->layout->group_count; g++)
        expires |= past->layout->groups[g].ttl_seconds != RM_UNLIMITED;
    if (!expires || past->position.sequence != self->oldest->position.sequence)
        return ROWMILL_OK;
    rowmill_status status = rm_record_read(self->table->runtime->env, self->table->folder.text,
                                           past->position.sequence, &record, err);
    if (status == ROWMILL_OK && strcmp(record.operation, "compact") == 0)
        status =
            rm_fail(err, ROWMILL_NOT_FOUND,
                    "commit %" PRIu64 " of table \"%s\" is older than its history, and the "
                    "cells that have expired since are gone; read a later commit, or the present",
                    past->position.commit, self->table->name);
    rm_record_free(&record);
    return status;
}

rowmill_status rm_table_as_of(rm_table *table, rm_moment moment, rm_snapshot **out, int64_t *now,
                              rowmill_error *err)
{
    span self = {.table = table};

    *out = NULL;
    if (!moment.commit && !moment.is_time) {
        RM_TRY(rm_job_snapshot(table, "view", true, out, err));
        *now = rm_snapshot_now(table, *out);
        return ROWMILL_OK;
    }
    rowmill_status status = ROWMILL_OK;
    if (!rm_is_executor(table->runtime) &&
        (status = find_moment(&self, moment, out, err)) == ROWMILL_OK)
        status = check_complete(&self, *out, err);
    if (status == ROWMILL_OK &&
        (status = rm_agree_on_snapshot(table, "view", out, err)) == ROWMILL_OK) {
        *now = (*out)->position.time;
    } else {
        rm_snapshot_release(*out);
        *out = NULL;
    }
    release_span(&self);
    return status;
}

rowmill_status rm_table_commits(rm_table *table, rm_commit_fn fn, void *context, rowmill_error *err)
{
    span self = {.table = table};
    rowmill_status status = lease_oldest(&self, err);
    uint64_t commit = 0;

    for (uint64_t sequence = status == ROWMILL_OK ? self.oldest->position.sequence : 0;
         status == ROWMILL_OK && sequence <= self.newest->position.sequence; sequence++) {
        rm_record record;
        status = rm_record_read(table->runtime->env, table->folder.text, sequence, &record, err);
        if ((status = blame_loss(&self, status, err)) == ROWMILL_OK &&
            record.position.commit != commit)
            status = fn(context, &record, err);
        commit = record.position.commit;
        rm_record_free(&record);
    }
    release_span(&self);
    return status;
}

static rowmill_status try_rollback(rm_table *table, const rm_snapshot *target,
                                   const rm_snapshot *head, uint64_t *commit, rowmill_error *err)
{
    rm_record record = {.position = rm_next_commit(table, head),
                        .runs = (rm_run **)target->runs,
                        .run_count = target->run_count,
                        .has_notes = true,
                        .notes = target->notes,
                        .note_count = target->note_count};
    rm_outcome outcome;

    if (head->position.table_id != target->position.table_id)
        return rm_fail(err, ROWMILL_NOT_FOUND, "table \"%s\" was dropped meanwhile", table->name);
    /* A remote lease may have run out. This must be looked at after `head` was read. */
    if ((record.restores = rm_is_remote(table->folder.text))) {
        const rowmill_status alive = rm_snapshot_check_alive(table, target, err);
        if (alive == ROWMILL_CONFLICT)
            return rm_fail(err, ROWMILL_NOT_FOUND, "commit %" PRIu64 " was cleaned up meanwhile",
                           target->position.commit);
        RM_TRY(alive);
    }
    snprintf(record.operation, sizeof record.operation, "rollback to commit %" PRIu64,
             target->position.commit);
    *commit = record.position.settled = record.position.commit;
    record.position.next_row = target->position.next_row;
    RM_TRY(rm_layout_copy(target->layout, &record.layout, err));
    /* A job that is still running may write under the ids that were given out since. */
    record.layout->next_id = RM_MAX(record.layout->next_id, head->layout->next_id);
    record.layout->history_ms = head->layout->history_ms;
    record.layout->version = head->layout->version;
    record.layout->version += !rm_layout_equal(record.layout, head->layout);
    const rowmill_status status = rm_publish(table, head, &record, true, &outcome, err);
    rm_layout_release(record.layout);
    return status;
}

rowmill_status rm_rollback(rm_table *table, rm_moment moment, uint64_t *commit, rowmill_error *err)
{
    span past = {.table = table};
    rm_snapshot *target = NULL;
    rowmill_status status = find_moment(&past, moment, &target, err);

    release_span(&past);
    for (bool again = status == ROWMILL_OK; again;) {
        rm_snapshot *head;
        if ((status = rm_table_snapshot(table, &head, err)) == ROWMILL_OK)
            status = try_rollback(table, target, head, commit, err);
        rm_snapshot_release(head);
        again = status == ROWMILL_EXISTS;
    }
    rm_snapshot_release(target);
    return status;
}
