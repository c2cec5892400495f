#include "diagnostics/diagnostics.h"
#include "instrumentation/instr_benchmark.h"
#include "modes/instr/instr_report.h"
#include "modes/session.h"

static void free_instr_mode(void *result)
{
    InstrModeResults *instr = result;

    instr_results_free(instr->models);
    instr->models = nullptr;
}

static bool run_instr_mode(void *result, const Options *options, Report *report, Message *error)
{
    InstrModeResults *instr = result;

    Session *session = session_open(options, report, error);
    if (session == nullptr)
        return false;
    if (check_timer_clock(report, &session->clocks.results))
        instr->models = measure_all_models(&session->bench);
    session_close(session, report);
    if (!check_timer_clock(report, report->clock_results))
        free_instr_mode(instr);
    return true;
}

static void evaluate_instr_mode(void *result, const Options *, Report *report)
{
    InstrModeResults *instr = result;

    diagnose_benchmark(report, nullptr);
    add_benchmark_checks(report, nullptr);
    if (instr->models != nullptr && report->host.is_optimised)
        derive_instr_conclusions(instr);
}

static void build_instr_document(const void *result, const Options *options, const Report *report,
                                 Document *doc)
{
    const InstrModeResults *instr = result;

    doc_add_missing_timer_note(doc, report);
    if (instr->models != nullptr)
        doc_add_instr_results(doc, instr, options, report);
    doc_add_findings_and_verdict(doc, report, false);
}

const Mode instr_mode = {
    .syntax = {.name = "instr-bench", .options = (const char *const[]){"rate", "cpu", nullptr}},
    .result_size = sizeof(InstrModeResults),
    .run = run_instr_mode,
    .evaluate = evaluate_instr_mode,
    .build_document = build_instr_document,
    .write_json = WITH_JSON(write_instr_json),
    .free = free_instr_mode,
};
