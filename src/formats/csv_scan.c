#include "formats/csv_scan.h"

#include "base/cpu.h"

#define WORDS_AT_ONCE 64

/* A bit for each of 64 bytes. */
typedef struct word {
    uint64_t separators, newlines, quotes;
} word;

#ifdef RM_X86
RM_TARGET_AVX512 static void classify_avx512(const char *text, size_t count, rm_csv_syntax syntax,
                                             word *out)
{
    for (size_t w = 0; w < count; w++) {
        const __m512i bytes = _mm512_loadu_si512(text + 64 * w);
        out[w] = (word){_mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(syntax.separator)),
                        _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(syntax.newline)),
                        _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(syntax.quote))};
    }
}

RM_TARGET_AVX2 static inline uint64_t find_avx2(const char *text, char wanted)
{
    const __m256i all = _mm256_set1_epi8(wanted);
    const uint32_t low = (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)text), all));
    const uint32_t high = (uint32_t)_mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(text + 32)), all));

    return (uint64_t)high << 32 | low;
}

RM_TARGET_AVX2 static void classify_avx2(const char *text, size_t count, rm_csv_syntax syntax,
                                         word *out)
{
    for (size_t w = 0; w < count; w++, text += 64)
        out[w] = (word){find_avx2(text, syntax.separator), find_avx2(text, syntax.newline),
                        find_avx2(text, syntax.quote)};
}
#endif

static uint64_t find_plain(const char *text, char wanted)
{
    uint64_t found = 0;

    for (size_t at = 0; at < 64; at += 8) {
        const uint64_t bytes = rm_load64(text + at) ^ RM_EACH_BYTE((unsigned char)wanted);
        const uint64_t zeros =
            ~(((bytes & RM_EACH_BYTE(0x7f)) + RM_EACH_BYTE(0x7f)) | bytes) & RM_EACH_BYTE(0x80);
        found |= (zeros * 0x0002040810204081ULL >> 56) << at;
    }
    return found;
}

/* Classifies up to WORDS_AT_ONCE words from `at` on, and returns how many. */
static size_t classify(rowmill_bytes text, size_t at, rm_csv_syntax syntax, word *out)
{
    const size_t left = text.size - at,
                 count = RM_MIN(rm_divide_up(left, 64), (size_t)WORDS_AT_ONCE);
    const char *from = text.data + at;
    size_t done = 0;

#ifdef RM_X86
    if (rm_cpu() != RM_CPU_PLAIN) {
        (rm_cpu() == RM_CPU_AVX512 ? classify_avx512 : classify_avx2)(from, count, syntax, out);
        done = count;
    }
#endif
    for (; done < count; done++)
        out[done] = (word){find_plain(from + 64 * done, syntax.separator),
                           find_plain(from + 64 * done, syntax.newline),
                           find_plain(from + 64 * done, syntax.quote)};
    for (size_t w = 0; !syntax.quote && w < count; w++)
        out[w].quotes = 0;
    if (left < 64 * count) {
        const uint64_t valid = rm_low_bits(left % 64);
        word *last = &out[count - 1];
        *last = (word){last->separators & valid, last->newlines & valid, last->quotes & valid};
    }
    return count;
}

/* Returns the bits from each opening quote up to its closing one, and drops from *quotes those that
 * are ordinary characters. `inside` is all ones if the word starts within quotes; `may_open` is 1
 * if the byte before it ended a field or was a closing quote. */
RM_INLINE uint64_t find_quoted(uint64_t *quotes, uint64_t ends, uint64_t inside, uint64_t may_open)
{
    while (*quotes) {
        uint64_t quoted = *quotes;
        for (unsigned shift = 1; shift < 64; shift *= 2)
            quoted ^= quoted << shift;
        quoted ^= inside;
        const uint64_t ordinary = *quotes & quoted & ~((ends | *quotes) << 1 | may_open);
        if (RM_LIKELY(!ordinary))
            return quoted;
        *quotes ^= ordinary & -ordinary;
    }
    return inside;
}

RM_INLINE void survey_body(rm_csv_survey *kept, rowmill_bytes text, rm_csv_syntax syntax)
{
    word words[WORDS_AT_ONCE];
    rm_csv_survey state = *kept;

    for (size_t at = 0; at < text.size;) {
        const size_t count = classify(text, at, syntax, words);
        for (size_t w = 0; w < count; w++, at += 64) {
            const uint64_t ends = words[w].separators | words[w].newlines;
            const unsigned top = (unsigned)RM_MIN(text.size - at, 64) - 1;
            for (int guess = 0; guess < 2; guess++) {
                uint64_t quotes = words[w].quotes;
                const uint64_t quoted = find_quoted(
                    &quotes, ends, -(uint64_t)state.ends_inside[guess], state.previous[guess]);
                const uint64_t record_ends = words[w].newlines & ~quoted;
                if (guess && RM_UNLIKELY(!state.first_record && record_ends)) {
                    const unsigned length = (unsigned)__builtin_ctzll(record_ends) + 1;
                    state.first_record = state.size + at + length;
                    state.lines_before_record =
                        state.lines +
                        (uint64_t)__builtin_popcountll(words[w].newlines & rm_low_bits(length));
                }
                state.ends_inside[guess] = quoted >> 63;
                state.previous[guess] = (ends | quotes) >> top & 1;
            }
            state.lines += (uint64_t)__builtin_popcountll(words[w].newlines);
        }
    }
    state.size += text.size;
    *kept = state;
}
RM_VECTORISED(void, , survey, (rm_csv_survey * state, rowmill_bytes text, rm_csv_syntax syntax),
              (state, text, syntax))

void rm_csv_survey_start(rm_csv_survey *state)
{
    *state = (rm_csv_survey){.ends_inside = {false, true}, .previous = {1, 1}};
}

void rm_csv_survey_add(rm_csv_survey *state, rowmill_bytes text, rm_csv_syntax syntax)
{
    survey(state, text, syntax);
}

RM_INLINE uint32_t lowest_bit(uint64_t bits)
{
    return (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
}

/* Writes the place of each set bit, eight at a time, and so up to eight more. */
RM_INLINE uint32_t *list_bits(uint64_t bits, uint32_t base, uint32_t *out)
{
    uint32_t *end = out + __builtin_popcountll(bits);

    do {
        for (int i = 0; i < 8; i++, bits &= bits - 1)
            *out++ = base + lowest_bit(bits);
    } while (out < end);
    return end;
}

RM_INLINE bool mark_body(rowmill_bytes text, rm_csv_syntax syntax, rm_arena *arena,
                         rm_csv_marks *marks)
{
    uint64_t inside = 0, may_open = 1, after_close = 0, any_quote = 0, any_doubled = 0;
    uint32_t *ends = marks->ends, *last_fields = marks->last_fields;
    word words[WORDS_AT_ONCE];

    for (size_t at = 0; at < text.size;) {
        const size_t count = classify(text, at, syntax, words);
        for (size_t w = 0; w < count; w++, at += 64) {
            uint64_t quotes = words[w].quotes, field_ends = words[w].separators | words[w].newlines;
            const uint64_t quoted = find_quoted(&quotes, field_ends, inside, may_open);
            const uint64_t closing = quotes & ~quoted, following = closing << 1 | after_close;

            for (uint64_t odd = following & ~(field_ends | quotes); RM_UNLIKELY(odd);
                 odd &= odd - 1) {
                const size_t place = at + lowest_bit(odd);
                if (place >= text.size || rm_csv_after_returns(text, place) == syntax.newline)
                    continue;
                if (!(marks->strays = rm_arena_extend(arena, marks->strays, marks->stray_count,
                                                      sizeof *marks->strays)))
                    return false;
                marks->strays[marks->stray_count++] = (uint32_t)place;
            }
            any_quote |= quotes;
            any_doubled |= following & quotes;
            inside = (uint64_t)((int64_t)quoted >> 63);
            may_open = (field_ends | quotes) >> 63;
            after_close = closing >> 63;
            field_ends &= ~quoted;

            /* Most words end at most one record, which is listed without a branch. */
            const uint32_t listed = (uint32_t)(ends - marks->ends);
            uint64_t newlines = words[w].newlines & ~quoted;
            do {
                *last_fields = listed + (uint32_t)__builtin_popcountll(field_ends & ~newlines &
                                                                       (newlines - 1));
                last_fields += newlines != 0;
                newlines &= newlines - 1;
            } while (newlines);
            ends = list_bits(field_ends, (uint32_t)at, ends);
        }
    }
    marks->records = (uint32_t)(last_fields - marks->last_fields);
    marks->any_quote = any_quote != 0;
    marks->any_doubled_quote = any_doubled != 0;
    return true;
}
RM_VECTORISED(bool, return, mark,
              (rowmill_bytes text, rm_csv_syntax syntax, rm_arena *arena, rm_csv_marks *marks),
              (text, syntax, arena, marks))

RM_INLINE word count_marks_body(rowmill_bytes text, rm_csv_syntax syntax)
{
    word words[WORDS_AT_ONCE], total = {0};

    for (size_t at = 0; at < text.size;) {
        const size_t count = classify(text, at, syntax, words);
        for (size_t w = 0; w < count; w++, at += 64) {
            total.separators += (uint64_t)__builtin_popcountll(words[w].separators);
            total.newlines += (uint64_t)__builtin_popcountll(words[w].newlines);
        }
    }
    return total;
}
RM_VECTORISED(word, return, count_marks, (rowmill_bytes text, rm_csv_syntax syntax), (text, syntax))

rowmill_status rm_csv_mark(rowmill_bytes text, rm_csv_syntax syntax, rm_arena *arena,
                           rm_csv_marks *out, rowmill_error *err)
{
    const word most = count_marks(text, syntax);

    *out = (rm_csv_marks){0};
    RM_NEW(out->ends, arena, most.separators + most.newlines + 1);
    RM_NEW(out->last_fields, arena, most.newlines);
    *out->ends++ = UINT32_MAX;
    RM_NEED(mark(text, syntax, arena, out));
    return ROWMILL_OK;
}
