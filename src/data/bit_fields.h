/* The bits of words that a mask picks. */
#ifndef RM_DATA_BIT_FIELDS_H
#define RM_DATA_BIT_FIELDS_H

#include <stddef.h>
#include <stdint.h>

/* Squeezes them together at the low end. `out` does not overlap the words. */
void rm_squeeze_bits(const uint64_t *words, size_t count, uint64_t mask, uint64_t *out);
/* Puts them back. */
void rm_spread_bits(uint64_t *words, size_t count, uint64_t mask);

#endif
