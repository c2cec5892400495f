/* Computes the length of an interval when the clocks report different elapsed times. */
#ifndef CLOCK_CONSENSUS_H
#define CLOCK_CONSENSUS_H

#include "clock/clock_results.h"

/* This limit is slightly above the 10% by which Linux lets a time service change a clock's rate. */
constexpr double MAX_SLEW_FRACTION = 0.125;

/* The time that elapsed in one interval according to each clock. */
typedef struct {
    double os_ns[MAX_CLOCKS];
    size_t os_count;
    /* The resolution of os_ns if it is from a coarse clock; otherwise 0. */
    double os_resolution_ns;
    double syscall_ns;          /* The element of os_ns that bypasses the C library, or 0. */
    double counter_ns;          /* The counter's elapsed time, or NAN if it is unavailable. */
    double read_uncertainty_ns; /* The total duration of the polls at both ends of the interval. */
    double recent_interval_ns;  /* The length of the shorter of the two preceding intervals. */
    /*
     * 1 if the counter recently ran much faster than the OS's clocks, -1 for the reverse, otherwise
     * 0.
     */
    int faster_source;
} ClockDeltas;

typedef struct {
    double ns;
    /* The counter's lead over the OS's clocks if either source may be faulty; otherwise 0. */
    double disagreement_ns;
} Consensus;

/* Requires at least one delta, and reorders deltas->os_ns. */
Consensus compute_consensus(ClockDeltas *deltas);
/* Returns whether elapsed_ns differs from true_ns by more than slewing and read errors explain. */
bool is_jump(double elapsed_ns, double true_ns, double resolution_ns, double read_uncertainty_ns);

#endif
