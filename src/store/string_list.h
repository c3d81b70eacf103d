/* A stored list of byte strings, of which any stretch can be decoded on its own. */
#ifndef RM_STORE_STRING_LIST_H
#define RM_STORE_STRING_LIST_H

#include "data/vector.h"
#include "store/bitpack.h"
#include "store/symbols.h"

/* What an encoder learns of a column's strings, so that the next block need not. Zero at first. */
typedef struct rm_strings_memory {
    rm_symbol_table *table; /* from malloc */
    double ratio;           /* of codes to text when it was trained */
} rm_strings_memory;

typedef struct rm_strings {
    uint32_t count;
    size_t text_size;
    uint32_t longest;
    bool coded;
    rm_symbols symbols; /* if coded */
    rm_packed lengths;  /* if not */
    rm_packed offsets;  /* into `bytes`, of each group of strings */
    rowmill_bytes bytes;
} rm_strings;

/* Appends the texts of a vector without codes, ignoring its states. Symbols are used only with a
 * `memory`. Sets *plain to how many bytes of text it left uncompressed. */
rowmill_status rm_put_strings(rm_buffer *out, const rm_vector *texts, rm_strings_memory *memory,
                              rm_arena *arena, size_t *plain, rowmill_error *err);
void rm_get_strings(rm_parser *in, uint32_t count, rm_strings *out);
/* The result may point into the stored bytes. ROWMILL_CORRUPT leaves naming the file to callers. */
rowmill_status rm_strings_decode(const rm_strings *strings, uint32_t first, uint32_t count,
                                 rm_arena *arena, rm_vector *out, rowmill_error *err);

/* Takes the first rows off a text vector without codes or states. */
static inline void rm_vector_drop_lead(rm_vector *texts, uint32_t lead)
{
    texts->begins += lead;
    texts->ends += lead;
    texts->count -= lead;
}

/* Starts to bring in from memory what decoding one string reads. */
void rm_strings_prefetch(const rm_strings *strings, uint32_t index);

#define rm_malformed(err) rm_fail((err), ROWMILL_CORRUPT, "its contents are malformed")

#endif
