/* Bounds the offset of a clock between CPUs. */
#ifndef CLOCK_CROSS_CPU_H
#define CLOCK_CROSS_CPU_H

#include "clock/monitor.h"
#include "platform/affinity.h"

/*
 * Tests the first of cpus against each of the others, so the time is linear in cpus->count. The
 * caller frees tested_cpus.numbers in the result.
 */
CrossCpuResult test_clock_across_cpus(Monitor *monitor, Clock *clock, const CpuList *cpus);

#endif
