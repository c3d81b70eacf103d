/* What the files behind window.h share. */
#ifndef RM_JOBS_WINDOW_RUN_H
#define RM_JOBS_WINDOW_RUN_H

#include "cluster/stage.h"
#include "jobs/window/state.h"
#include "jobs/window/window.h"

/* A day of the window that has a folder. */
typedef struct rm_window_day {
    rm_stored_day stored;
    rm_dated_folders folders;
    uint64_t size;      /* of its files */
    const char *reason; /* why it has to be read; NULL if it need not, or has been */
    bool was_read;      /* in the pass in hand */
} rm_window_day;

typedef struct rm_window_run {
    rm_runtime *runtime;
    rm_cluster *cluster; /* which the runtime has only during an errand */
    const rm_window_job *job;
    const rm_window_settings *settings;
    rm_window_logic *logic;
    rm_arena *arena;
    pthread_mutex_t mutex; /* for that, while days are read */
    rowmill_window_report *report;
    rm_turn turn;
    rm_window_span span;
    rm_window_day *days;
    size_t day_count;
    uint64_t fingerprint;    /* of the job */
    rm_window_state state;   /* as it was last saved, or empty if that is of no use */
    const char *fresh_start; /* why it is empty */
    /* The state on disk is another job's, or was set aside. Only success replaces it. */
    bool spares_state;

    /* Of the pass in hand. */
    rowmill_window_pass pass;
    rm_figures counters_before;
    rm_task_times map_times, reduce_times;
    int64_t started_ms;
} rm_window_run;

/* The two kinds of job. Each first gives the days their reasons. */
rowmill_status rm_plan_collapsing(rm_window_run *run, rowmill_error *err);
rowmill_status rm_plan_preserving(rm_window_run *run, rowmill_error *err);
/* One pass, if there is anything to do. *is_done says that no other is needed. */
rowmill_status rm_collapse(rm_window_run *run, bool *is_done, rowmill_error *err);
rowmill_status rm_preserve(rm_window_run *run, bool *is_done, rowmill_error *err);
/* Reduces the days, whatever is known of them, to a result in a new folder. */
rowmill_status rm_recompute(rm_window_run *run, const rm_window_day *days, size_t count,
                            const char **folder, rowmill_error *err);

/* How many days, from the first, hold no more of those to be read than one pass may take. */
size_t rm_days_in_pass(const rm_window_run *run);
/* Reads the days that have a reason, each in its own shape. */
rowmill_status rm_read_days(rm_window_run *run, rm_window_day *days, size_t count,
                            rowmill_error *err);
/* Finds their common shape, and reads those again that are in another. */
rowmill_status rm_unite_days(rm_window_run *run, rm_window_day *days, size_t count,
                             rowmill_bytes *shape, rowmill_error *err);
/* Has the logic merge the terms. With `total`, that gets a new file of partial results. */
rowmill_status rm_merge_terms(rm_window_run *run, const rm_lane *lane, rm_window_merge merge,
                              rm_stored_partial *total, rowmill_error *err);
/* Whether that is worth handing to executors, and the step that does so in place of the logic's. */
bool rm_merge_is_spread(const rm_window_run *run, const rm_window_merge *merge);
rowmill_status rm_spread_merge(rm_window_run *run, rm_window_merge *merge, rowmill_error *err);
rowmill_status rm_stored_term(const rm_window_run *run, const rm_stored_partial *partial,
                              rm_arena *arena, rm_window_term *out, rowmill_error *err);
/* From the sizes of the days that were read and of an earlier total. */
size_t rm_count_reducers(const rm_window_run *run, uint64_t previous_size);

/* Where the result goes of a window that ends on the day, or in a preserving job of the day. */
rm_path rm_result_folder(const rm_window_run *run, int64_t day);
/* 0 if there is no such folder. */
rowmill_status rm_result_fingerprint(const rm_window_run *run, int64_t day, uint64_t *out,
                                     rowmill_error *err);
/* A result with a new, hidden folder. */
rowmill_status rm_stage_result(rm_window_run *run, int64_t start, int64_t end, size_t parts,
                               rm_window_result *out, rowmill_error *err);
/* Moves it into its place, and gives its fingerprint. */
rowmill_status rm_publish_result(rm_window_run *run, const rm_window_result *result,
                                 uint64_t *fingerprint, rowmill_error *err);
rowmill_status rm_remove_result(rm_window_run *run, int64_t day, rowmill_error *err);
/* Removes the results that retention does not keep. `written` are those of this pass, oldest first.
 * It marks them in the days of `state`. */
rowmill_status rm_apply_retention(rm_window_run *run, const int64_t *written, size_t count,
                                  rm_window_state *state, rowmill_error *err);

void rm_begin_pass(rm_window_run *run);
/* Writes the counters file, into `folder` unless the settings name another. `shown` is what that
 * folder will be called. */
rowmill_status rm_write_counters(rm_window_run *run, const char *folder, const char *shown,
                                 rowmill_error *err);
/* Adds the pass to the report, under the job's name and the suffix. */
rowmill_status rm_end_pass(rm_window_run *run, const char *suffix, rowmill_error *err);
rowmill_status rm_add_name(rm_window_run *run, rowmill_names *names, const char *name,
                           rowmill_error *err);
rowmill_status rm_add_step(rm_window_run *run, int64_t day, const char *action, const char *reason,
                           rowmill_error *err);
rowmill_status rm_save_state(rm_window_run *run, const rm_window_state *state, rowmill_error *err);

/* Stores the window's result in the job's table, unless it is the last thing stored there. */
rowmill_status rm_store_result(rm_window_run *run, rowmill_error *err);

/* A step that has stages for executors. These get the same texts and the window's end, but a NULL
 * context. */
typedef rowmill_status rm_errand_fn(rm_window_run *run, rm_texts texts, void *context,
                                    rowmill_error *err);
typedef rm_errand_fn *rm_errand;

rm_errand_fn rm_reading_errand, rm_merging_errand, rm_clearing_errand, rm_storing_errand,
    rm_printing_errand, rm_comparing_errand;

/* An executor gives NULL, and runs the errand that its coordinator is on. */
rowmill_status rm_run_errand(rm_window_run *run, rm_errand errand, rm_texts texts, void *context,
                             rowmill_error *err);

#endif
