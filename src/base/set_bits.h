/* For packing the chosen of 8 lanes together, where no instruction does that. */
#ifndef RM_BASE_SET_BITS_H
#define RM_BASE_SET_BITS_H

#include <stdint.h>

/* The places of a byte's set bits, one in each byte from the lowest. */
extern const uint64_t rm_set_bits[256];

#endif
