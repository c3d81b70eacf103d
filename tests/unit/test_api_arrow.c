/* Commands by their words, with Arrow streams of the library's own making. */
#include "support/job_fixture.h"

#define COMMAND(words_, ...) \
    (&(rowmill_command){.size = sizeof(rowmill_command), .words = (words_), __VA_ARGS__})

static void test_a_scan_feeds_a_grouping(void **state)
{
    fixture *self = *state;
    struct ArrowArrayStream rows, groups;
    struct ArrowArray batch, end;
    struct ArrowSchema schema;

    assert_ok(rowmill_store_stream(self->store, COMMAND(ROWMILL_NAMES("scan", "t")), &rows, ERR));
    assert_ok(rowmill_job_command(
        job, COMMAND(ROWMILL_NAMES("group", "-", "--by=f:drink"), .input = &rows), NULL, ERR));
    rows.release(&rows);
    assert_int_equal(rowmill_job_counter(job, "ROWS_GROUPED"), 3);
    assert_ok(rowmill_job_result(job, &groups, ERR));
    rowmill_job_close(job);
    job = NULL;

    assert_int_equal(groups.get_schema(&groups, &schema), 0);
    assert_string_equal(schema.children[0]->format, "u");
    assert_string_equal(schema.children[1]->name, "count");
    schema.release(&schema);
    assert_int_equal(groups.get_next(&groups, &batch), 0);
    assert_int_equal(groups.get_next(&groups, &end), 0);
    assert_null(end.release);
    groups.release(&groups);

    /* A consumer may move a child out, and release the rest. */
    struct ArrowArray counts = *batch.children[1];
    batch.children[1]->release = NULL;
    assert_memory_equal(batch.children[0]->buffers[2], "coffeetea", strlen("coffeetea"));
    batch.release(&batch);
    assert_memory_equal(counts.buffers[1], ((int64_t[]){1, 2}), 2 * sizeof(int64_t));
    counts.release(&counts);
}

static void test_a_stream_outlives_its_store(void **state)
{
    fixture *self = *state;
    struct ArrowArrayStream rows, unread;
    struct ArrowArray batch;

    assert_ok(rowmill_store_stream(self->store, COMMAND(ROWMILL_NAMES("scan", "t")), &rows, ERR));
    assert_ok(rowmill_store_stream(self->store, COMMAND(ROWMILL_NAMES("scan", "t")), &unread, ERR));
    unread.release(&unread);
    rowmill_table_close(self->table);
    rowmill_store_close(self->store);
    self->table = NULL;
    self->store = NULL;
    assert_int_equal(rows.get_next(&rows, &batch), 0);
    rows.release(&rows);
    assert_int_equal(*(const char *)batch.children[0]->buffers[2], 'a');
    assert_int_equal(batch.children[2]->null_count, batch.length);
    batch.release(&batch);
}

static rowmill_status copy_by_arrow(rowmill_task *task)
{
    struct ArrowSchema schema;
    struct ArrowArray batch;

    RM_TRY(rowmill_batch_to_arrow(task, &schema, &batch));
    const rowmill_status status = rowmill_put_arrow(task, *schema.children, *batch.children);
    schema.release(&schema);
    batch.release(&batch);
    return status;
}

static void test_a_part_by_its_name(void **state)
{
    const rowmill_part part = {.kind = ROWMILL_PRODUCER,
                               .name = "copier",
                               .inputs = ROWMILL_NAMES("drink"),
                               .output = "f:copy",
                               .run_batch = copy_by_arrow};
    const rowmill_step step = rowmill_step_of(&part);
    fixture *self = *state;
    struct ArrowArrayStream none;
    const rowmill_cell *cell;
    uint64_t commit;
    bool found;

    assert_ok(rowmill_job_command(job,
                                  COMMAND(ROWMILL_NAMES("produce", "t", "--producer=copier"),
                                          .parts = &step, .part_count = 1),
                                  &commit, ERR));
    assert_int_equal(commit, 5);
    assert_int_equal(rowmill_job_result(job, &none, ERR), ROWMILL_NOT_FOUND);
    assert_ok(rowmill_reader_get(fixture_read(self, (rowmill_request){0}), KEY("b"), &found, ERR));
    assert_ok(rowmill_row_newest(self->reader, "copy", &cell, ERR));
    assert_true(rm_equal(cell->value.text, rm_text("coffee")));
}

static void test_wrong_calls(void **state)
{
    const char *const *const wrong[] = {NULL, ROWMILL_NAMES("shell"), ROWMILL_NAMES("scan"),
                                        ROWMILL_NAMES("scan", "t", "--home=elsewhere"),
                                        ROWMILL_NAMES("scan", "t", "--format=csv")};
    fixture *self = *state;
    struct ArrowArrayStream rows;

    for (size_t w = 0; w < RM_COUNT(wrong); w++) {
        assert_int_equal(rowmill_job_command(job, COMMAND(wrong[w]), NULL, ERR), ROWMILL_INVALID);
        assert_int_equal(rowmill_store_stream(self->store, COMMAND(wrong[w]), &rows, ERR),
                         ROWMILL_INVALID);
    }
    rowmill_job_cancel(job);
    assert_int_equal(rowmill_job_command(job, COMMAND(ROWMILL_NAMES("scan", "t")), NULL, ERR),
                     ROWMILL_CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_scan_feeds_a_grouping, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_a_stream_outlives_its_store, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_a_part_by_its_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_wrong_calls, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
