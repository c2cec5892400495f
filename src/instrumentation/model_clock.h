/* The clock that the models read. As in PostgreSQL, a branch selects it at run time. */
#ifndef INSTRUMENTATION_MODEL_CLOCK_H
#define INSTRUMENTATION_MODEL_CLOCK_H

#include "clock/clock.h"
#include "platform/counter.h"

#include <assert.h>

constexpr int TICK_SCALE_BITS = 14;

typedef struct {
    bool uses_tsc;
    bool is_unordered;
    /* Nanoseconds per tick in fixed point, or 0 if ticks are nanoseconds. */
    uint64_t scaled_ns_per_tick;
} ModelClock;

/* clock must be usable and have TRAIT_POSTGRES. */
static inline ModelClock model_clock_create(const Clock *clock)
{
    assert(clock_has_trait(clock->stats, TRAIT_POSTGRES));
    const double scale =
        clock->stats->ns_per_tick == 1 ? 0 : clock->stats->ns_per_tick * (1 << TICK_SCALE_BITS);

    return (ModelClock){clock_has_trait(clock->stats, TRAIT_COUNTER),
                        clock_has_trait(clock->stats, TRAIT_UNORDERED), (uint64_t)scale};
}

static ALWAYS_INLINE int64_t model_clock_read(const ModelClock *clock)
{
#ifdef COUNTER_IS_TSC
    if (clock->uses_tsc)
        return clock->is_unordered ? read_rdtsc() : read_rdtscp();
#endif
    (void)clock;
    return read_system();
}

/* Reads the clock and returns the ticks since start. */
static ALWAYS_INLINE uint64_t model_clock_read_elapsed(const ModelClock *clock, int64_t start)
{
    return (uint64_t)subtract_ticks_wrapping(start, model_clock_read(clock));
}

static ALWAYS_INLINE uint64_t model_clock_convert_to_ns(const ModelClock *clock, uint64_t ticks)
{
    return clock->scaled_ns_per_tick == 0 ? ticks
                                          : ticks * clock->scaled_ns_per_tick >> TICK_SCALE_BITS;
}

#endif
