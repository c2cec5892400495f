/* Times every bucket function of every build, on every input and in every mode. */
#ifndef MODES_BUCKETS_BUCKET_BENCHMARK_H
#define MODES_BUCKETS_BUCKET_BENCHMARK_H

#include "bench/harness.h"
#include "modes/buckets/buckets_results.h"

/* The executable code of a BuildResult. */
typedef struct {
    BucketKernels *kernels;
    /* The implementation of each element of BuildResult.functions, at the same index. */
    const BucketImpl *impls[MAX_IMPLS + MAX_CANDIDATES];
} BuildCode;

/* The code of all layouts and builds. It must be zero-initialized, and owns its kernels. */
typedef struct {
    /* This program's bucket functions for each distinct layout. */
    LIST_OF(BucketKernels *) layouts;
    /* The code of each element of BucketResults.builds, at the same index. */
    BuildCode builds[MAX_COMPILERS];
} BucketCode;

/*
 * Appends a build to results and code, with the built-in functions of module, or of this program if
 * module is NULL. The caller sets its version, command and is_optimised.
 */
BuildResult *add_build(BucketResults *results, BucketCode *code, const BucketModule *module);
/* Appends a function to build, and to its code. candidate is NULL for a built-in function. */
FunctionResult *add_function(BuildResult *build, BuildCode *code, const BucketImpl *impl,
                             const CandidateResult *candidate);

/*
 * Verifies the built-in functions and, if all are correct, times all functions in the same rounds.
 * program_compiler is the version of the compiler that built this program.
 */
void run_bucket_benchmark(BucketResults *results, const BucketCode *code, BenchContext *bench,
                          const char *program_compiler);
void bucket_code_free(BucketCode *code);

#endif
