/* CREATE TABLE, and the definitions of elements that ALTER TABLE shares with it. */
#include "shell/grammar.h"

#include "store/admin.h"
#include "store/layout_classes.h"

static rowmill_status take_new_element(rm_ddl *ddl, rm_element kind, uint32_t parent,
                                       rm_target *out, rowmill_error *err)
{
    const bool tolerant =
        ddl->may_skip && (kind == RM_ELEMENT_COLUMN || rm_accept(ddl, "IF NOT EXISTS"));
    const char *name;

    ddl->may_skip = false;
    *out = (rm_target){.kind = kind};
    RM_TRY(rm_take_name(ddl, "a name", &name, err));
    ddl->skipped |=
        tolerant && rm_find_element(ddl->layout, kind,
                                    kind == RM_ELEMENT_COLUMN ? parent : RM_NO_ELEMENT, name);
    RM_TRY(rm_add_element(ddl->layout, kind, parent, name, &out->label, err));
    return rm_places_add(&ddl->places, out->label->id, ddl->blamed, &ddl->arena, err);
}

static rowmill_status accept_description(rm_ddl *ddl, const char **field, rowmill_error *err)
{
    const char *text;

    if (!rm_accept(ddl, "WITH DESCRIPTION"))
        return ROWMILL_OK;
    RM_TRY(rm_take_string(ddl, "text in single quotes", &text, err));
    return rm_layout_set_text(ddl->layout, field, text, err);
}

static rowmill_status take_element_property(rm_ddl *ddl, void *context, rowmill_error *err)
{
    return rm_take_property(ddl, *(rm_target *)context, true, err);
}

static rowmill_status accept_details(rm_ddl *ddl, rm_target target, rowmill_error *err)
{
    RM_TRY(accept_description(ddl, &target.label->description, err));
    return rm_accept(ddl, "WITH PROPERTIES (")
               ? rm_take_items(ddl, take_element_property, &target, err)
               : ROWMILL_OK;
}

rowmill_status rm_define_column(rm_ddl *ddl, uint32_t family, rowmill_error *err)
{
    rm_target column;

    RM_TRY(take_new_element(ddl, RM_ELEMENT_COLUMN, family, &column, err));
    RM_TRY(rm_take_first_schema(ddl, (rm_column *)column.label, err));
    return accept_details(ddl, column, err);
}

static rowmill_status take_listed_column(rm_ddl *ddl, void *context, rowmill_error *err)
{
    const size_t start = ddl->at;

    /* Unless a name follows, the word is itself the name. */
    if (rm_accept(ddl, "COLUMN") && (!rm_at_name(ddl) || rm_accept(ddl, "WITH SCHEMA")))
        ddl->at = start;
    return rm_define_column(ddl, ((rm_label *)context)->id, err);
}

rowmill_status rm_define_family(rm_ddl *ddl, uint32_t group, rm_family **family, rowmill_error *err)
{
    const bool is_map = rm_accept(ddl, "MAP TYPE FAMILY");
    rm_target target;

    *family = NULL;
    if (!is_map && !rm_accept(ddl, "FAMILY") && !rm_accept(ddl, "GROUP TYPE FAMILY"))
        return ROWMILL_OK;
    RM_TRY(take_new_element(ddl, RM_ELEMENT_FAMILY, group, &target, err));
    *family = (rm_family *)target.label;
    if (is_map) {
        RM_TRY(rm_make_map_family(ddl->layout, *family, err));
        rm_column *column = rm_map_column(ddl->layout, *family);
        RM_TRY(rm_places_add(&ddl->places, column->label.id, ddl->blamed, &ddl->arena, err));
        RM_TRY(rm_take_first_schema(ddl, column, err));
    }
    RM_TRY(accept_details(ddl, target, err));
    return !is_map && rm_accept(ddl, "(")
               ? rm_take_items(ddl, take_listed_column, target.label, err)
               : ROWMILL_OK;
}

static rowmill_status take_group_item(rm_ddl *ddl, void *context, rowmill_error *err)
{
    const rm_target *group = context;
    rm_family *family;

    RM_TRY(rm_define_family(ddl, group->label->id, &family, err));
    return family ? ROWMILL_OK : rm_take_property(ddl, *group, true, err);
}

rowmill_status rm_define_group(rm_ddl *ddl, rowmill_error *err)
{
    rm_target group;

    RM_TRY(take_new_element(ddl, RM_ELEMENT_GROUP, RM_NO_ELEMENT, &group, err));
    RM_TRY(accept_description(ddl, &group.label->description, err));
    return rm_accept(ddl, "(") ? rm_take_items(ddl, take_group_item, &group, err) : ROWMILL_OK;
}

static rowmill_status take_table_property(rm_ddl *ddl, void *context, rowmill_error *err)
{
    (void)context;
    return rm_take_table_property(ddl, err);
}

static rowmill_status take_groups(rm_ddl *ddl, rowmill_error *err)
{
    if (!rm_accept(ddl, "WITH LOCALITY GROUP"))
        return rm_expect(ddl, "WITH NO LOCALITY GROUPS", err);
    do
        RM_TRY(rm_define_group(ddl, err));
    while (rm_accept(ddl, ", LOCALITY GROUP"));
    return rm_accept(ddl, "FAMILY ORDER") ? rm_take_family_order(ddl, err) : ROWMILL_OK;
}

rowmill_status rm_create_table_statement(rm_ddl *ddl, rowmill_error *err)
{
    const bool tolerant = rm_accept(ddl, "IF NOT EXISTS");

    RM_TRY(rm_take_table(ddl, err));
    RM_TRY(rm_layout_new(&ddl->layout, err));
    RM_TRY(accept_description(ddl, &ddl->layout->description, err));
    RM_TRY(rm_accept(ddl, "ROW KEY FORMAT")
               ? rm_take_key(ddl, err)
               : rm_layout_start_key(ddl->layout, RM_KEY_HASH_PREFIXED, err));
    if (rm_accept(ddl, "PROPERTIES ("))
        RM_TRY(rm_take_items(ddl, take_table_property, NULL, err));
    RM_TRY(take_groups(ddl, err));
    RM_TRY(rm_take_end(ddl, err));
    ddl->blamed = ddl->table_at;
    RM_TRY(rm_layout_finish_at(ddl->layout, NULL, &ddl->places, &ddl->blamed, err));
    const rowmill_status status = rm_table_create(&ddl->table, ddl->layout, err);
    if (status == ROWMILL_OK)
        rm_note_awaited_classes(&ddl->table, ddl->layout, NULL);
    return rm_confirm(ddl, status, tolerant ? ROWMILL_EXISTS : ROWMILL_OK);
}
