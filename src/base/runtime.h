/* What a job may use, and how it reports: threads, memory, progress, notes and counters. */
#ifndef RM_BASE_RUNTIME_H
#define RM_BASE_RUNTIME_H

#include "base/bytes.h"
#include "base/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

#define RM_THREADS_LIMIT 1024
#define RM_LEAST_MEMORY (64 * RM_MIB)
/* Parts of jobs may add counters until there are this many; the rest is for the library's own. */
#define RM_COUNTERS_LIMIT 120
#define RM_FIGURES_LIMIT 160
#define RM_FIGURE_NAME_LIMIT 95

/* Sums by name, in order of first mention. */
typedef struct rm_figures {
    size_t count;
    char names[RM_FIGURES_LIMIT][RM_FIGURE_NAME_LIMIT + 1];
    int64_t values[RM_FIGURES_LIMIT];
    bool of_part[RM_FIGURES_LIMIT]; /* it was reserved for a part of the job */
} rm_figures;

typedef struct rm_runtime {
    struct rm_env *env;
    const char *home; /* NULL for $ROWMILL_HOME, else ./rowmill-data */
    const char *temp_folder;
    unsigned threads;
    size_t memory;
    /* Either may be NULL. Calls come from any thread, one at a time. A stage ends with a call in
     * which `done` is `total`. */
    void (*progress)(void *listener, const char *stage, size_t done, size_t total);
    void (*note)(void *listener, const char *text);
    void *listener;
    atomic_bool cancelled; /* anyone may set it, a signal handler too */

    struct rm_cluster *cluster; /* if the job is spread over machines */
    struct rm_trace *trace;     /* while a job is being recorded */
    bool is_lane; /* it works within one task of the job, so its tasks are not traced */

    pthread_mutex_t mutex;
    rm_figures counters;
    rm_figures microseconds; /* by stage */
} rm_runtime;

/* Completes a runtime whose unset fields are zero, and lowers `threads` to what `memory` can feed.
 * `env` must be set. */
rowmill_status rm_runtime_start(rm_runtime *runtime, rowmill_error *err);

/* The bytes that each thread may hold for the task in hand. Together they are about half of the
 * budget; data that waits between stages gets rm_runtime_holding(). */
size_t rm_runtime_working(const rm_runtime *runtime);
size_t rm_runtime_holding(const rm_runtime *runtime);

/* rm_parallel_for, with progress, timing and cancellation. */
rowmill_status rm_run_stage(rm_runtime *runtime, const char *stage, size_t tasks, rm_parallel_fn fn,
                            void *context, rowmill_error *err);
rowmill_status rm_check_cancelled(const rm_runtime *runtime, rowmill_error *err);

void rm_count(rm_runtime *runtime, const char *counter, int64_t amount);
/* Makes sure that there is such a counter. False if there are too many already. */
bool rm_reserve_counter(rm_runtime *runtime, const char *counter);
int64_t rm_counter(rm_runtime *runtime, const char *counter);
void rm_note(rm_runtime *runtime, const char *format, ...) RM_PRINTF(2);

#endif
