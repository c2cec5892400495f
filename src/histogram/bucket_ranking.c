/*
 * A histogram records a latency after two clock reads, so the primary criterion is added_ns, the
 * cost added to those reads. The reads dominate that measurement, so several functions usually do
 * not differ significantly. The more precise loop_cost is the secondary criterion: a function ranks
 * below one whose loop_cost is lower by LOOP_TIE_FACTOR, unless the increase in added_ns is at
 * least the decrease in loop_cost. Array order is the last criterion, so that functions with
 * identical code give the same result in every run.
 */
#include "histogram/bucket_ranking.h"

/*
 * The minimum significant ratio of two loop costs. It exceeds SIGNIFICANCE_MARGIN, the typical
 * effect of code placement, and equals the default threshold of --compare.
 */
constexpr double LOOP_TIE_FACTOR = 1.05;

/* Returns false if either added_ns is NO_ESTIMATE. */
static bool has_higher_added_cost(const FunctionCost *cost, const FunctionCost *other,
                                  double clock_reads_ns)
{
    const Estimate difference = compute_estimate_difference(other->added_ns, cost->added_ns);

    return difference.value > 0 && !is_insignificant(difference, clock_reads_ns);
}

static bool has_higher_loop_cost(const FunctionCost *cost, const FunctionCost *other)
{
    return cost->loop_cost > LOOP_TIE_FACTOR * other->loop_cost;
}

static bool is_better_in_loop(const FunctionCost *cost, const FunctionCost *other)
{
    const double saved_ns = other->loop_cost - cost->loop_cost;
    /* NAN if added_ns was not measured. */
    const double lost_ns = cost->added_ns.value - other->added_ns.value;

    return has_higher_loop_cost(other, cost) && !(lost_ns >= saved_ns);
}

FunctionRank compare_function_costs(const FunctionCost *cost, const FunctionCost *reference,
                                    double clock_reads_ns)
{
    if (has_higher_added_cost(cost, reference, clock_reads_ns))
        return RANK_SLOWER;
    if (has_higher_added_cost(reference, cost, clock_reads_ns) ||
        is_better_in_loop(cost, reference))
        return RANK_FASTER;
    return has_higher_loop_cost(cost, reference) ? RANK_SLOWER_IN_LOOP : RANK_TIE;
}

/* Returns whether cost is eligible, and no eligible function has a significantly lower added_ns. */
static bool has_lowest_added_cost(const FunctionCost *cost, const FunctionCost *costs, size_t count,
                                  double clock_reads_ns)
{
    for (size_t i = 0; i < count; i++)
        if (costs[i].is_eligible && has_higher_added_cost(cost, &costs[i], clock_reads_ns))
            return false;
    return cost->is_eligible;
}

static bool is_best_function_candidate(const FunctionCost *cost, const FunctionCost *costs,
                                       size_t count, double clock_reads_ns)
{
    for (size_t i = 0; i < count; i++)
        if (is_better_in_loop(&costs[i], cost) &&
            has_lowest_added_cost(&costs[i], costs, count, clock_reads_ns))
            return false;
    return has_lowest_added_cost(cost, costs, count, clock_reads_ns);
}

size_t rank_bucket_functions(FunctionCost *costs, size_t count, double clock_reads_ns)
{
    size_t best = 0;

    while (best < count && !is_best_function_candidate(&costs[best], costs, count, clock_reads_ns))
        best++;
    if (best == count)
        return count;
    for (size_t i = 0; i < count; i++) {
        costs[i].rank = compare_function_costs(&costs[i], &costs[best], clock_reads_ns);
        /*
         * costs[i] has a lower loop_cost, but another eligible function has a significantly lower
         * added_ns.
         */
        if (costs[i].is_eligible && costs[i].rank == RANK_FASTER)
            costs[i].rank = RANK_SLOWER;
    }
    costs[best].rank = RANK_BEST;
    return best;
}
