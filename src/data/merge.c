/* Merges sorted stretches of rows, two at a time, comparing 8 bytes of each key first. */
#include "data/sort.h"

typedef struct item {
    uint64_t word;
    uint64_t row;
} item;

typedef struct stretch {
    uint32_t first, count;
    item *items; /* the one of the two arrays that holds it */
} stretch;

static void merge_two(const rm_vector *columns, uint32_t ties, const item *a, size_t a_count,
                      const item *b, size_t b_count, item *out)
{
    const item *a_end = a + a_count, *b_end = b + b_count;

    while (a < a_end && b < b_end) {
        bool take_a = a->word < b->word;
        if (RM_UNLIKELY(a->word == b->word))
            take_a = rm_compare_rows(columns, a->row, columns, b->row, ties) < 0;
        *out++ = *(take_a ? a : b);
        a += take_a;
        b += !take_a;
    }
    memcpy(out, a, (size_t)(a_end - a) * sizeof *a);
    memcpy(out + (a_end - a), b, (size_t)(b_end - b) * sizeof *b);
}

rowmill_status rm_merge_rows(const rm_vector *columns, uint32_t ties, const uint32_t *lengths,
                             size_t count, rm_arena *arena, uint32_t **order, rowmill_error *err)
{
    const rm_vector keys = columns[0];
    rowmill_bytes prefix = rm_vector_text(&keys, 0);
    stretch *stretches;
    item *items, *spare;

    RM_NEW(*order, arena, keys.count);
    const rm_arena_mark mark = rm_arena_save(arena);
    RM_NEW(stretches, arena, count);
    RM_NEW(items, arena, keys.count);
    RM_NEW(spare, arena, keys.count);
    for (uint32_t s = 0, first = 0; s < count; first += lengths[s++]) {
        stretches[s] = (stretch){first, lengths[s], items};
        prefix.size = rm_shared_prefix(prefix, rm_vector_text(&keys, first));
        prefix.size = rm_shared_prefix(prefix, rm_vector_text(&keys, first + lengths[s] - 1));
    }
    for (uint32_t row = 0; row < keys.count; row++)
        items[row] = (item){rm_sort_word(rm_vector_text(&keys, row), prefix.size), row};

    /* The smallest neighbours go first, so that a large stretch is moved once. */
    for (; count > 1; count--) {
        size_t best = 0;
        for (size_t s = 1; s + 1 < count; s++)
            if (stretches[s].count + stretches[s + 1].count <
                stretches[best].count + stretches[best + 1].count)
                best = s;
        stretch *a = &stretches[best];
        const stretch *b = a + 1;
        item *other = a->items == items ? spare : items;
        if (b->items == other)
            memcpy(a->items + b->first, other + b->first, b->count * sizeof *items);
        merge_two(columns, ties, a->items + a->first, a->count, a->items + b->first, b->count,
                  other + a->first);
        *a = (stretch){a->first, a->count + b->count, other};
        memmove(a + 1, a + 2, (count - best - 2) * sizeof *a);
    }
    for (uint32_t row = 0; row < keys.count; row++)
        (*order)[row] = (uint32_t)stretches[0].items[row].row;
    rm_arena_rewind(arena, mark);
    return ROWMILL_OK;
}
