/*
 * Attributes a fault to a source: the OS's clocks, the counter, or an undetermined one of the two.
 */
#ifndef DIAGNOSTICS_EVIDENCE_H
#define DIAGNOSTICS_EVIDENCE_H

#include "clock/clock_results.h"

typedef enum {
    FAULTY_SOURCE_NONE,
    FAULTY_SOURCE_SYSTEM,
    FAULTY_SOURCE_COUNTER,
    /* The OS's clocks or the counter are faulty, but the results do not identify which. */
    FAULTY_SOURCE_UNKNOWN,
} FaultySource;

static inline const char *get_counter_name(const ClockResults *results)
{
    return results->cpu.has_tsc ? "TSC" : "CPU's counter";
}

/* Both functions ignore jumps that are the effect of another fault, which has its own finding. */
bool has_clock_jump(const ClockResults *results, const ClockStats *clock);
bool has_unattributed_jump(const ClockResults *results);
/* Returns whether clock has steps, offsets or a freeze that also distort its measured rate. */
bool has_fault_distorting_rate(const ClockResults *results, const ClockStats *clock);
/* Attributes a change of the counter's rate, relative to the OS's clocks, since calibration. */
FaultySource attribute_counter_drift(const ClockResults *results);
/* Attributes a difference between the counter's stated and calibrated frequencies. */
FaultySource attribute_frequency_error(const ClockResults *results);

/* Attributes the wrong rate that reject_implausible_timer found. */
FaultySource attribute_implausible_speed(const ClockResults *results);

/* Returns whether clock's fault was absent from the system call, which bypasses the C library. */
bool is_library_fault(const ClockResults *results, const ClockStats *clock);
/* Returns the factor, at least 1, by which a rate error may have distorted the measured costs. */
double compute_cost_error_factor(const ClockResults *results);

/* Returns whether the two sources disagree, and either could be the faulty one. */
bool has_source_disagreement(const ClockResults *results);
bool is_system_clock_faulty(const ClockResults *results);
bool is_counter_faulty(const ClockResults *results);

#endif
