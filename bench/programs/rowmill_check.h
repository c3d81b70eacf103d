#ifndef BENCH_ROWMILL_CHECK_H
#define BENCH_ROWMILL_CHECK_H

#include "common.h"

#include <rowmill/rowmill.h>

static rowmill_error err;

/* For calls that were given `&err`. */
static inline void check(rowmill_status status)
{
    if (status != ROWMILL_OK)
        fail("rowmill", err.message);
}

#endif
