#include "data/probes.h"

#include "base/cpu.h"
#include "base/hash.h"

/* For 32-bit words and for vectors of them. */
#define STIR(hash, word) ((((hash) ^ (hash) >> 15) + (word)) * 0x9e3779b1U)
#define HASH_HEAD(hash, words)                        \
    do {                                              \
        (hash) = ((hash) + (words)[0]) * 0x85ebca77U; \
        for (size_t w = 1; w < 4; w++)                \
            (hash) = STIR(hash, (words)[w]);          \
        (hash) = STIR(hash, 0);                       \
        (hash) ^= (hash) >> 16;                       \
    } while (0)

RM_INLINE uint32_t hash_head(rm_head head, uint32_t size)
{
    uint32_t words[4], hash = size;

    memcpy(words, &head, sizeof words);
    HASH_HEAD(hash, words);
    return hash;
}

static uint32_t hash_rest(uint64_t hash, rowmill_bytes text)
{
    for (size_t at = RM_HEAD; at < text.size; at += 16) {
        const char *part = text.data + RM_MIN(at, text.size - 16);
        hash = rm_mix(rm_load64(part) ^ hash, rm_load64(part + 8));
    }
    return (uint32_t)(hash * 0x9e3779b97f4a7c15ULL >> 32);
}

uint32_t rm_record_hash(const rm_record *record)
{
    const uint32_t hash = hash_head(record->head, record->size);
    const char *text = (const char *)record + offsetof(rm_record, head);

    return record->size > RM_HEAD ? hash_rest(hash, rm_bytes(text, record->size)) : hash;
}

#ifdef RM_X86
typedef uint32_t lanes __attribute__((vector_size(32)));

RM_TARGET_AVX2 RM_INLINE __m256i load_two(const char *low, const char *high)
{
    return _mm256_loadu2_m128i((const void *)high, (const void *)low);
}

/* Register p has the heads of the rows 2p and 2p + 1. This gives a register for each of their four
 * words, whose lanes have the rows 0, 2, 4, 6, 1, 3, 5 and 7. */
RM_TARGET_AVX2 RM_INLINE void transpose(const __m256i pairs[4], lanes words[4])
{
    for (size_t half = 0; half < 2; half++) {
        const __m256i first = half ? _mm256_unpackhi_epi32(pairs[0], pairs[1])
                                   : _mm256_unpacklo_epi32(pairs[0], pairs[1]),
                      second = half ? _mm256_unpackhi_epi32(pairs[2], pairs[3])
                                    : _mm256_unpacklo_epi32(pairs[2], pairs[3]);
        words[2 * half] = (lanes)_mm256_unpacklo_epi64(first, second);
        words[2 * half + 1] = (lanes)_mm256_unpackhi_epi64(first, second);
    }
}

RM_TARGET_AVX2 RM_INLINE __m256i in_row_order(__m256i transposed)
{
    return _mm256_permutevar8x32_epi32(transposed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

/* These two take eight rows at a time, and return how many they have done. */
RM_TARGET_AVX2 static size_t prepare_avx2(const rm_vector *texts, rm_probes *restrict out)
{
    const __m256i places = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
    const uint32_t *begins = texts->begins, *ends = texts->ends;
    const char *text = texts->text;
    const size_t count = texts->count - texts->count % 8;

    for (size_t i = 0; i < count; i += 8) {
        const __m256i sizes = _mm256_sub_epi32(_mm256_loadu_si256((const void *)(ends + i)),
                                               _mm256_loadu_si256((const void *)(begins + i)));
        const __m256i transposed =
            _mm256_permutevar8x32_epi32(sizes, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
        const __m256i kept = _mm256_min_epu32(transposed, _mm256_set1_epi32(RM_HEAD));
        __m256i pairs[4];

        for (size_t p = 0; p < 4; p++)
            pairs[p] = _mm256_and_si256(
                load_two(text + begins[i + 2 * p], text + begins[i + 2 * p + 1]),
                _mm256_cmpgt_epi8(_mm256_shuffle_epi8(kept, _mm256_set1_epi8((char)(4 * p))),
                                  places));
        for (size_t p = 0; p < 4; p++)
            _mm256_store_si256((void *)&out->heads[i + 2 * p], pairs[p]);
        _mm256_store_si256((void *)(out->sizes + i), sizes);
    }
    /* A loop of its own, whose shorter turns overlap better. */
    for (size_t i = 0; i < count; i += 8) {
        lanes words[4], hashes = (lanes)_mm256_permutevar8x32_epi32(
                            _mm256_load_si256((const void *)(out->sizes + i)),
                            _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));

        transpose((const __m256i *)&out->heads[i], words);
        HASH_HEAD(hashes, words);
        _mm256_store_si256((void *)(out->hashes + i), in_row_order((__m256i)hashes));
    }
    return count;
}

RM_TARGET_AVX2 static size_t compare_avx2(const rm_probes *keys, size_t count, const char *records,
                                          uint32_t *offsets, uint8_t *misses)
{
    count -= count % 8;
    for (size_t i = 0; i < count; i += 8) {
        __m256i same[4], starts[4];

        for (size_t p = 0; p < 4; p++) {
            const char *one = records + offsets[i + 2 * p], *two = records + offsets[i + 2 * p + 1];
            starts[p] = load_two(one, two);
            same[p] = _mm256_cmpeq_epi32(
                load_two(one + offsetof(rm_record, head), two + offsetof(rm_record, head)),
                _mm256_load_si256((const void *)&keys->heads[i + 2 * p]));
        }
        const __m256i first = _mm256_unpacklo_epi32(starts[0], starts[1]),
                      second = _mm256_unpacklo_epi32(starts[2], starts[3]);
        const __m256i matches = _mm256_and_si256(
            in_row_order(_mm256_packs_epi16(_mm256_packs_epi32(same[0], same[1]),
                                            _mm256_packs_epi32(same[2], same[3]))),
            _mm256_cmpeq_epi32(in_row_order(_mm256_unpacklo_epi64(first, second)),
                               _mm256_load_si256((const void *)(keys->sizes + i))));
        const unsigned found = (unsigned)_mm256_movemask_ps(
            _mm256_castsi256_ps(_mm256_cmpeq_epi32(matches, _mm256_set1_epi32(-1))));

        _mm256_storeu_si256((void *)(offsets + i),
                            in_row_order(_mm256_unpackhi_epi64(first, second)));
        /* The product has each bit at the top of a byte, in reverse order. */
        rm_store64(misses + i, __builtin_bswap64((found ^ 0xff) * 0x8040201008040201ULL >> 7 &
                                                 RM_EACH_BYTE(1)));
    }
    return count;
}
#endif

void rm_probes_prepare(const rm_vector *texts, rm_probes *restrict out)
{
    const size_t count = texts->count;
    uint8_t is_long[RM_PROBES + RM_PAD];
    size_t done = 0;

#ifdef RM_X86
    if (rm_cpu() != RM_CPU_PLAIN)
        done = prepare_avx2(texts, out);
#endif
    for (size_t i = done; i < count; i++) {
        const rowmill_bytes text = rm_vector_entry(texts, i);
        out->heads[i] = (rm_head){rm_load_short(text.data, text.size),
                                  rm_load_short(text.data + 8, text.size - RM_MIN(text.size, 8))};
        out->sizes[i] = (uint32_t)text.size;
        out->hashes[i] = hash_head(out->heads[i], out->sizes[i]);
    }
    out->long_count = 0;
    if (rm_vector_lengths(texts).longest <= RM_HEAD)
        return;
    for (size_t i = 0; i < count; i++)
        is_long[i] = out->sizes[i] > RM_HEAD;
    out->long_count = rm_list_rows(is_long, (uint32_t)count, 1, out->long_rows);
    for (const uint32_t *i = out->long_rows; i < out->long_rows + out->long_count; i++)
        out->hashes[*i] = hash_rest(out->hashes[*i], rm_vector_entry(texts, *i));
}

void rm_probes_compare(const rm_probes *keys, size_t count, const char *records, uint32_t *offsets,
                       uint8_t *misses)
{
    size_t done = 0;

#ifdef RM_X86
    if (rm_cpu() != RM_CPU_PLAIN)
        done = compare_avx2(keys, count, records, offsets, misses);
#endif
    for (size_t i = done; i < count; i++) {
        const rm_record *record = (const rm_record *)(records + offsets[i]);
        offsets[i] = record->code;
        misses[i] = !rm_same_head(record, keys, i);
    }
}
