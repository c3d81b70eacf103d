/* A key's rest, its bytes after the prefix, the first lowest, lies under a single bit that marks
 * its end. Its word is those bits of that which the form lets vary, plus 1. So a decimal digit
 * takes four.
 */
#include "data/short_keys.h"

#include "base/cpu.h"
#include "data/bit_fields.h"

#include <stdlib.h>

/* Of a rest that needs one half, and both. */
#define FEW_BYTES 7
#define MOST_BYTES 15
#define SAMPLE 64
/* Of the sample, at either end. */
#define OUTLIERS 2
#define STRIDE 512
#define FEWEST_SLOTS 4096

static int compare_keys(const void *a, const void *b)
{
    return rm_compare(*(const rowmill_bytes *)a, *(const rowmill_bytes *)b);
}

static int compare_sizes(const void *a, const void *b)
{
    const size_t x = ((const rowmill_bytes *)a)->size, y = ((const rowmill_bytes *)b)->size;

    return (x > y) - (x < y);
}

static rm_vector stride_at(const rm_vector *keys, uint32_t at)
{
    return rm_vector_slice(keys, at, RM_MIN(keys->count - at, (uint32_t)STRIDE));
}

/* Eight bytes of each key from `offset` on. One that is too short is not read beyond its padding.
 * Inlined, this would become gathers, which are slower. */
__attribute__((noinline)) static void load_words(const rm_vector *keys, uint32_t offset,
                                                 uint64_t *restrict words)
{
    const uint32_t *begins = keys->begins, *ends = keys->ends;
    const char *text = keys->text;
    const size_t count = keys->count;
    const bool is_near = offset + sizeof *words <= RM_PAD;

#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        words[i] = rm_load64(is_near ? text + offset + begins[i]
                                     : text + RM_MIN(begins[i] + offset, ends[i]));
}

/* The rests of some keys, in two halves; both are 0 where a key has none of this form. */
typedef struct rests {
    uint64_t halves[2][STRIDE];
} rests;

/* Keeps the bytes of a rest from `offset` on, and marks its end if that is among them. */
RM_INLINE void cut_half(const rm_vector *keys, uint32_t offset, uint64_t *restrict words)
{
    const uint32_t *begins = keys->begins, *ends = keys->ends;

    load_words(keys, offset, words);
    for (size_t i = 0, count = keys->count; i < count; i++) {
        const int64_t size = (int64_t)(ends[i] - begins[i]) - offset;
        const uint64_t unused = (uint64_t)(63 - 8 * size) & 63,
                       marked = (words[i] << unused | 1ULL << 63) >> unused;
        words[i] = (size < 8 ? marked : words[i]) & -(uint64_t)(size >= 0);
    }
}

RM_INLINE void find_rests(const rm_short_form *form, const rm_vector *keys, bool is_wide,
                          rests *restrict out)
{
    const uint32_t *begins = keys->begins, *ends = keys->ends, skipped = form->size,
                   most = is_wide ? MOST_BYTES : FEW_BYTES;
    const size_t count = keys->count;
    uint64_t heads[STRIDE], fits[STRIDE];

    for (size_t i = 0; i < count; i++)
        fits[i] = -(uint64_t)(ends[i] - begins[i] - skipped <= most);
    for (uint32_t at = 0; at < skipped; at += 8) {
        const uint64_t own = rm_load64(form->prefix + at),
                       mask = rm_low_bits(8 * RM_MIN(skipped - at, 8U));
        load_words(keys, at, heads);
        for (size_t i = 0; i < count; i++)
            fits[i] &= -(uint64_t)((heads[i] & mask) == own);
    }
    for (uint32_t h = 0; h <= is_wide; h++) {
        cut_half(keys, skipped + 8 * h, out->halves[h]);
        for (size_t i = 0; i < count; i++)
            out->halves[h][i] &= fits[i];
    }
}

RM_INLINE uint32_t shorten_body(const rm_short_form *form, const rm_vector *keys,
                                uint64_t *restrict words)
{
    const rm_short_half low = form->halves[0], high = form->halves[1];
    const unsigned shift = (unsigned)__builtin_popcountll(low.varying);
    const size_t count = keys->count;
    uint64_t uppers[STRIDE], misfits = 0;
    rests all;
    const uint64_t *lows = all.halves[0], *highs = all.halves[1];

    find_rests(form, keys, high.varying != 0, &all);
    rm_squeeze_bits(lows, count, low.varying, words);
    if (high.varying)
        rm_squeeze_bits(highs, count, high.varying, uppers);
    for (size_t i = 0; high.varying && i < count; i++)
        words[i] =
            ((words[i] | uppers[i] << shift) + 1) &
            -(uint64_t)(((lows[i] | highs[i]) != 0) & ((lows[i] & ~low.varying) == low.fixed) &
                        ((highs[i] & ~high.varying) == high.fixed));
    for (size_t i = 0; !high.varying && i < count; i++)
        words[i] =
            (words[i] + 1) & -(uint64_t)((lows[i] != 0) & ((lows[i] & ~low.varying) == low.fixed));
    for (size_t i = 0; i < count; i++)
        misfits += words[i] == 0;
    return (uint32_t)misfits;
}
RM_VECTORISED(uint32_t, return, shorten,
              (const rm_short_form *form, const rm_vector *keys, uint64_t *words),
              (form, keys, words))

/* Later keys may differ in more, such as in a digit that has yet to move. So half of each byte may
 * always vary, and all of one whose other half does. */
static rm_short_half half_of(uint64_t any, uint64_t all, unsigned bits)
{
    uint64_t varying = 0;

    for (unsigned bit = 0; bit < bits; bit += 8)
        varying |= ((any ^ all) >> bit & 0xf0 ? 0xffULL : 0x0fULL) << bit;
    return (rm_short_half){varying, all & any & ~varying};
}

static void find_varying(const rm_vector *keys, bool is_wide, rm_short_form *form)
{
    uint64_t any[2] = {0}, all[2] = {UINT64_MAX, UINT64_MAX};
    rests found = {0};

    for (uint32_t at = 0; at < keys->count; at += STRIDE) {
        const rm_vector some = stride_at(keys, at);
        find_rests(form, &some, is_wide, &found);
        for (size_t i = 0; i < some.count; i++)
            for (size_t h = 0; h < 2 && (found.halves[0][i] || found.halves[1][i]); h++) {
                any[h] |= found.halves[h][i];
                all[h] &= found.halves[h][i];
            }
    }
    form->halves[0] = half_of(any[0], all[0], any[1] ? 64 : rm_bit_width(any[0]));
    form->halves[1] = half_of(any[1], all[1], rm_bit_width(any[1]));
}

/* The prefix is no longer than is of use, since later keys may share less. */
bool rm_find_short_form(const rm_vector *keys, rm_short_form *out)
{
    rowmill_bytes sample[SAMPLE];

    for (size_t s = 0; s < SAMPLE; s++)
        sample[s] = rm_vector_entry(keys, s * keys->count / SAMPLE);
    qsort(sample, SAMPLE, sizeof *sample, compare_sizes);
    const size_t longest = sample[SAMPLE - 1 - OUTLIERS].size;
    qsort(sample, SAMPLE, sizeof *sample, compare_keys);
    const size_t size = RM_MIN(longest - RM_MIN(longest, FEW_BYTES),
                               rm_shared_prefix(sample[OUTLIERS], sample[SAMPLE - 1 - OUTLIERS]));
    if (size > RM_LONGEST_SHORT_PREFIX || longest - size > MOST_BYTES)
        return false;
    *out = (rm_short_form){.size = (uint32_t)size};
    memcpy(out->prefix, sample[OUTLIERS].data, size);
    find_varying(keys, longest - size > FEW_BYTES, out);
    return __builtin_popcountll(out->halves[0].varying) +
               __builtin_popcountll(out->halves[1].varying) <
           64;
}

uint32_t rm_shorten_keys(const rm_short_form *form, const rm_vector *keys, uint64_t *words)
{
    uint32_t misfits = 0;

    for (uint32_t at = 0; at < keys->count; at += STRIDE) {
        const rm_vector some = stride_at(keys, at);
        misfits += shorten(form, &some, words + at);
    }
    return misfits;
}

static void restore_rests(const rm_short_form *form, const uint64_t *words, size_t count,
                          rests *out)
{
    for (unsigned h = 0, shift = 0; h < 2;
         shift = (unsigned)__builtin_popcountll(form->halves[h++].varying)) {
        const rm_short_half half = form->halves[h];
        uint64_t *own = out->halves[h];

        for (size_t i = 0; i < count; i++)
            own[i] = (words[i] - 1) >> shift;
        rm_spread_bits(own, count, half.varying);
        for (size_t i = 0; i < count; i++)
            own[i] |= half.fixed;
    }
}

rowmill_status rm_lengthen_keys(const rm_short_form *form, const uint64_t *words, uint32_t count,
                                const rm_vector *others, rm_arena *arena, rm_vector *out,
                                rowmill_error *err)
{
    const rm_vector texts = others && others->count ? *others : (rm_vector){0};
    const size_t skipped = form->size;
    char *text;
    rests all;

    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, count,
                              count * (skipped + MOST_BYTES) +
                                  (texts.count ? rm_vector_text_size(&texts) : 0),
                              arena, out, &text, err));
    uint32_t *ends = out->ends;
    char *at = text;
    for (size_t i = 0; i < count; i++) {
        if (i % STRIDE == 0)
            restore_rests(form, words + i, RM_MIN(count - i, STRIDE), &all);
        const uint64_t low = all.halves[0][i % STRIDE], high = all.halves[1][i % STRIDE];
        if (RM_LIKELY(words[i])) {
            const unsigned is_wide = high != 0;
            rm_copy_padded(at, form->prefix, skipped);
            rm_store64(at + skipped, low);
            rm_store64(at + skipped + 8, high);
            at += skipped + 8 * is_wide + rm_bit_width(high | (low & ((uint64_t)is_wide - 1))) / 8;
        } else if (texts.count) {
            const rowmill_bytes key = rm_vector_entry(&texts, i);
            at = mempcpy(at, key.data, key.size);
        }
        ends[i] = (uint32_t)(at - text);
    }
    return ROWMILL_OK;
}

RM_INLINE void hash_words_body(const uint64_t *words, size_t count, uint32_t *restrict hashes)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = words[i] * 0x9e3779b97f4a7c15ULL;
        hashes[i] = (uint32_t)((hash ^ hash >> 32) * 0xd1b54a32d192ed03ULL >> 32);
    }
}
RM_VECTORISED(void, , hash_words, (const uint64_t *words, size_t count, uint32_t *hashes),
              (words, count, hashes))

void rm_hash_words(const uint64_t *words, size_t count, uint32_t *hashes)
{
    hash_words(words, count, hashes);
}

/* First tries each word's first slot, in loops that wait for no comparison. */
static void add_stride(rm_word_table *table, const uint64_t *words, size_t count,
                       uint32_t *restrict codes)
{
    uint32_t *restrict slots = (uint32_t *)table->slots.data, known = table->count;
    const uint32_t mask = (uint32_t)(table->slots.size / sizeof *slots) - 1;
    uint64_t *listed = (uint64_t *)table->words.data;
    uint32_t hashes[STRIDE], left[STRIDE + RM_PAD];
    uint8_t misses[STRIDE + RM_PAD];

    hash_words(words, count, hashes);
    for (size_t i = 0; i < count; i++) {
        const uint32_t found = slots[hashes[i] & mask];
        misses[i] = listed[found] != words[i];
        codes[i] = found - 1;
    }
    for (size_t m = 0, missed = rm_list_rows(misses, (uint32_t)count, 1, left); m < missed; m++) {
        const size_t i = left[m];
        uint32_t slot = hashes[i] & mask;

        while (slots[slot] && listed[slots[slot]] != words[i])
            slot = (slot + 1) & mask;
        if (slots[slot] == 0)
            listed[slots[slot] = ++known] = words[i];
        codes[i] = slots[slot] - 1;
    }
    table->count = known;
}

/* Keeps the table at most a quarter full after another stride. */
static bool make_room(rm_word_table *table)
{
    const size_t count = table->count, needed = 4 * (count + STRIDE);
    uint32_t codes[STRIDE];

    if (table->words.size == 0)
        rm_put_u64(&table->words, 0);
    table->words.size = (count + 1) * sizeof(uint64_t);
    if (!rm_buffer_room(&table->words, STRIDE * sizeof(uint64_t)))
        return false;
    if (needed * sizeof *codes <= table->slots.size)
        return true;
    table->slots.size = 0;
    rm_put_repeated(&table->slots, 0,
                    sizeof *codes << rm_bit_width(RM_MAX(needed, (size_t)FEWEST_SLOTS) - 1));
    for (table->count = 0; !table->slots.failed && table->count < count;)
        add_stride(table, rm_word_table_words(table) + table->count,
                   RM_MIN(count - table->count, STRIDE), codes);
    return !table->slots.failed;
}

rowmill_status rm_word_table_add(rm_word_table *table, const uint64_t *words, uint32_t count,
                                 uint32_t *codes, rowmill_error *err)
{
    for (uint32_t at = 0; at < count; at += STRIDE) {
        RM_NEED(make_room(table));
        add_stride(table, words + at, RM_MIN(count - at, (uint32_t)STRIDE), codes + at);
    }
    return ROWMILL_OK;
}

void rm_word_table_clear(rm_word_table *table)
{
    if (table->slots.size)
        memset(table->slots.data, 0, table->slots.size);
    table->count = 0;
}

void rm_word_table_free(rm_word_table *table)
{
    rm_buffer_free(&table->slots);
    rm_buffer_free(&table->words);
    *table = (rm_word_table){0};
}
