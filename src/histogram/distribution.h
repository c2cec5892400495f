/* A latency distribution in constant memory, built from single values or from a histogram. */
#ifndef HISTOGRAM_DISTRIBUTION_H
#define HISTOGRAM_DISTRIBUTION_H

#include "bucket.h"
#include "util/random.h"

/*
 * Single latencies are counted in log-linear bins that are at most 0.4% wide. Every edge of a
 * power-of-two or log-linear layout is a bin edge, and other edges can be added, so the count in
 * each bucket of a layout is exact.
 */
constexpr unsigned ACCUMULATOR_SUB_BITS = 8;
constexpr unsigned ACCUMULATOR_BIN_COUNT = (65 - ACCUMULATOR_SUB_BITS) << ACCUMULATOR_SUB_BITS;

typedef struct {
    uint64_t min_ns;
    uint64_t max_ns;
    uint64_t counts[ACCUMULATOR_BIN_COUNT];
    /* The additional edges, ascending from 0. The caller owns the array. */
    const uint64_t *edges_ns;
    unsigned edge_count;
    uint64_t edge_counts[]; /* the number of latencies in [edges_ns[i], edges_ns[i + 1]) */
} Accumulator;

/* The range [low_ns, high_ns). high_ns may be INFINITY. */
typedef struct {
    double low_ns;
    double high_ns;
    uint64_t count;
} Bin;

typedef struct {
    Bin *bins; /* The bins in ascending order; each has a count above 0. */
    size_t bin_count;
    uint64_t count;
    bool is_bucketed; /* the input was a histogram, so min_ns and max_ns are unknown */
    uint64_t min_ns;
    uint64_t max_ns;
} Distribution;

constexpr size_t PERCENTILE_COUNT = 3;
/* The fractions for p50, p99 and p99.9. */
extern const double percentile_fractions[PERCENTILE_COUNT];

[[nodiscard]] Accumulator *accumulator_create(void);
/* edges_ns must outlive the result. */
[[nodiscard]] Accumulator *accumulator_create_with_edges(const uint64_t *edges_ns,
                                                         unsigned edge_count);

/* Extends min_ns and max_ns to include ns, without counting it. */
static inline void accumulator_update_range(Accumulator *accumulator, uint64_t ns)
{
    if (ns < accumulator->min_ns)
        accumulator->min_ns = ns;
    if (ns > accumulator->max_ns)
        accumulator->max_ns = ns;
}

static inline void accumulator_add_count(Accumulator *accumulator, uint64_t ns, uint64_t count)
{
    if (count == 0)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): UINT64_MAX maps to the last bin. */
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): counts has a bin for every uint64_t. */
    accumulator->counts[bucket_log_linear(ns, 0, ACCUMULATOR_SUB_BITS, UINT32_MAX)] += count;
    if (accumulator->edge_count > 0) {
        const unsigned edge_index =
            bucket_binary_search(ns, accumulator->edges_ns, accumulator->edge_count);

        accumulator->edge_counts[edge_index] += count;
    }
    accumulator_update_range(accumulator, ns);
}

static inline void accumulator_add(Accumulator *accumulator, uint64_t ns)
{
    accumulator_add_count(accumulator, ns, 1);
}

/* Converts accumulator to a distribution, and frees accumulator. */
[[nodiscard]] Distribution distribution_create_from_accumulator(Accumulator *accumulator);
/* Copies the non-empty bins, which must be ascending and must not overlap. */
[[nodiscard]] Distribution distribution_create_from_bins(const Bin *bins, size_t count);
void distribution_free(Distribution *distribution);

/* The functions below require a non-empty distribution. Percentiles use the nearest rank. */
const Bin *find_percentile_bin(const Distribution *distribution, double fraction);
double compute_percentile_ns(const Distribution *distribution, double fraction);
/* Returns the midpoint of the values that bin can hold, or its lower edge if it is unbounded. */
double get_bin_midpoint_ns(const Distribution *distribution, const Bin *bin);
/* Fills values with independent random samples, uniformly distributed within each bin. */
void distribution_generate_values(const Distribution *distribution, Random *random,
                                  uint64_t *values, size_t count);

#endif
