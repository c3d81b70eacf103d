/* A cmocka set-up for tests of jobs: a `job`, and three rows with a drink and two empty columns. */
#ifndef RM_TESTS_JOB_FIXTURE_H
#define RM_TESTS_JOB_FIXTURE_H

#include "support/api_fixture.h"

#include <rowmill/module.h>

static rowmill_job *job;

static inline int set_up(void **state)
{
    static const char *const rows[][2] = {{"a", "tea"}, {"b", "coffee"}, {"c", "tea"}};
    fixture *self = fixture_open(state, "(id STRING)",
                                 "FAMILY f (drink \"string\", copy \"string\", n \"long\")");

    for (size_t r = 0; r < RM_COUNT(rows); r++)
        assert_ok(rowmill_table_put(self->table, KEY(rows[r][0]), "drink",
                                    rowmill_string(rows[r][1]), ERR));
    assert_ok(rowmill_job_open(self->store, &job, ERR));
    return 0;
}

static inline int tear_down(void **state)
{
    rowmill_job_close(job);
    return fixture_close(state);
}

#endif
