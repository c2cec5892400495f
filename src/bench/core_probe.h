/* Times the probes, and uses them to search the allowed CPUs for an uncontended core. */
#ifndef BENCH_CORE_PROBE_H
#define BENCH_CORE_PROBE_H

#include "bench/harness.h"

typedef struct {
    BenchTimer timer;
    Batch cycle_batch;
    Batch contention_batch;
    Batch branch_batch;
    double max_uncontended_pass_cycles;
} CoreProber;

/* A lower bound on the duration of probe_core. */
constexpr double MIN_PROBE_NS = 1000;

CoreProber core_prober_create(Clock *timer_clock);
Probe probe_core(const CoreProber *prober);
/* Returns whether the NOP loop shows contention. Returns false if that cannot be determined. */
bool is_probe_contended(const CoreProber *prober, Probe probe);

/*
 * Probes the current CPU and then the others of its kind, until one is mostly uncontended or the
 * run's elapsed_ns reaches end_ns. Pins this thread to the least contended one, preferring the
 * current CPU. Returns whether bench->core.cpu changed.
 */
bool move_to_least_contended_cpu(BenchContext *bench, const CoreProber *prober, double end_ns);

#endif
