/*
 * An exhaustive search over every floor and sub-bucket count within the budget selects the layout
 * with the highest lexicographic score. That layout is fitted to one sample, and can differ for
 * another sample. It therefore replaces a given layout only if it is significantly better: no worse
 * on either criterion in recommend.h, and much better on one of them or on precision.
 */
#include "histogram/recommend.h"

#include <assert.h>
#include <math.h>

/*
 * About 9 s. Additional buckets first raise the ceiling to this value, to distinguish a stalled I/O
 * from a slow I/O, and then add precision.
 */
constexpr double STALL_CEILING_NS = 0x1p33;
/*
 * About 18 minutes. A higher ceiling does not increase the score, unless the headroom criterion
 * requires it.
 */
constexpr double MAX_USEFUL_CEILING_NS = 0x1p40;
/*
 * A layout with a larger fraction of the latencies in its first bucket does not resolve p99, and is
 * never proposed.
 */
constexpr double MAX_PROPOSED_UNRESOLVED_FRACTION = 0.99;
/* The percentile that HEADROOM_OVER_TAIL applies to. */
constexpr double TAIL_FRACTION = 0.999;
/* An unresolved_fraction below this threshold does not increase the score. */
constexpr double NEGLIGIBLE_UNRESOLVED_FRACTION = 0.001;

typedef struct {
    const Distribution *distribution;
    double safe_ceiling_ns;
    double headroom_ceiling_ns;
} Requirements;

/*
 * Scores are compared in this order, and higher is better. Each component saturates at its target,
 * so that the next component determines the order. A latency is resolved if it is above the first
 * bucket.
 */
typedef enum {
    SCORE_SAFETY,
    SCORE_MEDIAN_RESOLVED,
    SCORE_HEADROOM,
    SCORE_MOST_RESOLVED,
    SCORE_STALL_CEILING,
    SCORE_PRECISION,
    SCORE_NEARLY_ALL_RESOLVED,
    SCORE_CEILING,
    SCORE_COMPONENT_COUNT
} ScoreComponent;

typedef struct {
    double components[SCORE_COMPONENT_COUNT];
} Score;

/* Returns the percentile or, for a bucketed distribution, the highest finite edge of its bin. */
static double get_upper_percentile_ns(const Distribution *distribution, double fraction)
{
    const Bin *bin = find_percentile_bin(distribution, fraction);

    if (distribution->is_bucketed)
        return isinf(bin->high_ns) ? bin->low_ns : bin->high_ns;
    return fraction == 1 ? (double)distribution->max_ns : get_bin_midpoint_ns(distribution, bin);
}

/*
 * Returns the fraction of the latencies in bins whose lower edge is below the floor, excluding
 * latencies of 0.
 */
static double compute_unresolved_fraction(const Layout *layout, const Distribution *distribution)
{
    const double floor_ns =
        layout_get_floor(layout) / (distribution->is_bucketed ? EDGE_TOLERANCE : 1);
    const Bin *end = distribution->bins + distribution->bin_count;
    double count = 0;

    for (const Bin *bin = distribution->bins; bin < end && bin->low_ns < floor_ns; bin++)
        count += bin->high_ns > 1 ? (double)bin->count : 0;
    return count / (double)distribution->count;
}

/* Returns high_ns - low_ns divided by low_ns or, if low_ns is 0, by percentile_ns. */
static double compute_relative_width(double low_ns, double high_ns, double percentile_ns)
{
    return (high_ns - low_ns) / (low_ns > 0 ? low_ns : fmax(percentile_ns, 1));
}

/*
 * If a bucket is narrower than the input bin, the bin's width is used, because the gain in
 * precision is unknown.
 */
static double sum_relative_widths(const Layout *layout, const Distribution *distribution)
{
    double sum = 0;

    for (size_t i = 0; i < PERCENTILE_COUNT; i++) {
        const Bin *bin = find_percentile_bin(distribution, percentile_fractions[i]);
        const double ns = get_bin_midpoint_ns(distribution, bin);
        const unsigned bucket = layout_find_bucket(layout, ns);

        if (!isinf(bin->high_ns))
            sum += fmax(compute_relative_width(layout_get_edge(layout, bucket),
                                               layout_get_edge(layout, bucket + 1), ns),
                        compute_relative_width(bin->low_ns, bin->high_ns, ns));
    }
    return sum;
}

static LayoutRating evaluate_layout(const Layout *layout, const Requirements *requirements)
{
    return (LayoutRating){
        .is_safe = layout_get_ceiling(layout) >= requirements->safe_ceiling_ns,
        .has_headroom = layout_get_ceiling(layout) >= requirements->headroom_ceiling_ns,
        .unresolved_fraction = compute_unresolved_fraction(layout, requirements->distribution),
        .relative_width_sum = sum_relative_widths(layout, requirements->distribution)};
}

static Score score_layout(const Layout *layout, const Requirements *requirements)
{
    const LayoutRating rating = evaluate_layout(layout, requirements);
    const double ceiling_ns = layout_get_ceiling(layout);
    const double unresolved = rating.unresolved_fraction;

    return (Score){{
        [SCORE_SAFETY] = rating.is_safe,
        [SCORE_MEDIAN_RESOLVED] = -fmax(unresolved, 0.5),
        [SCORE_HEADROOM] = fmin(ceiling_ns, requirements->headroom_ceiling_ns),
        [SCORE_MOST_RESOLVED] = -fmax(unresolved, MAX_UNRESOLVED_FRACTION),
        [SCORE_STALL_CEILING] = fmin(ceiling_ns, STALL_CEILING_NS),
        [SCORE_PRECISION] = -rating.relative_width_sum,
        [SCORE_NEARLY_ALL_RESOLVED] = -fmax(unresolved, NEGLIGIBLE_UNRESOLVED_FRACTION),
        [SCORE_CEILING] = fmin(ceiling_ns, MAX_USEFUL_CEILING_NS),
    }};
}

static bool is_score_higher(const Score *score, const Score *other)
{
    for (size_t i = 0; i < SCORE_COMPONENT_COUNT; i++)
        if (score->components[i] != other->components[i])
            return score->components[i] > other->components[i];
    return false;
}

/* Uses the fewest buckets whose ceiling is at least ceiling_ns, but at most max_bucket_count. */
static Layout create_layout_with_ceiling(unsigned shift, unsigned sub_bits, double ceiling_ns,
                                         unsigned max_bucket_count)
{
    const uint64_t max_bounded_ns = (uint64_t)fmin(fmax(ceiling_ns, 1), 0x1p63) - 1;
    const unsigned last_bounded_bucket =
        bucket_log_linear(max_bounded_ns, shift, sub_bits, max_bucket_count - 1);

    return layout_create(shift, sub_bits, last_bounded_bucket + 2);
}

static double get_required_ceiling_ns(const Requirements *requirements)
{
    return fmax(requirements->headroom_ceiling_ns, requirements->safe_ceiling_ns);
}

static Layout find_best_layout(const Requirements *requirements, unsigned max_bucket_count)
{
    const double ceiling_ns = fmax(MAX_USEFUL_CEILING_NS, get_required_ceiling_ns(requirements));
    Layout best = {};
    Score best_score = {{[SCORE_SAFETY] = -1}};

    /* Simpler layouts are evaluated first, so that they are selected on equal scores. */
    for (unsigned sub_bits = 0; sub_bits <= MAX_SUB_BITS; sub_bits++) {
        for (unsigned shift = MAX_FLOOR_SHIFT + 1; shift-- > 0;) {
            const Layout layout =
                create_layout_with_ceiling(shift, sub_bits, ceiling_ns, max_bucket_count);
            const Score score = score_layout(&layout, requirements);

            if (is_score_higher(&score, &best_score)) {
                best = layout;
                best_score = score;
            }
        }
    }
    return best;
}

static Layout find_smallest_layout(const Requirements *requirements)
{
    for (unsigned shift = MAX_FLOOR_SHIFT + 1; shift-- > 0;) {
        const Layout layout = create_layout_with_ceiling(
            shift, 0, get_required_ceiling_ns(requirements), MAX_LAYOUT_BUCKETS);
        const LayoutRating rating = evaluate_layout(&layout, requirements);

        if (meets_criteria(&rating))
            return layout;
    }
    return (Layout){};
}

static bool is_significantly_better(const LayoutRating *rating, const LayoutRating *other)
{
    if (rating->has_headroom < other->has_headroom ||
        rating->unresolved_fraction > fmax(other->unresolved_fraction, MAX_UNRESOLVED_FRACTION))
        return false;
    return rating->has_headroom > other->has_headroom ||
           rating->unresolved_fraction < other->unresolved_fraction - MAX_UNRESOLVED_FRACTION ||
           2 * rating->relative_width_sum < other->relative_width_sum;
}

Recommendation recommend_layout(const Distribution *distribution, const Layout *given,
                                size_t given_count, SizeBudget budget)
{
    assert(given_count >= 1);
    const bool is_open_ended = isinf(find_percentile_bin(distribution, 1)->high_ns);
    const double max_ns = get_upper_percentile_ns(distribution, 1);
    const double tail_ns = get_upper_percentile_ns(distribution, is_open_ended ? 1 : TAIL_FRACTION);
    /*
     * The ceiling belongs to the last bucket, so it must exceed an exact max_ns. It may equal the
     * high_ns of a bin, which is exclusive.
     */
    const double above_max_ns =
        is_open_ended ? HEADROOM_OVER_MAX * max_ns : max_ns + !distribution->is_bucketed;
    const Requirements requirements = {
        .distribution = distribution,
        .safe_ceiling_ns = fmax(above_max_ns, layout_get_ceiling(given)),
        .headroom_ceiling_ns = fmax(HEADROOM_OVER_TAIL * tail_ns, HEADROOM_OVER_MAX * max_ns)};
    Recommendation result = {.is_open_ended = is_open_ended,
                             .max_ns = max_ns,
                             .headroom_ceiling_ns = requirements.headroom_ceiling_ns,
                             .first_rating = evaluate_layout(given, &requirements)};

    if (distribution->count < MIN_LATENCIES_FOR_ADVICE)
        return result;
    const Layout best =
        find_best_layout(&requirements, MIN_OF(budget.bytes / COUNTER_BYTES, MAX_LAYOUT_BUCKETS));
    result.smallest = find_smallest_layout(&requirements);
    for (size_t i = 0; i <= given_count; i++) {
        const Layout *layout = i < given_count ? &given[i] : &best;
        const LayoutRating rating = evaluate_layout(layout, &requirements);
        const bool is_within_budget =
            layout_get_bytes(layout) <= budget.bytes || (i == 0 && budget.exempts_first_layout);
        const bool is_too_coarse = layout == &best && result.smallest.bucket_count > 0 &&
                                   rating.unresolved_fraction > MAX_PROPOSED_UNRESOLVED_FRACTION;

        if (rating.is_safe && is_within_budget && !is_too_coarse &&
            (result.layout.bucket_count == 0 || is_significantly_better(&rating, &result.rating))) {
            result.layout = *layout;
            result.rating = rating;
        }
    }
    return result;
}
