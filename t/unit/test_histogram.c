#include "histogram/recommend.h"
#include "modes/buckets/bucket_inputs.h"
#include "suites.h"
#include "util/statistics.h"

constexpr size_t VALUE_COUNT = 5000;

static double values[VALUE_COUNT];

/* Generates log-uniform latencies from 2^min_exponent to 2^max_exponent, sorted in values. */
static Distribution generate_latencies(uint64_t seed, double min_exponent, double max_exponent)
{
    Random random = {seed};
    Accumulator *accumulator = accumulator_create();

    for (size_t i = 0; i < VALUE_COUNT; i++) {
        values[i] = floor(
            exp2(min_exponent + (max_exponent - min_exponent) * random_generate_fraction(&random)));
        accumulator_add(accumulator, (uint64_t)values[i]);
    }
    sort_doubles(values, VALUE_COUNT);
    return distribution_create_from_accumulator(accumulator);
}

START_TEST(test_percentile_error_is_below_0_2_percent)
{
    Distribution latencies = generate_latencies((uint64_t)_i, 2 * _i, 3 * _i + 4);
    const size_t ranks[PERCENTILE_COUNT] = {2500, 4950, 4995};

    ck_assert_double_eq((double)latencies.min_ns, values[0]);
    ck_assert_double_eq((double)latencies.max_ns, values[VALUE_COUNT - 1]);
    for (size_t i = 0; i < PERCENTILE_COUNT; i++)
        ck_assert_double_eq_tol(compute_percentile_ns(&latencies, percentile_fractions[i]) /
                                    values[ranks[i] - 1],
                                1, 0.002);
    distribution_free(&latencies);
}
END_TEST

START_TEST(test_fit_counts_match_layout_edges)
{
    Distribution latencies = generate_latencies(1, 10, 29);
    const LayoutFit fit = fit_layout(DEFAULT_LAYOUT, &latencies);
    double first_bucket_count = 0;
    double last_bucket_count = 0;

    for (size_t i = 0; i < VALUE_COUNT; i++) {
        first_bucket_count += values[i] < 8192;
        last_bucket_count += values[i] >= 134217728;
    }
    ck_assert_double_eq_tol(fit.first_bucket_fraction, first_bucket_count / VALUE_COUNT, 1e-12);
    ck_assert_double_eq_tol(fit.last_bucket_fraction, last_bucket_count / VALUE_COUNT, 1e-12);
    ck_assert_double_eq(fit.used_bucket_count, 16);
    ck_assert(fit.errors[0].worst > 0.33 && fit.errors[0].worst <= 1);
    ck_assert_double_infinite(fit.errors[1].worst);
    distribution_free(&latencies);
}
END_TEST

START_TEST(test_interpolation_is_exact_only_for_uniform_values)
{
    Accumulator *uniform = accumulator_create();
    Accumulator *constant = accumulator_create();

    for (uint64_t i = 0; i < 8192; i++) {
        accumulator_add(uniform, 8192 + i);
        accumulator_add(constant, 8192);
    }
    Distribution latencies[] = {distribution_create_from_accumulator(uniform),
                                distribution_create_from_accumulator(constant)};
    ck_assert_double_lt(fit_layout(DEFAULT_LAYOUT, &latencies[0]).errors[1].interpolated, 0.003);
    ck_assert_double_eq(fit_layout(DEFAULT_LAYOUT, &latencies[1]).errors[0].interpolated, 0.5);
    distribution_free(&latencies[0]);
    distribution_free(&latencies[1]);
}
END_TEST

static void check_recommendation(const Distribution *latencies, const Layout *given, unsigned bytes)
{
    const Recommendation advice = recommend_layout(latencies, given, 1, (SizeBudget){bytes});

    if (advice.layout.bucket_count > 0) {
        ck_assert_uint_le(layout_get_bytes(&advice.layout), bytes);
        ck_assert_double_gt(layout_get_ceiling(&advice.layout), (double)latencies->max_ns);
        ck_assert_double_ge(layout_get_ceiling(&advice.layout), layout_get_ceiling(given));
    }
    ck_assert_double_ge(layout_get_ceiling(&advice.smallest), layout_get_ceiling(given));
    ck_assert_double_ge(layout_get_ceiling(&advice.smallest),
                        HEADROOM_OVER_TAIL * 0.99 * values[4994]);
    ck_assert_double_le(fit_layout(&advice.smallest, latencies).first_bucket_fraction,
                        MAX_UNRESOLVED_FRACTION);
    if (bytes < layout_get_bytes(&advice.smallest))
        ck_assert(!meets_criteria(&advice.rating));
    else
        ck_assert(advice.rating.has_headroom &&
                  advice.rating.unresolved_fraction <= 2 * MAX_UNRESOLVED_FRACTION);
}

START_TEST(test_recommendation_is_safe_and_reports_unmet_criteria)
{
    Distribution latencies = generate_latencies((uint64_t)_i, 4 + 2 * _i, 10 + 3 * _i);

    for (size_t i = 0; i < NAMED_LAYOUT_COUNT; i++)
        for (unsigned bytes = 16; bytes <= 32768; bytes *= 2)
            check_recommendation(&latencies, &named_layouts[i], bytes);
    distribution_free(&latencies);
}
END_TEST

START_TEST(test_sufficient_layout_is_kept_for_every_sample)
{
    Distribution latencies = generate_latencies((uint64_t)_i, 14 + 0.4 * _i, 22);
    const Recommendation kept = recommend_layout(&latencies, DEFAULT_LAYOUT, 1, (SizeBudget){128});
    const Recommendation finer =
        recommend_layout(&latencies, DEFAULT_LAYOUT, 1, (SizeBudget){2048});

    ck_assert(layouts_are_equal(&kept.layout, DEFAULT_LAYOUT));
    ck_assert_uint_gt(finer.layout.sub_bits, 1);
    ck_assert_double_ge(layout_get_ceiling(&finer.layout), 8e9);
    distribution_free(&latencies);
}
END_TEST

START_TEST(test_given_layout_replaces_overflowing_layout)
{
    Distribution latencies = generate_latencies(1, 20, 28);
    const Layout given[] = {*DEFAULT_LAYOUT, layout_create(19, 0, 16)};
    const Recommendation advice = recommend_layout(&latencies, given, 2, (SizeBudget){128});

    ck_assert(!advice.first_rating.is_safe);
    ck_assert(layouts_are_equal(&advice.layout, &given[1]));
    distribution_free(&latencies);
}
END_TEST

START_TEST(test_small_sample_gets_no_advice)
{
    Accumulator *accumulator = accumulator_create();

    for (int i = 0; i < _i; i++)
        accumulator_add(accumulator, 500000);
    Distribution latencies = distribution_create_from_accumulator(accumulator);
    ck_assert_int_eq(
        recommend_layout(&latencies, DEFAULT_LAYOUT, 1, (SizeBudget){128}).layout.bucket_count > 0,
        (unsigned)_i >= MIN_LATENCIES_FOR_ADVICE);
    distribution_free(&latencies);
}
END_TEST

START_TEST(test_bucketed_input_gets_no_finer_layout)
{
    Distribution published = create_published_distribution(INPUT_MIXED_IO);
    const Recommendation advice =
        recommend_layout(&published, DEFAULT_LAYOUT, 1, (SizeBudget){4096});

    ck_assert_uint_eq(advice.layout.sub_bits, 0);
    ck_assert_uint_eq(advice.layout.shift, 13);
    ck_assert(!meets_criteria(&advice.rating));
    ck_assert_uint_eq(advice.smallest.bucket_count, 0);
    ck_assert_double_nan(fit_layout(&named_layouts[LAYOUT_fio], &published).errors[1].worst);
    ck_assert_double_nan(fit_layout(DEFAULT_LAYOUT, &published).errors[1].interpolated);
    distribution_free(&published);
}
END_TEST

START_TEST(test_unbounded_bin_has_unknown_maximum)
{
    const Bin bins[] = {{0x1p20, 0x1p21, 100000}, {0x1p27, INFINITY, 1}};
    Distribution latencies = distribution_create_from_bins(bins, ARRAY_LENGTH(bins));
    const Recommendation advice =
        recommend_layout(&latencies, DEFAULT_LAYOUT, 1, (SizeBudget){128});

    ck_assert(advice.is_open_ended);
    ck_assert(!advice.first_rating.is_safe);
    ck_assert_double_ge(layout_get_ceiling(&advice.layout), HEADROOM_OVER_TAIL * 0x1p27);
    distribution_free(&latencies);
}
END_TEST

static const struct {
    const char *text;
    const char *name; /* The expected layout name, or NULL if text is invalid. */
} layout_cases[] = {{"FIO", "fio"},
                    {"8us,16", "pg_stat_io_histogram"},
                    {"1us,24,2", "1024ns,24,2"},
                    {"500,8", "512ns,8"},
                    {"1ms, 2.5 MS,5000us,1min", "1ms,2.5ms,5ms,60s"},
                    {"0s,8us", "8us"},
                    {"2ms,1ms", nullptr},
                    {"1ms,1000us", nullptr},
                    {"1ms,2ms,", nullptr},
                    {"1ms,2ms,5", nullptr},
                    {"-1ms,2ms", nullptr},
                    {"1ms,1e30s", nullptr},
                    {"8", nullptr},
                    {"8us,1", nullptr},
                    {"0,16", nullptr},
                    {"8us,60", nullptr},
                    {"8us,16,8", nullptr},
                    {"1,2,3,4", nullptr}};

START_TEST(test_layout_argument_is_parsed_or_rejected)
{
    Layout layout;
    Message error;

    ck_assert_int_eq(layout_parse(layout_cases[_i].text, &layout, &error),
                     layout_cases[_i].name != nullptr);
    if (layout_cases[_i].name != nullptr)
        assert_strings_equal(layout.name.text, layout_cases[_i].name);
}
END_TEST

START_TEST(test_layout_argument_round_trips)
{
    const Layout layout = layout_create((unsigned)_i, (unsigned)_i % 3, 20);
    Layout parsed;
    Message error;

    ck_assert(layout_parse(layout_format_argument(&layout).text, &parsed, &error));
    ck_assert(layouts_are_equal(&layout, &parsed));
}
END_TEST

START_TEST(test_explicit_bucket_includes_lower_edge)
{
    const Layout layout = layout_create_from_edges((const uint64_t[]){1000, 2500}, 2);

    ck_assert_uint_eq(layout_find_bucket(&layout, 999), 0);
    ck_assert_uint_eq(layout_find_bucket(&layout, 1000), 1);
    ck_assert_uint_eq(layout_find_bucket(&layout, 2499), 1);
    ck_assert_uint_eq(layout_find_bucket(&layout, 2500), 2);
    ck_assert_double_eq(layout_get_ceiling(&layout), 2500);
}
END_TEST

START_TEST(test_v1_layout_uses_whole_microseconds)
{
    const Layout *layout = &named_layouts[LAYOUT_pg_stat_io_histogram_v1];

    ck_assert_uint_eq(layout_find_bucket(layout, 127999), 0);
    ck_assert_uint_eq(layout_find_bucket(layout, 128000), 1);
    ck_assert_double_eq(layout_get_ceiling(layout), 131072000);
}
END_TEST

void add_histogram_tests(TCase *tests)
{
    tcase_add_loop_test(tests, test_percentile_error_is_below_0_2_percent, 0, 16);
    tcase_add_test(tests, test_fit_counts_match_layout_edges);
    tcase_add_test(tests, test_interpolation_is_exact_only_for_uniform_values);
    tcase_add_loop_test(tests, test_recommendation_is_safe_and_reports_unmet_criteria, 0, 10);
    tcase_add_loop_test(tests, test_sufficient_layout_is_kept_for_every_sample, 0, 12);
    tcase_add_test(tests, test_given_layout_replaces_overflowing_layout);
    tcase_add_loop_test(tests, test_small_sample_gets_no_advice, 98, 102);
    tcase_add_test(tests, test_unbounded_bin_has_unknown_maximum);
    tcase_add_loop_test(tests, test_layout_argument_round_trips, 0, MAX_FLOOR_SHIFT + 1);
    tcase_add_test(tests, test_explicit_bucket_includes_lower_edge);
    tcase_add_test(tests, test_bucketed_input_gets_no_finer_layout);
    ADD_TABLE_TEST(tests, test_layout_argument_is_parsed_or_rejected, layout_cases);
    tcase_add_test(tests, test_v1_layout_uses_whole_microseconds);
}
