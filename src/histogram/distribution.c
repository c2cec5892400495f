#include "histogram/distribution.h"

#include "util/compiler.h"
#include "util/memory.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

const double percentile_fractions[] = {0.5, 0.99, 0.999};

Accumulator *accumulator_create_with_edges(const uint64_t *edges_ns, unsigned edge_count)
{
    assert(edge_count == 0 || edges_ns[0] == 0);
    Accumulator *accumulator =
        allocate_zeroed(1, sizeof *accumulator + edge_count * sizeof *accumulator->edge_counts);

    accumulator->min_ns = UINT64_MAX;
    accumulator->edges_ns = edges_ns;
    accumulator->edge_count = edge_count;
    return accumulator;
}

Accumulator *accumulator_create(void)
{
    return accumulator_create_with_edges(nullptr, 0);
}

static void add_bin(Distribution *distribution, Bin bin)
{
    if (bin.count > 0)
        distribution->bins[distribution->bin_count++] = bin;
    distribution->count += bin.count;
}

/*
 * Splits each log-linear bin at the additional edges inside it. The prefix sum of edge_counts is
 * the number of latencies below an edge. Subtracting the latencies in the bins that were already
 * added leaves the count of the current bin's part below that edge.
 */
Distribution distribution_create_from_accumulator(Accumulator *accumulator)
{
    Distribution distribution = {
        .bins = allocate_zeroed(ACCUMULATOR_BIN_COUNT + accumulator->edge_count, sizeof(Bin)),
        .min_ns = accumulator->min_ns,
        .max_ns = accumulator->max_ns};
    uint64_t count_below_edge = 0;
    unsigned edge_index = 0;

    for (unsigned i = 0; i < ACCUMULATOR_BIN_COUNT; i++) {
        Bin bin = {(double)bucket_lower_edge(i, 0, ACCUMULATOR_SUB_BITS),
                   (double)bucket_lower_edge(i + 1, 0, ACCUMULATOR_SUB_BITS),
                   accumulator->counts[i]};

        while (edge_index < accumulator->edge_count &&
               (double)accumulator->edges_ns[edge_index] < bin.high_ns) {
            const Bin lower_part = {bin.low_ns, (double)accumulator->edges_ns[edge_index],
                                    count_below_edge - distribution.count};

            add_bin(&distribution, lower_part);
            bin = (Bin){lower_part.high_ns, bin.high_ns, bin.count - lower_part.count};
            count_below_edge += accumulator->edge_counts[edge_index++];
        }
        add_bin(&distribution, bin);
    }
    free(accumulator);
    return distribution;
}

Distribution distribution_create_from_bins(const Bin *bins, size_t count)
{
    Distribution distribution = {.bins = allocate_zeroed(count, sizeof(Bin)), .is_bucketed = true};

    for (size_t i = 0; i < count; i++)
        add_bin(&distribution, bins[i]);
    return distribution;
}

void distribution_free(Distribution *distribution)
{
    free(distribution->bins);
    distribution->bins = nullptr;
}

const Bin *find_percentile_bin(const Distribution *distribution, double fraction)
{
    assert(distribution->bin_count > 0);
    /* The last factor cancels upward rounding, so that 0.99 * 100 is always rank 99. */
    const double rank = fraction * (double)distribution->count * (1 - 1e-15);
    const Bin *bin = distribution->bins;
    const Bin *last_bin = bin + distribution->bin_count - 1;
    uint64_t cumulative_count = bin->count;

    while (bin < last_bin && (double)cumulative_count < rank)
        cumulative_count += (++bin)->count;
    return bin;
}

double get_bin_midpoint_ns(const Distribution *distribution, const Bin *bin)
{
    if (distribution->is_bucketed)
        return isinf(bin->high_ns) ? bin->low_ns : (bin->low_ns + bin->high_ns) / 2;

    const double min_ns = fmax(bin->low_ns, (double)distribution->min_ns);
    const double max_ns = fmin(bin->high_ns - 1, (double)distribution->max_ns);
    return floor((min_ns + max_ns) / 2);
}

double compute_percentile_ns(const Distribution *distribution, double fraction)
{
    return get_bin_midpoint_ns(distribution, find_percentile_bin(distribution, fraction));
}

void distribution_generate_values(const Distribution *distribution, Random *random,
                                  uint64_t *values, size_t count)
{
    assert(distribution->bin_count > 0);
    uint64_t *first_ranks = allocate_zeroed(distribution->bin_count, sizeof *first_ranks);

    for (size_t i = 1; i < distribution->bin_count; i++)
        first_ranks[i] = first_ranks[i - 1] + distribution->bins[i - 1].count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t rank =
            (uint64_t)(random_generate_fraction(random) * (double)distribution->count);
        const Bin *bin = distribution->bins +
                         bucket_binary_search(rank, first_ranks, (unsigned)distribution->bin_count);
        const double width_ns = isinf(bin->high_ns) ? 0 : bin->high_ns - bin->low_ns;

        values[i] = (uint64_t)(bin->low_ns + random_generate_fraction(random) * width_ns);
    }
    free(first_ranks);
}
