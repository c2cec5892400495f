#include "clock/clock.h"

#include "clock/deadline.h"
#include "platform/affinity.h"
#include "platform/signals.h"

#include <errno.h>
#include <math.h>
#include <string.h>

typedef struct {
    int64_t (*read)(void);
    bool reads_twice;
    int64_t earlier;
    int64_t value;
} Reading;

static void take_reading(void *context)
{
    Reading *reading = context;

    if (reading->reads_twice)
        reading->earlier = reading->read();
    reading->value = reading->read();
}

void clock_record_trap(Clock *clock, const char *signal_name)
{
    clock->stats->failure = FAILURE_TRAP;
    clock->stats->signal_name = signal_name;
}

void clock_record_error(Clock *clock)
{
    clock->stats->failure = FAILURE_ERROR;
    clock->stats->error_number = errno;
}

static Reading read_with_fault_handler(Clock *clock, bool reads_twice)
{
    Reading reading = {clock->source->read, reads_twice, READ_FAILED, READ_FAILED};

    if (!clock_is_readable(clock->stats))
        return reading;
    const char *signal_name = run_with_fault_handler(take_reading, nullptr, &reading);
    if (signal_name != nullptr)
        clock_record_trap(clock, signal_name);
    else if (reading.value == READ_FAILED)
        clock_record_error(clock);
    return reading;
}

void clock_count_backward_step(Clock *clock, double ticks, int cpu)
{
    BackwardSteps *steps = &clock->stats->backward;

    if (steps->count < MAX_RECORDED_BACKWARD_STEPS)
        steps->first[steps->count] = (BackwardStep){ticks, *clock->elapsed_ns, cpu};
    steps->count++;
    if (ticks > steps->largest_ticks) {
        steps->largest_ticks = ticks;
        steps->largest_at_ns = *clock->elapsed_ns;
    }
    notify_observer(clock->observer,
                    (ClockEvent){CLOCK_EVENT_BACKWARD_STEP, (ClockIndex)clock->stats->index,
                                 -ticks * clock->stats->ns_per_tick, cpu});
}

/* Returns whether later follows earlier by less than half of step_ticks. */
static bool is_reading_consecutive(int64_t earlier, int64_t later, double step_ticks)
{
    const int64_t gap = subtract_ticks_wrapping(earlier, later);

    return gap >= 0 && (double)gap < step_ticks / 2;
}

void clock_record_backward_step(Clock *clock, int64_t before, int64_t from, int64_t to,
                                int64_t after)
{
    const double step_ticks = -(double)subtract_ticks_wrapping(from, to);

    clock_count_backward_step(clock, step_ticks, get_current_cpu());
    if (is_reading_consecutive(before, to, step_ticks) ||
        is_reading_consecutive(from, after, step_ticks))
        clock->stats->backward.glitch_count++;
}

static void store_reading(Clock *clock, int64_t now)
{
    if (now != clock->last || !clock->stats->was_read) {
        clock->last_change_tick = interval_timer_get_tick_count();
        clock->equal_read_count = 0;
        clock->stats->has_never_advanced = false;
    }
    clock->before_last = clock->stats->was_read ? clock->last : now;
    clock->last = now;
    clock->stats->was_read = true;
}

/* After a backward step, reads clock again to distinguish a glitch from a persistent step. */
static void check_and_store_reading(Clock *clock, int64_t now)
{
    if (clock->stats->was_read && subtract_ticks_wrapping(clock->last, now) < 0) {
        const int64_t after = read_with_fault_handler(clock, false).value;

        clock_record_backward_step(clock, clock->before_last, clock->last, now, after);
        if (after != READ_FAILED && subtract_ticks_wrapping(now, after) >= 0) {
            store_reading(clock, now);
            now = after;
        }
    }
    store_reading(clock, now);
}

void clock_record_batch_end(Clock *clock, int64_t before_last, int64_t last, int64_t now,
                            size_t read_count)
{
    /* store_reading resets equal_read_count if the value changed. */
    clock->equal_read_count += read_count;
    store_reading(clock, before_last);
    store_reading(clock, last);
    if (now == READ_FAILED)
        clock_record_error(clock);
    else
        check_and_store_reading(clock, now);
}

/*
 * If the kernel freezes its clocks, its timers stop too, and only the read count bounds the time.
 */
static void record_equal_reading(Clock *clock, uint32_t unchanged_tick_count)
{
    const double frozen_ns = fmax((unchanged_tick_count - 1.0) * TIMER_TICK_NS,
                                  (double)++clock->equal_read_count * MIN_READ_NS);

    clock->stats->max_frozen_ns = fmax(clock->stats->max_frozen_ns, frozen_ns);
    clock->stats->max_equal_read_count =
        MAX_OF(clock->stats->max_equal_read_count, clock->equal_read_count);
}

int64_t clock_read(Clock *clock)
{
    /*
     * The tick count is sampled before the read, because later timer ticks are no evidence that the
     * clock is frozen.
     */
    const uint32_t unchanged_tick_count = interval_timer_get_tick_count() - clock->last_change_tick;
    const int64_t now = read_with_fault_handler(clock, false).value;

    if (now == READ_FAILED)
        return READ_FAILED;
    if (clock->stats->was_read && now == clock->last)
        record_equal_reading(clock, unchanged_tick_count);
    check_and_store_reading(clock, now);
    return clock->last;
}

double clock_time_one_read(Clock *clock)
{
    const Reading pair = read_with_fault_handler(clock, true);

    if (pair.earlier == READ_FAILED || pair.value == READ_FAILED)
        return 0;
    if (clock->stats->was_read && subtract_ticks_wrapping(clock->last, pair.earlier) < 0)
        clock_record_backward_step(clock, clock->before_last, clock->last, pair.earlier,
                                   pair.value);
    store_reading(clock, pair.earlier);
    check_and_store_reading(clock, pair.value);
    return fmax((double)subtract_ticks_wrapping(pair.earlier, pair.value), 0);
}

void clock_restart(Clock *clock)
{
    const int64_t now =
        clock->stats->was_read ? read_with_fault_handler(clock, false).value : READ_FAILED;

    if (now != READ_FAILED) {
        store_reading(clock, now);
        clock->before_last = now;
    }
}

void clock_detect_route(Clock *clock)
{
    if (!clock_is_readable(clock->stats))
        clock->stats->route = ROUTE_UNKNOWN;
    else if (clock_has_trait(clock->stats, TRAIT_COUNTER))
        clock->stats->route = ROUTE_INSTRUCTION;
    else if (clock_has_trait(clock->stats, TRAIT_SYSCALL))
        clock->stats->route = ROUTE_SYSCALL;
    else
        clock->stats->route = detect_read_route(clock->source->read);
}
