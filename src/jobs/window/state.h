/* What a window job remembers, in a hidden folder under its output: one list of days, and the files
 * of partial results that the list names. All of it can be made again from the input. */
#ifndef RM_JOBS_WINDOW_STATE_H
#define RM_JOBS_WINDOW_STATE_H

#include "engine/partial.h"
#include "jobs/window/turn.h"

/* As the fingerprint of a day's own result: retention has removed it. */
#define RM_RETIRED UINT64_MAX

typedef struct rm_stored_partial {
    uint64_t id; /* 0 if there is none */
    rm_partial_seal seal;
    rowmill_bytes shape;
} rm_stored_partial;

typedef struct rm_stored_day {
    int64_t number;
    uint64_t fingerprint; /* of its files */
    rowmill_bytes own_shape;
    rm_stored_partial partial;
    bool is_in_total;
    uint64_t result; /* for a preserving job, the fingerprint of its folder */
} rm_stored_day;

typedef struct rm_window_state {
    uint64_t job;        /* a fingerprint; 0 if there was no state */
    rm_stored_day *days; /* made by RM_PUSH. One may be there in several versions. */
    size_t day_count;
    /* The latest result of a collapsing job, and the sum of the days `is_in_total`. */
    int64_t start, end;
    uint64_t result;
    rm_stored_partial total;
    uint64_t table; /* a fingerprint of what was last stored in a table */
} rm_window_state;

rm_path rm_state_folder(const char *output);
rm_path rm_state_partial_path(const char *output, uint64_t id);

/* State that is missing or damaged comes out zeroed. Of the days, none is checked. */
rowmill_status rm_state_load(rm_env *env, const char *output, rm_arena *arena, rm_window_state *out,
                             rowmill_error *err);
rowmill_status rm_state_save(rm_env *env, const char *output, const rm_window_state *state,
                             rowmill_error *err);
/* Whether its file is there, with the right size. */
bool rm_state_has(rm_env *env, const char *output, const rm_stored_partial *partial);
/* Removes all that `state` does not name. */
void rm_state_sweep(const rm_turn *turn, const rm_window_state *state);

#endif
