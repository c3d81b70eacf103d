/* Chunks that have been read, checked and opened, kept for lookups. Blocks are known by their
 * segment's checksum, so a cache outlives snapshots. One thread uses it at a time. Start one as
 * `{.capacity = ...}`. */
#ifndef RM_STORE_CHUNK_CACHE_H
#define RM_STORE_CHUNK_CACHE_H

#include "store/segment.h"

/* What has been opened of a block. A chunk's `rows` is 0 until then. */
typedef struct rm_open_block {
    rm_key_chunk keys;
    rm_open_chunk chunks[]; /* by their place in the block; the first is unused */
} rm_open_block;

typedef struct rm_chunk_cache {
    size_t capacity, size; /* in bytes */
    rm_arena arena;
    struct rm_cache_slot *slots;
    size_t mask, count;
} rm_chunk_cache;

static inline size_t rm_open_block_size(const rm_block *block)
{
    return sizeof(rm_open_block) + block->chunk_count * sizeof(rm_open_chunk);
}

/* The place for a block of a segment whose footer has been read. NULL if the cache is full. */
rm_open_block *rm_cache_block(rm_chunk_cache *cache, const rm_segment *segment,
                              const rm_footer *footer, const rm_block *block);
/* A copy that lasts as long as the blocks, or NULL without memory. */
const char *rm_cache_copy(rm_chunk_cache *cache, rowmill_bytes body);
/* Points the strings at an equal table of symbols if the cache has one. Neighbouring blocks repeat
 * theirs, and one copy stays in the processor's cache. */
void rm_cache_share_symbols(rm_chunk_cache *cache, rm_strings *strings);
/* Empties a cache that is full: all that it gave out is then gone. */
void rm_cache_make_room(rm_chunk_cache *cache);
void rm_cache_free(rm_chunk_cache *cache);

#endif
