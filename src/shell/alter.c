/* ALTER TABLE. Its action is read anew for each try at committing it. */
#include "shell/grammar.h"

#include "store/admin.h"
#include "store/layout_classes.h"
#include "store/schemas.h"

rowmill_status rm_offer_elements(rm_ddl *ddl, rm_element kind, uint32_t parent, rowmill_error *err)
{
    for (uint32_t i = 0; rm_wants_offers(ddl) && i < rm_element_count(ddl->layout, kind); i++) {
        const rm_label *label = rm_element_at(ddl->layout, kind, i);
        if (*label->name && (parent == RM_NO_ELEMENT || rm_element_parent(kind, label) == parent))
            RM_TRY(rm_offer(ddl, label->name, err));
    }
    return ROWMILL_OK;
}

static rowmill_status find_named(rm_ddl *ddl, rm_element kind, uint32_t parent, bool may_lack,
                                 rm_label **out, rowmill_error *err)
{
    const char *name;

    RM_TRY(rm_offer_elements(ddl, kind, parent, err));
    RM_TRY(rm_take_name(ddl,
                        kind == RM_ELEMENT_GROUP    ? "a locality group's name"
                        : kind == RM_ELEMENT_FAMILY ? "a family's name"
                                                    : "a qualifier",
                        &name, err));
    *out = rm_find_element(ddl->layout, kind, parent, name);
    if (*out || may_lack)
        return ROWMILL_OK;
    rm_no_such_element(ddl->layout, kind, parent, name, err);
    return ROWMILL_NOT_FOUND;
}

/* The `family:` before a qualifier. */
static rowmill_status take_qualified(rm_ddl *ddl, bool may_lack, rm_label **family,
                                     rowmill_error *err)
{
    const rowmill_status status =
        find_named(ddl, RM_ELEMENT_FAMILY, RM_NO_ELEMENT, may_lack, family, err);

    if (status == ROWMILL_NOT_FOUND && rm_peek(ddl) != ':')
        return rm_fail(err, status, "write a column as family:qualifier");
    RM_TRY(status);
    if (*family && ((rm_family *)*family)->is_map)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "\"%s\" is a map-type family, whose qualifiers are not declared",
                       (*family)->name);
    return rm_expect(ddl, ":", err);
}

rowmill_status rm_take_element(rm_ddl *ddl, rm_element kind, bool may_lack, rm_target *out,
                               rowmill_error *err)
{
    const size_t start = ddl->at;
    rm_label *family = NULL;

    *out = (rm_target){.kind = kind};
    if (kind == RM_ELEMENT_COLUMN)
        RM_TRY(take_qualified(ddl, may_lack, &family, err));
    RM_TRY(find_named(ddl, kind, family ? family->id : RM_NO_ELEMENT, may_lack, &out->label, err));
    if (may_lack && kind == RM_ELEMENT_COLUMN && !family)
        out->label = NULL;
    ddl->blamed = start;
    return ROWMILL_OK;
}

rowmill_status rm_target_column(const rm_ddl *ddl, rm_target target, rm_column **out,
                                rowmill_error *err)
{
    const rm_family *family = (rm_family *)target.label;

    if (target.kind == RM_ELEMENT_COLUMN)
        *out = (rm_column *)target.label;
    else if (target.kind == RM_ELEMENT_FAMILY && family->is_map)
        *out = rm_map_column(ddl->layout, family);
    else
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "%s has no schemas of its own; name a column or a map-type family",
                       rm_title_of(ddl->layout, target.kind, target.label).text);
    return ROWMILL_OK;
}

static rowmill_status take_kind(rm_ddl *ddl, rm_element *kind, rowmill_error *err)
{
    *kind = RM_ELEMENT_GROUP;
    if (rm_accept(ddl, "COLUMN"))
        *kind = RM_ELEMENT_COLUMN;
    else if (rm_accept(ddl, "FAMILY") || rm_accept(ddl, "MAP TYPE FAMILY"))
        *kind = RM_ELEMENT_FAMILY;
    return *kind == RM_ELEMENT_GROUP ? rm_expect(ddl, "LOCALITY GROUP", err) : ROWMILL_OK;
}

static rowmill_status take_target(rm_ddl *ddl, rm_target *out, rowmill_error *err)
{
    rm_element kind;

    RM_TRY(take_kind(ddl, &kind, err));
    return rm_take_element(ddl, kind, false, out, err);
}

/* `schema FOR target`. Whoever states a column's schemas takes them out of imports' hands. */
static rowmill_status take_schema_for(rm_ddl *ddl, uint32_t *schema, rm_column **column,
                                      rowmill_error *err)
{
    rm_target target;

    ddl->blamed = ddl->at;
    if (rm_accept(ddl, "COUNTER"))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a column cannot change to or from a counter; add a new column instead");
    RM_TRY(rm_take_schema(ddl, schema, err));
    RM_TRY(rm_expect(ddl, "FOR", err));
    RM_TRY(take_target(ddl, &target, err));
    RM_TRY(rm_target_column(ddl, target, column, err));
    (*column)->inferred = false;
    (*column)->awaited_class = "";
    return ROWMILL_OK;
}

/* 0 if no role or SCHEMA follows. */
static unsigned accept_roles(rm_ddl *ddl)
{
    return rm_accept(ddl, "SCHEMA")            ? RM_READER | RM_WRITER
           : rm_accept(ddl, "READER SCHEMA")   ? RM_READER
           : rm_accept(ddl, "WRITER SCHEMA")   ? RM_WRITER
           : rm_accept(ddl, "RECORDED SCHEMA") ? RM_RECORDED
                                               : 0;
}

static rowmill_status add_schema(rm_ddl *ddl, unsigned roles, rowmill_error *err)
{
    rm_column *column;
    uint32_t schema;

    RM_TRY(take_schema_for(ddl, &schema, &column, err));
    return rm_column_add_schema(ddl->layout, column, schema, roles, err);
}

static rowmill_status add_family(rm_ddl *ddl, rowmill_error *err)
{
    rm_family *family;
    rm_target group;

    ddl->may_skip = true;
    RM_TRY(rm_define_family(ddl, RM_NO_ELEMENT, &family, err));
    if (!family)
        return rm_unexpected(ddl, err);
    RM_TRY(rm_expect(ddl, "TO", err));
    rm_accept(ddl, "LOCALITY GROUP");
    RM_TRY(rm_take_element(ddl, RM_ELEMENT_GROUP, false, &group, err));
    family->group = group.label->id;
    return ROWMILL_OK;
}

static rowmill_status add(rm_ddl *ddl, rowmill_error *err)
{
    rm_label *family;

    if (rm_accept(ddl, "COLUMN")) {
        ddl->may_skip = rm_accept(ddl, "IF NOT EXISTS");
        RM_TRY(take_qualified(ddl, false, &family, err));
        return rm_define_column(ddl, family->id, err);
    }
    const unsigned roles =
        rm_accept(ddl, "DEFAULT READER SCHEMA") ? RM_DEFAULT_READER : accept_roles(ddl);
    return roles ? add_schema(ddl, roles, err) : add_family(ddl, err);
}

static rowmill_status create_group(rm_ddl *ddl, rowmill_error *err)
{
    ddl->may_skip = true;
    return rm_define_group(ddl, err);
}

static rowmill_status drop_schema(rm_ddl *ddl, unsigned roles, rowmill_error *err)
{
    rm_column *column;
    uint32_t schema;

    RM_TRY(take_schema_for(ddl, &schema, &column, err));
    if (rm_column_drop_schema(column, schema, roles))
        return ROWMILL_OK;
    return rm_fail(err, ROWMILL_NOT_FOUND, "%s has no such %s schema to drop",
                   rm_title_of(ddl->layout, RM_ELEMENT_COLUMN, &column->label).text,
                   roles == RM_READER     ? "reader"
                   : roles == RM_WRITER   ? "writer"
                   : roles == RM_RECORDED ? "recorded"
                                          : "reader or writer");
}

static rowmill_status drop(rm_ddl *ddl, rowmill_error *err)
{
    const unsigned roles = accept_roles(ddl);
    rm_target target;

    if (roles)
        return drop_schema(ddl, roles, err);
    RM_TRY(take_kind(ddl, &target.kind, err));
    RM_TRY(rm_take_element(ddl, target.kind, rm_accept(ddl, "IF EXISTS"), &target, err));
    if (target.label)
        rm_drop_element(ddl->layout, target.kind, target.label->id);
    return ROWMILL_OK;
}

static rowmill_status rename_element(rm_ddl *ddl, rowmill_error *err)
{
    rm_target target;
    const char *name;

    RM_TRY(take_target(ddl, &target, err));
    rm_accept(ddl, "AS");
    RM_TRY(rm_take_name(ddl, "the new name", &name, err));
    if (target.kind == RM_ELEMENT_COLUMN && rm_accept(ddl, ":")) {
        const rm_label *family =
            rm_find_element(ddl->layout, RM_ELEMENT_FAMILY, RM_NO_ELEMENT, name);
        if (!family || family->id != rm_element_parent(target.kind, target.label))
            return rm_fail(err, ROWMILL_BAD_DATA, "a column cannot move to another family");
        RM_TRY(rm_take_name(ddl, "the new name", &name, err));
    }
    return rm_layout_set_text(ddl->layout, &target.label->name, name, err);
}

static rowmill_status set_description(rm_ddl *ddl, rowmill_error *err)
{
    rm_target target = {0};
    const char *text;

    RM_TRY(rm_take_string(ddl, "text in single quotes", &text, err));
    if (rm_accept(ddl, "FOR"))
        RM_TRY(take_target(ddl, &target, err));
    return rm_layout_set_text(ddl->layout,
                              target.label ? &target.label->description : &ddl->layout->description,
                              text, err);
}

/* Reads past a property of any kind of element, setting it on a stand-in. */
static rowmill_status skip_property(rm_ddl *ddl, rowmill_error *err)
{
    const size_t start = ddl->at;
    rm_group group = {0};
    rm_column column = {0};
    const rowmill_status status =
        rm_take_property(ddl, (rm_target){RM_ELEMENT_GROUP, &group.label}, false, err);

    return status == ROWMILL_OK || ddl->at != start
               ? status
               : rm_take_property(ddl, (rm_target){RM_ELEMENT_COLUMN, &column.label}, false, err);
}

/* The target comes after its property, so that is read twice. */
static rowmill_status set_property(rm_ddl *ddl, rowmill_error *err)
{
    const size_t start = ddl->at;
    const rowmill_status status = skip_property(ddl, err);
    rm_target target;

    if (status != ROWMILL_OK && ddl->at != start)
        return status;
    if (status != ROWMILL_OK || !rm_accept(ddl, "FOR")) {
        ddl->at = start;
        return rm_take_table_property(ddl, err);
    }
    RM_TRY(take_target(ddl, &target, err));
    const size_t end = ddl->at, target_at = ddl->blamed;
    ddl->at = start;
    const rowmill_status applied = rm_take_property(ddl, target, false, err);
    ddl->at = end;
    ddl->blamed = target_at;
    return applied == ROWMILL_BAD_DATA
               ? rm_fail(err, applied, "%s has no such property",
                         rm_title_of(ddl->layout, target.kind, target.label).text)
               : applied;
}

static rowmill_status set(rm_ddl *ddl, rowmill_error *err)
{
    if (rm_accept(ddl, "DESCRIPTION ="))
        return set_description(ddl, err);
    if (rm_accept(ddl, "SCHEMA ="))
        return add_schema(ddl, RM_ALL_ROLES, err);
    return rm_accept(ddl, "FAMILY ORDER") ? rm_take_family_order(ddl, err) : set_property(ddl, err);
}

static rowmill_status take_action(rm_ddl *ddl, const rm_layout *before, rowmill_error *err)
{
    static const rm_rule actions[] = {{"ADD", add},   {"CREATE LOCALITY GROUP", create_group},
                                      {"DROP", drop}, {"RENAME", rename_element},
                                      {"SET", set},   {0}};

    RM_TRY(rm_take_rule(ddl, actions, err));
    RM_TRY(rm_take_end(ddl, err));
    if (ddl->skipped)
        return rm_fail(err, ROWMILL_EXISTS, "it is there already");
    RM_TRY(rm_layout_finish_at(ddl->layout, before, &ddl->places, &ddl->blamed, err));
    rm_note_awaited_classes(&ddl->table, ddl->layout, before);
    return ROWMILL_OK;
}

typedef struct alteration {
    rm_ddl *ddl;
    size_t action_at;
    bool found; /* the table */
} alteration;

static rowmill_status edit(void *context, rm_layout *layout, rowmill_error *err)
{
    alteration *self = context;
    rm_ddl *ddl = self->ddl;
    rm_layout *before;

    self->found = true;
    RM_TRY(rm_layout_copy(layout, &before, err));
    ddl->at = ddl->furthest = self->action_at;
    ddl->expected_count = ddl->places.count = 0;
    ddl->layout = layout;
    const rowmill_status status = take_action(ddl, before, err);
    ddl->layout = NULL;
    rm_layout_release(before);
    return status;
}

rowmill_status rm_alter_table_statement(rm_ddl *ddl, rowmill_error *err)
{
    const bool tolerant = rm_accept(ddl, "IF EXISTS");

    RM_TRY(rm_take_table(ddl, err));
    alteration self = {.ddl = ddl, .action_at = ddl->at};
    const rowmill_status status =
        rm_table_alter(&ddl->table, edit, &self, rm_statement_summary(ddl), err);
    if (status != ROWMILL_NOT_FOUND || self.found || !tolerant)
        return rm_confirm(ddl, status, ddl->skipped ? ROWMILL_EXISTS : ROWMILL_OK);
    const size_t end = rm_statement_end(ddl->text, ddl->at);
    ddl->at = end ? end - 1 : ddl->text.size;
    return rm_confirm(ddl, rm_take_end(ddl, err), ROWMILL_OK);
}
