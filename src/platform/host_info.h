/* The machine and the build that a report describes, as plain data. */
#ifndef PLATFORM_HOST_INFO_H
#define PLATFORM_HOST_INFO_H

#include "util/text.h"

/* Every string is sanitized for output, is empty if unknown, and contains no host or user name. */
typedef struct {
    Label cpu_model;
    const char *architecture;
    Label os;
    Label hypervisor;
    Label clocksource;
    Label available_clocksources;
    const char *compiler;
    const char *flags;
    bool is_optimised;
} HostInfo;

/* Linux's COMMAND_LINE_SIZE is at most 4096 by default on every supported architecture. */
typedef struct {
    char text[4096];
} KernelCommandLine;

/*
 * A cgroup's limit of quota_ns of CPU time in each period_ns. All fields are 0 if no limit is
 * visible to the process.
 */
typedef struct {
    double quota_ns;
    double period_ns;
    double throttled_ns; /* The time for which the cgroup was throttled, summed over CPUs. */
} CpuQuota;

/* The mechanism by which a clock read accesses its time source. */
typedef enum { ROUTE_UNKNOWN, ROUTE_INSTRUCTION, ROUTE_VDSO, ROUTE_SYSCALL } ReadRoute;

#endif
