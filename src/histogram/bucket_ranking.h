/* The criterion by which --bucket-bench and --compare rank bucket functions. */
#ifndef HISTOGRAM_BUCKET_RANKING_H
#define HISTOGRAM_BUCKET_RANKING_H

#include "util/statistics.h"

/* A function's cost relative to the best function. */
typedef enum {
    RANK_BEST,
    RANK_FASTER, /* Occurs only if is_eligible is false. */
    RANK_TIE,
    RANK_SLOWER_IN_LOOP, /* added_ns does not differ significantly, but loop_cost is higher. */
    RANK_SLOWER,         /* added_ns is significantly higher */
} FunctionRank;

typedef struct {
    Estimate added_ns; /* The cost that recording adds to two clock reads, or NO_ESTIMATE. */
    double loop_cost;  /* The nanoseconds per call in a tight loop. */
    /* The function can get RANK_BEST: it is portable and implements the layout. */
    bool is_eligible;
    FunctionRank rank; /* The rank that rank_bucket_functions assigns. */
} FunctionCost;

/*
 * Sets each rank and returns the index of the best function. If no function is eligible, it returns
 * count and sets no rank. clock_reads_ns is the cost of the two clock reads without recording.
 */
size_t rank_bucket_functions(FunctionCost *costs, size_t count, double clock_reads_ns);
/* Returns RANK_FASTER, RANK_TIE, RANK_SLOWER_IN_LOOP or RANK_SLOWER. */
FunctionRank compare_function_costs(const FunctionCost *cost, const FunctionCost *reference,
                                    double clock_reads_ns);

#endif
