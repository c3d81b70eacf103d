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
RM_TARGET_AVX512 static void search_avx512(search *self)
{
    while (self->end - self->in >= 64 && self->count - self->passed >= 64) {
        const __m512i codes = _mm512_loadu_si512(self->in),
                      kinds = rm_look_up_codes(self->kinds, codes);
        const uint64_t escapes =
            _mm512_cmpeq_epi8_mask(codes, _mm512_set1_epi8((char)RM_ESCAPE_CODE));
        const uint64_t ends =
                           _mm512_test_epi8_mask(kinds, _mm512_set1_epi8(ENDS)) & ~(escapes << 1),
                       foreign = _mm512_test_epi8_mask(kinds, _mm512_set1_epi8(FOREIGN)) &
                                 ~(escapes << 1);
        /* The addition carries each foreign code on to the end of its string. */
        const __uint128_t carried = (__uint128_t)~ends + (foreign & ~ends) + self->is_foreign;

        for (uint64_t fit = ends & ~((uint64_t)carried | foreign); fit; fit &= fit - 1)
            *self->found++ =
                self->passed + (uint32_t)__builtin_popcountll(ends & ((fit & -fit) - 1));
        self->is_foreign = carried >> 64;
        self->passed += (uint32_t)__builtin_popcountll(ends);
        self->in += 64;
        if (RM_UNLIKELY(escapes >> 63))
            self->in++;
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
#endif
    search_singly(&self);
    return (uint32_t)(self.found - found);
}
