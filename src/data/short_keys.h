/* Keys that fit a word once what they have in common is left out, as most numbers, codes and ids
 * do. Words are quicker than text to hash, carry and compare. No key has the word 0. */
#ifndef RM_DATA_SHORT_KEYS_H
#define RM_DATA_SHORT_KEYS_H

#include "data/vector.h"

#define RM_LONGEST_SHORT_PREFIX 64

/* Bits of 8 bytes after the prefix. */
typedef struct rm_short_half {
    uint64_t varying, fixed;
} rm_short_half;

typedef struct rm_short_form {
    char prefix[RM_LONGEST_SHORT_PREFIX + RM_PAD];
    uint32_t size;
    rm_short_half halves[2];
} rm_short_form;

/* Vectors of keys have no codes here. This one is false unless a form suits nearly all of them. */
bool rm_find_short_form(const rm_vector *keys, rm_short_form *out);
/* Writes 0 for a key that does not fit, and returns how many those are. */
uint32_t rm_shorten_keys(const rm_short_form *form, const rm_vector *keys, uint64_t *words);
/* The reverse. Where a word is 0, the key is that of `others`. */
rowmill_status rm_lengthen_keys(const rm_short_form *form, const uint64_t *words, uint32_t count,
                                const rm_vector *others, rm_arena *arena, rm_vector *out,
                                rowmill_error *err);

/* As rm_hash_texts. */
void rm_hash_words(const uint64_t *words, size_t count, uint32_t *hashes);

/* As an rm_dictionary, for words. A zeroed one is empty and ready. */
typedef struct rm_word_table {
    uint32_t count;
    rm_buffer slots; /* each a code plus 1, or 0 */
    rm_buffer words; /* by code, after a 0 */
} rm_word_table;

rowmill_status rm_word_table_add(rm_word_table *table, const uint64_t *words, uint32_t count,
                                 uint32_t *codes, rowmill_error *err);

static inline const uint64_t *rm_word_table_words(const rm_word_table *table)
{
    return (const uint64_t *)table->words.data + 1;
}

/* Drops the words and keeps the memory. */
void rm_word_table_clear(rm_word_table *table);
void rm_word_table_free(rm_word_table *table);

#endif
