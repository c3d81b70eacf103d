#include "store/entity.h"

#include <md5.h>

static rowmill_status hash_keys(const rm_layout *layout, rm_vector *keys, rm_arena *arena,
                                rowmill_error *err)
{
    rm_vector hashes;
    char *text;

    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, keys->count, (size_t)keys->count * MD5_DIGEST_LENGTH,
                              arena, &hashes, &text, err));
    for (uint32_t row = 0; row < keys->count; row++) {
        const rowmill_bytes key = rm_vector_entry(keys, row);
        MD5_CTX state;
        MD5Init(&state);
        MD5Update(&state, (const uint8_t *)key.data, key.size);
        MD5Final((uint8_t *)text + hashes.begins[row], &state);
        hashes.ends[row] = hashes.begins[row] + MD5_DIGEST_LENGTH;
    }
    return rm_keys_encode(rm_layout_stored_key(layout), &hashes, hashes.count, arena, keys, err);
}

rowmill_status rm_entities_encode(const rm_layout *layout, const rm_vector *parts, uint32_t rows,
                                  rm_arena *arena, rm_vector *keys, rowmill_error *err)
{
    RM_TRY(rm_keys_encode(&layout->key, parts, rows, arena, keys, err));
    return rm_layout_hides_keys(layout) ? hash_keys(layout, keys, arena, err) : ROWMILL_OK;
}

static rowmill_status check_component(const rm_key_part *part, const rm_value *value,
                                      bool after_null, rowmill_error *err)
{
    if (value->type == RM_TYPE_NULL)
        return part->nullable ? ROWMILL_OK
                              : rm_fail(err, ROWMILL_INVALID,
                                        "the key's component \"%s\" needs a value", part->name);
    if (after_null)
        return rm_fail(err, ROWMILL_INVALID,
                       "the key's component \"%s\" follows a null, so it must be null too",
                       part->name);
    if (rm_type_is_integer(part->type)
            ? !rm_type_is_integer(value->type) ||
                  (part->type == RM_TYPE_INT && value->integer != (int32_t)value->integer)
            : value->type != part->type &&
                  !(part->type == RM_TYPE_BYTES && value->type == RM_TYPE_STRING))
        return rm_fail(err, ROWMILL_INVALID, "the key's component \"%s\" must be of type %s",
                       part->name, rm_type_name(part->type));
    if (rm_type_is_text(part->type) && value->text.size > RM_KEY_LIMIT)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "the key's component \"%s\" has %zu bytes; the limit is %zu", part->name,
                       value->text.size, RM_KEY_LIMIT);
    return ROWMILL_OK;
}

rowmill_status rm_entity_encode(const rm_layout *layout, const rm_value *components, size_t count,
                                rm_arena *arena, rowmill_bytes *key, rowmill_error *err)
{
    const rm_key_format *format = &layout->key;
    bool after_null = false;
    rm_vector *parts, keys;

    if (count > format->count)
        return rm_fail(err, ROWMILL_INVALID, "the key has %u component%s, not %zu", format->count,
                       format->count == 1 ? "" : "s", count);
    RM_NEW(parts, arena, format->count);
    for (uint32_t p = 0; p < format->count; p++) {
        rm_value value = p < count ? components[p] : (rm_value){.type = RM_TYPE_NULL};
        RM_TRY(check_component(&format->parts[p], &value, after_null, err));
        after_null = value.type == RM_TYPE_NULL;
        value.type = format->parts[p].type;
        RM_TRY(after_null ? rm_vector_blank(value.type, 1, RM_NULL, arena, &parts[p], err)
                          : rm_vector_repeat(&value, 1, arena, &parts[p], err));
    }
    RM_TRY(rm_entities_encode(layout, parts, 1, arena, &keys, err));
    *key = rm_vector_entry(&keys, 0);
    return ROWMILL_OK;
}

rowmill_status rm_entity_from_texts(const rm_layout *layout, const char *const *texts, size_t count,
                                    rm_arena *arena, rowmill_bytes *key, rowmill_error *err)
{
    rm_value *components;

    RM_NEW_ZERO(components, arena, count);
    for (size_t p = 0; p < count && p < layout->key.count; p++) {
        const rm_key_part *part = &layout->key.parts[p];
        if (!rm_value_parse(rm_text(texts[p]), part->type, '.', &components[p]))
            return rm_fail(err, ROWMILL_INVALID,
                           "the key's component \"%s\" is of type %s, which \"%s\" is not",
                           part->name, rm_type_name(part->type),
                           rm_excerpt_of(rm_text(texts[p])).text);
    }
    return rm_entity_encode(layout, components, count, arena, key, err);
}

rm_field rm_entity_field(const rm_layout *layout, uint32_t index)
{
    const rm_key_part *part = &rm_layout_stored_key(layout)->parts[index];

    return (rm_field){part->name, rm_layout_hides_keys(layout) ? RM_TYPE_STRING : part->type};
}

rowmill_status rm_entities_decode(const rm_layout *layout, const rm_vector *keys, rm_arena *arena,
                                  rm_vector *fields, rowmill_error *err)
{
    char *text;

    RM_TRY(rm_keys_decode(rm_layout_stored_key(layout), keys, arena, fields, err));
    if (!rm_layout_hides_keys(layout))
        return ROWMILL_OK;
    const rm_vector hashes = fields[0];
    RM_TRY(rm_vector_new_text(RM_TYPE_STRING, hashes.count, 2 * rm_vector_text_size(&hashes), arena,
                              fields, &text, err));
    for (uint32_t row = 0, at = 0; row < hashes.count; fields->ends[row++] = at) {
        const rowmill_bytes hash = rm_vector_entry(&hashes, row);
        for (size_t i = 0; i < 2 * hash.size; i++)
            text[at++] =
                "0123456789abcdef"[(unsigned char)hash.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    }
    return ROWMILL_OK;
}

rowmill_status rm_qualify_keys(rm_vector *keys, rowmill_bytes qualifier, rm_arena *arena,
                               rowmill_error *err)
{
    const rm_vector from = *keys;
    char *text;

    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, from.count,
                              rm_vector_text_size(&from) + from.count * (1 + qualifier.size), arena,
                              keys, &text, err));
    char *end = text;
    for (uint32_t row = 0; row < from.count; row++) {
        const rowmill_bytes entity = rm_vector_text(&from, row);
        end = mempcpy(end, entity.data, entity.size);
        *end++ = '\0';
        end = mempcpy(end, qualifier.data, qualifier.size);
        keys->ends[row] = (uint32_t)(end - text);
    }
    return ROWMILL_OK;
}
