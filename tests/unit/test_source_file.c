#include "support/unit.h"

#include "formats/source_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void put(const char *path, const char *mode, const char *text)
{
    FILE *out = fopen(path, mode);

    assert_non_null(out);
    fputs(text, out);
    assert_int_equal(fclose(out), 0);
}

/* Reads a file that held `before` when it was prepared, and then had `after` written to it. */
static rowmill_status read_after(const char *before, const char *mode, const char *after)
{
    const rm_runtime runtime = {.env = rm_local_env()};
    char path[] = "source-XXXXXX", text[16];
    rm_source_file file = {.path = path, .name = path};
    rm_file spool = {0}, open = {0};
    rowmill_error err;

    close(mkstemp(path));
    put(path, "w", before);
    assert_int_equal(rm_fs_stat(runtime.env, path, &file.info, &err), ROWMILL_OK);
    assert_int_equal(rm_source_prepare(&runtime, &file, NULL, &spool, &err), ROWMILL_OK);
    usleep(20000); /* for the file system's clock */
    put(path, mode, after);
    const rowmill_status status =
        rm_source_read(runtime.env, &file, &open, 0, text, file.size, &err);
    rm_file_close(&open);
    unlink(path);
    return status;
}

static void only_growth_after_a_whole_line_is_no_change(void **state)
{
    (void)state;
    assert_int_equal(read_after("a\nb\n", "a", "c"), ROWMILL_OK);
    assert_int_equal(read_after("a\nb", "a", "c\n"), ROWMILL_IO);
    assert_int_equal(read_after("a\nb\n", "w", "x\nb\nc\n"), ROWMILL_IO);
    assert_int_equal(read_after("a\nb\n", "r+", "x"), ROWMILL_IO);
    assert_int_equal(read_after("a\nb\n", "w", "a\n"), ROWMILL_IO);
}

static void the_extension_lies_inside_packing_and_rotation(void **state)
{
    static const char *const cases[][2] = {
        {"d.1/A.JSON.Gz", "json"},
        {"access.log.1", "log"},
        {"access.log.2.gz", "log"},
        {"access.log-20240305", "log"},
        {"access.log.2024-03-05_10.bz2", "log"},
        {"access_log-20240305.xz", "log"},
        {"a.csv.gz.1", "csv"},
        {"a.mp3", "mp3"},
        {"a.b/part-00000", ""},
        {"2024.03.05", "05"},
        {"", ""},
    };

    (void)state;
    for (size_t c = 0; c < RM_COUNT(cases); c++)
        assert_string_equal(rm_format_extension(cases[c][0]).text, cases[c][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_growth_after_a_whole_line_is_no_change),
        cmocka_unit_test(the_extension_lies_inside_packing_and_rotation),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
