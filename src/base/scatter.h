/* Loops whose stores go where their loads say. Many cloud machines let no load start before the
 * addresses of all earlier stores are known, which makes each turn of such a loop wait for the one
 * before. Loading for eight turns at once takes a third of the time there, and no longer elsewhere.
 */
#ifndef RM_BASE_SCATTER_H
#define RM_BASE_SCATTER_H

#include <stddef.h>

/* Runs the statement for each `i` below `count`, in order, with `place` set to `value`: the number
 * on which its stores' addresses depend. No turn may change the value of a later one. */
#define RM_SCATTER(i, count, place, value, ...)                             \
    do {                                                                    \
        const size_t rm_turns = (count);                                    \
        size_t rm_first = 0, rm_ahead[8];                                   \
        for (; rm_first + 8 <= rm_turns; rm_first += 8) {                   \
            _Pragma("GCC unroll 8") for (size_t rm_k = 0; rm_k < 8; rm_k++) \
            {                                                               \
                const size_t i = rm_first + rm_k;                           \
                size_t rm_loaded = (value);                                 \
                __asm__ volatile("" : "+r"(rm_loaded) : : "memory");        \
                rm_ahead[rm_k] = rm_loaded;                                 \
            }                                                               \
            _Pragma("GCC unroll 8") for (size_t rm_k = 0; rm_k < 8; rm_k++) \
            {                                                               \
                const size_t i = rm_first + rm_k, place = rm_ahead[rm_k];   \
                (void)i;                                                    \
                __VA_ARGS__;                                                \
            }                                                               \
        }                                                                   \
        for (size_t i = rm_first; i < rm_turns; i++) {                      \
            const size_t place = (value);                                   \
            __VA_ARGS__;                                                    \
        }                                                                   \
    } while (0)

#endif
