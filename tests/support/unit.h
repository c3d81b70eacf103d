/* What unit tests start from: cmocka, and random numbers that a seed replays. */
#ifndef RM_TESTS_UNIT_H
#define RM_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typedef struct {
    uint64_t state;
} unit_random;

/* Seeded by $ROWMILL_TEST_SEED, or 1. Prints the seed. */
unit_random unit_random_start(void);
uint64_t unit_random_next(unit_random *random);
/* In [0, bound), for a bound above 0. */
uint64_t unit_random_below(unit_random *random, uint64_t bound);

/* $ROWMILL_TEST_EFFORT, or 1: a random test runs that many times as long. */
unsigned unit_effort(void);

/* Says which case a test is at. The teardown function prints the latest, in case it failed. */
void unit_context(const char *format, ...) __attribute__((format(printf, 1, 2)));
int unit_show_context(void **state);

#endif
