#include "support/model.h"

#include <stdlib.h>

const model_column model_columns[MODEL_COLUMNS] = {
    [COLUMN_TEXT] = {"info", "text", 0, true, false},
    [COLUMN_NUMBER] = {"info", "number", 0, false, false},
    [COLUMN_COUNTER] = {"info", "counter", 0, false, true},
    [COLUMN_SPARE] = {"info", "spare", 0, false, false},
    [COLUMN_OUTPUT] = {"more", "output", 1, true, false},
    [COLUMN_NOTE] = {"more", "note", 1, true, false},
    [COLUMN_TAGS] = {"tags", NULL, 1, true, false},
    [COLUMN_HITS] = {"hits", NULL, 0, false, true},
};
const char *const model_qualifiers[MODEL_QUALIFIERS] = {"a", "ab", "b"};

static void *need(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

void model_begin(model *self, const model_state *from, int64_t now)
{
    self->next = from ? *from : self->next;
    self->next.time = now;
    self->next.rows = need(rm_arena_zero(&self->arena, self->entities * sizeof(model_row)));
    if (from)
        memcpy(self->next.rows, from->rows, self->entities * sizeof(model_row));
    self->first_order = ++self->order;
}

static void append(model *self, model_row *row, model_version version)
{
    row->versions =
        need(rm_arena_extend(&self->arena, row->versions, row->count, sizeof *row->versions));
    row->versions[row->count++] = version;
}

static model_row *own_row(model *self, size_t entity)
{
    model_row *row = &self->next.rows[entity];
    const model_row shared = *row;

    if (row->born == self->first_order)
        return row;
    *row = (model_row){.born = self->first_order};
    for (size_t v = 0; v < shared.count; v++)
        append(self, row, shared.versions[v]);
    return row;
}

void model_add(model *self, size_t entity, model_version version)
{
    version.order = ++self->order;
    append(self, own_row(self, entity), version);
}

static bool is_in(const model_version *version, model_cell cell)
{
    return version->column == cell.column &&
           (cell.qualifier == MODEL_ANY || version->qualifier == cell.qualifier);
}

void model_remove(model *self, model_cell cell, int64_t least, int64_t most, bool earlier_only)
{
    model_row *row = own_row(self, cell.entity);
    size_t kept = 0;

    for (size_t v = 0; v < row->count; v++) {
        const model_version version = row->versions[v];
        if (!is_in(&version, cell) || version.time < least || version.time > most ||
            (earlier_only && version.order > self->first_order))
            row->versions[kept++] = version;
    }
    row->count = kept;
}

void model_remove_latest(model *self, model_cell cell)
{
    model_row *row = own_row(self, cell.entity);
    model_version *newest = (model_version *)model_newest(&self->next, cell, self->next.time);

    if (newest)
        memmove(newest, newest + 1,
                (size_t)(row->versions + --row->count - newest) * sizeof *newest);
}

static int compare_versions(const void *first, const void *second)
{
    const model_version *a = first, *b = second;

    if (a->column != b->column || a->qualifier != b->qualifier)
        return a->column != b->column ? a->column - b->column : a->qualifier - b->qualifier;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time)
                              : (a->order < b->order) - (a->order > b->order);
}

/* A marker goes by the most generous of the groups. */
static uint32_t limit_of(const uint32_t *limits, int column)
{
    return column == MODEL_MARKER ? RM_MAX(limits[0], limits[1])
                                  : limits[model_columns[column].group];
}

bool model_is_alive(const model_state *state, const model_version *version, int64_t now)
{
    return version->time >= now - (int64_t)limit_of(state->ttl_seconds, version->column) * 1000;
}

static void settle(const model_state *state, model_row *row)
{
    size_t kept = 0, rank = 0;

    if (row->count > 1)
        qsort(row->versions, row->count, sizeof *row->versions, compare_versions);
    for (size_t v = 0; v < row->count; v++) {
        const model_version version = row->versions[v];
        const bool is_cell = version.column != MODEL_MARKER;
        const uint32_t most = is_cell && model_columns[version.column].is_counter
                                  ? 1
                                  : limit_of(state->max_versions, version.column);

        if (!kept ||
            !is_in(&row->versions[kept - 1], (model_cell){0, version.column, version.qualifier}))
            rank = 0;
        if (rank++ < most && model_is_alive(state, &version, state->time) &&
            (!is_cell || state->exists[version.column]))
            row->versions[kept++] = version;
    }
    row->count = kept;
}

void model_enforce_limits(model *self)
{
    for (size_t e = 0; e < self->entities; e++)
        settle(&self->next, own_row(self, e));
}

void model_commit(model *self, uint64_t commit)
{
    for (size_t e = 0; e < self->entities; e++)
        if (self->next.rows[e].born == self->first_order)
            settle(&self->next, &self->next.rows[e]);
    self->next.commit = commit;
    self->present = self->next;
    /* A step that changes nothing need not make a commit. */
    if (self->past_count && self->past[self->past_count - 1].commit == commit)
        return;
    self->past =
        need(rm_arena_extend(&self->arena, self->past, self->past_count, sizeof *self->past));
    self->past[self->past_count++] = self->next;
}

const model_version *model_newest(const model_state *state, model_cell cell, int64_t now)
{
    const model_row *row = &state->rows[cell.entity];
    const model_version *newest = NULL;

    for (const model_version *version = row->versions;
         row->count && version < row->versions + row->count; version++)
        if (is_in(version, cell) && model_is_alive(state, version, now) &&
            (!newest || compare_versions(version, newest) < 0))
            newest = version;
    return newest;
}
