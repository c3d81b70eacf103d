#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

static char context[1024];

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

unsigned unit_effort(void)
{
    const char *text = getenv("ROWMILL_TEST_EFFORT");

    return text ? (unsigned)strtoul(text, NULL, 10) : 1;
}

void unit_context(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(context, sizeof context, format, args);
    va_end(args);
}

int unit_show_context(void **state)
{
    (void)state;
    print_message("last case: %s\n", context);
    context[0] = '\0';
    return 0;
}
