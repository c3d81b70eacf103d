/* The rows that a job's first part is run for, from a table or from files, as tasks. */
#ifndef RM_JOBS_JOB_INPUT_H
#define RM_JOBS_JOB_INPUT_H

#include "host/file_feed.h"
#include "host/resources.h"
#include "host/table_feed.h"
#include "jobs/user_job.h"

/* Start one with the first four fields, and the rest zero. */
typedef struct rm_job_input {
    const rm_user_job *job;
    rm_hosting *hosting;
    const rm_part *part;
    rm_input *files; /* NULL for the job's table */

    size_t tasks;
    uint64_t expected_rows;

    rm_arena arena;
    size_t pieces; /* splits or ranges */
    rm_snapshot *snapshot;
    rm_table_request table_request;
    rm_ranges ranges;
    rm_table_feed *table_feeds;
    rm_file_request file_request;
    rm_file_feed *file_feeds;
    rm_table_read captures;
    rm_source *capture_source;
    rm_resource_feed *resource_feeds;
} rm_job_input;

/* With `short_tasks`, there are as many as can be: for output that waits for its turn. Close the
 * input even after a failure. */
rowmill_status rm_job_input_open(rm_job_input *self, bool short_tasks, rowmill_error *err);
/* Reads the files without running anything, to find out now if their types were guessed wrong. */
rowmill_status rm_job_input_rehearse(rm_job_input *self, rowmill_error *err);
/* The stage whose tasks are those of the input. */
rm_stage rm_job_input_stage(rm_job_input *self, rm_parallel_fn fn, void *context);
/* A task that has yet to get its sink. */
rm_task rm_job_input_task(const rm_job_input *self, size_t number, unsigned worker);
/* Runs it, from start to end. */
rowmill_status rm_job_input_run(rm_job_input *self, rm_task *task, rowmill_error *err);
/* After the last task: counts the rows, writes the rejects, and gives back memory. */
rowmill_status rm_job_input_finish(rm_job_input *self, rowmill_error *err);
void rm_job_input_close(rm_job_input *self);

#endif
