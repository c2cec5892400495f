#include "report/findings.h"

#define FINDING_ROW(id, check, impact) {#id, CHECK_##check, impact},
#define CHECK_NAME(id) #id,

static const struct {
    const char *name;
    CheckId check;
    Impact impact;
} finding_kinds[] = {ALL_FINDINGS(FINDING_ROW)};

const char *const severity_names[] = {"note", "warn", "fail"};
const char *const check_status_names[] = {"pass", "warn", "fail", "skip"};

Finding *findings_add(Findings *findings, FindingId id, Severity severity, const ClockStats *clock)
{
    Finding *finding = LIST_APPEND(findings);

    *finding = (Finding){.id = id, .severity = severity, .clock = clock};
    return finding;
}

static bool is_finding_about_clock(const Finding *finding, const ClockStats *clock)
{
    return finding->clock == clock || (finding->other_clocks & get_clock_bit(clock)) != 0;
}

const Finding *find_worst_finding(const Findings *findings, CheckId check, const ClockStats *clock)
{
    const Finding *worst = nullptr;

    FOR_EACH (finding, findings)
        if (finding_kinds[finding->id].check == check &&
            (clock == nullptr || is_finding_about_clock(finding, clock)) &&
            finding->severity > (worst != nullptr ? worst->severity : SEVERITY_NOTE))
            worst = finding;
    return worst;
}

Impact get_impact_on_clock(const Findings *findings, const ClockStats *clock)
{
    Impact worst = IMPACT_NONE;

    FOR_EACH (finding, findings)
        if (is_finding_about_clock(finding, clock) && finding->severity != SEVERITY_NOTE)
            worst = MAX_OF(worst, finding_kinds[finding->id].impact);
    return worst;
}

Severity get_worst_severity(const Findings *findings)
{
    Severity worst = SEVERITY_NOTE;

    FOR_EACH (finding, findings)
        worst = MAX_OF(worst, finding->severity);
    return worst;
}

const char *get_verdict_name(const Findings *findings)
{
    const Severity worst = get_worst_severity(findings);

    return worst == SEVERITY_NOTE ? "pass" : severity_names[worst];
}

const char *get_finding_name(const Finding *finding)
{
    return finding_kinds[finding->id].name;
}

Label format_finding_subject(const Finding *finding)
{
    if (finding->clock == nullptr)
        return format_label("%s", get_finding_name(finding));
    return format_label("%s, %s", get_finding_name(finding), finding->clock->name);
}

Label format_check_name(const Check *check)
{
    static const char *const names[] = {ALL_CHECKS(CHECK_NAME)};

    if (check->clock == nullptr)
        return format_label("%s", names[check->id]);
    return format_label("%s %s", names[check->id], check->clock->name);
}
