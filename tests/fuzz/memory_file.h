/* For a parser that takes a path. */
#ifndef RM_TESTS_MEMORY_FILE_H
#define RM_TESTS_MEMORY_FILE_H

#include "fuzz.h"

#include "fs/file.h"

#include <sys/mman.h>
#include <unistd.h>

/* The path of a file that holds these bytes until the next call. */
static inline rm_path memory_file(const uint8_t *data, size_t size)
{
    static int file = -1;

    if (file < 0)
        file = memfd_create("input", 0);
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    return rm_path_of("/proc/self/fd/%d", file);
}

#endif
