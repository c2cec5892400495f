#include "instrumentation/model_table.h"

#include "instrumentation/counter_model.h"
#include "instrumentation/query_model.h"
#include "instrumentation/wait_model.h"
#include "util/memory.h"

#include <assert.h>
#include <stdlib.h>

/* One run of a query covers one whole page, so that all runs do the same work. */
constexpr size_t EVENTS_PER_RUN = ROWS_PER_PAGE;
/* Many short rounds give a less noisy difference than a few long ones. */
constexpr size_t READ_BYTES_PER_RUN = 4 * BLOCK_BYTES;

/*
 * The warmup loads the next copy of the state and retrains the branch predictors, since variants
 * share their code. A query that reads no clock needs over 100 us to reach a steady state, and is
 * up to 20% slower until then; as a baseline, it would understate the cost of timing. A query that
 * reads a clock is within about 1 ns of its steady state after one run, and with a slow clock more
 * warmup runs would take too long.
 */
constexpr size_t UNTIMED_WARMUP_RUN_COUNT = 24;

#define DEFINE_MODEL(name, ...) [MODEL_##name] = {#name, __VA_ARGS__}

const InstrModel instr_models[] = {
    DEFINE_MODEL(io_timing, GROUP_IO, MODEL_READS_CLOCK | MODEL_FOR_ADVICE, MODEL_io_timing,
                 MODEL_untimed_io, run_io_events, IO_TIMED),
    DEFINE_MODEL(io_histogram, GROUP_IO, MODEL_READS_CLOCK, MODEL_io_timing, MODEL_untimed_io,
                 run_io_events, IO_TIMED_WITH_HISTOGRAM),
    DEFINE_MODEL(histogram_own, GROUP_COUNTERS, .run = increment_cached_counters),
    DEFINE_MODEL(histogram_cold, GROUP_COUNTERS, MODEL_MISSES_CACHE, MODEL_histogram_own),
    DEFINE_MODEL(histogram_shared, GROUP_COUNTERS, MODEL_MISSES_CACHE, MODEL_histogram_own),
    DEFINE_MODEL(node_analyze, GROUP_NODE_TIMING, MODEL_FOR_ADVICE | MODEL_FOR_EXPLAIN, NO_MODEL,
                 MODEL_plain_query, query_count_rows),
    DEFINE_MODEL(node_timing, GROUP_NODE_TIMING,
                 MODEL_READS_CLOCK | MODEL_FOR_ADVICE | MODEL_FOR_EXPLAIN, MODEL_node_timing,
                 MODEL_node_analyze, query_count_rows),
    DEFINE_MODEL(node_usage_diff, GROUP_NODE_USAGE, MODEL_FOR_EXPLAIN, NO_MODEL, MODEL_node_analyze,
                 query_count_rows, .usage_design = USAGE_BY_DIFFERENCE),
    DEFINE_MODEL(node_usage_stack, GROUP_NODE_USAGE, 0, MODEL_node_usage_diff, MODEL_node_analyze,
                 query_count_rows, .usage_design = USAGE_BY_STACK),
    DEFINE_MODEL(wait_event, GROUP_WAIT_PROBES, .run = run_plain_waits),
    DEFINE_MODEL(wait_event_usdt, GROUP_WAIT_PROBES, MODEL_NEEDS_USDT, MODEL_wait_event,
                 .run = run_usdt_waits),
    DEFINE_MODEL(wait_event_uprobe, GROUP_WAIT_PROBES, MODEL_NEEDS_USDT | MODEL_TRAPS,
                 .run = run_usdt_waits),
    DEFINE_MODEL(wait_event_watchpoint, GROUP_WAIT_PROBES, MODEL_TRAPS, .run = run_plain_waits),
    DEFINE_MODEL(wait_event_timing_off, GROUP_WAIT_TIMING, 0, MODEL_wait_event,
                 .run = run_timed_waits),
    DEFINE_MODEL(wait_event_timing, GROUP_WAIT_TIMING, MODEL_READS_CLOCK, MODEL_wait_event_timing,
                 .run = run_timed_waits),
    DEFINE_MODEL(wait_event_trace, GROUP_WAIT_TIMING, MODEL_READS_CLOCK, MODEL_wait_event_timing,
                 .run = run_timed_waits),
    DEFINE_MODEL(untimed_io, GROUP_IO, MODEL_FOR_ADVICE, .run = run_io_events),
    DEFINE_MODEL(plain_query, GROUP_NODE_TIMING, MODEL_FOR_ADVICE | MODEL_FOR_EXPLAIN,
                 .run = query_count_rows),
};

/* Returns the context for the model's run function. */
static void *create_model_state(ModelId id, const Clock *clock, BlockReader *reader)
{
    const InstrModel *model = &instr_models[id];
    const ModelClock model_clock = clock != nullptr ? model_clock_create(clock) : (ModelClock){};

    if (model->run == run_io_events) {
        IoModel *io = allocate_zeroed(1, sizeof *io);

        *io = (IoModel){reader, model->io_timing, model_clock};
        return io;
    }
    if (id == MODEL_plain_query)
        return query_create(nullptr);
    if (model->run == query_count_rows)
        return query_create(&(NodeStats){clock != nullptr, model->usage_design, model_clock});
    if (model->run == increment_cached_counters)
        return counters_create();

    WaitState *state = allocate_zeroed(1, sizeof *state);
    state->clock = model_clock;
    state->is_timed = clock != nullptr;
    state->is_traced = id == MODEL_wait_event_trace;
    return state;
}

Trial model_trial_create(ModelId id, const Clock *clock, BlockReader *reader)
{
    const InstrModel *model = &instr_models[id];
    void **states = (void **)allocate_zeroed(TRIAL_COPY_COUNT, sizeof *states);
    /*
     * The harness ignores trial.context if trial.contexts is set, so trial.context stores the
     * pointer to free.
     */
    Trial trial = {model->run,
                   (void *)states,
                   EVENTS_PER_RUN,
                   .clock = clock,
                   .contexts = states,
                   .warmup_call_count =
                       EVENTS_PER_RUN * (clock == nullptr ? UNTIMED_WARMUP_RUN_COUNT : 1)};

    assert(!(model->traits & (MODEL_TRAPS | MODEL_MISSES_CACHE)));
    for (size_t i = 0; i < TRIAL_COPY_COUNT; i++)
        states[i] = create_model_state(id, clock, reader);
    if (model->group == GROUP_IO) {
        assert(reader != nullptr);
        trial.call_count = MAX_OF(READ_BYTES_PER_RUN / reader->read_bytes, 1);
        /*
         * One read retrains the branch predictors. Above BLOCK_BYTES, mispredictions are negligible
         * relative to the read time.
         */
        trial.warmup_call_count = reader->read_bytes <= BLOCK_BYTES ? 1 : 0;
    }
    return trial;
}

void model_trial_free(const Trial *trial)
{
    for (size_t i = 0; i < TRIAL_COPY_COUNT; i++)
        free(trial->contexts[i]);
    free(trial->context);
}
