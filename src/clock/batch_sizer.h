/* Chooses the batch sizes of a sampling loop, and derives the loop time from their durations. */
#ifndef CLOCK_BATCH_SIZER_H
#define CLOCK_BATCH_SIZER_H

#include "clock/monitor.h"

constexpr size_t MAX_STORED_LOOP_TIMES = 1024;

typedef struct {
    size_t loop_count; /* The number of loops in the next batch. */
    /* The loop time of every stride-th full batch: a uniform subset of the run in constant memory.
     */
    double loop_ns[MAX_STORED_LOOP_TIMES];
    size_t stored_count;
    uint64_t full_batch_count;
    uint64_t stride;
    double recent_loop_ns[2];
    uint64_t timed_interval_count; /* The number of intervals in which the consensus advanced. */
    double total_ns;
    double total_loop_count;
    double preempted_ns;
} BatchSizer;

/*
 * Resets loop_count to its initial value. Call it on a zeroed sizer, and whenever reads may have
 * slowed.
 */
void batch_sizer_restart(BatchSizer *sizer);
/* Records that a batch of loop_count loops ran in interval, and sizes the next batch. */
void batch_sizer_add(BatchSizer *sizer, Interval interval, double loop_count);

/*
 * Each function returns NAN if no clock could time the batches. batch_sizer_compute_median_ns
 * reorders sizer->loop_ns.
 */
double batch_sizer_get_average_ns(const BatchSizer *sizer);
double batch_sizer_compute_median_ns(BatchSizer *sizer);
double batch_sizer_get_preempted_fraction(const BatchSizer *sizer);

#endif
