/* Reads a round's table and its model under one request, as text, and compares the two. */
#include "support/rounds.h"

#include "data/builder.h"
#include "store/entity.h"
#include "store/history.h"
#include "store/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_WANTED (MODEL_COLUMNS + MODEL_QUALIFIERS)

typedef struct wanted {
    int column, qualifier;
    uint32_t max_versions;
} wanted;

typedef struct reading {
    const model_state *state;
    uint64_t as_of;
    int64_t now, min_time, max_time;
    wanted columns[MOST_WANTED];
    size_t count;
    bool all_rows;     /* as against those with a requested cell */
    size_t first, end; /* of the entities */
    size_t stride; /* unless it is 0, the reader is given a list of those that lie so far apart */
} reading;

/* What has expired since a commit is kept only for the history period. */
static bool is_promised(const test_round *self, const model_state *state)
{
    return state->time > self->fs->now - RM_DEFAULT_HISTORY_MS ||
           (state->ttl_seconds[0] == RM_UNLIMITED && state->ttl_seconds[1] == RM_UNLIMITED);
}

static bool can_read(test_round *self, const model_state *state)
{
    rm_snapshot *snapshot;
    int64_t now;
    const rowmill_status status = rm_table_as_of(
        &self->table->table, (rm_moment){.commit = state->commit}, &snapshot, &now, ERR);

    rm_snapshot_release(snapshot);
    if (status != ROWMILL_OK)
        assert_fails(status, is_promised(self, state) ? ROWMILL_OK : ROWMILL_NOT_FOUND,
                     "older than its history");
    return status == ROWMILL_OK;
}

static reading pick_reading(test_round *self)
{
    const model *mirror = &self->model;
    reading read = {.state = &mirror->present, .now = self->fs->now, .end = mirror->entities};

    const model_state *past = &mirror->past[round_pick(self, mirror->past_count)];
    if (round_pick(self, 4) == 0 && can_read(self, past)) {
        read.state = past;
        read.as_of = read.state->commit;
        read.now = read.state->time;
    }
    if (round_pick(self, 5) == 0)
        read.min_time = round_pick_time(self);
    if (round_pick(self, 5) == 0)
        read.max_time = round_pick_time(self);
    if (read.max_time && read.max_time <= read.min_time)
        read.max_time = read.min_time + 1;
    if (!self->hides_keys && round_pick(self, 3) == 0) {
        read.first = round_pick_entity(self);
        read.end = read.first + 1 + round_pick(self, mirror->entities - read.first);
    }
    rm_put_format(&self->diary,
                  "read as of %" PRIu64 ", times %" PRId64 "..%" PRId64 ", rows %zu..%zu",
                  read.as_of, read.min_time, read.max_time, read.first, read.end);
    return read;
}

static uint32_t pick_versions(test_round *self)
{
    return (uint32_t[]){
        1, 1, 2, 3, ROWMILL_ALL_VERSIONS, ROWMILL_ALL_VERSIONS}[round_pick(self, 6)];
}

static void pick_columns(test_round *self, reading *read, bool whole_maps)
{
    const int sure = round_pick_column(self, read->state);
    const bool alone = round_pick(self, 3) == 0;

    for (int c = 0; c < MODEL_COLUMNS; c++) {
        if (!read->state->exists[c] || (c != sure && (alone || round_pick(self, 2))))
            continue;
        const bool whole = model_columns[c].name || (whole_maps && round_pick(self, 2));
        for (int q = whole ? MODEL_ANY : (int)round_pick(self, MODEL_QUALIFIERS);;) {
            read->columns[read->count++] = (wanted){c, q, whole_maps ? pick_versions(self) : 1};
            rm_put_format(&self->diary, ", %s*%u", round_column_name(self, read->state, c, q),
                          read->columns[read->count - 1].max_versions);
            if (whole || ++q == MODEL_QUALIFIERS || round_pick(self, 2))
                break;
        }
    }
}

/* In the order of the table's layout, in which dropped and added columns move. */
static void want_everything(test_round *self, reading *read, uint32_t max_versions)
{
    rm_snapshot *snapshot;
    int64_t now;

    assert_ok(rm_table_as_of(&self->table->table, (rm_moment){.commit = read->as_of}, &snapshot,
                             &now, ERR));
    const rm_layout *layout = snapshot->layout;
    for (uint32_t l = 0; l < layout->column_count; l++) {
        const char *name = rm_selection_name(layout, &(rm_selection){.column = &layout->columns[l]},
                                             &self->scratch);
        for (int c = 0; c < MODEL_COLUMNS; c++)
            if (strcmp(name, round_column_name(self, read->state, c, MODEL_ANY)) == 0)
                read->columns[read->count++] = (wanted){c, MODEL_ANY, max_versions};
    }
    read->all_rows = true;
    rm_put_format(&self->diary, ", all*%u", max_versions);
    rm_snapshot_release(snapshot);
}

typedef void (*visitor)(test_round *self, const reading *read, const model_version *version);

/* Calls `visit`, unless it is NULL, for each version that the read shows, and counts them. */
static size_t visit_versions(test_round *self, const reading *read, size_t entity, wanted column,
                             visitor visit)
{
    const model_row *row = &read->state->rows[entity];
    size_t shown = 0, rank = 0;
    int qualifier = 0;

    for (size_t v = 0; v < row->count; v++) {
        const model_version *version = &row->versions[v];
        if (version->column != column.column ||
            (column.qualifier != MODEL_ANY && version->qualifier != column.qualifier) ||
            !model_is_alive(read->state, version, read->now) || version->time < read->min_time ||
            (read->max_time && version->time >= read->max_time))
            continue;
        rank = version->qualifier == qualifier ? rank : 0;
        qualifier = version->qualifier;
        if (rank++ >= column.max_versions ||
            (version->value == MODEL_NULL && column.max_versions == 1))
            continue;
        shown++;
        if (visit)
            visit(self, read, version);
    }
    return shown;
}

static bool yields_row(test_round *self, const reading *read, size_t entity)
{
    for (size_t c = 0; c < read->count; c++)
        if (visit_versions(self, read, entity, read->columns[c], NULL))
            return true;
    for (int c = 0; read->all_rows && c <= MODEL_MARKER; c++)
        if (visit_versions(self, read, entity, (wanted){c, MODEL_ANY, 1}, NULL))
            return true;
    return false;
}

static void put_expected_value(test_round *self, const reading *read, const model_version *version)
{
    const rm_arena_mark mark = rm_arena_save(&self->scratch);

    (void)read;
    put_value(&self->expected, round_value(self, version));
    rm_arena_rewind(&self->scratch, mark);
}

static void expect_cell(test_round *self, const reading *read, const model_version *version)
{
    rm_put_format(&self->expected, " %s@%" PRId64 "=",
                  round_column_name(self, read->state, version->column, version->qualifier),
                  version->time);
    put_expected_value(self, read, version);
}

static void put_hex(rm_buffer *out, rowmill_bytes bytes)
{
    for (size_t i = 0; i < 2 * bytes.size; i++)
        rm_put_byte(out, "0123456789abcdef"[(uint8_t)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
}

static void expect_row(test_round *self, const reading *read, size_t entity)
{
    if (!yields_row(self, read, entity))
        return;
    const rowmill_key key = self->entities[entity].key;
    rm_vector stored, fields[2];
    if (self->hides_keys) {
        assert_ok(rm_vector_repeat(
            &(rm_value){.type = RM_TYPE_BYTES, .text = self->entities[entity].stored}, 1,
            &self->scratch, &stored, ERR));
        assert_ok(rm_entities_decode(self->table->table.latest->layout, &stored, &self->scratch,
                                     fields, ERR));
        rm_put_bytes(&self->expected, rm_vector_text(fields, 0));
    }
    for (size_t p = 0; !self->hides_keys && p < key.count; p++) {
        rm_put_text(&self->expected, p ? "," : "");
        put_value(&self->expected, key.components[p]);
    }
    for (size_t c = 0; c < read->count; c++)
        visit_versions(self, read, entity, read->columns[c], expect_cell);
    rm_put_byte(&self->expected, '\n');
}

static void compare_gets(test_round *self, const reading *read, rowmill_reader *reader)
{
    rowmill_key keys[4];

    self->found.size = self->expected.size = 0;
    for (size_t k = 0; k < RM_COUNT(keys); k++) {
        const size_t entity = round_pick_entity(self);
        keys[k] = self->entities[entity].key;
        expect_row(self, read, entity);
    }
    rm_put_text(&self->diary, ", gets\n");
    assert_ok(rowmill_reader_get_many(reader, keys, RM_COUNT(keys), ERR));
    assert_ok(put_rows(&self->found, reader, true));
    assert_same_lines(&self->found, &self->expected);
}

void round_compare_gets(test_round *self)
{
    reading read = {.state = &self->model.present, .now = self->fs->now};

    want_everything(self, &read, ROWMILL_ALL_VERSIONS);
    compare_gets(self, &read, self->lasting);
}

void round_compare_cells(test_round *self)
{
    reading read = pick_reading(self);
    rowmill_column_request columns[MOST_WANTED];
    rowmill_request request = {.size = sizeof request,
                               .columns = columns,
                               .max_versions = pick_versions(self),
                               .min_time = read.min_time,
                               .max_time = read.max_time,
                               .as_of_commit = read.as_of};
    rowmill_reader *reader;

    if (round_pick(self, 2))
        pick_columns(self, &read, true);
    for (size_t c = 0; c < read.count; c++)
        columns[request.column_count++] = (rowmill_column_request){
            .name = round_column_name(self, read.state, read.columns[c].column,
                                      read.columns[c].qualifier),
            .max_versions = read.columns[c].max_versions};
    if (read.count == 0)
        want_everything(self, &read, request.max_versions);
    self->found.size = self->expected.size = 0;
    for (size_t e = read.first; e < read.end; e++)
        expect_row(self, &read, e);
    assert_ok(rowmill_reader_open(self->table, &request, &reader, ERR));
    assert_ok(rowmill_reader_scan(
        reader, read.first ? &self->entities[read.first].key : NULL,
        read.end < self->model.entities ? &self->entities[read.end].key : NULL, ERR));
    assert_ok(put_rows(&self->found, reader, true));
    assert_same_lines(&self->found, &self->expected);
    compare_gets(self, &read, reader);
    rowmill_reader_close(reader);
}

static int compare_lines(const void *a, const void *b)
{
    return rm_compare(*(const rowmill_bytes *)a, *(const rowmill_bytes *)b);
}

static void sort_lines(rm_buffer *text, rm_arena *arena)
{
    const char *at = rm_arena_copy(arena, rm_buffer_bytes(text)), *end = at + text->size;
    rowmill_bytes *lines = NULL;
    size_t count = 0;

    for (; at < end; at += lines[count++].size) {
        lines = rm_arena_extend(arena, lines, count, sizeof *lines);
        lines[count] = rm_bytes(at, (size_t)((const char *)rawmemchr(at, '\n') - at) + 1);
    }
    if (count)
        qsort(lines, count, sizeof *lines, compare_lines);
    text->size = 0;
    for (size_t l = 0; l < count; l++)
        rm_put_bytes(text, lines[l]);
}

static void put_batch(rm_buffer *out, const rm_batch *batch, bool with_keys,
                      rm_cell_decoder *const *decoders)
{
    for (uint32_t row = 0; row < batch->count; row++) {
        if (with_keys)
            put_hex(out, rm_vector_text(&batch->columns[RM_KEYS], row));
        for (uint32_t c = RM_FIRST_CELL; c < batch->width; c++) {
            rm_value value = rm_vector_value(&batch->columns[c], row);
            assert_ok(rm_decode_cell(decoders[c - RM_FIRST_CELL], &value, ERR));
            rm_put_byte(out, ' ');
            put_value(out, rm_public_value(&value, ROWMILL_JSON));
        }
        rm_put_byte(out, '\n');
    }
}

static void read_listed(test_round *self, const reading *read, rm_reader *reader,
                        rm_cell_decoder *const *decoders)
{
    rm_builder listed = {.type = RM_TYPE_BYTES};
    rm_vector entities;
    rm_batch batch, one;
    uint32_t next = 0;

    for (size_t e = read->first; e < read->end; e += read->stride)
        rm_builder_add(&listed,
                       &(rm_value){.type = RM_TYPE_BYTES, .text = self->entities[e].stored});
    assert_ok(rm_builder_view(&listed, &entities, ERR));
    assert_ok(rm_reader_seek_entities(reader, &entities, ERR));
    do {
        assert_ok(rm_reader_next(reader, &batch, ERR));
        for (uint32_t row = 0; row < batch.count; row++) {
            const rowmill_bytes key = rm_vector_text(&batch.columns[RM_KEYS], row);
            while (next + 1 < entities.count &&
                   rm_compare(rm_vector_text(&entities, next), key) < 0)
                next++;
            if (!rm_equal(rm_vector_text(&entities, next), key))
                continue;
            assert_ok(rm_batch_slice(&batch, row, 1, &self->scratch, &one, ERR));
            put_batch(&self->found, &one, true, decoders);
        }
    } while (batch.count);
    rm_builder_free(&listed);
}

/* As the tasks of a job do. */
static void read_in_ranges(test_round *self, const reading *read, const rm_snapshot *snapshot,
                           const rm_request *request)
{
    const rm_table *table = &self->table->table;
    rm_cell_decoder *decoders[MOST_WANTED] = {0};
    rm_reader *reader;
    rm_ranges ranges;
    rm_batch batch;

    for (uint32_t s = 0; s < request->count; s++)
        assert_ok(rm_cell_decoder_open(snapshot->layout, request->selections[s].column, NULL,
                                       RM_AS_JSON, &decoders[s], ERR));
    assert_ok(rm_plan_ranges(
        table, snapshot, read->first ? self->entities[read->first].stored : rm_text(""),
        read->end < self->model.entities ? self->entities[read->end].stored : rm_text(""),
        1 + round_pick(self, 8), &self->scratch, &ranges, ERR));
    assert_ok(rm_reader_open(table, snapshot, request, NULL, &reader, ERR));
    if (read->stride)
        read_listed(self, read, reader, decoders);
    for (size_t part = 0; !read->stride && part < ranges.count; part++) {
        assert_ok(rm_reader_seek(reader, ranges.bounds[part], ranges.bounds[part + 1], ERR));
        do {
            assert_ok(rm_reader_next(reader, &batch, ERR));
            put_batch(&self->found, &batch, request->with_keys, decoders);
        } while (batch.count);
    }
    rm_reader_close(reader);
    for (uint32_t s = 0; s < request->count; s++)
        rm_cell_decoder_close(decoders[s]);
}

void round_compare_newest_values(test_round *self)
{
    reading read = pick_reading(self);
    rm_selection selections[MOST_WANTED];
    rm_request request = {.selections = selections,
                          .min_time = read.min_time,
                          .end_time = read.max_time,
                          .with_keys = round_pick(self, 3),
                          .unordered = round_pick(self, 2)};
    rm_snapshot *snapshot;

    if (request.with_keys && !request.unordered && round_pick(self, 2)) {
        read.stride = 1 + round_pick(self, (size_t[]){3, 200}[round_pick(self, 2)]);
        rm_put_format(&self->diary, ", every %zu", read.stride);
    }
    read.all_rows = round_pick(self, 2);
    request.rows = read.all_rows ? RM_ROWS_THAT_EXIST : RM_ROWS_WITH_CELLS;
    if (!read.all_rows || round_pick(self, 6))
        pick_columns(self, &read, false);
    rm_put_format(&self->diary, ", newest values, all rows %d, keys %d, unordered %d\n",
                  read.all_rows, request.with_keys, request.unordered);
    assert_ok(rm_table_as_of(&self->table->table, (rm_moment){.commit = read.as_of}, &snapshot,
                             &request.now, ERR));
    for (const wanted *column = read.columns; column < read.columns + read.count; column++)
        assert_ok(
            rm_find_column(snapshot->layout,
                           round_column_name(self, read.state, column->column, column->qualifier),
                           &selections[request.count++], ERR));
    self->found.size = self->expected.size = 0;
    read_in_ranges(self, &read, snapshot, &request);
    rm_snapshot_release(snapshot);
    for (size_t e = read.first; e < read.end; e += RM_MAX(read.stride, (size_t)1)) {
        if (!yields_row(self, &read, e))
            continue;
        if (request.with_keys)
            put_hex(&self->expected, self->entities[e].stored);
        for (size_t c = 0; c < read.count; c++) {
            rm_put_byte(&self->expected, ' ');
            if (!visit_versions(self, &read, e, read.columns[c], put_expected_value))
                rm_put_text(&self->expected, "null");
        }
        rm_put_byte(&self->expected, '\n');
    }
    if (request.unordered) {
        sort_lines(&self->found, &self->scratch);
        sort_lines(&self->expected, &self->scratch);
    }
    assert_same_lines(&self->found, &self->expected);
}
