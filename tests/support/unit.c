#include "support/unit.h"

#include <stdlib.h>

unit_random unit_random_start(void)
{
    const char *text = getenv("ROWMILL_TEST_SEED");
    unsigned long long seed = text ? strtoull(text, NULL, 10) : 1;

    print_message("ROWMILL_TEST_SEED=%llu\n", seed);
    return (unit_random){seed};
}

/* SplitMix64. */
uint64_t unit_random_next(unit_random *random)
{
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15U;

    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

uint64_t unit_random_below(unit_random *random, uint64_t bound)
{
    return unit_random_next(random) % bound;
}
