#include "instrumentation/instr_benchmark.h"

#include "clock/postgres_clock_info.h"
#include "instrumentation/isolated_models.h"
#include "instrumentation/wait_model.h"
#include "platform/signals.h"
#include "platform/temp_file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

constexpr double MIN_BATCH_NS = NS_PER_US;

/* The I/O models have their own rounds: a system call varies far more than the other models. */
typedef struct {
    RoundPlan cpu_models;
    RoundPlan io_models;
} ModelPlans;

static const ModelPlans full_plans = {
    {4001, 500 * NS_PER_MS, MIN_BATCH_NS, .wait_timeout_ns = 200 * NS_PER_MS},
    {20001, 400 * NS_PER_MS, MIN_BATCH_NS, .wait_timeout_ns = 100 * NS_PER_MS}};
static const ModelPlans advice_plans = {
    {1001, 60 * NS_PER_MS, MIN_BATCH_NS, .ignores_interrupt = true,
     .wait_timeout_ns = 120 * NS_PER_MS},
    {4001, 100 * NS_PER_MS, MIN_BATCH_NS, .ignores_interrupt = true,
     .wait_timeout_ns = 100 * NS_PER_MS}};
static const RoundPlan explain_plan = {1001, 80 * NS_PER_MS, MIN_BATCH_NS,
                                       .wait_timeout_ns = 120 * NS_PER_MS};

static void add_row(InstrResults *results, ModelId id, const Clock *clock)
{
    InstrRow *row = LIST_APPEND(results);

    *row = (InstrRow){.id = id,
                      .name = instr_models[id].name,
                      .group = instr_models[id].group,
                      .traits = instr_models[id].traits,
                      .clock_name = clock != nullptr ? clock->stats->name : nullptr,
                      .ns = NO_ESTIMATE,
                      .extra_ns = NO_ESTIMATE};
    if ((row->traits & MODEL_NEEDS_USDT) && !has_usdt_probes)
        row->skip.reason = MODEL_SKIP_NO_USDT;
    else if (clock != nullptr && !clock_is_usable(clock->stats))
        row->skip.reason = MODEL_SKIP_UNUSABLE_CLOCK;
}

/* Returns unmeasured rows for the models that have all of required_traits. */
static InstrResults *create_results(const BenchContext *bench, unsigned required_traits)
{
    InstrResults *results = allocate_zeroed(1, sizeof *results);

    for (ModelId id = NO_MODEL + 1; id < MODEL_COUNT; id++) {
        if ((instr_models[id].traits & required_traits) != required_traits)
            continue;
        if (!(instr_models[id].traits & MODEL_READS_CLOCK)) {
            add_row(results, id, nullptr);
            continue;
        }
        FOR_EACH_CLOCK (clock, bench->clocks)
            if (postgres_can_use_clock(&bench->clocks->results, clock->stats))
                add_row(results, id, clock);
    }
    return results;
}

/* Returns the row that row is compared with, or NULL unless both were measured. */
static const InstrRow *find_reference_row(const InstrResults *results, const InstrRow *row)
{
    const ModelId id = instr_models[row->id].reference;
    const InstrRow *reference =
        find_measured_row(results, id, id != row->id ? row->clock_name : "system");

    return reference != row && is_measured(row->ns) ? reference : nullptr;
}

static bool is_model_isolated(const InstrRow *row)
{
    return (row->traits & (MODEL_TRAPS | MODEL_MISSES_CACHE)) != 0;
}

static Estimate estimate_row_cost(const Timings *timings, const InstrResults *results,
                                  const InstrRow *row)
{
    const InstrRow *baseline = find_instr_row(results, instr_models[row->id].baseline, nullptr);

    return baseline != nullptr
               ? timings_estimate_difference(timings, row->trial_index, baseline->trial_index)
               : timings_estimate_cost(timings, row->trial_index);
}

static bool is_row_interleaved(const InstrRow *row, const BlockReader *reader)
{
    return row_is_available(row) && !is_model_isolated(row) &&
           (row->group == GROUP_IO) == (reader != nullptr);
}

/* Times the I/O models if reader is set, and otherwise all other models that are not isolated. */
static void measure_interleaved_models(BenchContext *bench, Clock *timer, InstrResults *results,
                                       BlockReader *reader, RoundPlan plan)
{
    LIST_OF(Trial) trials = {};

    FOR_EACH (row, results) {
        if (!is_row_interleaved(row, reader))
            continue;
        const Clock *clock = row->clock_name != nullptr
                                 ? clock_context_find_clock(bench->clocks, row->clock_name)
                                 : nullptr;

        row->trial_index = trials.count;
        *LIST_APPEND(&trials) = model_trial_create(row->id, clock, reader);
    }
    Timings timings = time_trials(bench, timer, trials.items, trials.count, plan);

    FOR_EACH (row, results) {
        if (!is_row_interleaved(row, reader) || row->id >= FIRST_BASELINE)
            continue;
        row->ns = estimate_row_cost(&timings, results, row);
        row->reference = find_reference_row(results, row);
        if (row->reference != nullptr)
            row->extra_ns = timings_estimate_difference(&timings, row->trial_index,
                                                        row->reference->trial_index);
    }
    timings_free(&timings);
    FOR_EACH (trial, &trials)
        model_trial_free(trial);
    free(trials.items);
}

/* Rereads one block, because cache misses in a larger file add noise but not overhead. */
static void measure_io_models(BenchContext *bench, Clock *timer, InstrResults *results,
                              RoundPlan plan)
{
    const int descriptor = open_cached_file(BLOCK_BYTES);
    int error_number = errno;

    if (descriptor >= 0) {
        BlockReader reader = block_reader_create(descriptor, 0, BLOCK_BYTES, BLOCK_BYTES);

        measure_interleaved_models(bench, timer, results, &reader, plan);
        error_number = reader.error_number;
        free(reader.buffer);
        close(descriptor);
    }
    FOR_EACH (row, results) {
        if (row->group != GROUP_IO || error_number == 0)
            continue;
        row->skip = (ModelSkip){MODEL_SKIP_NO_CACHED_FILE, error_number};
        row->ns = NO_ESTIMATE;
        row->reference = nullptr;
    }
}

/* Removes the baseline rows, and sets a skip reason in each row that has no cost. */
static InstrResults *finish_results(InstrResults *results)
{
    while (results->items[results->count - 1].id >= FIRST_BASELINE)
        results->count--;
    FOR_EACH (row, results)
        if (row_is_available(row) && !is_measured(row->ns))
            row->skip.reason = is_interrupted() ? MODEL_SKIP_INTERRUPTED : MODEL_SKIP_NO_TIMER;
    return results;
}

InstrResults *measure_advice_models(BenchContext *bench, Clock *timer)
{
    InstrResults *results = create_results(bench, MODEL_FOR_ADVICE);

    measure_interleaved_models(bench, timer, results, nullptr, advice_plans.cpu_models);
    measure_io_models(bench, timer, results, advice_plans.io_models);
    return finish_results(results);
}

InstrResults *measure_node_models(BenchContext *bench, Clock *timer)
{
    InstrResults *results = create_results(bench, MODEL_FOR_EXPLAIN);

    measure_interleaved_models(bench, timer, results, nullptr, explain_plan);
    return finish_results(results);
}

InstrResults *measure_all_models(BenchContext *bench)
{
    InstrResults *results = create_results(bench, 0);

    measure_interleaved_models(bench, bench->clocks->system, results, nullptr,
                               full_plans.cpu_models);
    measure_io_models(bench, bench->clocks->system, results, full_plans.io_models);
    FOR_EACH (row, results) {
        if (!row_is_available(row) || !is_model_isolated(row) || is_interrupted())
            continue;
        measure_isolated_model(bench, row);
        monitor_poll_after_wait(&bench->clocks->monitor);
        row->reference = find_reference_row(results, row);
        if (row->reference != nullptr)
            row->extra_ns = compute_estimate_difference(row->reference->ns, row->ns);
    }
    return finish_results(results);
}
