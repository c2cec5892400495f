/* The part of a report that all modes share. Each mode keeps its own results in a separate type. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "bench/core_info.h"
#include "report/document.h"

#define PROGRAM_NAME "pg_test_timing"

constexpr int MAX_LABEL_BYTES = 255;

typedef struct {
    const char *mode_name;
    const char *mode_option; /* The option that selects the mode, or NULL for the default mode. */
    int requested_cpu;       /* The value of --cpu, or -1. */
    const char *label;       /* The value of --label (valid UTF-8, not sanitized), or NULL. */
    bool fails_on_warning;   /* Whether --fail-on=warn was specified. */
    double started_at_ns;    /* The start of the run in Unix time, or NAN. */
    double elapsed_ns;       /* The duration of the whole run, or NAN. */
    HostInfo host;
    bool is_partial;             /* Whether a signal interrupted the run. */
    ClockResults *clock_results; /* The clock measurements, or NULL if no clock was opened. */
    CoreInfo core;
    /* Whether the system clock cannot time a benchmark, in which case there are no measurements. */
    bool lacks_timer;
    /* If lacks_timer is set, the system clock's measured value and the limit that it exceeds. */
    Label timer_error;
    /* A non-empty error is printed after the report, and sets the exit status to 2. */
    Message error;
    Findings findings;
    Checks checks;
} Report;

void report_free(Report *report);

/*
 * Appends a check and returns a pointer that is valid until the next call. The status is that of
 * the check's most severe finding. Without a finding, the status is CHECK_SKIP if skip_reason is
 * not NULL, and otherwise CHECK_PASS with detail.
 */
Check *add_check(Report *report, CheckId id, const ClockStats *clock, const char *skip_reason,
                 Message detail);
/* Sets the status and detail of check from finding. Does nothing if finding is NULL. */
void apply_finding_to_check(Check *check, const Finding *finding);

/* Returns the id of the finding that determined check->status, or that a failure would report. */
const char *get_check_finding_name(const Check *check);

/* Returns RFC 3339 with milliseconds, or an empty label for NAN or a year outside 1970..9999. */
Label format_utc_time(double unix_time_ns);
/* Returns a duration in s, min or h, such as "9.4 s" or "8.0 h". */
Label format_run_time(double ns);
/* Returns model without trademark symbols, the words "CPU" and "Processor", and the frequency. */
Label shorten_cpu_name(const char *model);
/* Adds a description of host. Text without --verbose abbreviates it to one line. */
void doc_add_host(Document *doc, const HostInfo *host);
/*
 * Adds a table of the checks for which is_included returns true, or of all checks if is_included is
 * NULL.
 */
void doc_add_checks(Document *doc, const Checks *checks, bool (*is_included)(const Check *));
/*
 * Adds the run's start time, length and label, then the findings. Adds the verdict if there is a
 * finding or always_shows_verdict is set.
 */
void doc_add_findings_and_verdict(Document *doc, const Report *report, bool always_shows_verdict);
/* Adds a paragraph only if report->lacks_timer is set. */
void doc_add_missing_timer_note(Document *doc, const Report *report);

#endif
