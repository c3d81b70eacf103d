#include "store/symbols.h"

#include "base/set_bits.h"
#include "store/symbols_avx512.h"

/* Fewer strings do not repay laying the table out for vectors. */
#define FEWEST_FOR_VECTORS 512

typedef struct decoding {
    const uint8_t *in, *end;
    char *out;
    size_t at, capacity;
    uint32_t *ends;
    size_t done, count;
} decoding;

#ifdef RM_X86
/* A table for each byte of the symbols, with RM_STRING_END past a symbol's text, and their
 * steps. */
typedef struct planes {
    _Alignas(64) uint8_t bytes[8][256];
    uint8_t steps[256];
} planes;

static void lay_out(const rm_symbols *symbols, planes *out)
{
    memset(out->bytes, RM_STRING_END, sizeof out->bytes);
    memset(out->steps, 0, sizeof out->steps);
    for (size_t code = 0; code < symbols->count; code++) {
        const uint8_t *word = (const uint8_t *)symbols->words + 8 * code;
        const unsigned step = symbols->steps[code], most = RM_MIN(step % RM_ENDS_STRING, 8U);
        unsigned length = 0;

        for (; length < most && word[length] != RM_STRING_END; length++)
            out->bytes[length][code] = word[length];
        out->steps[code] = (uint8_t)(length | (step & RM_ENDS_STRING));
    }
}

/* From a register for each byte of 64 symbols to one for every 8 symbols. Unpacking stays within
 * quarters, so register k gets symbols 2k and 2k + 1 of each quarter. */
RM_TARGET_AVX512 RM_INLINE void transpose(__m512i rows[8])
{
    __m512i twos[8], fours[8];

    for (size_t i = 0; i < 4; i++) {
        twos[i] = _mm512_unpacklo_epi8(rows[2 * i], rows[2 * i + 1]);
        twos[4 + i] = _mm512_unpackhi_epi8(rows[2 * i], rows[2 * i + 1]);
    }
    for (size_t i = 0; i < 4; i++) {
        fours[i / 2 * 4 + i % 2] = _mm512_unpacklo_epi16(twos[2 * i], twos[2 * i + 1]);
        fours[i / 2 * 4 + i % 2 + 2] = _mm512_unpackhi_epi16(twos[2 * i], twos[2 * i + 1]);
    }
    for (size_t i = 0; i < 8; i += 2) {
        rows[i] = _mm512_unpacklo_epi32(fours[i], fours[i + 1]);
        rows[i + 1] = _mm512_unpackhi_epi32(fours[i], fours[i + 1]);
    }
}

/* The running sums of each quarter's bytes. */
RM_TARGET_AVX512 RM_INLINE __m512i sum_up(__m512i bytes)
{
    bytes = _mm512_add_epi8(bytes, _mm512_bslli_epi128(bytes, 1));
    bytes = _mm512_add_epi8(bytes, _mm512_bslli_epi128(bytes, 2));
    bytes = _mm512_add_epi8(bytes, _mm512_bslli_epi128(bytes, 4));
    return _mm512_add_epi8(bytes, _mm512_bslli_epi128(bytes, 8));
}

/* Takes 64 codes at a time, while neither the input, the strings nor the room can run out. */
RM_TARGET_AVX512 static void decode_avx512(const rm_symbols *symbols, decoding *state)
{
    const __m512i nothing = _mm512_set1_epi8((char)RM_STRING_END);
    decoding self = *state;
    _Alignas(64) uint8_t order[64], sums[64];
    planes table;

    lay_out(symbols, &table);
    for (unsigned at = 0; at < 64; at++)
        order[at] = (uint8_t)(at % 16 / 2 * 8 + at / 16 * 2 + at % 2);
    while (self.end - self.in >= 64 && self.count - self.done >= 64 &&
           self.capacity - self.at >= 8 * (size_t)64) {
        const __m512i given = _mm512_loadu_si512(self.in);
        const uint64_t escapes =
            _mm512_cmpeq_epi8_mask(given, _mm512_set1_epi8((char)RM_ESCAPE_CODE));
        const __m512i codes = _mm512_mask_set1_epi8(given, escapes << 1, (char)RM_ESCAPE_CODE);
        const __m512i steps =
            _mm512_mask_set1_epi8(rm_look_up_codes(table.steps, codes), escapes << 1 & ~escapes, 1);
        const __m512i shuffle = _mm512_load_si512(order),
                      moved = _mm512_permutexvar_epi8(shuffle, codes);
        uint64_t enders = _mm512_test_epi8_mask(steps, _mm512_set1_epi8(RM_ENDS_STRING));
        __m512i words[8];

        words[0] = _mm512_permutexvar_epi8(
            shuffle,
            _mm512_mask_mov_epi8(rm_look_up_codes(table.bytes[0], codes), escapes << 1, given));
        for (size_t byte = 1; byte < 8; byte++)
            words[byte] = rm_look_up_codes(table.bytes[byte], moved);
        transpose(words);
        _mm512_store_si512(sums,
                           sum_up(_mm512_and_si512(steps, _mm512_set1_epi8(RM_ENDS_STRING - 1))));
        for (size_t quarter = 0; quarter < 4; quarter++, enders >>= 16) {
            const __m512i ends = _mm512_add_epi32(
                _mm512_cvtepu8_epi32(_mm_load_si128((const __m128i *)sums + quarter)),
                _mm512_set1_epi32((int)self.at));
            _mm512_storeu_si512(self.ends + self.done,
                                _mm512_maskz_compress_epi32((__mmask16)enders, ends));
            self.done += (size_t)__builtin_popcount((uint16_t)enders);
            for (size_t w = 2 * quarter; w < 2 * quarter + 2; w++) {
                const __mmask64 text = _mm512_cmpneq_epi8_mask(words[w], nothing);
                _mm512_storeu_si512(self.out + self.at, _mm512_maskz_compress_epi8(text, words[w]));
                self.at += (size_t)__builtin_popcountll(text);
            }
        }
        /* An escape in the last place gave nothing, and is read again with its byte. A branch lets
         * the next load start early. */
        if (RM_UNLIKELY(self.in[63] == RM_ESCAPE_CODE))
            self.in--;
        self.in += 64;
    }
    *state = self;
}

/* Takes 8 codes at a time under the same conditions, or those up to an escape. It loads them all
 * before it stores any, since a load may have to wait for the addresses of earlier stores. */
RM_TARGET_AVX2 static void decode_avx2(const rm_symbols *symbols, decoding *state)
{
    uint64_t words[256] = {0};
    uint8_t steps[256] = {0};
    decoding self = *state;

    for (size_t code = 0; code < symbols->count; code++) {
        const unsigned step = symbols->steps[code];
        words[code] = rm_load64(symbols->words + 8 * code);
        steps[code] = (uint8_t)(RM_MIN(step % RM_ENDS_STRING, 8U) | (step & RM_ENDS_STRING));
    }
    while (self.end - self.in > 8 && self.count - self.done >= 8 && self.capacity - self.at >= 64) {
        const uint64_t codes = rm_load64((const char *)self.in),
                       escapes = (~codes - RM_EACH_BYTE(1)) & codes & RM_EACH_BYTE(0x80);
        char *const out = self.out + self.at;
        uint64_t taken = 0;
        __m128i found[8];

#pragma GCC unroll 8
        for (unsigned c = 0; c < 8; c++) {
            found[c] = _mm_loadl_epi64((const void *)&words[self.in[c]]);
            taken |= (uint64_t)steps[self.in[c]] << 8 * c;
        }
        if (RM_UNLIKELY(escapes))
            taken &= ((escapes & -escapes) >> 7) - 1;
        const uint64_t sums = (taken & RM_EACH_BYTE(RM_ENDS_STRING - 1)) * RM_EACH_BYTE(1);
        const unsigned enders =
            (uint8_t)_mm_movemask_epi8(_mm_cvtsi64_si128((int64_t)(taken << 3)));
        const __m128i ends = _mm_shuffle_epi8(_mm_cvtsi64_si128((int64_t)sums),
                                              _mm_loadl_epi64((const void *)&rm_set_bits[enders]));
#pragma GCC unroll 8
        for (unsigned c = 0; c < 8; c++)
            _mm_storel_epi64((void *)(out + (uint8_t)(sums << 8 >> 8 * c)), found[c]);
        _mm256_storeu_si256(
            (void *)(self.ends + self.done),
            _mm256_add_epi32(_mm256_cvtepu8_epi32(ends), _mm256_set1_epi32((int)self.at)));
        self.done += (size_t)__builtin_popcount(enders);
        self.at += sums >> 56;
        if (RM_UNLIKELY(escapes)) {
            self.in += __builtin_ctzll(escapes) / 8 + 2;
            self.out[self.at++] = (char)self.in[-1];
        } else {
            self.in += 8;
        }
    }
    *state = self;
}
#endif

static bool decode_singly(rm_symbols table, decoding self)
{
    while (self.done < self.count) {
        if (self.in >= self.end || self.at > self.capacity)
            return false;
        /* This many codes cannot overrun the input, the strings or the room. */
        const size_t safe = RM_MIN(RM_MIN((size_t)(self.end - self.in), self.count - self.done),
                                   (self.capacity - self.at) / 16 + 1);
        for (const uint8_t *stop = self.in + safe; self.in < stop;) {
            const size_t code = *self.in++;
            if (RM_UNLIKELY(code >= table.count)) {
                self.out[self.at++] = (char)*self.in++;
                continue;
            }
            const size_t step = table.steps[code];
            memcpy(self.out + self.at, table.words + 8 * code, 8);
            self.at += step % RM_ENDS_STRING;
            self.ends[self.done] = (uint32_t)self.at;
            self.done += step / RM_ENDS_STRING & 1;
        }
    }
    return self.at <= self.capacity;
}

rowmill_bytes rm_symbols_skip(const rm_symbols *symbols, rowmill_bytes codes, size_t count)
{
    const uint8_t *const in = (const uint8_t *)codes.data, *const steps = symbols->steps;
    const size_t known = symbols->count;
    size_t at = 0;

    while (count && at < codes.size) {
        const size_t code = in[at++];
        if (RM_UNLIKELY(code >= known))
            at++;
        else
            count -= steps[code] / RM_ENDS_STRING & 1;
    }
    return rm_bytes_from(codes, RM_MIN(at, codes.size));
}

bool rm_symbols_decode(const rm_symbols *symbols, rowmill_bytes codes, size_t count, char *out,
                       size_t capacity, uint32_t *ends)
{
    const uint8_t *in = (const uint8_t *)codes.data;
    decoding self = {in, in + codes.size, .capacity = capacity, .count = count};

    self.out = out;
    self.ends = ends;
#ifdef RM_X86
    if (count >= FEWEST_FOR_VECTORS && rm_cpu() == RM_CPU_AVX512)
        decode_avx512(symbols, &self);
    else if (count >= FEWEST_FOR_VECTORS && rm_cpu() == RM_CPU_AVX2)
        decode_avx2(symbols, &self);
#endif
    return decode_singly(*symbols, self);
}
