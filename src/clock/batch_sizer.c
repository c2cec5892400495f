/*
 * A batch is bounded by a loop count, because the tested clock cannot be trusted to end it. The
 * count adapts to the loop time, so that a batch is much longer than the code around it, and short
 * enough that most batches contain no interrupt. The median over batches is then the loop time
 * without preemption. A batch that takes over twice as long per loop as the faster of the previous
 * two was preempted, and the excess is added to preempted_ns.
 */
#include "clock/batch_sizer.h"

#include "util/statistics.h"
#include "util/units.h"

constexpr double MIN_BATCH_NS = 200e3;
constexpr double MAX_BATCH_NS = 600e3;

constexpr int INITIAL_LOOP_COUNT = 4;
constexpr int TARGET_LOOP_COUNT = 512;
constexpr int MAX_LOOP_COUNT = 16384;
/* Limits the growth of loop_count per batch, in case the previous batch was timed incorrectly. */
constexpr int MAX_GROWTH_FACTOR = 4;
/*
 * The minimum tick count if all clocks are coarse. An average over fewer ticks has an error of 5%
 * or more.
 */
constexpr int MIN_COARSE_TICKS = 20;

void batch_sizer_restart(BatchSizer *sizer)
{
    sizer->loop_count = INITIAL_LOOP_COUNT;
    sizer->stride = MAX_OF(sizer->stride, 1U);
    sizer->recent_loop_ns[0] = sizer->recent_loop_ns[1] = INFINITY;
}

static void store_loop_time(BatchSizer *sizer, double loop_ns)
{
    if (sizer->full_batch_count++ % sizer->stride != 0)
        return;
    if (sizer->stored_count == MAX_STORED_LOOP_TIMES) {
        sizer->stored_count /= 2;
        sizer->stride *= 2;
        for (size_t i = 0; i < sizer->stored_count; i++)
            sizer->loop_ns[i] = sizer->loop_ns[2 * i];
    }
    sizer->loop_ns[sizer->stored_count++] = loop_ns;
}

static double get_recent_loop_ns(const BatchSizer *sizer)
{
    return fmin(sizer->recent_loop_ns[0], sizer->recent_loop_ns[1]);
}

void batch_sizer_add(BatchSizer *sizer, Interval interval, double loop_count)
{
    const double expected_ns = loop_count * get_recent_loop_ns(sizer);
    double target_count = interval.ns > 0 ? (double)sizer->loop_count : MAX_LOOP_COUNT;

    if (interval.is_stall)
        return;
    sizer->timed_interval_count += interval.ns > 0;
    sizer->total_ns += interval.work_ns;
    sizer->total_loop_count += loop_count;
    if (interval.is_precise && interval.work_ns > 0) {
        if (interval.work_ns > 2 * expected_ns)
            sizer->preempted_ns += interval.work_ns - expected_ns;
        sizer->recent_loop_ns[1] = sizer->recent_loop_ns[0];
        sizer->recent_loop_ns[0] = interval.work_ns / loop_count;

        const double loop_ns = get_recent_loop_ns(sizer);
        const double batch_ns = fmin(fmax(TARGET_LOOP_COUNT * loop_ns, MIN_BATCH_NS), MAX_BATCH_NS);
        target_count = fmin(ceil(batch_ns / loop_ns), MAX_LOOP_COUNT);
        if (2 * loop_count >= target_count)
            store_loop_time(sizer, interval.work_ns / loop_count);
    }
    sizer->loop_count = MIN_OF((size_t)target_count, MAX_GROWTH_FACTOR * sizer->loop_count);
}

double batch_sizer_get_average_ns(const BatchSizer *sizer)
{
    const bool is_timed =
        sizer->stored_count > 0 || sizer->timed_interval_count >= MIN_COARSE_TICKS;

    return is_timed ? sizer->total_ns / sizer->total_loop_count : NAN;
}

double batch_sizer_compute_median_ns(BatchSizer *sizer)
{
    return estimate_median(sizer->loop_ns, sizer->stored_count).value;
}

double batch_sizer_get_preempted_fraction(const BatchSizer *sizer)
{
    return sizer->stored_count > 0 ? sizer->preempted_ns / sizer->total_ns : NAN;
}
