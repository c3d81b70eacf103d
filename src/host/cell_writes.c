#include "host/cell_writes.h"

#include "base/utf8.h"
#include "data/builder.h"
#include "engine/sorter.h"
#include "host/cell_rows.h"
#include "host/offers.h"
#include "store/entity.h"
#include "store/mutation_targets.h"

#define BATCH_ROWS 16384
#define BATCH_SIZE (2 * RM_MIB)
#define ROWS_PER_RANGE 27000
#define POSITION_BITS 39

static const rm_type row_types[RM_ROW_WIDTH] = {RM_TYPE_BYTES, RM_TYPE_LONG, RM_TYPE_LONG,
                                                RM_TYPE_LONG, RM_TYPE_BYTES};

typedef struct cell_sink {
    rm_sink sink;
    rm_cell_writes *all;
    rm_target_finder *finder;
    rm_offers offers;
    rm_reader *source_rows;
    uint32_t source;
    rm_builder rows[RM_ROW_WIDTH]; /* the cells of the last are still open */
    bool is_open;
    int64_t time, stamp; /* of that row */
    size_t key_start;
    uint64_t position;
    uint64_t *holders; /* for each column, the position of the latest row with it, plus one */
    rm_buffer given_key, entity, key;
    bool is_verbatim; /* the entity is the very string that was given for it */
    uint64_t puts, deletes;
    bool has_times, may_uncover;
    struct {
        bool holds;
        uint32_t rows;
        uint64_t puts, deletes;
    } mark;
} cell_sink;

struct rm_cell_writes {
    rm_arena arena;
    rm_cell_writes_plan plan;
    rm_runtime *runtime;
    rm_layout *layout;
    int64_t now;
    rm_sorter *sorter;
    cell_sink *sinks;
    pthread_mutex_t mutex; /* for what is learned */
};

static void close_row(cell_sink *self)
{
    if (self->is_open)
        rm_builder_end_text(&self->rows[RM_ROW_CELLS], RM_PRESENT);
    self->is_open = false;
}

static rowmill_status flush(rm_task *task, rowmill_error *err)
{
    cell_sink *self = (cell_sink *)task->sink;
    rm_vector columns[RM_ROW_WIDTH];

    close_row(self);
    self->mark.holds = false;
    for (size_t c = 0; c < RM_ROW_WIDTH; c++)
        RM_TRY(rm_builder_view(&self->rows[c], &columns[c], err));
    const rowmill_status status =
        rm_sorter_add(self->all->sorter, task->worker, task->number,
                      &(rm_batch){columns->count, RM_ROW_WIDTH, columns}, err);
    for (size_t c = 0; c < RM_ROW_WIDTH; c++)
        rm_builder_clear(&self->rows[c]);
    return rm_task_abort(task, status, err);
}

/* A row of a table with hashed keys is known to parts by its hash, which must not be hashed again.
 * `entity->data` is NULL unless the key is that of a row of the job's input. */
static rowmill_status find_by_hash(cell_sink *self, rowmill_key key, rm_arena *scratch,
                                   rowmill_bytes *entity, rowmill_error *err)
{
    const rm_table_request *source = self->all->plan.source;
    rowmill_bytes stored;
    rm_batch row;

    entity->data = NULL;
    if (!source || !rm_layout_hides_keys(source->snapshot->layout) ||
        !rm_key_as_hash(self->all->layout, key, scratch, &stored))
        return ROWMILL_OK;
    if (!self->source_rows)
        RM_TRY(rm_reader_open(source->table, source->snapshot, &source->newest, NULL,
                              &self->source_rows, err));
    RM_TRY(rm_reader_seek_entity(self->source_rows, stored, err));
    RM_TRY(rm_reader_next(self->source_rows, &row, err));
    *entity = row.count ? stored : *entity;
    return ROWMILL_OK;
}

/* A part often writes several cells of one row, whose key is then encoded once. */
static rowmill_status find_entity(cell_sink *self, rm_task *task, rowmill_key key,
                                  rowmill_error *err)
{
    const rm_layout *layout = self->all->layout;
    rm_buffer *given = &self->key;
    rowmill_bytes entity;

    const bool is_string = key.count == 1 && key.components->type == ROWMILL_STRING;
    if (is_string && self->is_verbatim && key.components->text.data &&
        rm_equal(key.components->text, rm_buffer_bytes(&self->entity)))
        return ROWMILL_OK;
    self->is_verbatim = false;
    given->size = 0;
    if (key.count == 1 && !rm_layout_hides_keys(layout) &&
        rm_key_put_plain(
            given, &layout->key,
            &(rm_value){(rm_type)key.components->type, .text = key.components->text})) {
        const rm_buffer spare = self->entity;
        self->entity = *given;
        *given = spare;
        self->given_key.size = 0;
        self->is_verbatim = is_string && !self->entity.failed;
        return rm_buffer_check(&self->entity, err);
    }
    rm_put_byte(given, 0);
    for (const rowmill_value *part = key.components; part < key.components + key.count; part++) {
        rm_put_byte(given, part->type);
        if (part->type == ROWMILL_STRING || part->type == ROWMILL_BYTES)
            rm_put_sized(given, part->text);
        else if (part->type != ROWMILL_NULL)
            rm_put_u64(given, (uint64_t)part->integer);
    }
    RM_TRY(rm_buffer_check(given, err));
    if (rm_equal(rm_buffer_bytes(given), rm_buffer_bytes(&self->given_key)))
        return ROWMILL_OK;
    RM_TRY(find_by_hash(self, key, &task->scratch, &entity, err));
    if (!entity.data)
        RM_TRY(rm_private_key(layout, key, &task->scratch, &entity, err));
    self->given_key.size = self->entity.size = 0;
    rm_put_bytes(&self->given_key, rm_buffer_bytes(given));
    rm_put_bytes(&self->entity, entity);
    RM_TRY(rm_buffer_check(&self->given_key, err));
    return rm_buffer_check(&self->entity, err);
}

static rowmill_status learn(rm_task *task, rm_layout *edited, rowmill_error *err)
{
    rm_cell_writes *all = ((cell_sink *)task->sink)->all;

    pthread_mutex_lock(&all->mutex);
    rm_layout_release(*all->plan.learned);
    *all->plan.learned = rm_layout_hold(edited);
    pthread_mutex_unlock(&all->mutex);
    return rm_task_abort(
        task,
        rm_fail(err, ROWMILL_CONFLICT,
                "%s writes too many schemas that table \"%s\" lacks; add them with ALTER TABLE",
                task->part->label, all->plan.table->name),
        err);
}

static rowmill_status find_target(rm_task *task, const rowmill_write *write, bool as_field,
                                  rm_target *out, rowmill_error *err)
{
    cell_sink *self = (cell_sink *)task->sink;
    rm_mutation item = {.kind = write->kind,
                        .column = write->column,
                        .timestamp = write->timestamp,
                        .schema = write->schema};
    rm_selection found = {0};
    rm_layout *edited;

    if (write->kind == ROWMILL_INCREMENT || write->kind > ROWMILL_DELETE_AT)
        return rm_fail(err, ROWMILL_BAD_DATA,
                       "a job can put and delete, but not increment, check or delete the latest");
    if (write->kind <= ROWMILL_PUT_AT && write->column) {
        if (rm_is_list(&write->value))
            RM_TRY(rm_find_column(self->all->layout, write->column, &found, err));
        const rowmill_status status = rm_make_offer(&self->offers, found.column, &write->value,
                                                    &task->scratch, &item.value, &item.form, err);
        if (status != ROWMILL_OK) {
            rm_error_prefix(err, "column \"%s\": ", rm_excerpt_of(rm_text(write->column)).text);
            return status;
        }
    }
    if (as_field && write->value.type == ROWMILL_STRING)
        item.form = RM_OFFER_TEXT;
    RM_TRY(rm_find_target(self->finder, &item, &task->scratch, out, &edited, err));
    return edited ? learn(task, edited, err) : ROWMILL_OK;
}

/* Most puts have a long, a double or a string for a column of just that type. */
static bool find_plain_target(cell_sink *self, const rowmill_write *write, rm_target *out)
{
    const rowmill_value *value = &write->value;
    const bool is_string = value->type == ROWMILL_STRING;

    if (write->kind > ROWMILL_PUT_AT || write->schema || !write->column ||
        (uint64_t)write->timestamp >= INT64_MAX ||
        !(is_string
              ? value->text.data && value->text.size <= RM_VALUE_LIMIT && rm_utf8_valid(value->text)
              : value->type == ROWMILL_LONG || value->type == ROWMILL_DOUBLE) ||
        !rm_find_plain_target(self->finder, write->column, (rm_type)value->type, out))
        return false;
    out->cell.type = (rm_type)value->type;
    if (is_string)
        out->cell.text = rm_bytes(value->text.data, value->text.size);
    else
        out->cell.integer = value->integer;
    return true;
}

static void add_word(rm_builder *column, int64_t word)
{
    rm_builder_add(column, &(rm_value){.type = RM_TYPE_LONG, .integer = word});
}

/* The cell joins the open row if that has its key, time and stamp, and no such cell yet. */
static rowmill_status add_cell(rm_task *task, rowmill_bytes key, int64_t time, int64_t stamp,
                               uint32_t column, const rm_value *value, rowmill_error *err)
{
    cell_sink *self = (cell_sink *)task->sink;
    rm_builder *keys = &self->rows[RM_ROW_KEY], *cells = &self->rows[RM_ROW_CELLS];

    if (!self->is_open || time != self->time || stamp != self->stamp ||
        self->holders[column] == self->position ||
        !rm_equal(key, rm_bytes_from(rm_buffer_bytes(&keys->text), self->key_start))) {
        close_row(self);
        if (keys->count >= BATCH_ROWS || keys->text.size + cells->text.size > BATCH_SIZE)
            RM_TRY(flush(task, err));
        self->key_start = keys->text.size;
        rm_builder_add(keys, &(rm_value){.type = RM_TYPE_BYTES, .text = key});
        add_word(&self->rows[RM_ROW_TIME], self->time = time);
        add_word(&self->rows[RM_ROW_STAMP], self->stamp = stamp);
        add_word(&self->rows[RM_ROW_POSITION],
                 (int64_t)((uint64_t)task->number << POSITION_BITS | ++self->position));
        self->is_open = true;
    }
    self->holders[column] = self->position;
    rm_pack_cell(&cells->text, column, value);
    return rm_buffer_check(&keys->text, err);
}

static bool limits_versions(const rm_layout *layout, const rm_column *column)
{
    return column->counter || rm_column_group(layout, column)->max_versions != RM_UNLIMITED;
}

rowmill_status rm_cell_writes_add(rm_task *task, const rowmill_write *write, bool as_field,
                                  rowmill_error *err)
{
    cell_sink *self = (cell_sink *)task->sink;
    const rm_layout *layout = self->all->layout;
    const bool deletes = write->kind >= ROWMILL_DELETE;
    const bool replaces = write->kind == ROWMILL_PUT_AT && !self->all->plan.is_import;
    /* Deletes count as the last writes of the commit before, so that they spare the job's puts. */
    const int64_t stamp =
        deletes ? rm_stamp(0, RM_AMENDING_SOURCE,
                           write->kind == ROWMILL_DELETE_AT ? RM_DELETE_AT : RM_DELETE_UPTO) -
                      rm_stamp(1, 0, RM_ADD)
                : rm_stamp(0, self->source, replaces ? RM_REPLACE : RM_ADD);
    const int64_t time = write->kind == ROWMILL_PUT      ? self->all->now
                         : write->kind == ROWMILL_DELETE ? INT64_MAX
                                                         : write->timestamp;
    rm_target target;

    if (!self->finder)
        RM_TRY(rm_target_finder_open(self->all->layout, &self->finder, err));
    RM_TRY(find_entity(self, task, write->key, err));
    if (!find_plain_target(self, write, &target))
        RM_TRY(find_target(task, write, as_field, &target, err));
    rowmill_bytes key = rm_buffer_bytes(&self->entity);
    if (target.qualifier.data) {
        self->key.size = 0;
        rm_put_bytes(&self->key, key);
        rm_put_byte(&self->key, 0);
        rm_put_bytes(&self->key, target.qualifier);
        RM_TRY(rm_buffer_check(&self->key, err));
        key = rm_buffer_bytes(&self->key);
    }
    const uint32_t first = RM_MIN(target.column, layout->column_count);
    for (uint32_t c = first; c < first + target.column_count; c++)
        RM_TRY(add_cell(task, key, time, stamp, c, &target.cell, err));
    self->puts += !deletes;
    self->deletes += deletes;
    self->has_times |= write->kind != ROWMILL_PUT;
    self->may_uncover |=
        write->kind == ROWMILL_DELETE_AT && limits_versions(layout, &layout->columns[first]);
    return ROWMILL_OK;
}

static rowmill_status write_cell(rm_task *task, const rowmill_write *write, rowmill_error *err)
{
    return rm_cell_writes_add(task, write, false, err);
}

rowmill_status rm_cell_writes_mark(rm_task *task, rowmill_error *err)
{
    cell_sink *self = (cell_sink *)task->sink;
    const rm_builder *keys = &self->rows[RM_ROW_KEY];

    close_row(self);
    if (keys->count >= BATCH_ROWS - BATCH_ROWS / 4 ||
        keys->text.size + self->rows[RM_ROW_CELLS].text.size > BATCH_SIZE / 2)
        RM_TRY(flush(task, err));
    self->mark.holds = true;
    self->mark.rows = keys->count;
    self->mark.puts = self->puts;
    self->mark.deletes = self->deletes;
    return ROWMILL_OK;
}

bool rm_cell_writes_undo(rm_task *task)
{
    cell_sink *self = (cell_sink *)task->sink;

    if (!self->mark.holds)
        return false;
    for (size_t c = 0; c < RM_ROW_WIDTH; c++)
        rm_builder_truncate(&self->rows[c], self->mark.rows);
    self->is_open = false;
    self->puts = self->mark.puts;
    self->deletes = self->mark.deletes;
    return true;
}

bool rm_cell_writes_used(const rm_cell_writes *self, uint32_t column)
{
    bool used = false;

    for (const cell_sink *sink = self->sinks; sink < self->sinks + self->runtime->threads; sink++)
        used |= sink->holders[column] != 0;
    return used;
}

static rowmill_status wire_learned(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    rm_layout **learned = context;

    (void)share;
    if (!rm_wire_number(wire, *learned != NULL))
        return ROWMILL_OK;
    if (wire->sends)
        rm_put_layout(&wire->out, *learned);
    if (!wire->receives)
        return ROWMILL_OK;
    rm_layout_release(*learned);
    *learned = NULL;
    return rm_get_layout(&wire->in, learned, err);
}

static rowmill_status pool_writes(void *context, rm_wire *wire, rm_share share, rowmill_error *err)
{
    const rm_cell_writes *self = context;
    cell_sink *sink = self->sinks;

    (void)share, (void)err;
    sink->puts += rm_wire_gain(wire, sink->puts);
    sink->deletes += rm_wire_gain(wire, sink->deletes);
    sink->has_times |= rm_wire_gain(wire, sink->has_times);
    sink->may_uncover |= rm_wire_gain(wire, sink->may_uncover);
    for (uint32_t c = 0; c < self->layout->column_count; c++)
        sink->holders[c] |= rm_wire_gain(wire, sink->holders[c] != 0);
    return ROWMILL_OK;
}

rowmill_status rm_cell_writes_fill(rm_cell_writes *self, const rm_stage *stage, rowmill_error *err)
{
    rm_stage filling = *stage;

    rm_stage_join(&filling, (rm_party){self, .pool = pool_writes});
    rm_stage_join(&filling, (rm_party){self->plan.learned, .learn = wire_learned});
    return rm_sorter_fill(self->sorter, &filling, err);
}

rowmill_status rm_cell_writes_open(const rm_cell_writes_plan *plan, rm_cell_writes **out,
                                   rowmill_error *err)
{
    rm_agreement layout = rm_agree(plan->table->runtime, "learned layout");
    rm_arena arena = {0};
    rm_cell_writes *self;

    *out = NULL;
    RM_TRY(rm_agreed(&layout, wire_learned(plan->learned, &layout.wire, (rm_share){0}, err), err));
    rm_layout *learned = *plan->learned, *stored = plan->base->layout;
    RM_NEW(self, &arena, 1);
    *self = (rm_cell_writes){
        .arena = arena,
        .plan = *plan,
        .runtime = plan->table->runtime,
        .layout = rm_layout_hold(learned && learned->version == stored->version ? learned : stored),
        .now = rm_snapshot_now(plan->table, plan->base)};
    pthread_mutex_init(&self->mutex, NULL);
    *out = self;
    RM_NEW_ZERO(self->sinks, &self->arena, self->runtime->threads);
    for (cell_sink *sink = self->sinks; sink < self->sinks + self->runtime->threads; sink++) {
        *sink = (cell_sink){.sink = {.write = write_cell, .flush = flush},
                            .all = self,
                            .offers = {.layout = self->layout}};
        for (size_t c = 0; c < RM_ROW_WIDTH; c++)
            sink->rows[c].type = row_types[c];
        RM_NEW_ZERO(sink->holders, &self->arena, self->layout->column_count + 1);
    }
    return rm_sorter_open(self->runtime,
                          &(rm_sorter_plan){row_types, RM_ROW_WIDTH, RM_ROW_POSITION, plan->tasks,
                                            ROWS_PER_RANGE, 1, plan->memory, "cells"},
                          &self->sorter, err);
}

void rm_cell_writes_attach(rm_cell_writes *self, rm_task *task)
{
    task->sink = &self->sinks[task->worker].sink;
}

void rm_cell_writes_set_source(rm_cell_writes *self, unsigned worker, uint32_t source)
{
    self->sinks[worker].source = source;
}

void rm_cell_writes_end_task(rm_cell_writes *self)
{
    rm_sorter_end_task(self->sorter);
}

rowmill_status rm_cell_writes_finish(rm_cell_writes *self, const char *folder, rm_change *change,
                                     rowmill_error *err)
{
    static const rm_retraction nothing;
    const uint32_t width = self->layout->column_count;
    uint64_t puts = 0, deletes = 0;
    bool has_times = false;
    rm_shuffle *rows;
    uint8_t *used;

    RM_NEW_ZERO(used, &self->arena, width);
    for (uint32_t c = 0; c < width; c++)
        used[c] = rm_cell_writes_used(self, c);
    for (const cell_sink *sink = self->sinks; sink < self->sinks + self->runtime->threads; sink++) {
        puts += sink->puts;
        deletes += sink->deletes;
        has_times |= sink->has_times;
        /* Versions that a limit has displaced may still be stored, and must not return. */
        if (sink->may_uncover && !change->retraction)
            change->retraction = &nothing;
    }
    RM_TRY(rm_agree_on(self->runtime, "columns written", used, width, err));
    RM_TRY(rm_agree_on(self->runtime, "times written", &has_times, sizeof has_times, err));
    rm_count(self->runtime, "CELLS_WRITTEN", (int64_t)puts);
    if (deletes)
        rm_count(self->runtime, "DELETES_WRITTEN", (int64_t)deletes);
    change->base = self->plan.base;
    change->layout = self->layout;
    change->writes = puts + deletes;
    change->deletes = deletes != 0;
    RM_TRY(rm_sorter_finish(self->sorter, &rows, err));
    return rm_write_cell_rows(self->runtime, rows, self->layout, used, has_times, folder,
                              &change->writer, err);
}

void rm_cell_writes_close(rm_cell_writes *self)
{
    if (!self)
        return;
    for (cell_sink *sink = self->sinks; sink && sink < self->sinks + self->runtime->threads;
         sink++) {
        for (size_t c = 0; c < RM_ROW_WIDTH; c++)
            rm_builder_free(&sink->rows[c]);
        rm_target_finder_close(sink->finder);
        rm_offers_free(&sink->offers);
        rm_reader_close(sink->source_rows);
        rm_buffer_free(&sink->given_key);
        rm_buffer_free(&sink->entity);
        rm_buffer_free(&sink->key);
    }
    rm_sorter_close(self->sorter);
    rm_layout_release(self->layout);
    rm_arena_free(&self->arena);
}
