/*
 * An operation can wait for the CPU in two ways: it is preempted, or its I/O completes while
 * another thread runs. The preemption count misses the second, so the run queue wait time decides
 * where the OS provides it. That also retains a real storage stall that includes a short wait.
 */
#include "modes/io/scheduler_delay.h"

#include "util/units.h"

/* An operation shorter than this threshold cannot include a long sleep, so it is not checked. */
constexpr double MIN_CHECKED_OPERATION_NS = 10 * NS_PER_US;
/*
 * The minimum wait that counts as a scheduler delay. It is above the wakeup latency of an idle CPU,
 * which is part of any I/O, and below a time slice.
 */
constexpr double MIN_WAIT_NS = 100 * NS_PER_US;
constexpr double MIN_WAIT_FRACTION = 0.1;

bool is_scheduler_delay(SchedulerCounts before, SchedulerCounts after, double operation_ns,
                        IoAccess access)
{
    const double wait_ns = after.wait_ns - before.wait_ns;
    /*
     * A preemption is sufficient for a cached read, because wait_ns may omit the time for which a
     * cgroup was throttled. It is never sufficient for a flush, which can be preempted by the
     * kernel threads that execute it.
     */
    const bool is_preemption_sufficient =
        access == ACCESS_CACHED || (isnan(wait_ns) && access != ACCESS_COMMIT);

    if (operation_ns < MIN_WAIT_NS)
        return false;
    if (is_preemption_sufficient && after.preemption_count != before.preemption_count)
        return true;
    return wait_ns >= fmax(MIN_WAIT_NS, MIN_WAIT_FRACTION * operation_ns);
}

bool detect_scheduler_delay(SchedulerCounts *counts, double operation_ns, IoAccess access)
{
    const SchedulerCounts before = *counts;

    if (operation_ns < MIN_CHECKED_OPERATION_NS)
        return false;
    *counts = read_scheduler_counts();
    return is_scheduler_delay(before, *counts, operation_ns, access);
}
