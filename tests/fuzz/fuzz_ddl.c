/* Any script runs or fails cleanly, and any text can be completed. */
#include "scratch_home.h"

#include <strings.h>

/* Every statement that reads or writes outside the home has this word, so such scripts are only
 * completed, which parses their last statement and carries nothing out. */
static bool names_a_file(rowmill_bytes text)
{
    for (size_t at = 0; at + 4 <= text.size; at++)
        if (strncasecmp(text.data + at, "FILE", 4) == 0)
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char start[] = "MODULE bulkimport; CREATE TABLE t WITH LOCALITY GROUP g "
                                "(FAMILY f (a \"int\", c COUNTER), MAP TYPE FAMILY m \"string\");";
    const rowmill_bytes text = rm_bytes((const char *)data, size);
    rm_buffer printed = {0};
    rm_arena arena = {0};
    rm_runtime runtime;
    rowmill_error err;
    rm_texts choices;
    rm_shell shell;
    size_t typed;

    open_home(&runtime);
    REQUIRE(rm_shell_start(&shell, &runtime, NULL, &printed, &err) == ROWMILL_OK);
    REQUIRE(rm_shell_run(&shell, &(rm_script){.text = rm_text(start)}, &err) == ROWMILL_OK);
    REQUIRE(rm_shell_complete(&shell, text, &arena, &choices, &typed, &err) == ROWMILL_OK);
    if (!names_a_file(text) &&
        rm_shell_run(&shell, &(rm_script){.text = text, .ends_freely = true}, &err) != ROWMILL_OK)
        REQUIRE(shell.fault <= size && rm_starts_with(rm_text(err.message), rm_text("line ")));
    check_and_remove_home(&runtime);
    rm_buffer_free(&printed);
    rm_arena_free(&arena);
    return 0;
}
