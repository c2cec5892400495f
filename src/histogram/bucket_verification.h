/* Verifies the built-in bucket functions, as a compiler built them and this CPU executes them. */
#ifndef HISTOGRAM_BUCKET_VERIFICATION_H
#define HISTOGRAM_BUCKET_VERIFICATION_H

#include "histogram/bucket_kernels.h"
#include "util/memory.h"

/*
 * The verification result. The caller zeroes it, and verify_bucket_functions accumulates into it.
 */
typedef struct {
    size_t function_count;
    uint64_t value_count;
    uint64_t mismatch_count;
    Message first_mismatch;
} BucketVerification;

typedef LIST_OF(uint64_t) IntegerList;

void sort_unique_integers(IntegerList *integers);
/*
 * Returns, in ascending order, the inputs at and next to each edge, each power of two or ten, and
 * both ends of the input range. The caller frees items.
 */
[[nodiscard]] IntegerList generate_edge_cases(const BucketKernels *kernels);
/* Computes the bucket of input by definition, without any code from bucket.h. */
unsigned compute_reference_bucket(const BucketKernels *kernels, ImplReference reference,
                                  uint64_t input);
/* Checks every function on the edge cases and on seeded random inputs. */
void verify_bucket_functions(const BucketKernels *kernels, BucketVerification *verification);
BucketVerification verify_named_layouts(const CpuInfo *cpu);

#endif
