#include "diagnostics/bucket_rules.h"

#include "util/units.h"

#include <inttypes.h>

/* Appends a sentence that names the compiler, unless compiler is empty. */
static void append_compiler(Finding *finding, const char *compiler)
{
    if (compiler[0] != '\0')
        message_append(&finding->message, " This was seen with %s.", compiler);
}

void diagnose_control(Findings *findings, Estimate control_ratio, const char *compiler)
{
    if (is_ratio_insignificant(control_ratio))
        return;
    Finding *finding = findings_add(findings, FINDING_noisy, SEVERITY_WARN, nullptr);

    finding->message = format_message("Two copies of clz differ by %s.",
                                      format_percent(fabs(control_ratio.value - 1)).text);
    append_compiler(finding, compiler);
    finding->advice = format_message("Code placement has that much effect on this CPU. Treat "
                                     "differences of that size as ties.");
}

/* Returns the exact input, followed by a rounded time where that is easier to read. */
static Label format_input(const TickScale *scale, uint64_t input)
{
    const double ns = (double)convert_input_to_ns(scale, input);
    const Label exact =
        format_label("%" PRIu64 " %s", input, has_tick_input(scale) ? "ticks" : "ns");

    if (ns < NS_PER_US || ns > 1000 * NS_PER_S)
        return exact;
    return format_label("%s (%s)", exact.text, format_layout_limit(ns).text);
}

/* Returns a verb phrase that describes verification->status. */
static Label describe_fault(const CandidateVerification *verification)
{
    switch (verification->status) {
    case CANDIDATE_OUT_OF_RANGE: /* A negative int converts to an index above INT64_MAX. */
        return format_label("returns %" PRId64 ", outside the buckets 0 to %u",
                            (int64_t)verification->actual_index, verification->bucket_count - 1);
    case CANDIDATE_NONDETERMINISTIC:
        return format_label("gives different results from call to call");
    case CANDIDATE_UNDEFINED_BEHAVIOR:
        return format_label("has undefined behavior, which -fsanitize=undefined trapped");
    case CANDIDATE_PRINTS:
        return format_label("prints when loaded, when called or at exit, which would corrupt the "
                            "report");
    case CANDIDATE_FORKS:
        return format_label("forks or spawns a process");
    case CANDIDATE_EXITS:
        return format_label("ends the process, with status %d", verification->exit_status);
    case CANDIDATE_CRASHES:
        return format_label("crashes (%s)", verification->signal_name.text);
    case CANDIDATE_TIMES_OUT:
        return format_label("exceeds %u s of CPU time or %u s in all: it loops endlessly, or is "
                            "too slow to verify",
                            CANDIDATE_CPU_SECONDS, CANDIDATE_TIMEOUT_SECONDS);
    case CANDIDATE_MATCHES:
    case CANDIDATE_DIFFERS_ON_EDGES:
    case CANDIDATE_DIFFERS:
        break;
    }
    return (Label){""};
}

/* Returns the opening clause of a fault's message, or an empty string if the time is unknown. */
static Label describe_fault_time(const CandidateVerification *verification, const TickScale *scale)
{
    if (verification->has_input)
        return format_label("Given %s, ", format_input(scale, verification->input).text);
    if (verification->status == CANDIDATE_PRINTS || verification->stage == STAGE_CALL)
        return (Label){""};
    return format_label("%s, ",
                        verification->stage == STAGE_LOAD ? "When it is loaded" : "At exit");
}

static void add_fault_finding(Findings *findings, const CandidateResult *candidate,
                              const TickScale *scale)
{
    const CandidateVerification *verification = &candidate->verification;
    Finding *finding = findings_add(findings, FINDING_candidate_fails, SEVERITY_FAIL, nullptr);

    finding->message = format_message("%s%s %s.", describe_fault_time(verification, scale).text,
                                      candidate->name.text, describe_fault(verification).text);
    append_compiler(finding, candidate->compiler.text);
    finding->advice = format_message(
        "It was not timed. It must return a bucket of the first --layout for every input from 0 to "
        "%s, with no side effect.%s",
        has_tick_input(scale) ? format_input(scale, get_max_input(scale)).text : "2^64 - 1",
        verification->status == CANDIDATE_UNDEFINED_BEHAVIOR
            ? " Common causes are __builtin_clzll(0), a shift by 64 or more, and signed overflow."
            : "");
}

static const char *get_difference_advice(const CandidateVerification *verification,
                                         const TickScale *scale)
{
    if (verification->status == CANDIDATE_DIFFERS_ON_EDGES)
        return "Its buckets include their upper edge, as Prometheus's le does, and the layout's "
               "include their lower edge.";
    if (verification->input == UINT64_C(1) << 32 || verification->input == UINT64_C(1) << 31)
        return "It seems to keep only 32 bits of the latency; use 64 throughout.";
    if (has_tick_input(scale))
        return "With this --clock it receives ticks. It must convert them as PostgreSQL 19 does "
               "and use the edges of the first --layout, or use the edges of clz_ticks.";
    return "Fix it, or give its intended edges as the first --layout.";
}

static void add_difference_finding(Findings *findings, const CandidateResult *candidate,
                                   const Layout *layout, const TickScale *scale)
{
    const CandidateVerification *verification = &candidate->verification;
    const Label reference =
        verification->uses_raw_ticks ? format_label("clz_ticks") : layout_format_title(layout);
    Finding *finding = findings_add(findings, FINDING_candidate_differs, SEVERITY_WARN, nullptr);

    finding->message =
        verification->status == CANDIDATE_DIFFERS_ON_EDGES
            ? format_message("%s differs from %s only on the edges, first", candidate->name.text,
                             reference.text)
            : format_message("%s first differs from %s", candidate->name.text, reference.text);
    message_append(&finding->message, " at %s: it gives bucket %" PRIu64 ", not %u.",
                   format_input(scale, verification->input).text, verification->actual_index,
                   verification->expected_index);
    append_compiler(finding, candidate->compiler.text);
    finding->advice = format_message("It was timed, but not ranked. %s",
                                     get_difference_advice(verification, scale));
}

void diagnose_candidate(Findings *findings, const CandidateResult *candidate, const Layout *layout,
                        const TickScale *scale)
{
    if (has_candidate_fault(&candidate->verification))
        add_fault_finding(findings, candidate, scale);
    else if (candidate->verification.status != CANDIDATE_MATCHES)
        add_difference_finding(findings, candidate, layout, scale);
}

void add_unoptimised_compiler_finding(Findings *findings, const char *command)
{
    Finding *finding = findings_add(findings, FINDING_unoptimised, SEVERITY_WARN, nullptr);

    finding->message = format_message("The functions were compiled without optimisation (%s), so "
                                      "their timings do not represent production code.",
                                      command);
    finding->advice = format_message("Remove -O0 from --compiler or $CFLAGS.");
}
