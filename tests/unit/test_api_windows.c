/* Windows launched through the public API, on a file system that fails on demand. */
#include "support/stores.h"

#include "jobs/window/result.h"

#include <errno.h>
#include <inttypes.h>
#include <rowmill/module.h>

#define IN MEMORY_ROOT "/in"
#define OUT MEMORY_ROOT "/out"
#define PROPERTIES(...) \
    .properties = ROWMILL_NAMES("input.path", IN, "output.path", OUT, __VA_ARGS__)
#define OPTIONS(...) \
    (&(rowmill_window_options){.size = sizeof(rowmill_window_options), __VA_ARGS__})

static unit_random luck;

static void write_day(memory_fs *fs, int day, const char *records)
{
    const rm_path folder = rm_path_of(IN "/2024-03-%02d", day);

    assert_ok(rm_fs_make_folders(&fs->env, folder.text, ERR));
    assert_ok(rm_fs_replace(&fs->env, rm_path_of("%s/a.csv", folder.text).text,
                            rm_text(rm_path_of("id\n%s", records).text), ERR));
    fs->now += 10000;
}

static memory_fs *with_days(int count)
{
    memory_fs *fs = memory_fs_new();

    for (int day = 1; day <= count; day++)
        write_day(fs, day, day == 1 ? "a\nb\n" : "a\n");
    return fs;
}

static rowmill_status put_result(void *context, unsigned worker, const rm_batch *rows,
                                 rowmill_error *err)
{
    (void)worker, (void)err;
    for (uint32_t row = 0; row < rows->count; row++) {
        rm_put_bytes(context, rm_vector_text(rows->columns, row));
        rm_put_format(context, "%" PRId64 " ", rows->columns[1].integers[row]);
    }
    return ROWMILL_OK;
}

/* As "a2 b1 ", or "none" if there is no such folder. */
static rm_path result_in(memory_fs *fs, const char *folder)
{
    rowmill_store *store = open_store(fs, 1);
    rm_result_reader reader = {0};
    rm_buffer text = {0};
    rm_arena arena = {0};
    rm_file_info info;

    if (rm_fs_stat(&fs->env, folder, &info, ERR) == ROWMILL_OK)
        assert_ok(rm_result_open(&store->runtime, (rm_texts){&folder, 1}, &arena, &reader, ERR));
    else
        rm_put_text(&text, "none");
    for (size_t task = 0; reader.source && task < reader.source->tasks; task++)
        assert_ok(rm_source_run(reader.source, task, 0, put_result, &text, ERR));
    const rm_path shown = rm_path_of("%.*s", (int)text.size, rm_buffer_bytes(&text).data);
    rm_result_close(&reader);
    rm_buffer_free(&text);
    rm_arena_free(&arena);
    rowmill_store_close(store);
    return shown;
}

/* *days gets how many it read. */
static rowmill_status launch(memory_fs *fs, const rowmill_window_options *options, int64_t *days)
{
    rowmill_store *store = open_store(fs, 1);
    rowmill_job *job;

    assert_ok(rowmill_job_open(store, &job, ERR));
    const rowmill_status status = rowmill_job_run_window(job, options, NULL, ERR);
    *days = rowmill_job_counter(job, "DAYS_READ");
    rowmill_job_close(job);
    rowmill_store_close(store);
    return status;
}

static void test_three_kinds_and_their_reports(void **state)
{
    memory_fs *fs = with_days(9);
    rowmill_store *store = open_store(fs, 2);
    const rowmill_window_report *report;
    rowmill_job *job;

    (void)state;
    assert_ok(rowmill_job_open(store, &job, ERR));
    assert_ok(rowmill_job_run_window(
        job, OPTIONS(PROPERTIES("days.ago", "1"), .by = ROWMILL_NAMES("id")), &report, ERR));
    assert_string_equal(result_in(fs, report->results.items[0]).text, "a8 b1 ");
    assert_ok(rowmill_job_run_window(
        job, OPTIONS(PROPERTIES("num.days", "8"), .by = ROWMILL_NAMES("id"), .dry_run = true),
        &report, ERR));
    assert_true(report->pass_count == 0 && report->step_count == 9);
    assert_string_equal(report->steps[8].action, "read");
    assert_ok(rowmill_job_run_window(
        job, OPTIONS(PROPERTIES("num.days", "8"), .by = ROWMILL_NAMES("id"), .name = "ids"),
        &report, ERR));
    const rowmill_window_pass *pass = report->passes;
    assert_string_equal(pass->name, "ids-20240309");
    assert_true(pass->input_days.count == 1 && pass->old_days.count == 1);
    assert_string_equal(pass->old_days.items[0], "20240301");
    assert_string_equal(pass->reused_output, OUT "/20240308");
    assert_string_equal(result_in(fs, pass->outputs.items[0]).text, "a8 ");
    assert_true(memory_fs_bytes(fs, pass->counters_path)->size > 0);

    assert_ok(
        rowmill_job_run_window(job,
                               OPTIONS(.kind = ROWMILL_NON_INCREMENTAL, PROPERTIES("num.days", "9"),
                                       .by = ROWMILL_NAMES("id")),
                               &report, ERR));
    assert_int_equal(report->passes->input_days.count, 9);
    assert_string_equal(result_in(fs, OUT "/20240309").text, "a9 b1 ");
    assert_fails(rowmill_job_run_window(
                     job,
                     OPTIONS(.kind = ROWMILL_PRESERVING,
                             PROPERTIES("max.days.to.process", "2", "max.iterations", "3"),
                             .by = ROWMILL_NAMES("id")),
                     &report, ERR),
                 ROWMILL_UNSUPPORTED, "days remain");
    assert_int_equal(report->pass_count, 3);
    assert_string_equal(result_in(fs, report->passes->outputs.items[0]).text, "a1 b1 ");
    assert_fails(rowmill_job_run_window(job, OPTIONS(PROPERTIES("num.days")), &report, ERR),
                 ROWMILL_INVALID, "has no value");
    assert_int_equal(report->pass_count, 0);
    rowmill_job_close(job);
    rowmill_store_close(store);
    memory_fs_free(fs);
}

static rowmill_status emit_id(rowmill_task *task)
{
    return rowmill_emit(task, rowmill_get(task, 0),
                        rowmill_long(rowmill_setting_long(task, "weight", 0)));
}

static void test_parts_of_the_program_need_a_version(void **state)
{
    rowmill_part mapper = {.kind = ROWMILL_MAPPER, .value_schema = "long", .run = emit_id};
    const rowmill_window_options *options =
        OPTIONS(PROPERTIES("weight", "10"), .mapper = rowmill_step_of(&mapper),
                .reducer = rowmill_step_named("sum"));
    const char *const versions[] = {NULL, NULL, "1", "1", "2"};
    memory_fs *fs = with_days(2);
    int64_t days;

    (void)state;
    for (size_t v = 0; v < RM_COUNT(versions); v++) {
        mapper.version = versions[v];
        assert_ok(launch(fs, options, &days));
        assert_int_equal(days, v == 3 ? 0 : 2);
        assert_string_equal(result_in(fs, OUT "/20240302").text, "a20 b10 ");
    }
    memory_fs_free(fs);
}

static int (*real_open)(rm_env *env, const char *path, rm_open_mode mode, rm_handle *out);

static int refuse_data(rm_env *env, const char *path, rm_open_mode mode, rm_handle *out)
{
    assert_true(!strstr(path, ".csv") && !strstr(path, ".avro") && !strstr(path, ".partial"));
    return real_open(env, path, mode, out);
}

static void test_nothing_changed_opens_no_data(void **state)
{
    const rowmill_window_options *options = OPTIONS(PROPERTIES("num.days", "3"));
    memory_fs *fs = with_days(3);
    int64_t days;

    (void)state;
    assert_ok(launch(fs, options, &days));
    real_open = fs->env.open;
    fs->env.open = refuse_data;
    assert_ok(launch(fs, options, &days));
    memory_fs_free(fs);
}

static int rewrites_left;

static int rewrite_on_open(rm_env *env, const char *path, rm_open_mode mode, rm_handle *out)
{
    const int code = real_open(env, path, mode, out);

    if (mode == RM_OPEN_READ && strstr(path, ".csv") && rewrites_left-- > 0)
        write_day((memory_fs *)env, 1, "z\n");
    return code;
}

static void test_a_day_changes_while_it_is_read(void **state)
{
    const rowmill_window_options *options =
        OPTIONS(PROPERTIES("num.days", "1"), .by = ROWMILL_NAMES("id"), .full = true);
    memory_fs *fs = with_days(1);
    int64_t days;

    (void)state;
    real_open = fs->env.open;
    fs->env.open = rewrite_on_open;
    rewrites_left = 2;
    assert_ok(launch(fs, options, &days));
    assert_string_equal(result_in(fs, OUT "/20240301").text, "z1 ");
    rewrites_left = 3;
    assert_fails(launch(fs, options, &days), ROWMILL_CONFLICT, "changed while it was being read");
    memory_fs_free(fs);
}

static int cannot_exchange(rm_env *env, const char *one, const char *other)
{
    (void)env, (void)one, (void)other;
    return EINVAL;
}

static void test_a_file_system_that_cannot_swap(void **state)
{
    const rowmill_window_options *options =
        OPTIONS(PROPERTIES("num.days", "1"), .by = ROWMILL_NAMES("id"));
    memory_fs *fs = with_days(1);
    int64_t days;

    (void)state;
    fs->env.exchange = cannot_exchange;
    assert_ok(launch(fs, options, &days));
    write_day(fs, 1, "z\n");
    assert_ok(launch(fs, options, &days));
    assert_string_equal(result_in(fs, OUT "/20240301").text, "z1 ");
    memory_fs_free(fs);
}

typedef struct trial {
    rowmill_window_kind kind;
    const char *folder, *before, *after;
} trial;

/* Returns whether the call was reached. */
static bool suffer(const trial *self, size_t call, memory_fault fault, memory_loss loss)
{
    const rowmill_window_options *options =
        OPTIONS(.kind = self->kind, PROPERTIES("num.reducers", "2", "retention.count", "5"),
                .by = ROWMILL_NAMES("id"));
    memory_fs *fs = with_days(6);
    int64_t days;

    assert_ok(launch(fs, options, &days));
    write_day(fs, 3, "c\n");
    memory_fs_arm(fs, call, fault);
    const rowmill_status status = launch(fs, options, &days);
    const bool reached = memory_fs_disarm(fs);
    unit_context("call %zu, fault %d, loss %d: %s", call, fault, loss,
                 status == ROWMILL_OK ? "acknowledged" : test_error.message);
    assert_true(status == ROWMILL_OK || (reached && status == ROWMILL_IO));
    memory_fs_restart(fs, loss, &luck);
    if (status == ROWMILL_OK || strcmp(result_in(fs, self->folder).text, self->before) != 0)
        assert_string_equal(result_in(fs, self->folder).text, self->after);
    /* The day changes back, which state that was left half updated would get wrong. */
    write_day(fs, 3, "a\n");
    assert_ok(launch(fs, options, &days));
    assert_string_equal(result_in(fs, self->folder).text, self->before);
    memory_fs_free(fs);
    return reached;
}

/* Whichever call fails, and whatever is then lost, the result is the old or the new. */
static void test_every_call(void **state)
{
    size_t call = 1;

    for (; suffer(*state, call, FAULT_REFUSE, LOSE_ALL); call++) {
        suffer(*state, call, FAULT_LIE, LOSE_NOTHING);
        suffer(*state, call, FAULT_HALT, LOSE_SOME);
    }
    assert_true(call > 50);
}

int main(void)
{
    static trial collapsing = {ROWMILL_COLLAPSING, OUT "/20240306", "a6 b1 ", "a5 b1 c1 "},
                 preserving = {ROWMILL_PRESERVING, OUT "/2024/03/03", "a1 ", "c1 "};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_three_kinds_and_their_reports),
        cmocka_unit_test(test_parts_of_the_program_need_a_version),
        cmocka_unit_test(test_nothing_changed_opens_no_data),
        cmocka_unit_test(test_a_day_changes_while_it_is_read),
        cmocka_unit_test(test_a_file_system_that_cannot_swap),
        cmocka_unit_test_prestate_setup_teardown(test_every_call, NULL, unit_show_context,
                                                 &collapsing),
        cmocka_unit_test_prestate_setup_teardown(test_every_call, NULL, unit_show_context,
                                                 &preserving),
    };

    luck = unit_random_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
