/*
 * The frequency is the counter's ticks divided by the reference's time, between points at which
 * both are known. A point is a reading of the reference between two readings of the counter: the
 * narrowest of several attempts or, for a coarse reference, the moment at which it ticks. Nine
 * points delimit eight segments. A segment whose ratio is further from the median than its endpoint
 * errors explain contains a jump, and is discarded.
 */
#include "clock/calibration.h"

#include "clock/deadline.h"
#include "util/statistics.h"

constexpr double MAX_UNCERTAINTY_FRACTION = 0.02;
constexpr double MAX_POINT_NS = 100e3;
constexpr double MAX_FINE_RESOLUTION_NS = 2e3;
constexpr double MAX_REFERENCE_RESOLUTION_NS = 20e6;
/* The timer interrupt that advances a coarse clock is late by up to this fraction of a tick. */
constexpr double TICK_JITTER_FRACTION = 0.005;
/*
 * A timer interrupt lasts for hundreds of polls, and a preemption for more than
 * MIN_PREEMPTION_POLLS.
 */
constexpr double MIN_PREEMPTION_POLLS = 1000;
/* A calibration times out after this multiple of its planned duration. */
constexpr double TIMEOUT_FACTOR = 4;

constexpr int SEGMENT_COUNT = 8;
constexpr int MAX_POINT_ATTEMPTS = 32;
constexpr int MAX_TICK_ATTEMPTS = 3;
constexpr int READS_PER_POLL = 256;
/* A single segment is its own median, so a jump within it would be undetectable. */
constexpr int MIN_VALID_SEGMENTS = 2;

/* A reading of the reference, and the counter's value at that moment, both in ticks. */
typedef struct {
    int64_t reference;
    int64_t counter;
    double counter_error;
} CalibrationPoint;

static bool is_coarse_reference(const Clock *reference)
{
    return clock_get_exact_resolution_ns(reference->stats) > MAX_FINE_RESOLUTION_NS;
}

static CalibrationPoint make_calibration_point(int64_t before, int64_t reading, int64_t after)
{
    const int64_t width = subtract_ticks_wrapping(before, after);

    return (CalibrationPoint){reading, subtract_ticks_wrapping(-(width / 2), before),
                              width >= 0 ? (double)width / 2 : INFINITY};
}

static CalibrationPoint measure_fine_point(Clock *counter, Clock *reference)
{
    const int64_t start = clock_read(reference);
    CalibrationPoint best = {.counter_error = INFINITY};

    for (int i = 0; i < MAX_POINT_ATTEMPTS; i++) {
        const int64_t before = clock_read(counter);
        const int64_t reading = clock_read(reference);
        const CalibrationPoint point = make_calibration_point(before, reading, clock_read(counter));

        if (point.counter_error < best.counter_error)
            best = point;
        if (i > 0 && clock_compute_elapsed_ns(reference, start, reading) > MAX_POINT_NS)
            break;
    }
    return best;
}

/*
 * Polls until reference ticks. Retries at its next tick if the thread was preempted during the
 * tick.
 */
static CalibrationPoint measure_point_at_tick(Clock *counter, Clock *reference, Deadline *deadline)
{
    CalibrationPoint point = {.counter_error = INFINITY};
    const double resolution_ns = clock_get_exact_resolution_ns(reference->stats);
    double min_error = INFINITY;
    int64_t before_last = clock_read(counter);
    int64_t last = clock_read(reference);
    int64_t before = clock_read(counter);

    for (int tick_count = 0;
         tick_count < MAX_TICK_ATTEMPTS && !deadline_has_expired(deadline, MIN_READ_NS);) {
        const int64_t reading = clock_read(reference);
        const int64_t after = clock_read(counter);
        const CalibrationPoint poll = make_calibration_point(before_last, reading, after);

        min_error = fmin(min_error, poll.counter_error);
        if (fabs(clock_compute_elapsed_ns(reference, last, reading)) > resolution_ns / 2) {
            point = poll;
            tick_count++;
            if (point.counter_error < MIN_PREEMPTION_POLLS * min_error)
                break;
        }
        before_last = before;
        before = after;
        last = reading;
    }
    return point;
}

/* Waits for ns on reference. Reads the system clock meanwhile, to detect its backward steps. */
static void wait_while_polling(double ns, Monitor *monitor, Clock *reference, Deadline *deadline)
{
    const int64_t start = clock_read(reference);
    Clock *system = &monitor->clocks[0];
    const bool is_fast = clock_get_min_read_ns(system->stats) < NS_PER_US;

    do {
        for (int i = 0; is_fast && i < READS_PER_POLL && clock_is_usable(system->stats); i++)
            clock_read(system);
        monitor_poll(monitor);
    } while (fabs(clock_compute_elapsed_ns(reference, start, clock_read(reference))) < ns &&
             clock_is_readable(reference->stats) &&
             !deadline_has_expired(deadline, READS_PER_POLL));
}

/*
 * Sums the segments that contain no jump. The error of a point that two such segments share cancels
 * out.
 */
static Calibration combine_segments(const CalibrationPoint *points, const Clock *counter,
                                    const Clock *reference)
{
    double ticks[SEGMENT_COUNT];
    double ns[SEGMENT_COUNT];
    double ticks_per_ns[SEGMENT_COUNT];

    for (size_t i = 0; i < SEGMENT_COUNT; i++) {
        ticks[i] = (double)subtract_ticks_wrapping(points[i].counter, points[i + 1].counter);
        ns[i] = clock_compute_elapsed_ns(reference, points[i].reference, points[i + 1].reference);
        ticks_per_ns[i] = ns[i] > 0 ? ticks[i] / ns[i] : NAN;
    }
    const double median_ticks_per_ns = estimate_median(ticks_per_ns, SEGMENT_COUNT).value;
    const double resolution_error =
        clock_get_exact_resolution_ns(reference->stats) *
            (is_coarse_reference(reference) ? TICK_JITTER_FRACTION : 1) * median_ticks_per_ns +
        counter->stats->resolution.ticks;
    double valid_ticks = 0;
    double valid_ns = 0;
    double error = 0;
    size_t valid_count = 0;
    bool is_previous_valid = false;
    for (size_t i = 0; i < SEGMENT_COUNT; i++) {
        const double endpoint_error =
            points[i].counter_error + points[i + 1].counter_error + resolution_error;
        const bool is_valid = ns[i] > 0 && isfinite(endpoint_error) &&
                              fabs(ticks[i] - median_ticks_per_ns * ns[i]) <= endpoint_error;

        if (is_valid) {
            valid_count++;
            valid_ticks += ticks[i];
            valid_ns += ns[i];
            error += is_previous_valid ? points[i + 1].counter_error - points[i].counter_error
                                       : endpoint_error;
        }
        is_previous_valid = is_valid;
    }
    if (!(valid_count >= MIN_VALID_SEGMENTS && valid_ticks > 0 &&
          error <= MAX_UNCERTAINTY_FRACTION * valid_ticks))
        return NO_CALIBRATION;
    return (Calibration){1e6 * valid_ticks / valid_ns, 1e6 * error / valid_ns, NAN};
}

static bool can_be_reference(const Clock *clock)
{
    return clock != nullptr && clock_is_usable(clock->stats) &&
           clock_get_exact_resolution_ns(clock->stats) <= MAX_REFERENCE_RESOLUTION_NS;
}

void calibrate_counter(Monitor *monitor, Clock *counter,
                       Clock *const references[CALIBRATION_REFERENCE_COUNT], double duration_ns,
                       Calibration results[CALIBRATION_REFERENCE_COUNT])
{
    const double started_ns = monitor->results->elapsed_ns;
    /* A second coarse reference is skipped: waiting for its ticks would double the duration. */
    const bool is_used[CALIBRATION_REFERENCE_COUNT] = {
        can_be_reference(references[0]),
        can_be_reference(references[1]) &&
            !(is_coarse_reference(references[1]) && can_be_reference(references[0]))};
    Clock *wait_clock = references[!is_used[0]];
    CalibrationPoint points[CALIBRATION_REFERENCE_COUNT][SEGMENT_COUNT + 1];

    results[0] = results[1] = NO_CALIBRATION;
    if (!is_used[0] && !is_used[1])
        return;
    Deadline deadline = deadline_create(
        TIMEOUT_FACTOR *
        fmax(duration_ns, SEGMENT_COUNT * clock_get_exact_resolution_ns(wait_clock->stats)));
    for (size_t i = 0; i <= SEGMENT_COUNT; i++) {
        if (i > 0)
            wait_while_polling(duration_ns / SEGMENT_COUNT -
                                   clock_get_exact_resolution_ns(wait_clock->stats),
                               monitor, wait_clock, &deadline);
        for (size_t r = 0; r < CALIBRATION_REFERENCE_COUNT; r++)
            if (is_used[r])
                points[r][i] = is_coarse_reference(references[r])
                                   ? measure_point_at_tick(counter, references[r], &deadline)
                                   : measure_fine_point(counter, references[r]);
    }
    for (size_t r = 0; r < CALIBRATION_REFERENCE_COUNT; r++) {
        if (is_used[r] && clock_is_readable(counter->stats) &&
            clock_is_readable(references[r]->stats))
            results[r] = combine_segments(points[r], counter, references[r]);
        if (!isnan(results[r].khz))
            results[r].duration_ns = monitor->results->elapsed_ns - started_ns;
    }
}
