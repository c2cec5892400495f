/* Measures the resolution of clocks from the differences between their readings. */
#ifndef CLOCK_RESOLUTION_H
#define CLOCK_RESOLUTION_H

#include "clock/monitor.h"

/*
 * Reads each of selected_clocks until it has advanced several times or a timeout expires, and
 * updates its resolution, coarsest_ticks and has_never_advanced.
 */
void measure_resolutions(Monitor *monitor, ClockSet selected_clocks);

#endif
