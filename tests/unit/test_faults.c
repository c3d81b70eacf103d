/* For every I/O call of every kind of change: fail it, or stop there and lose what was not synced.
 * The table is then as before or as after, and as after if the change was acknowledged. */
#include "support/scenes.h"

#include "store/upkeep.h"

typedef struct trial {
    const char *name;
    void (*set_up)(memory_fs *fs);
    scene_action act;
} trial;

typedef struct mishap {
    memory_fault fault;
    memory_loss loss;
} mishap;

static const mishap refusal = {FAULT_REFUSE, LOSE_ALL}, lie = {FAULT_LIE, LOSE_NOTHING},
                    halts[] = {{FAULT_HALT, LOSE_NOTHING},
                               {FAULT_HALT, LOSE_ALL},
                               {FAULT_HALT, LOSE_SOME},
                               {FAULT_HALT, LOSE_SOME}};

static unit_random luck;

static void set_up_nothing(memory_fs *fs)
{
    (void)fs;
}

/* The next commit is followed by a compaction. */
static void set_up_many_runs(memory_fs *fs)
{
    scene_set_up(fs);
    for (int i = 0; i < 2; i++)
        assert_ok(scene_play(fs, act_increment));
}

/* Old records and segments are due for removal. */
static void set_up_old_history(memory_fs *fs)
{
    scene_set_up(fs);
    assert_ok(scene_play(fs, act_compact));
    assert_ok(scene_play(fs, act_increment));
    fs->now += 2 * RM_DEFAULT_HISTORY_MS;
}

/* The table takes a further write, which is durable, and then tidies up completely. */
static void assert_recovers(memory_fs *fs, bool exists)
{
    rm_buffer written = {0}, found = {0};

    assert_ok(scene_play(fs, exists ? act_check : act_import_small));
    assert_ok(scene_play(fs, act_put_other));
    scene_dump(fs, &written);
    assert_non_null(strstr(written.data, "=other"));
    memory_fs_restart(fs, LOSE_ALL, &luck);
    scene_assert_tidy(fs);
    scene_dump(fs, &found);
    assert_same_lines(&found, &written);
    rm_buffer_free(&written);
    rm_buffer_free(&found);
}

/* Returns the epoch of the call, or 0 if the change makes fewer calls. */
static uint64_t suffer(const memory_fs *start, scene_action act, size_t call, mishap how,
                       const rm_buffer *before, const rm_buffer *after)
{
    memory_fs *fs = memory_fs_copy(start);
    rm_buffer found = {0};

    memory_fs_arm(fs, call, how.fault);
    const rowmill_status status = scene_play(fs, act);
    const bool reached = memory_fs_disarm(fs);
    const uint64_t epoch = reached ? fs->epoch : 0;
    unit_context("call %zu, fault %d, loss %d: %s", call, how.fault, how.loss,
                 status == ROWMILL_OK ? "acknowledged" : test_error.message);
    assert_true(status == ROWMILL_OK || (reached && status == ROWMILL_IO));
    memory_fs_restart(fs, how.loss, &luck);
    scene_dump(fs, &found);
    if (status == ROWMILL_OK || !rm_equal(rm_buffer_bytes(&found), rm_buffer_bytes(before)))
        assert_same_lines(&found, after);
    assert_recovers(fs, found.size > 0);
    rm_buffer_free(&found);
    memory_fs_free(fs);
    return epoch;
}

static void test_every_call(void **state)
{
    const trial *self = *state;
    memory_fs *start = memory_fs_new();
    rm_buffer before = {0}, after = {0};
    size_t call = 0;

    self->set_up(start);
    scene_dump(start, &before);
    memory_fs *undisturbed = memory_fs_copy(start);
    assert_ok(scene_play(undisturbed, self->act));
    scene_dump(undisturbed, &after);
    memory_fs_free(undisturbed);
    assert_int_equal(rm_equal(rm_buffer_bytes(&before), rm_buffer_bytes(&after)),
                     self->act == act_compact);
    for (uint64_t epoch = 1, earlier = 0; epoch; earlier = epoch) {
        epoch = suffer(start, self->act, ++call, refusal, &before, &after);
        /* After a call that changed nothing, the rest would end as they have before. */
        if (epoch == earlier)
            continue;
        suffer(start, self->act, call - 1, lie, &before, &after);
        for (size_t h = 0; h < RM_COUNT(halts) * unit_effort(); h++)
            suffer(start, self->act, call, halts[h % RM_COUNT(halts)], &before, &after);
    }
    print_message("%zu calls\n", call - 1);
    rm_buffer_free(&before);
    rm_buffer_free(&after);
    memory_fs_free(start);
}

/* What a process that died had made visible must not be lost from under what builds on it. */
static void test_power_cut_after_a_crash(void **state)
{
    static const scene_action sequels[] = {act_import_small, act_put_other, act_compact};
    rm_buffer seen = {0}, found = {0};
    bool reached = true;

    (void)state;
    for (size_t step = 0; reached; step++) {
        memory_fs *fs = memory_fs_new();

        memory_fs_arm(fs, step / RM_COUNT(sequels) + 1, FAULT_HALT);
        unit_context("call %zu, sequel %zu", fs->fault_at, step % RM_COUNT(sequels));
        scene_play(fs, act_import_small);
        reached = memory_fs_disarm(fs);
        if (scene_play(fs, sequels[step % RM_COUNT(sequels)]) == ROWMILL_OK) {
            scene_dump(fs, &seen);
            memory_fs_restart(fs, LOSE_ALL, &luck);
            scene_dump(fs, &found);
            assert_same_lines(&found, &seen);
        }
        memory_fs_free(fs);
    }
    rm_buffer_free(&seen);
    rm_buffer_free(&found);
}

static void test_a_put_syncs_twice(void **state)
{
    memory_fs *fs = memory_fs_new();
    rowmill_store *store = open_store(fs, 1);
    size_t plain = 0;

    (void)state;
    assert_ok(act_create(store));
    rowmill_table *table = open_table(store, "t");
    for (int i = 0; i < 200; i++) {
        const uint64_t sequence = table->table.latest->position.sequence;
        memory_fs_arm(fs, 0, FAULT_REFUSE);
        assert_ok(rowmill_table_put(table, KEY("ada"), "info:name", rowmill_string("Ada"), ERR));
        /* Now and then a compaction follows, as a record of its own. */
        const uint64_t records = table->table.latest->position.sequence - sequence;
        assert_int_equal(fs->syncs, 2 * records);
        plain += records == 1;
    }
    assert_in_range(plain, 150, 200);
    rowmill_table_close(table);
    rowmill_store_close(store);
    memory_fs_free(fs);
}

int main(void)
{
    static trial trials[] = {
        {"create", set_up_nothing, act_create},
        {"import that creates", set_up_nothing, act_import_large},
        {"import that adds", scene_set_up, act_import_large},
        {"produce", scene_set_up, act_produce},
        {"put", scene_set_up, act_put},
        {"increment that compacts", set_up_many_runs, act_increment},
        {"alter that rewrites", scene_set_up, act_raise_limit},
        {"compaction and clean-up", set_up_old_history, act_compact},
        {"rollback", scene_set_up, act_rollback},
        {"drop", scene_set_up, act_drop},
    };
    struct CMUnitTest tests[RM_COUNT(trials) + 2] = {
        cmocka_unit_test(test_a_put_syncs_twice),
        cmocka_unit_test_teardown(test_power_cut_after_a_crash, unit_show_context)};

    luck = unit_random_start();
    for (size_t t = 0; t < RM_COUNT(trials); t++)
        tests[t + 2] = (struct CMUnitTest){trials[t].name, test_every_call, NULL, unit_show_context,
                                           &trials[t]};
    return cmocka_run_group_tests(tests, scene_write_inputs, NULL);
}
