/* Reads a descriptor into a layout. A new layout is read as an update of an empty one. Fields that
 * Kiji does not have, and a cell schema's storage and validation, stay as they are if left out. */
#include "store/layout_json.h"

#include "store/layout_classes.h"
#include "store/layout_text.h"
#include "store/schemas.h"

#include <inttypes.h>

#define LABEL_FIELDS "description", "aliases", "enabled", "id", "delete", "renamed_from"

const rm_term rm_key_encoding_terms[] = {
    {"RAW", "RAW", RM_KEY_RAW},
    {"FORMATTED", "FORMATTED", RM_KEY_FORMATTED},
    {"HASHED", "HASH", RM_KEY_HASHED},
    {"HASH PREFIXED", "HASH_PREFIX", RM_KEY_HASH_PREFIXED},
    {"NUMBERED", "NUMBERED", RM_KEY_NUMBERED},
    {0},
};

enum { INLINE, CLASS, COUNTER, RAW_BYTES, PROTOBUF, AVRO };

static const rm_term cell_type_terms[] = {
    {"INLINE", "INLINE", INLINE},
    {"CLASS", "CLASS", CLASS},
    {"COUNTER", "COUNTER", COUNTER},
    {"RAW_BYTES", "RAW_BYTES", RAW_BYTES},
    {"PROTOBUF", "PROTOBUF", PROTOBUF},
    {"AVRO", "AVRO", AVRO},
    {0},
};
static const rm_term hash_terms[] = {{"MD5", "MD5", 0}, {0}};

typedef struct reading {
    rm_descriptor in;
    const rm_table *table;
    const rm_layout *before; /* or NULL */
    rm_layout *layout;
    rm_arena arena;
    rm_element_places places; /* in the descriptor's order */
    bool *restated;           /* by the ids of `before` */
} reading;

static bool is_new(const reading *self, const rm_label *label)
{
    return !self->before || label->id >= self->before->next_id;
}

static rowmill_status read_components(reading *self, const rm_json *json, rowmill_error *err)
{
    rm_descriptor *in = &self->in;
    rm_layout *layout = self->layout;
    const rm_json *parts = rm_list_field(in, json, "components"),
                  *salt = rm_json_field(in, json, "salt");
    const int64_t count = RM_MAX((int64_t)parts->count, 1),
                  nullable_from = rm_number_field(in, json, "nullable_start_index", 1, count, 1);

    layout->hashed_parts =
        (uint32_t)rm_number_field(in, json, "range_scan_start_index", 1, count, 0);
    if (salt) {
        rm_check_fields(in, salt, "a salt",
                        RM_FIELDS("hash_type", "hash_size", "suppress_key_materialization"), 0);
        rm_term_field(in, salt, "hash_type", hash_terms, 0);
        layout->hash_size =
            (uint32_t)rm_number_field(in, salt, "hash_size", 1, RM_HASH_SIZE, RM_HASH_SIZE);
        layout->key_suppressed = rm_flag_field(in, salt, "suppress_key_materialization", false);
    }
    for (size_t p = 0; p < parts->count; p++) {
        RM_TRY(rm_check_fields(in, &parts->items[p], "a component", RM_FIELDS("name", "type"), 2));
        const rm_type type = rm_term_field(in, &parts->items[p], "type", rm_key_type_terms, 0);
        const char *name = rm_text_field(in, &parts->items[p], "name", "");
        RM_TRY(in->status);
        RM_TRY(rm_layout_add_key_part(layout,
                                      (rm_key_part){name, type, (int64_t)p >= nullable_from}, err));
    }
    return in->status;
}

static rowmill_status read_key(reading *self, const rm_json *json, rowmill_error *err)
{
    rm_descriptor *in = &self->in;

    RM_TRY(rm_check_fields(in, json, "\"keys_format\"",
                           RM_FIELDS("encoding", "components", "salt", "range_scan_start_index",
                                     "nullable_start_index", "hash_type", "hash_size"),
                           1));
    const rm_key_kind kind = rm_term_field(in, json, "encoding", rm_key_encoding_terms, 0);
    rm_term_field(in, json, "hash_type", hash_terms, 0);
    RM_TRY(in->status);
    RM_TRY(rm_layout_start_key(self->layout, kind, err));
    if (kind == RM_KEY_FORMATTED)
        RM_TRY(read_components(self, json, err));
    else if (rm_list_field(in, json, "components")->count)
        return rm_fail(err, ROWMILL_BAD_DATA, "only a FORMATTED key has components");
    if (kind == RM_KEY_HASH_PREFIXED)
        self->layout->hash_size = (uint32_t)rm_number_field(in, json, "hash_size", 1, RM_HASH_SIZE,
                                                            RM_DEFAULT_PREFIX_SIZE);
    RM_TRY(in->status);
    in->blamed = json->offset;
    return rm_layout_end_key(self->layout, err);
}

/* Kiji has Avro's JSON inside a string. The schema itself is taken too. */
static rowmill_status read_schema(reading *self, const rm_json *json, uint32_t *number,
                                  rowmill_error *err)
{
    const rm_arena_mark mark = rm_arena_save(&self->arena);
    const rm_schema *schema;
    rm_json *inner;

    if (json->kind == RM_JSON_STRING && strpbrk(json->text.data, "\"'[{")) {
        if (rm_json_parse(json->text, true, &self->arena, &inner, NULL, err) != ROWMILL_OK) {
            rm_error_prefix(err, "in this schema, at ");
            return ROWMILL_BAD_DATA;
        }
        json = inner;
    }
    RM_TRY(rm_schema_from_json(json, &self->arena, &schema, err));
    RM_TRY(rm_layout_add_schema(self->layout, schema, number, err));
    rm_arena_rewind(&self->arena, mark);
    return ROWMILL_OK;
}

static rowmill_status read_reference(reading *self, const rm_json *json, rm_column *column,
                                     unsigned role, rowmill_error *err)
{
    rm_descriptor *in = &self->in;
    uint32_t schema;

    rm_check_fields(in, json, "a schema", RM_FIELDS("uid", "json"), 0);
    const int64_t id = rm_number_field(in, json, "uid", 0, INT64_MAX, -1);
    const rm_json *text = rm_json_field(in, json, "json");
    RM_TRY(in->status);
    if (!text == (id < 0))
        return rm_fail(err, ROWMILL_BAD_DATA, "a schema needs either \"uid\" or \"json\"");
    RM_TRY(text ? read_schema(self, text, &schema, err)
                : rm_schema_with_id(self->layout, id, &schema, err));
    return rm_column_add_schema(self->layout, column, schema, role, err);
}

static rowmill_status read_roles(reading *self, const rm_json *json, rm_column *column,
                                 rowmill_error *err)
{
    static const struct {
        const char *field;
        unsigned role;
    } lists[] = {{"written", RM_RECORDED}, {"writers", RM_WRITER}, {"readers", RM_READER}};

    for (size_t l = 0; l < RM_COUNT(lists); l++) {
        const rm_json *list = rm_list_field(&self->in, json, lists[l].field);
        for (size_t i = 0; i < list->count; i++)
            RM_TRY(read_reference(self, &list->items[i], column, lists[l].role, err));
    }
    const rm_json *reader = rm_json_field(&self->in, json, "default_reader");
    return reader ? read_reference(self, reader, column, RM_DEFAULT_READER, err) : self->in.status;
}

static rowmill_status read_cell_value(reading *self, const rm_json *json, unsigned type,
                                      rm_column *column, rowmill_error *err)
{
    const rm_json *value = rm_json_field(&self->in, json, "value");
    uint32_t schema = RM_TYPE_BYTES;

    if (!value && (type == INLINE || type == CLASS))
        return rm_fail(err, ROWMILL_BAD_DATA, "a cell schema of this type needs \"value\"");
    if (value && type != INLINE && type != CLASS)
        return rm_fail(err, ROWMILL_BAD_DATA, "only the types INLINE and CLASS have a \"value\"");
    if (type == CLASS) {
        const char *name = rm_text_item(&self->in, value, "value");
        RM_TRY(self->in.status);
        return rm_column_use_class(self->table, self->layout, column, name, err);
    }
    column->awaited_class = "";
    if (type == COUNTER)
        return rm_column_make_counter(self->layout, column, err);
    if (type == INLINE)
        RM_TRY(read_schema(self, value, &schema, err));
    return type == AVRO ? ROWMILL_OK
                        : rm_column_add_schema(self->layout, column, schema, RM_ALL_ROLES, err);
}

static rowmill_status read_cell_schema(reading *self, const rm_json *json, rm_column *column,
                                       rowmill_error *err)
{
    rm_descriptor *in = &self->in;

    rm_check_fields(in, json, "a cell schema",
                    RM_FIELDS("type", "value", "storage", "avro_validation_policy",
                              "default_reader", "readers", "writers", "written", "inferred",
                              "specific_reader_schema_class", "protobuf_full_name",
                              "protobuf_class_name"),
                    1);
    const unsigned type = rm_term_field(in, json, "type", cell_type_terms, 0);
    RM_TRY(in->status);
    if (is_new(self, &column->label)) {
        column->storage = RM_STORAGE_HASH;
        column->validation = RM_VALIDATE_LEGACY;
    }
    /* What is recorded stays: there may be cells of it. */
    column->readers = column->writers = (rm_schema_set){0};
    column->default_reader = RM_NO_SCHEMA;
    column->counter = false;
    RM_TRY(read_cell_value(self, json, type, column, err));
    RM_TRY(read_roles(self, json, column, err));
    column->storage = rm_term_field(in, json, "storage", rm_storage_terms, column->storage);
    column->validation =
        rm_term_field(in, json, "avro_validation_policy", rm_validation_terms, column->validation);
    column->inferred = rm_flag_field(in, json, "inferred", column->inferred);
    return in->status;
}

static rowmill_status read_elements(reading *self, const rm_json *list, rm_element kind,
                                    uint32_t parent, rowmill_error *err);

static rowmill_status read_group(reading *self, const rm_json *json, rm_group *group,
                                 rowmill_error *err)
{
    rm_descriptor *in = &self->in;

    group->in_memory = rm_flag_field(in, json, "in_memory", false);
    group->max_versions = (uint32_t)rm_number_field(in, json, "max_versions", 1, RM_UNLIMITED, 0);
    group->ttl_seconds = (uint32_t)rm_number_field(in, json, "ttl_seconds", 1, RM_UNLIMITED, 0);
    group->codec = rm_term_field(in, json, "compression_type", rm_codec_terms, 0);
    group->block_size = (uint32_t)rm_number_field(in, json, "block_size", 1, INT32_MAX, 0);
    group->bloom = rm_term_field(in, json, "bloom_type", rm_bloom_terms, RM_BLOOM_UNSET);
    return read_elements(self, rm_list_field(in, json, "families"), RM_ELEMENT_FAMILY,
                         group->label.id, err);
}

static rowmill_status read_family(reading *self, const rm_json *json, rm_family *family,
                                  rowmill_error *err)
{
    const rm_json *columns = rm_list_field(&self->in, json, "columns"),
                  *map = rm_json_field(&self->in, json, "map_schema");

    RM_TRY(self->in.status);
    if (map && columns->count)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a family has \"columns\" or a \"map_schema\", but not both");
    if (map && is_new(self, &family->label))
        RM_TRY(rm_make_map_family(self->layout, family, err));
    if (family->is_map != (map != NULL))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "family \"%s\" cannot change between the group type and the map type",
                       rm_excerpt_of(rm_text(family->label.name)).text);
    if (!map)
        return read_elements(self, columns, RM_ELEMENT_COLUMN, family->label.id, err);
    rm_column *column = rm_map_column(self->layout, family);
    RM_TRY(rm_places_add(&self->places, column->label.id, map->offset, &self->arena, err));
    return read_cell_schema(self, map, column, err);
}

static rowmill_status read_element(reading *self, const rm_json *json, rm_element kind,
                                   rm_label *label, rowmill_error *err)
{
    rm_descriptor *in = &self->in;
    const rm_json *aliases = rm_list_field(in, json, "aliases");

    RM_TRY(rm_places_add(&self->places, label->id, json->offset, &self->arena, err));
    RM_TRY(
        rm_layout_set_text(self->layout, &label->name, rm_text_field(in, json, "name", ""), err));
    RM_TRY(rm_layout_set_text(self->layout, &label->description,
                              rm_text_field(in, json, "description", ""), err));
    label->disabled = !rm_flag_field(in, json, "enabled", true);
    label->alias_count = 0;
    for (size_t a = 0; a < aliases->count; a++)
        RM_TRY(rm_label_add_alias(self->layout, label,
                                  rm_text_item(in, &aliases->items[a], "aliases"), err));
    if (kind == RM_ELEMENT_GROUP)
        return read_group(self, json, (rm_group *)label, err);
    if (kind == RM_ELEMENT_FAMILY)
        return read_family(self, json, (rm_family *)label, err);
    return read_cell_schema(self, rm_json_field(in, json, "column_schema"), (rm_column *)label,
                            err);
}

/* One that is to be deleted needs only its name. */
static rowmill_status check_element(rm_descriptor *in, const rm_json *json, rm_element kind)
{
    const bool deleted = rm_flag_field(in, json, "delete", false);

    if (kind == RM_ELEMENT_GROUP)
        return rm_check_fields(in, json, "a locality group",
                               RM_FIELDS("name", "in_memory", "max_versions", "ttl_seconds",
                                         "compression_type", "families", "block_size", "bloom_type",
                                         LABEL_FIELDS),
                               deleted ? 1 : 5);
    if (kind == RM_ELEMENT_FAMILY)
        return rm_check_fields(in, json, "a family",
                               RM_FIELDS("name", "columns", "map_schema", LABEL_FIELDS), 1);
    return rm_check_fields(in, json, "a column", RM_FIELDS("name", "column_schema", LABEL_FIELDS),
                           deleted ? 1 : 2);
}

/* Sets *id to the earlier element that `json` restates, if there is one. Those that are renamed or
 * deleted go first, so that a new element can take a name that they give up. */
static rowmill_status match(reading *self, const rm_json *json, rm_element kind, uint32_t parent,
                            bool first_round, uint32_t *id, rowmill_error *err)
{
    rm_descriptor *in = &self->in;

    RM_TRY(check_element(in, json, kind));
    const bool deleted = rm_flag_field(in, json, "delete", false);
    const char *own = rm_text_field(in, json, "name", ""),
               *former = rm_text_field(in, json, "renamed_from", NULL),
               *name = former ? former : own;
    if (in->status != ROWMILL_OK || first_round != (deleted || former))
        return in->status;
    const rm_label *was = self->before ? rm_find_element(self->before, kind, parent, name) : NULL;
    if (was && strcmp(was->name, name) == 0 && !self->restated[was->id]) {
        *id = was->id;
        self->restated[was->id] = true;
    } else if (first_round) {
        return rm_fail(err, ROWMILL_NOT_FOUND, "there is no %s \"%s\" here to %s",
                       rm_element_noun(kind), rm_excerpt_of(rm_text(name)).text,
                       deleted ? "delete" : "rename");
    }
    return ROWMILL_OK;
}

static rowmill_status check_restated(const reading *self, rm_element kind, uint32_t parent,
                                     rowmill_error *err)
{
    for (uint32_t i = 0; self->before && i < rm_element_count(self->before, kind); i++) {
        const rm_label *was = rm_element_at(self->before, kind, i);
        if (rm_element_parent(kind, was) == parent && !self->restated[was->id])
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "%s is missing here; an update leaves each %s where it is, and removes "
                           "one only for \"delete\": true",
                           rm_title_of(self->before, kind, was).text, rm_element_noun(kind));
    }
    return ROWMILL_OK;
}

static rowmill_status read_elements(reading *self, const rm_json *list, rm_element kind,
                                    uint32_t parent, rowmill_error *err)
{
    const size_t place = self->in.blamed;
    uint32_t *ids;

    RM_TRY(self->in.status);
    RM_NEW_ZERO(ids, &self->arena, list->count);
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; i < list->count; i++)
            RM_TRY(match(self, &list->items[i], kind, parent, round == 0, &ids[i], err));
    self->in.blamed = place;
    RM_TRY(check_restated(self, kind, parent, err));
    for (size_t i = 0; i < list->count; i++) {
        rm_label *label = ids[i] ? rm_element_of(self->layout, kind, ids[i]) : NULL;
        if (rm_flag_field(&self->in, &list->items[i], "delete", false)) {
            rm_drop_element(self->layout, kind, ids[i]);
            continue;
        }
        self->in.blamed = list->items[i].offset;
        if (!label)
            RM_TRY(rm_add_element(self->layout, kind, parent, "", &label, err));
        RM_TRY(read_element(self, &list->items[i], kind, label, err));
    }
    return ROWMILL_OK;
}

static rowmill_status read_order(reading *self, const rm_json *json, rowmill_error *err)
{
    const rm_json *names = rm_list_field(&self->in, json, "family_order");
    uint32_t *ids;
    size_t count = 0;

    RM_NEW(ids, &self->arena, names->count);
    for (size_t i = 0; i < names->count; i++) {
        const rm_label *family =
            rm_find_element(self->layout, RM_ELEMENT_FAMILY, RM_NO_ELEMENT,
                            rm_text_item(&self->in, &names->items[i], "family_order"));
        /* The update may have renamed or deleted it. */
        if (family)
            ids[count++] = family->id;
    }
    RM_TRY(self->in.status);
    RM_TRY(rm_layout_arrange(self->layout, self->places.ids, self->places.count, err));
    return rm_layout_arrange(self->layout, ids, count, err);
}

static bool is_known_version(const char *version)
{
    const char *number = strchr(version, '-');

    return number &&
           (rm_starts_with(rm_text(version), rm_text("layout-1.")) ||
            rm_starts_with(rm_text(version), rm_text("kiji-1."))) &&
           number[3] >= '0' && number[3] <= '5' && (!number[4] || number[4] == '.');
}

static rowmill_status check_identity(reading *self, const rm_json *json, rowmill_error *err)
{
    rm_descriptor *in = &self->in;
    const char *version = rm_text_field(in, json, "version", "");

    if (in->status == ROWMILL_OK && !is_known_version(version))
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "the version \"%s\" is not one of layout-1.0 to layout-1.5",
                       rm_excerpt_of(rm_text(version)).text);
    const char *name = rm_text_field(in, json, "name", "");
    if (in->status == ROWMILL_OK && strcmp(name, self->table->id.table) != 0)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "this is a layout for table \"%s\", not \"%s\"; the names must match",
                       rm_excerpt_of(rm_text(name)).text, self->table->id.table);
    const int64_t current = self->layout->version,
                  reference = self->before ? rm_number_field(in, json, "reference_layout", 0,
                                                             INT64_MAX, current)
                                           : current;
    if (reference != current)
        return rm_fail(err, ROWMILL_CONFLICT,
                       "this is an update of layout %" PRId64
                       ", but the table is at layout %" PRId64 "; dump the layout and edit that",
                       reference, current);
    return in->status;
}

static rowmill_status read_table(reading *self, const rm_json *json, rowmill_error *err)
{
    rm_descriptor *in = &self->in;
    rm_layout *layout = self->layout;

    RM_TRY(rm_check_fields(in, json, "a layout",
                           RM_FIELDS("name", "version", "keys_format", "locality_groups",
                                     "description", "layout_id", "reference_layout", "max_filesize",
                                     "memstore_flushsize", "column_name_translator", "num_regions",
                                     "validation", "history_seconds", "inferred", "timestamped",
                                     "family_order"),
                           3));
    RM_TRY(check_identity(self, json, err));
    RM_NEW_ZERO(self->restated, &self->arena, layout->next_id);
    RM_TRY(rm_layout_set_text(layout, &layout->description,
                              rm_text_field(in, json, "description", ""), err));
    layout->max_file_size = rm_number_field(in, json, "max_filesize", 1, INT64_MAX, 0);
    layout->memstore_flush_size = rm_number_field(in, json, "memstore_flushsize", 1, INT64_MAX, 0);
    layout->regions =
        (uint32_t)rm_number_field(in, json, "num_regions", 1, INT32_MAX, layout->regions);
    layout->validation =
        rm_term_field(in, json, "validation", rm_validation_terms, layout->validation);
    layout->history_ms = 1000 * rm_number_field(in, json, "history_seconds", 0, RM_UNLIMITED,
                                                layout->history_ms / 1000);
    layout->inferred = rm_flag_field(in, json, "inferred", layout->inferred);
    layout->timestamped = rm_flag_field(in, json, "timestamped", layout->timestamped);
    const rm_json *key = rm_json_field(in, json, "keys_format");
    RM_TRY(read_key(self, key, err));
    RM_TRY(read_elements(self, rm_list_field(in, json, "locality_groups"), RM_ELEMENT_GROUP,
                         RM_NO_ELEMENT, err));
    RM_TRY(read_order(self, json, err));
    in->blamed = key->offset;
    return rm_layout_finish_at(layout, self->before, &self->places, &in->blamed, err);
}

rowmill_status rm_layout_from_json(const rm_table *table, rowmill_bytes text, const char *file,
                                   const rm_layout *before, rm_layout *layout, rowmill_error *err)
{
    reading self = {.in = {.err = err}, .table = table, .before = before, .layout = layout};
    const rm_json *json;
    rowmill_status status = rm_descriptor_parse(text, file, &self.arena, &json, err);

    if (status == ROWMILL_OK && (status = read_table(&self, json, err)) != ROWMILL_OK)
        rm_locate_fault(text, self.in.blamed, file, err);
    rm_arena_free(&self.arena);
    return status;
}
