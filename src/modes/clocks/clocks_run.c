/* Runs the measurements of the default mode and --check, and evaluates their results. */
#include "instrumentation/instr_benchmark.h"
#include "modes/clocks/clock_benchmark.h"
#include "modes/clocks/clocks_report.h"
#include "modes/session.h"

constexpr double DEFAULT_DURATION_NS = 3e9;
constexpr double CHECK_DURATION_NS = 200e6;
/* The timeouts of the wait for an uncontended core. --check must finish within 0.5 s in total. */
constexpr double DEFAULT_WAIT_TIMEOUT_NS = 300e6;
constexpr double CHECK_WAIT_TIMEOUT_NS = 40e6;

/* The typical time that the default run spends outside its sampling loops. */
constexpr double DEFAULT_OVERHEAD_NS = 0.5e9;

static bool prepare_options(Options *options, double default_duration_ns, Message *error)
{
    if (options->clock_selection.duration_ns == 0)
        options->clock_selection.duration_ns = default_duration_ns;
    return reject_operands(options, "", error);
}

/*
 * Measures the costs and the cross-CPU skew, then closes the session. The costs describe the
 * machine at the end of the run, so measure_costs is repeated if the clocksource or the read time
 * changed meanwhile.
 */
static void finish_measurements(ClockModeResults *results, Session *session, Report *report,
                                void (*measure_costs)(ClockModeResults *, BenchContext *))
{
    ClockContext *clocks = &session->clocks;

    monitor_check_clocksource(&clocks->monitor);
    const uint64_t change_count = clocks->results.clocksource_changes.count;

    measure_costs(results, &session->bench);
    measure_cross_cpu_skew(clocks, &session->bench.cpus);
    monitor_check_clocksource(&clocks->monitor);
    if (change_count != clocks->results.clocksource_changes.count ||
        is_read_much_slower(&clocks->results, clocks->results.latest_read))
        measure_costs(results, &session->bench);
    clocks->detects_all_routes = true;
    session_close(session, report);
}

static void evaluate_results(const ClockModeResults *results, const Options *options,
                             Report *report, Severity unoptimised_severity)
{
    diagnose_clock_events(report, &report->findings);
    diagnose_clock_properties(report);
    diagnose_build(report, &results->verification, unoptimised_severity);
    add_clock_checks(report, options->max_cost_ns, options->max_resolution_ns);
    add_bucket_verification_check(report, &results->verification);
}

static void free_results(void *result)
{
    instr_results_free(((ClockModeResults *)result)->models);
}

static bool prepare_default_options(Options *options, Message *error)
{
    return prepare_options(options, DEFAULT_DURATION_NS, error);
}

static Label format_default_header(const Options *options)
{
    const double seconds = options->clock_selection.duration_ns / NS_PER_S;

    return format_label("Testing timing overhead for %.10g second%s.", seconds,
                        get_plural_suffix(seconds));
}

static void measure_default_costs(ClockModeResults *results, BenchContext *bench)
{
    measure_read_costs(bench, DEFAULT_WAIT_TIMEOUT_NS);
    instr_results_free(results->models);
    results->models = measure_advice_models(bench, select_timer_clock(bench->clocks));
}

/* A write error is detected when the report is written. */
static void print_run_length(Session *session, size_t clock_count)
{
    printf("With %zu clock%s to test, the whole run takes about %s.\n\n", clock_count,
           get_plural_suffix((double)clock_count),
           format_run_time(session->event_log.expected_ns + DEFAULT_OVERHEAD_NS).text);
    fflush(stdout);
    /* The write to stdout can block, and that delay must not be reported as a stall. */
    monitor_poll_after_wait(&session->clocks.monitor);
}

static bool run_default_mode(void *result, const Options *options, Report *report, Message *error)
{
    Session *session = session_open(options, report, error);
    size_t clock_count = 0;

    if (session == nullptr)
        return false;
    FOR_EACH_CLOCK (clock, &session->clocks.results)
        clock_count +=
            is_clock_selected(&session->clocks.results, clock) && clock_is_readable(clock);
    session->event_log.expected_ns = (double)clock_count * options->clock_selection.duration_ns;
    if (is_full_text_output(options))
        print_run_length(session, clock_count);
    sample_clocks_in_sequence(&session->clocks);
    finish_measurements(result, session, report, measure_default_costs);
    return true;
}

static void evaluate_default_results(void *result, const Options *options, Report *report)
{
    evaluate_results(result, options, report, SEVERITY_WARN);
}

const Mode clocks_mode = {
    .syntax = {.name = "default",
               .options = (const char *const[]){"duration", "cutoff", "clock", "cpu", nullptr},
               .prepare = prepare_default_options,
               .has_metrics = true},
    .format_header = format_default_header,
    .result_size = sizeof(ClockModeResults),
    .run = run_default_mode,
    .evaluate = evaluate_default_results,
    .build_document = build_default_document,
    .write_json = WITH_JSON(write_default_json),
    .free = free_results,
};

static bool prepare_check_options(Options *options, Message *error)
{
    return prepare_options(options, CHECK_DURATION_NS, error);
}

static void measure_check_costs(ClockModeResults *, BenchContext *bench)
{
    measure_read_costs(bench, CHECK_WAIT_TIMEOUT_NS);
}

static bool run_check_mode(void *result, const Options *options, Report *report, Message *error)
{
    const CpuList no_cpus = {};
    ClockModeResults *results = result;
    Session *session = session_open(options, report, error);

    if (session == nullptr)
        return false;
    session->event_log.expected_ns = options->clock_selection.duration_ns;
    sample_clocks_interleaved(&session->clocks, options->cpu < 0 ? &session->bench.cpus : &no_cpus);
    finish_measurements(results, session, report, measure_check_costs);
    results->verification = verify_named_layouts(&report->clock_results->cpu);
    return true;
}

/*
 * An unoptimised build still detects clock faults, so under --check FINDING_unoptimised has
 * SEVERITY_NOTE.
 */
static void evaluate_check_results(void *result, const Options *options, Report *report)
{
    evaluate_results(result, options, report, SEVERITY_NOTE);
}

const Mode check_mode = {
    .syntax = {.name = "check",
               .options = (const char *const[]){"duration", "clock", "max-cost", "max-resolution",
                                                "cpu", nullptr},
               .prepare = prepare_check_options,
               .has_metrics = true},
    .result_size = sizeof(ClockModeResults),
    .run = run_check_mode,
    .evaluate = evaluate_check_results,
    .build_document = build_check_document,
    .write_json = WITH_JSON(write_check_json),
    .free = free_results,
};
