#include "engine/source.h"

#include "engine/arrow_columns.h"
#include "store/entity.h"
#include "store/schemas.h"

#include <stdlib.h>

typedef enum origin { FROM_CELLS, FROM_KEY, FROM_TIME, FROM_STAMP } origin;

typedef struct binding {
    origin origin;
    uint32_t index;     /* of the selection, or of the key's field */
    bool fills;         /* from the entity's newest value, where a write lacks it */
    bool hides_derived; /* it is absent in producers' writes */
} binding;

typedef struct readers {
    rm_reader *main, *newest;
    rm_cell_decoder **decoders; /* by field */
} readers;

typedef struct table_source {
    rm_source base;
    rm_table_read read;
    const rm_snapshot *main_runs; /* those of the snapshot that `request` is for */
    binding *bindings;
    rm_selection *selections;
    rm_request request, newest_request;
    rm_sieve sieve;
    rm_condition *sifted; /* those that can be tested on a reader's batch, by its columns */
    size_t sifted_count;
    bool shows_keys;
    readers *readers;
} table_source;

static uint32_t select_once(table_source *self, rm_selection selection)
{
    for (uint32_t s = 0; s < self->request.count; s++)
        if (self->selections[s].column == selection.column && !rm_column_is_map(selection.column) &&
            self->selections[s].aspect == selection.aspect)
            return s;
    self->selections[self->request.count] = selection;
    return self->request.count++;
}

static rowmill_status bind_column(table_source *self, const rm_source_column *column,
                                  rm_field *field, binding *out, rowmill_error *err)
{
    const rm_layout *layout = self->read.snapshot->layout;
    const ptrdiff_t part = column->name        ? rm_find_key_part(layout, column->name)
                           : column->selection ? -1
                                               : (ptrdiff_t)column->key_field;
    const bool measured = self->read.every_write && column->use != RM_USE_GROUPING;
    rm_selection selection;

    if (column->use == RM_USE_COUNTING) {
        *field = (rm_field){column->name, RM_TYPE_LONG};
        *out = (binding){.origin = FROM_STAMP, .hides_derived = true};
        return ROWMILL_OK;
    }
    if (column->name && strcmp(column->name, RM_TIMESTAMP_COLUMN) == 0) {
        if (!self->read.every_write)
            return rm_fail(err, ROWMILL_INVALID,
                           "%s is a column only in `group --max-versions=all`: a row's newest "
                           "values each have a timestamp of their own",
                           RM_TIMESTAMP_COLUMN);
        *field = (rm_field){RM_TIMESTAMP_COLUMN, RM_TYPE_LONG};
        *out = (binding){.origin = FROM_TIME, .hides_derived = measured};
        self->request.with_times = true;
        return ROWMILL_OK;
    }
    const rowmill_status found =
        column->name ? rm_find_column(layout, column->name, &selection, err) : ROWMILL_NOT_FOUND;
    /* A name that is exactly a column's is not taken for a key that is merely alike. */
    if (part >= 0 &&
        !(found == ROWMILL_OK && strcmp(selection.column->label.name, column->name) == 0 &&
          strcmp(layout->key.parts[part].name, column->name) != 0)) {
        *field = rm_entity_field(layout, (uint32_t)part);
        *out = (binding){.origin = FROM_KEY, .index = (uint32_t)part, .hides_derived = measured};
        self->shows_keys = self->request.with_keys = true;
        return ROWMILL_OK;
    }
    if (column->name)
        RM_TRY(found);
    else
        selection = *column->selection;
    selection.max_versions = RM_UNLIMITED;
    *field = (rm_field){column->name && !strchr(column->name, ':')
                            ? selection.column->label.name
                            : rm_selection_name(layout, &selection, &self->base.arena),
                        selection.column->type};
    RM_NEED(field->name);
    RM_TRY(rm_decoded_type(layout, selection.column, &field->type, err));
    *out = (binding){.origin = FROM_CELLS,
                     .index = select_once(self, selection),
                     .fills = self->read.every_write && !measured};
    return ROWMILL_OK;
}

static bool holds_measured(const void *context, const rm_block *block)
{
    const table_source *self = context;

    for (const binding *own = self->bindings; own < self->bindings + self->base.width; own++)
        if (own->origin == FROM_CELLS && !own->fills &&
            rm_block_chunk(block, self->selections[own->index].column->label.id))
            return true;
    return false;
}

/* Leaves out the runs of producers that neither add to a measure nor displace a version. */
static rowmill_status choose_runs(table_source *self, rowmill_error *err)
{
    const rm_snapshot *all = self->read.snapshot;
    rm_snapshot *chosen;

    RM_TRY(rm_snapshot_excerpt(all, all->layout, 0, &self->base.arena, &chosen, err));
    chosen->run_count = 0;
    for (size_t r = 0; r < all->run_count; r++) {
        bool needed = !all->runs[r]->derived || !rm_layout_keeps_everything(all->layout);
        if (!needed)
            RM_TRY(rm_find_block(self->read.table, &all->runs[r], 1, holds_measured, self, &needed,
                                 err));
        if (needed)
            chosen->runs[chosen->run_count++] = all->runs[r];
    }
    self->main_runs = chosen;
    return ROWMILL_OK;
}

static bool has_gaps(const void *context, const rm_block *block)
{
    const table_source *self = context;

    for (const binding *own = self->bindings; own < self->bindings + self->base.width; own++) {
        if (!own->fills)
            continue;
        const rm_chunk *chunk =
            rm_block_chunk(block, self->selections[own->index].column->label.id);
        if (!chunk || chunk->states & 1U << RM_ABSENT)
            return true;
    }
    return false;
}

/* Whether any write could lack a column that is filled. */
static rowmill_status find_gaps(const table_source *self, bool *gaps, rowmill_error *err)
{
    const rm_snapshot *runs = self->main_runs;

    *gaps = rm_layout_has_maps(runs->layout) || runs->layout->group_count > 1 ||
            runs->position.last_delete;
    return *gaps ? ROWMILL_OK
                 : rm_find_block(self->read.table, runs->runs, runs->run_count, has_gaps, self,
                                 gaps, err);
}

/* Keeps those of the producers' writes that hold a measured value, and says whether there are
 * any. */
static rowmill_status drop_derived(const table_source *self, rm_batch *writes, rm_arena *arena,
                                   bool *any_kept, rowmill_error *err)
{
    const int64_t *stamps = writes->columns[RM_STAMPS].integers;
    uint32_t *rows, kept = 0;
    int64_t all = 0;

    for (size_t row = 0, count = writes->count; row < count; row++)
        all |= stamps[row];
    if (rm_stamp_source(all) < RM_PRODUCER_SOURCE)
        return ROWMILL_OK;
    RM_NEW(rows, arena, writes->count);
    for (uint32_t row = 0; row < writes->count; row++) {
        bool counts = !rm_stamp_is_derived(stamps[row]);
        for (uint32_t c = 0; !counts && c < self->base.width; c++)
            counts = self->bindings[c].origin == FROM_CELLS && !self->bindings[c].fills &&
                     rm_vector_state(&writes->columns[RM_FIRST_CELL + self->bindings[c].index],
                                     row) == RM_PRESENT;
        rows[kept] = row;
        kept += counts;
        *any_kept |= counts && rm_stamp_is_derived(stamps[row]);
    }
    for (uint32_t c = 0; c < writes->width; c++)
        if (writes->columns[c].count)
            RM_TRY(
                rm_vector_take(&writes->columns[c], rows, kept, arena, &writes->columns[c], err));
    writes->count = kept;
    return ROWMILL_OK;
}

/* Leaves the producers' writes nothing to add to measures but their cells. */
static rowmill_status hide_derived(const table_source *self, const int64_t *stamps, rm_batch *rows,
                                   rm_arena *arena, rowmill_error *err)
{
    for (uint32_t c = 0; c < rows->width; c++) {
        if (!self->bindings[c].hides_derived)
            continue;
        RM_TRY(rm_vector_own_states(&rows->columns[c], arena, err));
        for (uint32_t row = 0; row < rows->count; row++)
            if (rm_stamp_is_derived(stamps[row]))
                rows->columns[c].states[row] = RM_ABSENT;
    }
    return ROWMILL_OK;
}

/* Reads the newest values of the batch's entities, and sets each write's place among them. */
static rowmill_status read_newest(table_source *self, unsigned worker, const rm_vector *entities,
                                  rm_arena *arena, rm_batch *newest, uint32_t *places,
                                  rowmill_error *err)
{
    rm_reader **reader = &self->readers[worker].newest;
    const rowmill_bytes last = rm_vector_text(entities, entities->count - 1);
    rm_batch *parts = NULL, part;
    size_t count = 0;
    char *limit;

    if (!*reader)
        RM_TRY(rm_reader_open(self->read.table, self->read.snapshot, &self->newest_request, NULL,
                              reader, err));
    RM_NEED(limit = rm_arena_copy(arena, last));
    limit[last.size] = 1;
    RM_TRY(
        rm_reader_seek(*reader, rm_vector_text(entities, 0), rm_bytes(limit, last.size + 1), err));
    for (;;) {
        RM_TRY(rm_reader_next(*reader, &part, err));
        if (part.count == 0)
            break;
        part.columns[RM_TIMES] = part.columns[RM_STAMPS] = part.columns[RM_MARKER] = (rm_vector){0};
        RM_TRY(rm_batch_concat(&part, 1, arena, &part, err));
        RM_PUSH(parts, count, arena, part);
    }
    *newest = (rm_batch){0};
    if (count)
        RM_TRY(rm_batch_concat(parts, count, arena, newest, err));
    for (uint32_t row = 0, at = 0; row < entities->count; row++) {
        int order = 1;
        while (at < newest->count && (order = rm_compare(rm_vector_text(newest->columns, at),
                                                         rm_vector_text(entities, row))) < 0)
            at++;
        places[row] = order == 0 ? at : UINT32_MAX;
    }
    return ROWMILL_OK;
}

static rowmill_status fill_gaps(table_source *self, unsigned worker, const rm_vector *entities,
                                rm_batch *rows, rm_arena *arena, rowmill_error *err)
{
    uint32_t *places = NULL, *picks = NULL;
    rm_batch newest = {0};

    for (uint32_t c = 0, filled = 0; c < rows->width; filled += self->bindings[c++].fills) {
        rm_vector *column = &rows->columns[c];
        if (!self->bindings[c].fills || !column->states ||
            !memchr(column->states, RM_ABSENT, rows->count))
            continue;
        if (!places) {
            RM_NEW(places, arena, rows->count);
            RM_NEW(picks, arena, rows->count);
            RM_TRY(read_newest(self, worker, entities, arena, &newest, places, err));
        }
        if (newest.count == 0)
            break;
        for (uint32_t row = 0; row < rows->count; row++)
            picks[row] = column->states[row] == RM_ABSENT && places[row] != UINT32_MAX
                             ? rows->count + places[row]
                             : row;
        RM_TRY(rm_vector_concat((rm_vector[]){*column, newest.columns[RM_FIRST_CELL + filled]}, 2,
                                arena, column, err));
        RM_TRY(rm_vector_take(column, picks, rows->count, arena, column, err));
    }
    return ROWMILL_OK;
}

/* The keys without the qualifiers of map cells. */
static rowmill_status entities_of(const table_source *self, const rm_vector *keys, rm_arena *arena,
                                  rm_vector *out, rowmill_error *err)
{
    const rm_layout *layout = self->read.snapshot->layout;
    uint32_t *ends;

    *out = *keys;
    if (!self->read.every_write || !rm_layout_has_maps(layout))
        return ROWMILL_OK;
    RM_TRY(rm_vector_flatten(keys, arena, out, err));
    RM_NEW(ends, arena, out->count);
    for (uint32_t row = 0; row < out->count; row++)
        ends[row] =
            out->begins[row] + (uint32_t)rm_entity_length(layout, rm_vector_entry(out, row));
    out->ends = ends;
    return ROWMILL_OK;
}

static rowmill_status open_decoder(const table_source *self, const binding *cells,
                                   rm_cell_decoder **out, rowmill_error *err)
{
    return rm_cell_decoder_open(self->read.snapshot->layout, self->selections[cells->index].column,
                                NULL, RM_AS_JSON, out, err);
}

static rowmill_status open_readers(table_source *self, readers *own, rowmill_error *err)
{
    RM_NEED(own->decoders = calloc(self->base.width + 1, sizeof(rm_cell_decoder *)));
    for (uint32_t c = 0; c < self->base.width; c++)
        if (self->bindings[c].origin == FROM_CELLS)
            RM_TRY(open_decoder(self, &self->bindings[c], &own->decoders[c], err));
    return rm_reader_open(self->read.table, self->main_runs, &self->request, NULL, &own->main, err);
}

static rowmill_status next_of_table(rm_source *source, size_t task, bool first, unsigned worker,
                                    rm_batch *out, rowmill_error *err)
{
    table_source *self = (table_source *)source;
    rm_reader **reader = &self->readers[worker].main;
    rm_arena *arena = &source->scratch[worker];
    rm_vector entities = {0}, *key_fields = NULL;
    bool has_derived = false;
    rm_batch read;

    *out = (rm_batch){0};
    if (!*reader)
        RM_TRY(open_readers(self, &self->readers[worker], err));
    if (first)
        RM_TRY(rm_reader_seek(*reader, self->read.ranges[2 * task], self->read.ranges[2 * task + 1],
                              err));
    do {
        RM_TRY(rm_reader_next(*reader, &read, err));
        if (read.count == 0)
            return ROWMILL_OK;
        if (self->read.every_write)
            RM_TRY(drop_derived(self, &read, arena, &has_derived, err));
    } while (read.count == 0);
    if (self->request.with_keys)
        RM_TRY(entities_of(self, &read.columns[RM_KEYS], arena, &entities, err));
    if (self->shows_keys) {
        RM_NEW(key_fields, arena, self->read.snapshot->layout->key.count);
        RM_TRY(rm_entities_decode(self->read.snapshot->layout, &entities, arena, key_fields, err));
    }
    RM_TRY(rm_batch_new(read.count, source->width, arena, out, err));
    for (uint32_t c = 0; c < source->width; c++) {
        const binding *from = &self->bindings[c];
        out->columns[c] =
            key_fields && from->origin == FROM_KEY
                ? key_fields[from->index]
                : read.columns[from->origin == FROM_TIME    ? RM_TIMES
                               : from->origin == FROM_STAMP ? RM_STAMPS
                                                            : RM_FIRST_CELL + from->index];
    }
    if (has_derived)
        RM_TRY(hide_derived(self, read.columns[RM_STAMPS].integers, out, arena, err));
    if (entities.count && self->newest_request.count)
        RM_TRY(fill_gaps(self, worker, &entities, out, arena, err));
    for (uint32_t c = 0; c < source->width; c++)
        RM_TRY(rm_decode_cells(self->readers[worker].decoders[c], &out->columns[c], arena, err));
    return ROWMILL_OK;
}

static rowmill_status arrow_type_of_table(rm_source *source, uint32_t field, rm_arena *arena,
                                          rm_arrow_type *out, rowmill_error *err)
{
    const table_source *self = (table_source *)source;
    const rm_layout *layout = self->read.snapshot->layout;
    const binding *from = &self->bindings[field];

    *out = (rm_arrow_type){0};
    if (from->origin == FROM_KEY)
        return rm_key_arrow_type(layout, from->index, arena, out, err);
    return from->origin == FROM_CELLS
               ? rm_column_arrow_type(layout, self->selections[from->index].column, arena, out, err)
               : ROWMILL_OK;
}

static void release_table(rm_source *source)
{
    const table_source *self = (table_source *)source;

    for (unsigned w = 0; self->readers && w < source->runtime->threads; w++) {
        rm_reader_close(self->readers[w].main);
        rm_reader_close(self->readers[w].newest);
        for (uint32_t c = 0; self->readers[w].decoders && c < source->width; c++)
            rm_cell_decoder_close(self->readers[w].decoders[c]);
        free(self->readers[w].decoders);
    }
}

static rowmill_status plan_filling(table_source *self, rowmill_error *err)
{
    rm_selection *selections;
    bool gaps;

    RM_TRY(choose_runs(self, err));
    RM_TRY(find_gaps(self, &gaps, err));
    RM_NEW(selections, &self->base.arena, self->base.width);
    self->newest_request = (rm_request){.shape = RM_NEWEST_VALUES,
                                        .selections = selections,
                                        .now = self->read.now,
                                        .with_keys = true};
    for (uint32_t c = 0; gaps && c < self->base.width; c++)
        if (self->bindings[c].fills)
            selections[self->newest_request.count++] = self->selections[self->bindings[c].index];
    self->request.with_keys |= self->newest_request.count > 0;
    /* Run by run, each would look up the same newest values again. */
    self->request.unordered &= self->newest_request.count == 0;
    return ROWMILL_OK;
}

static rowmill_status pass(const void *context, const rm_batch *batch, rm_arena *arena,
                           uint32_t **rows, uint32_t *count, rowmill_error *err)
{
    const table_source *self = context;

    return rm_passing_rows(self->sifted, self->sifted_count, batch, arena, rows, count, err);
}

/* The reader can test the cells that need neither decoding nor filling. */
static rowmill_status plan_sieve(table_source *self, rowmill_error *err)
{
    rm_source *source = &self->base;
    rm_value *equals;
    bool *needs;

    if (self->newest_request.count || self->request.rows == RM_ROWS_ANYHOW)
        return ROWMILL_OK;
    RM_NEW_ZERO(equals, &source->arena, self->request.count);
    RM_NEW_ZERO(needs, &source->arena, self->request.count);
    for (size_t c = 0; c < source->condition_count; c++) {
        rm_condition condition = source->conditions[c];
        const binding *own = &self->bindings[condition.column];
        rm_cell_decoder *decoder;

        if (own->origin != FROM_CELLS)
            continue;
        RM_TRY(open_decoder(self, own, &decoder, err));
        const bool is_decoded = decoder != NULL;
        rm_cell_decoder_close(decoder);
        if (is_decoded)
            continue;
        needs[own->index] = true;
        if (condition.comparison == RM_EQUAL && rm_type_is_text(condition.value.type) &&
            condition.value.type == self->selections[own->index].column->type)
            equals[own->index] = condition.value;
        condition.column = RM_FIRST_CELL + own->index;
        RM_PUSH(self->sifted, self->sifted_count, &source->arena, condition);
    }
    self->sieve = (rm_sieve){needs, pass, self, equals};
    self->request.sieve = self->sifted_count ? &self->sieve : NULL;
    return ROWMILL_OK;
}

rowmill_status rm_table_source_open(const rm_table_read *read, const rm_source_request *request,
                                    rm_source **out, rowmill_error *err)
{
    rm_runtime *runtime = read->table->runtime;
    rm_source_column *columns;

    RM_TRY(rm_source_new(runtime, sizeof(table_source), request, out, &columns, err));
    rm_source *source = *out;
    table_source *self = (table_source *)source;
    source->next = next_of_table;
    source->arrow_type = arrow_type_of_table;
    source->release = release_table;
    source->tasks = read->range_count;
    source->expected_rows = rm_snapshot_writes(read->snapshot);
    self->read = *read;
    self->main_runs = read->snapshot;
    RM_NEW_ZERO(self->readers, &source->arena, runtime->threads);
    RM_NEW_ZERO(self->bindings, &source->arena, source->width);
    RM_NEW(self->selections, &source->arena, source->width);
    self->request = (rm_request){.shape = read->every_write ? RM_WRITES : RM_NEWEST_VALUES,
                                 .rows = read->rows,
                                 .selections = self->selections,
                                 .min_time = read->min_time,
                                 .end_time = read->end_time,
                                 .now = read->now,
                                 .with_stamps = read->every_write,
                                 .unordered = !read->ordered};
    for (uint32_t c = 0; c < source->width; c++) {
        /* A condition on writes sees a column as a grouping does. */
        if (c >= request->count)
            columns[c].use = RM_USE_GROUPING;
        RM_TRY(bind_column(self, &columns[c], &source->fields[c], &self->bindings[c], err));
    }
    if (read->every_write)
        RM_TRY(plan_filling(self, err));
    RM_TRY(rm_source_bind(source, err));
    return plan_sieve(self, err);
}

rowmill_status rm_table_read_divide(rm_table_read *read, rowmill_bytes start, rowmill_bytes limit,
                                    size_t parts, rm_arena *arena, rowmill_error *err)
{
    rowmill_bytes *pairs;
    rm_ranges ranges;

    RM_TRY(rm_plan_ranges(read->table, read->snapshot, start, limit, parts, arena, &ranges, err));
    RM_NEW(pairs, arena, 2 * ranges.count);
    for (size_t i = 0; i < 2 * ranges.count; i++)
        pairs[i] = ranges.bounds[(i + 1) / 2];
    read->ranges = pairs;
    read->range_count = ranges.count;
    return ROWMILL_OK;
}
