#include "histogram/fit.h"

#include "util/memory.h"

#include <assert.h>
#include <math.h>

/* Returns the bucket of bin's midpoint or, if bin is unbounded, of a value just above low_ns. */
static unsigned find_bin_bucket(const Layout *layout, const Distribution *distribution,
                                const Bin *bin)
{
    return layout_find_bucket(layout, isinf(bin->high_ns) ? bin->low_ns * EDGE_TOLERANCE
                                                          : get_bin_midpoint_ns(distribution, bin));
}

static bool is_edge_inside_bin(const Bin *bin, double edge_ns)
{
    return bin->low_ns * EDGE_TOLERANCE < edge_ns && edge_ns * EDGE_TOLERANCE < bin->high_ns;
}

static bool is_bin_within_one_bucket(const Layout *layout, const Bin *bin)
{
    const unsigned bucket = layout_find_bucket(layout, bin->low_ns * EDGE_TOLERANCE);

    return !is_edge_inside_bin(bin, layout_get_edge(layout, bucket + 1));
}

/* Interpolates linearly by rank within bucket, as Prometheus's histogram_quantile does. */
static double interpolate_percentile_ns(const Layout *layout, const Distribution *distribution,
                                        double fraction, unsigned bucket)
{
    const double low_ns = layout_get_edge(layout, bucket);
    const double high_ns = layout_get_edge(layout, bucket + 1);
    double rank_in_bucket = fraction * (double)distribution->count;
    double count_in_bucket = 0;

    for (size_t i = 0; i < distribution->bin_count; i++) {
        const Bin *bin = &distribution->bins[i];
        const unsigned bin_bucket = find_bin_bucket(layout, distribution, bin);

        rank_in_bucket -= bin_bucket < bucket ? (double)bin->count : 0;
        count_in_bucket += bin_bucket == bucket ? (double)bin->count : 0;
    }
    return low_ns + (high_ns - low_ns) * rank_in_bucket / count_in_bucket;
}

static PercentileError compute_percentile_error(const Layout *layout,
                                                const Distribution *distribution, double fraction)
{
    const Bin *bin = find_percentile_bin(distribution, fraction);
    const unsigned bucket = find_bin_bucket(layout, distribution, bin);
    const double midpoint_ns = get_bin_midpoint_ns(distribution, bin);
    /* The bounds of the true percentile. */
    const double min_ns = distribution->is_bucketed ? bin->low_ns : midpoint_ns;
    const double max_ns = distribution->is_bucketed ? bin->high_ns : midpoint_ns;

    if (distribution->is_bucketed && !is_bin_within_one_bucket(layout, bin))
        return (PercentileError){NAN, NAN};
    if (bucket == layout->bucket_count - 1)
        return (PercentileError){INFINITY, INFINITY};
    if (min_ns == 0) /* The error relative to 0 is undefined. */
        return (PercentileError){NAN, NAN};

    const double worst = fmax((layout_get_edge(layout, bucket + 1) - 1) / min_ns - 1,
                              1 - layout_get_edge(layout, bucket) / max_ns);
    /* The bin is too wide to determine the true percentile. */
    if (max_ns > min_ns * EDGE_TOLERANCE)
        return (PercentileError){worst, NAN};

    const double interpolated_ns =
        interpolate_percentile_ns(layout, distribution, fraction, bucket);
    return (PercentileError){worst, fabs(interpolated_ns / midpoint_ns - 1)};
}

LayoutFit fit_layout(const Layout *layout, const Distribution *distribution)
{
    assert(distribution->bin_count > 0);
    LayoutFit fit = {.layout = *layout};
    unsigned previous_bucket = layout->bucket_count;

    for (size_t i = 0; i < distribution->bin_count; i++) {
        const Bin *bin = &distribution->bins[i];
        const unsigned bucket = find_bin_bucket(layout, distribution, bin);

        fit.first_bucket_fraction += bucket == 0 ? (double)bin->count : 0;
        fit.last_bucket_fraction += bucket == layout->bucket_count - 1 ? (double)bin->count : 0;
        fit.used_bucket_count += bucket != previous_bucket;
        previous_bucket = bucket;
        if (distribution->is_bucketed && !is_bin_within_one_bucket(layout, bin)) {
            fit.used_bucket_count = NAN;
            if (is_edge_inside_bin(bin, layout_get_floor(layout)))
                fit.first_bucket_fraction = NAN;
            if (is_edge_inside_bin(bin, layout_get_ceiling(layout)))
                fit.last_bucket_fraction = NAN;
        }
    }
    fit.first_bucket_fraction /= (double)distribution->count;
    fit.last_bucket_fraction /= (double)distribution->count;
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        fit.errors[i] = compute_percentile_error(layout, distribution, percentile_fractions[i]);
    return fit;
}

RebinnedHistogram rebin_distribution(const Layout *layout, const Distribution *distribution)
{
    assert(distribution->bin_count > 0);
    const Bin *bins = distribution->bins;
    const unsigned first = find_bin_bucket(layout, distribution, &bins[0]);
    const unsigned last = find_bin_bucket(layout, distribution, &bins[distribution->bin_count - 1]);
    RebinnedHistogram histogram = {allocate_zeroed(last - first + 1, sizeof(RebinnedBucket)),
                                   last - first + 1};
    double total_ns = 0;

    for (size_t i = 0; i < distribution->bin_count; i++) {
        RebinnedBucket *bucket =
            &histogram.buckets[find_bin_bucket(layout, distribution, &bins[i]) - first];
        const double ns = (double)bins[i].count * get_bin_midpoint_ns(distribution, &bins[i]);

        bucket->count += bins[i].count;
        bucket->time_fraction += ns;
        total_ns += ns;
    }
    for (unsigned i = 0; i < histogram.count; i++) {
        RebinnedBucket *bucket = &histogram.buckets[i];

        bucket->low_ns = layout_get_edge(layout, first + i);
        bucket->high_ns = layout_get_edge(layout, first + i + 1);
        bucket->count_fraction = (double)bucket->count / (double)distribution->count;
        bucket->time_fraction = total_ns > 0 ? bucket->time_fraction / total_ns : NAN;
    }
    return histogram;
}
