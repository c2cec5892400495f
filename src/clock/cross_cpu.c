/*
 * A gap is a reading minus the one received from the other CPU: the transit time plus the offset
 * between their clocks. The transit time is positive, so the smallest gap in each direction bounds
 * the offset from one side, and a negative gap is a reading out of order.
 *
 * An offset shortens the gaps in one direction and lengthens those in the other by the same amount.
 * A backward step during the test only shortens gaps, which distinguishes the two.
 */
#include "clock/cross_cpu.h"

#include "clock/handoff.h"
#include "platform/signals.h"
#include "util/memory.h"
#include "util/statistics.h"
#include "util/units.h"

/*
 * Offsets in published bug reports start at a few microseconds, so a wider bound gives
 * CROSS_CPU_SKIP.
 */
constexpr double MAX_USEFUL_BOUND_NS = 10e3;
/* The usual tick length of QueryPerformanceCounter. */
constexpr double MAX_UNORDERED_RESOLUTION_NS = 100;

constexpr int MAX_OUTLIER_GAPS = 5;
constexpr int MIN_HANDOFFS_TO_PASS = 50;
constexpr int MIN_HANDOFFS_TO_FAIL = 3;

static double get_min_offset_ns(CpuOffset offset)
{
    return fmax(offset.low_ns, -offset.high_ns);
}

/* Windows leaves undefined the order of two threads' readings that are one tick apart. */
static size_t count_out_of_order(const Clock *clock, const double *sorted_gaps, size_t count)
{
    const double resolution_ns = clock_get_exact_resolution_ns(clock->stats);
    const double undefined_ticks = resolution_ns <= MAX_UNORDERED_RESOLUTION_NS
                                       ? fmax(resolution_ns / clock->stats->ns_per_tick, 1)
                                       : 1;
    size_t reversed_count = 0;

    while (reversed_count < count && sorted_gaps[reversed_count] < -round(undefined_ticks))
        reversed_count++;
    return reversed_count;
}

static bool has_consistent_offset(const Handoffs *handoffs, size_t side, size_t reversed_count)
{
    const bool is_consistent =
        reversed_count > MAX_OUTLIER_GAPS ||
        (reversed_count == handoffs->count && reversed_count >= MIN_HANDOFFS_TO_FAIL);

    return is_consistent && handoffs->gaps[!side][handoffs->count / 2] >=
                                -handoffs->gaps[side][reversed_count / 2] / 2;
}

/* Sets *offset, and returns whether the offset is verified to be nonzero. */
static bool compute_offset_bounds(Clock *clock, Handoffs *handoffs, const int cpus[2],
                                  CpuOffset *offset)
{
    const size_t outlier_count = MIN_OF((size_t)MAX_OUTLIER_GAPS, handoffs->count / 10);
    const double resolution_ns = clock_get_resolution_ns(clock->stats);
    size_t reversed_count[2];

    for (size_t side = 0; side < 2; side++) {
        sort_doubles(handoffs->gaps[side], handoffs->count);
        reversed_count[side] = count_out_of_order(clock, handoffs->gaps[side], handoffs->count);
    }
    const bool is_ahead = has_consistent_offset(handoffs, 0, reversed_count[0]);
    const bool is_behind = !is_ahead && has_consistent_offset(handoffs, 1, reversed_count[1]);
    const bool has_offset = is_ahead || is_behind;
    size_t rank[2] = {outlier_count, outlier_count};

    for (size_t side = 0; side < 2 && !has_offset; side++) {
        for (size_t i = 0; i < reversed_count[side]; i++)
            clock_count_backward_step(clock, -handoffs->gaps[side][i], cpus[side]);
        rank[side] = MIN_OF(MAX_OF(outlier_count, reversed_count[side]), handoffs->count - 1);
    }
    /* low exceeds high if the offset grew during the test. */
    const double low = -handoffs->gaps[0][rank[0]] * clock->stats->ns_per_tick;
    const double high = handoffs->gaps[1][rank[1]] * clock->stats->ns_per_tick;
    *offset =
        (CpuOffset){cpus[1], fmin(low, high) - resolution_ns, fmax(low, high) + resolution_ns};

    /* Out-of-order readings determine the sign of the offset at any resolution. */
    if (is_ahead)
        offset->low_ns = fmax(offset->low_ns, 0);
    if (is_behind)
        offset->high_ns = fmin(offset->high_ns, 0);
    return has_offset;
}

/* Returns false and sets result->skip if the test of this pair was inconclusive. */
static bool test_cpu_pair(CrossCpuResult *result, Clock *clock, const int cpus[2],
                          CpuOffset *offset)
{
    Handoffs handoffs;

    run_handoffs(clock->source->read, cpus[0], cpus[1], &handoffs);
    if (handoffs.count > 0 && compute_offset_bounds(clock, &handoffs, cpus, offset)) {
        if (result->skewed_cpu_count++ == 0 ||
            get_min_offset_ns(*offset) > get_min_offset_ns(result->worst_offset))
            result->worst_offset = *offset;
        return true;
    }
    const double bound_ns = fmax(offset->high_ns, -offset->low_ns);
    if (handoffs.skip.reason != CROSS_CPU_SKIP_NONE)
        result->skip = handoffs.skip;
    else if (handoffs.count < MIN_HANDOFFS_TO_PASS)
        result->skip = (CrossCpuSkip){CROSS_CPU_SKIP_TOO_FEW_HANDOFFS, .base_cpu = cpus[0],
                                      .cpu = cpus[1], .handoff_count = handoffs.count};
    else if (bound_ns > MAX_USEFUL_BOUND_NS)
        result->skip = (CrossCpuSkip){CROSS_CPU_SKIP_WIDE_BOUND, .bound_ns = bound_ns};
    else
        return true;
    return false;
}

static CrossCpuSkipReason find_skip_reason(const Clock *clock, const CpuList *cpus)
{
    if (cpus->count == 0)
        return CROSS_CPU_SKIP_NO_AFFINITY;
    if (cpus->count == 1)
        return CROSS_CPU_SKIP_ONE_CPU;
    if (!clock_is_readable(clock->stats))
        return CROSS_CPU_SKIP_UNREADABLE_CLOCK;
    if (!clock_is_usable(clock->stats))
        return CROSS_CPU_SKIP_UNUSABLE_CLOCK;
    return CROSS_CPU_SKIP_NONE;
}

CrossCpuResult test_clock_across_cpus(Monitor *monitor, Clock *clock, const CpuList *cpus)
{
    CrossCpuResult result = {.clock_index = clock->stats->index,
                             .skip.reason = find_skip_reason(clock, cpus),
                             .skew_bound_ns = NAN};
    double min_offset_ns = 0;
    double max_offset_ns = 0;

    if (result.skip.reason != CROSS_CPU_SKIP_NONE)
        return result;
    result.tested_cpus.numbers = allocate_zeroed(cpus->count, sizeof(int));
    result.tested_cpus.numbers[result.tested_cpus.count++] = cpus->numbers[0];
    result.skip.reason = CROSS_CPU_SKIP_INTERRUPTED;
    for (size_t i = 1; i < cpus->count && !is_interrupted(); i++) {
        const int pair[2] = {cpus->numbers[0], cpus->numbers[i]};
        CpuOffset offset = {};
        const bool is_conclusive = test_cpu_pair(&result, clock, pair, &offset);

        monitor_poll_after_wait(monitor);
        if (is_conclusive) {
            result.skew_bound_ns = fmax(result.skew_bound_ns, fmax(offset.high_ns - min_offset_ns,
                                                                   max_offset_ns - offset.low_ns));
            min_offset_ns = fmin(min_offset_ns, offset.low_ns);
            max_offset_ns = fmax(max_offset_ns, offset.high_ns);
            result.tested_cpus.numbers[result.tested_cpus.count++] = pair[1];
        }
    }
    clock->stats->differs_across_cpus |= result.skewed_cpu_count > 0;
    if (result.skewed_cpu_count > 0)
        result.status = CROSS_CPU_FAIL;
    else if (result.tested_cpus.count == cpus->count)
        result.status = CROSS_CPU_PASS;
    else if (result.tested_cpus.count == 1)
        result.tested_cpus.count = 0;
    return result;
}
