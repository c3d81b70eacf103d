/* The steps of a round that write cells. */
#include "support/rounds.h"

#include <inttypes.h>
#include <stdio.h>

#define MOST_WRITES 6

size_t round_pick_entity(test_round *self)
{
    const size_t count = self->model.entities;

    return round_pick(self, 2) ? round_pick(self, count) : round_pick(self, 2) * (count / 2);
}

int64_t round_pick_time(test_round *self)
{
    return self->fs->now + ((int64_t)round_pick(self, 9) - 6) * 1000;
}

int round_pick_column(test_round *self, const model_state *state)
{
    for (;;) {
        const int column = round_pick(self, 3) ? (int)round_pick(self, MODEL_COLUMNS) : COLUMN_TEXT;
        if (state->exists[column])
            return column;
    }
}

const char *round_column_name(test_round *self, const model_state *state, int column, int qualifier)
{
    const model_column *own = &model_columns[column];

    if (column == COLUMN_TEXT)
        return rm_arena_printf(&self->scratch, "info:text%u", state->renames);
    if (!own->name && qualifier == MODEL_ANY)
        return own->family;
    return rm_arena_printf(&self->scratch, "%s:%s", own->family,
                           own->name ? own->name : model_qualifiers[qualifier]);
}

model_version round_pick_value(test_round *self, int column, int qualifier, int64_t time)
{
    const bool is_wide = column == COLUMN_NUMBER && self->model.next.widenings;

    return (model_version){
        .column = column,
        .qualifier = qualifier,
        .time = time,
        .value = ++self->values + (is_wide ? (int64_t)1 << 40 : 0),
        .padding = model_columns[column].is_text ? round_pick(self, self->shape.padding + 1) : 0};
}

rowmill_value round_value(test_round *self, const model_version *version)
{
    if (version->value == MODEL_NULL)
        return (rowmill_value){0};
    if (!model_columns[version->column].is_text)
        return rowmill_long(version->value);
    char *text = rm_arena_alloc(&self->scratch, 24 + version->padding);
    const size_t size = (size_t)sprintf(text, "v%" PRId64, version->value);
    memset(text + size, '-', version->padding);
    return rowmill_text(ROWMILL_STRING, text, size + version->padding);
}

void round_commit(test_round *self)
{
    rm_snapshot *head;

    assert_ok(rm_table_snapshot(&self->table->table, &head, ERR));
    const uint64_t commit = head->position.commit;
    rm_snapshot_release(head);
    model_commit(&self->model, commit);
    rm_put_format(&self->diary, " -> commit %" PRIu64 "\n", commit);
}

static int pick_qualifier(test_round *self, int column)
{
    return model_columns[column].name ? 0 : (int)round_pick(self, MODEL_QUALIFIERS);
}

typedef struct planned_write {
    model_cell cell;
    model_version version;
    enum { ONE_CELL, WHOLE_FAMILY, WHOLE_ROW } reach;
    int64_t total;
} planned_write;

static rowmill_write_kind pick_kind(test_round *self, int column)
{
    static const rowmill_write_kind kinds[] = {
        ROWMILL_PUT,    ROWMILL_PUT,           ROWMILL_PUT,          ROWMILL_PUT,
        ROWMILL_PUT_AT, ROWMILL_PUT_AT,        ROWMILL_PUT_AT,       ROWMILL_PUT_AT,
        ROWMILL_DELETE, ROWMILL_DELETE_UPTO,   ROWMILL_DELETE_AT,    ROWMILL_DELETE_AT,
        ROWMILL_CHECK,  ROWMILL_DELETE_LATEST, ROWMILL_DELETE_LATEST};
    const rowmill_write_kind kind = kinds[round_pick(self, RM_COUNT(kinds))];

    /* These look at the versions that a cell has, which a running producer's output is not yet. */
    if (self->deleted_upto && column == COLUMN_OUTPUT &&
        (kind == ROWMILL_PUT_AT || kind == ROWMILL_DELETE_AT || kind == ROWMILL_DELETE_LATEST))
        return ROWMILL_DELETE;
    return kind == ROWMILL_PUT_AT && model_columns[column].is_counter ? ROWMILL_INCREMENT : kind;
}

/* Returns false for a check that should fail. */
static bool plan_write(test_round *self, model_cell cell, planned_write *plan, rowmill_write *write)
{
    const model_state *state = &self->model.next;
    const model_version *newest = model_newest(state, cell, state->time);
    const rowmill_write_kind kind = pick_kind(self, cell.column);
    const int64_t time = kind == ROWMILL_PUT || kind == ROWMILL_INCREMENT ? state->time
                         : newest && round_pick(self, 3) == 0 && !newest->produced
                             ? newest->time
                             : round_pick_time(self);
    const bool holds = kind != ROWMILL_CHECK || round_pick(self, 4);

    *plan = (planned_write){cell, round_pick_value(self, cell.column, cell.qualifier, time),
                            ONE_CELL, 0};
    if (kind == ROWMILL_DELETE || kind == ROWMILL_DELETE_UPTO)
        plan->reach = round_pick(self, 3);
    if (kind == ROWMILL_CHECK && holds)
        plan->version = newest ? *newest : (model_version){.value = MODEL_NULL};
    else if (kind == ROWMILL_CHECK && model_columns[cell.column].is_counter)
        plan->version.value = -2;
    else if (cell.column == COLUMN_NOTE && kind <= ROWMILL_PUT_AT && round_pick(self, 3) == 0)
        plan->version.value = MODEL_NULL;
    *write =
        (rowmill_write){.kind = kind,
                        .key = self->entities[cell.entity].key,
                        .column = plan->reach == WHOLE_ROW ? NULL
                                  : plan->reach == WHOLE_FAMILY
                                      ? model_columns[cell.column].family
                                      : round_column_name(self, state, cell.column, cell.qualifier),
                        .value = round_value(self, &plan->version),
                        .timestamp = time,
                        .total = &plan->total};
    rm_put_format(&self->diary, " [kind %d, (%s) %s @%" PRId64 " %" PRId64 "]", kind,
                  self->entities[cell.entity].fields, write->column ? write->column : "row", time,
                  plan->version.value);
    return holds;
}

static void apply_delete(model *mirror, const planned_write *plan, int64_t least, int64_t most)
{
    if (plan->reach == ONE_CELL)
        model_remove(mirror, plan->cell, least, most, false);
    for (int c = 0; plan->reach != ONE_CELL && c <= MODEL_MARKER; c++)
        if (plan->reach == WHOLE_ROW ||
            (c != MODEL_MARKER &&
             strcmp(model_columns[c].family, model_columns[plan->cell.column].family) == 0))
            model_remove(mirror, (model_cell){plan->cell.entity, c, MODEL_ANY}, least, most, false);
}

static void apply_write(model *mirror, rowmill_write_kind kind, planned_write *plan)
{
    const int64_t time = plan->version.time;

    if (kind == ROWMILL_INCREMENT) {
        const model_version *old = model_newest(&mirror->next, plan->cell, time);
        plan->version.value += old ? old->value : 0;
        assert_int_equal(plan->total, plan->version.value);
    }
    if (kind == ROWMILL_PUT_AT)
        model_remove(mirror, plan->cell, time, time, true);
    else if (kind <= ROWMILL_INCREMENT && model_columns[plan->cell.column].is_counter)
        model_remove(mirror, plan->cell, 0, INT64_MAX, false);
    if (kind <= ROWMILL_INCREMENT)
        model_add(mirror, plan->cell.entity, plan->version);
    else if (kind <= ROWMILL_DELETE_AT)
        apply_delete(mirror, plan, kind == ROWMILL_DELETE_AT ? time : 0,
                     kind == ROWMILL_DELETE ? INT64_MAX : time);
}

static void note_deleted_output(test_round *self, rowmill_write_kind kind,
                                const planned_write *plan)
{
    const int64_t time = kind == ROWMILL_DELETE ? INT64_MAX : plan->version.time;

    if (self->deleted_upto && (kind == ROWMILL_DELETE || kind == ROWMILL_DELETE_UPTO) &&
        (plan->reach == WHOLE_ROW || plan->cell.column == COLUMN_OUTPUT ||
         (plan->reach == WHOLE_FAMILY && plan->cell.column == COLUMN_NOTE)))
        self->deleted_upto[plan->cell.entity] = RM_MAX(self->deleted_upto[plan->cell.entity], time);
}

void round_write(test_round *self)
{
    const size_t count = round_pick(self, 2) ? 1 : 1 + round_pick(self, MOST_WRITES);
    model *mirror = &self->model;
    planned_write plans[MOST_WRITES];
    rowmill_write writes[MOST_WRITES];
    bool hold = true, applied;
    model_cell cell = {0};

    model_begin(mirror, &mirror->present, self->fs->now);
    rm_put_text(&self->diary, "write");
    for (size_t w = 0; w < count; w++) {
        if (w == 0 || round_pick(self, 2)) {
            cell = (model_cell){round_pick_entity(self), round_pick_column(self, &mirror->next), 0};
            cell.qualifier = pick_qualifier(self, cell.column);
        }
        hold &= plan_write(self, cell, &plans[w], &writes[w]);
    }
    assert_ok(rowmill_table_write(self->table, writes, count, &applied, ERR));
    assert_int_equal(applied, hold);
    for (size_t w = 0; hold && w < count; w++)
        if (writes[w].kind == ROWMILL_DELETE_LATEST)
            model_remove_latest(mirror, plans[w].cell);
    for (size_t w = 0; hold && w < count; w++) {
        apply_write(mirror, writes[w].kind, &plans[w]);
        note_deleted_output(self, writes[w].kind, &plans[w]);
    }
    round_commit(self);
}

typedef struct import_plan {
    model_cell fields[MODEL_COLUMNS];
    size_t field_count;
    bool has_times, has_gaps;
    rm_buffer text;
} import_plan;

static void add_header(test_round *self, import_plan *plan)
{
    for (const char *const *name = self->key_fields; *name; name++)
        rm_put_format(&plan->text, "%s%s", name == self->key_fields ? "" : ",", *name);
    rm_put_text(&plan->text, plan->has_times ? ",at" : "");
    for (int c = 0; c < MODEL_COLUMNS; c++) {
        if (!self->model.next.exists[c] || model_columns[c].is_counter || c == COLUMN_OUTPUT ||
            round_pick(self, c == COLUMN_TEXT ? 5 : 2) == 0)
            continue;
        const int qualifier = pick_qualifier(self, c);
        plan->fields[plan->field_count++] = (model_cell){0, c, qualifier};
        rm_put_format(&plan->text, ",%s", round_column_name(self, &self->model.next, c, qualifier));
    }
    rm_put_byte(&plan->text, '\n');
}

static void add_record(test_round *self, import_plan *plan, size_t entity)
{
    const int64_t time = plan->has_times ? round_pick_time(self) : self->fs->now;
    const rm_arena_mark mark = rm_arena_save(&self->scratch);
    bool has_value = false, has_null_column = false, has_column_value = false;

    rm_put_text(&plan->text, self->entities[entity].fields);
    if (plan->has_times)
        rm_put_format(&plan->text, ",%" PRId64, time);
    for (const model_cell *field = plan->fields; field < plan->fields + plan->field_count;
         field++) {
        model_version version = round_pick_value(self, field->column, field->qualifier, time);

        version.value = plan->has_gaps && round_pick(self, 3) == 0 ? MODEL_NULL : version.value;
        const rowmill_value value = round_value(self, &version);
        rm_put_byte(&plan->text, ',');
        if (value.type == ROWMILL_STRING)
            rm_put_bytes(&plan->text, value.text);
        else if (value.type == ROWMILL_LONG)
            put_value(&plan->text, value);
        has_value |= value.type != ROWMILL_NULL;
        if (model_columns[field->column].name)
            *(value.type == ROWMILL_NULL ? &has_null_column : &has_column_value) = true;
        model_add(&self->model, entity, version);
    }
    /* Cells of map families are writes of their own, so the rest may be one without values. */
    if (!has_value || (has_null_column && !has_column_value))
        model_add(&self->model, entity, (model_version){.column = MODEL_MARKER, .time = time});
    rm_put_byte(&plan->text, '\n');
    rm_arena_rewind(&self->scratch, mark);
}

void round_import(test_round *self)
{
    import_plan plan = {.has_times = round_pick(self, 2), .has_gaps = round_pick(self, 2)};
    const rowmill_import_options options = {.size = sizeof options,
                                            .paths = (const char *[]){"records.csv"},
                                            .path_count = 1,
                                            .timestamp = plan.has_times ? "at" : NULL,
                                            .force = true};
    const bool each_once = round_pick(self, 2) && self->model.entities <= self->shape.records;
    const size_t records =
        each_once ? self->model.entities : 1 + round_pick(self, self->shape.records);
    uint64_t stored;

    model_begin(&self->model, &self->model.present, self->fs->now);
    add_header(self, &plan);
    for (size_t r = 0; r < records; r++)
        add_record(self, &plan, each_once ? r : round_pick_entity(self));
    write_file(options.paths[0], rm_buffer_bytes(&plan.text));
    rm_put_format(&self->diary, "import of %zu\n%.*s", records, (int)RM_MIN(plan.text.size, 900),
                  plan.text.data);
    rm_buffer_free(&plan.text);
    assert_ok(rowmill_store_import(self->store, "t", &options, &stored, ERR));
    assert_int_equal(stored, records);
    round_commit(self);
}
