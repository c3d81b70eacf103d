#include "fs/syncer.h"

/* Merely handing this much to the disk would hold its writer up. */
#define LARGE_FILE (4 * RM_MIB)

static rowmill_status sync_and_close(rm_file *file, rowmill_error *err)
{
    const rowmill_status status = rm_file_sync(file, err);

    rm_file_close(file);
    return status;
}

/* Under the mutex, which it lets go meanwhile. */
static void sync_oldest(rm_syncer *self)
{
    rm_file oldest = self->waiting[self->taken++ % RM_WAITING_FILES];
    rowmill_error err;

    pthread_mutex_unlock(&self->mutex);
    const rowmill_status status = sync_and_close(&oldest, &err);
    pthread_mutex_lock(&self->mutex);
    if (status != ROWMILL_OK && self->failure.status == ROWMILL_OK)
        self->failure = err;
}

static void *keep_syncing(void *context)
{
    rm_syncer *self = context;

    pthread_mutex_lock(&self->mutex);
    while (!self->is_ending) {
        if (self->taken < self->added)
            sync_oldest(self);
        else
            pthread_cond_wait(&self->changed, &self->mutex);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static rowmill_status unlock_with_outcome(rm_syncer *self, rowmill_error *err)
{
    const rowmill_status status = self->failure.status;

    if (status != ROWMILL_OK)
        *err = self->failure;
    pthread_mutex_unlock(&self->mutex);
    return status;
}

rowmill_status rm_syncer_add(rm_syncer *self, rm_file *file, rowmill_error *err)
{
    /* It would wait in memory. */
    if (file->remote)
        return sync_and_close(file, err);
    const bool is_large = file->written >= LARGE_FILE;
    const rowmill_status status = is_large ? ROWMILL_OK : rm_file_start_sync(file, err);
    if (status != ROWMILL_OK) {
        rm_file_close(file);
        return status;
    }
    pthread_mutex_lock(&self->mutex);
    while (self->added - self->taken == RM_WAITING_FILES)
        sync_oldest(self);
    self->waiting[self->added++ % RM_WAITING_FILES] = *file;
    *file = (rm_file){0};
    if (!self->has_thread && (is_large || self->added - self->taken >= RM_WAITING_FILES / 2))
        self->has_thread = pthread_create(&self->thread, NULL, keep_syncing, self) == 0;
    pthread_cond_signal(&self->changed);
    return unlock_with_outcome(self, err);
}

static void end_thread(rm_syncer *self)
{
    if (!self->has_thread)
        return;
    pthread_mutex_lock(&self->mutex);
    self->is_ending = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->mutex);
    pthread_join(self->thread, NULL);
    self->has_thread = self->is_ending = false;
}

rowmill_status rm_syncer_finish(rm_syncer *self, rowmill_error *err)
{
    end_thread(self);
    pthread_mutex_lock(&self->mutex);
    while (self->taken < self->added && self->failure.status == ROWMILL_OK)
        sync_oldest(self);
    return unlock_with_outcome(self, err);
}

void rm_syncer_close(rm_syncer *self)
{
    end_thread(self);
    while (self->taken < self->added)
        rm_file_close(&self->waiting[self->taken++ % RM_WAITING_FILES]);
}
