/* Jobs launched through the public API, with parts of this program. */
#include "support/job_fixture.h"

#include "jobs/job_history.h"

#define OPTIONS(...) (&(rowmill_job_options){.size = sizeof(rowmill_job_options), __VA_ARGS__})

static const char *numbers(fixture *self)
{
    return fixture_scan(self, (rowmill_request){.columns = &(rowmill_column_request){.name = "n"},
                                                .column_count = 1});
}

static rowmill_status put_length(rowmill_task *task)
{
    const int64_t size = (int64_t)rowmill_get(task, 0).text.size;

    if (task->context)
        rowmill_job_cancel(job);
    rowmill_count(task, "LETTERS", size);
    if (size > rowmill_setting_long(task, "longest", INT64_MAX))
        return rowmill_fail(task, "too long");
    return rowmill_put(task, rowmill_long(size * rowmill_setting_long(task, "times", 1)));
}

static rowmill_status emit_drink(rowmill_task *task)
{
    return rowmill_emit(task, rowmill_get(task, 0), rowmill_long(1));
}

static rowmill_status write_total(rowmill_task *task)
{
    rowmill_value one;
    int64_t total = 0;

    while (rowmill_next_value(task, &one))
        total += one.integer;
    return rowmill_put_cell(task, rowmill_entity(task->key), "f:n", rowmill_long(total));
}

static rowmill_status write_zero(rowmill_task *task)
{
    return rowmill_put_cell(task, rowmill_entity(rowmill_get(task, 0)), "f:n", rowmill_long(0));
}

static const char *const drink[] = {"f:drink", NULL};
static const rowmill_part length = {
    .kind = ROWMILL_PRODUCER, .inputs = drink, .output = "f:n", .run = put_length};
static const rowmill_part drinks = {
    .kind = ROWMILL_GATHERER, .inputs = drink, .value_schema = "long", .run = emit_drink};
static const rowmill_part totals = {.kind = ROWMILL_TABLE_REDUCER, .run = write_total};
static const rowmill_part zeros = {.kind = ROWMILL_PIVOTER, .inputs = drink, .run = write_zero};

static void add_letters(void *context, const char *name, int64_t value)
{
    *(int64_t *)context += strcmp(name, "LETTERS") == 0 ? value : 0;
}

static void test_producer(void **state)
{
    fixture *self = *state;
    int64_t letters = 0;
    uint64_t commit;

    assert_ok(rowmill_job_run(job,
                              OPTIONS(.producer = rowmill_step_of(&length), .table = "t",
                                      .settings = ROWMILL_NAMES("times", "10"), .limit_row = "c"),
                              &commit, ERR));
    assert_int_equal(commit, 5);
    assert_string_equal(numbers(self), "a f:n=30\nb f:n=60\n");
    assert_int_equal(rowmill_job_counter(job, "PRODUCER_ROWS_PROCESSED"), 2);
    assert_int_equal(rowmill_job_counter(job, "NEVER"), 0);

    /* Counters start afresh. */
    assert_ok(rowmill_job_run(job, OPTIONS(.producer = rowmill_step_of(&length), .table = "t"),
                              NULL, ERR));
    rowmill_job_counters(job, add_letters, &letters);
    assert_int_equal(letters, 12);
}

static void test_failure_writes_nothing_and_is_recorded(void **state)
{
    fixture *self = *state;
    rm_arena arena = {0};
    uint64_t commit = 1;
    rm_listing ids;
    rm_json *entry;

    assert_fails(rowmill_job_run(job,
                                 OPTIONS(.producer = rowmill_step_of(&length), .table = "t",
                                         .settings = ROWMILL_NAMES("longest", "3")),
                                 &commit, ERR),
                 ROWMILL_BAD_DATA, "too long");
    assert_int_equal(commit, 0);
    assert_string_equal(numbers(self), "");
    assert_ok(rm_list_jobs(&self->store->runtime, "default", &arena, &ids, ERR));
    assert_int_equal(ids.count, 1);
    assert_ok(rm_read_job(&self->store->runtime, "default", ids.names[0], &arena, &entry, ERR));
    assert_string_equal(rm_json_member(entry, "name")->text.data, "produce t");
    assert_string_equal(rm_json_member(entry, "status")->text.data, "FAILED");
    rm_arena_free(&arena);
}

static void test_cancelling(void **state)
{
    rowmill_part cancelling = length;

    cancelling.context = &job;
    assert_fails(rowmill_job_run(job,
                                 OPTIONS(.producer = rowmill_step_of(&cancelling), .table = "t"),
                                 NULL, ERR),
                 ROWMILL_CANCELLED, "interrupted");
    assert_fails(rowmill_job_run(job, OPTIONS(.producer = rowmill_step_of(&length), .table = "t"),
                                 NULL, ERR),
                 ROWMILL_CANCELLED, "interrupted");
    assert_string_equal(numbers(*state), "");
}

static void test_table_reducer_and_pivoter(void **state)
{
    assert_ok(rowmill_job_run(
        job,
        OPTIONS(.gatherer = rowmill_step_of(&drinks), .combiner = rowmill_step_named("sum"),
                .reducer = rowmill_step_of(&totals), .table = "t", .target = "t"),
        NULL, ERR));
    assert_string_equal(numbers(*state), "coffee f:n=1\ntea f:n=2\n");
    assert_ok(rowmill_job_run(
        job,
        OPTIONS(.pivoter = rowmill_step_of(&zeros), .table = "t", .as_of_commit = 2, .target = "t"),
        NULL, ERR));
    assert_string_equal(numbers(*state), "coffee f:n=1\ntea f:n=0\n");
}

static void test_files_in_and_out(void **state)
{
    const fixture *self = *state;
    rowmill_part mapper = drinks;
    rm_arena arena = {0};
    rowmill_bytes text;

    mapper.inputs = ROWMILL_NAMES("line");
    assert_ok(
        rm_fs_replace(self->store->runtime.env, MEMORY_HOME "/in", rm_text("x\ny\nx\n"), ERR));
    assert_ok(rowmill_job_run(
        job,
        OPTIONS(.mapper = rowmill_step_of(&mapper), .reducer = rowmill_step_named("sum"),
                .paths = ROWMILL_NAMES(MEMORY_HOME "/in"), .output = MEMORY_HOME "/out.csv"),
        NULL, ERR));
    assert_ok(rm_fs_load(self->store->runtime.env, MEMORY_HOME "/out.csv", &arena, &text, ERR));
    assert_string_equal(text.data, "key,value\nx,2\ny,1\n");
    assert_int_equal(rowmill_job_counter(job, "PAIRS_WRITTEN"), 2);
    rm_arena_free(&arena);
}

static void test_importer(void **state)
{
    fixture *self = *state;
    const rowmill_part importer = {
        .kind = ROWMILL_IMPORTER, .inputs = ROWMILL_NAMES("line"), .run = write_zero};
    rowmill_job_options *options =
        OPTIONS(.importer = rowmill_step_of(&importer), .paths = ROWMILL_NAMES(MEMORY_HOME "/in"),
                .target = "t");
    uint64_t commit;

    assert_ok(
        rm_fs_replace(self->store->runtime.env, MEMORY_HOME "/in", rm_text("x,y\nz\n\xff\n"), ERR));
    assert_fails(rowmill_job_run(job, options, NULL, ERR), ROWMILL_BAD_DATA, "UTF-8");
    options->max_rejects = UINT64_MAX;
    assert_ok(rowmill_job_run(job, options, &commit, ERR));
    assert_int_equal(commit, 5);
    assert_int_equal(rowmill_job_counter(job, "BULKIMPORTER_RECORDS_REJECTED"), 1);
    assert_string_equal(numbers(self), "x,y f:n=0\nz f:n=0\n");
    assert_ok(rowmill_job_run(job, options, &commit, ERR));
    assert_int_equal(commit, 0);
    options->force = true;
    assert_ok(rowmill_job_run(job, options, &commit, ERR));
    assert_int_equal(commit, 6);
}

static void test_wrong_calls(void **state)
{
    const rowmill_step producer = rowmill_step_of(&length), gatherer = rowmill_step_of(&drinks);
    const struct {
        const rowmill_job_options *options;
        const char *words;
    } calls[] = {
        {NULL, "exactly one"},
        {OPTIONS(.producer = producer, .gatherer = gatherer, .table = "t"), "exactly one"},
        {OPTIONS(.producer = {.part = &length}, .table = "t"), "rowmill_step_of"},
        {OPTIONS(.producer = gatherer, .table = "t"), "not a producer"},
        {OPTIONS(.producer = producer), "either `table` or `paths`"},
        {OPTIONS(.producer = producer, .paths = drink), "or a mapper reads"},
        {OPTIONS(.producer = producer, .table = "t", .as_of_commit = 1), "as it is now"},
        {OPTIONS(.producer = producer, .table = "t", .target = "u"), "that it reads"},
        {OPTIONS(.producer = producer, .table = "t", .settings = drink), "has no value"},
        {OPTIONS(.gatherer = gatherer, .table = "t"), "either `target` or `output`"},
        {OPTIONS(.gatherer = gatherer, .table = "t", .output = "a.b"), "`output_format`"},
        {OPTIONS(.gatherer = gatherer, .table = "t", .output = "a", .parts = 10001), "at most"},
        {OPTIONS(.mapper = gatherer, .paths = drink, .start_row = "a", .output = "a"), "`table`"},
    };

    for (size_t c = 0; c < RM_COUNT(calls); c++)
        assert_fails(rowmill_job_run(job, calls[c].options, NULL, ERR), ROWMILL_INVALID,
                     calls[c].words);
    assert_string_equal(numbers(*state), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_producer, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_failure_writes_nothing_and_is_recorded, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_cancelling, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_table_reducer_and_pivoter, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_files_in_and_out, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_importer, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_wrong_calls, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
