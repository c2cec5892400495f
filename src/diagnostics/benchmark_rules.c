/* Findings and checks about this build, and about the clock that times a benchmark. */
#include "diagnostics/shared_rules.h"

static void diagnose_bucket_mismatch(Report *report, const BucketVerification *verification)
{
    if (verification == nullptr || verification->mismatch_count == 0)
        return;
    Finding *finding =
        findings_add(&report->findings, FINDING_bucket_mismatch, SEVERITY_FAIL, nullptr);

    finding->message =
        format_message("Bucket functions gave %.0f wrong results. The first: %s.",
                       (double)verification->mismatch_count, verification->first_mismatch.text);
    finding->advice =
        format_message("The compiler miscompiles it, or the CPU claims an instruction that it "
                       "lacks. Do not use that function here, and try another compiler.");
}

void diagnose_build(Report *report, const BucketVerification *verification,
                    Severity unoptimised_severity)
{
    diagnose_bucket_mismatch(report, verification);
    if (report->host.is_optimised)
        return;
    Finding *finding =
        findings_add(&report->findings, FINDING_unoptimised, unoptimised_severity, nullptr);

    finding->message =
        format_message("This build is unoptimised or instrumented (%s), so its timings are too "
                       "high and do not represent production code.",
                       report->host.flags);
    finding->advice = format_message("Build with meson's default options.");
}

void add_bucket_verification_check(Report *report, const BucketVerification *verification)
{
    if (verification != nullptr && verification->value_count > 0)
        add_check(report, CHECK_buckets, nullptr, nullptr,
                  format_message("%zu functions verified on %.0f values",
                                 verification->function_count, (double)verification->value_count));
}

/* The system clock times its own reads, so the result is NAN if its rate is invalid. */
static double get_latest_read_ns(const ClockResults *results)
{
    return get_system_clock(results)->has_invalid_rate ? NAN : results->latest_read.ns;
}

void diagnose_benchmark(Report *report, const BucketVerification *verification)
{
    const ClockResults *results = report->clock_results;

    if (results == nullptr)
        return;
    diagnose_clock_events(report, &report->findings);
    diagnose_rates(report);
    diagnose_coarse_clock(report, get_system_clock(results));
    diagnose_slow_system_clock(report, get_latest_read_ns(results));
    merge_findings_by_source(results, &report->findings);
    diagnose_lost_time(report);
    append_term_definitions(&report->findings);
    diagnose_build(report, verification, SEVERITY_WARN);
}

void add_benchmark_checks(Report *report, const BucketVerification *verification)
{
    const ClockResults *results = report->clock_results;

    if (results == nullptr)
        return;
    add_read_checks(report);
    FOR_EACH_CLOCK (clock, results)
        if (find_worst_finding(&report->findings, CHECK_monotonic, clock) != nullptr)
            add_check(report, CHECK_monotonic, clock, nullptr, (Message){""});
    add_consistency_checks(report);
    if (get_latest_read_ns(results) > MAX_FAST_READ_NS)
        add_cost_checks(report, make_exact_estimate(results->latest_read.ns));
    add_bucket_verification_check(report, verification);
    add_check(report, CHECK_benchmark, nullptr,
              report->lacks_timer ? "the system clock cannot time it" : nullptr,
              format_message("measured"));
}
