#include "jobs/import_plan.h"

#include "base/names.h"
#include "base/number.h"
#include "store/reader.h"

#define FAMILY "info"
#define NO_COLUMN 0

typedef struct planner {
    const rm_table *table;
    const rm_snapshot *base;
    const rm_import_job *job;
    rm_input *input;
    const rm_input_field *fields;
    uint32_t field_count;
    bool *taken; /* by the key or the timestamp */
    rm_arena *arena;
    rm_import_plan *plan;
    uint32_t count; /* of the wanted */
} planner;

static rowmill_status create_layout(planner *self, rowmill_error *err)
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
    return rm_layout_add_family(layout, group->label.id, FAMILY, &family, err);
}

static rowmill_status wrong_key(const planner *self, rowmill_error *err)
{
    const rm_layout *layout = self->plan->layout;

    if (layout->key_kind == RM_KEY_NUMBERED)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "table \"%s\" was made without a key, so --key cannot be used with it",
                       self->table->name);
    rm_error_set(err, ROWMILL_BAD_DATA, "--key does not fit table \"%s\", whose key is ",
                 self->table->name);
    for (uint32_t p = 0; p < layout->key.count; p++)
        rm_error_append(err, "%s%s", p ? "," : "", layout->key.parts[p].name);
    return ROWMILL_BAD_DATA;
}

static rowmill_status plan_key(planner *self, rowmill_error *err)
{
    rm_layout *layout = self->plan->layout;
    const rm_texts given = self->job->key;
    const bool numbered = layout->key_kind == RM_KEY_NUMBERED;
    const size_t count = given.count || numbered ? given.count : layout->key.count;

    if (count > RM_KEY_PARTS_LIMIT)
        return rm_fail(err, ROWMILL_INVALID, "a key can have at most %d components",
                       RM_KEY_PARTS_LIMIT);
    if (self->base && given.count && (numbered || given.count != layout->key.count))
        return wrong_key(self, err);
    for (uint32_t p = 0; p < count; p++) {
        const char *name = given.count ? given.items[p] : layout->key.parts[p].name;
        uint32_t field;
        const rowmill_status found = rm_input_find(self->input, name, true, &field, err);

        if (found == ROWMILL_NOT_FOUND && !given.count)
            rm_error_prefix(err,
                            "table \"%s\" has a key, and --key was not given: ", self->table->name);
        RM_TRY(found);
        if (self->taken[field])
            return rm_fail(err, ROWMILL_INVALID, "--key names \"%s\" twice",
                           self->fields[field].name);
        self->taken[field] = true;
        const rm_type declared = self->fields[field].declared;
        if (!self->base) {
            const rm_key_part part = {
                rm_arena_copy(&layout->arena, rm_text(self->fields[field].name)),
                declared ? declared : RM_TYPE_STRING, false};
            RM_NEED(part.name);
            if (part.type != RM_TYPE_STRING && !rm_type_is_integer(part.type))
                return rm_fail(
                    err, ROWMILL_INVALID,
                    "the key field \"%s\" can be a string, an int or a long, but not of type %s",
                    part.name, rm_type_name(part.type));
            RM_PUSH(layout->key.parts, layout->key.count, &layout->arena, part);
        }
        const rm_key_part *part = &layout->key.parts[p];
        if (layout->inferred &&
            !rm_names_alike(rm_text(part->name), rm_text(self->fields[field].name)))
            return wrong_key(self, err);
        if (declared && declared != part->type)
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "--types makes \"%s\" a %s, but in the key of table \"%s\" it is a %s",
                           self->fields[field].name, rm_type_name(declared), self->table->name,
                           rm_type_name(part->type));
        self->plan->wanted[self->count++] =
            (rm_wanted){.field = field, .type = part->type, .role = "key", .longest = RM_KEY_LIMIT};
    }
    self->plan->key_count = self->count;
    return ROWMILL_OK;
}

static rowmill_status plan_time(planner *self, rowmill_error *err)
{
    uint32_t field;

    if (!(self->plan->has_time = self->job->timestamp != NULL))
        return ROWMILL_OK;
    RM_TRY(rm_input_find(self->input, self->job->timestamp, true, &field, err));
    self->taken[field] = true;
    self->plan->wanted[self->count++] =
        (rm_wanted){.field = field, .reading = RM_READ_TIME, .role = "timestamp"};
    return ROWMILL_OK;
}

static bool is_field(const planner *self, const char *name)
{
    for (uint32_t f = 0; f < self->field_count; f++)
        if (strcmp(self->fields[f].name, name) == 0)
            return true;
    return false;
}

/* Sets *column to NULL if the field is to get a new one. */
static rowmill_status find_column(const planner *self, const rm_input_field *field,
                                  const rm_column **column, rowmill_error *err)
{
    const rm_layout *layout = self->plan->layout;
    const char *qualified = rm_arena_printf(self->arena, FAMILY ":%s", field->name);
    rowmill_status status = ROWMILL_NOT_FOUND;
    rm_selection found;

    *column = NULL;
    RM_NEED(qualified);
    if (!self->base)
        return ROWMILL_OK;
    if (layout->inferred)
        status = rm_find_column(layout, qualified, &found, err);
    if (status == ROWMILL_NOT_FOUND && (!layout->inferred || strchr(field->name, ':')))
        status = rm_find_column(layout, field->name, &found, err);
    if (status == ROWMILL_OK && layout->inferred && !strchr(field->name, ':') &&
        strcmp(found.column->label.name, field->name) != 0 &&
        is_field(self, found.column->label.name))
        return ROWMILL_OK;
    if (status == ROWMILL_NOT_FOUND && (layout->inferred || field->unnamed))
        return ROWMILL_OK;
    if (status != ROWMILL_OK) {
        rm_error_prefix(err, "table \"%s\" has no place for field \"%s\": ", self->table->name,
                        field->name);
        return err->status = ROWMILL_BAD_DATA;
    }
    if (rm_column_is_map(found.column) || found.column->type == RM_TYPE_AVRO)
        return rm_fail(err, ROWMILL_UNSUPPORTED,
                       "field \"%s\" goes to %s, which import cannot fill", field->name,
                       found.qualifier.data ? "a map family" : "a column of a structured type");
    *column = found.column;
    return ROWMILL_OK;
}

static rowmill_status plan_cell(planner *self, uint32_t field, rowmill_error *err)
{
    rm_import_plan *plan = self->plan;
    rm_wanted wanted = {.field = field, .type = self->fields[field].declared};
    const rm_column *column;

    RM_TRY(find_column(self, &self->fields[field], &column, err));
    for (uint32_t c = 0; column && c < plan->cell_count; c++)
        if (plan->ids[c] == column->label.id)
            return rm_fail(
                err, ROWMILL_BAD_DATA, "fields \"%s\" and \"%s\" would both go to column \"%s\"",
                self->fields[plan->wanted[self->count - plan->cell_count + c].field].name,
                self->fields[field].name, column->label.name);
    if (wanted.type == RM_TYPE_NULL && column &&
        (!column->inferred || column->type == RM_TYPE_STRING))
        wanted.type = column->type;
    if (wanted.type == RM_TYPE_NULL) {
        wanted.reading = RM_READ_INFERRED;
        if (column && column->type != RM_TYPE_NULL)
            wanted.allowed =
                1U << column->type | (column->type == RM_TYPE_LONG ? 1U << RM_TYPE_DOUBLE : 0);
    }
    plan->ids[plan->cell_count++] = column ? column->label.id : NO_COLUMN;
    plan->wanted[self->count++] = wanted;
    return ROWMILL_OK;
}

/* Whether a double holds each of the column's stored longs exactly. */
static rowmill_status fits_doubles(const planner *self, uint32_t id, bool *fits, rowmill_error *err)
{
    const rm_selection selection = {.column = rm_layout_column(self->base->layout, id),
                                    .max_versions = RM_UNLIMITED};
    const rm_request request = {.shape = RM_WRITES, .selections = &selection, .count = 1};
    rm_batch writes = {.count = 1};
    rm_reader *reader;

    RM_TRY(rm_reader_open(self->table, self->base, &request, NULL, &reader, err));
    rowmill_status status = rm_reader_seek(reader, rm_text(""), rm_text(""), err);
    for (*fits = true; *fits && status == ROWMILL_OK && writes.count;) {
        status = rm_reader_next(reader, &writes, err);
        for (uint32_t row = 0; status == ROWMILL_OK && row < writes.count; row++) {
            const rm_value value = rm_vector_value(&writes.columns[RM_FIRST_CELL], row);
            *fits &= value.type == RM_TYPE_NULL ||
                     (value.integer >= -RM_EXACT_IN_DOUBLE && value.integer <= RM_EXACT_IN_DOUBLE);
        }
    }
    rm_reader_close(reader);
    return status;
}

static rowmill_status widen(planner *self, rm_column *column, rm_wanted *wanted, rowmill_error *err)
{
    const char *name = self->fields[wanted->field].name, *had = rm_type_name(column->type);
    const bool declared = wanted->reading == RM_READ_DECLARED;
    bool fits = true;

    if (column->inferred && column->type == RM_TYPE_LONG && wanted->type == RM_TYPE_DOUBLE) {
        RM_TRY(fits_doubles(self, column->label.id, &fits, err));
        self->plan->checked_cells = true;
        /* The new values may all be longs too, or not exactly doubles, but they are all text. */
        if (!fits && !declared)
            *wanted = (rm_wanted){.field = wanted->field, .type = RM_TYPE_STRING};
        fits |= !declared;
    } else {
        /* A long prints as it was written; a double or a boolean need not. */
        fits =
            column->inferred && (column->type == RM_TYPE_NULL ||
                                 (column->type == RM_TYPE_LONG && wanted->type == RM_TYPE_STRING));
    }
    if (!fits && declared)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "--types makes \"%s\" a %s, but its column in table \"%s\" holds %s values, "
                       "which cannot change to that; import into a new table",
                       name, rm_type_name(wanted->type), self->table->name, had);
    if (!fits)
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "%s: \"%s\" in field \"%s\" is not a %s, as the values in table \"%s\" are; mend it, "
            "or give --types=%s:%s with --max-rejects to set such records aside",
            wanted->culprit_place, wanted->culprit, name, had, self->table->name, name, had);
    if (column->type != RM_TYPE_NULL)
        RM_PUSH(self->plan->notes, self->plan->note_count, self->arena,
                rm_arena_printf(self->arena, "column \"%s\" was widened from %s to %s%s%s", name,
                                had, rm_type_name(wanted->type), wanted->culprit ? " by " : "",
                                wanted->culprit ? wanted->culprit_place : ""));
    column->inferred = !declared;
    return rm_column_set_type(self->plan->layout, column, wanted->type, err);
}

static rowmill_status settle_cell(planner *self, rm_wanted *wanted, uint32_t *id,
                                  rowmill_error *err)
{
    rm_layout *layout = self->plan->layout;
    const rm_input_field *field = &self->fields[wanted->field];
    rm_family *family = rm_find_family(layout, rm_text(FAMILY));
    rm_column *column;

    if (*id != NO_COLUMN) {
        column = rm_layout_column(layout, *id);
        return column->type == wanted->type ? ROWMILL_OK : widen(self, column, wanted, err);
    }
    /* Spreadsheets leave empty columns at the side. */
    if (field->unnamed && wanted->type == RM_TYPE_NULL)
        return ROWMILL_OK;
    if (!layout->inferred || !family || family->is_map)
        return rm_fail(err, ROWMILL_BAD_DATA, "table \"%s\" has no place for field \"%s\"",
                       self->table->name, field->name);
    RM_TRY(rm_layout_add_column(layout, family->label.id, field->name, wanted->type, &column, err));
    column->inferred = wanted->reading == RM_READ_INFERRED;
    *id = column->label.id;
    return ROWMILL_OK;
}

rowmill_status rm_plan_import(const rm_table *table, const rm_snapshot *base,
                              const rm_import_job *job, rm_input *input, rm_arena *arena,
                              rm_import_plan *out, rowmill_error *err)
{
    planner self = {
        .table = table, .base = base, .job = job, .input = input, .arena = arena, .plan = out};
    uint32_t unused;

    *out = (rm_import_plan){0};
    RM_TRY(rm_input_survey(input, err));
    self.fields = rm_input_fields(input, &self.field_count);
    if (self.field_count == 0)
        return rm_input_find(input, "", false, &unused, err);
    RM_NEW_ZERO(self.taken, arena, self.field_count);
    RM_NEW(out->wanted, arena, self.field_count + 1);
    RM_NEW(out->ids, arena, self.field_count);
    RM_TRY(base ? rm_layout_copy(base->layout, &out->layout, err)
                : rm_layout_new(&out->layout, err));
    if (!base)
        RM_TRY(create_layout(&self, err));
    RM_TRY(plan_key(&self, err));
    RM_TRY(plan_time(&self, err));
    for (uint32_t f = 0; f < self.field_count; f++)
        if (!self.taken[f])
            RM_TRY(plan_cell(&self, f, err));
    RM_TRY(rm_input_plan(input, out->wanted, self.count, true, err));

    rm_wanted *cells = out->wanted + self.count - out->cell_count;
    RM_NEW(out->places, arena, out->cell_count);
    const uint32_t planned = out->cell_count;
    out->cell_count = 0;
    for (uint32_t c = 0; c < planned; c++) {
        RM_TRY(settle_cell(&self, &cells[c], &out->ids[c], err));
        out->ids[out->cell_count] = out->ids[c];
        out->places[out->cell_count] = self.count - planned + c;
        out->cell_count += out->ids[c] != NO_COLUMN;
    }
    if (base && rm_layout_equal(out->layout, base->layout)) {
        rm_layout_release(out->layout);
        out->layout = rm_layout_hold(base->layout);
    }
    return ROWMILL_OK;
}
