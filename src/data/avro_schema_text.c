/* Writes schemas as JSON, in one spelling. */
#include "data/avro.h"
#include "data/json_text.h"

#include <stdlib.h>

typedef struct printer {
    rm_buffer *out;
    rm_arena arena;
    const char **defined; /* full names */
    size_t defined_count;
} printer;

static void put_schema(printer *p, const rm_schema *schema, bool in_namespace, unsigned depth);

/* The attribute that holds a schema's contents. */
static const char *contents_name(rm_avro_kind kind)
{
    static const char *const names[] = {[RM_AVRO_RECORD] = "fields",
                                        [RM_AVRO_ENUM] = "symbols",
                                        [RM_AVRO_ARRAY] = "items",
                                        [RM_AVRO_MAP] = "values",
                                        [RM_AVRO_FIXED] = "size"};
    return names[kind] ? names[kind] : "type";
}

/* Whether an attribute is not among those that are always written first. `schema` is NULL for a
 * field's. */
static bool is_extra(const rm_json *attribute, const rm_schema *schema)
{
    const rowmill_bytes name = attribute->name;

    if (rm_equal(name, rm_text("name")))
        return schema && !schema->name;
    if (rm_equal(name, rm_text("namespace")))
        return !schema || !schema->name;
    return !rm_equal(name, rm_text("type")) &&
           !(schema && rm_equal(name, rm_text(contents_name(schema->kind))));
}

static bool has_extras(const rm_schema *schema)
{
    for (size_t i = 0; schema->definition && i < schema->definition->count; i++)
        if (is_extra(&schema->definition->items[i], schema))
            return true;
    return false;
}

static int compare_attributes(const void *a, const void *b)
{
    const rm_json *x = a, *y = b;
    const int order = rm_compare(x->name, y->name);

    return order ? order : (x->offset > y->offset) - (x->offset < y->offset);
}

static void put_full_aliases(printer *p, const rm_json *aliases, const char *owner)
{
    const int prefix = (int)(rm_avro_short_name(owner) - owner);

    rm_put_byte(p->out, '[');
    for (size_t i = 0; i < aliases->count; i++) {
        const char *alias = aliases->items[i].text.data;
        const char *full =
            rm_arena_printf(&p->arena, "%.*s%s", strchr(alias, '.') ? 0 : prefix, owner, alias);
        p->out->failed |= !full;
        rm_put_text(p->out, i ? "," : "");
        rm_put_json_string(p->out, rm_text(full ? full : ""));
    }
    rm_put_byte(p->out, ']');
}

/* The rest of an object, sorted by name. */
static void put_extras(printer *p, const rm_json *definition, const rm_schema *schema)
{
    const size_t count = definition ? definition->count : 0;
    rm_json *sorted = rm_arena_alloc(&p->arena, count * sizeof *sorted);

    p->out->failed |= !sorted;
    if (sorted && count) {
        memcpy(sorted, definition->items, count * sizeof *sorted);
        qsort(sorted, count, sizeof *sorted, compare_attributes);
    }
    for (size_t i = 0; sorted && i < count; i++) {
        const rm_json *attribute = &sorted[i];
        if (!is_extra(attribute, schema) ||
            (i + 1 < count && rm_equal(attribute->name, sorted[i + 1].name)))
            continue;
        rm_put_byte(p->out, ',');
        rm_put_json_string(p->out, attribute->name);
        rm_put_byte(p->out, ':');
        if (schema && schema->name && rm_equal(attribute->name, rm_text("aliases")))
            put_full_aliases(p, attribute, schema->name);
        else
            rm_put_json_tree(p->out, attribute, 0);
    }
    rm_put_byte(p->out, '}');
}

static void put_parts(printer *p, const rm_schema *schema, bool in_namespace, unsigned depth)
{
    rm_put_byte(p->out, '[');
    for (uint32_t i = 0; i < schema->count; i++) {
        const rm_schema_part *part = &schema->parts[i];
        rm_put_text(p->out, i ? "," : "");
        if (schema->kind == RM_AVRO_ENUM) {
            rm_put_json_string(p->out, rm_text(part->name));
        } else if (schema->kind == RM_AVRO_UNION) {
            put_schema(p, part->schema, in_namespace, depth + 1);
        } else {
            rm_put_text(p->out, "{\"name\":");
            rm_put_json_string(p->out, rm_text(part->name));
            rm_put_text(p->out, ",\"type\":");
            put_schema(p, part->schema, in_namespace, depth + 1);
            put_extras(p, part->definition, NULL);
        }
    }
    rm_put_byte(p->out, ']');
}

/* Whether the name was defined earlier in the text. From now on it is. */
static bool was_defined(printer *p, const char *name)
{
    for (size_t i = 0; i < p->defined_count; i++)
        if (strcmp(p->defined[i], name) == 0)
            return true;
    const char **longer = rm_arena_extend(&p->arena, p->defined, p->defined_count, sizeof *longer);
    p->out->failed |= !longer;
    if (longer) {
        p->defined = longer;
        p->defined[p->defined_count++] = name;
    }
    return false;
}

static void put_object(printer *p, const rm_schema *schema, bool in_namespace, unsigned depth)
{
    rm_put_format(p->out, "{\"type\":\"%s\"", rm_schema_name(&(rm_schema){.kind = schema->kind}));
    if (schema->name) {
        const bool dotted = strchr(schema->name, '.') != NULL;
        rm_put_text(p->out, ",\"name\":");
        rm_put_json_string(p->out, rm_text(schema->name));
        rm_put_text(p->out, in_namespace && !dotted ? ",\"namespace\":\"\"" : "");
        in_namespace = dotted;
    }
    if (!rm_schema_is_primitive(schema))
        rm_put_format(p->out, ",\"%s\":", contents_name(schema->kind));
    if (schema->kind == RM_AVRO_FIXED)
        rm_put_format(p->out, "%zu", schema->size);
    else if (schema->kind == RM_AVRO_ARRAY || schema->kind == RM_AVRO_MAP)
        put_schema(p, schema->parts->schema, in_namespace, depth + 1);
    else if (schema->name)
        put_parts(p, schema, in_namespace, depth);
    put_extras(p, schema->definition, schema);
}

static void put_schema(printer *p, const rm_schema *schema, bool in_namespace, unsigned depth)
{
    /* A part of a schema defines the types that it only named, so it can outgrow the whole. */
    p->out->failed |= depth > RM_AVRO_DEPTH_LIMIT;
    if (p->out->failed)
        return;
    if (schema->kind == RM_AVRO_UNION)
        put_parts(p, schema, in_namespace, depth);
    else if (schema->name ? was_defined(p, schema->name)
                          : rm_schema_is_primitive(schema) && !has_extras(schema))
        rm_put_json_string(p->out, rm_text(rm_schema_name(schema)));
    else
        put_object(p, schema, in_namespace, depth);
}

void rm_put_schema(rm_buffer *out, const rm_schema *schema)
{
    printer p = {.out = out};

    put_schema(&p, schema, false, 0);
    rm_arena_free(&p.arena);
}
