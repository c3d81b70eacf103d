/* A radix sort that looks only at bits that differ. A row is read as a series of 64-bit words: its
 * key, 8 bytes at a time; the key's length; its ties. A range of rows is sorted on up to 32 of the
 * varying bits of one word, and rows that are still equal become ranges of their own. */
#include "data/sort.h"

#include "base/scatter.h"
#include "data/bit_fields.h"

#define FEW_ROWS 40
#define MOST_PASSES 3
#define WIDEST_DIGIT 11

typedef struct range {
    uint32_t first, count;
    uint32_t depth; /* bytes of the key known to be equal */
    uint32_t level; /* 0 within the key, 1 at its length, 2 and up at the ties */
} range;

typedef struct sorter {
    rm_vector keys;
    const rm_vector *columns;
    uint32_t ties;
    uint32_t *order;
    uint64_t *words, *items;
    range *pending;
    size_t pending_count;
} sorter;

/* Skips what all of the keys share. False if they have no bytes after that. */
static bool skip_shared(const sorter *self, range *part)
{
    const uint32_t *rows = self->order + part->first;
    const rowmill_bytes first = rm_vector_entry(&self->keys, rows[0]);
    const size_t depth = part->depth;
    size_t shared = first.size > depth ? first.size - depth : 0, longest = 0;

    for (uint32_t i = 0; i < part->count; i++) {
        const rowmill_bytes key = rm_vector_entry(&self->keys, rows[i]);
        longest = RM_MAX(longest, key.size);
        if (shared)
            shared = key.size > depth ? rm_shared_prefix(rm_bytes(first.data + depth, shared),
                                                         rm_bytes_from(key, depth))
                                      : 0;
    }
    part->depth += (uint32_t)shared;
    return longest > part->depth;
}

static void next_word(range *part)
{
    if (part->level == 0)
        part->depth += 8;
    else
        part->level++;
}

/* Loads the range's first word in which rows differ, and returns the bits that do. */
static uint64_t load_words(const sorter *self, range *part)
{
    const uint32_t *rows = self->order + part->first;
    const rm_vector keys = self->keys;
    const size_t count = part->count;
    uint64_t *words = self->words, varying = 0;

    for (; part->level < 2 + self->ties; next_word(part)) {
        if (part->level == 0 && !skip_shared(self, part))
            part->level = 1;
        if (part->level == 0) {
            for (size_t i = 0, depth = part->depth; i < count; i++)
                words[i] = rm_sort_word(rm_vector_entry(&keys, rows[i]), depth);
        } else if (part->level == 1) {
            for (size_t i = 0; i < count; i++)
                words[i] = rm_vector_entry(&keys, rows[i]).size;
        } else {
            const uint64_t *ties = self->columns[part->level - 1].words;
            for (size_t i = 0; i < count; i++)
                words[i] = ties[rows[i]] ^ (uint64_t)INT64_MAX;
        }
        for (size_t i = 1; i < count; i++)
            varying |= words[i] ^ words[0];
        if (varying)
            break;
    }
    return varying;
}

/* Sorts on the `bits` above the row, and returns the array that holds the result. */
static uint64_t *sort_items(uint64_t *items, uint64_t *spare, uint32_t *ranks, size_t count,
                            unsigned bits, unsigned widest)
{
    const unsigned passes = (unsigned)rm_divide_up(bits, widest),
                   width = (unsigned)rm_divide_up(bits, passes);
    const uint64_t mask = rm_low_bits(width);
    uint32_t places[1 << WIDEST_DIGIT];

    for (unsigned shift = 32; shift < 32 + bits; shift += width) {
        memset(places, 0, sizeof *places << width);
        RM_SCATTER(i, count, digit, items[i] >> shift & mask, ranks[i] = places[digit]++);
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            const uint32_t here = places[digit];
            places[digit] = total;
            total += here;
        }
        RM_SCATTER(i, count, to, places[items[i] >> shift & mask] + ranks[i], spare[to] = items[i]);
        uint64_t *sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}

/* Queues each stretch of `part` whose `values` are equal above `shift`. */
static void queue_ties(sorter *self, range part, const uint64_t *values, unsigned shift)
{
    for (uint32_t i = 1; i < part.count; i++) {
        if (RM_LIKELY((values[i] ^ values[i - 1]) >> shift))
            continue;
        const uint32_t start = i - 1;
        while (i < part.count && (values[i] ^ values[start]) >> shift == 0)
            i++;
        self->pending[self->pending_count++] =
            (range){part.first + start, i - start, part.depth, part.level};
    }
}

static void sort_few(sorter *self, range part)
{
    uint32_t *rows = self->order + part.first;
    uint64_t *words = self->words;

    for (uint32_t i = 1; i < part.count; i++) {
        const uint64_t word = words[i];
        const uint32_t row = rows[i];
        uint32_t at = i;

        for (; at > 0 && words[at - 1] > word; at--) {
            words[at] = words[at - 1];
            rows[at] = rows[at - 1];
        }
        words[at] = word;
        rows[at] = row;
    }
    next_word(&part);
    queue_ties(self, part, words, 0);
}

static void sort_many(sorter *self, range part, uint64_t varying)
{
    const unsigned widest = (unsigned)rm_clamp(rm_bit_width(part.count), 6, WIDEST_DIGIT);
    const unsigned most = RM_MIN(MOST_PASSES * widest, 32U);
    uint32_t *rows = self->order + part.first;
    uint64_t mask = varying;
    unsigned bits = (unsigned)__builtin_popcountll(mask);

    for (; bits > most; bits--)
        mask &= mask - 1;
    uint64_t *items = self->items;
    rm_squeeze_bits(self->words, part.count, mask, items);
    for (size_t i = 0; i < part.count; i++)
        items[i] = items[i] << 32 | rows[i];
    const uint64_t *sorted = sort_items(items, self->words, rows, part.count, bits, widest);
    for (uint32_t i = 0; i < part.count; i++)
        rows[i] = (uint32_t)sorted[i];
    if (mask == varying)
        next_word(&part);
    queue_ties(self, part, sorted, 32);
}

rowmill_status rm_sort_rows(const rm_vector *columns, uint32_t ties, rm_arena *arena,
                            uint32_t **order, rowmill_error *err)
{
    const uint32_t count = columns[0].count;
    sorter self = {.columns = columns, .ties = ties};

    RM_NEW(self.order, arena, count);
    for (uint32_t i = 0; i < count; i++)
        self.order[i] = i;
    *order = self.order;
    if (count < 2)
        return ROWMILL_OK;

    const rm_arena_mark mark = rm_arena_save(arena);
    RM_TRY(rm_vector_flatten(&columns[0], arena, &self.keys, err));
    RM_NEW(self.words, arena, count);
    RM_NEW(self.items, arena, count);
    /* Pending ranges never overlap, and each has two rows or more. */
    RM_NEW(self.pending, arena, count / 2);
    self.pending[self.pending_count++] = (range){.count = count};
    while (self.pending_count) {
        range part = self.pending[--self.pending_count];
        const uint64_t varying = load_words(&self, &part);

        if (varying && part.count <= FEW_ROWS)
            sort_few(&self, part);
        else if (varying)
            sort_many(&self, part, varying);
    }
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}
