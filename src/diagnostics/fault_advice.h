/* The severity of a clock fault on this machine, its probable cause, and the recommended fix. */
#ifndef DIAGNOSTICS_FAULT_ADVICE_H
#define DIAGNOSTICS_FAULT_ADVICE_H

#include "report/report.h"

/* Returns whether --clock lists the clock by name. */
bool is_clock_named(const ClockResults *results, const ClockStats *clock);
/*
 * Returns SEVERITY_FAIL for a monotonic clock that PostgreSQL uses by default or --clock selects,
 * and SEVERITY_WARN otherwise.
 */
Severity get_fault_severity(const ClockResults *results, const ClockStats *clock);

/* Returns whether the kernel's clocksource is a timer outside the CPU. */
bool is_device_clocksource(const HostInfo *host);
/* Returns whether the kernel's clocksource only counts timer interrupts. */
bool is_tick_clocksource(const HostInfo *host);
/* Returns whether an x86-64 kernel lists its usable clocksources, and the TSC is not among them. */
bool is_tsc_clocksource_unavailable(const Report *report);
/*
 * Returns a sentence that names the clocksource, with a leading space, or an empty string if the OS
 * reports no clocksource.
 */
Message describe_clocksource(const HostInfo *host);

/* Appends the definitions of TSC and vDSO to the first finding that uses each term. */
void append_term_definitions(Findings *findings);

/* Each function returns whole sentences, and recommends only clocksources that this machine has. */
Message format_fault_advice(const Report *report, const ClockStats *clock);
Message format_disagreement_advice(const ClockResults *results);
/* Explains why all of the OS's clocks run at the same wrong rate. */
Message format_kernel_frequency_advice(const Report *report);
/* Explains a slow or coarse system clock. */
Message format_slow_clocksource_advice(const Report *report);

#endif
