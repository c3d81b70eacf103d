/* Every file that a syncer takes is synced and closed, and no failure is lost. */
#include "support/stores.h"

#include "base/parallel.h"
#include "fs/syncer.h"

#include <errno.h>
#include <stdatomic.h>

#define FILES 40

static atomic_int syncs, closes, failing_sync;

static int count_sync(rm_env *env, rm_handle file, bool wait)
{
    (void)env, (void)file;
    return wait && ++syncs == failing_sync ? EIO : 0;
}

static void count_close(rm_env *env, rm_handle file)
{
    closes++;
    rm_local_env()->close(env, file);
}

static rowmill_status add_file(void *syncer, size_t index, unsigned worker, rowmill_error *err)
{
    static rm_env env = {.sync = count_sync, .close = count_close};
    rm_file file;

    (void)index, (void)worker;
    RM_TRY(rm_file_open(rm_local_env(), ".", RM_OPEN_SCRATCH, &file, err));
    file.env = &env;
    return rm_syncer_add(syncer, &file, err);
}

static void test_all_are_synced(void **state)
{
    rm_syncer syncer = RM_SYNCER;

    (void)state;
    syncs = closes = failing_sync = 0;
    for (int count = 1, all = 0; count <= FILES; count += 13) {
        assert_ok(rm_parallel_for((size_t)count, 3, add_file, &syncer, ERR));
        assert_ok(rm_syncer_finish(&syncer, ERR));
        all += count;
        assert_true(syncs == all && closes == all);
    }
    rm_syncer_close(&syncer);
}

static void test_any_failure_shows_at_the_end(void **state)
{
    (void)state;
    for (failing_sync = 1; failing_sync <= FILES; failing_sync++) {
        rm_syncer syncer = RM_SYNCER;

        syncs = closes = 0;
        for (size_t f = 0; f < FILES; f++)
            add_file(&syncer, f, 0, ERR);
        assert_fails(rm_syncer_finish(&syncer, ERR), ROWMILL_IO, "cannot sync");
        rm_syncer_close(&syncer);
        assert_int_equal(closes, FILES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_all_are_synced),
        cmocka_unit_test(test_any_failure_shows_at_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
