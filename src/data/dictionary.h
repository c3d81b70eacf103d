/* Numbers distinct byte strings from 0, in order of first appearance. It is the hash table behind
 * both dictionary encoding and grouping. A zeroed dictionary is empty and ready. */
#ifndef RM_DATA_DICTIONARY_H
#define RM_DATA_DICTIONARY_H

#include "data/vector.h"

typedef struct rm_dictionary {
    uint32_t count;
    uint32_t mask;     /* the number of slots in use, less one */
    rm_buffer slots;   /* offsets into `records`; 0 is free */
    rm_buffer records; /* size, code, and the bytes padded with zeros */
} rm_dictionary;

/* Writes the code of each row of `texts`, which has no codes of its own. States are ignored. */
rowmill_status rm_dictionary_add(rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                                 rowmill_error *err);
/* A quick search of a dictionary that is not empty. It overlooks a few of the later strings. It
 * sets `misses` to 0 for the rows that it finds, with their codes, and to 1 for the others. */
void rm_dictionary_probe(const rm_dictionary *dictionary, const rm_vector *texts, uint32_t *codes,
                         uint8_t *misses);
/* The strings by code, valid until the dictionary changes. */
rowmill_status rm_dictionary_entries(const rm_dictionary *dictionary, rm_type type, rm_arena *arena,
                                     rm_vector *out, rowmill_error *err);
size_t rm_dictionary_size(const rm_dictionary *dictionary);
/* Drops the strings and keeps the memory. */
void rm_dictionary_clear(rm_dictionary *dictionary);
void rm_dictionary_free(rm_dictionary *dictionary);

/* A hash of each row of `texts`, which has no codes. Dictionaries use its low bits, so its high
 * ones can divide rows among several. */
void rm_hash_texts(const rm_vector *texts, uint32_t *hashes);

#endif
