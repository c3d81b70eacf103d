/* The history of jobs as one HTML page that has no scripts and loads nothing. An entry may have
 * been edited or written by another version, so any part of it may be missing or odd. */
#ifndef RM_CLI_JOB_PAGE_H
#define RM_CLI_JOB_PAGE_H

#include "base/json.h"

/* Start with a zeroed one. */
typedef struct rm_job_page {
    rm_buffer body;
    int64_t jobs, failed, rejected;
} rm_job_page;

void rm_job_page_add(rm_job_page *page, const rm_json *job);
/* Appends the whole page, and releases the body. */
void rm_job_page_finish(rm_job_page *page, const char *instance, rm_buffer *out);

/* The pictures, for those members of an entry. */
void rm_put_timeline(rm_buffer *out, const rm_json *json, bool job_failed);
void rm_put_calendar(rm_buffer *out, const rm_json *days);

#endif
