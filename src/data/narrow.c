#include "data/narrow.h"

#include "base/cpu.h"
#include "base/number.h"

#include <math.h>

/* Adding this to a double below 2^51 rounds it and leaves the integer in the low bits, which
 * vectorises on processors that cannot convert between the two. */
#define ROUNDER 0x1.8p52
#define ROUNDER_BITS 0x4338000000000000ULL

typedef union word {
    double real;
    uint64_t bits;
} word;

/* Sets *scaled to value * power; returns 0 only if dividing gives the same bits back. */
RM_INLINE uint64_t scale_one(double value, double power, uint64_t *scaled)
{
    const word rounded = {.real = value * power + ROUNDER};
    const word back = {.real = (rounded.real - ROUNDER) / power};

    *scaled = rounded.bits - ROUNDER_BITS;
    return (back.bits ^ (word){.real = value}.bits) | (*scaled + (1ULL << 50)) >> 51;
}

RM_INLINE bool scale_all_body(const double *restrict values, size_t count, double power,
                              uint64_t *restrict out)
{
    uint64_t inexact = 0;

    for (size_t i = 0; i < count; i++)
        inexact |= scale_one(values[i], power, &out[i]);
    return inexact == 0;
}
RM_VECTORISED(bool, return, scale_all,
              (const double *values, size_t count, double power, uint64_t *out),
              (values, count, power, out))

/* The least scale from `scale` up that suits every `step`th value, or RM_UNSCALED. */
static unsigned raise_scale(const double *values, size_t count, size_t step, unsigned scale)
{
    uint64_t scaled;

    for (size_t i = 0; i < count; i += step)
        while (scale_one(values[i], rm_powers_of_ten[scale], &scaled))
            if (++scale > RM_LARGEST_SCALE)
                return RM_UNSCALED;
    return scale;
}

static unsigned to_decimals(const double *values, size_t count, uint64_t *out)
{
    unsigned scale = raise_scale(values, count, count / 32 + 1, 0);

    if (scale == RM_UNSCALED || scale_all(values, count, rm_powers_of_ten[scale], out))
        return scale;
    scale = raise_scale(values, count, 1, scale);
    return scale != RM_UNSCALED && scale_all(values, count, rm_powers_of_ten[scale], out)
               ? scale
               : RM_UNSCALED;
}

RM_INLINE rm_narrowing subtract_least_body(const int64_t *values, const uint8_t *states,
                                           size_t count, uint64_t *offsets)
{
    int64_t least = INT64_MAX, most = INT64_MIN;

    for (size_t i = 0; !states && i < count; i++) {
        least = RM_MIN(least, values[i]);
        most = RM_MAX(most, values[i]);
    }
    for (size_t i = 0; states && i < count; i++) {
        const int64_t kept = -(int64_t)(states[i] == RM_PRESENT), value = values[i] & kept,
                      low = value | (INT64_MAX & ~kept), high = value | (INT64_MIN & ~kept);
        least = RM_MIN(least, low);
        most = RM_MAX(most, high);
    }
    if (least > most)
        least = most = 0;
    for (size_t i = 0; i < count; i++)
        offsets[i] = (uint64_t)values[i] - (uint64_t)least;
    for (size_t i = 0; states && i < count; i++)
        offsets[i] &= -(uint64_t)(states[i] == RM_PRESENT);
    return (rm_narrowing){least, RM_UNSCALED,
                          (uint8_t)rm_bit_width((uint64_t)most - (uint64_t)least)};
}
RM_VECTORISED(rm_narrowing, return, subtract_least,
              (const int64_t *values, const uint8_t *states, size_t count, uint64_t *offsets),
              (values, states, count, offsets))

rm_narrowing rm_narrow(const rm_vector *numbers, uint64_t *offsets)
{
    const unsigned scale = rm_type_is_real(numbers->type)
                               ? to_decimals(numbers->reals, numbers->count, offsets)
                               : RM_UNSCALED;
    const int64_t *values = scale == RM_UNSCALED ? numbers->integers : (const int64_t *)offsets;
    rm_narrowing how = subtract_least(values, numbers->states, numbers->count, offsets);

    how.scale = (uint8_t)scale;
    return how;
}

RM_INLINE void widen_body(rm_narrowing how, uint64_t *words, size_t count)
{
    if (how.scale == RM_UNSCALED) {
        for (size_t i = 0; i < count; i++)
            words[i] += (uint64_t)how.base;
        return;
    }
    const double power = rm_powers_of_ten[how.scale];
    for (size_t i = 0; i < count; i++) {
        const word rounded = {.bits = words[i] + (uint64_t)how.base + ROUNDER_BITS};
        words[i] = (word){.real = (rounded.real - ROUNDER) / power}.bits;
    }
}
RM_VECTORISED(void, , widen, (rm_narrowing how, uint64_t *words, size_t count), (how, words, count))

void rm_widen(rm_narrowing how, uint64_t *words, size_t count)
{
    widen(how, words, count);
}
