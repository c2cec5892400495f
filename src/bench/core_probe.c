#include "bench/core_probe.h"

#include "bench/probes.h"
#include "clock/deadline.h"
#include "platform/affinity.h"
#include "platform/cpu.h"
#include "platform/signals.h"

#include <assert.h>

/* The probing time per CPU; about 50 probes with a fine-grained timer. */
constexpr double SAMPLE_NS_PER_CPU = 300 * NS_PER_US;
constexpr int MIN_PROBES_PER_CPU = 4;
/* A CPU that is uncontended in this fraction of the probes ends the search. */
constexpr double MIN_ACCEPTED_FRACTION = 0.5;

/*
 * These trials take about 2, 1 and 1 us. The warmup reloads their code into the cache after a trial
 * that entered the kernel.
 */
static const Trial cycle_trial = {run_cycle_probe, nullptr, 8192, .warmup_call_count = 128};
static const Trial contention_trial = {run_contention_probe, nullptr, 384, .warmup_call_count = 32};
static const Trial branch_trial = {run_branch_probe, nullptr, 4096, .warmup_call_count = 128};

typedef struct {
    Monitor *monitor;
    double end_ns;
    Deadline deadline; /* Also bounds the CPU migration time, which the monitor does not count. */
} CpuSearch;

CoreProber core_prober_create(Clock *timer_clock)
{
    CoreProber prober = {bench_timer_create(timer_clock),
                         .max_uncontended_pass_cycles = get_uncontended_pass_cycles()};

    prober.cycle_batch = size_batch(&prober.timer, &cycle_trial, 0);
    prober.contention_batch = size_batch(&prober.timer, &contention_trial, 0);
    prober.branch_batch = size_batch(&prober.timer, &branch_trial, 0);
    return prober;
}

Probe probe_core(const CoreProber *prober)
{
    const double cycle_ns = time_batch(&prober->timer, prober->cycle_batch);
    const double pass_ns = time_batch(&prober->timer, prober->contention_batch);

    return (Probe){cycle_ns > 0 ? cycle_ns : NAN, pass_ns,
                   time_batch(&prober->timer, prober->branch_batch)};
}

bool is_probe_contended(const CoreProber *prober, Probe probe)
{
    return compute_pass_cycles(probe) >
           MAX_UNCONTENDED_SLOWDOWN * prober->max_uncontended_pass_cycles;
}

static bool has_search_ended(CpuSearch *search)
{
    return search->monitor->results->elapsed_ns >= search->end_ns || is_interrupted() ||
           deadline_has_expired(&search->deadline, MIN_PROBE_NS);
}

/* Returns 0 if the search ends before MIN_PROBES_PER_CPU probes. */
static double measure_uncontended_fraction(CpuSearch *search, const CoreProber *prober)
{
    double elapsed_ns = 0;
    int probe_count = 0;
    int uncontended_count = 0;

    for (; (probe_count < MIN_PROBES_PER_CPU || elapsed_ns < SAMPLE_NS_PER_CPU) &&
           !has_search_ended(search);
         probe_count++) {
        uncontended_count += !is_probe_contended(prober, probe_core(prober));
        elapsed_ns += monitor_poll(search->monitor).ns;
    }
    return probe_count >= MIN_PROBES_PER_CPU ? (double)uncontended_count / probe_count : 0;
}

/*
 * The clocks of two CPUs may be offset, and the new CPU may be running another thread. The monitor
 * therefore restarts after the move, which would otherwise appear as a backward step, jump or
 * stall.
 */
static bool move_to_cpu(Monitor *monitor, int cpu)
{
    monitor_poll(monitor);
    if (pin_thread_to_cpu(cpu) != nullptr)
        return false;
    monitor_restart(monitor);
    monitor_poll_after_wait(monitor);
    return true;
}

bool move_to_least_contended_cpu(BenchContext *bench, const CoreProber *prober, double end_ns)
{
    Monitor *monitor = &bench->clocks->monitor;
    CpuSearch search = {monitor, end_ns, deadline_create(end_ns - monitor->results->elapsed_ns)};
    CoreInfo *core = &bench->core;
    const int initial_cpu = core->cpu;
    int best_cpu = initial_cpu;
    double best_fraction = measure_uncontended_fraction(&search, prober);

    assert(bench->can_change_cpu && initial_cpu >= 0);
    for (size_t i = 0; i < bench->cpus.count && best_fraction < MIN_ACCEPTED_FRACTION &&
                       !has_search_ended(&search);
         i++) {
        const int cpu = bench->cpus.numbers[i];

        if (cpu == initial_cpu || !move_to_cpu(monitor, cpu))
            continue;
        core->cpu = cpu;
        /* An efficiency core has no SMT sibling, but its costs are not a performance core's. */
        if (read_core_kind() != core->kind)
            continue;
        core->has_tried_other_cpus = true;
        const double fraction = measure_uncontended_fraction(&search, prober);

        /* A CPU migration discards the completed rounds, so it requires twice best_fraction. */
        if (fraction > 2 * best_fraction) {
            best_cpu = cpu;
            best_fraction = fraction;
        }
    }
    if (core->cpu != best_cpu && move_to_cpu(monitor, best_cpu))
        core->cpu = best_cpu;
    core->kind = read_core_kind();
    return core->cpu != initial_cpu;
}
