#include "modes/clocks/clock_benchmark.h"

#include "clock/postgres_clock_info.h"
#include "platform/signals.h"

#include <stdlib.h>

constexpr double COST_BUDGET_NS = 100e6;
constexpr double COST_BATCH_NS = 8e3;
constexpr size_t MAX_COST_ROUNDS = 1001;
constexpr double MAX_READS_PER_TRIAL = 64;
constexpr double LOOP_TIMING_NS = 3e6;
/* The loop timing duration if every clock is coarse: 25 ticks of a 250 Hz kernel. */
constexpr double COARSE_LOOP_TIMING_NS = 100e6;

Clock *select_timer_clock(ClockContext *clock_context)
{
    Clock *best = nullptr;

    FOR_EACH_CLOCK (clock, clock_context)
        if (clock_is_in_consensus(clock->stats) && clock_can_time_benchmarks(clock->stats) &&
            !rate_exceeds_tolerance(clock->stats->rate) &&
            (best == nullptr || clock_is_more_precise(clock->stats, best->stats)))
            best = clock;
    return best;
}

/*
 * Appends a SamplingResult for clock. Returns NULL if clock is not selected or cannot be sampled.
 */
static SamplingResult *add_sampling_result(Monitor *monitor, const ClockStats *clock)
{
    if (!is_clock_selected(monitor->results, clock) || is_interrupted())
        return nullptr;
    if (!clock->was_read)
        measure_resolutions(monitor, get_clock_bit(clock));
    if (!clock_is_readable(clock) || isnan(clock->ns_per_tick))
        return nullptr;
    SamplingResult *sampling = LIST_APPEND(&monitor->results->sampling_results);

    sampling->clock_index = clock->index;
    return sampling;
}

void sample_clocks_in_sequence(ClockContext *clock_context)
{
    Monitor *monitor = &clock_context->monitor;
    const ClockResults *results = &clock_context->results;

    FOR_EACH_CLOCK (clock, results) {
        SamplingResult *sampling = add_sampling_result(monitor, clock);

        if (sampling != nullptr) {
            sample_clocks(monitor, sampling, 1, results->selection.duration_ns, nullptr);
            sampling->needs_loop_timing = isnan(sampling->average_loop_ns);
        }
    }
}

void sample_clocks_interleaved(ClockContext *clock_context, const CpuList *cpus)
{
    Monitor *monitor = &clock_context->monitor;
    ClockResults *results = &clock_context->results;
    CpuRotation rotation = {cpus};

    FOR_EACH_CLOCK (clock, results)
        add_sampling_result(monitor, clock);
    FOR_EACH (sampling, &results->sampling_results)
        sampling->needs_loop_timing = true;
    /* An existing offset between CPUs must not also be reported as backward steps and jumps. */
    if (cpus->count > 1)
        measure_cross_cpu_skew(clock_context, cpus);
    FOR_EACH_CLOCK (clock, results)
        rotation.has_cpu_offsets |= clock->differs_across_cpus;
    sample_clocks(monitor, results->sampling_results.items, results->sampling_results.count,
                  results->selection.duration_ns, cpus->count > 1 ? &rotation : nullptr);
    results->visited_cpu_count = rotation.visited_count;
}

/* Runs a short sampling loop if clock is the system clock, or its result needs loop times. */
static void measure_loop_time(ClockContext *clock_context, const ClockStats *clock)
{
    ClockResults *results = &clock_context->results;
    SamplingResult *sampling = find_sampling_result(results, clock);
    const bool is_system = clock == get_system_clock(results);
    const bool needs_timing = sampling != nullptr && sampling->needs_loop_timing;
    const bool has_timer = select_timer_clock(clock_context) != nullptr;

    if (!clock_is_readable(clock) || !(is_system || (needs_timing && has_timer)))
        return;
    const bool counts_coarse_ticks = needs_timing && !has_timer && clock_is_usable(clock);
    SamplingResult *timing = allocate_zeroed(1, sizeof *timing);

    timing->clock_index = clock->index;
    sample_clocks(&clock_context->monitor, timing, 1,
                  counts_coarse_ticks ? COARSE_LOOP_TIMING_NS : LOOP_TIMING_NS, nullptr);
    if (is_system)
        results->latest_loop_ns = timing->loop_ns;
    if (needs_timing) {
        sampling->loop_ns = timing->loop_ns;
        sampling->average_loop_ns = timing->average_loop_ns;
    }
    free(timing);
}

static Trial make_read_trial(const Clock *clock)
{
    const double reads_per_batch = COST_BATCH_NS / clock_get_min_read_ns(clock->stats);

    return (Trial){.run = clock->source->run_read_loop,
                   .call_count = (size_t)ceil(fmin(reads_per_batch, MAX_READS_PER_TRIAL)),
                   .clock = clock};
}

void measure_read_costs(BenchContext *bench, double wait_timeout_ns)
{
    ClockContext *clock_context = bench->clocks;
    ClockResults *results = &clock_context->results;
    const RoundPlan plan = {.max_round_count = MAX_COST_ROUNDS,
                            .budget_ns = COST_BUDGET_NS,
                            .min_batch_ns = COST_BATCH_NS,
                            .ignores_interrupt = true,
                            .wait_timeout_ns = wait_timeout_ns};
    Trial trials[MAX_CLOCKS];
    size_t trial_count = 0;

    clock_context_refresh(clock_context, ALL_CLOCKS_SET);
    FOR_EACH_CLOCK (clock, clock_context) {
        clock->stats->cost_ns = NO_ESTIMATE;
        if (clock_is_readable(clock->stats))
            trials[trial_count++] = make_read_trial(clock);
    }
    Clock *timer = select_timer_clock(clock_context);
    Timings timings = time_trials(bench, timer, trials, trial_count, plan);
    for (size_t i = 0; i < trial_count; i++) {
        Clock *clock = &clock_context->clocks[trials[i].clock->stats->index];

        /* The timed loop ignores errors, so this read verifies that the calls succeeded. */
        if (clock_read(clock) != READ_FAILED)
            clock->stats->cost_ns = timings_estimate_cost(&timings, i);
    }
    timings_free(&timings);
    results->latest_loop_ns = NAN;
    reject_implausible_timer(results, timer != nullptr ? timer->stats : nullptr, &bench->core.ghz);
    if (results->implausible_core_ghz > 0)
        return;
    /* During sampling, the consensus may have been based on the faulty read route. */
    FOR_EACH (sampling, &results->sampling_results)
        sampling->needs_loop_timing |= has_route_disagreement(results);
    FOR_EACH_CLOCK (clock, results)
        measure_loop_time(clock_context, clock);
}

void measure_cross_cpu_skew(ClockContext *clock_context, const CpuList *cpus)
{
    Clock *const clocks[] = {clock_context->system, clock_context->counter};
    ClockResults *results = &clock_context->results;

    for (size_t i = 0; i < ARRAY_LENGTH(clocks) && clocks[i] != nullptr; i++) {
        const bool is_first_test = i == results->cross_cpu.count;
        CrossCpuResult *stored =
            is_first_test ? LIST_APPEND(&results->cross_cpu) : &results->cross_cpu.items[i];

        if (stored->status == CROSS_CPU_FAIL)
            continue;
        const CrossCpuResult result =
            test_clock_across_cpus(&clock_context->monitor, clocks[i], cpus);
        const bool replaces_stored = is_first_test || result.status > stored->status;

        free(replaces_stored ? stored->tested_cpus.numbers : result.tested_cpus.numbers);
        if (replaces_stored)
            *stored = result;
    }
}
