/* Takes a file through the whole input layer: all of its fields, and a path into one. */
#ifndef RM_TESTS_WHOLE_INPUT_H
#define RM_TESTS_WHOLE_INPUT_H

#include "memory_file.h"

#include "formats/input.h"

static inline rowmill_status read_all(rm_input *input, rm_arena *arena, rowmill_error *err)
{
    rm_wanted *wanted;
    uint32_t count;
    rm_batch batch;

    RM_TRY(rm_input_survey(input, err));
    rm_input_find(input, "m.k", false, &count, err);
    rm_input_fields(input, &count);
    RM_NEW(wanted, arena, count);
    for (uint32_t f = 0; f < count; f++)
        wanted[f] = (rm_wanted){.field = f, .reading = RM_READ_INFERRED};
    RM_TRY(rm_input_plan(input, wanted, count, true, err));
    for (size_t split = 0; split < rm_input_splits(input); split++) {
        RM_TRY(rm_input_read(input, split, 0, &batch, err));
        RM_TRY(rm_batch_concat(&batch, 1, arena, &batch, err));
    }
    return ROWMILL_OK;
}

static inline void try_input(rm_input_options options, const uint8_t *data, size_t size)
{
    const rm_path path = memory_file(data, size);
    const char *const paths[] = {path.text};
    rm_runtime runtime = {
        .env = rm_local_env(), .home = ".", .threads = 1, .memory = RM_LEAST_MEMORY};
    rm_arena arena = {0};
    rowmill_error err;
    rm_input *input;

    options.paths = paths;
    options.path_count = 1;
    REQUIRE(rm_runtime_start(&runtime, &err) == ROWMILL_OK);
    if (rm_input_open(&runtime, &options, NULL, 0, &input, &err) == ROWMILL_OK)
        read_all(input, &arena, &err);
    rm_input_close(input, false);
    rm_arena_free(&arena);
}

#endif
