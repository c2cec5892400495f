/* A list of CPU numbers. */
#ifndef UTIL_CPU_LIST_H
#define UTIL_CPU_LIST_H

#include "util/text.h"

typedef struct {
    int *numbers; /* The CPU numbers. The owner of the list frees this array. */
    size_t count;
} CpuList;

/* Returns, for example, "CPUs 0-3, 8", or only the count if the list would be long. */
Label format_cpu_list(const CpuList *cpus);
/*
 * Moves cpu to index 0, and preserves the order of the other CPUs. Does nothing if cpu is not in
 * cpus.
 */
void cpu_list_move_to_front(CpuList *cpus, int cpu);

#endif
