/* Finds rows' groups without encoding or hashing their keys, where each part of the key has few
 * values: the entries of a dictionary, or integers from a narrow range. The parts are then the
 * digits of a number, by which an array remembers the group. A zeroed cache is ready. */
#ifndef RM_ENGINE_KEY_CACHE_H
#define RM_ENGINE_KEY_CACHE_H

#include "data/key.h"
#include "engine/combiner.h"

typedef struct rm_key_cache {
    struct rm_key_digit *digits; /* one for each part */
    uint32_t count;
    rm_buffer groups; /* by number */
} rm_key_cache;

typedef struct rm_key_search {
    const rm_key_format *format;
    const rm_vector *parts;
    uint32_t rows;
    size_t memory; /* that the cache may keep */
} rm_key_search;

/* As rm_combiner_find, unless the keys do not suit: then it sets *done to false. */
rowmill_status rm_key_cache_find(rm_key_cache *self, const rm_key_search *search,
                                 rm_combiner *table, rm_arena *scratch, uint32_t *groups,
                                 bool *done, rowmill_error *err);
/* Leaves it ready for use. It must be called when the table loses its groups. */
void rm_key_cache_free(rm_key_cache *self);

#endif
