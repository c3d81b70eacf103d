#include "base/parallel.h"

#include "base/bytes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct loop {
    rm_parallel_fn fn;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool stopped;
} loop;

typedef struct worker {
    loop *loop;
    unsigned number;
    pthread_t thread;
    size_t failed_at;
    rowmill_error err;
} worker;

static void *work(void *argument)
{
    worker *self = argument;
    loop *shared = self->loop;

    while (!shared->stopped) {
        const size_t index = shared->next++;
        if (index >= shared->count)
            break;
        if (shared->fn(shared->context, index, self->number, &self->err) != ROWMILL_OK) {
            self->failed_at = index;
            shared->stopped = true;
        }
    }
    return NULL;
}

rowmill_status rm_parallel_for(size_t count, unsigned threads, rm_parallel_fn fn, void *context,
                               rowmill_error *err)
{
    loop shared = {.fn = fn, .context = context, .count = count};
    const unsigned wanted = (unsigned)rm_clamp(count, 1, threads);
    worker *workers = calloc(wanted, sizeof *workers);
    unsigned started = 1;

    if (!workers)
        return rm_no_memory(err);
    for (unsigned i = 0; i < wanted; i++)
        workers[i] = (worker){.loop = &shared, .number = i, .failed_at = SIZE_MAX};
    /* If the system has no more threads to give, those that did start do all the work. */
    while (started < wanted &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);

    const worker *first = &workers[0];
    for (unsigned i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].failed_at < first->failed_at)
            first = &workers[i];
    }
    const rowmill_status status = first->failed_at == SIZE_MAX ? ROWMILL_OK : first->err.status;
    if (status != ROWMILL_OK)
        *err = first->err;
    free(workers);
    return status;
}
