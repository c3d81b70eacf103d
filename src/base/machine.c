#include "base/machine.h"

#include "base/bytes.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* The limit in a cgroup file: one number, or a quota and its period. "max" is no limit. */
static size_t read_limit(const char *folder, const char *name)
{
    char path[PATH_MAX + 64], line[64] = "", *rest;

    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return SIZE_MAX;
    const bool got = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    if (!got || !rm_is_digit(line[0]))
        return SIZE_MAX;
    const size_t limit = strtoull(line, &rest, 10);
    const size_t period = strtoull(rest, NULL, 10);
    return period ? rm_divide_up(limit, period) : limit;
}

/* The tightest limit on the way from our cgroup (version 2) up to the root. */
static size_t cgroup_limit(const char *name)
{
    char line[PATH_MAX];
    size_t limit = read_limit("", name);
    FILE *file = fopen("/proc/self/cgroup", "re");

    if (!file)
        return limit;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "0::", 3) != 0)
            continue;
        for (char *end = strchr(line, '\n'); end && end > line + 4; end = strrchr(line, '/')) {
            *end = '\0';
            const size_t found = read_limit(line + 3, name);
            limit = RM_MIN(limit, found);
        }
    }
    fclose(file);
    return limit;
}

unsigned rm_machine_cores(void)
{
    cpu_set_t allowed;
    const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                          ? CPU_COUNT(&allowed)
                          : (int)sysconf(_SC_NPROCESSORS_ONLN);

    return (unsigned)rm_clamp(cgroup_limit("cpu.max"), 1, (size_t)RM_MAX(cores, 1));
}

size_t rm_machine_memory(void)
{
    const size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    const size_t version_2 = cgroup_limit("memory.max");
    const size_t version_1 = read_limit("/memory", "memory.limit_in_bytes");

    return RM_MIN(physical, RM_MIN(version_2, version_1));
}

size_t rm_peak_memory(void)
{
    FILE *file = fopen("/proc/self/status", "re");
    char line[256];
    size_t peak = 0;

    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtoull(line + 6, NULL, 10) * RM_KIB;
    fclose(file);
    return peak;
}

double rm_monotonic_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
