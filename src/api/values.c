/* What callers hand in, checked and put into the library's own forms. */
#include "api/api.h"

#include "base/utf8.h"
#include "store/entity.h"

_Static_assert((int)ROWMILL_BYTES == (int)RM_TYPE_BYTES, "the primitives have the same numbers");

rowmill_status rm_take_options(const void *given, void *ours, size_t size, rowmill_error *err)
{
    const size_t theirs = given ? *(const size_t *)given : 0;

    memset(ours, 0, size);
    if (!given)
        return ROWMILL_OK;
    if (theirs < 2 * sizeof theirs || theirs > 4 * RM_KIB)
        return rm_fail(err, ROWMILL_INVALID, "the options' `size` must be set to their sizeof");
    for (size_t at = size; at < theirs; at++)
        if (((const char *)given)[at])
            return rm_fail(err, ROWMILL_UNSUPPORTED,
                           "the options use a field that Rowmill %s does not have",
                           ROWMILL_VERSION);
    memcpy(ours, given, RM_MIN(size, theirs));
    return ROWMILL_OK;
}

rowmill_status rm_private_value(const rowmill_value *value, rm_value *out, rm_offer_form *form,
                                rowmill_error *err)
{
    const rowmill_type type = value->type;

    if ((unsigned)type > ROWMILL_AVRO)
        return rm_fail(err, ROWMILL_INVALID, "%d is not the type of a value", (int)type);
    *form = type == ROWMILL_JSON   ? RM_OFFER_JSON
            : type == ROWMILL_AVRO ? RM_OFFER_BINARY
                                   : RM_OFFER_VALUE;
    *out = (rm_value){.type = type == ROWMILL_JSON   ? RM_TYPE_STRING
                              : type == ROWMILL_AVRO ? RM_TYPE_BYTES
                                                     : (rm_type)type};
    if (rm_type_is_text(out->type)) {
        if (!value->text.data && value->text.size)
            return rm_fail(err, ROWMILL_INVALID, "a value has a size but no data");
        out->text = value->text.size ? value->text : rm_text("");
        return out->type == RM_TYPE_BYTES || rm_utf8_valid(out->text)
                   ? ROWMILL_OK
                   : rm_fail(err, ROWMILL_BAD_DATA, "the string \"%s\" is not valid UTF-8",
                             rm_excerpt_of(out->text).text);
    }
    if (type == ROWMILL_FLOAT)
        out->real = (float)value->real;
    else if (type != ROWMILL_NULL)
        out->integer = type == ROWMILL_BOOLEAN ? value->integer != 0 : value->integer;
    if (type == ROWMILL_INT && out->integer != (int32_t)out->integer)
        return rm_fail(err, ROWMILL_BAD_DATA, "%lld does not fit into an int",
                       (long long)out->integer);
    return ROWMILL_OK;
}

rowmill_status rm_private_key(const rm_layout *layout, rowmill_key key, rm_arena *arena,
                              rowmill_bytes *entity, rowmill_error *err)
{
    rm_value components[RM_KEY_PARTS_LIMIT];
    rm_offer_form form = RM_OFFER_VALUE;

    for (size_t p = 0; p < RM_MIN(key.count, layout->key.count); p++) {
        RM_TRY(rm_private_value(&key.components[p], &components[p], &form, err));
        if (form != RM_OFFER_VALUE)
            return rm_fail(err, ROWMILL_INVALID,
                           "a key's component is a string, bytes or an integer");
    }
    return rm_entity_encode(layout, components, key.count, arena, entity, err);
}
