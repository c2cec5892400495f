/*
 * Verification checks a subset of the 2^64 inputs, in three stages:
 *
 * 1. The edge cases, in ascending order.
 * 2. A sweep in passes. Pass k brings the inputs of every power of two to 2^k evenly spaced ones,
 * so each pass covers the whole range at twice the density of the one before. A slow function skips
 *    the last passes, which loses density but no part of the range.
 * 3. The timed loops, on the values that the benchmark will use, so that the program's own process
 *    never calls the function with an unverified input.
 *
 * After a wrong result, a search finds the smallest input of that run of wrong results.
 */
#include "modes/buckets/candidate_verification.h"

#include "histogram/bucket_verification.h"

#include <stdlib.h>
#include <time.h>

/* The CPU time budget for each of stages 2 and 3. */
constexpr double STAGE_CPU_SECONDS = 0.15;
/* Passes 0 to MIN_SWEEP_BITS (steps of 1.6%) run even if the CPU time budget is exceeded. */
constexpr unsigned MIN_SWEEP_BITS = 6;

typedef struct {
    const BucketImpl *impl;
    const BucketKernels *kernels;
    ImplReference reference;
    CandidateVerification *result;
    volatile uint64_t *current_input;
    uint64_t counts[MAX_LAYOUT_BUCKETS];
} Verifier;

static uint64_t call_candidate(const Verifier *verifier, uint64_t input)
{
    *verifier->current_input = input;
    COMPILER_BARRIER();
    return verifier->impl->get_index(input, &verifier->kernels->parameters);
}

static unsigned get_expected_index(const Verifier *verifier, uint64_t input)
{
    return compute_reference_bucket(verifier->kernels, verifier->reference, input);
}

static bool is_result_out_of_range(const Verifier *verifier, uint64_t input)
{
    return call_candidate(verifier, input) >= verifier->result->bucket_count;
}

static bool is_result_different(const Verifier *verifier, uint64_t input)
{
    return call_candidate(verifier, input) != get_expected_index(verifier, input);
}

/* Returns whether input equals an edge, in the unit of the edges, and index is the bucket below. */
static bool is_inclusive_upper_edge(const Verifier *verifier, uint64_t input, uint64_t index)
{
    const BucketKernels *kernels = verifier->kernels;
    const unsigned expected = get_expected_index(verifier, input);

    if (index + 1 != expected)
        return false;
    if (verifier->reference == REFERENCE_RAW_TICKS)
        return get_expected_index(verifier, input - 1) == index;
    return convert_input_to_ns(&kernels->scale, input) - kernels->edges[expected] <
           (kernels->layout.uses_whole_us ? 1000 : 1);
}

/*
 * Searches downward from input, for which is_wrong is true. The step doubles while is_wrong stays
 * true, and then halves.
 */
static uint64_t find_first_wrong_input(const Verifier *verifier,
                                       bool (*is_wrong)(const Verifier *, uint64_t), uint64_t input)
{
    uint64_t step = 1;

    for (; step <= input / 2 && is_wrong(verifier, input - step); step *= 2)
        input -= step;
    for (; step > 0; step /= 2)
        if (step <= input && is_wrong(verifier, input - step))
            input -= step;
    return input;
}

static void record_wrong_input(const Verifier *verifier, uint64_t input)
{
    CandidateVerification *result = verifier->result;

    result->has_input = true;
    result->input = input;
    result->actual_index = call_candidate(verifier, input);
    result->expected_index = get_expected_index(verifier, input);
}

/* Returns false if the function has a fault. */
static bool check_input(const Verifier *verifier, uint64_t input)
{
    CandidateVerification *result = verifier->result;
    const uint64_t index = call_candidate(verifier, input);

    if (index == get_expected_index(verifier, input))
        return true;
    if (index >= result->bucket_count) {
        record_wrong_input(verifier,
                           find_first_wrong_input(verifier, is_result_out_of_range, input));
        result->status = CANDIDATE_OUT_OF_RANGE;
        return false;
    }
    if (!result->has_input || input < result->input)
        record_wrong_input(verifier, find_first_wrong_input(verifier, is_result_different, input));
    if (result->status != CANDIDATE_DIFFERS)
        result->status = is_inclusive_upper_edge(verifier, input, index)
                             ? CANDIDATE_DIFFERS_ON_EDGES
                             : CANDIDATE_DIFFERS;
    return true;
}

/*
 * A candidate with tick input may implement the layout or clz_ticks. Selects the reference that
 * matches the candidate on more edge cases.
 */
static void select_reference(Verifier *verifier, const IntegerList *edge_cases)
{
    const BucketKernels *kernels = verifier->kernels;
    size_t layout_match_count = 0;
    size_t raw_match_count = 0;

    for (size_t i = 0; i < edge_cases->count && has_tick_input(&kernels->scale); i++) {
        const uint64_t input = edge_cases->items[i];
        const uint64_t index = call_candidate(verifier, input);

        layout_match_count += index == compute_reference_bucket(kernels, REFERENCE_LAYOUT, input);
        raw_match_count += index == compute_reference_bucket(kernels, REFERENCE_RAW_TICKS, input);
    }
    const bool uses_raw_ticks = raw_match_count > layout_match_count;

    verifier->reference = uses_raw_ticks ? REFERENCE_RAW_TICKS : REFERENCE_LAYOUT;
    verifier->result->uses_raw_ticks = uses_raw_ticks;
    verifier->result->bucket_count =
        uses_raw_ticks ? kernels->parameters.bucket_count : kernels->layout.bucket_count;
}

static bool check_edge_cases(Verifier *verifier)
{
    const IntegerList edge_cases = generate_edge_cases(verifier->kernels);
    bool is_valid = true;

    select_reference(verifier, &edge_cases);
    for (size_t i = 0; is_valid && i < edge_cases.count; i++) {
        verifier->result->checked_input_count++;
        is_valid = check_input(verifier, edge_cases.items[i]);
    }
    free(edge_cases.items);
    return is_valid;
}

static bool is_within_cpu_budget(clock_t start)
{
    return (double)(clock() - start) < STAGE_CPU_SECONDS * CLOCKS_PER_SEC;
}

/*
 * Checks the odd multiples of 2^(exponent - pass) in each range from 2^exponent to 2^(exponent +
 * 1). The bits below the step of the last pass are random, so that not all inputs end in zeros.
 */
static bool run_sweep_pass(const Verifier *verifier, unsigned pass, Random *random)
{
    const uint64_t max_input = get_max_input(&verifier->kernels->scale);

    for (unsigned exponent = pass; exponent < 64; exponent++) {
        const uint64_t random_mask = ((UINT64_C(1) << exponent) - 1) >> MAX_SWEEP_BITS;

        for (uint64_t multiple = UINT64_C(1) << pass | 1; multiple < UINT64_C(2) << pass;
             multiple += 2) {
            const uint64_t input =
                multiple << (exponent - pass) | (random_generate_bits(random) & random_mask);

            if (input > max_input)
                return true;
            verifier->result->checked_input_count++;
            if (!check_input(verifier, input))
                return false;
        }
    }
    return true;
}

static bool sweep_input_range(const Verifier *verifier)
{
    const clock_t start = clock();
    Random random = {4};

    for (unsigned pass = 0;
         pass <= MAX_SWEEP_BITS && (pass <= MIN_SWEEP_BITS || is_within_cpu_budget(start));
         pass++) {
        if (!run_sweep_pass(verifier, pass, &random))
            return false;
        verifier->result->sweep_bits = pass;
    }
    return true;
}

static int64_t read_constant_clock(void)
{
    return 0;
}

/* A function with state or undefined behavior can give another result when inlined into a loop. */
static bool check_timed_loops(Verifier *verifier, uint64_t input)
{
    BucketLoopState state = {&verifier->kernels->parameters, verifier->counts, read_constant_clock,
                             &input, 1};

    if (!check_input(verifier, input))
        return false;
    uint64_t *count = &verifier->counts[call_candidate(verifier, input) % MAX_LAYOUT_BUCKETS];

    *count = 0;
    for (size_t loop = 0; loop < BUCKET_LOOP_COUNT; loop++)
        verifier->impl->loops[loop](&state, 1);
    if (*count == 2) /* MODE_RECORD and LOOP_AFTER_READS each increment *count once. */
        return true;
    verifier->result->status = CANDIDATE_NONDETERMINISTIC;
    verifier->result->has_input = true;
    verifier->result->input = input;
    return false;
}

/*
 * Doubles the verified prefix of every input until all values are verified or STAGE_CPU_SECONDS has
 * elapsed.
 */
static void check_benchmark_inputs(Verifier *verifier, const BucketInputs *inputs)
{
    const clock_t start = clock();
    size_t checked_count = 0;

    do {
        for (const size_t end = MAX_OF(2 * checked_count, 1); checked_count < end; checked_count++)
            for (size_t i = 0; i < inputs->count; i++)
                if (!check_timed_loops(verifier, inputs->items[i].values[checked_count]))
                    return;
    } while (checked_count < INPUT_VALUE_COUNT && is_within_cpu_budget(start));
    verifier->result->timed_value_count = checked_count;
}

void verify_candidate(const BucketImpl *impl, const BucketKernels *kernels,
                      const BucketInputs *inputs, CandidateVerification *verification,
                      volatile uint64_t *current_input)
{
    Verifier verifier = {.impl = impl, .kernels = kernels, .result = verification};

    verifier.current_input = current_input;
    if (check_edge_cases(&verifier) && sweep_input_range(&verifier))
        check_benchmark_inputs(&verifier, inputs);
}
