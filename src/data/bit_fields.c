#include "data/bit_fields.h"

#include "base/bytes.h"
#include "base/cpu.h"

#define STRIDE 256

/* A loop for each stretch of ones in the mask. */
RM_INLINE void move_fields_body(const uint64_t *restrict words, size_t count, uint64_t mask,
                                bool spreads, uint64_t *restrict out)
{
    memset(out, 0, count * sizeof *out);
    for (unsigned low = 0; mask;) {
        const unsigned high = (unsigned)__builtin_ctzll(mask), from = spreads ? low : high,
                       to = spreads ? high : low;
        const uint64_t field = mask >> high & ~((mask >> high) + 1);

        for (size_t i = 0; i < count; i++)
            out[i] |= (words[i] >> from & field) << to;
        mask &= ~(field << high);
        low += rm_bit_width(field);
    }
}
RM_VECTORISED(void, , move_fields,
              (const uint64_t *words, size_t count, uint64_t mask, bool spreads, uint64_t *out),
              (words, count, mask, spreads, out))

#ifdef RM_X86
RM_TARGET_AVX2 static void squeeze_by_instruction(const uint64_t *words, size_t count,
                                                  uint64_t mask, uint64_t *out)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        out[i] = _pext_u64(words[i], mask);
}

RM_TARGET_AVX2 static void spread_by_instruction(uint64_t *words, size_t count, uint64_t mask)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        words[i] = _pdep_u64(words[i], mask);
}
#endif

void rm_squeeze_bits(const uint64_t *words, size_t count, uint64_t mask, uint64_t *out)
{
#ifdef RM_X86
    if (rm_cpu_moves_bits()) {
        squeeze_by_instruction(words, count, mask, out);
        return;
    }
#endif
    for (size_t at = 0; at < count; at += STRIDE)
        move_fields(words + at, RM_MIN(count - at, STRIDE), mask, false, out + at);
}

void rm_spread_bits(uint64_t *words, size_t count, uint64_t mask)
{
    uint64_t squeezed[STRIDE];

#ifdef RM_X86
    if (rm_cpu_moves_bits()) {
        spread_by_instruction(words, count, mask);
        return;
    }
#endif
    for (size_t at = 0; at < count; at += STRIDE) {
        const size_t some = RM_MIN(count - at, STRIDE);
        memcpy(squeezed, words + at, some * sizeof *words);
        move_fields(squeezed, some, mask, true, words + at);
    }
}
