/* Hadoop's Writables: how SequenceFiles hold their keys, values and sizes. */
#ifndef RM_FORMATS_WRITABLE_H
#define RM_FORMATS_WRITABLE_H

#include "data/type.h"

#define RM_SEQUENCE_MAGIC "SEQ"
#define RM_SEQUENCE_VERSION 6
/* In the place of a record's length, this says that a sync marker follows. */
#define RM_SYNC_ESCAPE UINT32_MAX

typedef enum rm_writable_form {
    RM_WRITABLE_FIXED, /* big-endian, in `size` bytes */
    RM_WRITABLE_VARIABLE,
    RM_WRITABLE_SIZED, /* a four-byte length and the bytes */
    RM_WRITABLE_TEXT,  /* a variable length and the bytes */
    RM_WRITABLE_OPAQUE
} rm_writable_form;

typedef struct rm_writable {
    const char *name; /* of its Java class */
    rm_type type;
    rm_writable_form form;
    unsigned size;
} rm_writable;

/* A class that is not known is read as bytes. */
const rm_writable *rm_writable_named(rowmill_bytes name);
/* RM_TYPE_AVRO is written as text. */
const rm_writable *rm_writable_for(rm_type type);

/* False unless the bytes are exactly one value. Text is borrowed, and not checked. */
bool rm_writable_get(const rm_writable *writable, rowmill_bytes bytes, rm_value *value);
/* For a class that rm_writable_for gave, and a value of that type. */
void rm_writable_put(rm_buffer *out, const rm_writable *writable, const rm_value *value);

/* Hadoop's integers of variable length, and its strings. */
int64_t rm_get_vlong(rm_parser *in);
void rm_put_vlong(rm_buffer *out, uint64_t value);
void rm_put_hadoop_text(rm_buffer *out, rowmill_bytes text);
void rm_put_big(rm_buffer *out, uint64_t value, unsigned size);

static inline rowmill_bytes rm_get_hadoop_text(rm_parser *in)
{
    return rm_get_bytes(in, (uint64_t)rm_get_vlong(in));
}

#endif
