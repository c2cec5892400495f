#include "diagnostics/diagnostics.h"
#include "modes/io/io_benchmark.h"
#include "modes/io/io_report.h"
#include "modes/session.h"
#include "util/units.h"

#include <stdlib.h>

/* The duration of a run on fast storage, which the progress bar uses as its total. */
constexpr double EXPECTED_DURATION_NS = 6 * NS_PER_S;

static bool prepare_io_mode(Options *options, Message *error)
{
    return reject_operands(options, "; a directory goes in --io-bench=DIR", error);
}

static bool run_io_mode(void *result, const Options *options, Report *report, Message *error)
{
    IoModeResults *io = result;
    bool succeeded = true;

    Session *session = session_open(options, report, error);
    if (session == nullptr)
        return false;
    session->event_log.expected_ns = EXPECTED_DURATION_NS;
    if (check_timer_clock(report, &session->clocks.results)) {
        io->results =
            run_io_benchmark(&session->bench, options->io_directory, options->file_bytes, error);
        succeeded = io->results != nullptr;
    }
    session_close(session, report);
    if (!check_timer_clock(report, report->clock_results)) {
        io_results_free(io->results);
        io->results = nullptr;
    }
    return succeeded;
}

static void evaluate_io_mode(void *result, const Options *options, Report *report)
{
    IoModeResults *io = result;

    diagnose_benchmark(report, nullptr);
    if (io->results != nullptr)
        evaluate_io_results(io, options, report);
    add_benchmark_checks(report, nullptr);
}

static void build_io_document(const void *result, const Options *, const Report *report,
                              Document *doc)
{
    const IoModeResults *io = result;

    doc_add_missing_timer_note(doc, report);
    if (io->results != nullptr)
        doc_add_io_results(doc, io, report);
    doc_add_findings_and_verdict(doc, report, false);
}

static void free_io_mode(void *result)
{
    IoModeResults *io = result;

    io_results_free(io->results);
    layout_advice_free(io->layout_advice);
    free(io->overhead_conclusions.items);
}

const Mode io_mode = {
    .syntax = {.name = "io-bench",
               .options = (const char *const[]){"file-size", "layout", "max-bytes", "cpu", nullptr},
               .prepare = prepare_io_mode},
    .result_size = sizeof(IoModeResults),
    .run = run_io_mode,
    .evaluate = evaluate_io_mode,
    .build_document = build_io_document,
    .write_json = WITH_JSON(write_io_json),
    .free = free_io_mode,
};
