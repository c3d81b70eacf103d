/* Rules strings out by their codes: one that equals a text has only symbols that are part of it. */
#include "store/symbols.h"

#include "store/symbols_avx512.h"

enum { FOREIGN = 1, ENDS = 2 };

typedef struct search {
    _Alignas(64) uint8_t kinds[256]; /* of each code */
    const uint8_t *in, *end;
    uint32_t passed, count; /* strings */
    bool is_foreign;        /* the one that has yet to end */
    uint32_t *found;
} search;

static void judge_symbols(const rm_symbols *symbols, rowmill_bytes text, uint8_t *kinds)
{
    for (size_t code = 0; code < symbols->count; code++) {
        const char *word = symbols->words + 8 * code;
        const size_t size = RM_MIN(symbols->steps[code] % RM_ENDS_STRING, 8);
        const bool ends = symbols->steps[code] & RM_ENDS_STRING;
        const bool fits =
            size <= text.size && (ends ? memcmp(text.data + text.size - size, word, size) == 0
                                       : memmem(text.data, text.size, word, size) != NULL);

        kinds[code] = (ends ? ENDS : 0) | (fits ? 0 : FOREIGN);
    }
}

#ifdef RM_X86
static bool has_64_more(const search *self)
{
    return self->end - self->in >= 64 && self->count - self->passed >= 64;
}

/* Each mask has a bit for each of the next 64 codes. */
RM_TARGET_AVX2 RM_INLINE void pass_64(search *self, uint64_t escapes, uint64_t ends,
                                      uint64_t foreign)
{
    ends &= ~(escapes << 1);
    foreign &= ~(escapes << 1);
    /* The addition carries each foreign code on to the end of its string. */
    const __uint128_t carried = (__uint128_t)~ends + (foreign & ~ends) + self->is_foreign;

    for (uint64_t fit = ends & ~((uint64_t)carried | foreign); fit; fit &= fit - 1)
        *self->found++ = self->passed + (uint32_t)__builtin_popcountll(ends & ((fit & -fit) - 1));
    self->is_foreign = carried >> 64;
    self->passed += (uint32_t)__builtin_popcountll(ends);
    self->in += 64;
    if (RM_UNLIKELY(escapes >> 63))
        self->in++;
}

RM_TARGET_AVX512 static void search_avx512(search *self)
{
    while (has_64_more(self)) {
        const __m512i codes = _mm512_loadu_si512(self->in),
                      kinds = rm_look_up_codes(self->kinds, codes);

        pass_64(self, _mm512_cmpeq_epi8_mask(codes, _mm512_set1_epi8((char)RM_ESCAPE_CODE)),
                _mm512_test_epi8_mask(kinds, _mm512_set1_epi8(ENDS)),
                _mm512_test_epi8_mask(kinds, _mm512_set1_epi8(FOREIGN)));
    }
}

/* A set of codes: the top bit picks a half, the low four a byte, and the others a bit. */
typedef struct code_set {
    __m256i halves[2];
} code_set;

RM_TARGET_AVX2 static code_set set_of(const uint8_t *kinds, unsigned kind)
{
    uint8_t bits[2][16] = {0};
    code_set set;

    for (unsigned code = 0; code < 256; code++)
        bits[code / 128][code % 16] |= (kinds[code] & kind ? 1 : 0) << code / 16 % 8;
    for (size_t half = 0; half < 2; half++)
        set.halves[half] = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)bits[half]));
    return set;
}

RM_TARGET_AVX2 RM_INLINE uint64_t members(const code_set *set, __m256i codes)
{
    const __m256i bit =
        _mm256_shuffle_epi8(_mm256_set1_epi64x((int64_t)0x8040201008040201),
                            _mm256_and_si256(_mm256_srli_epi16(codes, 4), _mm256_set1_epi8(7)));
    const __m256i bytes = _mm256_or_si256(
        _mm256_shuffle_epi8(set->halves[0], codes),
        _mm256_shuffle_epi8(set->halves[1], _mm256_xor_si256(codes, _mm256_set1_epi8(INT8_MIN))));

    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_and_si256(bytes, bit), bit));
}

RM_TARGET_AVX2 static void search_avx2(search *self)
{
    const code_set enders = set_of(self->kinds, ENDS), strangers = set_of(self->kinds, FOREIGN);

    while (has_64_more(self)) {
        uint64_t escapes = 0, ends = 0, foreign = 0;

        for (unsigned at = 0; at < 64; at += 32) {
            const __m256i codes = _mm256_loadu_si256((const void *)(self->in + at));
            escapes |= (uint64_t)(uint32_t)_mm256_movemask_epi8(
                           _mm256_cmpeq_epi8(codes, _mm256_set1_epi8((char)RM_ESCAPE_CODE)))
                       << at;
            ends |= members(&enders, codes) << at;
            foreign |= members(&strangers, codes) << at;
        }
        pass_64(self, escapes, ends, foreign);
    }
}
#endif

static void search_singly(search *self)
{
    const uint8_t *in = self->in, *end = self->end;
    const uint32_t count = self->count;
    uint32_t *found = self->found;
    unsigned seen = self->is_foreign;

    for (uint32_t passed = self->passed; in < end && passed < count;) {
        const uint8_t code = *in++;
        if (RM_UNLIKELY(code == RM_ESCAPE_CODE)) {
            in++;
            continue;
        }
        const unsigned kind = self->kinds[code], ends = kind / ENDS;
        if (RM_UNLIKELY((seen |= kind) == ENDS))
            *found++ = passed;
        passed += ends;
        seen &= ends - 1;
    }
    self->found = found;
}

uint32_t rm_symbols_search(const rm_symbols *symbols, rowmill_bytes codes, uint32_t count,
                           rowmill_bytes text, uint32_t *found)
{
    const uint8_t *in = (const uint8_t *)codes.data;
    search self = {.in = in, .end = in + codes.size, .count = count};

    self.found = found;
    judge_symbols(symbols, text, self.kinds);
#ifdef RM_X86
    if (rm_cpu() == RM_CPU_AVX512)
        search_avx512(&self);
    else if (rm_cpu() == RM_CPU_AVX2)
        search_avx2(&self);
#endif
    search_singly(&self);
    return (uint32_t)(self.found - found);
}
