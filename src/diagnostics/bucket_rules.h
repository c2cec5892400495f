/* The finding rules of --bucket-bench. */
#ifndef DIAGNOSTICS_BUCKET_RULES_H
#define DIAGNOSTICS_BUCKET_RULES_H

#include "histogram/candidate_results.h"
#include "histogram/layout.h"
#include "histogram/tick_scale.h"
#include "report/findings.h"

/*
 * Adds a finding if control_ratio, the cost of the second copy of clz relative to the first,
 * differs significantly from 1. compiler may be empty.
 */
void diagnose_control(Findings *findings, Estimate control_ratio, const char *compiler);
/* Adds a finding unless the candidate matches its reference. */
void diagnose_candidate(Findings *findings, const CandidateResult *candidate, const Layout *layout,
                        const TickScale *scale);
void add_unoptimised_compiler_finding(Findings *findings, const char *command);

#endif
