/* The types that columns are stored and processed in, and single values of them. */
#ifndef RM_DATA_TYPE_H
#define RM_DATA_TYPE_H

#include "base/buffer.h"

/* Avro's primitives, and one type for all the rest. Stored files hold these numbers. */
typedef enum rm_type {
    RM_TYPE_NULL, /* a column that has had no value yet */
    RM_TYPE_BOOLEAN,
    RM_TYPE_INT,
    RM_TYPE_LONG,
    RM_TYPE_FLOAT,
    RM_TYPE_DOUBLE,
    RM_TYPE_STRING,
    RM_TYPE_BYTES,
    /* A varint that numbers the writer's schema, then Avro binary. Numbers below RM_TYPE_AVRO are
     * the primitives above; the table's layout holds the others. */
    RM_TYPE_AVRO
} rm_type;

/* A null says "no value now"; an absent cell says nothing, so an older version shows through. */
typedef enum rm_state { RM_PRESENT, RM_NULL, RM_ABSENT } rm_state;

typedef struct rm_value {
    rm_type type; /* RM_TYPE_NULL for a null */
    union {
        int64_t integer; /* booleans too */
        double real;
        rowmill_bytes text;
    };
} rm_value;

/* A named column of a source or a result. */
typedef struct rm_field {
    const char *name;
    rm_type type;
} rm_field;

static inline bool rm_type_is_integer(rm_type type)
{
    return type == RM_TYPE_INT || type == RM_TYPE_LONG;
}

static inline bool rm_type_is_real(rm_type type)
{
    return type == RM_TYPE_FLOAT || type == RM_TYPE_DOUBLE;
}

/* Whether values are byte strings, as against 64-bit words. */
static inline bool rm_type_is_text(rm_type type)
{
    return type >= RM_TYPE_STRING;
}

const char *rm_type_name(rm_type type);
/* Takes Avro's names of primitives but null, and a few that SQL uses, in any letter case. */
bool rm_type_parse(const char *name, rm_type *type);

/* Reads text as a declared type. `point` is the decimal mark. Text values borrow from `text`. */
bool rm_value_parse(rowmill_bytes text, rm_type type, char point, rm_value *value);
/* A boolean or number as text: writes at most RM_NUMBER_ROOM bytes and returns the end. */
char *rm_value_format_number(char *out, const rm_value *value);
/* Orders two values of one type, or an integer and a real. Nulls come first and NaN last. */
int rm_value_compare(const rm_value *a, const rm_value *b);
/* Appends a value as RM_TYPE_AVRO holds it. */
void rm_value_put_avro(rm_buffer *out, const rm_value *value);

#endif
