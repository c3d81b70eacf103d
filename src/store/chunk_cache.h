/* Chunks that have been read and checked, kept for lookups. They are known by checksum and size,
 * so a cache outlives snapshots. One thread uses it at a time. Start one as `{.capacity = ...}`. */
#ifndef RM_STORE_CHUNK_CACHE_H
#define RM_STORE_CHUNK_CACHE_H

#include "store/segment.h"

typedef struct rm_cached_chunk {
    uint64_t checksum;
    const char *body; /* NULL in a free slot */
    uint32_t stored_size, body_size;
} rm_cached_chunk;

typedef struct rm_chunk_cache {
    size_t capacity, size; /* in bytes */
    bool overflowed;
    rm_arena arena;
    rm_cached_chunk *slots;
    size_t mask, count;
} rm_chunk_cache;

bool rm_cache_find(const rm_chunk_cache *cache, const rm_chunk *chunk, rowmill_bytes *body);
/* If there is room, copies the body in and points *body at the copy. */
bool rm_cache_add(rm_chunk_cache *cache, const rm_chunk *chunk, rowmill_bytes *body);
/* Empties a cache that has overflowed, and says so: every body that it gave out is then gone. */
bool rm_cache_make_room(rm_chunk_cache *cache);
void rm_cache_free(rm_chunk_cache *cache);

#endif
