/* Steps in general: merge the layers, hide what cannot be seen, and fold to the newest values. */
#include "store/reader_state.h"

#include "data/sort.h"
#include "store/map_rows.h"

/* One step's work in progress. */
typedef struct merging {
    rm_reader *reader;
    rm_layer *layers;
    size_t layer_count;
    bool hiding;  /* the rules of visibility have to be applied */
    bool is_late; /* cells are loaded once the rows are in order */
    bool evident; /* every entity in the layers exists */
    rm_batch all; /* the layers, end to end */
    uint32_t *order;
    uint32_t count; /* of `order` */
    uint8_t *steps;
    uint32_t *entity_lengths;
    rm_entity_rows entities;
} merging;

/* Its keys then have codes if any repeats. */
static bool is_one_stretch(const merging *self)
{
    return self->layer_count == 1 && !self->layers->rows;
}

static rowmill_status load_all(merging *self, uint32_t place, rowmill_error *err)
{
    rm_vector *parts, *out = &self->all.columns[place];

    if (self->layer_count == 1)
        return rm_load_column(self->reader, self->layers, place, out, err);
    RM_NEW(parts, &self->reader->step, self->layer_count);
    for (size_t l = 0; l < self->layer_count; l++)
        RM_TRY(rm_load_column(self->reader, &self->layers[l], place, &parts[l], err));
    return rm_vector_concat(parts, self->layer_count, &self->reader->step, out, err);
}

/* Whether each of the rows from `first` up to `end` comes after a state of its entity. */
static bool is_covered(const merging *self, const uint8_t *states, uint32_t first, uint32_t end)
{
    bool has_state = false;

    for (uint32_t at = 0; at < self->count; at++) {
        const uint32_t row = self->order[at];
        has_state &= self->steps[at] != RM_NEW_ENTITY;
        if (!has_state && row >= first && row < end)
            return false;
        has_state |= states[row] != RM_ABSENT;
    }
    return true;
}

/* Like load_all, but leaves a layer's chunk unread if later runs have the newest of all its
 * cells. */
static rowmill_status load_newest(merging *self, uint32_t place, rowmill_error *err)
{
    rm_reader *reader = self->reader;
    uint32_t end = self->count;
    rm_vector *parts;
    uint8_t *states;

    RM_NEW(parts, &reader->step, self->layer_count);
    RM_NEW(states, &reader->step, self->count);
    memset(states, RM_ABSENT, self->count);
    for (size_t l = self->layer_count; l-- > 0;) {
        const uint32_t rows = rm_layer_rows(&self->layers[l]), first = end - rows;
        RM_TRY(is_covered(self, states, first, end)
                   ? rm_vector_blank(reader->tracks[place].type, rows, RM_ABSENT, &reader->step,
                                     &parts[l], err)
                   : rm_load_column(reader, &self->layers[l], place, &parts[l], err));
        for (uint32_t row = 0; row < rows; row++)
            states[first + row] = (uint8_t)rm_vector_state(&parts[l], row);
        end = first;
    }
    return rm_vector_concat(parts, self->layer_count, &reader->step, &self->all.columns[place],
                            err);
}

static rowmill_status load_cells(merging *self, rowmill_error *err)
{
    for (uint32_t c = RM_MARKER; c < self->all.width; c++)
        if (self->hiding || !self->evident || self->reader->tracks[c].requested)
            RM_TRY((self->is_late ? load_newest : load_all)(self, c, err));
    return ROWMILL_OK;
}

static rowmill_status load_layers(merging *self, rowmill_error *err)
{
    rm_reader *reader = self->reader;
    const rm_request *request = reader->request;
    const rm_layer *only = is_one_stretch(self) ? self->layers : NULL;
    const bool ages = !only || self->hiding;

    self->all.width = reader->width;
    RM_NEW_ZERO(self->all.columns, &reader->step, reader->width);
    if (only && !self->hiding && !reader->has_maps && !request->with_keys &&
        request->rows != RM_ROWS_ANYHOW)
        RM_TRY(rm_cursor_keys(only->cursor, only->first, only->count, false, &reader->step,
                              &self->all.columns[RM_KEYS], err));
    else
        RM_TRY(load_all(self, RM_KEYS, err));
    self->count = self->all.count = self->all.columns[RM_KEYS].count;
    for (uint32_t c = RM_TIMES; ages && c < RM_MARKER; c++)
        RM_TRY(load_all(self, c, err));
    return self->is_late ? ROWMILL_OK : load_cells(self, err);
}

/* Rows after the last one of a layer that continues must wait for that run's next block. */
static void stop_at_continuation(merging *self)
{
    for (size_t l = 0, end = 0; l < self->layer_count; l++) {
        end += self->layers[l].count;
        for (uint32_t at = 0; self->layers[l].continues && at < self->count; at++)
            if (self->order[at] == end - 1)
                self->count = at + 1;
    }
    for (size_t l = 0, first = 0; l < self->layer_count; l++) {
        const uint32_t all = self->layers[l].count;
        for (uint32_t at = self->count; at < self->all.count; at++)
            self->layers[l].count -= self->order[at] - first < all;
        first += all;
    }
}

static void number_rows(uint32_t *order, uint32_t count)
{
    for (uint32_t row = 0; row < count; row++)
        order[row] = row;
}

static rowmill_status put_in_order(merging *self, rowmill_error *err)
{
    uint32_t *lengths;

    if (self->layer_count == 1) {
        RM_NEW(self->order, &self->reader->step, self->count);
        number_rows(self->order, self->count);
        return ROWMILL_OK;
    }
    RM_NEW(lengths, &self->reader->step, self->layer_count);
    for (size_t l = 0; l < self->layer_count; l++)
        lengths[l] = rm_layer_rows(&self->layers[l]);
    RM_TRY(rm_merge_rows(self->all.columns, 2, lengths, self->layer_count, &self->reader->step,
                         &self->order, err));
    if (self->reader->continues)
        stop_at_continuation(self);
    return ROWMILL_OK;
}

static rowmill_status find_steps(merging *self, rowmill_error *err)
{
    rm_reader *reader = self->reader;
    const rm_vector keys = self->all.columns[RM_KEYS];
    rowmill_bytes before = rm_buffer_bytes(&reader->last_key);
    uint8_t *steps;

    RM_NEW(steps, &reader->step, self->count);
    self->steps = steps;
    if (is_one_stretch(self) && !reader->has_maps) {
        steps[0] = reader->tracking && rm_equal(before, rm_vector_text(&keys, 0)) ? RM_SAME_KEY
                                                                                  : RM_NEW_ENTITY;
        if (!keys.codes)
            memset(steps + 1, RM_NEW_ENTITY, self->count - 1);
        for (size_t row = 1, count = keys.codes ? self->count : 0; row < count; row++)
            steps[row] = keys.codes[row] != keys.codes[row - 1] ? RM_NEW_ENTITY : RM_SAME_KEY;
        return ROWMILL_OK;
    }
    if (reader->has_maps)
        RM_NEW(self->entity_lengths, &reader->step, self->count);
    for (uint32_t row = 0; row < self->count; row++) {
        const rowmill_bytes key = rm_vector_text(&keys, self->order[row]);
        const size_t shared = rm_shared_prefix(before, key);

        steps[row] = shared == key.size && shared == before.size ? RM_SAME_KEY : RM_NEW_ENTITY;
        if (reader->has_maps) {
            const size_t length = rm_entity_length(reader->layout, key);
            self->entity_lengths[row] = (uint32_t)length;
            if (steps[row] && shared >= length && key.size > length &&
                (before.size == length || before.data[length] == 0))
                steps[row] = RM_NEW_KEY;
        }
        before = key;
    }
    if (!reader->tracking)
        steps[0] = reader->is_one_cell ? RM_NEW_KEY : RM_NEW_ENTITY;
    return ROWMILL_OK;
}

static rowmill_status list_entities(merging *self, rowmill_error *err)
{
    uint32_t *starts, *lengths = NULL, count = 1;

    RM_NEW(starts, &self->reader->step, self->count + 1);
    starts[0] = 0;
    for (uint32_t row = 1, rows = self->count; row < rows; row++) {
        starts[count] = row;
        count += self->steps[row] == RM_NEW_ENTITY;
    }
    starts[count] = self->count;
    if (self->entity_lengths)
        RM_NEW(lengths, &self->reader->step, count);
    for (uint32_t e = 0; lengths && e < count; e++)
        lengths[e] = self->entity_lengths[starts[e]];
    self->entities = (rm_entity_rows){self->order, starts, lengths, count};
    return ROWMILL_OK;
}

/* For one stretch of a headed block, in which no key repeats. It may leave the entities unset. */
static rowmill_status list_heads(merging *self, rowmill_error *err)
{
    const rm_vector keys = self->all.columns[RM_KEYS];
    rm_layer heads = *self->layers;
    uint32_t *starts, *lengths;

    RM_TRY(rm_pick_heads(self->reader, &heads, err));
    if (!heads.rows)
        return ROWMILL_OK;
    RM_NEW(starts, &self->reader->step, heads.picked + 1);
    RM_NEW(lengths, &self->reader->step, heads.picked);
    memcpy(starts, heads.rows, heads.picked * sizeof *starts);
    starts[heads.picked] = self->count;
    for (size_t e = 0, count = heads.picked; e < count; e++)
        lengths[e] = keys.ends[starts[e]] - keys.begins[starts[e]];
    self->entities = (rm_entity_rows){self->order, starts, lengths, heads.picked};
    return ROWMILL_OK;
}

static rowmill_status list_entities_with_maps(merging *self, rowmill_error *err)
{
    const rm_reader *reader = self->reader;
    rm_arena *arena = &self->reader->step;
    rm_vector *columns = self->all.columns, is_own = {.count = self->count};
    const size_t rows = self->count;
    const bool may_repeat = !is_one_stretch(self) || columns[RM_KEYS].codes;
    uint8_t *has_own;

    if (!may_repeat && self->layers->cursor->block->is_headed && rows == self->layers->count)
        RM_TRY(list_heads(self, err));
    if (self->entities.starts)
        return ROWMILL_OK;
    RM_NEW_ZERO(has_own, arena, rows);
    for (uint32_t c = RM_FIRST_CELL; c < reader->width; c++) {
        const uint8_t *states = reader->tracks[c].is_map ? NULL : columns[c].states;
        for (size_t row = 0; states && row < rows; row++)
            has_own[row] |= states[row] != RM_ABSENT;
    }
    is_own.states = has_own;
    if (self->layer_count > 1)
        RM_TRY(rm_vector_take(&is_own, self->order, self->count, arena, &is_own, err));
    self->entities.order = self->order;
    RM_NEW(self->entities.starts, arena, rows + 1);
    RM_NEW(self->entities.lengths, arena, rows + 1);
    RM_TRY(rm_vector_flatten(columns, arena, columns, err));
    return rm_find_entities(reader->layout, columns, is_own.states, may_repeat, arena,
                            &self->entities, err);
}

/* Replaces each entity's pick by its first row that is not absent. `picks` has one spare place. */
static void pick_newest(const uint8_t *states, rm_entity_rows entities, const uint32_t *owners,
                        uint32_t *restrict picks)
{
    for (size_t at = entities.starts[entities.count]; at-- > 0;) {
        const uint32_t row = entities.order[at];
        picks[(owners[at] + 1) & -(uint32_t)(states[row] != RM_ABSENT)] = row;
    }
}

/* The entity of each row in order. */
static rowmill_status find_owners(const merging *self, uint32_t **out, rowmill_error *err)
{
    uint32_t *owners;

    RM_NEW_ZERO(owners, &self->reader->step, self->count);
    for (size_t e = 1, count = self->entities.count; e < count; e++)
        owners[self->entities.starts[e]] = 1;
    for (uint32_t at = 0, rows = self->count, owner = 0; at < rows; at++)
        owners[at] = owner += owners[at];
    *out = owners;
    return ROWMILL_OK;
}

typedef struct folding {
    uint32_t *firsts, *owners, *picks;
} folding;

static rowmill_status fold_column(merging *self, folding *how, const rm_vector *column,
                                  rm_vector *out, rowmill_error *err)
{
    rm_arena *arena = &self->reader->step;
    const uint32_t count = self->entities.count;

    if (rm_vector_count(column, RM_ABSENT) == column->count) {
        *out = rm_vector_slice(column, 0, count);
        return ROWMILL_OK;
    }
    RM_TRY(rm_vector_take(column, how->firsts, count, arena, out, err));
    if (rm_vector_count(out, RM_ABSENT) == 0)
        return ROWMILL_OK;
    if (!how->owners) {
        RM_TRY(find_owners(self, &how->owners, err));
        RM_NEW(how->picks, arena, count + 1);
    }
    memcpy(how->picks + 1, how->firsts, count * sizeof *how->picks);
    pick_newest(column->states, self->entities, how->owners, how->picks);
    return rm_vector_take(column, how->picks + 1, count, arena, out, err);
}

/* Makes a row of each entity, from the first state in each column that is not absent. */
static rowmill_status fold(merging *self, rm_batch *out, rowmill_error *err)
{
    const rm_reader *reader = self->reader;
    const rm_entity_rows entities = self->entities;
    rm_arena *arena = &self->reader->step;
    const bool with_keys = self->hiding || self->layer_count > 1 || reader->request->with_keys ||
                           reader->request->rows == RM_ROWS_ANYHOW;
    folding how = {0};

    RM_NEW(how.firsts, arena, entities.count);
    for (uint32_t e = 0; e < entities.count; e++)
        how.firsts[e] = entities.order[entities.starts[e]];
    *out = (rm_batch){.count = entities.count, .width = self->all.width};
    RM_NEW_ZERO(out->columns, arena, out->width);
    for (uint32_t c = 0; c < out->width; c++) {
        rm_vector *column = &out->columns[c];
        const bool is_cell = c >= RM_FIRST_CELL;

        if (self->all.columns[c].count == 0 || c == RM_TIMES || c == RM_STAMPS ||
            (c == RM_KEYS && !with_keys) ||
            (is_cell && self->evident && !reader->tracks[c].requested))
            continue;
        if (is_cell && !self->hiding && reader->tracks[c].qualifier.data)
            RM_TRY(rm_pick_qualifier(&entities, self->all.columns, reader->tracks[c].qualifier,
                                     &self->all.columns[c], arena, column, err));
        else
            RM_TRY(fold_column(self, &how, &self->all.columns[c], column, err));
        if (is_cell && !self->hiding && rm_vector_count(column, RM_PRESENT) == column->count) {
            column->states = column->type == RM_TYPE_NULL ? column->states : NULL;
            self->evident = true;
        }
    }
    rm_vector *keys = &out->columns[RM_KEYS];
    if (!with_keys || !entities.lengths)
        return ROWMILL_OK;
    RM_TRY(rm_vector_flatten(keys, arena, keys, err));
    for (uint32_t e = 0; e < entities.count; e++)
        keys->ends[e] = keys->begins[e] + entities.lengths[e];
    return ROWMILL_OK;
}

/* Puts the row that was carried over in front, or joins it with the first if that is its entity. */
static rowmill_status take_up_carried(rm_reader *reader, bool same_entity, rm_batch *batch,
                                      rowmill_error *err)
{
    const uint32_t count = batch->count + !same_entity;
    uint32_t *rows;

    RM_NEW(rows, &reader->step, count);
    for (uint32_t row = 0; row < count; row++)
        rows[row] = row + same_entity;
    for (uint32_t c = 0; c < batch->width; c++) {
        const rm_vector both[] = {reader->carried.columns[c], batch->columns[c]};
        if (both[1].count == 0)
            continue;
        rows[0] = same_entity && rm_vector_state(&both[0], 0) == RM_ABSENT;
        RM_TRY(rm_vector_concat(both, 2, &reader->step, &batch->columns[c], err));
        RM_TRY(rm_vector_take(&batch->columns[c], rows, count, &reader->step, &batch->columns[c],
                              err));
    }
    batch->count = count;
    reader->carried.count = 0;
    return ROWMILL_OK;
}

static rowmill_status carry_last(rm_reader *reader, rm_batch *batch, rowmill_error *err)
{
    const rm_arena spare = reader->carrying[1];
    rm_arena *arena = &reader->carrying[0];

    reader->carrying[1] = *arena;
    *arena = spare;
    rm_arena_reset(arena);
    reader->carried = (rm_batch){.count = 1, .width = batch->width};
    RM_NEW_ZERO(reader->carried.columns, arena, batch->width);
    batch->count--;
    for (uint32_t c = 0; c < batch->width; c++) {
        if (batch->columns[c].count == 0)
            continue;
        const rm_vector last = rm_vector_slice(&batch->columns[c], batch->count, 1);
        RM_TRY(rm_vector_concat(&last, 1, arena, &reader->carried.columns[c], err));
        batch->columns[c].count--;
    }
    return ROWMILL_OK;
}

static rowmill_status hide(merging *self, rowmill_error *err)
{
    rm_reader *reader = self->reader;

    if (self->layer_count > 1) {
        RM_TRY(rm_keep_rows(&self->all, self->order, self->count, &reader->step, err));
        number_rows(self->order, self->count);
    }
    RM_TRY(rm_hide_cells(reader->request, reader->tracks, self->steps, self->entity_lengths,
                         &self->all, &reader->step, err));
    if (!(reader->tracking = reader->continues))
        return ROWMILL_OK;
    const rowmill_bytes last = rm_vector_text(&self->all.columns[RM_KEYS], self->count - 1);
    reader->last_key.size = 0;
    rm_put_bytes(&reader->last_key, last);
    /* Older versions of a key that has all it needs are never read. */
    if (!reader->has_maps && !reader->request->keep_deletes &&
        rm_tracks_satisfied(reader->request, reader->tracks, reader->width)) {
        const rm_batch carried = reader->carried;
        RM_TRY(rm_reader_skip_entity(reader, last, err));
        reader->carried = carried;
    }
    return rm_buffer_check(&reader->last_key, err);
}

/* Whether a whole family has a value then depends on each cell's newest version. */
static bool has_nulls_in_maps(const rm_reader *reader, const rm_block *block)
{
    for (uint32_t c = RM_FIRST_CELL; reader->has_maps && c < reader->width; c++) {
        const rm_track *track = &reader->tracks[c];
        const rm_chunk *chunk =
            track->is_map && !track->qualifier.data ? rm_block_chunk(block, track->id) : NULL;
        if (chunk && chunk->states & 1U << RM_NULL)
            return true;
    }
    return false;
}

rowmill_status rm_step_by_merging(rm_reader *reader, rm_layer *layers, size_t count, rm_batch *out,
                                  rowmill_error *err)
{
    const bool newest = reader->request->shape == RM_NEWEST_VALUES;
    merging self = {.reader = reader, .layers = layers, .layer_count = count, .evident = true};

    self.hiding = !newest || reader->has_conditions || reader->continued || reader->continues;
    for (size_t l = 0; l < count; l++) {
        self.hiding |= layers[l].cursor->block->has_deletes ||
                       has_nulls_in_maps(reader, layers[l].cursor->block);
        self.evident &= reader->request->rows != RM_ROWS_THAT_EXIST ||
                        rm_block_is_evident(reader, layers[l].cursor->block);
    }
    self.evident &= !self.hiding;
    /* Of picked rows, reading the chunks costs more than all else. */
    self.is_late =
        count > 1 && layers[0].rows && layers[count - 1].rows && !self.hiding && !reader->has_maps;
    RM_TRY(load_layers(&self, err));
    RM_TRY(put_in_order(&self, err));
    const bool by_steps = self.hiding || !reader->has_maps;
    if (by_steps)
        RM_TRY(find_steps(&self, err));
    if (self.is_late)
        RM_TRY(load_cells(&self, err));
    if (self.hiding)
        RM_TRY(hide(&self, err));
    *out = self.all;
    if (newest) {
        RM_TRY(by_steps ? list_entities(&self, err) : list_entities_with_maps(&self, err));
        RM_TRY(fold(&self, out, err));
    }
    if (reader->carried.count)
        RM_TRY(take_up_carried(reader, by_steps && self.steps[0] != RM_NEW_ENTITY, out, err));
    if (newest && reader->continues)
        RM_TRY(carry_last(reader, out, err));
    return rm_drop_empty_rows(reader, self.evident, out, err);
}
