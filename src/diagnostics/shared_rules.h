/* Rules and checks that several files of this directory use. */
#ifndef DIAGNOSTICS_SHARED_RULES_H
#define DIAGNOSTICS_SHARED_RULES_H

#include "diagnostics/diagnostics.h"
#include "diagnostics/evidence.h"
#include "diagnostics/fault_advice.h"
#include "report/failure_text.h"

/* A clock whose read costs more than this is slow. */
constexpr double MAX_FAST_READ_NS = 100;

/* No conclusion is drawn from costs that a rate error may have distorted by this factor. */
constexpr double MAX_COST_ERROR_FACTOR = 2;

void diagnose_rates(Report *report);
void diagnose_coarse_clock(Report *report, const ClockStats *clock);
/*
 * Call this function after diagnose_coarse_clock, because one clocksource can cause both findings.
 */
void diagnose_slow_system_clock(Report *report, double cost_ns);
/* Adds the notes throttled and contended. */
void diagnose_lost_time(Report *report);
/* Replaces findings with the same id, on clocks of the same source, by a single finding. */
void merge_findings_by_source(const ClockResults *results, Findings *findings);

/*
 * Call these functions after all findings are added. A check that could not run has the status
 * CHECK_SKIP.
 */
void add_read_checks(Report *report);
void add_consistency_checks(Report *report);
void add_cost_checks(Report *report, Estimate cost_ns);

#endif
