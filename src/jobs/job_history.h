/* The record of the jobs that ran: a small JSON file for each, in HOME/jobs/INSTANCE. It is kept
 * on a best-effort basis, and nothing else depends on it. */
#ifndef RM_JOBS_JOB_HISTORY_H
#define RM_JOBS_JOB_HISTORY_H

#include "base/json.h"
#include "fs/file.h"
#include "host/hosting.h"

/* For each instance. */
#define RM_JOBS_KEPT 1000

/* The job may complete it as it runs. */
typedef struct rm_job_entry {
    const char *kind;     /* such as "import" */
    const char *subject;  /* the table or file that it is about; may be NULL */
    const char *instance; /* NULL for the default one */
    rm_settings configuration;
} rm_job_entry;

typedef rowmill_status (*rm_job_fn)(void *context, rowmill_error *err);

/* Runs a job and records it, with what it added to the runtime's counters and timings. It returns
 * what the job does. A wrong call (ROWMILL_INVALID) is no job, and no home is ever made. */
rowmill_status rm_run_recorded(rm_runtime *runtime, const rm_job_entry *entry, rm_job_fn job,
                               void *context, rowmill_error *err);

/* Appends `"counters":{...},"stage_seconds":{...}`. */
void rm_put_figures(rm_buffer *out, const rm_figures *counters, const rm_figures *microseconds);

/* The ids of an instance's jobs, in the order in which they started. */
rowmill_status rm_list_jobs(rm_runtime *runtime, const char *instance, rm_arena *arena,
                            rm_listing *out, rowmill_error *err);
/* For one of those. *out is NULL if it is gone, or not written in full. */
rowmill_status rm_read_job(rm_runtime *runtime, const char *instance, const char *id,
                           rm_arena *arena, rm_json **out, rowmill_error *err);
rowmill_status rm_forget_jobs(rm_runtime *runtime, const char *instance, rowmill_error *err);

#endif
