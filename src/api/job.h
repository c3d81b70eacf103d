/* What the ways to launch a job share. */
#ifndef RM_API_JOB_H
#define RM_API_JOB_H

#include "api/api.h"
#include "api/printout.h"
#include "cli/command.h"

struct rowmill_job {
    rm_call call; /* its runtime serves every run, and the rest the latest command */
    rm_printout *printout;
    rm_buffer warnings;
    rm_arena report; /* of the latest window */
    rowmill_window_report window;
};

/* Forgets the latest run. */
void rm_job_restart(rowmill_job *job);

/* Of a list that ends with NULL, or is NULL. */
static inline rm_texts rm_texts_of(const char *const *list)
{
    rm_texts texts = {(const char **)list, 0};

    while (list && list[texts.count])
        texts.count++;
    return texts;
}

rowmill_status rm_take_step(rowmill_step step, rowmill_part_kind kind, rm_arena *arena,
                            rm_part_choice *out, rowmill_error *err);
/* Hands the call those of the command. */
rowmill_status rm_take_parts(rm_call *call, const rowmill_command *command, rowmill_error *err);

#endif
