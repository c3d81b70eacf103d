/* Writes a layout as a descriptor. */
#include "store/layout_json.h"

#include "data/json_text.h"
#include "store/schemas.h"

#include <inttypes.h>

/* Starts an item of a list or an object, after a comma unless it is the first. */
static void put_item(rm_buffer *out, const char *start)
{
    if (out->size && !strchr("[{:", out->data[out->size - 1]))
        rm_put_byte(out, ',');
    rm_put_text(out, start);
}

static void put_name(rm_buffer *out, const char *name, const char *start)
{
    put_item(out, "");
    rm_put_format(out, "\"%s\":%s", name, start);
}

static void put_string(rm_buffer *out, const char *text)
{
    put_item(out, "");
    rm_put_json_string(out, rm_text(text));
}

static void put_text(rm_buffer *out, const char *name, const char *text)
{
    put_name(out, name, "");
    put_string(out, text);
}

/* Nothing for 0, which is unset. */
static void put_number(rm_buffer *out, const char *name, int64_t number)
{
    if (number) {
        put_name(out, name, "");
        rm_put_format(out, "%" PRId64, number);
    }
}

static void put_switch(rm_buffer *out, const char *name, bool on)
{
    if (on)
        put_name(out, name, "true");
}

static void put_term(rm_buffer *out, const char *name, const rm_term *terms, unsigned value)
{
    put_text(out, name, rm_term_of(terms, value)->json);
}

static void put_components(rm_buffer *out, const rm_layout *layout)
{
    uint32_t required = 0;

    if (layout->hash_size) {
        put_name(out, "salt", "{");
        put_number(out, "hash_size", layout->hash_size);
        put_switch(out, "suppress_key_materialization", layout->key_suppressed);
        rm_put_byte(out, '}');
    }
    put_name(out, "components", "[");
    for (uint32_t p = 0; p < layout->key.count; p++) {
        put_item(out, "{");
        put_text(out, "name", layout->key.parts[p].name);
        put_term(out, "type", rm_key_type_terms, layout->key.parts[p].type);
        rm_put_byte(out, '}');
        required += !layout->key.parts[p].nullable;
    }
    rm_put_byte(out, ']');
    put_number(out, "range_scan_start_index", layout->hashed_parts);
    put_number(out, "nullable_start_index", required);
}

static void put_key(rm_buffer *out, const rm_layout *layout)
{
    put_name(out, "keys_format", "{");
    put_term(out, "encoding", rm_key_encoding_terms, layout->key_kind);
    if (layout->key_kind == RM_KEY_FORMATTED)
        put_components(out, layout);
    if (layout->key_kind == RM_KEY_HASHED || layout->key_kind == RM_KEY_HASH_PREFIXED) {
        put_text(out, "hash_type", "MD5");
        put_number(out, "hash_size", layout->hash_size ? layout->hash_size : RM_HASH_SIZE);
    }
    rm_put_byte(out, '}');
}

/* It leaves the element's object open. */
static void put_label(rm_buffer *out, const rm_label *label)
{
    put_item(out, "{");
    put_text(out, "name", label->name);
    if (*label->description)
        put_text(out, "description", label->description);
    if (label->alias_count) {
        put_name(out, "aliases", "[");
        for (uint32_t a = 0; a < label->alias_count; a++)
            put_string(out, label->aliases[a]);
        rm_put_byte(out, ']');
    }
    if (label->disabled)
        put_name(out, "enabled", "false");
}

static void put_reference(rm_buffer *out, const rm_layout *layout, uint32_t schema)
{
    put_item(out, "{");
    put_text(out, "json", rm_layout_schema_text(layout, schema));
    rm_put_byte(out, '}');
}

static void put_schemas(rm_buffer *out, const rm_layout *layout, const char *name,
                        const rm_schema_set *set)
{
    put_name(out, name, "[");
    for (uint32_t i = 0; i < set->count; i++)
        put_reference(out, layout, set->numbers[i]);
    rm_put_byte(out, ']');
}

static void put_cell_schema(rm_buffer *out, const rm_layout *layout, const rm_column *column)
{
    const bool awaits = *column->awaited_class, plain = !awaits && rm_column_is_plain(column);

    put_name(out, rm_column_is_map(column) ? "map_schema" : "column_schema", "{");
    put_text(out, "type",
             column->counter ? "COUNTER"
             : awaits        ? "CLASS"
             : plain         ? "INLINE"
                             : "AVRO");
    if (awaits || (plain && !column->counter))
        put_text(out, "value",
                 awaits ? column->awaited_class
                        : rm_layout_schema_text(layout, column->default_reader));
    put_term(out, "storage", rm_storage_terms, column->storage);
    put_term(out, "avro_validation_policy", rm_validation_terms, column->validation);
    if (!plain) {
        if (column->default_reader != RM_NO_SCHEMA) {
            put_name(out, "default_reader", "");
            put_reference(out, layout, column->default_reader);
        }
        put_schemas(out, layout, "readers", &column->readers);
        put_schemas(out, layout, "writers", &column->writers);
        put_schemas(out, layout, "written", &column->recorded);
    }
    put_switch(out, "inferred", column->inferred);
    rm_put_byte(out, '}');
}

static void put_family(rm_buffer *out, const rm_layout *layout, const rm_family *family)
{
    put_label(out, &family->label);
    if (family->is_map) {
        put_cell_schema(out, layout, rm_map_column(layout, family));
        rm_put_byte(out, '}');
        return;
    }
    put_name(out, "columns", "[");
    for (uint32_t c = 0; c < layout->column_count; c++) {
        if (layout->columns[c].family == family->label.id) {
            put_label(out, &layout->columns[c].label);
            put_cell_schema(out, layout, &layout->columns[c]);
            rm_put_byte(out, '}');
        }
    }
    rm_put_text(out, "]}");
}

static void put_group(rm_buffer *out, const rm_layout *layout, const rm_group *group)
{
    put_label(out, &group->label);
    put_name(out, "in_memory", group->in_memory ? "true" : "false");
    put_number(out, "max_versions", group->max_versions);
    put_number(out, "ttl_seconds", group->ttl_seconds);
    put_term(out, "compression_type", rm_codec_terms, group->codec);
    put_number(out, "block_size", group->block_size);
    if (group->bloom != RM_BLOOM_UNSET)
        put_term(out, "bloom_type", rm_bloom_terms, group->bloom);
    put_name(out, "families", "[");
    for (uint32_t f = 0; f < layout->family_count; f++)
        if (layout->families[f].group == group->label.id)
            put_family(out, layout, &layout->families[f]);
    rm_put_text(out, "]}");
}

static void put_table(rm_buffer *out, const rm_layout *layout, const char *table)
{
    rm_put_byte(out, '{');
    put_text(out, "name", table);
    put_text(out, "description", layout->description);
    /* Whoever edits this text makes an update of this very layout. */
    rm_put_format(out,
                  ",\"version\":\"layout-1.5\",\"layout_id\":\"%u\",\"reference_layout\":\"%u\","
                  "\"history_seconds\":%" PRId64,
                  layout->version, layout->version, layout->history_ms / 1000);
    put_term(out, "validation", rm_validation_terms, layout->validation);
    put_number(out, "max_filesize", layout->max_file_size);
    put_number(out, "memstore_flushsize", layout->memstore_flush_size);
    put_number(out, "num_regions", layout->regions);
    put_switch(out, "inferred", layout->inferred);
    put_switch(out, "timestamped", layout->timestamped);
    if (!rm_families_follow_groups(layout)) {
        put_name(out, "family_order", "[");
        for (uint32_t f = 0; f < layout->family_count; f++)
            put_string(out, layout->families[f].label.name);
        rm_put_byte(out, ']');
    }
    put_key(out, layout);
    put_name(out, "locality_groups", "[");
    for (uint32_t g = 0; g < layout->group_count; g++)
        put_group(out, layout, &layout->groups[g]);
    rm_put_text(out, "]}");
}

rowmill_status rm_put_layout_json(rm_buffer *out, const rm_layout *layout, const char *table,
                                  unsigned indent, rowmill_error *err)
{
    rm_buffer line = {0};
    rm_arena arena = {0};
    rm_json *json;

    put_table(&line, layout, table);
    rowmill_status status = rm_buffer_check(&line, err);
    if (status == ROWMILL_OK)
        status = rm_json_parse(rm_buffer_bytes(&line), false, &arena, &json, NULL, err);
    if (status == ROWMILL_OK)
        rm_put_json_tree(out, json, indent);
    rm_arena_free(&arena);
    rm_buffer_free(&line);
    return status == ROWMILL_OK ? rm_buffer_check(out, err) : status;
}
