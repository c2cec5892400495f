#include "platform/scheduler.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef _WIN32
#include <sys/resource.h>
#endif

static double read_wait_ns(void)
{
#ifdef __linux__
    enum { RUNNING_NS, WAITING_NS, TIME_SLICE_COUNT, FIELD_COUNT };
    /* The descriptor stays open, so that reading schedstat between two I/O operations is fast. */
    static int descriptor = -1;
    char line[80] = "";
    char *rest = line;
    unsigned long long fields[FIELD_COUNT];

    if (descriptor < 0)
        descriptor = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (pread(descriptor, line, sizeof line - 1, 0) <= 0)
        return NAN;
    for (int i = 0; i < FIELD_COUNT; i++)
        fields[i] = strtoull(rest, &rest, 10);
    /* All fields are 0 if scheduler statistics are disabled. */
    if (fields[TIME_SLICE_COUNT] > 0)
        return (double)fields[WAITING_NS];
#endif
    return NAN;
}

SchedulerCounts read_scheduler_counts(void)
{
    SchedulerCounts counts = {read_wait_ns(), -1};

#ifdef RUSAGE_THREAD
    struct rusage usage;

    if (getrusage(RUSAGE_THREAD, &usage) == 0)
        counts.preemption_count = usage.ru_nivcsw;
#endif
    return counts;
}
