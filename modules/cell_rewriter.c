/* Re-encodes the versions of a column, or of a family, by rules from one Avro schema to another. */
#include "ties.h"

#include <stdio.h>

#define SPEC_SETTING "org.kiji.mapreduce.pivot.KijiCellRewriter.spec"

typedef struct rule {
    const char *from, *to;
} rule;

typedef struct rewriting {
    const char *reader; /* that every cell is turned into first, or NULL */
    size_t count;
    rule rules[];
} rewriting;

typedef struct state {
    rm_ties ties;
    int64_t changed; /* of the ties */
} state;

static const char *terminated(rowmill_task *task, rowmill_bytes text)
{
    char *copy = rowmill_alloc(task, text.size + 1);
    return copy ? memcpy(copy, text.data, text.size) : "";
}

/* In a spec, a schema is JSON, or a string that holds JSON or the name of a primitive. */
static const char *schema_of(rowmill_task *task, rowmill_value given)
{
    return rowmill_convert(task, SPEC_SETTING, &given, ROWMILL_STRING)
               ? rowmill_normal_schema(task, terminated(task, given.text))
               : NULL;
}

static const char *next_schema(const rewriting *how, const char *schema)
{
    for (size_t r = 0; r < how->count; r++)
        if (strcmp(how->rules[r].from, schema) == 0)
            return how->rules[r].to;
    return NULL;
}

static rowmill_status add_rule(rowmill_task *task, rewriting *how, const rowmill_value pair[2])
{
    const rule added = {schema_of(task, pair[0]), schema_of(task, pair[1])};

    if (!added.from || !added.to)
        return rowmill_fail(task, "a rule goes from one schema to another");
    if (next_schema(how, added.from))
        return rowmill_fail(task, "two rules start from %s", added.from);
    for (const char *at = added.to; at; at = next_schema(how, at))
        if (strcmp(at, added.from) == 0)
            return rowmill_fail(task, "the rules lead from %s back to it", added.from);
    how->rules[how->count++] = added;
    return ROWMILL_OK;
}

static rowmill_status read_spec(rowmill_task *task, rowmill_part *part, rowmill_value spec)
{
    const rowmill_value column = rowmill_member(spec, "column"),
                        rules = rowmill_member(spec, "rules"),
                        reader = rowmill_member(spec, "reader_schema");
    const size_t count = rules.type == ROWMILL_OBJECT ? rules.list.count / 2 : 0;
    rewriting *how = rowmill_alloc(task, sizeof *how + count * sizeof(rule));
    rowmill_status status = ROWMILL_OK;

    if (!how)
        return ROWMILL_NO_MEMORY;
    if (column.type != ROWMILL_STRING || (count == 0 && reader.type == ROWMILL_NULL))
        return rowmill_fail(task, SPEC_SETTING " takes {\"column\": NAME, \"rules\": {FROM: TO}}");
    how->reader = schema_of(task, reader);
    for (size_t r = 0; r < count && status == ROWMILL_OK; r++)
        status = add_rule(task, how, rules.list.items + 2 * r);
    part->context = how;
    return status == ROWMILL_OK ? rowmill_request_input(task, part, terminated(task, column.text))
                                : status;
}

static rowmill_status configure(rowmill_task *task, rowmill_part *part)
{
    const char *text = rowmill_setting(task, SPEC_SETTING, NULL);

    if (text) {
        rowmill_value spec = rowmill_string(text);
        rowmill_convert(task, SPEC_SETTING, &spec, ROWMILL_OBJECT);
        return read_spec(task, part, spec);
    }
    const rowmill_value column = rowmill_string(rowmill_required_setting(task, "rewrite.column"));
    const rowmill_value members[] = {
        rowmill_string("column"), column, rowmill_string("reader_schema"),
        rowmill_string(rowmill_required_setting(task, "rewrite.schema"))};
    return read_spec(task, part, (rowmill_value){.type = ROWMILL_OBJECT, .list = {members, 4}});
}

/* A write replaces all versions at its timestamp, so if one of them has changed, all are
 * written. */
static rowmill_status write_ties(rowmill_task *task, state *self)
{
    rowmill_write write = {.kind = ROWMILL_PUT_AT};
    rm_ties *ties = &self->ties;
    rowmill_status status = rowmill_count(task, "CELLS_PROCESSED", (int64_t)ties->count);

    if (status == ROWMILL_OK)
        status = rowmill_count(task, "CELLS_REWRITTEN", self->changed);
    if (self->changed) {
        const rowmill_cell *cell = &ties->items[0].cell;
        const size_t size = strlen(cell->family) + cell->qualifier.size + 2;
        char *column = rowmill_alloc(task, size);
        if (!column)
            return ROWMILL_NO_MEMORY;
        if (memchr(cell->qualifier.data, '\0', cell->qualifier.size))
            return rowmill_fail(task, "a qualifier with a NUL cannot be written");
        snprintf(column, size, "%s:%.*s", cell->family, (int)cell->qualifier.size,
                 cell->qualifier.data);
        write.column = column;
        write.key = rowmill_entity_of_row(task);
        write.timestamp = cell->timestamp;
    }
    for (size_t t = self->changed ? ties->count : 0; t-- > 0 && status == ROWMILL_OK;) {
        write.value = ties->items[t].cell.value;
        write.schema = ties->items[t].schema;
        status = rowmill_write_cell(task, &write);
    }
    ties->count = 0;
    self->changed = 0;
    return status;
}

static rowmill_status hold_rewritten(rowmill_task *task, state *self, rowmill_cell cell)
{
    const rewriting *how = task->context;
    const bool is_null = cell.value.type == ROWMILL_NULL;
    const char *const written = is_null ? NULL : rowmill_cell_as_written(task, &cell.value);
    const char *schema = written;

    for (const char *next = !written      ? NULL
                            : how->reader ? how->reader
                                          : next_schema(how, schema);
         next; next = next_schema(how, schema)) {
        if (!rowmill_resolve(task, schema, next, &cell.value))
            return ROWMILL_BAD_DATA;
        schema = next;
    }
    self->changed += written && strcmp(schema, written) != 0;
    return rm_ties_hold(task, &self->ties, &cell, schema);
}

static rowmill_status rewrite_cells(rowmill_task *task)
{
    rowmill_status status = rowmill_select(task, 0);
    state *self = task->state;
    rowmill_cell cell;

    while (status == ROWMILL_OK && rowmill_next_cell(task, &cell)) {
        if (!rm_ties_match(&self->ties, &cell))
            status = write_ties(task, self);
        if (status == ROWMILL_OK)
            status = hold_rewritten(task, self, cell);
    }
    return status == ROWMILL_OK ? write_ties(task, self) : status;
}

static rowmill_status cleanup(rowmill_task *task)
{
    rm_ties_free(&((state *)task->state)->ties);
    return ROWMILL_OK;
}

const rowmill_part rm_cell_rewriter = {.kind = ROWMILL_PIVOTER,
                                       .max_versions = ROWMILL_ALL_VERSIONS,
                                       .pure = true,
                                       .state_size = sizeof(state),
                                       .configure = configure,
                                       .run = rewrite_cells,
                                       .cleanup = cleanup};
