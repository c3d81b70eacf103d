/* Finds the place of each field of an import: in the key, as the timestamp, or in a column. */
#include "jobs/import_plan.h"

#include "base/names.h"
#include "base/utf8.h"
#include "store/request.h"

#define FAMILY "info"

typedef struct mapper {
    const rm_import_planner *planner;
    const rm_import_job *job;
    rm_import_plan *plan;
    const char *table;
    bool *taken;    /* the fields that the job names */
    bool is_export; /* its fields are named as `scan` names columns */
    bool *filled;   /* by id, the columns that a field goes to */
    rm_name_index columns;
} mapper;

static rm_input_field field_at(const mapper *self, uint32_t field)
{
    uint32_t count;

    return rm_input_fields(self->planner->input, &count)[field];
}

static rowmill_status create_layout(const mapper *self, rowmill_error *err)
{
    rm_layout *layout = self->plan->layout;
    rm_family *family;
    rm_group *group;

    layout->inferred = true;
    layout->timestamped = self->job->timestamp != NULL;
    layout->key_kind = self->job->key.count ? RM_KEY_FORMATTED : RM_KEY_NUMBERED;
    if (layout->key_kind == RM_KEY_NUMBERED)
        RM_PUSH(layout->key.parts, layout->key.count, &layout->arena,
                ((rm_key_part){"row", RM_TYPE_LONG, false}));
    RM_TRY(rm_layout_add_group(layout, "default", &group, err));
    return rm_layout_add_family(
        layout, group->label.id,
        self->job->drops_unmapped && self->job->default_family ? self->job->default_family : FAMILY,
        &family, err);
}

static rowmill_status wrong_key(const mapper *self, rowmill_error *err)
{
    const rm_layout *layout = self->plan->layout;

    if (layout->key_kind == RM_KEY_NUMBERED)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "table \"%s\" was made without a key, so --key cannot be used with it; "
                       "leave that out, or import into another table",
                       self->table);
    rm_error_set(err, ROWMILL_BAD_DATA, "--key does not fit table \"%s\", whose key is ",
                 self->table);
    for (uint32_t p = 0; p < layout->key.count; p++)
        rm_error_append(err, "%s%s", p ? "," : "", layout->key.parts[p].name);
    return ROWMILL_BAD_DATA;
}

static rowmill_status add_key_part(const mapper *self, uint32_t number, rowmill_error *err)
{
    rm_layout *layout = self->plan->layout;
    const rm_input_field field = field_at(self, number);
    rm_type own;

    RM_TRY(rm_input_own_type(self->planner->input, number, &own, err));
    const rm_key_part part = {rm_arena_copy(&layout->arena, rm_text(field.name)),
                              field.declared            ? field.declared
                              : rm_type_is_integer(own) ? RM_TYPE_LONG
                                                        : RM_TYPE_STRING,
                              false};

    RM_NEED(part.name);
    if (part.type != RM_TYPE_STRING && !rm_type_is_integer(part.type))
        return rm_fail(err, ROWMILL_INVALID,
                       "the key field \"%s\" can be a string, an int or a long, but not of type %s",
                       part.name, rm_type_name(part.type));
    RM_PUSH(layout->key.parts, layout->key.count, &layout->arena, part);
    return ROWMILL_OK;
}

/* After a null in a key only nulls may follow, and an empty field stands for one. */
static rowmill_status check_key_part(void *context, uint32_t column, unsigned worker,
                                     rm_vector *values, rm_verdicts *verdicts, rm_arena *arena,
                                     rowmill_error *err)
{
    const rm_import_plan *plan = context;
    const rm_vector *before = values - 1;

    (void)worker;
    for (uint32_t row = 0; before->states && row < values->count; row++)
        if (before->states[row] != RM_PRESENT && rm_vector_state(values, row) == RM_PRESENT)
            RM_TRY(
                rm_condemn(verdicts, row,
                           rm_arena_printf(arena, "the key's component \"%s\" follows an empty one",
                                           plan->layout->key.parts[column].name),
                           arena, err));
    return ROWMILL_OK;
}

static rowmill_status map_key_part(const mapper *self, uint32_t index, rowmill_error *err)
{
    const rm_layout *layout = self->plan->layout;
    const rm_texts given = self->job->key;
    uint32_t number;
    const rowmill_status found = rm_input_find(
        self->planner->input, given.count ? given.items[index] : layout->key.parts[index].name,
        true, &number, err);

    if (found == ROWMILL_NOT_FOUND && !given.count)
        rm_error_prefix(err, "table \"%s\" has a key, and --key was not given: ", self->table);
    RM_TRY(found);
    const rm_input_field field = field_at(self, number);
    if (self->taken[number])
        return rm_fail(err, ROWMILL_INVALID, "the key names \"%s\" twice", field.name);
    self->taken[number] = true;
    if (!self->planner->base)
        RM_TRY(add_key_part(self, number, err));
    const rm_key_part *part = &layout->key.parts[index];
    if (layout->inferred && !self->job->input.as_kiji &&
        !rm_names_alike(rm_text(part->name), rm_text(field.name)))
        return wrong_key(self, err);
    if (field.declared && field.declared != part->type)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "--types makes \"%s\" a %s, but in the key of table \"%s\" it is a %s",
                       field.name, rm_type_name(field.declared), self->table,
                       rm_type_name(part->type));
    self->plan->wanted[index] =
        (rm_wanted){.field = number,
                    .type = part->type,
                    .role = part->nullable ? NULL : "key",
                    .longest = RM_KEY_LIMIT,
                    .finish = index && part[-1].nullable ? check_key_part : NULL,
                    .context = self->plan};
    return ROWMILL_OK;
}

static rowmill_status map_key_and_time(const mapper *self, rowmill_error *err)
{
    rm_import_plan *plan = self->plan;
    const rm_key_format *key = &plan->layout->key;
    const size_t given = self->job->key.count;
    const bool numbered = plan->layout->key_kind == RM_KEY_NUMBERED;
    uint32_t field;

    if (given > RM_KEY_PARTS_LIMIT)
        return rm_fail(err, ROWMILL_INVALID, "a key can have at most %d components",
                       RM_KEY_PARTS_LIMIT);
    if (self->planner->base && given &&
        (numbered || given > key->count || (given < key->count && !key->parts[given].nullable)))
        return wrong_key(self, err);
    plan->key_count = given || numbered ? (uint32_t)given : key->count;
    for (uint32_t p = 0; p < plan->key_count; p++)
        RM_TRY(map_key_part(self, p, err));
    plan->has_time = self->job->timestamp != NULL;
    plan->first_cell = plan->key_count + plan->has_time;
    if (!plan->has_time)
        return ROWMILL_OK;
    RM_TRY(rm_input_find(self->planner->input, self->job->timestamp, true, &field, err));
    self->taken[field] = true;
    plan->wanted[plan->key_count] =
        (rm_wanted){.field = field, .reading = RM_READ_TIME, .role = "timestamp"};
    return ROWMILL_OK;
}

static bool is_field(const mapper *self, const char *name)
{
    uint32_t count;
    const rm_input_field *fields = rm_input_fields(self->planner->input, &count);

    for (uint32_t f = 0; f < count; f++)
        if (strcmp(fields[f].name, name) == 0)
            return true;
    return false;
}

/* Finds a column by a name that the job gives, or leaves the cell to be made if the table may
 * grow. */
static rowmill_status find_column(const mapper *self, const char *name, const char *field,
                                  bool may_lack, rm_cell_plan *cell, rowmill_error *err)
{
    const rm_layout *layout = self->plan->layout;
    const char *colon = name ? strchr(name, ':') : NULL;
    const bool may_grow = layout->inferred || may_lack;
    rm_selection found;

    RM_NEED(name);
    rowmill_status status = rm_seek_column(layout, &self->columns, name, &found, err);
    if (status == ROWMILL_OK && !found.column)
        status = may_grow ? ROWMILL_NOT_FOUND : rm_find_column(layout, name, &found, err);
    /* A column that is merely alike belongs to the field that has its very name. */
    if (status == ROWMILL_OK && layout->inferred && colon && strcmp(colon + 1, field) == 0 &&
        !found.qualifier.data && strcmp(found.column->label.name, field) != 0 &&
        is_field(self, found.column->label.name))
        status = ROWMILL_NOT_FOUND;
    if (status == ROWMILL_OK) {
        *cell = (rm_cell_plan){.id = found.column->label.id, .qualifier = found.qualifier};
        return found.qualifier.size > RM_KEY_LIMIT
                   ? rm_fail(err, ROWMILL_UNSUPPORTED, "a qualifier has more than %zu bytes",
                             RM_KEY_LIMIT)
                   : ROWMILL_OK;
    }
    if (status != ROWMILL_NOT_FOUND || !may_grow) {
        rm_error_prefix(err, "table \"%s\" has no place for field \"%s\": ", self->table,
                        rm_excerpt_of(rm_text(field)).text);
        return err->status = ROWMILL_BAD_DATA;
    }
    *cell = (rm_cell_plan){.family = colon ? rm_arena_copy(self->planner->arena,
                                                           rm_bytes(name, (size_t)(colon - name)))
                                           : FAMILY,
                           .name = colon ? colon + 1 : name};
    RM_NEED(cell->family);
    if (!rm_is_identifier(rm_text(cell->family)) || !*cell->name ||
        !rm_utf8_valid(rm_text(cell->name)))
        return rm_fail(err, ROWMILL_BAD_DATA, "\"%s\" cannot be the name of a column",
                       rm_excerpt_of(rm_text(name)).text);
    return ROWMILL_OK;
}

static rowmill_status find_default_column(const mapper *self, rm_input_field field,
                                          rm_cell_plan *cell, rowmill_error *err)
{
    const rm_layout *layout = self->plan->layout;
    const char *family = self->job->default_family ? self->job->default_family
                         : layout->inferred        ? FAMILY
                                                   : NULL;
    rowmill_error ignored;
    rm_selection found;

    /* What `scan` wrote goes back where it came from. */
    const char *colon = self->job->default_family ? NULL : strchr(field.name, ':');
    if (!family ||
        (colon &&
         ((rm_seek_column(layout, &self->columns, field.name, &found, &ignored) == ROWMILL_OK &&
           found.column) ||
          (self->is_export && colon[1] &&
           rm_is_identifier(rm_bytes(field.name, (size_t)(colon - field.name)))))))
        return find_column(self, field.name, field.name, field.unnamed, cell, err);
    return find_column(self, rm_arena_printf(self->planner->arena, "%s:%s", family, field.name),
                       field.name, field.unnamed, cell, err);
}

static bool same_place(const rm_cell_plan *a, const rm_cell_plan *b)
{
    if (a->id != b->id)
        return false;
    /* Only columns that are yet to be made go by name. */
    return a->name && b->name ? strcmp(a->name, b->name) == 0 && strcmp(a->family, b->family) == 0
                              : rm_equal(a->qualifier, b->qualifier);
}

static rowmill_status add_cell(const mapper *self, uint32_t field, const char *column,
                               rowmill_error *err)
{
    rm_import_plan *plan = self->plan;
    rm_cell_plan *cell = &plan->cells[plan->cell_count];
    const rm_input_field own = field_at(self, field);

    RM_TRY(column ? find_column(self, column, own.name, false, cell, err)
                  : find_default_column(self, own, cell, err));
    /* Distinct fields make distinct new columns, unless the job names some. */
    const bool may_clash =
        cell->id == RM_NO_COLUMN ? self->job->mapped_count : self->filled[cell->id];
    for (uint32_t c = 0; may_clash && c < plan->cell_count; c++)
        if (same_place(&plan->cells[c], cell))
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "fields \"%s\" and \"%s\" would both go to one column",
                           field_at(self, plan->wanted[plan->first_cell + c].field).name, own.name);
    plan->has_maps |= cell->qualifier.data != NULL;
    plan->wanted[plan->first_cell + plan->cell_count++] =
        (rm_wanted){.field = field, .type = own.declared};
    self->taken[field] = self->filled[cell->id] = true;
    return ROWMILL_OK;
}

rowmill_status rm_map_fields(const rm_import_planner *self, rowmill_error *err)
{
    const rm_import_job *job = self->job;
    mapper own = {.planner = self, .job = job, .plan = self->plan, .table = self->table->name};
    rm_import_plan *plan = self->plan;
    uint32_t count, field;

    rm_input_fields(self->input, &count);
    const size_t most = count + job->mapped_count + RM_KEY_PARTS_LIMIT + 1;
    RM_NEW_ZERO(own.taken, self->arena, most);
    RM_NEW(plan->wanted, self->arena, most);
    RM_NEW(plan->cells, self->arena, most);
    RM_TRY(self->base ? rm_layout_copy(self->base->layout, &plan->layout, err)
                      : rm_layout_new(&plan->layout, err));
    if (!self->base)
        RM_TRY(create_layout(&own, err));
    RM_NEW_ZERO(own.filled, self->arena, plan->layout->next_id);
    RM_TRY(rm_index_columns(plan->layout, self->arena, &own.columns, err));
    for (field = 0; field < count; field++)
        own.is_export |= rm_starts_with(rm_text(field_at(&own, field).name), rm_text(FAMILY ":"));
    RM_TRY(map_key_and_time(&own, err));
    for (size_t m = 0; m < job->mapped_count; m++) {
        RM_TRY(rm_input_find(self->input, job->mapped[m].field, false, &field, err));
        RM_TRY(add_cell(&own, field, job->mapped[m].column, err));
    }
    for (field = 0; !job->drops_unmapped && field < count; field++)
        if (!own.taken[field] && !field_at(&own, field).is_path)
            RM_TRY(add_cell(&own, field, NULL, err));
    return ROWMILL_OK;
}
