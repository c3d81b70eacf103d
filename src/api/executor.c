/* A program as an executor, for the parts that it has handed to a command. */
#include "api/job.h"

#include "cli/engine.h"
#include "cluster/executor.h"

#include <stdio.h>
#include <unistd.h>

static rm_call call;

void rowmill_executor_run(const char *const *arguments, const rowmill_step *parts,
                          size_t part_count)
{
    const rm_texts words = rm_texts_of(arguments);
    const size_t flags = words.count > 0;
    rowmill_error err;

    if (rm_take_parts(&call, &(rowmill_command){.parts = parts, .part_count = part_count}, &err) ==
        ROWMILL_OK)
        _exit(rm_executor_main(&call, (int)(words.count - flags), (char **)words.items + flags));
    fprintf(stderr, "rowmill: %s\n", err.message);
    _exit(1);
}

void rowmill_executor_fail(rowmill_bytes detail)
{
    rowmill_error err;

    rm_put_bytes(&call.runtime.cluster->detail, detail);
    rm_executor_give_up(&call.runtime,
                        rm_fail(&err, ROWMILL_BAD_DATA, "a part has failed on an executor"), &err);
}

rowmill_bytes rowmill_job_failure_detail(const rowmill_job *job)
{
    return job->call.detail;
}
