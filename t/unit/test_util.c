#include "suites.h"
#include "util/cpu_list.h"
#include "util/random.h"
#include "util/statistics.h"
#include "util/units.h"

static const struct {
    const char *text;
    double ns; /* The expected time, or NAN if text is rejected. */
} times[] = {{"3", 3e9},     {"0.5", 5e8},   {"250ms", 25e7}, {"250 MS", 25e7}, {"2\xC2\xB5s", 2e3},
             {"1min", 6e10}, {"8h", 288e11}, {"1e3ns", 1e3},  {"", NAN},        {"ms", NAN},
             {"1m", NAN},    {"1,5", NAN},   {"inf", NAN},    {"0x10", NAN},    {"1s2", NAN}};

START_TEST(test_parse_time_applies_the_unit)
{
    double ns;

    ck_assert_int_eq(parse_time(times[_i].text, NS_PER_S, &ns), !isnan(times[_i].ns));
    if (!isnan(times[_i].ns))
        ck_assert_double_eq(ns, times[_i].ns);
}
END_TEST

START_TEST(test_formatters_do_not_round_misleadingly)
{
    assert_strings_equal(format_time(999.6).text, "1.00 us");
    assert_strings_equal(format_time(NAN).text, "-");
    assert_strings_equal(format_edge(8192).text, "8.192 us");
    assert_strings_equal(format_percent(1e-9).text, "<0.01%");
    assert_strings_equal(format_percent(0.99999).text, ">99.9%");
    assert_strings_equal(format_size(131072).text, "128 kB");
}
END_TEST

START_TEST(test_sanitize_string_replaces_control_bytes)
{
    assert_strings_equal(sanitize_string("a\033[2J\n\xC2\x9B\xFF", 80).text, "a?[2J????");
    assert_strings_equal(sanitize_string("5 \xC2\xB5s", 80).text, "5 \xC2\xB5s");
    assert_strings_equal(sanitize_string("abc\xC2\xB5xyzzy", 7).text, "abc...");
}
END_TEST

START_TEST(test_wrapping_keeps_a_number_with_its_unit)
{
    Text text = {};

    text_append(&text, "%75s", "");
    text_append_wrapped(&text, 2, "a 12 ms, b");
    assert_strings_equal(text.data + 75, "a\n  12 ms, b\n");
    free(text.data);
}
END_TEST

START_TEST(test_format_cpu_list_merges_ranges)
{
    int numbers[] = {0, 1, 2, 8, 2000, 2001};
    CpuList cpus = {numbers, ARRAY_LENGTH(numbers)};

    assert_strings_equal(format_cpu_list(&cpus).text, "CPUs 0-2, 8, 2000-2001");
    cpu_list_move_to_front(&cpus, 8);
    assert_strings_equal(format_cpu_list(&cpus).text, "CPUs 8, 0-2, 2000-2001");
}
END_TEST

START_TEST(test_hash_string_matches_fnv_1a_vectors)
{
    ck_assert_uint_eq(hash_string("a"), UINT64_C(0xAF63DC4C8601EC8C));
    ck_assert_uint_eq(hash_string("foobar"), UINT64_C(0x85944171F73967E8));
}
END_TEST

static const size_t sample_sizes[] = {7, 20, 301};

START_TEST(test_median_interval_has_95_percent_coverage)
{
    Random random = {5};
    double values[301];
    int covered_count = 0;

    for (int trial = 0; trial < 2000; trial++) {
        for (size_t i = 0; i < sample_sizes[_i]; i++)
            values[i] = -log(1 - random_generate_fraction(&random));
        const Estimate median = estimate_median(values, sample_sizes[_i]);

        covered_count += median.low <= log(2) && log(2) <= median.high;
    }
    ck_assert_int_ge(covered_count, 1880);
    ck_assert_int_lt(covered_count, 2000);
}
END_TEST

START_TEST(test_small_or_uncertain_ratio_is_insignificant)
{
    ck_assert(is_ratio_insignificant((Estimate){1.019, 1.018, 1.02}));
    ck_assert(is_ratio_insignificant((Estimate){1.3, 0.9, 1.5}));
    ck_assert(!is_ratio_insignificant((Estimate){0.97, 0.96, 0.98}));
}
END_TEST

void add_util_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, test_parse_time_applies_the_unit, times);
    tcase_add_test(tests, test_formatters_do_not_round_misleadingly);
    tcase_add_test(tests, test_sanitize_string_replaces_control_bytes);
    tcase_add_test(tests, test_wrapping_keeps_a_number_with_its_unit);
    tcase_add_test(tests, test_format_cpu_list_merges_ranges);
    tcase_add_test(tests, test_hash_string_matches_fnv_1a_vectors);
    ADD_TABLE_TEST(tests, test_median_interval_has_95_percent_coverage, sample_sizes);
    tcase_add_test(tests, test_small_or_uncertain_ratio_is_insignificant);
}
