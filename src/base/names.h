/* Finding a name that a person typed, and suggesting the one that they may have meant. */
#ifndef RM_BASE_NAMES_H
#define RM_BASE_NAMES_H

#include "base/arena.h"

/* Equal but for ASCII letter case, outer blanks, and the choice of space, `-` or `_`. */
bool rm_names_alike(rowmill_bytes a, rowmill_bytes b);

/* ASCII letters, digits and underscores, not starting with a digit. */
bool rm_is_identifier(rowmill_bytes name);

/* The index of `wanted`; failing that, of the only name alike; failing that, -1. */
ptrdiff_t rm_names_find(const char *const *names, size_t count, const char *wanted);

/* Narrows a search among many names to the few that may be alike. It keeps a number for each name,
 * and not the name. */
typedef struct rm_name_index {
    struct rm_name_slot *slots;
    size_t mask;
} rm_name_index;

/* Makes an empty one, to which `most` names can be added. */
rowmill_status rm_name_index_new(size_t most, rm_arena *arena, rm_name_index *out,
                                 rowmill_error *err);
/* A number that is there under a name alike is not added again. */
void rm_name_index_add(rm_name_index *index, const char *name, uint32_t number);

typedef struct rm_name_search {
    const rm_name_index *index;
    uint32_t hash;
    size_t at, count;
} rm_name_search;

/* Yields the numbers below `count` of all names alike, in the order of adding, and rarely that of
 * another. With NULL for an index it yields every number. */
rm_name_search rm_name_search_of(const rm_name_index *index, size_t count, rowmill_bytes name);
bool rm_name_search_next(rm_name_search *search, uint32_t *number);

/* As rm_names_find, where the index numbers `names`. */
ptrdiff_t rm_indexed_find(const rm_name_index *index, const char *const *names, size_t count,
                          const char *wanted);
/* The same, but no name that is merely alike will do. */
ptrdiff_t rm_indexed_exactly(const rm_name_index *index, const char *const *names, size_t count,
                             const char *wanted);

/* Collects the candidate nearest to `typed`. Start it as `{.typed = ...}`. */
typedef struct rm_suggestion {
    const char *typed;
    const char *best; /* borrowed; NULL while no candidate is near */
    size_t distance;
} rm_suggestion;

void rm_suggestion_offer(rm_suggestion *suggestion, const char *candidate);
/* Adds `; did you mean "x"?` to the message, if a candidate was near. */
bool rm_suggestion_append(const rm_suggestion *suggestion, rowmill_error *err);
/* The same for a list of candidates; if none is near, it lists the first few. */
void rm_suggest_among(const char *const *names, size_t count, const char *typed,
                      rowmill_error *err);

#endif
