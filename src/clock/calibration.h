/* Measures the frequency of the CPU's counter against other clocks. */
#ifndef CLOCK_CALIBRATION_H
#define CLOCK_CALIBRATION_H

#include "clock/monitor.h"

constexpr int CALIBRATION_REFERENCE_COUNT = 2;

/*
 * Calibrates counter against each reference over the same period of duration_ns, so that the
 * results are comparable. A result is NO_CALIBRATION if its reference is NULL or unusable.
 */
void calibrate_counter(Monitor *monitor, Clock *counter,
                       Clock *const references[CALIBRATION_REFERENCE_COUNT], double duration_ns,
                       Calibration results[CALIBRATION_REFERENCE_COUNT]);

#endif
