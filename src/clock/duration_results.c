#include "clock/duration_results.h"

#include "bucket.h"
#include "util/compiler.h"

void durations_add(DurationHistogram *durations, double ns, uint64_t count)
{
    const uint64_t rounded_ns = (uint64_t)MIN_OF(ns + 0.5, 0x1p62);

    durations->total_count += count;
    durations->by_bit_length[bucket_clz(rounded_ns, 0, DURATION_BUCKETS)] += count;
    if (rounded_ns < EXACT_DURATIONS)
        durations->exact[rounded_ns] += count;
    if (rounded_ns > durations->largest_ns) {
        durations->largest_ns = rounded_ns;
        durations->largest_count = 0;
    }
    if (rounded_ns == durations->largest_ns)
        durations->largest_count += count;
}

size_t durations_count_used_buckets(const DurationHistogram *durations)
{
    return bucket_clz(durations->largest_ns, 0, DURATION_BUCKETS) + 1;
}

size_t durations_find_cutoff_index(const DurationHistogram *durations, double cutoff_percent)
{
    uint64_t cumulative_count = 0;
    size_t end = 0;

    while (end < EXACT_DURATIONS &&
           (cumulative_count == 0 ||
            100 * (double)cumulative_count < cutoff_percent * (double)durations->total_count))
        cumulative_count += durations->exact[end++];
    return end;
}
