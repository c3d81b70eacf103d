/* Reads the input as a SequenceFile if it starts like one, and otherwise as an Avro container: all
 * of its fields, and a path into one. */
#include "formats/input.h"
#include "fs/file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static rowmill_status read_all(rm_input *input, rm_arena *arena, rowmill_error *err)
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("input", 0);
    const rm_path path = rm_path_of("/proc/self/fd/%d", file);
    const rm_input_options options = {.paths = (const char *const[]){path.text},
                                      .path_count = 1,
                                      .format = size && data[0] == 'S' ? "seq" : "avro"};
    rm_runtime runtime = {
        .env = rm_local_env(), .home = ".", .threads = 1, .memory = RM_LEAST_MEMORY};
    rm_arena arena = {0};
    rowmill_error err;
    rm_input *input;

    if (file < 0 || write(file, data, size) != (ssize_t)size || rm_runtime_start(&runtime, &err))
        abort();
    if (rm_input_open(&runtime, &options, NULL, 0, &input, &err) == ROWMILL_OK)
        read_all(input, &arena, &err);
    rm_input_close(input, false);
    rm_arena_free(&arena);
    close(file);
    return 0;
}
