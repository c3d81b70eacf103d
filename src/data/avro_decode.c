/* Reads Avro's binary encoding. */
#include "base/utf8.h"
#include "data/avro_logical.h"
#include "data/avro_wire.h"
#include "data/json_text.h"

#include <inttypes.h>

/* Names are repeated in JSON, so it can be far longer than the binary. */
#define JSON_LIMIT (1024 * RM_MIB)

static rowmill_status check_whole(const rm_parser *in, rowmill_error *err)
{
    return in->failed ? rm_fail(err, ROWMILL_BAD_DATA,
                                "an Avro value is cut off, or has a damaged length or number")
                      : ROWMILL_OK;
}

rowmill_status rm_avro_get_index(const rm_schema *schema, rm_parser *in, uint32_t *index,
                                 rowmill_error *err)
{
    const int64_t number = rm_avro_get_long(in);

    RM_TRY(check_whole(in, err));
    if ((uint64_t)number >= schema->count)
        return rm_fail(err, ROWMILL_BAD_DATA, "an Avro %s of %" PRIu32 " has no choice %" PRId64,
                       schema->kind == RM_AVRO_ENUM ? "enum" : "union", schema->count, number);
    *index = (uint32_t)number;
    return ROWMILL_OK;
}

rowmill_status rm_avro_get_block(rm_parser *in, int64_t *count, rowmill_error *err)
{
    *count = rm_avro_get_long(in);
    /* A negative count is followed by the block's size in bytes. */
    if (*count < 0) {
        const uint64_t size = (uint64_t)rm_avro_get_long(in);
        in->failed |= *count == INT64_MIN || size > rm_parser_left(in);
        *count = in->failed ? 0 : -*count;
    }
    return check_whole(in, err);
}

static double get_real(rm_parser *in, bool single)
{
    const rowmill_bytes bytes = rm_get_bytes(in, single ? sizeof(float) : sizeof(double));
    float narrow = 0;
    double wide = 0;

    if (bytes.size == sizeof narrow)
        memcpy(&narrow, bytes.data, sizeof narrow);
    else if (bytes.size == sizeof wide)
        memcpy(&wide, bytes.data, sizeof wide);
    return single ? narrow : wide;
}

rowmill_status rm_avro_to_value(const rm_schema *schema, rm_parser *in, rm_value *value,
                                rowmill_error *err)
{
    uint32_t index;

    if (schema->kind == RM_AVRO_UNION) {
        RM_TRY(rm_avro_get_index(schema, in, &index, err));
        schema = schema->parts[index].schema;
    }
    *value = (rm_value){.type = (rm_type)schema->kind};
    switch (schema->kind) {
    case RM_AVRO_NULL:
        break;
    case RM_AVRO_BOOLEAN:
        value->integer = rm_get_byte(in);
        if (value->integer > 1)
            return rm_fail(err, ROWMILL_BAD_DATA, "an Avro boolean is neither 0 nor 1");
        break;
    case RM_AVRO_INT:
    case RM_AVRO_LONG:
        value->integer = rm_avro_get_long(in);
        if (schema->kind == RM_AVRO_INT && value->integer != (int32_t)value->integer)
            return rm_fail(err, ROWMILL_BAD_DATA, "%" PRId64 " is too large for an Avro int",
                           value->integer);
        break;
    case RM_AVRO_FLOAT:
    case RM_AVRO_DOUBLE:
        value->real = get_real(in, schema->kind == RM_AVRO_FLOAT);
        break;
    case RM_AVRO_STRING:
    case RM_AVRO_BYTES:
        value->text = rm_avro_get_bytes(in);
        if (schema->kind == RM_AVRO_STRING && !rm_utf8_valid(value->text))
            return rm_fail(err, ROWMILL_BAD_DATA, "the Avro string \"%s\" is not valid UTF-8",
                           rm_excerpt_of(value->text).text);
        break;
    case RM_AVRO_ENUM:
        RM_TRY(rm_avro_get_index(schema, in, &index, err));
        *value = (rm_value){.type = RM_TYPE_STRING, .text = rm_text(schema->parts[index].name)};
        break;
    case RM_AVRO_FIXED:
        *value = (rm_value){.type = RM_TYPE_BYTES, .text = rm_get_bytes(in, schema->size)};
        break;
    default:
        return rm_fail(err, ROWMILL_BAD_DATA, "an Avro structure is not a single value");
    }
    return check_whole(in, err);
}

/* A walk that may print what it passes. */
typedef struct visit {
    rm_avro_walk *walk;
    rm_buffer *out; /* or NULL */
    bool tagged, shows_logical;
} visit;

static rowmill_status visit_value(const visit *v, const rm_schema *schema, unsigned depth,
                                  rowmill_error *err);

static void put_mark(const visit *v, char mark)
{
    if (v->out)
        rm_put_byte(v->out, (unsigned char)mark);
}

static void put_name(const visit *v, const char *name)
{
    if (v->out) {
        rm_put_json_string(v->out, rm_text(name));
        rm_put_byte(v->out, ':');
    }
}

static rowmill_status visit_single(const visit *v, const rm_schema *schema, rowmill_error *err)
{
    rm_value value;

    RM_TRY(rm_avro_to_value(schema, v->walk->in, &value, err));
    if (v->shows_logical && schema->logical.kind) {
        const char *quote = schema->logical.kind == RM_LOGICAL_DECIMAL ? "" : "\"";
        rm_put_text(v->out, quote);
        RM_TRY(rm_put_logical(v->out, schema->logical, &value, err));
        rm_put_text(v->out, quote);
    } else if (v->out) {
        rm_put_json(v->out, &value);
    }
    return ROWMILL_OK;
}

static rowmill_status visit_record(const visit *v, const rm_schema *schema, unsigned depth,
                                   rowmill_error *err)
{
    put_mark(v, '{');
    for (uint32_t i = 0; i < schema->count; i++) {
        if (i)
            put_mark(v, ',');
        put_name(v, schema->parts[i].name);
        RM_TRY(visit_value(v, schema->parts[i].schema, depth + 1, err));
    }
    put_mark(v, '}');
    return ROWMILL_OK;
}

static rowmill_status visit_items(const visit *v, const rm_schema *schema, unsigned depth,
                                  rowmill_error *err)
{
    const bool map = schema->kind == RM_AVRO_MAP;
    int64_t left = 0;

    put_mark(v, map ? '{' : '[');
    for (bool first = true;; first = false, left--) {
        if (left == 0)
            RM_TRY(rm_avro_get_block(v->walk->in, &left, err));
        if (left == 0)
            break;
        if (!first)
            put_mark(v, ',');
        if (map) {
            RM_TRY(visit_single(v, rm_schema_of_type(RM_TYPE_STRING), err));
            put_mark(v, ':');
        }
        RM_TRY(visit_value(v, schema->parts->schema, depth + 1, err));
    }
    put_mark(v, map ? '}' : ']');
    return ROWMILL_OK;
}

static rowmill_status visit_union(const visit *v, const rm_schema *schema, unsigned depth,
                                  rowmill_error *err)
{
    uint32_t index;

    RM_TRY(rm_avro_get_index(schema, v->walk->in, &index, err));
    const rm_schema_part *branch = &schema->parts[index];
    if (!v->tagged || branch->schema->kind == RM_AVRO_NULL)
        return visit_value(v, branch->schema, depth, err);
    put_mark(v, '{');
    put_name(v, branch->name);
    RM_TRY(visit_value(v, branch->schema, depth, err));
    put_mark(v, '}');
    return ROWMILL_OK;
}

static rowmill_status visit_value(const visit *v, const rm_schema *schema, unsigned depth,
                                  rowmill_error *err)
{
    RM_TRY(rm_avro_step(v->walk, depth, err));
    if (v->out && v->out->size > JSON_LIMIT)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "Avro values come to more than %zu MiB of JSON at once",
                       JSON_LIMIT / RM_MIB);
    switch (schema->kind) {
    case RM_AVRO_RECORD:
        return visit_record(v, schema, depth, err);
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        return visit_items(v, schema, depth, err);
    case RM_AVRO_UNION:
        return visit_union(v, schema, depth, err);
    default:
        return visit_single(v, schema, err);
    }
}

rowmill_status rm_avro_walk_past(rm_avro_walk *walk, const rm_schema *schema, unsigned depth,
                                 rowmill_error *err)
{
    return visit_value(&(visit){.walk = walk}, schema, depth, err);
}

rowmill_status rm_avro_walk_showing(rm_avro_walk *walk, const rm_schema *schema, rm_buffer *out,
                                    rowmill_error *err)
{
    return visit_value(&(visit){walk, out, false, true}, schema, 0, err);
}

rowmill_status rm_avro_skip(const rm_schema *schema, rm_parser *in, rowmill_error *err)
{
    rm_avro_walk walk = rm_avro_walk_of(in);

    return rm_avro_walk_past(&walk, schema, 0, err);
}

rowmill_status rm_avro_to_json(const rm_schema *schema, rm_parser *in, bool tagged, rm_buffer *out,
                               rowmill_error *err)
{
    rm_avro_walk walk = rm_avro_walk_of(in);

    RM_TRY(visit_value(&(visit){&walk, out, tagged, false}, schema, 0, err));
    return rm_buffer_check(out, err);
}
