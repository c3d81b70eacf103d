/* Reads schemas from JSON, and answers questions about them. */
#include "data/avro.h"

#include "base/names.h"
#include "base/number.h"
#include "data/avro_logical.h"

#include <stdlib.h>

static const char *const kind_names[] = {"null",   "boolean", "int",   "long",   "float",
                                         "double", "string",  "bytes", "record", "enum",
                                         "array",  "map",     "union", "fixed"};

const rm_schema *rm_schema_of_type(rm_type type)
{
    static const rm_schema primitives[] = {{.kind = RM_AVRO_NULL},   {.kind = RM_AVRO_BOOLEAN},
                                           {.kind = RM_AVRO_INT},    {.kind = RM_AVRO_LONG},
                                           {.kind = RM_AVRO_FLOAT},  {.kind = RM_AVRO_DOUBLE},
                                           {.kind = RM_AVRO_STRING}, {.kind = RM_AVRO_BYTES}};
    return &primitives[type];
}

const char *rm_schema_name(const rm_schema *schema)
{
    return schema->name ? schema->name : kind_names[schema->kind];
}

const rm_schema_part *rm_schema_find(const rm_schema *schema, rowmill_bytes name)
{
    for (size_t low = 0, high = schema->sorted ? schema->count : 0; low < high;) {
        const size_t middle = (low + high) / 2;
        const int order = rm_compare(name, rm_text(schema->sorted[middle]->name));
        if (order == 0)
            return schema->sorted[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
}

const rm_schema *rm_schema_without_null(const rm_schema *schema)
{
    if (schema->kind != RM_AVRO_UNION || schema->count == 0 || schema->count > 2)
        return schema;
    const rm_schema *first = schema->parts[0].schema;
    const rm_schema *last = schema->parts[schema->count - 1].schema;
    if (first == last || last->kind == RM_AVRO_NULL)
        return first;
    return first->kind == RM_AVRO_NULL ? last : schema;
}

rm_type rm_schema_value_type(const rm_schema *schema)
{
    schema = rm_schema_without_null(schema);
    if (rm_schema_is_primitive(schema))
        return (rm_type)schema->kind;
    if (schema->kind == RM_AVRO_ENUM)
        return RM_TYPE_STRING;
    return schema->kind == RM_AVRO_FIXED ? RM_TYPE_BYTES : RM_TYPE_AVRO;
}

const char *rm_schema_logical_type(const rm_schema *schema)
{
    const rm_json *name = rm_json_member(schema->definition, "logicalType");
    return name && name->kind == RM_JSON_STRING ? name->text.data : "";
}

bool rm_schema_is_json(const rm_schema *schema)
{
    return schema->kind == RM_AVRO_STRING && strcmp(rm_schema_logical_type(schema), "json") == 0;
}

int64_t rm_schema_number(const rm_schema *schema, const char *attribute)
{
    const rm_json *json = rm_json_member(schema->definition, attribute);
    int64_t number;

    return json && json->kind == RM_JSON_NUMBER && rm_parse_long(json->text, &number) ? number : 0;
}

typedef struct parser {
    rm_arena *arena;
    bool strict;
    const rm_schema **named;
    size_t named_count;
} parser;

static rowmill_status parse(parser *p, const rm_json *json, rowmill_bytes space,
                            const rm_schema **out, rowmill_error *err);

static bool find_kind(rowmill_bytes name, rm_avro_kind *kind)
{
    for (size_t i = 0; i < RM_COUNT(kind_names); i++) {
        *kind = (rm_avro_kind)i;
        if (*kind != RM_AVRO_UNION && rm_equal(name, rm_text(kind_names[i])))
            return true;
    }
    *kind = RM_AVRO_RECORD;
    return rm_equal(name, rm_text("error"));
}

static rowmill_status need(const rm_json *object, const char *owner, const char *name,
                           rm_json_kind kind, const rm_json **out, rowmill_error *err)
{
    *out = rm_json_member(object, name);
    if (*out && (*out)->kind == kind)
        return ROWMILL_OK;
    return rm_fail(err, ROWMILL_BAD_DATA, "an Avro %s needs \"%s\", as %s", owner, name,
                   kind == RM_JSON_STRING  ? "a string"
                   : kind == RM_JSON_ARRAY ? "an array"
                                           : "a number");
}

static rowmill_status check_name(const parser *p, rowmill_bytes name, bool dotted,
                                 rowmill_error *err)
{
    bool valid = name.size && !memchr(name.data, '\0', name.size);

    for (rowmill_bytes rest = name; valid && p->strict;) {
        const char *dot = dotted ? memchr(rest.data, '.', rest.size) : NULL;
        const size_t size = dot ? (size_t)(dot - rest.data) : rest.size;
        valid = rm_is_identifier(rm_bytes(rest.data, size));
        if (!dot)
            break;
        rest = rm_bytes_from(rest, size + 1);
    }
    if (valid)
        return ROWMILL_OK;
    return rm_fail(err, ROWMILL_BAD_DATA,
                   "\"%s\" is not an Avro name; use letters, digits and _, and no digit first",
                   rm_excerpt_of(name).text);
}

static rowmill_status check_aliases(const rm_json *definition, rowmill_error *err)
{
    const rm_json *aliases = rm_json_member(definition, "aliases");
    bool valid = !aliases || aliases->kind == RM_JSON_ARRAY;

    for (size_t i = 0; aliases && valid && i < aliases->count; i++)
        valid = aliases->items[i].kind == RM_JSON_STRING;
    return valid ? ROWMILL_OK
                 : rm_fail(err, ROWMILL_BAD_DATA, "\"aliases\" must be an array of strings");
}

/* NULL when memory runs out. */
static const char *qualify(const parser *p, rowmill_bytes space, rowmill_bytes name)
{
    if (space.size == 0 || memchr(name.data, '.', name.size))
        return name.data;
    return rm_arena_printf(p->arena, "%.*s.%s", (int)space.size, space.data, name.data);
}

static const rm_schema *find_named(const parser *p, const char *name)
{
    for (size_t i = 0; i < p->named_count; i++)
        if (strcmp(p->named[i]->name, name) == 0)
            return p->named[i];
    return NULL;
}

static rowmill_status parse_reference(const parser *p, rowmill_bytes name, rowmill_bytes space,
                                      const rm_schema **out, rowmill_error *err)
{
    rm_suggestion suggestion = {.typed = name.data};
    rm_avro_kind kind;
    const char *full;

    if (find_kind(name, &kind) && kind < RM_AVRO_RECORD) {
        *out = rm_schema_of_type((rm_type)kind);
        return ROWMILL_OK;
    }
    RM_NEED(full = qualify(p, space, name));
    *out = find_named(p, full);
    if (!*out)
        *out = find_named(p, name.data);
    if (*out)
        return ROWMILL_OK;
    for (size_t i = 0; i < RM_AVRO_RECORD; i++)
        rm_suggestion_offer(&suggestion, kind_names[i]);
    for (size_t i = 0; i < p->named_count; i++)
        rm_suggestion_offer(&suggestion, p->named[i]->name);
    rm_error_set(err, ROWMILL_BAD_DATA, "\"%s\" is not an Avro primitive or a type defined earlier",
                 rm_excerpt_of(name).text);
    rm_suggestion_append(&suggestion, err);
    return ROWMILL_BAD_DATA;
}

/* Names a record, enum or fixed. *space becomes its namespace. */
static rowmill_status define(parser *p, rm_schema *schema, rowmill_bytes *space, rowmill_error *err)
{
    const rm_json *name, *stated = rm_json_member(schema->definition, "namespace");
    rm_avro_kind kind;

    RM_TRY(need(schema->definition, kind_names[schema->kind], "name", RM_JSON_STRING, &name, err));
    RM_TRY(check_name(p, name->text, true, err));
    if (stated && stated->kind != RM_JSON_NULL) {
        RM_TRY(need(schema->definition, kind_names[schema->kind], "namespace", RM_JSON_STRING,
                    &stated, err));
        *space = stated->text;
    }
    RM_NEED(schema->name = qualify(p, *space, name->text));
    RM_TRY(check_name(p, rm_text(schema->name), true, err));
    const char *last = rm_avro_short_name(schema->name);
    *space = rm_bytes(schema->name, last == schema->name ? 0 : (size_t)(last - schema->name) - 1);
    if (find_named(p, schema->name) ||
        (find_kind(rm_text(p->strict ? last : schema->name), &kind) && kind < RM_AVRO_RECORD))
        return rm_fail(err, ROWMILL_BAD_DATA, "the Avro type \"%s\" is already defined",
                       rm_excerpt_of(rm_text(schema->name)).text);
    if (p->named_count == RM_AVRO_NAMES_LIMIT)
        return rm_fail(err, ROWMILL_BAD_DATA, "an Avro schema can define at most %d named types",
                       RM_AVRO_NAMES_LIMIT);
    RM_PUSH(p->named, p->named_count, p->arena, schema);
    return check_aliases(schema->definition, err);
}

static rowmill_status parse_member(parser *p, const rm_json *object, const char *owner,
                                   const char *name, rowmill_bytes space, const rm_schema **out,
                                   rowmill_error *err)
{
    const rm_json *member = rm_json_member(object, name);

    if (!member)
        return rm_fail(err, ROWMILL_BAD_DATA, "an Avro %s needs \"%s\"", owner, name);
    return parse(p, member, space, out, err);
}

static rowmill_status parse_field(parser *p, const rm_json *json, rowmill_bytes space,
                                  rm_schema_part *field, rowmill_error *err)
{
    const rm_json *name;

    RM_TRY(need(json, "field", "name", RM_JSON_STRING, &name, err));
    RM_TRY(check_name(p, name->text, false, err));
    RM_TRY(check_aliases(json, err));
    field->name = name->text.data;
    field->definition = json;
    field->fallback = rm_json_member(json, "default");
    const rowmill_status status =
        parse_member(p, json, "field", "type", space, &field->schema, err);
    if (status == ROWMILL_BAD_DATA && strlen(err->message) < sizeof err->message / 2)
        rm_error_prefix(err, "field %s: ", rm_excerpt_of(name->text).text);
    return status;
}

static rowmill_status parse_part(parser *p, rm_avro_kind owner, const rm_json *json,
                                 rowmill_bytes space, rm_schema_part *part, rowmill_error *err)
{
    if (owner == RM_AVRO_RECORD)
        return parse_field(p, json, space, part, err);
    if (owner == RM_AVRO_ENUM) {
        if (json->kind != RM_JSON_STRING)
            return rm_fail(err, ROWMILL_BAD_DATA, "an Avro enum's symbols must be strings");
        part->name = json->text.data;
        return check_name(p, json->text, false, err);
    }
    RM_TRY(parse(p, json, space, &part->schema, err));
    if (part->schema->kind == RM_AVRO_UNION)
        return rm_fail(err, ROWMILL_BAD_DATA, "an Avro union cannot directly hold another union");
    part->name = rm_schema_name(part->schema);
    return ROWMILL_OK;
}

static int compare_parts(const void *a, const void *b)
{
    return strcmp((*(const rm_schema_part *const *)a)->name,
                  (*(const rm_schema_part *const *)b)->name);
}

/* Fields, symbols or branches. */
static rowmill_status parse_parts(parser *p, rm_schema *schema, const rm_json *list,
                                  rowmill_bytes space, rowmill_error *err)
{
    const size_t pointer_size = sizeof(const rm_schema_part *);

    schema->count = (uint32_t)list->count;
    RM_NEW_ZERO(schema->parts, p->arena, list->count);
    RM_NEED(schema->sorted = rm_arena_alloc(p->arena, pointer_size * list->count));
    for (size_t i = 0; i < list->count; i++) {
        RM_TRY(parse_part(p, schema->kind, &list->items[i], space, &schema->parts[i], err));
        schema->sorted[i] = &schema->parts[i];
    }
    qsort(schema->sorted, list->count, pointer_size, compare_parts);
    for (size_t i = 1; i < list->count; i++)
        if (compare_parts(&schema->sorted[i - 1], &schema->sorted[i]) == 0)
            return rm_fail(err, ROWMILL_BAD_DATA, "an Avro %s has \"%s\" twice",
                           kind_names[schema->kind],
                           rm_excerpt_of(rm_text(schema->sorted[i]->name)).text);
    return ROWMILL_OK;
}

static rowmill_status parse_size(rm_schema *schema, rowmill_error *err)
{
    const rm_json *json;
    int64_t size;

    RM_TRY(need(schema->definition, "fixed", "size", RM_JSON_NUMBER, &json, err));
    if (!rm_parse_long(json->text, &size) || size < 0 || size > INT32_MAX)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the size of an Avro fixed must be a whole number from 0 to %d", INT32_MAX);
    schema->size = (size_t)size;
    return ROWMILL_OK;
}

static rowmill_status parse_contents(parser *p, rm_schema *schema, rowmill_bytes space,
                                     rowmill_error *err)
{
    const char *owner = kind_names[schema->kind];
    const rm_json *list;

    switch (schema->kind) {
    case RM_AVRO_RECORD:
    case RM_AVRO_ENUM:
        RM_TRY(define(p, schema, &space, err));
        RM_TRY(need(schema->definition, owner, schema->kind == RM_AVRO_ENUM ? "symbols" : "fields",
                    RM_JSON_ARRAY, &list, err));
        return parse_parts(p, schema, list, space, err);
    case RM_AVRO_FIXED:
        RM_TRY(define(p, schema, &space, err));
        return parse_size(schema, err);
    case RM_AVRO_UNION:
        return parse_parts(p, schema, schema->definition, space, err);
    case RM_AVRO_ARRAY:
    case RM_AVRO_MAP:
        schema->count = 1;
        RM_NEW_ZERO(schema->parts, p->arena, 1);
        return parse_member(p, schema->definition, owner,
                            schema->kind == RM_AVRO_MAP ? "values" : "items", space,
                            &schema->parts->schema, err);
    default:
        return ROWMILL_OK;
    }
}

static rowmill_status parse(parser *p, const rm_json *json, rowmill_bytes space,
                            const rm_schema **out, rowmill_error *err)
{
    const rm_json *type = rm_json_member(json, "type");
    rm_avro_kind kind = RM_AVRO_UNION;
    rm_schema *schema;

    if (json->kind == RM_JSON_STRING)
        return parse_reference(p, json->text, space, out, err);
    if (json->kind != RM_JSON_ARRAY && !type)
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "an Avro schema is a name in quotes, an array, or an object with a \"type\"");
    if (type && (type->kind != RM_JSON_STRING || !find_kind(type->text, &kind)))
        return parse(p, type, space, out, err);
    RM_NEW(schema, p->arena, 1);
    *schema = (rm_schema){.kind = kind, .definition = json};
    *out = schema;
    RM_TRY(parse_contents(p, schema, space, err));
    schema->logical = rm_logical_of(schema);
    return ROWMILL_OK;
}

/* A default may be of a record that was unfinished when its field was read, so this comes last. */
static rowmill_status check_defaults(const rm_schema *schema, rm_buffer *scratch,
                                     rowmill_error *err)
{
    const rm_json *symbol = rm_json_member(schema->definition, "default");

    if (schema->kind == RM_AVRO_ENUM && symbol &&
        (symbol->kind != RM_JSON_STRING || !rm_schema_find(schema, symbol->text)))
        return rm_fail(err, ROWMILL_BAD_DATA, "the default of enum %s is not one of its symbols",
                       schema->name);
    for (uint32_t i = 0; i < schema->count; i++) {
        scratch->size = 0;
        if (schema->parts[i].fallback)
            RM_TRY(rm_avro_put_default(&schema->parts[i], scratch, err));
    }
    return ROWMILL_OK;
}

rowmill_status rm_schema_from_json(const rm_json *json, rm_arena *arena, const rm_schema **out,
                                   rowmill_error *err)
{
    parser p = {.arena = arena, .strict = true};
    rm_buffer scratch = {0};
    rowmill_status status = parse(&p, json, rm_text(""), out, err);

    for (size_t i = 0; status == ROWMILL_OK && i < p.named_count; i++)
        status = check_defaults(p.named[i], &scratch, err);
    rm_buffer_free(&scratch);
    return status;
}

rowmill_status rm_schema_parse(rowmill_bytes text, rm_arena *arena, const rm_schema **out,
                               rowmill_error *err)
{
    rm_json *json;

    RM_TRY(rm_json_parse(text, true, arena, &json, NULL, err));
    return rm_schema_from_json(json, arena, out, err);
}

rowmill_status rm_schema_parse_written(rowmill_bytes text, rm_arena *arena, const rm_schema **out,
                                       rowmill_error *err)
{
    parser p = {.arena = arena};
    rm_json *json;

    RM_TRY(rm_json_parse(text, true, arena, &json, NULL, err));
    return parse(&p, json, rm_text(""), out, err);
}
