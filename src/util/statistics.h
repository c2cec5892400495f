/* Robust statistics, estimates with ranges, and the significance test for differences. */
#ifndef UTIL_STATISTICS_H
#define UTIL_STATISTICS_H

#include <math.h>
#include <stddef.h>

/*
 * Code alignment alone changes a timing by about this fraction, so a smaller relative difference is
 * not significant.
 */
constexpr double SIGNIFICANCE_MARGIN = 0.02;

/* A value and its range, as defined in doc/method.md. NAN means "not measured". */
typedef struct {
    double value;
    double low;
    double high;
    bool is_stable; /* For a cost, whether enough benchmark rounds ran on an uncontended core. */
} Estimate;

#define NO_ESTIMATE ((Estimate){NAN, NAN, NAN, false})

void sort_doubles(double *values, size_t count);

/*
 * Returns the quantile of values at fraction, ignoring NANs, or NAN if all values are NAN. Sorts
 * values with NANs last.
 */
double compute_quantile(double *values, size_t count, double fraction);
/*
 * Returns the mean of the middle half of values, which resists outliers like a median but is not
 * quantized to a clock's resolution. Sorts values and ignores NANs, as compute_quantile does.
 */
double compute_interquartile_mean(double *values, size_t count);

/*
 * Applies a median filter with a window of three values, which removes single outliers but
 * preserves discontinuities.
 */
void apply_median_filter(double *values, size_t count);

/*
 * Returns the median of independent values, with its distribution-free 95% confidence interval as
 * the range. Sorts values and ignores NANs.
 */
Estimate estimate_median(double *values, size_t count);

static inline bool is_measured(Estimate estimate)
{
    return !isnan(estimate.value);
}

static inline Estimate make_exact_estimate(double value)
{
    return (Estimate){value, value, value, true};
}

/* factor must not be negative. */
static inline Estimate scale_estimate(Estimate estimate, double factor)
{
    return (Estimate){estimate.value * factor, estimate.low * factor, estimate.high * factor,
                      estimate.is_stable};
}

/* Returns to minus from, for estimates that were not measured in the same rounds. */
Estimate compute_estimate_difference(Estimate from, Estimate to);
/* Returns whether difference's range includes 0, or it is below SIGNIFICANCE_MARGIN of base. */
bool is_insignificant(Estimate difference, double base);
bool is_ratio_insignificant(Estimate ratio);

#endif
