/* The triple store connector: the host's side of rowmill/triples.h. */
#ifndef RM_HOST_TRIPLES_H
#define RM_HOST_TRIPLES_H

#include "cluster/stage.h"
#include "host/task.h"

/* Before the first task: checks the settings that choose the store. */
rowmill_status rm_start_triples(rm_hosting *hosting, rowmill_error *err);
/* For a stage whose tasks may write triples. */
rm_party rm_triples_as_party(rm_hosting *hosting);
/* Between attempts at the job: forgets what has been written. */
void rm_discard_triples(rm_hosting *hosting);
/* Once the tasks have succeeded: commits or sends what they wrote, if anything, and counts it as
 * TRIPLES_WRITTEN. `operation` is for the table's log. Call it before the job's own commit, after
 * which a second run might skip the input. */
rowmill_status rm_commit_triples(rm_hosting *hosting, const char *operation, rowmill_error *err);
/* From then on, parts are refused the store. */
void rm_close_triples(rm_hosting *hosting);

/* At the end of a task that has gone as `status` says; it returns that, or a new failure. */
rowmill_status rm_end_task_triples(rm_task *task, rowmill_status status, rowmill_error *err);

/* For the host's table. */
rowmill_term rm_host_literal_of(rowmill_task *shared, const rowmill_value *value);
rowmill_status rm_host_write_triple(rowmill_task *shared, const rowmill_term *subject,
                                    const rowmill_term *predicate, const rowmill_term *object);
rowmill_status rm_host_write_rdf(rowmill_task *shared, rowmill_bytes text, const char *format,
                                 rowmill_bytes base);
rowmill_status rm_host_settle_triples(rowmill_task *shared, bool keep);
rowmill_status rm_host_sparql(rowmill_task *shared, const char *query, rowmill_answer *answer);
const char *rm_host_sparql_term(rowmill_task *shared, const rowmill_term *term);

#endif
