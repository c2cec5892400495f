#include "util/statistics.h"

#include <assert.h>
#include <stdlib.h>

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;

    return (a > b) - (a < b);
}

void sort_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}

/* Sorts values with NANs last. Returns the number of values that are not NAN. */
static size_t sort_nans_last(double *values, size_t count)
{
    size_t valid_count = 0;

    for (size_t i = 0; i < count; i++) {
        const double value = values[i];

        values[i] = NAN;
        if (!isnan(value))
            values[valid_count++] = value;
    }
    sort_doubles(values, valid_count);
    return valid_count;
}

double compute_quantile(double *values, size_t count, double fraction)
{
    assert(fraction >= 0 && fraction <= 1);
    const size_t valid_count = sort_nans_last(values, count);

    if (valid_count == 0)
        return NAN;
    const double position = fraction * (double)(valid_count - 1);
    return (values[(size_t)floor(position)] + values[(size_t)ceil(position)]) / 2;
}

double compute_interquartile_mean(double *values, size_t count)
{
    const size_t valid_count = sort_nans_last(values, count);
    const size_t trimmed_count = (valid_count + 1) / 4;
    double sum = 0;

    for (size_t i = trimmed_count; i < valid_count - trimmed_count; i++)
        sum += values[i];
    return valid_count > 0 ? sum / (double)(valid_count - 2 * trimmed_count) : NAN;
}

void apply_median_filter(double *values, size_t count)
{
    if (count < 3)
        return;
    double previous = values[0];

    for (size_t i = 1; i + 1 < count; i++) {
        const double current = values[i];

        values[i] = fmax(fmin(previous, current), fmin(fmax(previous, current), values[i + 1]));
        previous = current;
    }
    values[0] = values[1];
    values[count - 1] = values[count - 2];
}

Estimate estimate_median(double *values, size_t count)
{
    const size_t valid_count = sort_nans_last(values, count);

    if (valid_count == 0)
        return NO_ESTIMATE;

    /* The count of values below the true median is binomial, with deviation sqrt(n) / 2. */
    const double rank = floor(((double)valid_count - 1.96 * sqrt((double)valid_count)) / 2);
    const size_t trimmed_count = rank > 1 ? (size_t)rank - 1 : 0;
    return (Estimate){(values[(valid_count - 1) / 2] + values[valid_count / 2]) / 2,
                      values[trimmed_count], values[valid_count - 1 - trimmed_count]};
}

bool is_insignificant(Estimate difference, double base)
{
    return fabs(difference.value) < SIGNIFICANCE_MARGIN * fabs(base) ||
           (difference.low <= 0 && difference.high >= 0);
}

Estimate compute_estimate_difference(Estimate from, Estimate to)
{
    return (Estimate){to.value - from.value, to.low - from.high, to.high - from.low,
                      from.is_stable && to.is_stable};
}

bool is_ratio_insignificant(Estimate ratio)
{
    return is_insignificant(compute_estimate_difference(make_exact_estimate(1), ratio), 1);
}
