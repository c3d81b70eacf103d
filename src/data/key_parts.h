/* What the two encodings behind data/key.h share. */
#ifndef RM_DATA_KEY_PARTS_H
#define RM_DATA_KEY_PARTS_H

#include "data/key.h"

#include <math.h>

#define RM_KEY_SIGN (1ULL << 63)
/* Bytes 0 and 1 become this, followed by 1 and 2. */
#define RM_KEY_ESCAPE 1

/* A number as a word that sorts as it does, and back. */
static inline uint64_t rm_ordered_word(rm_type type, uint64_t word)
{
    double given;

    if (!rm_type_is_real(type))
        return word ^ RM_KEY_SIGN;
    memcpy(&given, &word, sizeof given);
    /* Both zeros are one key, and so are all NaNs. */
    const double real = isnan(given) ? NAN : given + 0.0;
    const uint64_t bits = rm_load64(&real);
    return bits & RM_KEY_SIGN ? ~bits : bits | RM_KEY_SIGN;
}

static inline uint64_t rm_plain_word(rm_type type, uint64_t ordered)
{
    return rm_type_is_real(type) && !(ordered & RM_KEY_SIGN) ? ~ordered : ordered ^ RM_KEY_SIGN;
}

/* How many bytes of a padded text come before the first 0 or 1. */
RM_INLINE size_t rm_plain_length(rowmill_bytes text)
{
    for (size_t at = 0; at < text.size; at += 8) {
        const uint64_t word = rm_load64(text.data + at),
                       low = (word - RM_EACH_BYTE(2)) & ~word & RM_EACH_BYTE(0x80);
        if (low)
            return RM_MIN(at + (size_t)__builtin_ctzll(low) / 8, text.size);
    }
    return text.size;
}

bool rm_needs_escapes(const rm_vector *texts);
char *rm_put_escaped(char *out, rowmill_bytes text);
rowmill_status rm_unescape(rm_vector *texts, rm_arena *arena, rowmill_error *err);

/* For formats that are transient. `keys` has no codes. */
rowmill_status rm_transient_keys_encode(const rm_key_format *format, const rm_vector *parts,
                                        uint32_t rows, rm_arena *arena, rm_vector *keys,
                                        rowmill_error *err);
rowmill_status rm_transient_keys_decode(const rm_key_format *format, const rm_vector *keys,
                                        rm_arena *arena, rm_vector *parts, rowmill_error *err);

#endif
