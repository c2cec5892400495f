/* The core that a run measures on, and how contended it was. */
#ifndef BENCH_CORE_INFO_H
#define BENCH_CORE_INFO_H

#include "util/statistics.h"
#include "util/text.h"

/* Starts zeroed. The harness fills it in. */
typedef struct {
    bool is_selected;
    int cpu; /* The CPU on which all costs are measured; -1 if the OS cannot pin threads. */
    const char *kind; /* The core type on a hybrid CPU, such as "performance"; otherwise NULL. */
    bool has_tried_other_cpus;
    double ghz; /* The CPU frequency; 0 until the first benchmark has run. */
    /* The fraction of probes without SMT contention; NAN if that cannot be detected. */
    double uncontended_fraction;
    double probe_count; /* The denominator of uncontended_fraction. */
    bool has_stable_estimate;
    bool has_unstable_estimate;
    Message warning; /* The stability warning of a saved report; may be empty. */
} CoreInfo;

/* Returns whether at least one estimate exists, and every estimate is stable. */
static inline bool core_is_stable(const CoreInfo *core)
{
    return core->has_stable_estimate && !core->has_unstable_estimate;
}

/* The harness normalises all times to the frequency core->ghz. */
static inline Estimate convert_to_cycles(const CoreInfo *core, Estimate ns)
{
    return core->ghz > 0 ? scale_estimate(ns, core->ghz) : NO_ESTIMATE;
}

#endif
