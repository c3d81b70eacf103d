/* What fuzz targets share. */
#ifndef RM_TESTS_FUZZ_H
#define RM_TESTS_FUZZ_H

#include "base/arena.h"

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* Gives the input to `fn`, with an empty arena. A refusal is no finding. */
static inline int try_in_arena(rowmill_status (*fn)(rowmill_bytes, rm_arena *, rowmill_error *),
                               const uint8_t *data, size_t size)
{
    static rm_arena arena;
    rowmill_error err;

    rm_arena_reset(&arena);
    fn(rm_bytes((const char *)data, size), &arena, &err);
    return 0;
}

#endif
