/* Lists and objects to and from Avro's binary encoding. */
#include "base/utf8.h"
#include "data/avro_wire.h"
#include "host/values.h"

/* Branches of unions within unions could otherwise be tried without end. */
#define MOST_RETRIES 100000

typedef struct encoder {
    rm_buffer *out;
    rm_arena *scratch;
    size_t retries;
} encoder;

static rowmill_status encode(encoder *self, const rm_schema *schema, const rowmill_value *value,
                             unsigned depth, rowmill_error *err);

static rowmill_status encode_field(encoder *self, const rm_schema *record, uint32_t index,
                                   const rowmill_value *value, unsigned depth, rowmill_error *err)
{
    const rm_schema_part *field = &record->parts[index];

    if (!value && !field->fallback)
        return rm_fail(err, ROWMILL_BAD_DATA, "record %s needs the field \"%s\"", record->name,
                       field->name);
    const rowmill_status status = value ? encode(self, field->schema, value, depth + 1, err)
                                        : rm_avro_put_default(field, self->out, err);
    if (status != ROWMILL_OK && depth < 4)
        rm_error_prefix(err, "in \"%s\": ", field->name);
    return status;
}

static rowmill_status encode_record(encoder *self, const rm_schema *schema,
                                    const rowmill_value *value, unsigned depth, rowmill_error *err)
{
    const rowmill_value *items = value->list.items, **members = NULL;

    if (value->type == ROWMILL_LIST && value->list.count != schema->count)
        return rm_fail(err, ROWMILL_BAD_DATA, "record %s has %u fields, not %zu", schema->name,
                       schema->count, value->list.count);
    if (value->type == ROWMILL_OBJECT)
        RM_NEED(members = rm_arena_zero(self->scratch, schema->count * sizeof(void *)));
    for (size_t i = 0; members && i < value->list.count; i += 2) {
        const rm_schema_part *field = rm_schema_find(schema, items[i].text);
        if (!field || members[field - schema->parts])
            return rm_fail(err, ROWMILL_BAD_DATA, "record %s %s \"%s\"", schema->name,
                           field ? "is given two values for" : "has no field",
                           rm_excerpt_of(items[i].text).text);
        members[field - schema->parts] = &items[i + 1];
    }
    for (uint32_t f = 0; f < schema->count; f++)
        RM_TRY(encode_field(self, schema, f, members ? members[f] : &items[f], depth, err));
    return ROWMILL_OK;
}

static rowmill_status encode_items(encoder *self, const rm_schema *schema,
                                   const rowmill_value *value, unsigned depth, rowmill_error *err)
{
    const bool is_map = schema->kind == RM_AVRO_MAP;

    if (value->list.count)
        rm_avro_put_long(self->out, (int64_t)(value->list.count >> is_map));
    for (size_t i = 0; i < value->list.count; i++)
        RM_TRY(encode(
            self, is_map && i % 2 == 0 ? rm_schema_of_type(RM_TYPE_STRING) : schema->parts->schema,
            &value->list.items[i], depth + 1, err));
    rm_put_byte(self->out, 0);
    return ROWMILL_OK;
}

static bool could_hold(const rm_schema *schema, const rowmill_value *list)
{
    return schema->kind == RM_AVRO_RECORD ||
           schema->kind == (list->type == ROWMILL_LIST ? RM_AVRO_ARRAY : RM_AVRO_MAP);
}

static rowmill_status encode_list(encoder *self, const rm_schema *schema,
                                  const rowmill_value *value, unsigned depth, rowmill_error *err)
{
    const size_t start = self->out->size;
    bool any_tried = false;

    RM_TRY(rm_check_list(value, depth, err));
    if (could_hold(schema, value))
        return (schema->kind == RM_AVRO_RECORD ? encode_record : encode_items)(self, schema, value,
                                                                               depth, err);
    for (uint32_t b = 0; schema->kind == RM_AVRO_UNION && b < schema->count; b++) {
        if (!could_hold(schema->parts[b].schema, value))
            continue;
        if (any_tried && ++self->retries > MOST_RETRIES)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "more than %d branches of unions were tried again for one value",
                           MOST_RETRIES);
        self->out->size = start;
        rm_avro_put_long(self->out, b);
        const rowmill_status status = encode_list(self, schema->parts[b].schema, value, depth, err);
        if (status != ROWMILL_BAD_DATA)
            return status;
        any_tried = true;
    }
    return any_tried ? ROWMILL_BAD_DATA
                     : rm_fail(err, ROWMILL_BAD_DATA, "%s does not fit the type %s",
                               value->type == ROWMILL_LIST ? "a list" : "an object",
                               rm_schema_name(schema));
}

/* The usual values, which need no conversion. */
RM_INLINE bool put_own_type(const rm_schema *schema, const rowmill_value *value, rm_buffer *out)
{
    if ((int)value->type != (int)schema->kind || schema->logical.kind)
        return false;
    if (value->type == ROWMILL_LONG)
        rm_avro_put_long(out, value->integer);
    else if (value->type == ROWMILL_DOUBLE)
        rm_put_u64(out, (uint64_t)value->integer);
    else if (value->type == ROWMILL_STRING && value->text.data && rm_utf8_valid(value->text))
        rm_avro_put_bytes(out, value->text);
    else
        return false;
    return true;
}

static rowmill_status encode(encoder *self, const rm_schema *schema, const rowmill_value *value,
                             unsigned depth, rowmill_error *err)
{
    rm_offer_form form;
    rm_value single;
    rm_json *json;

    if (schema->kind == RM_AVRO_STRING && value->type != ROWMILL_AVRO &&
        rm_schema_is_json(schema)) {
        rm_buffer text = {0};
        const rowmill_status status = rm_put_public_json(&text, value, self->scratch, err);
        rm_avro_put_bytes(self->out, rm_buffer_bytes(&text));
        rm_buffer_free(&text);
        return status;
    }
    if (put_own_type(schema, value, self->out))
        return ROWMILL_OK;
    if (rm_is_list(value))
        return encode_list(self, schema, value, depth, err);
    RM_TRY(rm_private_value(value, &single, &form, err));
    if (form == RM_OFFER_VALUE)
        return rm_avro_from_value(schema, &single, self->out, err);
    if (form == RM_OFFER_JSON) {
        RM_TRY(rm_json_parse(single.text, false, self->scratch, &json, NULL, err));
        return rm_avro_from_json(schema, json, self->out, err);
    }
    rm_parser in = rm_parser_of(single.text);
    RM_TRY(rm_avro_skip(schema, &in, err));
    if (rm_parser_left(&in))
        return rm_fail(err, ROWMILL_BAD_DATA, "%zu bytes are left after the Avro value",
                       rm_parser_left(&in));
    rm_put_bytes(self->out, single.text);
    return ROWMILL_OK;
}

rowmill_status rm_avro_from_public(const rm_schema *schema, const rowmill_value *value,
                                   rm_buffer *out, rm_arena *scratch, rowmill_error *err)
{
    RM_TRY(encode(&(encoder){out, scratch, 0}, schema, value, 0, err));
    return rm_buffer_check(out, err);
}

static rowmill_status decode(rm_avro_walk *walk, const rm_schema *schema, unsigned depth,
                             rm_arena *arena, rowmill_value *out, rowmill_error *err);

static rowmill_status decode_items(rm_avro_walk *walk, const rm_schema *schema, unsigned depth,
                                   rm_arena *arena, rowmill_value *out, rowmill_error *err)
{
    const bool is_map = schema->kind == RM_AVRO_MAP;
    rowmill_value *items = NULL, item;
    size_t count = 0;

    for (int64_t left = 0;; left--) {
        if (left == 0)
            RM_TRY(rm_avro_get_block(walk->in, &left, err));
        if (left == 0)
            break;
        if (is_map) {
            RM_TRY(decode(walk, rm_schema_of_type(RM_TYPE_STRING), depth, arena, &item, err));
            RM_PUSH(items, count, arena, item);
        }
        RM_TRY(decode(walk, schema->parts->schema, depth + 1, arena, &item, err));
        RM_PUSH(items, count, arena, item);
    }
    *out = (rowmill_value){.type = is_map ? ROWMILL_OBJECT : ROWMILL_LIST, .list = {items, count}};
    return ROWMILL_OK;
}

static rowmill_status decode(rm_avro_walk *walk, const rm_schema *schema, unsigned depth,
                             rm_arena *arena, rowmill_value *out, rowmill_error *err)
{
    rowmill_value *fields;
    rm_value single;
    uint32_t branch;

    RM_TRY(rm_avro_step(walk, depth, err));
    switch (schema->kind) {
    case RM_AVRO_UNION:
        RM_TRY(rm_avro_get_index(schema, walk->in, &branch, err));
        return decode(walk, schema->parts[branch].schema, depth, arena, out, err);
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        return decode_items(walk, schema, depth, arena, out, err);
    case RM_AVRO_RECORD:
        RM_NEW(fields, arena, schema->count);
        *out = (rowmill_value){.type = ROWMILL_LIST, .list = {fields, schema->count}};
        for (uint32_t f = 0; f < schema->count; f++)
            RM_TRY(decode(walk, schema->parts[f].schema, depth + 1, arena, &fields[f], err));
        return ROWMILL_OK;
    default:
        RM_TRY(rm_avro_to_value(schema, walk->in, &single, err));
        out->type = (rowmill_type)single.type;
        out->text.data = single.text.data;
        out->text.size = single.text.size;
        if (schema->kind == RM_AVRO_STRING && rm_schema_is_json(schema))
            out->type = ROWMILL_JSON;
        return ROWMILL_OK;
    }
}

rowmill_status rm_avro_to_public(const rm_schema *schema, rm_parser *in, rm_arena *arena,
                                 rowmill_value *out, rowmill_error *err)
{
    rm_avro_walk walk = rm_avro_walk_of(in);

    return decode(&walk, schema, 0, arena, out, err);
}

rowmill_status rm_pair_type_parse(const char *text, rm_arena *arena, rm_pair_type *out,
                                  rowmill_error *err)
{
    const rm_schema *schema;

    text += strspn(text, " \t\r\n");
    if (strcmp(text, "json") == 0)
        text = RM_JSON_SCHEMA;
    else if (!strchr("\"[{", *text))
        RM_NEED(text = rm_arena_printf(arena, "\"%s\"", text));
    RM_TRY(rm_schema_parse(rm_text(text), arena, &schema, err));
    const bool is_encoded =
        !rm_schema_is_primitive(schema) || schema->kind == RM_AVRO_NULL || schema->logical.kind;
    *out = (rm_pair_type){schema,
                          is_encoded                  ? RM_TYPE_BYTES
                          : rm_schema_is_json(schema) ? RM_TYPE_AVRO
                                                      : (rm_type)schema->kind,
                          is_encoded};
    return ROWMILL_OK;
}
