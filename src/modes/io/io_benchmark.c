#include "modes/io/io_benchmark.h"

#include "clock/deadline.h"
#include "diagnostics/storage_rules.h"
#include "instrumentation/model_table.h"
#include "modes/io/io_file.h"
#include "modes/io/scheduler_delay.h"
#include "platform/signals.h"
#include "platform/temp_file.h"
#include "util/random.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

constexpr double WORKLOAD_BUDGET_NS = 700 * NS_PER_MS;
constexpr size_t MAX_OPERATION_COUNT = 32768;
constexpr size_t OPERATIONS_PER_MONITOR_POLL = 64;
/*
 * The minimum median latency, in units of the clock's resolution. Quantization error dominates a
 * smaller median.
 */
constexpr double MIN_MEDIAN_RESOLUTIONS = 5;
/*
 * A random pass reads 1/RANDOM_PASS_DIVISOR of the blocks, so that readahead seldom caches a block
 * that is read later.
 */
constexpr uint64_t RANDOM_PASS_DIVISOR = 8;

static const RoundPlan overhead_round_plan = {.max_round_count = 20001,
                                              .budget_ns = 700 * NS_PER_MS,
                                              .min_batch_ns = 16 * NS_PER_US,
                                              .wait_timeout_ns = 200 * NS_PER_MS};

static const IoWorkload workloads[IO_WORKLOAD_COUNT] = {
    [IO_CACHED] = {"cached", "8 kB reads from the page cache", ACCESS_CACHED, BLOCK_BYTES},
    [IO_CACHED_COMBINED] = {"cached_combined", "128 kB reads from the page cache", ACCESS_CACHED,
                            COMBINED_BYTES},
    [IO_SEQUENTIAL] = {"sequential", "8 kB reads in order, with readahead", ACCESS_SEQUENTIAL,
                       BLOCK_BYTES},
    [IO_SEQUENTIAL_NO_READAHEAD] = {"sequential_no_readahead", "8 kB reads in order, readahead off",
                                    ACCESS_SEQUENTIAL, BLOCK_BYTES, .disables_readahead = true},
    [IO_RANDOM] = {"random", "8 kB reads at random", ACCESS_RANDOM, BLOCK_BYTES},
    [IO_RANDOM_DIRECT] = {"random_direct", "8 kB reads at random, with direct I/O", ACCESS_RANDOM,
                          BLOCK_BYTES, .is_direct = true},
    [IO_FDATASYNC] = {"fdatasync", "an 8 kB write and its flush", ACCESS_COMMIT, BLOCK_BYTES},
};

typedef struct {
    /* The latencies, which are sorted after the workload has run. */
    double ns[MAX_OPERATION_COUNT];
    size_t count;
} Latencies;

/*
 * A workload makes passes over the file until its budget is spent, and a cold workload evicts the
 * file before each pass. No pass reads a block twice, because the second read would be a cache hit.
 * A random pass therefore divides the file into equal segments, and reads one random block of each
 * segment, in random order.
 */
typedef struct {
    uint64_t start_offset;
    size_t operation_count;
    uint64_t blocks_per_segment;
    uint32_t segment_order[MAX_OPERATION_COUNT];
    Random random;
} FilePass;

static void begin_pass(FilePass *pass, IoFile *file, const IoWorkload *workload)
{
    pass->start_offset = workload->access == ACCESS_CACHED ? io_file_get_cached_offset(file) : 0;
    const uint64_t block_count = (file->bytes - pass->start_offset) / workload->bytes;
    const bool is_random = workload->access == ACCESS_RANDOM;

    pass->operation_count = (size_t)MIN_OF(
        is_random ? block_count / RANDOM_PASS_DIVISOR : block_count, MAX_OPERATION_COUNT);
    assert(pass->operation_count > 0);
    pass->blocks_per_segment = block_count / pass->operation_count;
    if (is_random)
        random_fill_permutation(&pass->random, pass->segment_order, pass->operation_count);
    if (is_storage_read(workload))
        temp_file_evict(file->descriptor);
}

static uint64_t choose_offset(FilePass *pass, const IoWorkload *workload, size_t index)
{
    const uint64_t block = workload->access != ACCESS_RANDOM
                               ? index
                               : pass->segment_order[index] * pass->blocks_per_segment +
                                     random_generate_bits(&pass->random) % pass->blocks_per_segment;

    return pass->start_offset + block * workload->bytes;
}

/* Returns the latency in nanoseconds, or NAN if the clock failed or went backward. */
static double time_operation(Clock *clock, IoFile *file, const IoWorkload *workload,
                             uint64_t offset)
{
    const int64_t start = clock_read(clock);

    if (workload->access == ACCESS_COMMIT)
        io_file_write_and_flush(file, offset, workload->bytes);
    else
        io_file_read(file, offset, workload->bytes);
    const int64_t end = clock_read(clock);
    const double ns = clock_compute_elapsed_ns(clock, start, end);
    return end != READ_FAILED && ns >= 0 ? ns : NAN;
}

/* Returns the number of operations, including those that were not added to latencies. */
static size_t time_operations(BenchContext *bench, IoFile *file, WorkloadResult *result,
                              Latencies *latencies)
{
    const IoWorkload *workload = result->workload;
    Deadline deadline = deadline_create(WORKLOAD_BUDGET_NS);
    FilePass *pass = allocate_zeroed(1, sizeof *pass);
    SchedulerCounts counts = {};
    size_t operation_count = 0;

    for (size_t index = 0;
         operation_count < MAX_OPERATION_COUNT && result->total_ns < WORKLOAD_BUDGET_NS &&
         file->error_number == 0 && !is_interrupted() && !deadline_has_expired(&deadline, 1);
         operation_count++, index = (index + 1) % pass->operation_count) {
        if (index == 0)
            begin_pass(pass, file, workload);
        if (index % OPERATIONS_PER_MONITOR_POLL == 0) {
            monitor_poll_after_wait(&bench->clocks->monitor);
            counts = read_scheduler_counts();
        }
        const double ns = time_operation(bench->clocks->system, file, workload,
                                         choose_offset(pass, workload, index));

        if (isnan(ns))
            continue;
        result->total_ns += ns;
        if (detect_scheduler_delay(&counts, ns, workload->access)) {
            result->preempted_count++;
            result->preempted_ns += ns;
        } else {
            latencies->ns[latencies->count++] = ns;
        }
    }
    monitor_poll_after_wait(&bench->clocks->monitor);
    free(pass);
    return operation_count;
}

static void summarize_latencies(WorkloadResult *result, const Latencies *latencies)
{
    Accumulator *accumulator = accumulator_create();

    for (size_t i = 0; i < latencies->count; i++) {
        accumulator_add(accumulator, (uint64_t)latencies->ns[i]);
        result->mean_ns += latencies->ns[i] / (double)latencies->count;
    }
    result->latencies = distribution_create_from_accumulator(accumulator);
    result->histogram =
        rebin_distribution(&named_layouts[LAYOUT_pg_test_timing], &result->latencies);
}

/* control is the result of the workload IO_CACHED. */
static IoSkipReason run_workload(BenchContext *bench, IoFile *file, WorkloadResult *result,
                                 const WorkloadResult *control, Latencies *latencies)
{
    const IoWorkload *workload = result->workload;

    if (!temp_file_set_readahead(file->descriptor, !workload->disables_readahead) &&
        workload->disables_readahead)
        return IO_SKIP_NO_READAHEAD_CONTROL;
    if (workload->is_direct && !io_file_enable_direct(file))
        return IO_SKIP_NO_DIRECT_IO;

    const double initial_storage_bytes = get_storage_bytes_read();
    const size_t operation_count = time_operations(bench, file, result, latencies);
    if (workload->access != ACCESS_COMMIT)
        result->read_amplification = (get_storage_bytes_read() - initial_storage_bytes) /
                                     ((double)operation_count * (double)workload->bytes);
    if (workload->is_direct)
        io_file_disable_direct(file);
    if (latencies->count == 0)
        return is_interrupted()              ? IO_SKIP_INTERRUPTED
               : result->preempted_count > 0 ? IO_SKIP_ALL_PREEMPTED
                                             : IO_SKIP_CLOCK_FAILURE;
    if (is_storage_read(workload)) {
        result->evidence =
            classify_cold_read_evidence(result->read_amplification, control->read_amplification);
        if (result->evidence != COLD_READS_CONFIRMED)
            return IO_SKIP_NOT_COLD;
    }
    result->median_ns = estimate_median(latencies->ns, latencies->count);
    if (result->median_ns.value <
        MIN_MEDIAN_RESOLUTIONS * clock_get_exact_resolution_ns(bench->clocks->system->stats))
        return IO_SKIP_COARSE_CLOCK;
    summarize_latencies(result, latencies);
    return IO_SKIP_NONE;
}

/*
 * Pools the workloads with equal weight, so that the fast ones, which run more operations, do not
 * dominate. Each contributes the same number of evenly spaced quantiles, up to its maximum.
 */
static Distribution pool_latencies(const Latencies latencies[static IO_WORKLOAD_COUNT])
{
    Accumulator *accumulator = accumulator_create();
    size_t total_count = 0;
    size_t workload_count = 0;

    for (size_t id = 0; id < IO_WORKLOAD_COUNT; id++) {
        total_count += latencies[id].count;
        workload_count += latencies[id].count > 0;
    }
    const size_t quantile_count = workload_count > 0 ? total_count / workload_count : 0;
    for (size_t id = 0; id < IO_WORKLOAD_COUNT; id++)
        for (size_t i = 1; i <= quantile_count && latencies[id].count > 0; i++)
            accumulator_add(
                accumulator,
                (uint64_t)latencies[id].ns[(i * latencies[id].count - 1) / quantile_count]);
    return distribution_create_from_accumulator(accumulator);
}

static IoOverhead measure_io_overhead(BenchContext *bench, IoFile *file, size_t read_bytes)
{
    Clock *clock = bench->clocks->system;
    BlockReader reader = block_reader_create(file->descriptor, io_file_get_cached_offset(file),
                                             file->bytes, read_bytes);
    const Trial trials[] = {
        [IO_UNTIMED] = model_trial_create(MODEL_untimed_io, nullptr, &reader),
        [IO_TIMED] = model_trial_create(MODEL_io_timing, clock, &reader),
        [IO_TIMED_WITH_HISTOGRAM] = model_trial_create(MODEL_io_histogram, clock, &reader),
    };
    Timings timings = time_trials(bench, clock, trials, ARRAY_LENGTH(trials), overhead_round_plan);
    const IoOverhead overhead = {
        read_bytes,
        timings_estimate_cost(&timings, IO_UNTIMED),
        timings_estimate_difference(&timings, IO_TIMED, IO_UNTIMED),
        timings_estimate_difference(&timings, IO_TIMED_WITH_HISTOGRAM, IO_TIMED),
        timings_estimate_difference(&timings, IO_TIMED_WITH_HISTOGRAM, IO_UNTIMED),
    };

    timings_free(&timings);
    for (size_t i = 0; i < ARRAY_LENGTH(trials); i++)
        model_trial_free(&trials[i]);
    free(reader.buffer);
    if (file->error_number == 0)
        file->error_number = reader.error_number;
    return overhead;
}

static void run_workloads(BenchContext *bench, IoFile *file, IoResults *results)
{
    Latencies *latencies = allocate_zeroed(IO_WORKLOAD_COUNT, sizeof *latencies);
    const SchedulerCounts counts = read_scheduler_counts();

    results->detects_preemption = !isnan(counts.wait_ns) || counts.preemption_count >= 0;
    /*
     * The overheads are measured first, because time_trials may migrate to another CPU, and all
     * results must come from one CPU.
     */
    for (size_t id = 0; id < CACHED_WORKLOAD_COUNT; id++)
        *LIST_APPEND(&results->overheads) = measure_io_overhead(bench, file, workloads[id].bytes);
    for (size_t id = 0; id < IO_WORKLOAD_COUNT; id++) {
        WorkloadResult *result = LIST_APPEND(&results->workloads);

        *result = (WorkloadResult){&workloads[id], .read_amplification = NAN};
        result->skip_reason =
            run_workload(bench, file, result, &results->workloads.items[IO_CACHED], &latencies[id]);
        if (!is_workload_available(result))
            latencies[id].count = 0;
    }
    results->pooled_latencies = pool_latencies(latencies);
    free(latencies);
}

IoResults *run_io_benchmark(BenchContext *bench, const char *directory, double file_bytes,
                            Message *error)
{
    IoResults *results = nullptr;
    IoFile file;

    pin_to_current_core(&bench->core);
    if (io_file_create(&file, &bench->clocks->monitor, directory, file_bytes, error)) {
        results = allocate_zeroed(1, sizeof *results);
        results->requested_bytes = file_bytes;
        results->file_bytes = file.bytes;
        run_workloads(bench, &file, results);
        if (file.error_number != 0) {
            set_error(error, "I/O on the temporary file in \"%s\" failed: %s",
                      sanitize_string(directory, MAX_DIRECTORY_COLUMNS).text,
                      strerror(file.error_number));
            io_results_free(results);
            results = nullptr;
        }
    }
    io_file_close(&file);
    monitor_poll_after_wait(&bench->clocks->monitor);
    return results;
}

void io_results_free(IoResults *results)
{
    if (results == nullptr)
        return;
    FOR_EACH (result, &results->workloads) {
        distribution_free(&result->latencies);
        free(result->histogram.buckets);
    }
    free(results->workloads.items);
    free(results->overheads.items);
    distribution_free(&results->pooled_latencies);
    free(results);
}
