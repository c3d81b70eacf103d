#ifndef BENCH_SYNCS_H
#define BENCH_SYNCS_H

/* How often this process has called fsync or fdatasync, from any library or thread. */
long syncs_so_far(void);

#endif
