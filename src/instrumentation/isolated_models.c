#include "instrumentation/isolated_models.h"

#include "instrumentation/contending_threads.h"
#include "instrumentation/wait_model.h"
#include "platform/tracer.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

constexpr size_t EVENTS_PER_RUN = 16;

static const RoundPlan round_plan = {.max_round_count = 2001,
                                     .budget_ns = 40 * NS_PER_MS,
                                     .min_batch_ns = 4 * NS_PER_US,
                                     .wait_timeout_ns = 40 * NS_PER_MS};

static const ModelSkipReason tracer_skip_reasons[] = {
    [TRACER_ATTACHED] = MODEL_SKIP_NONE,
    [TRACER_UNSUPPORTED] = MODEL_SKIP_NO_PERF_EVENTS,
    [TRACER_NO_UPROBES] = MODEL_SKIP_NO_UPROBES,
    [TRACER_NO_USDT_SITES] = MODEL_SKIP_NO_USDT_SITES,
    [TRACER_OPEN_ERROR] = MODEL_SKIP_PERF_EVENT_ERROR,
};

static Estimate measure_cost(BenchContext *bench, const Trial *trial)
{
    Timings timings = time_trials(bench, bench->clocks->system, trial, 1, round_plan);
    const Estimate ns = timings_estimate_cost(&timings, 0);

    timings_free(&timings);
    return ns;
}

static void measure_traps(BenchContext *bench, InstrRow *row)
{
    WaitState *state = allocate_zeroed(1, sizeof *state);
    const Trial trial = {instr_models[row->id].run, state, EVENTS_PER_RUN};
    Tracer tracer = {};
    const TracerStatus status = row->id == MODEL_wait_event_uprobe
                                    ? tracer_attach_uprobes(&tracer, WAIT_USDT_PROVIDER)
                                    : tracer_attach_watchpoint(&tracer, &state->current_event);

    row->skip = (ModelSkip){tracer_skip_reasons[status], .error_number = errno};
    const Estimate ns = status == TRACER_ATTACHED ? measure_cost(bench, &trial) : NO_ESTIMATE;

    row->trap_count = tracer_detach(&tracer);
    row->event_count = state->event_count;
    if (row->trap_count == TRAPS_PER_EVENT * row->event_count)
        row->ns = ns;
    else
        row->skip.reason = MODEL_SKIP_WRONG_TRAP_COUNT;
    free(state);
}

static void measure_cache_misses(BenchContext *bench, const Trial *trial, const Counters *counters,
                                 InstrRow *row)
{
    const Estimate ns = measure_cost(bench, trial);

    if (counters_have_wrapped(counters))
        row->skip.reason = MODEL_SKIP_COARSE_TIMER;
    else
        row->ns = ns;
}

static void measure_cold_counters(BenchContext *bench, InstrRow *row)
{
    if (!CAN_EVICT_CACHE_LINE) {
        row->skip.reason = MODEL_SKIP_NO_EVICTION;
        return;
    }
    Counters *counters = counters_create();
    const Trial trial = {increment_cold_counters, counters, EVENTS_PER_RUN, counters_evict};

    measure_cache_misses(bench, &trial, counters, row);
    free(counters);
}

static void measure_shared_counters(BenchContext *bench, InstrRow *row)
{
    const CoreInfo saved_core = bench->core;
    Counters *counters = counters_create();
    ContendingThreads *threads = contending_threads_start(counters, &bench->cpus, saved_core.cpu);
    const Trial trial = {increment_contended_counters, threads, EVENTS_PER_RUN,
                         contending_threads_run_pass};

    if (contending_threads_get_failure(threads).reason == MODEL_SKIP_NONE)
        measure_cache_misses(bench, &trial, counters, row);
    if (contending_threads_get_failure(threads).reason != MODEL_SKIP_NONE) {
        row->skip = contending_threads_get_failure(threads);
        row->ns = NO_ESTIMATE;
    }
    contending_threads_stop(threads);
    free(counters);
    /*
     * Restores bench->core: a contending thread may have run on the main thread's SMT sibling,
     * which does not affect the other rows.
     */
    if (saved_core.ghz > 0)
        bench->core = saved_core;
}

void measure_isolated_model(BenchContext *bench, InstrRow *row)
{
    assert(row->traits & (MODEL_TRAPS | MODEL_MISSES_CACHE));
    if (row->traits & MODEL_TRAPS)
        measure_traps(bench, row);
    else if (row->id == MODEL_histogram_shared)
        measure_shared_counters(bench, row);
    else
        measure_cold_counters(bench, row);
}
