/*
 * The start of every source file that is compiled at run time. It is C11, and is installed as a
 * system header, so that it triggers none of the user's warnings.
 *
 * PG_TEST_TIMING_LISTING is defined when the file is compiled with -S for an assembly listing.
 * PG_TEST_TIMING_BUILT_IN is defined for the built-in functions; without it a candidate follows.
 */
#ifndef PG_TEST_TIMING_LISTING
#define DEFINES_BUCKET_LOOPS
#endif
#include <pg_test_timing_loops.h>

#define MODULE_QUOTE(text) #text
#define MODULE_FORMAT_VERSION(major, minor, patch) \
    " " MODULE_QUOTE(major) "." MODULE_QUOTE(minor) "." MODULE_QUOTE(patch)

/* The output of --version is not used, because it can hold paths and user names. */
#if defined(__apple_build_version__)
#define MODULE_COMPILER_NAME "Apple clang"
#elif defined(__clang__)
#define MODULE_COMPILER_NAME "clang"
#else
#define MODULE_COMPILER_NAME "gcc"
#endif
#if defined(__clang__)
#define MODULE_COMPILER  \
    MODULE_COMPILER_NAME \
    MODULE_FORMAT_VERSION(__clang_major__, __clang_minor__, __clang_patchlevel__)
#elif defined(__GNUC__)
#define MODULE_COMPILER \
    MODULE_COMPILER_NAME MODULE_FORMAT_VERSION(__GNUC__, __GNUC_MINOR__, __GNUC_PATCHLEVEL__)
#else
#define MODULE_COMPILER "unknown"
#endif

#ifdef __OPTIMIZE__
#define MODULE_IS_OPTIMISED 1
#else
#define MODULE_IS_OPTIMISED 0
#endif

#define MODULE_DEFINE(LIST_IMPLS)                                                       \
    LIST_IMPLS(DEFINE_IMPL, module)                                                     \
    __attribute__((visibility("default"))) const BucketModule pg_test_timing_module = { \
        {LIST_IMPLS(INITIALIZE_IMPL, module)}, MODULE_COMPILER, MODULE_IS_OPTIMISED};

#ifdef PG_TEST_TIMING_BUILT_IN
#include <pg_test_timing_table.h>

/* A wrapper script or a response file can enable a sanitizer that the command does not show. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||         \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer) ||   \
    __has_feature(memory_sanitizer) || __has_feature(undefined_behavior_sanitizer)
#error "this compiler command enables a sanitizer, so its code cannot be timed"
#endif

/*
 * Candidates use the same variables, so that identical source compiles to identical instructions.
 */
extern uint64_t ticks_per_ns_scaled;
extern uint64_t max_ticks_no_overflow;
#define CONVERT_TICKS(ticks) bucket_convert_ticks(ticks, ticks_per_ns_scaled, max_ticks_no_overflow)

#define MODULE_DEFINE_FUNCTION(layout, name, role, reference, attributes, expression)           \
    NOINLINE attributes __attribute__((flatten)) unsigned pg_test_timing_##name(uint64_t input) \
    {                                                                                           \
        const BucketParameters parameters = get_module_parameters(NULL);                        \
                                                                                                \
        return expression;                                                                      \
    }

#ifdef PG_TEST_TIMING_LISTING
#define MODULE_DEFINE_BUILT_IN(LIST_IMPLS) LIST_IMPLS(MODULE_DEFINE_FUNCTION, module)
#else
#define MODULE_DEFINE_BUILT_IN MODULE_DEFINE
#endif

#elif !defined(PG_TEST_TIMING_LISTING)

/* The loops precede the user's code, so that its macros cannot affect them. */
static ALWAYS_INLINE uint64_t pg_test_timing_call_candidate(uint64_t input);

static ALWAYS_INLINE BucketParameters get_module_parameters(const BucketParameters *given)
{
    return *given;
}

#define MODULE_LIST_CANDIDATE(IMPL, layout) \
    IMPL(layout, candidate, ROLE_PORTABLE, REFERENCE_LAYOUT, , pg_test_timing_call_candidate(input))
MODULE_DEFINE(MODULE_LIST_CANDIDATE)

#endif
