#include "jobs/window/turn.h"

#include "base/hash.h"
#include "jobs/window/state.h"
#include "store/remote_log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define POLL_US 10000
#define MOST_POLLS_BETWEEN_CLAIMS 400U
#define PATIENCE_MS 60000
#define RENEWALS_PER_PATIENCE 6
/* The first is written once, so nothing brings it back when it is removed. */
#define CLAIM "claim"
#define RENEWAL "renewal"

static rowmill_status try_lock(rm_turn *self, bool *is_ours, rowmill_error *err)
{
    const rm_path folder = rm_state_folder(self->output),
                  path = rm_path_of("%s/" RM_TURN_LOCK, folder.text);
    rowmill_status status = rm_file_open(self->env, path.text, RM_OPEN_OVERWRITE, &self->lock, err);

    if (status == ROWMILL_NOT_FOUND) {
        RM_TRY(rm_fs_make_folders(self->env, folder.text, err));
        status = rm_file_open(self->env, path.text, RM_OPEN_OVERWRITE, &self->lock, err);
    }
    RM_TRY(status);
    status = rm_file_lock(&self->lock, RM_LOCK_EXCLUSIVE, err);
    *is_ours = status == ROWMILL_OK;
    return status == ROWMILL_CONFLICT || status == ROWMILL_NOT_FOUND ? ROWMILL_OK : status;
}

static rm_path lease_path(const rm_turn *self, const char *name)
{
    return rm_path_of("%s/" RM_TURN_LEASES "/%s", rm_state_folder(self->output).text, name);
}

static rm_path own_path(const rm_turn *self, const char *kind)
{
    return lease_path(self, rm_path_of("%016" PRIx64 ".%s", self->id, kind).text);
}

/* By the server's clock; 0 if the run has no file. */
static int64_t last_heard_ms(const rm_listing *files, uint64_t id)
{
    int64_t latest = 0;

    for (size_t f = 0; f < files->count; f++)
        if (strtoull(files->names[f], NULL, 16) == id)
            latest = RM_MAX(latest, files->infos[f].changed_ns / 1000000);
    return latest;
}

/* Each run writes its claim before it looks for others, so no two can both find none. */
static rowmill_status try_lease(rm_turn *self, rm_arena *arena, bool *is_ours, rowmill_error *err)
{
    rm_listing files;

    self->id = rm_random_id() | 1;
    RM_TRY(rm_fs_replace(self->env, own_path(self, CLAIM).text, rm_text(CLAIM), err));
    RM_TRY(rm_fs_list(self->env, lease_path(self, "").text, arena, &files, err));
    const int64_t now = last_heard_ms(&files, self->id);
    *is_ours = now != 0;
    for (size_t f = 0; now && f < files.count; f++) {
        const uint64_t id = strtoull(files.names[f], NULL, 16);
        if (id == self->id)
            continue;
        if (now - last_heard_ms(&files, id) >= self->patience_ms)
            RM_TRY(rm_fs_remove(self->env, lease_path(self, files.names[f]).text, err));
        else if (strstr(files.names[f], CLAIM))
            *is_ours = false;
    }
    return ROWMILL_OK;
}

static void *renew(void *context)
{
    rm_turn *self = context;
    rowmill_error ignored;
    struct timespec next;

    for (;;) {
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += RM_MAX(self->patience_ms / RENEWALS_PER_PATIENCE / 1000, 1);
        if (pthread_mutex_timedlock(&self->running, &next) == 0)
            break;
        self->was_renewed = true;
        rm_fs_replace(self->env, own_path(self, RENEWAL).text, rm_text(RENEWAL), &ignored);
    }
    pthread_mutex_unlock(&self->running);
    return NULL;
}

static rowmill_status start_renewing(rm_turn *self, rowmill_error *err)
{
    pthread_mutex_lock(&self->running);
    if ((self->is_renewing = pthread_create(&self->renewer, NULL, renew, self) == 0))
        return ROWMILL_OK;
    pthread_mutex_unlock(&self->running);
    return rm_fail(err, ROWMILL_NO_MEMORY, "cannot start a thread");
}

/* Runs that find each other's claims all give way, and try again at different times. */
static rowmill_status give_way(rm_runtime *runtime, rm_turn *self, unsigned tries,
                               rowmill_error *err)
{
    const unsigned most = self->id ? RM_MIN(20 * tries, MOST_POLLS_BETWEEN_CLAIMS) : 1;

    rm_turn_end(self);
    if (tries == 1)
        rm_note(runtime, "waiting for another run on %s to end", self->output);
    for (uint64_t polls = 1 + rm_random_id() % most; polls; polls--) {
        usleep(POLL_US);
        RM_TRY(rm_check_cancelled(runtime, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_turn_take(rm_runtime *runtime, const char *output, rm_turn *turn,
                            rowmill_error *err)
{
    const bool is_remote = rm_is_remote(output);

    *turn = (rm_turn){.env = runtime->env, .output = output, .running = PTHREAD_MUTEX_INITIALIZER};
    if (is_remote)
        RM_TRY(rm_remote_lease_ms(&turn->patience_ms, err));
    turn->patience_ms = RM_MIN(turn->patience_ms, PATIENCE_MS);
    for (unsigned tries = 1;; tries++) {
        rm_arena arena = {.small_pages = true};
        bool is_ours = false;
        const rowmill_status status =
            is_remote ? try_lease(turn, &arena, &is_ours, err) : try_lock(turn, &is_ours, err);

        rm_arena_free(&arena);
        RM_TRY(status);
        if (is_ours)
            return is_remote ? start_renewing(turn, err) : ROWMILL_OK;
        RM_TRY(give_way(runtime, turn, tries, err));
    }
}

rowmill_status rm_turn_check(const rm_turn *turn, rowmill_error *err)
{
    rm_file_info info;
    const rowmill_status status =
        turn->id ? rm_fs_stat(turn->env, own_path(turn, CLAIM).text, &info, err) : ROWMILL_OK;

    if (status != ROWMILL_NOT_FOUND)
        return status;
    return rm_fail(err, ROWMILL_IO,
                   "this run lost its turn on %s, as after a long stall; run it again",
                   turn->output);
}

void rm_turn_end(rm_turn *turn)
{
    rowmill_error ignored;

    if (turn->is_renewing) {
        pthread_mutex_unlock(&turn->running);
        pthread_join(turn->renewer, NULL);
    }
    if (turn->id)
        rm_fs_remove(turn->env, own_path(turn, CLAIM).text, &ignored);
    if (turn->was_renewed)
        rm_fs_remove(turn->env, own_path(turn, RENEWAL).text, &ignored);
    rm_file_close(&turn->lock);
    turn->id = 0;
    turn->is_renewing = turn->was_renewed = false;
}
