/* The constant table of this platform's clocks. */
#ifndef CLOCK_CLOCK_SOURCE_H
#define CLOCK_CLOCK_SOURCE_H

#include "clock/clock_results.h"

typedef struct {
    const char *name;
    const char *call; /* The function or instruction that reads the clock. */
    unsigned traits;
    double ns_per_tick; /* The tick length; NAN if it is determined at run time. */
    int64_t (*read)(void);
    /* The loop that the read cost benchmark times. */
    void (*run_read_loop)(void *unused, size_t read_count);
    void (*sample_batch)(void *batch); /* Runs one batch; batch points to a SamplingBatch. */
} ClockSource;

/* The system clock is at index 0. */
extern const ClockSource clock_sources[];
extern const size_t clock_source_count;

#endif
