/* Reads the command line of produce, gather, pivot or mapreduce, in Rowmill's spelling or
 * Kiji's. */
#ifndef RM_CLI_JOB_REQUEST_H
#define RM_CLI_JOB_REQUEST_H

#include "cli/job_flags.h"
#include "jobs/user_job.h"

typedef struct rm_job_request {
    rm_user_job job;
    rm_table target; /* which the caller closes, even after a failure */
    bool is_regex;   /* the producer is the stock one */
} rm_job_request;

/* `out` is zeroed, but for `job.kind`. A table that is read becomes `call->table`. */
rowmill_status rm_read_job_request(rm_call *call, rm_job_request *out, rowmill_error *err);
/* Two of its steps, for a job whose kind and settings are known. */
rowmill_status rm_read_job_source(rm_call *call, rm_user_job *job, rowmill_error *err);
rowmill_status rm_read_job_destination(rm_call *call, rm_job_request *request, rowmill_error *err);

#endif
