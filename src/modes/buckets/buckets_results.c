#include "modes/buckets/buckets_results.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

const char *const bucket_mode_names[] = {"throughput", "latency", "record"};

const FunctionResult *find_function(const BuildResult *build, const char *name)
{
    FOR_EACH (function, &build->functions)
        if (strcmp(function->name, name) == 0)
            return function;
    return nullptr;
}

static const FunctionResult *find_same_instructions(const BuildResult *build,
                                                    const FunctionResult *function)
{
    for (const FunctionResult *earlier = build->functions.items; earlier < function; earlier++)
        if (earlier->assembly != nullptr && function->assembly != nullptr &&
            strcmp(earlier->assembly, function->assembly) == 0)
            return earlier;
    return nullptr;
}

/* Functions with identical instructions have equal costs, so one measurement ranks all of them. */
static FunctionCost get_function_cost(const BuildResult *build, const FunctionResult *function)
{
    const FunctionResult *measured =
        function->same_instructions_as != nullptr ? function->same_instructions_as : function;
    const FunctionResult *clz = find_function(build, "clz");

    return (FunctionCost){.added_ns = measured->added_ns,
                          .loop_cost = measured->ratio_to_clz.value * clz->loop_ns.value,
                          .is_eligible =
                              function->implements_layout && function->role != ROLE_NEEDS_LZCNT};
}

FunctionRank compare_functions(const BuildResult *build, const FunctionResult *function,
                               const FunctionResult *reference)
{
    const FunctionCost cost = get_function_cost(build, function);
    const FunctionCost reference_cost = get_function_cost(build, reference);

    return compare_function_costs(&cost, &reference_cost, get_clock_reads_ns(build).value);
}

static Estimate compute_loop_ratio(const FunctionResult *function, const FunctionResult *reference)
{
    const Estimate dividend = function->ratio_to_clz;
    const Estimate divisor = reference->ratio_to_clz;

    if (function == reference)
        return make_exact_estimate(1);
    return (Estimate){dividend.value / divisor.value, dividend.low / divisor.high,
                      dividend.high / divisor.low, dividend.is_stable && divisor.is_stable};
}

void rank_build_functions(BuildResult *build, bool can_rank)
{
    FunctionResult *functions = build->functions.items;
    const size_t count = build->functions.count;
    FunctionCost costs[MAX_IMPLS + MAX_CANDIDATES] = {};

    for (size_t i = 0; i < count; i++) {
        functions[i].same_instructions_as = find_same_instructions(build, &functions[i]);
        costs[i] = get_function_cost(build, &functions[i]);
    }
    if (!can_rank || !build->is_optimised)
        return;
    const size_t best_index = rank_bucket_functions(costs, count, get_clock_reads_ns(build).value);

    assert(best_index < count); /* binary_search is portable, and implements every layout */
    build->best_portable = build->best_on_this_cpu = &functions[best_index];
    for (size_t i = 0; i < count; i++) {
        functions[i].rank = costs[i].rank;
        functions[i].ratio_to_best = compute_loop_ratio(&functions[i], build->best_portable);
        if (functions[i].implements_layout && costs[i].rank == RANK_FASTER)
            build->best_on_this_cpu = &functions[i];
    }
}

void bucket_results_free(BucketResults *results)
{
    samples_free(&results->samples);
    layout_advice_free(results->advice);
    bucket_inputs_free(&results->inputs);
    FOR_EACH (build, &results->builds) {
        FOR_EACH (function, &build->functions)
            free(function->assembly);
        free(build->functions.items);
    }
    free(results->builds.items);
    free(results->candidates.items);
    free(results->layout_costs.items);
    free(results->conclusions.items);
}
