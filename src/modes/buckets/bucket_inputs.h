/* The values on which the bucket functions are timed. */
#ifndef MODES_BUCKETS_BUCKET_INPUTS_H
#define MODES_BUCKETS_BUCKET_INPUTS_H

#include "histogram/distribution.h"
#include "histogram/tick_scale.h"

/* Branch predictors learn about 30,000 outcomes, so an input must be much longer than that. */
constexpr size_t INPUT_VALUE_COUNT = 1 << 17;
/* The input indexes of a run without --samples. With --samples, the samples are the only input. */
enum { INPUT_CONSTANT, INPUT_CACHED_IO, INPUT_MIXED_IO, INPUT_LOG_UNIFORM, MAX_INPUTS };

constexpr char SAMPLES_INPUT_NAME[] = "samples";

typedef struct {
    const char *name;
    uint64_t *values; /* An array of INPUT_VALUE_COUNT latencies, in nanoseconds or ticks. */
} BucketInput;

typedef struct {
    BucketInput items[MAX_INPUTS];
    size_t count;
    size_t after_reads_index; /* The index of the input that is recorded after two clock reads. */
} BucketInputs;

/* input_index is INPUT_CACHED_IO or INPUT_MIXED_IO. */
[[nodiscard]] Distribution create_published_distribution(size_t input_index);
/* samples may be empty. The random seed is fixed, so every run uses the same latencies. */
[[nodiscard]] BucketInputs bucket_inputs_create(const Distribution *samples,
                                                const TickScale *scale);
void bucket_inputs_free(BucketInputs *inputs);

#endif
