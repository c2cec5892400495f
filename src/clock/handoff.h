/* Two pinned threads exchange readings of one clock. */
#ifndef CLOCK_HANDOFF_H
#define CLOCK_HANDOFF_H

#include "clock/clock_results.h"

#include <stdint.h>

constexpr int MAX_HANDOFFS = 1000;

typedef struct {
    size_t count;
    /*
     * For each thread, its reading minus the one it received, in ticks: the transit time plus its
     * clock's offset from the other thread's.
     */
    double gaps[2][MAX_HANDOFFS];
    CrossCpuSkip skip; /* The reason why the test ended early, unless it timed out. */
} Handoffs;

/* Returns within about 0.1 s, even if few handoffs completed. */
void run_handoffs(int64_t (*read_clock)(void), int first_cpu, int second_cpu, Handoffs *result);

#endif
