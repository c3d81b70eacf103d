/* These programs end at the first failure, with a message and status 1. */
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline _Noreturn void fail(const char *subject, const char *cause)
{
    fprintf(stderr, "%s: %s\n", subject, cause);
    exit(1);
}

static inline FILE *open_file(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);

    if (!file)
        fail(path, "cannot be opened");
    return file;
}

static inline void close_file(FILE *file, const char *path)
{
    if (ferror(file) || fclose(file) != 0)
        fail(path, "cannot be read or written");
}

static inline void *resize(void *items, size_t count, size_t size)
{
    if (!(items = reallocarray(items, count, size)))
        fail("reallocarray", "out of memory");
    return items;
}

static inline double clock_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
