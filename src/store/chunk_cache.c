#include "store/chunk_cache.h"

#include "base/hash.h"

#define FEWEST_SLOTS 64
#define SYMBOLS UINT32_MAX

typedef struct rm_cache_slot {
    uint64_t checksum;
    uint32_t number; /* of a block, or SYMBOLS */
    union {          /* NULL in a free slot */
        rm_open_block *block;
        const char *symbols;
    };
} slot;

static slot *probe(const rm_chunk_cache *cache, uint64_t checksum, uint32_t number)
{
    for (size_t at = rm_mix(checksum, number);; at++) {
        slot *found = &cache->slots[at & cache->mask];
        if (!found->block || (found->checksum == checksum && found->number == number))
            return found;
    }
}

static bool grow(rm_chunk_cache *cache)
{
    const slot *old = cache->slots;
    const size_t old_count = old ? cache->mask + 1 : 0,
                 count = RM_MAX(old_count * 2, (size_t)FEWEST_SLOTS);
    slot *slots = rm_arena_zero(&cache->arena, count * sizeof *slots);

    if (!slots)
        return false;
    cache->slots = slots;
    cache->mask = count - 1;
    cache->size += count * sizeof *slots;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].block)
            *probe(cache, old[i].checksum, old[i].number) = old[i];
    return true;
}

/* The slot of an entry, which the caller fills if it is new. NULL without memory. */
static slot *claim(rm_chunk_cache *cache, uint64_t checksum, uint32_t number)
{
    if (cache->count * 2 >= cache->mask && !grow(cache))
        return NULL;
    slot *found = probe(cache, checksum, number);
    if (!found->block) {
        *found = (slot){.checksum = checksum, .number = number};
        cache->count++;
    }
    return found;
}

rm_open_block *rm_cache_block(rm_chunk_cache *cache, const rm_segment *segment,
                              const rm_footer *footer, const rm_block *block)
{
    slot *found = cache->size < cache->capacity
                      ? claim(cache, segment->footer_checksum, (uint32_t)(block - footer->blocks))
                      : NULL;

    if (found && !found->block) {
        found->block = rm_arena_zero(&cache->arena, rm_open_block_size(block));
        cache->size += rm_open_block_size(block);
    }
    return found ? found->block : NULL;
}

const char *rm_cache_copy(rm_chunk_cache *cache, rowmill_bytes body)
{
    cache->size += body.size + RM_PAD;
    return rm_arena_copy(&cache->arena, body);
}

void rm_cache_share_symbols(rm_chunk_cache *cache, rm_strings *strings)
{
    rm_symbols *own = &strings->symbols;
    slot *found = strings->coded ? claim(cache, rm_checksum(rm_symbols_bytes(own)), SYMBOLS) : NULL;

    if (found && found->symbols)
        *own = rm_symbols_at(found->symbols, own->count);
    else if (found)
        found->symbols = own->words;
}

void rm_cache_make_room(rm_chunk_cache *cache)
{
    if (cache->size < cache->capacity)
        return;
    rm_arena_reset(&cache->arena);
    *cache = (rm_chunk_cache){.capacity = cache->capacity, .arena = cache->arena};
}

void rm_cache_free(rm_chunk_cache *cache)
{
    rm_arena_free(&cache->arena);
    *cache = (rm_chunk_cache){.capacity = cache->capacity};
}
