/* Avro schemas, and values in Avro's binary and JSON encodings. Faults are ROWMILL_BAD_DATA. */
#ifndef RM_DATA_AVRO_H
#define RM_DATA_AVRO_H

#include "data/json.h"
#include "data/type.h"

/* The first eight are those of rm_type. */
typedef enum rm_avro_kind {
    RM_AVRO_NULL,
    RM_AVRO_BOOLEAN,
    RM_AVRO_INT,
    RM_AVRO_LONG,
    RM_AVRO_FLOAT,
    RM_AVRO_DOUBLE,
    RM_AVRO_STRING,
    RM_AVRO_BYTES,
    RM_AVRO_RECORD,
    RM_AVRO_ENUM,
    RM_AVRO_ARRAY,
    RM_AVRO_MAP,
    RM_AVRO_UNION,
    RM_AVRO_FIXED
} rm_avro_kind;

typedef struct rm_schema rm_schema;

/* A record's field, an enum's symbol, a union's branch, or the items of an array or map. */
typedef struct rm_schema_part {
    const char *name;          /* of a field or symbol */
    const rm_schema *schema;   /* NULL for a symbol */
    const rm_json *fallback;   /* a field's default, or NULL */
    const rm_json *definition; /* a field as it was written, or NULL */
} rm_schema_part;

/* It never changes. Records may refer to themselves. */
struct rm_schema {
    rm_avro_kind kind;
    const char *name; /* the full name of a record, enum or fixed; otherwise NULL */
    rm_schema_part *parts;
    uint32_t count;
    size_t size;               /* of a fixed */
    const rm_json *definition; /* as it was written, with aliases and logical type; may be NULL */
};

rowmill_status rm_schema_from_json(const rm_json *json, rm_arena *arena, const rm_schema **out,
                                   rowmill_error *err);
rowmill_status rm_schema_parse(rowmill_bytes text, rm_arena *arena, const rm_schema **out,
                               rowmill_error *err);
/* The schema as JSON on one line, with defaults, aliases, docs and logical types kept. Schemas that
 * differ only in spelling, spacing or the order of attributes give the same text. */
void rm_put_schema(rm_buffer *out, const rm_schema *schema);
/* Succeeds if every value of `writer` can be read as `reader`; else the message says why not. */
rowmill_status rm_schema_can_read(const rm_schema *reader, const rm_schema *writer,
                                  rowmill_error *err);

/* Appends a value's binary form. A union is Avro's {"type": value}, or the bare value. */
rowmill_status rm_avro_from_json(const rm_schema *schema, const rm_json *value, rm_buffer *out,
                                 rowmill_error *err);
/* Reads one value and appends it as JSON. With `tagged`, unions are Avro's; otherwise bare. */
rowmill_status rm_avro_to_json(const rm_schema *schema, rm_parser *in, bool tagged, rm_buffer *out,
                               rowmill_error *err);
/* Reads past one value, checking it. */
rowmill_status rm_avro_skip(const rm_schema *schema, rm_parser *in, rowmill_error *err);

/* Turns values of one schema into another's. Threads may share one. */
typedef struct rm_resolver rm_resolver;

/* It fails only if no value at all could be read; others fail one by one. */
rowmill_status rm_resolver_new(const rm_schema *writer, const rm_schema *reader, rm_arena *arena,
                               const rm_resolver **out, rowmill_error *err);
rowmill_status rm_avro_resolve(const rm_resolver *resolver, rm_parser *in, rm_buffer *out,
                               rowmill_error *err);

#endif
