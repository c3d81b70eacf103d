/* Keys: tuples encoded so that their bytes sort as the tuples do, and no two collide. Entity ids
 * and group keys are both made here. docs/file-format.md gives the bytes.
 *
 * Text parts come out without zero bytes, so a key followed by a zero byte and anything at all
 * sorts straight after that key and ahead of every other. */
#ifndef RM_DATA_KEY_H
#define RM_DATA_KEY_H

#include "data/vector.h"

/* The longest entity key or qualifier, in bytes. */
#define RM_KEY_LIMIT (64 * RM_KIB)
#define RM_KEY_PARTS_LIMIT 64

typedef struct rm_key_part {
    const char *name;
    rm_type type;
    bool nullable; /* nulls sort first */
} rm_key_part;

typedef struct rm_key_format {
    rm_key_part *parts;
    uint32_t count;
    /* The keys are neither stored nor followed by anything, and so take the shorter form of
     * transient_key.c. Only rm_keys_encode and rm_keys_decode know that. */
    bool is_transient;
} rm_key_format;

/* Encodes `rows` keys from one vector per part, each of its part's type. The result has no codes,
 * and may share memory with the parts. */
rowmill_status rm_keys_encode(const rm_key_format *format, const rm_vector *parts, uint32_t rows,
                              rm_arena *arena, rm_vector *keys, rowmill_error *err);
/* A short cut for the commonest keys: one integer, or one ASCII string, that the format takes as it
 * is. Appends its key, or for any other value returns false. */
bool rm_key_put_plain(rm_buffer *out, const rm_key_format *format, const rm_value *value);
/* The reverse of rm_keys_encode: fills one vector per part. */
rowmill_status rm_keys_decode(const rm_key_format *format, const rm_vector *keys, rm_arena *arena,
                              rm_vector *parts, rowmill_error *err);
/* One part that is not null and that others may follow. `room` takes a text, which is no longer
 * than what is left of `in`. */
void rm_key_put_part(rm_buffer *out, const rm_value *value);
rm_value rm_key_get_part(rm_parser *in, rm_type type, char *room);
/* How many bytes the key at the start of `bytes` takes. */
size_t rm_key_length(const rm_key_format *format, rowmill_bytes bytes);

#endif
