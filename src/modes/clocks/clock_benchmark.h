/* The measurements of the default run and --check. */
#ifndef MODES_CLOCKS_CLOCK_BENCHMARK_H
#define MODES_CLOCKS_CLOCK_BENCHMARK_H

#include "bench/harness.h"
#include "clock/cross_cpu.h"
#include "clock/sampling.h"

/*
 * Returns the most precise OS clock with a correct rate, a counter if that is far more precise, or
 * NULL if no clock can time a benchmark.
 */
Clock *select_timer_clock(ClockContext *clock_context);

/* Samples each selected clock separately, for the selected duration. */
void sample_clocks_in_sequence(ClockContext *clock_context);
/* Samples the selected clocks in one loop, migrating to each CPU in cpus. */
void sample_clocks_interleaved(ClockContext *clock_context, const CpuList *cpus);
/*
 * Measures every clock's read cost, and may be repeated. Waits up to wait_timeout_ns for a busy SMT
 * sibling to become idle.
 */
void measure_read_costs(BenchContext *bench, double wait_timeout_ns);
/*
 * Measures the skew between the first CPU in cpus and each other CPU. Across repeated calls, a
 * failed result takes precedence over a passed result, and a passed result over a skip.
 */
void measure_cross_cpu_skew(ClockContext *clock_context, const CpuList *cpus);

#endif
