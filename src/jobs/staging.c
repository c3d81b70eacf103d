#include "jobs/staging.h"

#include "jobs/import.h"
#include "jobs/ledger.h"
#include "store/check.h"

/* The value of the note that says what the work was planned from. */
typedef struct origin {
    uint64_t table_id, commit, writes;
} origin;

rowmill_status rm_stage_open(rm_runtime *runtime, const char *folder, rm_table *stage,
                             rowmill_error *err)
{
    rm_file_info info;

    rm_table_open_at(runtime, folder, stage);
    if (rm_is_executor(runtime))
        return ROWMILL_OK;
    const rowmill_status found = rm_fs_stat(runtime->env, folder, &info, err);

    if (found != ROWMILL_NOT_FOUND)
        return found == ROWMILL_OK
                   ? rm_fail(err, ROWMILL_EXISTS, "%s already exists; staging needs a new folder",
                             folder)
                   : found;
    return rm_fs_make_folders(runtime->env, folder, err);
}

rowmill_status rm_stage_change(rm_table *stage, rm_change *change, rm_arena *arena,
                               rowmill_error *err)
{
    const rm_snapshot *base = change->base;
    origin *planned;

    if (change->layout != base->layout || change->retraction || change->numbered_rows)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a staged import cannot %s; load it directly",
                       change->numbered_rows ? "number its rows"
                       : change->retraction  ? "replace what was loaded"
                                             : "add or widen columns");
    RM_NEW(planned, arena, 1);
    *planned = (origin){base->position.table_id, base->position.commit, change->writes};
    RM_PUSH(change->notes.items, change->notes.count, arena,
            ((rm_stored_note){.kind = RM_NOTE_STAGING,
                              .value = {(const char *)planned, sizeof *planned}}));
    change->base = NULL;
    return rm_commit(stage, change, err);
}

void rm_stage_close(rm_table *stage, bool discard)
{
    rowmill_error ignored;

    rm_table_close(stage);
    if (discard && !rm_is_executor(stage->runtime))
        rm_fs_remove_tree(stage->runtime->env, stage->folder.text, &ignored);
}

typedef struct loader {
    rm_table *table, stage;
    rm_arena arena;
    rm_snapshot *staged;
    origin planned;
    rm_notes entries;
    rm_ledger ledger;
    uint64_t commit;
} loader;

static rowmill_status read_stage(loader *self, rowmill_error *err)
{
    rm_notes *notes = &self->entries;

    RM_TRY(rm_table_find(&self->stage, &self->staged, err));
    RM_TRY(rm_notes_read(&self->stage, self->staged, 0, &self->arena, notes, err));
    const rm_stored_note *last = notes->count ? &notes->items[notes->count - 1] : NULL;
    if (!last || last->kind != RM_NOTE_STAGING || last->value.size != sizeof self->planned ||
        self->staged->position.sequence != 1)
        return rm_fail(err, ROWMILL_NOT_FOUND, "%s holds no staged import",
                       self->stage.folder.text);
    memcpy(&self->planned, last->value.data, sizeof self->planned);
    notes->count--;
    RM_TRY(rm_ledger_open(notes, NULL, RM_ALL_MAPPINGS, 0, &self->arena, &self->ledger, err));
    self->ledger.stored = 0;
    for (size_t n = 0; n < notes->count; n++)
        notes->items[n].commit = 0;
    return rm_check_table(&self->stage, err);
}

static rowmill_status load_onto(loader *self, const rm_snapshot *base, rm_change *change,
                                rowmill_error *err)
{
    const char *folder = self->stage.folder.text;
    rm_notes all, since = {0};

    if (base->position.table_id != self->planned.table_id)
        return rm_fail(err, ROWMILL_BAD_DATA, "%s was staged for another table than \"%s\"", folder,
                       self->table->name);
    if (!rm_layout_covers(base->layout, self->staged->layout))
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "the columns of table \"%s\" have changed since %s was staged; stage it again",
            self->table->name, folder);
    RM_TRY(rm_notes_read(self->table, base, 0, &self->arena, &all, err));
    for (size_t n = 0; n < all.count; n++)
        if (all.items[n].commit > self->planned.commit)
            RM_PUSH(since.items, since.count, &self->arena, all.items[n]);
    if (rm_ledger_clashes(&self->ledger, &since))
        return rm_fail(err, ROWMILL_EXISTS,
                       "files that %s was staged from have been loaded since; stage it again",
                       folder);
    *change = (rm_change){.base = base,
                          .layout = base->layout,
                          .operation = "bulk-load",
                          .writes = self->planned.writes,
                          .deletes = self->staged->position.last_delete != 0,
                          .notes = self->entries,
                          .clashes = rm_ledger_clashes,
                          .context = &self->ledger};
    RM_TRY(rm_run_writer_open(self->table->runtime->env, self->table->folder.text, base->layout,
                              NULL, 0, 1, 1, &change->writer, err));
    if (self->staged->run_count)
        RM_TRY(rm_run_writer_adopt(change->writer, folder, self->staged->runs[0], err));
    return rm_commit(self->table, change, err);
}

static rowmill_status attempt(void *context, rowmill_error *err)
{
    loader *self = context;
    rm_change change = {0};
    rm_snapshot *base;

    RM_TRY(rm_table_snapshot(self->table, &base, err));
    const rowmill_status status = load_onto(self, base, &change, err);
    self->commit = change.commit;
    rm_run_writer_close(change.writer, RM_NOT_COMMITTED);
    rm_snapshot_release(base);
    return status;
}

rowmill_status rm_load_staged(rm_table *table, const char *stage, uint64_t *commit,
                              rowmill_error *err)
{
    loader self = {.table = table};

    rm_table_open_at(table->runtime, stage, &self.stage);
    rowmill_status status = read_stage(&self, err);
    if (status == ROWMILL_OK)
        status = rm_retry_conflicts(table, attempt, &self, err);
    *commit = self.commit;
    rm_snapshot_release(self.staged);
    rm_stage_close(&self.stage, status == ROWMILL_OK);
    rm_arena_free(&self.arena);
    if (status == ROWMILL_OK) {
        rm_count(table->runtime, "RECORDS_STORED", (int64_t)self.planned.writes);
        rm_upkeep(table, true);
    }
    return status;
}
