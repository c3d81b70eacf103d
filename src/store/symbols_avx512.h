/* What the vector code for symbols shares. */
#ifndef RM_STORE_SYMBOLS_AVX512_H
#define RM_STORE_SYMBOLS_AVX512_H

#include "base/bytes.h"
#include "base/cpu.h"

#ifdef RM_X86
/* The table has 256 bytes, and is aligned to 64. */
RM_TARGET_AVX512 RM_INLINE __m512i rm_look_up_codes(const uint8_t *table, __m512i codes)
{
    const __m512i *quarters = (const __m512i *)table;

    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(codes),
                                  _mm512_permutex2var_epi8(quarters[0], codes, quarters[1]),
                                  _mm512_permutex2var_epi8(quarters[2], codes, quarters[3]));
}
#endif

#endif
