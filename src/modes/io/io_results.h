/* The measurements of --io-bench, as plain data. */
#ifndef MODES_IO_IO_RESULTS_H
#define MODES_IO_IO_RESULTS_H

#include "diagnostics/storage_rules.h"
#include "histogram/fit.h"
#include "util/memory.h"
#include "util/statistics.h"

/*
 * The workloads in order of execution. The cached workloads run first, while the written data is in
 * the page cache.
 */
typedef enum {
    IO_CACHED,
    IO_CACHED_COMBINED,
    IO_SEQUENTIAL,
    IO_SEQUENTIAL_NO_READAHEAD,
    IO_RANDOM,
    IO_RANDOM_DIRECT,
    IO_FDATASYNC,
    IO_WORKLOAD_COUNT,
} IoWorkloadId;

constexpr size_t CACHED_WORKLOAD_COUNT = IO_CACHED_COMBINED + 1;

typedef enum { ACCESS_CACHED, ACCESS_SEQUENTIAL, ACCESS_RANDOM, ACCESS_COMMIT } IoAccess;

typedef struct {
    const char *name;
    const char *description;
    IoAccess access;
    size_t bytes; /* The number of bytes per operation. */
    bool disables_readahead;
    bool is_direct;
} IoWorkload;

typedef enum {
    IO_SKIP_NONE,
    IO_SKIP_NO_READAHEAD_CONTROL,
    IO_SKIP_NO_DIRECT_IO,
    IO_SKIP_INTERRUPTED,
    IO_SKIP_ALL_PREEMPTED,
    IO_SKIP_CLOCK_FAILURE,
    IO_SKIP_COARSE_CLOCK,
    /* The reads were not confirmed as cold. WorkloadResult.evidence holds the cause. */
    IO_SKIP_NOT_COLD,
} IoSkipReason;

typedef struct {
    const IoWorkload *workload;
    double total_ns;
    /* The number of operations that waited for the CPU, which are excluded from latencies. */
    uint64_t preempted_count;
    double preempted_ns;
    /*
     * The bytes read from storage per requested byte. NAN for writes, or if the OS does not count
     * bytes.
     */
    double read_amplification;
    /* The evidence that the reads were cold. Valid only if is_storage_read(workload) is true. */
    ColdReadEvidence evidence;
    /* The reason why the workload was skipped. The fields below are valid only for IO_SKIP_NONE. */
    IoSkipReason skip_reason;
    Distribution latencies;
    RebinnedHistogram histogram; /* The histogram of latencies, with edges at powers of two. */
    Estimate median_ns;
    double mean_ns;
} WorkloadResult;

/* The overhead of timing a cached read. Each added cost is a paired difference within a round. */
typedef struct {
    size_t read_bytes;
    Estimate untimed_ns;
    Estimate timing_ns;
    Estimate histogram_ns; /* The cost that a histogram adds to a timed read. */
    /* The cost that timing and a histogram together add to an untimed read. */
    Estimate combined_ns;
} IoOverhead;

typedef struct {
    double requested_bytes;
    uint64_t file_bytes;
    bool detects_preemption;
    LIST_OF(WorkloadResult) workloads; /* The result of each workload, indexed by IoWorkloadId. */
    LIST_OF(IoOverhead) overheads;     /* The timing overhead for each cached workload. */
    /* The latencies of all workloads, pooled with equal weight. The distribution may be empty. */
    Distribution pooled_latencies;
} IoResults;

static inline bool is_storage_read(const IoWorkload *workload)
{
    return workload->access == ACCESS_SEQUENTIAL || workload->access == ACCESS_RANDOM;
}

static inline bool is_workload_available(const WorkloadResult *result)
{
    return result->skip_reason == IO_SKIP_NONE;
}

/* Returns added_ns as a fraction of an untimed read. */
static inline Estimate compute_overhead_fraction(const IoOverhead *overhead, Estimate added_ns)
{
    return scale_estimate(added_ns, 1 / overhead->untimed_ns.value);
}

/* Added work cannot save time, so a negative added_ns is also not significant. */
static inline bool is_overhead_insignificant(const IoOverhead *overhead, Estimate added_ns)
{
    return added_ns.value <= 0 || is_insignificant(added_ns, overhead->timing_ns.value);
}

#endif
