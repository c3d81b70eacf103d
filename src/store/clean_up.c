/* Removes old records from the front of the log, and then the files that nothing names. */
#include "store/upkeep.h"

#include "store/admin.h"
#include "store/remote_log.h"

#include <stdlib.h>

/* A draft lives for the time of one sync. Removing one early only makes its writer try again. */
#define DRAFT_LIFE_MS 60000

typedef struct segment_name {
    uint64_t writer;
    uint64_t number;
} segment_name;

typedef struct cleaner {
    rm_table *table;
    rm_env *env;
    const char *folder;
    bool is_remote;
    uint64_t fence; /* the record that a remote sweep must read up to */
    rm_arena arena;
    rm_listing listing;
    rm_log_files log;
    size_t pruned;
    uint64_t *live; /* writers at work */
    size_t live_count;
    const char **dead; /* lock files that nobody holds */
    size_t dead_count;
    segment_name *named;
    size_t named_count;
} cleaner;

static bool ends_with(const char *name, const char *suffix)
{
    const size_t size = strlen(name), length = strlen(suffix);
    return size > length && strcmp(name + size - length, suffix) == 0;
}

static rm_path path_of(const cleaner *self, const char *name)
{
    return rm_path_of("%s/%s", self->folder, name);
}

static rowmill_status open_alone(rm_env *env, const char *path, rm_open_mode mode, rm_file *file,
                                 rowmill_error *err)
{
    RM_TRY(rm_file_open(env, path, mode, file, err));
    return rm_file_lock(file, RM_LOCK_EXCLUSIVE, err);
}

/* Of a remote record that is in the listing. */
static const rm_file_info *info_of(const cleaner *self, uint64_t sequence)
{
    const rm_path path = rm_record_path(self->folder, sequence);
    size_t i = 0;

    while (strcmp(self->listing.names[i], rm_path_name(path.text)) != 0)
        i++;
    return &self->listing.infos[i];
}

/* A compaction's record bears the time of the commit before it, but remote readers' leases count
 * from when it was written. */
static bool was_written_by(const cleaner *self, uint64_t sequence, int64_t time)
{
    return !self->is_remote || info_of(self, sequence)->changed_ns / 1000000 <= time;
}

/* The checkpoint under the newest record that is older than `horizon`. A read of the table as it
 * was at the horizon starts there. */
static rowmill_status find_oldest_needed(const cleaner *self, int64_t horizon, uint64_t *needed,
                                         rowmill_error *err)
{
    *needed = 0;
    for (size_t low = 0, high = self->log.live_count; low < high;) {
        const size_t middle = (low + high) / 2;
        rm_record record;
        const rowmill_status status =
            rm_record_read(self->env, self->folder, self->log.live[middle], &record, err);
        const rm_position position = record.position;

        rm_record_free(&record);
        RM_TRY(status);
        if (position.time <= horizon && was_written_by(self, position.sequence, horizon)) {
            *needed = position.checkpoint;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return ROWMILL_OK;
}

static rowmill_status remove_dropped_records(const cleaner *self, const rm_log_files *log,
                                             rowmill_error *err)
{
    for (size_t i = 0; i < log->dropped_count; i++)
        RM_TRY(rm_fs_remove(self->env, rm_record_path(self->folder, log->dropped[i]).text, err));
    return ROWMILL_OK;
}

static rowmill_status prune_remote(cleaner *self, int64_t horizon, rowmill_error *err)
{
    uint64_t needed;

    RM_TRY(remove_dropped_records(self, &self->log, err));
    RM_TRY(find_oldest_needed(self, horizon, &needed, err));
    for (; self->log.live[self->pruned] < needed; self->pruned++)
        RM_TRY(rm_fs_remove(self->env,
                            rm_record_path(self->folder, self->log.live[self->pruned]).text, err));
    return ROWMILL_OK;
}

/* Oldest first, and no further than a leased checkpoint: what follows a reader's snapshot stays,
 * so a writer can never take the number of a record that was removed. A checkpoint is gone for good
 * before what follows it goes, or a power cut could leave it looking like the end of the log. */
static rowmill_status prune(cleaner *self, int64_t horizon, rowmill_error *err)
{
    uint64_t needed;

    RM_TRY(find_oldest_needed(self, horizon, &needed, err));
    for (bool must_sync = true; self->log.live[self->pruned] < needed; self->pruned++) {
        if (must_sync)
            RM_TRY(rm_fs_sync_folder(self->env, self->folder, err));
        const rm_position at =
            rm_record_position(self->env, self->folder, self->log.live[self->pruned]);
        must_sync = at.checkpoint == at.sequence;
        const rm_path path = rm_record_path(self->folder, self->log.live[self->pruned]);
        rm_file file;
        rowmill_status status = open_alone(self->env, path.text, RM_OPEN_READ, &file, err);

        if (status == ROWMILL_OK)
            status = rm_fs_remove(self->env, path.text, err);
        rm_file_close(&file);
        if (status == ROWMILL_CONFLICT)
            break;
        RM_TRY(status);
    }
    /* The records must be gone for good before the segments that they name. */
    return self->pruned ? rm_fs_sync_folder(self->env, self->folder, err) : ROWMILL_OK;
}

static rowmill_status sort_out_lock(cleaner *self, const char *name, rowmill_error *err)
{
    rm_file file;
    const rowmill_status status =
        open_alone(self->env, path_of(self, name).text, RM_OPEN_READ, &file, err);

    rm_file_close(&file);
    if (status == ROWMILL_CONFLICT)
        RM_PUSH(self->live, self->live_count, &self->arena, strtoull(name, NULL, 16));
    else if (status == ROWMILL_OK)
        RM_PUSH(self->dead, self->dead_count, &self->arena, name);
    return status == ROWMILL_CONFLICT || status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

/* A listing can miss a file that was made while it ran, so each segment's lock is looked at. */
static rowmill_status find_writers(cleaner *self, bool of_segments, rowmill_error *err)
{
    const int64_t now = self->env->now(self->env);
    uint64_t previous = 0;
    rm_file_info info;

    for (size_t i = 0; i < self->listing.count; i++) {
        const char *name = self->listing.names[i];
        const uint64_t writer = strtoull(name, NULL, 16);

        if (of_segments && ends_with(name, ".seg") && writer != previous) {
            const char *lock = rm_arena_copy(
                &self->arena, rm_text(rm_path_name(rm_lock_path(self->folder, writer).text)));
            RM_NEED(lock);
            RM_TRY(sort_out_lock(self, lock, err));
            previous = writer;
        } else if (!of_segments && ends_with(name, ".lock")) {
            RM_TRY(sort_out_lock(self, name, err));
        } else if (!of_segments && ends_with(name, ".draft") &&
                   self->env->stat(self->env, path_of(self, name).text, &info) == 0 &&
                   info.changed_ns / 1000000 < now - DRAFT_LIFE_MS) {
            RM_TRY(rm_fs_remove(self->env, path_of(self, name).text, err));
        }
    }
    return ROWMILL_OK;
}

/* Notes the writers whose leases hold, and ends the others. This needs a listing of its own, made
 * after the one that showed their segments. */
static rowmill_status end_leases(cleaner *self, int64_t horizon, bool *ended, rowmill_error *err)
{
    rm_listing files;

    RM_TRY(rm_fs_list(self->env, self->folder, &self->arena, &files, err));
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.names[i];
        const bool is_lease = ends_with(name, ".lock"),
                   is_old = files.infos[i].changed_ns / 1000000 <= horizon;

        if (is_lease && !is_old)
            RM_PUSH(self->live, self->live_count, &self->arena, strtoull(name, NULL, 16));
        else if (is_old && (is_lease || rm_starts_with(rm_text(name), rm_text(".rowmill-"))))
            RM_TRY(rm_fs_remove(self->env, path_of(self, name).text, err));
        *ended |= is_lease && is_old;
    }
    return ROWMILL_OK;
}

static int compare_names(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(segment_name));
}

static rowmill_status note_segments(cleaner *self, const rm_record *record, const rm_record *before,
                                    rowmill_error *err)
{
    for (size_t r = 0; r < record->run_count + record->note_count; r++) {
        const rm_run *run =
            r < record->run_count ? record->runs[r] : record->notes[r - record->run_count];
        const bool known = r < before->run_count && before->runs[r]->id == run->id;
        for (uint32_t s = 0; !known && s < run->segment_count; s++)
            if (!run->segments[s].contents.size)
                RM_PUSH(self->named, self->named_count, &self->arena,
                        ((segment_name){run->segments[s].writer, run->segments[s].number}));
    }
    return ROWMILL_OK;
}

/* Reads to the very end of the log: a writer that has let go of its lock is in there by now. */
static rowmill_status find_named(cleaner *self, rowmill_error *err)
{
    rm_record checkpoint = {0};
    rowmill_status status = ROWMILL_OK;
    uint64_t sequence = self->log.live[self->pruned];

    for (; status == ROWMILL_OK; sequence++) {
        rm_record record;
        if ((status = rm_record_read(self->env, self->folder, sequence, &record, err)) ==
            ROWMILL_OK)
            status = note_segments(self, &record, &checkpoint, err);
        if (record.position.checkpoint == sequence) {
            rm_record_free(&checkpoint);
            checkpoint = record;
        } else {
            rm_record_free(&record);
        }
    }
    rm_record_free(&checkpoint);
    if (self->named_count)
        qsort(self->named, self->named_count, sizeof *self->named, compare_names);
    return status == ROWMILL_NOT_FOUND &&
                   sequence - 1 > RM_MAX(self->log.live[self->log.live_count - 1], self->fence)
               ? ROWMILL_OK
               : status;
}

static rowmill_status remove_unnamed(const cleaner *self, rowmill_error *err)
{
    for (size_t i = 0; i < self->listing.count; i++) {
        const char *name = self->listing.names[i];
        char *rest;
        segment_name segment = {strtoull(name, &rest, 16), 0};
        bool needed = !ends_with(name, ".seg") || *rest != '-';

        segment.number = needed ? 0 : strtoull(rest + 1, NULL, 10);
        for (size_t w = 0; w < self->live_count; w++)
            needed |= self->live[w] == segment.writer;
        if (!needed && !(self->named_count && bsearch(&segment, self->named, self->named_count,
                                                      sizeof segment, compare_names)))
            RM_TRY(rm_fs_remove(self->env, path_of(self, name).text, err));
    }
    return ROWMILL_OK;
}

static rowmill_status sweep(cleaner *self, rowmill_error *err)
{
    RM_TRY(self->is_remote ? rm_fence_writers(self->table, &self->fence, err)
                           : find_writers(self, true, err));
    RM_TRY(find_named(self, err));
    RM_TRY(remove_unnamed(self, err));
    for (size_t i = 0; i < self->dead_count; i++) {
        const rm_path path = path_of(self, self->dead[i]);
        rowmill_error ignored;
        rm_file file;
        /* Under its lock, in case a new writer was about to take it. */
        if (open_alone(self->env, path.text, RM_OPEN_READ, &file, &ignored) == ROWMILL_OK)
            rm_fs_remove(self->env, path.text, &ignored);
        rm_file_close(&file);
    }
    return ROWMILL_OK;
}

static rowmill_status clean_remote(cleaner *self, const rm_snapshot *head, rowmill_error *err)
{
    bool ended = false;
    int64_t lease;

    /* The listing may be of the next table of this name, whose history is its own. */
    if (self->log.tombstone > head->position.sequence)
        return ROWMILL_OK;
    RM_TRY(rm_remote_lease_ms(&lease, err));
    const int64_t horizon = self->env->now(self->env) - lease - head->layout->history_ms;
    rowmill_status status = prune_remote(self, horizon, err);
    if (status == ROWMILL_OK)
        status = end_leases(self, horizon, &ended, err);
    if (status == ROWMILL_OK && (self->pruned || ended || self->log.dropped_count))
        status = sweep(self, err);
    /* Another clean-up has overtaken this one. */
    return status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

static rowmill_status clean(cleaner *self, const rm_snapshot *head, rowmill_error *err)
{
    RM_TRY(rm_log_survey(self->env, self->folder, &self->arena, &self->listing, &self->log, err));
    if (self->log.live_count == 0)
        return ROWMILL_OK;
    if (self->is_remote)
        return clean_remote(self, head, err);
    RM_TRY(prune(self, self->env->now(self->env) - head->layout->history_ms, err));
    RM_TRY(find_writers(self, false, err));
    rm_remove_dropped(self->env,
                      rm_instance_path(self->table->runtime, self->table->id.instance).text);
    return self->pruned || self->dead_count ? sweep(self, err) : ROWMILL_OK;
}

rowmill_status rm_clean_up(rm_table *table, rowmill_error *err)
{
    cleaner self = {.table = table,
                    .env = table->runtime->env,
                    .folder = table->folder.text,
                    .is_remote = rm_is_remote(table->folder.text)};
    rm_snapshot *head;
    rm_file turn = {0};

    RM_TRY(rm_table_snapshot(table, &head, err));
    rowmill_status status = self.is_remote
                                ? ROWMILL_OK
                                : open_alone(self.env, rm_clean_up_path(self.folder).text,
                                             RM_OPEN_OVERWRITE, &turn, err);
    /* A drop waits for this lock, so from here on the folder stays that of `head`. */
    if (status == ROWMILL_OK && (status = rm_snapshot_check_alive(table, head, err)) == ROWMILL_OK)
        status = clean(&self, head, err);
    rm_file_close(&turn);
    rm_snapshot_release(head);
    rm_arena_free(&self.arena);
    return status == ROWMILL_CONFLICT ? ROWMILL_OK : status;
}

static bool has_segments(const rm_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        if (ends_with(listing->names[i], ".seg"))
            return true;
    return false;
}

/* The tombstone is the fence, and after it no record names any segment. */
static rowmill_status try_drop(cleaner *self, bool *was_there, rowmill_error *err)
{
    const rm_log_files *log = &self->log;
    bool ended = false;
    rm_log_files after;
    int64_t lease;

    RM_TRY(rm_remote_lease_ms(&lease, err));
    RM_TRY(rm_log_survey(self->env, self->folder, &self->arena, &self->listing, &self->log, err));
    *was_there = log->live_count > 0;
    if (!*was_there && !(log->tombstone && (log->dropped_count || has_segments(&self->listing))))
        return ROWMILL_OK;
    RM_TRY(end_leases(self, self->env->now(self->env) - lease, &ended, err));
    const uint64_t last = *was_there ? log->live[log->live_count - 1] : log->tombstone;
    RM_TRY(rm_claim_tombstone(self->table, last, info_of(self, last)->identity, &self->arena,
                              &after, err));
    rowmill_status status = remove_dropped_records(self, &after, err);
    if (status == ROWMILL_OK)
        status = remove_unnamed(self, err);
    if (status != ROWMILL_OK)
        rm_error_append(err, "; the table is dropped, and dropping it again removes its files");
    return status;
}

rowmill_status rm_drop_remote(rm_table *table, bool *was_there, rowmill_error *err)
{
    rowmill_status status;

    do {
        cleaner self = {.table = table,
                        .env = table->runtime->env,
                        .folder = table->folder.text,
                        .is_remote = true};
        if ((status = rm_check_cancelled(table->runtime, err)) == ROWMILL_OK)
            status = try_drop(&self, was_there, err);
        rm_arena_free(&self.arena);
    } while (status == ROWMILL_EXISTS);
    return status;
}
