/* Random histories of a table against a plain model. A failure prints the round's steps, and the
 * seed with which it is the first round of its test. */
#include "support/rounds.h"

#include "store/upkeep.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct key_format {
    const char *clause;
    const char *fields[3];
    enum { TEXT, BYTES, NUMBER, PAIR } shape;
    bool is_hashed;
} key_format;

static const key_format key_formats[] = {
    {"(id STRING)", {"id"}, TEXT, false},
    {"RAW", {"key"}, BYTES, false},
    {"HASHED", {"key"}, TEXT, true},
    {"HASH PREFIXED(2)", {"key"}, TEXT, false},
    {"(id LONG)", {"id"}, NUMBER, false},
    {"(site STRING, id INT)", {"site", "id"}, PAIR, false},
    {"(id STRING, HASH (SUPPRESS FIELDS))", {"id"}, TEXT, true},
};

typedef struct campaign {
    const char *name;
    unsigned rounds;
    round_shape shape;
} campaign;

static uint64_t first_seed;
static test_round *current;

/* Keys rise with the index. Every other one is the start of the next. */
static void make_entity(test_round *self, const key_format *format, size_t index, round_entity *out)
{
    rm_arena *arena = &self->model.arena;
    const int64_t number = ((int64_t)index - 3) * 101;

    out->fields = format->shape == NUMBER
                      ? rm_arena_printf(arena, "%" PRId64, number)
                      : rm_arena_printf(arena, "k%06zu%s", index / 2,
                                        index % 2 && format->shape != PAIR ? "x" : "");
    out->components[0] =
        format->shape == NUMBER ? rowmill_long(number) : rowmill_string(out->fields);
    out->components[1] = index % 2 ? rowmill_long(number) : (rowmill_value){0};
    if (format->shape == BYTES)
        out->components[0].type = ROWMILL_BYTES;
    if (format->shape == PAIR)
        out->fields = index % 2 ? rm_arena_printf(arena, "%s,%" PRId64, out->fields, number)
                                : rm_arena_printf(arena, "%s,", out->fields);
    out->key = (rowmill_key){out->components, 1 + (format->shape == PAIR)};
    assert_ok(
        rm_private_key(self->table->table.latest->layout, out->key, arena, &out->stored, ERR));
}

static int compare_entities(const void *a, const void *b)
{
    return rm_compare(((const round_entity *)a)->stored, ((const round_entity *)b)->stored);
}

static void make_entities(test_round *self, const key_format *format)
{
    const size_t count = self->model.entities;

    self->entities = rm_arena_alloc(&self->model.arena, count * sizeof *self->entities);
    for (size_t e = 0; e < count; e++)
        make_entity(self, format, e, &self->entities[e]);
    if (format->is_hashed)
        qsort(self->entities, count, sizeof *self->entities, compare_entities);
    for (size_t e = 0; e < count; e++)
        self->entities[e].key.components = self->entities[e].components;
}

/* Half of the tables have neither limits nor maps, as the reader's shortcuts need. */
static void create_table(test_round *self)
{
    const key_format *format = &key_formats[round_pick(self, RM_COUNT(key_formats))];
    const bool plain = round_pick(self, 2), has_maps = !plain && round_pick(self, 3);
    model_state *first = &self->model.next;

    for (int g = 0; g < MODEL_GROUPS; g++) {
        first->max_versions[g] =
            plain || !round_pick(self, 3) ? RM_UNLIMITED : 1 + round_pick(self, 3);
        first->ttl_seconds[g] =
            plain || round_pick(self, 3) ? RM_UNLIMITED : 3 + round_pick(self, 9);
    }
    for (int c = 0; c < MODEL_COLUMNS; c++)
        first->exists[c] = model_columns[c].name ? c != COLUMN_SPARE : has_maps;
    const char *ddl = rm_arena_printf(
        &self->scratch,
        "CREATE TABLE t ROW KEY FORMAT %s WITH LOCALITY GROUP g0 (MAXVERSIONS = %u, TTL = %u,"
        " FAMILY info (text0 \"string\", number \"int\", counter COUNTER)%s),"
        " LOCALITY GROUP g1 (MAXVERSIONS = %u, TTL = %u, COMPRESSED WITH %s,"
        " FAMILY more (output \"string\", note [\"null\", \"string\"])%s)",
        format->clause, first->max_versions[0], first->ttl_seconds[0],
        has_maps ? ", MAP TYPE FAMILY hits COUNTER" : "", first->max_versions[1],
        first->ttl_seconds[1], (const char *[]){"NONE", "GZIP", "SNAPPY"}[round_pick(self, 3)],
        has_maps ? ", MAP TYPE FAMILY tags \"string\"" : "");

    rm_put_text(&self->diary, ddl);
    assert_ok(rowmill_store_execute(self->store, NULL, ddl, NULL, ERR));
    self->table = open_table(self->store, "t");
    self->key_fields = format->fields;
    self->hides_keys = format->is_hashed;
    make_entities(self, format);
    model_begin(&self->model, NULL, self->fs->now);
    round_commit(self);
}

static void open_lasting_reader(test_round *self)
{
    const rowmill_request all = {.size = sizeof all, .max_versions = ROWMILL_ALL_VERSIONS};

    assert_ok(rowmill_reader_open(self->table, &all, &self->lasting, ERR));
}

static void reopen(test_round *self)
{
    rowmill_reader_close(self->lasting);
    rowmill_table_close(self->table);
    memory_fs_restart(self->fs, LOSE_SOME, &self->random);
    self->table = open_table(self->store, "t");
    open_lasting_reader(self);
    rm_put_text(&self->diary, "power cut\n");
}

static void compact(test_round *self)
{
    rm_put_text(&self->diary, "compact\n");
    assert_ok(rowmill_table_compact(self->table, ERR));
}

/* Commits of the history period stay readable, and so does the one that it starts under. */
static void tick(test_round *self)
{
    model *mirror = &self->model;

    self->fs->now += round_pick(self, 12) ? 1000 * (1 + (int64_t)round_pick(self, 2))
                                          : RM_DEFAULT_HISTORY_MS / 7 * 4;
    while (mirror->past_count > 1 && mirror->past[1].time <= self->fs->now - RM_DEFAULT_HISTORY_MS)
        memmove(mirror->past, mirror->past + 1, --mirror->past_count * sizeof *mirror->past);
    rm_put_format(&self->diary, "clean up at %" PRId64 "\n", (int64_t)self->fs->now);
    assert_ok(rm_clean_up(&self->table->table, ERR));
}

static void take_step(test_round *self, unsigned number)
{
    static const struct {
        void (*take)(test_round *self);
        unsigned weight;
    } steps[] = {{round_import, 6}, {round_write, 20},   {round_produce, 4}, {round_alter, 3},
                 {tick, 5},         {round_rollback, 1}, {compact, 1},       {reopen, 1}};
    unsigned total = 0;
    size_t chosen = 0;

    for (size_t s = 0; s < RM_COUNT(steps); s++)
        total += steps[s].weight;
    for (uint64_t left = number ? round_pick(self, total) : 0; left >= steps[chosen].weight;)
        left -= steps[chosen++].weight;
    rm_arena_reset(&self->scratch);
    steps[chosen].take(self);
    if (self->shape.small_blocks && steps[chosen].take != round_produce && round_pick(self, 3))
        round_cut_blocks(self);
    round_compare_cells(self);
    round_compare_newest_values(self);
    round_compare_gets(self);
}

static void play_round(round_shape shape, uint64_t seed)
{
    static test_round self;

    self = (test_round){.shape = shape, .random = {seed}, .fs = memory_fs_new()};
    current = &self;
    unit_context("ROWMILL_TEST_SEED=%" PRIu64, seed);
    self.model.entities = shape.entities - round_pick(&self, shape.entities * 2 / 3);
    self.store = open_store(self.fs, 1 + round_pick(&self, 2));
    create_table(&self);
    open_lasting_reader(&self);
    for (unsigned step = 0; step < shape.steps; step++)
        take_step(&self, step);
    assert_ok(rowmill_table_check(self.table, ERR));
    current = NULL;
    rowmill_reader_close(self.lasting);
    rowmill_table_close(self.table);
    rowmill_store_close(self.store);
    memory_fs_free(self.fs);
    rm_arena_free(&self.model.arena);
    rm_arena_free(&self.scratch);
    rm_buffer_free(&self.found);
    rm_buffer_free(&self.expected);
    rm_buffer_free(&self.diary);
}

static void test_rounds(void **state)
{
    const campaign *self = *state;

    for (uint64_t r = 0; r < (uint64_t)self->rounds * unit_effort(); r++)
        play_round(self->shape, first_seed + r);
}

static int show_failed_round(void **state)
{
    if (!current)
        return 0;
    fwrite(current->diary.data, 1, current->diary.size, stdout);
    print_message("\n");
    current = NULL;
    return unit_show_context(state);
}

int main(void)
{
    static campaign campaigns[] = {
        {"few rows", 20, {.steps = 80, .entities = 6, .records = 8}},
        {"small blocks", 20, {.steps = 60, .entities = 9, .records = 24, .small_blocks = true}},
        {"many small blocks",
         6,
         {.steps = 30, .entities = 200, .records = 300, .small_blocks = true}},
        {"large values", 1, {.steps = 20, .entities = 5, .records = 16, .padding = RM_MIB}},
        {"many rows", 1, {.steps = 8, .entities = 80000, .records = 80000}},
        {"many versions", 1, {.steps = 6, .entities = 3, .records = 150000}},
    };
    struct CMUnitTest tests[RM_COUNT(campaigns)];

    first_seed = unit_random_start().state;
    for (size_t c = 0; c < RM_COUNT(campaigns); c++)
        tests[c] = (struct CMUnitTest){campaigns[c].name, test_rounds, NULL, show_failed_round,
                                       &campaigns[c]};
    cmocka_set_test_filter(getenv("ROWMILL_TEST_FILTER"));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
