/* Reduces days to files of partial results, several at a time. */
#include "jobs/window/reading.h"

#include "base/hash.h"
#include "base/machine.h"

#include <stdlib.h>
#include <unistd.h>

/* A day in more runs than this is merged into one, to spare every later merge. */
#define MOST_RUNS 4

/* How long a file's times may stay the same while it changes: with a kernel's tick, and where only
 * whole seconds are kept. */
#define FINE_TICK_MS 11
#define COARSE_TICK_MS 2011

typedef struct reading {
    rm_window_run *run;
    rm_window_day **days;
    rowmill_bytes shape; /* without data, for each day's own */
    rm_runtime *lanes;   /* NULL if there is one, which is the job's runtime */
} reading;

rowmill_status rm_stored_term(const rm_window_run *run, const rm_stored_partial *partial,
                              rm_arena *arena, rm_window_term *out, rowmill_error *err)
{
    const rm_path path = rm_state_partial_path(run->settings->output, partial->id);

    *out =
        (rm_window_term){.path = rm_arena_copy(arena, rm_text(path.text)), .seal = partial->seal};
    RM_NEED(out->path);
    return ROWMILL_OK;
}

static rowmill_status create_partial(const rm_window_run *run, rm_stored_partial *partial,
                                     rm_partial_writer *writer, rowmill_error *err)
{
    partial->id = rm_random_id() | 1;
    return rm_partial_create(run->runtime->env,
                             rm_state_partial_path(run->settings->output, partial->id).text,
                             RM_OPEN_CREATE, writer, err);
}

rowmill_status rm_merge_terms(rm_window_run *run, const rm_lane *lane, rm_window_merge merge,
                              rm_stored_partial *total, rowmill_error *err)
{
    rm_window_logic *logic = run->logic;
    rm_partial_writer writer = {0};

    /* What that does must not depend on how many bytes this run happened to read. */
    if (merge.result && logic->ends_parts && run->settings->reducers == RM_UNSET)
        merge.result->parts = 1;
    if (total) {
        RM_TRY(create_partial(run, total, merge.total = &writer, err));
        total->shape = merge.shape;
    }
    rowmill_status status = rm_merge_is_spread(run, &merge)
                                ? rm_spread_merge(run, &merge, err)
                                : logic->merge(logic, lane, &merge, err);
    if (status == ROWMILL_OK && total)
        status = rm_partial_finish(&writer, &total->seal, err);
    if (total && merge.is_total_void)
        *total = (rm_stored_partial){0};
    rm_partial_close(&writer);
    return status;
}

rowmill_status rm_reduce_files(rm_window_run *run, const rm_lane *lane,
                               const rm_folder_files *files, rm_stored_partial *out,
                               rowmill_error *err)
{
    rm_window_logic *logic = run->logic;
    rm_partial_writer writer;
    rm_window_term term;

    RM_TRY(create_partial(run, out, &writer, err));
    rowmill_status status = logic->reduce(logic, lane, files, &out->shape, &writer, err);
    if (status == ROWMILL_OK)
        status = rm_partial_finish(&writer, &out->seal, err);
    const bool is_scattered = writer.runs > MOST_RUNS || logic->merges_each_day;
    rm_partial_close(&writer);
    if (status != ROWMILL_OK || !is_scattered)
        return status;
    RM_TRY(rm_stored_term(run, out, lane->arena, &term, err));
    RM_TRY(rm_merge_terms(
        run, lane, (rm_window_merge){.shape = out->shape, .terms = &term, .count = 1}, out, err));
    return rm_fs_remove(run->runtime->env, term.path, err);
}

void rm_outwait_tick(rm_env *env, const rm_folder_files *files)
{
    const int64_t tick = files->touched_ns % 1000000000 ? FINE_TICK_MS : COARSE_TICK_MS,
                  age = env->now(env) - files->touched_ns / 1000000;

    if (age >= 0 && age < tick)
        usleep((useconds_t)(tick - age) * 1000);
}

/* *files are as they were all the while that they were read. */
static rowmill_status reduce_steadily(const reading *self, const rm_lane *lane,
                                      const rm_window_day *day, rm_folder_files *files,
                                      rm_stored_partial *out, rowmill_error *err)
{
    rm_env *env = lane->runtime->env;
    rowmill_error unlisted;
    rm_folder_files after;

    for (int tries = 0; tries < RM_DAY_TRIES; tries++, *files = after) {
        *out = (rm_stored_partial){.shape = self->shape};
        rm_outwait_tick(env, files);
        const rowmill_status status = rm_reduce_files(self->run, lane, files, out, err);
        if (rm_list_files(env, day->folders, lane->arena, &after, &unlisted) != ROWMILL_OK) {
            *err = unlisted;
            return err->status;
        }
        if (after.fingerprint == files->fingerprint || status == ROWMILL_CANCELLED)
            return status;
        if (self->shape.data)
            break;
    }
    return rm_day_is_unsteady(day, err);
}

rowmill_status rm_day_is_unsteady(const rm_window_day *day, rowmill_error *err)
{
    return rm_fail(err, ROWMILL_CONFLICT,
                   "%s changed while it was being read; run the job again once it is written, or "
                   "end the window earlier, as with --days-ago=1",
                   day->folders.items->path);
}

static rowmill_status read_day(const reading *self, const rm_lane *lane, rm_window_day *day,
                               rowmill_error *err)
{
    const double started = rm_monotonic_seconds();
    rm_folder_files files;
    rm_stored_partial partial;

    RM_TRY(rm_list_files(lane->runtime->env, day->folders, lane->arena, &files, err));
    if (self->shape.data)
        files.fingerprint = day->stored.fingerprint;
    RM_TRY(reduce_steadily(self, lane, day, &files, &partial, err));
    return rm_settle_day(self->run, day, partial, !self->shape.data, files.fingerprint,
                         rm_monotonic_seconds() - started, err);
}

rowmill_status rm_settle_day(rm_window_run *run, rm_window_day *day, rm_stored_partial partial,
                             bool is_own, uint64_t fingerprint, double seconds, rowmill_error *err)
{
    pthread_mutex_lock(&run->mutex);
    partial.shape.data = rm_arena_copy(run->arena, partial.shape);
    rm_task_times_add(&run->map_times, seconds);
    pthread_mutex_unlock(&run->mutex);
    RM_NEED(partial.shape.data);
    day->stored.partial = partial;
    day->stored.fingerprint = fingerprint;
    day->stored.own_shape = is_own ? partial.shape : day->stored.own_shape;
    day->stored.is_in_total = false;
    day->reason = NULL;
    day->was_read = true;
    return ROWMILL_OK;
}

static rowmill_status read_in_lane(void *context, size_t index, unsigned number, rowmill_error *err)
{
    const reading *self = context;
    rm_runtime *runtime = self->lanes ? &self->lanes[number] : self->run->runtime;
    rm_arena arena = {0};
    const rowmill_status status = read_day(
        self, &(rm_lane){runtime, number * runtime->threads, &arena}, self->days[index], err);

    rm_arena_free(&arena);
    return status;
}

/* A lane's listener is this, so that it shares the job's notes and interruptions. */
typedef struct lane_link {
    rm_runtime *job, *lane;
} lane_link;

static void pass_note(void *listener, const char *text)
{
    rm_note(((lane_link *)listener)->job, "%s", text);
}

static void pass_interruption(void *listener, const char *stage, size_t done, size_t total)
{
    const lane_link *link = listener;

    (void)stage;
    (void)done;
    (void)total;
    link->lane->cancelled = link->job->cancelled;
}

static rowmill_status read_in_lanes(reading *self, size_t count, unsigned lanes, rowmill_error *err)
{
    rm_runtime *job = self->run->runtime;
    lane_link *links;

    RM_NEW(links, self->run->arena, lanes);
    RM_NEED(self->lanes = calloc(lanes, sizeof *self->lanes));
    for (unsigned l = 0; l < lanes; l++) {
        rm_runtime *lane = &self->lanes[l];
        links[l] = (lane_link){job, lane};
        *lane = (rm_runtime){.env = job->env,
                             .home = job->home,
                             .temp_folder = job->temp_folder,
                             .threads = job->threads / lanes,
                             .memory = job->memory / lanes,
                             .progress = pass_interruption,
                             .note = pass_note,
                             .listener = &links[l],
                             .trace = job->trace,
                             .is_lane = true};
        pthread_mutex_init(&lane->mutex, NULL);
    }
    /* With fewer days than threads, the stage has no more workers than days. */
    const rowmill_status status = rm_run_stage(job, "reading days", count, read_in_lane, self, err);
    for (const rm_runtime *lane = self->lanes; lane < self->lanes + lanes; lane++)
        for (size_t c = 0; c < lane->counters.count; c++)
            rm_count(job, lane->counters.names[c], lane->counters.values[c]);
    free(self->lanes);
    return status;
}

static rowmill_status read_some(rm_window_run *run, rm_window_day *days, size_t count,
                                rowmill_bytes shape, rowmill_error *err)
{
    reading self = {.run = run, .shape = shape};
    size_t picked = 0;

    for (rm_window_day *day = days; day < days + count; day++)
        if (shape.data ? !rm_equal(day->stored.partial.shape, shape) : day->reason != NULL)
            RM_PUSH(self.days, picked, run->arena, day);
    if (picked == 0)
        return ROWMILL_OK;
    if (run->cluster)
        return rm_spread_days(run, self.days, picked, shape, err);
    const unsigned lanes = (unsigned)RM_MIN(picked, run->runtime->threads);
    const rowmill_status status = lanes > 1 ? read_in_lanes(&self, picked, lanes, err)
                                            : rm_parallel_for(picked, 1, read_in_lane, &self, err);
    run->logic->rest(run->logic);
    return status;
}

rowmill_status rm_read_days(rm_window_run *run, rm_window_day *days, size_t count,
                            rowmill_error *err)
{
    return read_some(run, days, count, (rowmill_bytes){0}, err);
}

rowmill_status rm_unite_days(rm_window_run *run, rm_window_day *days, size_t count,
                             rowmill_bytes *shape, rowmill_error *err)
{
    rm_window_logic *logic = run->logic;
    rowmill_bytes *shapes;

    RM_NEW(shapes, run->arena, count);
    for (size_t d = 0; d < count; d++)
        shapes[d] = days[d].stored.own_shape;
    RM_TRY(logic->unite(logic, shapes, count, run->arena, shape, err));
    return read_some(run, days, count, *shape, err);
}

size_t rm_days_in_pass(const rm_window_run *run)
{
    size_t count = 0;

    for (int64_t taken = 0; count < run->day_count; count++)
        if (run->days[count].reason && taken++ == run->settings->max_days)
            break;
    return count;
}
