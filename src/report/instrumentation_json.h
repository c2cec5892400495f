/* Writes InstrResults as JSON, for the default run and --instr-bench. */
#ifndef REPORT_INSTRUMENTATION_JSON_H
#define REPORT_INSTRUMENTATION_JSON_H

#include "instrumentation/instr_results.h"
#include "report/json_writer.h"

void put_instrumentation(json_t *root, const InstrResults *results, const CoreInfo *core,
                         double events_per_second);

#endif
