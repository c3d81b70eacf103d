/* Random vectors, of shapes that reach every encoding. */
#ifndef RM_TESTS_VECTORS_H
#define RM_TESTS_VECTORS_H

#include "support/unit.h"

#include "data/vector.h"

/* Fails the test, with the message, unless a call that was given `&err` succeeds. */
#define ASSERT_OK(call)                  \
    do {                                 \
        rowmill_error err;               \
        if ((call) != ROWMILL_OK)        \
            fail_msg("%s", err.message); \
    } while (0)

/* From 1 to `most`, and small as often as large. */
uint32_t random_count(unit_random *random, uint32_t most);
/* All rows are present. Text may have codes. */
rm_vector random_vector(unit_random *random, rm_type type, uint32_t count, rm_arena *arena);
/* Leaves the rows as they are, or makes some or all null or, with `absent`, absent. */
void randomise_states(unit_random *random, rm_vector *vector, bool absent, rm_arena *arena);
/* That `actual` holds the rows of `expected` from `first` on, bit for bit. */
void assert_same_rows(const rm_vector *actual, const rm_vector *expected, uint32_t first);

#endif
