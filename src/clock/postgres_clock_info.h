/* Predicts from ClockResults which clocks PostgreSQL 19 would use on this machine. */
#ifndef CLOCK_POSTGRES_CLOCK_INFO_H
#define CLOCK_POSTGRES_CLOCK_INFO_H

#include "clock/clock_results.h"

typedef enum {
    TSC_USABLE,
    TSC_UNSUPPORTED_ARCHITECTURE,
    TSC_NO_RDTSCP,
    TSC_NOT_INVARIANT,
    TSC_UNREADABLE, /* TscChoice.unreadable_clock identifies the clock. */
    TSC_NO_FREQUENCY,
} TscStatus;

typedef struct {
    TscStatus status;
    const ClockStats *unreadable_clock;
    bool is_default;              /* Whether timing_clock_source = 'auto' selects the TSC. */
    double khz;                   /* The TSC frequency; NAN if PostgreSQL could not determine it. */
    const char *frequency_source; /* The source of khz; NULL if no frequency is known. */
    /* The calibrated TSC frequency; NAN if PostgreSQL's calibration would not converge. */
    double calibrated_khz;
    bool is_calibration_uncertain; /* Whether khz depends on a calibration that may not converge. */
} TscChoice;

TscChoice predict_postgres_tsc_choice(const ClockResults *results);
/* Returns whether some value of timing_clock_source selects the clock. */
bool postgres_can_use_clock(const ClockResults *results, const ClockStats *clock);
/* Considers both the clocksource at the start of the run and the current one. */
bool postgres_uses_clock_by_default(const ClockResults *results, const ClockStats *clock);
/* Returns whether results->selection includes the clock, by name or by default. */
bool is_clock_selected(const ClockResults *results, const ClockStats *clock);

#endif
