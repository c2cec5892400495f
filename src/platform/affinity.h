/* Gets and sets the CPU affinity of the calling thread. */
#ifndef PLATFORM_AFFINITY_H
#define PLATFORM_AFFINITY_H

#include "util/cpu_list.h"

/* Returns the allowed CPUs in ascending order, or an empty list if the OS does not report them. */
CpuList get_allowed_cpus(void);
/* Moves the calling thread to cpu. Returns NULL on success, or an error message. */
const char *pin_thread_to_cpu(int cpu);
/* Returns the number of the calling thread's CPU, or -1 if the OS does not report it. */
int get_current_cpu(void);

#endif
