/* An import from start to end: leave out what was loaded before, plan, sort, and commit. */
#include "host/file_feed.h"
#include "host/triples.h"
#include "jobs/import_part.h"
#include "jobs/import_sort.h"
#include "jobs/resource_import.h"
#include "jobs/staging.h"

#include <stdio.h>

#define FILES_NAMED 5

typedef struct importer {
    rm_table *table;
    rm_table *stage; /* or NULL */
    const rm_import_job *job;
    rm_import_job of_resources;
    rm_import_part *part; /* or NULL */
    rm_input *input;
    rm_fingerprint *files;
    rm_snapshot *first_seen; /* or NULL */
    uint64_t commit;

    /* Of one attempt. */
    rm_arena arena;
    rm_snapshot *base;
    rm_notes notes;
    rm_repeats repeats;
    rm_mappings mappings;
    rm_import_plan plan;
    rm_overlap *overlap;
    rm_cell_writes *writes; /* of the part */
    rm_change change;
    bool reached_commit;
} importer;

static rowmill_status find_repeats(importer *self, rowmill_error *err)
{
    const rm_import_job *job = self->job;
    const rm_layout *layout = self->base ? self->base->layout : NULL;
    const bool keyed = layout ? layout->key_kind != RM_KEY_NUMBERED : job->key.count > 0;

    self->repeats = (rm_repeats){.runtime = self->table->runtime,
                                 .job = job,
                                 .input = self->input,
                                 .files = self->files,
                                 .mapping = rm_mapping_hash(job, layout),
                                 .is_snapshot = keyed && !job->timestamp && !self->part};
    /* What the ledger leaves out is not among the splits that an executor is given. */
    if (rm_is_executor(self->table->runtime))
        return ROWMILL_OK;
    if (self->part)
        self->repeats.mapping += rm_import_part_hash(self->part, job);
    RM_TRY(rm_notes_read(self->table, self->base, 0, &self->arena, &self->notes, err));
    return rm_find_repeats(&self->repeats, &self->notes, &self->arena, err);
}

static rowmill_status settle_rivals(importer *self, const rm_import_planner *planner,
                                    rowmill_error *err)
{
    if (rm_is_executor(self->table->runtime))
        return ROWMILL_OK;
    RM_TRY(rm_compare_mappings(planner, &self->notes, self->repeats.mapping, &self->mappings, err));
    return rm_settle_rivals(&self->repeats, &self->notes, &self->mappings, err);
}

static rowmill_status write_records(importer *self, uint64_t *records, rowmill_error *err)
{
    const rm_import_planner planner = {self->table,  self->base,  self->job,  self->input,
                                       &self->arena, &self->plan, self->files};
    const size_t memory = rm_runtime_holding(self->table->runtime);

    RM_TRY(rm_map_fields(&planner, err));
    RM_TRY(rm_settle_columns(&planner, err));
    RM_TRY(settle_rivals(self, &planner, err));
    RM_TRY(rm_overlap_open(&planner, &self->repeats, memory / 4, &self->overlap, err));
    self->change.layout = self->plan.layout;
    return rm_sort_records(&planner, self->overlap, self->overlap ? memory / 2 : memory,
                           (self->stage ? self->stage : self->table)->folder.text,
                           &self->change.writer, records, err);
}

/* What a user's importer wrote for a file's earlier content cannot be compared with what it writes
 * now. With --replace the latest such load is retracted, and those before it stay. */
static rowmill_status refuse_changed_files(const importer *self, rowmill_error *err)
{
    const rm_repeats *repeats = &self->repeats;

    if (repeats->forerunner_count == 0 || self->job->replace)
        return ROWMILL_OK;
    const rm_ledger_entry *entries = repeats->ledger.entries;
    return rm_fail(
        err, ROWMILL_EXISTS,
        "%s has changed since commit %llu loaded it, and may hold some of the same "
        "records; give --replace to retract that load, or --force to load it on top",
        self->files[repeats->forerunners->file].content.source->name,
        (unsigned long long)entries[entries[repeats->forerunners->chain_end].first].commit);
}

/* Which columns the part fills, and so which other loads it could repeat, shows only as it runs. */
static rowmill_status run_part(importer *self, rowmill_error *err)
{
    const rm_import_planner planner = {self->table,  self->base,  self->job,  self->input,
                                       &self->arena, &self->plan, self->files};
    uint64_t stored;

    RM_TRY(refuse_changed_files(self, err));
    RM_TRY(rm_import_part_run(self->part, &planner, &self->writes, &stored, err));
    RM_TRY(settle_rivals(self, &planner, err));
    RM_TRY(rm_cell_writes_finish(
        self->writes, (self->stage ? self->stage : self->table)->folder.text, &self->change, err));
    self->change.writes = stored;
    return ROWMILL_OK;
}

static void report(const importer *self)
{
    const rm_repeats *repeats = &self->repeats;
    rm_runtime *runtime = self->table->runtime;
    const char *remedy = self->part ? "--replace" : "--force";

    for (size_t n = 0; n < self->plan.note_count; n++)
        if (self->plan.notes[n])
            rm_note(runtime, "%s", self->plan.notes[n]);
    for (size_t s = 0; s < repeats->skipped_count && repeats->skipped_count <= FILES_NAMED; s++)
        rm_note(runtime, "skipped %s: it was already loaded; %s loads it again",
                self->files[repeats->skipped[s]].content.source->name, remedy);
    if (repeats->skipped_count > FILES_NAMED)
        rm_note(runtime, "skipped %zu files that were already loaded; %s loads them again",
                repeats->skipped_count, remedy);
    rm_count(runtime, "FILES_SKIPPED", (int64_t)repeats->skipped_count);
    rm_count(runtime, "FILES_RESUMED", (int64_t)repeats->resumed_count);
    if (self->job->replace)
        rm_count(runtime, "LOADS_RETRACTED", (int64_t)repeats->retraction.count);
}

static rowmill_status load(importer *self, rowmill_error *err)
{
    const rm_import_job *job = self->job;
    rm_runtime *runtime = self->table->runtime;
    rm_change *change = &self->change;
    char operation[256];

    RM_TRY(rm_job_snapshot(self->table, "base", job->needs_table || job->stage || self->part,
                           &self->base, err));
    RM_TRY(find_repeats(self, err));
    RM_TRY(rm_input_survey(self->input, err));
    snprintf(operation, sizeof operation, "%.20s %.200s%s",
             job->operation ? job->operation : "import",
             job->subject ? job->subject : job->input.paths[0],
             !job->subject && job->input.path_count > 1 ? " and more" : "");
    *change = (rm_change){.base = self->base,
                          .operation = operation,
                          .clashes = rm_ledger_clashes,
                          .context = &self->repeats.ledger};
    change->silent = self->base && self->repeats.skipped_count &&
                     rm_input_splits(self->input) == 0 && self->repeats.retraction.count == 0;
    if (change->silent) {
        change->layout = self->base->layout;
        RM_TRY(rm_run_writer_open(runtime->env,
                                  (self->stage ? self->stage : self->table)->folder.text,
                                  change->layout, NULL, 0, 0, 1, &change->writer, err));
    } else {
        RM_TRY(self->part ? run_part(self, err) : write_records(self, &change->writes, err));
    }
    rm_count(runtime, "RECORDS_READ", 0);
    rm_count(runtime, "RECORDS_REJECTED", 0);
    rm_count(runtime, "RECORDS_STORED", (int64_t)change->writes);
    if (!change->silent)
        RM_TRY(rm_finish_fingerprints(runtime, self->files, rm_input_file_count(self->input), NULL,
                                      err));
    RM_TRY(rm_ledger_changes(runtime, &self->repeats.ledger, &change->notes, err));
    RM_TRY(rm_ledger_changes(runtime, &self->repeats.rivals, &change->notes, err));
    if (self->mappings.description.value.size)
        RM_PUSH(change->notes.items, change->notes.count, &self->arena, self->mappings.description);
    rm_retraction_sort(&self->repeats.retraction);
    if (self->repeats.retraction.count || self->plan.rewrites)
        change->retraction = &self->repeats.retraction;
    change->numbered_rows = self->plan.key_count || self->part ? 0 : change->writes;
    change->alone = self->plan.checked_cells;
    if (self->part)
        RM_TRY(rm_commit_triples(&self->part->hosting, self->part->part.label, err));
    self->reached_commit = true;
    if (self->stage)
        RM_TRY(rm_stage_change(self->stage, change, &self->arena, err));
    else if (!change->silent || change->notes.count)
        RM_TRY(rm_commit(self->table, change, err));
    else /* The process that loaded the files may have died before its commit was durable. */
        RM_TRY(rm_fs_sync_folder(runtime->env, self->table->folder.text, err));
    self->commit = change->silent || self->stage ? 0 : change->commit;
    report(self);
    return ROWMILL_OK;
}

static rowmill_status attempt(void *context, rowmill_error *err)
{
    importer *shared = context;
    importer self = *shared;
    const rowmill_status status = load(&self, err);

    shared->commit = self.commit;
    shared->reached_commit = self.reached_commit;
    rm_run_writer_close(self.change.writer, RM_NOT_COMMITTED);
    if (self.part)
        rm_discard_triples(&self.part->hosting);
    rm_overlap_close(self.overlap);
    rm_cell_writes_close(self.writes);
    rm_import_plan_free(&self.plan);
    rm_snapshot_release(self.base);
    rm_arena_free(&self.arena);
    return status;
}

static rowmill_status open_input(importer *self, rowmill_error *err)
{
    const rm_import_job *job = self->job;
    rm_runtime *runtime = self->table->runtime;
    const char *names[RM_KEY_PARTS_LIMIT + 2];
    size_t name_count = 0;

    for (; name_count < RM_MIN(job->key.count, (size_t)RM_KEY_PARTS_LIMIT); name_count++)
        names[name_count] = job->key.items[name_count];
    if (job->timestamp)
        names[name_count++] = job->timestamp;
    if (job->mapped_count && name_count == 0)
        names[name_count++] = job->mapped[0].field;
    /* The table's own key finds the header as well as a given one. */
    if (job->key.count == 0)
        RM_TRY(rm_job_snapshot(self->table, "first seen", false, &self->first_seen, err));
    const rm_layout *layout = self->first_seen ? self->first_seen->layout : NULL;
    for (uint32_t p = 0; layout && layout->key_kind != RM_KEY_NUMBERED && p < layout->key.count;
         p++)
        names[name_count++] = layout->key.parts[p].name;
    RM_TRY(rm_input_open(runtime, &job->input, names, name_count, &self->input, err));
    self->job = rm_resource_import(job, self->input, &self->of_resources);
    return ROWMILL_OK;
}

static rowmill_status open_files(importer *self, rm_arena *arena, rowmill_error *err)
{
    const rm_import_job *job = self->job;
    rm_runtime *runtime = self->table->runtime;

    RM_TRY(rm_check_instance(runtime, self->table->id.instance, err));
    if (self->part)
        RM_TRY(rm_import_part_open(runtime, job, self->part, err));
    RM_TRY(self->part
               ? rm_open_part_input(runtime, &job->input, &self->part->part, &self->input, err)
               : open_input(self, err));

    const size_t count = rm_input_file_count(self->input);
    RM_NEW_ZERO(self->files, arena, count + 1);
    for (size_t f = 0; f < count; f++) {
        self->files[f].number = f + 1;
        self->files[f].content = rm_input_content(self->input, f);
        /* The ledger does not follow streams. */
        if (self->files[f].content.source->info.kind != RM_REGULAR_FILE)
            self->files[f].content.end = 0;
    }
    rm_input_observe(self->input, rm_fingerprint_text, self->files);
    return rm_start_fingerprints(runtime, self->files, count, arena, err);
}

static rowmill_status import_files(rm_table *table, const rm_import_job *job, uint64_t *commit,
                                   bool *outgrown, rowmill_error *err)
{
    rm_import_part part = {0};
    importer self = {.table = table, .job = job, .part = rm_has_importer(job) ? &part : NULL};
    rm_arena arena = {0};
    rowmill_error ignored;
    rm_table stage;

    *commit = 0;
    if (job->input.path_count == 0)
        return rm_fail(err, ROWMILL_INVALID, "an import needs a file");
    if (job->stage)
        RM_TRY(rm_stage_open(table->runtime, job->stage, self.stage = &stage, err));
    rowmill_status status = open_files(&self, &arena, err);
    if (status == ROWMILL_OK)
        status = rm_retry_conflicts(table, attempt, &self, err);
    /* A commit that failed may yet have landed, so it is not made again. */
    *outgrown = status != ROWMILL_OK && !self.reached_commit && rm_input_is_outgrown(self.input);
    rm_snapshot_release(self.first_seen);
    rm_input_close(self.input, status == ROWMILL_OK);
    rm_import_part_close(&part);
    rm_arena_free(&arena);
    if (job->stage)
        rm_stage_close(&stage, status != ROWMILL_OK);
    else if (status != ROWMILL_OK && !rm_is_remote(table->folder.text) &&
             !rm_is_executor(table->runtime)) /* Only if it is empty. */
        rm_fs_remove(table->runtime->env, table->folder.text, &ignored);
    if ((*commit = self.commit))
        rm_upkeep(table, true);
    return status;
}

rowmill_status rm_import(rm_table *table, const rm_import_job *job, uint64_t *commit,
                         rowmill_error *err)
{
    rm_import_job again = *job;
    bool outgrown = false;

    again.input.growing_since = table->runtime->env->now(table->runtime->env);
    const rm_figures counters = table->runtime->counters;
    const rowmill_status status = import_files(table, job, commit, &outgrown, err);
    if (!outgrown)
        return status;
    table->runtime->counters = counters;
    return import_files(table, &again, commit, &outgrown, err);
}
