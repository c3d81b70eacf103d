/* A shuffle gives back the room of the parts that have been read, and harms no others. */
#include "support/stores.h"

#include "engine/shuffle_state.h"

#include <sys/stat.h>

#define THREADS 2
#define PARTS 4
#define BATCHES 64
#define ROWS 1024
#define KEY_SIZE 1000

static atomic_ullong rows_read, total;

/* Each key is its row's number, over and over. */
static rowmill_status add_batch(void *shuffle, size_t batch, unsigned worker, rowmill_error *err)
{
    rm_arena arena = {0};
    rm_vector keys;
    char *text;

    RM_TRY(rm_vector_new_text(RM_TYPE_BYTES, ROWS, (size_t)ROWS * KEY_SIZE, &arena, &keys, &text,
                              err));
    for (size_t at = 0; at < (size_t)ROWS * KEY_SIZE; at += 8)
        rm_store64(text + at, 1 + batch * ROWS + at / KEY_SIZE);
    for (uint32_t row = 0; row < ROWS; row++)
        keys.ends[row] = (row + 1) * KEY_SIZE;
    const rowmill_status status = rm_shuffle_add(shuffle, worker, &(rm_batch){ROWS, 1, &keys}, err);
    rm_arena_free(&arena);
    return status;
}

static rowmill_status add_up(void *context, const rm_batch *rows, bool goes_on, rm_arena *scratch,
                             rowmill_error *err)
{
    const rowmill_bytes text = rm_vector_text_span(rows->columns);
    uint64_t sum = 0;

    (void)context, (void)goes_on, (void)scratch, (void)err;
    for (size_t at = 0; at < text.size; at += 8)
        sum += rm_load64(text.data + at);
    total += sum;
    rows_read += rows->count;
    return ROWMILL_OK;
}

static rowmill_status read_part(void *shuffle, size_t part, unsigned worker, rowmill_error *err)
{
    return rm_shuffle_read_part(shuffle, part, PARTS, worker, add_up, NULL, err);
}

static uint64_t room_of(rm_shuffle *shuffle)
{
    uint64_t size = 0;
    struct stat facts;

    rm_shuffle_await_holes(shuffle);
    for (worker_state *worker = shuffle->workers; worker < shuffle->workers + THREADS; worker++)
        if (worker->spill.env && fstat((int)worker->spill.handle, &facts) == 0)
            size += (uint64_t)facts.st_blocks * 512;
    return size;
}

static void test_parts_are_discarded(void **state)
{
    const uint64_t all = (uint64_t)BATCHES * ROWS;
    const rm_partitioner partitioner = rm_partition_by_hash(32);
    const rm_type type = RM_TYPE_BYTES;
    rm_runtime runtime = {.env = rm_local_env(), .temp_folder = ".", .threads = THREADS};
    rm_shuffle *shuffle;

    (void)state;
    assert_ok(rm_runtime_start(&runtime, ERR));
    assert_ok(rm_shuffle_open(&runtime, &type, 1, &partitioner, 16 * RM_MIB, &shuffle, ERR));
    shuffle->least_discarded = 0;
    assert_ok(rm_parallel_for(BATCHES, THREADS, add_batch, shuffle, ERR));
    const uint64_t before = room_of(shuffle);
    assert_in_range(before, 40 * RM_MIB, 70 * RM_MIB);
    assert_ok(rm_parallel_for(PARTS - 1, THREADS, read_part, shuffle, ERR));
    assert_in_range(room_of(shuffle), before / 5, before / 3);
    assert_ok(read_part(shuffle, PARTS - 1, 0, ERR));
    assert_int_equal(rows_read, all);
    assert_int_equal(total, all * (all + 1) / 2 * (KEY_SIZE / 8));
    assert_fails(read_part(shuffle, 0, 0, ERR), ROWMILL_UNSUPPORTED, "only once");
    rm_shuffle_close(shuffle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_parts_are_discarded)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
