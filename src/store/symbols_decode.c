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

/* The steps of the codes, as 16 tables that each differ from the one before by an exclusive or. A
 * shuffle gives 0 for a negative index, so a code gathers the tables up to its own. */
typedef struct step_tables {
    __m256i halves[2][8];
} step_tables;

RM_TARGET_AVX2 static void list_symbols(const rm_symbols *symbols, uint64_t *words,
                                        step_tables *out)
{
    uint8_t steps[256] = {0};

    for (size_t code = 0; code < symbols->count; code++) {
        const unsigned step = symbols->steps[code];
        words[code] = rm_load64(symbols->words + 8 * code);
        steps[code] = (uint8_t)(RM_MIN(step % RM_ENDS_STRING, 8U) | (step & RM_ENDS_STRING));
    }
    for (size_t t = 0; t < 16; t++) {
        const __m128i *own = (const __m128i *)steps + t;
        out->halves[t / 8][t % 8] = _mm256_broadcastsi128_si256(_mm_xor_si128(
            _mm_loadu_si128(own), t % 8 ? _mm_loadu_si128(own - 1) : _mm_setzero_si128()));
    }
}

RM_TARGET_AVX2 RM_INLINE __m256i look_up_steps(const step_tables *tables, __m256i codes)
{
    __m256i index = _mm256_and_si256(codes, _mm256_set1_epi8(INT8_MAX));
    __m256i low = _mm256_setzero_si256(), high = low;

#pragma GCC unroll 8
    for (size_t t = 0; t < 8; t++, index = _mm256_sub_epi8(index, _mm256_set1_epi8(16))) {
        low = _mm256_xor_si256(low, _mm256_shuffle_epi8(tables->halves[0][t], index));
        high = _mm256_xor_si256(high, _mm256_shuffle_epi8(tables->halves[1][t], index));
    }
    return _mm256_blendv_epi8(low, high, codes);
}

#define STRETCH 256

/* What is known of some codes before any text is stored. Each word is for 8 of them. */
typedef struct stretch {
    uint64_t sums[STRETCH / 8 + 1]; /* a byte each: its length and those before it */
    uint8_t enders[STRETCH / 8 + 1], literals[STRETCH / 8]; /* a bit each */
    bool has_literals;
} stretch;

RM_TARGET_AVX2 RM_INLINE void measure(const step_tables *tables, const uint8_t *codes, size_t count,
                                      stretch *out)
{
    __m256i escapes = _mm256_setzero_si256();
    uint32_t any = 0;

    for (size_t at = 0; at < count; at += 32) {
        const __m256i given = _mm256_loadu_si256((const void *)(codes + at)), before = escapes;

        escapes = _mm256_cmpeq_epi8(given, _mm256_set1_epi8((char)RM_ESCAPE_CODE));
        const __m256i literals =
            _mm256_alignr_epi8(escapes, _mm256_permute2x128_si256(before, escapes, 0x21), 15);
        const __m256i steps =
            _mm256_blendv_epi8(look_up_steps(tables, given), _mm256_set1_epi8(1), literals);
        __m256i sums = _mm256_and_si256(steps, _mm256_set1_epi8(RM_ENDS_STRING - 1));

        for (int shift = 8; shift < 64; shift *= 2)
            sums = _mm256_add_epi8(sums, _mm256_slli_epi64(sums, shift));
        _mm256_storeu_si256((void *)(out->sums + at / 8), sums);
        rm_store32(out->enders + at / 8,
                   (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(steps, 3)));
        rm_store32(out->literals + at / 8, (uint32_t)_mm256_movemask_epi8(literals));
        any |= rm_load32(out->literals + at / 8);
    }
    out->sums[count / 8] = out->enders[count / 8] = 0;
    out->has_literals = any != 0;
}

/* The places of each turn's stores are loaded a turn ahead, for the reason in base/scatter.h. */
RM_TARGET_AVX2 RM_INLINE void spell(const uint64_t *words, const stretch *known, size_t count,
                                    bool has_literals, decoding *self)
{
    uint64_t next_sums = known->sums[0];
    size_t next_enders = known->enders[0];
    const uint8_t *in = self->in;
    char *out = self->out + self->at;
    uint32_t *ends = self->ends + self->done;
    __m256i at = _mm256_set1_epi32((int)self->at);

    for (size_t turn = 0; turn < count / 8; turn++, in += 8) {
        const uint64_t sums = next_sums;
        const size_t enders = next_enders;

        next_sums = known->sums[turn + 1];
        next_enders = known->enders[turn + 1];
        __asm__ volatile("" : "+r"(next_sums), "+r"(next_enders) : : "memory");
#pragma GCC unroll 8
        for (unsigned c = 0; c < 8; c++)
            rm_store64(out + (uint8_t)(sums << 8 >> 8 * c), words[in[c]]);
        for (unsigned left = has_literals ? known->literals[turn] : 0; left; left &= left - 1) {
            const int c = __builtin_ctz(left);
            out[(uint8_t)(sums << 8 >> 8 * c)] = (char)in[c];
        }
        const __m128i own = _mm_shuffle_epi8(_mm_loadl_epi64((const void *)&known->sums[turn]),
                                             _mm_loadl_epi64((const void *)&rm_set_bits[enders]));
        _mm256_storeu_si256((void *)ends, _mm256_add_epi32(_mm256_cvtepu8_epi32(own), at));
        at = _mm256_add_epi32(
            at, _mm256_srli_epi32(
                    _mm256_set1_epi32((int)rm_load32((const char *)&known->sums[turn] + 4)), 24));
        ends += __builtin_popcountll(enders);
        out += sums >> 56;
    }
    self->in = in;
    self->at = (size_t)(out - self->out);
    self->done = (size_t)(ends - self->ends);
}

/* Takes a stretch at a time, with the conditions and the last escape as in decode_avx512. */
RM_TARGET_AVX2 static void decode_avx2(const rm_symbols *symbols, decoding *state)
{
    uint64_t words[256] = {0};
    decoding self = *state;
    step_tables tables;
    stretch known;

    list_symbols(symbols, words, &tables);
    for (size_t count; (count = RM_MIN(RM_MIN((size_t)(self.end - self.in), self.count - self.done),
                                       RM_MIN((self.capacity - self.at) / 8, STRETCH)) /
                                32 * 32) > 0;) {
        measure(&tables, self.in, count, &known);
        if (known.has_literals)
            spell(words, &known, count, true, &self);
        else
            spell(words, &known, count, false, &self);
        if (RM_UNLIKELY(self.in[-1] == RM_ESCAPE_CODE))
            self.in--;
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
