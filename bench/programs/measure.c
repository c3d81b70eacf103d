/* measure REPORT PROGRAM [ARGUMENT]...
 * Runs a program, and writes its seconds and peak resident bytes to the file REPORT. A child
 * inherits its parent's peak, so it must be started by a process as small as this one. */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

int main(int argc, char **argv)
{
    struct rusage usage;
    pid_t child;
    int status;

    if (argc < 3) {
        fputs("usage: measure REPORT PROGRAM [ARGUMENT]...\n", stderr);
        return 2;
    }
    const double start = clock_seconds();
    const int fault = posix_spawn(&child, argv[2], NULL, NULL, argv + 2, environ);
    if (fault) {
        fprintf(stderr, "cannot run %s: %s\n", argv[2], strerror(fault));
        return 1;
    }
    if (wait4(child, &status, 0, &usage) < 0) {
        perror("wait4");
        return 1;
    }
    const double seconds = clock_seconds() - start;
    FILE *report = fopen(argv[1], "w");
    if (!report) {
        perror(argv[1]);
        return 1;
    }
    fprintf(report, "%.9f %ld\n", seconds, usage.ru_maxrss * 1024);
    if (fclose(report) != 0) {
        perror(argv[1]);
        return 1;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
