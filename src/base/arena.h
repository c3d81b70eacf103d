/* An arena hands out padded, 16-byte aligned memory that is all released at once. It keeps its
 * pages when it is reset, so a task that reuses one stops touching fresh memory. One thread uses
 * an arena at a time. A zeroed arena is empty and ready. */
#ifndef RM_BASE_ARENA_H
#define RM_BASE_ARENA_H

#include "base/bytes.h"
#include "base/error.h"

typedef struct rm_arena_block rm_arena_block;

typedef struct rm_arena {
    rm_arena_block *first, *current;
    char *next, *end;
    bool small_pages; /* for the blocks still to come */
} rm_arena;

/* A point to rewind to. */
typedef struct rm_arena_mark {
    rm_arena_block *block;
    char *next;
} rm_arena_mark;

/* These return NULL when memory runs out. */
void *rm_arena_alloc(rm_arena *arena, size_t size) __attribute__((malloc));
/* For fresh memory that is about to be filled: one call gets its pages sooner than a fault each. */
void rm_populate(void *memory, size_t size);
void *rm_arena_zero(rm_arena *arena, size_t size);
/* A copy, followed by a NUL. */
char *rm_arena_copy(rm_arena *arena, rowmill_bytes bytes);
char *rm_arena_printf(rm_arena *arena, const char *format, ...) RM_PRINTF(2);
/* Makes room for item `count` of an array that only this function has allocated. The array
 * doubles, so it may move. */
void *rm_arena_extend(rm_arena *arena, void *items, size_t count, size_t item_size);

/* Gives back all but the first `size` bytes of the latest allocation. */
void rm_arena_shrink(rm_arena *arena, void *latest, size_t size);
rm_arena_mark rm_arena_save(const rm_arena *arena);
void rm_arena_rewind(rm_arena *arena, rm_arena_mark mark);
void rm_arena_reset(rm_arena *arena);
void rm_arena_free(rm_arena *arena);

/* Allocation for functions that have an `err` and nothing of their own to release. */
#define RM_NEED(allocation)           \
    do {                              \
        if (!(allocation))            \
            return rm_no_memory(err); \
    } while (0)
#define RM_NEW(pointer, arena, count) \
    RM_NEED((pointer) = rm_arena_alloc((arena), sizeof *(pointer) * (size_t)(count)))
#define RM_NEW_ZERO(pointer, arena, count) \
    RM_NEED((pointer) = rm_arena_zero((arena), sizeof *(pointer) * (size_t)(count)))
#define RM_PUSH(items, count, arena, item)                                              \
    do {                                                                                \
        RM_NEED((items) = rm_arena_extend((arena), (items), (count), sizeof *(items))); \
        (items)[count] = (item);                                                        \
        (count)++;                                                                      \
    } while (0)

#endif
