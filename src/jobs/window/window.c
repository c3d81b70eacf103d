/* A window job from start to end: find the days, plan, run the passes, and hand the result on. */
#include "base/hash.h"
#include "base/trace.h"
#include "jobs/window/run.h"

#include <inttypes.h>

#define DAYS_PER_TASK 32

rowmill_status rm_save_state(rm_window_run *run, const rm_window_state *state, rowmill_error *err)
{
    RM_TRY(rm_turn_check(&run->turn, err));
    RM_TRY(rm_state_save(run->runtime->env, run->settings->output, state, err));
    run->state = *state;
    run->spares_state = false;
    return ROWMILL_OK;
}

static rowmill_status examine_days(void *context, size_t task, unsigned worker, rowmill_error *err)
{
    const rm_window_run *run = context;
    const size_t end = RM_MIN((task + 1) * DAYS_PER_TASK, run->day_count);
    rowmill_status status = ROWMILL_OK;
    rm_arena arena = {0};

    (void)worker;
    for (size_t d = task * DAYS_PER_TASK; status == ROWMILL_OK && d < end; d++) {
        rm_folder_files files;

        rm_arena_reset(&arena);
        status = rm_list_files(run->runtime->env, run->days[d].folders, &arena, &files, err);
        run->days[d].stored.fingerprint = files.fingerprint;
        run->days[d].size = files.size;
    }
    rm_arena_free(&arena);
    return status;
}

static rowmill_status list_days(rm_window_run *run, rowmill_error *err)
{
    RM_TRY(rm_find_window(run->runtime->env, run->settings, run->arena, &run->span, err));
    run->day_count = 0;
    for (rm_dated_folders rest = run->span.folders; rest.count;) {
        rm_window_day day = {.stored.number = rest.items->day, .folders = {rest.items, 0}};
        for (; rest.count && rest.items->day == day.stored.number; rest.items++, rest.count--)
            day.folders.count++;

        RM_PUSH(run->days, run->day_count, run->arena, day);
    }
    RM_NEED(run->report->start =
                rm_arena_copy(run->arena, rm_text(rm_day_name(run->span.start).text)));
    RM_NEED(run->report->end = rm_arena_copy(run->arena, rm_text(rm_day_name(run->span.end).text)));
    return rm_parallel_for(rm_divide_up(run->day_count, DAYS_PER_TASK), run->runtime->threads,
                           examine_days, run, err);
}

static rowmill_status load_state(rm_window_run *run, bool is_damaged, rowmill_error *err)
{
    const rm_window_settings *settings = run->settings;

    RM_TRY(rm_state_load(run->runtime->env, settings->output, run->arena, &run->state, err));
    run->fresh_start = settings->kind == ROWMILL_NON_INCREMENTAL ? "the job is not incremental"
                       : run->job->is_full || !settings->reuses  ? "a full run was asked for"
                       : !run->logic->fingerprint
                           ? "a part has no version, so its code may have changed"
                       : is_damaged                         ? "the state is damaged"
                       : !run->state.job                    ? "there is no state"
                       : run->state.job != run->fingerprint ? "the job has changed"
                                                            : NULL;
    run->spares_state = settings->kind == ROWMILL_NON_INCREMENTAL ||
                        (run->fresh_start && run->state.job && !is_damaged);
    if (run->fresh_start)
        run->state = (rm_window_state){0};
    return ROWMILL_OK;
}

static rowmill_status list_steps(rm_window_run *run, rowmill_error *err)
{
    const rm_window_day *day = run->days, *end = day + run->day_count;
    const rm_stored_day *old = run->state.days, *old_end = old + run->state.day_count;

    run->report->step_count = 0;
    for (; old < old_end && old->is_in_total && old->number < run->span.start; old++)
        RM_TRY(rm_add_step(run, old->number, "drop", "it has left the window", err));
    for (int64_t number = run->span.start; number <= run->span.end; number++) {
        if (day == end || day->stored.number != number) {
            RM_TRY(rm_add_step(run, number, "skip", "it is missing", err));
            continue;
        }
        RM_TRY(rm_add_step(run, number, day->reason ? "read" : "keep",
                           day->reason ? day->reason : "it is unchanged", err));
        day++;
    }
    for (; old < old_end; old++)
        if (old->is_in_total && old->number > run->span.end)
            RM_TRY(rm_add_step(run, old->number, "drop", "it has left the window", err));
    return ROWMILL_OK;
}

/* To read a day that earlier runs have covered, or passed over, is to repair it. */
static void trace_plan(const rm_window_run *run, bool is_damaged)
{
    const rm_window_state *state = &run->state;
    int64_t first = state->result ? state->start : INT64_MAX;
    int64_t last = state->result ? state->end : INT64_MIN;

    for (size_t d = 0; d < state->day_count; d++) {
        first = RM_MIN(first, state->days[d].number);
        last = RM_MAX(last, state->days[d].number);
    }
    rm_trace_window(run->runtime->trace, run->span.start, run->span.end);
    for (const rm_window_day *day = run->days; day < run->days + run->day_count; day++) {
        const int64_t number = day->stored.number;
        rm_trace_day(run->runtime->trace, number,
                     !day->reason                                        ? RM_DAY_REUSED
                     : is_damaged || (number >= first && number <= last) ? RM_DAY_TO_REPAIR
                                                                         : RM_DAY_TO_READ);
    }
}

static rowmill_status plan(rm_window_run *run, bool is_damaged, rowmill_error *err)
{
    RM_TRY(list_days(run, err));
    RM_TRY(load_state(run, is_damaged, err));
    RM_TRY(run->settings->kind == ROWMILL_PRESERVING ? rm_plan_preserving(run, err)
                                                     : rm_plan_collapsing(run, err));
    trace_plan(run, is_damaged);
    return list_steps(run, err);
}

static rowmill_status run_passes(rm_window_run *run, bool is_damaged, rowmill_error *err)
{
    const rm_window_settings *settings = run->settings;
    bool is_done = false;

    RM_TRY(plan(run, is_damaged, err));
    for (int64_t passes = 0; !is_done; passes++) {
        if (passes == settings->max_passes)
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "days remain after the %" PRId64
                           " passes that max.iterations allows; run the job again to go on",
                           passes);
        RM_TRY(
            (settings->kind == ROWMILL_PRESERVING ? rm_preserve : rm_collapse)(run, &is_done, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_comparing_errand(rm_window_run *run, rm_texts folder, void *digest,
                                   rowmill_error *err)
{
    return rm_result_digest_of(run->runtime, *folder.items,
                               digest ? digest : &(rm_result_digest){0}, err);
}

static rowmill_status verify(rm_window_run *run, const rm_window_day *days, size_t count,
                             const char *folder, rowmill_error *err)
{
    rm_result_digest kept, full;
    const char *other;

    RM_TRY(rm_recompute(run, days, count, &other, err));
    RM_TRY(rm_run_errand(run, rm_comparing_errand, (rm_texts){&folder, 1}, &kept, err));
    RM_TRY(rm_run_errand(run, rm_comparing_errand, (rm_texts){&other, 1}, &full, err));
    if (kept.rows != full.rows || kept.hash != full.hash)
        return rm_fail(err, ROWMILL_CORRUPT,
                       "%s differs from a full run's result (rows: %" PRIu64 " against %" PRIu64
                       "); --full replaces it",
                       folder, kept.rows, full.rows);
    return rm_fs_remove_tree(run->runtime->env, other, err);
}

static rowmill_status hand_on(rm_window_run *run, int64_t end, const rm_window_day *days,
                              size_t count, rowmill_error *err)
{
    const rm_path folder = rm_result_folder(run, end);
    uint64_t fingerprint;

    RM_TRY(rm_result_fingerprint(run, end, &fingerprint, err));
    if (!fingerprint)
        return ROWMILL_OK;
    RM_TRY(rm_add_name(run, &run->report->results, folder.text, err));
    return run->job->verifies ? verify(run, days, count, folder.text, err) : ROWMILL_OK;
}

static rowmill_status find_arrow_types(rm_window_run *run, rm_output_options *print,
                                       rowmill_error *err)
{
    rowmill_bytes *shapes;

    if (!run->logic->arrow_types || !rm_output_is_arrow(print->format))
        return ROWMILL_OK;
    RM_NEW(shapes, run->arena, run->day_count);
    for (size_t d = 0; d < run->day_count; d++)
        shapes[d] = run->days[d].stored.own_shape;
    return run->logic->arrow_types(run->logic, shapes, run->day_count, run->arena,
                                   &print->arrow_types, err);
}

rowmill_status rm_printing_errand(rm_window_run *run, rm_texts results, void *context,
                                  rowmill_error *err)
{
    const bool by_day = run->settings->kind == ROWMILL_PRESERVING;
    rm_output_options print = *run->job->print;

    print.key_width = run->logic->key_count + by_day;
    if (context)
        RM_TRY(find_arrow_types(run, &print, err));
    return rm_result_print(run->runtime, results, run->logic->field_names, &print, by_day, err);
}

static rowmill_status run_locked(rm_window_run *run, rowmill_error *err)
{
    const rm_window_job *job = run->job;
    const rowmill_names *results = &run->report->results;
    rowmill_status status = run_passes(run, false, err);

    if (status == ROWMILL_CORRUPT) {
        RM_TRY(rm_turn_check(&run->turn, err));
        rm_note(run->runtime, "%s, so every day is read again", err->message);
        status = run_passes(run, true, err);
    }
    RM_TRY(status);
    if (run->settings->kind != ROWMILL_PRESERVING)
        RM_TRY(hand_on(run, run->span.end, run->days, run->day_count, err));
    for (size_t d = 0; run->settings->kind == ROWMILL_PRESERVING && d < run->day_count; d++)
        RM_TRY(hand_on(run, run->days[d].stored.number, &run->days[d], 1, err));
    if (job->table)
        RM_TRY(rm_store_result(run, err));
    return job->print && results->count
               ? rm_run_errand(run, rm_printing_errand, (rm_texts){results->items, results->count},
                               run, err)
               : ROWMILL_OK;
}

static rowmill_status check_folders(const rm_window_run *run, rowmill_error *err)
{
    const rm_window_settings *settings = run->settings;
    rm_file_info *infos, output = {0};
    rowmill_error ignored;

    rm_fs_stat(run->runtime->env, settings->output, &output, &ignored);
    RM_NEW(infos, run->arena, settings->inputs.count);
    for (size_t i = 0; i < settings->inputs.count; i++) {
        const char *input = settings->inputs.items[i];
        RM_TRY(rm_fs_stat(run->runtime->env, input, &infos[i], err));
        if (infos[i].identity == output.identity)
            return rm_fail(err, ROWMILL_INVALID, "%s is an input, so it cannot be the output",
                           input);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (infos[earlier].identity == infos[i].identity)
                return rm_fail(err, ROWMILL_INVALID, "the input %s is given twice", input);
    }
    if (run->job->table && settings->kind == ROWMILL_PRESERVING)
        return rm_fail(err, ROWMILL_INVALID,
                       "--table stores one result for the window, and a preserving job has one for "
                       "each day");
    if (run->job->table && run->logic->key_count == 0)
        return rm_fail(err, ROWMILL_INVALID, "--table needs --by, for the table's key");
    return ROWMILL_OK;
}

/* What is swept is judged by the state on disk, whether or not this run's was saved. */
static void sweep(const rm_window_run *run)
{
    rowmill_error ignored;
    rm_window_state state;

    if (rm_state_load(run->runtime->env, run->settings->output, run->arena, &state, &ignored) ==
        ROWMILL_OK)
        rm_state_sweep(&run->turn, &state);
}

static rowmill_status run_job(rm_window_run *run, rowmill_error *err)
{
    const uint64_t facts[] = {run->logic->fingerprint, run->settings->kind, RM_PIECE_VERSION,
                              rm_checksum(rm_text(ROWMILL_VERSION))};
    rm_file_info info;

    run->fingerprint = rm_checksum(rm_bytes((const char *)facts, sizeof facts)) | 1;
    RM_TRY(check_folders(run, err));
    if (run->job->is_dry)
        return plan(run, false, err);
    /* A run that cannot start makes no folders. */
    if (rm_fs_stat(run->runtime->env, rm_state_folder(run->settings->output).text, &info, err) !=
        ROWMILL_OK)
        RM_TRY(rm_find_window(run->runtime->env, run->settings, run->arena, &run->span, err));
    rowmill_status status = rm_turn_take(run->runtime, run->settings->output, &run->turn, err);
    if (status == ROWMILL_OK) {
        status = run_locked(run, err);
        sweep(run);
    }
    rm_turn_end(&run->turn);
    return status;
}

static rowmill_status open_logic(rm_window_run *run, rowmill_error *err)
{
    const rm_window_code *code = &run->job->code;
    const rm_hosting_options *hosting = &code->hosting;
    bool has_parts = code->module != NULL;

    for (size_t role = 0; role < RM_ROLES; role++)
        has_parts |= code->parts[role].name || code->parts[role].part;
    if (has_parts && code->by.count + code->aggregates.count)
        return rm_fail(err, ROWMILL_INVALID,
                       "a window takes --by and --agg, or parts, but not both");
    if (!has_parts && (hosting->libraries.count || hosting->stores.count || hosting->store_file))
        return rm_fail(err, ROWMILL_INVALID,
                       "libraries and stores are for parts, and this job has none");
    return (has_parts ? rm_module_logic_open : rm_aggregate_logic_open)(run->runtime, run->settings,
                                                                        code, &run->logic, err);
}

rowmill_status rm_run_window(rm_runtime *runtime, const rm_window_job *job, rm_arena *arena,
                             rowmill_window_report *report, rowmill_error *err)
{
    const char *temp_folder = runtime->temp_folder;
    rm_window_run run = {.runtime = runtime,
                         .job = job,
                         .settings = &job->settings,
                         .arena = arena,
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .report = report};

    *report = (rowmill_window_report){0};
    runtime->temp_folder = job->settings.temp ? job->settings.temp : temp_folder;
    rm_count(runtime, "DAYS_READ", 0);
    rm_count(runtime, "RECORDS_READ", 0);
    rowmill_status status = open_logic(&run, err);
    run.cluster = runtime->cluster;
    runtime->cluster = NULL;
    if (status == ROWMILL_OK)
        status = run.cluster && run.cluster->is_executor
                     ? rm_run_errand(&run, NULL, (rm_texts){0}, NULL, err)
                     : run_job(&run, err);
    runtime->cluster = run.cluster;
    if (run.logic)
        run.logic->close(run.logic);
    runtime->temp_folder = temp_folder;
    return status;
}
