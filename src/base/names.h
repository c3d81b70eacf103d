/* Finding a name that a person typed, and suggesting the one that they may have meant. */
#ifndef RM_BASE_NAMES_H
#define RM_BASE_NAMES_H

#include "base/error.h"

/* Equal but for ASCII letter case, outer blanks, and the choice of space, `-` or `_`. */
bool rm_names_alike(rowmill_bytes a, rowmill_bytes b);

/* ASCII letters, digits and underscores, not starting with a digit. */
bool rm_is_identifier(rowmill_bytes name);

/* The index of `wanted`; failing that, of the only name alike; failing that, -1. */
ptrdiff_t rm_names_find(const char *const *names, size_t count, const char *wanted);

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
