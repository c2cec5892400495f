/* The differences between consecutive readings, in the two tables that PostgreSQL prints. */
#ifndef CLOCK_DURATION_RESULTS_H
#define CLOCK_DURATION_RESULTS_H

#include <stddef.h>
#include <stdint.h>

constexpr unsigned DURATION_BUCKETS = 64;
/* Each duration below EXACT_DURATIONS nanoseconds has its own element in exact. */
constexpr size_t EXACT_DURATIONS = 10000;

typedef struct {
    uint64_t total_count;
    uint64_t by_bit_length[DURATION_BUCKETS];
    uint64_t exact[EXACT_DURATIONS];
    uint64_t largest_ns;
    uint64_t largest_count;
} DurationHistogram;

void durations_add(DurationHistogram *durations, double ns, uint64_t count);
/* Returns the number of buckets from 0 to the highest non-empty one. */
size_t durations_count_used_buckets(const DurationHistogram *durations);
/* Returns one more than the exact value at which the cumulative count reaches cutoff_percent. */
size_t durations_find_cutoff_index(const DurationHistogram *durations, double cutoff_percent);

#endif
