/* Runs the finding rules and checks on a synthetic ClockResults. */
#include "diagnostics/diagnostics.h"
#include "platform/host.h"
#include "suites.h"

enum : ClockIndex { SYSTEM, SYSCALL, RDTSCP, CLOCK_COUNT };

static ClockStats make_clock(ClockIndex index, const char *name, unsigned traits)
{
    return (ClockStats){.index = (size_t)index,
                        .name = name,
                        .call = name,
                        .traits = traits,
                        .ns_per_tick = 1,
                        .was_read = true,
                        .resolution = {.ticks = 1, .is_exact = true},
                        .route = ROUTE_VDSO,
                        .cost_ns = make_exact_estimate(25),
                        .role = MONITOR_ROLE_REFERENCE,
                        .rate = {.ppm = 0, .uncertainty_ppm = 1}};
}

/* Returns the report of a fault-free x86-64 machine. The caller passes it to report_free. */
static Report create_healthy_report(void)
{
    ClockResults *results = allocate_zeroed(1, sizeof *results);
    const Calibration calibration = {.khz = 1e6, .uncertainty_khz = 1};

    *results = (ClockResults){
        .cpu = {.has_tsc = true,
                .has_rdtscp = true,
                .has_tsc_adjust = true,
                .counter_is_invariant = true,
                .stated_khz = NAN},
        .clocks = {make_clock(SYSTEM, "system", TRAIT_POSTGRES | TRAIT_REFERENCE),
                   make_clock(SYSCALL, "syscall", TRAIT_SYSCALL | TRAIT_REFERENCE),
                   make_clock(RDTSCP, "rdtscp", TRAIT_POSTGRES | TRAIT_COUNTER)},
        .clock_count = CLOCK_COUNT,
        .counter_index = RDTSCP,
        .calibration = calibration,
        .scale_calibration = calibration,
        .elapsed_ns = 1e9,
        .rtc_rate = NO_RATE,
    };
    return (Report){.mode_option = "check",
                    .host = {.clocksource = {"tsc"}, .available_clocksources = {"tsc hpet"}},
                    .clock_results = results};
}

static void run_rules(Report *report)
{
    diagnose_clock_events(report, &report->findings);
    diagnose_clock_properties(report);
    add_clock_checks(report, NAN, NAN);
}

/* Runs the rules, and asserts that they raise only the expected finding. */
static const Finding *get_only_finding(Report *report, const char *subject, Severity severity)
{
    run_rules(report);
    ck_assert_uint_eq(report->findings.count, 1);
    const Finding *finding = &report->findings.items[0];
    const Label actual_subject = format_finding_subject(finding);

    assert_strings_equal(actual_subject.text, subject);
    ck_assert_int_eq(finding->severity, severity);
    return finding;
}

START_TEST(test_healthy_results_have_no_finding)
{
    Report report = create_healthy_report();

    run_rules(&report);
    ck_assert_uint_eq(report.findings.count, 0);
    ck_assert_uint_gt(report.checks.count, 0);
    FOR_EACH (check, &report.checks)
        ck_assert(check->status == CHECK_PASS || check->status == CHECK_SKIP);
    report_free(&report);
}
END_TEST

START_TEST(test_backward_steps_of_one_source_are_one_failure)
{
    Report report = create_healthy_report();
    ClockStats *clocks = report.clock_results->clocks;

    clocks[SYSTEM].backward = clocks[SYSCALL].backward =
        (BackwardSteps){.count = 1, .largest_ticks = 9 * 0x1p32};
    const Finding *finding = get_only_finding(&report, "backward, system", SEVERITY_FAIL);

    ck_assert_uint_eq(finding->other_clocks, get_clock_bit(&clocks[SYSCALL]));
    ASSERT_CONTAINS(finding->message.text, "9 x 2^32");
    report_free(&report);
}
END_TEST

START_TEST(test_fault_of_unused_tsc_is_warning)
{
    Report report = create_healthy_report();

    report.clock_results->cpu.has_tsc_adjust = false;
    report.clock_results->clocks[RDTSCP].backward = (BackwardSteps){1, .largest_ticks = 1e3};
    get_only_finding(&report, "backward, rdtscp", SEVERITY_WARN);
    report_free(&report);
}
END_TEST

static const double drift_ppm[] = {99e6, -990000};

START_TEST(test_jump_that_drift_explains_names_no_clock)
{
    Report report = create_healthy_report();
    ClockStats *clocks = report.clock_results->clocks;

    clocks[RDTSCP].rate.ppm = drift_ppm[_i];
    clocks[drift_ppm[_i] > 0 ? RDTSCP : SYSTEM].jumps =
        (JumpStats){.count = 1, .largest_ns = 99e5, .interval_ns = 1e5};
    get_only_finding(&report, "rate", SEVERITY_WARN);
    report_free(&report);
}
END_TEST

static const struct {
    double core_ghz;
    double tsc_khz;
    bool is_rejected;
} core_speeds[] = {{6, 3e6, false}, {0.06, 1e6, false}, {400, 2e8, true}, {0.2, 1e5, true}};

START_TEST(test_impossible_core_speed_discards_costs)
{
    Report report = create_healthy_report();
    ClockResults *results = report.clock_results;
    double core_ghz = core_speeds[_i].core_ghz;

    results->scale_calibration.khz = core_speeds[_i].tsc_khz;
    reject_implausible_timer(results, get_system_clock(results), &core_ghz);
    run_rules(&report);
    ck_assert_uint_eq(report.findings.count, core_speeds[_i].is_rejected);
    ck_assert(is_measured(get_system_clock(results)->cost_ns) != core_speeds[_i].is_rejected);
    report_free(&report);
}
END_TEST

START_TEST(test_throttling_is_note_with_quota)
{
    Report report = create_healthy_report();

    report.clock_results->quota = (CpuQuota){50e6, 100e6, .throttled_ns = 500e6};
    const Finding *finding = get_only_finding(&report, "throttled", SEVERITY_NOTE);

    ASSERT_CONTAINS(finding->message.text, "0.5 CPUs");
    report_free(&report);
}
END_TEST

static const struct {
    const char *choices;
    const char *names;
} timecounters[] = {
    {"TSC-low(-100) ACPI-fast(900) i8254(0) dummy(-1000000)", "ACPI-fast i8254"},
    {"TSC-low(1000) HPET(950)", "TSC-low HPET"},
    {"TSC(q=-100, f=2400000000 Hz) hpet0(q=2000, f=14318179 Hz)", "hpet0"},
    {"", ""},
};

START_TEST(test_timecounter_of_negative_quality_is_unavailable)
{
    const Label names = parse_timecounter_choices(timecounters[_i].choices);

    assert_strings_equal(names.text, timecounters[_i].names);
}
END_TEST

void add_diagnostics_tests(TCase *tests)
{
    tcase_add_test(tests, test_healthy_results_have_no_finding);
    tcase_add_test(tests, test_backward_steps_of_one_source_are_one_failure);
    tcase_add_test(tests, test_fault_of_unused_tsc_is_warning);
    ADD_TABLE_TEST(tests, test_jump_that_drift_explains_names_no_clock, drift_ppm);
    ADD_TABLE_TEST(tests, test_impossible_core_speed_discards_costs, core_speeds);
    tcase_add_test(tests, test_throttling_is_note_with_quota);
    ADD_TABLE_TEST(tests, test_timecounter_of_negative_quality_is_unavailable, timecounters);
}
