/* The live state of a measuring mode: the open clocks, the benchmark's core and the event log. */
#ifndef MODES_SESSION_H
#define MODES_SESSION_H

#include "bench/harness.h"
#include "cli/options.h"
#include "modes/event_log.h"

typedef struct {
    ClockContext clocks;
    BenchContext bench;
    EventLog event_log;
} Session;

/* Opens the clocks on the CPU that --cpu names. Returns NULL and sets error on failure. */
[[nodiscard]] Session *session_open(const Options *options, const Report *report, Message *error);
/* Copies the ClockResults and CoreInfo into report, and frees the session. */
void session_close(Session *session, Report *report);

/*
 * Returns whether the system clock can time a benchmark, and sets report->lacks_timer if not. Call
 * it before the benchmark with the session's results, and after session_close with the report's.
 */
bool check_timer_clock(Report *report, const ClockResults *results);

#endif
