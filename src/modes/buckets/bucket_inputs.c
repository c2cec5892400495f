#include "modes/buckets/bucket_inputs.h"

#include "histogram/layout.h"
#include "util/memory.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/*
 * The latency of a fast SSD read. It exceeds the default layout's lowest edge, so no bucket
 * function can return early.
 */
constexpr uint64_t CONSTANT_NS = 100000;
/* The log_uniform input ranges from 2^9 ns (512 ns) to 2^28 ns (268 ms). */
constexpr double LOG_UNIFORM_MIN_EXPONENT = 9;
constexpr double LOG_UNIFORM_MAX_EXPONENT = 28;
constexpr uint64_t SEED = 3;

/*
 * The number of reads in each bucket of pg_stat_io_histogram, as Jakub Wartak published them on
 * pgsql-hackers in January 2026. Row 0 is mostly page cache hits, and row 1 is a cold bulk read.
 */
static const uint64_t published_counts[][13] = {
    {273455, 3820379, 29359, 585, 467, 419, 15828, 89},
    {102555, 70, 3938, 6763, 5206, 9392, 10959, 21372, 502, 34, 2, 2, 7},
};

Distribution create_published_distribution(size_t input_index)
{
    assert(input_index == INPUT_CACHED_IO || input_index == INPUT_MIXED_IO);
    const uint64_t *counts = published_counts[input_index == INPUT_MIXED_IO];
    Bin bins[ARRAY_LENGTH(published_counts[0])];

    for (unsigned i = 0; i < ARRAY_LENGTH(bins); i++)
        bins[i] = (Bin){layout_get_edge(DEFAULT_LAYOUT, i), layout_get_edge(DEFAULT_LAYOUT, i + 1),
                        counts[i]};
    return distribution_create_from_bins(bins, ARRAY_LENGTH(bins));
}

static BucketInput allocate_input(const char *name)
{
    return (BucketInput){name, allocate_zeroed(INPUT_VALUE_COUNT, sizeof(uint64_t))};
}

static BucketInput sample_distribution(const char *name, const Distribution *distribution)
{
    const BucketInput input = allocate_input(name);

    distribution_generate_values(distribution, &(Random){SEED}, input.values, INPUT_VALUE_COUNT);
    return input;
}

static BucketInputs create_default_inputs(void)
{
    Distribution cached = create_published_distribution(INPUT_CACHED_IO);
    Distribution mixed = create_published_distribution(INPUT_MIXED_IO);
    Random random = {SEED};
    const BucketInputs inputs = {
        {
            [INPUT_CONSTANT] = allocate_input("constant"),
            [INPUT_CACHED_IO] = sample_distribution("cached_io", &cached),
            [INPUT_MIXED_IO] = sample_distribution("mixed_io", &mixed),
            [INPUT_LOG_UNIFORM] = allocate_input("log_uniform"),
        },
        .count = MAX_INPUTS,
        .after_reads_index = INPUT_MIXED_IO,
    };

    for (size_t i = 0; i < INPUT_VALUE_COUNT; i++) {
        const double exponent =
            LOG_UNIFORM_MIN_EXPONENT + (LOG_UNIFORM_MAX_EXPONENT - LOG_UNIFORM_MIN_EXPONENT) *
                                           random_generate_fraction(&random);

        inputs.items[INPUT_CONSTANT].values[i] = CONSTANT_NS;
        inputs.items[INPUT_LOG_UNIFORM].values[i] = (uint64_t)exp2(exponent);
    }
    distribution_free(&cached);
    distribution_free(&mixed);
    return inputs;
}

BucketInputs bucket_inputs_create(const Distribution *samples, const TickScale *scale)
{
    const BucketInputs inputs =
        samples->count > 0
            ? (BucketInputs){{sample_distribution(SAMPLES_INPUT_NAME, samples)}, .count = 1}
            : create_default_inputs();

    for (size_t i = 0; i < inputs.count && has_tick_input(scale); i++)
        for (size_t j = 0; j < INPUT_VALUE_COUNT; j++)
            inputs.items[i].values[j] = convert_ns_to_input(scale, inputs.items[i].values[j]);
    return inputs;
}

void bucket_inputs_free(BucketInputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        free(inputs->items[i].values);
}
