/* Reads days on executors. The coordinator lists their files, and sees that those stay as they are.
 * Where days are fewer than cores, each is cut into pieces of whole files, which are then
 * merged. */
#include "jobs/window/reading.h"

#include "base/machine.h"

typedef struct piece {
    size_t day;
    rm_folder_files files;
    rm_stored_partial partial;
    double seconds;
} piece;

typedef struct spreading {
    rm_window_run *run;
    rm_arena arena;
    rowmill_bytes shape;
    rm_window_day **days;
    rm_folder_files *listings; /* by day */
    size_t day_count;
    piece *pieces;
    size_t count;
} spreading;

static rowmill_status wire_files(rm_wire *wire, rm_folder_files *files, rm_arena *arena,
                                 rowmill_error *err)
{
    files->size = rm_wire_number(wire, files->size);
    RM_WIRE_LIST(wire, files->paths.items, files->paths.count, arena);
    RM_WIRE_LIST(wire, files->folders, files->paths.count, arena);
    for (size_t f = 0; f < files->paths.count; f++) {
        rm_dated_folder *folder =
            rm_wire_room(wire, (void *)files->folders[f], sizeof *folder, arena);

        RM_NEED(files->folders[f] = folder);
        files->paths.items[f] = rm_wire_text(wire, files->paths.items[f]);
        folder->day = (int64_t)rm_wire_number(wire, (uint64_t)folder->day);
        folder->input = rm_wire_number(wire, folder->input);
        folder->path = rm_wire_text(wire, folder->path);
    }
    return ROWMILL_OK;
}

static rowmill_status brief(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    spreading *self = context;

    (void)share;
    self->shape = rm_wire_bytes(wire, self->shape);
    RM_WIRE_LIST(wire, self->pieces, self->count, &self->arena);
    for (size_t p = 0; p < self->count; p++)
        RM_TRY(wire_files(wire, &self->pieces[p].files, &self->arena, err));
    return ROWMILL_OK;
}

static rowmill_status reduce_piece(void *context, size_t index, unsigned worker, rowmill_error *err)
{
    spreading *self = context;
    rm_window_run *run = self->run;
    piece *own = &self->pieces[index];
    const double started = rm_monotonic_seconds();
    rm_arena arena = {0};

    /* The stages within a day stay on its executor. */
    run->runtime->cluster = NULL;
    own->partial.shape = self->shape;
    const rowmill_status status = rm_reduce_files(run, &(rm_lane){run->runtime, worker, &arena},
                                                  &own->files, &own->partial, err);
    run->runtime->cluster = run->cluster;
    own->seconds = rm_monotonic_seconds() - started;
    if (status == ROWMILL_OK)
        own->partial.shape.data = rm_arena_copy(&self->arena, own->partial.shape);
    rm_arena_free(&arena);
    return status == ROWMILL_OK && !own->partial.shape.data ? rm_no_memory(err) : status;
}

static rowmill_status pool(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    spreading *self = context;

    for (piece *own = self->pieces + share.first; own < self->pieces + share.end; own++) {
        rm_stored_partial *partial = &own->partial;

        partial->id = rm_wire_number(wire, partial->id);
        rm_wire_plain(wire, &partial->seal, sizeof partial->seal);
        rm_wire_plain(wire, &own->seconds, sizeof own->seconds);
        partial->shape = rm_wire_bytes(wire, partial->shape);
        RM_NEED(partial->shape.data = rm_arena_copy(&self->arena, partial->shape));
    }
    return ROWMILL_OK;
}

rowmill_status rm_reading_errand(rm_window_run *run, rm_texts texts, void *context,
                                 rowmill_error *err)
{
    spreading *self = context ? context : &(spreading){.run = run};
    rm_stage stage =
        rm_stage_of("reading days", context ? self->count : RM_AS_BRIEFED, reduce_piece, self);

    (void)texts;
    for (size_t p = 0; p < self->count; p++)
        stage.size += self->pieces[p].files.size;
    rm_stage_join(&stage, (rm_party){self, .brief = brief, .pool = pool});
    return rm_spread(run->runtime, &stage, err);
}

static rowmill_status list_pieces(spreading *self, size_t most, rowmill_error *err)
{
    rm_env *env = self->run->runtime->env;

    self->count = 0;
    RM_NEW(self->listings, &self->arena, self->day_count);
    for (size_t d = 0; d < self->day_count; d++) {
        rm_folder_files *all = &self->listings[d];

        RM_TRY(rm_list_files(env, self->days[d]->folders, &self->arena, all, err));
        if (self->shape.data)
            all->fingerprint = self->days[d]->stored.fingerprint;
        rm_outwait_tick(env, all);
        const size_t files = all->paths.count, parts = rm_clamp(files, 1, most);
        for (size_t p = 0; p < parts; p++) {
            const size_t first = p * files / parts, count = (p + 1) * files / parts - first;
            const rm_folder_files some = {
                {first ? all->paths.items + first : all->paths.items, count},
                first ? all->folders + first : all->folders,
                .size = all->size / parts};
            RM_PUSH(self->pieces, self->count, &self->arena, ((piece){d, .files = some}));
        }
    }
    return ROWMILL_OK;
}

/* Sets *day to the first whose files have changed, or to NULL. */
static rowmill_status find_unsteady(spreading *self, const rm_window_day **day, rowmill_error *err)
{
    rm_folder_files after;

    *day = NULL;
    for (size_t d = 0; !*day && d < self->day_count; d++) {
        RM_TRY(rm_list_files(self->run->runtime->env, self->days[d]->folders, &self->arena, &after,
                             err));
        *day = after.fingerprint == self->listings[d].fingerprint ? NULL : self->days[d];
    }
    return ROWMILL_OK;
}

static bool shapes_agree(const spreading *self)
{
    for (const piece *own = self->pieces + 1; own < self->pieces + self->count; own++)
        if (own->day == own[-1].day && !rm_equal(own->partial.shape, own[-1].partial.shape))
            return false;
    return true;
}

static rowmill_status settle(spreading *self, const piece *pieces, size_t count, rowmill_error *err)
{
    rm_window_run *run = self->run;
    rm_stored_partial partial = pieces->partial;
    rm_window_term *terms;

    RM_NEW(terms, &self->arena, count);
    for (size_t p = 0; p < count; p++)
        RM_TRY(rm_stored_term(run, &pieces[p].partial, &self->arena, &terms[p], err));
    if (count > 1)
        RM_TRY(rm_merge_terms(
            run, &(rm_lane){run->runtime, 0, &self->arena},
            (rm_window_merge){.shape = partial.shape, .terms = terms, .count = count}, &partial,
            err));
    return rm_settle_day(run, self->days[pieces->day], partial, !self->shape.data,
                         self->listings[pieces->day].fingerprint, pieces->seconds, err);
}

static rowmill_status read_days(spreading *self, rowmill_error *err)
{
    rm_window_run *run = self->run;
    const rm_figures counters = run->runtime->counters;
    const rm_window_day *unsteady;
    rowmill_error failure;

    /* The limit on rejects is for a whole day. */
    size_t most =
        run->job->code.input.max_rejects
            ? 1
            : rm_divide_up(rm_job_width(&(rm_runtime){.cluster = run->cluster}), self->day_count);
    for (int tries = 1;; run->runtime->counters = counters) {
        RM_TRY(list_pieces(self, most, err));
        const rowmill_status status =
            rm_run_errand(run, rm_reading_errand, (rm_texts){0}, self, &failure);
        RM_TRY(find_unsteady(self, &unsteady, err));
        if (status == ROWMILL_CANCELLED || (status != ROWMILL_OK && !unsteady))
            return (*err = failure).status;
        if (unsteady && (self->shape.data || tries++ == RM_DAY_TRIES))
            return rm_day_is_unsteady(unsteady, err);
        if (!unsteady && shapes_agree(self))
            break;
        /* Types hold for all of a day's files, so one executor has to see them all. */
        most = unsteady ? most : 1;
    }
    for (size_t first = 0, end = 0; first < self->count; first = end) {
        while (end < self->count && self->pieces[end].day == self->pieces[first].day)
            end++;
        RM_TRY(settle(self, self->pieces + first, end - first, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_spread_days(rm_window_run *run, rm_window_day **days, size_t count,
                              rowmill_bytes shape, rowmill_error *err)
{
    spreading self = {.run = run, .shape = shape, .days = days, .day_count = count};
    const rowmill_status status = read_days(&self, err);

    run->logic->rest(run->logic);
    rm_arena_free(&self.arena);
    return status;
}
