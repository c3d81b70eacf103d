/* The rules that a layout, and a change to one, must keep. */
#include "store/layout_edit.h"

#include "base/names.h"
#include "store/schemas.h"

#include <stdlib.h>

#define ALIAS_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

typedef struct checker {
    rm_layout *layout;
    const rm_layout *before;
    uint32_t *culprit;
    rm_arena arena;
} checker;

static rowmill_status check_label(const rm_layout *layout, rm_element kind, const rm_label *label,
                                  rowmill_error *err)
{
    if (kind != RM_ELEMENT_COLUMN && !rm_is_identifier(rm_text(label->name)))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "\"%s\" cannot be the name of a %s: use letters, digits and underscores, "
                       "not starting with a digit",
                       rm_excerpt_of(rm_text(label->name)).text, rm_element_noun(kind));
    if (!*label->name && !rm_layout_family(layout, rm_element_parent(kind, label))->is_map)
        return rm_fail(err, ROWMILL_BAD_DATA, "a column needs a name");
    RM_TRY(rm_check_name_size(label->name, err));
    for (uint32_t a = 0; a < label->alias_count; a++) {
        const char *alias = label->aliases[a];
        if (!*alias || alias[strspn(alias, ALIAS_CHARACTERS)])
            return rm_fail(
                err, ROWMILL_BAD_DATA,
                "\"%s\" cannot be an alias: use letters, digits, underscores and hyphens",
                rm_excerpt_of(rm_text(alias)).text);
    }
    return ROWMILL_OK;
}

/* A name or an alias. Those of columns need only differ within a family, which is their scope. */
typedef struct claim {
    uint32_t scope;
    const char *name;
    const rm_label *label;
} claim;

static int compare_claims(const void *a, const void *b)
{
    const claim *x = a, *y = b;
    const int order = strcmp(x->name, y->name);

    if (x->scope != y->scope)
        return x->scope < y->scope ? -1 : 1;
    return order ? order : (x->label->id > y->label->id) - (x->label->id < y->label->id);
}

static rowmill_status check_names(checker *self, rm_element kind, rowmill_error *err)
{
    claim *claims = NULL;
    size_t count = 0;

    for (uint32_t i = 0; i < rm_element_count(self->layout, kind); i++) {
        const rm_label *label = rm_element_at(self->layout, kind, i);
        const uint32_t scope = kind == RM_ELEMENT_COLUMN ? rm_element_parent(kind, label) : 0;
        *self->culprit = label->id;
        RM_TRY(check_label(self->layout, kind, label, err));
        for (uint32_t a = 0; a <= label->alias_count; a++)
            RM_PUSH(claims, count, &self->arena,
                    ((claim){scope, a ? label->aliases[a - 1] : label->name, label}));
    }
    if (count)
        qsort(claims, count, sizeof *claims, compare_claims);
    for (size_t i = 1; i < count; i++) {
        const claim *first = &claims[i - 1], *second = &claims[i];
        if (first->scope != second->scope || strcmp(first->name, second->name) != 0)
            continue;
        const rm_title title = rm_title_of(self->layout, kind, first->label);
        *self->culprit = second->label->id;
        return first->name == first->label->name && second->name == second->label->name
                   ? rm_fail(err, ROWMILL_EXISTS, "there is already a %s", title.text)
                   : rm_fail(err, ROWMILL_EXISTS, "\"%s\" already stands for %s",
                             rm_excerpt_of(rm_text(first->name)).text, title.text);
    }
    return ROWMILL_OK;
}

static bool holds_only(const rm_schema_set *set, uint32_t schema)
{
    return set->count == 0 || (set->count == 1 && set->numbers[0] == schema);
}

static bool has_one_schema(const rm_column *column)
{
    if (*column->awaited_class)
        return column->recorded.count + column->readers.count == 0;
    return column->recorded.count == 1 && holds_only(&column->readers, column->recorded.numbers[0]);
}

/* What is wrong with a column, as the rest of a sentence; or NULL. */
static const char *fault_of(const rm_column *column, const rm_column *was)
{
    const bool final = column->storage == RM_STORAGE_FINAL;

    if (was && was->counter != column->counter)
        return "it cannot change to or from a counter; add a new column instead";
    if (column->counter && !(final && rm_column_is_plain(column)))
        return "a counter has no schemas to set, and its storage is FINAL";
    if (was && was->storage != column->storage)
        return "its storage cannot change";
    if (was && final && !*was->awaited_class && !rm_same_schemas(column, was))
        return "its schema is FINAL, so it cannot change";
    if (final && !has_one_schema(column))
        return "FINAL storage needs exactly one schema";
    if (final && column->inferred)
        return "a type that is FINAL cannot be inferred";
    return NULL;
}

static rowmill_status check_column(checker *self, rm_column *column, rowmill_error *err)
{
    const rm_column *was = self->before ? rm_layout_column(self->before, column->label.id) : NULL;
    const bool same = was && rm_same_schemas(column, was);
    rowmill_status status = ROWMILL_OK;

    column->inferred &= !was || same;
    const char *fault = fault_of(column, was);
    *self->culprit = column->label.id;
    if (fault)
        status = rm_fail(err, ROWMILL_BAD_DATA, "%s", fault);
    else if (!same || column->validation != was->validation)
        status = rm_column_settle(self->layout, column, err);
    if (status != ROWMILL_OK)
        rm_error_prefix(err,
                        "%s: ", rm_title_of(self->layout, RM_ELEMENT_COLUMN, &column->label).text);
    return status;
}

static uint32_t or_else(uint32_t value, uint32_t unset)
{
    return value ? value : unset;
}

static bool keeps_key(const rm_layout *layout, const rm_layout *before)
{
    return rm_layout_same_key(layout, before) &&
           or_else(layout->hashed_parts, 1) == or_else(before->hashed_parts, 1) &&
           or_else(layout->hash_size, RM_DEFAULT_PREFIX_SIZE) ==
               or_else(before->hash_size, RM_DEFAULT_PREFIX_SIZE);
}

static rowmill_status check(checker *self, rowmill_error *err)
{
    *self->culprit = RM_NO_ELEMENT;
    if (self->before && !keeps_key(self->layout, self->before))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "the format of a table's row key cannot change; make a new table instead");
    for (rm_element kind = RM_ELEMENT_GROUP; kind <= RM_ELEMENT_COLUMN; kind++)
        RM_TRY(check_names(self, kind, err));
    for (uint32_t c = 0; c < self->layout->column_count; c++)
        RM_TRY(check_column(self, &self->layout->columns[c], err));
    return ROWMILL_OK;
}

rowmill_status rm_layout_finish(rm_layout *layout, const rm_layout *before, uint32_t *culprit,
                                rowmill_error *err)
{
    checker self = {.layout = layout, .before = before, .culprit = culprit};
    const rowmill_status status = check(&self, err);

    rm_arena_free(&self.arena);
    return status;
}
