#include "diagnostics/plan_rules.h"

#include "clock/postgres_clock_info.h"

#include <string.h>

void diagnose_plan_mismatch(Report *report, const char *clock_name, size_t mismatch_count,
                            size_t plan_count)
{
    if (mismatch_count == 0)
        return;
    Finding *finding =
        findings_add(&report->findings, FINDING_plan_mismatch, SEVERITY_WARN, nullptr);

    finding->message = format_message(
        "%s cannot have run with the %s clock on this machine, and %s not corrected: the timing "
        "overhead would exceed the execution time.",
        plan_count == 1 ? "The plan"
                        : format_label("%zu of %zu plans", mismatch_count, plan_count).text,
        clock_name, mismatch_count == 1 ? "is" : "are");
    finding->advice = format_message("Run this program on the server's machine.");
    if (strcmp(clock_name, "system") == 0 &&
        predict_postgres_tsc_choice(report->clock_results).status == TSC_USABLE)
        message_append(&finding->advice,
                       " If the server is PostgreSQL 19 and uses the TSC, give --clock=rdtsc.");
}

void add_plan_check(Report *report, size_t plan_count)
{
    add_check(report, CHECK_plans, nullptr, nullptr,
              format_message("%zu plan%s can have run on this machine", plan_count,
                             get_plural_suffix((double)plan_count)));
}
