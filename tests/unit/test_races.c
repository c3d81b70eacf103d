/* For pairs of changes, and every I/O call of the first: the second runs in full just before that
 * call. Both succeed, and the table is as if one had come after the other. */
#include "support/scenes.h"

typedef struct race {
    const char *name;
    scene_action first, second;
    enum { ON_A_TABLE, ON_NO_TABLE, ON_OLD_HISTORY } ground;
} race;

typedef struct runner {
    memory_fs *fs;
    scene_action act;
    rowmill_error err;
} runner;

typedef struct ending {
    rm_buffer dump;
    rowmill_status first, second;
} ending;

static rowmill_status act_recreate(rowmill_store *store)
{
    RM_TRY(act_drop(store));
    return act_create(store);
}

static void *run(void *context)
{
    runner *self = context;
    const rowmill_status status = scene_play(self->fs, self->act);

    self->err = status == ROWMILL_OK ? (rowmill_error){0} : test_error;
    return NULL;
}

static ending in_turn(const memory_fs *start, const race *self, bool reversed)
{
    memory_fs *fs = memory_fs_copy(start);
    ending end = {0};

    if (reversed)
        end.second = scene_play(fs, self->second);
    end.first = scene_play(fs, self->first);
    if (!reversed)
        end.second = scene_play(fs, self->second);
    scene_dump(fs, &end.dump);
    memory_fs_free(fs);
    return end;
}

static bool same_ending(const ending *a, const ending *b)
{
    return a->first == b->first && a->second == b->second &&
           rm_equal(rm_buffer_bytes(&a->dump), rm_buffer_bytes(&b->dump));
}

/* Returns the call to try next, or 0 if the first change makes fewer. */
static size_t collide(const memory_fs *start, const race *self, size_t call, const ending *allowed)
{
    memory_fs *fs = memory_fs_copy(start);
    runner first = {fs, self->first, {0}}, second = {fs, self->second, {0}};
    ending end = {0};

    fs->intruder = run;
    fs->context = &second;
    memory_fs_arm(fs, call, FAULT_INTRUDE);
    run(&first);
    const bool reached = memory_fs_disarm(fs);
    /* The looks for records past the end of the log are many, and all alike. */
    const size_t next = call + (fs->is_probing && unit_effort() == 1 ? 8 : 1);
    unit_context("call %zu: \"%s\" and \"%s\"", call, first.err.message, second.err.message);
    end.first = first.err.status;
    end.second = second.err.status;
    scene_dump(fs, &end.dump);
    /* A process that comes between a drop and the next creation finds no table. */
    if (self->second == act_recreate &&
        (end.first == ROWMILL_NOT_FOUND || strstr(first.err.message, "dropped")) &&
        rm_equal(rm_buffer_bytes(&end.dump), rm_buffer_bytes(&allowed[0].dump)))
        end.first = ROWMILL_OK;
    if (reached && !same_ending(&end, &allowed[0]) && !same_ending(&end, &allowed[1]))
        fail_msg("statuses %d and %d, and\n%s", end.first, end.second, end.dump.data);
    if (end.dump.size) {
        assert_ok(scene_play(fs, act_check));
        assert_ok(scene_play(fs, act_put_other));
        scene_assert_tidy(fs);
    }
    rm_buffer_free(&end.dump);
    memory_fs_free(fs);
    return reached ? next : 0;
}

static void test_every_call(void **state)
{
    const race *self = *state;
    memory_fs *start = memory_fs_new();

    if (self->ground != ON_NO_TABLE)
        scene_set_up(start);
    if (self->ground == ON_OLD_HISTORY)
        start->now += 2 * RM_DEFAULT_HISTORY_MS;
    ending allowed[] = {in_turn(start, self, false), in_turn(start, self, true)};
    for (size_t call = 1; call;)
        call = collide(start, self, call, allowed);
    rm_buffer_free(&allowed[0].dump);
    rm_buffer_free(&allowed[1].dump);
    memory_fs_free(start);
}

/* All that could pull files from under another process. */
static rowmill_status act_expire(rowmill_store *store)
{
    memory_fs *fs = (memory_fs *)store->runtime.env;

    RM_TRY(act_compact(store));
    fs->now += 2 * RM_DEFAULT_HISTORY_MS;
    return act_compact(store);
}

static rowmill_status act_age(rowmill_store *store)
{
    RM_TRY(act_increment(store));
    return act_expire(store);
}

static rowmill_status act_delete_and_age(rowmill_store *store)
{
    RM_TRY(act_delete(store));
    return act_age(store);
}

static rowmill_status act_read(rowmill_store *store)
{
    const rowmill_column_request name = {.name = "info:name"};
    const rowmill_request request = {.size = sizeof request, .columns = &name, .column_count = 1};
    rm_buffer text = {0};
    const rowmill_status status = dump_table(store, "t", &request, false, &text);
    const bool whole = strstr(text.data, "u1 info:name=first\n") && strstr(text.data, "\nu4 ");

    rm_buffer_free(&text);
    return status != ROWMILL_OK || whole ? status : rm_fail(ERR, ROWMILL_BAD_DATA, "wrong rows");
}

static void ignore_commit(void *context, const rowmill_commit *commit)
{
    (void)context, (void)commit;
}

static rowmill_status act_log(rowmill_store *store)
{
    rowmill_table *table;

    RM_TRY(rowmill_table_open(store, "t", &table, ERR));
    const rowmill_status status = rowmill_table_log(table, ignore_commit, NULL, ERR);
    rowmill_table_close(table);
    return status;
}

#define RACE(one, other, on)                                                                       \
    {                                                                                              \
        .name = #one " against " #other, .first = act_##one, .second = act_##other, .ground = (on) \
    }

int main(void)
{
    static race races[] = {
        RACE(create, create, ON_NO_TABLE),
        RACE(import_large, import_large, ON_NO_TABLE),
        RACE(import_large, import_small, ON_NO_TABLE),
        RACE(import_large, create, ON_NO_TABLE),
        RACE(import_large, import_large, ON_A_TABLE),
        RACE(import_large, import_small, ON_A_TABLE),
        RACE(import_large, age, ON_A_TABLE),
        RACE(import_large, rollback, ON_A_TABLE),
        RACE(increment, increment, ON_A_TABLE),
        RACE(increment, age, ON_A_TABLE),
        RACE(put, recreate, ON_A_TABLE),
        RACE(compact, recreate, ON_OLD_HISTORY),
        RACE(produce, delete, ON_A_TABLE),
        RACE(produce, delete_and_age, ON_A_TABLE),
        RACE(produce, rollback, ON_A_TABLE),
        RACE(compact, put, ON_OLD_HISTORY),
        RACE(compact, import_large, ON_OLD_HISTORY),
        RACE(compact, age, ON_OLD_HISTORY),
        RACE(compact, read, ON_OLD_HISTORY),
        RACE(compact, log, ON_OLD_HISTORY),
        RACE(compact, check, ON_OLD_HISTORY),
        RACE(compact, rollback, ON_A_TABLE),
        RACE(compact, raise_limit, ON_A_TABLE),
        RACE(raise_limit, put, ON_A_TABLE),
        RACE(rollback, expire, ON_A_TABLE),
        RACE(read, age, ON_A_TABLE),
        RACE(log, age, ON_A_TABLE),
        RACE(check, age, ON_A_TABLE),
        RACE(drop, drop, ON_A_TABLE),
    };
    struct CMUnitTest tests[RM_COUNT(races)];

    for (size_t r = 0; r < RM_COUNT(races); r++)
        tests[r] =
            (struct CMUnitTest){races[r].name, test_every_call, NULL, unit_show_context, &races[r]};
    return cmocka_run_group_tests(tests, scene_write_inputs, NULL);
}
