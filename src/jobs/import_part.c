#include "jobs/import_part.h"

#include "base/hash.h"
#include "engine/sorter.h"
#include "host/import_feed.h"
#include "host/triples.h"

#define TASKS_PER_THREAD 24
#define SLOW_TASKS_PER_THREAD 2

typedef struct reading {
    rm_import_part *importer;
    rm_input *input;
    rm_file_request request;
    rm_cell_writes *writes;
    rm_import_feed *feeds;
    size_t *first_splits, tasks;
} reading;

rowmill_status rm_import_part_open(rm_runtime *runtime, const rm_import_job *job,
                                   rm_import_part *out, rowmill_error *err)
{
    out->mapping =
        (rowmill_mapping){job->listed_fields.items, job->listed_fields.count, job->key.items,
                          job->key.count,           job->timestamp,           job->mapped,
                          job->mapped_count,        job->default_family};
    out->hosting = (rm_hosting){
        .runtime = runtime,
        .options = &job->hosting,
        .mapping =
            job->key.count || job->mapped_count || job->default_family ? &out->mapping : NULL};
    RM_TRY(rm_hosting_add(&out->hosting, job->importer, ROWMILL_IMPORTER, &out->part, err));
    return rm_hosting_start(&out->hosting, err);
}

static uint64_t add_text(uint64_t hash, rowmill_bytes text)
{
    return rm_checksum(rm_bytes((const char *)(uint64_t[]){hash, rm_checksum(text)}, 16));
}

/* These say what to do about the ledger, or where the mapping is written down. */
static bool changes_no_write(const char *key)
{
    return rm_starts_with(rm_text(key), rm_text(RM_OWN_KEY_PREFIX)) ||
           strcmp(key, RM_DESCRIPTOR_KEY) == 0;
}

uint64_t rm_import_part_hash(const rm_import_part *self, const rm_import_job *job)
{
    const rm_settings *settings = &job->hosting.settings;
    const char *own = self->part.declared.name;
    const char *file = rm_path_name(job->importer.name ? job->importer.name : "");
    uint64_t hash = add_text(0, own ? rm_text(own) : rm_bytes(file, strcspn(file, ".")));

    hash = add_text(hash, rm_text(job->input.format ? job->input.format : ""));
    for (const rm_setting *each = settings->items; each && each < settings->items + settings->count;
         each++) {
        bool is_last = !changes_no_write(each->key);
        for (const rm_setting *later = each + 1; later < settings->items + settings->count; later++)
            is_last &= strcmp(later->key, each->key) != 0;
        if (is_last)
            hash += add_text(add_text(0, rm_text(each->key)), rm_text(each->value));
    }
    return hash;
}

/* A task stays within one file, so that what its `cleanup` writes can be retracted with that. */
static rowmill_status plan_tasks(reading *self, unsigned threads, rm_arena *arena,
                                 rowmill_error *err)
{
    const size_t splits = rm_input_splits(self->input);
    const size_t each = rm_divide_up(
        splits, (size_t)threads * (self->importer->part.declared.slow_setup ? SLOW_TASKS_PER_THREAD
                                                                            : TASKS_PER_THREAD));

    RM_NEW(self->first_splits, arena, splits + 1);
    for (size_t split = 0; split < splits; split++)
        if (split == 0 || split - self->first_splits[self->tasks - 1] == each ||
            rm_input_split_file(self->input, split) != rm_input_split_file(self->input, split - 1))
            self->first_splits[self->tasks++] = split;
    self->first_splits[self->tasks] = splits;
    return ROWMILL_OK;
}

static rowmill_status run_task(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    const reading *self = context;
    rm_task task = {.hosting = &self->importer->hosting,
                    .part = &self->importer->part,
                    .worker = worker,
                    .number = rm_scattered(self->importer->hosting.runtime, index, self->tasks)};
    const size_t *splits = &self->first_splits[task.number];

    rm_cell_writes_attach(self->writes, &task);
    rm_cell_writes_set_source(self->writes, worker,
                              (uint32_t)rm_input_split_file(self->input, splits[0]));
    rm_import_feed_attach(&self->feeds[worker], &task);
    rowmill_status status = rm_task_start(&task, err);
    for (size_t split = splits[0]; status == ROWMILL_OK && split < splits[1]; split++)
        status = rm_import_feed_split(&task, split, err);
    RM_TRY(rm_task_end(&task, status, err));
    rm_cell_writes_end_task(self->writes);
    return ROWMILL_OK;
}

static rowmill_status pool_counts(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_import_feed *feed = ((reading *)context)->feeds;

    (void)share, (void)err;
    feed->stored += rm_wire_gain(wire, feed->stored);
    feed->skipped += rm_wire_gain(wire, feed->skipped);
    feed->incomplete += rm_wire_gain(wire, feed->incomplete);
    return ROWMILL_OK;
}

static rowmill_status list_columns(const rm_import_planner *planner, const rm_cell_writes *writes,
                                   rowmill_error *err)
{
    const rm_layout *layout = planner->base->layout;
    rm_import_plan *plan = planner->plan;

    for (uint32_t c = 0; c < layout->column_count; c++)
        if (rm_cell_writes_used(writes, c))
            RM_PUSH(plan->cells, plan->cell_count, planner->arena,
                    ((rm_cell_plan){.id = layout->columns[c].label.id,
                                    .any_qualifier = rm_column_is_map(&layout->columns[c])}));
    return ROWMILL_OK;
}

rowmill_status rm_import_part_run(rm_import_part *self, const rm_import_planner *planner,
                                  rm_cell_writes **writes, uint64_t *stored, rowmill_error *err)
{
    rm_runtime *runtime = self->hosting.runtime;
    reading all = {.importer = self, .input = planner->input};
    uint64_t skipped = 0, incomplete = 0;

    RM_TRY(rm_resolve_fields(all.input, &self->part, planner->arena, &all.request, err));
    RM_TRY(plan_tasks(&all, rm_job_width(runtime), planner->arena, err));
    RM_TRY(rm_cell_writes_open(&(rm_cell_writes_plan){planner->table, planner->base, &self->learned,
                                                      true, all.tasks,
                                                      rm_hosting_holding(&self->hosting), NULL},
                               writes, err));
    all.writes = *writes;
    RM_NEW(all.feeds, planner->arena, runtime->threads);
    for (unsigned w = 0; w < runtime->threads; w++)
        all.feeds[w] =
            (rm_import_feed){.files.request = &all.request, .layout = planner->base->layout};
    rm_stage stage = rm_stage_of("reading", all.tasks, run_task, &all);
    rm_stage_join(&stage, (rm_party){&all, .pool = pool_counts});
    rm_stage_reads_input(&stage, all.input);
    rm_stage_join(&stage, rm_fingerprints_as_party(planner->files));
    rm_stage_join(&stage, rm_triples_as_party(&self->hosting));
    const rowmill_status status = rm_cell_writes_fill(all.writes, &stage, err);
    *stored = 0;
    for (rm_import_feed *feed = all.feeds; feed < all.feeds + runtime->threads; feed++) {
        *stored += feed->stored;
        skipped += feed->skipped;
        incomplete += feed->incomplete;
        rm_import_feed_free(feed);
    }
    RM_TRY(status);
    rm_count(runtime, "RECORDS_SKIPPED", (int64_t)skipped);
    rm_count(runtime, "RECORDS_INCOMPLETE", (int64_t)incomplete);
    RM_TRY(rm_input_finish(all.input, err));
    return list_columns(planner, *writes, err);
}

void rm_import_part_close(rm_import_part *self)
{
    rm_layout_release(self->learned);
    rm_hosting_close(&self->hosting);
}
