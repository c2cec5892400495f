/* The file test_NAME.c defines add_NAME_tests, which fills the Check test case NAME. */
#ifndef UNIT_SUITES_H
#define UNIT_SUITES_H

#include "util/compiler.h"

#include <check.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ALL_SUITES(SUITE) \
    SUITE(util)           \
    SUITE(bucket)         \
    SUITE(clock)          \
    SUITE(diagnostics) SUITE(bench) SUITE(histogram) SUITE(instrumentation) SUITE(latency_file)

#define DECLARE_SUITE(name) void add_##name##_tests(TCase *tests);
ALL_SUITES(DECLARE_SUITE)

/* Runs a test once for each entry of a table; _i is the index. */
#define ADD_TABLE_TEST(tests, test, table) \
    tcase_add_loop_test(tests, test, 0, (int)ARRAY_LENGTH(table))

/*
 * Wraps ck_assert_str_eq, which stores its arguments in local variables, so that a pointer into a
 * temporary, such as format_label(...).text, would dangle.
 */
static inline void assert_strings_equal(const char *actual, const char *expected)
{
    ck_assert_str_eq(actual, expected);
}

#define ASSERT_CONTAINS(text, part) \
    ck_assert_msg(strstr(text, part) != nullptr, "\"%s\" lacks \"%s\"", text, part)

#endif
