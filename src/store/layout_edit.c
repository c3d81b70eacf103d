#include "store/layout_edit.h"

#include "base/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const rm_term rm_validation_terms[] = {{"NONE", "NONE", RM_VALIDATE_NONE},
                                       {"LEGACY", "SCHEMA_1_0", RM_VALIDATE_LEGACY},
                                       {"DEVELOPER", "DEVELOPER", RM_VALIDATE_DEVELOPER},
                                       {"STRICT", "STRICT", RM_VALIDATE_STRICT},
                                       {0}};
const rm_term rm_codec_terms[] = {{"NONE", "NONE", RM_CODEC_NONE},
                                  {"GZIP", "GZ", RM_CODEC_GZIP},
                                  {"LZO", "LZO", RM_CODEC_LZO},
                                  {"SNAPPY", "SNAPPY", RM_CODEC_SNAPPY},
                                  {0}};
const rm_term rm_bloom_terms[] = {{"NONE", "NONE", RM_BLOOM_NONE},
                                  {"ROW", "ROW", RM_BLOOM_ROW},
                                  {"ROWCOL", "ROWCOL", RM_BLOOM_ROWCOL},
                                  {0}};
const rm_term rm_storage_terms[] = {{"UID", "UID", RM_STORAGE_UID},
                                    {"HASH", "HASH", RM_STORAGE_HASH},
                                    {"FINAL", "FINAL", RM_STORAGE_FINAL},
                                    {0}};
const rm_term rm_key_type_terms[] = {{"STRING", "STRING", RM_TYPE_STRING},
                                     {"INT", "INTEGER", RM_TYPE_INT},
                                     {"LONG", "LONG", RM_TYPE_LONG},
                                     {0}};

const rm_term *rm_term_of(const rm_term *terms, unsigned value)
{
    while (terms->value != value && terms[1].ddl)
        terms++;
    return terms;
}

const char *rm_element_noun(rm_element kind)
{
    return kind == RM_ELEMENT_GROUP    ? "locality group"
           : kind == RM_ELEMENT_FAMILY ? "family"
                                       : "column";
}

/* The elements of one kind. Each starts with its label. */
typedef struct element_array {
    char *items;
    uint32_t *count;
    size_t size;
} element_array;

static element_array array_of(const rm_layout *layout, rm_element kind)
{
    rm_layout *own = (rm_layout *)layout;

    if (kind == RM_ELEMENT_GROUP)
        return (element_array){(char *)own->groups, &own->group_count, sizeof(rm_group)};
    if (kind == RM_ELEMENT_FAMILY)
        return (element_array){(char *)own->families, &own->family_count, sizeof(rm_family)};
    return (element_array){(char *)own->columns, &own->column_count, sizeof(rm_column)};
}

uint32_t rm_element_count(const rm_layout *layout, rm_element kind)
{
    return *array_of(layout, kind).count;
}

rm_label *rm_element_at(const rm_layout *layout, rm_element kind, uint32_t index)
{
    const element_array array = array_of(layout, kind);

    return (rm_label *)(array.items + index * array.size);
}

uint32_t rm_element_parent(rm_element kind, const rm_label *label)
{
    return kind == RM_ELEMENT_GROUP    ? RM_NO_ELEMENT
           : kind == RM_ELEMENT_FAMILY ? ((const rm_family *)label)->group
                                       : ((const rm_column *)label)->family;
}

rm_label *rm_element_of(const rm_layout *layout, rm_element kind, uint32_t id)
{
    return kind == RM_ELEMENT_GROUP    ? (rm_label *)rm_layout_group(layout, id)
           : kind == RM_ELEMENT_FAMILY ? (rm_label *)rm_layout_family(layout, id)
                                       : (rm_label *)rm_layout_column(layout, id);
}

static bool is_within(rm_element kind, const rm_label *label, uint32_t parent)
{
    return parent == RM_NO_ELEMENT || rm_element_parent(kind, label) == parent;
}

rm_label *rm_find_element(const rm_layout *layout, rm_element kind, uint32_t parent,
                          const char *name)
{
    for (uint32_t i = 0; i < rm_element_count(layout, kind); i++) {
        rm_label *label = rm_element_at(layout, kind, i);
        for (uint32_t a = 0; is_within(kind, label, parent) && a <= label->alias_count; a++)
            if (strcmp(a ? label->aliases[a - 1] : label->name, name) == 0)
                return label;
    }
    return NULL;
}

rowmill_status rm_no_such_element(const rm_layout *layout, rm_element kind, uint32_t parent,
                                  const char *name, rowmill_error *err)
{
    const char **names;
    size_t count = 0;

    RM_NEED(names = calloc(rm_element_count(layout, kind) + 1, sizeof *names));
    for (uint32_t i = 0; i < rm_element_count(layout, kind); i++)
        if (is_within(kind, rm_element_at(layout, kind, i), parent))
            names[count++] = rm_element_at(layout, kind, i)->name;
    rm_error_set(err, ROWMILL_NOT_FOUND, "no %s \"%s\"", rm_element_noun(kind),
                 rm_excerpt_of(rm_text(name)).text);
    if (parent != RM_NO_ELEMENT)
        rm_error_append(
            err, " in %s",
            rm_title_of(layout, kind - 1, rm_element_of(layout, kind - 1, parent)).text);
    rm_suggest_among(names, count, name, err);
    free(names);
    return ROWMILL_NOT_FOUND;
}

rm_column *rm_map_column(const rm_layout *layout, const rm_family *family)
{
    return (rm_column *)rm_find_element(layout, RM_ELEMENT_COLUMN, family->label.id, "");
}

rm_title rm_title_of(const rm_layout *layout, rm_element kind, const rm_label *label)
{
    const rm_family *family =
        kind == RM_ELEMENT_COLUMN ? rm_layout_family(layout, rm_element_parent(kind, label)) : NULL;
    rm_title title;

    if (family && family->is_map)
        return rm_title_of(layout, RM_ELEMENT_FAMILY, &family->label);
    snprintf(title.text, sizeof title.text, "%s \"%s%s%s\"", rm_element_noun(kind),
             family ? rm_excerpt_of(rm_text(family->label.name)).text : "", family ? ":" : "",
             rm_excerpt_of(rm_text(label->name)).text);
    return title;
}

rowmill_status rm_add_element(rm_layout *layout, rm_element kind, uint32_t parent, const char *name,
                              rm_label **out, rowmill_error *err)
{
    rm_group *group;
    rm_family *family;
    rm_column *column;

    if (kind == RM_ELEMENT_COLUMN) {
        RM_TRY(rm_layout_add_column(layout, parent, name, RM_TYPE_NULL, &column, err));
        *out = &column->label;
    } else if (kind == RM_ELEMENT_FAMILY && layout->family_count < RM_FAMILIES_LIMIT) {
        RM_TRY(rm_layout_add_family(layout, parent, name, &family, err));
        *out = &family->label;
    } else if (kind == RM_ELEMENT_GROUP && layout->group_count < RM_GROUPS_LIMIT) {
        RM_TRY(rm_layout_add_group(layout, name, &group, err));
        *out = &group->label;
    } else {
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "a table can have at most %d locality groups and %d families",
                       RM_GROUPS_LIMIT, RM_FAMILIES_LIMIT);
    }
    return ROWMILL_OK;
}

rowmill_status rm_make_map_family(rm_layout *layout, rm_family *family, rowmill_error *err)
{
    rm_label *column;

    family->is_map = true;
    return rm_add_element(layout, RM_ELEMENT_COLUMN, family->label.id, "", &column, err);
}

/* For what a dropped element holds, `id` is that of the parent. */
void rm_drop_element(rm_layout *layout, rm_element kind, uint32_t id)
{
    const element_array array = array_of(layout, kind);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < *array.count; i++) {
        const rm_label *label = rm_element_at(layout, kind, i);
        if (label->id != id && rm_element_parent(kind, label) != id)
            memmove(rm_element_at(layout, kind, kept++), label, array.size);
        else if (kind != RM_ELEMENT_COLUMN)
            rm_drop_element(layout, kind + 1, label->id);
    }
    *array.count = kept;
}

static int compare_ranks(const void *a, const void *b, void *context)
{
    const uint32_t *ranks = context;
    const uint32_t x = ranks[((const rm_label *)a)->id], y = ranks[((const rm_label *)b)->id];

    return (x > y) - (x < y);
}

static int compare_columns(const void *a, const void *b, void *context)
{
    const uint32_t *ranks = context;
    const uint32_t x = ranks[((const rm_column *)a)->family],
                   y = ranks[((const rm_column *)b)->family];

    return x != y ? (x > y) - (x < y) : compare_ranks(a, b, context);
}

rowmill_status rm_layout_arrange(rm_layout *layout, const uint32_t *ids, size_t count,
                                 rowmill_error *err)
{
    uint32_t *ranks, next = 0;

    RM_NEED(ranks = calloc(layout->next_id, sizeof *ranks));
    for (rm_element kind = RM_ELEMENT_GROUP; kind <= RM_ELEMENT_COLUMN; kind++)
        for (uint32_t i = 0; i < rm_element_count(layout, kind); i++)
            ranks[rm_element_at(layout, kind, i)->id] = next++;
    for (size_t i = 0; i < count; i++)
        ranks[ids[i]] = next++;
    for (rm_element kind = RM_ELEMENT_GROUP; kind <= RM_ELEMENT_COLUMN; kind++) {
        const element_array array = array_of(layout, kind);
        if (*array.count)
            qsort_r(array.items, *array.count, array.size,
                    kind == RM_ELEMENT_COLUMN ? compare_columns : compare_ranks, ranks);
    }
    free(ranks);
    return ROWMILL_OK;
}

bool rm_families_follow_groups(const rm_layout *layout)
{
    for (uint32_t f = 1; f < layout->family_count; f++)
        if (rm_layout_group(layout, layout->families[f].group) <
            rm_layout_group(layout, layout->families[f - 1].group))
            return false;
    return true;
}

rowmill_status rm_layout_set_text(rm_layout *layout, const char **field, const char *text,
                                  rowmill_error *err)
{
    const char *copy = rm_arena_copy(&layout->arena, rm_text(text));

    RM_NEED(copy);
    *field = copy;
    return ROWMILL_OK;
}

rowmill_status rm_label_add_alias(rm_layout *layout, rm_label *label, const char *alias,
                                  rowmill_error *err)
{
    RM_TRY(rm_layout_set_text(layout, &alias, alias, err));
    RM_PUSH(label->aliases, label->alias_count, &layout->arena, alias);
    return ROWMILL_OK;
}

rowmill_status rm_layout_start_key(rm_layout *layout, rm_key_kind kind, rowmill_error *err)
{
    const rm_key_part only = {kind == RM_KEY_NUMBERED ? "row" : "key",
                              kind == RM_KEY_NUMBERED ? RM_TYPE_LONG
                              : kind == RM_KEY_RAW    ? RM_TYPE_BYTES
                                                      : RM_TYPE_STRING,
                              false};

    layout->key_kind = kind;
    layout->key = (rm_key_format){0};
    layout->key_suppressed = false;
    layout->hash_size = kind == RM_KEY_HASH_PREFIXED ? RM_DEFAULT_PREFIX_SIZE : 0;
    layout->hashed_parts = 0;
    return kind == RM_KEY_FORMATTED ? ROWMILL_OK : rm_layout_add_key_part(layout, only, err);
}

rowmill_status rm_layout_add_key_part(rm_layout *layout, rm_key_part part, rowmill_error *err)
{
    rm_key_format *key = &layout->key;

    if (key->count == RM_KEY_PARTS_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED, "a key can have at most %d components",
                       RM_KEY_PARTS_LIMIT);
    if (!*part.name)
        return rm_fail(err, ROWMILL_BAD_DATA, "a component of the key needs a name");
    for (uint32_t p = 0; p < key->count; p++)
        if (strcmp(key->parts[p].name, part.name) == 0)
            return rm_fail(err, ROWMILL_BAD_DATA, "the key has two components named \"%s\"",
                           rm_excerpt_of(rm_text(part.name)).text);
    if (!part.nullable && key->count && key->parts[key->count - 1].nullable)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "\"%s\" cannot be NOT NULL unless the components before it are too",
                       rm_excerpt_of(rm_text(part.name)).text);
    part.nullable &= key->count > 0;
    RM_TRY(rm_layout_set_text(layout, &part.name, part.name, err));
    RM_PUSH(key->parts, key->count, &layout->arena, part);
    return ROWMILL_OK;
}

rowmill_status rm_layout_end_key(rm_layout *layout, rowmill_error *err)
{
    if (layout->key.count == 0)
        return rm_fail(err, ROWMILL_BAD_DATA, "a key needs at least one component");
    if (!layout->key_suppressed)
        return ROWMILL_OK;
    if (layout->hashed_parts && layout->hashed_parts != layout->key.count)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a key that is stored only as a hash must be hashed through its last "
                       "component");
    layout->hashed_parts = layout->key.count;
    layout->hash_size = layout->hash_size ? layout->hash_size : RM_HASH_SIZE;
    return ROWMILL_OK;
}

rowmill_status rm_column_add_schema(rm_layout *layout, rm_column *column, uint32_t schema,
                                    unsigned roles, rowmill_error *err)
{
    if (roles & RM_DEFAULT_READER)
        column->default_reader = schema;
    if (roles & (RM_READER | RM_DEFAULT_READER))
        RM_TRY(rm_schema_set_add(layout, &column->readers, schema, err));
    if (roles & RM_WRITER)
        RM_TRY(rm_schema_set_add(layout, &column->writers, schema, err));
    if (roles & (RM_RECORDED | RM_WRITER))
        RM_TRY(rm_schema_set_add(layout, &column->recorded, schema, err));
    return ROWMILL_OK;
}

static bool remove_schema(rm_schema_set *set, uint32_t schema)
{
    const uint32_t had = set->count;

    set->count = 0;
    for (uint32_t i = 0; i < had; i++)
        if (set->numbers[i] != schema)
            set->numbers[set->count++] = set->numbers[i];
    return set->count < had;
}

bool rm_column_drop_schema(rm_column *column, uint32_t schema, unsigned roles)
{
    bool dropped = false;

    if (roles & RM_READER && column->default_reader == schema)
        column->default_reader = RM_NO_SCHEMA;
    if (roles & RM_READER)
        dropped |= remove_schema(&column->readers, schema);
    if (roles & (RM_WRITER | RM_RECORDED))
        dropped |= remove_schema(&column->writers, schema);
    if (roles & RM_RECORDED)
        dropped |= remove_schema(&column->recorded, schema);
    return dropped;
}

rowmill_status rm_column_make_counter(rm_layout *layout, rm_column *column, rowmill_error *err)
{
    column->counter = true;
    column->storage = RM_STORAGE_FINAL;
    return rm_column_set_type(layout, column, RM_TYPE_LONG, err);
}

static bool same_set(const rm_schema_set *a, const rm_schema_set *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->numbers, b->numbers, a->count * sizeof *a->numbers) == 0);
}

bool rm_column_is_plain(const rm_column *column)
{
    return column->readers.count == 1 && column->readers.numbers[0] == column->default_reader &&
           same_set(&column->readers, &column->writers) &&
           same_set(&column->readers, &column->recorded);
}

bool rm_same_schemas(const rm_column *a, const rm_column *b)
{
    return a->default_reader == b->default_reader && same_set(&a->readers, &b->readers) &&
           same_set(&a->writers, &b->writers) && same_set(&a->recorded, &b->recorded);
}

static const rm_type primitives_by_id[RM_TYPE_AVRO] = {
    RM_TYPE_STRING, RM_TYPE_BYTES,  RM_TYPE_INT,     RM_TYPE_LONG,
    RM_TYPE_FLOAT,  RM_TYPE_DOUBLE, RM_TYPE_BOOLEAN, RM_TYPE_NULL};

rowmill_status rm_schema_with_id(const rm_layout *layout, int64_t id, uint32_t *schema,
                                 rowmill_error *err)
{
    if (id < 0 || id >= RM_TYPE_AVRO + (int64_t)layout->schema_count)
        return rm_fail(err, ROWMILL_NOT_FOUND,
                       "the table has no schema with id %" PRId64
                       "; ids above 7 are each table's own, so write the schema out",
                       id);
    *schema = id < RM_TYPE_AVRO ? primitives_by_id[id] : (uint32_t)id;
    return ROWMILL_OK;
}

uint32_t rm_schema_id(uint32_t schema)
{
    for (uint32_t id = 0; id < RM_TYPE_AVRO; id++)
        if (primitives_by_id[id] == schema)
            return id;
    return schema;
}
