/* Times the instrumentation models. Free each result with instr_results_free. */
#ifndef INSTRUMENTATION_INSTR_BENCHMARK_H
#define INSTRUMENTATION_INSTR_BENCHMARK_H

#include "bench/harness.h"
#include "instrumentation/instr_results.h"
#include "instrumentation/model_table.h"

/* Briefly times the models that the default run's advice uses. timer may be NULL. */
[[nodiscard]] InstrResults *measure_advice_models(BenchContext *bench, Clock *timer);
/* Times node_analyze, node_timing and node_usage_diff in at most about 0.2 s. */
[[nodiscard]] InstrResults *measure_node_models(BenchContext *bench, Clock *timer);
[[nodiscard]] InstrResults *measure_all_models(BenchContext *bench);

#endif
