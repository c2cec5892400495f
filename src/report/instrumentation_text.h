/* Formats the reasons why an instrumentation model was not measured. */
#ifndef REPORT_INSTRUMENTATION_TEXT_H
#define REPORT_INSTRUMENTATION_TEXT_H

#include "instrumentation/instr_results.h"

/* Returns a lower-case phrase, or an empty message if row is available. */
Message format_model_skip_reason(const InstrRow *row);

#endif
