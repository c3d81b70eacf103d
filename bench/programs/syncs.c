/* A program's own fsync and fdatasync take the place of the C library's in shared libraries too. */
#include "syncs.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long syncs;

static int counted(long call, int file)
{
    syncs++;
    return (int)syscall(call, file);
}

__attribute__((visibility("default"))) int fsync(int fd)
{
    return counted(SYS_fsync, fd);
}

__attribute__((visibility("default"))) int fdatasync(int fildes)
{
    return counted(SYS_fdatasync, fildes);
}

long syncs_so_far(void)
{
    return syncs;
}
