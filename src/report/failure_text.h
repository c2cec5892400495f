/* Converts the failure reasons in ClockResults to text. */
#ifndef REPORT_FAILURE_TEXT_H
#define REPORT_FAILURE_TEXT_H

#include "clock/postgres_clock_info.h"

/* The next two functions return an empty string if there is no failure. */
Label format_clock_failure(const ClockStats *clock);
Message format_cross_cpu_skip(const CrossCpuResult *result);
/* Returns the TSC status in choice as a complete sentence. */
Message format_tsc_status(const TscChoice *choice);

#endif
