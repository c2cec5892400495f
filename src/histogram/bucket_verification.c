#include "histogram/bucket_verification.h"

#include "util/random.h"

#include <inttypes.h>
#include <stdlib.h>

constexpr unsigned RANDOM_INPUT_COUNT = 2048;

/* value is in units of the first bucket's width. Each halving adds 2^sub_bits to index. */
static unsigned compute_log_linear_bucket(uint64_t value, unsigned sub_bits, unsigned bucket_count)
{
    uint64_t index = 0;

    for (; value >= UINT64_C(2) << sub_bits; value /= 2)
        index += UINT64_C(1) << sub_bits;
    return (unsigned)MIN_OF(index + value, bucket_count - 1);
}

static unsigned compute_layout_bucket(const Layout *layout, uint64_t ns)
{
    unsigned bucket = 0;

    if (!layout->has_explicit_edges)
        return compute_log_linear_bucket((layout->uses_whole_us ? ns / 1000 : ns) >> layout->shift,
                                         layout->sub_bits, layout->bucket_count);
    while (bucket + 1 < layout->bucket_count && ns >= layout->explicit_edges[bucket + 1])
        bucket++;
    return bucket;
}

unsigned compute_reference_bucket(const BucketKernels *kernels, ImplReference reference,
                                  uint64_t input)
{
    const BucketParameters *parameters = &kernels->parameters;
    const uint64_t ns = convert_input_to_ns(&kernels->scale, input);

    switch (reference) {
    case REFERENCE_POWERS_OF_TWO:
        return compute_log_linear_bucket(ns >> parameters->shift, 0, parameters->bucket_count);
    case REFERENCE_MICROSECONDS:
        return compute_log_linear_bucket(ns / 1000 >> parameters->us_shift, 0,
                                         parameters->bucket_count);
    case REFERENCE_LOG_LINEAR:
        return compute_log_linear_bucket(ns >> parameters->shift, parameters->sub_bits,
                                         parameters->log_linear_bucket_count);
    case REFERENCE_LAYOUT:
        return compute_layout_bucket(&kernels->layout, ns);
    case REFERENCE_RAW_TICKS:
        return compute_log_linear_bucket(input >> parameters->tick_shift, 0,
                                         parameters->bucket_count);
    case REFERENCE_NONE:
        break;
    }
    return 0;
}

static void verify_input(const BucketKernels *kernels, uint64_t input,
                         BucketVerification *verification)
{
    ImplReference reference = REFERENCE_NONE;
    unsigned expected = 0;

    verification->value_count++;
    for (size_t i = 1; i < kernels->impl_count; i++) { /* Index 0 is the baseline. */
        const BucketImpl *impl = &kernels->impls[i];
        const uint64_t actual = impl->get_index(input, &kernels->parameters);

        if (impl->reference != reference) { /* most consecutive functions share a reference */
            reference = impl->reference;
            expected = compute_reference_bucket(kernels, reference, input);
        }
        if (actual != expected && verification->mismatch_count++ == 0)
            verification->first_mismatch = format_message(
                "%s puts %" PRIu64 " %s in bucket %" PRIu64 " instead of %u (shift %u)", impl->name,
                input, has_tick_input(&kernels->scale) ? "ticks" : "ns", actual, expected,
                kernels->parameters.shift);
    }
}

static int compare_integers(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

void sort_unique_integers(IntegerList *integers)
{
    size_t unique_count = 0;

    if (integers->items == nullptr)
        return;
    qsort(integers->items, integers->count, sizeof *integers->items, compare_integers);
    FOR_EACH (integer, integers)
        if (unique_count == 0 || *integer != integers->items[unique_count - 1])
            integers->items[unique_count++] = *integer;
    integers->count = unique_count;
}

/*
 * Adds input - 1, input and input + 1, each clamped to get_max_input. 0 - 1 wraps to that maximum.
 */
static void add_adjacent_inputs(IntegerList *inputs, const TickScale *scale, uint64_t input)
{
    for (uint64_t value = input - 1; value != input + 2; value++)
        *LIST_APPEND(inputs) = MIN_OF(value, get_max_input(scale));
}

/* Adds the inputs next to both ends of the range [ns, ns + width_ns). */
static void add_range_inputs(IntegerList *inputs, const TickScale *scale, uint64_t ns,
                             uint64_t width_ns)
{
    add_adjacent_inputs(inputs, scale, convert_ns_to_input(scale, ns));
    *LIST_APPEND(inputs) = convert_ns_to_input(scale, ns + width_ns);
}

IntegerList generate_edge_cases(const BucketKernels *kernels)
{
    const TickScale *scale = &kernels->scale;
    IntegerList inputs = {};

    for (unsigned i = 0; i < kernels->layout.bucket_count; i++)
        add_range_inputs(&inputs, scale, kernels->edges[i],
                         kernels->layout.uses_whole_us ? 1000 : 1);
    for (unsigned bit = 0; bit < 64; bit++) {
        add_adjacent_inputs(&inputs, scale, UINT64_C(1) << bit);
        add_range_inputs(&inputs, scale, UINT64_C(1) << bit, 1);
        add_range_inputs(&inputs, scale, UINT64_C(1000) << bit, 1);
    }
    for (uint64_t power = 1; power <= UINT64_MAX / 10; power *= 10)
        add_range_inputs(&inputs, scale, power, 1);
    /* Add the inputs at which ticks * scale overflows an int64 and a uint64. */
    if (has_tick_input(scale)) {
        add_adjacent_inputs(&inputs, scale, scale->conversion.max_ticks);
        add_adjacent_inputs(&inputs, scale, UINT64_MAX / scale->conversion.scale);
    }
    sort_unique_integers(&inputs);
    return inputs;
}

void verify_bucket_functions(const BucketKernels *kernels, BucketVerification *verification)
{
    const IntegerList edge_cases = generate_edge_cases(kernels);
    Random random = {2};

    verification->function_count = 0;
    for (size_t i = 0; i < kernels->impl_count; i++)
        verification->function_count +=
            kernels->impls[i].role != ROLE_BASELINE && kernels->impls[i].role != ROLE_CONTROL;
    FOR_EACH (input, &edge_cases)
        verify_input(kernels, *input, verification);
    free(edge_cases.items);
    for (unsigned i = 0; i < RANDOM_INPUT_COUNT; i++) {
        const uint64_t input = random_generate_bits(&random) >> i % 64;

        verify_input(kernels, MIN_OF(input, get_max_input(&kernels->scale)), verification);
    }
}

BucketVerification verify_named_layouts(const CpuInfo *cpu)
{
    BucketVerification verification = {};

    for (size_t i = 0; i < NAMED_LAYOUT_COUNT; i++) {
        BucketKernels *kernels = bucket_kernels_create(&named_layouts[i], (TickScale){}, cpu);

        verify_bucket_functions(kernels, &verification);
        free(kernels);
    }
    return verification;
}
