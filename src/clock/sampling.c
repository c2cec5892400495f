#include "clock/sampling.h"

#include "clock/batch_sizer.h"
#include "clock/deadline.h"
#include "clock/sampling_loop.h"
#include "platform/affinity.h"
#include "platform/signals.h"
#include "util/memory.h"

#include <stdlib.h>

/* The limit on a batch's total outlier time, so that slow reads are not classified as a stall. */
constexpr double MAX_OUTLIER_NS = 2e6;
/* Longer than a scheduler time slice, and short enough to revisit each CPU frequently. */
constexpr double MAX_VISIT_NS = 25e6;

/* The minimum number of full-size batches for a loop time, regardless of duration_ns. */
constexpr int MIN_BATCHES = 15;
/* A system call would mask small backward steps of other clocks, so most passes skip it. */
constexpr int PASSES_PER_SYSCALL = 64;

/* A batch is one pass of many reads for a single clock, or many passes of one read for several. */
typedef struct {
    SamplingBatch *batches; /* One batch for each clock. */
    size_t count;
    SamplingBatch *current;
    size_t pass_count;
    bool has_user_space_clock;
} RoundRobin;

bool record_outlier(SamplingBatch *batch, int64_t before, int64_t from, int64_t to, int64_t after)
{
    const double ns = clock_compute_elapsed_ns(batch->clock, from, to);

    if (to == READ_FAILED) {
        clock_record_error(batch->clock);
    } else if (ns < 0) {
        clock_record_backward_step(batch->clock, before, from, to, after);
    } else {
        durations_add(batch->durations, ns, 1);
        batch->outlier_ns += ns;
    }
    return to != READ_FAILED && batch->outlier_ns < MAX_OUTLIER_NS;
}

/* Interleaving keeps each clock's readings a few reads apart, so that small steps are detected. */
static void run_passes(void *context)
{
    RoundRobin *round_robin = context;

    for (size_t pass = 0; pass < round_robin->pass_count; pass++) {
        const bool skips_syscalls =
            round_robin->has_user_space_clock && pass % PASSES_PER_SYSCALL != 0;

        for (SamplingBatch *batch = round_robin->batches;
             batch < round_robin->batches + round_robin->count; batch++) {
            if (!clock_is_readable(batch->clock->stats) ||
                (skips_syscalls && clock_has_trait(batch->clock->stats, TRAIT_SYSCALL)))
                continue;
            round_robin->current = batch;
            batch->clock->source->sample_batch(batch);
            if (batch->outlier_ns >= MAX_OUTLIER_NS)
                round_robin->pass_count = pass + 1;
        }
    }
}

static void repeat_read(void *round_robin)
{
    ((RoundRobin *)round_robin)->current->clock->source->read();
}

/* Returns the number of loops that ran, or 0 if no clock is readable any more. */
static double run_batch(RoundRobin *round_robin, size_t loop_count)
{
    const bool is_single_clock = round_robin->count == 1;
    bool has_readable_clock = false;

    round_robin->pass_count = is_single_clock ? 1 : loop_count;
    for (size_t i = 0; i < round_robin->count; i++) {
        round_robin->batches[i].read_count = is_single_clock ? loop_count : 1;
        round_robin->batches[i].outlier_ns = 0;
    }
    const char *signal_name = run_with_fault_handler(run_passes, repeat_read, round_robin);
    if (signal_name != nullptr)
        clock_record_trap(round_robin->current->clock, signal_name);
    for (size_t i = 0; i < round_robin->count; i++)
        has_readable_clock |= clock_is_readable(round_robin->batches[i].clock->stats);
    if (!has_readable_clock)
        return 0;
    return (double)(is_single_clock ? round_robin->batches[0].read_count + UNCOUNTED_READ_COUNT
                                    : round_robin->pass_count);
}

/* Returns the duration of the move in ns. */
static double move_to_cpu(Monitor *monitor, CpuRotation *rotation, int cpu, bool is_first_visit)
{
    const bool has_moved = pin_thread_to_cpu(cpu) == nullptr;

    rotation->visited_count += has_moved && is_first_visit;
    if (rotation->has_cpu_offsets)
        monitor_restart(monitor);
    return monitor_poll_after_wait(monitor).ns;
}

/*
 * Runs batches until the consensus time reaches duration_ns, and returns the elapsed time. If every
 * clock stops, the interval timer ends the loop. If the interval timer stops too, the elapsed time
 * is estimated from the loop count and the loop time that was measured while the clocks still
 * advanced.
 */
static double run_sampling_loop(Monitor *monitor, RoundRobin *round_robin, BatchSizer *sizer,
                                double duration_ns, CpuRotation *rotation)
{
    const size_t cpu_count = rotation != nullptr ? rotation->cpus->count : 0;
    const double visit_ns = fmin(duration_ns / (double)cpu_count, MAX_VISIT_NS);
    const uint64_t min_batch_count = round_robin->count == 1 ? MIN_BATCHES : 0;
    Deadline fallback_deadline = deadline_create(duration_ns);
    double elapsed_ns = 0;
    double next_move_ns = 0;
    double work_ns = 0;
    size_t visit_count = 0;

    while (!is_interrupted()) {
        const bool has_timed_out = deadline_has_expired(&fallback_deadline, work_ns);

        if (visit_count >= cpu_count &&
            (has_timed_out ||
             (elapsed_ns >= duration_ns && sizer->full_batch_count >= min_batch_count)))
            break;
        if (cpu_count > 0 && (has_timed_out || elapsed_ns >= next_move_ns)) {
            elapsed_ns +=
                move_to_cpu(monitor, rotation, rotation->cpus->numbers[visit_count % cpu_count],
                            visit_count < cpu_count);
            next_move_ns = elapsed_ns + visit_ns;
            visit_count++;
            batch_sizer_restart(sizer);
        }
        const double loop_count = run_batch(round_robin, sizer->loop_count);
        const Interval interval = monitor_poll(monitor);
        elapsed_ns += interval.ns;
        if (loop_count == 0)
            break;
        if (interval.have_reads_slowed)
            batch_sizer_restart(sizer);
        batch_sizer_add(sizer, interval, loop_count);

        const bool lacks_time_source =
            interval.ns == 0 && clock_is_frozen(monitor->clocks[0].stats);
        work_ns = loop_count * (lacks_time_source && sizer->stored_count > 0
                                    ? sizer->loop_ns[sizer->stored_count / 2]
                                    : (double)round_robin->count * MIN_READ_NS);
    }
    return elapsed_ns;
}

static void store_sampling_result(SamplingResult *sampling, const SamplingBatch *batch,
                                  BatchSizer *sizer, double elapsed_ns, bool is_single_clock)
{
    BackwardSteps *steps = &batch->clock->stats->backward;

    steps->sampled_ns += elapsed_ns;
    steps->sampled_glitch_count += steps->glitch_count - batch->initial_glitch_count;
    for (int ticks = 0; ticks < MAX_COUNTED_TICKS; ticks++)
        if (batch->count_by_ticks[ticks] > 0)
            durations_add(&sampling->durations, ticks * batch->clock->stats->ns_per_tick,
                          batch->count_by_ticks[ticks]);
    sampling->elapsed_ns = elapsed_ns > 0 ? elapsed_ns : NAN;
    sampling->average_loop_ns = is_single_clock ? batch_sizer_get_average_ns(sizer) : NAN;
    sampling->loop_ns = is_single_clock ? batch_sizer_compute_median_ns(sizer) : NAN;
    sampling->preempted_fraction = batch_sizer_get_preempted_fraction(sizer);
}

void sample_clocks(Monitor *monitor, SamplingResult *samplings, size_t count, double duration_ns,
                   CpuRotation *rotation)
{
    if (count == 0)
        return;
    SamplingBatch *batches = allocate_zeroed(count, sizeof *batches);
    RoundRobin round_robin = {batches, count, .current = batches};
    const int initial_cpu = get_current_cpu();
    ClockSet tested_clocks = 0;
    BatchSizer sizer = {};

    for (size_t i = 0; i < count; i++) {
        Clock *clock = &monitor->clocks[samplings[i].clock_index];

        batches[i].clock = clock;
        batches[i].durations = &samplings[i].durations;
        batches[i].initial_glitch_count = clock->stats->backward.glitch_count;
        round_robin.has_user_space_clock |= !clock_has_trait(clock->stats, TRAIT_SYSCALL);
        tested_clocks |= get_clock_bit(clock->stats);
    }
    batch_sizer_restart(&sizer);
    monitor_follow_clocks(monitor, tested_clocks);
    double elapsed_ns = run_sampling_loop(monitor, &round_robin, &sizer, duration_ns, rotation);
    if (rotation != nullptr && rotation->visited_count > 0)
        elapsed_ns += move_to_cpu(
            monitor, rotation, initial_cpu >= 0 ? initial_cpu : rotation->cpus->numbers[0], false);
    monitor_follow_clocks(monitor, 0);
    for (size_t i = 0; i < count; i++)
        store_sampling_result(&samplings[i], &batches[i], &sizer, elapsed_ns, count == 1);
    free(batches);
}
