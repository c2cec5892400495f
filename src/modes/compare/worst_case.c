/*
 * Ranks the bucket functions over several reports, by the criterion of --bucket-bench.
 *
 * In each report, rank_bucket_functions finds the best portable function. A function's regret is
 * its added cost minus the added cost of that best function. The regret and the tight-loop cost are
 * divided by the cost of the reads, which makes machines of different speed commensurable.
 * rank_bucket_functions then ranks the functions once more, by their largest regret and largest
 * loop cost. For identical reports that gives the ranking of each report.
 */
#include "histogram/bucket_kernels.h"
#include "histogram/bucket_ranking.h"
#include "modes/compare/compare_results.h"

#include <stdlib.h>

/* A bound on the input of the ranking, which takes cubic time. A report has far fewer functions. */
constexpr size_t MAX_RANKED_FUNCTION_COUNT = 64;

typedef struct {
    const Metric *metric;
    WorstCase worst_case;
    FunctionCost worst_cost; /* The largest regret and loop cost in the reports added so far. */
    size_t report_count;     /* The number of ranked reports that contain the function. */
} RankedFunction;

typedef LIST_OF(RankedFunction) RankedFunctions;

/* Updates the worst cases with one report. costs is scratch space for one element per function. */
static bool add_report(const Comparison *comparison, size_t report_index,
                       RankedFunctions *functions, FunctionCost *costs)
{
    const double read_pair_ns = comparison->reports.items[report_index].read_pair_ns;

    for (size_t i = 0; i < functions->count; i++) {
        const RankedFunction *function = &functions->items[i];
        const SavedMeasurement *measurement = &function->metric->measurements[report_index];
        const bool is_comparable = is_measurement_comparable(measurement);

        costs[i] = (FunctionCost){.added_ns = is_comparable ? measurement->ranked_ns : NO_ESTIMATE,
                                  .loop_cost = measurement->loop_ns,
                                  .is_eligible = is_comparable && function->worst_case.is_portable};
    }
    const size_t best_index = rank_bucket_functions(costs, functions->count, read_pair_ns);

    if (best_index == functions->count || !(read_pair_ns > 0))
        return false;
    const FunctionCost best = costs[best_index];

    for (size_t i = 0; i < functions->count; i++) {
        RankedFunction *function = &functions->items[i];
        const Estimate added_ns = costs[i].added_ns;
        const double best_ns = best.added_ns.value;
        const Estimate regret = scale_estimate(
            (Estimate){added_ns.value - best_ns, added_ns.low - best_ns, added_ns.high - best_ns},
            1 / read_pair_ns);

        if (!is_measured(added_ns))
            continue;
        function->worst_case.tie_count += costs[i].rank != RANK_SLOWER;
        function->worst_cost.loop_cost =
            fmax(function->worst_cost.loop_cost, costs[i].loop_cost / read_pair_ns);
        if (function->report_count++ == 0 || regret.value > function->worst_cost.added_ns.value) {
            function->worst_cost.added_ns = regret;
            function->worst_case.extra_ns = added_ns.value - best_ns;
            function->worst_case.slowdown =
                (read_pair_ns + added_ns.value) / (read_pair_ns + best_ns);
            function->worst_case.report_index = report_index;
        }
    }
    return true;
}

/* Orders the portable functions first, then by rank, regret and position in the reports. */
static int compare_functions(const void *left, const void *right)
{
    const RankedFunction *a = left;
    const RankedFunction *b = right;

    if (a->worst_case.is_portable != b->worst_case.is_portable)
        return a->worst_case.is_portable ? -1 : 1;
    if (a->worst_cost.rank != b->worst_cost.rank)
        return a->worst_cost.rank < b->worst_cost.rank ? -1 : 1;
    if (a->worst_cost.added_ns.value != b->worst_cost.added_ns.value)
        return a->worst_cost.added_ns.value < b->worst_cost.added_ns.value ? -1 : 1;
    return (a->metric > b->metric) - (a->metric < b->metric);
}

/* Ranks the functions that every ranked report has, and appends them to the worst cases. */
static void list_worst_cases(Comparison *comparison, RankedFunctions *functions,
                             FunctionCost *costs)
{
    size_t count = 0;

    FOR_EACH (function, functions) {
        if (function->report_count < comparison->ranked_report_count)
            continue;
        costs[count] = function->worst_cost;
        functions->items[count++] = *function;
    }
    if (rank_bucket_functions(costs, count, 1) == count)
        return;
    for (size_t i = 0; i < count; i++) {
        functions->items[i].worst_cost.rank = costs[i].rank;
        functions->items[i].worst_case.is_tie = costs[i].rank == RANK_TIE;
    }
    qsort(functions->items, count, sizeof *functions->items, compare_functions);
    for (size_t i = 0; i < count; i++)
        *LIST_APPEND(&comparison->worst_cases) = functions->items[i].worst_case;
}

void rank_by_worst_case(Comparison *comparison)
{
    RankedFunctions functions = {};

    FOR_EACH (metric, &comparison->metrics) {
        if (!metric->id.is_ranked || metric->comparable_count < 2 ||
            functions.count == MAX_RANKED_FUNCTION_COUNT)
            continue;
        const bool is_portable = get_impl_role(metric->id.name.text) != ROLE_NEEDS_LZCNT;

        *LIST_APPEND(&functions) = (RankedFunction){
            metric, {metric->id.name, .is_portable = is_portable}, {.is_eligible = is_portable}};
    }
    if (functions.count == 0)
        return;
    FunctionCost *costs = allocate_zeroed(functions.count, sizeof *costs);

    for (size_t i = 0; i < comparison->reports.count; i++)
        comparison->ranked_report_count += add_report(comparison, i, &functions, costs);
    if (comparison->ranked_report_count > 1)
        list_worst_cases(comparison, &functions, costs);
    free(costs);
    free(functions.items);
}
