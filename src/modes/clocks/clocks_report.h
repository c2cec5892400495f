/* The results and report writers of the default run and --check. */
#ifndef MODES_CLOCKS_CLOCKS_REPORT_H
#define MODES_CLOCKS_CLOCKS_REPORT_H

#include "diagnostics/diagnostics.h"
#include "modes/mode.h"
#include "report/failure_text.h"

/* The measurements of these modes that are not in Report.clock_results. */
typedef struct {
    InstrResults *models;            /* The instrumentation model costs, or NULL under --check. */
    BucketVerification verification; /* verification.value_count is 0 in the default run. */
} ClockModeResults;

/* Adds the histograms and TSC lines in the format of PostgreSQL 19's program. */
void describe_postgres_blocks(const Options *options, const Report *report, Document *doc);

/* The build_document and write_json steps of the two modes. result is a ClockModeResults. */
void build_default_document(const void *result, const Options *options, const Report *report,
                            Document *doc);
void build_check_document(const void *result, const Options *options, const Report *report,
                          Document *doc);
void write_default_json(const void *result, const Options *options, const Report *report,
                        json_t *root);
void write_check_json(const void *result, const Options *options, const Report *report,
                      json_t *root);

#endif
