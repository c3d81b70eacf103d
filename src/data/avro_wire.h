/* The pieces of Avro's binary encoding, for the code that walks whole values. */
#ifndef RM_DATA_AVRO_WIRE_H
#define RM_DATA_AVRO_WIRE_H

#include "data/avro.h"

RM_INLINE int64_t rm_avro_unzigzag(uint64_t bits)
{
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

/* Sets `in->failed` if the number is cut off or has more than 64 bits. */
RM_INLINE int64_t rm_avro_get_long(rm_parser *in)
{
    uint64_t bits = 0;

    for (unsigned shift = 0; in->at < in->end; shift += 7) {
        const unsigned byte = (unsigned char)*in->at++;
        if (shift == 63 && byte > 1)
            break;
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return rm_avro_unzigzag(bits);
    }
    in->failed = true;
    return 0;
}

RM_INLINE rowmill_bytes rm_avro_get_bytes(rm_parser *in)
{
    return rm_get_bytes(in, (uint64_t)rm_avro_get_long(in));
}

static inline void rm_avro_put_long(rm_buffer *out, int64_t value)
{
    uint64_t bits = (uint64_t)value << 1 ^ (value < 0 ? ~0ULL : 0);
    char *room = rm_buffer_room(out, 10);
    size_t size = 0;

    if (!room)
        return;
    for (; bits >= 0x80; bits >>= 7)
        room[size++] = (char)(bits | 0x80);
    room[size++] = (char)bits;
    out->size += size;
}

static inline void rm_avro_put_bytes(rm_buffer *out, rowmill_bytes bytes)
{
    rm_avro_put_long(out, (int64_t)bytes.size);
    rm_put_bytes(out, bytes);
}

/* A primitive or a null, as its own type. */
void rm_avro_put_primitive(rm_buffer *out, const rm_value *value);

/* Which of a union's branches or an enum's symbols comes next. */
rowmill_status rm_avro_get_index(const rm_schema *schema, rm_parser *in, uint32_t *index,
                                 rowmill_error *err);
/* How many items the next block of an array or map has; 0 after the last. */
rowmill_status rm_avro_get_block(rm_parser *in, int64_t *count, rowmill_error *err);

/* The reading of one value. Nulls and empty records take no bytes, so a few bytes can stand for
 * any number of them: a walk is allowed steps in proportion to the bytes that it has read. */
typedef struct rm_avro_walk {
    rm_parser *in;
    const char *start;
    size_t steps;
} rm_avro_walk;

static inline rm_avro_walk rm_avro_walk_of(rm_parser *in)
{
    return (rm_avro_walk){in, in->at, 0};
}

static inline rowmill_status rm_avro_step(rm_avro_walk *walk, unsigned depth, rowmill_error *err)
{
    enum { FREE_STEPS = 1 << 16, STEPS_PER_BYTE = 256 };

    if (RM_UNLIKELY(depth > RM_AVRO_DEPTH_LIMIT))
        return rm_fail(err, ROWMILL_BAD_DATA, "an Avro value nests more than %d levels deep",
                       RM_AVRO_DEPTH_LIMIT);
    if (RM_UNLIKELY(++walk->steps >
                    FREE_STEPS + STEPS_PER_BYTE * (size_t)(walk->in->at - walk->start)))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "an Avro value has more than %d parts that take no bytes", FREE_STEPS);
    return ROWMILL_OK;
}

/* rm_avro_skip for a part of a value. */
rowmill_status rm_avro_walk_past(rm_avro_walk *walk, const rm_schema *schema, unsigned depth,
                                 rowmill_error *err);
/* The same, appending it as JSON for people: with bare unions, and logical types as their text. */
rowmill_status rm_avro_walk_showing(rm_avro_walk *walk, const rm_schema *schema, rm_buffer *out,
                                    rowmill_error *err);

#endif
