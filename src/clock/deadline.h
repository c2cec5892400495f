/* A timeout that depends on no readable clock. It can expire late, but never early. */
#ifndef CLOCK_DEADLINE_H
#define CLOCK_DEADLINE_H

#include "platform/interval_timer.h"
#include "util/units.h"

constexpr double TIMER_TICK_NS = TIMER_TICK_MS * 1e6;

typedef struct {
    uint32_t tick_count;
    double remaining_timer_ns;
    double remaining_work_ns;
} Deadline;

static inline Deadline deadline_create(double timeout_ns)
{
    /* The first timer tick can arrive immediately, so one tick is added. */
    return (Deadline){interval_timer_get_tick_count(), timeout_ns + TIMER_TICK_NS,
                      timeout_ns + TIMER_TICK_NS};
}

/*
 * work_ns is a lower bound on the duration of the reads or polls since the previous call. It makes
 * the deadline expire even if the kernel's timers have stopped.
 */
static inline bool deadline_has_expired(Deadline *deadline, double work_ns)
{
    const uint32_t tick_count = interval_timer_get_tick_count();

    deadline->remaining_timer_ns -= (tick_count - deadline->tick_count) * TIMER_TICK_NS;
    deadline->tick_count = tick_count;
    deadline->remaining_work_ns -= work_ns;
    return deadline->remaining_timer_ns <= 0 || deadline->remaining_work_ns <= 0;
}

#endif
