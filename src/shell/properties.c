/* The settings of tables and their elements, which definitions and ALTER TABLE ... SET share. */
#include "shell/grammar.h"

static rowmill_status take_count(rm_ddl *ddl, uint32_t *out, rowmill_error *err)
{
    int64_t number;

    RM_TRY(rm_take_number(ddl, 1, RM_UNLIMITED, &number, err));
    *out = (uint32_t)number;
    return ROWMILL_OK;
}

static rowmill_status take_size(rm_ddl *ddl, int64_t *out, rowmill_error *err)
{
    *out = 0;
    return rm_accept(ddl, "NULL") ? ROWMILL_OK : rm_take_number(ddl, 1, INT64_MAX, out, err);
}

static rowmill_status take_ordered_family(rm_ddl *ddl, void *context, rowmill_error *err)
{
    rm_target family;

    RM_TRY(rm_take_element(ddl, RM_ELEMENT_FAMILY, false, &family, err));
    return rm_places_add(context, family.label->id, ddl->blamed, &ddl->arena, err);
}

rowmill_status rm_take_family_order(rm_ddl *ddl, rowmill_error *err)
{
    rm_element_places order = {0};

    RM_TRY(rm_expect(ddl, "(", err));
    RM_TRY(rm_take_items(ddl, take_ordered_family, &order, err));
    return rm_layout_arrange(ddl->layout, order.ids, order.count, err);
}

rowmill_status rm_take_table_property(rm_ddl *ddl, rowmill_error *err)
{
    rm_layout *layout = ddl->layout;
    int64_t seconds;

    if (rm_accept(ddl, "VALIDATION ="))
        return rm_take_term(ddl, rm_validation_terms, &layout->validation, err);
    if (rm_accept(ddl, "HISTORY =")) {
        RM_TRY(rm_take_number(ddl, 0, RM_UNLIMITED, &seconds, err));
        layout->history_ms = seconds * 1000;
        return ROWMILL_OK;
    }
    if (rm_accept(ddl, "NUMREGIONS ="))
        return take_count(ddl, &layout->regions, err);
    if (rm_accept(ddl, "MAX FILE SIZE ="))
        return take_size(ddl, &layout->max_file_size, err);
    if (rm_accept(ddl, "MEMSTORE FLUSH SIZE ="))
        return take_size(ddl, &layout->memstore_flush_size, err);
    if (rm_accept(ddl, "INFERRED ="))
        return rm_take_boolean(ddl, &layout->inferred, err);
    RM_TRY(rm_expect(ddl, "TIMESTAMPED =", err));
    return rm_take_boolean(ddl, &layout->timestamped, err);
}

static rowmill_status take_group_property(rm_ddl *ddl, rm_group *group, rowmill_error *err)
{
    if (rm_accept(ddl, "MAXVERSIONS ="))
        return take_count(ddl, &group->max_versions, err);
    if (rm_accept(ddl, "TTL ="))
        return take_count(ddl, &group->ttl_seconds, err);
    if (rm_accept(ddl, "INMEMORY ="))
        return rm_take_boolean(ddl, &group->in_memory, err);
    if (rm_accept(ddl, "COMPRESSED WITH"))
        return rm_take_term(ddl, rm_codec_terms, &group->codec, err);
    if (rm_accept(ddl, "BLOOM FILTER ="))
        return rm_take_term(ddl, rm_bloom_terms, &group->bloom, err);
    RM_TRY(rm_expect(ddl, "BLOCK SIZE =", err));
    group->block_size = 0;
    return rm_accept(ddl, "NULL") ? ROWMILL_OK : take_count(ddl, &group->block_size, err);
}

typedef struct role_list {
    rm_column *column;
    unsigned role;
} role_list;

static rowmill_status take_listed_schema(rm_ddl *ddl, void *context, rowmill_error *err)
{
    const role_list *list = context;
    uint32_t schema;

    RM_TRY(rm_take_schema(ddl, &schema, err));
    return rm_column_add_schema(ddl->layout, list->column, schema, list->role, err);
}

/* Only for a definition: ALTER TABLE has statements that add and drop schemas. */
static rowmill_status take_roles(rm_ddl *ddl, rm_column *column, rowmill_error *err)
{
    role_list list = {column, rm_accept(ddl, "READERS = (")    ? RM_READER
                              : rm_accept(ddl, "WRITERS = (")  ? RM_WRITER
                              : rm_accept(ddl, "RECORDED = (") ? RM_RECORDED
                                                               : RM_DEFAULT_READER};

    if (list.role != RM_DEFAULT_READER)
        return rm_take_items(ddl, take_listed_schema, &list, err);
    RM_TRY(rm_expect(ddl, "DEFAULT READER =", err));
    return take_listed_schema(ddl, &list, err);
}

static rowmill_status take_column_property(rm_ddl *ddl, rm_column *column, bool is_new,
                                           rowmill_error *err)
{
    if (rm_accept(ddl, "VALIDATION ="))
        return rm_take_term(ddl, rm_validation_terms, &column->validation, err);
    if (rm_accept(ddl, "INFERRED ="))
        return rm_take_boolean(ddl, &column->inferred, err);
    if (!is_new)
        return rm_unexpected(ddl, err);
    if (rm_accept(ddl, "STORAGE ="))
        return rm_take_term(ddl, rm_storage_terms, &column->storage, err);
    return take_roles(ddl, column, err);
}

static rowmill_status take_alias(rm_ddl *ddl, void *context, rowmill_error *err)
{
    const char *alias;

    RM_TRY(rm_take_name(ddl, "an alias", &alias, err));
    return rm_label_add_alias(ddl->layout, context, alias, err);
}

rowmill_status rm_take_property(rm_ddl *ddl, rm_target target, bool is_new, rowmill_error *err)
{
    rm_column *column;
    bool enabled;

    if (rm_accept(ddl, "ALIASES = (")) {
        target.label->alias_count = 0;
        return rm_take_items(ddl, take_alias, target.label, err);
    }
    if (rm_accept(ddl, "ENABLED =")) {
        RM_TRY(rm_take_boolean(ddl, &enabled, err));
        target.label->disabled = !enabled;
        return ROWMILL_OK;
    }
    if (target.kind == RM_ELEMENT_GROUP)
        return take_group_property(ddl, (rm_group *)target.label, err);
    if (rm_target_column(ddl, target, &column, err) != ROWMILL_OK)
        return rm_unexpected(ddl, err);
    return take_column_property(ddl, column, is_new, err);
}
