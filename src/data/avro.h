/* Avro schemas, and values in Avro's binary and JSON encodings. Faults are ROWMILL_BAD_DATA. */
#ifndef RM_DATA_AVRO_H
#define RM_DATA_AVRO_H

#include "base/json.h"
#include "data/type.h"

/* How deep a value may nest, and how many records, enums and fixeds a schema may define. */
#define RM_AVRO_DEPTH_LIMIT 1000
#define RM_AVRO_NAMES_LIMIT 4096

/* A string that holds JSON of any shape. */
#define RM_JSON_SCHEMA "{\"type\":\"string\",\"logicalType\":\"json\"}"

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

/* The logical types that change how a value is shown. One that does not suit its schema is ignored,
 * as Avro asks. */
typedef enum rm_logical_kind {
    RM_LOGICAL_NONE,
    RM_LOGICAL_DECIMAL,
    RM_LOGICAL_UUID,
    RM_LOGICAL_DURATION,
    RM_LOGICAL_DATE,
    RM_LOGICAL_TIME,
    RM_LOGICAL_TIMESTAMP,
    RM_LOGICAL_LOCAL_TIMESTAMP
} rm_logical_kind;

typedef struct rm_logical {
    rm_logical_kind kind;
    unsigned scale; /* digits after the point, of a decimal or of the seconds in a time */
} rm_logical;

typedef struct rm_schema rm_schema;

/* A record's field, an enum's symbol, a union's branch, or the items of an array or map. */
typedef struct rm_schema_part {
    const char *name;          /* of a field or symbol; for a branch, its tag in JSON */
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
    const rm_schema_part **sorted; /* the fields, symbols or branches, by name */
    rm_logical logical;
};

/* `type` is not RM_TYPE_AVRO. */
const rm_schema *rm_schema_of_type(rm_type type);
/* The full name of a named schema, and otherwise "long", "array" and so on. */
const char *rm_schema_name(const rm_schema *schema);
/* A field, symbol or branch; NULL if there is none of that name. */
const rm_schema_part *rm_schema_find(const rm_schema *schema, rowmill_bytes name);
/* The one branch of a union that is not null, if there is just one; otherwise `schema`. */
const rm_schema *rm_schema_without_null(const rm_schema *schema);
/* The type of rm_value that holds every value of the schema, null aside: a string for an enum,
 * bytes for a fixed, and RM_TYPE_AVRO for a structure. */
rm_type rm_schema_value_type(const rm_schema *schema);
/* Its logical type, or "". */
const char *rm_schema_logical_type(const rm_schema *schema);
bool rm_schema_is_json(const rm_schema *schema);
/* An attribute that is a whole number, such as a decimal's scale; 0 if there is none. */
int64_t rm_schema_number(const rm_schema *schema, const char *attribute);

static inline bool rm_schema_is_primitive(const rm_schema *schema)
{
    return schema->kind < RM_AVRO_RECORD;
}

/* A name without its namespace. */
static inline const char *rm_avro_short_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

rowmill_status rm_schema_from_json(const rm_json *json, rm_arena *arena, const rm_schema **out,
                                   rowmill_error *err);
rowmill_status rm_schema_parse(rowmill_bytes text, rm_arena *arena, const rm_schema **out,
                               rowmill_error *err);
/* For a schema that data was already written with: names may be any text, and a default is checked
 * only when it is used. */
rowmill_status rm_schema_parse_written(rowmill_bytes text, rm_arena *arena, const rm_schema **out,
                                       rowmill_error *err);
/* The schema as JSON on one line, with defaults, aliases, docs and logical types kept. Schemas that
 * differ only in spelling, spacing or the order of attributes give the same text. */
void rm_put_schema(rm_buffer *out, const rm_schema *schema);
/* Succeeds if every value of `writer` can be read as `reader`; else the message says why not. */
rowmill_status rm_schema_can_read(const rm_schema *reader, const rm_schema *writer,
                                  rowmill_error *err);

/* Appends a value's binary form. A union is Avro's {"type": value}, or the bare value. Here and in
 * rm_avro_from_value, a logical type may also be given as it is shown: see avro_logical.h. */
rowmill_status rm_avro_from_json(const rm_schema *schema, const rm_json *value, rm_buffer *out,
                                 rowmill_error *err);
/* Appends the default of a field that has one. */
rowmill_status rm_avro_put_default(const rm_schema_part *field, rm_buffer *out, rowmill_error *err);
/* Appends a primitive or a null, if the schema holds it exactly. */
rowmill_status rm_avro_from_value(const rm_schema *schema, const rm_value *value, rm_buffer *out,
                                  rowmill_error *err);
/* The same value as another primitive type; false if anything would be lost. */
bool rm_value_convert(const rm_value *value, rm_type type, rm_value *out);
/* Reads one value that is not a structure. Its text is borrowed from `in` or the schema. */
rowmill_status rm_avro_to_value(const rm_schema *schema, rm_parser *in, rm_value *value,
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
