/* What the machine, or the cgroup that this process is in, allows. */
#ifndef RM_BASE_MACHINE_H
#define RM_BASE_MACHINE_H

#include <stddef.h>

unsigned rm_machine_cores(void);
size_t rm_machine_memory(void);
/* The most that this program has had resident, in bytes. getrusage would count the one that started
 * it too. */
size_t rm_peak_memory(void);
/* Seconds on a clock that never steps. */
double rm_monotonic_seconds(void);

#endif
