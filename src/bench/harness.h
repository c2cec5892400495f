/*
 * Times short trials against each other. Each round runs every trial once, in random order, so that
 * drift and noise affect all trials equally and results can be compared within a round.
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include "bench/bench_timer.h"
#include "bench/timings.h"
#include "clock/clock_context.h"

/* The state that all benchmarks of one run share. */
typedef struct {
    ClockContext *clocks;
    CpuList cpus; /* The allowed CPUs; the --cpu value comes first. */
    CoreInfo core;
    bool can_change_cpu; /* False if the user selected the CPU. */
} BenchContext;

typedef struct {
    size_t max_round_count;
    double budget_ns;
    double min_batch_ns;    /* The minimum batch duration; a shorter trial is repeated. */
    bool ignores_interrupt; /* True for a benchmark that is short enough to finish after SIGINT. */
    /* The maximum total wait for an uncontended core, in addition to budget_ns. */
    double wait_timeout_ns;
} RoundPlan;

/* Pins this thread to core->cpu, which the first call sets to the current CPU. */
void pin_to_current_core(CoreInfo *core);

/*
 * Pins this thread and times the trials. The first call of a run may move to a less contended CPU,
 * if bench->can_change_cpu is set; later calls use the same CPU. The result has no rounds if timer
 * is NULL, or is or becomes unable to time a benchmark. Free it with timings_free.
 */
[[nodiscard]] Timings time_trials(BenchContext *bench, Clock *timer, const Trial *trials,
                                  size_t trial_count, RoundPlan plan);

#endif
