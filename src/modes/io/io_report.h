/* The conclusions and the writers of --io-bench. */
#ifndef MODES_IO_IO_REPORT_H
#define MODES_IO_IO_REPORT_H

#include "modes/io/io_results.h"
#include "modes/mode.h"
#include "report/layout_report.h"

typedef struct {
    IoResults *results; /* The measurements, or NULL if the benchmark did not run. */
    /* The advice for the pooled latencies, or NULL if no workload is available. */
    LayoutAdvice *layout_advice;
    Message latency_conclusion;
    LIST_OF(Message) overhead_conclusions;
} IoModeResults;

/* Adds the storage findings to report, and fills in the rest of io. io->results must be set. */
void evaluate_io_results(IoModeResults *io, const Options *options, Report *report);
/* Returns result->skip_reason as a lower-case phrase, or NULL if the workload is available. */
const char *get_io_skip_text(const WorkloadResult *result);
void doc_add_io_results(Document *doc, const IoModeResults *io, const Report *report);
void write_io_json(const void *result, const Options *options, const Report *report, json_t *root);

#endif
