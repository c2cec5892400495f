/* The finding and the check of --explain. */
#ifndef DIAGNOSTICS_PLAN_RULES_H
#define DIAGNOSTICS_PLAN_RULES_H

#include "report/report.h"

/*
 * Adds plan_mismatch if mismatch_count > 0. mismatch_count is the number of plans, out of
 * plan_count, whose execution time is below their instrumentation overhead on this machine.
 */
void diagnose_plan_mismatch(Report *report, const char *clock_name, size_t mismatch_count,
                            size_t plan_count);
void add_plan_check(Report *report, size_t plan_count);

#endif
