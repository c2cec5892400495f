/* One poll of the monitor: reads the reference clocks, and computes their consensus. */
#ifndef CLOCK_REFERENCE_POLL_H
#define CLOCK_REFERENCE_POLL_H

#include "clock/consensus.h"
#include "clock/monitor.h"

/* A clock enters the consensus after it has advanced in this many consecutive intervals. */
constexpr unsigned MIN_ADVANCING_INTERVALS = 2;

typedef struct {
    double duration_ns;     /* The time from the poll's first reading to its last. */
    int64_t work_end_ticks; /* The poll timer's first reading. */
    Consensus consensus;
    bool is_precise; /* Whether a fine-grained clock is in the consensus. */
    /* Whether any monotonic clock of the OS stepped back in the interval. */
    bool has_os_stepped_back;
    bool has_counter_stepped_back;
    /*
     * 1 if the counter ran much faster than the OS's clocks without a jump, -1 for the reverse,
     * otherwise 0.
     */
    int faster_source;
    double suspend_ns;         /* The duration of the suspend in the interval, or 0. */
    double suspend_counter_ns; /* The counter's elapsed time across the suspend, or NAN. */
} ReferencePoll;

/* Returns the most precise clock of the consensus, or NULL if none advances steadily. */
Clock *select_poll_timer(const Monitor *monitor);
/*
 * Sets end_ticks and elapsed_ns in each clock's MonitorState. Returns the duration of the poll in
 * ns.
 */
double read_reference_clocks(const Monitor *monitor);
ReferencePoll poll_reference_clocks(const Monitor *monitor);
/* Returns the clock's deviation from the consensus, or 0 if that is not a jump of this clock. */
double compute_jump_ns(const Monitor *monitor, const ReferencePoll *poll, const Clock *clock);

/* Returns whether the clock stepped back in the current interval. */
static inline bool has_stepped_back(const Clock *clock)
{
    return clock->stats->backward.count != clock->monitor_state.start_backward_count;
}

#endif
