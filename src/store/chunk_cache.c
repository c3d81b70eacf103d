#include "store/chunk_cache.h"

#define FEWEST_SLOTS 64

static rm_cached_chunk *slot_of(const rm_chunk_cache *cache, uint64_t checksum, uint32_t size)
{
    for (size_t at = checksum;; at++) {
        rm_cached_chunk *slot = &cache->slots[at & cache->mask];
        if (!slot->body || (slot->checksum == checksum && slot->stored_size == size))
            return slot;
    }
}

bool rm_cache_find(const rm_chunk_cache *cache, const rm_chunk *chunk, rowmill_bytes *body)
{
    if (cache->count == 0)
        return false;
    const rm_cached_chunk *slot = slot_of(cache, chunk->checksum, chunk->size);
    *body = rm_bytes(slot->body, slot->body_size);
    return slot->body != NULL;
}

static bool grow(rm_chunk_cache *cache)
{
    const rm_cached_chunk *old = cache->slots;
    const size_t old_count = old ? cache->mask + 1 : 0,
                 count = RM_MAX(old_count * 2, (size_t)FEWEST_SLOTS);
    rm_cached_chunk *slots = rm_arena_zero(&cache->arena, count * sizeof *slots);

    if (!slots)
        return false;
    cache->slots = slots;
    cache->mask = count - 1;
    cache->size += count * sizeof *slots;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].body)
            *slot_of(cache, old[i].checksum, old[i].stored_size) = old[i];
    return true;
}

bool rm_cache_add(rm_chunk_cache *cache, const rm_chunk *chunk, rowmill_bytes *body)
{
    cache->overflowed |= cache->size + body->size > cache->capacity;
    if (cache->overflowed || (cache->count * 2 >= cache->mask && !grow(cache)))
        return false;
    const char *copy = rm_arena_copy(&cache->arena, *body);
    if (!copy)
        return false;
    *slot_of(cache, chunk->checksum, chunk->size) =
        (rm_cached_chunk){chunk->checksum, copy, chunk->size, (uint32_t)body->size};
    cache->count++;
    cache->size += body->size + RM_PAD;
    body->data = copy;
    return true;
}

bool rm_cache_make_room(rm_chunk_cache *cache)
{
    if (!cache->overflowed)
        return false;
    rm_arena_reset(&cache->arena);
    *cache = (rm_chunk_cache){.capacity = cache->capacity, .arena = cache->arena};
    return true;
}

void rm_cache_free(rm_chunk_cache *cache)
{
    rm_arena_free(&cache->arena);
    *cache = (rm_chunk_cache){.capacity = cache->capacity};
}
