/* Turns mutations into writes, reading the table where they depend on it, and commits them. If
 * another writer gets in first, all of that is done again. */
#include "store/mutation_targets.h"

#include "data/dictionary.h"
#include "store/rows.h"
#include "store/upkeep.h"
#include "store/write_list.h"

#define CACHE_SIZE (32 * RM_MIB)

static const rm_value nothing = {.type = RM_TYPE_NULL};

typedef struct version {
    int64_t time;
    rm_value value;
} version;

/* What the batch does to a cell whose past matters. */
typedef struct cell_state {
    size_t example; /* a mutation of it */
    uint32_t latest_deleted;
    bool loses_versions;
    bool is_loaded;
    version newest; /* of a counter, as far as the mutations have got */
    size_t applied; /* the deletes before this mutation are in `newest` */
} cell_state;

typedef struct planner {
    rm_table *table;
    const rm_snapshot *head;
    rm_snapshot *view; /* its runs under the targets' layout */
    const rm_mutation_batch *batch;
    rm_chunk_cache *cache;
    int64_t now;
    rm_arena arena;
    rm_targets targets;
    rm_write_list list;
    rm_dictionary cell_names;
    cell_state *cells;
    size_t cell_count;
    int64_t *totals;
    size_t *deletes; /* the mutations so far that delete, by their index */
    size_t delete_count;
    bool deletes_any;
    uint32_t source; /* of the latest write */
    rm_write_kind last_kind;
} planner;

static const rm_column *column_of(const planner *self, const rm_target *target)
{
    return &self->targets.layout->columns[target->column];
}

static rowmill_status key_of(planner *self, size_t index, rowmill_bytes *key, rowmill_error *err)
{
    const rowmill_bytes entity = self->batch->items[index].entity,
                        qualifier = self->targets.items[index].qualifier;
    char *joined;

    *key = entity;
    if (!qualifier.data)
        return ROWMILL_OK;
    RM_NEW(joined, &self->arena, entity.size + 1 + qualifier.size);
    *(char *)mempcpy(joined, entity.data, entity.size) = '\0';
    memcpy(joined + entity.size + 1, qualifier.data, qualifier.size);
    *key = rm_bytes(joined, entity.size + 1 + qualifier.size);
    return ROWMILL_OK;
}

/* How much of a cell's past to read. */
typedef struct lookup {
    uint32_t most;
    bool with_displaced;
    uint32_t enough; /* if not 0: after this many, stop at the first with another timestamp */
} lookup;

static rowmill_status copy_versions(planner *self, rm_reader *reader, lookup how, version **out,
                                    size_t *count, rowmill_error *err)
{
    for (;;) {
        rm_batch writes;
        RM_TRY(rm_reader_next(reader, &writes, err));
        if (writes.count == 0)
            return ROWMILL_OK;
        for (uint32_t row = 0; row < writes.count; row++) {
            version found = {writes.columns[RM_TIMES].integers[row],
                             rm_vector_value(&writes.columns[RM_FIRST_CELL], row)};
            if (how.enough && *count >= how.enough && found.time != (*out)[*count - 1].time)
                return ROWMILL_OK;
            if (rm_type_is_text(found.value.type))
                RM_NEED(found.value.text.data = rm_arena_copy(&self->arena, found.value.text));
            RM_PUSH(*out, *count, &self->arena, found);
            if (*count == how.most)
                return ROWMILL_OK;
        }
    }
}

/* The versions that a mutation's cell has before this commit, newest first. */
static rowmill_status read_versions(planner *self, size_t index, lookup how, version **out,
                                    size_t *count, rowmill_error *err)
{
    const rm_target *target = &self->targets.items[index];
    const rm_selection selection = {.column = column_of(self, target),
                                    .qualifier = target->qualifier,
                                    .max_versions = how.most};
    const rm_request request = {.shape = RM_WRITES,
                                .selections = &selection,
                                .count = 1,
                                .now = self->now,
                                .with_times = true,
                                .keep_displaced = how.with_displaced};
    rm_reader *reader;

    *out = NULL;
    *count = 0;
    rm_cache_make_room(self->cache);
    RM_TRY(rm_reader_open(self->table, self->view, &request, self->cache, &reader, err));
    rowmill_status status = rm_reader_seek_entity(reader, self->batch->items[index].entity, err);
    if (status == ROWMILL_OK)
        status = copy_versions(self, reader, how, out, count, err);
    rm_reader_close(reader);
    return status;
}

/* Two cells are equal if a reader would get the same from both, whatever schemas wrote them. */
static rowmill_status are_equal(const planner *self, const rm_column *column, rm_value a,
                                rm_value b, bool *equal, rowmill_error *err)
{
    rm_cell_decoder *first = NULL, *second = NULL;
    rowmill_status status =
        rm_cell_decoder_open(self->targets.layout, column, NULL, RM_AS_TAGGED_JSON, &first, err);

    if (status == ROWMILL_OK)
        status = rm_cell_decoder_open(self->targets.layout, column, NULL, RM_AS_TAGGED_JSON,
                                      &second, err);
    if (status == ROWMILL_OK && (status = rm_decode_cell(first, &a, err)) == ROWMILL_OK)
        status = rm_decode_cell(second, &b, err);
    *equal = status == ROWMILL_OK && a.type == b.type && rm_value_compare(&a, &b) == 0;
    rm_cell_decoder_close(first);
    rm_cell_decoder_close(second);
    return status;
}

static rowmill_status run_checks(planner *self, bool *hold, rowmill_error *err)
{
    *hold = true;
    for (size_t i = 0; *hold && i < self->batch->count; i++) {
        const rm_target *target = &self->targets.items[i];
        version *versions;
        size_t count;

        if (self->batch->items[i].kind != ROWMILL_CHECK)
            continue;
        RM_TRY(read_versions(self, i, (lookup){.most = 1}, &versions, &count, err));
        RM_TRY(are_equal(self, column_of(self, target), count ? versions->value : nothing,
                         target->cell, hold, err));
    }
    return ROWMILL_OK;
}

static uint32_t limit_of(const planner *self, const rm_target *target)
{
    const rm_column *column = column_of(self, target);

    return column->counter ? 1 : rm_column_group(self->targets.layout, column)->max_versions;
}

static rowmill_status find_cell(planner *self, size_t index, cell_state **out, rowmill_error *err)
{
    rowmill_bytes key;
    rm_vector name;
    uint32_t code;
    char *text;

    RM_TRY(key_of(self, index, &key, err));
    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, 1, key.size + 4, &self->arena, &name, &text, err));
    rm_store32(mempcpy(text, key.data, key.size), self->targets.items[index].column);
    name.ends[0] = (uint32_t)key.size + 4;
    RM_TRY(rm_dictionary_add(&self->cell_names, &name, &code, err));
    if (code == self->cell_count)
        RM_PUSH(self->cells, self->cell_count, &self->arena, ((cell_state){.example = index}));
    *out = &self->cells[code];
    return ROWMILL_OK;
}

static rowmill_status note_cell(planner *self, size_t index, rowmill_error *err)
{
    const rowmill_write_kind kind = self->batch->items[index].kind;
    const bool matters = kind == ROWMILL_DELETE_AT || kind == ROWMILL_PUT_AT;
    const uint32_t limit = matters ? limit_of(self, &self->targets.items[index]) : RM_UNLIMITED;
    cell_state *cell;

    if (kind != ROWMILL_DELETE_LATEST &&
        (limit == RM_UNLIMITED || (kind == ROWMILL_PUT_AT && limit == 1)))
        return ROWMILL_OK;
    RM_TRY(find_cell(self, index, &cell, err));
    cell->latest_deleted += kind == ROWMILL_DELETE_LATEST;
    cell->loses_versions |= kind != ROWMILL_PUT_AT;
    return ROWMILL_OK;
}

/* Prepares a cell's past, with writes that count as the last of the commit before. It deletes the
 * latest versions where that was asked for. And where versions go, which makes room under the
 * column's limit, it deletes those that the limit has displaced but that may still be stored. A
 * delete takes all versions at a time, so those that are to stay are written again. */
static rowmill_status amend_past(planner *self, const cell_state *cell, rowmill_error *err)
{
    const uint32_t column = self->targets.items[cell->example].column,
                   limit = limit_of(self, &self->targets.items[cell->example]);
    const lookup how = {limit + (limit < RM_UNLIMITED - 1), true,
                        limit == RM_UNLIMITED ? cell->latest_deleted : 0};
    bool shrinks = cell->loses_versions;
    version *versions;
    rowmill_bytes key;
    size_t count;

    RM_TRY(read_versions(self, cell->example, how, &versions, &count, err));
    RM_TRY(key_of(self, cell->example, &key, err));
    const size_t visible = RM_MIN(count, limit), dropped = RM_MIN(visible, cell->latest_deleted);
    /* A put replaces all versions at its time by one. */
    for (size_t v = 1; v < visible; v++)
        shrinks |= versions[v].time == versions[v - 1].time;
    const int64_t dropped_time = dropped ? versions[dropped - 1].time : -1,
                  sealed_time = shrinks && count > visible ? versions[visible].time : -1;

    self->deletes_any |= dropped || sealed_time >= 0;
    for (size_t v = 0; v < dropped; v++)
        RM_TRY(rm_write_list_add(&self->list, key, versions[v].time,
                                 rm_stamp(0, RM_AMENDING_SOURCE, RM_DELETE_AT), column, &nothing,
                                 err));
    if (sealed_time >= 0)
        RM_TRY(rm_write_list_add(&self->list, key, sealed_time,
                                 rm_stamp(0, RM_AMENDING_SOURCE, RM_DELETE_UPTO), column, &nothing,
                                 err));
    for (size_t v = visible; v-- > dropped;)
        if (versions[v].time == dropped_time || versions[v].time == sealed_time)
            RM_TRY(rm_write_list_add(&self->list, key, versions[v].time,
                                     rm_stamp(0, RM_AMENDING_SOURCE + 1, RM_ADD), column,
                                     &versions[v].value, err));
    return ROWMILL_OK;
}

static bool hides(const planner *self, size_t deleting, size_t index, int64_t time)
{
    const rm_mutation *item = &self->batch->items[deleting];
    const rm_target *range = &self->targets.items[deleting], *target = &self->targets.items[index];

    return rm_equal(item->entity, self->batch->items[index].entity) &&
           (range->column == RM_WHOLE_ROW ||
            target->column - range->column < range->column_count) &&
           (!range->qualifier.data || rm_equal(range->qualifier, target->qualifier)) &&
           (item->kind == ROWMILL_DELETE ||
            (item->kind == ROWMILL_DELETE_AT ? time == item->timestamp : time <= item->timestamp));
}

/* A counter's new value, at a time no earlier than that of the old one. */
static rowmill_status advance_counter(planner *self, size_t index, version *out, rowmill_error *err)
{
    const rm_mutation *item = &self->batch->items[index];
    cell_state *cell;
    version *stored;
    size_t found;

    RM_TRY(find_cell(self, index, &cell, err));
    if (!cell->is_loaded && !cell->latest_deleted) {
        RM_TRY(read_versions(self, index, (lookup){.most = 1}, &stored, &found, err));
        cell->newest = found ? *stored : cell->newest;
    }
    for (size_t d = self->delete_count; d-- > 0 && self->deletes[d] >= cell->applied;)
        if (hides(self, self->deletes[d], index, cell->newest.time))
            cell->newest = (version){0};
    *out = (version){RM_MAX(cell->newest.time, self->now), self->targets.items[index].cell};
    if (item->kind == ROWMILL_INCREMENT) {
        out->value.type = RM_TYPE_LONG;
        if (__builtin_add_overflow(
                cell->newest.value.type == RM_TYPE_NULL ? 0 : cell->newest.value.integer,
                item->value.integer, &out->value.integer))
            return rm_fail(err, ROWMILL_BAD_DATA,
                           "column \"%s\": the counter would not fit into 64 bits",
                           rm_excerpt_of(rm_text(item->column)).text);
        self->totals[index] = out->value.integer;
    }
    cell->newest = *out;
    cell->is_loaded = true;
    cell->applied = index;
    return ROWMILL_OK;
}

static rowmill_status list_mutation(planner *self, size_t index, rowmill_error *err)
{
    static const rm_write_kind kinds[] = {[ROWMILL_PUT_AT] = RM_REPLACE,
                                          [ROWMILL_DELETE] = RM_DELETE_UPTO,
                                          [ROWMILL_DELETE_UPTO] = RM_DELETE_UPTO,
                                          [ROWMILL_DELETE_AT] = RM_DELETE_AT};
    const rm_mutation *item = &self->batch->items[index];
    const rm_target *target = &self->targets.items[index];
    version write = {item->kind == ROWMILL_PUT      ? self->now
                     : item->kind == ROWMILL_DELETE ? INT64_MAX
                                                    : item->timestamp,
                     target->cell};
    rowmill_bytes key;
    cell_state *cell;

    if (item->kind >= ROWMILL_DELETE_LATEST)
        return ROWMILL_OK;
    rm_write_kind kind = kinds[item->kind];
    RM_TRY(key_of(self, index, &key, err));
    if (item->kind <= ROWMILL_INCREMENT && column_of(self, target)->counter)
        RM_TRY(advance_counter(self, index, &write, err));
    /* A counter that is set and deleted in one commit must not fall back to its old value. */
    if (kind == RM_DELETE_AT && column_of(self, target)->counter) {
        RM_TRY(find_cell(self, index, &cell, err));
        kind = cell->is_loaded && cell->newest.time == write.time ? RM_DELETE_UPTO : kind;
    }
    /* Writes of one kind in a row can share a stamp, as their positions keep their order. */
    const bool deletes = item->kind >= ROWMILL_DELETE;
    self->source += deletes || kind != self->last_kind;
    self->last_kind = kind;
    for (uint32_t c = 0; c < target->column_count; c++)
        RM_TRY(rm_write_list_add(&self->list, key, write.time, rm_stamp(1, self->source, kind),
                                 target->column + c, &write.value, err));
    if (deletes)
        RM_PUSH(self->deletes, self->delete_count, &self->arena, index);
    self->deletes_any |= deletes;
    return ROWMILL_OK;
}

static rowmill_status plan(planner *self, bool *hold, rowmill_error *err)
{
    const rm_mutation_batch *batch = self->batch;

    if (self->head->position.table_id != batch->table_id)
        return rm_fail(err, ROWMILL_NOT_FOUND, "table \"%s\" was dropped meanwhile",
                       self->table->name);
    self->list.arena = &self->arena;
    RM_NEW(self->totals, &self->arena, batch->count);
    RM_TRY(
        rm_find_targets(self->head, batch->items, batch->count, &self->arena, &self->targets, err));
    RM_TRY(
        rm_snapshot_excerpt(self->head, self->targets.layout, 0, &self->arena, &self->view, err));
    RM_TRY(run_checks(self, hold, err));
    for (size_t i = 0; *hold && i < batch->count; i++)
        RM_TRY(note_cell(self, i, err));
    for (size_t c = 0; c < self->cell_count; c++)
        RM_TRY(amend_past(self, &self->cells[c], err));
    for (size_t i = 0; *hold && i < batch->count; i++)
        RM_TRY(list_mutation(self, i, err));
    return ROWMILL_OK;
}

static void describe(const rm_mutation_batch *batch, rm_record *record)
{
    static const char *const verbs[] = {"put",    "put",    "increment", "delete",
                                        "delete", "delete", "delete",    NULL};
    const char *verb = NULL;

    for (size_t i = 0; i < batch->count; i++) {
        const char *own = verbs[batch->items[i].kind];
        verb = !verb || !own ? (verb ? verb : own) : strcmp(verb, own) == 0 ? verb : "write";
        record->writes += own != NULL;
    }
    rm_record_describe(record, verb ? verb : "write");
}

static rowmill_status commit(planner *self, rm_record *record, rm_outcome *outcome,
                             rowmill_error *err)
{
    rm_run_writer *writer;
    rm_run *run = NULL;
    rowmill_status status =
        rm_write_list_store(&self->list, self->table->runtime->env, self->table->folder.text,
                            self->targets.layout, &writer, err);

    if (status == ROWMILL_OK)
        status = rm_run_writer_finish(writer, &run, err);
    if (status == ROWMILL_OK) {
        describe(self->batch, record);
        run->commit = self->head->position.commit;
        run->time = self->now;
        record->runs = &run;
        record->run_count = 1;
        record->position.last_delete =
            self->deletes_any ? record->position.commit : record->position.last_delete;
        if (self->targets.layout != self->head->layout) {
            record->layout = self->targets.layout;
            record->layout->version = self->head->layout->version + 1;
        }
        status = rm_publish_merging(self->table, self->head, record, outcome, err);
        record->runs = NULL;
    }
    rm_run_release(run);
    rm_run_writer_close(writer, *outcome);
    return status;
}

static rowmill_status attempt(rm_table *table, rm_mutation_batch *batch, rm_chunk_cache *cache,
                              rowmill_error *err)
{
    rm_snapshot *head;

    RM_TRY(rm_check_cancelled(table->runtime, err));
    RM_TRY(rm_table_snapshot(table, &head, err));
    rm_record record = {.position = rm_next_commit(table, head)};
    planner self = {
        .table = table, .head = head, .batch = batch, .cache = cache, .now = record.position.time};
    rowmill_status status = plan(&self, &batch->applied, err);
    rm_outcome outcome = RM_NOT_COMMITTED;

    if (status == ROWMILL_OK && self.list.count)
        status = commit(&self, &record, &outcome, err);
    if (outcome != RM_NOT_COMMITTED)
        batch->commit = record.position.commit;
    for (size_t i = 0; status == ROWMILL_OK && batch->applied && i < batch->count; i++)
        if (batch->items[i].kind == ROWMILL_INCREMENT && batch->items[i].total)
            *batch->items[i].total = self.totals[i];
    rm_dictionary_free(&self.cell_names);
    rm_layout_release(self.targets.layout);
    rm_arena_free(&self.arena);
    rm_snapshot_release(head);
    return status;
}

rowmill_status rm_mutate(rm_table *table, rm_mutation_batch *batch, rowmill_error *err)
{
    rm_chunk_cache cache = {.capacity = RM_MIN(CACHE_SIZE, rm_runtime_working(table->runtime) / 2)};
    rowmill_status status;
    rm_file turn;

    batch->commit = 0;
    rm_await_turn(table, &turn);
    do
        status = attempt(table, batch, &cache, err);
    while (status == ROWMILL_EXISTS || status == ROWMILL_CONFLICT);
    rm_file_close(&turn);
    rm_cache_free(&cache);
    batch->applied &= status == ROWMILL_OK;
    if (status == ROWMILL_OK && batch->commit)
        rm_upkeep(table, false);
    return status;
}

rowmill_status rm_check_mutations(const rm_snapshot *snapshot, const rm_mutation *items,
                                  size_t count, rm_arena *scratch, rowmill_error *err)
{
    rm_targets targets;
    const rowmill_status status = rm_find_targets(snapshot, items, count, scratch, &targets, err);

    rm_layout_release(targets.layout);
    return status;
}
