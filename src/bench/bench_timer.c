#include "bench/bench_timer.h"

#include "clock/deadline.h"
#include "platform/signals.h"
#include "util/statistics.h"
#include "util/units.h"

#include <assert.h>

/* These limits keep the timer's granularity below SIGNIFICANCE_MARGIN, and its overhead small. */
constexpr double MIN_GRANULES_PER_BATCH = 64;
constexpr double MIN_OVERHEADS_PER_BATCH = 8;

constexpr double EMPTY_BATCH_BUDGET_NS = 2 * NS_PER_MS;
constexpr size_t MIN_EMPTY_BATCH_COUNT = 16;
constexpr size_t MAX_EMPTY_BATCH_COUNT = 256;

/*
 * A timer has become coarse if its resolution has grown by MIN_COARSENING_FACTOR and is at least
 * MIN_COARSE_RESOLUTION_NS.
 */
constexpr double MIN_COARSENING_FACTOR = 4;
constexpr double MIN_COARSE_RESOLUTION_NS = 500;
/* The limits of the search for a fine increment in has_timer_become_coarse. */
constexpr int MAX_SEARCH_READ_COUNT = 16384;
constexpr int MAX_SEARCH_INCREMENT_COUNT = 256;

typedef struct {
    const Clock *clock;
    Batch batch;
    void *trial_context;
    double ns;
} BatchRun;

static TIMED_FUNCTION void run_between_readings(void *context)
{
    BatchRun *run = context;
    const Trial *trial = run->batch.trial;
    int64_t (*read_clock)(void) = run->clock->source->read;
    const int64_t start = read_clock();

    for (size_t i = 0; i < run->batch.repeat_count; i++)
        trial->run(run->trial_context, trial->call_count);
    const int64_t end = read_clock();
    if (start != READ_FAILED && end != READ_FAILED && subtract_ticks_wrapping(start, end) >= 0)
        run->ns = (double)subtract_ticks_wrapping(start, end) * run->clock->stats->ns_per_tick;
}

static void run_batch_with_warmup(void *context)
{
    const BatchRun *run = context;
    const Trial *trial = run->batch.trial;

    if (trial->warmup_call_count > 0)
        trial->run(run->trial_context, trial->warmup_call_count);
    run_between_readings(context);
}

/* Called after a trap. If these reads trap too, the cause is a clock and not a bug in the trial. */
static void reread_clocks(void *context)
{
    const BatchRun *run = context;

    run->clock->source->read();
    if (run->batch.trial->clock != nullptr)
        run->batch.trial->clock->source->read();
}

/* Returns the duration of the whole batch including the timer's overhead, or NAN. */
static double measure_gross_ns(const Clock *clock, Batch batch)
{
    const Trial *trial = batch.trial;

    assert(batch.copy_index < TRIAL_COPY_COUNT);
    BatchRun run = {clock, batch,
                    trial->contexts != nullptr ? trial->contexts[batch.copy_index] : trial->context,
                    NAN};

    if (trial->prepare != nullptr)
        trial->prepare(run.trial_context);
    run_with_fault_handler(run_batch_with_warmup, reread_clocks, &run);
    return run.ns;
}

double time_batch(const BenchTimer *timer, Batch batch)
{
    const double ns = measure_gross_ns(timer->clock, batch);

    return ns > 0 ? fmax(ns - timer->overhead_ns, 0) / count_batch_calls(batch) : NAN;
}

/*
 * Times empty batches, whose duration is the overhead. The granularity is the clock's resolution.
 * If only an upper bound on the resolution is known, the spread of the empty batches may show a
 * finer granularity. The overhead is the mean of the uninterrupted batches and not their median,
 * because a coarse timer measures most of them as 0.
 */
BenchTimer bench_timer_create(Clock *clock)
{
    static const Trial empty_trial = {};
    const double resolution_ns = clock_get_resolution_ns(clock->stats);
    double ns[MAX_EMPTY_BATCH_COUNT];
    size_t count = 0;
    double elapsed_ns = 0;

    while (count < MIN_EMPTY_BATCH_COUNT ||
           (count < MAX_EMPTY_BATCH_COUNT && elapsed_ns < EMPTY_BATCH_BUDGET_NS))
        elapsed_ns += ns[count++] = measure_gross_ns(clock, (Batch){&empty_trial, 0});

    const double spread_ns = compute_quantile(ns, count, 0.9) - compute_quantile(ns, count, 0.1);
    const double granularity_ns =
        clock_has_exact_resolution(clock->stats) ? resolution_ns : fmin(resolution_ns, spread_ns);
    const double max_uninterrupted_ns = compute_quantile(ns, count, 0.5) + 2 * granularity_ns;
    double sum_ns = 0;
    size_t uninterrupted_count = 0;

    while (uninterrupted_count < count && ns[uninterrupted_count] <= max_uninterrupted_ns)
        sum_ns += ns[uninterrupted_count++];
    return (BenchTimer){clock, resolution_ns,
                        uninterrupted_count > 0 ? sum_ns / (double)uninterrupted_count : 0,
                        granularity_ns};
}

/*
 * Doubles repeat_count until the batch reaches target_ns twice in a row, because an interrupt may
 * lengthen it once. If the timer has stopped, the loop ends when the calls would reach target_ns
 * even at MIN_CALL_NS each, or when the interval timer shows that they did.
 */
Batch size_batch(const BenchTimer *timer, const Trial *trial, double min_batch_ns)
{
    const double target_ns = fmax(min_batch_ns, fmax(MIN_GRANULES_PER_BATCH * timer->granularity_ns,
                                                     MIN_OVERHEADS_PER_BATCH * timer->overhead_ns));
    Batch batch = {trial, 1};

    for (int success_count = 0; success_count < 2;) {
        Deadline deadline = deadline_create(target_ns);

        if (measure_gross_ns(timer->clock, batch) < target_ns &&
            count_batch_calls(batch) * MIN_CALL_NS < target_ns &&
            !deadline_has_expired(&deadline, 0)) {
            batch.repeat_count *= 2;
            success_count = 0;
        } else {
            success_count++;
        }
    }
    return batch;
}

bool has_timer_become_coarse(const BenchTimer *timer)
{
    const double read_ns = fmax(timer->overhead_ns, clock_get_min_read_ns(timer->clock->stats));
    const double limit_ns =
        fmax(MIN_COARSENING_FACTOR * fmax(timer->resolution_ns, read_ns), MIN_COARSE_RESOLUTION_NS);
    int64_t previous = clock_read(timer->clock);
    int increment_count = 0;

    for (int i = 0; i < MAX_SEARCH_READ_COUNT && increment_count < MAX_SEARCH_INCREMENT_COUNT;
         i++) {
        const int64_t now = clock_read(timer->clock);
        const double ns = clock_compute_elapsed_ns(timer->clock, previous, now);

        if (ns > 0 && ns < limit_ns)
            return false;
        increment_count += ns > 0;
        previous = now;
    }
    return true;
}
