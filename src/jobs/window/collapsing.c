/* One result for the whole window: from the latest total with days added and subtracted, or from
 * each day's partial results, whichever is less to read. */
#include "jobs/window/run.h"

#include <inttypes.h>

typedef struct terms {
    rm_window_term *items;
    size_t count;
    uint64_t size;
} terms;

rowmill_status rm_plan_collapsing(rm_window_run *run, rowmill_error *err)
{
    const rm_window_settings *settings = run->settings;
    const rm_window_state *state = &run->state;

    for (rm_window_day *day = run->days; day < run->days + run->day_count; day++) {
        day->reason = run->fresh_start ? run->fresh_start : "it is new to the window";
        for (size_t s = 0; s < state->day_count && day->reason; s++) {
            const rm_stored_day *stored = &state->days[s];
            if (stored->number != day->stored.number)
                continue;
            if (stored->fingerprint != day->stored.fingerprint) {
                day->reason = "its files have changed";
            } else if (!rm_state_has(run->runtime->env, settings->output, &stored->partial)) {
                day->reason = "its partial results are lost";
            } else {
                day->stored = *stored;
                day->reason = NULL;
            }
        }
    }
    if (!settings->reuses && rm_days_in_pass(run) < run->day_count)
        return rm_fail(err, ROWMILL_INVALID,
                       "the window has %zu days, and max.days.to.process allows %" PRId64
                       "; it takes reuse.previous.output to go in several passes",
                       run->day_count, settings->max_days);
    return ROWMILL_OK;
}

static rowmill_status add_term(rm_window_run *run, terms *to, const rm_stored_partial *partial,
                               bool subtracts, rowmill_error *err)
{
    rm_window_term term;

    RM_TRY(rm_stored_term(run, partial, run->arena, &term, err));
    term.subtracts = subtracts;
    term.is_total = partial == &run->state.total;
    RM_PUSH(to->items, to->count, run->arena, term);
    to->size += partial->seal.size;
    return ROWMILL_OK;
}

static bool has_left(const rm_stored_day *old, const rm_window_day *days, size_t count)
{
    for (size_t d = 0; old->is_in_total && d < count; d++)
        if (days[d].stored.partial.id == old->partial.id)
            return false;
    return old->is_in_total;
}

/* Leaves *out empty if the total cannot be brought up to date. */
static rowmill_status list_changes(rm_window_run *run, size_t count, rowmill_bytes shape,
                                   terms *out, rowmill_names *old_days, rowmill_error *err)
{
    const rm_window_state *state = &run->state;
    const rm_window_logic *logic = run->logic;
    const char *output = run->settings->output;
    terms changes = {0};

    if (!rm_state_has(run->runtime->env, output, &state->total) ||
        !rm_equal(state->total.shape, shape))
        return ROWMILL_OK;
    RM_TRY(add_term(run, &changes, &state->total, false, err));
    for (const rm_stored_day *old = state->days; old < state->days + state->day_count; old++) {
        if (!has_left(old, run->days, count))
            continue;
        if (!logic->subtracts || (logic->heeds_order && old->number >= run->span.start) ||
            !rm_state_has(run->runtime->env, output, &old->partial))
            return ROWMILL_OK;
        RM_TRY(add_term(run, &changes, &old->partial, true, err));
        RM_TRY(rm_add_name(run, old_days, rm_day_name(old->number).text, err));
    }
    for (const rm_window_day *day = run->days; day < run->days + count; day++) {
        if (day->stored.is_in_total)
            continue;
        if (logic->heeds_order && day->stored.number < state->end)
            return ROWMILL_OK;
        RM_TRY(add_term(run, &changes, &day->stored.partial, false, err));
    }
    *out = changes;
    return ROWMILL_OK;
}

static rowmill_status list_days(rm_window_run *run, const rm_window_day *days, size_t count,
                                terms *out, rowmill_error *err)
{
    for (size_t d = 0; d < count; d++)
        RM_TRY(add_term(run, out, &days[d].stored.partial, false, err));
    return ROWMILL_OK;
}

static rowmill_status choose_terms(rm_window_run *run, size_t count, rowmill_bytes shape,
                                   bool may_reuse, terms *out, rowmill_error *err)
{
    rowmill_names old_days = {0};
    terms changes = {0};

    run->pass.old_days = old_days;
    run->pass.reused_output = NULL;
    RM_TRY(list_days(run, run->days, count, out, err));
    if (may_reuse)
        RM_TRY(list_changes(run, count, shape, &changes, &old_days, err));
    if (changes.count == 0 || changes.size >= out->size)
        return ROWMILL_OK;
    *out = changes;
    run->pass.old_days = old_days;
    RM_NEED(run->pass.reused_output =
                rm_arena_copy(run->arena, rm_text(rm_result_folder(run, run->state.end).text)));

    return ROWMILL_OK;
}

static rowmill_status merge(rm_window_run *run, terms all, rowmill_bytes shape,
                            rm_window_result *result, rm_stored_partial *total, rowmill_error *err)
{
    rm_arena arena = {0};
    const rowmill_status status = rm_merge_terms(
        run, &(rm_lane){run->runtime, 0, &arena},
        (rm_window_merge){.shape = shape, .terms = all.items, .count = all.count, .result = result},
        total, err);

    rm_arena_free(&arena);
    return status;
}

rowmill_status rm_recompute(rm_window_run *run, const rm_window_day *days, size_t count,
                            const char **folder, rowmill_error *err)
{
    rm_window_result result;
    rm_window_day *fresh;
    rowmill_bytes shape;
    terms all = {0};

    RM_NEW(fresh, run->arena, count);
    for (size_t d = 0; d < count; d++)
        fresh[d] = (rm_window_day){.folders = days[d].folders, .reason = "it is verified"};
    RM_TRY(rm_read_days(run, fresh, count, err));
    for (size_t d = 0; d < count; d++)
        if (fresh[d].stored.fingerprint != days[d].stored.fingerprint)
            return rm_fail(err, ROWMILL_CONFLICT,
                           "%s changed before the result could be verified; run the job again",
                           days[d].folders.items->path);
    RM_TRY(rm_unite_days(run, fresh, count, &shape, err));
    RM_TRY(list_days(run, fresh, count, &all, err));
    RM_TRY(rm_stage_result(run, run->span.start, run->span.end, 1, &result, err));
    *folder = result.folder;
    return merge(run, all, shape, &result, NULL, err);
}

static rowmill_status is_current(const rm_window_run *run, bool *out, rowmill_error *err)
{
    const rm_window_state *state = &run->state;
    size_t in_total = 0;
    uint64_t result;

    *out = state->job && state->start == run->span.start && state->end == run->span.end;
    for (size_t s = 0; s < state->day_count; s++)
        in_total += state->days[s].is_in_total;
    for (size_t d = 0; d < run->day_count; d++)
        *out &= run->days[d].stored.is_in_total;
    RM_TRY(rm_result_fingerprint(run, run->span.end, &result, err));
    *out &= in_total == run->day_count && result && result == state->result;
    return ROWMILL_OK;
}

/* A pass that was cut short is published as a window of its own, unless a real one is there. */
static rowmill_status publish(rm_window_run *run, const rm_window_result *result,
                              rm_window_state *next, rowmill_error *err)
{
    const rm_path folder = rm_result_folder(run, next->end);
    uint64_t taken = 0;

    if (next->end != run->span.end)
        RM_TRY(rm_result_fingerprint(run, next->end, &taken, err));
    if (taken)
        return rm_write_counters(run, run->settings->output, run->settings->output, err);
    rm_count(run->runtime, "GROUPS_WRITTEN", (int64_t)result->rows);
    RM_TRY(rm_write_counters(run, result->folder, folder.text, err));
    RM_TRY(rm_publish_result(run, result, &next->result, err));
    return rm_apply_retention(run, &next->end, 1, next, err);
}

static rowmill_status remember(rm_window_run *run, size_t count, rm_window_state *next,
                               rowmill_error *err)
{
    if (run->settings->kind == ROWMILL_NON_INCREMENTAL)
        return ROWMILL_OK;
    for (size_t d = 0; d < run->day_count; d++) {
        run->days[d].stored.is_in_total = d < count;
        if (!run->days[d].reason)
            RM_PUSH(next->days, next->day_count, run->arena, run->days[d].stored);
    }
    const rowmill_status status = rm_save_state(run, next, err);
    if (status != ROWMILL_OK && run->pass.outputs.count)
        rm_error_prefix(
            err, "the result is in %s, but the state was not saved: ", run->pass.outputs.items[0]);
    return status;
}

static rowmill_status merge_window(rm_window_run *run, size_t count, rowmill_bytes shape,
                                   bool may_reuse, rm_window_state *next, rm_window_result *result,
                                   rowmill_error *err)
{
    const rm_window_logic *logic = run->logic;
    /* Without subtraction, a total serves only a window that grows. */
    const bool keeps_total =
        run->settings->kind == ROWMILL_COLLAPSING && logic->adds &&
        (logic->subtracts || count < run->day_count || run->settings->days == RM_UNSET);
    terms all = {0};

    RM_TRY(choose_terms(run, count, shape, may_reuse, &all, err));
    RM_TRY(rm_stage_result(
        run, next->start, next->end,
        rm_count_reducers(run, run->pass.reused_output ? run->state.total.seal.size : 0), result,
        err));
    return merge(run, all, shape, result, keeps_total ? &next->total : NULL, err);
}

static rowmill_status run_pass(rm_window_run *run, size_t count, rowmill_error *err)
{
    rm_window_state next = {.job = run->fingerprint,
                            .start = run->span.start,
                            .end = count < run->day_count ? run->days[count - 1].stored.number
                                                          : run->span.end};
    rm_window_result result;
    rowmill_bytes shape;

    rm_begin_pass(run);
    RM_TRY(rm_read_days(run, run->days, count, err));
    RM_TRY(rm_unite_days(run, run->days, count, &shape, err));
    const rm_figures counters = run->runtime->counters;
    rowmill_status status = merge_window(run, count, shape, true, &next, &result, err);
    if (status == ROWMILL_CONFLICT && run->pass.reused_output) {
        run->runtime->counters = counters;
        status = merge_window(run, count, shape, false, &next, &result, err);
    }
    RM_TRY(status);
    RM_TRY(publish(run, &result, &next, err));
    RM_TRY(remember(run, count, &next, err));
    return rm_end_pass(run, rm_day_name(next.end).text, err);
}

/* The days that a failed pass did read need not be read again. */
static rowmill_status salvage(rm_window_run *run, rowmill_error *err)
{
    rm_window_state next = run->state;

    next.job = run->fingerprint;
    next.day_count = 0;
    for (size_t s = 0; s < run->state.day_count; s++)
        if (run->state.days[s].is_in_total)
            RM_PUSH(next.days, next.day_count, run->arena, run->state.days[s]);
    const size_t kept = next.day_count;
    for (const rm_window_day *day = run->days; day < run->days + run->day_count; day++)
        if (!day->reason && !day->stored.is_in_total)
            RM_PUSH(next.days, next.day_count, run->arena, day->stored);
    return next.day_count > kept ? rm_save_state(run, &next, err) : ROWMILL_OK;
}

rowmill_status rm_collapse(rm_window_run *run, bool *is_done, rowmill_error *err)
{
    const size_t count = rm_days_in_pass(run);

    RM_TRY(is_current(run, is_done, err));
    if (*is_done)
        return ROWMILL_OK;
    const rowmill_status status = run_pass(run, count, err);
    if (status != ROWMILL_OK && status != ROWMILL_CORRUPT && !run->spares_state)
        salvage(run, &(rowmill_error){0});
    *is_done = count == run->day_count;
    return status;
}
