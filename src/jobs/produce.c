/* Runs a producer over the rows that need it, as one commit. */
#include "jobs/produce.h"

#include "base/hash.h"
#include "host/regex.h"
#include "host/triples.h"
#include "jobs/changed_rows.h"
#include "jobs/output_column.h"
#include "jobs/staging.h"
#include "jobs/view.h"

#define REGEX_SOURCE (RM_PRODUCER_SOURCE + 1)
#define WRITES_PER_SPAN 262144
#define WRITES_WORTH_THREADS 16384
#define BLOCKS_WORTH_THREADS 64

typedef struct worker_state {
    rm_table_feed feed;
    rm_producer_sink sink;
} worker_state;

/* A range of keys, of which all rows are visited or only the changed ones. */
typedef struct span {
    rowmill_bytes start, limit;
    const rm_changes *changes;
} span;

typedef struct production {
    const rm_user_job *job;
    rm_hosting *hosting;
    const rm_part *part;
    rm_table *stage;
    _Atomic(const char *) guess;
    uint64_t commit;
} production;

typedef struct attempt {
    production *all;
    rm_runtime *runtime;
    rm_arena arena;
    rm_snapshot *base, *view;
    rm_output_column column;
    rm_selection earlier;
    rm_table_request request;
    rm_producer_output output;
    rm_notes notes;
    rm_producer_note note;
    rm_coverage covered;
    span *spans;
    size_t span_count, tasks;

    worker_state *workers;
} attempt;

/* Tells this producer's writes from others'. Its name stays when its code changes. */
static uint32_t source_of(const rm_part *part)
{
    const char *name = part->declared.name ? part->declared.name : rm_path_name(part->label);
    const uint32_t first = REGEX_SOURCE + 1;

    if (!part->declared.name && name == part->label && strchr(name, ' '))
        name = strchr(name, ' ') + 1;
    return part->declared.run_batch == rm_regex_producer.run_batch
               ? REGEX_SOURCE
               : first + (uint32_t)(rm_checksum(rm_text(name)) % (RM_AMENDING_SOURCE - first));
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return rm_mix(hash, text ? rm_checksum(rm_text(text)) : 0);
}

/* All that the output depends on, but for the cells. */
static rowmill_status take_fingerprint(attempt *self, uint64_t *out, rowmill_error *err)
{
    const rm_settings *settings = &self->all->job->hosting.settings;
    const rm_request *request = &self->request.newest;
    const rm_layout *layout = self->view->layout;
    uint64_t hash = 0, sum = 0;

    RM_TRY(rm_hosting_fingerprint(self->all->hosting, &hash, err));
    for (const rm_setting *setting = settings->items; setting < settings->items + settings->count;
         setting++)
        if (rm_setting_value(settings, setting->key) == setting->value)
            sum += mix_text(mix_text(0, setting->key), setting->value);
    hash = rm_mix(rm_mix(hash, sum), self->all->part->code_hash);
    hash = rm_mix(rm_mix(hash, (uint64_t)request->min_time), (uint64_t)request->end_time);
    hash = rm_mix(hash, self->request.max_versions);
    for (uint32_t i = 0; i < self->request.input_count; i++)
        hash = mix_text(hash, self->request.names[i]);
    for (const rm_selection *at = request->selections; at < request->selections + request->count;
         at++) {
        const rm_group *group = rm_column_group(layout, at->column);
        hash = mix_text(mix_text(hash, at->column->label.name),
                        rm_layout_schema_text(layout, at->column->default_reader));
        hash = rm_mix(hash, (uint64_t)at->column->label.id << 32 | at->column->type);
        hash = rm_mix(hash, (uint64_t)group->max_versions << 32 | group->ttl_seconds);
    }
    *out = hash;
    return ROWMILL_OK;
}

static bool reads_own_output(const attempt *self)
{
    const rm_selection *output = &self->output.selection;
    const rm_request *inputs = &self->request.cells;

    for (const rm_selection *at = inputs->selections; at < inputs->selections + inputs->count; at++)
        if (at->column == output->column && (!at->qualifier.data || !output->qualifier.data ||
                                             rm_equal(at->qualifier, output->qualifier)))
            return true;
    return false;
}

static rowmill_status recall(attempt *self, rowmill_error *err)
{
    const rm_selection *output = &self->output.selection;
    uint64_t *ids;

    self->note.column = output->column->label.id;
    self->note.id = self->output.note_id =
        rm_mix((uint64_t)self->note.column << 32 | self->output.source,
               output->qualifier.data ? rm_checksum(output->qualifier) : 0);
    RM_TRY(rm_notes_read(self->request.table, self->base, 0, &self->arena, &self->notes, err));
    for (const rm_stored_note *note = self->notes.items;
         note < self->notes.items + self->notes.count; note++)
        if (note->kind == RM_NOTE_PRODUCER && note->id == self->note.id)
            RM_TRY(rm_producer_note_parse(note, &self->arena, &self->note, err));
    RM_NEW(ids, &self->arena, self->base->run_count);
    for (size_t r = 0; r < self->base->run_count; r++)
        ids[r] = self->base->runs[r]->id;
    self->covered = (rm_coverage){.commit = self->base->position.commit,
                                  .now = self->request.now,
                                  .runs = {(const char *)ids, self->base->run_count * sizeof *ids}};
    RM_TRY(rm_view_bounds(&self->all->job->view, self->view->layout, &self->arena,
                          &self->covered.start, &self->covered.limit, err));
    if (!rm_is_executor(self->runtime))
        RM_TRY(take_fingerprint(self, &self->covered.fingerprint, err));
    return rm_agree_on(self->runtime, "fingerprint", &self->covered.fingerprint, sizeof(uint64_t),
                       err);
}

static rowmill_status add_spans(attempt *self, rowmill_bytes start, rowmill_bytes limit,
                                const rm_coverage *since, rowmill_error *err)
{
    rm_changes *changes = NULL;
    rm_ranges ranges;

    if (since && since->fingerprint == self->covered.fingerprint)
        RM_TRY(rm_changes_plan(&self->output, since, &self->notes, &self->arena, &changes, err));
    const rm_snapshot *scope = changes ? rm_changes_scope(changes) : self->view;
    const uint64_t writes = rm_snapshot_writes(scope);
    /* Unless the changes are the newest, a few of them can make it read many of the table's
     * blocks. */
    const bool reads_widely =
        changes && !changes->recent_is_newest && writes <= WRITES_PER_SPAN &&
        RM_MIN(writes, rm_snapshot_writes(self->view) / RM_BLOCK_ROWS) > BLOCKS_WORTH_THREADS;
    const bool is_shared = reads_widely || (changes && writes > WRITES_WORTH_THREADS);
    const size_t parts =
        RM_MAX(rm_run_parts(self->runtime, writes), is_shared ? rm_job_width(self->runtime) : 1);
    RM_TRY(rm_plan_ranges(self->request.table, reads_widely ? self->view : scope, start, limit,
                          changes ? RM_MAX(parts, writes / WRITES_PER_SPAN) : parts, &self->arena,
                          &ranges, err));
    for (size_t r = 0; r < ranges.count; r++)
        RM_PUSH(self->spans, self->span_count, &self->arena,
                ((span){ranges.bounds[r], ranges.bounds[r + 1], changes}));
    if (changes)
        changes->spans = ranges.count;
    self->tasks = RM_MAX(self->tasks, parts);

    return ROWMILL_OK;
}

/* Cuts the job's range where that of an earlier run starts or ends. */
static rowmill_status plan_spans(attempt *self, rowmill_error *err)
{
    const rm_increment wanted = self->all->job->increment;
    const rm_part *part = self->all->part;
    const bool may_skip =
        part->code_hash && !self->all->stage && !reads_own_output(self) &&
        (wanted == RM_INCREMENTAL || (wanted != RM_FULL_RUN && part->declared.pure));
    const rowmill_bytes limit = self->covered.limit;
    rowmill_bytes at = self->covered.start;

    for (size_t r = 0; may_skip && r < self->note.count; r++) {
        const rm_coverage *since = &self->note.ranges[r];
        if (!rm_is_before(at, since->limit) || !rm_is_before(since->start, limit))
            continue;
        if (rm_compare(at, since->start) < 0) {
            RM_TRY(add_spans(self, at, since->start, NULL, err));
            at = since->start;
        }
        if (since->limit.size == 0 || !rm_is_before(since->limit, limit))
            return add_spans(self, at, limit, since, err);
        RM_TRY(add_spans(self, at, since->limit, since, err));
        at = since->limit;
    }
    return add_spans(self, at, limit, NULL, err);
}

static rowmill_status wire_guess(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    production *all = ((attempt *)context)->all;
    const char *guess = rm_wire_text(wire, all->guess);

    (void)share;
    if (wire->receives && guess) {
        RM_NEED(guess = rm_arena_copy(&all->hosting->arena, rm_text(guess)));
        all->guess = guess;
    }
    return ROWMILL_OK;
}

static rowmill_status plan(attempt *self, rowmill_error *err)
{
    production *all = self->all;
    const rm_user_job *job = all->job;
    rm_table *table = job->table;

    RM_TRY(rm_job_snapshot(table, "base", true, &self->base, err));
    rm_agreement guess = rm_agree(self->runtime, "guess");
    RM_TRY(rm_agreed(&guess, wire_guess(self, &guess.wire, (rm_share){0}, err), err));
    RM_TRY(rm_find_output_column(self->base->layout, all->part, all->guess, &self->arena,
                                 &self->column, err));
    /* The readers work under the new layout, in which the output column exists. */
    RM_TRY(rm_snapshot_excerpt(self->base, self->column.layout, 0, &self->arena, &self->view, err));
    self->request = (rm_table_request){table,
                                       self->view,
                                       rm_snapshot_now(table, self->base),
                                       job->view.max_versions,
                                       job->view.min_time,
                                       .end_time = job->view.end_time};
    self->earlier = rm_earlier_output(self->column.selection);
    RM_TRY(rm_resolve_request(&self->request, all->part, &self->earlier, &self->arena, err));
    self->output = (rm_producer_output){.request = &self->request,
                                        .selection = self->column.selection,
                                        .name = all->part->declared.output,
                                        .source = source_of(all->part),
                                        .guess = self->column.is_guessed ? &all->guess : NULL};
    RM_TRY(recall(self, err));
    if (!job->view.limit_row || rm_compare(self->covered.start, self->covered.limit) < 0)
        RM_TRY(plan_spans(self, err));
    if (all->part->declared.slow_setup)
        self->tasks = RM_MIN(self->tasks, 2 * (size_t)rm_job_width(self->runtime));
    self->tasks = RM_MIN(self->tasks, self->span_count);
    RM_NEW_ZERO(self->workers, &self->arena, self->runtime->threads);
    for (unsigned w = 0; w < self->runtime->threads; w++)
        self->workers[w] = (worker_state){{.request = &self->request}, {.output = &self->output}};
    return rm_run_writer_open(self->runtime->env, (all->stage ? all->stage : table)->folder.text,
                              self->column.layout, &self->note.column, 1, self->tasks,
                              self->runtime->threads, &self->output.writer, err);
}

static rowmill_status feed_spans(rm_task *task, const span *at, const span *end, rowmill_error *err)
{
    for (; at < end; at++)
        RM_TRY(at->changes ? rm_feed_changed_rows(task, at->changes, at->start, at->limit, err)
                           : rm_table_feed_range(task, at->start, at->limit, err));
    return ROWMILL_OK;
}

static rowmill_status run_task(void *context, size_t number, unsigned worker, rowmill_error *err)
{
    const attempt *self = context;
    rm_task task = {
        .hosting = self->all->hosting, .part = self->all->part, .worker = worker, .number = number};
    const span *at = self->spans + number * self->span_count / self->tasks,
               *end = self->spans + (number + 1) * self->span_count / self->tasks;

    rm_table_feed_attach(&self->workers[worker].feed, &task);
    RM_TRY(rm_producer_sink_attach(&self->workers[worker].sink, &task, err));
    rowmill_status status = rm_task_start(&task, err);
    task.previews = task.part->declared.preview != NULL;
    if (status == ROWMILL_OK && task.previews)
        status = feed_spans(&task, at, end, err);
    task.previews = false;
    if (status == ROWMILL_OK)
        status = feed_spans(&task, at, end, err);
    RM_TRY(rm_task_end(&task, status, err));
    return rm_run_writer_end_part(self->output.writer, worker, number, err);
}

static rowmill_status pool_counts(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    worker_state *worker = ((attempt *)context)->workers;

    (void)share, (void)err;
    worker->feed.visited += rm_wire_gain(wire, worker->feed.visited);
    worker->sink.written += rm_wire_gain(wire, worker->sink.written);
    worker->sink.cleared += rm_wire_gain(wire, worker->sink.cleared);
    worker->sink.deleted += rm_wire_gain(wire, worker->sink.deleted);
    return ROWMILL_OK;
}

static rowmill_status run_tasks(attempt *self, rowmill_error *err)
{
    rm_stage stage = rm_stage_of("producing", self->tasks, run_task, self);

    stage.size = rm_snapshot_size(self->base, 0);
    rm_stage_join(&stage, (rm_party){self, .pool = pool_counts, .learn = wire_guess});
    rm_stage_join(&stage, rm_triples_as_party(self->all->hosting));
    rm_stage_writes(&stage, self->runtime, self->output.writer);
    return rm_spread(self->runtime, &stage, err);
}

/* Another run of this producer has landed, whose note this one would lose. */
static bool clashes(void *context, const rm_notes *landed)
{
    for (size_t n = 0; n < landed->count; n++)
        if (landed->items[n].id == ((const attempt *)context)->note.id)
            return true;
    return false;
}

static rowmill_status commit(attempt *self, rm_change *change, rowmill_error *err)
{
    const production *all = self->all;
    rm_stored_note *note;

    RM_NEED(change->operation = rm_arena_printf(
                &self->arena, "produce %s%s%s", all->part->declared.output,
                self->request.input_count == 1 && all->part->declared.inputs ? " from " : "",
                self->request.input_count == 1 && all->part->declared.inputs
                    ? all->part->declared.inputs[0]
                    : ""));
    for (const worker_state *worker = self->workers;
         worker < self->workers + self->runtime->threads; worker++) {
        const rm_producer_sink *sink = &worker->sink;
        rm_count(self->runtime, "PRODUCER_ROWS_PROCESSED", (int64_t)worker->feed.visited);
        rm_count(self->runtime, "CELLS_WRITTEN", (int64_t)sink->written);
        rm_count(self->runtime, "CELLS_CLEARED", (int64_t)(sink->cleared + sink->deleted));
        change->writes += sink->written + sink->cleared + sink->deleted;
        change->deletes |= sink->deleted != 0;
    }
    if (self->column.is_guessed && change->writes == 0)
        rm_forget_guess(&self->column);
    RM_TRY(rm_commit_triples(all->hosting, all->part->label, err));
    if (all->stage)
        return rm_stage_change(all->stage, change, &self->arena, err);
    if (self->span_count) {
        RM_NEW(note, &self->arena, 1);
        RM_TRY(rm_producer_note_update(&self->note, &self->covered, &self->arena, note, err));
        change->notes = (rm_notes){note, 1};
    }
    change->derived = true;
    change->clashes = clashes;
    change->context = self;
    return rm_commit(all->job->table, change, err);
}

static rowmill_status try_once(void *context, rowmill_error *err)
{
    production *all = context;
    attempt self = {.all = all, .runtime = all->hosting->runtime};
    rowmill_status status = plan(&self, err);
    rm_change change = {
        .base = self.base, .layout = self.column.layout, .writer = self.output.writer};

    if (status == ROWMILL_OK)
        status = run_tasks(&self, err);
    if (status == ROWMILL_OK)
        status = commit(&self, &change, err);
    for (unsigned w = 0; self.workers && w < self.runtime->threads; w++) {
        rm_table_feed_free(&self.workers[w].feed);
        rm_producer_sink_free(&self.workers[w].sink);
    }
    rm_discard_triples(all->hosting);
    rm_run_writer_close(change.writer, RM_NOT_COMMITTED);
    all->commit = all->stage ? 0 : change.commit;
    rm_layout_release(self.column.layout);
    rm_snapshot_release(self.base);
    rm_arena_free(&self.arena);
    return status;
}

rowmill_status rm_produce(const rm_user_job *job, rm_hosting *hosting, const rm_part *part,
                          rm_table *stage, uint64_t *commit, rowmill_error *err)
{
    production self = {job, hosting, part, stage, "string", 0};

    if (job->view.as_of.commit || job->view.as_of.is_time)
        return rm_fail(err, ROWMILL_INVALID, "a producer reads the table as it is now");
    const rowmill_status status = rm_retry_conflicts(job->table, try_once, &self, err);
    *commit = self.commit;
    return status;
}
