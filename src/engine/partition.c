#include "engine/partition.h"

#include "base/cpu.h"
#include "data/batch_wire.h"
#include "data/dictionary.h"
#include "data/sort.h"

#define STRIDE 128
/* How many splitters with the same word are told apart by their next, without a branch. */
#define FEW_TIES 8

/* Picks rows of the sample. One marked in `after` stands for what comes straight after its key. */
static uint32_t pick(const rm_batch *sample, const uint32_t *order, uint32_t ties, size_t count,
                     uint32_t *rows, bool *after)
{
    uint32_t picked = 0;

    for (size_t p = 1; p < count && sample->count; p++) {
        const uint32_t row = order[p * sample->count / count];
        const bool repeats = picked && rm_compare_rows(sample->columns, rows[picked - 1],
                                                       sample->columns, row, ties) == 0;

        if (repeats && (ties || after[picked - 1]))
            continue;
        rows[picked] = row;
        after[picked++] = repeats;
    }
    return picked;
}

static rowmill_status append_zeros(rm_vector *keys, const bool *after, rm_arena *arena,
                                   rowmill_error *err)
{
    const rm_vector from = *keys;
    uint32_t at = 0;
    char *text;

    RM_TRY(rm_vector_new_text(from.type, from.count, rm_vector_text_size(&from) + from.count, arena,
                              keys, &text, err));
    for (uint32_t row = 0; row < from.count; row++) {
        const rowmill_bytes key = rm_vector_text(&from, row);
        *(char *)mempcpy(text + at, key.data, key.size) = '\0';
        keys->ends[row] = at += (uint32_t)key.size + after[row];
    }
    return ROWMILL_OK;
}

static rowmill_status index_splitters(rm_partitioner *out, rm_arena *arena, rowmill_error *err)
{
    const rm_vector *keys = out->splitters.columns;
    const uint32_t picked = out->splitters.count;

    out->count = picked + 1;
    out->prefix = rm_vector_entry(keys, 0);
    out->prefix.size = rm_shared_prefix(out->prefix, rm_vector_entry(keys, picked - 1));
    out->padded = 1U << rm_divide_up(rm_bit_width(picked), 3) * 3;
    RM_NEW(out->words, arena, out->padded + FEW_TIES);
    for (uint32_t s = 0; s < out->padded + FEW_TIES; s++)
        out->words[s] =
            s < picked ? rm_sort_word(rm_vector_entry(keys, s), out->prefix.size) : UINT64_MAX;
    RM_NEW_ZERO(out->seconds, arena, picked + FEW_TIES + 1);
    for (uint32_t s = 0; s < picked; s++)
        out->seconds[s] = rm_sort_word(rm_vector_entry(keys, s), out->prefix.size + 8);
    RM_NEW(out->tree, arena, out->padded / 7 * 8);
    for (uint32_t step = out->padded / 8, at = 0; step; step /= 8)
        for (uint32_t s = step; s <= out->padded; s += step)
            out->tree[at++] = out->words[s - 1];
    return ROWMILL_OK;
}

rowmill_status rm_partition_by_sample(const rm_batch *sample, uint32_t ties, size_t count,
                                      rm_arena *arena, rm_partitioner *out, rowmill_error *err)
{
    const rm_batch ordering = {sample->count, 1 + ties, sample->columns};
    uint32_t *order, *rows;
    bool *after;

    *out = (rm_partitioner){.count = 1, .ties = ties};
    count = RM_MIN(count, (size_t)RM_PARTITIONS_LIMIT);
    if (count < 2 || sample->count == 0)
        return ROWMILL_OK;
    RM_TRY(rm_sort_rows(sample->columns, ties, arena, &order, err));
    RM_NEW(rows, arena, count);
    RM_NEW(after, arena, count);
    const uint32_t picked = pick(sample, order, ties, count, rows, after);
    RM_TRY(rm_batch_take(&ordering, rows, picked, arena, &out->splitters, err));
    RM_TRY(append_zeros(out->splitters.columns, after, arena, err));
    return index_splitters(out, arena, err);
}

rowmill_status rm_agree_on_ranges(const rm_runtime *runtime, const char *name, rm_partitioner *self,
                                  rm_arena *arena, rowmill_error *err)
{
    rm_agreement ranges = rm_agree(runtime, "ranges of %s", name);

    if (ranges.wire.receives)
        *self = (rm_partitioner){.count = 1};
    self->ties = (uint32_t)rm_wire_number(&ranges.wire, self->ties);
    RM_TRY(rm_agreed(&ranges, rm_wire_batch(&ranges.wire, &self->splitters, arena, err), err));
    return ranges.wire.receives && self->splitters.count ? index_splitters(self, arena, err)
                                                         : ROWMILL_OK;
}

/* These count the splitters' words that are below each row's, a level at a time for all rows, so
 * that their loads overlap. */
static void search(const rm_partitioner *self, const uint64_t *words, size_t count,
                   uint32_t *restrict places)
{
    const uint64_t *splitters = self->words;

    for (uint32_t step = (1U << rm_bit_width(self->splitters.count)) / 2; step; step /= 2)
        for (size_t i = 0; i < count; i++)
            places[i] += step & -(uint32_t)(splitters[places[i] + step - 1] < words[i]);
}

#ifdef RM_X86
RM_TARGET_AVX512 static void search_avx512(const rm_partitioner *self, const uint64_t *words,
                                           size_t count, uint32_t *restrict places)
{
    const uint64_t *level = self->tree;

    for (uint32_t width = 8; width <= self->padded; level += width, width *= 8)
        for (size_t i = 0; i < count; i++)
            places[i] = 8 * places[i] + (uint32_t)__builtin_popcount(_mm512_cmplt_epu64_mask(
                                            _mm512_loadu_si512(level + 8 * (size_t)places[i]),
                                            _mm512_set1_epi64((long long)words[i])));
}
#else
#define search_avx512 search
#endif

/* The row's word equals that of splitter `low`, so more of it has to be compared. */
static uint32_t settle(const rm_partitioner *self, const rm_vector *columns, uint32_t row,
                       uint32_t low)
{
    const rowmill_bytes key = rm_vector_entry(columns, row);
    const uint64_t word = self->words[low];

    /* These two words also stand for keys that lack the prefix. */
    if (word != 0 && word != UINT64_MAX) {
        const uint64_t second = rm_sort_word(key, self->prefix.size + 8);
        for (size_t s = low, end = s + FEW_TIES; s < end; s++)
            low += (self->words[s] == word) & (self->seconds[s] < second);
        if ((self->words[low] != word) | (self->seconds[low] > second))
            return low;
    }
    uint32_t high = low;
    for (uint32_t step = 1; high < self->splitters.count && self->words[high] == word; step *= 2)
        high = RM_MIN(high + step, self->splitters.count);
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        const rowmill_bytes splitter = rm_vector_entry(self->splitters.columns, middle);
        const size_t shared = rm_shared_prefix(splitter, key);
        const uint64_t a = rm_sort_word(splitter, shared), b = rm_sort_word(key, shared);
        const bool same = splitter.size == key.size && shared == key.size;
        const bool passed =
            same ? rm_compare_ties(self->splitters.columns, middle, columns, row, self->ties) <= 0
                 : a < b || shared == splitter.size;

        low = passed ? middle + 1 : low;
        high = passed ? high : middle;
    }
    return low;
}

static void partition_stride(const rm_partitioner *self, const rm_vector *columns, uint32_t first,
                             uint32_t count, uint32_t *restrict partitions)
{
    const rm_vector keys = columns[0];
    const rowmill_bytes prefix = self->prefix;
    const uint64_t *splitters = self->words;
    const uint64_t head_mask = rm_low_bits(8 * (unsigned)RM_MIN(prefix.size, 8)),
                   head = rm_load64(prefix.data) & head_mask;
    uint64_t words[STRIDE];

    for (uint32_t i = 0; i < count; i++) {
        const rowmill_bytes key = rm_vector_entry(&keys, first + i);
        words[i] = rm_sort_word(key, prefix.size);
        if (RM_UNLIKELY(key.size < prefix.size || (rm_load64(key.data) & head_mask) != head ||
                        (prefix.size > 8 && rm_shared_prefix(key, prefix) < prefix.size)))
            words[i] = rm_compare(key, prefix) < 0 ? 0 : UINT64_MAX;
        partitions[i] = 0;
    }
    (rm_cpu() == RM_CPU_AVX512 ? search_avx512 : search)(self, words, count, partitions);
    for (uint32_t i = 0; i < count; i++)
        if (RM_UNLIKELY(splitters[partitions[i]] == words[i]))
            partitions[i] = settle(self, columns, first + i, partitions[i]);
}

RM_INLINE void scale_hashes_body(uint32_t *hashes, size_t count, uint64_t partitions)
{
    for (size_t row = 0; row < count; row++)
        hashes[row] = (uint32_t)((uint64_t)hashes[row] * (uint32_t)partitions >> 32);
}
RM_VECTORISED(void, , scale_hashes, (uint32_t * hashes, size_t count, uint64_t partitions),
              (hashes, count, partitions))

void rm_partition_hashes(const rm_partitioner *self, size_t count, uint32_t *hashes)
{
    scale_hashes(hashes, count, self->count);
}

void rm_partition_rows(const rm_partitioner *self, const rm_vector *columns, uint32_t *partitions)
{
    const uint32_t rows = columns[0].count;

    if (self->count == 1) {
        memset(partitions, 0, rows * sizeof *partitions);
    } else if (self->hashed) {
        rm_hash_texts(columns, partitions);
        rm_partition_hashes(self, rows, partitions);
    } else {
        for (uint32_t first = 0; first < rows; first += STRIDE)
            partition_stride(self, columns, first, RM_MIN(rows - first, (uint32_t)STRIDE),
                             partitions + first);
    }
}

bool rm_partition_is_one_key(const rm_partitioner *self, size_t partition)
{
    if (self->hashed || partition == 0 || partition + 1 == self->count)
        return false;
    const rowmill_bytes low = rm_vector_entry(self->splitters.columns, partition - 1),
                        high = rm_vector_entry(self->splitters.columns, partition);
    return high.size == low.size + 1 && high.data[low.size] == '\0' && rm_starts_with(high, low) &&
           self->ties == 0;
}
