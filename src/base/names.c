#include "base/names.h"

#include "base/bytes.h"
#include "base/hash.h"

#define LONGEST 64

static char fold(char c)
{
    if (c == ' ' || c == '-')
        return '_';
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

bool rm_names_alike(rowmill_bytes a, rowmill_bytes b)
{
    a = rm_trim(a);
    b = rm_trim(b);
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (fold(a.data[i]) != fold(b.data[i]))
            return false;
    return true;
}

typedef struct rm_name_slot {
    uint32_t hash; /* 0 in a free one */
    uint32_t number;
} rm_name_slot;

rowmill_status rm_name_index_new(size_t most, rm_arena *arena, rm_name_index *out,
                                 rowmill_error *err)
{
    size_t slots = 2;

    while (slots < 2 * most)
        slots *= 2;
    out->mask = slots - 1;
    RM_NEW_ZERO(out->slots, arena, slots);
    return ROWMILL_OK;
}

rm_name_search rm_name_search_of(const rm_name_index *index, size_t count, rowmill_bytes name)
{
    uint64_t hash = 0;

    if (!index)
        return (rm_name_search){.count = count};
    name = rm_trim(name);
    for (size_t i = 0; i < name.size; i++)
        hash = rm_mix(hash, (unsigned char)fold(name.data[i]));
    return (rm_name_search){index, (uint32_t)(hash >> 32) | 1, hash & index->mask, count};
}

bool rm_name_search_next(rm_name_search *search, uint32_t *number)
{
    if (!search->index)
        return (*number = (uint32_t)search->at++) < search->count;
    for (rm_name_slot slot; (slot = search->index->slots[search->at]).hash;) {
        search->at = (search->at + 1) & search->index->mask;
        if (slot.hash == search->hash && slot.number < search->count) {
            *number = slot.number;
            return true;
        }
    }
    return false;
}

void rm_name_index_add(rm_name_index *index, const char *name, uint32_t number)
{
    rm_name_search search = rm_name_search_of(index, SIZE_MAX, rm_text(name));

    for (uint32_t known; rm_name_search_next(&search, &known);)
        if (known == number)
            return;
    index->slots[search.at] = (rm_name_slot){search.hash, number};
}

ptrdiff_t rm_indexed_exactly(const rm_name_index *index, const char *const *names, size_t count,
                             const char *wanted)
{
    rm_name_search search = rm_name_search_of(index, count, rm_text(wanted));

    for (uint32_t i; rm_name_search_next(&search, &i);)
        if (strcmp(names[i], wanted) == 0)
            return i;
    return -1;
}

ptrdiff_t rm_indexed_find(const rm_name_index *index, const char *const *names, size_t count,
                          const char *wanted)
{
    rm_name_search search = rm_name_search_of(index, count, rm_text(wanted));
    ptrdiff_t found = rm_indexed_exactly(index, names, count, wanted);

    if (found >= 0)
        return found;
    for (uint32_t i; rm_name_search_next(&search, &i);) {
        if (!rm_names_alike(rm_text(names[i]), rm_text(wanted)))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

ptrdiff_t rm_names_find(const char *const *names, size_t count, const char *wanted)
{
    return rm_indexed_find(NULL, names, count, wanted);
}

/* Insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(rowmill_bytes a, rowmill_bytes b)
{
    unsigned char cost[LONGEST + 1][LONGEST + 1];

    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            int best = cost[i - 1][j - 1] + (fold(a.data[i - 1]) != fold(b.data[j - 1]));
            best = RM_MIN(best, RM_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = RM_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a.size][b.size];
}

void rm_suggestion_offer(rm_suggestion *suggestion, const char *candidate)
{
    const rowmill_bytes typed = rm_text(suggestion->typed), name = rm_text(candidate);

    if (typed.size > LONGEST || name.size > LONGEST)
        return;
    const size_t distance = edit_distance(typed, name);
    const bool near = (distance <= RM_MAX(typed.size / 3, 1) && distance < name.size) ||
                      (typed.size >= 3 && rm_starts_with(name, typed));
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

bool rm_suggestion_append(const rm_suggestion *suggestion, rowmill_error *err)
{
    if (suggestion->best)
        rm_error_append(err, "; did you mean \"%s\"?",
                        rm_excerpt_of(rm_text(suggestion->best)).text);
    return suggestion->best != NULL;
}

void rm_suggest_among(const char *const *names, size_t count, const char *typed, rowmill_error *err)
{
    enum { LISTED = 12 };
    rm_suggestion suggestion = {.typed = typed};

    for (size_t i = 0; i < count; i++)
        rm_suggestion_offer(&suggestion, names[i]);
    if (rm_suggestion_append(&suggestion, err))
        return;
    for (size_t i = 0; i < count && i < LISTED; i++)
        rm_error_append(err, "%s%s", i ? ", " : "; the choices are ",
                        rm_excerpt_of(rm_text(names[i])).text);
    if (count > LISTED)
        rm_error_append(err, " and %zu more", count - LISTED);
}

bool rm_is_identifier(rowmill_bytes name)
{
    for (size_t at = 0; at < name.size; at++) {
        const char c = name.data[at];
        if (!((c | 0x20) >= 'a' && (c | 0x20) <= 'z') && c != '_' && !(at && rm_is_digit(c)))
            return false;
    }
    return name.size > 0;
}
