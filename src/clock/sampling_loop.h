/* One batch of the sampling loop, written once and inlined for each clock. */
#ifndef CLOCK_SAMPLING_LOOP_H
#define CLOCK_SAMPLING_LOOP_H

#include "clock/clock.h"
#include "clock/duration_results.h"

/*
 * Differences below MAX_COUNTED_TICKS are counted in ticks, and converted to nanoseconds after the
 * loop.
 */
constexpr int MAX_COUNTED_TICKS = 32768;
/* The number of reads per batch whose differences are checked but not added to the histogram. */
constexpr int UNCOUNTED_READ_COUNT = 2;

typedef struct {
    Clock *clock;
    DurationHistogram *durations;
    size_t read_count; /* The number of reads in the batch; reduced if the batch ends early. */
    double outlier_ns; /* The sum of the differences too large for count_by_ticks. */
    uint64_t initial_glitch_count; /* The clock's glitch_count before the loop. */
    uint64_t count_by_ticks[MAX_COUNTED_TICKS];
} SamplingBatch;

/*
 * Records a large difference, a backward step or a failed read between the readings from and to.
 * Returns whether the batch should continue.
 */
COLD bool record_outlier(SamplingBatch *batch, int64_t before, int64_t from, int64_t to,
                         int64_t after);

/* Each difference is processed after the next read is issued, so that the two overlap. */
static ALWAYS_INLINE void run_sampling_batch(SamplingBatch *batch, int64_t (*read_clock)(void))
{
    Clock *clock = batch->clock;
    int64_t before = clock->last;
    int64_t from = read_clock();
    int64_t to = read_clock();

    /*
     * The difference since the previous batch includes the monitor's work, so it is checked for a
     * backward step but not added to the histogram.
     */
    if (UNLIKELY(from == READ_FAILED || subtract_ticks_wrapping(before, from) < 0) &&
        !record_outlier(batch, clock->before_last, before, from, to))
        return;
    for (size_t remaining_count = batch->read_count; remaining_count > 0; remaining_count--) {
        const int64_t after = read_clock();
        const uint64_t ticks = (uint64_t)subtract_ticks_wrapping(from, to);

        if (LIKELY(ticks < MAX_COUNTED_TICKS)) {
            batch->count_by_ticks[ticks]++;
        } else if (!record_outlier(batch, before, from, to, after)) {
            if (!clock_is_readable(clock->stats))
                return;
            batch->read_count -= remaining_count - 1;
            remaining_count = 1;
        }
        before = from;
        from = to;
        to = after;
    }
    clock_record_batch_end(clock, before, from, to, batch->read_count);
}

#endif
