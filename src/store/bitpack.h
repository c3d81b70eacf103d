/* Unsigned integers of a fixed number of bits, low bits first, each one readable on its own. */
#ifndef RM_STORE_BITPACK_H
#define RM_STORE_BITPACK_H

#include "base/buffer.h"

typedef struct rm_packed {
    const char *data; /* padded */
    unsigned bits;    /* 0 to 56, or 64 */
} rm_packed;

/* These append a byte for the width, then the values, which must fit in `bits`. */
void rm_pack_64(rm_buffer *out, const uint64_t *values, size_t count, unsigned bits);
void rm_pack_32(rm_buffer *out, const uint32_t *values, size_t count, unsigned bits);
void rm_pack_8(rm_buffer *out, const uint8_t *values, size_t count, unsigned bits);

/* Fails `in` if the values are wider than `widest`, or cut short. */
rm_packed rm_get_packed(rm_parser *in, size_t count, unsigned widest);

RM_INLINE uint64_t rm_packed_at(rm_packed packed, size_t index)
{
    const size_t bit = index * packed.bits;
    return rm_load64(packed.data + bit / 8) >> bit % 8 & rm_low_bits(packed.bits);
}

RM_INLINE void rm_packed_prefetch(rm_packed packed, size_t index)
{
    if (packed.bits)
        __builtin_prefetch(packed.data + index * packed.bits / 8);
}

/* `out` is padded. */
void rm_unpack_64(rm_packed packed, size_t first, size_t count, uint64_t *out);
void rm_unpack_32(rm_packed packed, size_t first, size_t count, uint32_t *out);
/* For up to 4 bits. */
void rm_unpack_8(rm_packed packed, size_t first, size_t count, uint8_t *out);

#endif
