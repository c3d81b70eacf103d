/* What a window job computes. The rest of this folder decides which days to read and what to merge,
 * and keeps the files; the logic turns a day into partial results, and those into a result.
 *
 * Days may differ in their shape, such as the types that were inferred. Each is first read in its
 * own, and again if the window's days have another in common. Shapes are bytes that only the logic
 * understands; where there is just one, it is empty. */
#ifndef RM_JOBS_WINDOW_LOGIC_H
#define RM_JOBS_WINDOW_LOGIC_H

#include "engine/partial.h"
#include "host/hosting.h"
#include "jobs/window/days.h"
#include "jobs/window/result.h"

/* Days are reduced at the same time, each with some of the job's threads. */
typedef struct rm_lane {
    rm_runtime *runtime;
    unsigned first_worker; /* among all of the job's */
    rm_arena *arena;       /* lasts until the day is done */
} rm_lane;

typedef struct rm_window_term {
    const char *path;
    rm_partial_seal seal;
    bool is_total; /* of an earlier merge; it then comes first */
    bool subtracts;
} rm_window_term;

typedef struct rm_window_merge {
    rowmill_bytes shape;
    const rm_window_term *terms; /* the subtracted ones before the added, each oldest first */
    size_t count;
    rowmill_bytes start, limit; /* of a slice of the keys, as in rm_partial_runs */
    /* Either may be NULL. Without a result, the terms are one day, and so is what is written. */
    rm_partial_writer *total;
    rm_window_result *result;
    /* The logic may set it: no later result can be derived from `total`. If it is this one that
     * cannot be derived from the first term, the merge also fails, with ROWMILL_CONFLICT. */
    bool is_total_void;
} rm_window_merge;

typedef struct rm_window_logic rm_window_logic;

struct rm_window_logic {
    /* Of all that results depend on, beside the days' files; 0 if that cannot be known. */
    uint64_t fingerprint;
    bool adds, subtracts; /* what can be done to a total */
    bool heeds_order;     /* a total takes only days that are later than its own */
    bool merges_each_day; /* its partial results are to be merged alone, however few the runs */
    bool ends_parts;      /* it does something at the end of each part of a result */
    /* Of a result's fields, where Avro may spell them otherwise; else none. */
    rm_texts field_names;
    uint32_t key_count; /* of a result's fields, from the first */

    /* If *shape has no data, it is set to the day's own. */
    rowmill_status (*reduce)(rm_window_logic *self, const rm_lane *lane,
                             const rm_folder_files *files, rowmill_bytes *shape,
                             rm_partial_writer *out, rowmill_error *err);
    /* The common shape of some days, oldest first. */
    rowmill_status (*unite)(rm_window_logic *self, const rowmill_bytes *shapes, size_t count,
                            rm_arena *arena, rowmill_bytes *out, rowmill_error *err);
    rowmill_status (*merge)(rm_window_logic *self, const rm_lane *lane, rm_window_merge *merge,
                            rowmill_error *err);
    /* May be NULL. The Arrow types of a result's fields, by its days' own shapes. */
    rowmill_status (*arrow_types)(rm_window_logic *self, const rowmill_bytes *shapes, size_t count,
                                  rm_arena *arena, const rm_arrow_type **out, rowmill_error *err);
    /* Gives back the memory that it keeps from one day to the next. */
    void (*rest)(rm_window_logic *self);
    void (*close)(rm_window_logic *self);
};

typedef enum rm_window_role {
    RM_ROLE_MAPPER,
    RM_ROLE_COMBINER,
    RM_ROLE_REDUCER,
    RM_ROLE_MERGER,
    RM_ROLE_OLD_MERGER,
    RM_ROLES
} rm_window_role;

extern const rowmill_part_kind rm_role_kinds[RM_ROLES];

/* A job has either `by` and `aggregates`, or parts. */
typedef struct rm_window_code {
    const char *name;       /* or NULL */
    rm_input_options input; /* without paths */
    rm_texts by, aggregates;
    rm_part_choice parts[RM_ROLES];
    const char *module;         /* or NULL; it fills the roles that `parts` leaves open */
    rm_hosting_options hosting; /* without settings, which are the job's other properties */
} rm_window_code;

/* Their arguments must outlive the logic. Close *out even after a failure, unless it is NULL. */
rowmill_status rm_aggregate_logic_open(rm_runtime *runtime, const rm_window_settings *settings,
                                       const rm_window_code *code, rm_window_logic **out,
                                       rowmill_error *err);
rowmill_status rm_module_logic_open(rm_runtime *runtime, const rm_window_settings *settings,
                                    const rm_window_code *code, rm_window_logic **out,
                                    rowmill_error *err);

/* The terms' runs of one table. */
rowmill_status rm_window_runs(rm_env *env, const rm_window_merge *merge, uint32_t table,
                              rm_arena *arena, rm_partial_runs *out, rowmill_error *err);

#endif
