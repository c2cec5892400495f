/* The result of verifying a --candidate function, as plain data. */
#ifndef HISTOGRAM_CANDIDATE_RESULTS_H
#define HISTOGRAM_CANDIDATE_RESULTS_H

#include "util/text.h"

#include <stdint.h>

/* The complete sweep checks 2^13 inputs for each power of two, which is a step of 0.012%. */
constexpr unsigned MAX_SWEEP_BITS = 13;
constexpr unsigned CANDIDATE_CPU_SECONDS = 2;
constexpr unsigned CANDIDATE_TIMEOUT_SECONDS = 10;

/* The statuses, in ascending order of precedence for combining the results of two builds. */
typedef enum {
    CANDIDATE_MATCHES,
    /* The only difference: a value equal to an edge maps to the bucket below that edge. */
    CANDIDATE_DIFFERS_ON_EDGES,
    CANDIDATE_DIFFERS,
    /* The remaining statuses are faults: the function is not loaded into the main process. */
    CANDIDATE_OUT_OF_RANGE,
    CANDIDATE_NONDETERMINISTIC,
    CANDIDATE_UNDEFINED_BEHAVIOR,
    CANDIDATE_PRINTS,
    CANDIDATE_FORKS,
    CANDIDATE_EXITS,
    CANDIDATE_CRASHES,
    CANDIDATE_TIMES_OUT,
} CandidateStatus;

typedef enum { STAGE_LOAD, STAGE_CALL, STAGE_EXIT } CandidateStage;

typedef struct {
    CandidateStatus status;
    CandidateStage stage;
    bool has_input; /* status refers to the single value in input. */
    /* The smallest input found with a wrong index; in ticks if the input is a CPU counter. */
    uint64_t input;
    uint64_t actual_index;   /* The wrong index that the candidate returned for input. */
    unsigned expected_index; /* The reference index for input, if actual_index is wrong. */
    unsigned bucket_count;
    int exit_status;   /* The exit status, if status is CANDIDATE_EXITS. */
    Label signal_name; /* The terminating signal, if status is CANDIDATE_CRASHES. */

    bool uses_raw_ticks; /* The candidate is verified against clz_ticks instead of the layout. */
    uint64_t checked_input_count;
    unsigned sweep_bits; /* the sweep checked 2^sweep_bits inputs for each power of two */
    bool was_checked_for_undefined_behavior;
    /* The length of the verified prefix of each benchmark input: a power of two. */
    size_t timed_value_count;
} CandidateVerification;

typedef struct {
    const char *path;
    Label name;
    Label checksum;                     /* The checksum of the file's content. */
    CandidateVerification verification; /* The result combined over all compilers. */
    /* The first compiler that produced verification.status; empty if only one compiler was used. */
    Label compiler;
} CandidateResult;

static inline bool has_candidate_fault(const CandidateVerification *verification)
{
    return verification->status >= CANDIDATE_OUT_OF_RANGE;
}

#endif
