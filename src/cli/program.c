/* The rest of the command is in the core library, so that programs can run commands too. */
#include "cli/command.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A table's file must not take the number of a standard stream that was closed: it would be read
 * as input, or get messages written into it. Each stand-in is open the wrong way, so using it
 * fails as it would have. */
static void fill_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* Each thread holds a few files, so the usual soft limit of 1,024 is too low for many cores. */
static void allow_more_files(void)
{
    enum { PLENTY = 65536 };
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= PLENTY)
        return;
    limit.rlim_cur = RM_MIN(limit.rlim_max, (rlim_t)PLENTY);
    setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
    fill_closed_streams();
    allow_more_files();
    return rm_main(argc, argv);
}
