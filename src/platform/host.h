/*
 * Reads the operating system's description of the machine. No result contains a host name or a user
 * name.
 */
#ifndef PLATFORM_HOST_H
#define PLATFORM_HOST_H

#include "platform/host_info.h"

HostInfo read_host_info(void);

/* Each of these functions returns an empty label if the OS does not report the value. */
Label read_os_name(void);
Label read_cpu_model(void);
Label read_hypervisor_name(void);
Label read_clocksource(void);
Label read_available_clocksources(void);

/*
 * Converts a BSD's kern.timecounter.choice, such as "TSC(1000) HPET(950)" or "TSC(q=3000, f=1 Hz)",
 * to a list of names. Omits timecounters of negative quality, which the kernel never selects
 * automatically.
 */
Label parse_timecounter_choices(const char *choices);

/*
 * Returns a sentence ending that describes how to change the clocksource, or NULL if the
 * clocksource cannot be changed.
 */
const char *get_clocksource_change_hint(void);

/* The remaining functions return data only on Linux. */

/* Returns the kernel command line, or an empty string if it cannot be read. */
KernelCommandLine read_kernel_command_line(void);
/* Returns the battery-backed real-time clock (RTC) in whole seconds, or NAN. */
double read_rtc_seconds(void);
/* Returns the CPU quota of this process's cgroup, or of the ancestor that was throttled most. */
CpuQuota read_cpu_quota(void);
/* Like read_core_kind, but derived from the capacity that the scheduler assigns to each CPU. */
const char *read_core_kind_from_capacity(int cpu);

#endif
