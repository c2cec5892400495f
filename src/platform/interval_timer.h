/*
 * Counts the expirations of a periodic timer. The count gives a lower bound on the elapsed time
 * that holds even if every readable clock is wrong. A process suspension or a clock jump of any
 * length adds at most one tick.
 */
#ifndef PLATFORM_INTERVAL_TIMER_H
#define PLATFORM_INTERVAL_TIMER_H

#include <stdint.h>

/*
 * The timer period. It is prime, to avoid synchronizing with the kernel's tick and other periodic
 * work.
 */
constexpr int TIMER_TICK_MS = 23;

void interval_timer_start(void);
void interval_timer_stop(void);
/* Returns the tick count, which wraps around, so only differences between counts are valid. */
uint32_t interval_timer_get_tick_count(void);

#endif
