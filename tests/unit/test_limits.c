/* The limits that only a program can reach, each at its value and just past it. */
#include "support/api_fixture.h"

#include "base/machine.h"
#include "base/trace.h"
#include "formats/arrow_builder.h"
#include "host/values.h"
#include "store/commit.h"
#include "store/run_writer.h"

#include <rowmill/module.h>
#include <stdlib.h>

static int set_up(void **state)
{
    fixture_open(state, "(id STRING)", "FAMILY f (n \"long\", b \"bytes\")");
    return 0;
}

static void test_writes_in_one_commit(void **state)
{
    enum { MOST = 1 << 20 };
    fixture *self = *state;
    const rowmill_key key = KEY("a");
    rowmill_write *writes = calloc(MOST + 1, sizeof *writes);

    assert_non_null(writes);
    for (int w = 0; w <= MOST; w++)
        writes[w] = (rowmill_write){ROWMILL_PUT, key, "n", .value = rowmill_long(w)};
    assert_fails(rowmill_table_write(self->table, writes, MOST + 1, NULL, ERR), ROWMILL_UNSUPPORTED,
                 "at most 1048576 writes");
    assert_string_equal(fixture_scan(self, (rowmill_request){0}), "");
    assert_ok(rowmill_table_write(self->table, writes, MOST, NULL, ERR));
    assert_non_null(strstr(fixture_scan(self, (rowmill_request){0}), "1048575"));
    free(writes);
}

static void test_nesting_of_filters(void **state)
{
    enum { MOST = 64 };
    fixture *self = *state;
    rowmill_filter filters[MOST + 1] = {{.kind = ROWMILL_FILTER_HAS_DATA, .text = "n"}};
    const rowmill_request deeper = {.size = sizeof deeper, .row_filter = &filters[MOST]};
    rowmill_reader *reader;

    for (int f = 1; f <= MOST; f++)
        filters[f] = (rowmill_filter){ROWMILL_FILTER_AND, &filters[f - 1], .operand_count = 1};
    assert_ok(rowmill_table_put(self->table, KEY("a"), "n", rowmill_long(77), ERR));
    assert_non_null(
        strstr(fixture_scan(self, (rowmill_request){.row_filter = &filters[MOST - 1]}), "77"));
    assert_fails(rowmill_reader_open(self->table, &deeper, &reader, ERR), ROWMILL_UNSUPPORTED,
                 "more than 64 deep");
}

static rowmill_status succeed_at_last(void *context, rowmill_error *err)
{
    int *left = context;

    return --*left ? rm_fail(err, ROWMILL_CONFLICT, "spoilt") : ROWMILL_OK;
}

static void test_attempts(void **state)
{
    rm_table *table = &((fixture *)*state)->table->table;

    assert_ok(rm_retry_conflicts(table, succeed_at_last, &(int){200}, ERR));
    assert_fails(rm_retry_conflicts(table, succeed_at_last, &(int){201}, ERR), ROWMILL_CONFLICT,
                 "spoilt");
}

static const rm_schema *schema_of(rowmill_bytes text, rm_arena *arena)
{
    const rm_schema *schema;

    assert_ok(rm_schema_parse(text, arena, &schema, ERR));
    return schema;
}

static void test_branches_that_are_tried_again(void **state)
{
    enum { MOST = 100000 };
    const rowmill_value member[] = {rowmill_string("k"), rowmill_long(1)};
    rm_arena arena = {0};
    rm_buffer out = {0};
    /* Each object is first taken for the record. */
    const rm_schema *schema = schema_of(
        rm_text("{\"type\":\"array\",\"items\":[{\"type\":\"record\",\"name\":\"R\",\"fields\":[]},"
                "{\"type\":\"map\",\"values\":\"long\"}]}"),
        &arena);
    rowmill_value *items = rm_arena_alloc(&arena, (MOST + 1) * sizeof *items);
    const rowmill_value at = rowmill_list(items, MOST), past = rowmill_list(items, MOST + 1);

    (void)state;
    for (size_t i = 0; i <= MOST; i++)
        items[i] = (rowmill_value){.type = ROWMILL_OBJECT, .list = {member, 2}};
    assert_ok(rm_avro_from_public(schema, &at, &out, &arena, ERR));
    assert_fails(rm_avro_from_public(schema, &past, &out, &arena, ERR), ROWMILL_BAD_DATA,
                 "more than 100000 branches");
    rm_buffer_free(&out);
    rm_arena_free(&arena);
}

/* A record of records that all have one name, each in one of 128 namespaces. */
static const rm_schema *mixed_records(int count, int step, rm_arena *arena)
{
    rm_buffer text = {0};
    bool is_defined[128] = {0};

    rm_put_text(&text, "{\"type\":\"record\",\"name\":\"All\",\"fields\":[");
    for (int f = 0; f < count; f++) {
        const int space = f / step % 128;
        rm_put_format(&text, "%s{\"name\":\"f%d\",\"type\":", f ? "," : "", f);
        if (is_defined[space])
            rm_put_format(&text, "\"s%d.R\"}", space);
        else
            rm_put_format(&text,
                          "{\"type\":\"record\",\"name\":\"s%d.R\",\"fields\":"
                          "[{\"name\":\"v\",\"type\":\"int\"}]}}",
                          space);
        is_defined[space] = true;
    }
    rm_put_text(&text, "]}");
    const rm_schema *schema = schema_of(rm_buffer_bytes(&text), arena);
    rm_buffer_free(&text);
    return schema;
}

static rowmill_status compare_pairs(int pairs)
{
    rm_arena arena = {0};
    const rm_resolver *resolver;
    const rowmill_status status =
        rm_resolver_new(mixed_records(pairs - 1, 1, &arena), mixed_records(pairs - 1, 128, &arena),
                        &arena, &resolver, ERR);

    rm_arena_free(&arena);
    return status;
}

static void test_pairs_of_records(void **state)
{
    (void)state;
    assert_ok(compare_pairs(16384));
    assert_fails(compare_pairs(16385), ROWMILL_BAD_DATA, "too intricate");
}

static void test_spans_of_a_timeline(void **state)
{
    enum { MOST = 512 };
    rm_trace *trace = rm_trace_new();
    size_t tasks = 0;

    (void)state;
    assert_non_null(trace);
    for (int t = 0; t < MOST; t++)
        rm_trace_task(trace, "reading", 0, rm_monotonic_seconds(), false);
    assert_int_equal(trace->span_count, MOST);
    rm_trace_task(trace, "reading", 0, rm_monotonic_seconds(), false);
    assert_in_range(trace->span_count, 1, MOST);
    for (size_t s = 0; s < trace->span_count; s++)
        tasks += trace->spans[s].tasks;
    assert_int_equal(tasks, MOST + 1);
    free(trace);
}

#define GIB (1024 * RM_MIB)

/* Zeros for a costly test, which is skipped unless those are asked for. */
static char *costly_zeros(size_t size)
{
    if (!getenv("ROWMILL_TEST_COSTLY"))
        skip();
    char *zeros = calloc(size + RM_PAD, 1);
    assert_non_null(zeros);
    return zeros;
}

static void test_bytes_in_one_commit(void **state)
{
    enum { VALUES = 16 };
    char *zeros = costly_zeros(4 * GIB / VALUES), names[VALUES][2] = {0};
    rowmill_table *table = ((fixture *)*state)->table;
    rowmill_value keys[VALUES];
    rowmill_write writes[VALUES];

    for (int w = 0; w < VALUES; w++) {
        names[w][0] = (char)('a' + w);
        keys[w] = rowmill_string(names[w]);
        writes[w] = (rowmill_write){ROWMILL_PUT,
                                    {&keys[w], 1},
                                    "b",
                                    .value = rowmill_text(ROWMILL_BYTES, zeros, 4 * GIB / VALUES)};
    }
    assert_fails(rowmill_table_write(table, writes, VALUES, NULL, ERR), ROWMILL_UNSUPPORTED,
                 "4 GiB into a column");
    writes->value.text.size -= RM_KIB;
    assert_ok(rowmill_table_write(table, writes, VALUES, NULL, ERR));
    assert_non_null(strstr(fixture_scan(*state, (rowmill_request){0}), "268434432"));
    free(zeros);
}

/* The next three are tried on the step that has the limit, since jobs keep their batches far
 * smaller, and such a ledger would take millions of files with long paths. */
static void test_bytes_in_one_batch(void **state)
{
    char *zeros = costly_zeros(RM_MIB);
    const rm_value value = {.type = RM_TYPE_BYTES, .text = rm_bytes(zeros, RM_MIB)};
    rm_arena arena = {0};
    rm_vector coded, views, all;

    (void)state;
    assert_ok(rm_vector_repeat(&value, 4096, &arena, &coded, ERR));
    assert_ok(rm_vector_flatten(&coded, &arena, &views, ERR));
    assert_fails(rm_vector_concat(&views, 1, &arena, &all, ERR), ROWMILL_UNSUPPORTED, "4 GiB");
    views.count--;
    assert_ok(rm_vector_concat(&views, 1, &arena, &all, ERR));
    assert_int_equal(rm_vector_text(&all, 4094).size, RM_MIB);
    rm_arena_free(&arena);
    free(zeros);
}

static rowmill_status hand_out_as_arrow(const char *zeros, uint32_t mebibytes)
{
    const rm_value value = {.type = RM_TYPE_BYTES, .text = rm_bytes(zeros, RM_MIB)};
    rm_arrow_type column = rm_arrow_plain_type("b", RM_TYPE_BYTES);
    const rm_arrow_type row = rm_arrow_nested_type("", "+s", &column, 1);
    rm_arrow_builder *builder;
    rm_arena arena = {0};
    rm_arrow_batch batch;
    rm_vector values;

    assert_ok(rm_vector_repeat(&value, mebibytes, &arena, &values, ERR));
    assert_ok(rm_arrow_builder_open(&row, &builder, ERR));
    rowmill_status status = rm_arrow_builder_add(builder, &(rm_batch){mebibytes, 1, &values}, ERR);
    if (status == ROWMILL_OK &&
        (status = rm_arrow_builder_take(builder, 0, &batch, ERR)) == ROWMILL_OK) {
        assert_true(batch.size >= mebibytes * RM_MIB);
        rm_arrow_slab_release(batch.slab);
    }
    rm_arrow_builder_close(builder);
    rm_arena_free(&arena);
    return status;
}

static void test_bytes_in_an_arrow_batch(void **state)
{
    char *zeros = costly_zeros(RM_MIB);

    (void)state;
    assert_ok(hand_out_as_arrow(zeros, 2047));
    assert_fails(hand_out_as_arrow(zeros, 2048), ROWMILL_UNSUPPORTED, "2 GiB of one column");
    free(zeros);
}

static void test_ledger(void **state)
{
    char *zeros = costly_zeros(2 * GIB);
    const rm_table *table = &((fixture *)*state)->table->table;
    rm_run_writer *writer;
    rm_layout *layout;
    rm_run *page;

    assert_ok(rm_layout_new(&layout, ERR));
    assert_ok(rm_run_writer_open(table->runtime->env, table->folder.text, layout, NULL, 0, 1, 1,
                                 &writer, ERR));
    assert_fails(rm_run_writer_page(writer, rm_bytes(zeros, 2 * GIB), &page, ERR),
                 ROWMILL_UNSUPPORTED, "larger than 2 GiB");
    assert_ok(rm_run_writer_page(writer, rm_bytes(zeros, 2 * GIB - 1), &page, ERR));
    assert_int_equal(page->segments->footer_size, 2 * GIB - 1);
    rm_run_release(page);
    rm_run_writer_close(writer, RM_NOT_COMMITTED);
    rm_layout_release(layout);
    free(zeros);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_writes_in_one_commit, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_nesting_of_filters, set_up, fixture_close),
        cmocka_unit_test_setup_teardown(test_attempts, set_up, fixture_close),
        cmocka_unit_test(test_branches_that_are_tried_again),
        cmocka_unit_test(test_pairs_of_records),
        cmocka_unit_test(test_spans_of_a_timeline),
        cmocka_unit_test_setup_teardown(test_bytes_in_one_commit, set_up, fixture_close),
        cmocka_unit_test(test_bytes_in_one_batch),
        cmocka_unit_test(test_bytes_in_an_arrow_batch),
        cmocka_unit_test_setup_teardown(test_ledger, set_up, fixture_close),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
