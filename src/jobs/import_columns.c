/* Gives an import's cells their types, and makes or widens their columns. */
#include "jobs/import_plan.h"

#include "base/number.h"
#include "data/builder.h"
#include "store/reader.h"

static const char *field_name(const rm_import_planner *self, const rm_wanted *wanted)
{
    uint32_t count;

    return rm_input_fields(self->input, &count)[wanted->field].name;
}

/* Kiji reads a JSON string as text, so "7" fills a number. */
static rowmill_status encode_value(rm_cell_encoder *encoder, rm_value value, rm_value *cell,
                                   rowmill_error *err)
{
    const bool is_json = value.type == RM_TYPE_AVRO;
    rowmill_error ignored;

    value.type = RM_TYPE_STRING;
    const rowmill_status status =
        rm_encode_cell(encoder, is_json ? RM_OFFER_JSON : RM_OFFER_TEXT, &value, cell, err);
    if (status != ROWMILL_BAD_DATA || !is_json || value.text.size < 2 ||
        value.text.data[0] != '"' || memchr(value.text.data, '\\', value.text.size))
        return status;
    value.text = rm_bytes(value.text.data + 1, value.text.size - 2);
    return rm_encode_cell(encoder, RM_OFFER_TEXT, &value, cell, &ignored) == ROWMILL_OK ? ROWMILL_OK
                                                                                        : status;
}

static rowmill_status build_cells(const rm_import_plan *plan, uint32_t index, unsigned worker,
                                  const rm_vector *values, rm_verdicts *verdicts, rm_arena *arena,
                                  rm_builder *cells, rowmill_error *err)
{
    const rm_cell_plan *cell = &plan->cells[index];
    const rm_column *column = rm_layout_column(plan->layout, cell->id);
    rm_cell_encoder **encoder = &plan->encoders[(size_t)worker * plan->cell_count + index];
    cells->type = column->type;
    if (cell->is_encoded && !*encoder) {
        rm_layout *unneeded;
        RM_TRY(rm_cell_encoder_open(plan->layout, column, NULL, encoder, &unneeded, err));
    }
    for (uint32_t row = 0; row < values->count; row++) {
        rm_value value = rm_vector_value(values, row);
        if (value.type == RM_TYPE_NULL) {
            rm_builder_add_missing(cells, rm_vector_state(values, row));
        } else if (!cell->is_encoded) {
            rm_put_varint(&cells->text, cell->json_schema);
            rm_put_varint(&cells->text, 2 * (uint64_t)value.text.size);
            rm_put_bytes(&cells->text, value.text);
            rm_builder_end_text(cells, RM_PRESENT);
        } else if (encode_value(*encoder, value, &value, err) == ROWMILL_OK) {
            rm_builder_add(cells, &value);
        } else if (err->status != ROWMILL_BAD_DATA) {
            return err->status;
        } else {
            rm_builder_add_missing(cells, RM_ABSENT);
            RM_TRY(rm_condemn(
                verdicts, row,
                rm_arena_printf(arena, "column \"%s:%s\": %s",
                                rm_layout_family(plan->layout, column->family)->label.name,
                                cell->qualifier.data ? cell->qualifier.data : column->label.name,
                                err->message),
                arena, err));
        }
    }
    return ROWMILL_OK;
}

static rowmill_status encode_cells(void *context, uint32_t column, unsigned worker,
                                   rm_vector *values, rm_verdicts *verdicts, rm_arena *arena,
                                   rowmill_error *err)
{
    const rm_import_plan *plan = context;
    rm_builder cells = {0};
    rowmill_status status =
        build_cells(plan, column - plan->first_cell, worker, values, verdicts, arena, &cells, err);

    if (status == ROWMILL_OK)
        status = rm_builder_copy(&cells, arena, values, err);
    rm_builder_free(&cells);
    return status;
}

/* Has the layout record the schemas that a declared column's cells will be written in. */
static rowmill_status record_writers(rm_import_plan *plan, uint32_t id, rowmill_error *err)
{
    const rm_column *column = id == RM_NO_COLUMN ? NULL : rm_layout_column(plan->layout, id);
    rm_cell_encoder *encoder;
    rm_layout *edited;

    if (!column || column->inferred)
        return ROWMILL_OK;
    RM_TRY(rm_cell_encoder_open(plan->layout, column, NULL, &encoder, &edited, err));
    rm_cell_encoder_close(encoder);
    if (edited) {
        rm_layout_release(plan->layout);
        plan->layout = edited;
    }
    return ROWMILL_OK;
}

static rowmill_status take_as_cells(void *context, uint32_t column, unsigned worker,
                                    rm_vector *values, rm_verdicts *verdicts, rm_arena *arena,
                                    rowmill_error *err)
{
    (void)context, (void)column, (void)worker, (void)verdicts, (void)arena, (void)err;
    values->type = RM_TYPE_AVRO;
    return ROWMILL_OK;
}

/* Only cells that name their schema can be packed, so a new column is made for such. */
static bool can_pack(const rm_import_planner *self, const rm_column *column,
                     const rm_wanted *wanted)
{
    return self->job->packed_field && wanted->type == RM_TYPE_BYTES &&
           strcmp(field_name(self, wanted), self->job->packed_field) == 0 &&
           (!column ||
            (column->type == RM_TYPE_AVRO && rm_schema_set_has(&column->writers, RM_TYPE_BYTES) &&
             rm_schema_set_has(&column->recorded, RM_TYPE_BYTES)));
}

/* Says how a field is to be read, given what its column holds. */
static void choose_reading(const rm_import_planner *self, rm_cell_plan *cell, rm_wanted *wanted)
{
    rm_import_plan *plan = self->plan;
    const rm_column *column =
        cell->id == RM_NO_COLUMN ? NULL : rm_layout_column(plan->layout, cell->id);

    wanted->context = plan;
    if ((wanted->takes_packed = can_pack(self, column, wanted))) {
        wanted->finish = take_as_cells;
    } else if (column && !column->inferred && !column->counter &&
               (column->type == RM_TYPE_AVRO ||
                !rm_schema_set_has(&column->writers, column->type))) {
        cell->is_encoded = wanted->keeps_json = true;
        wanted->type = RM_TYPE_STRING;
        wanted->finish = encode_cells;
    } else if (wanted->type == RM_TYPE_NULL && column && !column->inferred) {
        wanted->type = column->type;
    } else if (wanted->type == RM_TYPE_NULL) {
        wanted->reading = RM_READ_INFERRED;
        if (column && column->type != RM_TYPE_NULL)
            wanted->allowed = 1U << column->type;
        if (column && column->type >= RM_TYPE_INT && column->type < RM_TYPE_DOUBLE)
            wanted->allowed |=
                1U << RM_TYPE_DOUBLE | (column->type == RM_TYPE_INT ? 1U << RM_TYPE_LONG : 0);
    }
}

/* Whether a double holds each of the column's stored longs exactly. */
static rowmill_status fits_doubles(const rm_import_planner *self, uint32_t id, bool *fits,
                                   rowmill_error *err)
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

/* An integer prints as it was written, and so can become text; a double or a boolean need not. */
static rowmill_status can_widen(const rm_import_planner *self, const rm_column *column,
                                rm_wanted *wanted, bool *can, rowmill_error *err)
{
    const rm_type from = column->type;

    *can = column->inferred && from != RM_TYPE_AVRO &&
           (from == RM_TYPE_NULL || wanted->type == RM_TYPE_AVRO ||
            (rm_type_is_integer(from) && wanted->type > from && wanted->type != RM_TYPE_FLOAT) ||
            (from == RM_TYPE_FLOAT && wanted->type == RM_TYPE_DOUBLE) ||
            (from == RM_TYPE_STRING && wanted->type == RM_TYPE_BYTES));
    if (!*can || from != RM_TYPE_LONG || wanted->type != RM_TYPE_DOUBLE)
        return ROWMILL_OK;
    self->plan->checked_cells = true;
    RM_TRY(fits_doubles(self, column->label.id, can, err));
    if (!*can && wanted->reading == RM_READ_INFERRED) {
        wanted->type = RM_TYPE_STRING;
        *can = true;
    }
    return ROWMILL_OK;
}

static const char *type_label(rm_type type)
{
    return type == RM_TYPE_AVRO ? "JSON" : rm_type_name(type);
}

static rowmill_status set_type(const rm_import_planner *self, rm_column *column, rm_type type,
                               rowmill_error *err)
{
    rm_layout *layout = self->plan->layout;
    const rm_schema *schema;
    uint32_t number;

    if (type != RM_TYPE_AVRO)
        return type == RM_TYPE_NULL ? ROWMILL_OK : rm_column_set_type(layout, column, type, err);
    /* Without a reader, each cell is read by its own schema. Text and doubles may still be stored
     * as the integers that the column once held, so those are rewritten first. */
    self->plan->rewrites |= column->type == RM_TYPE_STRING || column->type == RM_TYPE_DOUBLE ||
                            column->type == RM_TYPE_BYTES;
    RM_TRY(rm_schema_parse(rm_text(RM_JSON_SCHEMA), self->arena, &schema, err));
    RM_TRY(rm_layout_add_schema(layout, schema, &number, err));
    column->type = RM_TYPE_AVRO;
    column->default_reader = RM_NO_SCHEMA;
    column->readers = column->writers = (rm_schema_set){0};
    RM_TRY(rm_schema_set_add(layout, &column->writers, number, err));
    return rm_schema_set_add(layout, &column->recorded, number, err);
}

static rowmill_status widen(const rm_import_planner *self, rm_column *column, rm_wanted *wanted,
                            rowmill_error *err)
{
    const char *name = field_name(self, wanted), *had = type_label(column->type),
               *table = self->table->name;
    const rm_type brought = wanted->type;
    bool can;

    RM_TRY(can_widen(self, column, wanted, &can, err));
    if (!can && (wanted->reading == RM_READ_DECLARED || !wanted->culprit))
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "field \"%s\" is of type %s, but its column in table \"%s\" holds %s "
                       "values, which cannot change to that; import into a new table",
                       name, type_label(wanted->type), table, had);
    if (!can)
        return rm_fail(
            err, ROWMILL_BAD_DATA,
            "%s: \"%s\" in field \"%s\" is not a %s, as the values in table \"%s\" are; mend it, "
            "or give --types=%s:%s with --max-rejects to set such records aside",
            wanted->culprit_place, wanted->culprit, name, had, table, name, had);
    if (column->type != RM_TYPE_NULL)
        RM_PUSH(self->plan->notes, self->plan->note_count, self->arena,
                rm_arena_printf(
                    self->arena, "column \"%s\" was widened from %s to %s%s%s", name, had,
                    type_label(wanted->type),
                    wanted->culprit ? " by "
                    : wanted->type != brought
                        ? ": the input has fractions, and a stored long is too large for a double"
                        : "",
                    wanted->culprit ? wanted->culprit_place : ""));
    column->inferred = wanted->reading == RM_READ_INFERRED;
    return set_type(self, column, wanted->type, err);
}

static rowmill_status add_column(const rm_import_planner *self, rm_cell_plan *cell,
                                 const rm_wanted *wanted, rowmill_error *err)
{
    rm_layout *layout = self->plan->layout;
    rm_family *family = rm_find_family(layout, rm_text(cell->family));
    uint32_t count;
    rm_column *column;

    /* Spreadsheets leave empty columns at the side. */
    if (rm_input_fields(self->input, &count)[wanted->field].unnamed && wanted->type == RM_TYPE_NULL)
        return ROWMILL_OK;
    if (!layout->inferred || layout->group_count == 0)
        return rm_fail(err, ROWMILL_BAD_DATA, "table \"%s\" has no place for field \"%s\"",
                       self->table->name, field_name(self, wanted));
    if (!family)
        RM_TRY(
            rm_layout_add_family(layout, layout->groups[0].label.id, cell->family, &family, err));
    RM_TRY(rm_layout_add_column(layout, family->label.id, cell->name, RM_TYPE_NULL, &column, err));
    column->inferred = wanted->reading == RM_READ_INFERRED;
    cell->id = column->label.id;
    RM_TRY(set_type(self, column, wanted->type, err));
    if (wanted->takes_packed)
        column->type = RM_TYPE_AVRO;
    return ROWMILL_OK;
}

static rowmill_status settle_cell(const rm_import_planner *self, rm_cell_plan *cell,
                                  rm_wanted *wanted, rowmill_error *err)
{
    rm_import_plan *plan = self->plan;
    rm_column *column = cell->id == RM_NO_COLUMN ? NULL : rm_layout_column(plan->layout, cell->id);

    /* Text goes into a column of bytes or JSON as it is. */
    if (column && column->inferred && !wanted->takes_packed && rm_type_is_text(wanted->type) &&
        column->type > wanted->type)
        wanted->type = column->type;
    if (!column)
        RM_TRY(add_column(self, cell, wanted, err));
    else if (!cell->is_encoded && !wanted->takes_packed && column->type != wanted->type)
        RM_TRY(widen(self, column, wanted, err));
    if (cell->id == RM_NO_COLUMN)
        return ROWMILL_OK;
    if (wanted->type == RM_TYPE_AVRO) {
        cell->json_schema = rm_layout_column(plan->layout, cell->id)->writers.numbers[0];
        wanted->finish = encode_cells;
    }
    for (cell->place = cell->qualifier.data ? 0 : plan->id_count;
         cell->place < plan->id_count && plan->ids[cell->place] != cell->id;)
        cell->place++;
    plan->ids[cell->place] = cell->id;
    plan->id_count += cell->place == plan->id_count;
    return ROWMILL_OK;
}

rowmill_status rm_settle_columns(const rm_import_planner *self, rowmill_error *err)
{
    rm_import_plan *plan = self->plan;
    rm_wanted *wanted = plan->wanted + plan->first_cell;
    const size_t encoders = (size_t)self->table->runtime->threads * plan->cell_count;

    RM_NEW(plan->ids, self->arena, plan->cell_count);
    RM_NEW_ZERO(plan->encoders, self->arena, encoders);
    plan->encoder_count = encoders;
    for (uint32_t c = 0; c < plan->cell_count; c++)
        RM_TRY(record_writers(plan, plan->cells[c].id, err));
    for (uint32_t c = 0; c < plan->cell_count; c++)
        choose_reading(self, &plan->cells[c], &wanted[c]);
    RM_TRY(rm_input_plan(self->input, plan->wanted, plan->first_cell + plan->cell_count,
                         !self->job->drops_unmapped, err));
    for (uint32_t c = 0; c < plan->cell_count; c++)
        RM_TRY(settle_cell(self, &plan->cells[c], &wanted[c], err));
    RM_TRY(rm_settle_arrow_types(self, err));
    if (!self->base || !rm_layout_equal(plan->layout, self->base->layout))
        return ROWMILL_OK;
    /* The encoders so far refer to the copy. */
    rm_import_plan_free(plan);
    plan->layout = rm_layout_hold(self->base->layout);
    return ROWMILL_OK;
}

void rm_import_plan_free(rm_import_plan *plan)
{
    for (size_t e = 0; e < plan->encoder_count; e++) {
        rm_cell_encoder_close(plan->encoders[e]);
        plan->encoders[e] = NULL;
    }
    rm_layout_release(plan->layout);
    plan->layout = NULL;
}
