#include "store/bitpack.h"

#include "base/cpu.h"

RM_INLINE uint64_t item_at(const void *values, size_t size, size_t index)
{
    return size == 8   ? ((const uint64_t *)values)[index]
           : size == 4 ? ((const uint32_t *)values)[index]
                       : ((const uint8_t *)values)[index];
}

/* Writes `group` values with each store. Together they must fit in 56 bits. */
RM_INLINE void pack_groups(char *to, const void *values, size_t size, size_t count, unsigned bits,
                           size_t group)
{
    uint64_t pending = 0;
    unsigned filled = 0;

    for (size_t i = 0; i < count; i += group) {
        uint64_t joined = item_at(values, size, i);
        for (size_t j = 1; j < group; j++)
            joined |= (RM_LIKELY(i + j < count) ? item_at(values, size, i + j) : 0) << (j * bits);
        pending |= joined << filled;
        rm_store64(to, pending);
        filled += (unsigned)group * bits;
        to += filled / 8;
        pending >>= filled & 56;
        filled &= 7;
    }
}

/* For up to 8 bits. Eight values are squeezed together by halving three times. */
RM_INLINE void pack_bytes(char *to, const void *values, size_t size, size_t count, unsigned bits)
{
    enum { STRIDE = 256 };
    const uint64_t twos = 0x00ff00ff00ff00ff, fours = 0x0000ffff0000ffff;
    uint64_t words[STRIDE / 8];

    for (size_t first = 0; first < count; first += STRIDE) {
        const size_t length = RM_MIN(count - first, STRIDE), eights = rm_divide_up(length, 8);

        words[eights - 1] = 0;
        for (size_t i = 0; i < length; i++)
            ((uint8_t *)words)[i] = (uint8_t)item_at(values, size, first + i);
        for (size_t i = 0; i < eights; i++) {
            uint64_t word = words[i];
            word = (word & twos) | (word & ~twos) >> (8 - bits);
            word = (word & fours) | (word & ~fours) >> (16 - 2 * bits);
            words[i] = (uint32_t)word | word >> 32 << 4 * bits;
        }
        for (size_t i = 0; i < eights; i++, to += bits)
            rm_store64(to, words[i]);
    }
}

RM_INLINE void pack(rm_buffer *out, const void *values, size_t size, size_t count, unsigned bits)
{
    /* A value must come out of one 64-bit load at any bit offset. */
    bits = bits > 56 ? 64 : bits;
    const size_t bytes = rm_divide_up(count * bits, 8);
    rm_put_byte(out, bits);
    char *to = rm_buffer_room(out, bytes);

    if (!to || bytes == 0)
        return;
    if (bits == 64)
        memcpy(to, values, bytes);
    else if (bits <= 8)
        pack_bytes(to, values, size, count, bits);
    else if (bits <= 14)
        pack_groups(to, values, size, count, bits, 4);
    else if (bits <= 28)
        pack_groups(to, values, size, count, bits, 2);
    else
        pack_groups(to, values, size, count, bits, 1);
    out->size += bytes;
}

void rm_pack_64(rm_buffer *out, const uint64_t *values, size_t count, unsigned bits)
{
    pack(out, values, sizeof *values, count, bits);
}

void rm_pack_32(rm_buffer *out, const uint32_t *values, size_t count, unsigned bits)
{
    pack(out, values, sizeof *values, count, bits);
}

void rm_pack_8(rm_buffer *out, const uint8_t *values, size_t count, unsigned bits)
{
    pack(out, values, sizeof *values, count, bits);
}

rm_packed rm_get_packed(rm_parser *in, size_t count, unsigned widest)
{
    const unsigned bits = rm_get_byte(in);
    const rowmill_bytes bytes = rm_get_bytes(in, rm_divide_up(count * bits, 8));

    in->failed |= bits > widest || (bits > 56 && bits < 64);
    return (rm_packed){bytes.data, in->failed ? 0 : bits};
}

#ifdef RM_X86
/* Moves each value's bytes into a lane of `size` bytes, then shifts and masks. `from` is at a
 * multiple of 8 values, and so at a whole byte. */
RM_TARGET_AVX512 static void unpack_avx512(const char *from, unsigned bits, size_t count, char *out,
                                           size_t size)
{
    const size_t lanes = 64 / size;
    uint8_t picks[64], shifts[64] = {0};

    for (size_t byte = 0; byte < 64; byte++)
        picks[byte] = (uint8_t)(byte / size * bits / 8 + byte % size);
    for (size_t lane = 0; lane < lanes; lane++)
        shifts[lane * size] = (uint8_t)(lane * bits % 8);
    const __m512i pick = _mm512_loadu_si512(picks), shift = _mm512_loadu_si512(shifts);
    const __m512i mask = size == 8 ? _mm512_set1_epi64((int64_t)rm_low_bits(bits))
                                   : _mm512_set1_epi32((int)rm_low_bits(bits));
    for (size_t i = 0; i < count; i += lanes, from += lanes * bits / 8, out += 64) {
        const __m512i spread = _mm512_permutexvar_epi8(pick, _mm512_loadu_si512(from));
        const __m512i values =
            size == 8 ? _mm512_srlv_epi64(spread, shift) : _mm512_srlv_epi32(spread, shift);
        _mm512_storeu_si512(out, _mm512_and_si512(values, mask));
    }
}

/* The same for values of up to 25 bits, four in each half of a register. */
RM_TARGET_AVX2 static void unpack_avx2(const char *from, unsigned bits, size_t count, char *out,
                                       size_t size)
{
    const size_t half = bits / 2;
    uint8_t picks[32];
    uint32_t shifts[8];

    for (size_t byte = 0; byte < 32; byte++)
        picks[byte] = (uint8_t)(byte / 4 * bits / 8 + byte % 4 - (byte >= 16 ? half : 0));
    for (unsigned lane = 0; lane < 8; lane++)
        shifts[lane] = lane * bits % 8;
    const __m256i pick = _mm256_loadu_si256((const void *)picks),
                  shift = _mm256_loadu_si256((const void *)shifts);
    const __m256i mask = _mm256_set1_epi32((int)rm_low_bits(bits));
    for (size_t i = 0; i < count; i += 8, from += bits, out += 8 * size) {
        const __m256i spread = _mm256_shuffle_epi8(
            _mm256_loadu2_m128i((const void *)(from + half), (const void *)from), pick);
        const __m256i values = _mm256_and_si256(_mm256_srlv_epi32(spread, shift), mask);
        if (size == 4) {
            _mm256_storeu_si256((void *)out, values);
        } else {
            _mm256_storeu_si256((void *)out, _mm256_cvtepu32_epi64(_mm256_castsi256_si128(values)));
            _mm256_storeu_si256((void *)(out + 32),
                                _mm256_cvtepu32_epi64(_mm256_extracti128_si256(values, 1)));
        }
    }
}
#endif

/* Returns how many values it left undone, from the first on. */
static size_t unpack_vectors(rm_packed packed, size_t first, size_t count, void *out, size_t size)
{
#ifdef RM_X86
    if (count < 64)
        return count;
    const size_t lead = -first % 8;
    const char *from = packed.data + (first + lead) / 8 * packed.bits;
    if (rm_cpu() == RM_CPU_AVX512 && (size == 8 || packed.bits <= 25))
        unpack_avx512(from, packed.bits, count - lead, (char *)out + lead * size, size);
    else if (rm_cpu() == RM_CPU_AVX2 && packed.bits <= 25)
        unpack_avx2(from, packed.bits, count - lead, (char *)out + lead * size, size);
    else
        return count;
    return lead;
#else
    (void)packed, (void)first, (void)out, (void)size;
    return count;
#endif
}

void rm_unpack_64(rm_packed packed, size_t first, size_t count, uint64_t *out)
{
    for (size_t i = 0, left = unpack_vectors(packed, first, count, out, sizeof *out); i < left; i++)
        out[i] = rm_packed_at(packed, first + i);
}

void rm_unpack_32(rm_packed packed, size_t first, size_t count, uint32_t *out)
{
    for (size_t i = 0, left = unpack_vectors(packed, first, count, out, sizeof *out); i < left; i++)
        out[i] = (uint32_t)rm_packed_at(packed, first + i);
}

#ifdef RM_X86
/* Each lane gets the bytes that hold eight values, and picks each from its own bit on. */
RM_TARGET_AVX512 static void unpack_8_avx512(rm_packed packed, size_t first, size_t count,
                                             uint8_t *out)
{
    const char *from = packed.data + first * packed.bits / 8;
    uint8_t picks[64], shifts[64];

    for (unsigned byte = 0; byte < 64; byte++) {
        picks[byte] = (uint8_t)(byte / 8 * packed.bits + byte % 8);
        shifts[byte] = (uint8_t)(first * packed.bits % 8 + (size_t)(byte % 8) * packed.bits);
    }
    const __m512i pick = _mm512_loadu_si512(picks), shift = _mm512_loadu_si512(shifts),
                  mask = _mm512_set1_epi8((char)rm_low_bits(packed.bits));
    for (size_t i = 0; i < count; i += 64, from += 8 * (size_t)packed.bits) {
        const __m512i spread = _mm512_permutexvar_epi8(pick, _mm512_loadu_si512(from));
        _mm512_storeu_si512(out + i,
                            _mm512_and_si512(_mm512_multishift_epi64_epi8(shift, spread), mask));
    }
}
#endif

void rm_unpack_8(rm_packed packed, size_t first, size_t count, uint8_t *out)
{
#ifdef RM_X86
    if (count >= 256 && rm_cpu() == RM_CPU_AVX512) {
        unpack_8_avx512(packed, first, count, out);
        return;
    }
#endif
    const unsigned bits = packed.bits;
    const uint64_t fours = rm_low_bits(4 * bits) * 0x0000000100000001,
                   twos = rm_low_bits(2 * bits) * 0x0001000100010001,
                   ones = rm_low_bits(bits) * 0x0101010101010101;

    /* Eight values are spread over a word by halving three times. */
    for (size_t i = 0, bit = first * bits; i < count; i += 8, bit += 8 * (size_t)bits) {
        uint64_t word = rm_load64(packed.data + bit / 8) >> bit % 8 & rm_low_bits(8 * bits);
        word = (word | word << (32 - 4 * bits)) & fours;
        word = (word | word << (16 - 2 * bits)) & twos;
        rm_store64(out + i, (word | word << (8 - bits)) & ones);
    }
}
