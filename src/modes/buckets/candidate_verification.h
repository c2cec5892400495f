/* Compares a candidate with its reference. */
#ifndef MODES_BUCKETS_CANDIDATE_VERIFICATION_H
#define MODES_BUCKETS_CANDIDATE_VERIFICATION_H

#include "histogram/bucket_kernels.h"
#include "histogram/candidate_results.h"
#include "modes/buckets/bucket_inputs.h"

/*
 * Call verify_candidate only in a child process, because the candidate may crash or never return.
 * It stores each input in *current_input before calling the candidate, so that the parent can
 * report the input that caused a fault.
 */
void verify_candidate(const BucketImpl *impl, const BucketKernels *kernels,
                      const BucketInputs *inputs, CandidateVerification *verification,
                      volatile uint64_t *current_input);

#endif
