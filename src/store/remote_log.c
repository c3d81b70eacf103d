#include "store/remote_log.h"

#include "fs/remote.h"

#include <stdlib.h>

#define LEASE_SECONDS 86400
#define MOST_LEASE_DIGITS 9

rowmill_status rm_remote_lease_ms(int64_t *out, rowmill_error *err)
{
    const char *text = getenv("ROWMILL_LEASE_SECONDS");

    if (text && (text[strspn(text, "0123456789")] || strlen(text) > MOST_LEASE_DIGITS))
        return rm_fail(err, ROWMILL_INVALID, "ROWMILL_LEASE_SECONDS should be a number of seconds");
    *out = (text && *text ? strtoll(text, NULL, 10) : LEASE_SECONDS) * 1000;
    return ROWMILL_OK;
}

static bool has_run(const rm_snapshot *head, const rm_run *run)
{
    for (size_t r = 0; head && r < head->run_count + head->note_count; r++)
        if (head->runs[r]->id == run->id)
            return true;
    return false;
}

/* A merge may carry segments over into a new run. */
static bool has_writer(const rm_snapshot *head, uint64_t writer)
{
    for (size_t r = 0; head && r < head->run_count + head->note_count; r++)
        for (uint32_t s = 0; s < head->runs[r]->segment_count; s++)
            if (head->runs[r]->segments[s].writer == writer)
                return true;
    return false;
}

static rowmill_status check_lease(const rm_table *table, uint64_t writer, rowmill_error *err)
{
    rm_file_info info;
    const rowmill_status status =
        rm_fs_stat(table->runtime->env, rm_lock_path(table->folder.text, writer).text, &info, err);

    if (status != ROWMILL_NOT_FOUND)
        return status;
    return rm_fail(err, ROWMILL_IO,
                   "the job outlasted its lease on table \"%s\", so nothing was committed; run it "
                   "again, and raise ROWMILL_LEASE_SECONDS for all who write the table",
                   table->name);
}

/* Clean-up takes a writer's lease away, then fences, and only then removes its segments. */
static rowmill_status check_leases(const rm_table *table, const rm_snapshot *head,
                                   const rm_record *record, rowmill_error *err)
{
    uint64_t checked = 0;

    for (size_t r = 0; r < record->run_count + record->note_count; r++) {
        const rm_run *run =
            r < record->run_count ? record->runs[r] : record->notes[r - record->run_count];
        const uint32_t count = has_run(head, run) ? 0 : run->segment_count;

        for (const rm_segment *segment = run->segments; segment < run->segments + count;
             segment++) {
            if (segment->contents.size || segment->writer == checked)
                continue;
            if (!has_writer(head, checked = segment->writer))
                RM_TRY(check_lease(table, segment->writer, err));
        }
    }
    return ROWMILL_OK;
}

/* Whether the log has gone on without this checkpoint. */
static rowmill_status is_left_behind(const rm_table *table, const rm_position *ours, bool *is,
                                     rowmill_error *err)
{
    rm_env *env = table->runtime->env;
    rm_arena arena = {0};
    rm_record next = {0};
    rm_listing listing;
    rm_log_files log;
    size_t at = 0;
    rowmill_status status = rm_log_survey(env, table->folder.text, &arena, &listing, &log, err);

    while (at < log.live_count && log.live[at] <= ours->sequence)
        at++;
    if (at < log.live_count)
        status = rm_record_read(env, table->folder.text, log.live[at], &next, err);
    *is = status == ROWMILL_OK &&
          (log.tombstone > ours->sequence ||
           (at < log.live_count &&
            (log.live[at] != ours->sequence + 1 || next.position.table_id != ours->table_id)));
    rm_record_free(&next);
    rm_arena_free(&arena);
    return status;
}

/* The number may have been free only because clean-up had removed its record. Records go oldest
 * first, so that cannot be while the checkpoint that we built on is there. */
static rowmill_status confirm(const rm_table *table, const rm_snapshot *head,
                              const rm_position *ours, rowmill_error *err)
{
    bool is_stray = ours->checkpoint != ours->sequence;
    const rowmill_status alive =
        head ? rm_snapshot_check_alive(table, head, err) : ROWMILL_CONFLICT;

    if (alive != ROWMILL_CONFLICT)
        return alive;
    if (!is_stray)
        RM_TRY(is_left_behind(table, ours, &is_stray, err));
    if (!head && !is_stray)
        return ROWMILL_OK;
    if (is_stray)
        rm_fs_remove(table->runtime->env, rm_record_path(table->folder.text, ours->sequence).text,
                     err);
    return rm_fail(err, ROWMILL_IO, "table \"%s\" was cleaned up while this commit was under way",
                   table->name);
}

static rowmill_status claim(rm_table *table, const rm_snapshot *head, const rm_record *record,
                            rowmill_bytes bytes, rm_outcome *outcome, rowmill_error *err)
{
    bool is_in_doubt;

    RM_TRY(rm_remote_check_claims(table->folder.text, err));
    if (!record->restores)
        RM_TRY(check_leases(table, head, record, err));
    rowmill_status status =
        rm_remote_claim(rm_record_path(table->folder.text, record->position.sequence).text, bytes,
                        &is_in_doubt, err);
    if (status != ROWMILL_OK && !is_in_doubt)
        return status;
    if (status == ROWMILL_OK)
        status = confirm(table, head, &record->position, err);
    *outcome = status == ROWMILL_OK ? RM_COMMITTED : RM_MAYBE_COMMITTED;
    if (status == ROWMILL_OK)
        return ROWMILL_OK;
    rm_error_append(err, "; the commit may have been made, so look at the table's log");
    return err->status = ROWMILL_IO;
}

/* A table's first record takes the number after the latest tombstone. */
static rowmill_status claim_first(rm_table *table, rm_record record, rm_arena *arena,
                                  rm_buffer *bytes, rm_outcome *outcome, rowmill_error *err)
{
    rm_listing listing;
    rm_log_files log;

    RM_TRY(rm_log_survey(table->runtime->env, table->folder.text, arena, &listing, &log, err));
    if (log.live_count)
        return rm_fail(err, ROWMILL_EXISTS, "table \"%s\" already exists", table->name);
    record.position.sequence = record.position.checkpoint = log.tombstone + 1;
    rm_put_record(bytes, &record);
    RM_TRY(rm_buffer_check(bytes, err));
    return claim(table, NULL, &record, rm_buffer_bytes(bytes), outcome, err);
}

rowmill_status rm_claim_record(rm_table *table, const rm_snapshot *head, const rm_record *record,
                               rowmill_bytes bytes, rm_outcome *outcome, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_buffer first = {0};
    const rowmill_status status = head ? claim(table, head, record, bytes, outcome, err)
                                       : claim_first(table, *record, &arena, &first, outcome, err);

    rm_buffer_free(&first);
    rm_arena_free(&arena);
    return status;
}

/* Records go oldest first, so the number had never been used if the one before is still there. */
rowmill_status rm_claim_tombstone(const rm_table *table, uint64_t last, uint64_t identity,
                                  rm_arena *arena, rm_log_files *log, rowmill_error *err)
{
    const char *folder = table->folder.text;
    rm_listing listing;
    rm_file_info info;
    bool is_in_doubt;

    RM_TRY(rm_remote_check_claims(folder, err));
    const rowmill_status status = rm_remote_claim(rm_record_path(folder, last + 1).text,
                                                  rm_text(RM_TOMBSTONE), &is_in_doubt, err);
    if (is_in_doubt)
        rm_error_append(err, "; the table may have been dropped");
    RM_TRY(status);
    RM_TRY(rm_log_survey(table->runtime->env, folder, arena, &listing, log, err));
    if (log->live_count == 0 || (rm_fs_stat(table->runtime->env, rm_record_path(folder, last).text,
                                            &info, err) == ROWMILL_OK &&
                                 info.identity == identity))
        return ROWMILL_OK;
    return rm_fail(
        err, ROWMILL_IO,
        "table \"%s\" was cleaned up while it was being dropped; see whether it is still there",
        table->name);
}

rowmill_status rm_fence_writers(rm_table *table, uint64_t *sequence, rowmill_error *err)
{
    rowmill_status status;

    do {
        rm_snapshot *head;
        rm_outcome outcome;

        RM_TRY(rm_table_snapshot(table, &head, err));
        rm_record record = {.position = head->position, .operation = "compact"};
        *sequence = ++record.position.sequence;
        status = rm_publish(table, head, &record, false, &outcome, err);
        rm_snapshot_release(head);
    } while (status == ROWMILL_EXISTS);
    return status;
}
