#include "base/arena.h"

#include "base/machine.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* GCC and Clang each have their own way of saying that AddressSanitizer is on. */
#if defined(__SANITIZE_ADDRESS__)
#define POISONS
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define POISONS
#endif
#endif

#ifdef POISONS
#include <sanitizer/asan_interface.h>
#define RED_ZONE 16
#else
#define ASAN_POISON_MEMORY_REGION(at, size) ((void)(at), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(at, size) ((void)(at), (void)(size))
#define RED_ZONE 0
#endif

#define FIRST_BLOCK (16 * RM_KIB)
#define HUGE_PAGE (2 * RM_MIB)
#define LARGEST_STEP (16 * RM_MIB)
/* What 512 small pages take to come, at most. */
#define SLOW_FAULT_SECONDS 0.001
#define BLOCKS_AFTER_SLOW_FAULT 32
#define FEWEST_POPULATED (32 * RM_KIB)

struct rm_arena_block {
    rm_arena_block *next;
    size_t size; /* this header included */
};

static size_t footprint(size_t size)
{
    return (size + RM_PAD + RED_ZONE + 15) & ~(size_t)15;
}

/* A huge page costs one fault in place of 512, and is usually ten times as quick. It is five times
 * as slow where memory has to be compacted first, or a virtual machine has given its free pages
 * back to the host. A block's first page shows which holds. */
static void prefer_huge_pages(char *block, size_t size)
{
    static atomic_int blocks_to_wait;

    if (blocks_to_wait > 0) {
        blocks_to_wait--;
        return;
    }
    madvise(block, size, MADV_HUGEPAGE);
    const double start = rm_monotonic_seconds();
    *(volatile char *)block = 0;
    if (rm_monotonic_seconds() - start > SLOW_FAULT_SECONDS) {
        madvise(block, size, MADV_NOHUGEPAGE);
        blocks_to_wait = BLOCKS_AFTER_SLOW_FAULT;
    }
}

static void *map_large(size_t size, bool small_pages)
{
    char *raw =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (raw == MAP_FAILED)
        return NULL;
    const size_t lead = -(uintptr_t)raw % HUGE_PAGE;
    if (lead)
        munmap(raw, lead);
    munmap(raw + lead + size, HUGE_PAGE - lead);
    if (!small_pages)
        prefer_huge_pages(raw + lead, size);
    return raw + lead;
}

static rm_arena_block *block_new(size_t size, bool small_pages)
{
    if (size >= HUGE_PAGE)
        size = rm_divide_up(size, HUGE_PAGE) * HUGE_PAGE;
    rm_arena_block *block = size >= HUGE_PAGE ? map_large(size, small_pages) : malloc(size);
    if (block) {
        *block = (rm_arena_block){.size = size};
        ASAN_POISON_MEMORY_REGION(block + 1, size - sizeof *block);
    }
    return block;
}

static void block_free(rm_arena_block *block)
{
    ASAN_UNPOISON_MEMORY_REGION(block, block->size);
    if (block->size >= HUGE_PAGE)
        munmap(block, block->size);
    else
        free(block);
}

/* Moves on to a block with room for `size` bytes. Spare blocks that are too small are released,
 * or requests that keep growing would pile them up. */
static bool advance(rm_arena *arena, size_t size)
{
    rm_arena_block **link = arena->current ? &arena->current->next : &arena->first;
    const size_t needed = size + sizeof(rm_arena_block);

    while (*link && (*link)->size < needed) {
        rm_arena_block *small = *link;
        *link = small->next;
        block_free(small);
    }
    if (!*link) {
        const size_t step =
            arena->current ? RM_MIN(arena->current->size * 4, LARGEST_STEP) : FIRST_BLOCK;
        if (!(*link = block_new(RM_MAX(step, needed + needed / 4), arena->small_pages)))
            return false;
    }
    arena->current = *link;
    arena->next = (char *)(arena->current + 1);
    arena->end = (char *)arena->current + arena->current->size;
    return true;
}

void *rm_arena_alloc(rm_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 4)
        return NULL;
    const size_t taken = footprint(size);
    if ((!arena->next || (size_t)(arena->end - arena->next) < taken) && !advance(arena, taken))
        return NULL;
    char *memory = arena->next;
    arena->next += taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, size + RM_PAD);
    return memory;
}

void rm_populate(void *memory, size_t size)
{
    const size_t page = (size_t)getpagesize(), lead = -(uintptr_t)memory % page;

    if (size >= FEWEST_POPULATED)
        madvise((char *)memory + lead, (size - lead) / page * page, MADV_POPULATE_WRITE);
}

void *rm_arena_zero(rm_arena *arena, size_t size)
{
    void *memory = rm_arena_alloc(arena, size);
    return memory ? memset(memory, 0, size) : NULL;
}

char *rm_arena_copy(rm_arena *arena, rowmill_bytes bytes)
{
    char *copy = rm_arena_alloc(arena, bytes.size + 1);

    if (!copy)
        return NULL;
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return copy;
}

char *rm_arena_printf(rm_arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : rm_arena_alloc(arena, (size_t)length + 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void *rm_arena_extend(rm_arena *arena, void *items, size_t count, size_t item_size)
{
    enum { FIRST = 4 };

    if (count > 0 && (count < FIRST || (count & (count - 1))))
        return items;
    void *larger = rm_arena_alloc(arena, RM_MAX(count * 2, (size_t)FIRST) * item_size);
    if (larger && count)
        memcpy(larger, items, count * item_size);
    return larger;
}

void rm_arena_shrink(rm_arena *arena, void *latest, size_t size)
{
    rm_arena_rewind(arena, (rm_arena_mark){arena->current, (char *)latest + footprint(size)});
}

rm_arena_mark rm_arena_save(const rm_arena *arena)
{
    return (rm_arena_mark){arena->current, arena->next};
}

void rm_arena_rewind(rm_arena *arena, rm_arena_mark mark)
{
#ifdef POISONS
    for (rm_arena_block *block = mark.block ? mark.block : arena->first; arena->current;
         block = block->next) {
        char *from = block == mark.block ? mark.next : (char *)(block + 1);
        char *to = block == arena->current ? arena->next : (char *)block + block->size;
        ASAN_POISON_MEMORY_REGION(from, (size_t)(to - from));
        if (block == arena->current)
            break;
    }
#endif
    arena->current = mark.block;
    arena->next = mark.next;
    arena->end = mark.block ? (char *)mark.block + mark.block->size : NULL;
}

void rm_arena_reset(rm_arena *arena)
{
    rm_arena_rewind(arena, (rm_arena_mark){0});
}

void rm_arena_free(rm_arena *arena)
{
    rm_arena_block *block = arena->first;

    /* The arena may itself live in one of its blocks. */
    *arena = (rm_arena){0};
    while (block) {
        rm_arena_block *next = block->next;
        block_free(block);
        block = next;
    }
}
