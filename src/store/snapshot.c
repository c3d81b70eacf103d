/* Builds snapshots from the log: lease a checkpoint, then apply the records after it. */
#include "store/table.h"

#include <inttypes.h>
#include <stdlib.h>

#define NEWEST UINT64_MAX

static void release_lease(rm_lease *lease)
{
    if (lease && --lease->references == 0) {
        rm_file_close(&lease->file);
        free(lease);
    }
}

rm_snapshot *rm_snapshot_hold(rm_snapshot *snapshot)
{
    snapshot->references++;
    return snapshot;
}

void rm_snapshot_release(rm_snapshot *snapshot)
{
    if (!snapshot || --snapshot->references)
        return;
    for (size_t i = 0; i < snapshot->run_count + snapshot->note_count; i++)
        rm_run_release(snapshot->runs[i]);
    rm_layout_release(snapshot->layout);
    release_lease(snapshot->lease);
    free(snapshot);
}

static rowmill_status was_replaced(const rm_table *table, uint64_t sequence, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_NOT_FOUND, "%s belongs to another table",
                   rm_record_path(table->folder.text, sequence).text);
}

static rowmill_status take_lease(const rm_table *table, const rm_position *at, rm_lease **out,
                                 rowmill_error *err)
{
    rm_file_info info;
    uint64_t table_id;

    RM_NEED(*out = calloc(1, sizeof **out));
    (*out)->references = 1;
    RM_TRY(rm_file_open(table->runtime->env, rm_record_path(table->folder.text, at->sequence).text,
                        RM_OPEN_READ, &(*out)->file, err));
    if (!(*out)->file.remote)
        RM_TRY(rm_file_lock(&(*out)->file, RM_LOCK_SHARED, err));
    RM_TRY(rm_file_describe(&(*out)->file, &info, err));
    (*out)->identity = info.identity;
    /* The table may have been dropped and made again since the record was read. */
    RM_TRY(rm_file_read(&(*out)->file, RM_HEADER_SIZE, &table_id, sizeof table_id, err));
    return table_id == at->table_id ? ROWMILL_OK : was_replaced(table, at->sequence, err);
}

/* The run that `snapshot` already has under the same id, whose footers may have been read. */
static rm_run *known_run(const rm_snapshot *snapshot, rm_run *run)
{
    for (size_t i = 0; snapshot && i < snapshot->run_count; i++)
        if (snapshot->runs[i]->id == run->id)
            return snapshot->runs[i];
    return run;
}

/* `before` is NULL only ahead of a checkpoint. */
static rowmill_status apply(const rm_table *table, const rm_snapshot *before,
                            const rm_record *record, rm_snapshot **out, rowmill_error *err)
{
    const bool adds = before && record->position.checkpoint != record->position.sequence;
    const size_t kept = adds ? before->run_count : 0;
    const bool same_notes = before && !record->has_notes;
    const size_t pages = same_notes ? before->note_count : record->note_count;
    rm_snapshot *after;

    RM_NEED(after =
                calloc(1, sizeof *after + (kept + record->run_count + pages) * sizeof(rm_run *)));
    after->references = 1;
    after->position = record->position;
    after->earlier_time = before ? before->position.time : 0;
    const bool same_layout =
        before && (!record->layout || rm_layout_equal(record->layout, before->layout));
    after->layout = rm_layout_hold(same_layout ? before->layout : record->layout);
    for (size_t i = 0; i < kept; i++)
        after->runs[after->run_count++] = rm_run_hold(before->runs[i]);
    for (size_t i = 0; i < record->run_count; i++)
        after->runs[after->run_count++] = rm_run_hold(known_run(before, record->runs[i]));
    after->notes = after->runs + after->run_count;
    for (size_t i = 0; i < pages; i++)
        after->notes[after->note_count++] =
            rm_run_hold(same_notes ? before->notes[i] : record->notes[i]);
    rowmill_status status = ROWMILL_OK;
    if (adds) {
        after->lease = before->lease;
        after->lease->references++;
    } else {
        status = take_lease(table, &record->position, &after->lease, err);
    }
    if (status == ROWMILL_OK)
        *out = after;
    else
        rm_snapshot_release(after);
    return status;
}

/* Replaces *snapshot by later ones, up to record `last` or the end of the log. */
static rowmill_status roll_forward(const rm_table *table, uint64_t last, rm_snapshot **snapshot,
                                   rowmill_error *err)
{
    rowmill_status status = ROWMILL_OK;

    while (status == ROWMILL_OK && (*snapshot)->position.sequence < last) {
        const rm_position at = (*snapshot)->position;
        rm_snapshot *next = NULL;
        rm_record record;

        status =
            rm_record_read(table->runtime->env, table->folder.text, at.sequence + 1, &record, err);
        if (status == ROWMILL_NOT_FOUND && last == NEWEST)
            return rm_snapshot_check_alive(table, *snapshot, err);
        if (status == ROWMILL_OK && record.position.table_id != at.table_id &&
            (status = rm_snapshot_check_alive(table, *snapshot, err)) == ROWMILL_OK)
            status = rm_fail(err, ROWMILL_CORRUPT, "%s belongs to another table",
                             rm_record_path(table->folder.text, at.sequence + 1).text);
        if (status == ROWMILL_OK &&
            (status = apply(table, *snapshot, &record, &next, err)) == ROWMILL_OK) {
            rm_snapshot_release(*snapshot);
            *snapshot = next;
        }
        rm_record_free(&record);
    }
    return status;
}

/* Starts from the checkpoint under record `known`. */
static rowmill_status load(const rm_table *table, uint64_t known, uint64_t last, rm_snapshot **out,
                           rowmill_error *err)
{
    rm_env *env = table->runtime->env;
    rm_record record;

    *out = NULL;
    rowmill_status status = rm_record_read(env, table->folder.text, known, &record, err);
    const uint64_t checkpoint = record.position.checkpoint, table_id = record.position.table_id;
    if (status == ROWMILL_OK && checkpoint != known) {
        rm_record_free(&record);
        status = rm_record_read(env, table->folder.text, checkpoint, &record, err);
        if (status == ROWMILL_OK && record.position.table_id != table_id)
            status = was_replaced(table, checkpoint, err);
        if (status == ROWMILL_OK && record.position.checkpoint != checkpoint)
            status = rm_fail(err, ROWMILL_CORRUPT, "%s should be a checkpoint",
                             rm_record_path(table->folder.text, checkpoint).text);
    }
    if (status == ROWMILL_OK)
        status = apply(table, NULL, &record, out, err);
    rm_record_free(&record);
    if (status == ROWMILL_OK && (status = roll_forward(table, last, out, err)) != ROWMILL_OK) {
        rm_snapshot_release(*out);
        *out = NULL;
    }
    return status;
}

rowmill_status rm_snapshot_check_alive(const rm_table *table, const rm_snapshot *snapshot,
                                       rowmill_error *err)
{
    rm_file_info info;
    const rowmill_status status =
        rm_fs_stat(table->runtime->env, snapshot->lease->file.path, &info, err);

    if (status == ROWMILL_NOT_FOUND ||
        (status == ROWMILL_OK && info.identity != snapshot->lease->identity))
        return rm_fail(err, ROWMILL_CONFLICT, "table \"%s\" was dropped meanwhile", table->name);
    return status;
}

static bool overtaken(rowmill_status status)
{
    return status == ROWMILL_NOT_FOUND || status == ROWMILL_CONFLICT;
}

static bool has_record(const rm_table *table, uint64_t sequence)
{
    rm_env *env = table->runtime->env;
    rm_file_info info;

    return env->stat(env, rm_record_path(table->folder.text, sequence).text, &info) == 0;
}

/* Whether a record follows a gap after the snapshot, as after files were lost. */
static bool gap_follows(const rm_table *table, const rm_snapshot *snapshot)
{
    const rm_position *at = &snapshot->position;

    for (uint64_t later = at->sequence + 2; later <= at->checkpoint + RM_LONGEST_CHAIN + 1; later++)
        if (has_record(table, later)) /* Or else writers have been quick. */
            return !has_record(table, at->sequence + 1);
    return false;
}

static rowmill_status load_newest(const rm_table *table, rm_snapshot **out, rowmill_error *err)
{
    const uint64_t hint = rm_hint_read(table->runtime->env, table->folder.text);
    rowmill_status status = hint ? load(table, hint, NEWEST, out, err) : ROWMILL_NOT_FOUND;

    /* A wrong hint may point at old damage, which need not stop a reader. */
    if (status == ROWMILL_CORRUPT || (status == ROWMILL_OK && gap_follows(table, *out))) {
        rm_snapshot_release(*out);
        status = ROWMILL_NOT_FOUND;
    }
    for (uint64_t tried = 0; overtaken(status);) {
        rm_arena arena = {0};
        uint64_t *sequences;
        size_t count = 0;

        *out = NULL;
        status =
            rm_log_list(table->runtime->env, table->folder.text, &arena, &sequences, &count, err);
        const uint64_t newest = count ? sequences[count - 1] : 0;
        rm_arena_free(&arena);
        if (status != ROWMILL_OK || newest == 0)
            return status;
        if ((status = load(table, newest, newest, out, err)) == ROWMILL_NOT_FOUND &&
            newest == tried) {
            rm_error_prefix(err, "table \"%s\" is damaged: ", table->name);
            return err->status = ROWMILL_CORRUPT;
        }
        if (status == ROWMILL_OK &&
            (status = roll_forward(table, NEWEST, out, err)) != ROWMILL_OK) {
            rm_snapshot_release(*out);
            *out = NULL;
        }
        tried = newest;
    }
    return status;
}

static void remember(rm_table *table, rm_snapshot *snapshot)
{
    pthread_mutex_lock(&table->mutex);
    rm_snapshot *old = table->latest;
    const bool newer = !old || !snapshot || old->position.table_id != snapshot->position.table_id ||
                       old->position.sequence < snapshot->position.sequence;
    if (newer)
        table->latest = snapshot ? rm_snapshot_hold(snapshot) : NULL;
    pthread_mutex_unlock(&table->mutex);
    if (newer)
        rm_snapshot_release(old);
}

rowmill_status rm_table_find(rm_table *table, rm_snapshot **out, rowmill_error *err)
{
    pthread_mutex_lock(&table->mutex);
    *out = table->latest ? rm_snapshot_hold(table->latest) : NULL;
    pthread_mutex_unlock(&table->mutex);

    rowmill_status status = *out ? roll_forward(table, NEWEST, out, err) : ROWMILL_NOT_FOUND;
    if (status != ROWMILL_OK) {
        rm_snapshot_release(*out);
        *out = NULL;
    }
    if (overtaken(status)) {
        remember(table, NULL);
        status = load_newest(table, out, err);
    }
    if (status == ROWMILL_OK)
        remember(table, *out);
    return status;
}

rowmill_status rm_table_snapshot(rm_table *table, rm_snapshot **out, rowmill_error *err)
{
    RM_TRY(rm_table_find(table, out, err));
    if (*out)
        return ROWMILL_OK;
    const rowmill_status status = rm_no_such_table(table, err);
    return status == ROWMILL_OK ? ROWMILL_NOT_FOUND : status;
}

rowmill_status rm_table_snapshot_at(rm_table *table, uint64_t sequence, rm_snapshot **out,
                                    rowmill_error *err)
{
    return load(table, sequence, sequence, out, err);
}

rowmill_status rm_agree_on_snapshot(rm_table *table, const char *role, rm_snapshot **snapshot,
                                    rowmill_error *err)
{
    rm_agreement agreement = rm_agree(table->runtime, "%s %s", role, table->folder.text);
    const bool receives = agreement.wire.receives;
    rm_position at = !receives && *snapshot ? (*snapshot)->position : (rm_position){0};

    rm_wire_plain(&agreement.wire, &at, sizeof at);
    if (receives)
        *snapshot = NULL;
    RM_TRY(rm_agreed(&agreement, ROWMILL_OK, err));
    if (!receives || !at.sequence)
        return ROWMILL_OK;
    RM_TRY(rm_table_snapshot_at(table, at.sequence, snapshot, err));
    return (*snapshot)->position.table_id == at.table_id ? ROWMILL_OK
                                                         : was_replaced(table, at.sequence, err);
}

rowmill_status rm_job_snapshot(rm_table *table, const char *role, bool must_exist,
                               rm_snapshot **out, rowmill_error *err)
{
    if (!rm_is_executor(table->runtime))
        RM_TRY((must_exist ? rm_table_snapshot : rm_table_find)(table, out, err));
    return rm_agree_on_snapshot(table, role, out, err);
}

void rm_table_advance(rm_table *table, const rm_snapshot *before, const rm_record *record)
{
    rowmill_error ignored;
    rm_snapshot *after;

    /* If this fails, the next reader loads the record from its file. */
    if (apply(table, before, record, &after, &ignored) == ROWMILL_OK) {
        remember(table, after);
        rm_snapshot_release(after);
    }
}

int64_t rm_snapshot_now(const rm_table *table, const rm_snapshot *snapshot)
{
    rm_agreement time = rm_agree_once(table->runtime, "now %s %" PRIu64, table->folder.text,
                                      snapshot->position.sequence);
    int64_t now = table->runtime->env->now(table->runtime->env);
    rowmill_error failure;

    rm_wire_plain(&time.wire, &now, sizeof now);
    if (rm_agreed(&time, ROWMILL_OK, &failure) != ROWMILL_OK)
        table->runtime->cluster->failure = failure;

    return RM_MAX(now, snapshot->position.time);
}

uint64_t rm_snapshot_writes(const rm_snapshot *snapshot)
{
    uint64_t writes = 0;

    for (size_t i = 0; i < snapshot->run_count; i++)
        writes += snapshot->runs[i]->rows;
    return writes;
}

uint64_t rm_snapshot_size(const rm_snapshot *snapshot, size_t first)
{
    uint64_t size = 0;

    for (size_t i = first; i < snapshot->run_count; i++)
        size += snapshot->runs[i]->size;
    return size;
}

rowmill_status rm_snapshot_excerpt(const rm_snapshot *snapshot, rm_layout *layout, size_t first,
                                   rm_arena *arena, rm_snapshot **out, rowmill_error *err)
{
    RM_NEED(*out = rm_arena_zero(arena, sizeof **out + snapshot->run_count * sizeof(rm_run *)));
    (*out)->position = snapshot->position;
    (*out)->layout = layout;
    for (size_t i = first; i < snapshot->run_count; i++)
        (*out)->runs[(*out)->run_count++] = snapshot->runs[i];
    return ROWMILL_OK;
}

rowmill_status rm_find_block(const rm_table *table, rm_run *const *runs, size_t run_count,
                             rm_block_test test, const void *context, bool *found,
                             rowmill_error *err)
{
    rm_segment_file file = {.env = table->runtime->env, .folder = table->folder.text};
    rowmill_status status = ROWMILL_OK;
    const rm_footer *footer;

    *found = false;
    for (size_t r = 0; r < run_count; r++)
        for (uint32_t s = 0; status == ROWMILL_OK && !*found && s < runs[r]->segment_count; s++) {
            status = rm_segment_footer(&file, runs[r], &runs[r]->segments[s], &footer, err);
            for (uint32_t b = 0; status == ROWMILL_OK && b < footer->block_count; b++)
                *found |= test(context, &footer->blocks[b]);
        }
    rm_file_close(&file.file);
    return status;
}
