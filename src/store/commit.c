#include "store/commit.h"

#include "base/hash.h"
#include "base/utf8.h"
#include "store/freshness.h"
#include "store/remote_log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MOST_ATTEMPTS 200

rm_position rm_next_commit(const rm_table *table, const rm_snapshot *head)
{
    rm_env *env = table->runtime->env;
    rm_position next =
        head ? head->position : (rm_position){.table_id = rm_random_id(), .next_row = 1};
    const int64_t now = env->now(env);

    next.sequence++;
    next.commit++;
    next.time = RM_MAX(next.time, now);
    return next;
}

void rm_await_turn(const rm_table *table, rm_file *turn)
{
    enum { PAUSE_NS = 200000, MOST_PAUSES = 4000 };
    rm_env *env = table->runtime->env;
    rowmill_error ignored;

    if (rm_file_open(env, rm_path_of("%s/turn", table->folder.text).text, RM_OPEN_OVERWRITE, turn,
                     &ignored) != ROWMILL_OK)
        return;
    for (int pauses = 0;
         pauses < MOST_PAUSES && env->lock(env, turn->handle, RM_LOCK_EXCLUSIVE) == EWOULDBLOCK;
         pauses++)
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

void rm_record_describe(rm_record *record, const char *operation)
{
    snprintf(record->operation, sizeof record->operation, "%s", operation);
    record->operation[rm_utf8_valid_prefix(rm_text(record->operation))] = '\0';
}

/* A process that made the folders of the instance or the home may have died before it synced them.
 * Those further up need not be open to this one, so only a fault of the disk counts. */
static rowmill_status settle_folders(const rm_table *table, rowmill_error *err)
{
    enum { LEVELS = 3 };
    rm_env *env = table->runtime->env;
    rm_path above = rm_path_parent(table->folder.text);

    RM_TRY(rm_fs_make_folders(env, table->folder.text, err));
    for (int level = 0; level < LEVELS; level++) {
        above = rm_path_parent(above.text);
        if (env->sync_folder(env, above.text) == EIO)
            return rm_fail(err, ROWMILL_IO, "cannot sync %s: the disk reports a fault", above.text);
    }
    return ROWMILL_OK;
}

/* A link that reports a failure may have been made all the same, as when a file server's reply is
 * lost. To write the record again would then apply it twice. */
static rowmill_status link_draft(rm_env *env, const char *draft, const char *target,
                                 rm_outcome *outcome, rowmill_error *err)
{
    const rowmill_status status = rm_fs_link(env, draft, target, err);
    rm_file_info ours = {0}, theirs = {0};
    int code = 0;

    if (status != ROWMILL_OK && (code = env->stat(env, target, &theirs)) == 0)
        code = env->stat(env, draft, &ours);
    if (code == ENOENT || (code == 0 && ours.identity != theirs.identity))
        return status;
    *outcome = RM_MAYBE_COMMITTED;
    if (code == 0)
        return ROWMILL_OK;
    rm_error_append(err, "; the commit may have been made, so look at the table's log");
    return err->status = ROWMILL_IO;
}

/* Writes the record under a private name, and then gives it its number. */
static rowmill_status link_record(rm_table *table, const rm_snapshot *head, uint64_t sequence,
                                  rowmill_bytes bytes, rm_outcome *outcome, rowmill_error *err)
{
    rm_env *env = table->runtime->env;
    const rm_path draft = rm_path_of("%s/%016" PRIx64 ".draft", table->folder.text, rm_random_id());
    const rm_path target = rm_record_path(table->folder.text, sequence);
    rowmill_error ignored;
    rm_file file;

    rowmill_status status = head ? rm_file_open(env, draft.text, RM_OPEN_CREATE, &file, err)
                                 : rm_create_in_folder(env, draft.text, &file, err);
    if (status == ROWMILL_OK)
        status = rm_file_append(&file, bytes, err);
    if (status == ROWMILL_OK)
        status = rm_file_sync(&file, err);
    rm_file_close(&file);
    /* The draft is in the folder by now, so a drop that comes after this check takes it along. */
    if (status == ROWMILL_OK)
        status = head ? rm_snapshot_check_alive(table, head, err) : settle_folders(table, err);
    if (status == ROWMILL_OK)
        status = link_draft(env, draft.text, target.text, outcome, err);
    const double linked = rm_monotonic_seconds();
    rm_fs_remove(env, draft.text, &ignored);
    /* The folder or the draft was taken away: look at the table again. */
    if (status == ROWMILL_NOT_FOUND)
        return err->status = ROWMILL_EXISTS;
    RM_TRY(status);
    if ((status = rm_fs_sync_folder(env, table->folder.text, err)) == ROWMILL_OK)
        *outcome = RM_COMMITTED;
    else
        rm_error_append(err, "; the commit is visible, but may not survive a power cut");
    rm_outlast_trust(linked);
    return status;
}

rowmill_status rm_publish(rm_table *table, const rm_snapshot *head, const rm_record *record,
                          bool whole, rm_outcome *outcome, rowmill_error *err)
{
    if (rm_is_executor(table->runtime))
        return rm_no_common_plan(err);
    const uint64_t sequence = record->position.sequence;
    rm_record stored = *record;
    rm_buffer bytes = {0};
    rm_run **all = NULL;

    *outcome = RM_NOT_COMMITTED;
    if (head && !whole && sequence - head->position.checkpoint >= RM_LONGEST_CHAIN) {
        RM_NEED(all = calloc(head->run_count + record->run_count + 1, sizeof(rm_run *)));
        stored.run_count = 0;
        for (size_t i = 0; i < head->run_count + record->run_count; i++)
            all[stored.run_count++] =
                i < head->run_count ? head->runs[i] : record->runs[i - head->run_count];
        stored.runs = all;
    }
    if (!head || whole || all)
        stored.position.checkpoint = sequence;
    if (head && !stored.layout && (whole || all))
        stored.layout = head->layout;
    if (stored.position.checkpoint == sequence && !stored.has_notes) {
        stored.has_notes = true;
        stored.notes = head ? head->notes : NULL;
        stored.note_count = head ? head->note_count : 0;
    }
    rm_put_record(&bytes, &stored);
    rowmill_status status = rm_buffer_check(&bytes, err);
    if (status == ROWMILL_OK)
        status = rm_is_remote(table->folder.text)
                     ? rm_claim_record(table, head, &stored, rm_buffer_bytes(&bytes), outcome, err)
                     : link_record(table, head, sequence, rm_buffer_bytes(&bytes), outcome, err);
    if (status == ROWMILL_OK && stored.position.checkpoint == sequence)
        rm_hint_write(table->runtime->env, table->folder.text, sequence);
    if (status == ROWMILL_OK)
        rm_table_advance(table, head, &stored);
    rm_buffer_free(&bytes);
    free(all);
    return status;
}

rowmill_status rm_retry_conflicts(rm_table *table, rm_attempt_fn attempt, void *context,
                                  rowmill_error *err)
{
    rm_runtime *runtime = table->runtime;
    pthread_mutex_lock(&runtime->mutex);
    const rm_figures counters = runtime->counters;
    pthread_mutex_unlock(&runtime->mutex);
    rowmill_status status = attempt(context, err);

    for (int attempts = 1; status == ROWMILL_CONFLICT && attempts < MOST_ATTEMPTS; attempts++) {
        pthread_mutex_lock(&runtime->mutex);
        runtime->counters = counters;
        pthread_mutex_unlock(&runtime->mutex);
        status = attempt(context, err);
    }
    return status;
}
