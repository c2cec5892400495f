/* The OS scheduler's delay counters for a thread. They exclude a hypervisor's steal time. */
#ifndef PLATFORM_SCHEDULER_H
#define PLATFORM_SCHEDULER_H

typedef struct {
    double wait_ns;        /* The time spent runnable but not running, or NAN if unavailable. */
    long preemption_count; /* The number of preemptions, or -1 if the OS has no per-thread count. */
} SchedulerCounts;

/* Returns the cumulative counts. Makes system calls; only the main thread may call it. */
SchedulerCounts read_scheduler_counts(void);

#endif
