/*
 * The timed loops around a bucket function. This file is C11 and includes only util/compiler.h,
 * because it is also embedded in the program and compiled at run time by the user's compiler.
 */
#ifndef HISTOGRAM_BUCKET_LOOPS_H
#define HISTOGRAM_BUCKET_LOOPS_H

/*
 * A server calls the bucket function once per latency, but the benchmark calls it in a loop. In a
 * loop, GCC hoists the 63 of "63 - clz" before it combines the expression into one instruction,
 * which would add two cycles that do not occur in a server.
 */
#if defined(DEFINES_BUCKET_LOOPS) && !defined(__clang__)
#pragma GCC optimize("no-move-loop-invariants")
#endif

#include "util/compiler.h"

#include <stddef.h>
#include <stdint.h>

/* Each mode is a tight loop. LOOP_AFTER_READS records a latency after two clock reads. */
enum { MODE_THROUGHPUT, MODE_LATENCY, MODE_RECORD, BUCKET_MODE_COUNT };
enum { LOOP_AFTER_READS = BUCKET_MODE_COUNT, BUCKET_LOOP_COUNT };

typedef enum {
    ROLE_BASELINE, /* The loop without a bucket function. */
    ROLE_CONTROL,  /* A second copy of the clz function. */
    ROLE_PORTABLE,
    ROLE_NEEDS_LZCNT,
    ROLE_OTHER_EDGES, /* A portable function whose edges are not powers of two of nanoseconds. */
} ImplRole;

/* The definition that a function is verified against. */
typedef enum {
    REFERENCE_NONE,
    REFERENCE_POWERS_OF_TWO,
    REFERENCE_MICROSECONDS,
    REFERENCE_LOG_LINEAR,
    REFERENCE_LAYOUT,
    REFERENCE_RAW_TICKS,
} ImplReference;

/* The arguments of bucket_convert_ticks. */
typedef struct {
    uint64_t scale;
    uint64_t max_ticks;
} TickConversion;

/* The arguments with which each kind of function implements a layout, or approximates it. */
typedef struct {
    unsigned shift;
    unsigned bucket_count;
    unsigned us_shift;
    unsigned tick_shift;
    unsigned sub_bits;
    unsigned log_linear_bucket_count;
    unsigned edge_count;
    const uint64_t *edges;
    /* A pointer, so that a loop reloads the fields as PostgreSQL reloads its global variables. */
    const TickConversion *conversion;
} BucketParameters;

typedef struct {
    const BucketParameters *parameters;
    uint64_t *counts;
    int64_t (*read_clock)(void);
    const uint64_t *values;
    /* The length of values: a power of two, and a multiple of the loop's call_count. */
    size_t value_count;
    /* The next index in values: a multiple of call_count that each run advances, wrapping to 0. */
    size_t next_index;
} BucketLoopState;

typedef struct {
    const char *name;
    ImplRole role;
    ImplReference reference;
    /* Returns 64 bits, so that no cast hides an invalid result of a candidate. */
    uint64_t (*get_index)(uint64_t input, const BucketParameters *parameters);
    void (*loops[BUCKET_LOOP_COUNT])(void *state, size_t call_count);
} BucketImpl;

enum { MAX_IMPLS = 16 };

/* The symbol that a shared library compiled at run time exports. */
typedef struct {
    BucketImpl impls[MAX_IMPLS]; /* The functions, terminated by an entry whose name is NULL. */
    const char *compiler_version;
    int is_optimised;
} BucketModule;

/*
 * The loop bodies. expression computes the index from the variable input. "& zero" adds a data
 * dependency without changing input.
 */
#define RUN_THROUGHPUT_STEP(role, expression) \
    OPTIMIZATION_BARRIER(input);              \
    index = (size_t)(expression);             \
    OPTIMIZATION_BARRIER(index);

#define RUN_LATENCY_STEP(role, expression) \
    input |= index & zero;                 \
    RUN_THROUGHPUT_STEP(role, expression)

#define RUN_RECORD_STEP(role, expression) \
    RUN_THROUGHPUT_STEP(role, expression) \
    if ((role) != ROLE_BASELINE)          \
        counts[index]++;

#define RUN_STEP_AFTER_READS(role, expression)               \
    const uint64_t start = (uint64_t)state->read_clock();    \
    input |= ((uint64_t)state->read_clock() - start) & zero; \
    RUN_RECORD_STEP(role, expression)

#define DEFINE_BUCKET_LOOP(function, attributes, layout, step)                                 \
    static TIMED_FUNCTION attributes __attribute__((flatten)) void function(void *context,     \
                                                                            size_t call_count) \
    {                                                                                          \
        BucketLoopState *state = context;                                                      \
        const BucketParameters parameters = get_##layout##_parameters(state->parameters);      \
        uint64_t *counts = state->counts;                                                      \
        const uint64_t *value = state->values + state->next_index;                             \
        size_t index = 0;                                                                      \
        size_t zero = 0;                                                                       \
                                                                                               \
        (void)parameters, (void)counts;                                                        \
        state->next_index = (state->next_index + call_count) & (state->value_count - 1);       \
        OPTIMIZATION_BARRIER(zero);                                                            \
        for (const uint64_t *end = value + call_count; value < end; value++) {                 \
            uint64_t input = *value;                                                           \
            step                                                                               \
        }                                                                                      \
    }

/*
 * Defines the functions of one BucketImpl. Requires a function get_LAYOUT_parameters, which may
 * replace the run-time parameters with constants.
 */
#define DEFINE_IMPL(layout, name, role, reference, attributes, expression)                  \
    static attributes uint64_t get_##layout##_##name##_index(uint64_t input,                \
                                                             const BucketParameters *given) \
    {                                                                                       \
        const BucketParameters parameters = get_##layout##_parameters(given);               \
                                                                                            \
        (void)parameters;                                                                   \
        return expression;                                                                  \
    }                                                                                       \
    DEFINE_BUCKET_LOOP(run_##layout##_##name##_throughput, attributes, layout,              \
                       RUN_THROUGHPUT_STEP(role, expression))                               \
    DEFINE_BUCKET_LOOP(run_##layout##_##name##_latency, attributes, layout,                 \
                       RUN_LATENCY_STEP(role, expression))                                  \
    DEFINE_BUCKET_LOOP(run_##layout##_##name##_record, attributes, layout,                  \
                       RUN_RECORD_STEP(role, expression))                                   \
    DEFINE_BUCKET_LOOP(run_##layout##_##name##_after_reads, attributes, layout,             \
                       RUN_STEP_AFTER_READS(role, expression))

#define INITIALIZE_IMPL(layout, name, role, reference, attributes, expression) \
    {#name,                                                                    \
     role,                                                                     \
     reference,                                                                \
     get_##layout##_##name##_index,                                            \
     {run_##layout##_##name##_throughput, run_##layout##_##name##_latency,     \
      run_##layout##_##name##_record, run_##layout##_##name##_after_reads}},

#endif
