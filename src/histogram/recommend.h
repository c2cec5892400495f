/* Evaluates a layout against a distribution, and searches for a better layout. */
#ifndef HISTOGRAM_RECOMMEND_H
#define HISTOGRAM_RECOMMEND_H

#include "histogram/fit.h"

/* A smaller sample has no 99th percentile. */
constexpr unsigned MIN_LATENCIES_FOR_ADVICE = 100;

/*
 * Criterion 1: a sample can omit rare stalls, so the ceiling must be at least HEADROOM_OVER_TAIL
 * times p99.9 and HEADROOM_OVER_MAX times the maximum.
 */
constexpr double HEADROOM_OVER_TAIL = 16;
constexpr double HEADROOM_OVER_MAX = 2;
/*
 * Criterion 2: the maximum fraction of the latencies in the first bucket, which does not resolve
 * them.
 */
constexpr double MAX_UNRESOLVED_FRACTION = 0.05;

typedef struct {
    /* The ceiling exceeds every latency, and is at least the ceiling of the first given layout. */
    bool is_safe;
    bool has_headroom;
    /* An upper bound on the fraction of latencies in the first bucket, excluding latencies of 0. */
    double unresolved_fraction;
    /* The sum of the relative widths of the buckets that contain p50, p99 and p99.9. */
    double relative_width_sum;
} LayoutRating;

typedef struct {
    unsigned bytes;
    bool exempts_first_layout; /* The size of the first given layout may exceed the field bytes. */
} SizeBudget;

/* A Layout whose bucket_count is 0 is absent. */
typedef struct {
    bool is_open_ended;         /* the input's last bin is unbounded, so its maximum is unknown */
    double max_ns;              /* The maximum latency, or the last bin's highest finite edge. */
    double headroom_ceiling_ns; /* the lowest ceiling that meets criterion 1 */
    LayoutRating first_rating;  /* The rating of the first given layout. */
    /*
     * The recommended layout; absent if there are too few latencies, or if no acceptable layout is
     * within the budget.
     */
    Layout layout;
    LayoutRating rating;
    /*
     * The smallest layout that meets both criteria, regardless of the budget; absent if the input
     * bins are too wide.
     */
    Layout smallest;
} Recommendation;

/*
 * Keeps given[0] if it is safe and within budget, unless another layout is significantly better.
 * Requires a non-empty distribution and given_count >= 1.
 */
Recommendation recommend_layout(const Distribution *distribution, const Layout *given,
                                size_t given_count, SizeBudget budget);

static inline bool meets_criteria(const LayoutRating *rating)
{
    return rating->is_safe && rating->has_headroom &&
           rating->unresolved_fraction <= MAX_UNRESOLVED_FRACTION;
}

#endif
