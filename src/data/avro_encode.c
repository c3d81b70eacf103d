/* Writes Avro's binary encoding, from single values and from JSON. */
#include "base/names.h"
#include "base/number.h"
#include "base/utf8.h"
#include "data/avro_logical.h"
#include "data/avro_wire.h"
#include "data/json_text.h"

#include <float.h>
#include <math.h>

void rm_avro_put_primitive(rm_buffer *out, const rm_value *value)
{
    if (value->type == RM_TYPE_BOOLEAN) {
        rm_put_byte(out, value->integer != 0);
    } else if (rm_type_is_integer(value->type)) {
        rm_avro_put_long(out, value->integer);
    } else if (value->type == RM_TYPE_FLOAT) {
        const float single = (float)value->real;
        rm_put(out, &single, sizeof single);
    } else if (value->type == RM_TYPE_DOUBLE) {
        rm_put(out, &value->real, sizeof value->real);
    } else if (rm_type_is_text(value->type)) {
        rm_avro_put_bytes(out, value->text);
    }
}

static bool is_number(rm_type type)
{
    return rm_type_is_integer(type) || rm_type_is_real(type);
}

static bool convert_number(rm_value from, rm_value *to)
{
    if (rm_type_is_integer(to->type)) {
        if (rm_type_is_real(from.type)) {
            if (!(from.real >= -0x1p63 && from.real < 0x1p63) || from.real != trunc(from.real))
                return false;
            to->integer = (int64_t)from.real;
        }
        return to->type == RM_TYPE_LONG || to->integer == (int32_t)to->integer;
    }
    if (rm_type_is_integer(from.type))
        to->real = (double)from.integer;
    if (to->type == RM_TYPE_FLOAT && fabs(to->real) <= FLT_MAX)
        to->real = (float)to->real;
    else if (to->type == RM_TYPE_FLOAT && isfinite(to->real))
        return false;
    return rm_value_compare(&from, to) == 0;
}

bool rm_value_convert(const rm_value *value, rm_type type, rm_value *out)
{
    const rm_value from = *value;

    *out = from;
    out->type = type;
    if (is_number(from.type) && is_number(type))
        return convert_number(from, out);
    if (from.type != RM_TYPE_STRING && from.type != RM_TYPE_BYTES)
        return from.type == type;
    return type == RM_TYPE_BYTES || (type == RM_TYPE_STRING && rm_utf8_valid(from.text));
}

static bool put_single(const rm_schema *schema, const rm_value *value, rm_buffer *out);

/* Kept apart, so that its room is not on the stack at each level of a nested value. */
__attribute__((noinline)) static bool put_shown(const rm_schema *schema, rowmill_bytes text,
                                                rm_buffer *out)
{
    char room[RM_LOGICAL_ROOM];
    rm_value value;

    return rm_logical_parse(schema, text, room, &value) && put_single(schema, &value, out);
}

/* The same as rm_avro_from_value, for a schema that is not a union. It writes no message. */
static bool put_single(const rm_schema *schema, const rm_value *value, rm_buffer *out)
{
    char digits[RM_NUMBER_ROOM];
    rm_value fitted;

    if (schema->logical.kind && value->type == RM_TYPE_STRING)
        return put_shown(schema, value->text, out);
    if (schema->logical.kind == RM_LOGICAL_DECIMAL && is_number(value->type))
        return put_shown(schema,
                         rm_bytes(digits, (size_t)(rm_value_format_number(digits, value) - digits)),
                         out);
    if (!rm_value_convert(value, rm_schema_value_type(schema), &fitted))
        return false;
    if (schema->kind == RM_AVRO_ENUM) {
        const rm_schema_part *symbol = rm_schema_find(schema, fitted.text);
        if (symbol)
            rm_avro_put_long(out, symbol - schema->parts);
        return symbol != NULL;
    }
    if (schema->kind == RM_AVRO_FIXED) {
        if (fitted.text.size == schema->size)
            rm_put_bytes(out, fitted.text);
        return fitted.text.size == schema->size;
    }
    rm_avro_put_primitive(out, &fitted);
    return rm_schema_is_primitive(schema);
}

/* Says that `shown`, which is released, is not a value of the schema. */
static rowmill_status misfit(rm_buffer *shown, const rm_schema *schema, rowmill_error *err)
{
    enum { LISTED = 8 };
    const bool listed = schema->kind == RM_AVRO_UNION || schema->kind == RM_AVRO_ENUM;

    rm_error_set(err, ROWMILL_BAD_DATA, "%s does not fit the type %s",
                 rm_excerpt_of(rm_buffer_bytes(shown)).text,
                 rm_excerpt_of(rm_text(rm_schema_name(schema))).text);
    rm_buffer_free(shown);
    if (schema->logical.kind)
        rm_error_append(err, " (%s)", rm_schema_logical_type(schema));
    else if (schema->kind == RM_AVRO_FIXED)
        rm_error_append(err, " (%zu bytes)", schema->size);
    for (uint32_t i = 0; listed && i < schema->count && i <= LISTED; i++)
        rm_error_append(err, "%s%s%s", i ? ", " : " (",
                        i == LISTED ? "..." : rm_excerpt_of(rm_text(schema->parts[i].name)).text,
                        i == LISTED || i + 1 == schema->count ? ")" : "");
    return ROWMILL_BAD_DATA;
}

/* A union's branch of the value's own type comes before any other that holds it. */
static bool put_branch(const rm_schema *schema, const rm_value *value, rm_buffer *out)
{
    const size_t start = out->size;

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < schema->count; i++) {
            const rm_schema *branch = schema->parts[i].schema;
            if ((rm_schema_value_type(branch) == value->type) != (pass == 0))
                continue;
            rm_avro_put_long(out, i);
            if (put_single(branch, value, out))
                return true;
            out->size = start;
        }
    }
    return false;
}

rowmill_status rm_avro_from_value(const rm_schema *schema, const rm_value *value, rm_buffer *out,
                                  rowmill_error *err)
{
    rm_buffer shown = {0};

    if (schema->kind == RM_AVRO_UNION ? put_branch(schema, value, out)
                                      : put_single(schema, value, out))
        return rm_buffer_check(out, err);
    if (value->type == RM_TYPE_STRING && !rm_utf8_valid(value->text))
        return rm_fail(err, ROWMILL_BAD_DATA, "\"%s\" is not valid UTF-8",
                       rm_excerpt_of(value->text).text);
    rm_put_json(&shown, value);
    return misfit(&shown, schema, err);
}

/* Defaults within defaults, and bare unions within bare unions, can each double the work at every
 * level, so the steps are counted against the size of the JSON. */
enum { FREE_STEPS = 1 << 18, STEPS_PER_NODE = 1024 };

typedef struct encoder {
    rm_buffer *out;
    const rm_json *root;
    size_t steps, most_steps;
    bool in_default; /* there, a union is never tagged and takes the first branch that fits */
    bool quiet;      /* branches are being tried, and their messages are not wanted */
    bool gave_up;
} encoder;

static rowmill_status encode(encoder *e, const rm_schema *schema, const rm_json *json,
                             unsigned depth, rowmill_error *err);

static size_t count_nodes(const rm_json *json)
{
    size_t count = 1;

    for (size_t i = 0; i < json->count; i++)
        count += count_nodes(&json->items[i]);
    return count;
}

static rowmill_status step(encoder *e, unsigned depth, rowmill_error *err)
{
    if (++e->steps > FREE_STEPS && e->most_steps == 0)
        e->most_steps = FREE_STEPS + STEPS_PER_NODE * count_nodes(e->root);
    e->gave_up = depth > RM_AVRO_DEPTH_LIMIT || (e->most_steps && e->steps > e->most_steps);
    if (e->gave_up)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the value has too many defaults or untagged unions inside one another");
    return ROWMILL_OK;
}

static rowmill_status json_misfit(const encoder *e, const rm_schema *schema, const rm_json *json,
                                  rowmill_error *err)
{
    rm_buffer shown = {0};

    if (e->quiet)
        return ROWMILL_BAD_DATA;
    rm_put_json_tree(&shown, json, 0);
    return misfit(&shown, schema, err);
}

/* Adds the place of a fault to its message, while there is room. */
static rowmill_status inside(const encoder *e, rowmill_bytes name, rowmill_status status,
                             rowmill_error *err)
{
    if (status != ROWMILL_OK && !e->quiet && !e->gave_up &&
        strlen(err->message) < sizeof err->message / 2)
        rm_error_prefix(err, "in \"%s\": ", rm_excerpt_of(name).text);
    return status;
}

/* Bytes are written in JSON as the characters U+0000 to U+00FF. */
static bool put_json_bytes(const rm_schema *schema, rowmill_bytes text, rm_buffer *out)
{
    size_t size = 0;

    for (size_t i = 0; i < text.size; i++) {
        if ((unsigned char)text.data[i] > 0xc3)
            return false;
        size += (text.data[i] & 0xc0) != 0x80;
    }
    if (schema->kind == RM_AVRO_BYTES)
        rm_avro_put_long(out, (int64_t)size);
    for (size_t i = 0; i < text.size; i++) {
        const unsigned lead = (unsigned char)text.data[i];
        rm_put_byte(out, lead < 0x80 ? lead : (lead & 3) << 6 | (text.data[++i] & 0x3fU));
    }
    return schema->kind == RM_AVRO_BYTES || size == schema->size;
}

/* 7.0 as 7. */
static rowmill_bytes without_zero_fraction(rowmill_bytes number)
{
    size_t size = number.size;

    while (size && number.data[size - 1] == '0')
        size--;
    return size && number.data[size - 1] == '.' ? rm_bytes(number.data, size - 1) : number;
}

static bool names_real(rowmill_bytes text)
{
    return rm_equal(text, rm_text("NaN")) || rm_equal(text, rm_text("Infinity")) ||
           rm_equal(text, rm_text("-Infinity"));
}

static bool put_json_single(const rm_schema *schema, const rm_json *json, rm_buffer *out)
{
    const rm_type type = rm_schema_value_type(schema);
    const bool string = json->kind == RM_JSON_STRING;
    rm_value value = {.type = type, .integer = json->truth};

    if (schema->logical.kind &&
        (schema->logical.kind == RM_LOGICAL_DECIMAL ? json->kind == RM_JSON_NUMBER : string) &&
        put_shown(schema, json->text, out))
        return true;
    if (type == RM_TYPE_BYTES)
        return string && put_json_bytes(schema, json->text, out);
    if (type == RM_TYPE_STRING)
        return string && put_single(schema, &(rm_value){.type = type, .text = json->text}, out);
    if (is_number(type)) {
        if ((json->kind != RM_JSON_NUMBER && !(string && names_real(json->text))) ||
            !rm_value_parse(without_zero_fraction(json->text), type, '.', &value))
            return false;
    } else if (json->kind != (type == RM_TYPE_NULL ? RM_JSON_NULL : RM_JSON_BOOLEAN)) {
        return false;
    }
    rm_avro_put_primitive(out, &value);
    return true;
}

static rowmill_status encode_default(encoder *e, const rm_schema_part *field, unsigned depth,
                                     rowmill_error *err)
{
    const bool was = e->in_default;

    e->in_default = true;
    const rowmill_status status = encode(e, field->schema, field->fallback, depth, err);
    e->in_default = was;
    return status;
}

static rowmill_status field_fault(const rm_schema *record, const char *what, rowmill_bytes name,
                                  rowmill_error *err)
{
    return rm_fail(err, ROWMILL_BAD_DATA, "record %s %s \"%s\"",
                   rm_excerpt_of(rm_text(record->name)).text, what, rm_excerpt_of(name).text);
}

/* Gives each field its member of `json`, or NULL. */
static rowmill_status match_members(const encoder *e, const rm_schema *schema, const rm_json *json,
                                    const rm_json **members, rowmill_error *err)
{
    for (size_t i = 0; i < json->count; i++) {
        const rowmill_bytes name = json->items[i].name;
        const rm_schema_part *field = rm_schema_find(schema, name);
        if (field && members[field - schema->parts])
            return field_fault(schema, "is given two values for", name, err);
        if (field) {
            members[field - schema->parts] = &json->items[i];
        } else if (!e->in_default) {
            rm_suggestion suggestion = {.typed = name.data};
            for (uint32_t f = 0; !e->quiet && f < schema->count; f++)
                rm_suggestion_offer(&suggestion, schema->parts[f].name);
            field_fault(schema, "has no field", name, err);
            rm_suggestion_append(&suggestion, err);
            return ROWMILL_BAD_DATA;
        }
    }
    return ROWMILL_OK;
}

/* The table of members lives in the output, ahead of the fields, until they are all written. */
static rowmill_status encode_record(encoder *e, const rm_schema *schema, const rm_json *json,
                                    unsigned depth, rowmill_error *err)
{
    const size_t word = sizeof(const rm_json *), start = e->out->size;
    const size_t table = rm_divide_up(start, word) * word, fields = table + word * schema->count;

    rm_put_repeated(e->out, 0, fields - start);
    RM_TRY(rm_buffer_check(e->out, err));
    RM_TRY(match_members(e, schema, json, (const rm_json **)(e->out->data + table), err));
    for (uint32_t i = 0; i < schema->count; i++) {
        const rm_schema_part *field = &schema->parts[i];
        const rm_json *member;
        memcpy(&member, e->out->data + table + word * i, word);
        if (!member && !field->fallback)
            return field_fault(schema, "needs a value for", rm_text(field->name), err);
        RM_TRY(inside(e, rm_text(field->name),
                      member ? encode(e, field->schema, member, depth + 1, err)
                             : encode_default(e, field, depth + 1, err),
                      err));
    }
    memmove(e->out->data + start, e->out->data + fields, e->out->size - fields);
    e->out->size -= fields - start;
    return ROWMILL_OK;
}

static rowmill_status encode_items(encoder *e, const rm_schema *schema, const rm_json *json,
                                   unsigned depth, rowmill_error *err)
{
    if (json->count)
        rm_avro_put_long(e->out, (int64_t)json->count);
    for (size_t i = 0; i < json->count; i++) {
        const rm_json *item = &json->items[i];
        if (schema->kind == RM_AVRO_MAP)
            rm_avro_put_bytes(e->out, item->name);
        const rowmill_status status = encode(e, schema->parts->schema, item, depth + 1, err);
        RM_TRY(schema->kind == RM_AVRO_MAP ? inside(e, item->name, status, err) : status);
    }
    rm_put_byte(e->out, 0);
    return ROWMILL_OK;
}

/* The branch that {"name": ...} would pick, or NULL. */
static const rm_schema_part *tagged_branch(const rm_schema *schema, const rm_json *json)
{
    if (json->kind != RM_JSON_OBJECT || json->count != 1)
        return NULL;
    const rm_schema_part *branch = rm_schema_find(schema, json->items->name);
    for (uint32_t i = 0; !branch && i < schema->count; i++)
        if (rm_equal(json->items->name, rm_text(rm_avro_short_name(schema->parts[i].name))))
            branch = &schema->parts[i];
    return branch;
}

/* Whether a bare value is most at home in this kind of branch: 1 in a long rather than a double,
 * 0.1 in a double rather than a float, "NaN" in a string. */
static bool suits(rm_avro_kind kind, const rm_json *json)
{
    switch (json->kind) {
    case RM_JSON_NULL:
        return kind == RM_AVRO_NULL;
    case RM_JSON_BOOLEAN:
        return kind == RM_AVRO_BOOLEAN;
    case RM_JSON_NUMBER:
        return strpbrk(json->text.data, ".eE") ? kind == RM_AVRO_DOUBLE
                                               : kind == RM_AVRO_INT || kind == RM_AVRO_LONG;
    case RM_JSON_STRING:
        return kind == RM_AVRO_STRING || kind == RM_AVRO_ENUM;
    case RM_JSON_ARRAY:
        return kind == RM_AVRO_ARRAY;
    default:
        return kind == RM_AVRO_RECORD || kind == RM_AVRO_MAP;
    }
}

/* Whether the search for a branch is over: this one fits, or a limit was reached. */
static bool try_branch(encoder *e, const rm_schema *schema, const rm_schema_part *branch,
                       const rm_json *json, unsigned depth, rowmill_error *err)
{
    const size_t start = e->out->size;
    const bool was = e->quiet;

    e->quiet = true;
    rm_avro_put_long(e->out, branch - schema->parts);
    const rowmill_status status = encode(e, branch->schema, json, depth, err);
    e->quiet = was;
    if (status != ROWMILL_OK)
        e->out->size = start;
    return status == ROWMILL_OK || e->gave_up;
}

static rowmill_status encode_union(encoder *e, const rm_schema *schema, const rm_json *json,
                                   unsigned depth, rowmill_error *err)
{
    const rm_schema_part *tagged = e->in_default ? NULL : tagged_branch(schema, json);
    const rm_schema *likely = NULL;
    bool over = tagged && try_branch(e, schema, tagged, json->items, depth, err);

    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; !over && i < schema->count; i++) {
            const rm_schema_part *branch = &schema->parts[i];
            const bool suited = suits(branch->schema->kind, json);
            if ((suited || e->in_default) != (pass == 0))
                continue;
            over = try_branch(e, schema, branch, json, depth, err);
            likely = !likely && suited ? branch->schema : likely;
        }
    }
    if (over)
        return e->gave_up ? ROWMILL_BAD_DATA : ROWMILL_OK;
    /* The branch that was probably meant fails again, this time with its message. */
    if (!e->quiet && (tagged || likely))
        RM_TRY(
            encode(e, tagged ? tagged->schema : likely, tagged ? json->items : json, depth, err));
    return json_misfit(e, schema, json, err);
}

static rowmill_status encode(encoder *e, const rm_schema *schema, const rm_json *json,
                             unsigned depth, rowmill_error *err)
{
    RM_TRY(step(e, depth, err));
    switch (schema->kind) {
    case RM_AVRO_UNION:
        return encode_union(e, schema, json, depth, err);
    case RM_AVRO_RECORD:
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        if (!suits(schema->kind, json))
            return json_misfit(e, schema, json, err);
        return schema->kind == RM_AVRO_RECORD ? encode_record(e, schema, json, depth, err)
                                              : encode_items(e, schema, json, depth, err);
    default:
        return put_json_single(schema, json, e->out) ? ROWMILL_OK
                                                     : json_misfit(e, schema, json, err);
    }
}

static rowmill_status encode_root(encoder *e, const rm_schema *schema, rowmill_error *err)
{
    const size_t start = e->out->size;
    const rowmill_status status = encode(e, schema, e->root, 0, err);

    if (status != ROWMILL_OK)
        e->out->size = start;
    RM_TRY(rm_buffer_check(e->out, err));
    return status;
}

rowmill_status rm_avro_from_json(const rm_schema *schema, const rm_json *value, rm_buffer *out,
                                 rowmill_error *err)
{
    return encode_root(&(encoder){.out = out, .root = value}, schema, err);
}

rowmill_status rm_avro_put_default(const rm_schema_part *field, rm_buffer *out, rowmill_error *err)
{
    encoder e = {.out = out, .root = field->fallback, .in_default = true};
    const rowmill_status status = encode_root(&e, field->schema, err);

    if (status == ROWMILL_BAD_DATA)
        rm_error_prefix(err, "the default of field %s: ", rm_excerpt_of(rm_text(field->name)).text);
    return status;
}
