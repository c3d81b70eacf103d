/* ROW KEY FORMAT, read and written. */
#include "shell/grammar.h"

#include "store/layout_json.h"

typedef struct hash_clause {
    size_t at; /* 0 if there is none */
    const char *through;
    size_t through_at;
} hash_clause;

static rowmill_status take_hash_size(rm_ddl *ddl, rowmill_error *err)
{
    int64_t size;

    RM_TRY(rm_take_number(ddl, 1, RM_HASH_SIZE, &size, err));
    ddl->layout->hash_size = (uint32_t)size;
    return ROWMILL_OK;
}

static rowmill_status take_hash_item(rm_ddl *ddl, void *context, rowmill_error *err)
{
    hash_clause *hash = context;

    if (rm_accept(ddl, "THROUGH")) {
        hash->through_at = ddl->at;
        return rm_take_name(ddl, "a component's name", &hash->through, err);
    }
    if (rm_accept(ddl, "SIZE ="))
        return take_hash_size(ddl, err);
    ddl->layout->key_suppressed = true;
    return rm_expect(ddl, "SUPPRESS FIELDS", err);
}

static rowmill_status take_part(rm_ddl *ddl, void *context, rowmill_error *err)
{
    hash_clause *hash = context;
    rm_key_part part = {.type = RM_TYPE_STRING};
    const size_t start = ddl->at;

    if (rm_accept(ddl, "HASH (")) {
        ddl->blamed = start;
        if (hash->at)
            return rm_fail(err, ROWMILL_BAD_DATA, "a key has at most one HASH clause");
        hash->at = start;
        return rm_take_items(ddl, take_hash_item, hash, err);
    }
    RM_TRY(rm_take_name(ddl, "a component's name", &part.name, err));
    for (const rm_term *type = rm_key_type_terms; type->ddl; type++) {
        if (rm_accept(ddl, type->ddl) || rm_accept(ddl, type->json)) {
            part.type = type->value;
            break;
        }
    }
    part.nullable = !rm_accept(ddl, "NOT NULL");
    return rm_layout_add_key_part(ddl->layout, part, err);
}

static rowmill_status take_parts(rm_ddl *ddl, rowmill_error *err)
{
    rm_layout *layout = ddl->layout;
    hash_clause hash = {0};

    RM_TRY(rm_layout_start_key(layout, RM_KEY_FORMATTED, err));
    RM_TRY(rm_take_items(ddl, take_part, &hash, err));
    for (uint32_t p = 0; hash.through && p < layout->key.count; p++)
        if (strcmp(layout->key.parts[p].name, hash.through) == 0)
            layout->hashed_parts = p + 1;
    if (hash.through)
        ddl->blamed = hash.through_at;
    if (hash.through && !layout->hashed_parts)
        return rm_fail(err, ROWMILL_BAD_DATA, "the key has no component \"%s\"",
                       rm_excerpt_of(rm_text(hash.through)).text);
    return rm_layout_end_key(layout, err);
}

rowmill_status rm_take_key(rm_ddl *ddl, rowmill_error *err)
{
    ddl->blamed = ddl->at;
    for (const rm_term *kind = rm_key_encoding_terms; kind->ddl; kind++) {
        if (kind->value == RM_KEY_FORMATTED || !rm_accept(ddl, kind->ddl))
            continue;
        RM_TRY(rm_layout_start_key(ddl->layout, kind->value, err));
        if (kind->value != RM_KEY_HASH_PREFIXED)
            return ROWMILL_OK;
        RM_TRY(rm_expect(ddl, "(", err));
        RM_TRY(take_hash_size(ddl, err));
        return rm_expect(ddl, ")", err);
    }
    RM_TRY(rm_expect(ddl, "(", err));
    return take_parts(ddl, err);
}

void rm_put_key_part(rm_buffer *out, const rm_layout *layout, uint32_t part, const char *joint)
{
    const rm_key_part *own = &layout->key.parts[part];

    rm_put_name(out, own->name);
    rm_put_format(out, "%s%s%s", joint,
                  own->type == RM_TYPE_BYTES ? "BYTES"
                                             : rm_term_of(rm_key_type_terms, own->type)->ddl,
                  own->nullable ? "" : " NOT NULL");
}

static void put_hash(rm_buffer *out, const rm_layout *layout)
{
    rm_put_text(out, ", HASH (");
    if (layout->hashed_parts) {
        rm_put_text(out, "THROUGH ");
        rm_put_name(out, layout->key.parts[layout->hashed_parts - 1].name);
    }
    if (layout->hash_size)
        rm_put_format(out, "%sSIZE = %u", layout->hashed_parts ? ", " : "", layout->hash_size);
    rm_put_text(out, layout->key_suppressed ? ", SUPPRESS FIELDS)" : ")");
}

void rm_put_key_format(rm_buffer *out, const rm_layout *layout)
{
    if (layout->key_kind != RM_KEY_FORMATTED) {
        rm_put_text(out, rm_term_of(rm_key_encoding_terms, layout->key_kind)->ddl);
        if (layout->key_kind == RM_KEY_HASH_PREFIXED)
            rm_put_format(out, "(%u)", layout->hash_size);
        return;
    }
    for (uint32_t p = 0; p < layout->key.count; p++) {
        rm_put_text(out, p ? ", " : "(");
        rm_put_key_part(out, layout, p, " ");
    }
    if (layout->hash_size || layout->hashed_parts)
        put_hash(out, layout);
    rm_put_byte(out, ')');
}
