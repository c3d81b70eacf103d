/* Turns numbers into small unsigned offsets and back, exactly. Segments and the shuffle both store
 * numbers this way. */
#ifndef RM_DATA_NARROW_H
#define RM_DATA_NARROW_H

#include "data/vector.h"

#define RM_UNSCALED 0xff
#define RM_LARGEST_SCALE 18

/* A value is base + offset. With a scale it is a real: that sum over 10^scale. Without, the sum
 * is the value's own 64 bits. */
typedef struct rm_narrowing {
    int64_t base;
    uint8_t scale;
    uint8_t bits; /* that the largest offset needs */
} rm_narrowing;

/* `offsets` has room for a word per row. Rows without a value get offset 0. */
rm_narrowing rm_narrow(const rm_vector *numbers, uint64_t *offsets);
/* Turns offsets back into values, in place. */
void rm_widen(rm_narrowing how, uint64_t *words, size_t count);

#endif
