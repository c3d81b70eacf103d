/* Compares 16 bytes at once, with instructions that every 64-bit processor has. */
#ifndef RM_FORMATS_LANES_H
#define RM_FORMATS_LANES_H

#include "base/bytes.h"
#include "base/cpu.h"

/* The lanes are signed, so `lanes < ' '` finds control characters and all that is not ASCII. */
typedef signed char rm_lanes __attribute__((vector_size(16)));

RM_INLINE rm_lanes rm_lanes_at(const char *text)
{
    rm_lanes lanes;
    memcpy(&lanes, text, sizeof lanes);
    return lanes;
}

/* A bit for each lane in which a comparison held. */
RM_INLINE unsigned rm_lanes_bits(rm_lanes held)
{
#ifdef RM_X86
    return (unsigned)_mm_movemask_epi8((__m128i)held);
#else
    uint64_t halves[2];

    memcpy(halves, &held, sizeof halves);
    for (size_t h = 0; h < 2; h++)
        halves[h] = (halves[h] & RM_EACH_BYTE(0x80)) * 0x0002040810204081ULL >> 56;
    return (unsigned)(halves[0] | halves[1] << 8);
#endif
}

/* The first byte that is one of those given, a control character or not ASCII. The text is padded,
 * and holds such a byte. */
RM_INLINE const char *rm_skip_ordinary(const char *at, signed char a, signed char b, signed char c)
{
    for (;; at += sizeof(rm_lanes)) {
        const rm_lanes lanes = rm_lanes_at(at);
        const unsigned found =
            rm_lanes_bits((lanes == a) | (lanes == b) | (lanes == c) | (lanes < ' '));
        if (found)
            return at + __builtin_ctz(found);
    }
}

#endif
