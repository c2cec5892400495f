/* Times the models that need their own rounds, because they would disturb the other models. */
#ifndef INSTRUMENTATION_ISOLATED_MODELS_H
#define INSTRUMENTATION_ISOLATED_MODELS_H

#include "instrumentation/instr_benchmark.h"

/* Sets row->ns, or row->skip if the model cannot run. */
void measure_isolated_model(BenchContext *bench, InstrRow *row);

#endif
