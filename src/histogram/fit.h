/* Computes how accurately a layout represents a distribution. */
#ifndef HISTOGRAM_FIT_H
#define HISTOGRAM_FIT_H

#include "histogram/distribution.h"
#include "histogram/layout.h"

/* Edges within this factor are equal, so that 1,000 and 1,024 times a power of two match. */
constexpr double EDGE_TOLERANCE = 1.025;

/*
 * Errors relative to the true percentile. Both are INFINITY if that percentile is in the last
 * bucket.
 */
typedef struct {
    double worst;        /* The maximum error over all values in the percentile's bucket. */
    double interpolated; /* The error of linear interpolation within the percentile's bucket. */
} PercentileError;

/* A field is NAN if the bins of a bucketed distribution are too wide to determine it. */
typedef struct {
    Layout layout;
    double first_bucket_fraction;
    double last_bucket_fraction;
    double used_bucket_count;
    PercentileError errors[PERCENTILE_COUNT];
} LayoutFit;

typedef struct {
    double low_ns;
    double high_ns;
    uint64_t count;
    double count_fraction;
    double time_fraction;
} RebinnedBucket;

/* The buckets from the first non-empty one to the last. The owner frees buckets. */
typedef struct {
    RebinnedBucket *buckets;
    size_t count;
} RebinnedHistogram;

/* fit_layout and rebin_distribution require a non-empty distribution. */
LayoutFit fit_layout(const Layout *layout, const Distribution *distribution);
[[nodiscard]] RebinnedHistogram rebin_distribution(const Layout *layout,
                                                   const Distribution *distribution);

#endif
