/* Findings (faults and notes of a run), and the checks that summarize them. */
#ifndef REPORT_FINDINGS_H
#define REPORT_FINDINGS_H

#include "clock/clock_results.h"
#include "util/memory.h"

/* clang-format off */
#define ALL_CHECKS(X) \
    X(readable) X(ticking) X(monotonic) X(cross_cpu) X(jumps) X(stalls) X(wall_clock) X(rate) \
    X(clocksource) X(resolution) X(cost) X(vdso) X(max_cost) X(max_resolution) X(buckets) \
    X(candidates) X(benchmark) X(reports) X(regressions) X(plans)

/* FINDING(id, the check that it decides, its Impact). doc/findings.md explains each id. */
#define ALL_FINDINGS(FINDING) \
    FINDING(backward, monotonic, IMPACT_UNUSABLE) \
    FINDING(cross_cpu, cross_cpu, IMPACT_UNUSABLE) \
    FINDING(frozen, ticking, IMPACT_UNUSABLE) \
    FINDING(read_error, readable, IMPACT_UNUSABLE) \
    FINDING(unavailable, readable, IMPACT_UNUSABLE) \
    FINDING(jump, jumps, IMPACT_INEXACT) \
    FINDING(stall, stalls, IMPACT_NONE) \
    FINDING(suspend, stalls, IMPACT_NONE) \
    FINDING(wall_step, wall_clock, IMPACT_NONE) \
    FINDING(rate, rate, IMPACT_INEXACT) \
    FINDING(coarse, resolution, IMPACT_INEXACT) \
    FINDING(slow, cost, IMPACT_NONE) \
    FINDING(syscall_fallback, vdso, IMPACT_NONE) \
    FINDING(clocksource_changed, clocksource, IMPACT_NONE) \
    FINDING(contended, none, IMPACT_NONE) \
    FINDING(throttled, none, IMPACT_NONE) \
    FINDING(limit, none, IMPACT_NONE) \
    FINDING(bucket_mismatch, buckets, IMPACT_NONE) \
    FINDING(candidate_differs, candidates, IMPACT_NONE) \
    FINDING(candidate_fails, candidates, IMPACT_NONE) \
    FINDING(unoptimised, benchmark, IMPACT_NONE) \
    FINDING(noisy, benchmark, IMPACT_NONE) \
    FINDING(not_cold, benchmark, IMPACT_NONE) \
    FINDING(regression, regressions, IMPACT_NONE) \
    FINDING(unreadable_report, reports, IMPACT_NONE) \
    FINDING(plan_mismatch, plans, IMPACT_NONE)
/* clang-format on */

#define CHECK_ENUMERATOR(id) CHECK_##id,
typedef enum { ALL_CHECKS(CHECK_ENUMERATOR) CHECK_none } CheckId;

#define FINDING_ENUMERATOR(id, check, impact) FINDING_##id,
typedef enum { ALL_FINDINGS(FINDING_ENUMERATOR) FINDING_ID_COUNT } FindingId;

/* The effect of a warning or failure on the durations measured with its clock. */
typedef enum { IMPACT_NONE, IMPACT_INEXACT, IMPACT_UNUSABLE } Impact;
typedef enum { SEVERITY_NOTE, SEVERITY_WARN, SEVERITY_FAIL } Severity;
typedef enum { CHECK_PASS, CHECK_WARN, CHECK_FAIL, CHECK_SKIP } CheckStatus;

typedef struct {
    FindingId id;
    Severity severity;
    const ClockStats *clock; /* The clock that the finding applies to, or NULL. */
    ClockSet other_clocks;   /* The other clocks of the same source that have this fault. */
    Message message;         /* The description of the observation, with the measured values. */
    Message advice;          /* The probable cause and the recommended fix. */
} Finding;

typedef struct {
    CheckId id;
    const ClockStats *clock; /* The clock that the check applies to, or NULL. */
    CheckStatus status;
    Message detail;
    /* The id of the finding that determined status, or that a failure of the check would report. */
    FindingId finding_id;
} Check;

typedef LIST_OF(Finding) Findings;
typedef LIST_OF(Check) Checks;

extern const char *const severity_names[];
extern const char *const check_status_names[];

/* Appends a finding with empty text. The returned pointer is valid until the next call. */
Finding *findings_add(Findings *findings, FindingId id, Severity severity, const ClockStats *clock);
/*
 * Returns the most severe warning or failure that decides check, or NULL if there is none. If clock
 * is NULL, findings about any clock match.
 */
const Finding *find_worst_finding(const Findings *findings, CheckId check, const ClockStats *clock);
Impact get_impact_on_clock(const Findings *findings, const ClockStats *clock);
Severity get_worst_severity(const Findings *findings);
const char *get_verdict_name(const Findings *findings);
const char *get_finding_name(const Finding *finding);
/* Returns the finding's id and clock, such as "backward, system". */
Label format_finding_subject(const Finding *finding);
/* Returns the check's name and clock, such as "monotonic system". */
Label format_check_name(const Check *check);

#endif
