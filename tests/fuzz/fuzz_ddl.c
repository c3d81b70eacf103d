/* Any script runs or fails cleanly, and any text can be completed. */
#include "scratch_home.h"

#include <strings.h>

/* Most scripts change nothing, so the home stays until one does. */
static rm_runtime runtime;
static bool is_as_made;

static int watch_link(rm_env *env, const char *from, const char *to)
{
    is_as_made = false;
    return rm_local_env()->link(env, from, to);
}

static int watch_rename(rm_env *env, const char *from, const char *to)
{
    is_as_made = false;
    return rm_local_env()->rename(env, from, to);
}

static int watch_make_folder(rm_env *env, const char *path)
{
    is_as_made = false;
    return rm_local_env()->make_folder(env, path);
}

static void make_home(void)
{
    static const char table[] = "CREATE TABLE t WITH LOCALITY GROUP g "
                                "(FAMILY f (a \"int\", c COUNTER), MAP TYPE FAMILY m \"string\");";
    rm_buffer printed = {0};
    rowmill_error err;

    open_home(&runtime);
    runtime.env->link = watch_link;
    runtime.env->rename = watch_rename;
    runtime.env->make_folder = watch_make_folder;
    REQUIRE(rm_run_ddl(&runtime, NULL, rm_text(table), &printed, &err) == ROWMILL_OK);
    rm_buffer_free(&printed);
    is_as_made = true;
}

__attribute__((destructor)) static void remove_home(void)
{
    if (is_as_made)
        check_and_remove_home(&runtime);
}

/* Every statement that reads or writes outside the home has this word before its path, so such
 * scripts are only completed, which parses their last statement and carries nothing out. */
static bool names_a_file(rowmill_bytes text)
{
    for (size_t at = 0; at + 4 <= text.size; at++)
        if (strncasecmp(text.data + at, "FILE", 4) == 0 &&
            !rm_starts_with(rm_bytes_from(text, at + 4), rm_text(" SIZE")))
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const rowmill_bytes text = rm_bytes((const char *)data, size);
    rm_buffer printed = {0};
    rm_arena arena = {0};
    rowmill_error err;
    rm_texts choices;
    rm_shell shell;
    size_t typed;

    if (!is_as_made)
        make_home();
    REQUIRE(rm_shell_start(&shell, &runtime, NULL, &printed, &err) == ROWMILL_OK);
    REQUIRE(rm_shell_load_module(&shell, "bulkimport", &err) == ROWMILL_OK);
    REQUIRE(rm_shell_complete(&shell, text, &arena, &choices, &typed, &err) == ROWMILL_OK);
    REQUIRE(is_as_made);
    if (!names_a_file(text) &&
        rm_shell_run(&shell, &(rm_script){.text = text, .ends_freely = true}, &err) != ROWMILL_OK)
        REQUIRE(shell.fault <= size && rm_starts_with(rm_text(err.message), rm_text("line ")));
    if (!is_as_made)
        check_and_remove_home(&runtime);
    rm_buffer_free(&printed);
    rm_arena_free(&arena);
    return 0;
}
