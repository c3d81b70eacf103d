/* JSON documents as trees, for schemas, layouts, descriptors and values that people type. Bulk
 * input is read by src/formats. */
#ifndef RM_BASE_JSON_H
#define RM_BASE_JSON_H

#include "base/arena.h"
#include "base/buffer.h"

#define RM_JSON_DEPTH_LIMIT 256

typedef enum rm_json_kind {
    RM_JSON_NULL,
    RM_JSON_BOOLEAN,
    RM_JSON_NUMBER,
    RM_JSON_STRING,
    RM_JSON_ARRAY,
    RM_JSON_OBJECT
} rm_json_kind;

typedef struct rm_json {
    rm_json_kind kind;
    bool truth;
    rowmill_bytes text; /* a string's value or a number's spelling, followed by a NUL */
    rowmill_bytes name; /* of an object's member, followed by a NUL */
    struct rm_json *items;
    size_t count;
    size_t offset; /* where it starts in the document */
} rm_json;

/* With `lenient`: also comments, names without quotes, single quotes and trailing commas. With
 * `used`, it reads one value, and says how many bytes that took or where the fault is; the message
 * then names no place. Without, nothing may follow the value, and a message starts "LINE:COLUMN: ".
 * Faults are ROWMILL_BAD_DATA. */
rowmill_status rm_json_parse(rowmill_bytes text, bool lenient, rm_arena *arena, rm_json **out,
                             size_t *used, rowmill_error *err);
/* NULL if `object` is not one, or has no such member. */
const rm_json *rm_json_member(const rm_json *object, const char *name);
/* Strict JSON: on one line, or with `indent` spaces for each level. */
void rm_put_json_tree(rm_buffer *out, const rm_json *json, unsigned indent);

#endif
