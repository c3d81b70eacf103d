/* A home of its own for a fuzz target that makes tables. */
#ifndef RM_TESTS_SCRATCH_HOME_H
#define RM_TESTS_SCRATCH_HOME_H

#include "../support/round_trip.h"
#include "fuzz.h"

#include <stdio.h>

static inline void open_home(rm_runtime *runtime)
{
    static rm_path home;
    rowmill_error err;

    /* In memory, since a disk would take most of each run's time. */
    home = rm_path_of("/dev/shm/rowmill-fuzz-XXXXXX");
    REQUIRE(mkdtemp(home.text) && start_scratch_runtime(runtime, home.text, &err) == ROWMILL_OK);
}

/* If there is a table `t` by now, its layout must come back from its dumps. */
static inline void check_and_remove_home(rm_runtime *runtime)
{
    rowmill_error err;
    const rowmill_status status = check_round_trips(runtime, "t", &err);

    if (status != ROWMILL_OK && status != ROWMILL_NOT_FOUND) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
    REQUIRE(rm_fs_remove_tree(runtime->env, runtime->home, &err) == ROWMILL_OK);
}

#endif
