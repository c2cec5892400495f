#include "instrumentation/instr_results.h"

#include <stdlib.h>
#include <string.h>

/*
 * The minimum base cost to which SIGNIFICANCE_MARGIN is applied. Code alignment can change the cost
 * of even the fastest loop by a fraction of a cycle.
 */
constexpr double MIN_SIGNIFICANCE_BASE_NS = 5;

const ModelGroupInfo model_groups[] = {
    [GROUP_IO] = {"io", "track_io_timing", MODEL_io_timing, MODEL_io_histogram},
    [GROUP_COUNTERS] = {"counters", "A histogram's counter", MODEL_histogram_own,
                        MODEL_histogram_shared},
    [GROUP_NODE_TIMING] = {"node_timing", "EXPLAIN ANALYZE", MODEL_node_analyze, MODEL_node_timing},
    [GROUP_NODE_USAGE] = {"node_usage", "EXPLAIN (BUFFERS, WAL)", MODEL_node_usage_diff,
                          MODEL_node_usage_stack},
    [GROUP_WAIT_PROBES] = {"wait_probes", "Probes on wait events", MODEL_wait_event,
                           MODEL_wait_event_watchpoint},
    [GROUP_WAIT_TIMING] = {"wait_timing", "Timing of wait events", MODEL_wait_event_timing_off,
                           MODEL_wait_event_trace},
};

const InstrRow *find_instr_row(const InstrResults *results, ModelId id, const char *clock_name)
{
    FOR_EACH (row, results)
        if (row->id == id && (row->clock_name == nullptr ||
                              (clock_name != nullptr && strcmp(row->clock_name, clock_name) == 0)))
            return row;
    return nullptr;
}

const InstrRow *find_measured_row(const InstrResults *results, ModelId id, const char *clock_name)
{
    const InstrRow *row = find_instr_row(results, id, clock_name);

    return row != nullptr && is_measured(row->ns) ? row : nullptr;
}

bool is_difference_insignificant(const InstrRow *row)
{
    return row->reference != nullptr &&
           is_insignificant(row->extra_ns,
                            fmax(row->reference->ns.value, MIN_SIGNIFICANCE_BASE_NS));
}

void instr_results_free(InstrResults *results)
{
    if (results != nullptr)
        free(results->items);
    free(results);
}
