/* Times one batch of calls of a trial. */
#ifndef BENCH_BENCH_TIMER_H
#define BENCH_BENCH_TIMER_H

#include "clock/clock.h"

/* A lower bound on the duration of any call: one cycle at 8 GHz. */
constexpr double MIN_CALL_NS = 0.125;
constexpr size_t TRIAL_COPY_COUNT = 8;

/*
 * The code to time. Data at an unfavourable address can conflict with other data in the CPU's
 * caches or predictors, which slows a loop for the lifetime of the process. A trial that writes to
 * memory therefore supplies several copies of its state. Successive rounds use successive copies,
 * so a slow copy produces outliers, which the estimates exclude.
 */
typedef struct {
    void (*run)(void *context, size_t call_count);
    void *context;
    size_t call_count;
    void (*prepare)(void *context); /* Called before each batch and not timed. May be NULL. */
    const Clock *clock;             /* The clock that run reads, or NULL. */
    void *const *contexts;          /* TRIAL_COPY_COUNT copies that replace context, or NULL. */
    size_t warmup_call_count;       /* The number of untimed calls after prepare. */
} Trial;

typedef struct {
    Clock *clock;
    double resolution_ns;  /* The resolution of clock when the timer was created. */
    double overhead_ns;    /* The duration of an empty batch. */
    double granularity_ns; /* The smallest measurable difference between batch durations. */
} BenchTimer;

/* The unit of timing: repeat_count consecutive runs of a trial. */
typedef struct {
    const Trial *trial;
    size_t repeat_count;
    size_t copy_index; /* The index into trial->contexts. */
} Batch;

BenchTimer bench_timer_create(Clock *clock);
/* Returns whether the clock is now much coarser, as it can be after a change of clocksource. */
bool has_timer_become_coarse(const BenchTimer *timer);

/* Returns a batch that lasts at least min_batch_ns and that timer can resolve. Runs the trial. */
Batch size_batch(const BenchTimer *timer, const Trial *trial, double min_batch_ns);
/* Returns nanoseconds per call, or NAN if the timer failed, stopped or went backward. */
double time_batch(const BenchTimer *timer, Batch batch);

static inline double count_batch_calls(Batch batch)
{
    return (double)batch.repeat_count * (double)batch.trial->call_count;
}

#endif
