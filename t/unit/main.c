/* The unit test runner. Set CK_RUN_CASE=NAME to run only the tests in test_NAME.c. */
#include "suites.h"

constexpr int TIMEOUT_SECONDS = 120;

static void add_case(Suite *suite, const char *name, void (*add_tests)(TCase *))
{
    TCase *tests = tcase_create(name);

    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    add_tests(tests);
    suite_add_tcase(suite, tests);
}

#define ADD_CASE(name) add_case(suite, #name, add_##name##_tests);

int main(void)
{
    Suite *suite = suite_create("pg_test_timing");

    ALL_SUITES(ADD_CASE)
    SRunner *runner = srunner_create(suite);

    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;

    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
